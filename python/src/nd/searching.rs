//! Sorting, searching and sets, which all compute their arguments at once.

use super::arguments::Given;
use super::{Outcome, PyArray, detached, refuse};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// The elements in order along an axis, with NaN as the greatest. It is always stable.
#[pyfunction]
#[pyo3(signature = (x, /, *, axis=-1, descending=false, stable=true))]
#[pyo3(text_signature = "(x, /, *, axis=-1, descending=False, stable=True)")]
#[allow(unused_variables)]
fn sort(py: Python<'_>, x: Given<'_>, axis: isize, descending: bool, stable: bool) -> Outcome {
    detached(py, || x.sort(axis, descending)).map(PyArray)
}

/// The positions along an axis from which `sort` takes its elements.
#[pyfunction]
#[pyo3(signature = (x, /, *, axis=-1, descending=false, stable=true))]
#[pyo3(text_signature = "(x, /, *, axis=-1, descending=False, stable=True)")]
#[allow(unused_variables)]
fn argsort(py: Python<'_>, x: Given<'_>, axis: isize, descending: bool, stable: bool) -> Outcome {
    detached(py, || x.argsort(axis, descending)).map(PyArray)
}

/// Where each of `x2` would go in the ascending vector `x1`, or in `x1[sorter]`.
#[pyfunction]
#[pyo3(signature = (x1, x2, /, *, side="left", sorter=None))]
fn searchsorted(
    py: Python<'_>,
    x1: Given<'_>,
    x2: Given<'_>,
    side: &str,
    sorter: Option<Given<'_>>,
) -> Outcome {
    if !["left", "right"].contains(&side) {
        return refuse::<PyValueError, _>(format!("side is \"left\" or \"right\", not {side:?}"));
    } else if sorter.as_ref().is_some_and(|sorter| sorter.shape() != x1.shape()) {
        return refuse::<PyValueError, _>("the sorter must have the shape of the searched array");
    }
    let search = || {
        let sorted = sorter.map(|sorter| x1.take(&sorter, 0)).transpose()?;
        sorted.as_ref().unwrap_or(&x1).searchsorted(&x2, side == "right")
    };
    detached(py, search).map(PyArray)
}

/// The positions of the elements that are not zero, as a vector for each axis.
#[pyfunction]
#[pyo3(signature = (x, /))]
fn nonzero<'py>(py: Python<'py>, x: Given<'_>) -> Outcome<Bound<'py, PyTuple>> {
    Ok(PyTuple::new(py, detached(py, || x.nonzero())?.into_iter().map(PyArray))?)
}

/// The fields of `unique_all`'s result.
#[pyfunction(name = "_unique")]
fn unique(py: Python<'_>, x: Given<'_>) -> Outcome<[PyArray; 4]> {
    let found = detached(py, || x.unique())?;
    Ok([found.values, found.indices, found.inverse_indices, found.counts].map(PyArray))
}

functions!(argsort nonzero searchsorted sort unique);
