//! Ranges, grids and triangles. All are recorded, so they take no memory once fused.

use super::error::refuse;
use super::{Array, Binary, DType, Device, Result, Scalar, result_type};

impl Array {
    /// An array of zeros.
    pub fn zeros(shape: &[usize], dtype: DType, device: Device) -> Result<Array> {
        Array::full(shape, false, dtype, device)
    }

    /// An array of ones.
    pub fn ones(shape: &[usize], dtype: DType, device: Device) -> Result<Array> {
        Array::full(shape, true, dtype, device)
    }

    /// The numbers from `start` up to but not including `stop`, `step` apart. Without a type they
    /// are `I64` if all three are integers, else `F64`.
    pub fn arange(
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: Option<DType>,
        device: Device,
    ) -> Result<Array> {
        arange([start.into(), stop.into(), step.into()], dtype, device)
    }

    /// `count` evenly spaced numbers from `start`, of which the last is `stop` if `endpoint` is
    /// set. Without a type they are `F64`, or `C128` if an end is complex.
    pub fn linspace(
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        count: usize,
        endpoint: bool,
        dtype: Option<DType>,
        device: Device,
    ) -> Result<Array> {
        linspace(start.into(), stop.into(), count, endpoint, dtype, device)
    }

    /// A matrix with ones on the diagonal that is `k` columns right of the main one.
    pub fn eye(rows: usize, columns: usize, k: i64, dtype: DType, device: Device) -> Result<Array> {
        diagonals(rows, columns, device)?.binary(Binary::Equal, k)?.cast(dtype)
    }

    /// The matrices in the last two axes, with zeros above the diagonal that `k` names.
    pub fn tril(&self, k: i64) -> Result<Array> {
        self.triangle(Binary::LessEqual, k)
    }

    /// The matrices in the last two axes, with zeros below the diagonal that `k` names.
    pub fn triu(&self, k: i64) -> Result<Array> {
        self.triangle(Binary::GreaterEqual, k)
    }

    fn triangle(&self, keeps: Binary, k: i64) -> Result<Array> {
        let [.., rows, columns] = *self.shape() else {
            refuse!(Value, "a triangle needs at least 2 axes, but the array has {}", self.ndim())
        };
        diagonals(rows, columns, self.device())?.binary(keeps, k)?.select(self, false)
    }

    /// A grid of coordinates for each vector, which runs along that vector's axis. With
    /// `is_cartesian`, the first two axes are swapped, so that x runs along a row.
    pub fn meshgrid(vectors: &[Array], is_cartesian: bool) -> Result<Vec<Array>> {
        let rank = vectors.len();
        let placed = |(index, vector): (usize, &Array)| {
            let axis = if is_cartesian && rank > 1 && index < 2 { 1 - index } else { index };
            vector.reshaped(&along(axis, vector.size(), rank))
        };
        let placed = vectors.iter().enumerate().map(placed).collect::<Result<Vec<_>>>()?;
        Array::broadcast_arrays(&placed)?.iter().map(Array::copy).collect()
    }
}

/// The shape of a vector that broadcasts along one axis.
pub(crate) fn along(axis: usize, length: usize, rank: usize) -> Vec<usize> {
    (0..rank).map(|other| if other == axis { length } else { 1 }).collect()
}

/// Each element's column minus its row.
fn diagonals(rows: usize, columns: usize, device: Device) -> Result<Array> {
    Array::positions(&[columns], device)? - &Array::positions(&[rows, 1], device)?
}

fn arange(given: [Scalar; 3], dtype: Option<DType>, device: Device) -> Result<Array> {
    let natural = result_type([DType::I64], given).expect("there is a type");
    let dtype = dtype.unwrap_or(natural);
    if natural.is_complex() || dtype == DType::Bool {
        refuse!(Type, "`arange` needs real numbers");
    }
    if !given[2].is_nonzero() {
        refuse!(Value, "the step of a range cannot be 0");
    }
    let [start, stop, step] = given.map(|number| number.parts().0);
    let exact = match given {
        [Scalar::Int(start), Scalar::Int(stop), Scalar::Int(step)] => Some((start, stop, step)),
        _ => None,
    };
    let count = match exact {
        Some((start, stop, step)) if stop.cmp(&start) != step.cmp(&0) => 0,
        Some((start, stop, step)) => stop.abs_diff(start).div_ceil(step.unsigned_abs()),
        None if (stop - start).is_nan() || step.is_nan() => {
            refuse!(Value, "a range from {start} to {stop} by {step} has no length")
        }
        // The quotient may underflow, though the range holds its start.
        None if stop != start && (stop > start) == (step > 0.0) => {
            ((stop - start) / step).ceil().max(1.0) as u128
        }
        None => 0,
    };
    let positions = Array::positions(&[count.try_into().unwrap_or(usize::MAX)], device)?;
    match exact.filter(|_| dtype.is_integer() && count > 0) {
        Some((start, _, step)) => {
            Scalar::Int(start).encode(dtype)?;
            Scalar::Int(start.wrapping_add(step.wrapping_mul(count as i128 - 1))).encode(dtype)?;
            // Both ends fit, so arithmetic that wraps is exact.
            ((positions * step as i64)? + start as i64)?.cast(dtype)
        }
        None => ((positions * if count > 1 { step } else { 0.0 })? + start)?.cast(dtype),
    }
}

fn linspace(
    start: Scalar,
    stop: Scalar,
    count: usize,
    endpoint: bool,
    dtype: Option<DType>,
    device: Device,
) -> Result<Array> {
    let ((from_re, from_im), (to_re, to_im)) = (start.parts(), stop.parts());
    let steps = count.saturating_sub(endpoint.into()).max(1) as f64;
    let (re, im) = ((to_re - from_re) / steps, (to_im - from_im) / steps);
    let is_complex = start.dtype().is_complex() || stop.dtype().is_complex();
    let step = if is_complex { Scalar::Complex(re, im) } else { Scalar::Float(re) };
    let positions = Array::positions(&[count], device)?;
    let mut values = ((&positions * step)? + start)?;
    if endpoint && count > 1 {
        values = positions.binary(Binary::Equal, count - 1)?.select(stop, &values)?;
    }
    values.cast(dtype.unwrap_or(values.dtype()))
}
