//! Finds libLLVM: `OXY_LLVM`, the Python package's copy, the Rust toolchain's, then the system's.

use super::LlvmError;
use super::api::Api;
use libloading::Library;
use std::env::consts::DLL_EXTENSION;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

pub const MIN_VERSION: u32 = 19;
/// The system's library is asked for by name, from this version down.
const MAX_NAMED_VERSION: u32 = 32;

const INSTALL: &str = if cfg!(target_os = "macos") {
    "brew install llvm"
} else if cfg!(windows) {
    "winget install LLVM.LLVM"
} else {
    "rustup default stable"
};

static BUNDLED: OnceLock<PathBuf> = OnceLock::new();

/// Names a library, or a folder with one, that ships with the program. Call it before compiling.
pub fn set_bundled_library(path: PathBuf) {
    BUNDLED.get_or_init(|| path);
}

pub(super) struct Found {
    pub api: Api,
    pub path: PathBuf,
    pub version: [u32; 3],
}

pub(super) fn find() -> Result<Found, LlvmError> {
    if let Some(path) = std::env::var_os("OXY_LLVM").filter(|path| !path.is_empty()) {
        return open_in(Path::new(&path)).map_err(|reason| LlvmError::NotFound {
            message: format!("cannot use the LLVM that OXY_LLVM names: {reason}"),
            help: format!("set OXY_LLVM to libLLVM {MIN_VERSION} or later, or unset it"),
        });
    }
    let places: [(_, fn() -> _); 3] = [
        ("the Python package", || BUNDLED.get().map(|path| open_in(path))),
        ("the Rust toolchain", || Some(toolchain_folder().and_then(|folder| open_in(&folder)))),
        ("the system", || Some(open_system())),
    ];
    let mut message = format!("cannot find LLVM {MIN_VERSION} or later\n  OXY_LLVM: not set");
    for (place, search) in places {
        match search() {
            Some(Ok(found)) => return Ok(found),
            Some(Err(reason)) => message += &format!("\n  {place}: {reason}"),
            None => {}
        }
    }
    let help = format!("install it with `{INSTALL}`, or set OXY_LLVM to the library's path");
    Err(LlvmError::NotFound { message, help })
}

fn toolchain_folder() -> Result<PathBuf, String> {
    let rustc = std::env::var_os("RUSTC").filter(|name| !name.is_empty()).unwrap_or("rustc".into());
    let output = Command::new(&rustc)
        .args(["--print", "sysroot"])
        // A toolchain file in the working folder must not choose code to run, or start a download.
        .current_dir("/")
        .env("RUSTUP_AUTO_INSTALL", "0")
        .output()
        .map_err(|error| format!("cannot run `{}`: {error}", rustc.display()))?;
    let sysroot = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() || sysroot.trim().is_empty() {
        return Err(format!("`{} --print sysroot` failed", rustc.display()));
    }
    Ok(Path::new(sysroot.trim()).join("lib"))
}

/// Opens a library, or the newest one in a folder.
fn open_in(path: &Path) -> Result<Found, String> {
    let cannot_read = |error| format!("{}: {error}", path.display());
    let path = path.canonicalize().map_err(cannot_read)?;
    if !path.is_dir() {
        return open(&path);
    }
    let is_llvm = |name: &str| {
        (name.starts_with("libLLVM") || name.starts_with("LLVM-C"))
            && name.split('.').any(|part| part == DLL_EXTENSION)
    };
    let entries = path.read_dir().map_err(cannot_read)?.flatten();
    let entries = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_llvm));
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.sort();
    let mut first_reason = None;
    for file in files.iter().rev() {
        match open(file) {
            Ok(found) => return Ok(found),
            Err(reason) => first_reason.get_or_insert(reason),
        };
    }
    Err(first_reason.unwrap_or_else(|| format!("{} holds no libLLVM", path.display())))
}

fn open_system() -> Result<Found, String> {
    let (names, description) = if cfg!(target_os = "macos") {
        let names =
            ["/opt/homebrew", "/usr/local"].map(|p| format!("{p}/opt/llvm/lib/libLLVM.dylib"));
        (names.to_vec(), names.join(" or "))
    } else if cfg!(windows) {
        let names = ["LLVM-C.dll", r"C:\Program Files\LLVM\bin\LLVM-C.dll"].map(String::from);
        (names.to_vec(), names.join(" or "))
    } else {
        let versions = (MIN_VERSION..=MAX_NAMED_VERSION).rev();
        let names = versions.flat_map(|v| [format!("libLLVM.so.{v}.1"), format!("libLLVM-{v}.so")]);
        (names.collect(), format!("libLLVM.so.{MIN_VERSION}.1 or later on the library path"))
    };
    let found = names.iter().find_map(|name| open(Path::new(name)).ok());
    found.ok_or_else(|| format!("no usable {description}"))
}

fn open(path: &Path) -> Result<Found, String> {
    let name = path.display();
    // SAFETY: the user or their toolchain vouches that this is libLLVM, which is safe to load.
    let library = unsafe { Library::new(path) }.map_err(|error| error.to_string())?;
    let mut version = [0; 3];
    // SAFETY: this is the function's type in every LLVM that has it.
    unsafe {
        let get_version = library
            .get::<unsafe extern "C" fn(&mut u32, &mut u32, &mut u32)>(b"LLVMGetVersion\0")
            .map_err(|_| format!("{name} is not LLVM {MIN_VERSION} or later"))?;
        let [major, minor, patch] = &mut version;
        get_version(major, minor, patch);
    }
    if version[0] < MIN_VERSION {
        return Err(format!("{name} is LLVM {}, which is too old", version[0]));
    }
    // SAFETY: the version has been checked.
    let api = unsafe { Api::new(library) }.map_err(|symbol| format!("{name} lacks {symbol}"))?;
    Ok(Found { api, path: path.to_owned(), version })
}
