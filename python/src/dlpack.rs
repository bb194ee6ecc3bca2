//! Buffers to and from DLPack, over main memory or CUDA's.

use crate::buffer::{Access, Strided};
use crate::capsule::{CPU, CUDA, Element, Offer, READ_ONLY, Taken, Unusable};
use crate::devices::device_error;
use crate::errors::refuse;
use crate::protocol::dims_of;
use oxyhalide::{AnyBuffer, Backend, Device, Type};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::prelude::*;
use std::sync::Arc;

/// Main memory that CUDA has pinned.
const CUDA_HOST: i32 = 3;

fn element_of(ty: Type) -> Element {
    let code = match ty {
        Type::Bool => 6,
        Type::BF16 => 4,
        Type::Handle => 3,
        _ if ty.is_float() => 2,
        _ => ty.is_uint().into(),
    };
    [code, 8 * ty.bytes() as u8]
}

pub fn import(capsule: &Bound<'_, PyAny>) -> PyResult<Strided> {
    let py = capsule.py();
    let refusal = |reason| refuse::<PyValueError>(py, format!("the DLPack tensor {reason}"));
    let taken = Taken::new(capsule).map_err(|cause| match cause {
        Unusable::NotACapsule => {
            refuse::<PyValueError>(py, "`__dlpack__` did not give an unused DLPack capsule")
        }
        Unusable::UnknownVersion => refusal("has an unknown version"),
    })?;
    let [kind, index] = taken.device();
    if ![CPU, CUDA, CUDA_HOST].contains(&kind) {
        return Err(refusal("is neither in main memory nor on a CUDA device"));
    }
    let ty = Type::ALL.iter().find(|&&ty| taken.holds(element_of(ty)));
    let &ty = ty.ok_or_else(|| refusal("has elements that a buffer cannot hold"))?;
    let (first, dims) = (taken.first(), dims_of(py, taken.axes(), 1)?);
    let access = if taken.is_writable() { Access::Write } else { Access::Read };
    if kind == CUDA {
        let share = |device| {
            // SAFETY: the producer keeps the elements until `taken` is dropped, and `Strided` gives
            // out no reference to them.
            unsafe { AnyBuffer::from_cuda(&device, first.addr() as u64, ty, &dims, taken) }
        };
        let buffer = Device::open(Backend::Cuda, index as usize).and_then(share);
        return Ok(Strided {
            buffer: Arc::new(buffer.map_err(|error| device_error(py, error))?),
            access,
        });
    }
    // SAFETY: the producer keeps the elements until `taken` is dropped.
    unsafe { Strided::new(first, ty, &dims, access, taken) }
        .map_err(|error| refuse::<PyValueError>(py, error))
}

pub fn export<'py>(
    py: Python<'py>,
    memory: &Strided,
    versioned: bool,
    cuda: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let flags = match memory.access {
        Access::None => return Err(refuse::<PyBufferError>(py, "the buffer has no memory")),
        Access::Write => 0,
        Access::Read if versioned => READ_ONLY,
        Access::Read => {
            return Err(refuse::<PyBufferError>(
                py,
                "a read-only buffer needs DLPack 1.0 or later",
            ));
        }
    };
    // SAFETY: `Strided` gives out no reference to the elements of such a buffer.
    let share = |index| unsafe { memory.buffer.cuda_pointer(&Device::open(Backend::Cuda, index)?) };
    let pointer =
        cuda.map(share).transpose().map_err(|error| refuse::<PyBufferError>(py, error))?;
    let first = match &pointer {
        Some(pointer) => std::ptr::without_provenance_mut(pointer.address() as usize),
        None => memory.expose(py)?,
    };
    let dims = memory.buffer.dims().iter().rev();
    let (shape, strides) = dims.map(|dim| (i64::from(dim.extent), dim.stride)).unzip();
    let (device, element) =
        (cuda.map_or([CPU, 0], |index| [CUDA, index as i32]), element_of(memory.buffer.ty()));
    let _owner = Box::new((memory.clone(), pointer));
    Offer { first, device, element, shape, strides, flags, _owner }.into_capsule(py, versioned)
}
