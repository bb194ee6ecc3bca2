//! The operations on expressions, by name.

use super::Value;
use crate::Result;
use oxyhalide::*;

macro_rules! named {
    ($($name:ident)*; $($symbol:literal $operation:expr),*) => {
        &[$((stringify!($name), $name),)* $(($symbol, $operation),)*]
    };
}

type Table<F> = &'static [(&'static str, F)];

const UNARY: Table<fn(Expr) -> Expr> = named![
    abs popcount count_leading_zeros count_trailing_zeros likely strict_float
    sqrt floor ceil round trunc fract is_nan is_inf is_finite
    exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf
    fast_exp fast_log fast_sin fast_cos fast_inverse fast_inverse_sqrt
    sum product minimum maximum random_int;
    "neg" |a| -a,
    "not" |a| !a,
    "extern_call" |a| ExternFn::new("extern_call", |n: i32| n.rotate_left(3) ^ 5).call(a)
];

const BINARY: Table<fn(Expr, Expr) -> Expr> = named![
    eq ne lt le gt ge min max absd rotate_left rotate_right div_round_to_zero mod_round_to_zero
    saturating_add saturating_sub halving_add halving_sub rounding_halving_add
    rounding_shift_left rounding_shift_right widening_add widening_sub widening_mul
    atan2 hypot pow fast_pow;
    "+" |a, b| a + b,
    "-" |a, b| a - b,
    "*" |a, b| a * b,
    "/" |a, b| a / b,
    "%" |a, b| a % b,
    "&" |a, b| a & b,
    "|" |a, b| a | b,
    "^" |a, b| a ^ b,
    "<<" |a, b| a << b,
    ">>" |a, b| a >> b,
    "require" |condition, value| require(condition, value, "a requirement that always holds", ())
];

const TERNARY: Table<fn(Expr, Expr, Expr) -> Expr> =
    named![select clamp lerp fma mul_shift_right rounding_mul_shift_right;];

fn find<F: Copy>(table: Table<F>, name: &str) -> Option<F> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

pub(super) fn apply(name: &str, operands: &[Value]) -> Result<Expr> {
    let found = match (name, operands, Value::Word(name.into()).ty()) {
        (_, [value], Ok(ty)) => Some(cast(ty, value.expr()?)),
        ("undef", [ty], _) => Some(undef(ty.ty()?)),
        ("bits", [ty, bits], _) => Some(Expr::from_bits(ty.ty()?, bits.integer()? as u64)),
        ("saturating_cast", [ty, value], _) => Some(saturating_cast(ty.ty()?, value.expr()?)),
        ("reinterpret", [ty, value], _) => Some(reinterpret(ty.ty()?, without_nan(value.expr()?))),
        ("mux", [index, values], _) => Some(mux(index.expr()?, values.each(Value::expr)?)),
        _ => match &operands.iter().map(Value::expr).collect::<Result<Vec<_>>>()?[..] {
            [a] => find(UNARY, name).map(|op| op(a.into())),
            [a, b] => find(BINARY, name).map(|op| op(a.into(), b.into())),
            [a, b, c] => find(TERNARY, name).map(|op| op(a.into(), b.into(), c.into())),
            _ => None,
        },
    };
    Ok(found.ok_or_else(|| format!("`{name}` does not take {} operands", operands.len()))?)
}

/// All NaNs count as equal, so no case may look at the bits of one.
fn without_nan(value: Expr) -> Expr {
    if value.ty().is_float() { select(is_nan(&value), 0, &value) } else { value }
}
