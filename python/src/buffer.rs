//! Strided memory that Python objects share.

use crate::devices::{self, device_error};
use crate::errors::{HalideError, refuse};
use crate::scalars::{self, Ty, index_of};
use crate::{dlpack, protocol, unknown};
use oxyhalide::{AnyBuffer, AnyViewMut, BufferError, Dim, Type};
use pyo3::exceptions::{PyBufferError, PyIndexError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, PoisonError};

/// What may be done with a buffer's elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// It has only a shape.
    None,
    Read,
    Write,
}

/// A shape that never changes, and a hold on the memory.
#[pyclass(frozen, from_py_object, module = "oxyhalide._native")]
#[derive(Clone)]
pub struct Strided {
    pub buffer: Arc<AnyBuffer>,
    pub access: Access,
}

pub fn bad_buffer(py: Python<'_>, error: BufferError) -> PyErr {
    refuse::<HalideError>(py, error)
}

impl Strided {
    /// # Safety
    /// Unless `access` is `None`, `owner` keeps the elements alive, and they allow that access.
    pub unsafe fn new(
        first: *mut u8,
        ty: Type,
        dims: &[Dim],
        access: Access,
        owner: impl Send + Sync + 'static,
    ) -> Result<Strided, BufferError> {
        // SAFETY: the caller's promise. Every use of the elements checks `access` first.
        let buffer = unsafe { AnyBuffer::from_raw_parts(first, ty, dims, owner) }?;
        Ok(Strided { buffer: Arc::new(buffer), access })
    }

    pub fn owning(buffer: AnyBuffer) -> Strided {
        Strided { buffer: Arc::new(buffer), access: Access::Write }
    }

    /// The address to give another library. From now on the newest values are always there.
    pub fn expose(&self, py: Python<'_>) -> PyResult<*mut u8> {
        py.detach(|| self.buffer.keep_on_host())
            .map_err(|error| refuse::<PyBufferError>(py, error))?;
        Ok(self.buffer.as_ptr().cast_mut())
    }

    /// Exchanges changes with a library that shares the memory on a device.
    fn sync_shared(&self, py: Python<'_>) -> PyResult<()> {
        // SAFETY: Python holds no reference to an element of such a buffer, since `expose` refuses.
        unsafe { self.buffer.sync_shared() }.map_err(|error| device_error(py, error))
    }

    /// Lets `change` write on the host, and passes its changes on.
    fn write<T>(
        &self,
        py: Python<'_>,
        change: impl FnOnce(AnyViewMut) -> PyResult<T>,
    ) -> PyResult<()> {
        self.fetch(py)?;
        let view = self.try_writable().ok_or_else(|| {
            refuse::<PyValueError>(py, "the buffer is read-only\nhelp: write to a `copy()` of it")
        });
        change(view?)?;
        self.sync_shared(py)
    }

    /// The newest elements, on the host.
    fn fetch(&self, py: Python<'_>) -> PyResult<&AnyBuffer> {
        self.sync_shared(py)?;
        self.read(py)
    }

    /// As `fetch`, but trusts the host's copy of shared memory, so that a loop copies it only once.
    fn read(&self, py: Python<'_>) -> PyResult<&AnyBuffer> {
        self.readable(py)?.copy_to_host().map_err(|error| device_error(py, error))?;
        Ok(&self.buffer)
    }

    pub fn readable(&self, py: Python<'_>) -> PyResult<&Arc<AnyBuffer>> {
        if self.access == Access::None {
            return Err(refuse::<HalideError>(
                py,
                "the buffer has a shape but no memory\nhelp: call `allocate()` on it",
            ));
        }
        Ok(&self.buffer)
    }

    /// A view for writing, if that is allowed.
    #[inline]
    pub fn try_writable(&self) -> Option<AnyViewMut<'_>> {
        let buffer = (self.access == Access::Write).then_some(&self.buffer)?;
        // SAFETY: the memory is writable and held. As with NumPy, keeping other threads off it
        // meanwhile is the Python program's task; no address is computed from unclamped data.
        unsafe { buffer.alias(0, buffer.ty(), buffer.dims()) }.ok()
    }

    fn check_point(&self, py: Python<'_>, point: &[i64]) -> PyResult<Vec<i32>> {
        let dims = self.buffer.dims();
        if point.len() != dims.len() {
            let (rank, given) = (dims.len(), point.len());
            return Err(refuse::<PyValueError>(
                py,
                format!("the buffer's rank is {rank}, but the index has {given} coordinates"),
            ));
        }
        let checked = |(axis, (&at, dim)): (usize, (&i64, &Dim))| {
            i32::try_from(at).ok().filter(|at| dim.range().contains(at)).ok_or_else(|| {
                let (min, extent) = (dim.min, dim.extent);
                refuse::<PyIndexError>(py, format!("index {at} is out of bounds for axis {axis} with min={min}, extent={extent}"))
            })
        };
        point.iter().zip(dims).enumerate().map(checked).collect()
    }
}

#[pymethods]
impl Strided {
    /// Dense zeros, with dimension 0 innermost.
    #[staticmethod]
    fn zeroed(py: Python<'_>, ty: Ty, extents: Vec<i32>) -> PyResult<Strided> {
        AnyBuffer::zeroed(ty.0, extents).map(Strided::owning).map_err(|error| bad_buffer(py, error))
    }

    /// A min, extent and stride for each dimension, and no memory.
    #[staticmethod]
    fn shape_only(py: Python<'_>, ty: Ty, dims: Vec<(i32, i32, i64)>) -> PyResult<Strided> {
        let dims: Vec<_> =
            dims.iter().map(|&(min, extent, stride)| Dim::new(min, extent, stride)).collect();
        // SAFETY: the elements are never touched.
        unsafe { Strided::new(std::ptr::null_mut(), ty.0, &dims, Access::None, ()) }
            .map_err(|error| bad_buffer(py, error))
    }

    /// Shares an array's memory, with its last axis as dimension 0. `None` if it is not an array.
    #[staticmethod]
    fn borrow(array: &Bound<'_, PyAny>) -> PyResult<Option<Strided>> {
        protocol::import(array)
    }

    /// As `borrow`, for a DLPack capsule.
    #[staticmethod]
    fn from_dlpack(capsule: &Bound<'_, PyAny>) -> PyResult<Strided> {
        dlpack::import(capsule)
    }

    /// A capsule over the host's memory, or over that of the CUDA device of this number.
    fn to_dlpack<'py>(
        &self,
        py: Python<'py>,
        versioned: bool,
        cuda: Option<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        dlpack::export(py, self, versioned, cuda)
    }

    /// The back end and the number of the device that has the newest values, if one has.
    fn device(&self) -> Option<(&'static str, usize)> {
        self.buffer.device().map(|device| (device.backend().name(), device.info().index))
    }

    fn copy_to_host(&self, py: Python<'_>) -> PyResult<()> {
        self.fetch(py).map(drop)
    }

    fn copy_to_device(&self, py: Python<'_>, backend: &str) -> PyResult<()> {
        let (device, buffer) = (devices::open(py, backend)?, self.readable(py)?);
        py.detach(|| buffer.copy_to_device(&device)).map_err(|error| device_error(py, error))
    }

    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        let wait = || self.buffer.device().map_or(Ok(()), |device| device.wait());
        py.detach(wait).map_err(|error| device_error(py, error))
    }

    fn type_index(&self) -> usize {
        index_of(self.buffer.ty())
    }

    fn dims(&self) -> Vec<(i32, i32, i64)> {
        self.buffer.dims().iter().map(|dim| (dim.min, dim.extent, dim.stride)).collect()
    }

    fn has_memory(&self) -> bool {
        self.access != Access::None
    }

    fn is_writable(&self) -> bool {
        self.access == Access::Write
    }

    /// The same memory under another shape.
    fn reshaped(&self, py: Python<'_>, name: &str, numbers: Vec<i32>) -> PyResult<Strided> {
        // SAFETY: as in `try_writable`.
        let same = unsafe { self.buffer.co_owner() };
        let dim = |index: i32| index as u32 as usize;
        let buffer = match (name, &numbers[..]) {
            ("crop", &[index, min, extent]) => same.crop(dim(index), min, extent),
            ("slice", &[index, at]) => same.slice(dim(index), at),
            ("embed", &[index, at]) => same.embed(dim(index), at),
            ("permute", order) => same.permute(order.iter().copied().map(dim).collect::<Vec<_>>()),
            ("with_mins", mins) => same.with_mins(mins),
            _ => return Err(unknown(name)),
        };
        let buffer = Arc::new(buffer.map_err(|error| bad_buffer(py, error))?);
        Ok(Strided { buffer, access: self.access })
    }

    fn get<'py>(&self, py: Python<'py>, point: Vec<i64>) -> PyResult<Bound<'py, PyAny>> {
        let bits = self.read(py)?.get_raw(self.check_point(py, &point)?);
        scalars::value(py, self.buffer.ty(), bits.expect("the point was checked"))
    }

    fn set(&self, point: Vec<i64>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, bits) = (value.py(), scalars::bits(self.buffer.ty(), value)?);
        self.write(py, |mut view| self.check_point(py, &point).map(|at| view.set_raw(at, bits)))
    }

    fn fill(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, ty) = (value.py(), self.buffer.ty());
        let mut one = AnyBuffer::zeroed(ty, []).map_err(|error| bad_buffer(py, error))?;
        one.set_raw([], scalars::bits(ty, value)?);
        let dims: Vec<_> = self.buffer.dims().iter().map(|&dim| Dim { stride: 0, ..dim }).collect();
        // SAFETY: with no strides, every element is the one that `one` owns.
        let everywhere = unsafe { oxyhalide::AnyView::from_raw_parts(one.as_ptr(), ty, &dims) };
        self.write(py, |mut target| {
            everywhere
                .and_then(|source| target.copy_from(&source))
                .map_err(|error| bad_buffer(py, error))
        })
    }

    fn all_equal(&self, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (buffer, ty) = (self.fetch(value.py())?, self.buffer.ty());
        let bits = scalars::bits(ty, value)?;
        let magnitude = bits & !(1 << (ty.bits() - 1));
        // Among floats the two zeros are equal, and a NaN equals nothing.
        let twin =
            if ty.is_float() && magnitude == 0 { bits ^ (1 << (ty.bits() - 1)) } else { bits };
        let mut equal = !value.extract().is_ok_and(f64::is_nan) || buffer.is_empty();
        buffer.for_each_point(|point| {
            equal &= buffer.get_raw(point).is_some_and(|own| own == bits || own == twin)
        });
        Ok(equal)
    }

    /// Copies the elements that both have.
    fn copy_from(&self, py: Python<'_>, source: &Strided) -> PyResult<()> {
        let source = source.fetch(py)?;
        self.write(py, |mut target| {
            let (own, theirs) = (byte_span(&self.buffer), byte_span(source));
            let shares_memory = own.start < theirs.end && theirs.start < own.end;
            let copy = || match shares_memory {
                true => target.copy_from(&source.to_buffer()?),
                false => target.copy_from(source),
            };
            py.detach(copy).map_err(|error| bad_buffer(py, error))
        })
    }
}

fn byte_span(buffer: &AnyBuffer) -> std::ops::Range<i128> {
    let (first, bytes) = (buffer.as_ptr().addr() as i128, buffer.ty().bytes() as i128);
    buffer.dims().iter().fold(first..first + bytes, |span, dim| {
        let reach = i128::from(dim.extent - 1) * i128::from(dim.stride) * bytes;
        span.start + reach.min(0)..span.end + reach.max(0)
    })
}

/// The base of Python's `Buffer`: a [`Strided`] that can be replaced, and the buffer protocol.
#[pyclass(frozen, subclass, module = "oxyhalide._native")]
pub struct Memory(Mutex<Option<Py<Strided>>>);

#[pymethods]
impl Memory {
    #[new]
    #[pyo3(signature = (*_args, **_keywords))]
    fn new(_args: &Bound<'_, PyAny>, _keywords: Option<&Bound<'_, PyAny>>) -> Memory {
        Memory(Mutex::new(None))
    }

    #[getter(_strided)]
    pub fn strided(&self, py: Python<'_>) -> Option<Py<Strided>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(|own| own.clone_ref(py))
    }

    #[setter(_strided)]
    fn set_strided(&self, strided: Option<Py<Strided>>) {
        // Releasing an array can run Python code, so the old one outlives the lock.
        let _earlier =
            std::mem::replace(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner), strided);
    }

    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let strided = this.get().strided(this.py());
        // SAFETY: Python passes a view to fill.
        unsafe {
            protocol::export(this.into_any(), strided.as_ref().map(Py::get), &mut *view, flags)
        }
    }

    unsafe fn __releasebuffer__(&self, view: *mut ffi::Py_buffer) {
        // SAFETY: Python passes, once, a view that `__getbuffer__` filled.
        unsafe { protocol::release(&mut *view) }
    }
}
