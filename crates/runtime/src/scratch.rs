//! Scratch memory for kernels, kept between calls so that its pages are not faulted in again.
//!
//! Sizes are rounded up to classes. Small blocks wait in the thread that freed them, large ones
//! in a shared list.

use crate::block::{ALIGNMENT, Block};
use crate::process::{PerProcess, lock};
use std::cell::Cell;
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

const LARGEST_SMALL: usize = 2 << 20;
const SMALL_CLASSES: usize = class_of(LARGEST_SMALL) + 1;
const THREAD_LIMIT: usize = 16 << 20;

static SHARED_LIMIT: AtomicUsize = AtomicUsize::new(1 << 30);
static SHARED: PerProcess<Mutex<Shared>> = PerProcess::new();

thread_local! {
    static LOCAL: Local = const {
        Local { lists: [const { Cell::new(None) }; SMALL_CLASSES], bytes: Cell::new(0) }
    };
}

/// Sets how many bytes of large scratch blocks are kept between calls. The default is 1 GiB.
///
/// Besides these, each thread keeps up to 16 MiB of blocks of at most 2 MiB.
pub fn set_scratch_limit(bytes: usize) {
    SHARED_LIMIT.store(bytes, Ordering::Relaxed);
    lock(SHARED.get()).trim(bytes);
}

/// Frees the large scratch blocks that are being kept, and this thread's small ones.
pub fn release_scratch() {
    lock(SHARED.get()).trim(0);
    _ = LOCAL.try_with(Local::clear);
}

/// Four classes for each doubling, starting at 256 bytes.
const fn class_of(bytes: usize) -> usize {
    let last = bytes.saturating_sub(1);
    if last < 256 {
        return 0;
    }
    let shift = last.ilog2() as usize - 2;
    4 * (shift - 6) + (last >> shift) - 3
}

const fn size_of_class(class: usize) -> usize {
    (4 + class % 4) << (class / 4 + 6)
}

/// Lies in the `ALIGNMENT` bytes before the memory that is handed out.
struct Header {
    block: Block,
    class: usize,
    next: Option<Chunk>,
}

const _: () = assert!(size_of::<Header>() <= ALIGNMENT);

/// Owns a block through the header at its start.
struct Chunk(NonNull<Header>);

// SAFETY: a chunk is the only pointer to its block.
unsafe impl Send for Chunk {}

impl Chunk {
    fn new(class: usize) -> Option<Chunk> {
        let block = Block::uninit(ALIGNMENT + size_of_class(class))?;
        let header = NonNull::new(block.start().cast::<Header>())?;
        // SAFETY: the block is aligned and has room for a header.
        unsafe { header.write(Header { block, class, next: None }) };
        Some(Chunk(header))
    }

    fn header(&mut self) -> &mut Header {
        // SAFETY: `new` wrote the header.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: the header is moved out of the block before the block is freed.
        drop(unsafe { self.0.read() }.block);
    }
}

struct Local {
    lists: [Cell<Option<Chunk>>; SMALL_CLASSES],
    bytes: Cell<usize>,
}

impl Local {
    fn take(&self, class: usize) -> Option<Chunk> {
        let mut chunk = self.lists[class].take()?;
        self.lists[class].set(chunk.header().next.take());
        self.bytes.set(self.bytes.get() - size_of_class(class));
        Some(chunk)
    }

    fn keep(&self, mut chunk: Chunk, class: usize) {
        // Starting again sheds the sizes that are no longer asked for.
        if self.bytes.get() + size_of_class(class) > THREAD_LIMIT {
            self.clear();
        }
        chunk.header().next = self.lists[class].take();
        self.lists[class].set(Some(chunk));
        self.bytes.set(self.bytes.get() + size_of_class(class));
    }

    fn clear(&self) {
        for class in 0..SMALL_CLASSES {
            while self.take(class).is_some() {}
        }
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.clear();
    }
}

#[derive(Default)]
struct Shared {
    /// With their classes, the longest unused first.
    chunks: VecDeque<(usize, Chunk)>,
    bytes: usize,
}

impl Shared {
    fn take(&mut self, class: usize) -> Option<Chunk> {
        let place = self.chunks.iter().rposition(|(kept, _)| *kept == class)?;
        self.bytes -= size_of_class(class);
        self.chunks.remove(place).map(|(_, chunk)| chunk)
    }

    fn keep(&mut self, chunk: Chunk, class: usize, limit: usize) {
        if let Some(room) = limit.checked_sub(size_of_class(class)) {
            self.trim(room);
            self.bytes += size_of_class(class);
            self.chunks.push_back((class, chunk));
        }
    }

    fn trim(&mut self, limit: usize) {
        while self.bytes > limit
            && let Some((class, _)) = self.chunks.pop_front()
        {
            self.bytes -= size_of_class(class);
        }
    }
}

/// Memory aligned to 64 bytes, with any contents.
#[inline]
pub(crate) fn allocate(bytes: usize) -> Option<*mut u8> {
    if bytes > isize::MAX as usize {
        return None;
    }
    let class = class_of(bytes);
    let kept = if class < SMALL_CLASSES {
        LOCAL.try_with(|local| local.take(class)).ok().flatten()
    } else {
        lock(SHARED.get()).take(class)
    };
    let chunk = kept.or_else(|| Chunk::new(class)).or_else(|| {
        release_scratch();
        Chunk::new(class)
    })?;
    Some(std::mem::ManuallyDrop::new(chunk).0.as_ptr().cast::<u8>().wrapping_add(ALIGNMENT))
}

/// # Safety
/// `memory` came from `allocate` and is not used again.
#[inline]
pub(crate) unsafe fn free(memory: *mut u8) {
    // SAFETY: `allocate` gave up the chunk whose header lies just before `memory`.
    let mut chunk = Chunk(unsafe { NonNull::new_unchecked(memory.sub(ALIGNMENT).cast()) });
    let class = chunk.header().class;
    if class < SMALL_CLASSES {
        _ = LOCAL.try_with(|local| local.keep(chunk, class));
    } else {
        lock(SHARED.get()).keep(chunk, class, SHARED_LIMIT.load(Ordering::Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_gets_the_smallest_class_that_holds_it() {
        let edges = (8..62).flat_map(|shift| (4..8).map(move |n| n << (shift - 2)));
        for bytes in (0..5000).chain(edges.flat_map(|edge: usize| [edge - 1, edge, edge + 1])) {
            let class = class_of(bytes);
            assert!(size_of_class(class) >= bytes);
            assert!(class == 0 || size_of_class(class - 1) < bytes);
        }
    }

    #[test]
    fn a_thread_reuses_its_blocks_and_keeps_only_so_many() {
        let blocks: Vec<_> = (0..40).map(|_| allocate(1 << 20).unwrap()).collect();
        for &block in &blocks {
            assert_eq!(block.addr() % 64, 0);
            // SAFETY: allocated above.
            unsafe { free(block) };
            assert!(LOCAL.with(|local| local.bytes.get()) <= THREAD_LIMIT);
        }
        assert_eq!(allocate(1 << 20), blocks.last().copied());
    }

    #[test]
    fn the_shared_list_drops_its_oldest_blocks_at_the_limit() {
        let mut shared = Shared::default();
        let classes = [3, 4, 5, 20].map(|mib| class_of(mib << 20));
        for class in classes {
            shared.keep(Chunk::new(class).unwrap(), class, 10 << 20);
        }
        assert_eq!(classes.map(|class| shared.take(class).is_some()), [false, true, true, false]);
        assert_eq!(shared.bytes, 0);
    }
}
