//! GPUs, by the names of their back ends.

use crate::errors::raise;
use crate::unknown;
use oxyhalide::{Backend, Device, KernelError};
use pyo3::prelude::*;

pub fn device_error(py: Python<'_>, error: KernelError) -> PyErr {
    raise(py, &error.into())
}

/// The device that calls use.
pub fn open(py: Python<'_>, backend: &str) -> PyResult<Device> {
    let known = Backend::ALL.iter().find(|known| known.name() == backend);
    let &backend = known.ok_or_else(|| unknown(backend))?;
    py.detach(|| Device::from_env(backend)).map_err(|error| device_error(py, error))
}

#[pyfunction]
pub fn has_device(py: Python<'_>, backend: &str) -> bool {
    open(py, backend).is_ok()
}
