//! Numbers, arrays, axes, shapes and devices, as Python passes them.

use super::{Outcome, PyArray, Raised, import, refuse};
use oxyhalide_nd::{Array, DType, Device, Operand, Scalar};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyTuple};
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;
use std::ops::Deref;

/// A Python number, whose type yields to that of an array.
#[derive(Clone, Copy)]
pub enum Number {
    Exact(Scalar),
    /// An integer beyond 128 bits, which only a float can hold.
    Huge(f64),
}

impl Number {
    #[inline]
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
        let scalar = if let Ok(float) = value.cast_exact::<PyFloat>() {
            Scalar::Float(float.value())
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            Scalar::Bool(flag.is_true())
        } else if value.is_instance_of::<PyInt>() {
            match value.extract::<i64>().map(i128::from).or_else(|_| value.extract()) {
                Ok(integer) => Scalar::Int(integer),
                Err(_) => return Ok(Some(Number::Huge(value.extract()?))),
            }
        } else if let Ok(float) = value.cast::<PyFloat>() {
            Scalar::Float(float.value())
        } else if let Ok(complex) = value.cast::<PyComplex>() {
            Scalar::Complex(complex.real(), complex.imag())
        } else {
            return Ok(None);
        };
        Ok(Some(Number::Exact(scalar)))
    }

    /// The number as it meets elements of this type.
    #[inline]
    pub fn beside(self, dtype: Option<DType>) -> Scalar {
        match self {
            Number::Exact(scalar) => scalar,
            Number::Huge(value) if dtype.and_then(DType::limits).is_some() => Scalar::Float(value),
            Number::Huge(value) => Scalar::Int(value as i128),
        }
    }
}

/// Also takes an array of one element, such as one of NumPy's scalars.
impl FromPyObject<'_, '_> for Number {
    type Error = Raised;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> Outcome<Number> {
        match Value::extract(value)? {
            Value::Number(number) => Ok(number),
            Value::Array(array) => Ok(Number::Exact(super::ready(value.py(), &array)?.item()?)),
        }
    }
}

pub fn to_python(py: Python<'_>, scalar: Scalar) -> PyResult<Bound<'_, PyAny>> {
    match scalar {
        Scalar::Bool(flag) => flag.into_bound_py_any(py),
        Scalar::Int(value) if value < 0 => (value as i64).into_bound_py_any(py),
        Scalar::Int(value) => (value as u64).into_bound_py_any(py),
        Scalar::Float(value) => value.into_bound_py_any(py),
        Scalar::Complex(re, im) => Ok(PyComplex::from_doubles(py, re, im).into_any()),
    }
}

/// One of our arrays, or a copy of anything else that `asarray` takes.
pub struct Given<'a>(Cow<'a, Array>);

impl<'a> FromPyObject<'a, '_> for Given<'a> {
    type Error = Raised;

    #[inline]
    fn extract(value: Borrowed<'a, '_, PyAny>) -> Outcome<Given<'a>> {
        Ok(Given(match value.cast_exact::<PyArray>() {
            Ok(array) => Cow::Borrowed(&array.get().0),
            Err(_) => Cow::Owned(import::copy_of(&value, None)?),
        }))
    }
}

impl Deref for Given<'_> {
    type Target = Array;

    #[inline]
    fn deref(&self) -> &Array {
        &self.0
    }
}

pub fn arrays_of(values: &Bound<'_, PyAny>) -> Outcome<Vec<Array>> {
    values.try_iter()?.map(|value| Ok(value?.extract::<Given>()?.0.into_owned())).collect()
}

/// An operand of an element-wise function.
pub enum Value<'a> {
    Array(Given<'a>),
    Number(Number),
}

impl<'a> FromPyObject<'a, '_> for Value<'a> {
    type Error = Raised;

    #[inline]
    fn extract(value: Borrowed<'a, '_, PyAny>) -> Outcome<Value<'a>> {
        if !value.is_exact_instance_of::<PyArray>()
            && let Some(number) = Number::of(&value)?
        {
            return Ok(Value::Number(number));
        }
        Given::extract(value).map(Value::Array)
    }
}

impl Value<'_> {
    #[inline]
    pub fn dtype(&self) -> Option<DType> {
        match self {
            Value::Array(array) => Some(array.dtype()),
            Value::Number(_) => None,
        }
    }

    #[inline]
    pub fn beside(&self, dtype: impl Into<Option<DType>>) -> Operand<'_> {
        match self {
            Value::Array(array) => Operand::Array(array),
            Value::Number(number) => Operand::Scalar(number.beside(dtype.into())),
        }
    }
}

/// One integer, or a sequence of them.
pub struct Integers(pub SmallVec<[isize; 4]>);

impl FromPyObject<'_, '_> for Integers {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Integers> {
        let is_listed = value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>();
        let items = match (!is_listed).then(|| value.extract()) {
            Some(Ok(one)) => return Ok(Integers(smallvec![one])),
            Some(Err(error)) => value.try_iter().map_err(|_| error)?,
            None => value.try_iter()?,
        };
        items.map(|item| item?.extract()).collect::<PyResult<_>>().map(Integers)
    }
}

impl Deref for Integers {
    type Target = [isize];

    fn deref(&self) -> &[isize] {
        &self.0
    }
}

pub fn length_of(number: impl TryInto<usize> + Copy + std::fmt::Display) -> Outcome<usize> {
    let refusal = || refuse::<PyValueError, _>(format_args!("{number} is not a length or a count"));
    number.try_into().or_else(|_| refusal())
}

/// A length or a count.
pub struct Length(pub usize);

impl FromPyObject<'_, '_> for Length {
    type Error = Raised;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> Outcome<Length> {
        length_of(value.extract::<isize>()?).map(Length)
    }
}

/// One length, or a sequence of them.
pub struct Shape(pub SmallVec<[usize; 4]>);

impl FromPyObject<'_, '_> for Shape {
    type Error = Raised;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> Outcome<Shape> {
        Integers::extract(value)?.0.into_iter().map(length_of).collect::<Outcome<_>>().map(Shape)
    }
}

/// A height and a width, or one number for both.
pub struct Pair(pub [usize; 2]);

impl FromPyObject<'_, '_> for Pair {
    type Error = Raised;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> Outcome<Pair> {
        match *Shape::extract(value)?.0 {
            [both] => Ok(Pair([both; 2])),
            [height, width] => Ok(Pair([height, width])),
            _ => refuse::<PyValueError, _>("expected one number, or a height and a width"),
        }
    }
}

/// In Python, a device is its name.
#[derive(Clone, Copy)]
pub struct Place(pub Device);

impl Place {
    pub fn or(given: Option<Place>, default: Device) -> Device {
        given.map_or(default, |place| place.0)
    }
}

impl FromPyObject<'_, '_> for Place {
    type Error = Raised;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> Outcome<Place> {
        match value.extract::<&str>() {
            Ok(name) => Ok(Place(name.parse()?)),
            Err(_) => refuse::<PyTypeError, _>("a device is a name, such as \"cpu\" or \"cuda:1\""),
        }
    }
}
