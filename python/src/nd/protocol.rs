//! Python's buffer protocol for arrays, in both directions.

use super::{Outcome, PyArray, ready, refuse};
use oxyhalide_nd::{Array, DType, Export, Kind, Loan};
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyMemoryView};
use std::ffi::{CStr, c_int, c_long};

const IS_LONG_WIDE: bool = size_of::<c_long>() == 8;

fn format_of(dtype: DType) -> Option<&'static CStr> {
    Some(match dtype {
        DType::Bool => c"?",
        DType::I8 => c"b",
        DType::I16 => c"h",
        DType::I32 => c"i",
        // NumPy's int64 is `long` where that is wide enough.
        DType::I64 if IS_LONG_WIDE => c"l",
        DType::I64 => c"q",
        DType::U8 => c"B",
        DType::U16 => c"H",
        DType::U32 => c"I",
        DType::U64 if IS_LONG_WIDE => c"L",
        DType::U64 => c"Q",
        DType::F16 => c"e",
        DType::F32 => c"f",
        DType::F64 => c"d",
        DType::C64 => c"Zf",
        DType::C128 => c"Zd",
        _ => return None,
    })
}

fn dtype_of(format: &str, bytes: usize) -> Option<DType> {
    let kind = match format.trim_start_matches(['@', '=', '<', '>', '!', '^']) {
        "?" => Kind::Bool,
        "b" | "h" | "i" | "l" | "q" | "n" => Kind::Signed,
        "B" | "H" | "I" | "L" | "Q" | "N" => Kind::Unsigned,
        "e" | "f" | "d" => Kind::Float,
        "Zf" | "Zd" => Kind::Complex,
        _ => return None,
    };
    DType::of(kind, bytes)
}

pub fn has_buffer(value: &Bound<'_, PyAny>) -> bool {
    // SAFETY: we are attached, and the object is alive.
    unsafe { ffi::PyObject_CheckBuffer(value.as_ptr()) != 0 }
}

/// The elements of an object that has a buffer: shared, or else copied.
pub fn import(value: &Bound<'_, PyAny>, is_shared: bool) -> Outcome<Array> {
    // A memoryview holds the buffer, and any thread may drop it without waiting for the GIL.
    let holder = PyMemoryView::from(value)?;
    let mut view = ffi::Py_buffer::new();
    // SAFETY: the view is filled on success. What it points at is the holder's, so outlives it.
    let (format, shape, strides) = unsafe {
        if ffi::PyObject_GetBuffer(holder.as_ptr(), &mut view, ffi::PyBUF_RECORDS_RO) != 0 {
            return Err(PyErr::fetch(value.py()).into());
        }
        let axes = 0..view.ndim as usize;
        let shape: Vec<_> = axes.clone().map(|axis| *view.shape.add(axis) as usize).collect();
        let strides: Vec<_> = axes.map(|axis| *view.strides.add(axis)).collect();
        let format = CStr::from_ptr(view.format).to_string_lossy().into_owned();
        ffi::PyBuffer_Release(&mut view);
        (format, shape, strides)
    };
    let Some(dtype) = dtype_of(&format, view.itemsize as usize) else {
        return refuse::<PyTypeError, _>(format!("an array cannot hold the format {format:?}"));
    };
    let foreign_order: &[char] = if cfg!(target_endian = "little") { &['>', '!'] } else { &['<'] };
    let (first, is_swapped) = (view.buf.cast(), format.starts_with(foreign_order));
    if is_shared && is_swapped {
        return refuse::<PyValueError, _>("with copy=False, the byte order must be this machine's");
    } else if is_shared {
        let loan = Loan { is_writable: view.readonly == 0, may_change: false };
        // SAFETY: the holder keeps the elements in place, and the view says if they may be written.
        return Ok(unsafe {
            Array::from_raw(first, dtype, &shape, &strides, loan, holder.unbind())
        }?);
    }
    // SAFETY: the holder keeps the elements in place.
    let copy = unsafe { Array::copy_from_raw(first, dtype, &shape, &strides) }?;
    if !is_swapped {
        return Ok(copy);
    }
    let mut bytes = copy.to_bytes()?;
    bytes.chunks_exact_mut(dtype.real().bytes()).for_each(<[u8]>::reverse);
    Ok(Array::from_bytes(&bytes, &shape, dtype)?)
}

/// # Safety
/// If this succeeds, `view` must be given to [`release`] once.
pub unsafe fn export(
    owner: Bound<'_, PyArray>,
    view: &mut ffi::Py_buffer,
    flags: c_int,
) -> Outcome<()> {
    *view = ffi::Py_buffer::new();
    let (array, wants) = (&owner.get().0, |flag| flags & flag == flag);
    let Some(format) = format_of(array.dtype()) else {
        let message = format!("a buffer cannot hold {}; cast the array to float32", array.dtype());
        return refuse::<PyBufferError, _>(message);
    };
    let held = Box::new(ready(owner.py(), array)?.export()?);
    if wants(ffi::PyBUF_WRITABLE) && !held.is_writable() {
        return refuse::<PyBufferError, _>("the array is read-only");
    }
    view.buf = held.address().cast();
    view.itemsize = array.dtype().bytes() as isize;
    view.len = array.size() as isize * view.itemsize;
    (view.ndim, view.readonly) = (array.ndim() as c_int, (!held.is_writable()).into());
    if array.ndim() > 0 {
        // The owner never changes, so its shape stays in place, and every length fits an `isize`.
        view.shape = array.shape().as_ptr().cast_mut().cast();
        view.strides = held.strides().as_ptr().cast_mut();
    }
    let order = match () {
        _ if wants(ffi::PyBUF_C_CONTIGUOUS) || !wants(ffi::PyBUF_STRIDES) => Some(b'C'),
        _ if wants(ffi::PyBUF_F_CONTIGUOUS) => Some(b'F'),
        _ => wants(ffi::PyBUF_ANY_CONTIGUOUS).then_some(b'A'),
    };
    // SAFETY: the view's shape and strides are filled.
    if order.is_some_and(|order| unsafe { ffi::PyBuffer_IsContiguous(view, order as _) } == 0) {
        return refuse::<PyBufferError, _>("the array is not contiguous in the order asked for");
    }
    let null = std::ptr::null_mut();
    view.format = if wants(ffi::PyBUF_FORMAT) { format.as_ptr().cast_mut() } else { null };
    view.strides = if wants(ffi::PyBUF_STRIDES) { view.strides } else { null.cast() };
    if !wants(ffi::PyBUF_ND) {
        (view.shape, view.ndim) = (null.cast(), 1);
    }
    (view.internal, view.obj) = (Box::into_raw(held).cast(), owner.into_ptr());
    Ok(())
}

/// # Safety
/// [`export`] filled `view`, and it has not been released.
pub unsafe fn release(view: &mut ffi::Py_buffer) {
    // SAFETY: `export` left this box there.
    drop(unsafe { Box::from_raw(view.internal.cast::<Export>()) });
}

/// NumPy hides a failure to give it a buffer, and then calls `__array__`, which raises it again.
pub fn to_numpy<'py>(
    array: &Bound<'py, PyArray>,
    dtype: Option<Bound<'py, PyAny>>,
    copy: Option<bool>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, view) = (array.py(), PyMemoryView::from(array)?);
    let options = [("copy", copy)].into_py_dict(py)?;
    py.import("numpy")?.call_method("array", (view, dtype), Some(&options))
}
