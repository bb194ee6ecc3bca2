//! Pipelines as libraries for C and C++, with Halide's interface.
//!
//! A library is each target's kernel, and support code in C: the runtime and call driver of `c/`,
//! and the tables and entry points that `tables` and `entry` write.

mod entry;
mod files;
mod names;
mod support;
mod tables;
pub(crate) mod variant;

pub use files::FileKind;

use crate::compile::object::combine;
use crate::error::refuse;
use crate::location::here;
use crate::{Argument, List, Pipeline, Result, Target};
use oxyhalide_codegen::cpu::{Cpu, Isa};
use oxyhalide_codegen::llvm::{Emit, Part};
use oxyhalide_codegen::translate::c_to_llvm;
use std::fmt;
use std::sync::OnceLock;
use variant::{Code, Variant};

/// A pipeline as a C function, compiled ahead of time for one or more targets.
///
/// The function is `int name(inputs..., outputs...)`, with buffers as `halide_buffer_t *`.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let x = Var::new("x");
/// let (src, gain) = (ImageParam::new("src", Type::F32, 1), Param::new("gain", Type::F32));
/// let louder = Pipeline::new(func("louder", x, src.at(x) * &gain));
///
/// let library = Library::new("louder", &louder, (&src, &gain), &"arm-64-android".parse()?)?;
/// # let folder = tempfile::tempdir().unwrap();
/// library.write(&folder, &[FileKind::Header, FileKind::StaticLibrary])?;
/// # Ok::<(), Error>(())
/// ```
pub struct Library {
    name: String,
    /// The newest instruction set first.
    variants: Vec<Variant>,
    /// That of each target, in the order given.
    given: Vec<Isa>,
    object: OnceLock<Vec<u8>>,
}

impl Library {
    /// A library whose function takes `inputs` in this order, and then a buffer for each tuple
    /// element of each output. Later changes to the pipeline do not affect it.
    ///
    /// `name` must be a C identifier that neither C, C++ nor their libraries have taken.
    #[track_caller]
    pub fn new(
        name: &str,
        pipeline: &Pipeline,
        inputs: impl List<Argument>,
        target: &Target,
    ) -> Result<Library> {
        here(|| {
            names::check_function(name)?;
            let variants = vec![Variant::new(name, pipeline, inputs.into_vec(), target)?];
            let given = vec![target.cpu().isa];
            Ok(Library { name: name.to_owned(), variants, given, object: OnceLock::new() })
        })
    }

    /// Adds code for another instruction set of the same architecture and system. A call runs the
    /// newest that its processor has. The pipeline may have a schedule of its own, or be another
    /// one, but takes arguments of the same types.
    ///
    /// An instruction set that the library has already is not added again.
    #[track_caller]
    pub fn with_target(
        mut self,
        pipeline: &Pipeline,
        inputs: impl List<Argument>,
        target: &Target,
    ) -> Result<Library> {
        here(|| {
            let first = &self.variants[0];
            let shared =
                |target: &Target| (baseline(target.cpu()), target.user_context, target.no_runtime);
            if shared(&first.target) != shared(target) {
                refuse!(Target, "one library cannot hold both `{}` and `{target}`", first.target;
                    "let its targets differ only in their x86 or RISC-V instructions, or make a \
                     library for each");
            }
            let variant = Variant::new(&self.name, pipeline, inputs.into_vec(), target)?;
            if !first.slots.iter().map(|s| s.shape()).eq(variant.slots.iter().map(|s| s.shape())) {
                refuse!(Argument, "`{}` takes other arguments for `{target}` than for `{}`",
                    self.name, first.target; "give every target the same types, in the same order");
            }
            if !self.given.contains(&target.cpu().isa) {
                self.variants.push(variant);
            }
            self.given.push(target.cpu().isa);
            self.variants.sort_by_key(|variant| std::cmp::Reverse(variant.target.cpu().isa));
            Ok(Library { object: OnceLock::new(), ..self })
        })
    }

    fn plainest(&self) -> &Variant {
        &self.variants[self.variants.len() - 1]
    }

    fn exports(&self) -> [String; 3] {
        ["", "_argv", "_metadata"].map(|suffix| format!("{}{suffix}", self.name))
    }

    fn portable_c(&self) -> Result<String> {
        let (name, variant) = (&self.name, self.plainest());
        let Code { text, checks } = variant.portable_c()?;
        Ok(support::portable(
            name,
            &variant.target,
            &text,
            &entry::portable(name, variant, &checks)?,
        ))
    }

    fn machine_code(&self, emit: Emit) -> Result<Vec<u8>> {
        let (mut parts, mut all_checks) = (Vec::new(), Vec::new());
        for variant in &self.variants {
            let Code { text, checks } = variant.parts(self.variants.len() == 1)?;
            parts.extend(text);
            all_checks.push(checks);
        }
        let entry = entry::native(&self.name, &self.variants, &all_checks)?;
        with_support(parts, &self.plainest().target, &entry, &self.exports(), emit)
    }

    /// The library as several objects that are linked together: the one that chooses, and then one
    /// for each target in the order given. Only the first can have the runtime.
    ///
    /// The object of a target whose instruction set came earlier is empty.
    #[track_caller]
    pub fn separate_objects(&self) -> Result<Vec<Vec<u8>>> {
        here(|| {
            let (name, shared) = (&self.name, &self.plainest().target);
            let choice = entry::choice_alone(name, &self.variants);
            let first = with_support(Vec::new(), shared, &choice, &self.exports(), Emit::Object)?;
            let (mut objects, mut bare) = (vec![first], shared.clone());
            bare.no_runtime = true;
            for (index, isa) in self.given.iter().enumerate() {
                let variant = self.variants.iter().find(|v| v.target.cpu().isa == *isa);
                objects.push(match variant.filter(|_| !self.given[..index].contains(isa)) {
                    Some(variant) => {
                        let Code { text, checks } = variant.parts(self.variants.len() == 1)?;
                        let entry = entry::variant_alone(name, variant, &checks)?;
                        let symbol = entry::variant_symbol(name, variant);
                        with_support(text, &bare, &entry, &[symbol], Emit::Object)?
                    }
                    None => combine(Vec::new(), &baseline(shared.cpu()), &[], Emit::Object)?,
                });
            }
            Ok(objects)
        })
    }

    fn object(&self) -> Result<Vec<u8>> {
        if self.object.get().is_none() {
            _ = self.object.set(self.machine_code(Emit::Object)?);
        }
        Ok(self.object.get().cloned().unwrap_or_default())
    }
}

/// One file of some kernels, the support code and `entry`, which is C.
fn with_support(
    mut parts: Vec<Part>,
    target: &Target,
    entry: &str,
    exports: &[String],
    emit: Emit,
) -> Result<Vec<u8>> {
    let base = baseline(target.cpu());
    let text = c_to_llvm(&support::translated(target, entry), &base);
    for text in [text, support::primitives(&base)] {
        parts.push(Part { text, cpu: base.clone(), is_support: true });
    }
    combine(parts, &base, exports, emit)
}

/// What runs before the processor is known.
fn baseline(cpu: &Cpu) -> Cpu {
    let isa = match cpu.isa {
        Isa::Sse41 | Isa::Avx | Isa::Avx2 | Isa::Avx512 => Isa::Sse2,
        Isa::RiscVVector => Isa::RiscV,
        other => other,
    };
    Cpu { isa, native: false, ..*cpu }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets: Vec<_> = self.variants.iter().map(|variant| &variant.target).collect();
        f.debug_tuple("Library").field(&self.name).field(&targets).finish()
    }
}
