//! The processor that code is generated for.

use oxyhalide_lower::Machine;

/// Instruction sets, each x86 level including those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    Sse2,
    Sse41,
    Avx,
    /// With FMA, F16C, BMI and BMI2.
    Avx2,
    /// F, CD, VL, BW and DQ.
    Avx512,
    Neon,
}

impl Isa {
    pub const ALL: [Isa; 6] = [Isa::Sse2, Isa::Sse41, Isa::Avx, Isa::Avx2, Isa::Avx512, Isa::Neon];

    /// The best that this processor has, unless it is of a family that we cannot compile for.
    pub fn host() -> Option<Isa> {
        Isa::ALL.into_iter().rfind(|isa| isa.runs_here())
    }

    /// Whether this processor has everything that `llvm_processor` lets LLVM use.
    #[cfg(target_arch = "x86_64")]
    pub fn runs_here(self) -> bool {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        match self {
            Isa::Sse2 => true,
            Isa::Sse41 => has!("sse3" "ssse3" "sse4.1"),
            Isa::Avx => Isa::Sse41.runs_here() && has!("sse4.2" "popcnt" "cmpxchg16b" "avx"),
            Isa::Avx2 => {
                Isa::Avx.runs_here() && has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe")
            }
            Isa::Avx512 => {
                Isa::Avx2.runs_here() && has!("avx512f" "avx512cd" "avx512vl" "avx512bw" "avx512dq")
            }
            Isa::Neon => false,
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn runs_here(self) -> bool {
        self == Isa::Neon && cfg!(target_arch = "aarch64")
    }

    /// LLVM's processor name and extra features.
    pub(crate) fn llvm_processor(self) -> (&'static str, &'static str) {
        match self {
            Isa::Sse2 => ("x86-64", ""),
            Isa::Sse41 => ("x86-64", "+sse4.1"),
            Isa::Avx => ("x86-64-v2", "+avx"),
            Isa::Avx2 => ("x86-64-v3", ""),
            Isa::Avx512 => ("x86-64-v4", ""),
            Isa::Neon => ("generic", "+neon"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cpu {
    pub isa: Isa,
    /// Use the host's own LLVM processor name and features, which include those of `isa`.
    pub native: bool,
}

impl Cpu {
    pub fn has_fma(&self) -> bool {
        matches!(self.isa, Isa::Avx2 | Isa::Avx512 | Isa::Neon)
    }

    pub fn machine(&self) -> Machine {
        let (vector_bytes, masked_element_bytes) = match self.isa {
            Isa::Sse2 | Isa::Sse41 | Isa::Neon => (16, None),
            Isa::Avx | Isa::Avx2 => (32, Some(4)),
            Isa::Avx512 => (64, Some(1)),
        };
        Machine { vector_bytes, masked_element_bytes }
    }
}
