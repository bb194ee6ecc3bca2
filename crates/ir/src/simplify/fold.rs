//! Operations on constants.

use crate::{BinOp, Ir, Node, Op, Scalar, UnOp};
use smallvec::SmallVec;

/// The bits of the result, if every operand is a constant.
pub(super) fn fold(ir: &Ir, node: &Node) -> Option<u64> {
    let bits: SmallVec<[u64; 3]> =
        node.args.iter().map(|&a| ir.as_bits(a)).collect::<Option<_>>()?;
    let (from, to) = (ir.scalar(node.args[0]), node.ty.scalar);
    match (node.op, from) {
        (Op::Reinterpret, _) => Some(bits[0]),
        (op, Scalar::F32) => fold_f32(op, &bits, to),
        (op, Scalar::F64) => fold_f64(op, &bits, to),
        (Op::Cast, _) => Some(match to {
            Scalar::F32 => (from.decode(bits[0]) as f32).to_bits().into(),
            Scalar::F64 => (from.decode(bits[0]) as f64).to_bits(),
            _ => from.decode(bits[0]) as u64,
        }),
        (Op::Unary(op), _) => integer_unary(op, from, bits[0]),
        (Op::Binary(op), _) => Some(integer_binary(op, from, bits[0], bits[1]) as u64),
        _ => None,
    }
}

fn integer_unary(op: UnOp, ty: Scalar, bits: u64) -> Option<u64> {
    Some(match op {
        UnOp::Not => !bits,
        UnOp::Abs => ty.decode(bits).unsigned_abs() as u64,
        UnOp::Popcount => bits.count_ones().into(),
        UnOp::LeadingZeros => (bits.leading_zeros() - (64 - ty.bits())).into(),
        UnOp::TrailingZeros => bits.trailing_zeros().min(ty.bits()).into(),
        _ => return None,
    })
}

fn integer_binary(op: BinOp, ty: Scalar, a_bits: u64, b_bits: u64) -> i128 {
    let (a, b, whole) = (ty.decode(a_bits), ty.decode(b_bits), ty.range());
    match op {
        BinOp::Add => a + b,
        BinOp::Sub => a - b,
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::Div => a.checked_div_euclid(b).unwrap_or(0),
        BinOp::Mod => a.checked_rem_euclid(b).unwrap_or(0),
        BinOp::Min => a.min(b),
        BinOp::Max => a.max(b),
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << b_bits.min(64),
        BinOp::Shr => a >> b_bits.min(64),
        BinOp::SaturatingAdd => (a + b).clamp(whole.lo, whole.hi),
        BinOp::SaturatingSub => (a - b).clamp(whole.lo, whole.hi),
        BinOp::Eq => (a == b).into(),
        BinOp::Ne => (a != b).into(),
        BinOp::Lt => (a < b).into(),
        BinOp::Le => (a <= b).into(),
    }
}

macro_rules! fold_float {
    ($name:ident, $float:ty) => {
        fn $name(op: Op, bits: &[u64], to: Scalar) -> Option<u64> {
            let arg = |i: usize| <$float>::from_bits(bits[i] as _);
            let a = arg(0);
            let value = match op {
                Op::Cast => return Some(cast_float(a as _, to)),
                Op::Fma => a.mul_add(arg(1), arg(2)),
                Op::Unary(UnOp::Neg) => -a,
                Op::Unary(UnOp::Abs) => a.abs(),
                Op::Unary(UnOp::Sqrt) => a.sqrt(),
                Op::Unary(UnOp::Floor) => a.floor(),
                Op::Unary(UnOp::Ceil) => a.ceil(),
                Op::Unary(UnOp::Round) => a.round_ties_even(),
                Op::Unary(UnOp::Trunc) => a.trunc(),
                Op::Binary(BinOp::Add) => a + arg(1),
                Op::Binary(BinOp::Sub) => a - arg(1),
                Op::Binary(BinOp::Mul) => a * arg(1),
                Op::Binary(BinOp::Div) => a / arg(1),
                Op::Binary(BinOp::Min) => arg(if a < arg(1) { 0 } else { 1 }),
                Op::Binary(BinOp::Max) => arg(if a > arg(1) { 0 } else { 1 }),
                Op::Binary(BinOp::Eq) => return Some((a == arg(1)).into()),
                Op::Binary(BinOp::Ne) => return Some((a != arg(1)).into()),
                Op::Binary(BinOp::Lt) => return Some((a < arg(1)).into()),
                Op::Binary(BinOp::Le) => return Some((a <= arg(1)).into()),
                _ => return None,
            };
            Some(value.to_bits() as _)
        }
    };
}
fold_float!(fold_f32, f32);
fold_float!(fold_f64, f64);

fn cast_float(value: f64, to: Scalar) -> u64 {
    match to {
        Scalar::F32 => (value as f32).to_bits().into(),
        Scalar::F64 => value.to_bits(),
        Scalar::Bool => (value != 0.0).into(),
        _ => (value as i128).clamp(to.range().lo, to.range().hi) as u64,
    }
}
