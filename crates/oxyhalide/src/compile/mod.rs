//! The path from a pipeline to a kernel that can be called.

pub mod cache;
mod call;
pub(crate) mod device;
mod estimate;
mod explain;
mod inspect;
mod kernel;
pub(crate) mod machine_code;
pub(crate) mod object;
mod pieces;
mod probed;
mod query;
mod realize;
pub(crate) mod template;

pub use call::{Call, Measurement};
pub use kernel::Kernel;
pub(crate) use kernel::{Compiled, signature};
pub(crate) use machine_code::on_deep_stack;
pub(crate) use probed::Probed;

use crate::export::{ExportOptions, Exported, export};
use crate::{Pipeline, Result, Target};
use oxyhalide_codegen::llvm::{self, Llvm};
use std::path::{Path, PathBuf};

/// The LLVM that compiles pipelines in this process.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LlvmInfo {
    /// The library's path, or its name if the system's loader found it.
    pub path: &'static Path,
    /// Major, minor and patch.
    pub version: [u32; 3],
}

/// Finds and loads LLVM now, as the first compile otherwise would.
///
/// That takes tens of milliseconds, so a program may do it on another thread while it reads its
/// input.
pub fn preload() -> Result<LlvmInfo> {
    let llvm = Llvm::get().map_err(machine_code::llvm_error)?;
    Ok(LlvmInfo { path: llvm.path(), version: llvm.version() })
}

/// Names a libLLVM, or a folder with one, that ships with the program. Only `OXY_LLVM` comes
/// before it. The first call counts, and only if LLVM has not been loaded yet.
pub fn set_bundled_llvm(path: impl Into<PathBuf>) {
    llvm::set_bundled_library(path.into());
}

pub(crate) fn export_for(pipeline: &Pipeline, target: &Target) -> Result<Exported> {
    let (fma, strict_float) = (target.has_fma(), target.is_strict_float());
    export(
        pipeline,
        ExportOptions { fma, strict_float, is_unscheduled: false, traced: target.traced },
    )
}
