//! Aligned blocks of memory from the system.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) const ALIGNMENT: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Which end of a block of memory lies against a page that faults when touched.
///
/// A debugging aid: each such block costs several system calls. On systems other than Unix the
/// block is an ordinary one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    /// Catches an access before the first byte.
    Start,
    /// Catches an access after the last byte.
    End,
}

pub(crate) struct Block {
    start: NonNull<u8>,
    base: NonNull<u8>,
    source: Source,
}

enum Source {
    Heap(Layout),
    #[cfg(unix)]
    Mapping(usize),
}

// SAFETY: a block is plain memory with one owner, and hands out only raw pointers.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

/// Large blocks start at different offsets, or equal indices would compete for one cache set.
/// Each is a whole number of pairs of lines, which processors fetch together.
fn next_stagger() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed) % 16 * 78 * ALIGNMENT
}

impl Block {
    pub fn uninit(bytes: usize) -> Option<Block> {
        Block::on_heap(bytes, alloc::alloc)
    }

    pub fn zeroed(bytes: usize) -> Option<Block> {
        Block::on_heap(bytes, alloc::alloc_zeroed)
    }

    // Aligning by hand lets the allocator hand out fresh zero pages without touching them.
    fn on_heap(bytes: usize, allocate: unsafe fn(Layout) -> *mut u8) -> Option<Block> {
        let huge = bytes >= HUGE_PAGE;
        let (alignment, stagger) = if huge { (HUGE_PAGE, next_stagger()) } else { (ALIGNMENT, 0) };
        let layout = Layout::from_size_align(bytes.checked_add(alignment + stagger)?, 1).ok()?;
        // SAFETY: the size is not zero.
        let base = NonNull::new(unsafe { allocate(layout) })?;
        // SAFETY: the offset is less than the alignment, for which the layout has room.
        let aligned = unsafe { base.add(base.addr().get().wrapping_neg() % alignment) };
        #[cfg(target_os = "linux")]
        if huge {
            // SAFETY: the range is inside the block, and the advice changes no contents.
            unsafe { libc::madvise(aligned.as_ptr().cast(), stagger + bytes, libc::MADV_HUGEPAGE) };
        }
        // SAFETY: the layout has room for this too.
        let start = unsafe { aligned.add(stagger) };
        Some(Block { start, base, source: Source::Heap(layout) })
    }

    /// Zeroed. A block guarded at its end is aligned only as far as `bytes` is.
    #[cfg(unix)]
    pub fn guarded(bytes: usize, guard: Guard) -> Option<Block> {
        // Wide enough to catch an access that is whole rows out, and a multiple of any page size.
        const MOAT: usize = 1 << 20;
        // SAFETY: this only reads a setting.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let usable = bytes.checked_next_multiple_of(page)?;
        let length = usable.checked_add(2 * MOAT)?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new mapping at an address of the system's choosing.
        let base =
            unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0) };
        let base = NonNull::new(base.cast::<u8>()).filter(|_| base != libc::MAP_FAILED)?;
        let offset = if guard == Guard::End { usable - bytes } else { 0 };
        // SAFETY: both offsets are inside the mapping.
        let (inner, start) = unsafe { (base.add(MOAT), base.add(MOAT + offset)) };
        let block = Block { start, base, source: Source::Mapping(length) };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the range is inside the mapping.
        (usable == 0 || unsafe { libc::mprotect(inner.as_ptr().cast(), usable, access) } == 0)
            .then_some(block)
    }

    #[cfg(not(unix))]
    pub fn guarded(bytes: usize, _: Guard) -> Option<Block> {
        Block::zeroed(bytes)
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.source {
            // SAFETY: allocated with this layout.
            Source::Heap(layout) => unsafe { alloc::dealloc(self.base.as_ptr(), layout) },
            #[cfg(unix)]
            Source::Mapping(length) => {
                // SAFETY: mapped with this length.
                unsafe { libc::munmap(self.base.as_ptr().cast(), length) };
            }
        }
    }
}
