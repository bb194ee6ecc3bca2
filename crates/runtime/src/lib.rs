//! What oxyhalide kernels need while they run: buffers, threads, scratch memory and devices.
//!
//! ```
//! use oxyhalide_runtime::Buffer;
//!
//! let image = Buffer::from_fn([4, 3], |[x, y]| (x + 10 * y) as u8)?;
//! let row = image.view().slice(1, 2)?.crop(0, 1, 2)?;
//! assert_eq!(row.to_vec(), [21, 22]);
//! assert_eq!(row[[2]], 22);
//! # Ok::<(), oxyhalide_runtime::BufferError>(())
//! ```
#![warn(missing_docs)]

mod block;
mod buffer;
mod call;
pub mod device;
mod error;
mod linked;
mod memo;
mod process;
mod scratch;
mod threads;
mod types;

pub use block::Guard;
pub use buffer::{
    AnyBuffer, AnyView, AnyViewMut, Buffer, BufferError, Dim, Exclusive, MAX_RANK, Owned, Shared,
    Storage, StorageMut, Untyped, View, ViewMut,
};
pub use error::{ErrorKind, KernelError};
pub use memo::{clear_memoized, set_memoize_limit};
pub use scratch::{release_scratch, set_scratch_limit};
pub use threads::{MAX_THREADS, ThreadCountError, set_thread_count, thread_count};
pub use types::{Element, Handle, Type};

/// What the compiler needs to call generated code. Not stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::buffer::raw::{Dims, Raw};
    pub use crate::call::{
        BodyFn, BoundsFn, BufferSpec, CallError, Code, Context, Host, HostError, Options, Region,
        Report, Signature, covers, imports, panic_message,
    };
    pub use crate::device::program::{
        DeviceBuffer, DeviceKernel, DeviceProgram, KernelMemory, Manifest, Needs,
    };
    pub use crate::device::session::Session;
    pub use crate::error::{internal_error, too_small_help};
    pub use crate::memo::Memo;
    #[cfg(feature = "half")]
    pub use half;

    /// What the modules that build scripts write refer to.
    pub mod linked {
        pub use crate::linked::*;
    }
}
