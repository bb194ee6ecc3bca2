//! The pieces that every formula is made of, for either width of float.

use crate::{Expr, Type, cast, fma, max, min, reinterpret};

/// Coefficients for `f32` and for `f64`, constant term first.
pub struct Polynomial {
    pub single: &'static [f64],
    pub double: &'static [f64],
}

/// The type that a formula computes in, and whether it has fused multiply-adds.
#[derive(Clone, Copy)]
pub struct Float {
    pub ty: Type,
    pub fused: bool,
}

impl Float {
    pub fn either<T>(self, single: T, double: T) -> T {
        if self.ty == Type::F32 { single } else { double }
    }

    pub fn constant(self, value: f64) -> Expr {
        cast(self.ty, value)
    }

    /// The stored bits of the significand.
    pub fn fraction_bits(self) -> i32 {
        self.either(23, 52)
    }

    pub fn bias(self) -> i32 {
        self.either(127, 1023)
    }

    pub fn bits(self, x: impl Into<Expr>) -> Expr {
        reinterpret(self.either(Type::U32, Type::U64), x)
    }

    pub fn with_bits(self, bits: Expr) -> Expr {
        reinterpret(self.ty, bits)
    }

    pub fn sign_bit(self, x: &Expr) -> Expr {
        self.bits(x) & self.bits(self.constant(-0.0))
    }

    /// Negates `value` where `sign`, which holds no other bit, has the sign bit.
    pub fn flip(self, value: Expr, sign: Expr) -> Expr {
        self.with_bits(self.bits(value) ^ sign)
    }

    /// Extends a function of `|x|` to an odd function of `x`.
    pub fn signed_like(self, x: &Expr, value: Expr) -> Expr {
        self.flip(value, self.sign_bit(x))
    }

    /// A clamp that lets NaN through.
    pub fn limit(self, x: impl Into<Expr>, low: f64, high: f64) -> Expr {
        max(low, min(high, x))
    }

    /// `a * b + c`.
    pub fn mul_add(self, a: impl Into<Expr>, b: impl Into<Expr>, c: impl Into<Expr>) -> Expr {
        let [a, b, c] = [a.into(), b.into(), c.into()].map(|x| cast(self.ty, x));
        if self.fused { fma(a, b, c) } else { a * b + c }
    }

    /// Rounds `x * scale` to a whole number by adding one so large that no fraction is left.
    /// Gives that number, and bits whose lowest hold it plus `offset`.
    pub fn nearest(self, x: &Expr, scale: f64, offset: i32) -> (Expr, Expr) {
        let large = 1.5 * two_to(self.fraction_bits()) + f64::from(offset);
        let sum = self.mul_add(x, scale, large);
        (&sum - large, self.bits(sum))
    }

    /// The power of two whose biased exponent is in the lowest of these bits.
    pub fn with_exponent(self, biased: Expr) -> Expr {
        self.with_bits(biased << self.fraction_bits())
    }

    pub fn polynomial(self, polynomial: &Polynomial, x: &Expr) -> Expr {
        let coefficients = self.either(polynomial.single, polynomial.double).iter().rev();
        let terms = coefficients.map(|&coefficient| self.constant(coefficient));
        terms.reduce(|sum, term| self.mul_add(sum, x, term)).expect("a polynomial has a term")
    }

    /// `x + x^2 P(x)`.
    pub fn beyond_linear(self, polynomial: &Polynomial, x: &Expr) -> Expr {
        self.mul_add(x * x, self.polynomial(polynomial, x), x)
    }

    /// `x + x^3 P(x^2)`, given `x` and its square.
    pub fn odd(self, polynomial: &Polynomial, x: &Expr, square: &Expr) -> Expr {
        self.mul_add(x * square, self.polynomial(polynomial, square), x)
    }
}

/// Exact, for the exponent of any normal `f64`.
pub fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
