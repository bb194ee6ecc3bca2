//! The circular functions and their inverses.

use super::coefficients::{ASIN, ATAN, SIN, TAN};
use super::float::Float;
use crate::{Expr, abs, eq, gt, lt, max, min, ne, select, sqrt};
use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, PI};

impl Float {
    /// Floats that add up to π.
    fn pi_parts(self) -> [f64; 3] {
        self.either(
            [PI, -8.742_277_657_347_586e-8, -3.430_249_020_011_763_7e-15],
            [PI, 1.224_646_799_147_353_2e-16, -2.994_769_809_718_339_7e-33],
        )
    }

    /// `x - n π`, to full relative precision even when little is left.
    fn minus_multiple_of_pi(self, x: &Expr, n: &Expr) -> Expr {
        let [first, second, third] = self.pi_parts();
        let r = self.minus_product(x, n, &self.constant(first));
        self.mul_add(n, -third, self.minus_product(&r, n, &self.constant(second)))
    }

    /// The lowest of these bits, as a sign bit.
    fn sign_of_parity(self, bits: Expr) -> Expr {
        bits << self.either(31, 63)
    }

    /// The half-integer nearest to `x / π`, and the sign of `sin(x)`.
    fn nearest_half(self, x: &Expr) -> (Expr, Expr) {
        let (n, bits) = self.nearest(&self.mul_add(x, FRAC_1_PI, -0.5), 1.0, 0);
        (n + 0.5, self.sign_of_parity(bits))
    }

    /// The clamp is for arguments too large to reduce.
    fn sin_of_reduced(self, r: &Expr) -> Expr {
        self.limit(self.odd(&SIN, r, &(r * r)), -1.0, 1.0)
    }

    pub fn sin(self, x: &Expr) -> Expr {
        let a = abs(x);
        let (n, bits) = self.nearest(&a, FRAC_1_PI, 0);
        let sign = self.sign_of_parity(bits) ^ self.sign_bit(x);
        self.flip(self.sin_of_reduced(&self.minus_multiple_of_pi(&a, &n)), sign)
    }

    pub fn cos(self, x: &Expr) -> Expr {
        let a = abs(x);
        let (n, sign) = self.nearest_half(&a);
        self.flip(self.sin_of_reduced(&self.minus_multiple_of_pi(&-a, &-n)), sign)
    }

    pub fn tan(self, x: &Expr) -> Expr {
        let a = abs(x);
        let (quarters, bits) = self.nearest(&a, FRAC_2_PI, 0);
        let r = self.limit(self.minus_multiple_of_pi(&a, &(quarters * 0.5)), -1.0, 1.0);
        let tangent = self.odd(&TAN, &r, &(&r * &r));
        self.signed_like(x, select(eq(bits & 1, 0), &tangent, -1 / &tangent))
    }

    /// `sin(x - n π)`, with a short reduction that leaves a small absolute error.
    fn fast_sin_beyond(self, x: &Expr, n: &Expr) -> Expr {
        const SHORT_PI: f64 = 3.140_625;
        let r = self.mul_add(n, SHORT_PI - PI, self.mul_add(n, -SHORT_PI, x));
        let square = &r * &r;
        self.mul_add(self.polynomial(&SIN, &square), square, 1) * r
    }

    pub fn fast_sin(self, x: &Expr) -> Expr {
        let (n, bits) = self.nearest(x, FRAC_1_PI, 0);
        self.flip(self.fast_sin_beyond(x, &n), self.sign_of_parity(bits))
    }

    pub fn fast_cos(self, x: &Expr) -> Expr {
        let (n, sign) = self.nearest_half(x);
        self.flip(self.fast_sin_beyond(&-x, &-n), sign)
    }

    /// Whether `a` is past a half, and `asin(a)` if it is not, or `acos(a) / 2` if it is.
    fn folded_asin(self, a: &Expr) -> (Expr, Expr) {
        let far = gt(a, 0.5);
        let square = select(&far, self.mul_add(a, -0.5, 0.5), a * a);
        let angle = self.odd(&ASIN, &select(&far, sqrt(&square), a), &square);
        (far, angle)
    }

    pub fn asin(self, x: &Expr) -> Expr {
        let (far, angle) = self.folded_asin(&abs(x));
        self.signed_like(x, select(far, self.mul_add(&angle, -2, FRAC_PI_2), angle))
    }

    pub fn acos(self, x: &Expr) -> Expr {
        let (far, angle) = self.folded_asin(&abs(x));
        let angle = self.signed_like(x, angle);
        let from_end = self.mul_add(&angle, 2, select(lt(x, 0), self.constant(PI), 0));
        select(far, from_end, FRAC_PI_2 - angle)
    }

    /// `atan(ratio)`, or `atan(1 / ratio)` where it is `steep`, for a ratio from 0 to 1.
    fn quadrant_atan(self, ratio: &Expr, steep: Expr) -> Expr {
        let angle = self.odd(&ATAN, ratio, &(ratio * ratio));
        select(steep, FRAC_PI_2 - &angle, angle)
    }

    pub fn atan(self, x: &Expr) -> Expr {
        let a = abs(x);
        self.signed_like(x, self.quadrant_atan(&(min(1, &a) / max(1, &a)), gt(a, 1)))
    }

    pub fn atan2(self, y: &Expr, x: &Expr) -> Expr {
        let (rise, run) = (abs(y), abs(x));
        // The orders make NaN in either reach the ratio.
        let ratio = min(&run, &rise) / max(&rise, &run);
        // Two zeros or two infinities have no quotient.
        let diagonal = select(eq(&run, 0), self.constant(0.0), 1);
        let angle = self.quadrant_atan(&select(eq(&rise, &run), diagonal, ratio), gt(rise, run));
        self.signed_like(y, select(ne(self.sign_bit(x), 0), PI - &angle, angle))
    }
}
