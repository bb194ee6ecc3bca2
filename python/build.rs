//! With the `bundle-llvm` feature, puts a stripped copy of the toolchain's libLLVM, and its
//! licences, where maturin adds them to the wheel.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LICENCES: [&str; 3] = ["Apache-2.0.txt", "LLVM-exception.txt", "NCSA.txt"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_VENDOR")? == "apple" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-undefined,dynamic_lookup");
    }
    if env::var_os("CARGO_FEATURE_BUNDLE_LLVM").is_none() {
        return Ok(());
    }
    let sysroot = Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout;
    let sysroot = Path::new(std::str::from_utf8(&sysroot)?.trim());
    let (host, folder) = (env::var("HOST")?, PathBuf::from(env::var("OUT_DIR")?).join("llvm"));
    let is_llvm = |name: &str| name.starts_with("libLLVM.so.") || name == "libLLVM.dylib";
    let library = (fs::read_dir(sysroot.join("lib"))?.flatten())
        .find(|entry| entry.file_name().to_str().is_some_and(is_llvm));
    let Some(library) = library.filter(|_| env::var("TARGET").as_ref() == Ok(&host)) else {
        println!("cargo::warning=this toolchain has no libLLVM for the wheel; its users need one");
        return Ok(());
    };

    fs::create_dir_all(&folder)?;
    // GNU strip corrupts this library.
    let objcopy = sysroot.join("lib/rustlib").join(host).join("bin/rust-objcopy");
    let paths = [library.path(), folder.join(library.file_name())];
    if !Command::new(&objcopy).arg("--strip-all").args(paths).status()?.success() {
        return Err(format!("{} failed", objcopy.display()).into());
    }
    for name in LICENCES {
        let licence = sysroot.join("share/doc/rust/licenses").join(name);
        fs::copy(&licence, folder.join(format!("LICENSE-{name}")))
            .map_err(|error| format!("{}: {error}", licence.display()))?;
    }
    Ok(())
}
