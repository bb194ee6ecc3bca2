//! The standard's creation functions, but for `asarray` and `from_dlpack`.

use super::arguments::{Given, Length, Number, Place, Shape, Value, arrays_of};
use super::dtype::Dt;
use super::{Outcome, PyArray, refuse, wrap, wrap_all};
use oxyhalide_nd::{Array, DType, Device, Scalar};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};

macro_rules! filled {
    ($($(#[$doc:meta])* $name:ident $(#[$like_doc:meta])* $like:ident = $make:ident;)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = (shape, *, dtype=None, device=None))]
        fn $name(shape: Shape, dtype: Option<Dt>, device: Option<Place>) -> Outcome {
            wrap(Array::$make(&shape.0, Dt::or(dtype, DType::F64), Place::or(device, Device::Cpu)))
        }

        $(#[$like_doc])*
        #[pyfunction]
        #[pyo3(signature = (x, /, *, dtype=None, device=None))]
        fn $like(x: Given<'_>, dtype: Option<Dt>, device: Option<Place>) -> Outcome {
            wrap(Array::$make(x.shape(), Dt::or(dtype, x.dtype()), Place::or(device, x.device())))
        }
    )*};
}

filled! {
    /// An array of zeros, which are float64 by default.
    zeros
    /// Zeros with the shape of `x`, and by default its type and device.
    zeros_like = zeros;
    /// An array of ones, which are float64 by default.
    ones
    /// Ones with the shape of `x`, and by default its type and device.
    ones_like = ones;
    /// An array to assign to. It costs no less than `zeros`, and is the same.
    empty
    /// An array to assign to. It costs no less than `zeros_like`, and is the same.
    empty_like = zeros;
}

fn fill(shape: &[usize], value: &Value, dtype: Option<DType>, device: Device) -> Outcome {
    wrap(match value {
        Value::Number(number) => {
            let scalar = number.beside(dtype);
            Array::full(shape, scalar, dtype.unwrap_or(scalar.dtype()), device)
        }
        Value::Array(array) => {
            let array = array.cast(dtype.unwrap_or(array.dtype()))?.to_device(device)?;
            array.broadcast_to(shape)?.copy()
        }
    })
}

/// An array with one value everywhere, and by default that value's type.
#[pyfunction]
#[pyo3(signature = (shape, fill_value, *, dtype=None, device=None))]
fn full(shape: Shape, fill_value: Value<'_>, dtype: Option<Dt>, device: Option<Place>) -> Outcome {
    fill(&shape.0, &fill_value, dtype.map(|dtype| dtype.0), Place::or(device, Device::Cpu))
}

/// One value in the shape of `x`, and by default with its type and device.
#[pyfunction]
#[pyo3(signature = (x, /, fill_value, *, dtype=None, device=None))]
fn full_like(
    x: Given<'_>,
    fill_value: Value<'_>,
    dtype: Option<Dt>,
    device: Option<Place>,
) -> Outcome {
    fill(x.shape(), &fill_value, Some(Dt::or(dtype, x.dtype())), Place::or(device, x.device()))
}

/// The numbers from `start` up to but not including `stop`, or from 0 up to `start`.
#[pyfunction]
#[pyo3(signature = (start, /, stop=None, step=Number::Exact(Scalar::Int(1)), *, dtype=None, device=None))]
#[pyo3(text_signature = "(start, /, stop=None, step=1, *, dtype=None, device=None)")]
fn arange(
    start: Number,
    stop: Option<Number>,
    step: Number,
    dtype: Option<Dt>,
    device: Option<Place>,
) -> Outcome {
    let given = stop.map_or([Number::Exact(0.into()), start, step], |stop| [start, stop, step]);
    let [start, stop, step] = given.map(|number| number.beside(Some(DType::F64)));
    wrap(Array::arange(start, stop, step, dtype.map(|own| own.0), Place::or(device, Device::Cpu)))
}

/// `num` evenly spaced numbers from `start`, of which the last is `stop` if `endpoint` is set.
#[pyfunction]
#[pyo3(signature = (start, stop, /, num, *, dtype=None, device=None, endpoint=true))]
fn linspace(
    start: Number,
    stop: Number,
    num: Length,
    dtype: Option<Dt>,
    device: Option<Place>,
    endpoint: bool,
) -> Outcome {
    let [start, stop] = [start, stop].map(|number| number.beside(Some(DType::F64)));
    let (dtype, device) = (dtype.map(|own| own.0), Place::or(device, Device::Cpu));
    wrap(Array::linspace(start, stop, num.0, endpoint, dtype, device))
}

/// How far a diagonal is right of the main one. Any beyond 64 bits is outside every matrix.
fn diagonal(k: &Bound<'_, PyAny>) -> PyResult<i64> {
    k.extract().or_else(|error: PyErr| match k.is_instance_of::<PyInt>() {
        true => Ok(if k.lt(0)? { i64::MIN } else { i64::MAX }),
        false => Err(error),
    })
}

/// A matrix with ones on the diagonal that is `k` columns right of the main one.
#[pyfunction]
#[pyo3(signature = (n_rows, n_cols=None, /, *, k=0, dtype=None, device=None))]
fn eye(
    n_rows: Length,
    n_cols: Option<Length>,
    #[pyo3(from_py_with = diagonal)] k: i64,
    dtype: Option<Dt>,
    device: Option<Place>,
) -> Outcome {
    let (dtype, device) = (Dt::or(dtype, DType::F64), Place::or(device, Device::Cpu));
    wrap(Array::eye(n_rows.0, n_cols.map_or(n_rows.0, |own| own.0), k, dtype, device))
}

/// The matrices in the last two axes, with zeros above the diagonal that `k` names.
#[pyfunction]
#[pyo3(signature = (x, /, *, k=0))]
fn tril(x: Given<'_>, #[pyo3(from_py_with = diagonal)] k: i64) -> Outcome {
    wrap(x.tril(k))
}

/// The matrices in the last two axes, with zeros below the diagonal that `k` names.
#[pyfunction]
#[pyo3(signature = (x, /, *, k=0))]
fn triu(x: Given<'_>, #[pyo3(from_py_with = diagonal)] k: i64) -> Outcome {
    wrap(x.triu(k))
}

/// A grid of coordinates for each vector. With "xy", the first two axes are swapped.
#[pyfunction]
#[pyo3(signature = (*arrays, indexing="xy"))]
fn meshgrid(arrays: &Bound<'_, PyTuple>, indexing: &str) -> Outcome<Vec<PyArray>> {
    if !["xy", "ij"].contains(&indexing) {
        return refuse::<PyValueError, _>(format!(
            "indexing is \"xy\" or \"ij\", not {indexing:?}"
        ));
    }
    wrap_all(Array::meshgrid(&arrays_of(arrays)?, indexing == "xy"))
}

/// The names of this machine's devices, starting with "cpu".
#[pyfunction(name = "_devices")]
fn devices() -> Vec<String> {
    Device::available().iter().map(Device::to_string).collect()
}

functions!(
    arange devices empty empty_like eye full full_like linspace meshgrid ones ones_like tril triu
    zeros zeros_like
);
