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
