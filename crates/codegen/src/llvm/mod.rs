//! Turns LLVM IR text into callable code, with a libLLVM that is loaded at run time.

mod api;
mod combine;
mod compile;
mod link;
mod machine;
mod search;
mod worker;

pub use combine::Part;
pub use compile::{Emit, set_optimizing};
pub use link::Loaded;
pub use search::{MIN_VERSION, set_bundled_library};

use api::Api;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum LlvmError {
    #[error("{message}\nhelp: {help}")]
    NotFound { message: String, help: String },
    /// LLVM refused what it was given, which is never the user's mistake.
    #[error("LLVM failed while {doing}: {message}")]
    Failed { doing: &'static str, message: String },
}

/// A loaded libLLVM. It stays loaded until the process ends.
pub struct Llvm {
    api: Api,
    path: PathBuf,
    version: [u32; 3],
    host: machine::Host,
    idle_machines: Mutex<Vec<machine::TargetMachine>>,
    jit: Mutex<Option<link::Jit>>,
}

impl Llvm {
    /// Searches for the library the first time that it is called.
    pub fn get() -> Result<&'static Llvm, LlvmError> {
        static LLVM: OnceLock<Result<Llvm, LlvmError>> = OnceLock::new();
        LLVM.get_or_init(|| search::find().map(Llvm::new)).as_ref().map_err(LlvmError::clone)
    }

    fn new(found: search::Found) -> Llvm {
        let search::Found { api, path, version } = found;
        // SAFETY: the handler has the type that LLVM expects.
        unsafe { (api.LLVMInstallFatalErrorHandler)(worker::on_fatal_error) };
        let host = machine::Host::new(&api);
        Llvm { api, path, version, host, idle_machines: Mutex::default(), jit: Mutex::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn version(&self) -> [u32; 3] {
        self.version
    }

    /// Everything besides the IR and the `Cpu` that decides what machine code comes out.
    pub fn fingerprint(&self) -> impl std::hash::Hash {
        (self.version, &self.host, compile::PASSES, compile::codegen_level() as u32)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failed(doing: &'static str) -> impl Fn(String) -> LlvmError {
    move |message| LlvmError::Failed { doing, message }
}
