//! Turns the bounds of a block into the region that they leave to `a4`.
//!
//! A number is written `x + y sqrt(delta)` here, with `delta` a quarter of the field's
//! discriminant, so that its trace is `2x`.

use crate::conics::{Conic, Curve, FlatCurve, Linear, Span, Strip, combine};
use oxyhalide::prelude::*;

/// A [`Curve`] whose coefficient of `i^2` is less than this share of its usual size is not trusted.
const FLATTEST: f64 = 1e-5;

#[derive(Clone)]
pub(crate) struct Number {
    pub x: Expr,
    pub y: Expr,
}

impl Number {
    fn times(&self, other: &Number, delta: &Expr) -> Number {
        let x = &self.x * &other.x + &self.y * (&other.y * delta);
        Number { x, y: &self.x * &other.y + &self.y * &other.x }
    }

    fn scaled(&self, factor: f64) -> Number {
        Number { x: &self.x * factor, y: &self.y * factor }
    }
}

/// The coefficients of 1, `a4` and its square, where they are not zero.
type InA4 = [Option<Number>; 3];

/// The power sums of the roots up to the ninth, by Newton's identities. `a` lacks `a4`, and `a1` if
/// that is zero.
fn power_sums(a: &[Option<Number>; 5], delta: &Expr) -> Vec<InA4> {
    let mut sums: Vec<InA4> = vec![Default::default()];
    for k in 1..=9 {
        let mut sum = InA4::default();
        let mut subtract = |degree: usize, term: Number| {
            sum[degree] = Some(match sum[degree].take() {
                Some(old) => Number { x: old.x - term.x, y: old.y - term.y },
                None => term.scaled(-1.0),
            });
        };
        match a.get(k - 1) {
            _ if k == 4 => subtract(1, Number { x: f64(4.0), y: f64(0.0) }),
            Some(Some(own)) => subtract(0, own.scaled(k as f64)),
            _ => {}
        }
        for i in 1..k.min(6) {
            for (degree, term) in sums[k - i].iter().enumerate() {
                match (term, &a[i - 1]) {
                    (Some(term), _) if i == 4 => subtract(degree + 1, term.clone()),
                    (Some(term), Some(factor)) => subtract(degree, term.times(factor, delta)),
                    _ => {}
                }
            }
        }
        sums.push(sum);
    }
    sums
}

#[derive(Clone)]
pub(crate) struct Region {
    strips: Vec<Strip>,
    /// The bounds on the two conjugates of `a4` in a real field.
    conjugates: [Strip; 2],
    /// What they come to in an imaginary field, and imply in a real one.
    disc: Curve,
    /// The loop's own.
    ellipse: Curve,
    curves: Vec<Curve>,
    flat_curves: Vec<FlatCurve>,
    /// 1 if rounding may have moved a curve far, and otherwise 0.
    pub distrust: Expr,
}

impl Region {
    /// `a4` is `x + y sqrt(delta)`. For `bound`, see [`crate::census`]. With no `a1`, the curves
    /// are taken to be seldom flat.
    pub fn new(
        a: &[Option<Number>; 5],
        [x, y]: &[Linear; 2],
        bound: impl Fn(usize) -> Expr,
        delta: &Expr,
    ) -> Region {
        let (sums, zero, one) = (power_sums(a, delta), f64(0.0), f64(1.0));
        let (xx, xy, yy) = (x.times(x), x.times(y), y.times(y));
        let line = |constant: &Expr, of_x: &Expr, of_y: &Expr| {
            Linear(combine(constant, [of_x, of_y], [&x.0, &y.0]))
        };
        let squares = |of_yy: &Expr| combine(&zero, [&one, of_yy], [&xx.0, &yy.0]);
        let term = |k: usize, degree: usize| sums[k][degree].as_ref().expect("the sum has it");

        // Each bound on a trace is halved, as is the trace.
        let (mut strips, mut conics) = (Vec::new(), Vec::new());
        for (k, sum) in sums.iter().enumerate().skip(4) {
            let (constant, limit) = (&term(k, 0).x, bound(k - 1) * 0.5);
            let linear = match &sum[1] {
                Some(factor) => line(constant, &factor.x, &(&factor.y * delta)),
                None => Linear([constant.clone(), zero.clone(), zero.clone()]),
            };
            match &sum[2] {
                Some(square) => {
                    let factors = [&square.x, &(&square.y * delta * 2)];
                    let conic = Conic(combine(&zero, factors, [&squares(delta), &xy.0]));
                    conics.push((conic.plus(linear), limit));
                }
                None => strips.push(Strip::new(linear, &limit)),
            }
        }
        let [a3, a5] = [2, 4].map(|k| a[k].as_ref().expect("only a1 and a4 may be absent"));
        let (along, across) = (&a5.x, -(&a5.y * delta));
        let half_b9 = line(&zero, along, &across);
        strips.push(Strip::new(half_b9.clone(), &(bound(9) * 0.5)));
        // The last bound is on b8 - b9^2 / (2 b10).
        let weight = -2.0 / (along * &a5.x + &across * &a5.y);
        let b8_constant = (along * &a3.x + &across * &a3.y) * 2;
        let parts = [&squares(&-delta), &half_b9.times(&half_b9).0];
        conics.push((Conic(combine(&b8_constant, [&one, &weight], parts)), bound(10)));

        let size = Conic(squares(&abs(delta)));
        let centre = term(4, 0).scaled(0.25);
        let height = &centre.y * abs(delta);
        let shift =
            line(&(&centre.x * &centre.x + &centre.y * &height), &(&centre.x * -2), &(height * -2));
        let conjugate = |sign: f64| line(&zero, &one, &(sqrt(abs(delta)) * sign));
        let (curves, flat) =
            if a[0].is_none() { (conics, Vec::new()) } else { (Vec::new(), conics) };
        let is_flat = |(conic, _): &(Conic, Expr)| lt(abs(&conic.0[3]), &size.0[3] * FLATTEST);
        Region {
            strips,
            conjugates: [
                Strip::new(conjugate(-1.0), &bound(1)),
                Strip::new(conjugate(1.0), &bound(2)),
            ],
            distrust: curves
                .iter()
                .fold(zero.clone(), |rest, curve| select(is_flat(curve), &one, rest)),
            disc: Curve::new(size.clone(), &((bound(1) * bound(1) + bound(2) * bound(2)) * 0.5)),
            ellipse: Curve::new(size.plus(shift), &(bound(0) * (1.0 / 32.0))),
            curves: curves.into_iter().map(|(conic, limit)| Curve::new(conic, &limit)).collect(),
            flat_curves: flat
                .into_iter()
                .map(|(conic, limit)| FlatCurve::new(conic, &limit))
                .collect(),
        }
    }

    /// All the numbers that describe it.
    pub fn terms(&mut self) -> impl Iterator<Item = &mut Expr> {
        let strips =
            self.strips.iter_mut().chain(&mut self.conjugates).flat_map(|strip| &mut strip.0);
        let ovals =
            [&mut self.disc, &mut self.ellipse].into_iter().flat_map(|oval| &mut oval.0[..5]);
        let curves = self.curves.iter_mut().flat_map(|curve| &mut curve.0);
        let flat_curves = self.flat_curves.iter_mut().flat_map(|curve| &mut curve.0);
        strips.chain(ovals).chain(curves).chain(flat_curves).chain([&mut self.distrust])
    }

    /// The rows that meet both ellipses.
    pub fn heights(&self) -> Span {
        self.disc.heights().meet(self.ellipse.heights())
    }

    /// Where a row meets the convex bounds. Within the heights, its length is concave in `j`.
    pub fn cross_convex(&self, j: &Expr, is_real: &Param) -> Span {
        let ([disc, _], [ellipse, _]) = (self.disc.cross(j), self.ellipse.cross(j));
        let [first, second] = self.conjugates.each_ref().map(|strip| strip.cross(j));
        let ovals = Span::choose(is_real, first.meet(second), disc).meet(ellipse);
        let strips = self.strips.iter().map(|strip| strip.cross(j)).reduce(Span::meet);
        strips.into_iter().fold(ovals, Span::meet)
    }

    /// Where a row meets every bound, but for some holes. The ends of a hole may be NaN.
    pub fn cross(&self, j: &Expr, is_real: &Param) -> (Span, Vec<Span>) {
        let curves = self.curves.iter().map(|curve| curve.cross(j));
        let all = curves.chain(self.flat_curves.iter().map(|curve| curve.cross(j)));
        let (spans, holes): (Vec<Span>, _) = all.map(|[span, hole]| (span, hole)).unzip();
        (spans.into_iter().fold(self.cross_convex(j, is_real), Span::meet), holes)
    }
}
