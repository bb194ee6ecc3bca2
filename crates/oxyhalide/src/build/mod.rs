//! Compiles pipelines in a build script, into safe Rust functions that need no compiler to run.
//!
//! With `oxyhalide` as a build dependency, `build.rs` is:
//!
//! ```no_run
//! use oxyhalide::build::{Function, Kernels};
//! use oxyhalide::prelude::*;
//!
//! fn main() -> Result<()> {
//!     let mut kernels = Kernels::new("kernels")?;
//!     kernels.add("amplify", |target| {
//!         let x = Var::new("x");
//!         let (src, gain) = (ImageParam::new("src", Type::F32, 1), Param::new("gain", Type::F32));
//!         let out = func("out", x, src.at(x) * &gain);
//!         out.vectorize_by(x, target.natural_vector_size(Type::F32));
//!         Function::new(&out, (src, gain))
//!     })?;
//!     kernels.write()
//! }
//! ```
//!
//! The crate depends on `oxyhalide-runtime` alone. It declares
//! `mod kernels { oxyhalide_runtime::include_kernels!("kernels"); }`, and calls
//! `kernels::amplify(&sound, 2.0, &mut louder)?`.

mod names;
mod objects;
mod source;
mod tables;

use crate::compile::export_for;
use crate::error::{listed, refuse};
use crate::export::Exported;
use crate::host::Host;
use crate::library::variant::check_inputs;
use crate::location::here;
use crate::{Argument, Backend, Error, ErrorKind, List, Location, Pipeline, Result, Target};
use oxyhalide_codegen::archive;
use oxyhalide_codegen::cpu::Isa;
use std::path::PathBuf;

/// The x86 levels by name, as the runtime has them too.
const LEVELS: [(&str, Isa); 5] = [
    ("sse2", Isa::Sse2),
    ("sse41", Isa::Sse41),
    ("avx", Isa::Avx),
    ("avx2", Isa::Avx2),
    ("avx512", Isa::Avx512),
];

/// A pipeline, and the order in which a Rust function takes its inputs.
#[derive(Clone, Debug)]
#[must_use]
pub struct Function {
    pipeline: Pipeline,
    inputs: Vec<Argument>,
    doc: String,
}

impl Function {
    /// A function that takes `inputs`, then a buffer for each tuple element of each output.
    #[track_caller]
    pub fn new(pipeline: impl Into<Pipeline>, inputs: impl List<Argument>) -> Function {
        Function {
            pipeline: here(|| pipeline.into()),
            inputs: inputs.into_vec(),
            doc: String::new(),
        }
    }

    /// Starts the function's documentation with this Markdown.
    pub fn doc(self, text: &str) -> Function {
        Function { doc: text.to_owned(), ..self }
    }
}

/// The functions of one generated module.
#[must_use = "nothing is compiled until `write`"]
pub struct Kernels {
    name: String,
    folder: PathBuf,
    /// Tells this module's symbols and library from those of any other in a program.
    owner: String,
    /// What every processor that the program runs on has.
    base: Target,
    levels: Vec<Isa>,
    functions: Vec<Entry>,
}

struct Entry {
    name: String,
    /// The oldest first.
    variants: Vec<Variant>,
}

struct Variant {
    target: Target,
    function: Function,
    exported: Exported,
}

impl Kernels {
    /// A module for the target that Cargo is building for, which `include_kernels!(name)` declares.
    ///
    /// On x86, its functions choose between that target, AVX2 and AVX-512 when first called.
    #[track_caller]
    pub fn new(name: &str) -> Result<Kernels> {
        let cargo = |variable| std::env::var(variable).unwrap_or_default();
        let Some(folder) = std::env::var_os("OUT_DIR") else {
            refuse!(Argument, "Cargo has not set OUT_DIR";
                "call this from a build script, or use `Kernels::in_folder`");
        };
        // Naming anything to watch also keeps Cargo from running the script for every edit.
        println!("cargo::rerun-if-env-changed=OXY_LLVM");
        let features = cargo("CARGO_CFG_TARGET_FEATURE");
        let mut kernels = Kernels::in_folder(name, folder, &cargo("TARGET"), &features)?;
        kernels.owner += &[cargo("CARGO_PKG_NAME"), cargo("CARGO_PKG_VERSION")].join(" ");
        Ok(kernels)
    }

    /// As [`Kernels::new`], for a build system other than Cargo. `triple` is Rust's name of the
    /// target, and `features` its target features, joined by commas.
    ///
    /// The crate includes `NAME.rs` from `folder`, which must be on the linker's search path.
    #[track_caller]
    pub fn in_folder(
        name: &str,
        folder: impl Into<PathBuf>,
        triple: &str,
        features: &str,
    ) -> Result<Kernels> {
        here(|| names::check("a module", name))?;
        Ok(Kernels {
            name: name.to_owned(),
            folder: folder.into(),
            owner: format!("{name} "),
            base: Target::from_rust_triple(triple, features)?,
            levels: vec![Isa::Avx2, Isa::Avx512],
            functions: Vec::new(),
        })
    }

    /// Compiles the functions added from now on for these x86 levels, as well as for Cargo's
    /// target: any of `sse41`, `avx`, `avx2` and `avx512`. Other processors ignore them.
    #[track_caller]
    pub fn levels(&mut self, levels: &[&str]) -> Result<&mut Kernels> {
        self.levels.clear();
        for name in levels {
            let Some(&(_, isa)) = LEVELS.iter().find(|level| level.0 == *name) else {
                refuse!(Target, "`{name}` is not an x86 level";
                    "the levels are {}", listed(LEVELS.map(|level| level.0)));
            };
            self.levels.push(isa);
        }
        Ok(self)
    }

    /// The functions added from now on never fuse a multiplication with an addition, so they give
    /// the same bits on processors with and without FMA.
    pub fn strict_float(&mut self) -> &mut Kernels {
        self.base = self.base.clone().with_strict_float();
        self
    }

    /// Adds a function. `define` is called for each level, and builds and schedules a pipeline.
    #[track_caller]
    pub fn add(
        &mut self,
        name: &str,
        define: impl FnMut(&Target) -> Function,
    ) -> Result<&mut Kernels> {
        let mut targets = self.base.levels();
        targets.retain(|target| *target == self.base || self.levels.contains(&target.cpu().isa));
        self.add_for(name, targets, define)
    }

    /// Adds a function that takes a `&Device` first, and runs on one of either back end. `define` is
    /// called for `cuda` and for `opencl`. The crate needs the runtime's `gpu` feature to open one.
    #[track_caller]
    pub fn add_gpu(
        &mut self,
        name: &str,
        define: impl FnMut(&Target) -> Function,
    ) -> Result<&mut Kernels> {
        let targets = Backend::ALL.iter().map(|&backend| self.base.clone().with_gpu(backend));
        self.add_for(name, targets.collect(), define)
    }

    #[track_caller]
    fn add_for(
        &mut self,
        name: &str,
        targets: Vec<Target>,
        mut define: impl FnMut(&Target) -> Function,
    ) -> Result<&mut Kernels> {
        here(|| names::check("a function", name))?;
        if self.functions.iter().any(|entry| entry.name == name) {
            refuse!(Definition, "there is already a function named `{name}`"; "rename one of them");
        }
        let mut variants: Vec<Variant> = Vec::new();
        for target in targets {
            let function = define(&target);
            let exported = here(|| export_for(&function.pipeline, &target))?;
            let variant = Variant { target, function, exported };
            here(|| variant.check(name, variants.first()))?;
            variants.push(variant);
        }
        self.functions.push(Entry { name: name.to_owned(), variants });
        Ok(self)
    }

    /// Compiles the functions, and writes the module and the library that it links.
    pub fn write(self) -> Result<()> {
        let variants: Vec<&Variant> = self.functions.iter().flat_map(|f| &f.variants).collect();
        let objects = objects::compile(&variants, &self)?;
        let library = format!("{}_{}", self.name, names::digest(self.owner.as_bytes()));
        let module = source::module(&self, &library, &objects)?;
        let mut members: Vec<_> = objects.into_iter().map(|object| object.member).collect();
        members.sort_by(|a, b| a.name.cmp(&b.name));
        members.dedup_by(|a, b| a.name == b.name);
        let archive = archive::write(&members, self.base.cpu().system);
        self.write_file(&format!("lib{library}.a"), &archive)?;
        self.write_file(&format!("{}.rs", self.name), module.as_bytes())?;
        println!("cargo::rustc-link-search=native={}", self.folder.display());
        Ok(())
    }

    fn write_file(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        std::fs::write(&path, contents).map_err(|error| {
            Error::new(ErrorKind::File, format!("cannot write {}: {error}", path.display()))
                .help("build in a folder that exists and can be written")
                .at(None::<Location>)
        })
    }
}

impl Variant {
    fn check(&self, name: &str, first: Option<&Variant>) -> Result<()> {
        let exported = &self.exported;
        check_inputs(name, exported, &self.function.inputs)?;
        exported.refuse_watching("a kernel from a build script")?;
        if let Some(host) =
            exported.hosts.iter().find(|h| matches!(h, Host::Call(_) | Host::Stage(_)))
        {
            refuse!(Definition, "`{name}` calls the extern `{}`, which exists only in the build \
                script", host.name(); "split the pipeline there, and call it from the program");
        }
        if first.is_some_and(|first| names::arguments(first) != names::arguments(self)) {
            refuse!(Argument, "`{name}` has other arguments for `{}`", self.target;
                "give it the same inputs and outputs for every target");
        }
        Ok(())
    }
}

fn id(input: &Argument) -> u64 {
    match input {
        Argument::Param(param) => param.id(),
        Argument::Image(image) => image.id(),
    }
}
