//! Global state that starts afresh after `fork`, where threads are gone and locks may be stuck.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// A value made on first use in each process, and never dropped.
pub(crate) struct PerProcess<T>(AtomicPtr<(usize, T)>);

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        PerProcess(AtomicPtr::new(std::ptr::null_mut()))
    }

    #[inline]
    pub fn get(&'static self) -> &'static T {
        let current = self.0.load(Ordering::Acquire);
        // SAFETY: the pointer is null or a leaked box.
        match unsafe { current.as_ref() } {
            Some((forks, value)) if *forks == FORKS.load(Ordering::Relaxed) => value,
            _ => self.replace(current),
        }
    }

    #[cold]
    fn replace(&'static self, stale: *mut (usize, T)) -> &'static T {
        count_forks();
        let fresh = Box::into_raw(Box::new((FORKS.load(Ordering::Relaxed), T::default())));
        if self.0.compare_exchange(stale, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: another thread's value won, so ours was never shared.
            drop(unsafe { Box::from_raw(fresh) });
        }
        self.get()
    }
}

fn count_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    // Registering twice does no harm, whereas a `Once` could be forked while it is held.
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    if !REGISTERED.load(Ordering::Acquire) {
        #[cfg(unix)]
        // SAFETY: the handler only touches an atomic.
        unsafe {
            libc::pthread_atfork(None, None, Some(in_child));
        }
        REGISTERED.store(true, Ordering::Release);
    }
}

/// Locks without regard to poison: no holder leaves its data half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
