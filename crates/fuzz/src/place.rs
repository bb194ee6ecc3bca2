//! Where cases run.

use oxyhalide::Backend;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What runs a case's kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Place {
    /// The processor alone.
    #[default]
    Cpu,
    /// The first CUDA device.
    Cuda,
    /// The first OpenCL device, whose compiler must have nothing to say.
    Opencl,
    /// An OpenCL simulator, which must find no race and no stray access.
    Oclgrind,
}

impl Place {
    /// The back end that its cases are made for.
    pub fn gpu(self) -> Option<Backend> {
        match self {
            Place::Cpu => None,
            Place::Cuda => Some(Backend::Cuda),
            Place::Opencl | Place::Oclgrind => Some(Backend::OpenCl),
        }
    }

    /// Sets a program up to run its kernels here. Oclgrind writes what it finds to `log`.
    pub fn prepare(self, command: &mut Command, log: &Path) {
        command.env("OXY_OPENCL_STRICT", "1");
        if let (Place::Oclgrind, Some(library)) = (self, oclgrind()) {
            command.env("OPENCL_DYLIB_PATH", library).env("OCLGRIND_LOG", log);
            // Oclgrind lacks some of the intrinsics that its own optimiser makes.
            command.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable");
            command.envs(["OCLGRIND_DATA_RACES", "OCLGRIND_CHECK_API"].map(|name| (name, "1")));
        }
    }
}

/// Oclgrind's OpenCL library, if it is installed.
pub fn oclgrind() -> Option<PathBuf> {
    let folders = ["/usr/lib/oclgrind", "/usr/lib", "/usr/local/lib"].map(Path::new);
    folders.iter().map(|folder| folder.join("liboclgrind-rt.so")).find(|path| path.exists())
}
