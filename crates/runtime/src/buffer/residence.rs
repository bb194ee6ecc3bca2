//! Where a buffer's newest values are: on the host, or on a device.

use super::raw::{Dims, Raw, check_dims, offset_span};
use super::{AnyBuffer, Buffer, BufferError, Dim, Storage};
use crate::block::Block;
use crate::device::memory::Memory;
use crate::device::mirror::Mirror;
use crate::device::{Backend, Device};
use crate::error::kernel_error;
use crate::{KernelError, Type};
use std::sync::Arc;

/// A kernel takes each memory to start at a multiple of this.
const ALIGNMENT: u64 = 16;

/// A buffer's place in CUDA's memory, which stays allocated while this lives.
pub struct CudaPointer {
    address: u64,
    _memory: Arc<Memory>,
}

impl CudaPointer {
    /// That of the element at the mins, in the device's primary context.
    pub fn address(&self) -> u64 {
        self.address
    }
}

fn expect_cuda(device: &Device) -> Result<(), KernelError> {
    match device.backend() {
        Backend::Cuda => Ok(()),
        _ => Err(
            kernel_error!(Device, "{device} has no addresses to share"; "exchange buffers with it through the host"),
        ),
    }
}

impl<T, S: Storage> Buffer<T, S> {
    fn mirror(&self) -> Option<&Mirror> {
        // SAFETY: a mirror lives as long as the memory that this buffer owns or borrows.
        unsafe { self.raw.mirror.as_ref() }
    }

    #[inline]
    pub(super) fn on_host(&self, writes: bool) {
        if let Some(Err(error)) = self.mirror().map(|mirror| mirror.to_host(writes)) {
            panic!("{error}");
        }
    }

    /// The device that has the newest values, if one has. The host may have them too.
    pub fn device(&self) -> Option<Device> {
        self.mirror()?.device()
    }

    /// Waits for the values and brings them back now, as reading them would.
    pub fn copy_to_host(&self) -> Result<(), KernelError> {
        self.mirror().map_or(Ok(()), |mirror| mirror.to_host(false))
    }

    /// Sends the values now, as a call on that device would. Borrowed memory is left as it is.
    pub fn copy_to_device(&self, device: &Device) -> Result<(), KernelError> {
        let mirror = self.mirror().filter(|mirror| !mirror.is_exposed());
        mirror.map_or(Ok(()), |mirror| mirror.lend(*device, false).map(drop))
    }

    /// Treats the memory as borrowed from now on: each call on a device copies it there and back.
    /// Addresses of its elements then stay good, as those given to another library must.
    #[doc(hidden)]
    pub fn keep_on_host(&self) -> Result<(), KernelError> {
        self.mirror().map_or(Ok(()), Mirror::expose)
    }

    /// For a buffer that another library shares on CUDA: sends what the host has written, and has
    /// the host's next read fetch what that library has. Each call does this for its buffers.
    ///
    /// # Safety
    /// No reference to an element is alive, nor is the buffer in use on another thread.
    #[doc(hidden)]
    pub unsafe fn sync_shared(&self) -> Result<(), KernelError> {
        self.mirror().map_or(Ok(()), Mirror::settle)
    }

    /// Moves the values to a CUDA device, for another library to read or write while the pointer lives.
    ///
    /// # Safety
    /// Now and during each later call, no reference to an element is alive, nor is the buffer in use
    /// by the host on another thread.
    pub unsafe fn cuda_pointer(&self, device: &Device) -> Result<CudaPointer, KernelError> {
        expect_cuda(device)?;
        let Some(mirror) = self.mirror().filter(|mirror| !mirror.is_exposed()) else {
            return Err(
                kernel_error!(Argument, "the buffer is over the host's memory, and has no lasting place on {device}"; "pass a copy of it"),
            );
        };
        let memory = mirror.share(*device)?;
        let offset = self.raw.first.addr().wrapping_sub(mirror.start.addr());
        Ok(CudaPointer { address: memory.address.wrapping_add(offset as u64), _memory: memory })
    }
}

impl AnyBuffer {
    /// A buffer over another library's CUDA memory, in which `first` is the element at the mins.
    /// Dropping `owner` releases it.
    ///
    /// # Safety
    /// The elements are initialised and in one allocation of the device's primary context, for as
    /// long as `owner` lives. Nothing else writes that part of it while the buffer is in use, and
    /// the conditions of [`cuda_pointer`](Self::cuda_pointer) hold.
    pub unsafe fn from_cuda(
        device: &Device,
        first: u64,
        ty: Type,
        dims: &[Dim],
        owner: impl Send + Sync + 'static,
    ) -> Result<AnyBuffer, KernelError> {
        expect_cuda(device)?;
        check_dims(dims)?;
        let Some((low, high)) = offset_span(dims) else {
            let (mins, extents): (Vec<_>, Vec<_>) =
                dims.iter().map(|dim| (dim.min, dim.extent)).unzip();
            return Ok(AnyBuffer::zeroed(ty, extents)?.with_mins(mins)?);
        };
        let each = ty.bytes() as i128;
        if i128::from(first) % each != 0 {
            return Err(BufferError::Misaligned { ty }.into());
        }
        // An allocation starts at a multiple of 256, so rounding down stays inside it.
        let start = (i128::from(first) + low * each) as u64 / ALIGNMENT * ALIGNMENT;
        let bytes = (i128::from(first - start) + (high + 1) * each) as u128;
        let block = usize::try_from(bytes)
            .ok()
            .and_then(Block::zeroed)
            .ok_or(BufferError::OutOfMemory { bytes })?;
        let (host, bytes) = (block.start(), bytes as usize);
        let raw =
            Raw::borrowed(host.wrapping_add((first - start) as usize), ty, Dims::from_slice(dims));
        // SAFETY: the block is zeroed and laid out as the device's memory, which our caller vouches for.
        let (buffer, memory) = unsafe {
            (
                AnyBuffer::owning(raw, host, bytes, block),
                Memory::foreign(*device, start, bytes, Box::new(owner)),
            )
        };
        buffer.mirror().expect("it owns its memory").adopt(memory);
        Ok(buffer)
    }
}
