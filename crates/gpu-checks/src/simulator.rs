//! Starts a program with a simulator in place of a back end's driver.

use crate::skip_without;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// A simulated device, which reports what a real one would let pass.
pub struct Simulator {
    /// The name of its back end in a target.
    pub backend: &'static str,
    library: PathBuf,
    folder: TempDir,
}

impl Simulator {
    /// For OpenCL. It finds races, stray accesses and misuse of the API.
    pub fn oclgrind() -> Option<Simulator> {
        let folders = ["/usr/lib/oclgrind", "/usr/lib", "/usr/local/lib"].map(Path::new);
        let library = folders.iter().map(|f| f.join("liboclgrind-rt.so")).find(|f| f.exists());
        library.is_none().then(|| skip_without("Oclgrind"));
        Some(Simulator { backend: "opencl", library: library?, folder: TempDir::new().ok()? })
    }

    /// For CUDA: this crate's interpreter of PTX, with two devices.
    pub fn cuda() -> Option<Simulator> {
        let (program, name) = (
            std::env::current_exe().ok()?,
            format!("{DLL_PREFIX}oxyhalide_gpu_checks{DLL_SUFFIX}"),
        );
        let beside = [program.with_file_name("deps").join(&name), program.with_file_name(&name)];
        let built = beside.into_iter().find(|path| cfg!(target_os = "linux") && path.exists());
        built.is_none().then(|| skip_without("the CUDA simulator, which is for Linux,"));
        let folder = TempDir::new().ok()?;
        let library = folder.path().join("libcuda.so");
        std::fs::copy(built?, &library).ok()?;
        Some(Simulator { backend: "cuda", library, folder })
    }

    /// Those that this machine has.
    pub fn all() -> impl Iterator<Item = Simulator> {
        [Simulator::cuda, Simulator::oclgrind].into_iter().filter_map(|find| find())
    }

    /// Has the program that `command` starts find this simulator.
    pub fn prepare<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        if self.backend == "cuda" {
            let others = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let all =
                [self.folder.path().to_owned()].into_iter().chain(std::env::split_paths(&others));
            return command.env("LD_LIBRARY_PATH", std::env::join_paths(all).unwrap_or_default());
        }
        command.env("OPENCL_DYLIB_PATH", &self.library).env("OCLGRIND_LOG", self.log());
        // Oclgrind lacks some of the intrinsics that its own optimiser makes.
        command.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable");
        command.envs(["OCLGRIND_DATA_RACES", "OCLGRIND_CHECK_API"].map(|name| (name, "1")))
    }

    /// Takes what Oclgrind found in the last program, whose exit status says nothing of it. The CUDA
    /// simulator fails the call instead.
    pub fn findings(&self) -> String {
        let found = std::fs::read_to_string(self.log()).unwrap_or_default();
        if !found.is_empty() {
            _ = std::fs::remove_file(self.log());
        }
        found
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("log")
    }
}
