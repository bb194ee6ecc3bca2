//! `exp` and `erf`: `exp(x) = 2^n exp(r)`, where `r = x - n ln(2)` is small.

use super::coefficients::{ERF, ERF_TAIL, EXP, FAST_EXP};
use super::float::Float;
use crate::{Expr, abs, lt, min, select};
use std::f64::consts::{LN_2, LOG2_E};

impl Float {
    /// `ln(2)` in two parts, the first so short that its product with any exponent is exact.
    pub fn ln2_parts(self) -> (f64, f64) {
        self.either(
            (0.693_145_751_953_125, 1.428_606_820_309_417_3e-6),
            (0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10),
        )
    }

    /// `r`, and bits whose lowest hold `n + offset`.
    fn reduce_by_ln2(self, x: &Expr, offset: i32) -> (Expr, Expr) {
        let (n, exponent) = self.nearest(x, LOG2_E, offset);
        let (high, low) = self.ln2_parts();
        (self.mul_add(&n, -low, self.mul_add(&n, -high, x)), exponent)
    }

    pub fn exp(self, x: &Expr) -> Expr {
        self.scaled_exp(x, None, 0)
    }

    /// `2^doublings exp(x + correction)`, where the correction is below the last place of `x`.
    pub fn scaled_exp(self, x: &Expr, correction: Option<Expr>, doublings: i32) -> Expr {
        // Past these limits the result is zero or infinity.
        let x = self.limit(x, self.either(-105.0, -746.0), self.either(90.0, 711.0));
        let (mut r, exponents) = self.reduce_by_ln2(&x, 2 * self.bias() + doublings);
        if let Some(correction) = correction {
            r += correction;
        }
        let near_one = self.mul_add(self.mul_add(self.polynomial(&EXP, &r), &r, 1), &r, 1);
        // 2^n may not be a float, so it is applied in halves. That rounds subnormals once.
        let half = &exponents >> 1;
        near_one * self.with_exponent(exponents - &half) * self.with_exponent(half)
    }

    /// `exp(x) - 1`, where `x` is not negative and the result is finite.
    pub fn expm1(self, x: &Expr) -> Expr {
        let (r, exponent) = self.reduce_by_ln2(x, self.bias());
        let scale = self.with_exponent(exponent);
        self.mul_add(&scale, self.beyond_linear(&EXP, &r), &scale - 1)
    }

    pub fn fast_exp(self, x: &Expr) -> Expr {
        // At these limits the biased exponent is that of zero, and that of infinity.
        let x = self.limit(x, -88.0, 89.0);
        let (n, exponent) = self.nearest(&x, LOG2_E, self.bias());
        let r = self.mul_add(n, -LN_2, x);
        self.mul_add(self.polynomial(&FAST_EXP, &r), r, 1) * self.with_exponent(exponent)
    }

    pub fn erf(self, x: &Expr) -> Expr {
        // From here on the result rounds to 1.
        let a = min(self.either(4.0, 6.0), abs(x));
        let near = self.mul_add(&a, self.polynomial(&ERF, &(&a * &a)), &a);
        let far = 1 - self.exp(&self.polynomial(&ERF_TAIL, &(&a - 1)));
        self.signed_like(x, select(lt(a, 1), near, far))
    }
}
