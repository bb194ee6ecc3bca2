//! Operations on `f32` and `f64`, with the standard's special cases.

use super::{Binary, Scope, Unary, angle, unsigned};
use oxyhalide::prelude::*;
use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

pub(super) fn either<T>(like: &Expr, single: T, double: T) -> T {
    if like.ty() == Type::F32 { single } else { double }
}

pub(super) fn bits(x: &Expr) -> Expr {
    reinterpret(unsigned(x.ty()), x)
}

fn sign_bit(x: &Expr) -> Expr {
    Expr::from_bits(unsigned(x.ty()), 1 << (x.ty().bits() - 1))
}

pub(super) fn is_negative(x: &Expr) -> Expr {
    ge(bits(x), sign_bit(x))
}

pub(super) fn flip(x: &Expr, condition: Expr) -> Expr {
    select(condition, -x, x)
}

pub(super) fn copysign(magnitude: impl Into<Expr>, sign: &Expr) -> Expr {
    let magnitude = abs(cast(sign.ty(), magnitude));
    reinterpret(sign.ty(), bits(&magnitude) | (bits(sign) & sign_bit(sign)))
}

/// The greater of two values of any real type, or NaN if either is.
pub(super) fn greater_or_nan(a: &Expr, b: &Expr) -> Expr {
    select(ne(a, a), a, max(a, b))
}

pub(super) fn lesser_or_nan(a: &Expr, b: &Expr) -> Expr {
    select(ne(a, a), a, min(a, b))
}

pub(super) fn expm1(x: &Expr) -> Expr {
    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    let terms = (2..=either(x, 11, 19)).rev().map(|n| cast(x.ty(), 1.0 / factorial(n)));
    let series = terms.reduce(|sum, term| sum * x + term).expect("the series has terms");
    select(eq(x, 0), x, select(lt(abs(x), 1), x * x * series + x, exp(x) - 1))
}

pub(super) fn log1p(x: &Expr) -> Expr {
    let rounded = x + 1;
    let correction = (x - (&rounded - 1)) / &rounded;
    select(eq(x, 0), x, log(rounded) + select(is_finite(&correction), &correction, 0))
}

/// A logarithm that is exact at the powers of its base.
fn log_to_base(x: &Expr, log_of_e: f64) -> Expr {
    let estimate = log(f64(x)) * log_of_e;
    let whole = round(&estimate);
    let is_power = le(abs(&estimate - &whole), abs(&whole) * f64::EPSILON) & ne(&whole, 0);
    select(is_power, whole, estimate)
}

fn sigmoid(x: &Expr) -> Expr {
    let small = exp(-abs(x));
    select(lt(x, 0), &small, 1) / (1 + small)
}

fn sigmoid_derivative(x: &Expr) -> Expr {
    let small = exp(-abs(x));
    &small / pow(1 + &small, 2)
}

pub(super) fn unary(scope: Scope, op: Unary, x: &Expr) -> Expr {
    use Unary::*;
    match op {
        Abs => abs(x),
        Acos => acos(x),
        Acosh => acosh(x),
        Asin => asin(x),
        Asinh => asinh(x),
        Atan => atan(x),
        Atanh => atanh(x),
        Ceil => ceil(x),
        Conj | Positive | Real => x.clone(),
        Cos => scope.rarely(angle::is_large(x), angle::cos_of_large(x), cos(x)),
        Cosh => cosh(x),
        Exp => exp(x),
        Expm1 => expm1(x),
        Floor => floor(x),
        Imag => cast(x.ty(), 0),
        IsFinite => is_finite(x),
        IsInf => is_inf(x),
        IsNan => is_nan(x),
        Log => log(x),
        Log1p => log1p(x),
        Log2 => log_to_base(x, LOG2_E),
        Log10 => log_to_base(x, LOG10_E),
        Negative => -x,
        Reciprocal => 1 / x,
        Round => round(x),
        Sign => select(is_nan(x), x, cast(x.ty(), gt(x, 0)) - cast(x.ty(), lt(x, 0))),
        Signbit => is_negative(x),
        Sin => scope.rarely(angle::is_large(x), angle::sin_of_large(x), sin(x)),
        Sinh => sinh(x),
        Sqrt => sqrt(x),
        Square => x * x,
        Tan => scope.rarely(angle::is_large(x), angle::tan_of_large(x), tan(x)),
        Tanh => tanh(x),
        Trunc => trunc(x),
        Elu => select(ge(x, 0), x, expm1(x)),
        EluDerivative => select(ge(x, 0), 1, exp(x)),
        Erf => erf(x),
        HardTanh => select(gt(abs(x), 1), copysign(1, x), x),
        HardTanhDerivative => cast(x.ty(), le(abs(x), 1)),
        RoundAway => select(ge(abs(x - trunc(x)), 0.5), trunc(x) + copysign(1, x), trunc(x)),
        Sigmoid => sigmoid(x),
        SigmoidDerivative => sigmoid_derivative(x),
        Softplus => max(0, x) + log1p(&exp(-abs(x))),
        Softsign => select(is_inf(x), copysign(1, x), x / (1 + abs(x))),
        SoftsignDerivative => 1 / pow(1 + abs(x), 2),
        TanhDerivative => 4 * sigmoid_derivative(&(2 * x)),
        BitwiseInvert | LogicalNot => unreachable!("`{}` takes no floats", op.name()),
    }
}

pub(super) fn binary(scope: Scope, op: Binary, x: &Expr, y: &Expr) -> Expr {
    use Binary::*;
    match op {
        Atan2 => atan2(x, y),
        Copysign => copysign(x, y),
        FloorDivide => floor_divide(scope, x, y),
        Fmod => fmod(scope, x, y),
        Hypot => hypot(x, y),
        LogAddExp => select(eq(x, y), x + LN_2, max(x, y) + log1p(&exp(-abs(x - y)))),
        Pow => power(x, y),
        Remainder => {
            let rest = fmod(scope, x, y);
            select(eq(&rest, 0), copysign(0, y), select(opposes(&rest, y), &rest + y, &rest))
        }
        LeakyRelu => select(lt(x, 0), y * x, x),
        LeakyReluDerivative => select(ge(x, 0), 1, y),
        Stabilize => {
            let limit = -f64::from(f32::MIN_POSITIVE).ln();
            select(gt(x * y, limit), limit / y, select(lt(x * y, -limit), -limit / y, x))
        }
        _ => unreachable!("`{}` takes no floats", op.name()),
    }
}

/// An equal formula that the compiler can differentiate everywhere, if the accurate one is not.
pub(super) fn plain_unary(op: Unary, x: &Expr) -> Option<Expr> {
    let by_side = |of: fn(Expr) -> Expr| select(lt(x, 0), of(x.clone()), of(-x));
    Some(match op {
        Unary::Cos => cos(x),
        Unary::Sin => sin(x),
        Unary::Tan => tan(x),
        Unary::Expm1 => exp(x) - 1,
        Unary::Log1p => log(1 + x),
        Unary::Log2 => log(x) * LOG2_E,
        Unary::Log10 => log(x) * LOG10_E,
        Unary::Elu => select(ge(x, 0), x, exp(x) - 1),
        Unary::Sigmoid => select(lt(x, 0), 1 - 1 / (1 + exp(x)), 1 / (1 + exp(-x))),
        Unary::SigmoidDerivative => by_side(|low| exp(&low) / pow(1 + exp(low), 2)),
        Unary::Softplus => select(lt(x, 0), 0, x) + by_side(|low| log(1 + exp(low))),
        Unary::TanhDerivative => 1 - pow(tanh(x), 2),
        _ => return None,
    })
}

pub(super) fn plain_binary(op: Binary, x: &Expr, y: &Expr) -> Option<Expr> {
    Some(match op {
        Binary::Copysign => flip(&abs(x), is_negative(y)),
        Binary::FloorDivide => floor(x / y),
        Binary::Fmod => x - y * trunc(x / y),
        Binary::Remainder => x % y,
        Binary::LogAddExp => select(gt(x, y), x + log(1 + exp(y - x)), y + log(1 + exp(x - y))),
        Binary::Maximum => select(eq(x, y), (x + y) / 2, max(x, y)),
        Binary::Minimum => select(eq(x, y), (x + y) / 2, min(x, y)),
        Binary::NextAfter => x.clone(),
        Binary::Pow => pow(x, y),
        Binary::Relu => max(x, y),
        _ => return None,
    })
}

/// The compiler's power can be a place out, which would show where the true one is whole.
fn power(x: &Expr, y: &Expr) -> Expr {
    let estimate = pow(x, y);
    let is_whole = eq(floor(x), x) & eq(floor(y), y) & ge(y, 0);
    select(is_whole, round(&estimate), estimate)
}

/// C's `fmod`, which is exact: long division, by as many bits at a time as a quotient holds.
fn fmod(Scope(at): Scope, x: &Expr, y: &Expr) -> Expr {
    let (fraction_bits, steps, least_normal) =
        either(x, (23, 16, f32::MIN_POSITIVE.into()), (52, 48, f64::MIN_POSITIVE));
    let divisor = abs(y);
    let is_defined = is_finite(x) & gt(&divisor, 0);
    let state = func("rest", at, select(is_defined, abs(x), f64::NAN));
    let rest = state.at(at);
    let digits = RDom::new("digits", [(0, steps)]);
    digits.stop_when(!ge(&rest, &divisor));

    // The divisor times a power of two, which is at most that far below what is left.
    let normal = select(lt(&divisor, least_normal), &divisor * 2f64.powi(60), &divisor);
    let fraction = Expr::from_bits(unsigned(x.ty()), (1 << fraction_bits) - 1);
    let aligned = reinterpret(x.ty(), (bits(&normal) & &fraction) | (bits(&rest) & !fraction));
    let scaled = max(aligned * 2f64.powi(2 - fraction_bits), &divisor);
    let multiple = select(lt(&rest, least_normal), divisor, scaled);
    let left = fma(-trunc(&rest / &multiple), &multiple, rest);
    state.assign_over(&digits, at, select(lt(&left, 0), &left + multiple, &left));
    copysign(state.at(at), x)
}

fn opposes(rest: &Expr, divisor: &Expr) -> Expr {
    ne(rest, 0) & (lt(rest, 0) ^ lt(divisor, 0))
}

/// Python's `//`, which agrees with `%` where `floor(x / y)` would not. With an infinite
/// operand it is the quotient itself, as the standard prefers.
fn floor_divide(scope: Scope, x: &Expr, y: &Expr) -> Expr {
    let rest = fmod(scope, x, y);
    let quotient = (x - &rest) / y - cast(x.ty(), opposes(&rest, y));
    let whole = floor(&quotient) + cast(x.ty(), gt(&quotient - floor(&quotient), 0.5));
    let is_special = eq(y, 0) | is_inf(x) | is_inf(y);
    select(is_special, x / y, select(eq(quotient, 0), copysign(0, &(x / y)), whole))
}

/// Also takes half floats.
pub(super) fn next_after(x: &Expr, y: &Expr) -> Expr {
    let outwards = select(lt(x, y) ^ is_negative(x), bits(x) + 1, bits(x) - 1);
    let next = select(eq(x, 0), (bits(y) & sign_bit(y)) | 1, outwards);
    select(is_nan(x), x, select(is_nan(y) | eq(x, y), y, reinterpret(x.ty(), next)))
}
