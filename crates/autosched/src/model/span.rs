//! Estimated intervals and boxes.

use oxyhalide_ir::Scalar;
use smallvec::SmallVec;

/// Stands for any larger magnitude, so that no product is infinite or NaN.
const FAR: f64 = 1e19;

/// Inclusive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    pub lo: f64,
    pub hi: f64,
}

pub(crate) type Region = SmallVec<[Span; 6]>;

impl Span {
    pub const ZERO: Span = Span { lo: 0.0, hi: 0.0 };
    pub const ALL: Span = Span { lo: -FAR, hi: FAR };

    /// Between two numbers, in either order.
    pub fn new(a: f64, b: f64) -> Span {
        if a.is_nan() || b.is_nan() {
            return Span::ALL;
        }
        Span { lo: a.min(b).clamp(-FAR, FAR), hi: a.max(b).clamp(-FAR, FAR) }
    }

    pub fn point(value: f64) -> Span {
        Span::new(value, value)
    }

    /// Never empty.
    pub fn from_extent(lo: f64, extent: f64) -> Span {
        Span::new(lo, lo + extent.max(1.0) - 1.0)
    }

    pub fn of_type(ty: Scalar) -> Span {
        let range = if ty == Scalar::Index { Scalar::I32.range() } else { ty.range() };
        if ty.is_float() { Span::ALL } else { Span::new(range.lo as f64, range.hi as f64) }
    }

    pub fn extent(self) -> f64 {
        self.hi - self.lo + 1.0
    }

    pub fn as_point(self) -> Option<f64> {
        (self.lo == self.hi).then_some(self.lo)
    }

    pub fn contains(self, other: Span) -> bool {
        self.lo <= other.lo && other.hi <= self.hi
    }

    pub fn union(self, other: Span) -> Span {
        Span { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The nearest part of `limits`.
    pub fn within(self, limits: Span) -> Span {
        let nearest = |end: f64| end.max(limits.lo).min(limits.hi);
        Span { lo: nearest(self.lo), hi: nearest(self.hi) }
    }

    pub fn plus(self, other: Span) -> Span {
        Span::new(self.lo + other.lo, self.hi + other.hi)
    }

    pub fn scaled(self, factor: f64) -> Span {
        Span::new(self.lo * factor, self.hi * factor)
    }

    pub fn times(self, other: Span) -> Span {
        self.scaled(other.lo).union(self.scaled(other.hi))
    }

    /// For a function that never falls.
    pub fn map(self, f: impl Fn(f64) -> f64) -> Span {
        Span::new(f(self.lo), f(self.hi))
    }
}

pub(crate) fn points(region: &[Span]) -> f64 {
    region.iter().map(|span| span.extent()).product::<f64>().min(FAR)
}

pub(crate) fn include(all: &mut Option<Region>, more: Region) {
    match all {
        Some(all) => all.iter_mut().zip(more).for_each(|(span, more)| *span = span.union(more)),
        None => *all = Some(more),
    }
}
