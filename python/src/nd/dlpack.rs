//! Arrays to and from DLPack, in main memory.

use super::{Outcome, PyArray, detached, refuse};
use crate::capsule::{self, CUDA, Element, Offer, READ_ONLY, Taken, Unusable};
use oxyhalide_nd::{Array, DType, Device, Kind, Loan, MAX_AXES};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::prelude::*;

const CPU: (i32, i32) = (capsule::CPU, 0);
const OPENCL: i32 = 4;
const IS_COPIED: u64 = 2;

pub fn code_of(device: Device) -> (i32, i32) {
    match device {
        Device::Cuda(index) => (CUDA, index.into()),
        Device::OpenCl(index) => (OPENCL, index.into()),
        _ => CPU,
    }
}

fn element_of(dtype: DType) -> Element {
    let family = match dtype.kind() {
        Kind::Signed => 0,
        Kind::Unsigned => 1,
        Kind::Float if dtype == DType::BF16 => 4,
        Kind::Float => 2,
        Kind::Complex => 5,
        Kind::Bool => 6,
    };
    [family, 8 * dtype.bytes() as u8]
}

/// As a Python object, any thread may drop it without the GIL, which the producer's deleter may need.
#[pyclass(frozen, module = "oxyhalide.nd._core")]
struct Owner(#[expect(dead_code, reason = "it is held to be dropped")] Taken);

/// Shares the memory of a DLPack capsule, which its producer may go on changing.
#[pyfunction(name = "_from_capsule")]
fn from_capsule(capsule: &Bound<'_, PyAny>) -> Outcome {
    let refusal = |reason| refuse::<PyBufferError, _>(format!("the DLPack tensor {reason}"));
    let taken = match Taken::new(capsule) {
        Ok(taken) => taken,
        Err(Unusable::UnknownVersion) => return refusal("has an unknown version"),
        Err(Unusable::NotACapsule) => {
            return refuse::<PyValueError, _>("`__dlpack__` did not give an unused DLPack capsule");
        }
    };
    let Some(&dtype) = DType::ALL.iter().find(|&&dtype| taken.holds(element_of(dtype))) else {
        return refusal("has elements that an array cannot hold");
    };
    let rank = taken.axes().len();
    if taken.device()[0] != CPU.0 {
        return refusal("is not in main memory; pass device=\"cpu\" to copy it");
    } else if rank > MAX_AXES {
        return refusal("has too many axes");
    }
    let (mut shape, mut strides, mut dense) = (vec![0; rank], vec![0; rank], 1i64);
    for (axis, (length, stride)) in taken.axes().enumerate().rev() {
        shape[axis] = length as usize;
        strides[axis] = (stride.unwrap_or(dense) as isize).wrapping_mul(dtype.bytes() as isize);
        dense = dense.saturating_mul(length);
    }
    let (first, loan) =
        (taken.first(), Loan { is_writable: taken.is_writable(), may_change: true });
    let owner = Py::new(capsule.py(), Owner(taken))?;
    // SAFETY: the producer keeps the elements until the owner is dropped.
    Ok(PyArray(unsafe { Array::from_raw(first, dtype, &shape, &strides, loan, owner) }?))
}

pub fn export<'py>(
    py: Python<'py>,
    array: &Array,
    is_versioned: bool,
    device: Option<(i32, i32)>,
    copy: Option<bool>,
) -> Outcome<Bound<'py, PyAny>> {
    let must_move = array.device() != Device::Cpu;
    if device.unwrap_or(code_of(array.device())) != CPU || must_move && copy == Some(false) {
        return refuse::<PyBufferError, _>("only main memory is exported; use to_device(\"cpu\")");
    }
    let is_copied = must_move || copy == Some(true);
    let held = detached(py, || match is_copied {
        true => array.copy()?.to_device(Device::Cpu)?.export(),
        false => array.export(),
    })?;
    if !is_versioned && !held.is_writable() {
        return refuse::<PyBufferError, _>("a read-only array needs DLPack 1.0 or later");
    }
    let bytes = array.dtype().bytes() as isize;
    let offer = Offer {
        first: held.address(),
        device: CPU.into(),
        element: element_of(array.dtype()),
        shape: array.shape().iter().map(|&length| length as i64).collect(),
        strides: held.strides().iter().map(|stride| (stride / bytes) as i64).collect(),
        flags: u64::from(!held.is_writable()) * READ_ONLY + u64::from(is_copied) * IS_COPIED,
        _owner: Box::new(held),
    };
    Ok(offer.into_capsule(py, is_versioned)?)
}

functions!(from_capsule);
