//! The types and operations of the IR, and the values at which they tend to go wrong.

use oxyhalide_ir::Scalar::{self, *};
use oxyhalide_ir::{BinOp, UnOp};

pub const TYPES: [Scalar; 12] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Index];

pub fn unary_ops(ty: Scalar) -> &'static [UnOp] {
    use UnOp::*;
    match ty {
        Index => &[],
        Bool => &[Not],
        F32 | F64 => &[Neg, Abs, Sqrt, Floor, Ceil, Round, Trunc],
        _ => &[Not, Abs, Popcount, LeadingZeros, TrailingZeros],
    }
}

/// Without the comparisons.
pub fn binary_ops(ty: Scalar) -> &'static [BinOp] {
    use BinOp::*;
    match ty {
        Bool => &[And, Or, Xor],
        F32 | F64 => &[Add, Sub, Mul, Div, Min, Max],
        Index => &[Add, Sub, Mul, Div, Mod, Min, Max],
        _ => &[
            Add,
            Sub,
            Mul,
            Div,
            Mod,
            Min,
            Max,
            And,
            Or,
            Xor,
            Shl,
            Shr,
            SaturatingAdd,
            SaturatingSub,
        ],
    }
}

pub fn comparisons(ty: Scalar) -> &'static [BinOp] {
    &[BinOp::Eq, BinOp::Ne, BinOp::Lt, BinOp::Le][..if ty == Bool { 2 } else { 4 }]
}

pub fn float_bits(ty: Scalar, value: f64) -> u64 {
    if ty == F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn as_float(ty: Scalar, bits: u64) -> f64 {
    if ty == F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// As bits. Those of `Index` are the edges of what it is made from.
pub fn edges(ty: Scalar) -> Vec<u64> {
    let mut all: Vec<u64> = if ty.is_float() {
        let limits = [127.5, 256.0, 16_777_218.0, 2f64.powi(31), 2f64.powi(63), f64::INFINITY];
        let ordinary = [0.0, 0.5, 1.0, 2.5].into_iter().chain(limits).map(|v| float_bits(ty, v));
        let (infinity, sign) = (float_bits(ty, f64::INFINITY), float_bits(ty, -0.0));
        let magnitudes = ordinary.chain([1, infinity - 1]);
        magnitudes.flat_map(|bits| [bits, bits | sign]).chain([float_bits(ty, f64::NAN)]).collect()
    } else {
        let width = i64::from(if ty == Index { 32 } else { ty.bits() });
        let (top, middle) = (1i64 << (width - 1), 1i64 << (width / 2));
        let near_top = [top, top.wrapping_neg(), top.wrapping_sub(1), 1i64.wrapping_sub(top)];
        let small = [0, 1, 2, 3, 7, -1, -2, -7, width - 1, width, middle];
        small.into_iter().chain(near_top).map(|value| value as u64 & ty.mask()).collect()
    };
    all.sort_unstable();
    all.dedup();
    all
}

/// Every way to take one item from each list.
pub fn combinations(lists: &[Vec<u64>]) -> Vec<Vec<u64>> {
    lists.iter().fold(vec![Vec::new()], |starts, list| {
        starts.iter().flat_map(|start| list.iter().map(|&v| [&start[..], &[v]].concat())).collect()
    })
}

/// All NaNs count as equal.
pub fn same(ty: Scalar, a: u64, b: u64) -> bool {
    a == b || (ty.is_float() && as_float(ty, a).is_nan() && as_float(ty, b).is_nan())
}
