//! NumPy's indexing: which elements a list of indices picks.

use super::array::reserved;
use super::error::{refuse, tuple};
use super::gather::{Picks, Place};
use super::layout::{Layout, Run, Shape, checked_size, common_shape};
use super::memory::Memory;
use super::{Array, DType, Kind, Result, tape};
use std::ops::{Range, RangeFull};

/// Of a recorded array with more elements than this, one is computed by itself.
const MAX_COMPUTED_FOR_ONE: usize = 1 << 24;

/// One item between the brackets of `x[...]` in Python. Negative positions count from the end.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Index<'a> {
    /// One position, which removes the axis.
    At(isize),
    /// `start:stop:step`, held to the positions that the axis has.
    #[allow(missing_docs)]
    Slice { start: Option<isize>, stop: Option<isize>, step: isize },
    /// A new axis of length 1.
    NewAxis,
    /// All the axes that the other indices leave.
    Ellipsis,
    /// Integers to pick along one axis, or a `Bool` mask over as many axes as it has.
    Array(&'a Array),
}

impl Index<'_> {
    /// All of an axis.
    pub const ALL: Self = Index::Slice { start: None, stop: None, step: 1 };

    fn axes_used(&self) -> usize {
        match self {
            Index::NewAxis | Index::Ellipsis => 0,
            Index::Array(mask) if mask.dtype() == DType::Bool => mask.ndim(),
            _ => 1,
        }
    }
}

impl From<isize> for Index<'_> {
    fn from(position: isize) -> Self {
        Index::At(position)
    }
}

impl From<Range<isize>> for Index<'_> {
    fn from(range: Range<isize>) -> Self {
        Index::Slice { start: Some(range.start), stop: Some(range.end), step: 1 }
    }
}

impl From<RangeFull> for Index<'_> {
    fn from(_: RangeFull) -> Self {
        Index::ALL
    }
}

impl<'a> From<&'a Array> for Index<'a> {
    fn from(array: &'a Array) -> Self {
        Index::Array(array)
    }
}

#[inline]
fn offset_of(position: i128, axis: usize, Run { length, stride }: Run) -> Result<isize> {
    let counted = if position < 0 { position + length as i128 } else { position };
    if !(0..length as i128).contains(&counted) {
        refuse!(Index, "index {position} is out of bounds for axis {axis} with size {length}");
    }
    Ok(counted as isize * stride)
}

/// The offset of a slice's first element, and its axis.
fn slice(
    axis: Run,
    start: Option<isize>,
    stop: Option<isize>,
    step: isize,
) -> Result<(isize, Run)> {
    if step == 0 {
        refuse!(Value, "the step of a slice cannot be zero");
    }
    let end = axis.length as isize;
    let (first, last) = if step > 0 { (0, end) } else { (end - 1, -1) };
    let held =
        |at: isize| if at < 0 { at + end } else { at }.clamp(first.min(last), first.max(last));
    let (start, stop) = (start.map_or(first, held), stop.map_or(last, held));
    let length = (((stop - start) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs());
    let stride = if length > 1 { axis.stride * step } else { axis.stride };
    Ok((if length > 0 { start * axis.stride } else { 0 }, Run { length, stride }))
}

/// The shape and the offsets of what one array picks from the axes that start at `axis`.
fn picked(index: &Array, layout: &Layout, axis: usize) -> Result<(Shape, Vec<isize>)> {
    if index.dtype() == DType::Bool {
        let axes = Layout { offset: 0, ..layout.select(axis..axis + index.ndim()) };
        if index.shape().iter().zip(&axes.shape).any(|(&own, &other)| own != other && own != 0) {
            let (mask, own) = (tuple(index.shape()), tuple(&axes.shape));
            refuse!(Index, "a mask of shape {mask} cannot index axes of shape {own}");
        }
        let offsets = if index.size() == 0 { Vec::new() } else { where_true(index, &axes)? };
        return Ok((Shape::from_slice(&[offsets.len()]), offsets));
    } else if !index.dtype().is_integer() {
        refuse!(
            Index,
            "an array that is an index must hold integers or bool, not {}",
            index.dtype()
        );
    }
    let (mut offsets, dtype, along) = (reserved(index.size())?, index.dtype(), layout.axis(axis));
    let (memory, unused) = (index.node.host_memory()?, 64 - 8 * dtype.bytes());
    let mut outcome = Ok(());
    index.layout.for_each(|at| {
        let [bits, _] = memory.bits(dtype, at);
        let is_signed = dtype.kind() == Kind::Signed;
        let position =
            if is_signed { ((bits << unused) as i64 >> unused).into() } else { bits.into() };
        match offset_of(position, axis, along) {
            Ok(offset) => offsets.push(offset),
            Err(error) if outcome.is_ok() => outcome = Err(error),
            Err(_) => {}
        }
    });
    outcome.map(|()| (index.layout.shape.clone(), offsets))
}

/// The offsets in `layout` at which a mask of its shape is true.
fn where_true(mask: &Array, layout: &Layout) -> Result<Vec<isize>> {
    let flags = mask.to_vec::<bool>()?;
    let count = flags.iter().filter(|&&flag| flag).count();
    let (mut offsets, mut flags, mut next) = (reserved(count + 1)?, flags.iter(), 0);
    offsets.resize(count + 1, 0);
    // Without a branch, which a mask of chance would defeat.
    layout.for_each(|offset| {
        offsets[next] = offset;
        next += usize::from(flags.next() == Some(&true));
    });
    offsets.truncate(count);
    Ok(offsets)
}

/// Adds up the offsets of index arrays that broadcast together.
fn combined(mut lists: Vec<(Shape, Vec<isize>)>) -> Result<(Shape, Vec<isize>)> {
    if lists.len() == 1 {
        return Ok(lists.remove(0));
    }
    let Ok(shape) = common_shape(lists.iter().map(|(shape, _)| &shape[..])) else {
        let shapes: Vec<_> = lists.iter().map(|(shape, _)| tuple(shape)).collect();
        refuse!(Index, "index arrays of shapes {} do not broadcast together", shapes.join(" and "))
    };
    let size = checked_size(&shape)?;
    let mut sums = reserved(size)?;
    sums.resize(size, 0);
    for (own, offsets) in &lists {
        let (spread, mut next) = (Layout::dense(own).broadcast(&shape), 0);
        spread.expect("the shape is common to all").for_each(|at| {
            sums[next] += offsets[at as usize];
            next += 1;
        });
    }
    Ok((shape, sums))
}

impl Array {
    /// The elements that the indices pick, as in NumPy: a copy if an index is an array or if
    /// each is a position, and otherwise a view.
    pub fn index(&self, indices: &[Index]) -> Result<Array> {
        let picked = self.place(indices)?.read(self)?;
        let is_element =
            picked.ndim() == 0 && indices.iter().all(|index| matches!(index, Index::At(_)));
        if is_element { picked.element() } else { Ok(picked) }
    }

    /// A copy of the only element. Whoever reads one usually reads more, so all are computed.
    fn element(&self) -> Result<Array> {
        if self.node.size() > MAX_COMPUTED_FOR_ONE && !self.is_ready() {
            return self.copy();
        }
        let (dtype, memory) = (self.dtype(), Memory::new(self.dtype(), 1, self.device())?);
        let bits = self.node.host_memory()?.bits(dtype, self.layout.offset);
        // SAFETY: the memory is new.
        unsafe { memory.set_bits(dtype, 0, bits) };
        let element = Array::from_memory(memory, dtype, self.device(), &[]);
        tape::note(element, [self], |saved, _| Ok(saved.adjoint.clone()))
    }

    /// For each axis, the `I64` positions along it of the elements that are not zero.
    pub fn nonzero(&self) -> Result<Vec<Array>> {
        if self.ndim() == 0 {
            refuse!(Value, "an array of dimension 0 has no positions; reshape it to (1,) first");
        }
        let dense = Layout::dense(self.shape());
        let offsets = where_true(&tape::paused(|| self.cast(DType::Bool))?, &dense)?;
        let along = |Run { length, stride }| {
            let mut positions = reserved(offsets.len())?;
            positions
                .extend(offsets.iter().map(|offset| (offset / stride % length as isize) as i64));
            Array::from_vec(positions, &[offsets.len()])?.to_device(self.device())
        };
        dense.axes().map(along).collect()
    }

    pub(crate) fn place(&self, indices: &[Index]) -> Result<Place> {
        let (own, used) = (&self.layout, indices.iter().map(Index::axes_used).sum::<usize>());
        let Some(spare) = self.ndim().checked_sub(used) else {
            refuse!(
                Index,
                "too many indices: the array has dimension {}, but {used} were given",
                self.ndim()
            )
        };
        if indices.iter().filter(|index| matches!(index, Index::Ellipsis)).count() > 1 {
            refuse!(Index, "an index can have only one ellipsis");
        }
        let (mut layout, mut axis) = (Layout { offset: own.offset, ..Layout::default() }, 0);
        let (mut lists, mut place_of_picks) = (Vec::new(), 0);
        for index in indices {
            match *index {
                Index::At(position) => {
                    layout.offset += offset_of(position as i128, axis, own.axis(axis))?
                }
                Index::Slice { start, stop, step } => {
                    let (offset, run) = slice(own.axis(axis), start, stop, step)?;
                    layout.offset += offset;
                    layout.push(run);
                }
                Index::NewAxis => layout.push(Run { length: 1, stride: 0 }),
                Index::Ellipsis => {
                    (axis..axis + spare).for_each(|axis| layout.push(own.axis(axis)));
                    axis += spare;
                }
                Index::Array(array) => {
                    lists.push(picked(array, own, axis)?);
                    place_of_picks = layout.shape.len();
                }
            }
            axis += index.axes_used();
        }
        (axis..self.ndim()).for_each(|axis| layout.push(own.axis(axis)));
        if lists.is_empty() {
            checked_size(&layout.shape)?;
            return Ok(Place::View(layout));
        }

        // The picked axes stay in place only if no other kind of index comes between them.
        let picks = |index: &Index| matches!(index, Index::At(_) | Index::Array(_));
        let groups = indices.chunk_by(|a, b| picks(a) == picks(b)).filter(|group| picks(&group[0]));
        let (shape, offsets) = combined(lists)?;
        Picks::new(layout, if groups.count() == 1 { place_of_picks } else { 0 }, &shape, offsets)
    }
}
