//! Element types, of which Python has one object each.

use super::arguments::{Given, Number};
use super::{Outcome, PyArray, Raised, refuse};
use oxyhalide_nd::{DType, Kind};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyTuple};

/// The type of an array's elements.
#[pyclass(frozen, name = "DType", module = "oxyhalide.nd")]
pub struct PyDType(DType);

pub fn object_of(py: Python<'_>, dtype: DType) -> PyResult<&Bound<'_, PyDType>> {
    static OBJECTS: PyOnceLock<Vec<Py<PyDType>>> = PyOnceLock::new();
    let make = || DType::ALL.iter().map(|&dtype| Py::new(py, PyDType(dtype))).collect();
    let mut objects = OBJECTS.get_or_try_init(py, make)?.iter();
    Ok(objects.find(|object| object.get().0 == dtype).expect("all are listed").bind(py))
}

#[pymethods]
impl PyDType {
    /// The name that NumPy uses.
    #[getter]
    fn name(&self) -> &'static str {
        self.0.name()
    }

    /// The bytes in an element.
    #[getter]
    fn itemsize(&self) -> usize {
        self.0.bytes()
    }

    #[getter]
    fn _family(&self) -> &'static str {
        match self.0.kind() {
            Kind::Bool => "bool",
            Kind::Signed => "signed integer",
            Kind::Unsigned => "unsigned integer",
            Kind::Float => "real floating",
            Kind::Complex => "complex floating",
        }
    }

    #[getter]
    fn _range(&self) -> Option<(i128, i128)> {
        self.0.range()
    }

    /// The type of each part, and its epsilon, greatest value and least normal one.
    #[getter]
    fn _limits(&self) -> Option<(Dt, f64, f64, f64)> {
        let limits = self.0.limits()?;
        Some((Dt(self.0.real()), limits.epsilon, limits.max, limits.smallest_normal))
    }

    fn __str__(&self) -> &'static str {
        self.0.name()
    }

    fn __repr__(&self) -> String {
        format!("oxyhalide.nd.{}", self.0)
    }

    fn __reduce__(&self) -> &'static str {
        self.0.name()
    }
}

/// One of our types, its name, NumPy's type of that name, or a type of Python's numbers.
#[derive(Clone, Copy)]
pub struct Dt(pub DType);

impl Dt {
    pub fn or(given: Option<Dt>, default: DType) -> DType {
        given.map_or(default, |dtype| dtype.0)
    }
}

impl FromPyObject<'_, '_> for Dt {
    type Error = Raised;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> Outcome<Dt> {
        if let Ok(dtype) = value.cast_exact::<PyDType>() {
            return Ok(Dt(dtype.get().0));
        }
        let name = value.getattr_opt("__name__")?.unwrap_or_else(|| value.to_owned()).str()?;
        let name = match name.to_str()? {
            "int" => "int64",
            "float" => "float64",
            "complex" => "complex128",
            name => name,
        };
        match DType::ALL.iter().find(|dtype| dtype.name() == name) {
            Some(&dtype) => Ok(Dt(dtype)),
            None => refuse::<PyTypeError, _>(format!("{name:.60} is not a type of elements")),
        }
    }
}

impl<'py> IntoPyObject<'py> for Dt {
    type Target = PyDType;
    type Output = Bound<'py, PyDType>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        object_of(py, self.0).cloned()
    }
}

/// A type, or that of an array.
#[pyfunction(name = "_dtype_of")]
fn dtype_of(value: &Bound<'_, PyAny>) -> Outcome<Dt> {
    match value.cast_exact::<PyArray>() {
        Ok(array) => Ok(Dt(array.get().0.dtype())),
        Err(_) => value.extract(),
    }
}

/// Whether the rules of promotion lead from one type, or that of an array, to another.
#[pyfunction]
#[pyo3(signature = (from_, to, /))]
fn can_cast(from_: &Bound<'_, PyAny>, to: Dt) -> Outcome<bool> {
    Ok(dtype_of(from_)?.0.can_cast(to.0))
}

/// The type that arrays, types and Python numbers promote to.
#[pyfunction]
#[pyo3(signature = (*arrays_and_dtypes))]
fn result_type(arrays_and_dtypes: &Bound<'_, PyTuple>) -> Outcome<Dt> {
    let (mut dtypes, mut scalars) = (Vec::new(), Vec::new());
    for value in arrays_and_dtypes {
        match Number::of(&value)? {
            Some(number) => scalars.push(number.beside(None)),
            None => dtypes.push(match dtype_of(&value) {
                Ok(dtype) => dtype.0,
                Err(error) if value.is_instance_of::<PyString>() => return Err(error),
                Err(_) => value.extract::<Given>()?.dtype(),
            }),
        }
    }
    match oxyhalide_nd::result_type(dtypes, scalars) {
        Some(dtype) => Ok(Dt(dtype)),
        None => refuse::<PyValueError, _>("`result_type` needs at least one array or type"),
    }
}

functions!(can_cast dtype_of result_type);
