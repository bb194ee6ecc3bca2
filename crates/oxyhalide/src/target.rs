//! What a pipeline is compiled for.

use crate::error::{listed, refuse};
use crate::{Error, Location, Result};
use oxyhalide_codegen::cpu::{Cpu, Isa};
use oxyhalide_runtime::Type;
use std::fmt;
use std::str::FromStr;

/// A processor to compile for, and options that change the code.
///
/// Its text form is Halide's: names joined by `-`, such as `host`, `host-strict_float` or
/// `x86-64-linux-avx2`. The architecture and system may be left out, so `sse41`, `avx2` and
/// `avx512` are targets too.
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
    system: &'static str,
    strict_float: bool,
    evaluator: bool,
}

const HOST_SYSTEM: &str = if cfg!(target_os = "macos") { "osx" } else { std::env::consts::OS };

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Host,
    /// This instruction set or a later one of its family.
    AtLeast(Isa),
    System,
    StrictFloat,
    Evaluator,
    /// Always true of our code, or only a permission or a hint.
    Nothing,
}

const NAMES: &[(&str, Meaning)] = &[
    ("host", Meaning::Host),
    ("x86", Meaning::AtLeast(Isa::Sse2)),
    ("arm", Meaning::AtLeast(Isa::Neon)),
    ("64", Meaning::Nothing),
    ("linux", Meaning::System),
    ("osx", Meaning::System),
    ("windows", Meaning::System),
    ("sse2", Meaning::AtLeast(Isa::Sse2)),
    ("sse41", Meaning::AtLeast(Isa::Sse41)),
    ("avx", Meaning::AtLeast(Isa::Avx)),
    ("avx2", Meaning::AtLeast(Isa::Avx2)),
    ("avxvnni", Meaning::AtLeast(Isa::Avx2)),
    ("avx512", Meaning::AtLeast(Isa::Avx512)),
    ("avx512_skylake", Meaning::AtLeast(Isa::Avx512)),
    ("avx512_cannonlake", Meaning::AtLeast(Isa::Avx512)),
    ("avx512_sapphirerapids", Meaning::AtLeast(Isa::Avx512)),
    ("avx512_zen4", Meaning::AtLeast(Isa::Avx512)),
    ("avx512_zen5", Meaning::AtLeast(Isa::Avx512)),
    ("neon", Meaning::AtLeast(Isa::Neon)),
    ("fma", Meaning::Nothing),
    ("f16c", Meaning::Nothing),
    ("jit", Meaning::Nothing),
    ("large_buffers", Meaning::Nothing),
    ("strict_float", Meaning::StrictFloat),
    ("evaluator", Meaning::Evaluator),
];

impl Target {
    fn with_cpu(isa: Isa, native: bool) -> Target {
        let cpu = Cpu { isa, native };
        Target { cpu, system: HOST_SYSTEM, strict_float: false, evaluator: false }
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

    /// Whether the processor has a fused multiply-add: AVX2 and later, and Arm.
    pub fn has_fma(&self) -> bool {
        self.cpu.has_fma()
    }

    /// How many values of `ty` fill a vector register.
    pub fn natural_vector_size(&self, ty: Type) -> i32 {
        // AVX widened only the floating-point instructions.
        let narrow = self.cpu.isa == Isa::Avx && !ty.is_float();
        let bytes = if narrow { 16 } else { self.cpu.machine().vector_bytes };
        bytes as i32 / ty.bytes() as i32
    }

    /// Whether this machine can run code for this target.
    pub fn runs_here(&self) -> bool {
        self.evaluator || (self.cpu.isa.runs_here() && self.system == HOST_SYSTEM)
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

    pub(crate) fn cpu(&self) -> &Cpu {
        &self.cpu
    }
}

impl Default for Target {
    fn default() -> Target {
        Target::host()
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Target> {
        let text = text.trim();
        let refusal = |message: String, help: String| {
            Err(Error::new(crate::ErrorKind::Target, message).help(help).at(None::<Location>))
        };
        let mut target = Target::host();
        let (mut least, mut system) = (None, None);
        for word in text.split('-').filter(|word| !word.starts_with("tune_")) {
            let Some(&(name, meaning)) =
                NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word))
            else {
                let known = listed(NAMES.iter().map(|(name, _)| name));
                let message = format!("the target `{text}` has the unknown name `{word}`");
                return refusal(
                    message,
                    format!("join names with `-`; the known ones are {known}"),
                );
            };
            let isa = match meaning {
                Meaning::Host => Some(target.cpu.isa),
                Meaning::AtLeast(isa) => Some(isa),
                _ => None,
            };
            let is_arm = |isa: Isa| isa == Isa::Neon;
            let two_families = isa.zip(least).is_some_and(|(a, b)| is_arm(a) != is_arm(b));
            if two_families || (meaning == Meaning::System && *system.get_or_insert(name) != name) {
                let message =
                    format!("in the target `{text}`, `{word}` contradicts an earlier name");
                return refusal(message, "name one architecture and one system".into());
            }
            least = least.into_iter().chain(isa).max_by_key(|&isa| isa as u8);
            target.strict_float |= meaning == Meaning::StrictFloat;
            target.evaluator |= meaning == Meaning::Evaluator;
        }
        if let Some(isa) = least {
            let says_host = text.split('-').any(|word| word.eq_ignore_ascii_case("host"));
            target.cpu = Cpu { isa, native: says_host && isa == target.cpu.isa };
        }
        Ok(Target { system: system.unwrap_or(HOST_SYSTEM), ..target })
    }
}

/// Text that parses back to this target.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let system = self.system;
        let mut text = match self.cpu.isa {
            _ if self.cpu.native && system == HOST_SYSTEM => "host".to_owned(),
            _ if self.cpu.native => format!("host-{system}"),
            Isa::Neon => format!("arm-64-{system}"),
            Isa::Sse2 => format!("x86-64-{system}"),
            Isa::Sse41 => format!("x86-64-{system}-sse41"),
            Isa::Avx => format!("x86-64-{system}-avx"),
            Isa::Avx2 => format!("x86-64-{system}-avx2"),
            Isa::Avx512 => format!("x86-64-{system}-avx512_skylake"),
        };
        text += if self.strict_float { "-strict_float" } else { "" };
        text += if self.evaluator { "-evaluator" } else { "" };
        f.pad(&text)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({self})")
    }
}
