//! Running sums and products.

use super::formula::MAX_EXTENT;
use super::kernel::{self, Body, Destination};
use super::layout::axis_of;
use super::memory::Memory;
use super::op::Fold;
use super::tape::{self, Saved};
use super::{Array, Binary, Result, evaluate};

impl Array {
    /// The running sum along an axis, in the type of [`sum`](Self::sum). With `include_initial`
    /// it starts at 0, and is one longer.
    pub fn cumulative_sum(&self, axis: isize, include_initial: bool) -> Result<Array> {
        self.cumulative(Fold::Sum, axis, include_initial)
    }

    /// As [`cumulative_sum`](Self::cumulative_sum), with products that start at 1.
    pub fn cumulative_prod(&self, axis: isize, include_initial: bool) -> Result<Array> {
        self.cumulative(Fold::Product, axis, include_initial)
    }

    fn cumulative(&self, fold: Fold, axis: isize, include_initial: bool) -> Result<Array> {
        let (along, dtype) = (axis_of(axis, self.ndim())?, self.dtype().total());
        let x = self.cast(dtype.working())?;
        let totals = tape::paused(|| x.scan(fold, along))?;
        let totals = tape::note(totals, [&x], move |saved, _| pull_back(fold, axis, saved))?;
        totals.cast(dtype)?.padded(along, [include_initial.into(), 0], fold == Fold::Product)
    }

    fn scan(&self, fold: Fold, axis: usize) -> Result<Array> {
        let (dtype, device, length) = (self.dtype(), self.device(), self.shape()[axis]);
        if length > MAX_EXTENT && self.size() > 0 {
            let head = self.narrow(axis, 0, MAX_EXTENT).scan(fold, axis)?;
            let tail = self.narrow(axis, MAX_EXTENT, length - MAX_EXTENT).scan(fold, axis)?;
            let op = if fold == Fold::Product { Binary::Multiply } else { Binary::Add };
            let tail = head.narrow(axis, MAX_EXTENT - 1, 1).binary(op, &tail)?;
            return Array::join(axis, &[head, tail]);
        }
        let totals = Array::from_memory(
            Memory::new(dtype, self.size(), device)?,
            dtype,
            device,
            self.shape(),
        );
        if self.size() > 0 {
            let [rows, stored] =
                [self, &totals].map(|array| array.move_axis(axis, self.ndim() - 1));
            let destination =
                Destination { memory: &*totals.node.memory()?, layout: &stored.layout };
            // SAFETY: the memory is new, and the layout is of all of it.
            unsafe { kernel::run(&evaluate::of_view(&rows)?, Body::Scan(fold), &[destination]) }?;
        }
        Ok(totals)
    }
}

fn pull_back(fold: Fold, axis: isize, saved: &Saved) -> Result<Array> {
    let from_end =
        |terms: &Array| terms.flip(Some(&[axis]))?.cumulative_sum(axis, false)?.flip(Some(&[axis]));
    if fold == Fold::Sum {
        return from_end(&saved.adjoint);
    }
    // A factor of zero cannot be divided out. The first is left out instead, and later ones have no effect.
    let x = &saved.operands[0];
    let is_zero = x.binary(Binary::Equal, 0)?;
    let is_first = (is_zero.cumulative_sum(axis, false)?.binary(Binary::Equal, 1)? & &is_zero)?;
    let of_first =
        from_end(&(is_first.select(1, x)?.cumulative_prod(axis, false)? * &saved.adjoint)?)?;
    let of_others = (from_end(&(&saved.result * &saved.adjoint)?)? / &is_zero.select(1, x)?)?;
    is_first.select(&of_first, &of_others)
}
