//! Arrays from Python's numbers, nested sequences and other libraries' arrays.

use super::arguments::{Number, Place};
use super::dtype::Dt;
use super::{Outcome, PyArray, protocol, refuse};
use oxyhalide_nd::{Array, DType, MAX_AXES};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PySequence, PyString, PyTuple};

/// An array from a number, nested sequences, or any array.
///
/// Another library's memory is copied, unless `copy=False`. That shares it, and is the caller's
/// promise not to change it while recorded operations may still read it.
#[pyfunction]
#[pyo3(signature = (obj, /, *, dtype=None, device=None, copy=None))]
fn asarray<'py>(
    obj: &Bound<'py, PyAny>,
    dtype: Option<Dt>,
    device: Option<Place>,
    copy: Option<bool>,
) -> Outcome<Bound<'py, PyArray>> {
    let own = obj.cast_exact::<PyArray>().ok().map(|own| own.get().0.clone());
    let must_copy = own.is_some() && copy == Some(true);
    let array = match own {
        Some(array) => array,
        None if copy != Some(false) => copy_of(obj, dtype.map(|dtype| dtype.0))?,
        None if protocol::has_buffer(obj) => protocol::import(obj, true)?,
        None => return refuse::<PyValueError, _>("with copy=False, the object must have a buffer"),
    };
    if copy == Some(false) && !is_as_asked(&array, dtype, device) {
        return refuse::<PyValueError, _>("with copy=False, the type and the device cannot change");
    }
    convert(obj, array, dtype, device, must_copy)
}

fn is_as_asked(array: &Array, dtype: Option<Dt>, device: Option<Place>) -> bool {
    dtype.is_none_or(|own| own.0 == array.dtype())
        && device.is_none_or(|own| own.0 == array.device())
}

/// The array with this type and device. That is `source` itself, if it is ours and needs nothing.
pub fn convert<'py>(
    source: &Bound<'py, PyAny>,
    array: Array,
    dtype: Option<Dt>,
    device: Option<Place>,
    must_copy: bool,
) -> Outcome<Bound<'py, PyArray>> {
    let array = match (is_as_asked(&array, dtype, device), source.cast_exact::<PyArray>()) {
        (true, _) if must_copy => array.copy()?,
        (true, Ok(own)) => return Ok(own.clone()),
        (true, Err(_)) => array,
        (false, _) => array
            .cast(Dt::or(dtype, array.dtype()))?
            .to_device(Place::or(device, array.device()))?,
    };
    Ok(Bound::new(source.py(), PyArray(array))?)
}

/// The elements of any object that has them, as `dtype` if that is given.
pub fn copy_of(value: &Bound<'_, PyAny>, dtype: Option<DType>) -> Outcome<Array> {
    nested_copy_of(value, dtype, 0)
}

fn nested_copy_of(value: &Bound<'_, PyAny>, dtype: Option<DType>, depth: usize) -> Outcome<Array> {
    let array = if let Ok(own) = value.cast_exact::<PyArray>() {
        own.get().0.clone()
    } else if protocol::has_buffer(value) {
        protocol::import(value, false)?
    } else if let Some(array) = from_numbers(value, dtype)? {
        array
    } else if is_sequence(value) {
        // It holds arrays. Stacking them keeps them recorded, and so differentiable.
        check_depth(depth)?;
        let parts = value.try_iter()?.map(|part| nested_copy_of(&part?, dtype, depth + 1));
        let parts = parts.collect::<Outcome<Vec<_>>>()?;
        Array::stack(&parts, 0)?
    } else if value.hasattr("__dlpack__")? {
        let from_dlpack = value.py().import("oxyhalide.nd")?.getattr("from_dlpack")?;
        from_dlpack.call1((value,))?.cast::<PyArray>().map_err(PyErr::from)?.get().0.copy()?
    } else if value.hasattr("__array__")? {
        protocol::import(&value.call_method0("__array__")?, false)?
    } else {
        let name = value.get_type().name()?;
        return refuse::<PyTypeError, _>(format!("an array cannot be made from a {name}"));
    };
    Ok(array.cast(dtype.unwrap_or(array.dtype()))?)
}

fn is_sequence(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyList>()
        || value.is_instance_of::<PyTuple>()
        || !value.is_instance_of::<PyString>()
            && !protocol::has_buffer(value)
            && value.is_instance_of::<PySequence>()
}

fn check_depth(depth: usize) -> Outcome<()> {
    match depth < MAX_AXES {
        true => Ok(()),
        false => refuse::<PyValueError, _>(format!("sequences nest more than {MAX_AXES} deep")),
    }
}

/// An array of a number or of nested sequences of them, or `None` on meeting anything else.
fn from_numbers(value: &Bound<'_, PyAny>, dtype: Option<DType>) -> Outcome<Option<Array>> {
    let (mut shape, mut first) = (Vec::new(), value.clone());
    while is_sequence(&first) {
        check_depth(shape.len())?;
        shape.push(first.len()?);
        let Some(item) = first.try_iter()?.next() else { break };
        first = item?;
    }
    let mut numbers = Vec::new();
    let count = shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length));
    if numbers.try_reserve_exact(count).is_err() {
        return refuse::<PyMemoryError, _>(format!("cannot allocate room for {count} numbers"));
    }
    if !gather(value, &shape, &mut numbers)? {
        return Ok(None);
    }
    let widest = |dtype: DType, number: &Number| match number.beside(None) {
        large if large.dtype() == DType::U64 && dtype.limits().is_none() => DType::U64,
        scalar => dtype.promote_scalar(scalar),
    };
    let natural = || if count == 0 { DType::F64 } else { numbers.iter().fold(DType::Bool, widest) };
    let dtype = dtype.unwrap_or_else(natural);
    let scalars: Vec<_> = numbers.into_iter().map(|number| number.beside(Some(dtype))).collect();
    Ok(Some(Array::from_scalars(&scalars, &shape, dtype)?))
}

/// Appends the numbers, and says whether there was nothing else.
fn gather(value: &Bound<'_, PyAny>, shape: &[usize], numbers: &mut Vec<Number>) -> Outcome<bool> {
    match (Number::of(value)?, shape) {
        (Some(number), []) => numbers.push(number),
        (None, _) if !is_sequence(value) => return Ok(false),
        (None, [length, inner @ ..]) if value.len()? == *length => {
            for item in value.try_iter()?.take(*length) {
                if !gather(&item?, inner, numbers)? {
                    return Ok(false);
                }
            }
        }
        // What looked like the first number may have been an array.
        (None, []) => return Ok(false),
        _ => return refuse::<PyValueError, _>("the nested sequences differ in length or depth"),
    }
    Ok(true)
}

functions!(asarray);
