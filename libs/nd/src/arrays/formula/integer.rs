//! Operations on integers and `bool`. Division by zero gives 0, as in NumPy.

use super::{Binary, Scope, Unary, unsigned};
use oxyhalide::{Expr, RDom, abs, cast, eq, func, gt, lt, mod_round_to_zero, ne, select};

pub(super) fn unary(op: Unary, x: &Expr) -> Expr {
    use Unary::*;
    match op {
        Abs if x.ty().is_int() => abs(x),
        BitwiseInvert | LogicalNot => !x,
        Imag | IsInf | IsNan => false.into(),
        IsFinite => true.into(),
        Negative => -x,
        Sign => cast(x.ty(), gt(x, 0)) - cast(x.ty(), lt(x, 0)),
        Square => x * x,
        // The others change no whole number.
        _ => x.clone(),
    }
}

pub(super) fn binary(scope: Scope, op: Binary, x: &Expr, y: &Expr) -> Expr {
    // The compiler's division leaves a remainder that is never negative.
    let overshoots = || lt(y, 0) & ne(x % y, 0);
    match op {
        Binary::BitwiseLeftShift => x << cast(unsigned(y.ty()), y),
        Binary::BitwiseRightShift => x >> cast(unsigned(y.ty()), y),
        Binary::FloorDivide => x / y - cast(x.ty(), overshoots()),
        Binary::Remainder => x % y + select(overshoots(), y, 0),
        Binary::Fmod => mod_round_to_zero(x, y),
        Binary::Pow => power(scope, x, y),
        _ => unreachable!("`{}` takes no integers", op.name()),
    }
}

/// A negative exponent gives the whole part of the true power.
fn power(Scope(at): Scope, x: &Expr, y: &Expr) -> Expr {
    let state = func("power", at, (cast(x.ty(), 1), x, abs(y)));
    let [product, base, exponent] = state.unpack(at);
    let bits = RDom::new("bits", [(0, y.ty().bits() as i32)]);
    bits.stop_when(eq(&exponent, 0));
    let product = select(eq(&exponent & 1, 1), &product * &base, product);
    state.assign_over(&bits, at, (product, &base * &base, exponent >> 1));
    let [product, _, _] = state.unpack(at);
    select(lt(y, 0) & ne(abs(x), 1), 0, product)
}
