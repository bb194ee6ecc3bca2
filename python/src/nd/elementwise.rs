//! Element-wise functions. `_elementwise.py` gives each of the tables' operations its function.

use super::arguments::{Given, Place, Value};
use super::dtype::Dt;
use super::{Outcome, PyArray, refuse, wrap};
use oxyhalide_nd::{Array, Binary, DType, Kind, Unary};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

#[inline]
pub fn forward(op: Binary, array: &Array, other: &Value) -> Outcome {
    wrap(op.apply(array, other.beside(array.dtype())))
}

#[inline]
pub fn reflected(op: Binary, array: &Array, other: &Value) -> Outcome {
    wrap(op.apply(other.beside(array.dtype()), array))
}

pub fn in_place(op: Binary, array: &Array, other: &Value) -> Outcome<()> {
    update(array, &forward(op, array, other)?.0)
}

/// Stores the result of an in-place operator. As in NumPy, it may narrow but not change its kind.
pub fn update(array: &Array, result: &Array) -> Outcome<()> {
    const KINDS: [Kind; 5] = [Kind::Bool, Kind::Unsigned, Kind::Signed, Kind::Float, Kind::Complex];
    let rung = |dtype: DType| KINDS.iter().position(|&kind| kind == dtype.kind());
    let (own, new) = (array.dtype(), result.dtype());
    if rung(new) > rung(own) {
        return refuse::<PyTypeError, _>(format!(
            "a {new} result cannot be stored in place as {own}"
        ));
    }
    if result.shape() != array.shape() {
        let (own, new) = (array.shape(), result.shape());
        let message = format!("a result of shape {new:?} cannot be stored in place in {own:?}");
        return refuse::<PyValueError, _>(message);
    }
    Ok(array.assign(&[], result)?)
}

/// The names of the operations that `unary` and `binary` take by their positions.
#[pyfunction(name = "_operation_names")]
fn operation_names() -> (Vec<&'static str>, Vec<&'static str>) {
    let unary = Unary::ALL.iter().map(|op| op.name()).collect();
    (unary, Binary::ALL.iter().map(|op| op.name()).collect())
}

#[pyfunction(name = "_unary")]
fn unary(position: usize, x: Given<'_>) -> Outcome {
    wrap(x.unary(Unary::ALL[position]))
}

#[pyfunction(name = "_binary")]
fn binary(position: usize, x1: Value<'_>, x2: Value<'_>) -> Outcome {
    wrap(Binary::ALL[position].apply(x1.beside(x2.dtype()), x2.beside(x1.dtype())))
}

/// `x1` where the condition holds, and `x2` elsewhere.
#[pyfunction]
#[pyo3(name = "where", signature = (condition, x1, x2, /))]
fn select(condition: Given<'_>, x1: Value<'_>, x2: Value<'_>) -> Outcome {
    wrap(condition.select(x1.beside(x2.dtype()), x2.beside(x1.dtype())))
}

/// The elements held between the bounds that are given. NaN in any of the three gives NaN.
#[pyfunction]
#[pyo3(signature = (x, /, min=None, max=None))]
fn clip(x: Given<'_>, min: Option<Value<'_>>, max: Option<Value<'_>>) -> Outcome {
    let [min, max] = [&min, &max].map(|bound| bound.as_ref().map(|own| own.beside(x.dtype())));
    wrap(x.clip(min, max))
}

/// Keeps the elements from `low` to `high`. The others become `floor(x * (high - low)) + low`, held
/// to that range; for 0 to 1, `x` is their sigmoid.
#[pyfunction]
#[pyo3(signature = (x, /, low, high))]
fn set_range(x: Given<'_>, low: f64, high: f64) -> Outcome {
    wrap(x.set_range(low, high))
}

/// The elements as another type. Floats that become integers lose their fraction and saturate, and
/// NaN gives 0. With `copy=False`, an array that needs no change is itself returned.
#[pyfunction]
#[pyo3(signature = (x, dtype, /, *, copy=true, device=None))]
fn astype<'py>(
    x: &Bound<'py, PyAny>,
    dtype: Dt,
    copy: bool,
    device: Option<Place>,
) -> Outcome<Bound<'py, PyArray>> {
    super::import::convert(x, x.extract::<Given>()?.clone(), Some(dtype), device, copy)
}

functions!(astype binary clip operation_names select set_range unary);
