//! The cache behind `memoize`: one for the process, dropping what was used longest ago.

use crate::buffer::raw::{Dims, Raw};
use crate::process::{PerProcess, lock};
use crate::{AnyBuffer, AnyView, Dim, Type};
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// Counted for each entry besides its key and values, so that tiny ones are capped too.
const ENTRY_OVERHEAD: usize = 256;

static LIMIT: AtomicUsize = AtomicUsize::new(256 << 20);
static CACHE: PerProcess<Mutex<Cache>> = PerProcess::new();

/// Sets how many bytes of memoized values are kept, for all kernels. The default is 256 MiB.
pub fn set_memoize_limit(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
    lock(CACHE.get()).trim(bytes);
}

/// Forgets every memoized value.
pub fn clear_memoized() {
    lock(CACHE.get()).trim(0);
}

/// The id of a `Memo`, its key, then the min and extent of each dimension.
type Key = Arc<[u64]>;

struct Entry {
    values: Arc<[AnyBuffer]>,
    bytes: usize,
    used: u64,
}

#[derive(Default)]
struct Cache {
    entries: HashMap<Key, Entry>,
    by_use: BTreeMap<u64, Key>,
    clock: u64,
    bytes: usize,
}

impl Cache {
    fn get(&mut self, key: &Key) -> Option<Arc<[AnyBuffer]>> {
        let Entry { values, bytes, .. } = self.remove(key)?;
        self.put(key.clone(), values.clone(), bytes);
        Some(values)
    }

    fn put(&mut self, key: Key, values: Arc<[AnyBuffer]>, bytes: usize) {
        self.remove(&key);
        self.clock += 1;
        self.bytes += bytes;
        self.by_use.insert(self.clock, key.clone());
        self.entries.insert(key, Entry { values, bytes, used: self.clock });
    }

    fn remove(&mut self, key: &Key) -> Option<Entry> {
        let entry = self.entries.remove(key)?;
        self.by_use.remove(&entry.used);
        self.bytes -= entry.bytes;
        Some(entry)
    }

    fn trim(&mut self, limit: usize) {
        while self.bytes > limit
            && let Some((_, key)) = self.by_use.pop_first()
        {
            self.remove(&key);
        }
    }
}

/// One memoized function. Dropping it forgets its values.
///
/// Both host calls get the key's words, then for each tuple element the address of the element
/// at the mins and each dimension's min, extent and stride.
pub struct Memo {
    id: u64,
    types: Vec<Type>,
    rank: usize,
}

impl Memo {
    /// For a function with these tuple elements and this rank.
    pub fn new(types: Vec<Type>, rank: usize) -> Memo {
        static IDS: AtomicU64 = AtomicU64::new(0);
        Memo { id: IDS.fetch_add(1, Relaxed), types, rank }
    }

    fn decode(&self, args: &[u64]) -> (Key, Vec<Raw>) {
        let words = 1 + 3 * self.rank;
        let (key, buffers) = args.split_at(args.len() - words * self.types.len());
        let buffer = |(words, &ty): (&[u64], _)| {
            let dim = |dim: &[u64]| Dim::new(dim[0] as i32, dim[1] as i32, dim[2] as i64);
            let dims: Dims = words[1..].chunks(3).map(dim).collect();
            Raw::borrowed(words[0] as *mut u8, ty, dims)
        };
        let buffers: Vec<_> = buffers.chunks(words).zip(&self.types).map(buffer).collect();
        let region = buffers[0].dims.iter().flat_map(|dim| [dim.min as u64, dim.extent as u64]);
        ([self.id].iter().chain(key).copied().chain(region).collect(), buffers)
    }

    /// Fills the buffers and returns true if the cache has this key and region.
    ///
    /// # Safety
    /// `args` describes buffers of this function that may be written.
    pub unsafe fn lookup(&self, args: &[u64]) -> bool {
        let (key, buffers) = self.decode(args);
        let Some(values) = lock(CACHE.get()).get(&key) else { return false };
        for (buffer, value) in buffers.iter().zip(&*values) {
            // SAFETY: the entry was copied from buffers of the same types and rank.
            unsafe { buffer.copy_from(&value.into()) };
        }
        true
    }

    /// Keeps a copy of the buffers, if there is room.
    ///
    /// # Safety
    /// `args` describes buffers of this function that may be read.
    pub unsafe fn insert(&self, args: &[u64]) {
        let (key, buffers) = self.decode(args);
        // SAFETY: the caller vouches for the buffers.
        let view = |raw: &Raw| unsafe { AnyView::from_raw_parts(raw.first, raw.ty, &raw.dims) };
        let Ok(views) = buffers.iter().map(view).collect::<Result<Vec<_>, _>>() else { return };
        let values: usize = views.iter().map(|view| view.len() * view.ty().bytes()).sum();
        let bytes = values + size_of_val(&*key) + ENTRY_OVERHEAD;
        if let Some(room) = LIMIT.load(Relaxed).checked_sub(bytes)
            && let Ok(values) = views.iter().map(AnyView::to_buffer).collect()
        {
            let mut cache = lock(CACHE.get());
            cache.trim(room);
            cache.put(key, values, bytes);
        }
    }
}

impl Drop for Memo {
    fn drop(&mut self) {
        let mut cache = lock(CACHE.get());
        let ours: Vec<_> = cache.entries.keys().filter(|key| key[0] == self.id).cloned().collect();
        for key in &ours {
            cache.remove(key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_by_key_and_region_until_they_are_the_oldest() {
        let memo = Memo::new(vec![Type::U16], 1);
        let insert = |key, values: [u16; 2]| {
            // SAFETY: the arguments describe `values`.
            unsafe { memo.insert(&[key, values.as_ptr() as u64, 5, 2, 1]) }
        };
        let lookup = |key, min| {
            let mut values = [0u16; 3];
            // SAFETY: the arguments describe the two ends of `values`.
            unsafe { memo.lookup(&[key, values.as_mut_ptr() as u64, min, 2, 2]) }.then_some(values)
        };
        set_memoize_limit(3 * ENTRY_OVERHEAD);
        insert(1, [10, 11]);
        insert(2, [20, 21]);
        assert_eq!((lookup(1, 5), lookup(1, 6)), (Some([10, 0, 11]), None));
        insert(3, [30, 31]);
        assert_eq!([1, 2, 3].map(|key| lookup(key, 5).is_some()), [true, false, true]);
        drop(memo);
        assert_eq!(lock(CACHE.get()).bytes, 0);
    }
}
