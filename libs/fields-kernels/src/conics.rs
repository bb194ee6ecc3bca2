//! Lines and conics in the plane of `(i, j)`, and where a row crosses them.

use oxyhalide::prelude::*;
use std::array;

/// Stands in for a leading coefficient of zero. It moves no integer across a bound.
const TINY: f64 = 1e-30;
/// The half-width of a span that does not exist. A round number would put its ends on points.
const NO_REACH: f64 = -1.234_567;

/// The coefficients of 1, `i` and `j`.
#[derive(Clone)]
pub(crate) struct Linear(pub [Expr; 3]);

/// The coefficients of 1, `i`, `j`, `i^2`, `i j` and `j^2`.
#[derive(Clone)]
pub(crate) struct Conic(pub [Expr; 6]);

/// `constant + a x + b y`, for two polynomials with the constant term first.
pub(crate) fn combine<const N: usize>(
    constant: &Expr,
    [a, b]: [&Expr; 2],
    [x, y]: [&[Expr; N]; 2],
) -> [Expr; N] {
    array::from_fn(|k| a * &x[k] + if k == 0 { b * &y[k] + constant } else { b * &y[k] })
}

impl Linear {
    pub fn times(&self, other: &Linear) -> Conic {
        let ([a, b, c], [d, e, f]) = (&self.0, &other.0);
        Conic([a * d, a * e + b * d, a * f + c * d, b * e, b * f + c * e, c * f])
    }
}

impl Conic {
    pub fn plus(mut self, Linear(terms): Linear) -> Conic {
        self.0.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        self
    }
}

/// The values of a coordinate from `low` to `high`. It is empty if they are the wrong way round.
#[derive(Clone)]
pub(crate) struct Span {
    pub low: Expr,
    pub high: Expr,
}

impl Span {
    /// Empty if `square` is negative, since `max` passes over a NaN.
    fn around(centre: &Expr, square: Expr) -> Span {
        let reach = max(sqrt(square), NO_REACH);
        Span { low: centre - &reach, high: centre + reach }
    }

    pub fn meet(self, other: Span) -> Span {
        Span { low: max(self.low, other.low), high: min(self.high, other.high) }
    }

    pub fn choose(condition: &Param, then: Span, otherwise: Span) -> Span {
        Span {
            low: select(condition, then.low, otherwise.low),
            high: select(condition, then.high, otherwise.high),
        }
    }
}

/// The points at which a linear function is at most a limit in size: its ends in row 0, and how
/// far they move with each row.
#[derive(Clone)]
pub(crate) struct Strip(pub [Expr; 3]);

impl Strip {
    pub fn new(Linear([one, i, j]): Linear, limit: &Expr) -> Strip {
        let inverse = -1.0 / select(eq(&i, 0), TINY, i);
        let (centre, reach) = (one * &inverse, limit * abs(&inverse));
        Strip([&centre - &reach, centre + reach, j * inverse])
    }

    pub fn cross(&self, j: &Expr) -> Span {
        let [low, high, slope] = &self.0;
        Span { low: slope * j + low, high: slope * j + high }
    }
}

/// A conic divided by its coefficient of `i^2`, as `(i - vertex)^2 - square`. It holds the vertex
/// and the square as polynomials in `j`, and then the limit on the conic, divided too.
#[derive(Clone)]
pub(crate) struct Curve(pub [Expr; 6]);

impl Curve {
    pub fn new(Conic([one, i, j, ii, ij, jj]): Conic, limit: &Expr) -> Curve {
        let inverse = -1.0 / ii;
        let [start, drift] = [i, ij].map(|c| c * (&inverse * 0.5));
        let square = [
            &start * &start + one * &inverse,
            &start * &drift * 2 + j * &inverse,
            &drift * &drift + jj * &inverse,
        ];
        let [constant, linear, quadratic] = square;
        let limit = limit * abs(inverse);
        Curve([start, drift, constant + &limit, linear, quadratic, limit * 2])
    }

    /// Where a row is under the upper limit, and the hole in that where it is under the lower.
    pub fn cross(&self, j: &Expr) -> [Span; 2] {
        let [start, drift, constant, linear, quadratic, thickness] = &self.0;
        let (vertex, square) = (drift * j + start, (quadratic * j + linear) * j + constant);
        let reach = sqrt(&square - thickness);
        [Span::around(&vertex, square), Span { low: &vertex - &reach, high: vertex + reach }]
    }

    /// The values of `j` that an ellipse covers.
    pub fn heights(&self) -> Span {
        let [_, _, constant, linear, quadratic, _] = &self.0;
        let inverse = -1.0 / quadratic;
        let centre = linear * &inverse * 0.5;
        Span::around(&centre, &centre * &centre + constant * inverse)
    }
}

/// As a [`Curve`], for a conic whose coefficient of `i^2` may be small or zero. It holds the conic
/// with that made positive, the reciprocal of that, and the limit.
#[derive(Clone)]
pub(crate) struct FlatCurve(pub [Expr; 8]);

impl FlatCurve {
    pub fn new(Conic([one, i, j, ii, ij, jj]): Conic, limit: &Expr) -> FlatCurve {
        let [one, i, j, ij, jj] = [one, i, j, ij, jj].map(|c| select(lt(&ii, 0), -&c, c));
        let ii = max(abs(ii), TINY);
        FlatCurve([one, i * -0.5, j, ii.clone(), ij * -0.5, jj, 1.0 / ii, limit.clone()])
    }

    pub fn cross(&self, row: &Expr) -> [Span; 2] {
        let [one, i, j, ii, ij, jj, inverse, limit] = &self.0;
        let (half, constant) = (ij * row + i, (jj * row + j) * row + one);
        [&constant - limit, constant + limit].map(|c| {
            // Neither root comes from a difference of nearly equal numbers.
            let square = &half * &half - ii * &c;
            let root = sqrt(&square);
            let far = select(lt(&half, 0), &half - &root, &half + &root);
            let [a, b] = [&far * inverse, c / far].map(|end| select(gt(&square, 0), end, 1e30));
            Span { low: min(&a, &b), high: max(a, b) }
        })
    }
}
