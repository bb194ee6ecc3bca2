//! DLPack capsules of arrays, in main memory: version 1, and the layout before versions.

use super::{Outcome, PyArray, detached, refuse};
use crate::dlpack::{READ_ONLY, Tensor};
use oxyhalide_nd::{Array, DType, Device, Export, Kind, Loan, MAX_AXES};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use std::ffi::{CStr, c_void};

const CPU: (i32, i32) = (1, 0);
const IS_COPIED: u64 = 2;
/// A capsule's name before and after a consumer has taken it, without a version and with one.
const NAMES: [[&CStr; 2]; 2] =
    [[c"dltensor", c"used_dltensor"], [c"dltensor_versioned", c"used_dltensor_versioned"]];

type Deleter = Option<unsafe extern "C" fn(*mut c_void)>;

/// The tensor, a context and the deleter.
#[repr(C)]
#[derive(Clone, Copy)]
struct Unversioned(Tensor, *mut c_void, Deleter);

/// The version, a context, the deleter, flags and the tensor.
#[repr(C)]
#[derive(Clone, Copy)]
struct Versioned([u32; 2], *mut c_void, Deleter, u64, Tensor);

#[repr(C)]
union Managed {
    unversioned: Unversioned,
    versioned: Versioned,
}

pub fn code_of(device: Device) -> (i32, i32) {
    match device {
        Device::Cuda(index) => (2, index.into()),
        Device::OpenCl(index) => (4, index.into()),
        _ => CPU,
    }
}

fn description_of(dtype: DType) -> [u8; 2] {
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

/// The tensor in a capsule that nobody has taken, and whether it has a version.
///
/// # Safety
/// `capsule` is a live object, and we are attached.
unsafe fn unclaimed(capsule: *mut ffi::PyObject) -> Option<(*mut c_void, bool)> {
    [false, true].into_iter().find_map(|is_versioned| {
        let name = NAMES[usize::from(is_versioned)][0].as_ptr();
        // SAFETY: the caller's promise.
        unsafe {
            (ffi::PyCapsule_IsValid(capsule, name) != 0)
                .then(|| (ffi::PyCapsule_GetPointer(capsule, name), is_versioned))
        }
    })
}

/// Gives a producer's tensor back. As a Python object, any thread may drop it without the GIL,
/// which the producer's deleter may need.
#[pyclass(frozen, module = "oxyhalide.nd._core")]
struct Taken(usize, Deleter);

impl Drop for Taken {
    fn drop(&mut self) {
        // SAFETY: the tensor lives until its deleter is called, which happens only here.
        self.1.inspect(|deleter| unsafe { deleter(std::ptr::with_exposed_provenance_mut(self.0)) });
    }
}

/// Shares the memory of a DLPack capsule, which its producer may go on changing.
#[pyfunction(name = "_from_capsule")]
fn from_capsule(capsule: &Bound<'_, PyAny>) -> Outcome {
    let refusal = |reason| refuse::<PyBufferError, _>(format!("the DLPack tensor {reason}"));
    // SAFETY: `capsule` is bound.
    let Some((managed, is_versioned)) = (unsafe { unclaimed(capsule.as_ptr()) }) else {
        return refuse::<PyValueError, _>("`__dlpack__` did not give an unused DLPack capsule");
    };
    // SAFETY: the capsule's name gives its layout, and every version starts with its number.
    // Renaming the capsule leaves the tensor to us.
    let (tensor, flags, deleter) = unsafe {
        let contents = match is_versioned {
            true if *managed.cast::<u32>() != 1 => return refusal("has an unknown version"),
            true => {
                let Versioned(_, _, deleter, flags, tensor) = *managed.cast();
                (tensor, flags, deleter)
            }
            false => {
                let Unversioned(tensor, _, deleter) = *managed.cast();
                (tensor, 0, deleter)
            }
        };
        ffi::PyCapsule_SetName(capsule.as_ptr(), NAMES[usize::from(is_versioned)][1].as_ptr());
        contents
    };
    let owner = Py::new(capsule.py(), Taken(managed.expose_provenance(), deleter))?;
    let is_described =
        |dtype: &&DType| tensor.lanes == 1 && description_of(**dtype) == [tensor.code, tensor.bits];
    let Some(&dtype) = DType::ALL.iter().find(is_described) else {
        return refusal("has elements that an array cannot hold");
    };
    let rank = tensor.rank as usize;
    if tensor.device[0] != CPU.0 {
        return refusal("is not in main memory; pass device=\"cpu\" to copy it");
    } else if rank > MAX_AXES {
        return refusal("has too many axes");
    }
    let (mut shape, mut strides, mut dense) = (vec![0; rank], vec![0; rank], 1i64);
    for axis in (0..rank).rev() {
        // SAFETY: the shape has `rank` entries, as do the strides if there are any.
        let (length, stride) = unsafe {
            let stride = if tensor.strides.is_null() { dense } else { *tensor.strides.add(axis) };
            (*tensor.shape.add(axis), stride)
        };
        shape[axis] = length as usize;
        strides[axis] = (stride as isize).wrapping_mul(dtype.bytes() as isize);
        dense = dense.saturating_mul(length);
    }
    let first = tensor.data.wrapping_add(tensor.byte_offset as usize);
    let loan = Loan { is_writable: flags & READ_ONLY == 0, may_change: true };
    // SAFETY: the producer keeps the elements until the owner is dropped.
    Ok(PyArray(unsafe { Array::from_raw(first, dtype, &shape, &strides, loan, owner) }?))
}

/// One of our tensors. A pointer to `managed` is one to the whole.
#[repr(C)]
struct Lent {
    managed: Managed,
    _held: (Export, Vec<i64>, Vec<i64>),
}

unsafe extern "C" fn delete(managed: *mut c_void) {
    // SAFETY: `export` boxed this, and a deleter is called once.
    drop(unsafe { Box::from_raw(managed.cast::<Lent>()) });
}

unsafe extern "C" fn destroy_capsule(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes one of `export`'s capsules, which owns its tensor until it is taken.
    unsafe { unclaimed(capsule).inspect(|&(managed, _)| delete(managed)) };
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
    let shape: Vec<_> = array.shape().iter().map(|&length| length as i64).collect();
    let strides: Vec<_> = held.strides().iter().map(|stride| (stride / bytes) as i64).collect();
    let [code, bits] = description_of(array.dtype());
    let tensor = Tensor {
        data: held.address(),
        device: CPU.into(),
        rank: array.ndim() as i32,
        code,
        bits,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let flags = u64::from(!held.is_writable()) * READ_ONLY + u64::from(is_copied) * IS_COPIED;
    let (context, deleter) = (std::ptr::null_mut(), Some(delete as _));
    let managed = match is_versioned {
        true => Managed { versioned: Versioned([1, 0], context, deleter, flags, tensor) },
        false => Managed { unversioned: Unversioned(tensor, context, deleter) },
    };
    let lent = Box::into_raw(Box::new(Lent { managed, _held: (held, shape, strides) }));
    let name = NAMES[usize::from(is_versioned)][0].as_ptr();
    // SAFETY: the name is static, and the result is a new reference or null with an error set.
    Ok(unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(lent.cast(), name, Some(destroy_capsule)),
        )
    }?)
}

functions!(from_capsule);
