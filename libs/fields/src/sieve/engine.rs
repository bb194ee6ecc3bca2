//! Calls the kernels on the processor or on a device.

use crate::Result;
use oxyhalide_runtime::device::Device;
use oxyhalide_runtime::{Buffer, Element, View};

/// Where the kernels run.
#[derive(Clone, Copy, Default)]
pub(crate) struct Engine {
    pub device: Option<Device>,
}

impl Engine {
    /// The blocks or cells in a call. On a processor, their buffers stay near its first cache.
    pub(super) fn batch(&self) -> usize {
        if self.device.is_some() { 1 << 15 } else { 1 << 10 }
    }
}

macro_rules! run {
    ($engine:expr, $kernel:ident($($argument:expr),*)) => {
        match &$engine.device {
            None => crate::kernels::$kernel($($argument),*),
            Some(device) => crate::kernels::gpu::$kernel(device, $($argument),*),
        }
    };
}
pub(super) use run;

pub(super) fn list<T: Element, const N: usize>(records: &[[T; N]]) -> Result<View<'_, T>> {
    Ok(View::from_slice(records.as_flattened(), [N as i32, records.len() as i32])?)
}

/// Of a buffer that was made here. A device's failure shows now.
pub(super) fn elements<T: Element>(buffer: &Buffer<T>) -> Result<&[T]> {
    buffer.copy_to_host()?;
    Ok(buffer.as_slice().expect("a new buffer is dense"))
}
