//! Floating-point functions. Each first turns an integer operand into an `f32`.

use super::operations;
use crate::expr::typing::{self, convert, floating, unary};
use crate::expr::{Kind, MathOp, UnOp};
use crate::{Expr, Result, Type, abs, eq, lt, ne};

fn float_pair(what: &str, a: Expr, b: Expr) -> Result<[Expr; 2]> {
    let (a, b) = typing::adopt_literals(a, b)?;
    let (a, b) = if a.ty().is_float() { (a, b) } else { (floating(what, a)?, b) };
    typing::promote(what, a, b).map(Into::into)
}

/// Half floats go by way of `f32`.
fn math<const N: usize>(op: MathOp, args: [Expr; N]) -> Expr {
    let ty = args[0].ty();
    let wide = typing::promoted(ty, Type::F32);
    convert(ty, Expr::node(Kind::Math(op), wide, args.map(|arg| convert(wide, arg))))
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident $op:ident;)*) => {
        operations! {$(
            $(#[$doc])*
            fn $name(x) {
                Ok(math(MathOp::$op, [floating(concat!("`", stringify!($name), "`"), x)?]))
            }
        )*}
    };
}

functions! {
    /// e to the power `x`.
    exp Exp;
    /// The natural logarithm.
    log Log;
    /// The sine of an angle in radians.
    sin Sin;
    /// The cosine of an angle in radians.
    cos Cos;
    /// The tangent of an angle in radians.
    tan Tan;
    /// The inverse of [`sin`].
    asin Asin;
    /// The inverse of [`cos`].
    acos Acos;
    /// The inverse of [`tan`].
    atan Atan;
    /// The hyperbolic sine.
    sinh Sinh;
    /// The hyperbolic cosine.
    cosh Cosh;
    /// The hyperbolic tangent.
    tanh Tanh;
    /// The inverse of [`sinh`].
    asinh Asinh;
    /// The inverse of [`cosh`].
    acosh Acosh;
    /// The inverse of [`tanh`].
    atanh Atanh;
    /// The error function.
    erf Erf;
    /// A quicker, less exact [`exp`].
    fast_exp FastExp;
    /// A quicker, less exact [`log`].
    fast_log FastLog;
    /// A quicker, less exact [`sin`].
    fast_sin FastSin;
    /// A quicker, less exact [`cos`].
    fast_cos FastCos;
    /// An approximation of `1 / x`.
    fast_inverse FastInverse;
    /// An approximation of `1 / sqrt(x)`.
    fast_inverse_sqrt FastInverseSqrt;
}

operations! {
    /// The square root, correctly rounded.
    fn sqrt(x) { Ok(unary(UnOp::Sqrt, floating("`sqrt`", x)?)) }
    /// The greatest whole float that is not above `x`.
    fn floor(x) { Ok(unary(UnOp::Floor, floating("`floor`", x)?)) }
    /// The least whole float that is not below `x`.
    fn ceil(x) { Ok(unary(UnOp::Ceil, floating("`ceil`", x)?)) }
    /// The nearest whole float, with ties to even.
    fn round(x) { Ok(unary(UnOp::Round, floating("`round`", x)?)) }
    /// The whole part, as a float.
    fn trunc(x) { Ok(unary(UnOp::Trunc, floating("`trunc`", x)?)) }
    /// `x - trunc(x)`.
    fn fract(x) { floating("`fract`", x).map(|x| strict_float(&x) - trunc(x)) }
    /// Whether `x` is NaN.
    fn is_nan(x) { floating("`is_nan`", x).map(|x| ne(&x, &x)) }
    /// Whether `x` is an infinity.
    fn is_inf(x) { floating("`is_inf`", x).map(|x| eq(abs(x), f64::INFINITY)) }
    /// Whether `x` is neither NaN nor an infinity.
    fn is_finite(x) { floating("`is_finite`", x).map(|x| lt(abs(x), f64::INFINITY)) }

    /// The angle of the point `(x, y)`, from -π to π.
    fn atan2(y, x) { Ok(math(MathOp::Atan2, float_pair("`atan2`", y, x)?)) }
    /// `sqrt(x * x + y * y)`, without overflow on the way.
    fn hypot(x, y) { Ok(math(MathOp::Hypot, float_pair("`hypot`", x, y)?)) }

    /// `x` to the power `y`. A constant integer `y` multiplies in the type of `x`.
    fn pow(x, y) { power("`pow`", MathOp::Pow, x, y) }
    /// A quicker, less exact [`pow`].
    fn fast_pow(x, y) { power("`fast_pow`", MathOp::FastPow, x, y) }

    /// `a * b + c` rounded once, on every target. It is slow on those without the instruction.
    fn fma(a, b, c) {
        let typed = [&a, &b, &c].into_iter().filter(|x| x.as_literal().is_none());
        let ty = typed.map(Expr::ty).reduce(typing::promoted).unwrap_or(Type::F32);
        if !matches!(ty, Type::F32 | Type::F64) {
            crate::error::refuse!(Type, "`fma` needs f32 or f64 values, not {ty}"; "cast them");
        }
        Ok(Expr::node(Kind::Fma, ty, [a, b, c].map(|x| crate::cast(ty, x))))
    }

    /// Evaluates the operations written within `x` one at a time, fusing no multiply with an add.
    /// The definitions of the functions that it calls are not affected.
    fn strict_float(x) { Ok(Expr::node(Kind::Strict, x.ty(), [x])) }
}

fn power(what: &str, op: MathOp, x: Expr, y: Expr) -> Result<Expr> {
    let Some(exponent) = y.as_int() else { return Ok(math(op, float_pair(what, x, y)?)) };
    typing::number(what, &x)?;
    let (x, magnitude) = (x.typed(), exponent.unsigned_abs());
    let Some(top) = magnitude.checked_ilog2() else { return Ok(Expr::int(x.ty(), 1)) };
    let mut product = x.clone();
    for bit in (0..top).rev() {
        product = &product * &product;
        if magnitude >> bit & 1 == 1 {
            product *= &x;
        }
    }
    Ok(if exponent < 0 { 1 / product } else { product })
}
