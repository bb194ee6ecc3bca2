//! Constants, and literals, which have no type until they meet another operand.

use super::{BinOp, Expr, Kind, Uses, walk};
use crate::error::refuse;
use crate::{Element, Handle, Result, Type};
use half::{bf16, f16};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Literal {
    Int(i128),
    Float(f64),
}

/// The least and greatest value of an integer type or `Bool`.
pub(crate) fn int_range(ty: Type) -> (i128, i128) {
    let values = 1i128 << ty.bits();
    if ty.is_int() { (-values / 2, values / 2 - 1) } else { (0, values - 1) }
}

impl Expr {
    /// The constant of this type whose bits are the low ones of `bits`.
    #[track_caller]
    pub fn from_bits(ty: Type, bits: u64) -> Expr {
        Expr::node(Kind::Const(bits & (u64::MAX >> (64 - ty.bits()))), ty, [])
    }

    /// An integer literal of any size. Alone it is the first of `i32`, `i64` and `u64` that fits.
    #[track_caller]
    pub fn int_literal(value: i128) -> Expr {
        let ty = [Type::I32, Type::I64].into_iter().find(|&ty| fits(value, ty));
        Expr::node(Kind::Literal(Literal::Int(value)), ty.unwrap_or(Type::U64), [])
    }

    /// The least value of a type: minus infinity for floats.
    #[track_caller]
    pub fn least(ty: Type) -> Expr {
        if ty.is_float() { Expr::float(ty, -f64::INFINITY) } else { Expr::int(ty, int_range(ty).0) }
    }

    /// The greatest value of a type: infinity for floats.
    #[track_caller]
    pub fn greatest(ty: Type) -> Expr {
        if ty.is_float() { Expr::float(ty, f64::INFINITY) } else { Expr::int(ty, int_range(ty).1) }
    }

    /// Wraps to an integer type and rounds to a float type.
    #[track_caller]
    pub(crate) fn int(ty: Type, value: i128) -> Expr {
        match ty {
            Type::F32 => Expr::from(value as f32),
            _ if ty.is_float() => Expr::float(ty, value as f64),
            _ => Expr::from_bits(ty, value as u64),
        }
    }

    /// Rounds to a float type.
    #[track_caller]
    pub(crate) fn float(ty: Type, value: f64) -> Expr {
        let bits = match ty {
            Type::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
            Type::BF16 => bf16::from_f32(round_to_odd(value)).to_bits().into(),
            Type::F32 => (value as f32).to_raw(),
            _ => value.to_bits(),
        };
        Expr::from_bits(ty, bits)
    }

    pub(crate) fn as_literal(&self) -> Option<Literal> {
        if let Kind::Literal(literal) = self.kind() { Some(*literal) } else { None }
    }

    /// The number that a literal or a constant stands for.
    pub(crate) fn as_number(&self) -> Option<Literal> {
        let (ty, &Kind::Const(bits)) = (self.ty(), self.kind()) else { return self.as_literal() };
        Some(match ty {
            Type::F16 => Literal::Float(f16::from_bits(bits as u16).into()),
            Type::BF16 => Literal::Float(bf16::from_bits(bits as u16).into()),
            Type::F32 => Literal::Float(f32::from_raw(bits).into()),
            Type::F64 => Literal::Float(f64::from_raw(bits)),
            _ => Literal::Int(wrap(bits.into(), ty)),
        })
    }

    /// The value, if this is an integer or boolean constant, or plain arithmetic on such.
    pub fn as_int(&self) -> Option<i128> {
        if self.uses(Uses::VARYING | Uses::ARGUMENT | Uses::DETACHED) {
            return None;
        }
        let mut values: FxHashMap<usize, i128> = FxHashMap::default();
        for expr in walk::post_order([self]) {
            let arg = |index: usize| values[&expr.args()[index].id()];
            let value = match (expr.kind(), expr.as_number()) {
                _ if expr.ty().is_float() => return None,
                (_, Some(Literal::Int(value))) => value,
                (Kind::Cast, _) => arg(0),
                (Kind::Binary(BinOp::Add), _) => arg(0) + arg(1),
                (Kind::Binary(BinOp::Sub), _) => arg(0) - arg(1),
                (Kind::Binary(BinOp::Mul), _) => arg(0).wrapping_mul(arg(1)),
                (Kind::Binary(BinOp::Div), _) => arg(0).checked_div_euclid(arg(1)).unwrap_or(0),
                (Kind::Binary(BinOp::Mod), _) => arg(0).checked_rem_euclid(arg(1)).unwrap_or(0),
                (Kind::Binary(BinOp::Min), _) => arg(0).min(arg(1)),
                (Kind::Binary(BinOp::Max), _) => arg(0).max(arg(1)),
                _ => return None,
            };
            values.insert(expr.id(), wrap(value, expr.ty()));
        }
        Some(values[&self.id()])
    }

    /// The value, if this is a floating-point constant.
    pub fn as_float(&self) -> Option<f64> {
        if let Literal::Float(value) = self.as_number()? { Some(value) } else { None }
    }

    /// Gives a literal its default type.
    pub(crate) fn typed(self) -> Expr {
        match self.as_literal() {
            Some(literal) => Expr::or_error(literal.of_type(self.ty())),
            None => self,
        }
    }
}

impl Literal {
    /// The constant of type `ty`, which the number must fit. Floats may round, but not overflow.
    pub(crate) fn of_type(self, ty: Type) -> Result<Expr> {
        let (constant, finite) = match self {
            _ if ty == Type::Handle => refuse!(Type, "the literal {self} cannot be a handle";
                "make a handle with `reinterpret` of a u64"),
            Literal::Int(value) if ty.is_float() || fits(value, ty) => (Expr::int(ty, value), true),
            Literal::Float(value) if ty.is_float() => (Expr::float(ty, value), value.is_finite()),
            Literal::Float(value) if value.fract() == 0.0 && fits(value as i128, ty) => {
                (Expr::int(ty, value as i128), true)
            }
            _ => {
                let (least, greatest) = int_range(ty);
                refuse!(Type, "the literal {self} does not fit {ty}, which holds the whole \
                    numbers {least} to {greatest}"; "cast the other value to a type that holds it")
            }
        };
        if finite && constant.as_float().is_some_and(f64::is_infinite) {
            refuse!(Type, "the literal {self} is too large for {ty}";
                "cast it, or the other value, to a wider float");
        }
        Ok(constant)
    }
}

fn fits(value: i128, ty: Type) -> bool {
    let (least, greatest) = int_range(ty);
    (least..=greatest).contains(&value)
}

fn wrap(value: i128, ty: Type) -> i128 {
    let unused = 128 - ty.bits();
    if ty.is_int() { (value << unused) >> unused } else { value & int_range(ty).1 }
}

/// An `f32` that rounds to the same half float as `value` does.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || value.is_nan() {
        return near;
    }
    f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > value.abs())) | 1)
}

impl From<i32> for Expr {
    #[track_caller]
    fn from(value: i32) -> Expr {
        Expr::int_literal(value.into())
    }
}

impl From<usize> for Expr {
    #[track_caller]
    fn from(value: usize) -> Expr {
        Expr::int_literal(value as i128)
    }
}

impl From<f64> for Expr {
    #[track_caller]
    fn from(value: f64) -> Expr {
        Expr::node(Kind::Literal(Literal::Float(value)), Type::F32, [])
    }
}

macro_rules! typed_constants {
    ($($rust:ty),*) => {$(
        impl From<$rust> for Expr {
            #[track_caller]
            fn from(value: $rust) -> Expr {
                Expr::from_bits(<$rust>::TYPE, value.to_raw())
            }
        }
    )*};
}

typed_constants!(bool, i8, i16, i64, u8, u16, u32, u64, f32, Handle);
