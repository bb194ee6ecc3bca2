//! Sums of products over chosen axes, as matrix products and dot products.

use super::error::{refuse, tuple};
use super::layout::axes_of;
use super::{Array, Result, Unary};

impl Array {
    /// Sums the products over each pair of one of `axes` and one of `other_axes`. The result has
    /// this array's remaining axes, and then the other's.
    pub fn tensordot(&self, other: &Array, axes: &[isize], other_axes: &[isize]) -> Result<Array> {
        let (left, right) = (Factor::new(self, axes)?, Factor::new(other, other_axes)?);
        if left.summed != right.summed {
            let (left, right) = (tuple(&left.summed), tuple(&right.summed));
            refuse!(Value, "axes of lengths {left} and {right} cannot be summed together");
        }
        let product = left.matrix.matrix_transpose()?.matmul(&right.matrix)?;
        product.reshaped(&[left.kept, right.kept].concat())
    }

    /// The dot products of the vectors along an axis, with this array's conjugated. The other axes
    /// broadcast.
    pub fn vecdot(&self, other: &Array, axis: isize) -> Result<Array> {
        let (mut left, right) = (self.moveaxis(&[axis], &[-1])?, other.moveaxis(&[axis], &[-1])?);
        if left.shape().last() != right.shape().last() {
            let (own, other) = (tuple(self.shape()), tuple(other.shape()));
            refuse!(Value, "shapes {own} and {other} differ along axis {axis}");
        }
        if left.dtype().is_complex() {
            left = left.unary(Unary::Conj)?;
        }
        left.dot(&right, Some(&[-1]), false)
    }
}

/// An array as a matrix with a row for each term of the sum.
struct Factor {
    matrix: Array,
    summed: Vec<usize>,
    kept: Vec<usize>,
}

impl Factor {
    fn new(array: &Array, axes: &[isize]) -> Result<Factor> {
        let count = axes_of(Some(axes), array.ndim())?.len();
        let moved = array.moveaxis(axes, &(0..count as isize).collect::<Vec<_>>())?;
        let (summed, kept) = moved.shape().split_at(count);
        let matrix = moved.reshaped(&[summed.iter().product(), kept.iter().product()])?;
        Ok(Factor { matrix, summed: summed.to_vec(), kept: kept.to_vec() })
    }
}
