//! The words that stand for choices in a saved pipeline. None may ever change its meaning.

use crate::expr::{BinOp, MathOp, UnOp};
use crate::shape::Field;
use crate::{MemoryType, Partition, TailStrategy, Type};
use oxyhalide_ir::LoopKind;

pub(super) trait Word: Sized {
    /// What errors call one of these.
    const KIND: &str;

    fn word(self) -> &'static str;
    fn parse(word: &str) -> Option<Self>;
}

macro_rules! words {
    ($($ty:ident $kind:literal { $($variant:ident $word:literal)* $(; $rest:pat)? })*) => {$(
        impl Word for $ty {
            const KIND: &str = $kind;

            fn word(self) -> &'static str {
                match self {
                    $($ty::$variant => $word,)*
                    $($rest => unreachable!("a test gives a word to each {}", $kind),)?
                }
            }

            fn parse(word: &str) -> Option<$ty> {
                match word {
                    $($word => Some($ty::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

words! {
    Type "type" {
        Bool "bool" I8 "i8" I16 "i16" I32 "i32" I64 "i64" U8 "u8" U16 "u16" U32 "u32" U64 "u64"
        F16 "f16" BF16 "bf16" F32 "f32" F64 "f64" Handle "handle"; _
    }
    Field "field of a dimension" { Min "min" Extent "extent" Stride "stride" }
    UnOp "operation" {
        Not "not" Neg "neg" Abs "abs" Sqrt "sqrt" Floor "floor" Ceil "ceil" Round "round"
        Trunc "trunc" Popcount "popcount" LeadingZeros "leading_zeros"
        TrailingZeros "trailing_zeros"
    }
    BinOp "operation" {
        Add "add" Sub "sub" Mul "mul" Div "div" Mod "mod" Min "min" Max "max" And "and" Or "or"
        Xor "xor" Shl "shl" Shr "shr" SaturatingAdd "saturating_add" SaturatingSub "saturating_sub"
        Eq "eq" Ne "ne" Lt "lt" Le "le"
    }
    MathOp "operation" {
        Exp "exp" Log "log" Pow "pow" Sin "sin" Cos "cos" Tan "tan" Asin "asin" Acos "acos"
        Atan "atan" Atan2 "atan2" Sinh "sinh" Cosh "cosh" Tanh "tanh" Asinh "asinh" Acosh "acosh"
        Atanh "atanh" Hypot "hypot" Erf "erf" FastExp "fast_exp" FastLog "fast_log"
        FastPow "fast_pow" FastSin "fast_sin" FastCos "fast_cos" FastInverse "fast_inverse"
        FastInverseSqrt "fast_inverse_sqrt"
    }
    LoopKind "kind of loop" {
        Serial "serial" Parallel "parallel" Vectorized "vectorize" Unrolled "unroll"
        GpuBlock "gpu_blocks" GpuThread "gpu_threads" GpuLane "gpu_lanes"
    }
    TailStrategy "tail strategy" {
        Auto "auto" RoundUp "round_up" GuardWithIf "guard_with_if" ShiftInwards "shift_inwards"
        Predicate "predicate" PredicateLoads "predicate_loads" PredicateStores "predicate_stores"
        ShiftInwardsAndBlend "shift_inwards_and_blend" RoundUpAndBlend "round_up_and_blend"
    }
    Partition "partition policy" { Auto "auto" Never "never" Always "always" }
    MemoryType "kind of memory" { Auto "auto" Heap "heap" Stack "stack" Register "register" GpuShared "gpu_shared" }
}

#[test]
fn every_type_has_a_word() {
    for &ty in Type::ALL {
        assert_eq!(Type::parse(ty.word()), Some(ty));
    }
}
