//! Magnitudes, bit counts, and integer arithmetic that widens, halves, rounds or saturates.
//!
//! Each is written in the form that LLVM turns into one instruction where the target has it.

use super::operations;
use crate::error::refuse;
use crate::expr::typing::{self, binary, convert, integer, unary, unsigned};
use crate::expr::{BinOp, UnOp};
use crate::{Expr, Result, Type, gt, lt, max, min, saturating_cast, select};

fn count_bits(what: &str, op: UnOp, x: Expr) -> Result<Expr> {
    typing::whole(what, &x)?;
    Ok(unary(op, x))
}

fn pair(name: &str, a: Expr, b: Expr) -> Result<(Expr, Expr)> {
    let (a, b) = typing::agree(&format!("the operands of `{name}`"), a, b)?;
    typing::whole(&format!("`{name}`"), &a)?;
    Ok((a, b))
}

fn widened(name: &str, ty: Type) -> Result<Type> {
    Ok(match ty {
        Type::F16 | Type::BF16 => Type::F32,
        Type::F32 => Type::F64,
        _ if ty.is_integer() && ty.bits() < 64 => integer(ty.is_int(), 2 * ty.bits()),
        _ => refuse!(Type, "`{name}` has no type twice as wide as {ty}";
            "cast the operands to a number of at most 32 bits"),
    })
}

fn widened_pair(name: &str, a: Expr, b: Expr) -> Result<(Expr, Expr)> {
    let (a, b) = typing::agree(&format!("the operands of `{name}`"), a, b)?;
    let wide = widened(name, a.ty())?;
    Ok((convert(wide, a), convert(wide, b)))
}

/// `b` at the width of `a`, which is twice its own.
fn widen_right(name: &str, a: &Expr, b: Expr) -> Result<Expr> {
    let wide = if b.as_literal().is_some() { b } else { convert(widened(name, b.ty())?, b) };
    typing::exactly(&format!("the second operand of `{name}`, once widened,"), a.ty(), wide)
}

/// A shift count of the value's width, which changes nothing about how far it shifts.
fn count_for(name: &str, value: &Expr, count: Expr) -> Result<Expr> {
    typing::whole(&format!("`{name}`"), value)?;
    typing::whole(&format!("`{name}`"), &count)?;
    Ok(match count.as_int() {
        Some(count) => Expr::int_literal(count),
        None => saturating_cast(integer(count.ty().is_int(), value.ty().bits()), count),
    })
}

/// `value / 2^distance`, with halves rounded up. Adding the last bit shifted out cannot overflow.
fn round_right(value: &Expr, distance: Expr) -> Expr {
    match distance.as_int() {
        Some(0) => value.clone().typed(),
        Some(distance) => {
            let (all, most) = (Expr::int_literal(distance), Expr::int_literal(distance - 1));
            (value >> all) + ((value >> most) & 1)
        }
        None => {
            let rounded = (value >> &distance) + ((value >> (&distance - 1)) & 1);
            select(gt(distance, 0), rounded, value)
        }
    }
}

fn rounding_shift(name: &str, value: Expr, count: Expr, leftwards: bool) -> Result<Expr> {
    let count = count_for(name, &value, count)?;
    let distance = count.as_int().map_or_else(|| abs(&count), |n| Expr::int_literal(n.abs()));
    let towards =
        |left| if left { &value << &distance } else { round_right(&value, (&distance).into()) };
    Ok(match count.as_int() {
        Some(count) => towards(leftwards == (count >= 0)),
        None if count.ty().is_uint() => towards(leftwards),
        None => select(lt(count, 0), towards(!leftwards), towards(leftwards)),
    })
}

fn rotate(name: &str, value: Expr, count: Expr, towards: BinOp, back: BinOp) -> Result<Expr> {
    typing::whole(&format!("`{name}`"), &value)?;
    typing::whole(&format!("`{name}`"), &count)?;
    let (ty, bits) = (value.ty(), unsigned(value.ty()));
    let mask = i128::from(ty.bits() - 1);
    let [there, home] = match count.as_int() {
        Some(count) => [count, -count].map(|count| Expr::int(bits, count & mask)),
        None => {
            let count = convert(bits, count);
            [count.clone(), -count].map(|count| count & Expr::int(bits, mask))
        }
    };
    let value = convert(bits, value);
    Ok(convert(ty, binary(towards, &value, there) | binary(back, &value, home)))
}

operations! {
    /// The magnitude. That of a signed integer is unsigned, so it never overflows.
    fn abs(x) {
        typing::number("`abs`", &x)?;
        Ok(match x.ty() {
            ty if ty.is_uint() => x.typed(),
            ty if ty.is_int() => convert(unsigned(ty), unary(UnOp::Abs, x)),
            _ => unary(UnOp::Abs, x),
        })
    }

    /// The distance between two numbers. That of signed integers is unsigned.
    fn absd(a, b) {
        let (a, b) = typing::promote("`absd`", a, b)?;
        typing::number("`absd`", &a)?;
        let ty = a.ty();
        Ok(if ty.is_float() { abs(a - b) } else { convert(unsigned(ty), max(&a, &b) - min(a, b)) })
    }

    /// The number of set bits.
    fn popcount(x) { count_bits("`popcount`", UnOp::Popcount, x) }
    /// The number of clear bits above the highest set one; the type's width for 0.
    fn count_leading_zeros(x) { count_bits("`count_leading_zeros`", UnOp::LeadingZeros, x) }
    /// The number of clear bits below the lowest set one; the type's width for 0.
    fn count_trailing_zeros(x) { count_bits("`count_trailing_zeros`", UnOp::TrailingZeros, x) }
    /// Rotates the bits towards the top, by the count modulo the type's width.
    fn rotate_left(x, count) { rotate("rotate_left", x, count, BinOp::Shl, BinOp::Shr) }
    /// Rotates the bits towards the bottom, by the count modulo the type's width.
    fn rotate_right(x, count) { rotate("rotate_right", x, count, BinOp::Shr, BinOp::Shl) }

    /// `a / b` as Rust and C round it. Division by zero gives 0.
    fn div_round_to_zero(a, b) {
        let (a, b) = typing::promote("`div_round_to_zero`", a, b)?;
        typing::whole("`div_round_to_zero`", &a)?;
        let quotient = convert(a.ty(), abs(&a) / abs(&b));
        Ok(if a.ty().is_uint() { quotient } else { select(lt(a ^ b, 0), -&quotient, quotient) })
    }

    /// `a % b` with the sign of `a`, as in Rust and C. A zero divisor gives 0.
    fn mod_round_to_zero(a, b) {
        let (a, b) = typing::promote("`mod_round_to_zero`", a, b)?;
        typing::whole("`mod_round_to_zero`", &a)?;
        let rest = convert(a.ty(), abs(&a) % abs(b));
        Ok(if a.ty().is_uint() { rest } else { select(lt(a, 0), -&rest, rest) })
    }

    /// `a + b` at twice the width.
    fn widening_add(a, b) { widened_pair("widening_add", a, b).map(|(a, b)| a + b) }

    /// `a - b` at twice the width, and signed.
    fn widening_sub(a, b) {
        let (a, b) = widened_pair("widening_sub", a, b)?;
        let ty = if a.ty().is_float() { a.ty() } else { integer(true, a.ty().bits()) };
        Ok(convert(ty, a) - convert(ty, b))
    }

    /// `a * b` at twice the width, and signed if either is.
    fn widening_mul(a, b) {
        let (a, b) = typing::adopt_literals(a, b)?;
        if a.ty().is_integer() && b.ty().is_integer() && a.ty().bits() == b.ty().bits() {
            let wide = widened("widening_mul", typing::promoted(a.ty(), b.ty()))?;
            return Ok(convert(wide, a) * convert(wide, b));
        }
        widened_pair("widening_mul", a, b).map(|(a, b)| a * b)
    }

    /// `x << count` at twice the width.
    fn widening_shift_left(x, count) {
        let x = convert(widened("widening_shift_left", x.ty())?, x);
        Ok(&x << count_for("widening_shift_left", &x, count)?)
    }

    /// `x >> count` at twice the width.
    fn widening_shift_right(x, count) {
        let x = convert(widened("widening_shift_right", x.ty())?, x);
        Ok(&x >> count_for("widening_shift_right", &x, count)?)
    }

    /// `a + b`, where `b` is half as wide as `a`.
    fn widen_right_add(a, b) { Ok(&a + widen_right("widen_right_add", &a, b)?) }
    /// `a - b`, where `b` is half as wide as `a`.
    fn widen_right_sub(a, b) { Ok(&a - widen_right("widen_right_sub", &a, b)?) }
    /// `a * b`, where `b` is half as wide as `a`.
    fn widen_right_mul(a, b) { Ok(&a * widen_right("widen_right_mul", &a, b)?) }

    /// `a + b`, or the nearest value that the type holds.
    fn saturating_add(a, b) {
        pair("saturating_add", a, b).map(|(a, b)| binary(BinOp::SaturatingAdd, a, b))
    }

    /// `a - b`, or the nearest value that the type holds.
    fn saturating_sub(a, b) {
        pair("saturating_sub", a, b).map(|(a, b)| binary(BinOp::SaturatingSub, a, b))
    }

    /// `(a + b) / 2`, rounded down, without overflow.
    fn halving_add(a, b) { pair("halving_add", a, b).map(|(a, b)| (&a & &b) + ((a ^ b) >> 1)) }

    /// `(a + b + 1) / 2`, rounded down, without overflow.
    fn rounding_halving_add(a, b) {
        let (a, b) = pair("rounding_halving_add", a, b)?;
        Ok(match a.ty() {
            ty if ty.bits() <= 16 => convert(ty, (widening_add(a, b) + 1) >> 1),
            _ => (&a | &b) - ((a ^ b) >> 1),
        })
    }

    /// `(a - b) / 2`, rounded down. A negative result of unsigned operands wraps.
    fn halving_sub(a, b) { pair("halving_sub", a, b).map(|(a, b)| ((&a ^ &b) >> 1) - (!a & b)) }

    /// `x / 2^count`, with halves rounded up. A negative count shifts left.
    fn rounding_shift_right(x, count) { rounding_shift("rounding_shift_right", x, count, false) }
    /// `x << count`. A negative count shifts right, with halves rounded up.
    fn rounding_shift_left(x, count) { rounding_shift("rounding_shift_left", x, count, true) }

    /// `(a * b) >> count` without overflow, saturated to the operands' type.
    fn mul_shift_right(a, b, count) {
        let (a, b) = pair("mul_shift_right", a, b)?;
        let (ty, wide) = (a.ty(), widened("mul_shift_right", a.ty())?);
        let product = convert(wide, a) * convert(wide, b);
        let count = count_for("mul_shift_right", &product, count)?;
        let fits = count.as_int().is_some_and(|count| count >= ty.bits().into());
        Ok(if fits { convert(ty, product >> count) } else { saturating_cast(ty, product >> count) })
    }

    /// As [`mul_shift_right`], with halves rounded up.
    fn rounding_mul_shift_right(a, b, count) {
        let (a, b) = pair("rounding_mul_shift_right", a, b)?;
        let (ty, wide) = (a.ty(), widened("rounding_mul_shift_right", a.ty())?);
        let product = convert(wide, a) * convert(wide, b);
        let shifted = match count.as_int() {
            // Up to here the product leaves room for the half.
            Some(count) if (1..=ty.bits().into()).contains(&count) => {
                (product + Expr::int(wide, 1 << (count - 1))) >> Expr::int_literal(count)
            }
            _ => rounding_shift("rounding_mul_shift_right", product, count, false)?,
        };
        Ok(saturating_cast(ty, shifted))
    }
}
