//! Logarithms: `log(x) = e ln(2) + log(1 + f)`, where `x = 2^e (1 + f)` and `f` is small.

use super::coefficients::{ATANH, ATANH_TAIL, FAST_LOG, LOG};
use super::float::{Float, two_to};
use super::pair::Pair;
use crate::{Expr, Type, cast, eq, le, lt, select};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

const INFINITY: f64 = f64::INFINITY;

impl Float {
    /// `e` and `f` of a positive, finite `x`.
    fn decompose(self, x: &Expr) -> (Expr, Expr) {
        let places = self.fraction_bits();
        let subnormal = lt(x, two_to(1 - self.bias()));
        let normal = select(&subnormal, x * two_to(places), x);
        let origin = self.constant(FRAC_1_SQRT_2);
        let origin = select(subnormal, self.constant(FRAC_1_SQRT_2 * two_to(places)), origin);
        self.decompose_normal(&normal, origin)
    }

    /// As [`Float::decompose`], with `e` counted from `origin`: `sqrt(1/2)` times a power of two.
    fn decompose_normal(self, x: &Expr, origin: Expr) -> (Expr, Expr) {
        let distance = self.bits(x) - self.bits(origin);
        // Only 32-bit lanes have a signed shift and a conversion on every processor.
        let below_top = self.either(0, 32);
        let e = crate::i32(&distance >> below_top) >> (self.fraction_bits() - below_top);
        let fraction = distance & Expr::int_literal((1 << self.fraction_bits()) - 1);
        (cast(self.ty, e), self.with_bits(fraction + self.bits(self.constant(FRAC_1_SQRT_2))) - 1)
    }

    /// `ordinary` if `x` is positive and finite, and otherwise its logarithm.
    fn with_special_cases(self, x: &Expr, ordinary: Expr) -> Expr {
        let not_positive = select(eq(x, 0), self.constant(-INFINITY), f64::NAN);
        select(le(x, 0), not_positive, select(lt(x, INFINITY), ordinary, x))
    }

    pub fn log(self, x: &Expr) -> Expr {
        let (e, f) = self.decompose(x);
        let log = if self.ty == Type::F32 {
            self.mul_add(e, LN_2, self.beyond_linear(&LOG, &f))
        } else {
            // log(1 + f) = 2 atanh(s), and 2s = f - sf keeps the error of s out of the first term.
            let s = &f / (&f + 2);
            let square = &s * &s;
            let rest = self.mul_add(&square * 2, self.polynomial(&ATANH, &square), -&f);
            let (high, low) = self.ln2_parts();
            self.mul_add(&e, high, self.mul_add(s, rest, &e * low) + f)
        };
        self.with_special_cases(x, log)
    }

    /// `log(1 + x)`, also where `x` is tiny.
    pub fn log1p(self, x: &Expr) -> Expr {
        let sum = x + 1;
        let lost = (x - (&sum - 1)) / &sum;
        self.log(&sum) + select(lt(sum, INFINITY), lost, 0)
    }

    /// `log` of an `f32` without its last rounding, which is enough for a small exponent.
    pub fn unrounded_log(self, x: &Expr) -> Pair {
        let ((e, f), (high, low)) = (self.decompose(x), self.ln2_parts());
        let linear = Pair::sum(&(&e * high), &f);
        let rest =
            self.mul_add(&f * &f, self.polynomial(&LOG, &f), self.mul_add(e, low, linear.low));
        let total = Pair::sum(&linear.high, &rest);
        Pair { high: self.with_special_cases(x, total.high), low: total.low }
    }

    /// The logarithm to some 12 more bits. `low` means nothing unless `high` is finite.
    pub fn extended_log(self, x: &Expr) -> Pair {
        let (e, f) = self.decompose(x);
        // log(1 + f) = 2s + 2s^3 / 3 + 2s^5 P(s^2), where s = f / (2 + f).
        let divisor = Pair::sum(&self.constant(2.0), &f);
        let reciprocal = 1 / &divisor.high;
        let s = &f * &reciprocal;
        let remainder = self.minus_product(&f, &s, &divisor.high);
        let s_low = self.mul_add(-&s, divisor.low, remainder) * reciprocal;

        let square = self.product(&s, &s);
        let cube = self.product(&square.high, &s);
        let cube_low = self.mul_add(square.low, &s, cube.low);
        let second = self.product(&cube.high, &self.constant(2.0 / 3.0));
        let two_thirds_low = self.either(-two_to(-24), two_to(-53)) / 3.0;
        let tail = self.polynomial(&ATANH_TAIL, &square.high) * 2;
        let tail = self.mul_add(tail, &square.high, two_thirds_low);
        let small = self.mul_add(tail, &cube.high, self.mul_add(cube_low, 2.0 / 3.0, second.low));
        // The series has slope 2 + 2s^2 + 2s^4 and so on.
        let slope = self.mul_add(self.mul_add(&square.high, 2, 2), &square.high, 2);
        let small = self.mul_add(s_low, slope, small);

        let (high, low) = self.ln2_parts();
        let series = Pair::sum(&(s * 2), &second.high);
        let total = Pair::sum(&(&e * high), &series.high);
        let rest = self.mul_add(e, low, small + series.low) + total.low;
        let total = Pair::sum(&total.high, &rest);
        Pair { high: self.with_special_cases(x, total.high), low: total.low }
    }

    /// Subnormals count as zero.
    pub fn fast_log(self, x: &Expr) -> Expr {
        let (e, f) = self.decompose_normal(x, self.constant(FRAC_1_SQRT_2));
        let log = self.mul_add(e, LN_2, self.beyond_linear(&FAST_LOG, &f));
        let below = select(lt(x, 0), self.constant(f64::NAN), -INFINITY);
        select(lt(x, f32::MIN_POSITIVE), below, select(lt(x, INFINITY), log, x))
    }
}
