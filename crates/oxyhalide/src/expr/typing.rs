//! The rules that bring operands to one type.

use super::{BinOp, Expr, Kind, Literal, UnOp, Uses, int_range, walk};
use crate::error::refuse;
use crate::{Result, Type};

/// The integer type of 8, 16, 32 or 64 bits.
pub(crate) fn integer(signed: bool, bits: u32) -> Type {
    use Type::*;
    let family = if signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
    family[bits.max(8).ilog2() as usize - 3]
}

pub(crate) fn unsigned(ty: Type) -> Type {
    integer(false, ty.bits())
}

pub(crate) fn is_half(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::BF16)
}

/// A conversion with no checks, folded where the operand is a constant.
pub(crate) fn convert(ty: Type, value: impl Into<Expr>) -> Expr {
    let value = value.into();
    match value.as_number() {
        Some(Literal::Int(number)) if !is_half(ty) || number.abs() < 1 << 53 => {
            Expr::int(ty, number)
        }
        Some(Literal::Float(number)) if ty.is_float() => Expr::float(ty, number),
        _ if value.ty() == ty => value,
        _ if matches!(value.kind(), Kind::Undef) => Expr::node(Kind::Undef, ty, []),
        _ => Expr::node(Kind::Cast, ty, [value]),
    }
}

pub(crate) fn unary(op: UnOp, value: impl Into<Expr>) -> Expr {
    let value = value.into();
    Expr::node(Kind::Unary(op), value.ty(), [value])
}

/// The operands already have one type.
pub(crate) fn binary(op: BinOp, a: impl Into<Expr>, b: impl Into<Expr>) -> Expr {
    let (a, b) = (a.into(), b.into());
    let ty = if op.is_comparison() { Type::Bool } else { a.ty() };
    Expr::node(Kind::Binary(op), ty, [a, b])
}

/// A literal takes the other operand's type, except that a float literal beside an integer stays
/// a float.
pub(crate) fn adopt_literals(a: Expr, b: Expr) -> Result<(Expr, Expr)> {
    let adopt = |literal: Literal, ty: Type| match literal {
        Literal::Float(_) if !ty.is_float() => literal.of_type(Type::F32),
        _ => literal.of_type(ty),
    };
    Ok(match (a.as_literal(), b.as_literal()) {
        (Some(literal), None) => (adopt(literal, b.ty())?, b),
        (None, Some(literal)) => (a.clone(), adopt(literal, a.ty())?),
        _ => (a.typed().checked()?, b.typed().checked()?),
    })
}

/// Float beats integer; two floats or two unsigned take the wider; any other pair is signed.
pub(crate) fn promoted(a: Type, b: Type) -> Type {
    match (a.is_float(), b.is_float()) {
        _ if a == b => a,
        (true, true) if a.bits() == b.bits() => Type::F32,
        (true, true) if a.bits() > b.bits() => a,
        (true, false) => a,
        (_, true) => b,
        (false, false) => integer(a.is_int() || b.is_int(), a.bits().max(b.bits())),
    }
}

pub(crate) fn promote(what: &str, a: Expr, b: Expr) -> Result<(Expr, Expr)> {
    not_handle(what, &a)?;
    not_handle(what, &b)?;
    let (a, b) = adopt_literals(a, b)?;
    let ty = promoted(a.ty(), b.ty());
    Ok((convert(ty, a), convert(ty, b)))
}

/// Operands that must agree in type, literals aside.
pub(crate) fn agree(what: &str, a: Expr, b: Expr) -> Result<(Expr, Expr)> {
    if a.as_literal().is_some() && b.as_literal().is_some() {
        let ty = promoted(a.ty(), b.ty());
        return Ok((exactly(what, ty, a)?, exactly(what, ty, b)?));
    }
    let (a, b) = adopt_literals(a, b)?;
    if a.ty() != b.ty() {
        refuse!(Type, "{what} must have one type, but `{a}` is {} and `{b}` is {}", a.ty(), b.ty();
            "cast one of them");
    }
    Ok((a, b))
}

/// A value that has this type, or a literal that fits it.
pub(crate) fn exactly(what: &str, ty: Type, value: Expr) -> Result<Expr> {
    let value = value.checked()?;
    match value.as_literal() {
        Some(literal) => literal.of_type(ty),
        None if value.ty() == ty => Ok(value),
        None if ty == Type::Bool => {
            refuse!(Type, "{what} must be bool, but `{value}` is {}", value.ty();
                "compare it with something, as in `ne(value, 0)`")
        }
        None => refuse!(Type, "{what} must be {ty}, but `{value}` is {}", value.ty();
            "cast it to {ty}"),
    }
}

/// Converts a value that cannot lose anything on the way.
pub(crate) fn lossless(what: &str, ty: Type, value: Expr) -> Result<Expr> {
    let from = value.ty();
    if value.as_literal().is_some() || from == Type::Handle || ty == Type::Handle {
        return exactly(what, ty, value);
    }
    if let Some(number) = value.as_number()
        && let Ok(constant) = number.of_type(ty)
        && (!from.is_float() || !ty.is_float() || constant.as_number() == Some(number))
    {
        return Ok(constant);
    }
    let holds = match (from.is_float(), ty.is_float()) {
        (true, float) => float && ty.bits() > from.bits(),
        (false, true) => from.bits() < ty.bits() && (ty != Type::BF16 || from.bits() <= 8),
        (false, false) => {
            int_range(ty).0 <= int_range(from).0 && int_range(from).1 <= int_range(ty).1
        }
    };
    if holds { Ok(convert(ty, value)) } else { exactly(what, ty, value) }
}

/// An `i32`, from any integer that always fits one.
pub(crate) fn coordinate(what: &str, value: Expr) -> Result<Expr> {
    lossless(what, Type::I32, value)
}

/// Refuses a value that is not fixed for a whole call of the pipeline.
pub(crate) fn uniform(what: &str, value: Expr) -> Result<Expr> {
    if let Some(varying) = walk::using([&value], Uses::VARYING).first() {
        refuse!(Definition, "{what} cannot depend on `{varying}`";
            "use only constants, parameters and the shapes of images");
    }
    value.typed().checked()
}

pub(crate) fn uniform_coordinate(what: &str, value: impl Into<Expr>) -> Result<Expr> {
    uniform(what, coordinate(what, value.into())?)
}

pub(crate) fn not_handle(what: &str, value: &Expr) -> Result<()> {
    if value.ty() == Type::Handle {
        refuse!(Type, "{what} cannot take the handle `{value}`";
            "`reinterpret` it as u64 to compute with its bits");
    }
    Ok(())
}

pub(crate) fn number(what: &str, value: &Expr) -> Result<()> {
    not_handle(what, value)?;
    if value.ty() == Type::Bool {
        refuse!(Type, "{what} needs a number, but `{value}` is bool";
            "cast it to an integer, or use `&`, `|` and `!`");
    }
    Ok(())
}

pub(crate) fn whole(what: &str, value: &Expr) -> Result<()> {
    if !value.ty().is_integer() {
        refuse!(Type, "{what} needs an integer, but `{value}` is {}", value.ty();
            "cast or `reinterpret` it");
    }
    Ok(())
}

/// Integers become `f32`.
pub(crate) fn floating(what: &str, value: Expr) -> Result<Expr> {
    not_handle(what, &value)?;
    if value.ty().is_float() { value.typed().checked() } else { Ok(convert(Type::F32, value)) }
}
