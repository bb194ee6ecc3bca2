//! The standard's manipulation and indexing functions.

use super::arguments::{Given, Integers, Length, Shape, arrays_of, length_of};
use super::{Outcome, PyArray, detached, ready, refuse, wrap, wrap_all};
use oxyhalide_nd::{Array, DType};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// The array and the axis to work along. With no axis, that is its elements as a vector.
fn along(x: &Array, axis: Option<isize>) -> Outcome<(Array, isize)> {
    Ok((if axis.is_some() { x.clone() } else { x.flatten()? }, axis.unwrap_or(0)))
}

/// Views of the arrays, all with the shape that they broadcast to.
#[pyfunction]
#[pyo3(signature = (*arrays))]
fn broadcast_arrays(arrays: &Bound<'_, PyTuple>) -> Outcome<Vec<PyArray>> {
    wrap_all(Array::broadcast_arrays(&arrays_of(arrays)?))
}

/// A view that repeats the array to fill a shape.
#[pyfunction]
#[pyo3(signature = (x, /, shape))]
fn broadcast_to(x: Given<'_>, shape: Shape) -> Outcome {
    wrap(x.broadcast_to(&shape.0))
}

/// The arrays end to end along an axis. With `axis=None`, each is flattened first.
#[pyfunction]
#[pyo3(signature = (arrays, /, *, axis=Some(0)), text_signature = "(arrays, /, *, axis=0)")]
fn concat(arrays: &Bound<'_, PyAny>, axis: Option<isize>) -> Outcome {
    let parts = arrays_of(arrays)?.into_iter().map(|part| Ok(along(&part, axis)?.0));
    wrap(Array::concat(&parts.collect::<Outcome<Vec<_>>>()?, axis.unwrap_or(0)))
}

/// Arrays of one shape, side by side along a new axis.
#[pyfunction]
#[pyo3(signature = (arrays, /, *, axis=0))]
fn stack(arrays: &Bound<'_, PyAny>, axis: isize) -> Outcome {
    wrap(Array::stack(&arrays_of(arrays)?, axis))
}

/// The array at each position along an axis, without that axis.
#[pyfunction]
#[pyo3(signature = (x, /, *, axis=0))]
fn unstack<'py>(py: Python<'py>, x: Given<'_>, axis: isize) -> Outcome<Bound<'py, PyTuple>> {
    Ok(PyTuple::new(py, wrap_all(x.unstack(axis))?)?)
}

/// A view with a new axis of length 1.
#[pyfunction]
#[pyo3(signature = (x, /, axis=0))]
fn expand_dims(x: Given<'_>, axis: isize) -> Outcome {
    wrap(x.expand_dims(axis))
}

/// A view without these axes, which must have length 1.
#[pyfunction]
#[pyo3(signature = (x, /, axis))]
fn squeeze(x: Given<'_>, axis: Integers) -> Outcome {
    wrap(x.squeeze(&axis))
}

/// A view that runs backwards along these axes, or all of them.
#[pyfunction]
#[pyo3(signature = (x, /, *, axis=None))]
fn flip(x: Given<'_>, axis: Option<Integers>) -> Outcome {
    wrap(x.flip(axis.as_deref()))
}

/// A view with some axes at new places, and the others in their order.
#[pyfunction]
#[pyo3(signature = (x, source, destination, /))]
fn moveaxis(x: Given<'_>, source: Integers, destination: Integers) -> Outcome {
    wrap(x.moveaxis(&source, &destination))
}

/// A view with the axes in this order.
#[pyfunction]
#[pyo3(signature = (x, /, axes))]
fn permute_dims(x: Given<'_>, axes: Integers) -> Outcome {
    wrap(x.permute_dims(&axes))
}

/// A view with the last two axes swapped.
#[pyfunction]
#[pyo3(signature = (x, /))]
fn matrix_transpose(x: Given<'_>) -> Outcome {
    wrap(x.matrix_transpose())
}

/// The elements in row-major order under another shape, in which one length may be -1. It is a view
/// if strides allow that, unless `copy=True`.
#[pyfunction]
#[pyo3(signature = (x, /, shape, *, copy=None))]
fn reshape(x: Given<'_>, shape: Integers, copy: Option<bool>) -> Outcome {
    match copy {
        None => wrap(x.reshape(&shape)),
        Some(true) => wrap(x.copy()?.reshape(&shape)),
        Some(false) => match x.reshape_view(&shape)? {
            Some(view) => Ok(PyArray(view)),
            None => refuse::<PyValueError, _>("the array cannot take this shape without a copy"),
        },
    }
}

/// Each position along an axis, as many times in a row as its count. With no axis, the array is
/// flattened first.
#[pyfunction]
#[pyo3(signature = (x, repeats, /, *, axis=None))]
fn repeat(py: Python<'_>, x: Given<'_>, repeats: Given<'_>, axis: Option<isize>) -> Outcome {
    if repeats.dtype().range().is_none() {
        return refuse::<PyTypeError, _>(format!("counts are integers, not {}", repeats.dtype()));
    } else if repeats.ndim() > 1 {
        return refuse::<PyValueError, _>("the counts must be one integer, or a vector");
    }
    let counts = ready(py, &repeats.cast(DType::I64)?)?.to_vec::<i64>()?;
    let counts = counts.into_iter().map(length_of).collect::<Outcome<Vec<_>>>()?;
    let (x, axis) = along(&x, axis)?;
    wrap(x.repeat(&counts, axis))
}

/// Moves the elements along each axis by its shift; those that leave one end enter the other. With
/// no axis, the array rolls in row-major order.
#[pyfunction]
#[pyo3(signature = (x, /, shift, *, axis=None))]
fn roll(x: Given<'_>, shift: Integers, axis: Option<Integers>) -> Outcome {
    wrap(x.roll(&shift, axis.as_deref()))
}

/// The whole array, so many times along each of the last axes.
#[pyfunction]
#[pyo3(signature = (x, repetitions, /))]
fn tile(x: Given<'_>, repetitions: Shape) -> Outcome {
    wrap(x.tile(&repetitions.0))
}

/// The differences of neighbours along an axis, taken `n` times, after joining on the two ends.
#[pyfunction]
#[pyo3(signature = (x, /, *, axis=-1, n=Length(1), prepend=None, append=None))]
#[pyo3(text_signature = "(x, /, *, axis=-1, n=1, prepend=None, append=None)")]
fn diff(
    x: Given<'_>,
    axis: isize,
    n: Length,
    prepend: Option<Given<'_>>,
    append: Option<Given<'_>>,
) -> Outcome {
    if prepend.is_none() && append.is_none() {
        return wrap(x.diff(n.0, axis));
    }
    // A number stands for one more position along the axis.
    let widened = |end: &Array| match end.ndim() {
        0 => {
            let mut shape = x.moveaxis(&[axis], &[0])?.shape().to_vec();
            shape[0] = 1;
            end.to_device(x.device())?.broadcast_to(&shape)?.moveaxis(&[0], &[axis])
        }
        _ => Ok(end.clone()),
    };
    let parts = [prepend.as_deref(), Some(&x), append.as_deref()].into_iter().flatten();
    wrap(Array::concat(&parts.map(widened).collect::<Result<Vec<_>, _>>()?, axis)?.diff(n.0, axis))
}

/// The elements at these positions along an axis. With no axis, the array is flattened first.
#[pyfunction]
#[pyo3(signature = (x, indices, /, *, axis=None))]
fn take(py: Python<'_>, x: Given<'_>, indices: Given<'_>, axis: Option<isize>) -> Outcome {
    let (x, axis) = along(&x, axis)?;
    detached(py, || x.take(&indices, axis)).map(PyArray)
}

/// For each index, the element at its own place but at that position along the axis.
#[pyfunction]
#[pyo3(signature = (x, indices, /, *, axis=-1), text_signature = "(x, indices, /, *, axis=-1)")]
fn take_along_axis(py: Python<'_>, x: Given<'_>, indices: Given<'_>, axis: isize) -> Outcome {
    detached(py, || x.take_along_axis(&indices, axis)).map(PyArray)
}

functions!(
    broadcast_arrays broadcast_to concat diff expand_dims flip matrix_transpose moveaxis
    permute_dims repeat reshape roll squeeze stack take take_along_axis tile unstack
);
