//! Arrays. `record` adds operations to a `graph`, `evaluate` and `plan` choose what to fuse, and `kernel`
//! compiles and runs it.

mod array;
mod assign;
mod data;
mod device;
mod dtype;
mod elementwise;
mod error;
mod evaluate;
mod foreign;
mod formula;
mod gather;
mod grad;
mod graph;
mod index;
mod kernel;
mod layout;
mod measures;
mod memory;
mod op;
mod plan;
mod product;
mod random;
mod record;
mod reduce;
mod scalar;
mod scan;
mod statistics;
mod tape;
mod views;
mod windows;

pub use array::{Array, Operand};
pub use data::Element;
pub use device::Device;
pub use dtype::{DType, FloatLimits, Kind};
pub use elementwise::result_type;
pub use error::{Error, ErrorKind, Result};
pub use foreign::Export;
pub use grad::value_and_grad;
pub use index::Index;
pub use layout::{MAX_AXES, broadcast_shapes};
pub use memory::{Loan, set_pool_limit};
pub use op::{Binary, Unary};
pub use random::Random;
pub use scalar::Scalar;
pub use statistics::{Statistics, statistics};
pub use windows::Window;

// Written on the engine.
mod contraction;
mod creation;
mod manipulation;
#[cfg(feature = "npy")]
mod npy;
mod sorting;
mod text;
#[cfg(feature = "ndarray")]
mod with_ndarray;

pub use sorting::Unique;

/// No panic leaves what a lock here guards half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
