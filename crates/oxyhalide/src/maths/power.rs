//! Powers and roots. `pow` and `hypot` have the special cases of C's.

use super::float::{Float, two_to};
use crate::{Expr, Type, abs, eq, floor, gt, is_inf, lt, max, ne, select, sqrt};

impl Float {
    pub fn pow(self, x: &Expr, y: &Expr) -> Expr {
        // The logarithm's error is multiplied by up to the greatest exponent, so it needs more bits.
        let is_gentle = self.ty == Type::F32 && y.as_float().is_some_and(|y| y.abs() <= 4.0);
        let log = if is_gentle { self.unrounded_log(&abs(x)) } else { self.extended_log(&abs(x)) };
        let product = self.product(y, &log.high);
        let correction = self.mul_add(y, log.low, product.low);
        let correction = select(lt(abs(&product.high), 1000), correction, 0);
        let magnitude = self.scaled_exp(&product.high, Some(correction), 0);
        let magnitude = select(eq(abs(x), 1) | eq(y, 0), 1, magnitude);

        let whole = eq(floor(y), y);
        let odd = &whole & ne(floor(y * 0.5), y * 0.5);
        let signed = select(odd, self.signed_like(x, magnitude.clone()), magnitude);
        select(lt(x, 0) & !is_inf(x) & !whole, f64::NAN, signed)
    }

    pub fn fast_pow(self, x: &Expr, y: &Expr) -> Expr {
        select(eq(y, 0) | eq(x, 1), 1, self.fast_exp(&(y * self.fast_log(x))))
    }

    /// Halving the exponent gives a rough root, and a quadratic in `x` times its square corrects it.
    pub fn fast_inverse_sqrt(self, x: &Expr) -> Expr {
        let rough = self.with_bits(0x5F20_0000 - (self.bits(x) >> 1));
        let square = x * &rough * &rough;
        let slope = self.mul_add(&square, 0.663_153_529_167_175_3, -1.760_929_584_503_173_8);
        self.mul_add(slope, square, 2.102_355_480_194_092) * rough
    }

    pub fn hypot(self, x: &Expr, y: &Expr) -> Expr {
        // Scaling by a power of two is exact, and keeps the larger square normal and finite.
        let (limit, step) = self.either((50, 90), (500, 700));
        let larger = max(abs(x), abs(y));
        let (large, small) = (gt(&larger, two_to(limit)), lt(larger, two_to(-limit)));
        let scale = |step: i32| {
            select(&large, two_to(-step), select(&small, two_to(step), self.constant(1.0)))
        };
        let (a, b) = (x * scale(step), y * scale(step));
        let length = sqrt(self.mul_add(&a, &a, &b * &b)) * scale(-step);
        select(is_inf(x) | is_inf(y), f64::INFINITY, length)
    }
}
