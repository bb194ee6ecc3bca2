//! `oxyhalide.nd._core`: the array class, and the functions of arrays with their Python signatures.

/// Defines `register`, which adds these functions to a module.
macro_rules! functions {
    ($($function:ident)*) => {
        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($function, module)?)?;)*
            Ok(())
        }
    };
}

mod arguments;
mod array;
mod creation;
mod dlpack;
mod dtype;
mod elementwise;
mod files;
mod import;
mod index;
mod manipulation;
mod networks;
mod protocol;
mod reductions;
mod searching;

use crate::errors::HalideError;
use crate::process::Compiling;
use array::PyArray;
use oxyhalide_nd::{Array, Error, ErrorKind};
use pyo3::exceptions::{PyIndexError, PyMemoryError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(oxyhalide.nd._core, AxisError);

/// Fills `oxyhalide.nd._core`, when that is first imported.
#[pyfunction]
pub fn define_arrays(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyArray>()?;
    module.add_class::<dtype::PyDType>()?;
    module.add_class::<networks::Draws>()?;
    module.add("_MAX_AXES", oxyhalide_nd::MAX_AXES)?;
    let parts = [
        creation::register,
        dlpack::register,
        dtype::register,
        elementwise::register,
        files::register,
        import::register,
        manipulation::register,
        networks::register,
        reductions::register,
        searching::register,
    ];
    parts.iter().try_for_each(|register| register(module))
}

/// An exception. Unlike `PyErr`, `?` makes one from an error of the arrays too.
pub struct Raised(PyErr);

type Outcome<T = PyArray> = Result<T, Raised>;

impl From<Error> for Raised {
    #[cold]
    fn from(error: Error) -> Raised {
        let message = error.to_string();
        Raised(match error.kind() {
            ErrorKind::Type => PyTypeError::new_err(message),
            ErrorKind::Value => PyValueError::new_err(message),
            ErrorKind::Axis => AxisError::new_err(message),
            ErrorKind::Index => PyIndexError::new_err(message),
            ErrorKind::Overflow => PyOverflowError::new_err(message),
            ErrorKind::Memory => PyMemoryError::new_err(message),
            ErrorKind::Io(kind) => std::io::Error::new(kind, message).into(),
            _ => HalideError::new_err(message),
        })
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Raised {
        Raised(error)
    }
}

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> PyErr {
        raised.0
    }
}

#[cold]
fn refuse<E: pyo3::PyTypeInfo, T>(message: impl std::fmt::Display) -> Outcome<T> {
    Err(Raised(PyErr::new::<E, _>(message.to_string())))
}

#[inline]
fn wrap(array: oxyhalide_nd::Result<Array>) -> Outcome {
    Ok(PyArray(array?))
}

fn wrap_all(arrays: oxyhalide_nd::Result<Vec<Array>>) -> Outcome<Vec<PyArray>> {
    Ok(arrays?.into_iter().map(PyArray).collect())
}

/// Does work that may compile and run kernels, while other Python threads run.
fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> oxyhalide_nd::Result<T> + Send,
) -> Outcome<T> {
    let compiling = Compiling::begin(py);
    Ok(py.detach(move || {
        let _compiling = compiling;
        work()
    })?)
}

/// The array, once its elements have been computed.
#[inline]
fn ready<'a>(py: Python<'_>, array: &'a Array) -> Outcome<&'a Array> {
    if array.is_ready() { Ok(array) } else { detached(py, || array.eval()) }
}
