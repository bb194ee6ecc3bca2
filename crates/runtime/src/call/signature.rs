//! What a compiled pipeline takes, and the checks that need no generated code.

use super::layout::Layout;
use super::{CallError, overlap};
use crate::block::Block;
use crate::buffer::raw::{Dims, Raw, check_dims};
use crate::{AnyBuffer, BufferError, Dim, Type};

#[derive(Clone, Debug)]
pub struct Signature {
    pub params: usize,
    /// The inputs, then each tuple element of each output.
    pub buffers: Vec<BufferSpec>,
    pub inputs: usize,
}

#[derive(Clone, Debug)]
pub struct BufferSpec {
    pub ty: Type,
    /// For each dimension, the stride that is compiled in, if one is.
    pub strides: Vec<Option<i64>>,
    /// An earlier element of the same tuple, whose mins and extents this must have.
    pub same_shape_as: Option<usize>,
}

impl Signature {
    /// Checks types, ranks, the shapes of tuples, and that no output overlaps anything.
    pub fn check(&self, params: &[u64], buffers: &[Raw]) -> Result<(), CallError> {
        self.check_shapes(params, buffers)?;
        for (output, buffer) in buffers.iter().enumerate().skip(self.inputs) {
            let earlier =
                buffers[..output].iter().position(|other| overlap::between(buffer, other));
            if let Some(other) = earlier.or(overlap::within(&buffer.dims).then_some(output)) {
                return Err(CallError::Overlap { output, other });
            }
        }
        Ok(())
    }

    /// The part of `check` that looks at no address.
    pub fn check_shapes(&self, params: &[u64], buffers: &[Raw]) -> Result<(), CallError> {
        assert_eq!((params.len(), buffers.len()), (self.params, self.buffers.len()));
        for (buffer, (given, spec)) in buffers.iter().zip(&self.buffers).enumerate() {
            if given.ty != spec.ty {
                return Err(CallError::WrongType { buffer, found: given.ty });
            }
            if given.dims.len() != spec.strides.len() {
                return Err(CallError::WrongRank { buffer, found: given.dims.len() });
            }
            if let Some(first) = spec.same_shape_as
                && !given.dims.iter().zip(&buffers[first].dims).all(|(a, b)| a.range() == b.range())
            {
                return Err(CallError::TupleShape { buffer, first });
            }
        }
        Ok(())
    }

    pub fn has_nothing_to_do(&self, buffers: &[Raw]) -> bool {
        buffers[self.inputs..].iter().all(Raw::is_empty)
    }
}

impl BufferSpec {
    /// Zeros over each `(min, extent)`, in the compiled layout if that can hold them.
    pub fn allocate(&self, region: &[(i32, i32)]) -> Result<AnyBuffer, BufferError> {
        let (mins, extents): (Vec<_>, Vec<_>) = region.iter().copied().unzip();
        let wide: Vec<i64> = extents.iter().map(|&extent| extent.into()).collect();
        let plain = region.len() != self.strides.len() || wide.iter().any(|&extent| extent < 1);
        let layout = if plain { None } else { Layout::new(&self.strides, &wide, &wide).ok() };
        let Some(layout) = layout else {
            return AnyBuffer::zeroed(self.ty, extents)?.with_mins(mins);
        };
        let bytes = layout.elements as u128 * self.ty.bytes() as u128;
        let block = usize::try_from(bytes).ok().and_then(Block::zeroed);
        let block = block.ok_or(BufferError::OutOfMemory { bytes })?;
        let first = block.start().wrapping_add(layout.first as usize * self.ty.bytes());
        let dims = region.iter().zip(layout.strides);
        let dims: Dims = dims.map(|(&(min, extent), stride)| Dim { min, extent, stride }).collect();
        check_dims(&dims)?;
        // SAFETY: the block is zeroed and holds the whole layout.
        Ok(unsafe {
            AnyBuffer::owning(
                Raw::borrowed(first, self.ty, dims),
                block.start(),
                bytes as usize,
                block,
            )
        })
    }
}
