//! Keeps `fork` and exit from happening in the middle of another thread's compile.
//!
//! A child would inherit the compiler's locks without the threads that hold them, and exit would
//! run libLLVM's destructors under it. These are atomics because a lock could be inherited too.

use pyo3::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

static COMPILING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

/// Holds off `fork` and exit until it is dropped.
pub struct Compiling(());

impl Compiling {
    pub fn begin(py: Python<'_>) -> Compiling {
        loop {
            COMPILING.fetch_add(1, SeqCst);
            let compiling = Compiling(());
            if FORKING.load(SeqCst) == 0 {
                return compiling;
            }
            drop(compiling);
            py.detach(|| wait_for_zero(&FORKING));
        }
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        COMPILING.fetch_sub(1, SeqCst);
    }
}

fn wait_for_zero(count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(200));
    }
}

pub extern "C" fn before_exit() {
    wait_for_zero(&COMPILING);
}

#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    FORKING.fetch_add(1, SeqCst);
    py.detach(|| wait_for_zero(&COMPILING));
}

#[pyfunction]
pub fn after_fork_in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

#[pyfunction]
pub fn after_fork_in_child() {
    FORKING.store(0, SeqCst);
    COMPILING.store(0, SeqCst);
}
