//! Memory that is shared with other libraries.

use super::error::{refuse, tuple};
use super::layout::{Layout, Run, Strides, checked_size};
use super::memory::Memory;
use super::{Array, DType, Device, Loan, Result, tape};
use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Foreign elements beyond this many are gathered by a kernel.
const MAX_GATHERED: usize = 1 << 18;

/// The elements of an array, lent to another library. Each side sees what the other writes.
///
/// While one lives, an operation that reads the array runs at once rather than being recorded.
pub struct Export {
    memory: Arc<Memory>,
    dtype: DType,
    offset: isize,
    strides: Strides,
    is_writable: bool,
}

impl Export {
    fn read_only(mut self) -> Export {
        self.is_writable = false;
        self
    }

    /// The address of the element whose indices are all 0.
    pub fn address(&self) -> *mut u8 {
        self.memory.address(self.dtype, self.offset)
    }

    /// The distance in bytes between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Whether the elements may be written, which those of a broadcast or a read-only loan may not.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        self.memory.exports.fetch_sub(1, SeqCst);
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Export<{}> at {:?}", self.dtype, self.address())
    }
}

/// Where each element starts, in bytes from the first.
fn in_bytes(shape: &[usize], strides: &[isize]) -> Result<Layout> {
    checked_size(shape)?;
    if shape.len() != strides.len() {
        refuse!(Value, "the strides {} do not suit the shape {}", tuple(strides), tuple(shape));
    }
    let axis = |(&length, &stride)| Run { length, stride: if length > 1 { stride } else { 0 } };
    Ok(Layout::from_runs(shape.iter().zip(strides).map(axis), 0))
}

fn is_aligned(first: *const u8, dtype: DType, layout: &Layout) -> bool {
    let has_whole_strides =
        layout.strides.iter().all(|stride| stride % dtype.bytes() as isize == 0);
    has_whole_strides && first.addr().is_multiple_of(dtype.ty().bytes())
}

impl Array {
    /// Shares foreign memory, which dropping `owner` releases. `first` is the address of the element
    /// whose indices are all 0, and `strides` count bytes. It is an error if they are not aligned.
    ///
    /// # Safety
    /// The elements are initialised and in one allocation for as long as `owner` lives, and may be
    /// used as `loan` says. Nothing else writes them during an operation on the array.
    pub unsafe fn from_raw(
        first: *mut u8,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
        loan: Loan,
        owner: impl Any + Send + Sync,
    ) -> Result<Array> {
        let (mut layout, each) = (in_bytes(shape, strides)?, dtype.bytes() as isize);
        if layout.size() == 0 {
            return Array::from_bytes(&[], shape, dtype);
        } else if !is_aligned(first, dtype, &layout) {
            refuse!(Value, "the memory is not aligned for {dtype}, so it can only be copied");
        }
        layout.strides.iter_mut().for_each(|stride| *stride /= each);
        let reaches = layout.axes().map(|axis| axis.stride * (axis.length as isize - 1));
        let span = 1 + reaches.clone().map(isize::abs).sum::<isize>();
        let offset = reaches.map(|reach| (-reach).max(0)).sum::<isize>();
        let start = first.wrapping_offset(-offset * each);
        // SAFETY: these bytes run from the lowest element to the highest, and the caller vouches.
        let memory = unsafe { Memory::given(start, (span * each) as usize, Some(loan), owner) };
        Ok(Array::from_memory(memory, dtype, Device::Cpu, &[span as usize])
            .view(Layout { offset, ..layout }))
    }

    /// As [`from_raw`](Self::from_raw), but copies the elements, which need not be aligned.
    ///
    /// # Safety
    /// The elements are initialised and in one allocation, and nothing writes them during the call.
    pub unsafe fn copy_from_raw(
        first: *const u8,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Array> {
        let (layout, each) = (in_bytes(shape, strides)?, dtype.bytes());
        let (size, mut runs) = (layout.size(), layout.runs());
        let has_rows = runs.first().is_some_and(|run| run.stride == each as isize);
        if !has_rows && size > MAX_GATHERED && is_aligned(first, dtype, &layout) {
            let loan = Loan { is_writable: false, may_change: true };
            // SAFETY: the loan ends here, since what reads memory that may change runs at once.
            return unsafe { Array::from_raw(first.cast_mut(), dtype, shape, strides, loan, ()) }?
                .copy();
        }
        let memory = Memory::new(dtype, size, Device::Cpu)?;
        let row = each * if has_rows { runs.remove(0).length } else { 1 };
        let mut next = memory.address(dtype, 0);
        if size > 0 {
            // SAFETY: the caller vouches for each row, and together they fill the new memory.
            super::layout::walk(&runs, 0, &mut |offset| unsafe {
                next.copy_from_nonoverlapping(first.offset(offset), row);
                next = next.add(row);
            });
        }
        Ok(Array::from_memory(memory, dtype, Device::Cpu, shape))
    }

    /// Computes the elements and lends them. Those of an array on a GPU are a read-only copy.
    pub fn export(&self) -> Result<Export> {
        if self.device() != Device::Cpu {
            let copy = tape::paused(|| self.to_device(Device::Cpu))?.export()?;
            return Ok(copy.read_only());
        }
        tape::before_export(self)?;
        self.node.memory()?;
        self.node.settle()?;
        self.node.with_own_memory(|memory| {
            memory.fetch(true)?;
            memory.exports.fetch_add(1, SeqCst);
            let (dtype, Layout { strides, offset, .. }) = (self.dtype(), &self.layout);
            Ok(Export {
                memory: memory.clone(),
                dtype,
                offset: if self.size() == 0 { 0 } else { *offset },
                strides: strides
                    .iter()
                    .map(|stride| stride.wrapping_mul(dtype.bytes() as isize))
                    .collect(),
                is_writable: memory.is_writable() && !self.layout.repeats(),
            })
        })
    }
}
