//! Rust's operators on expressions, variables, parameters and numbers.

use super::typing::{self, binary, convert, integer, unary, unsigned};
use super::{BinOp, Expr, Literal, UnOp};
use crate::error::refuse;
use crate::{Param, RVar, Result, Type, Var, abs, floor, lt, select};
use std::ops;

fn arithmetic(symbol: &str, op: BinOp, a: Expr, b: Expr) -> Result<Expr> {
    if a.as_literal().is_some() != b.as_literal().is_some() {
        typing::number(symbol, &a)?;
        typing::number(symbol, &b)?;
    }
    let (a, b) = typing::promote(symbol, a, b)?;
    typing::number(symbol, &a)?;
    if op == BinOp::Mod && a.ty().is_float() {
        return Ok(&a - &b * floor(&a / &b));
    }
    Ok(binary(op, a, b))
}

fn bitwise(symbol: &str, op: BinOp, a: Expr, b: Expr) -> Result<Expr> {
    let (a, b) = typing::adopt_literals(a, b)?;
    for operand in [&a, &b].into_iter().filter(|operand| operand.ty() != Type::Bool) {
        typing::whole(symbol, operand)?;
    }
    if a.ty().is_int() != b.ty().is_int() {
        refuse!(Type, "{symbol} needs operands of equal signedness, but `{a}` is {} and `{b}` \
            is {}", a.ty(), b.ty(); "cast one of them");
    }
    let ty = typing::promoted(a.ty(), b.ty());
    Ok(binary(op, convert(ty, a), convert(ty, b)))
}

fn shift(symbol: &str, op: BinOp, value: Expr, count: Expr) -> Result<Expr> {
    typing::whole(symbol, &value)?;
    typing::whole(symbol, &count)?;
    let reverse = if op == BinOp::Shl { BinOp::Shr } else { BinOp::Shl };
    let (value, bits) = match (value.as_literal(), count.as_literal()) {
        (Some(literal), None) => (literal.of_type(count.ty())?, count.ty().bits()),
        (_, Some(_)) => (value.clone(), value.ty().bits()),
        (None, None) => (value.clone(), value.ty().bits().max(count.ty().bits())),
    };
    let ty = integer(value.ty().is_int(), bits);
    let value = convert(ty, value);
    if let Some(count) = count.as_int() {
        if count.abs() >= bits.into() {
            refuse!(Type, "a shift by {count} moves every bit out of a {ty}";
                "cast the value to a wider type first");
        }
        return Ok(binary(if count < 0 { reverse } else { op }, value, Expr::int(ty, count.abs())));
    }
    let distance = convert(ty, convert(unsigned(ty), abs(&count)));
    let forwards = binary(op, &value, &distance);
    if count.ty().is_uint() {
        return Ok(forwards);
    }
    Ok(select(lt(count, 0), binary(reverse, value, distance), forwards))
}

fn negate(value: Expr) -> Result<Expr> {
    typing::number("`-`", &value)?;
    Ok(match value.as_literal() {
        Some(Literal::Int(number)) => Expr::int_literal(number.saturating_neg()),
        Some(Literal::Float(number)) => Expr::from(-number),
        None if value.ty().is_float() => unary(UnOp::Neg, value),
        None => 0 - value,
    })
}

fn invert(value: Expr) -> Result<Expr> {
    if value.ty() != Type::Bool {
        typing::whole("`!`", &value)?;
    }
    Ok(unary(UnOp::Not, value))
}

macro_rules! operators {
    ($($op:ident $method:ident $assign:ident $assign_method:ident $symbol:literal $rule:ident $ir:ident;)*) => {$(
        operators!(@each $op $method $symbol $rule $ir: Expr, &Expr, Var, RVar, &RVar, Param, &Param);

        impl<T: Into<Expr>> ops::$assign<T> for Expr {
            #[track_caller]
            fn $assign_method(&mut self, other: T) {
                *self = ops::$op::$method(&*self, other);
            }
        }
    )*};
    (@each $op:ident $method:ident $symbol:literal $rule:ident $ir:ident: $($operand:ty),*) => {$(
        impl<T: Into<Expr>> ops::$op<T> for $operand {
            type Output = Expr;

            #[track_caller]
            fn $method(self, other: T) -> Expr {
                Expr::build([self.into(), other.into()], |[a, b]| $rule($symbol, BinOp::$ir, a, b))
            }
        }

        operators!(@left $op $method $operand: i32, f32, f64);
    )*};
    (@left $op:ident $method:ident $operand:ty: $($number:ty),*) => {$(
        impl ops::$op<$operand> for $number {
            type Output = Expr;

            #[track_caller]
            fn $method(self, other: $operand) -> Expr {
                ops::$op::$method(Expr::from(self), other)
            }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign "`+`" arithmetic Add;
    Sub sub SubAssign sub_assign "`-`" arithmetic Sub;
    Mul mul MulAssign mul_assign "`*`" arithmetic Mul;
    Div div DivAssign div_assign "`/`" arithmetic Div;
    Rem rem RemAssign rem_assign "`%`" arithmetic Mod;
    BitAnd bitand BitAndAssign bitand_assign "`&`" bitwise And;
    BitOr bitor BitOrAssign bitor_assign "`|`" bitwise Or;
    BitXor bitxor BitXorAssign bitxor_assign "`^`" bitwise Xor;
    Shl shl ShlAssign shl_assign "`<<`" shift Shl;
    Shr shr ShrAssign shr_assign "`>>`" shift Shr;
}

macro_rules! unary_operators {
    ($($operand:ty),*) => {$(
        impl ops::Neg for $operand {
            type Output = Expr;

            #[track_caller]
            fn neg(self) -> Expr {
                Expr::build([self.into()], |[value]| negate(value))
            }
        }

        impl ops::Not for $operand {
            type Output = Expr;

            #[track_caller]
            fn not(self) -> Expr {
                Expr::build([self.into()], |[value]| invert(value))
            }
        }
    )*};
}

unary_operators!(Expr, &Expr, Var, RVar, &RVar, Param, &Param);

/// Adds the terms from left to right. No terms give the literal 0.
impl<T: Into<Expr>> std::iter::Sum<T> for Expr {
    #[track_caller]
    fn sum<I: Iterator<Item = T>>(mut terms: I) -> Expr {
        let mut total = terms.next().map_or_else(|| Expr::from(0), Into::into);
        for term in terms {
            total += term;
        }
        total
    }
}
