//! An epoch's cache, and the light evaluations that need nothing more.

use crate::epoch::{ITEM_BYTES, PAGE_BYTES};
use crate::files::{Found, Stored};
use crate::kernels::{self, ITEM_WORDS, Item, Processor, elements, elements_mut};
use crate::{Engine, Epoch, Error, Evaluation, Event, Hash, Result, Task, room};
use oxyhalide_runtime::Buffer;
use std::panic::resume_unwind;

const PASSES: usize = 4;
/// The most items that one call of the kernel hashes.
const RUN: usize = 128;
/// Light evaluations in one call, for each thread.
const BATCH: usize = 1024;

/// Tens of megabytes from which any item of the dataset can be computed.
pub struct Cache {
    engine: Engine,
    epoch: Epoch,
    pages: u32,
    items: Buffer<u32>,
}

impl Engine {
    /// Builds an epoch's cache, or reads it from the folder. A file that is wrong in any byte is
    /// replaced.
    pub fn cache(&self, epoch: Epoch) -> Result<Cache> {
        let (bytes, seed) = (epoch.cache_bytes(), epoch.seed()?);
        let mut items = room::allocate(&format!("the cache of {epoch}"), bytes, ITEM_WORDS, 0)?;
        match Stored::new(self, epoch.cache_file()?, seed) {
            None => self.fill_cache(epoch, seed, elements_mut(&mut items))?,
            Some(stored) => match stored.read(elements_mut(&mut items))? {
                Found::Sound => {}
                found => {
                    let draft = stored.prepare(&found, bytes)?;
                    self.fill_cache(epoch, seed, elements_mut(&mut items))?;
                    stored.settle(found, draft, elements(&items))?;
                }
            },
        }
        let pages = (epoch.dataset_bytes() / PAGE_BYTES) as u32;
        Ok(Cache { engine: self.clone(), epoch, pages, items })
    }

    /// Each on a thread of its own, so they must fit in memory together. Only the last tells how
    /// far it has got.
    pub(crate) fn caches(&self, epochs: &[Epoch]) -> Result<Vec<Cache>> {
        let Some((&last, others)) = epochs.split_last() else { return Ok(Vec::new()) };
        let told = self.clone();
        let quiet = &self.clone().with_observer(move |event| match event {
            Event::Progress { done, total, .. } if done < total => {}
            _ => told.tell(event),
        });
        std::thread::scope(|scope| {
            let start = |&epoch: &Epoch| scope.spawn(move || quiet.cache(epoch));
            let (builders, last) = (Vec::from_iter(others.iter().map(start)), self.cache(last));
            let others = builders.into_iter().map(|builder| builder.join());
            others
                .map(|cache| cache.unwrap_or_else(|panic| resume_unwind(panic)))
                .chain([last])
                .collect()
        })
    }

    fn fill_cache(&self, epoch: Epoch, seed: Hash, items: &mut [Item]) -> Result<()> {
        let (count, mut others) = (items.len(), Vec::with_capacity(RUN));
        items[0] = bytemuck::cast(kernels::keccak::<{ ITEM_BYTES as usize }>(&seed.0)?);
        let (mut done, total) = (1, PASSES * count);
        while done < total {
            let start = done % count;
            let run = start..count.min(start + RUN);
            others.clear();
            if done < count {
                others.resize(run.len(), Item::default());
            } else {
                // Fetched ahead, so that the reads overlap. A run ends where it would read itself.
                let places = run.map(|i| (i, (items[i][0] as u32 % count as u32) as usize));
                let ready = places.take_while(|&(i, other)| !(start..i).contains(&other));
                others.extend(ready.map(|(_, other)| items[other]));
            }
            let previous = items[(start + count - 1) % count];
            kernels::chain(previous, &others, &mut items[start..][..others.len()])?;
            done += others.len();
            self.progress(Task::Cache, epoch, done as u64, total as u64);
        }
        Ok(())
    }
}

impl Cache {
    /// Whose it is.
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Its contents, as a file has them after the magic bytes.
    pub fn as_bytes(&self) -> &[u8] {
        elements(&self.items)
    }

    /// Evaluates one nonce. Many at once take a small part of the time each.
    pub fn hash(&self, seal_hash: Hash, nonce: u64) -> Result<Evaluation> {
        Ok(self.hash_each(&[(seal_hash, nonce)])?[0])
    }

    /// Whether the CPU gets the same, whichever processor found it.
    pub(crate) fn confirms(&self, seal_hash: Hash, solution: Evaluation) -> Result<bool> {
        let attempt = (seal_hash, solution.nonce);
        Ok(Processor::Cpu.light(&self.items, self.pages, &[attempt])? == [solution])
    }

    /// Evaluates each seal hash with its nonce.
    pub fn hash_each(&self, attempts: &[(Hash, u64)]) -> Result<Vec<Evaluation>> {
        let (processor, mut all) = (&self.engine.processor, Vec::with_capacity(attempts.len()));
        for batch in attempts.chunks(BATCH * processor.breadth()?) {
            all.extend(processor.light(&self.items, self.pages, batch)?);
        }
        Ok(all)
    }

    /// Evaluates `count` nonces in order, from `first` on. After the greatest comes 0.
    pub fn hashes(
        &self,
        seal_hash: Hash,
        first: u64,
        count: u64,
    ) -> impl Iterator<Item = Result<Evaluation>> {
        self.engine.in_batches(self.epoch, (first, count), BATCH, move |first, length| {
            let attempts = (0..length as u64).map(|offset| (seal_hash, first.wrapping_add(offset)));
            self.hash_each(&attempts.collect::<Vec<_>>())
        })
    }

    /// Not stable, and for tests: computes `count` items from `first` on. They may lie past the end
    /// of this epoch's dataset, so that a small cache can try the greatest indices.
    #[doc(hidden)]
    pub fn dataset_items(&self, first: u32, count: u16) -> Result<Vec<[u8; 64]>> {
        if first.checked_add(count.saturating_sub(1).into()).is_none() {
            return Err(Error::Limit(format!("no dataset has an item past {}", u32::MAX)));
        }
        let mut words = vec![0; usize::from(count) * ITEM_WORDS as usize];
        self.fill_items(first, &mut words)?;
        Ok(bytemuck::cast_slice(&words).to_vec())
    }

    pub(crate) fn fill_items(&self, first: u32, words: &mut [u32]) -> Result<()> {
        self.engine.processor.items(&self.items, first, words)
    }
}
