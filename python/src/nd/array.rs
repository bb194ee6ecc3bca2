//! The array class. Its methods only hand over to the files beside this one.
// PyO3 makes calls that trip this lint when its attribute comes from a macro.
#![allow(unsafe_op_in_unsafe_fn)]

use super::arguments::{Given, Place, Value, to_python};
use super::dtype::Dt;
use super::elementwise::{forward, in_place, reflected, update};
use super::{Outcome, dlpack, files, index, protocol, ready, refuse, wrap};
use oxyhalide_nd::{Array, Binary, Device, Scalar, Unary};
use pyo3::basic::CompareOp;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyIterator, PyRange, PyTuple};
use std::ffi::c_int;

const VERSIONS: [&str; 4] = ["2021.12", "2022.12", "2023.12", "2024.12"];

/// An array of the Python array API standard. Make one with `asarray`, `zeros` and the like.
///
/// Operations are recorded, and run as fused kernels when a value is needed.
#[pyclass(frozen, mapping, weakref, name = "Array", module = "oxyhalide.nd")]
pub struct PyArray(pub Array);

type Object<'py> = Bound<'py, PyAny>;

/// Adds each operator's three methods to the others, since a class has only one block of methods.
macro_rules! with_operators {
    ($(($forward:ident $reflected:ident $in_place:ident $op:ident))* impl PyArray { $($others:tt)* }) => {
        #[pymethods]
        impl PyArray {
            $($others)*
            $(
                fn $forward(&self, other: Value<'_>) -> Outcome {
                    forward(Binary::$op, &self.0, &other)
                }

                fn $reflected(&self, other: Value<'_>) -> Outcome {
                    reflected(Binary::$op, &self.0, &other)
                }

                fn $in_place(&self, other: Value<'_>) -> Outcome<()> {
                    in_place(Binary::$op, &self.0, &other)
                }
            )*
        }
    };
}

with_operators! {
(__add__ __radd__ __iadd__ Add)
(__sub__ __rsub__ __isub__ Subtract)
(__mul__ __rmul__ __imul__ Multiply)
(__truediv__ __rtruediv__ __itruediv__ Divide)
(__floordiv__ __rfloordiv__ __ifloordiv__ FloorDivide)
(__mod__ __rmod__ __imod__ Remainder)
(__and__ __rand__ __iand__ BitwiseAnd)
(__or__ __ror__ __ior__ BitwiseOr)
(__xor__ __rxor__ __ixor__ BitwiseXor)
(__lshift__ __rlshift__ __ilshift__ BitwiseLeftShift)
(__rshift__ __rrshift__ __irshift__ BitwiseRightShift)

impl PyArray {
    /// Makes NumPy's operators yield to ours.
    #[classattr]
    #[pyo3(name = "__array_priority__")]
    const PRIORITY: f64 = 100.0;

    /// The type of the elements.
    #[getter]
    fn dtype(&self) -> Dt {
        Dt(self.0.dtype())
    }

    /// The name of the device on which operations run.
    #[getter]
    fn device(&self) -> String {
        self.0.device().to_string()
    }

    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.0.ndim()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    /// A view with the axes in reverse.
    #[getter(T)]
    fn transpose(&self) -> Outcome {
        wrap(self.0.transpose())
    }

    /// A view with the last two axes swapped.
    #[getter(mT)]
    fn matrix_transpose(&self) -> Outcome {
        wrap(self.0.matrix_transpose())
    }

    /// The array on another device, or a view of it if it is there already.
    #[pyo3(signature = (device, /, stream=None))]
    fn to_device(&self, py: Python<'_>, device: Place, stream: Option<Object<'_>>) -> Outcome {
        if stream.is_some() {
            return refuse::<PyValueError, _>("streams are not supported");
        }
        super::detached(py, || self.0.to_device(device.0)).map(PyArray)
    }

    /// The only element, as a Python number.
    fn item<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
        Ok(to_python(py, self.scalar(py)?)?)
    }

    /// The elements as nested lists of Python numbers.
    fn tolist<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
        let mut scalars = ready(py, &self.0)?.to_scalars()?.into_iter();
        Ok(files::nested(py, self.0.shape(), &mut scalars)?)
    }

    #[pyo3(signature = (*, api_version=None))]
    fn __array_namespace__<'py>(
        &self,
        py: Python<'py>,
        api_version: Option<&str>,
    ) -> Outcome<Bound<'py, PyModule>> {
        match api_version.filter(|version| !VERSIONS.contains(version)) {
            Some(version) => refuse::<PyValueError, _>(format!(
                "version {version:?} of the standard is not one of {VERSIONS:?}"
            )),
            None => Ok(py.import("oxyhalide.nd")?),
        }
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Object<'_>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> Outcome<Object<'py>> {
        if stream.is_some() {
            return refuse::<PyValueError, _>("streams are not supported");
        }
        let is_versioned = max_version.is_some_and(|(major, _)| major >= 1);
        dlpack::export(py, &self.0, is_versioned, dl_device, copy)
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        dlpack::code_of(self.0.device())
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<Object<'py>>,
        copy: Option<bool>,
    ) -> PyResult<Object<'py>> {
        protocol::to_numpy(this, dtype, copy)
    }

    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        // SAFETY: Python passes a view to fill, and releases it once.
        Ok(unsafe { protocol::export(this, &mut *view, flags) }?)
    }

    unsafe fn __releasebuffer__(&self, view: *mut ffi::Py_buffer) {
        // SAFETY: Python passes, once, a view that `__getbuffer__` filled.
        unsafe { protocol::release(&mut *view) }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyTuple>> {
        files::pickled(py, &self.0)
    }

    fn __copy__(&self) -> Outcome {
        wrap(self.0.copy())
    }

    fn __deepcopy__(&self, _memo: Object<'_>) -> Outcome {
        wrap(self.0.copy())
    }

    fn __getitem__(&self, key: &Object<'_>) -> Outcome {
        index::with_indices(key, &self.0, |indices| self.0.index(indices)).map(PyArray)
    }

    fn __setitem__(&self, key: &Object<'_>, value: Value<'_>) -> Outcome<()> {
        let value = value.beside(self.0.dtype());
        index::with_indices(key, &self.0, |indices| self.0.assign(indices, value))
    }

    fn __len__(&self) -> Outcome<usize> {
        match self.0.shape().first() {
            Some(&length) => Ok(length),
            None => refuse::<PyTypeError, _>("an array with no axes has no length"),
        }
    }

    fn __iter__<'py>(this: &Bound<'py, Self>) -> Outcome<Bound<'py, PyIterator>> {
        let positions = PyRange::new(this.py(), 0, this.get().__len__()? as isize)?;
        let map = this.py().import("builtins")?.getattr("map")?;
        Ok(map.call1((this.getattr("__getitem__")?, positions))?.try_iter()?)
    }

    fn __bool__(&self, py: Python<'_>) -> Outcome<bool> {
        Ok(self.scalar(py)?.is_nonzero())
    }

    fn __int__<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
        Ok(py.get_type::<PyInt>().call1((self.item(py)?,))?)
    }

    fn __float__<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
        Ok(py.get_type::<PyFloat>().call1((self.item(py)?,))?)
    }

    fn __complex__<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyComplex>> {
        let (re, im) = self.scalar(py)?.parts();
        Ok(PyComplex::from_doubles(py, re, im))
    }

    fn __index__<'py>(&self, py: Python<'py>) -> Outcome<Object<'py>> {
        if self.0.ndim() > 0 || self.0.dtype().range().is_none() {
            return refuse::<PyTypeError, _>("only an array of integers with no axes is an index");
        }
        self.item(py)
    }

    #[pyo3(signature = (ndigits=None, /))]
    fn __round__<'py>(&self, py: Python<'py>, ndigits: Option<i64>) -> Outcome<Object<'py>> {
        Ok(py.import("builtins")?.call_method1("round", (self.item(py)?, ndigits))?)
    }

    fn __format__<'py>(this: &Bound<'py, Self>, spec: &str) -> Outcome<Object<'py>> {
        let is_number = this.get().0.ndim() == 0 && !spec.is_empty();
        let shown = if is_number { this.get().item(this.py())? } else { this.str()?.into_any() };
        Ok(shown.call_method1("__format__", (spec,))?)
    }

    fn __str__(&self, py: Python<'_>) -> Outcome<String> {
        Ok(ready(py, &self.0)?.to_string())
    }

    fn __repr__(&self, py: Python<'_>) -> Outcome<String> {
        let elements = self.__str__(py)?.replace("\n ", "\n       ");
        let mut text = format!("Array({elements}, dtype={}", self.0.dtype());
        if self.0.size() == 0 {
            text += &format!(", shape={}", self.shape(py)?);
        }
        if self.0.device() != Device::Cpu {
            text += &format!(", device='{}'", self.0.device());
        }
        Ok(text + ")")
    }

    fn __richcmp__(&self, other: Value<'_>, op: CompareOp) -> Outcome {
        let op = match op {
            CompareOp::Lt => Binary::Less,
            CompareOp::Le => Binary::LessEqual,
            CompareOp::Eq => Binary::Equal,
            CompareOp::Ne => Binary::NotEqual,
            CompareOp::Gt => Binary::Greater,
            CompareOp::Ge => Binary::GreaterEqual,
        };
        forward(op, &self.0, &other)
    }

    fn __neg__(&self) -> Outcome {
        wrap(self.0.unary(Unary::Negative))
    }

    fn __pos__(&self) -> Outcome {
        wrap(self.0.unary(Unary::Positive))
    }

    fn __abs__(&self) -> Outcome {
        wrap(self.0.unary(Unary::Abs))
    }

    fn __invert__(&self) -> Outcome {
        wrap(self.0.unary(Unary::BitwiseInvert))
    }

    fn __pow__(&self, other: Value<'_>, _modulus: Bound<'_, pyo3::types::PyNone>) -> Outcome {
        forward(Binary::Pow, &self.0, &other)
    }

    fn __rpow__(&self, other: Value<'_>, _modulus: Bound<'_, pyo3::types::PyNone>) -> Outcome {
        reflected(Binary::Pow, &self.0, &other)
    }

    fn __ipow__(&self, other: Value<'_>, _modulus: Option<Object<'_>>) -> Outcome<()> {
        in_place(Binary::Pow, &self.0, &other)
    }

    fn __matmul__(&self, other: Given<'_>) -> Outcome {
        wrap(self.0.matmul(&other))
    }

    fn __rmatmul__(&self, other: Given<'_>) -> Outcome {
        wrap(other.matmul(&self.0))
    }

    fn __imatmul__(&self, other: Given<'_>) -> Outcome<()> {
        update(&self.0, &self.0.matmul(&other)?)
    }
}
}

impl PyArray {
    fn scalar(&self, py: Python<'_>) -> Outcome<Scalar> {
        // With more elements `item` fails, and nothing need be computed for that.
        Ok(if self.0.size() == 1 { ready(py, &self.0)? } else { &self.0 }.item()?)
    }
}
