//! Python's buffer protocol, in both directions. Its last axis is our dimension 0.

use crate::buffer::{Access, Strided};
use crate::errors::refuse;
use oxyhalide::{Dim, Type};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::cell::UnsafeCell;
use std::ffi::{CStr, c_int};
use std::sync::Arc;

const FORMATS: &[(Type, &CStr)] = &[
    (Type::Bool, c"?"),
    (Type::I8, c"b"),
    (Type::I16, c"h"),
    (Type::I32, c"i"),
    (Type::I64, c"q"),
    (Type::U8, c"B"),
    (Type::U16, c"H"),
    (Type::U32, c"I"),
    (Type::U64, c"Q"),
    (Type::F16, c"e"),
    (Type::F32, c"f"),
    (Type::F64, c"d"),
    (Type::Handle, c"P"),
];

/// An exporter's promise to keep its memory in place. It may point into itself, so it never moves.
struct Lease(UnsafeCell<ffi::Py_buffer>);

// SAFETY: once filled, the view is touched only to release it, while attached.
unsafe impl Send for Lease {}
// SAFETY: as above.
unsafe impl Sync for Lease {}

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: the view is filled, or has no object, which makes this do nothing.
        Python::try_attach(|_| unsafe { ffi::PyBuffer_Release(self.0.get()) });
    }
}

fn element_type(format: &[u8], bytes: usize) -> Option<Type> {
    let native = if cfg!(target_endian = "little") { b'<' } else { b'>' };
    let letter = match *format {
        [letter] => letter,
        [order, letter] if [b'@', b'=', native].contains(&order) => letter,
        _ => return None,
    };
    let matches = |&(ty, own): &(Type, &CStr)| match letter {
        b'l' | b'n' => ty.is_int(),
        b'L' | b'N' => ty.is_uint(),
        _ => own.to_bytes() == [letter],
    };
    FORMATS.iter().find(|entry| entry.0.bytes() == bytes && matches(entry)).map(|entry| entry.0)
}

/// Our dimensions for these axes. Strides are in `unit`s to an element, and dense when absent.
pub fn dims_of(
    py: Python<'_>,
    axes: impl DoubleEndedIterator<Item = (i64, Option<i64>)>,
    unit: i64,
) -> PyResult<SmallVec<[Dim; 4]>> {
    let mut dense = 1i64;
    let dim = |(extent, stride): (i64, Option<i64>)| {
        let Ok(narrow) = i32::try_from(extent) else {
            return Err(refuse::<PyValueError>(
                py,
                format!(
                    "an axis of {extent} elements is longer than a coordinate can count\nhelp: reshape the array"
                ),
            ));
        };
        if extent > 1 && stride.is_some_and(|stride| stride % unit != 0) {
            return Err(refuse::<PyValueError>(
                py,
                "the array's strides are not whole elements\nhelp: pass a copy of it",
            ));
        }
        let stride = stride.map_or(dense, |stride| stride / unit);
        dense = dense.saturating_mul(extent);
        Ok(Dim::new(0, narrow, stride))
    };
    axes.rev().map(dim).collect()
}

/// `None` if `array` does not have the protocol.
pub fn import(array: &Bound<'_, PyAny>) -> PyResult<Option<Strided>> {
    let py = array.py();
    // SAFETY: we are attached, and `array` is alive.
    if unsafe { ffi::PyObject_CheckBuffer(array.as_ptr()) } == 0 {
        return Ok(None);
    }
    let lease = Arc::new(Lease(UnsafeCell::new(ffi::Py_buffer::new())));
    // SAFETY: as above, and the view stays at this address until it is released.
    if unsafe { ffi::PyObject_GetBuffer(array.as_ptr(), lease.0.get(), ffi::PyBUF_RECORDS_RO) } != 0
    {
        return Err(PyErr::fetch(py));
    }
    // SAFETY: the view has been filled, and nothing writes it any more.
    let view = unsafe { &*lease.0.get() };
    // SAFETY: a format is null, meaning bytes, or a C string.
    let format = if view.format.is_null() { c"B" } else { unsafe { CStr::from_ptr(view.format) } };
    let Some(ty) = element_type(format.to_bytes(), view.itemsize as usize) else {
        return Err(refuse::<PyValueError>(
            py,
            format!(
                "a buffer cannot hold elements of the format {format:?}\nhelp: convert the array to bool, an integer or a float in this machine's byte order"
            ),
        ));
    };
    let axis = |index| {
        // SAFETY: the shape was asked for, so it has `ndim` entries, as do the strides if any.
        unsafe {
            let stride = (!view.strides.is_null()).then(|| *view.strides.add(index) as i64);
            (*view.shape.add(index) as i64, stride)
        }
    };
    let dims = dims_of(py, (0..view.ndim as usize).map(axis), view.itemsize as i64)?;
    let access = if view.readonly == 0 { Access::Write } else { Access::Read };
    // SAFETY: the lease keeps the elements in place, and says whether they may be written.
    let strided = unsafe { Strided::new(view.buf.cast(), ty, &dims, access, lease.clone()) };
    strided.map(Some).map_err(|error| refuse::<PyValueError>(py, error))
}

/// What an exported view points at. The `Buffer` itself may be reshaped meanwhile.
struct Exported {
    _memory: Strided,
    shape: Vec<isize>,
    strides: Vec<isize>,
}

/// # Safety
/// If this succeeds, `view` must be given to [`release`] once.
pub unsafe fn export(
    owner: Bound<'_, PyAny>,
    memory: Option<&Strided>,
    view: &mut ffi::Py_buffer,
    flags: c_int,
) -> PyResult<()> {
    *view = ffi::Py_buffer::new();
    let (py, wants) = (owner.py(), |flag| flags & flag == flag);
    let refusal = |reason: &str| Err(refuse::<PyBufferError>(py, format!("the buffer {reason}")));
    let Some(memory) = memory.filter(|memory| memory.access != Access::None) else {
        return refusal("has no memory");
    };
    let (ty, dims) = (memory.buffer.ty(), memory.buffer.dims());
    let Some((_, format)) = FORMATS.iter().find(|entry| entry.0 == ty) else {
        return refusal(&format!("holds {ty}, which only DLPack can describe"));
    };
    if wants(ffi::PyBUF_WRITABLE) && memory.access != Access::Write {
        return refusal("is read-only");
    }
    let (bytes, first) = (ty.bytes() as isize, memory.expose(py)?);
    let mut held = Box::new(Exported {
        _memory: memory.clone(),
        shape: dims.iter().rev().map(|dim| dim.extent as isize).collect(),
        strides: dims.iter().rev().map(|dim| (dim.stride as isize).wrapping_mul(bytes)).collect(),
    });
    view.buf = first.cast();
    view.len = held.shape.iter().fold(bytes, |len, &extent| len.saturating_mul(extent));
    (view.itemsize, view.ndim) = (bytes, dims.len() as c_int);
    view.readonly = (memory.access != Access::Write).into();
    if !dims.is_empty() {
        (view.shape, view.strides) = (held.shape.as_mut_ptr(), held.strides.as_mut_ptr());
    }
    let orders = [
        (b'C', wants(ffi::PyBUF_C_CONTIGUOUS) || !wants(ffi::PyBUF_STRIDES)),
        (b'F', wants(ffi::PyBUF_F_CONTIGUOUS)),
        (b'A', wants(ffi::PyBUF_ANY_CONTIGUOUS)),
    ];
    // SAFETY: the view's shape and strides are filled.
    let is_dense = |order: u8| unsafe { ffi::PyBuffer_IsContiguous(view, order as _) } != 0;
    if orders.iter().any(|&(order, wanted)| wanted && !is_dense(order)) {
        return refusal("is not contiguous in the order asked for");
    }
    if wants(ffi::PyBUF_FORMAT) {
        view.format = format.as_ptr().cast_mut();
    }
    if !wants(ffi::PyBUF_STRIDES) {
        view.strides = std::ptr::null_mut();
    }
    if !wants(ffi::PyBUF_ND) {
        (view.shape, view.ndim) = (std::ptr::null_mut(), 1);
    }
    (view.internal, view.obj) = (Box::into_raw(held).cast(), owner.into_ptr());
    Ok(())
}

/// # Safety
/// [`export`] filled `view`, and it has not been released.
pub unsafe fn release(view: &mut ffi::Py_buffer) {
    // SAFETY: `export` left this box there.
    drop(unsafe { Box::from_raw(view.internal.cast::<Exported>()) });
}
