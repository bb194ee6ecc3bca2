//! The hyperbolic functions and their inverses.

use super::coefficients::SINH;
use super::float::{Float, two_to};
use crate::{Expr, abs, gt, lt, min, select, sqrt};
use std::f64::consts::LN_2;

impl Float {
    pub fn sinh(self, x: &Expr) -> Expr {
        let a = abs(x);
        let half = self.scaled_exp(&a, None, -1);
        let near = self.odd(&SINH, &a, &(&a * &a));
        self.signed_like(x, select(lt(a, 1), near, &half - 0.25 / &half))
    }

    pub fn cosh(self, x: &Expr) -> Expr {
        let half = self.scaled_exp(&abs(x), None, -1);
        &half + 0.25 / &half
    }

    pub fn tanh(self, x: &Expr) -> Expr {
        // From here on the result rounds to 1.
        let a = min(self.either(10.0, 20.0), abs(x));
        let grown = self.expm1(&(&a + &a));
        self.signed_like(x, &grown / (&grown + 2))
    }

    pub fn asinh(self, x: &Expr) -> Expr {
        let a = abs(x);
        let square = &a * &a;
        let excess = &a + &square / (sqrt(&square + 1) + 1);
        self.signed_like(x, self.log1p_or_log_of_double(excess, &a))
    }

    pub fn acosh(self, x: &Expr) -> Expr {
        let above = x - 1;
        let excess = &above + sqrt(self.mul_add(&above, &above, &above + &above));
        select(lt(x, 1), f64::NAN, self.log1p_or_log_of_double(excess, x))
    }

    /// `log(1 + excess)`, where `excess` tends to `2x` and may have overflowed on the way.
    fn log1p_or_log_of_double(self, excess: Expr, x: &Expr) -> Expr {
        let large = gt(x, two_to(self.fraction_bits()));
        self.log1p(&select(&large, x, excess)) + select(large, self.constant(LN_2), 0)
    }

    pub fn atanh(self, x: &Expr) -> Expr {
        let a = abs(x);
        self.signed_like(x, self.log1p(&((&a + &a) / (1 - &a))) * 0.5)
    }
}
