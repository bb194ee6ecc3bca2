//! Counts of the work that arrays have caused.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) static KERNELS_COMPILED: AtomicUsize = AtomicUsize::new(0);
pub(crate) static KERNELS_RUN: AtomicUsize = AtomicUsize::new(0);
pub(crate) static BYTES_ALLOCATED: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn count(counter: &AtomicUsize, amount: usize) {
    counter.fetch_add(amount, Relaxed);
}

/// What all threads have done since the process started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Kernels that were compiled, or loaded from the disk cache.
    pub kernels_compiled: usize,
    /// Calls of kernels.
    pub kernels_run: usize,
    /// The sizes of all arrays that were given memory, whether that was new or reused.
    pub bytes_allocated: usize,
    /// The freed memory that is now kept for reuse.
    pub bytes_pooled: usize,
}

/// The counts so far. The difference of two shows what was fused.
pub fn statistics() -> Statistics {
    Statistics {
        kernels_compiled: KERNELS_COMPILED.load(Relaxed),
        kernels_run: KERNELS_RUN.load(Relaxed),
        bytes_allocated: BYTES_ALLOCATED.load(Relaxed),
        bytes_pooled: super::memory::pooled_bytes(),
    }
}
