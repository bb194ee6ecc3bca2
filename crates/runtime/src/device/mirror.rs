//! A range of the host's memory, its copy on a device, and which of the two is newest.

use super::Device;
use super::memory::Memory;
use crate::KernelError;
use crate::error::kernel_error;
use crate::process::lock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Mutex};

const ON_HOST: u8 = 0;
const ON_BOTH: u8 = 1;
const ON_DEVICE: u8 = 2;

/// Whoever has the right to read or write the range has the same right here.
pub struct Mirror {
    pub(crate) start: *mut u8,
    bytes: usize,
    /// Where the newest values are. It changes under the lock.
    newest: AtomicU8,
    /// Whether the range may be used behind our back, so that no copy of it can be trusted.
    is_exposed: AtomicBool,
    /// The same for the device's memory, which another library knows.
    is_shared: AtomicBool,
    memory: Mutex<Option<Arc<Memory>>>,
    /// While it is shared and the host is writing: the range as it was before that.
    before: Mutex<Vec<u8>>,
}

// SAFETY: the range is written only under the lock, while its old values are out of reach.
unsafe impl Send for Mirror {}
// SAFETY: as above.
unsafe impl Sync for Mirror {}

/// How a kernel uses a buffer.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub name: &'a str,
    pub writes: bool,
    /// Whether its values so far do not matter.
    pub is_blank: bool,
    pub is_exact: bool,
}

impl Mirror {
    /// # Safety
    /// The range is valid whenever a method may copy from it or to it.
    pub(crate) unsafe fn new(start: *mut u8, bytes: usize) -> Mirror {
        let (is_exposed, is_shared, memory, before) = Default::default();
        Mirror {
            start,
            bytes,
            newest: AtomicU8::new(ON_HOST),
            is_exposed,
            is_shared,
            memory,
            before,
        }
    }

    /// Takes `memory` to hold the newest values, and to go on being their place on a device.
    pub(crate) fn adopt(&self, memory: Memory) {
        *lock(&self.memory) = Some(Arc::new(memory));
        self.is_shared.store(true, Relaxed);
        self.newest.store(ON_DEVICE, Release);
    }

    /// Moves the values to a device, where another library may change them from now on.
    pub(crate) fn share(&self, device: Device) -> Result<Arc<Memory>, KernelError> {
        let memory = self.lend(device, true)?;
        self.is_shared.store(true, Relaxed);
        Ok(memory)
    }

    /// If the device's memory is shared, gives it what the host wrote, and forgets the host's copy.
    #[inline]
    pub(crate) fn settle(&self) -> Result<(), KernelError> {
        self.shared_on().map_or(Ok(()), |device| self.settle_on(device))
    }

    #[cold]
    fn settle_on(&self, device: Device) -> Result<(), KernelError> {
        let memory = self.lend(device, true)?;
        // Sharing ends with the last `CudaPointer`, which leaves this hold and the mirror's.
        if !memory.is_foreign() && Arc::strong_count(&memory) == 2 {
            self.is_shared.store(false, Relaxed);
        }
        Ok(())
    }

    /// Where an address in the range really is. Two mirrors may stand for one device's memory.
    #[inline]
    pub(crate) fn true_address(&self, at: *mut u8) -> u64 {
        let offset = at.addr().wrapping_sub(self.start.addr()) as u64;
        self.if_shared(|memory| memory.address.wrapping_add(offset)).unwrap_or(at.addr() as u64)
    }

    #[inline]
    fn shared_on(&self) -> Option<Device> {
        self.if_shared(|memory| memory.device)
    }

    #[inline]
    fn if_shared<T>(&self, ask: impl FnOnce(&Memory) -> T) -> Option<T> {
        self.is_shared.load(Relaxed).then(|| lock(&self.memory).as_deref().map(ask))?
    }

    #[inline]
    pub(crate) fn to_host(&self, writes: bool) -> Result<(), KernelError> {
        match self.newest.load(Acquire) {
            ON_HOST => Ok(()),
            ON_BOTH if !writes => Ok(()),
            _ => self.fetch(&lock(&self.memory), writes),
        }
    }

    #[cold]
    fn fetch(&self, memory: &Option<Arc<Memory>>, writes: bool) -> Result<(), KernelError> {
        let newest = self.newest.load(Relaxed);
        if let (ON_DEVICE, Some(memory)) = (newest, memory) {
            // SAFETY: the range is valid, and nothing reads it until `newest` changes.
            unsafe { memory.download(self.start, self.bytes) }?;
        }
        if writes && newest != ON_HOST && self.is_shared.load(Relaxed) {
            // SAFETY: the range is valid, and our caller has not started to write it.
            *lock(&self.before) =
                unsafe { std::slice::from_raw_parts(self.start, self.bytes) }.to_vec();
        }
        self.newest.store(if writes { ON_HOST } else { newest.min(ON_BOTH) }, Release);
        Ok(())
    }

    pub(super) fn to_device(&self, device: Device, usage: Use) -> Result<Arc<Memory>, KernelError> {
        let mut held = lock(&self.memory);
        let memory = match held.clone() {
            Some(memory) if memory.device == device => memory,
            Some(memory) if self.is_shared.load(Relaxed) => {
                return Err(
                    kernel_error!(Device, "{} is on {}, but the call is on {device}", usage.name, memory.device; "make the call on that device, or pass a copy"),
                );
            }
            _ => {
                self.fetch(&held, true)?;
                held.insert(Arc::new(Memory::new(device, self.bytes, usage.is_exact, usage.name)?))
                    .clone()
            }
        };
        let newest = self.newest.load(Relaxed);
        let before = std::mem::take(&mut *lock(&self.before));
        if newest == ON_HOST && !usage.is_blank {
            self.merge(&before, &memory)?;
            // SAFETY: the range is valid.
            unsafe { memory.upload(self.start, self.bytes) }?;
        }
        self.newest.store(if usage.writes { ON_DEVICE } else { newest.max(ON_BOTH) }, Release);
        Ok(memory)
    }

    /// Takes from the device each byte that the host has not changed, since the range may have gaps
    /// that others write.
    fn merge(&self, before: &[u8], memory: &Memory) -> Result<(), KernelError> {
        let mut theirs = vec![0; before.len()];
        // SAFETY: the vector has this many bytes.
        unsafe { memory.download(theirs.as_mut_ptr(), theirs.len()) }?;
        for (offset, (&old, new)) in before.iter().zip(theirs).enumerate() {
            // SAFETY: `before` is as long as the range, and no reference into shared memory is alive.
            let own = unsafe { &mut *self.start.add(offset) };
            *own = if *own == old { new } else { *own };
        }
        Ok(())
    }

    /// Copies the values to a device, which may then change them.
    pub(crate) fn lend(&self, device: Device, writes: bool) -> Result<Arc<Memory>, KernelError> {
        self.to_device(device, Use { name: "a buffer", writes, is_blank: false, is_exact: false })
    }

    /// The device that has the newest values, if one has.
    pub(crate) fn device(&self) -> Option<Device> {
        let memory = lock(&self.memory);
        memory.as_ref().filter(|_| self.newest.load(Relaxed) != ON_HOST).map(|memory| memory.device)
    }

    pub(crate) fn expose(&self) -> Result<(), KernelError> {
        self.settle()?;
        if let Some(device) = self.shared_on() {
            return Err(
                kernel_error!(Device, "the buffer is shared with another library on {device}, so it cannot stay on the host"; "use a copy of it"),
            );
        }
        self.to_host(true)?;
        self.is_exposed.store(true, Relaxed);
        Ok(())
    }

    pub(crate) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Relaxed)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }
}
