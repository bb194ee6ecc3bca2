//! Times each kind of work, for a second or so each.

use crate::dataset::{ITEM_BATCH, SEARCH_BATCH};
use crate::kernels::ITEM_WORDS;
use crate::{Dataset, Engine, Epoch, Hash, Result};
use std::time::{Duration, Instant};

const SPELL: Duration = Duration::from_millis(500);
const LIGHT_BATCH: usize = 256;

/// What [`Engine::benchmark`] measured. Each rate is that of the fastest of several calls.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Speeds {
    /// Building the cache.
    pub cache_seconds: f64,
    /// Light evaluations, one at a time.
    pub single_hashes_per_second: f64,
    /// Light evaluations, in a batch.
    pub light_hashes_per_second: f64,
    /// Building the dataset.
    pub items_per_second: f64,
    /// Searching.
    pub full_hashes_per_second: f64,
}

impl Engine {
    /// Measures this engine on an epoch. The search reads the dataset in the engine's folder or,
    /// without a folder, as many random bytes.
    #[doc(hidden)]
    pub fn benchmark(&self, epoch: Epoch) -> Result<Speeds> {
        let dataset = match self.folder {
            Some(_) => self.dataset(epoch)?,
            None => Dataset::stand_in(self, epoch)?,
        };
        let (mut building, breadth) = (self.clone(), self.processor.breadth()?);
        building.folder = None;
        let start = Instant::now();
        let cache = building.cache(epoch)?;
        let cache_seconds = start.elapsed().as_secs_f64();
        let (seal_hash, mut words) =
            (Hash([0x5a; 32]), vec![0; ITEM_BATCH * breadth * ITEM_WORDS as usize]);
        Ok(Speeds {
            cache_seconds,
            single_hashes_per_second: rate(1, |nonce, _| cache.hash(seal_hash, nonce).map(drop))?,
            light_hashes_per_second: rate(LIGHT_BATCH * breadth, |first, count| {
                cache.hashes(seal_hash, first, count).try_for_each(|hash| hash.map(drop))
            })?,
            items_per_second: rate(ITEM_BATCH * breadth, |first, _| {
                cache.fill_items(first as u32, &mut words)
            })?,
            full_hashes_per_second: rate(SEARCH_BATCH * breadth, |first, count| {
                let mut solutions = dataset.search(seal_hash, Hash::default(), first, count);
                solutions.try_for_each(|solution| solution.map(drop))
            })?,
        })
    }
}

/// `work` is given a first index and `count`. No index repeats, or its reads would be in a cache.
fn rate(count: usize, mut work: impl FnMut(u64, u64) -> Result<()>) -> Result<f64> {
    let (count, end) = (count as u64, Instant::now() + SPELL);
    let (mut first, mut best) = (0, Duration::MAX);
    while first < 2 * count || Instant::now() < end {
        let start = Instant::now();
        work(first, count)?;
        (first, best) = (first + count, best.min(start.elapsed()));
    }
    Ok(count as f64 / best.as_secs_f64())
}
