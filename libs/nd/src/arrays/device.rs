//! Where kernels run.

use super::error::refuse;
use super::{Error, Result};
use oxyhalide::Backend;
use std::fmt;
use std::str::FromStr;

/// Where the operations on an array run. Its text is `cpu`, `cuda` or `opencl`, and either of the
/// last two may have an index, as in `cuda:1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// This machine's processor.
    #[default]
    Cpu,
    /// The CUDA device with this index.
    Cuda(u8),
    /// The OpenCL device with this index.
    OpenCl(u8),
}

impl Device {
    /// Every device that this machine has, starting with the processor.
    pub fn available() -> Vec<Device> {
        let present = |make: fn(u8) -> Device| {
            (0..=u8::MAX).map(make).take_while(|device| device.check().is_ok())
        };
        [Device::Cpu]
            .into_iter()
            .chain(present(Device::Cuda))
            .chain(present(Device::OpenCl))
            .collect()
    }

    /// Fails if this machine lacks the device.
    pub(crate) fn check(self) -> Result<()> {
        self.open().map(drop)
    }

    /// The GPU, if it is one.
    pub(crate) fn open(self) -> Result<Option<oxyhalide::Device>> {
        let (backend, index) = match self {
            Device::Cpu => return Ok(None),
            Device::Cuda(index) => (Backend::Cuda, index),
            Device::OpenCl(index) => (Backend::OpenCl, index),
        };
        Ok(Some(oxyhalide::Device::open(backend, index.into()).map_err(oxyhalide::Error::from)?))
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Device> {
        let (name, index) = text.split_once(':').unwrap_or((text, "0"));
        Ok(match (name, index.parse()) {
            ("cpu", Ok(0)) => Device::Cpu,
            ("cuda", Ok(index)) => Device::Cuda(index),
            ("opencl", Ok(index)) => Device::OpenCl(index),
            _ => refuse!(
                Value,
                "{text:?} is not a device; use cpu, cuda, opencl, or one such as cuda:1"
            ),
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, index) = match *self {
            Device::Cpu => ("cpu", 0),
            Device::Cuda(index) => ("cuda", index),
            Device::OpenCl(index) => ("opencl", index),
        };
        if index == 0 { f.write_str(name) } else { write!(f, "{name}:{index}") }
    }
}
