//! The meaning of each operation on one lane. Values are zero-extended bits.

use oxyhalide_ir::{BinOp, Op, Scalar, UnOp};

/// Applies an operation that depends on its operands alone. `from` is the first operand's type.
#[inline]
pub fn apply(op: Op, ty: Scalar, from: Scalar, [a, b, c]: [u64; 3]) -> u64 {
    match op {
        Op::Binary(op) => binary(op, from, a, b),
        Op::Unary(op) => unary(op, ty, a),
        Op::Fma if ty == Scalar::F32 => from_f32(to_f32(a).mul_add(to_f32(b), to_f32(c))),
        Op::Fma => f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits(),
        Op::Select => [c, b][a as usize],
        Op::Cast => cast(from, ty, a),
        Op::Reinterpret | Op::Likely | Op::Promise => a,
        Op::After => b,
        _ => panic!("{op:?} is not scalar arithmetic"),
    }
}

fn to_f32(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn from_f32(value: f32) -> u64 {
    value.to_bits().into()
}

/// Applies a unary operation to a value of type `ty`.
pub fn unary(op: UnOp, ty: Scalar, a: u64) -> u64 {
    macro_rules! float {
        ($a:expr) => {
            match op {
                UnOp::Neg => -$a,
                UnOp::Abs => $a.abs(),
                UnOp::Sqrt => $a.sqrt(),
                UnOp::Floor => $a.floor(),
                UnOp::Ceil => $a.ceil(),
                UnOp::Round => $a.round_ties_even(),
                UnOp::Trunc => $a.trunc(),
                _ => panic!("{op:?} is not defined on {ty}"),
            }
        };
    }
    match (ty, op) {
        (Scalar::F32, _) => from_f32(float!(to_f32(a))),
        (Scalar::F64, _) => float!(f64::from_bits(a)).to_bits(),
        (_, UnOp::Not) => !a & ty.mask(),
        (_, UnOp::Abs) => ty.decode(a).unsigned_abs() as u64,
        (_, UnOp::Popcount) => a.count_ones().into(),
        (_, UnOp::LeadingZeros) => (a.leading_zeros() - (64 - ty.bits())).into(),
        (_, UnOp::TrailingZeros) => a.trailing_zeros().min(ty.bits()).into(),
        _ => panic!("{op:?} is not defined on {ty}"),
    }
}

/// Applies a binary operation to two values of type `ty`.
#[inline]
pub fn binary(op: BinOp, ty: Scalar, a: u64, b: u64) -> u64 {
    macro_rules! float {
        ($x:expr, $y:expr) => {{
            let (x, y) = ($x, $y);
            match op {
                BinOp::Add => (x + y).to_bits().into(),
                BinOp::Sub => (x - y).to_bits().into(),
                BinOp::Mul => (x * y).to_bits().into(),
                BinOp::Div => (x / y).to_bits().into(),
                BinOp::Min => [b, a][usize::from(x < y)],
                BinOp::Max => [b, a][usize::from(x > y)],
                BinOp::Eq => (x == y).into(),
                BinOp::Ne => (x != y).into(),
                BinOp::Lt => (x < y).into(),
                BinOp::Le => (x <= y).into(),
                _ => panic!("{op:?} is not defined on {ty}"),
            }
        }};
    }
    match ty {
        Scalar::F32 => float!(to_f32(a), to_f32(b)),
        Scalar::F64 => float!(f64::from_bits(a), f64::from_bits(b)),
        _ => integer(op, ty, a, b) & ty.mask(),
    }
}

#[inline]
fn integer(op: BinOp, ty: Scalar, a: u64, b: u64) -> u64 {
    let (x, y) = (ty.decode(a), ty.decode(b));
    let saturate = |exact: i128| {
        let greatest = i128::from(ty.mask() >> u32::from(ty.is_signed()));
        exact.clamp(if ty.is_signed() { -greatest - 1 } else { 0 }, greatest) as u64
    };
    match op {
        BinOp::Add => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::Div | BinOp::Mod if b == 0 => 0,
        BinOp::Div if ty.is_signed() => (x as i64).wrapping_div_euclid(y as i64) as u64,
        BinOp::Mod if ty.is_signed() => (x as i64).wrapping_rem_euclid(y as i64) as u64,
        BinOp::Div => a / b,
        BinOp::Mod => a % b,
        BinOp::Min => x.min(y) as u64,
        BinOp::Max => x.max(y) as u64,
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => (u128::from(a) << b.min(64)) as u64,
        BinOp::Shr => (x >> b.min(64)) as u64,
        BinOp::SaturatingAdd => saturate(x + y),
        BinOp::SaturatingSub => saturate(x - y),
        BinOp::Eq => (a == b).into(),
        BinOp::Ne => (a != b).into(),
        BinOp::Lt => (x < y).into(),
        BinOp::Le => (x <= y).into(),
    }
}

/// Converts a value of type `from` to type `to`.
pub fn cast(from: Scalar, to: Scalar, a: u64) -> u64 {
    match (from, to) {
        (Scalar::F32, _) => cast_float(to_f32(a).into(), to),
        (Scalar::F64, _) => cast_float(f64::from_bits(a), to),
        (Scalar::U64, Scalar::F32) => from_f32(a as f32),
        (Scalar::U64, Scalar::F64) => (a as f64).to_bits(),
        (_, Scalar::F32) => from_f32(from.decode(a) as i64 as f32),
        (_, Scalar::F64) => (from.decode(a) as i64 as f64).to_bits(),
        _ => from.decode(a) as u64 & to.mask(),
    }
}

fn cast_float(value: f64, to: Scalar) -> u64 {
    match to {
        Scalar::Bool => (value != 0.0).into(),
        Scalar::I8 => (value as i8 as u8).into(),
        Scalar::I16 => (value as i16 as u16).into(),
        Scalar::I32 => (value as i32 as u32).into(),
        Scalar::I64 | Scalar::Index => value as i64 as u64,
        Scalar::U8 => (value as u8).into(),
        Scalar::U16 => (value as u16).into(),
        Scalar::U32 => (value as u32).into(),
        Scalar::U64 => value as u64,
        Scalar::F32 => from_f32(value as f32),
        Scalar::F64 => value.to_bits(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use {BinOp::*, Scalar::*};

    #[test]
    fn integer_operations_at_their_edges() {
        let least = i128::from(i64::MIN);
        let cases: &[(BinOp, Scalar, i128, i128, i128)] = &[
            (Div, I32, -7, 2, -4),
            (Div, I32, 7, -2, -3),
            (Div, I32, -7, -2, 4),
            (Mod, I32, -7, -2, 1),
            (Div, I8, -128, -1, -128),
            (Div, I64, least, -1, least),
            (Mod, I64, least, -1, 0),
            (Div, U8, 9, 0, 0),
            (Mod, I16, 9, 0, 0),
            (Add, U8, 255, 1, 0),
            (Max, U64, 1 << 63, 1, 1 << 63),
            (Min, I8, -1, 1, -1),
            (Shl, U8, 1, 8, 0),
            (Shl, U64, 1, 64, 0),
            (Shl, I32, 1, -1, 0),
            (Shr, I8, -5, 100, -1),
            (Shr, U64, 1 << 63, 63, 1),
            (SaturatingAdd, I8, 100, 100, 127),
            (SaturatingSub, I64, least, 1, least),
            (SaturatingSub, U16, 1, 2, 0),
            (SaturatingAdd, U64, 1 << 63, 1 << 63, (1 << 64) - 1),
        ];
        for &(op, ty, a, b, expected) in cases {
            let result = binary(op, ty, a as u64 & ty.mask(), b as u64 & ty.mask());
            assert_eq!(ty.decode(result), expected, "{op:?}({a}, {b}) as {ty}");
        }
        assert_eq!(unary(UnOp::Abs, I8, 0x80), 0x80);
        assert_eq!(unary(UnOp::LeadingZeros, U16, 0), 16);
        assert_eq!(unary(UnOp::TrailingZeros, I8, 0), 8);
    }

    #[test]
    fn min_and_max_give_the_second_operand_unless_the_comparison_holds() {
        for (a, b) in [(f32::NAN, 1.0), (1.0, f32::NAN), (0.0, -0.0), (-0.0, 0.0)] {
            assert_eq!(binary(Min, F32, from_f32(a), from_f32(b)), from_f32(b));
            assert_eq!(binary(Max, F32, from_f32(a), from_f32(b)), from_f32(b));
        }
    }

    #[test]
    fn casts_saturate_floats_and_truncate_integers() {
        assert_eq!(cast(F32, U8, from_f32(300.0)), 255);
        assert_eq!(cast(F32, I8, from_f32(-1.9)), 0xff);
        assert_eq!(cast(F32, I32, from_f32(f32::NAN)), 0);
        assert_eq!(cast(F32, Bool, from_f32(f32::NAN)), 1);
        assert_eq!(cast(I32, Bool, 2), 0);
        assert_eq!(cast(I8, U32, 0xff), 0xffff_ffff);
        // Going by way of f64 would round twice, and give 2^60.
        let just_past_a_tie = (1 << 60) + (1 << 36) + 1;
        assert_eq!(to_f32(cast(I64, F32, just_past_a_tie)), ((1u64 << 60) + (1 << 37)) as f32);
    }
}
