//! How much work a congruence vector is.
//!
//! The region of `a_k` grows like the k-th power of the bound, so each loop has about
//! `factor * bound^k / covolume` points. The factors and costs are fitted to production units.

use crate::ideal::Ideal;
use crate::quadratic::{Number, Quadratic};
use std::iter::Sum;
use std::ops::Mul;

/// Nanoseconds on one core of Zen 3.
const PER_VECTOR: f64 = 2000.0;
const PER_GROUP: f64 = 600.0;
const PER_BLOCK: f64 = 120.0;
const PER_ROW: f64 = 5.0;
/// With every pattern, and with none.
const PER_POINT: [f64; 2] = [0.15, 80.0];

/// The mean number of points that each loop keeps.
#[derive(Clone, Copy)]
pub(crate) struct Density {
    pub a5: f64,
    pub a2: f64,
    pub a3: f64,
    pub a4: f64,
    /// The rows that `a4` has.
    pub rows: f64,
}

impl Density {
    pub fn new(field: &Quadratic, modulus: Ideal, bound: f64, a1: Number) -> Density {
        let root = (field.discriminant().abs() as f64).sqrt();
        let factors = match field.is_real() {
            true => [0.5, 0.08, 0.003, 6e-5],
            false => [0.37, 0.06, 0.003, 6.3e-5],
        };
        let points =
            |k: usize| factors[k - 2] * bound.powi(k as i32) / root / modulus.norm() as f64;
        // What `a1` adds to the bound, the higher power sums mostly take away again.
        let a4 = points(4) * (1.0 - 0.14 * field.gram(a1, a1) as f64 / bound).max(0.1).powi(14);
        let rows = a4.sqrt();
        Density { a5: points(5), a2: points(2), a3: points(3), a4, rows }
    }

    /// The time for one `a5` and one `a2`.
    pub fn group_seconds(&self) -> f64 {
        // Larger sheets repay more patterns.
        let sheet = self.a4 * self.a3.max(self.a5);
        let per_point = (PER_POINT[0] + 4000.0 / sheet.powf(0.65)).min(PER_POINT[1]);
        1e-9 * (PER_GROUP + self.a3 * (PER_BLOCK + self.rows * PER_ROW + self.a4 * per_point))
    }

    /// For a whole vector whose `a1` is not 0.
    pub fn work(&self) -> Work {
        let groups = self.a5 * self.a2;
        Work {
            polynomials: groups * self.a3 * self.a4,
            seconds: 1e-9 * PER_VECTOR + groups * self.group_seconds(),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub polynomials: f64,
    pub seconds: f64,
}

impl Mul<f64> for Work {
    type Output = Work;
    fn mul(self, factor: f64) -> Work {
        Work { polynomials: self.polynomials * factor, seconds: self.seconds * factor }
    }
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Work>>(works: I) -> Work {
        works.fold(Work::default(), |a, b| Work {
            polynomials: a.polynomials + b.polynomials,
            seconds: a.seconds + b.seconds,
        })
    }
}
