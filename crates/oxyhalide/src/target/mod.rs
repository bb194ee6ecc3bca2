//! What a pipeline is compiled for.

mod text;

use crate::error::{listed, refuse};
use crate::trace::Traced;
use crate::{Backend, Error, Location, Result};
use oxyhalide_codegen::cpu::{Cpu, Isa};
use oxyhalide_codegen::device::Language;
use oxyhalide_lower::Machine;
use oxyhalide_runtime::Type;
use std::fmt;

/// A processor to compile for, and options that change the code.
///
/// Its text form is Halide's: names joined by `-`, such as `host`, `host-strict_float` or
/// `x86-64-linux-avx2`. The architecture and system may be left out, so `sse41`, `avx2` and
/// `avx512` are targets too. With `cuda` or `opencl`, a GPU works beside the processor.
///
/// ```
/// use oxyhalide::{Target, Type};
///
/// let target: Target = "x86-64-linux-avx2".parse()?;
/// assert_eq!(target.natural_vector_size(Type::F32), 8);
/// # Ok::<(), oxyhalide::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    cpu: Cpu,
    gpu: Option<Backend>,
    strict_float: bool,
    evaluator: bool,
    /// Every run prints its profile.
    pub(crate) profile: bool,
    /// A C library's function takes a pointer first, which it hands to the hooks.
    pub(crate) user_context: bool,
    /// A C library leaves the hooks for another to define.
    pub(crate) no_runtime: bool,
    /// What is traced of every function and image.
    pub(crate) traced: Traced,
}

impl Target {
    fn with_cpu(isa: Isa, native: bool) -> Target {
        let (strict_float, evaluator, user_context, no_runtime) = Default::default();
        Target {
            cpu: Cpu::local(isa, native),
            gpu: None,
            traced: Traced::default(),
            strict_float,
            evaluator,
            profile: false,
            user_context,
            no_runtime,
        }
    }

    /// This machine, with every instruction that it has.
    pub fn host() -> Target {
        Target::with_cpu(Isa::host().unwrap_or(Isa::Sse2), true)
    }

    /// Computes straight from the definitions, ignoring the schedule and needing no LLVM.
    ///
    /// It gives the same bits as [`Target::host`], far more slowly, and is meant for debugging.
    pub fn evaluator() -> Target {
        Target::host().with_evaluator()
    }

    /// What `OXY_TARGET` names, else `HL_JIT_TARGET`, else the host.
    pub fn from_env() -> Result<Target> {
        for variable in ["OXY_TARGET", "HL_JIT_TARGET"] {
            let text = std::env::var_os(variable).unwrap_or_default().display().to_string();
            if !text.trim().is_empty() {
                return text.parse().map_err(|error: Error| {
                    let named =
                        Error::new(error.kind(), format!("{variable}: {}", error.message()));
                    named.help(error.fix().unwrap_or_default()).at(None::<Location>)
                });
            }
        }
        Ok(Target::host())
    }

    /// One target for each instruction set that this machine can run, the oldest first.
    pub fn runnable() -> Vec<Target> {
        let levels = Isa::ALL.into_iter().filter(|isa| isa.runs_here());
        levels.map(|isa| Target::with_cpu(isa, false)).collect()
    }

    /// The same target, never fusing a multiplication with an addition.
    #[must_use]
    pub fn with_strict_float(self) -> Target {
        Target { strict_float: true, ..self }
    }

    /// The same processor, with a GPU for the loops that are scheduled on one.
    #[must_use]
    pub fn with_gpu(self, backend: Backend) -> Target {
        Target { gpu: Some(backend), ..self }
    }

    /// How the target reaches its GPU, if it has one.
    pub fn gpu(&self) -> Option<Backend> {
        self.gpu
    }

    /// The evaluator, giving the bits that this target would.
    #[must_use]
    pub fn with_evaluator(self) -> Target {
        Target { evaluator: true, ..self }
    }

    /// Whether multiplications are never fused with additions.
    pub fn is_strict_float(&self) -> bool {
        self.strict_float
    }

    /// Whether pipelines are evaluated rather than compiled.
    pub fn is_evaluator(&self) -> bool {
        self.evaluator
    }

    /// Whether the processor has a fused multiply-add: AVX2 and later, 64-bit Arm, RISC-V and
    /// PowerPC. Every GPU has one, and the processor beside it then gives the same bits.
    pub fn has_fma(&self) -> bool {
        self.cpu.has_fma() || self.gpu.is_some()
    }

    /// How many values of `ty` fill a vector register.
    pub fn natural_vector_size(&self, ty: Type) -> i32 {
        // AVX widened only the floating-point instructions.
        let narrow = self.cpu.isa == Isa::Avx && !ty.is_float();
        let bytes = if narrow { 16 } else { self.cpu.machine().vector_bytes };
        bytes as i32 / ty.bytes() as i32
    }

    /// Whether this machine can run the code for this target's processor. Whether it has the GPU is
    /// for [`Device::open`](crate::Device::open) to say.
    pub fn runs_here(&self) -> bool {
        self.evaluator || (self.cpu.isa.runs_here() && self.cpu.is_local())
    }

    #[track_caller]
    pub(crate) fn check_runs_here(&self) -> Result<()> {
        if !self.runs_here() {
            let usable = Target::runnable().into_iter().chain([Target::evaluator()]);
            refuse!(Target, "this machine cannot run code for `{}`", self;
                "use one of {}", listed(usable));
        }
        Ok(())
    }

    /// This target and each later x86 level on its system, the oldest first.
    pub(crate) fn levels(&self) -> Vec<Target> {
        let is_later = |isa: &Isa| isa.family() == self.cpu.isa.family() && *isa > self.cpu.isa;
        let level = |isa| Target { cpu: Cpu { isa, native: false, ..self.cpu }, ..*self };
        [self.clone()].into_iter().chain(Isa::ALL.into_iter().filter(is_later).map(level)).collect()
    }

    pub(crate) fn language(&self) -> Option<Language> {
        self.gpu
            .map(|backend| if backend == Backend::Cuda { Language::Ptx } else { Language::OpenClC })
    }

    pub(crate) fn machine(&self) -> Machine {
        Machine { gpu: self.language().map(Language::gpu), ..self.cpu.machine() }
    }

    pub(crate) fn cpu(&self) -> &Cpu {
        &self.cpu
    }
}

impl Default for Target {
    fn default() -> Target {
        Target::host()
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({self})")
    }
}
