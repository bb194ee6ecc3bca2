//! Ways to make a buffer.

use super::raw::{Dims, Raw, check_dims, dense_dims, offset_span};
use super::{
    AnyBuffer, AnyView, AnyViewMut, Buffer, BufferError, Dim, Exclusive, Owned, Shared, Storage,
    View, ViewMut,
};
use crate::block::Block;
use crate::{Element, Guard, Type};
use std::marker::PhantomData;

fn from_origin(extents: &[i32]) -> impl Iterator<Item = (i32, i32)> {
    extents.iter().map(|&extent| (0, extent))
}

fn allocate<T>(
    ty: Type,
    region: impl IntoIterator<Item = (i32, i32)>,
    guard: Option<Guard>,
) -> Result<Buffer<T>, BufferError> {
    let (dims, count) = dense_dims(region)?;
    let bytes = count.saturating_mul(ty.bytes() as u128);
    let block = usize::try_from(bytes).ok().and_then(|bytes| match guard {
        Some(guard) => Block::guarded(bytes, guard),
        None => Block::zeroed(bytes),
    });
    let block = block.ok_or(BufferError::OutOfMemory { bytes })?;
    let start = block.start();
    // SAFETY: the block is zeroed, and holds the dense layout.
    Ok(unsafe { Buffer::owning(Raw::borrowed(start, ty, dims), start, bytes as usize, block) })
}

fn over_dense<T: Element>(data: *mut [T], extents: &[i32]) -> Result<Raw, BufferError> {
    let (dims, needed) = dense_dims(from_origin(extents))?;
    if needed != data.len() as u128 {
        return Err(BufferError::WrongLength { needed, given: data.len() });
    }
    Ok(Raw::borrowed(data.cast(), T::TYPE, dims))
}

fn over_strided<T: Element>(data: *mut [T], dims: &[Dim]) -> Result<Raw, BufferError> {
    check_dims(dims)?;
    let (low, high) = offset_span(dims).unwrap_or((0, -1));
    let needed = (high - low + 1) as u128;
    if needed > data.len() as u128 {
        return Err(BufferError::WrongLength { needed, given: data.len() });
    }
    let first = data.cast::<T>().wrapping_add(-low as usize).cast();
    Ok(Raw::borrowed(first, T::TYPE, Dims::from_slice(dims)))
}

fn over_address(first: *mut u8, ty: Type, dims: &[Dim]) -> Result<Raw, BufferError> {
    check_dims(dims)?;
    let raw = Raw::borrowed(first, ty, Dims::from_slice(dims));
    if first.addr() & (ty.bytes() - 1) != 0 && !raw.is_empty() {
        return Err(BufferError::Misaligned { ty });
    }
    Ok(raw)
}

impl<T: Element> Buffer<T> {
    /// A dense buffer of zeros, aligned to 64 bytes, whose mins are 0.
    pub fn new(extents: impl AsRef<[i32]>) -> Result<Self, BufferError> {
        allocate(T::TYPE, from_origin(extents.as_ref()), None)
    }

    /// A dense buffer that holds `value` of each point.
    pub fn from_fn<const N: usize>(
        extents: [i32; N],
        mut value: impl FnMut([i32; N]) -> T,
    ) -> Result<Self, BufferError> {
        let mut buffer = Self::new(extents)?;
        buffer.fill_with(|point| value(std::array::from_fn(|dim| point[dim])));
        Ok(buffer)
    }

    /// Takes over `data`, in which dimension 0 changes fastest, without a copy.
    pub fn from_vec(mut data: Vec<T>, extents: impl AsRef<[i32]>) -> Result<Self, BufferError> {
        let elements = std::ptr::slice_from_raw_parts_mut(data.as_mut_ptr(), data.len());
        let raw = over_dense(elements, extents.as_ref())?;
        // SAFETY: the vector holds exactly these elements, and its memory does not move with it.
        Ok(unsafe { Buffer::owning(raw, elements.cast(), size_of_val(&*data), data) })
    }
}

impl AnyBuffer {
    /// A dense buffer of zeros, aligned to 64 bytes, whose mins are 0.
    pub fn zeroed(ty: Type, extents: impl AsRef<[i32]>) -> Result<Self, BufferError> {
        allocate(ty, from_origin(extents.as_ref()), None)
    }

    /// A buffer over foreign memory, which dropping `owner` releases.
    ///
    /// # Safety
    /// As for [`AnyViewMut::from_raw_parts`], for as long as `owner` lives.
    pub unsafe fn from_raw_parts(
        first: *mut u8,
        ty: Type,
        dims: &[Dim],
        owner: impl Send + Sync + 'static,
    ) -> Result<Self, BufferError> {
        Ok(Buffer::assemble(
            over_address(first, ty, dims)?,
            Owned { _owner: std::sync::Arc::new(owner) },
        ))
    }
}

impl<T, S: Storage> Buffer<T, S> {
    /// A dense copy with the same coordinates.
    pub fn to_buffer(&self) -> Result<Buffer<T>, BufferError> {
        self.copy_with(None)
    }

    /// Some of the same memory with another type and layout, whose element at the mins is `bytes`
    /// past this buffer's. Its values stay on a device, as this buffer's do.
    ///
    /// # Safety
    /// Every element that `dims` describes is a valid value of `ty` within this buffer's memory.
    /// While the view is written, nothing else uses those elements.
    pub unsafe fn alias(
        &self,
        bytes: isize,
        ty: Type,
        dims: &[Dim],
    ) -> Result<AnyViewMut<'_>, BufferError> {
        let raw = over_address(self.raw.first.wrapping_offset(bytes), ty, dims)?;
        Ok(Buffer::assemble(Raw { mirror: self.raw.mirror, ..raw }, Exclusive(PhantomData)))
    }

    /// A dense copy with one end against a page that faults, to catch stray accesses in tests.
    pub fn to_guarded(&self, guard: Guard) -> Result<Buffer<T>, BufferError> {
        self.copy_with(Some(guard))
    }

    fn copy_with(&self, guard: Option<Guard>) -> Result<Buffer<T>, BufferError> {
        let region = self.dims().iter().map(|dim| (dim.min, dim.extent));
        let mut copy = allocate(self.ty(), region, guard)?;
        copy.copy_from(self)?;
        Ok(copy)
    }
}

impl<'a, T: Element> View<'a, T> {
    /// Borrows `data`, in which dimension 0 changes fastest.
    pub fn from_slice(data: &'a [T], extents: impl AsRef<[i32]>) -> Result<Self, BufferError> {
        let raw = over_dense(std::ptr::from_ref(data).cast_mut(), extents.as_ref())?;
        Ok(Buffer::assemble(raw, Shared(PhantomData)))
    }

    /// Borrows `data` with any mins and strides. The element lowest in memory is `data[0]`.
    pub fn from_strided(data: &'a [T], dims: &[Dim]) -> Result<Self, BufferError> {
        let raw = over_strided(std::ptr::from_ref(data).cast_mut(), dims)?;
        Ok(Buffer::assemble(raw, Shared(PhantomData)))
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// Borrows `data`, in which dimension 0 changes fastest.
    pub fn from_slice(data: &'a mut [T], extents: impl AsRef<[i32]>) -> Result<Self, BufferError> {
        Ok(Buffer::assemble(over_dense(data, extents.as_ref())?, Exclusive(PhantomData)))
    }

    /// Borrows `data` with any mins and strides. The element lowest in memory is `data[0]`.
    pub fn from_strided(data: &'a mut [T], dims: &[Dim]) -> Result<Self, BufferError> {
        Ok(Buffer::assemble(over_strided(data, dims)?, Exclusive(PhantomData)))
    }
}

impl AnyView<'_> {
    /// Borrows foreign memory, in which `first` is the element at the mins.
    ///
    /// # Safety
    /// Every element that `dims` describes must be an initialised value of `ty` inside one
    /// allocation, and nothing may write or free it while the view is in use.
    pub unsafe fn from_raw_parts(
        first: *const u8,
        ty: Type,
        dims: &[Dim],
    ) -> Result<Self, BufferError> {
        Ok(Buffer::assemble(over_address(first.cast_mut(), ty, dims)?, Shared(PhantomData)))
    }
}

impl AnyViewMut<'_> {
    /// Borrows foreign memory for writing, in which `first` is the element at the mins.
    ///
    /// # Safety
    /// Every element that `dims` describes must be an initialised value of `ty` inside one
    /// writable allocation, and nothing else may read, write or free it while the view is in use.
    /// Views that overlap may be passed to one call of a kernel, which refuses them.
    pub unsafe fn from_raw_parts(
        first: *mut u8,
        ty: Type,
        dims: &[Dim],
    ) -> Result<Self, BufferError> {
        Ok(Buffer::assemble(over_address(first, ty, dims)?, Exclusive(PhantomData)))
    }
}
