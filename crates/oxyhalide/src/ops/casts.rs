//! Conversions between types.

use crate::error::refuse;
use crate::expr::typing::{self, convert};
use crate::expr::{Kind, int_range};
use crate::{Expr, Type, max, min, ne};

/// Converts a value. Integers keep their low bits, also to `bool`. Float to integer drops the
/// fraction, saturates, and gives 0 for NaN. To a float rounds to nearest.
#[track_caller]
pub fn cast(ty: Type, value: impl Into<Expr>) -> Expr {
    Expr::build([value.into()], |[value]| {
        let is_address = |ty| matches!(ty, Type::Handle | Type::U64);
        if is_address(ty) && is_address(value.ty()) {
            return Ok(reinterpret(ty, value));
        }
        if ty == Type::Handle && value.as_int() != Some(0) || value.ty() == Type::Handle {
            refuse!(Type, "cannot cast `{value}` from {} to {ty}", value.ty();
                "a handle converts only to and from u64");
        }
        Ok(convert(ty, value))
    })
}

/// Converts a value, giving the nearest one that `ty` holds. NaN gives 0 as an integer.
#[track_caller]
pub fn saturating_cast(ty: Type, value: impl Into<Expr>) -> Expr {
    Expr::build([value.into()], |[value]| {
        typing::not_handle("`saturating_cast`", &value)?;
        let (from, mut value) = (value.ty(), value.typed());
        let largest = |ty| match ty {
            Type::F16 => half::f16::MAX.into(),
            Type::BF16 => half::bf16::MAX.into(),
            Type::F32 => f32::MAX.into(),
            Type::F64 => f64::MAX,
            _ => int_range(ty).1 as f64,
        };
        if ty.is_float() && largest(from) > largest(ty) {
            let wide = convert(if from == Type::F64 { from } else { Type::F32 }, value);
            // With the value second, NaN passes through.
            value = max(-largest(ty), min(largest(ty), wide));
        } else if ty == Type::Bool && from.is_float() {
            value = ne(convert(Type::U8, value), 0);
        } else if !ty.is_float() && !from.is_float() {
            let ((least, greatest), (lo, hi)) = (int_range(ty), int_range(from));
            if hi > greatest {
                value = min(value, Expr::int(from, greatest));
            }
            if lo < least {
                value = max(value, Expr::int(from, least));
            }
        }
        Ok(cast(ty, value))
    })
}

/// The same bits as another type of the same width.
#[track_caller]
pub fn reinterpret(ty: Type, value: impl Into<Expr>) -> Expr {
    Expr::build([value.into()], |[value]| {
        let (from, value) = (value.ty(), value.typed());
        if from.bits() != ty.bits() {
            refuse!(Type, "cannot reinterpret `{value}` as {ty}, because {from} has another width";
                "cast it to a type of {} bits first", ty.bits());
        }
        Ok(match value.kind() {
            _ if from == ty => value,
            Kind::Const(bits) => Expr::from_bits(ty, *bits),
            _ => Expr::node(Kind::Reinterpret, ty, [value]),
        })
    })
}

/// As a whole value of a definition, leaves the stored value as it is. This is how an output is
/// updated in place. A function that is not an output starts out as zeros.
#[track_caller]
pub fn undef(ty: Type) -> Expr {
    Expr::node(Kind::Undef, ty, [])
}

macro_rules! short_casts {
    ($($name:ident $ty:ident)*) => {$(
        #[doc = concat!("Short for [`cast`] to [`Type::", stringify!($ty), "`].")]
        #[track_caller]
        pub fn $name(value: impl Into<Expr>) -> Expr {
            cast(Type::$ty, value)
        }
    )*};
}

short_casts!(i8 I8 i16 I16 i32 I32 i64 I64 u8 U8 u16 U16 u32 U32 u64 U64);
short_casts!(f16 F16 bf16 BF16 f32 F32 f64 F64);
