//! DLPack capsules over main memory or CUDA's, in both directions: version 1, and the layout
//! before versions.

use crate::buffer::{Access, Strided};
use crate::devices::device_error;
use crate::errors::refuse;
use crate::protocol::dims_of;
use oxyhalide::{AnyBuffer, Backend, CudaPointer, Device, Type};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

const CPU: i32 = 1;
const CUDA: i32 = 2;
/// Main memory that CUDA has pinned.
const CUDA_HOST: i32 = 3;
pub const READ_ONLY: u64 = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Tensor {
    pub data: *mut u8,
    pub device: [i32; 2],
    pub rank: i32,
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
    pub shape: *const i64,
    pub strides: *const i64,
    pub byte_offset: u64,
}

#[repr(C)]
struct Unversioned {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// A tensor, and how to give it back.
trait Managed: Sized + 'static {
    /// The capsule's name before and after a consumer has taken it.
    const NAMES: [&CStr; 2];

    fn new(tensor: Tensor, flags: u64) -> Self;
    /// The tensor and its flags, if we know this version.
    fn contents(&self) -> Option<(Tensor, u64)>;
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;
}

impl Managed for Unversioned {
    const NAMES: [&CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn new(tensor: Tensor, _flags: u64) -> Self {
        Unversioned { tensor, context: std::ptr::null_mut(), deleter: Some(delete::<Self>) }
    }

    fn contents(&self) -> Option<(Tensor, u64)> {
        Some((self.tensor, 0))
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAMES: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn new(tensor: Tensor, flags: u64) -> Self {
        let (context, deleter) = (std::ptr::null_mut(), Some(delete::<Self> as _));
        Versioned { version: [1, 0], context, deleter, flags, tensor }
    }

    fn contents(&self) -> Option<(Tensor, u64)> {
        (self.version[0] == 1).then_some((self.tensor, self.flags))
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

fn code_and_bits(ty: Type) -> (u8, u8) {
    let code = match ty {
        Type::Bool => 6,
        Type::BF16 => 4,
        Type::Handle => 3,
        _ if ty.is_float() => 2,
        _ => ty.is_uint().into(),
    };
    (code, 8 * ty.bytes() as u8)
}

/// A producer's tensor, which is ours to give back.
struct Taken<M: Managed>(*mut M);

// SAFETY: DLPack lets any thread call the deleter, and nothing else touches the tensor.
unsafe impl<M: Managed> Send for Taken<M> {}
// SAFETY: as above.
unsafe impl<M: Managed> Sync for Taken<M> {}

impl<M: Managed> Drop for Taken<M> {
    fn drop(&mut self) {
        // SAFETY: the tensor lives until its deleter is called, which happens only here.
        unsafe { (*self.0).deleter().map(|deleter| deleter(self.0)) };
    }
}

/// # Safety
/// `capsule` is a live object, and we are attached.
unsafe fn unclaimed<M: Managed>(capsule: *mut ffi::PyObject) -> Option<*mut M> {
    let name = M::NAMES[0].as_ptr();
    // SAFETY: the caller's promise.
    unsafe {
        (ffi::PyCapsule_IsValid(capsule, name) != 0)
            .then(|| ffi::PyCapsule_GetPointer(capsule, name).cast())
    }
}

pub fn import(capsule: &Bound<'_, PyAny>) -> PyResult<Strided> {
    let taken = take::<Versioned>(capsule).or_else(|| take::<Unversioned>(capsule));
    taken.unwrap_or_else(|| {
        Err(refuse::<PyValueError>(
            capsule.py(),
            "`__dlpack__` did not give an unused DLPack capsule",
        ))
    })
}

fn take<M: Managed>(capsule: &Bound<'_, PyAny>) -> Option<PyResult<Strided>> {
    // SAFETY: `capsule` is bound. Renaming it leaves the tensor to us.
    let taken = unsafe {
        let managed = unclaimed::<M>(capsule.as_ptr())?;
        ffi::PyCapsule_SetName(capsule.as_ptr(), M::NAMES[1].as_ptr());
        Taken(managed)
    };
    Some(share(capsule.py(), taken))
}

fn share<M: Managed>(py: Python<'_>, taken: Taken<M>) -> PyResult<Strided> {
    let refusal = |reason| refuse::<PyValueError>(py, format!("the DLPack tensor {reason}"));
    // SAFETY: a capsule of this name holds an `M`.
    let (tensor, flags) =
        unsafe { (*taken.0).contents() }.ok_or_else(|| refusal("has an unknown version"))?;
    if ![CPU, CUDA, CUDA_HOST].contains(&tensor.device[0]) {
        return Err(refusal("is neither in main memory nor on a CUDA device"));
    }
    let ty = Type::ALL
        .iter()
        .find(|&&ty| tensor.lanes == 1 && code_and_bits(ty) == (tensor.code, tensor.bits));
    let &ty = ty.ok_or_else(|| refusal("has elements that a buffer cannot hold"))?;
    let axis = |index| {
        // SAFETY: the shape has `rank` entries, as do the strides if any.
        unsafe {
            (
                *tensor.shape.add(index),
                (!tensor.strides.is_null()).then(|| *tensor.strides.add(index)),
            )
        }
    };
    let dims = dims_of(py, (0..tensor.rank.max(0) as usize).map(axis), 1)?;
    let access = if flags & READ_ONLY == 0 { Access::Write } else { Access::Read };
    let first = tensor.data.wrapping_add(tensor.byte_offset as usize);
    if tensor.device[0] == CUDA {
        let share = |device| {
            // SAFETY: the producer keeps the elements until `taken` is dropped, and `Strided` gives
            // out no reference to them.
            unsafe { AnyBuffer::from_cuda(&device, first.addr() as u64, ty, &dims, taken) }
        };
        let buffer = Device::open(Backend::Cuda, tensor.device[1] as usize).and_then(share);
        return Ok(Strided {
            buffer: Arc::new(buffer.map_err(|error| device_error(py, error))?),
            access,
        });
    }
    // SAFETY: the producer keeps the elements until `taken` is dropped.
    unsafe { Strided::new(first, ty, &dims, access, taken) }
        .map_err(|error| refuse::<PyValueError>(py, error))
}

/// One of our tensors. A pointer to `managed` is one to the whole.
#[repr(C)]
struct Given<M> {
    managed: M,
    _held: (Strided, Option<CudaPointer>, Vec<i64>, Vec<i64>),
}

unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: `give` boxed this, and a deleter is called once.
    drop(unsafe { Box::from_raw(managed.cast::<Given<M>>()) });
}

unsafe extern "C" fn destroy_capsule<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes one of `give`'s capsules. Under its first name it still owns the tensor.
    unsafe { unclaimed::<M>(capsule).map(|managed| delete(managed)) };
}

pub fn export<'py>(
    py: Python<'py>,
    memory: &Strided,
    versioned: bool,
    cuda: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    match memory.access {
        Access::None => Err(refuse::<PyBufferError>(py, "the buffer has no memory")),
        _ if versioned => give::<Versioned>(py, memory, cuda),
        Access::Write => give::<Unversioned>(py, memory, cuda),
        Access::Read => {
            Err(refuse::<PyBufferError>(py, "a read-only buffer needs DLPack 1.0 or later"))
        }
    }
}

fn give<'py, M: Managed>(
    py: Python<'py>,
    memory: &Strided,
    cuda: Option<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: `Strided` gives out no reference to the elements of such a buffer.
    let share = |index| unsafe { memory.buffer.cuda_pointer(&Device::open(Backend::Cuda, index)?) };
    let pointer =
        cuda.map(share).transpose().map_err(|error| refuse::<PyBufferError>(py, error))?;
    let data = match &pointer {
        Some(pointer) => std::ptr::without_provenance_mut(pointer.address() as usize),
        None => memory.expose(py)?,
    };
    let dims = memory.buffer.dims().iter().rev();
    let (shape, strides): (Vec<_>, Vec<_>) =
        dims.map(|dim| (i64::from(dim.extent), dim.stride)).unzip();
    let (code, bits) = code_and_bits(memory.buffer.ty());
    let tensor = Tensor {
        data,
        device: cuda.map_or([CPU, 0], |index| [CUDA, index as i32]),
        rank: shape.len() as i32,
        code,
        bits,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let managed = M::new(tensor, if memory.access == Access::Write { 0 } else { READ_ONLY });
    let given = Box::into_raw(Box::new(Given {
        managed,
        _held: (memory.clone(), pointer, shape, strides),
    }));
    // SAFETY: the name is static, and the result is a new reference or null with an error set.
    unsafe {
        let capsule =
            ffi::PyCapsule_New(given.cast(), M::NAMES[0].as_ptr(), Some(destroy_capsule::<M>));
        Bound::from_owned_ptr_or_err(py, capsule)
    }
}
