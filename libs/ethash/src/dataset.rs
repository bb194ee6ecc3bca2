//! An epoch's dataset, and the search for nonces in it.

use crate::engine::flattened;
use crate::files::{Found, Stored};
use crate::kernels::{ITEM_WORDS, PAGE_WORDS, Processor, elements, elements_mut};
use crate::{Cache, Engine, Epoch, Evaluation, Hash, Result, Task, room};
use oxyhalide_runtime::Buffer;

/// Items in one call of the kernel, for each thread.
pub(crate) const ITEM_BATCH: usize = 1 << 15;
/// Nonces in one call of the kernel, for each thread.
pub(crate) const SEARCH_BATCH: usize = 1 << 16;
/// Candidates that are evaluated at once.
const CANDIDATE_BATCH: usize = 1 << 12;

type Words = [u32; ITEM_WORDS as usize];

/// Gigabytes with which a nonce is evaluated hundreds of times faster than from the cache.
pub struct Dataset {
    engine: Engine,
    epoch: Epoch,
    pages: Buffer<u32>,
}

impl Engine {
    /// Builds an epoch's dataset, or reads it from the folder. A wrong file is replaced. One without
    /// our checksum is compared with a fresh build, and then gets one.
    pub fn dataset(&self, epoch: Epoch) -> Result<Dataset> {
        Ok(self.dataset_while(epoch, &mut None, &mut || true)?.expect("it is always wanted"))
    }

    /// Gives up once it is no longer `wanted`. `cache` is the epoch's, and is made if it is needed.
    pub(crate) fn dataset_while(
        &self,
        epoch: Epoch,
        cache: &mut Option<Cache>,
        wanted: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Dataset>> {
        let mut dataset = Dataset::empty(self, epoch)?;
        let stored = Stored::new(self, epoch.dataset_file()?, epoch.seed()?);
        let Some(stored) = stored else {
            let cache = self.cache_in(cache, epoch)?;
            return Ok(dataset.fill(cache, wanted)?.then_some(dataset));
        };
        let found = stored.read(elements_mut(&mut dataset.pages))?;
        if !matches!(found, Found::Sound) {
            let draft = stored.prepare(&found, epoch.dataset_bytes() + epoch.cache_bytes())?;
            if !dataset.fill(self.cache_in(cache, epoch)?, wanted)? {
                return Ok(None);
            }
            stored.settle(found, draft, dataset.as_bytes())?;
        }
        Ok(Some(dataset))
    }

    /// The epoch's cache, which replaces any other in `slot`.
    pub(crate) fn cache_in<'a>(
        &self,
        slot: &'a mut Option<Cache>,
        epoch: Epoch,
    ) -> Result<&'a Cache> {
        let kept = slot.take().filter(|cache| cache.epoch() == epoch);
        Ok(slot.insert(kept.map_or_else(|| self.cache(epoch), Ok)?))
    }
}

impl Dataset {
    fn empty(engine: &Engine, epoch: Epoch) -> Result<Dataset> {
        let what = format!("the dataset of {epoch}");
        if let Processor::Device(device) = engine.processor {
            room::check_device(&what, epoch.dataset_bytes(), device, epoch.cache_bytes())?;
        }
        let pages = room::allocate(&what, epoch.dataset_bytes(), PAGE_WORDS, epoch.cache_bytes())?;
        Ok(Dataset { engine: engine.clone(), epoch, pages })
    }

    /// Random bytes, which take as long to search as the real ones.
    pub(crate) fn stand_in(engine: &Engine, epoch: Epoch) -> Result<Dataset> {
        let (mut dataset, mut random) =
            (Dataset::empty(engine, epoch)?, fastrand::Rng::with_seed(1));
        elements_mut::<u64>(&mut dataset.pages).fill_with(|| random.u64(..));
        Ok(dataset)
    }

    /// Whether it was `wanted` to the end.
    fn fill(&mut self, cache: &Cache, wanted: &mut dyn FnMut() -> bool) -> Result<bool> {
        let items = elements_mut::<Words>(&mut self.pages);
        let (mut done, total) = (0, items.len() as u64);
        for batch in items.chunks_mut(ITEM_BATCH * self.engine.processor.breadth()?) {
            if !wanted() {
                return Ok(false);
            }
            cache.fill_items(done as u32, batch.as_flattened_mut())?;
            done += batch.len() as u64;
            self.engine.progress(Task::Dataset, self.epoch, done, total);
        }
        Ok(true)
    }

    /// Whose it is.
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Its contents, as a file has them after the magic bytes.
    pub fn as_bytes(&self) -> &[u8] {
        elements(&self.pages)
    }

    /// Those of `count` nonces from `first` on whose results are at most `boundary`, in order. After
    /// the greatest nonce comes 0. The search goes only a little further than it is read.
    pub fn search(
        &self,
        seal_hash: Hash,
        boundary: Hash,
        first: u64,
        count: u64,
    ) -> impl Iterator<Item = Result<Evaluation>> {
        let (processor, pages) = (&self.engine.processor, &self.pages);
        let lists = self.engine.in_batches(
            self.epoch,
            (first, count),
            SEARCH_BATCH,
            move |first, length| {
                let candidates =
                    processor.candidates(pages, [seal_hash, boundary], first, length)?;
                Ok(candidates.chunks(CANDIDATE_BATCH).map(<[u64]>::to_vec).collect())
            },
        );
        flattened(lists.map(move |nonces| {
            let mut solutions = processor.full(pages, seal_hash, &nonces?)?;
            solutions.retain(|solution| solution.result <= boundary);
            Ok(solutions)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Chain;

    /// Only the pages that one nonce reads are filled, so the rest never takes memory.
    #[test]
    #[cfg(target_pointer_width = "64")]
    fn pages_past_four_gibibytes_are_read() {
        const PAGES: u32 = (5 << 24) + 1;
        let (engine, epoch) = (Engine::new(), Epoch::new(Chain::Test, 0).unwrap());
        let cache = engine.cache(epoch).unwrap();
        let Ok(mut pages) = Buffer::new([PAGE_WORDS, PAGES as i32]) else {
            return oxyhalide_gpu_checks::skip("this machine does not grant 10 GiB of addresses");
        };
        let (seal_hash, nonce) = (Hash([1; 32]), 2u64);
        let attempt = [&seal_hash.0[..], &nonce.to_le_bytes()].concat();
        let start: Words = bytemuck::cast(crate::kernels::keccak::<64>(&attempt).unwrap());
        let fnv = |a: u32, b: u32| a.wrapping_mul(0x0100_0193) ^ b;
        let (mut mix, mut gibibytes) = ([start, start].concat(), Vec::new());
        for step in 0..64 {
            let page = fnv(step ^ start[0], mix[step as usize % 32]) % PAGES;
            let words = &mut elements_mut::<[u32; 32]>(&mut pages)[page as usize];
            cache.fill_items(2 * page, words).unwrap();
            mix.iter_mut().zip(words).for_each(|(old, new)| *old = fnv(*old, *new));
            gibibytes.push(page >> 23);
        }
        assert!([3, 5, 9].iter().all(|far| gibibytes.contains(far)), "{gibibytes:?}");
        let folded = mix.chunks(4).map(|w| w.iter().copied().reduce(fnv).unwrap().to_le_bytes());

        let dataset = Dataset { engine, epoch, pages };
        let full = dataset.search(seal_hash, Hash([0xff; 32]), nonce, 1).next().unwrap().unwrap();
        assert!(folded.flatten().eq(full.mix_hash.0));
        assert_eq!(dataset.search(seal_hash, full.result, nonce, 1).count(), 1);
    }
}
