//! Exact arithmetic on integers that are held in floats.

use oxyhalide::prelude::*;

/// Adding this to a small number leaves no bits for its fraction.
pub(crate) fn shifter(ty: Type) -> f64 {
    1.5 * 2f64.powi(if ty == Type::F32 { 23 } else { 52 })
}

/// The nearest integer. Unlike `round`, it is two additions on every processor.
pub(crate) fn nearest(value: Expr) -> Expr {
    let shifter = shifter(value.ty());
    (value + shifter) - shifter
}

/// The low 32 bits of the nearest integer, without the checks of a cast.
pub(crate) fn low_bits(value: Expr) -> Expr {
    let (ty, word) = (value.ty(), if value.ty() == Type::F32 { Type::U32 } else { Type::U64 });
    u32(reinterpret(word, value + shifter(ty)))
}

/// An odd prime, with its reciprocal.
pub(crate) struct Modulus {
    pub prime: Expr,
    pub inverse: Expr,
}

impl Modulus {
    /// The residue of least size.
    pub fn reduce(&self, value: Expr) -> Expr {
        &value - nearest(&value * &self.inverse) * &self.prime
    }

    /// 125 times the discriminant of a monic quintic with reduced coefficients: the determinant
    /// of the Bezout matrix of its two partial derivatives as a binary form.
    pub fn discriminant(&self, [a1, a2, a3, a4, a5]: [Expr; 5]) -> Expr {
        let by_x = [f64(5.0), &a1 * 4, &a2 * 3, &a3 * 2, a4.clone()];
        let by_y = [a1, a2 * 2, a3 * 3, a4 * 4, a5 * 5];
        let entry = |row: usize, column: usize| {
            let (low, high) = (row.min(column), row.max(column) + 1);
            let terms = (0..=low.min(4 - high))
                .map(|k| &by_x[low - k] * &by_y[high + k] - &by_x[high + k] * &by_y[low - k]);
            self.reduce(total(terms))
        };
        let minor = |row: usize, left: usize, right: usize| {
            entry(row, left) * entry(row + 1, right) - entry(row, right) * entry(row + 1, left)
        };
        let even_orders =
            [[0, 1, 2, 3], [0, 2, 3, 1], [0, 3, 1, 2], [1, 2, 0, 3], [1, 3, 2, 0], [2, 3, 0, 1]];
        self.reduce(total(even_orders.map(|[a, b, c, d]| minor(0, a, b) * minor(2, c, d))))
    }
}

pub(crate) fn total(terms: impl IntoIterator<Item = Expr>) -> Expr {
    terms.into_iter().reduce(|sum, term| sum + term).unwrap_or_else(|| f64(0.0))
}
