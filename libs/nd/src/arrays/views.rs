//! Changes of shape that share the elements.

use super::error::{refuse, tuple};
use super::layout::{Layout, Shape, axes_of, axis_of, checked_size};
use super::{Array, Result};

/// The shape with its one -1 filled in.
fn resolve(shape: &[isize], size: usize) -> Result<Shape> {
    let mut lengths: Shape = shape.iter().map(|length| length.unsigned_abs()).collect();
    let known = checked_size(&lengths)?;
    let negative: Shape = (0..shape.len()).filter(|&axis| shape[axis] < 0).collect();
    match negative[..] {
        [] if known == size => {}
        [free] if shape[free] == -1 && known > 0 && size.is_multiple_of(known) => {
            lengths[free] = size / known
        }
        _ => refuse!(Value, "cannot reshape an array of size {size} into shape {}", tuple(shape)),
    }
    Ok(lengths)
}

impl Array {
    /// The elements in row-major order, in another shape, of which one length may be -1 for the
    /// rest. It is a view if strides can express it, and a copy otherwise.
    pub fn reshape(&self, shape: &[isize]) -> Result<Array> {
        self.reshaped(&resolve(shape, self.size())?)
    }

    /// As [`reshape`](Self::reshape), but `None` where that would copy.
    pub fn reshape_view(&self, shape: &[isize]) -> Result<Option<Array>> {
        Ok(self.layout.reshape(&resolve(shape, self.size())?).map(|layout| self.view(layout)))
    }

    /// As `reshape`, to a shape that is known to have the same size.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Array> {
        assert_eq!(checked_size(shape)?, self.size());
        Ok(match self.layout.reshape(shape) {
            Some(layout) => self.view(layout),
            None => self.copy()?.view(Layout::dense(shape)),
        })
    }

    /// A view whose axis `i` is this array's `axes[i]`.
    pub fn permute_dims(&self, axes: &[isize]) -> Result<Array> {
        if axes.len() != self.ndim() {
            refuse!(
                Value,
                "the axes {} do not suit an array of dimension {}",
                tuple(axes),
                self.ndim()
            );
        }
        Ok(self.view(self.layout.select(axes_of(Some(axes), self.ndim())?)))
    }

    /// A view with the last two axes swapped.
    pub fn matrix_transpose(&self) -> Result<Array> {
        let Some(row) = self.ndim().checked_sub(2) else {
            refuse!(Value, "an array of dimension {} has no matrices to transpose", self.ndim())
        };
        Ok(self.view(self.layout.select((0..row).chain([row + 1, row]))))
    }

    /// A view that repeats the elements along new axes, and along those of length 1.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Array> {
        checked_size(shape)?;
        let Some(layout) = self.layout.broadcast(shape) else {
            refuse!(Value, "cannot broadcast shape {} to {}", tuple(self.shape()), tuple(shape))
        };
        Ok(self.view(layout))
    }

    /// A view that has a new axis of length 1 at this place.
    pub fn expand_dims(&self, axis: isize) -> Result<Array> {
        let mut layout = self.layout.clone();
        layout.insert(axis_of(axis, self.ndim() + 1)?, 1, 0);
        checked_size(&layout.shape)?;
        Ok(self.view(layout))
    }

    /// A view without these axes, each of which has length 1.
    pub fn squeeze(&self, axes: &[isize]) -> Result<Array> {
        let axes = axes_of(Some(axes), self.ndim())?;
        if let Some(&axis) = axes.iter().find(|&&axis| self.shape()[axis] != 1) {
            refuse!(Value, "cannot squeeze axis {axis}, whose length is {}", self.shape()[axis]);
        }
        Ok(self.view(self.layout.select((0..self.ndim()).filter(|axis| !axes.contains(axis)))))
    }

    /// A view with these axes reversed.
    pub fn flip(&self, axes: Option<&[isize]>) -> Result<Array> {
        Ok(self
            .view(axes_of(axes, self.ndim())?.into_iter().fold(self.layout.clone(), Layout::flip)))
    }

    /// A view of `length` positions along an axis, which it has.
    pub(crate) fn narrow(&self, axis: usize, start: usize, length: usize) -> Array {
        assert!(start + length <= self.shape()[axis]);
        self.view(self.layout.clone().slice(axis, start, length, 1))
    }

    /// A view with one axis moved to another place.
    pub(crate) fn move_axis(&self, from: usize, to: usize) -> Array {
        let mut order: Shape = (0..self.ndim()).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        self.view(self.layout.select(order))
    }
}
