//! Writes: in place, and into the parts of a new array.

use super::array::common_device;
use super::error::{refuse, tuple};
use super::gather::Place;
use super::graph::Value;
use super::kernel::{self, Body, Destination};
use super::layout::{Layout, checked_size};
use super::memory::Memory;
use super::{Array, Index, Operand, Result, Scalar, evaluate, tape};
use std::sync::Arc;

impl Array {
    /// Writes to the elements that the indices pick, which every view of them then shows. The value
    /// is broadcast and [`cast`](Self::cast). Results that were recorded earlier do not change.
    pub fn assign<'a>(&self, indices: &[Index], value: impl Into<Operand<'a>>) -> Result<()> {
        let value = value.into().to_array(self.dtype(), self.device())?;
        common_device([self, &value])?;
        if self.layout.repeats() {
            refuse!(
                Value,
                "the array is broadcast, so it repeats elements; assign to a copy of it"
            );
        }
        let place = self.place(indices)?;
        let ones = value.shape().iter().take_while(|&&length| length == 1).count();
        let extra = value.ndim().saturating_sub(place.shape().len()).min(ones);
        let Some(layout) = value.layout.select(extra..value.ndim()).broadcast(place.shape()) else {
            let (given, wanted) = (tuple(value.shape()), tuple(place.shape()));
            refuse!(Value, "cannot assign an array of shape {given} to elements of shape {wanted}")
        };
        self.write(place, &value.view(layout))
    }

    /// Writes a value of the place's shape and this array's type to its node.
    pub(crate) fn write(&self, place: Place, value: &Array) -> Result<()> {
        self.node.check_writable()?;
        let is_same_node = Arc::ptr_eq(&self.node, &value.node);
        if value.size() == 0
            || (is_same_node && matches!(&place, Place::View(own) if *own == value.layout))
        {
            return Ok(());
        }
        // Two nodes can be over the same foreign memory.
        let may_overlap = is_same_node || (self.node.is_pinned() && value.size() > 1);
        let value = &if may_overlap { value.copy()?.eval()?.clone() } else { value.clone() };
        let Some(before) = tape::before_write(&self.node, value)? else {
            return self.store(&place, value);
        };
        tape::paused(|| self.store(&place, value))?;
        let after = tape::note(self.node.whole(), [&before, value], move |saved, by| {
            let adjoint = saved.adjoint.copy()?;
            if by == 1 {
                return where_written_last(&place, &adjoint);
            }
            adjoint.write(
                place.clone(),
                &Array::full(place.shape(), 0, adjoint.dtype(), adjoint.device())?,
            )?;
            Ok(adjoint)
        });
        after.map(drop)
    }

    fn store(&self, place: &Place, value: &Array) -> Result<()> {
        let (node, dtype) = (&self.node, self.dtype());
        match place {
            Place::View(layout) if self.view(layout.clone()).is_whole() && !node.is_pinned() => {
                let memory = value.dense_memory()?;
                node.settle()?;
                node.replace(memory);
                Ok(())
            }
            Place::View(layout) => {
                node.memory()?;
                node.settle()?;
                let plan = evaluate::of_view(value)?;
                // SAFETY: the layout is of this node, whose memory no plan has.
                node.with_own_memory(|memory| unsafe {
                    kernel::run(&plan, Body::Map, &[Destination { memory, layout }])
                })
            }
            Place::Picked(picks) => {
                let is_single =
                    value.layout.axes().all(|axis| axis.length == 1 || axis.stride == 0)
                        || matches!(value.node.value(), Value::Constant(_));
                let values =
                    if is_single { value.view(value.layout.select([])) } else { value.clone() };
                let values = values.dense_memory()?;
                values.fetch(false)?;
                node.memory()?;
                node.settle()?;
                node.with_own_memory(|memory| {
                    memory.fetch(true)?;
                    // SAFETY: no other node or plan has the memory.
                    unsafe { picks.scatter(dtype, &values, is_single, memory) };
                    Ok(())
                })
            }
        }
    }

    /// A new array of parts that are put end to end along an axis. There is at least one, and they
    /// share a type and a device.
    pub(crate) fn assemble(shape: &[usize], axis: usize, parts: &[Array]) -> Result<Array> {
        let (dtype, device) = (parts[0].dtype(), common_device(parts)?);
        let (memory, whole) =
            (Memory::new(dtype, checked_size(shape)?, device)?, Layout::dense(shape));
        let mut starts = vec![0];
        for part in parts {
            let (start, length) = (starts[starts.len() - 1], part.shape()[axis]);
            let layout = &whole.clone().slice(axis, start, length, 1);
            assert!(
                start + length <= shape[axis]
                    && *layout.shape == *part.shape()
                    && part.dtype() == dtype
            );
            if part.size() > 0 {
                let destination = Destination { memory: &memory, layout };
                // SAFETY: the memory is new, and the layout was checked to be within it.
                unsafe { kernel::run(&evaluate::of_view(part)?, Body::Map, &[destination]) }?;
            }
            starts.push(start + length);
        }
        tape::note(Array::from_memory(memory, dtype, device, shape), parts, move |saved, by| {
            Ok(saved.adjoint.narrow(axis, starts[by], starts[by + 1] - starts[by]))
        })
    }

    /// As `assemble`, to the shape that the parts add up to.
    pub(crate) fn join(axis: usize, parts: &[Array]) -> Result<Array> {
        let mut shape = parts[0].layout.shape.clone();
        shape[axis] =
            parts.iter().fold(0, |length, part| part.shape()[axis].saturating_add(length));
        Array::assemble(&shape, axis, parts)
    }

    /// The array with `value` before and after it along an axis.
    pub(crate) fn padded(
        &self,
        axis: usize,
        [before, after]: [usize; 2],
        value: impl Into<Scalar> + Copy,
    ) -> Result<Array> {
        if (before, after) == (0, 0) {
            return Ok(self.clone());
        }
        let margin = |length| {
            let mut shape = self.layout.shape.clone();
            shape[axis] = length;
            Array::full(&shape, value, self.dtype(), self.device())
        };
        Array::join(axis, &[margin(before)?, self.clone(), margin(after)?])
    }
}

/// The adjoint of a value that was assigned. Of the picks that name one element, the last has it.
fn where_written_last(place: &Place, adjoint: &Array) -> Result<Array> {
    let picked = place.clone().read(adjoint)?;
    if let Place::View(_) = place {
        return Ok(picked);
    }
    let turns = Array::positions(place.shape(), adjoint.device())?;
    let last = Array::zeros(adjoint.shape(), turns.dtype(), adjoint.device())?;
    last.write(place.clone(), &turns)?;
    place.clone().read(&last)?.binary(super::Binary::Equal, &turns)?.select(&picked, 0)
}
