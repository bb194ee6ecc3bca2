//! Reads and writes the elements that indices pick. Lists of positions are followed on the host.

use super::layout::{Layout, Run, Shape, checked_size, walk};
use super::memory::{Memory, with_size};
use super::{Array, DType, Result, tape};
use smallvec::SmallVec;
use std::sync::Arc;

/// Some elements of a node.
#[derive(Clone)]
pub(crate) enum Place {
    View(Layout),
    Picked(Arc<Picks>),
}

/// Each offset in `outer`, plus each of `offsets`, plus each offset in `inner`.
pub(crate) struct Picks {
    pub shape: Shape,
    outer: Layout,
    offsets: Vec<isize>,
    inner: SmallVec<[Run; 4]>,
    /// The length of a further run, innermost, whose stride is 1.
    row: usize,
}

impl Place {
    pub fn shape(&self) -> &[usize] {
        match self {
            Place::View(layout) => &layout.shape,
            Place::Picked(picks) => &picks.shape,
        }
    }

    /// These elements of the node that `array` is a view of.
    pub fn read(self, array: &Array) -> Result<Array> {
        let picks = match self {
            Place::View(layout) => return Ok(array.view(layout)),
            Place::Picked(picks) => picks,
        };
        let (dtype, device, source) = (array.dtype(), array.device(), array.node.host_memory()?);
        let gathered = Memory::new(dtype, picks.shape.iter().product(), device)?;
        gathered.fetch(true)?;
        // SAFETY: the memory is new.
        unsafe { with_size!(dtype, gather(&picks, &source, &gathered)) };
        let result = Array::from_memory(gathered, dtype, device, &picks.shape);
        tape::note(result, [&array.node.whole()], move |saved, _| {
            add_up(&picks, &saved.adjoint, saved.operands[0].shape())
        })
    }
}

impl Picks {
    /// Puts the axes of `shape`, which has `offsets`, before axis `place` of the others.
    #[expect(clippy::new_ret_no_self, reason = "picks are only ever used as a place")]
    pub fn new(
        others: Layout,
        place: usize,
        shape: &[usize],
        offsets: Vec<isize>,
    ) -> Result<Place> {
        let (outer, mut inner) =
            (others.select(0..place), others.select(place..others.shape.len()).runs());
        let shape: Shape = [&others.shape[..place], shape, &others.shape[place..]].concat().into();
        checked_size(&shape)?;
        let row = if inner.first().is_some_and(|run| run.stride == 1) {
            inner.remove(0).length
        } else {
            1
        };
        Ok(Place::Picked(Arc::new(Picks { shape, outer, offsets, inner, row })))
    }

    /// Visits each row: its offset in the node, and its offset in an array of what is picked.
    #[inline]
    fn for_each_row(&self, mut visit: impl FnMut(isize, isize)) {
        if self.shape.contains(&0) {
            return;
        }
        let mut next = 0;
        let mut row = |offset| {
            visit(offset, next);
            next += self.row as isize;
        };
        self.outer.for_each(|start| match self.inner[..] {
            [] => self.offsets.iter().for_each(|offset| row(start + offset)),
            _ => self.offsets.iter().for_each(|offset| walk(&self.inner, start + offset, &mut row)),
        });
    }

    /// Writes dense `values`, or else its only one throughout. The last of repeated picks wins.
    ///
    /// # Safety
    /// Nothing else is using `node`.
    pub unsafe fn scatter(&self, dtype: DType, values: &Memory, is_single: bool, node: &Memory) {
        // SAFETY: the caller's promise.
        unsafe { with_size!(dtype, scatter(self, values, is_single, node)) }
    }
}

/// # Safety
/// Nothing else is using `gathered`.
unsafe fn gather<const N: usize>(picks: &Picks, node: &Memory, gathered: &Memory) {
    // SAFETY: the caller's promise.
    unsafe {
        match picks.row {
            1 => picks.for_each_row(|from, to| gathered.set::<N>(to, node.get(from))),
            row => picks.for_each_row(|from, to| gathered.copy_row::<N>(to, node, from, row)),
        }
    }
}

/// # Safety
/// Nothing else is using `node`.
unsafe fn scatter<const N: usize>(picks: &Picks, values: &Memory, is_single: bool, node: &Memory) {
    // SAFETY: the caller's promise.
    unsafe {
        match picks.row {
            row if is_single => {
                picks.for_each_row(|to, _| {
                    (to..to + row as isize).for_each(|to| node.set::<N>(to, values.get(0)))
                });
            }
            1 => picks.for_each_row(|to, from| node.set::<N>(to, values.get(from))),
            row => picks.for_each_row(|to, from| node.copy_row::<N>(to, values, from, row)),
        }
    }
}

/// The reverse of a gather: adds real floats into zeros of the node's shape.
fn add_up(picks: &Arc<Picks>, values: &Array, shape: &[usize]) -> Result<Array> {
    let wide = values.cast(DType::F64)?;
    let (terms, size) = (wide.to_vec::<f64>()?, shape.iter().product());
    let mut sums = super::array::reserved(size)?;
    sums.resize(size, 0.0);
    picks.for_each_row(|to, from| {
        let row = sums[to as usize..][..picks.row].iter_mut();
        row.zip(&terms[from as usize..]).for_each(|(sum, term)| *sum += term);
    });
    let (sums, place) =
        (Array::from_vec(sums, shape)?.to_device(values.device())?, Place::Picked(picks.clone()));
    tape::note(sums, [&wide], move |saved, _| place.clone().read(&saved.adjoint.compact()?))?
        .cast(values.dtype())
}
