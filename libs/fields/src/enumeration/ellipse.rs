//! The points of a residue class in an ellipse.

use crate::ideal::Ideal;
use crate::quadratic::{Number, Quadratic};
use std::ops::RangeInclusive;

/// The modulus, with the inverse of its basis and the Cholesky factor of its Gram matrix.
#[derive(Clone, Copy)]
pub(crate) struct Lattice {
    ideal: Ideal,
    inverse: [f64; 3],
    cholesky: [f64; 3],
}

impl Lattice {
    pub fn new(field: &Quadratic, ideal: Ideal) -> Lattice {
        let (Ideal { m11, m12, m22 }, [e1, e2]) = (ideal, ideal.basis());
        let inverse = [1.0 / m11 as f64, -m12 as f64 / (m11 * m22) as f64, 1.0 / m22 as f64];
        let t11 = (field.gram(e1, e1) as f64).sqrt();
        let t12 = field.gram(e1, e2) as f64 / t11;
        let t22 = (field.gram(e2, e2) as f64 - t12 * t12).sqrt();
        Lattice { ideal, inverse, cholesky: [t11, t12, t22] }
    }

    /// The members `a` of `class` for which `centre - divisor a` has squared sizes that add up to
    /// at most `bound`.
    pub fn ellipse(&self, centre: Number, divisor: i64, class: Number, bound: f64) -> Ellipse {
        let (h, d, [i11, i12, i22]) = (centre - class * divisor, divisor as f64, self.inverse);
        let centre = [(i11 * h.x as f64 + i12 * h.y as f64) / d, (i22 * h.y as f64) / d];
        let radius = bound.sqrt() / (d * self.cholesky[2]);
        Ellipse { lattice: *self, class, centre, radius, square: bound / (d * d) }
    }
}

/// Point `i` of row `j` is `class + i e1 + j e2`.
#[derive(Clone, Copy)]
pub(crate) struct Ellipse {
    lattice: Lattice,
    class: Number,
    centre: [f64; 2],
    radius: f64,
    square: f64,
}

impl Ellipse {
    pub fn rows(&self) -> RangeInclusive<i64> {
        integers(self.centre[1] - self.radius, self.centre[1] + self.radius)
    }

    pub fn row(&self, j: i64) -> RangeInclusive<i64> {
        let ([t11, t12, t22], e) = (self.lattice.cholesky, self.centre[1] - j as f64);
        let w = (self.square - t22 * t22 * e * e).abs().sqrt();
        integers(self.centre[0] + (-w + t12 * e) / t11, self.centre[0] + (w + t12 * e) / t11)
    }

    pub fn point(&self, i: i64, j: i64) -> Number {
        let [e1, e2] = self.lattice.ideal.basis();
        self.class + e1 * i + e2 * j
    }

    /// The first whose `y` is not negative.
    pub fn first_row_from_axis(&self) -> i64 {
        -self.class.y.div_euclid(self.lattice.ideal.m22)
    }

    /// A point, if it is inside.
    pub fn get(&self, i: i64, j: i64) -> Option<Number> {
        (self.rows().contains(&j) && self.row(j).contains(&i)).then(|| self.point(i, j))
    }

    /// For a member of the class.
    pub fn contains(&self, a: Number) -> bool {
        let (offset, Ideal { m11, m12, m22 }) = (a - self.class, self.lattice.ideal);
        let j = offset.y / m22;
        self.get((offset.x - j * m12) / m11, j).is_some()
    }

    /// The points of those of `rows` that it has, in order.
    pub fn points(self, rows: RangeInclusive<i64>) -> impl Iterator<Item = Number> {
        meet(self.rows(), &rows).flat_map(move |j| self.row(j).map(move |i| self.point(i, j)))
    }
}

/// `ceil` and `floor` are library calls on the oldest x86 processors, and these are not.
fn integers(low: f64, high: f64) -> RangeInclusive<i64> {
    let (first, last) = (low as i64, high as i64);
    first + i64::from((first as f64) < low)..=last - i64::from(last as f64 > high)
}

pub(crate) fn meet(a: RangeInclusive<i64>, b: &RangeInclusive<i64>) -> RangeInclusive<i64> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

pub(crate) fn length(range: &RangeInclusive<i64>) -> i64 {
    (range.end() - range.start() + 1).max(0)
}
