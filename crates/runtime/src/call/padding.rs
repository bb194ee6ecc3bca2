//! The copy that stands in for a buffer that lacks the touched region or the compiled layout.

use super::layout::{Layout, LayoutError};
use super::{CallError, Context, Region, Signature, point_at};
use crate::Dim;
use crate::block::Block;
use crate::buffer::raw::{Dims, Raw};

pub(super) struct PaddedCopy {
    /// The part that the caller's buffer has too.
    pub given: Raw,
    region: Region,
    /// The element at the region's mins.
    corner: *mut u8,
    block: Block,
    bytes: usize,
}

impl PaddedCopy {
    /// # Safety
    /// `buffer` may be read.
    #[cold]
    pub unsafe fn new(
        signature: &Signature,
        index: usize,
        buffer: &Raw,
        touched: impl Iterator<Item = (i64, i64)>,
        context: &Context,
    ) -> Result<PaddedCopy, CallError> {
        let is_output = index >= signature.inputs;
        let fixed = &signature.buffers[index].strides;
        let mut region: Region = touched.collect();
        let mut shared = Dims::new();
        for ((min, max), dim) in region.iter_mut().zip(&buffer.dims) {
            let (start, end) = (i64::from(dim.min), i64::from(dim.range().end));
            if is_output && !buffer.is_empty() {
                (*min, *max) = (start.min(*min), (end - 1).max(*max));
            }
            let (start, end) = ((*min).clamp(start, end), max.saturating_add(1).clamp(start, end));
            shared.push(Dim::new(start as i32, (end - start) as i32, 0));
        }

        let too_large = || CallError::NoMemoryForCopy { buffer: index, region: region.clone() };
        let extents = region.iter().map(|&(min, max)| max.checked_sub(min)?.checked_add(1));
        let extents: Vec<i64> = extents.collect::<Option<_>>().ok_or_else(too_large)?;
        // An input's padding may hold anything, so it may share addresses with real elements.
        // Real elements may share them too along a dimension where the caller's are the same.
        let distinct = (0..extents.len()).map(|dim| match is_output {
            true => extents[dim],
            false if fixed[dim] == Some(0) && buffer.dims[dim].stride == 0 => 1,
            false => shared[dim].extent.max(1).into(),
        });
        let layout = match Layout::new(fixed, &extents, &distinct.collect::<Vec<_>>()) {
            Ok(layout) => layout,
            Err(LayoutError::TooLarge) => return Err(too_large()),
            Err(LayoutError::TooTight) => {
                return Err(CallError::StridesTooTight { buffer: index, region });
            }
        };
        let size = buffer.ty.bytes();
        let bytes = usize::try_from(layout.elements).ok().and_then(|count| count.checked_mul(size));
        let block = bytes.and_then(|bytes| context.padding(bytes)).ok_or_else(too_large)?;

        let corner = block.start().wrapping_add(layout.first as usize * size);
        let mut first = corner;
        for ((dim, stride), (min, _)) in shared.iter_mut().zip(layout.strides).zip(&region) {
            dim.stride = stride;
            first = buffer.step(first, *dim, i64::from(dim.min).wrapping_sub(*min));
        }
        let given = Raw::borrowed(first, buffer.ty, shared);
        // SAFETY: `given` lies within the region, which the new block holds.
        unsafe { given.copy_from(buffer) };
        Ok(PaddedCopy { given, region, corner, block, bytes: layout.elements as usize * size })
    }

    /// The start and length of its memory.
    pub fn range(&self) -> (*mut u8, usize) {
        (self.block.start(), self.bytes)
    }

    /// Writes the copy's origin and steps into its buffer's arguments.
    pub fn describe(&self, slots: &mut [u64]) {
        let dims = self.region.iter().zip(&self.given.dims);
        point_at(slots, self.given.ty, self.corner, dims.map(|(&(min, _), dim)| (min, dim.stride)));
    }
}
