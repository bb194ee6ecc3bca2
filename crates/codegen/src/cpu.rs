//! The processor that code is generated for.

use oxyhalide_lower::{Machine, Permute};

macro_rules! host_has {
    ($($feature:tt)*) => {{
        #[cfg(target_arch = "x86_64")]
        let has = $(std::arch::is_x86_feature_detected!($feature))&&*;
        #[cfg(not(target_arch = "x86_64"))]
        let has = false;
        has
    }};
}

/// Instruction sets, each x86 level including those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    Sse2,
    Sse41,
    Avx,
    /// With FMA, F16C, BMI and BMI2.
    Avx2,
    /// F, CD, VL, BW and DQ.
    Avx512,
    /// 64-bit Arm.
    Neon,
    /// Armv7-A, whose vectors flush subnormals.
    Neon32,
    /// RV64GC.
    RiscV,
    /// With vectors of 128 bits or more.
    RiscVVector,
    /// Little-endian POWER8.
    Vsx,
    Wasm,
    WasmSimd,
    /// NVIDIA's cards from Pascal on, for kernels alone.
    Ptx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    X86,
    Arm,
    RiscV,
    PowerPc,
    Wasm,
    Ptx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum System {
    Linux,
    Android,
    Osx,
    Ios,
    Windows,
    /// Any host of WebAssembly.
    Wasm,
}

impl System {
    pub const HOST: System = match () {
        () if cfg!(target_os = "macos") => System::Osx,
        () if cfg!(target_os = "android") => System::Android,
        () if cfg!(windows) => System::Windows,
        () => System::Linux,
    };

    pub fn is_apple(self) -> bool {
        matches!(self, System::Osx | System::Ios)
    }
}

impl Isa {
    /// Those that the compiler itself can run on.
    pub const ALL: [Isa; 6] = [Isa::Sse2, Isa::Sse41, Isa::Avx, Isa::Avx2, Isa::Avx512, Isa::Neon];

    pub fn family(self) -> Family {
        match self {
            Isa::Sse2 | Isa::Sse41 | Isa::Avx | Isa::Avx2 | Isa::Avx512 => Family::X86,
            Isa::Neon | Isa::Neon32 => Family::Arm,
            Isa::RiscV | Isa::RiscVVector => Family::RiscV,
            Isa::Vsx => Family::PowerPc,
            Isa::Wasm | Isa::WasmSimd => Family::Wasm,
            Isa::Ptx => Family::Ptx,
        }
    }

    /// All that an x86 level needs beyond SSE2, as `is_x86_feature_detected!` names it.
    pub fn rust_features(self) -> &'static [&'static str] {
        #[rustfmt::skip]
        const FEATURES: [&str; 19] = [
            "sse3", "ssse3", "sse4.1",
            "sse4.2", "popcnt", "cmpxchg16b", "avx",
            "avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "movbe",
            "avx512f", "avx512cd", "avx512vl", "avx512bw", "avx512dq",
        ];
        &FEATURES[..match self {
            Isa::Sse41 => 3,
            Isa::Avx => 7,
            Isa::Avx2 => 14,
            Isa::Avx512 => 19,
            _ => 0,
        }]
    }

    /// The best that this processor has, unless it is of a family that we cannot compile for.
    pub fn host() -> Option<Isa> {
        Isa::ALL.into_iter().rfind(|isa| isa.runs_here())
    }

    /// Whether this processor has everything that `llvm_processor` lets LLVM use.
    #[cfg(target_arch = "x86_64")]
    pub fn runs_here(self) -> bool {
        match self {
            Isa::Sse2 => true,
            Isa::Sse41 => host_has!("sse3" "ssse3" "sse4.1"),
            Isa::Avx => Isa::Sse41.runs_here() && host_has!("sse4.2" "popcnt" "cmpxchg16b" "avx"),
            Isa::Avx2 => {
                Isa::Avx.runs_here() && host_has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe")
            }
            Isa::Avx512 => {
                Isa::Avx2.runs_here()
                    && host_has!("avx512f" "avx512cd" "avx512vl" "avx512bw" "avx512dq")
            }
            _ => false,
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
            Isa::Neon32 => ("generic", "+v7,+neon,+vfp3"),
            Isa::RiscV => ("generic-rv64", "+m,+a,+f,+d,+c"),
            Isa::RiscVVector => ("generic-rv64", "+m,+a,+f,+d,+c,+v"),
            Isa::Vsx => ("pwr8", ""),
            Isa::Wasm => ("generic", "+nontrapping-fptoint,+bulk-memory"),
            Isa::WasmSimd => ("generic", "+nontrapping-fptoint,+bulk-memory,+simd128"),
            Isa::Ptx => ("sm_60", "+ptx63"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cpu {
    pub isa: Isa,
    /// Use the host's own LLVM processor name and features, which include those of `isa`.
    pub native: bool,
    pub system: System,
    pub pointer_bits: u32,
}

impl Cpu {
    pub const PTX: Cpu =
        Cpu { isa: Isa::Ptx, native: false, system: System::Linux, pointer_bits: 64 };

    /// On this machine's system, with 64-bit pointers.
    pub fn local(isa: Isa, native: bool) -> Cpu {
        Cpu { isa, native, system: System::HOST, pointer_bits: 64 }
    }

    /// Whether its code is in the form that this process is in.
    pub fn is_local(&self) -> bool {
        (self.system, self.pointer_bits) == (System::HOST, 64)
            && Isa::host().is_some_and(|host| host.family() == self.isa.family())
    }

    /// `None` if we do not compile for this processor and system together.
    pub fn llvm_triple(&self) -> Option<&'static str> {
        use {Family::*, System::*};
        Some(match (self.isa.family(), self.pointer_bits, self.system) {
            (X86, 64, Linux) => "x86_64-unknown-linux-gnu",
            (X86, 64, Android) => "x86_64-unknown-linux-android",
            (X86, 64, Osx) => "x86_64-apple-macosx10.13.0",
            // Unlike `msvc`, this flavour needs no symbol that only one toolchain has.
            (X86, 64, Windows) => "x86_64-pc-windows-gnu",
            (X86, 32, Linux) => "i686-unknown-linux-gnu",
            (X86, 32, Android) => "i686-unknown-linux-android",
            (Arm, 64, Linux) => "aarch64-unknown-linux-gnu",
            (Arm, 64, Android) => "aarch64-unknown-linux-android",
            (Arm, 64, Osx) => "arm64-apple-macosx11.0.0",
            (Arm, 64, Ios) => "arm64-apple-ios12.0.0",
            (Arm, 64, Windows) => "aarch64-pc-windows-msvc",
            (Arm, 32, Linux) => "armv7-unknown-linux-gnueabihf",
            (Arm, 32, Android) => "armv7-unknown-linux-androideabi",
            (RiscV, 64, Linux) => "riscv64-unknown-linux-gnu",
            (PowerPc, 64, Linux) => "powerpc64le-unknown-linux-gnu",
            (Family::Wasm, 32, System::Wasm) => "wasm32-unknown-unknown",
            (Ptx, 64, _) => "nvptx64-nvidia-cuda",
            _ => return None,
        })
    }

    pub fn has_fma(&self) -> bool {
        use Isa::*;
        matches!(self.isa, Avx2 | Avx512 | Neon | RiscV | RiscVVector | Vsx)
    }

    pub fn machine(&self) -> Machine {
        let (vector_bytes, masked_element_bytes) = match self.isa {
            Isa::Avx | Isa::Avx2 => (32, Some(4)),
            Isa::Avx512 => (64, Some(1)),
            _ => (16, None),
        };
        Machine { vector_bytes, masked_element_bytes, permutes: self.permutes(), gpu: None }
    }

    pub(crate) fn has_byte_dot_product(&self) -> bool {
        self.isa == Isa::Avx512 && self.native && host_has!("avx512vnni")
    }

    fn permutes(&self) -> &'static [Permute] {
        const fn permute(bytes: u32, lanes: u32, entries: u32) -> Permute {
            Permute { bytes, lanes, entries }
        }
        const AVX512: [Permute; 3] = [permute(1, 64, 128), permute(2, 32, 64), permute(4, 16, 32)];
        match self.isa {
            Isa::Sse41 | Isa::Avx => const { &[permute(1, 16, 16)] },
            Isa::Avx2 => const { &[permute(1, 32, 16), permute(4, 8, 8)] },
            Isa::Avx512 if self.native && host_has!("avx512vbmi") => &AVX512,
            Isa::Avx512 => &AVX512[1..],
            _ => &[],
        }
    }
}
