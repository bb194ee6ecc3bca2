//! Shapes, axes, and where the elements of a view lie among those of its node.

use super::Result;
use super::error::{refuse, tuple};
use smallvec::{SmallVec, smallvec};

/// The most axes that an array may have.
pub const MAX_AXES: usize = 64;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Element `i` is at `offset + sum(i[axis] * strides[axis])`, counted in elements.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub strides: Strides,
    pub offset: isize,
}

impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Layout {
        let (shape, strides) = (Shape::from_slice(&self.shape), Strides::from_slice(&self.strides));
        Layout { shape, strides, offset: self.offset }
    }
}

/// The number of elements. Every shape passes through here, so that no offset can overflow.
pub(crate) fn checked_size(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_AXES {
        refuse!(Value, "an array cannot have {} axes; the limit is {MAX_AXES}", shape.len());
    }
    let span = shape.iter().try_fold(1usize, |size, &length| size.checked_mul(length.max(1)));
    // An empty array has no offsets, so only its strides must fit.
    let limit = if shape.contains(&0) { isize::MAX } else { isize::MAX / 16 };
    if span.is_none_or(|span| span > limit as usize) {
        refuse!(Value, "an array of shape {} is too large", tuple(shape));
    }
    Ok(shape.iter().product())
}

/// The shape that arrays of these shapes broadcast to.
pub fn broadcast_shapes<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Result<Vec<usize>> {
    Ok(common_shape(shapes)?.into_vec())
}

pub(crate) fn common_shape<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Result<Shape> {
    let mut common = Shape::new();
    for shape in shapes {
        let pairs = common.iter().rev().zip(shape.iter().rev());
        if pairs.clone().any(|(&a, &b)| a != b && a != 1 && b != 1) {
            refuse!(
                Value,
                "shapes {} and {} do not broadcast together",
                tuple(&common),
                tuple(shape)
            );
        }
        if shape.len() > common.len() {
            common.insert_from_slice(0, &shape[..shape.len() - common.len()]);
        }
        for (own, &other) in common.iter_mut().rev().zip(shape.iter().rev()) {
            *own = if *own == 1 { other } else { *own };
        }
    }
    Ok(common)
}

/// An axis that may count from the end.
pub(crate) fn axis_of(axis: isize, rank: usize) -> Result<usize> {
    let counted = if axis < 0 { axis + rank as isize } else { axis };
    if !(0..rank as isize).contains(&counted) {
        refuse!(Axis, "axis {axis} is out of bounds for an array of dimension {rank}");
    }
    Ok(counted as usize)
}

/// Distinct axes in the order given, or all of them.
pub(crate) fn axes_of(axes: Option<&[isize]>, rank: usize) -> Result<Shape> {
    let Some(axes) = axes else { return Ok((0..rank).collect()) };
    let mut found = Shape::new();
    for &axis in axes {
        let axis = axis_of(axis, rank)?;
        if found.contains(&axis) {
            refuse!(Value, "the axes {} name axis {axis} twice", tuple(axes));
        }
        found.push(axis);
    }
    Ok(found)
}

/// A run of axes that one stride walks.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub length: usize,
    pub stride: isize,
}

impl Layout {
    /// Row-major order with no gaps.
    pub fn dense(shape: &[usize]) -> Layout {
        let mut strides: Strides = smallvec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
        }
        Layout { shape: Shape::from_slice(shape), strides, offset: 0 }
    }

    pub fn from_runs(runs: impl IntoIterator<Item = Run>, offset: isize) -> Layout {
        let (shape, strides) = runs.into_iter().map(|run| (run.length, run.stride)).unzip();
        Layout { shape, strides, offset }
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn axis(&self, axis: usize) -> Run {
        Run { length: self.shape[axis], stride: self.strides[axis] }
    }

    pub fn axes(&self) -> impl DoubleEndedIterator<Item = Run> + Clone {
        (0..self.shape.len()).map(|axis| self.axis(axis))
    }

    /// Only these axes, in this order.
    pub fn select(&self, axes: impl IntoIterator<Item = usize>) -> Layout {
        Layout::from_runs(axes.into_iter().map(|axis| self.axis(axis)), self.offset)
    }

    pub fn insert(&mut self, axis: usize, length: usize, stride: isize) {
        self.shape.insert(axis, length);
        self.strides.insert(axis, stride);
    }

    pub fn push(&mut self, axis: Run) {
        self.shape.push(axis.length);
        self.strides.push(axis.stride);
    }

    pub fn flip(self, axis: usize) -> Layout {
        let length = self.shape[axis];
        self.slice(axis, length.saturating_sub(1), length, -1)
    }

    /// `length` positions along an axis, `step` apart.
    pub fn slice(mut self, axis: usize, start: usize, length: usize, step: isize) -> Layout {
        if length > 0 {
            self.offset += start as isize * self.strides[axis];
        }
        if length > 1 {
            self.strides[axis] *= step;
        }
        self.shape[axis] = length;
        self
    }

    /// The fewest runs that visit the same elements in the same order, innermost first.
    pub fn runs(&self) -> SmallVec<[Run; 4]> {
        let mut runs = SmallVec::<[Run; 4]>::new();
        for axis in self.axes().rev().filter(|axis| axis.length != 1) {
            match runs.last_mut() {
                Some(run) if run.stride * run.length as isize == axis.stride => {
                    run.length *= axis.length;
                }
                _ => runs.push(axis),
            }
        }
        runs
    }

    pub fn is_dense(&self) -> bool {
        let step = |next: isize, axis: Run| {
            (axis.length == 1 || axis.stride == next).then_some(next * axis.length as isize)
        };
        self.axes().rev().try_fold(1, step).is_some()
    }

    /// The same elements in another shape of the same size, if strides can say so.
    pub fn reshape(&self, shape: &[usize]) -> Option<Layout> {
        let reshaped = Layout::dense(shape);
        if self.is_dense() {
            Some(Layout { offset: self.offset, ..reshaped })
        } else {
            self.compose(&reshaped)
        }
    }

    /// Whether some axis shows one element many times.
    pub fn repeats(&self) -> bool {
        self.axes().any(|axis| axis.length > 1 && axis.stride == 0) && self.size() > 0
    }

    pub fn broadcast(&self, shape: &[usize]) -> Option<Layout> {
        let added = shape.len().checked_sub(self.shape.len())?;
        let mut strides: Strides = smallvec![0; shape.len()];
        for (axis, own) in (added..).zip(self.axes()) {
            if own.length == shape[axis] {
                strides[axis] = own.stride;
            } else if own.length != 1 {
                return None;
            }
        }
        Some(Layout { shape: Shape::from_slice(shape), strides, offset: self.offset })
    }

    /// Where the elements of `view` lie, if that is a view of a dense copy of this one and strides
    /// can say so. This is what lets a slice or a reshape pass through a recorded operation.
    pub fn compose(&self, view: &Layout) -> Option<Layout> {
        if view.offset == 0 && view.shape == self.shape && view.is_dense() {
            return Some(self.clone());
        }
        let mut composed = Layout { offset: self.offset, ..view.clone() };
        if view.size() == 0 {
            return Some(composed);
        }
        let (mut unit, mut placed) = (1, 0);
        for run in self.runs() {
            let (length, next) = (run.length as isize, unit * run.length as isize);
            let start = view.offset / unit % length;
            let (mut least, mut greatest) = (start, start);
            for (axis, own) in view.axes().enumerate() {
                if own.length > 1 && (unit..next).contains(&own.stride.abs()) {
                    let step = (own.stride % unit == 0).then(|| own.stride / unit)?;
                    let reach = step * (own.length as isize - 1);
                    (least, greatest) = (least + reach.min(0), greatest + reach.max(0));
                    composed.strides[axis] = step * run.stride;
                    placed += 1;
                }
            }
            if least < 0 || greatest >= length {
                return None;
            }
            composed.offset += start * run.stride;
            unit = next;
        }
        let moving = view.axes().filter(|axis| axis.length > 1 && axis.stride != 0).count();
        (placed == moving).then_some(composed)
    }

    /// Visits the offset of each element, in row-major order.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(isize)) {
        if self.size() > 0 {
            walk(&self.runs(), self.offset, &mut visit);
        }
    }
}

/// Visits the offsets of runs that are listed innermost first.
pub(crate) fn walk(runs: &[Run], start: isize, visit: &mut impl FnMut(isize)) {
    let starts = |run: Run| (0..run.length as isize).map(move |step| start + step * run.stride);
    match *runs {
        [] => visit(start),
        [run] => starts(run).for_each(visit),
        [ref inner @ .., outer] => starts(outer).for_each(|start| walk(inner, start, visit)),
    }
}
