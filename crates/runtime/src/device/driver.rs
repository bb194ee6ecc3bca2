//! What the runtime asks of CUDA and of OpenCL. Each device has one queue, which runs in order.

use super::DeviceInfo;
use super::program::Manifest;
use crate::KernelError;
use crate::error::kernel_error;

/// CUDA's pointer, or OpenCL's handle.
pub(crate) type Address = u64;

pub(crate) enum Fault {
    OutOfMemory,
    /// In the driver's words.
    Other(String),
}

impl Fault {
    pub fn explain(self, device: &DeviceInfo, doing: &str) -> KernelError {
        match self {
            Fault::OutOfMemory => {
                kernel_error!(Allocation, "{device} ran out of memory while {doing}"; "work on a smaller region at a time, or drop buffers that are on the device")
            }
            Fault::Other(words) => {
                kernel_error!(Device, "{device} failed while {doing}: {words}"; "if its driver is up to date, please report this, with the pipeline that shows it")
            }
        }
    }
}

pub(super) struct Found {
    pub info: DeviceInfo,
    pub open: Box<dyn FnOnce() -> Result<Box<dyn Driver>, Fault>>,
}

/// No size here is ever 0, which drivers refuse. A copy is done with the host's memory when it returns.
pub(super) trait Driver: Send + Sync {
    fn allocate(&self, bytes: usize) -> Result<Address, Fault>;
    /// # Safety
    /// It came from `allocate`, and only work that is already queued uses it again.
    unsafe fn free(&self, memory: Address);
    /// # Safety
    /// Both have this many bytes.
    unsafe fn upload(&self, to: Address, from: *const u8, bytes: usize) -> Result<(), Fault>;
    /// # Safety
    /// Both have this many bytes, and `to` may be written.
    unsafe fn download(&self, to: *mut u8, from: Address, bytes: usize) -> Result<(), Fault>;
    fn load(&'static self, manifest: &Manifest) -> Result<Box<dyn Module>, Fault>;
    fn wait(&self) -> Result<(), Fault>;
}

/// A pipeline's kernels, compiled for one device.
pub(super) trait Module: Send + Sync {
    /// The most threads that a block of this kernel can have.
    fn max_threads(&self, kernel: usize) -> u64;
    /// # Safety
    /// The arguments are the kernel's, and its memories are large enough for these blocks.
    unsafe fn launch(
        &self,
        kernel: usize,
        blocks: [u64; 3],
        threads: u64,
        args: &[Arg],
    ) -> Result<(), Fault>;
}

#[derive(Clone, Copy)]
pub(super) enum Arg {
    Memory(Address),
    /// This many bytes, a multiple of 16.
    Shared(u64),
    Word(u64),
}

/// The compiler names kernels the same way.
pub(super) fn kernel_symbol(number: usize) -> String {
    format!("oxy_kernel{number}")
}
