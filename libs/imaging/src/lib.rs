//! Image filters, compiled ahead of time by oxyhalide. A program that calls them needs no LLVM.
//!
//! Each takes interleaved 8- or 16-bit samples, as an [`Image`], and writes an [`ImageMut`]. They
//! use every core, unless [`set_thread_count`] says otherwise.
//!
//! | Feature | What it adds |
//! |---|---|
//! | `filters` (default) | The functions |
//! | `image` | They also take references to the `image` crate's `ImageBuffer`s. |
//! | `photo` | Reading and writing files, in [`photo`] |
//!
//! `oxyhalide-imaging-kernels` has their definitions, to read and copy from.
#![warn(missing_docs)]

#[cfg(feature = "filters")]
mod filters;
pub mod photo;
mod pixels;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod recipes;

#[cfg(feature = "filters")]
pub use filters::*;
pub use oxyhalide_runtime::{ErrorKind, KernelError as Error, set_thread_count};
pub use pixels::{Image, ImageMut, Kernel, Layout, Sample};
