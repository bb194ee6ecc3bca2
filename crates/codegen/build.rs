//! Hashes the compiler's source, so that one build never uses machine code cached by another.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut paths =
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.is_dir() || path.extension().is_some_and(|kind| kind == "rs" || kind == "ll")
    });
    paths.sort();
    paths.iter().try_for_each(|path| hash_tree(path, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // A published crate has no neighbours, but it pins their versions to its own.
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    for folder in ["src", "../ir/src", "../lower/src"].map(Path::new) {
        if folder.exists() {
            println!("cargo::rerun-if-changed={}", folder.display());
            hash_tree(folder, &mut hasher)?;
        }
    }
    println!("cargo::rustc-env=OXY_COMPILER_BUILD={:016x}", hasher.finish());
    Ok(())
}
