//! Joining, splitting and repeating arrays.

use super::array::reserved;
use super::creation::along;
use super::error::{refuse, tuple};
use super::layout::{axes_of, axis_of};
use super::{Array, Binary, DType, Index, Result, broadcast_shapes, result_type};

impl Array {
    /// The arrays end to end along an axis, in the type that they promote to.
    pub fn concat(arrays: &[Array], axis: isize) -> Result<Array> {
        let Some(dtype) = result_type(arrays.iter().map(Array::dtype), []) else {
            refuse!(Value, "there are no arrays to join")
        };
        let first = arrays[0].shape();
        let axis = axis_of(axis, first.len())?;
        for own in arrays.iter().map(Array::shape) {
            if own.len() != first.len() || (0..own.len()).any(|i| i != axis && own[i] != first[i]) {
                let (first, own) = (tuple(first), tuple(own));
                refuse!(Value, "shapes {first} and {own} cannot be joined along axis {axis}");
            }
        }
        let parts = arrays.iter().map(|array| array.cast(dtype)).collect::<Result<Vec<_>>>()?;
        Array::join(axis, &parts)
    }

    /// Arrays of one shape, side by side along a new axis.
    pub fn stack(arrays: &[Array], axis: isize) -> Result<Array> {
        if let Some(other) = arrays.iter().find(|other| other.shape() != arrays[0].shape()) {
            let (first, other) = (tuple(arrays[0].shape()), tuple(other.shape()));
            refuse!(Value, "shapes {first} and {other} differ, so they cannot be stacked");
        }
        let parts = arrays.iter().map(|array| array.expand_dims(axis));
        Array::concat(&parts.collect::<Result<Vec<_>>>()?, axis)
    }

    /// The array at each position along an axis, without that axis.
    pub fn unstack(&self, axis: isize) -> Result<Vec<Array>> {
        let axis = axis_of(axis, self.ndim())?;
        let mut parts = reserved(self.shape()[axis])?;
        for at in 0..self.shape()[axis] {
            parts.push(self.index_along(axis, Index::At(at as isize))?);
        }
        Ok(parts)
    }

    /// Views of the arrays, all with the shape that they broadcast to.
    pub fn broadcast_arrays(arrays: &[Array]) -> Result<Vec<Array>> {
        let shape = broadcast_shapes(arrays.iter().map(Array::shape))?;
        arrays.iter().map(|array| array.broadcast_to(&shape)).collect()
    }

    /// A view with some axes at new places, and the others in their order.
    pub fn moveaxis(&self, sources: &[isize], places: &[isize]) -> Result<Array> {
        if sources.len() != places.len() {
            refuse!(Value, "the axes {} cannot move to {}", tuple(sources), tuple(places));
        }
        let rank = self.ndim();
        let (sources, places) = (axes_of(Some(sources), rank)?, axes_of(Some(places), rank)?);
        let mut others = (0..rank).filter(|axis| !sources.contains(axis));
        let source = |place| match places.iter().position(|&own| own == place) {
            Some(moved) => Some(sources[moved] as isize),
            None => others.next().map(|axis| axis as isize),
        };
        self.permute_dims(&(0..rank).filter_map(source).collect::<Vec<_>>())
    }

    /// A view with the axes in reverse. Its elements in row-major order are this array's in
    /// column-major order.
    pub fn transpose(&self) -> Result<Array> {
        self.permute_dims(&(0..self.ndim() as isize).rev().collect::<Vec<_>>())
    }

    /// The elements in row-major order, as a vector. It is a view if strides allow that.
    pub fn flatten(&self) -> Result<Array> {
        self.reshaped(&[self.size()])
    }

    /// Moves the elements along each axis by its shift; those that leave one end enter the other.
    /// One shift serves all the axes. Without axes, the array rolls in row-major order.
    pub fn roll(&self, shifts: &[isize], axes: Option<&[isize]>) -> Result<Array> {
        let Some(axes) = axes else {
            return self.flatten()?.roll(shifts, Some(&[0]))?.reshaped(self.shape());
        };
        if shifts.len() != 1 && shifts.len() != axes.len() {
            refuse!(Value, "the shifts {} do not match the axes {}", tuple(shifts), tuple(axes));
        }
        let mut rolled = self.copy()?;
        for (&axis, shift) in axes.iter().zip(shifts.iter().cycle()) {
            let axis = axis_of(axis, self.ndim())?;
            let length = self.shape()[axis] as isize;
            let cut = length - shift.checked_rem_euclid(length).unwrap_or(0);
            if cut < length {
                let end = rolled.index_along(axis, (cut..length).into())?;
                let start = rolled.index_along(axis, (0..cut).into())?;
                rolled = Array::join(axis, &[end, start])?;
            }
        }
        Ok(rolled)
    }

    /// The whole array, so many times along each axis. The counts belong to the last axes; if there
    /// are more counts than axes, the array gains leading ones.
    pub fn tile(&self, counts: &[usize]) -> Result<Array> {
        let rank = self.ndim().max(counts.len());
        let shape = [&vec![1; rank - self.ndim()], self.shape()].concat();
        let mut tiled = self.copy()?.reshaped(&shape)?;
        for (axis, &count) in (rank - counts.len()..).zip(counts).filter(|(_, count)| **count != 1)
        {
            tiled = tiled.stretch(axis, axis, count)?;
        }
        Ok(tiled)
    }

    /// Each position along an axis, as many times in a row as its count. One count serves them all.
    pub fn repeat(&self, counts: &[usize], axis: isize) -> Result<Array> {
        let axis = axis_of(axis, self.ndim())?;
        let length = self.shape()[axis];
        if let [count] = *counts {
            return self.stretch(axis, axis + 1, count);
        } else if counts.len() != length {
            refuse!(Value, "there are {} counts for an axis of length {length}", counts.len());
        }
        let total = counts.iter().fold(0, |total: usize, &count| total.saturating_add(count));
        let mut positions = reserved(total)?;
        for (at, &count) in (0i64..).zip(counts) {
            positions.extend(std::iter::repeat_n(at, count));
        }
        let positions = Array::from_vec(positions, &[total])?.to_device(self.device())?;
        self.index_along(axis, Index::Array(&positions))
    }

    /// Repeats the elements along a new axis at `place`, and merges that with `axis`.
    fn stretch(&self, axis: usize, place: usize, count: usize) -> Result<Array> {
        let (mut apart, mut merged) = (self.shape().to_vec(), self.shape().to_vec());
        apart.insert(place, count);
        merged[axis] = merged[axis].saturating_mul(count);
        self.expand_dims(place as isize)?.broadcast_to(&apart)?.copy()?.reshaped(&merged)
    }

    /// The differences of neighbours along an axis, taken `order` times.
    pub fn diff(&self, order: usize, axis: isize) -> Result<Array> {
        let axis = axis_of(axis, self.ndim())?;
        let op = if self.dtype() == DType::Bool { Binary::NotEqual } else { Binary::Subtract };
        let mut rest = self.copy()?;
        for length in (1..=self.shape()[axis] as isize).rev().take(order) {
            let earlier = rest.index_along(axis, (0..length - 1).into())?;
            rest = rest.index_along(axis, (1..length).into())?.binary(op, &earlier)?;
        }
        Ok(rest)
    }

    /// The elements at these positions along an axis, which the positions' axes replace.
    pub fn take(&self, positions: &Array, axis: isize) -> Result<Array> {
        check_positions(positions)?;
        self.index_along(axis_of(axis, self.ndim())?, Index::Array(positions))
    }

    /// For each of `positions`, the element at its own place but that position along the axis.
    pub fn take_along_axis(&self, positions: &Array, axis: isize) -> Result<Array> {
        check_positions(positions)?;
        let (axis, rank) = (axis_of(axis, self.ndim())?, self.ndim());
        if positions.ndim() != rank {
            refuse!(
                Value,
                "the array has {rank} axes, but the positions have {}",
                positions.ndim()
            );
        }
        let index = |(own, &length): (usize, &usize)| match own == axis {
            true => Ok(positions.clone()),
            false => Array::positions(&along(own, length, rank), self.device()),
        };
        let indices = self.shape().iter().enumerate().map(index).collect::<Result<Vec<_>>>()?;
        self.index(&indices.iter().map(Index::Array).collect::<Vec<_>>())
    }

    pub(crate) fn index_along(&self, axis: usize, index: Index) -> Result<Array> {
        self.index(&[vec![Index::ALL; axis], vec![index]].concat())
    }
}

fn check_positions(positions: &Array) -> Result<()> {
    if !positions.dtype().is_integer() {
        refuse!(Type, "positions must be integers, not {}", positions.dtype());
    }
    Ok(())
}
