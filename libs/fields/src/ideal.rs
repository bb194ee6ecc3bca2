//! Ideals of the quadratic field, as lattices.

use crate::primes::Prime;
use crate::quadratic::{Number, Quadratic};

/// Within these, doubles place the ellipses of the enumeration to a small part of a step.
const MAX_WIDTH: i128 = 1_000_000_000;
const MAX_SKEW: i128 = 1_000_000;

/// The Hermite basis `(m11, 0)`, `(m12, m22)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ideal {
    pub m11: i64,
    pub m12: i64,
    pub m22: i64,
}

impl Ideal {
    pub const WHOLE: Ideal = Ideal { m11: 1, m12: 0, m22: 1 };

    /// The ideal of a prime and one other number, if it is a prime ideal.
    pub fn prime(field: &Quadratic, prime: Prime, generator: Number) -> Option<Ideal> {
        let (p, roots) = (prime.0 as i64, field.roots_modulo(prime));
        if generator.x % p == 0 && generator.y % p == 0 {
            return roots.is_empty().then_some(Ideal { m11: p, m12: 0, m22: p });
        }
        let root = roots.into_iter().find(|&root| generator.residue(prime, root) == 0)?;
        Some(Ideal { m11: p, m12: (p - root as i64) % p, m22: 1 })
    }

    pub fn basis(self) -> [Number; 2] {
        [Number { x: self.m11, y: 0 }, Number { x: self.m12, y: self.m22 }]
    }

    pub fn norm(self) -> i64 {
        self.m11 * self.m22
    }

    /// The product, unless it is too large to search with.
    pub fn times(self, other: Ideal, field: &Quadratic) -> Option<Ideal> {
        let multiple = i128::from(self.m11) * i128::from(other.m11);
        let (mut m11, mut second) = (multiple, Number::<i128>::default());
        for (a, b) in self.basis().into_iter().flat_map(|a| other.basis().map(|b| (a, b))) {
            let mut rest = field.product::<i128>(&a.widen(), &b.widen());
            while rest.y != 0 {
                rest.x %= multiple;
                let steps = second.y / rest.y;
                let next = Number { x: second.x - steps * rest.x, y: second.y - steps * rest.y };
                (second, rest) = (rest, next);
            }
            while rest.x != 0 {
                (m11, rest.x) = (rest.x.abs(), m11 % rest.x);
            }
        }
        let (m12, m22) = ((second.x * second.y.signum()).rem_euclid(m11), second.y.abs());
        let fits = m11 <= MAX_WIDTH && m11 <= MAX_SKEW * m22;
        fits.then_some(Ideal { m11: m11 as i64, m12: m12 as i64, m22: m22 as i64 })
    }

    /// The member of a class with `x` below `m11` and `y` below `m22`, and neither negative.
    pub fn reduce(self, a: Number) -> Number {
        let x = a.x - a.y.div_euclid(self.m22) * self.m12;
        Number { x: x.rem_euclid(self.m11), y: a.y.rem_euclid(self.m22) }
    }

    /// One member of each class.
    pub fn residues(self) -> impl Iterator<Item = Number> + Clone {
        (0..self.m22).flat_map(move |y| (0..self.m11).map(move |x| Number { x, y }))
    }
}
