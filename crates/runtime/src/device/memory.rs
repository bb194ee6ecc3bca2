//! A device's memory, kept between calls because a driver takes long to allocate and to free.
//!
//! The queue runs in order, so memory can pass to its next user while kernels still have it.

use super::Device;
use super::driver::{Address, Driver, Fault};
use crate::KernelError;
use crate::error::kernel_error;
use crate::process::lock;
use std::collections::VecDeque;

/// An atomic update of a small element touches its whole word.
const WORD: usize = 4;
/// The part of a device's memory that is kept while nothing uses it.
const KEPT_FRACTION: u64 = 4;
const MAX_KEPT_BLOCKS: usize = 1024;

#[derive(Default)]
pub(super) struct Pool {
    /// With their sizes, the longest unused first.
    kept: VecDeque<(usize, Address)>,
    kept_bytes: u64,
    used_bytes: u64,
}

impl Pool {
    pub fn trim(&mut self, driver: &dyn Driver, limit: u64) {
        while (self.kept_bytes > limit || self.kept.len() > MAX_KEPT_BLOCKS)
            && let Some((bytes, address)) = self.kept.pop_front()
        {
            self.kept_bytes -= bytes as u64;
            // SAFETY: a kept block has no owner.
            unsafe { driver.free(address) };
        }
    }
}

/// Returns to the pool when it is dropped, unless it is another library's.
pub(crate) struct Memory {
    pub device: Device,
    pub address: Address,
    bytes: usize,
    foreign_owner: Option<Box<dyn Send + Sync>>,
}

/// Sixteen sizes for each doubling, so that a call of nearly the same size finds a block.
fn rounded(bytes: usize) -> Option<usize> {
    bytes.checked_next_multiple_of(1 << bytes.max(1 << 13).ilog2() >> 4)
}

impl Memory {
    /// At least `bytes`, with any contents. `is_exact` leaves a checker of accesses no slack.
    pub fn new(
        device: Device,
        bytes: usize,
        is_exact: bool,
        what: &str,
    ) -> Result<Memory, KernelError> {
        let (info, driver, mut pool) = (device.info(), &*device.0.driver, lock(&device.0.pool));
        let room = info.max_buffer_bytes.min(info.memory_bytes.saturating_sub(pool.used_bytes));
        let too_large = |used: u64| {
            kernel_error!(Allocation, "cannot allocate {bytes} bytes for {what}: {device} has {} bytes, of which this program uses {used}, and takes buffers of up to {}", info.memory_bytes, info.max_buffer_bytes;
                "work on a smaller region at a time, or drop buffers that are on the device")
        };
        // Some drivers promise memory that they do not have, and fail much later.
        let sizes = [
            rounded(bytes.max(1)).filter(|_| !is_exact),
            bytes.max(1).checked_next_multiple_of(WORD),
        ];
        let size = sizes
            .into_iter()
            .flatten()
            .find(|&size| size as u64 <= room)
            .ok_or_else(|| too_large(pool.used_bytes))?;
        let place = pool.kept.iter().rposition(|kept| kept.0 == size);
        let address = match place.and_then(|place| pool.kept.remove(place)) {
            Some((_, address)) => {
                pool.kept_bytes -= size as u64;
                address
            }
            None => {
                let spare = info.memory_bytes - pool.used_bytes - size as u64;
                pool.trim(driver, spare);
                let again = |_| {
                    pool.trim(driver, 0);
                    driver.allocate(size)
                };
                driver.allocate(size).or_else(again).map_err(|fault| match fault {
                    Fault::OutOfMemory => too_large(pool.used_bytes),
                    fault => fault.explain(info, "allocating"),
                })?
            }
        };
        pool.used_bytes += size as u64;
        Ok(Memory { device, address, bytes: size, foreign_owner: None })
    }

    /// A copy of these words.
    pub fn holding(
        device: Device,
        words: &[u64],
        bytes: usize,
        what: &str,
    ) -> Result<Memory, KernelError> {
        let memory = Memory::new(device, bytes.max(size_of_val(words)), false, what)?;
        // SAFETY: the slice has this many bytes.
        unsafe { memory.upload(words.as_ptr().cast(), size_of_val(words)) }?;
        Ok(memory)
    }

    /// # Safety
    /// The device has these bytes at this address for as long as `owner` lives.
    pub unsafe fn foreign(
        device: Device,
        address: Address,
        bytes: usize,
        owner: Box<dyn Send + Sync>,
    ) -> Memory {
        Memory { device, address, bytes, foreign_owner: Some(owner) }
    }

    pub fn is_foreign(&self) -> bool {
        self.foreign_owner.is_some()
    }

    /// # Safety
    /// `from` has this many bytes.
    pub unsafe fn upload(&self, from: *const u8, bytes: usize) -> Result<(), KernelError> {
        assert!(bytes <= self.bytes);
        // SAFETY: both have this many bytes.
        let upload = || unsafe { self.device.0.driver.upload(self.address, from, bytes) };
        let copy = (bytes > 0).then(|| self.device.with_room(upload));
        copy.unwrap_or(Ok(())).map_err(|fault| fault.explain(self.device.info(), "taking a buffer"))
    }

    /// # Safety
    /// `to` has this many bytes, which may be written.
    pub unsafe fn download(&self, to: *mut u8, bytes: usize) -> Result<(), KernelError> {
        assert!(bytes <= self.bytes);
        // SAFETY: both have this many bytes.
        let copy =
            (bytes > 0).then(|| unsafe { self.device.0.driver.download(to, self.address, bytes) });
        copy.unwrap_or(Ok(()))
            .map_err(|fault| fault.explain(self.device.info(), "computing or returning a buffer"))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.is_foreign() {
            // Its owner knows nothing of our queue.
            _ = self.device.wait();
            return;
        }
        let mut pool = lock(&self.device.0.pool);
        pool.used_bytes -= self.bytes as u64;
        pool.kept_bytes += self.bytes as u64;
        pool.kept.push_back((self.bytes, self.address));
        pool.trim(&*self.device.0.driver, self.device.info().memory_bytes / KEPT_FRACTION);
    }
}
