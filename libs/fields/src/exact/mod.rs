//! The three exact filters.

mod factors;
mod irreducible;
mod order;
pub(crate) mod polynomial;
mod ramification;

pub(crate) use ramification::field_discriminant;

use crate::primes::{Prime, primes_from};
use crate::quadratic::{Decic, Number, Quadratic, Quintic};
use crate::{Counts, Error, Result, text};
use dashu_int::ops::{Gcd, SquareRootRem, UnsignedAbs};
use dashu_int::{IBig, UBig};

/// A prime that few resultants are multiples of.
const LARGE_PRIME: Prime = Prime(2_147_483_647);

pub(crate) struct Filters<'a> {
    field: &'a Quadratic,
    primes: &'a [Prime],
    /// Small prime ideals of degree 1, each with the residue of `w`.
    ideals: Vec<(Prime, u64)>,
}

impl<'a> Filters<'a> {
    pub fn new(field: &'a Quadratic, primes: &'a [Prime]) -> Filters<'a> {
        let others = primes_from(3).filter(|prime| !primes.contains(prime));
        let split = others.filter_map(|q| Some(field.split_roots(q)?.map(|root| (q, root))));
        Filters { field, primes, ideals: split.flatten().take(16).collect() }
    }

    /// Counts the filters that a quintic passes, and gives its decic if it passes all.
    pub fn apply(&self, quintic: &Quintic, counts: &mut Counts) -> Result<Option<Decic>> {
        let Some((discriminant, root)) = self.square_discriminant(quintic) else { return Ok(None) };
        counts.square += 1;
        if !irreducible::is_irreducible(self.field, quintic, &discriminant, &self.ideals) {
            return Ok(None);
        }
        counts.irreducible += 1;

        // A prime of K that divides the quintic's discriminant to an odd power ramifies. With a
        // norm that is a square, there is none exactly when the content is a square too.
        let decic = self.field.decic(quintic);
        let is_unramified = self.square_root((&discriminant.x).gcd(&discriminant.y)).is_some()
            && ramification::is_unramified_at(&decic, root).map_err(|cause| {
                Error::Refused(format!("cannot decide {}: {cause}", text::polynomial(&decic)))
            })?;
        counts.found += u64::from(is_unramified);
        Ok(is_unramified.then_some(decic))
    }

    /// The first filter. Gives the quintic's discriminant, and the square root of the part of its
    /// norm that is prime to the unit's primes.
    ///
    /// The decic's discriminant is that norm, times the field's, times the square of a rational
    /// that is 0 only if the quintic and its conjugate share a root.
    pub fn square_discriminant(&self, quintic: &Quintic) -> Option<(Number<IBig>, UBig)> {
        if quintic.iter().all(|a| a.y == 0) {
            return None;
        }
        let discriminant = discriminant(self.field, quintic);
        let Number { x, y } = &discriminant;
        let norm = x * (x + y * self.field.t) + y * y * self.field.n;
        let root = self.square_root(norm.unsigned_abs())?;

        let rational = LARGE_PRIME.polynomial(quintic.iter().rev().map(|a| a.x).chain([1]));
        let irrational = LARGE_PRIME.polynomial(quintic.iter().rev().map(|a| a.y));
        let is_coprime = LARGE_PRIME.gcd(&rational, &irrational).len() == 1
            || !polynomial::discriminant(&self.field.decic(quintic)).is_zero();
        is_coprime.then_some((discriminant, root))
    }

    /// Of what is left without the unit's primes, if that is a square other than 0.
    fn square_root(&self, mut n: UBig) -> Option<UBig> {
        for prime in self.primes {
            n.remove(&prime.0.into())?;
        }
        let (root, rest) = n.sqrt_rem();
        rest.is_zero().then_some(root)
    }
}

/// The Bezout matrix of the two partial derivatives of the quintic, as a binary form, has 125
/// times the discriminant as its determinant.
fn discriminant(field: &Quadratic, &[a1, a2, a3, a4, a5]: &Quintic) -> Number<IBig> {
    let by_x = [Number::ONE * 5, a1 * 4, a2 * 3, a3 * 2, a4].map(Number::widen);
    let by_y = [a1, a2 * 2, a3 * 3, a4 * 4, a5 * 5].map(Number::widen);
    let cross = |i: usize, j: usize| {
        field.product::<i128>(&by_x[i], &by_y[j]) - field.product::<i128>(&by_x[j], &by_y[i])
    };
    let matrix = [0, 1, 2, 3].map(|row: usize| {
        [0, 1, 2, 3].map(|column: usize| {
            let (low, high) = (row.min(column), row.max(column) + 1);
            let terms = (0..=low.min(4 - high)).map(|k| cross(low - k, high + k));
            terms.fold(Number::default(), |sum, term| sum + term).widen::<IBig>()
        })
    });
    let times = |a: &Number<IBig>, b: &Number<IBig>| field.product::<IBig>(a, b);
    let minor = |row: usize, left: usize, right: usize| {
        let (upper, lower) = (&matrix[row], &matrix[row + 1]);
        times(&upper[left], &lower[right]) - times(&upper[right], &lower[left])
    };
    let even_orders =
        [[0, 1, 2, 3], [0, 2, 3, 1], [0, 3, 1, 2], [1, 2, 0, 3], [1, 3, 2, 0], [2, 3, 0, 1]];
    let terms = even_orders.into_iter().map(|[a, b, c, d]| times(&minor(0, a, b), &minor(2, c, d)));
    let Number { x, y } = terms.fold(Number::default(), |sum, term| sum + term);
    Number { x: x / 125, y: y / 125 }
}

#[cfg(test)]
mod tests;
