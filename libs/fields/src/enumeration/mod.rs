//! The four loops over `a5`, `a2`, `a3` and `a4`, and their bounds, one polynomial at a time.
//!
//! This is the definition of the search. The kernels find the same `a4` from the ends of each row,
//! and leave to this module any block in which rounding could make them differ.

mod ellipse;
mod pohst;

pub(crate) use ellipse::{Ellipse, length, meet};

use crate::Unit;
use crate::quadratic::{Number, Quadratic, Quintic};
use crate::unit::{hermite_term, martinet_bound};
use ellipse::Lattice;
use pohst::Pohst;
use std::ops::RangeInclusive;

pub(crate) const EVERY_ROW: RangeInclusive<i64> = i64::MIN..=i64::MAX;

/// What is worked out once for a unit.
pub(crate) struct Enumeration<'a> {
    pub unit: &'a Unit,
    lattice: Lattice,
    hermite_term: f64,
}

impl<'a> Enumeration<'a> {
    pub fn new(unit: &'a Unit) -> Enumeration<'a> {
        let lattice = Lattice::new(&unit.field, unit.modulus);
        Enumeration { unit, lattice, hermite_term: hermite_term(&unit.field, unit.target) }
    }

    pub fn loops(&self, vector: &Quintic) -> Loops<'_> {
        let field = &self.unit.field;
        let bound = martinet_bound(field, self.hermite_term, vector[0]) * self.unit.scale;
        Loops { field, lattice: &self.lattice, classes: *vector, bound }
    }
}

/// The loops for one congruence vector.
#[derive(Clone, Copy)]
pub(crate) struct Loops<'a> {
    field: &'a Quadratic,
    lattice: &'a Lattice,
    pub classes: Quintic,
    /// On the sum of the squared sizes of the ten roots.
    pub bound: f64,
}

/// The bounds that `a5` puts on the roots of the quintic and of its conjugate.
#[derive(Clone, Copy)]
pub(crate) struct QuinticBounds {
    cubes: [f64; 2],
    pub a3_ellipse: f64,
    pub a4_ellipse: f64,
    pub a4_sizes: [f64; 2],
}

/// Those, and the bounds that it puts on all ten roots.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub quintic: QuinticBounds,
    pub power_sums: Pohst,
    pub b9: f64,
    /// About its centre.
    pub b8: f64,
}

impl<'a> Loops<'a> {
    pub fn a5(&self) -> Ellipse {
        let share = if self.field.is_real() { 1.0 } else { 0.0625 };
        self.lattice.ellipse(Number::ZERO, 1, self.classes[4], (0.2 * self.bound).powf(5.0) * share)
    }

    /// With `a1` zero, the rows below the axis only repeat fields, with each root negated.
    pub fn a5_rows(&self, ellipse: &Ellipse) -> RangeInclusive<i64> {
        match self.classes[0] {
            Number::ZERO => meet(ellipse.rows(), &(ellipse.first_row_from_axis()..=i64::MAX)),
            _ => ellipse.rows(),
        }
    }

    /// For a point of those rows.
    pub fn keeps_a5(&self, a5: Number) -> bool {
        if a5 == Number::ZERO {
            return false;
        }
        // Most points are decided by the geometric mean or the larger size, with no powers.
        let (sizes, half) = (self.field.sizes(a5), (0.1 * self.bound).powi(5));
        if sizes[0] * sizes[1] > half * half * 1.000_001 {
            return false;
        }
        sizes[0].max(sizes[1]) < half * 0.999_999
            || sizes[0].powf(0.2) + sizes[1].powf(0.2) <= self.bound / 5.0
    }

    pub fn quintic_bounds(&self, a5: Number) -> QuinticBounds {
        let sizes = self.field.sizes(a5);
        let products = sizes.map(f64::sqrt);
        let u = if self.field.is_real() {
            [0, 1].map(|j| Pohst::new::<4>(self.bound - 5.0 * sizes[1 - j].powf(0.2), products[j]))
        } else {
            [Pohst::new::<4>(0.5 * self.bound, products[0]); 2]
        };
        let squares = |k: isize| u[0].of(k) * u[0].of(k) + u[1].of(k) * u[1].of(k);
        QuinticBounds {
            cubes: u.map(|u| u.of(3)),
            a3_ellipse: squares(3),
            a4_ellipse: squares(4),
            a4_sizes: [0, 1].map(|j| (u[j].of(-1) * products[j]).min(u[j].of(4))),
        }
    }

    pub fn bounds(&self, a5: Number, quintic: QuinticBounds) -> Bounds {
        let b10 = self.field.norm(a5).abs() as f64;
        let power_sums = Pohst::new::<9>(self.bound, b10);
        let (b9, b8) = ((b10 * power_sums.of(-1)).floor(), 0.5 * b10 * power_sums.of(-2));
        Bounds { quintic, power_sums, b9, b8 }
    }

    pub fn a2(&self) -> Ellipse {
        let ([a1, class, ..], c) = (self.classes, self.bound);
        let bound = if self.field.is_real() { c * c } else { 0.5 * c * c };
        self.lattice.ellipse(self.field.times(a1, a1), 2, class, bound)
    }

    pub fn keeps_a2(&self, a2: Number) -> bool {
        let (a1, c, [first, second]) = (self.classes[0], self.bound, self.field.sizes(a2));
        let b1 = self.field.trace(a1) as f64;
        let b2 = (self.field.trace(a2) + self.field.norm(a1) as i64) as f64;
        first.sqrt() + second.sqrt() <= 2.0 * c
            && (0.5 * (b1 * b1 - c)..=0.5 * (0.8 * b1 * b1 + c)).contains(&b2)
    }

    /// The third power sum of the quintic's roots, for an `a3` of 0.
    fn a3_centre(&self, a2: Number) -> Number {
        let a1 = self.classes[0];
        self.field.times(a1, a2 * 3 - self.field.times(a1, a1))
    }

    pub fn a3(&self, a2: Number, bounds: &QuinticBounds) -> Ellipse {
        self.lattice.ellipse(self.a3_centre(a2), 3, self.classes[2], bounds.a3_ellipse)
    }

    /// Whether a point of that ellipse is kept.
    pub fn a3_test(&self, a2: Number) -> impl Fn(Number, &Bounds) -> bool + use<'a> {
        let (field, centre) = (self.field, self.a3_centre(a2));
        move |a3, bounds| {
            let (sizes, s3) = (field.sizes(a3), field.trace(centre - a3 * 3));
            (s3.abs() as f64 <= bounds.power_sums.of(3))
                & (sizes[0].sqrt() <= 2.0 * bounds.quintic.cubes[0])
                & (sizes[1].sqrt() <= 2.0 * bounds.quintic.cubes[1])
        }
    }

    pub fn a4(&self, a2: Number, a3: Number, bounds: &Bounds) -> Ellipse {
        let (a1, times) = (self.classes[0], |a, b| self.field.times(a, b));
        let square = times(a1, a1);
        let centre = times(square, square - a2 * 4) + times(a2, a2) * 2 + times(a1, a3) * 4;
        self.lattice.ellipse(centre, 4, self.classes[3], bounds.quintic.a4_ellipse)
    }

    /// Whether a point of the last ellipse is inspected.
    fn keeps_a4(&self, quintic: &Quintic, bounds: &Bounds) -> bool {
        let sizes = self.field.sizes(quintic[3]);
        if (0..2).any(|j| sizes[j].sqrt() > bounds.quintic.a4_sizes[j]) {
            return false;
        }
        let (mut b, mut sums) = (self.field.decic(quintic), [0; 10]);
        b.reverse();
        for k in 1..10 {
            sums[k] = -(k as i128) * b[k] - (1..k).map(|i| b[i] * sums[k - i]).sum::<i128>();
        }
        let [b8, b9, b10] = [8, 9, 10].map(|k| b[k] as f64);
        let centre = 0.5 * b9 * b9 / b10;
        b9.abs() <= bounds.b9
            && (4..10).all(|k| sums[k].abs() as f64 <= bounds.power_sums.of(k as isize))
            && (centre - bounds.b8..=centre + bounds.b8).contains(&b8)
    }

    /// For a quintic whose other coefficients are kept, and whose `a4` is in its class.
    pub fn inspects(&self, quintic: &Quintic, bounds: &Bounds) -> bool {
        self.a4(quintic[1], quintic[2], bounds).contains(quintic[3])
            && self.keeps_a4(quintic, bounds)
    }

    /// The inspected polynomials with these `a2`, `a3` and `a5`, in some rows of `a4`.
    pub fn inspected(
        self,
        [a2, a3, a5]: [Number; 3],
        bounds: &Bounds,
        rows: RangeInclusive<i64>,
    ) -> impl Iterator<Item = Quintic> {
        let points = self.a4(a2, a3, bounds).points(rows);
        let quintics = points.map(move |a4| [self.classes[0], a2, a3, a4, a5]);
        quintics.filter(move |quintic| self.keeps_a4(quintic, bounds))
    }
}
