//! What oxyhalide kernels need while they run: buffers, threads and scratch memory.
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
mod types;

pub use block::Guard;
pub use buffer::{
    AnyBuffer, AnyView, AnyViewMut, Buffer, BufferError, Dim, Exclusive, MAX_RANK, Owned, Shared,
    Storage, StorageMut, Untyped, View, ViewMut,
};
pub use types::{Element, Handle, Type};
