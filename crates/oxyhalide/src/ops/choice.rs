//! Comparisons, and operations that choose between or blend values.

use super::operations;
use crate::error::refuse;
use crate::expr::typing::{self, binary, convert, integer, unsigned};
use crate::expr::{BinOp, Kind, int_range};
use crate::{Expr, List, Result, Type, reinterpret};

fn compare(what: &str, op: BinOp, a: Expr, b: Expr) -> Result<Expr> {
    if matches!(op, BinOp::Eq | BinOp::Ne) && a.ty() == Type::Handle && b.ty() == Type::Handle {
        return Ok(binary(op, a, b));
    }
    let (a, b) = typing::promote(what, a, b)?;
    Ok(match (a.ty(), op) {
        (Type::Bool, BinOp::Lt) => !a & b,
        (Type::Bool, BinOp::Le) => !a | b,
        (Type::Bool, BinOp::Min) => a & b,
        (Type::Bool, BinOp::Max) => a | b,
        _ => binary(op, a, b),
    })
}

operations! {
    /// `a == b`.
    fn eq(a, b) { compare("`eq`", BinOp::Eq, a, b) }
    /// `a != b`, which holds when either is NaN.
    fn ne(a, b) { compare("`ne`", BinOp::Ne, a, b) }
    /// `a < b`.
    fn lt(a, b) { compare("`lt`", BinOp::Lt, a, b) }
    /// `a <= b`.
    fn le(a, b) { compare("`le`", BinOp::Le, a, b) }
    /// `a > b`.
    fn gt(a, b) { compare("`gt`", BinOp::Lt, b, a) }
    /// `a >= b`.
    fn ge(a, b) { compare("`ge`", BinOp::Le, b, a) }
    /// `select(a < b, a, b)`, so `b` if either is NaN.
    fn min(a, b) { compare("`min`", BinOp::Min, a, b) }
    /// `select(a > b, a, b)`, so `b` if either is NaN.
    fn max(a, b) { compare("`max`", BinOp::Max, a, b) }

    /// `max(min(value, hi), lo)` in the value's type, to which the bounds must convert without
    /// loss. Bounds inference knows that the result lies between them.
    fn clamp(value, lo, hi) {
        let ty = match value.as_literal() {
            Some(_) => typing::promoted(value.ty(), typing::promoted(lo.ty(), hi.ty())),
            None => value.ty(),
        };
        let bound = |bound| typing::lossless("a bound of `clamp`", ty, bound);
        Ok(max(min(bound(value)?, bound(hi)?), bound(lo)?))
    }

    /// One of two values of the same type. Both are always evaluated.
    fn select(condition, then, otherwise) {
        let condition = typing::exactly("the condition of `select`", Type::Bool, condition)?;
        let (then, otherwise) = typing::agree("the values of `select`", then, otherwise)?;
        Ok(Expr::node(Kind::Select, then.ty(), [condition, then, otherwise]))
    }

    /// Marks the side of a `min`, `max` or `select`, or the condition, that holds away from the
    /// boundary. Loops get a copy of their body, without the test, for that part.
    fn likely(value) { Ok(Expr::node(Kind::Likely, value.ty(), [value])) }

    /// `a * (1 - weight) + b * weight`. The weight is a float, or an unsigned integer whose
    /// greatest value means 1. Integers of up to 32 bits are blended exactly, and rounded.
    fn lerp(a, b, weight) {
        let (a, b) = typing::agree("the ends of `lerp`", a, b)?;
        typing::number("`lerp`", &a)?;
        let (ty, of_weight) = (a.ty(), weight.ty());
        if !of_weight.is_float() && !of_weight.is_uint() && of_weight != Type::Bool {
            refuse!(Type, "the weight of `lerp` must be a float or unsigned, but `{weight}` is \
                {of_weight}"; "cast it to f32");
        }
        if !ty.is_float() {
            return integer_lerp(a, b, weight);
        }
        let weight = if of_weight.is_float() {
            convert(ty, weight)
        } else {
            let wide = typing::promoted(ty, Type::F32);
            convert(ty, convert(wide, weight) / Expr::int(wide, int_range(of_weight).1))
        };
        Ok(a * (1 - &weight) + b * weight)
    }
}

fn integer_lerp(a: Expr, b: Expr, weight: Expr) -> Result<Expr> {
    let (ty, bits) = (a.ty(), a.ty().bits());
    if bits == 64 {
        refuse!(Type, "`lerp` cannot blend {ty} values"; "cast them to f64 or to 32 bits");
    }
    let (narrow, wide) = (unsigned(ty), integer(false, 2 * bits));
    let full = int_range(narrow).1;
    let (from, weight) = (weight.ty(), weight.typed());
    let weight = if from.is_float() {
        // An f32 cannot hold the greatest u32.
        let float = if bits == 32 { Type::F64 } else { typing::promoted(from, Type::F32) };
        convert(narrow, convert(float, weight) * Expr::int(float, full))
    } else if from.bits() > bits {
        convert(narrow, weight >> (from.bits() - bits) as usize)
    } else {
        convert(narrow, weight) * Expr::int(narrow, full / int_range(from).1)
    };
    // Flipping the sign bit moves signed values to unsigned ones, in order, and back.
    let flip = |value: Expr| if ty.is_int() { value ^ Expr::least(ty) } else { value };
    let widen = |value: Expr| convert(wide, reinterpret(narrow, flip(value)));
    let sum = widen(a) * convert(wide, !&weight) + widen(b) * convert(wide, weight);
    let blend = (sum + Expr::int(wide, full / 2)) / Expr::int(wide, full);
    Ok(flip(convert(ty, blend)))
}

/// `values[index]`, or the last value for any index outside the list.
#[track_caller]
pub fn mux(index: impl Into<Expr>, values: impl List<Expr>) -> Expr {
    let (index, values) = (index.into(), values.into_vec());
    Expr::build([index], |[index]| {
        typing::whole("the index of `mux`", &index)?;
        let Some(model) = values.iter().max_by_key(|value| {
            (value.as_literal().is_none(), value.ty().is_float(), value.ty().bits())
        }) else {
            refuse!(Rank, "`mux` has no values to choose from"; "give it at least one");
        };
        let typed = |value: &Expr| typing::exactly("each value of `mux`", model.ty(), value.into());
        values.iter().try_for_each(|value| value.clone().checked().map(drop))?;
        let mut chosen = typed(&values[values.len() - 1])?;
        for (position, value) in values.iter().enumerate().rev().skip(1) {
            chosen = select(eq(&index, position), typed(value)?, chosen);
        }
        Ok(chosen)
    })
}

/// Promises bounds inference that an integer lies in `lo..=hi`, at no cost at run time.
///
/// # Safety
///
/// The value must lie in that range at every point that is computed. Otherwise the pipeline reads
/// or writes outside its buffers.
#[track_caller]
pub unsafe fn unsafe_promise_clamped(
    value: impl Into<Expr>,
    lo: impl Into<Expr>,
    hi: impl Into<Expr>,
) -> Expr {
    Expr::build([value.into(), lo.into(), hi.into()], |[value, lo, hi]| {
        typing::whole("`unsafe_promise_clamped`", &value)?;
        let ty = value.ty();
        let bound = |bound| typing::lossless("a bound of `unsafe_promise_clamped`", ty, bound);
        Ok(Expr::node(Kind::Promise, ty, [value, bound(lo)?, bound(hi)?]))
    })
}
