//! Reads and writes Halide's target strings, and reads Rust's triples.

use super::Target;
use crate::error::listed;
use crate::trace::Traced;
use crate::{Backend, Error, ErrorKind, Location, Result};
use oxyhalide_codegen::cpu::{Cpu, Family, Isa, System};
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Host,
    /// This instruction set or a later one of its family.
    AtLeast(Isa),
    Bits(u32),
    On(System),
    Gpu(Backend),
    Trace(Traced),
    StrictFloat,
    Evaluator,
    Profile,
    UserContext,
    NoRuntime,
    /// Always true of our code, or only a permission or a hint.
    Nothing,
}
use Meaning::*;

const NAMES: &[(&str, Meaning)] = &[
    ("host", Host),
    ("x86", AtLeast(Isa::Sse2)),
    ("arm", AtLeast(Isa::Neon)),
    ("riscv", AtLeast(Isa::RiscV)),
    ("powerpc", AtLeast(Isa::Vsx)),
    ("wasm", AtLeast(Isa::Wasm)),
    ("32", Bits(32)),
    ("64", Bits(64)),
    ("linux", On(System::Linux)),
    ("android", On(System::Android)),
    ("osx", On(System::Osx)),
    ("ios", On(System::Ios)),
    ("windows", On(System::Windows)),
    ("wasmrt", On(System::Wasm)),
    ("sse2", AtLeast(Isa::Sse2)),
    ("sse41", AtLeast(Isa::Sse41)),
    ("avx", AtLeast(Isa::Avx)),
    ("avx2", AtLeast(Isa::Avx2)),
    ("avxvnni", AtLeast(Isa::Avx2)),
    ("avx512_skylake", AtLeast(Isa::Avx512)),
    ("avx512", AtLeast(Isa::Avx512)),
    ("avx512_cannonlake", AtLeast(Isa::Avx512)),
    ("avx512_sapphirerapids", AtLeast(Isa::Avx512)),
    ("avx512_zen4", AtLeast(Isa::Avx512)),
    ("avx512_zen5", AtLeast(Isa::Avx512)),
    ("neon", AtLeast(Isa::Neon)),
    ("arm_dot_prod", AtLeast(Isa::Neon)),
    ("arm_fp16", AtLeast(Isa::Neon)),
    ("armv7s", AtLeast(Isa::Neon)),
    ("rvv", AtLeast(Isa::RiscVVector)),
    ("vsx", AtLeast(Isa::Vsx)),
    ("power_arch_2_07", AtLeast(Isa::Vsx)),
    ("wasm_simd128", AtLeast(Isa::WasmSimd)),
    ("wasm_bulk_memory", AtLeast(Isa::Wasm)),
    ("cuda", Gpu(Backend::Cuda)),
    ("opencl", Gpu(Backend::OpenCl)),
    ("trace_loads", Trace(Traced::LOADS)),
    ("trace_stores", Trace(Traced::STORES)),
    ("trace_realizations", Trace(Traced::REALIZATIONS)),
    ("trace_all", Trace(Traced::ALL)),
    ("trace_pipeline", Trace(Traced::PIPELINE)),
    ("cl_doubles", Nothing),
    ("cl_half", Nothing),
    ("cl_atomics64", Nothing),
    ("fma", Nothing),
    ("f16c", Nothing),
    ("jit", Nothing),
    ("large_buffers", Nothing),
    ("no_asserts", Nothing),
    ("no_bounds_query", Nothing),
    ("user_context", UserContext),
    ("no_runtime", NoRuntime),
    ("strict_float", StrictFloat),
    ("evaluator", Evaluator),
    ("profile", Profile),
    ("profile_by_timer", Profile),
];

/// The plainest instruction set of each family.
const BASELINES: [Isa; 5] = [Isa::Sse2, Isa::Neon, Isa::RiscV, Isa::Vsx, Isa::Wasm];

fn name_of(meaning: Meaning) -> Option<&'static str> {
    NAMES.iter().find(|known| known.1 == meaning).map(|known| known.0)
}

/// Such as `x86-64-linux`.
fn platform(cpu: &Cpu) -> String {
    let baseline = BASELINES.into_iter().find(|isa| isa.family() == cpu.isa.family());
    let meanings = [AtLeast(baseline.unwrap_or(cpu.isa)), Bits(cpu.pointer_bits), On(cpu.system)];
    meanings.map(|meaning| name_of(meaning).unwrap_or_default()).join("-")
}

fn known_platforms() -> String {
    let mut known = Vec::new();
    for (isa, pointer_bits) in BASELINES.into_iter().flat_map(|isa| [(isa, 64), (isa, 32)]) {
        for &(_, meaning) in NAMES {
            let On(system) = meaning else { continue };
            let cpu = Cpu { isa, native: false, system, pointer_bits };
            known.extend(cpu.llvm_triple().map(|_| platform(&cpu)));
        }
    }
    listed(known)
}

fn refusal(message: String, help: String) -> Error {
    Error::new(ErrorKind::Target, message).help(help).at(None::<Location>)
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Target> {
        let text = text.trim();
        let mut target = Target::host();
        let host = target.cpu.isa;
        let (mut least, mut system, mut bits, mut says_host) = (None::<Isa>, None, None, false);
        let hints = ["tune_", "vector_bits_", "cuda_capability_"];
        let is_hint = |word: &&str| hints.iter().any(|hint| word.starts_with(hint));
        for word in text.split('-').filter(|word| !is_hint(word)) {
            let Some(&(_, meaning)) = NAMES.iter().find(|known| known.0.eq_ignore_ascii_case(word))
            else {
                let known = listed(NAMES.iter().map(|(name, _)| name));
                return Err(refusal(
                    format!("the target `{text}` has the unknown name `{word}`"),
                    format!("join names with `-`; the known ones are {known}"),
                ));
            };
            let agrees = match if meaning == Host { AtLeast(host) } else { meaning } {
                AtLeast(isa) => {
                    let earlier = least.replace(least.map_or(isa, |least| least.max(isa)));
                    earlier.is_none_or(|earlier| earlier.family() == isa.family())
                }
                Bits(named) => *bits.get_or_insert(named) == named,
                On(named) => *system.get_or_insert(named) == named,
                Gpu(named) => *target.gpu.get_or_insert(named) == named,
                _ => true,
            };
            if !agrees {
                return Err(refusal(
                    format!("in the target `{text}`, `{word}` contradicts an earlier name"),
                    "name one architecture, one system and at most one of `cuda` and `opencl`"
                        .into(),
                ));
            }
            if let Trace(more) = meaning {
                target.traced = target.traced.and(more);
            }
            says_host |= meaning == Host;
            target.strict_float |= meaning == StrictFloat;
            target.evaluator |= meaning == Evaluator;
            target.profile |= meaning == Profile;
            target.user_context |= meaning == UserContext;
            target.no_runtime |= meaning == NoRuntime;
        }
        let isa = least.unwrap_or(host);
        let is_wasm = isa.family() == Family::Wasm;
        let pointer_bits = bits.unwrap_or(if is_wasm { 32 } else { 64 });
        target.cpu = Cpu {
            isa: if (isa, pointer_bits) == (Isa::Neon, 32) { Isa::Neon32 } else { isa },
            native: (says_host || least.is_none()) && isa == host && pointer_bits == 64,
            system: system.unwrap_or(if is_wasm { System::Wasm } else { System::HOST }),
            pointer_bits,
        };
        if target.cpu.llvm_triple().is_none() {
            return Err(refusal(
                format!("there is no back end for `{}`", platform(&target.cpu)),
                format!("emit portable C for it, or use one of {}", known_platforms()),
            ));
        }
        Ok(target)
    }
}

/// Text that parses back to this target.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Cpu { isa, native, system, .. } = self.cpu;
        let start = if native { "host".to_owned() } else { platform(&self.cpu) };
        let rest = [
            (native && system != System::HOST, On(system)),
            (!native && !BASELINES.contains(&isa), AtLeast(isa)),
            (self.gpu.is_some(), self.gpu.map_or(Nothing, Gpu)),
            (self.user_context, UserContext),
            (self.no_runtime, NoRuntime),
            (self.strict_float, StrictFloat),
            (self.evaluator, Evaluator),
            (self.profile, Profile),
        ];
        let traces = [Traced::LOADS, Traced::STORES, Traced::REALIZATIONS, Traced::PIPELINE];
        let rest = rest.into_iter().chain(traces.map(|kind| (self.traced.has(kind), Trace(kind))));
        let rest = rest.filter_map(|(has, meaning)| name_of(meaning).filter(|_| has));
        f.pad(&rest.fold(start, |text, name| text + "-" + name))
    }
}

impl Target {
    /// What Cargo's `TARGET` and `CARGO_CFG_TARGET_FEATURE` promise.
    pub(crate) fn from_rust_triple(triple: &str, features: &str) -> Result<Target> {
        let has = |feature: &&str| features.split(',').any(|given| given == *feature);
        let level = |isa: &Isa| isa.family() == Family::X86 && isa.rust_features().iter().all(has);
        let x86 = Isa::ALL.into_iter().rfind(level).unwrap_or(Isa::Sse2);
        let (isa, pointer_bits) = match triple.split('-').next().unwrap_or_default() {
            "x86_64" if !triple.ends_with("x32") => (Some(x86), 64),
            "i686" => (Some(x86), 32),
            "aarch64" if !triple.ends_with("ilp32") => (Some(Isa::Neon), 64),
            "armv7" | "thumbv7neon" if triple.ends_with("hf") || triple.contains("android") => {
                (Some(Isa::Neon32), 32)
            }
            "riscv64gc" => (Some(if has(&"v") { Isa::RiscVVector } else { Isa::RiscV }), 64),
            "powerpc64le" => (Some(Isa::Vsx), 64),
            "wasm32" => (Some(if has(&"simd128") { Isa::WasmSimd } else { Isa::Wasm }), 32),
            _ => (None, 0),
        };
        let systems = [
            ("wasm32", System::Wasm),
            ("android", System::Android),
            ("linux", System::Linux),
            ("darwin", System::Osx),
            ("apple-ios", System::Ios),
            ("windows", System::Windows),
        ];
        let system = systems.into_iter().find(|(word, _)| triple.contains(word));
        let cpu = isa.zip(system).map(|(isa, (_, system))| Cpu {
            isa,
            native: false,
            system,
            pointer_bits,
        });
        match cpu.filter(|cpu| cpu.llvm_triple().is_some()) {
            Some(cpu) => Ok(Target { cpu, ..Target::host() }),
            None => Err(refusal(
                format!("there is no back end for Rust's target `{triple}`"),
                format!("build for one that is {}", known_platforms()),
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_triples_become_targets() {
        let avx2 = Isa::Avx2.rust_features().join(",");
        for (triple, features, expected) in [
            ("x86_64-unknown-linux-musl", "sse2,avx2", "x86-64-linux"),
            ("x86_64-pc-windows-msvc", &avx2, "x86-64-windows-avx2"),
            ("aarch64-linux-android", "neon", "arm-64-android"),
            ("aarch64-apple-darwin", "neon", "arm-64-osx"),
            ("armv7-unknown-linux-gnueabihf", "", "arm-32-linux"),
            ("riscv64gc-unknown-linux-gnu", "a,c,m", "riscv-64-linux"),
            ("wasm32-wasip1", "simd128", "wasm-32-wasmrt-wasm_simd128"),
        ] {
            let target = Target::from_rust_triple(triple, features).unwrap();
            assert_eq!(target.to_string(), expected);
            assert_eq!(expected.parse::<Target>().unwrap(), target);
        }
        let error = Target::from_rust_triple("armv7-unknown-linux-gnueabi", "").unwrap_err();
        assert!(error.to_string().contains("`powerpc-64-linux`"), "{error}");
    }
}
