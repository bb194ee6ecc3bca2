//! The files that a library can be written as.

use super::{Library, Variant, entry, support};
use crate::error::refuse;
use crate::explanation::explain;
use crate::location::here;
use crate::{Error, ErrorKind, Result};
use oxyhalide_codegen::archive::{self, Member};
use oxyhalide_codegen::cpu::System;
use oxyhalide_codegen::llvm::Emit;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A form in which a [`Library`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// `.h`: declares the functions, for C and C++.
    Header,
    /// `.a`: an archive that holds the object.
    StaticLibrary,
    /// `.o`: the whole library, in the target's format.
    Object,
    /// `.so`, `.dylib` or `.dll`. Only this kind needs another program: `$CC`, else `cc`, links it.
    SharedLibrary,
    /// `.s`: the object as assembly.
    Assembly,
    /// `.ll`: the whole library as optimised LLVM IR.
    LlvmIr,
    /// `.bc`: the same as LLVM's bitcode.
    Bitcode,
    /// `.stmt`: the lowered statements, for people to read.
    Statements,
    /// `.stmt.html`: the page of [`Pipeline::explain`](crate::Pipeline::explain), for the newest instruction set.
    Html,
    /// `.c`: the whole library in C99, for any processor. It gives the bits of the plainest target.
    PortableC,
}

impl Library {
    /// What a file of this kind holds.
    #[track_caller]
    pub fn contents(&self, kind: FileKind) -> Result<Vec<u8>> {
        here(|| match kind {
            FileKind::Header => Ok(entry::header(&self.name, &self.variants[0].slots).into_bytes()),
            FileKind::StaticLibrary => {
                let target = &self.plainest().target;
                let hooks = if target.no_runtime { Vec::new() } else { support::hooks() };
                let symbols = self.exports().into_iter().chain(hooks).collect();
                let member =
                    Member { name: format!("{}.o", self.name), object: self.object()?, symbols };
                Ok(archive::write(&[member], target.cpu().system))
            }
            FileKind::Object => self.object(),
            FileKind::SharedLibrary => self.shared_library(),
            FileKind::Assembly => self.machine_code(Emit::Assembly),
            FileKind::LlvmIr => self.machine_code(Emit::OptimizedIr),
            FileKind::Bitcode => self.machine_code(Emit::Bitcode),
            FileKind::Statements => {
                let texts = self.variants.iter().map(|variant| {
                    Ok(format!("// {}\n{}\n", variant.target, variant.statements()?))
                });
                Ok(texts.collect::<Result<String>>()?.into_bytes())
            }
            FileKind::Html => {
                let Variant { exported, target, .. } = &self.variants[0];
                Ok(explain(exported, target, None)?.html().into())
            }
            FileKind::PortableC => Ok(self.portable_c()?.into_bytes()),
        })
    }

    /// Writes `NAME.h`, `NAME.a` and so on into `folder`, which is made if need be, and returns
    /// their paths. No file is touched unless all can be generated, and none is left half written.
    #[track_caller]
    pub fn write(&self, folder: impl AsRef<Path>, kinds: &[FileKind]) -> Result<Vec<PathBuf>> {
        here(|| {
            let contents =
                kinds.iter().map(|&kind| self.contents(kind)).collect::<Result<Vec<_>>>()?;
            let folder = folder.as_ref();
            fs::create_dir_all(folder).map_err(cannot_write(folder))?;
            let paths: Vec<_> =
                kinds.iter().map(|&kind| folder.join(self.file_name(kind))).collect();
            for (path, bytes) in paths.iter().zip(contents) {
                let replace = || {
                    // Unlike `tempfile_in`, this leaves the permissions to the umask.
                    let mut file =
                        tempfile::Builder::new().make_in(folder, |new| File::create_new(new))?;
                    file.write_all(&bytes)?;
                    file.persist(path).map(drop).map_err(io::Error::from)
                };
                replace().map_err(cannot_write(path))?;
            }
            Ok(paths)
        })
    }

    fn file_name(&self, kind: FileKind) -> String {
        let extension = match (kind, self.plainest().target.cpu().system) {
            (FileKind::Header, _) => "h",
            (FileKind::StaticLibrary, _) => "a",
            (FileKind::Object, _) => "o",
            (FileKind::SharedLibrary, System::Windows) => "dll",
            (FileKind::SharedLibrary, System::Osx | System::Ios) => "dylib",
            (FileKind::SharedLibrary, _) => "so",
            (FileKind::Assembly, _) => "s",
            (FileKind::LlvmIr, _) => "ll",
            (FileKind::Bitcode, _) => "bc",
            (FileKind::Statements, _) => "stmt",
            (FileKind::Html, _) => "stmt.html",
            (FileKind::PortableC, _) => "c",
        };
        format!("{}.{extension}", self.name)
    }

    fn shared_library(&self) -> Result<Vec<u8>> {
        let (target, name) = (&self.plainest().target, self.file_name(FileKind::SharedLibrary));
        let options = match target.cpu().system {
            // The pool's threads outlive any call, so the code must stay mapped.
            System::Linux => format!("-Wl,-z,nodelete,-soname,{name} -lpthread -lm"),
            System::Android => format!("-Wl,-z,nodelete,-soname,{name} -lm"),
            System::Osx | System::Ios => format!("-Wl,-install_name,@rpath/{name}"),
            System::Windows => String::new(),
            System::Wasm => refuse!(Target, "WebAssembly has no shared libraries";
                "link the static library into your module"),
        };
        let folder = tempfile::tempdir().map_err(cannot_write(&std::env::temp_dir()))?;
        let (object, linked) = (folder.path().join("library.o"), folder.path().join(name));
        fs::write(&object, self.object()?).map_err(cannot_write(&object))?;
        let cc = std::env::var("CC").ok().filter(|cc| !cc.trim().is_empty()).unwrap_or("cc".into());
        let mut words = cc.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).arg("-shared").arg(&object).arg("-o").arg(&linked);
        let problem = match command.args(options.split_whitespace()).output() {
            Ok(output) if output.status.success() => {
                return fs::read(&linked).map_err(cannot_write(&linked));
            }
            Ok(output) => String::from_utf8_lossy(&output.stderr)
                .lines()
                .take(3)
                .collect::<Vec<_>>()
                .join("; "),
            Err(error) => error.to_string(),
        };
        refuse!(Backend, "`{cc}` cannot link a shared library for `{target}`: {problem}";
            "set CC to a C compiler for that target, or use the static library")
    }
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error + use<> {
    let path = path.display().to_string();
    move |error| {
        Error::new(ErrorKind::File, format!("cannot write {path}: {error}"))
            .help("choose a folder that can be written")
    }
}
