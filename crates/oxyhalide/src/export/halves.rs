//! Half floats as their 16 bits. Arithmetic widens to `f32` and rounds back, which gives the
//! correctly rounded result, because `f32` has more than twice their precision.

use crate::expr::typing::{convert, is_half};
use crate::expr::{Kind, UnOp};
use crate::{Expr, Type, abs, eq, ge, gt, is_nan, lt, ne, reinterpret, select, u16, u32};

/// Whether the node looks into a half float, or makes one.
pub(super) fn is_arithmetic(expr: &Expr) -> bool {
    matches!(expr.kind(), Kind::Unary(_) | Kind::Binary(_) | Kind::Cast)
        && (is_half(expr.ty()) || is_half(expr.args()[0].ty()))
}

/// The same operation on `operands`, with no half-float arithmetic in it.
pub(super) fn expand(expr: &Expr, operands: &[Expr]) -> Expr {
    let (ty, first) = (expr.ty(), &operands[0]);
    let wide = match expr.kind() {
        Kind::Unary(UnOp::Neg) => return reinterpret(ty, reinterpret(Type::U16, first) ^ 0x8000),
        Kind::Unary(UnOp::Abs) => return reinterpret(ty, reinterpret(Type::U16, first) & 0x7fff),
        Kind::Cast if is_half(first.ty()) => widen(first),
        Kind::Cast => to_odd_f32(first),
        kind => {
            let result = if is_half(ty) { Type::F32 } else { ty };
            Expr::node(kind.clone(), result, operands.iter().map(widen).collect::<Vec<_>>())
        }
    };
    if is_half(ty) { narrow(ty, wide) } else { convert(ty, wide) }
}

fn float(bits: Expr) -> Expr {
    reinterpret(Type::F32, bits)
}

fn widen(half: &Expr) -> Expr {
    let bits = u32(reinterpret(Type::U16, half));
    if half.ty() == Type::BF16 {
        return float(bits << 16);
    }
    let (sign, magnitude) = ((&bits & 0x8000) << 16, bits & 0x7fff);
    let rebias = select(ge(&magnitude, 0x7c00), (255u32 - 31) << 23, (127u32 - 15) << 23);
    let normal = (&magnitude << 13) + rebias;
    let subnormal = crate::f32(crate::i32(&magnitude)) * 2f32.powi(-24);
    float(sign | select(lt(magnitude, 0x400), reinterpret(Type::U32, subnormal), normal))
}

/// Rounds to nearest, with ties to even.
fn narrow(ty: Type, value: Expr) -> Expr {
    let bits = reinterpret(Type::U32, &value);
    if ty == Type::BF16 {
        let rounded = (&bits + 0x7fff + ((&bits >> 16) & 1)) >> 16;
        return reinterpret(ty, u16(select(is_nan(value), 0x7fc0, rounded)));
    }
    let (sign, magnitude) = ((&bits >> 16) & 0x8000, bits & 0x7fff_ffff);
    let odd = (&magnitude >> 13) & 1;
    let normal = (&magnitude - ((127u32 - 15) << 23) + 0xfff + odd) >> 13;
    // The last place of a half is 2^-24, so adding one rounds to a whole number of subnormal steps.
    let subnormal = reinterpret(Type::U32, abs(&value) + 0.5f32) - 0.5f32.to_bits();
    let finite = select(lt(&magnitude, 2f32.powi(-14).to_bits()), subnormal, normal);
    let beyond = select(is_nan(value), 0x7e00u32, 0x7c00u32);
    reinterpret(ty, u16(sign | select(ge(magnitude, 65536f32.to_bits()), beyond, finite)))
}

/// An `f32` that rounds to the same half float as `value` does: an inexact one has its last bit set.
fn to_odd_f32(value: &Expr) -> Expr {
    let exact = match value.ty() {
        ty if ty.bits() <= 16 || ty == Type::F32 => return convert(Type::F32, value),
        Type::I64 | Type::U64 => {
            let sticky = (value & !Expr::int(value.ty(), 0x7ff)) | 0x800;
            let fits = lt(abs(value), 1u64 << 53) | eq(value & 0x7ff, 0);
            convert(Type::F64, select(fits, value, sticky))
        }
        _ => convert(Type::F64, value),
    };
    let near = convert(Type::F32, &exact);
    let (back, bits) = (convert(Type::F64, &near), reinterpret(Type::U32, near));
    let truncated = &bits - u32(gt(abs(&back), abs(&exact)));
    float(select(ne(back, exact), truncated | 1, bits))
}
