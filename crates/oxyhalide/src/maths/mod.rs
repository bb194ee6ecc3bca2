//! Maths functions as branch-free formulas in the IR's own operations.
//!
//! A formula is evaluated exactly as it is written: the only fused multiply-adds are those it
//! asks for. `min` and `max` give their second operand for NaN, so a value that may be NaN goes
//! second. The error bounds are in `docs/maths.md`.

mod coefficients;
mod exponential;
mod float;
mod hyperbolic;
mod logarithm;
mod pair;
mod power;
mod trigonometric;

use crate::expr::MathOp;
use crate::{Expr, Type, sqrt};
use float::Float;

/// The formula for operands that are all `f32` or all `f64`. It may use `fma` if `fused`.
pub(crate) fn expand(op: MathOp, args: &[Expr], fused: bool) -> Expr {
    let x = &args[0];
    let float = Float { ty: x.ty(), fused };
    let single = x.ty() == Type::F32;
    match op {
        MathOp::FastExp if single => float.fast_exp(x),
        MathOp::FastLog if single => float.fast_log(x),
        MathOp::FastPow if single => float.fast_pow(x, &args[1]),
        MathOp::FastSin if single => float.fast_sin(x),
        MathOp::FastCos if single => float.fast_cos(x),
        MathOp::FastInverseSqrt if single => float.fast_inverse_sqrt(x),
        MathOp::Exp | MathOp::FastExp => float.exp(x),
        MathOp::Log | MathOp::FastLog => float.log(x),
        MathOp::Pow | MathOp::FastPow => float.pow(x, &args[1]),
        MathOp::Sin | MathOp::FastSin => float.sin(x),
        MathOp::Cos | MathOp::FastCos => float.cos(x),
        MathOp::Tan => float.tan(x),
        MathOp::Asin => float.asin(x),
        MathOp::Acos => float.acos(x),
        MathOp::Atan => float.atan(x),
        MathOp::Atan2 => float.atan2(x, &args[1]),
        MathOp::Sinh => float.sinh(x),
        MathOp::Cosh => float.cosh(x),
        MathOp::Tanh => float.tanh(x),
        MathOp::Asinh => float.asinh(x),
        MathOp::Acosh => float.acosh(x),
        MathOp::Atanh => float.atanh(x),
        MathOp::Hypot => float.hypot(x, &args[1]),
        MathOp::Erf => float.erf(x),
        // The instructions that estimate these give other bits on each make of processor.
        MathOp::FastInverse => 1 / x,
        MathOp::FastInverseSqrt => 1 / sqrt(x),
    }
}
