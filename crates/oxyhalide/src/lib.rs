//! A compiler for image and array kernels with separate schedules.
//!
//! An *algorithm* says what to compute, as [`Func`]s of [`Var`]s. A *schedule* says how: which
//! loops are vectors or threads, and where each function is computed and stored. No schedule
//! changes the result.
//!
//! ```
//! use oxyhalide::prelude::*;
//!
//! let [x, y, yo, yi] = vars(["x", "y", "yo", "yi"]);
//! let src = ImageParam::new("src", Type::U16, 2);
//! let row = func("row", (x, y), (src.at((x, y)) + src.at((x + 1, y)) + src.at((x + 2, y))) / 3);
//! let out = func("out", (x, y), (row.at((x, y)) + row.at((x, y + 1)) + row.at((x, y + 2))) / 3);
//!
//! out.split(y, yo, yi, 64).parallel(yo).vectorize_by(x, 16);
//! row.store_at(&out, yo).compute_at(&out, yi).vectorize_by(x, 16);
//! assert!(out.error().is_none());
//! ```
#![warn(missing_docs)]

mod argument;
mod auto;
pub mod boundary;
pub mod build;
mod compaction;
mod compile;
mod derivative;
mod error;
mod evaluator;
mod explanation;
mod export;
mod expr;
mod externs;
mod func;
mod host;
mod image;
mod library;
pub mod limits;
mod list;
mod location;
mod maths;
mod ops;
mod param;
mod pipeline;
mod profile;
mod rdom;
mod reductions;
mod saved;
mod schedule;
mod shape;
mod shared;
mod source;
mod sticky;
mod target;
mod trace;
mod var;

pub use argument::Argument;
pub use auto::{Schedule, Tuner, Tuning};
pub use compaction::Compaction;
pub use compile::{Call, Kernel, LlvmInfo, Measurement, cache, preload, set_bundled_llvm};
pub use derivative::{Derivative, gradients, partial_derivative, propagate_adjoints};
pub use error::{Error, ErrorKind, Result};
pub use explanation::{Explanation, Remark};
pub use expr::Expr;
pub use externs::{ExternCall, ExternError, ExternFn, ExternStage, TypedFn};
pub use func::{Func, func};
pub use image::ImageParam;
pub use library::{FileKind, Library};
pub use list::{List, Region};
pub use location::Location;
pub use ops::*;
pub use oxyhalide_runtime::device::{Backend, CudaPointer, Device, DeviceInfo};
pub use oxyhalide_runtime::{
    AnyBuffer, AnyView, AnyViewMut, Buffer, BufferError, Dim, Element, Handle, KernelError, Type,
    View, ViewMut,
};
pub use oxyhalide_runtime::{Exclusive, Guard, Owned, Shared, Storage, StorageMut, Untyped};
pub use oxyhalide_runtime::{MAX_THREADS, ThreadCountError, set_thread_count, thread_count};
pub use oxyhalide_runtime::{
    clear_memoized, release_scratch, set_memoize_limit, set_scratch_limit,
};
pub use param::Param;
pub use pipeline::Pipeline;
pub use profile::{FuncProfile, Profile};
pub use rdom::{RDom, RVar};
pub use reductions::*;
pub use saved::{Loaded, Loader};
pub use schedule::{LoopLevel, MemoryType, Partition, Stage, TailStrategy};
pub use shape::{Dimension, OutputBuffer};
pub use source::Source;
pub use sticky::attempt;
pub use target::Target;
pub use trace::{TraceEvent, TraceKind};
pub use var::{LoopVar, Var, vars};

/// For the project's own tests. It takes types of the inner crates, and may change in any release.
#[cfg(feature = "unstable-internals")]
#[doc(hidden)]
pub mod unstable {
    pub use crate::evaluator::formula::Formula;
}

/// Runs the code in the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorial.md")]
#[doc = include_str!("../../../docs/schedules.md")]
#[doc = include_str!("../../../docs/autoscheduler.md")]
#[doc = include_str!("../../../docs/profiling.md")]
#[doc = include_str!("../../../docs/tracing.md")]
#[doc = include_str!("../../../docs/errors.md")]
#[doc = include_str!("../../../docs/gpu.md")]
struct Manual;

/// What defining, scheduling and calling a pipeline needs, for `use oxyhalide::prelude::*`.
pub mod prelude {
    pub use crate::ops::*;
    pub use crate::reductions::*;
    pub use crate::{
        AnyBuffer, AnyView, AnyViewMut, Buffer, Dim, Element, Handle, Type, View, ViewMut,
    };
    pub use crate::{Argument, Backend, Call, Device, Kernel, Pipeline, Schedule, Target};
    pub use crate::{
        Compaction, Expr, Func, ImageParam, Param, RDom, RVar, Source, Var, func, vars,
    };
    pub use crate::{Derivative, gradients, partial_derivative, propagate_adjoints};
    pub use crate::{Error, ErrorKind, ExternCall, ExternFn, ExternStage, Result, boundary};
    pub use crate::{FileKind, Library};
    pub use crate::{List, LoopLevel, LoopVar, MemoryType, Partition, Region, Stage, TailStrategy};
}
