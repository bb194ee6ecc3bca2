//! Numbers of twice the precision, as a rounded value and its error.

use super::float::Float;
use crate::{Expr, fma};

/// Stands for `high + low`.
pub struct Pair {
    pub high: Expr,
    pub low: Expr,
}

impl Pair {
    /// The exact sum, provided that `large` is zero or has no smaller an exponent than `small`.
    pub fn sum(large: &Expr, small: &Expr) -> Pair {
        let high = large + small;
        Pair { low: large - &high + small, high }
    }
}

impl Float {
    /// The product, and what rounding it lost.
    pub fn product(self, a: &Expr, b: &Expr) -> Pair {
        let high = a * b;
        if self.fused {
            return Pair { low: fma(a, b, -&high), high };
        }
        let (a, b) = (self.halves(a), self.halves(b));
        let low = &a.high * &b.high - &high + &a.high * &b.low + &a.low * &b.high + a.low * b.low;
        Pair { high, low }
    }

    /// `c - a * b`, as if rounded once when the two nearly cancel.
    pub fn minus_product(self, c: &Expr, a: &Expr, b: &Expr) -> Expr {
        if self.fused {
            return fma(a, -b, c);
        }
        let product = self.product(a, b);
        c - product.high - product.low
    }

    /// Two parts short enough that products of parts are exact. A mask, unlike the usual
    /// multiplication, cannot overflow.
    fn halves(self, x: &Expr) -> Pair {
        let dropped = self.either(12, 27);
        let high = self.with_bits(self.bits(x) >> dropped << dropped);
        Pair { low: x - &high, high }
    }
}
