//! Variances, norms, distances and softmax: formulas of reductions, which fuse like any other.

use super::error::refuse;
use super::layout::{Shape, axes_of, common_shape};
use super::op::Fold;
use super::{Array, Binary, Result, Unary, tape};

impl Array {
    /// Computes a formula in at least 32-bit floats, and rounds the result to this array's precision.
    fn in_floats(&self, formula: impl FnOnce(Array) -> Result<Array>) -> Result<Array> {
        let dtype = self.dtype().inexact();
        let result = formula(self.cast(dtype.working())?)?;
        if dtype.working() == dtype { Ok(result) } else { result.cast(dtype) }
    }

    /// As `in_floats`, of two arrays that are given the same type and shape.
    fn paired(
        &self,
        other: &Array,
        formula: impl FnOnce(Array, Array) -> Result<Array>,
    ) -> Result<Array> {
        let shape = common_shape([self.shape(), other.shape()])?;
        self.cast(self.dtype().promote(other.dtype()))?.in_floats(|x| {
            formula(x.broadcast_to(&shape)?, other.cast(x.dtype())?.broadcast_to(&shape)?)
        })
    }

    fn squared_magnitude(&self) -> Result<Array> {
        if !self.dtype().is_complex() {
            return self.unary(Unary::Square);
        }
        self.unary(Unary::Real)?.squared_magnitude()?
            + &self.unary(Unary::Imag)?.squared_magnitude()?
    }

    /// The variance, with a divisor of the count less `correction`, or NaN unless that is positive.
    pub fn var(&self, axes: Option<&[isize]>, correction: f64, keepdims: bool) -> Result<Array> {
        self.in_floats(|x| {
            let squares = (&x - &x.mean(axes, true)?)?.squared_magnitude()?;
            squares.reduce(Fold::Mean, axes, keepdims, correction, squares.dtype())
        })
    }

    /// The square root of the [variance](Self::var).
    pub fn std(&self, axes: Option<&[isize]>, correction: f64, keepdims: bool) -> Result<Array> {
        self.in_floats(|x| x.var(axes, correction, keepdims)?.unary(Unary::Sqrt))
    }

    /// The sum of the magnitudes.
    pub fn norm1(&self, axes: Option<&[isize]>, keepdims: bool) -> Result<Array> {
        self.in_floats(|x| x.unary(Unary::Abs)?.sum(axes, keepdims))
    }

    /// The square root of the sum of the squared magnitudes.
    pub fn norm2(&self, axes: Option<&[isize]>, keepdims: bool) -> Result<Array> {
        self.in_floats(|x| x.squared_magnitude()?.sum(axes, keepdims)?.unary(Unary::Sqrt))
    }

    /// The greatest magnitude, or 0 if there is none.
    pub fn norm_max(&self, axes: Option<&[isize]>, keepdims: bool) -> Result<Array> {
        match self.size() {
            0 => self.norm1(axes, keepdims),
            _ => self.in_floats(|x| x.unary(Unary::Abs)?.max(axes, keepdims)),
        }
    }

    /// The sum of the products, in the type that the two promote to. Neither is conjugated.
    pub fn dot(&self, other: &Array, axes: Option<&[isize]>, keepdims: bool) -> Result<Array> {
        let dtype = self.dtype().promote(other.dtype());
        let products = (self.cast(dtype.working())? * &other.cast(dtype.working())?)?;
        products.reduce(Fold::Sum, axes, keepdims, 0.0, dtype)
    }

    /// The [dot product](Self::dot) over the product of the norms, which is NaN for a zero vector.
    pub fn cosine_similarity(
        &self,
        other: &Array,
        axes: Option<&[isize]>,
        keepdims: bool,
    ) -> Result<Array> {
        self.paired(other, |x, y| {
            x.dot(&y, axes, keepdims)? / &(x.norm2(axes, keepdims)? * &y.norm2(axes, keepdims)?)?
        })
    }

    /// [`norm2`](Self::norm2) of the difference.
    pub fn euclidean_distance(
        &self,
        other: &Array,
        axes: Option<&[isize]>,
        keepdims: bool,
    ) -> Result<Array> {
        self.paired(other, |x, y| (x - &y)?.norm2(axes, keepdims))
    }

    /// [`norm1`](Self::norm1) of the difference.
    pub fn manhattan_distance(
        &self,
        other: &Array,
        axes: Option<&[isize]>,
        keepdims: bool,
    ) -> Result<Array> {
        self.paired(other, |x, y| (x - &y)?.norm1(axes, keepdims))
    }

    /// What to subtract so that no exponential overflows. No result depends on it, nor any gradient.
    fn peak(&self, axes: Option<&[isize]>) -> Result<Array> {
        if self.dtype().is_complex() {
            refuse!(Type, "a softmax needs real numbers, not {}", self.dtype());
        }
        tape::paused(|| if self.size() == 0 { self.sum(axes, true) } else { self.max(axes, true) })
    }

    /// `log(sum(exp(x)))`, without overflow.
    pub fn logsumexp(&self, axes: Option<&[isize]>, keepdims: bool) -> Result<Array> {
        self.in_floats(|x| {
            let peak = x.peak(axes)?;
            let peak = peak.unary(Unary::IsFinite)?.select(&peak, 0)?;
            let total = (x - &peak)?.unary(Unary::Exp)?.sum(axes, keepdims)?;
            total.unary(Unary::Log)? + &peak.reshaped(total.shape())?
        })
    }

    /// `exp(x) / sum(exp(x))`, without overflow.
    pub fn softmax(&self, axes: Option<&[isize]>) -> Result<Array> {
        self.in_floats(|x| {
            let weights = (&x - &x.peak(axes)?)?.unary(Unary::Exp)?;
            &weights / &weights.sum(axes, true)?
        })
    }

    /// The logarithm of the [softmax](Self::softmax), which is finite even where that is 0.
    pub fn log_softmax(&self, axes: Option<&[isize]>) -> Result<Array> {
        self.in_floats(|x| {
            let shifted = (&x - &x.peak(axes)?)?;
            &shifted - &shifted.unary(Unary::Exp)?.sum(axes, true)?.unary(Unary::Log)?
        })
    }

    /// `y * (1 - y)` of the [softmax](Self::softmax) `y`: the diagonal of its Jacobian.
    pub fn softmax_derivative(&self, axes: Option<&[isize]>) -> Result<Array> {
        self.in_floats(|x| {
            let y = x.softmax(axes)?;
            Binary::Subtract.apply(1, &y)? * &y
        })
    }

    /// 1 at the [`argmax`](Self::argmax) and 0 elsewhere, in this array's type.
    pub fn is_max(&self, axes: Option<&[isize]>) -> Result<Array> {
        let reduced = axes_of(axes, self.ndim())?;
        if self.size() == 0 {
            return self.copy();
        }
        let length = |axis| if reduced.contains(&axis) { self.shape()[axis] } else { 1 };
        let positions =
            Array::positions(&(0..self.ndim()).map(length).collect::<Shape>(), self.device())?;
        positions.binary(Binary::Equal, &self.argmax(axes, true)?)?.cast(self.dtype())
    }
}
