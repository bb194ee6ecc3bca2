//! Lists the GPUs, and opens the one that a command asks for.

use crate::error::plain;
use crate::{Error, Result};
use oxyhalide::{Backend, Device, DeviceInfo, Target};

/// Each back end's devices, or why it has none.
pub fn survey() -> Vec<(Backend, std::result::Result<Vec<DeviceInfo>, String>)> {
    let each =
        |&backend: &Backend| (backend, backend.devices().map_err(|error| plain(&error.into())));
    Backend::ALL.iter().map(each).collect()
}

/// The device of `--target` and `--device`, if the target has a GPU.
pub fn choose(target: &Target, index: Option<usize>) -> Result<Option<Device>> {
    let opened = match (target.gpu().filter(|_| !target.is_evaluator()), index) {
        (None, None) => return Ok(None),
        (None, Some(index)) => {
            return Err(Error::Request(format!(
                "--device {index}: the target has no GPU; add --target cuda or --target opencl"
            )));
        }
        (Some(backend), Some(index)) => Device::open(backend, index),
        (Some(backend), None) => Device::from_env(backend),
    };
    Ok(Some(opened.map_err(oxyhalide::Error::from)?))
}
