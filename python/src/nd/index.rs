//! What Python writes between brackets.

use super::arguments::Given;
use super::{Outcome, PyArray, detached, refuse};
use oxyhalide_nd::{Array, DType, Index};
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PyInt, PyList, PySlice, PyTuple};
use smallvec::SmallVec;

enum Part {
    Plain(Index<'static>),
    Array(Array),
}

/// Calls `apply` with the indices that `key` gives for `array`.
pub fn with_indices<T: Send>(
    key: &Bound<'_, PyAny>,
    array: &Array,
    apply: impl FnOnce(&[Index]) -> oxyhalide_nd::Result<T> + Send,
) -> Outcome<T> {
    let parts: SmallVec<[Part; 4]> = match key.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter().map(|item| part_of(&item, array)).collect::<Outcome<_>>()?,
        Err(_) => SmallVec::from_iter([part_of(key, array)?]),
    };
    let indices = parts.iter().map(|part| match part {
        Part::Plain(index) => *index,
        Part::Array(array) => Index::Array(array),
    });
    let indices: SmallVec<[Index; 4]> = indices.collect();
    match parts.iter().any(|part| matches!(part, Part::Array(_))) {
        true => detached(key.py(), || apply(&indices)),
        false => Ok(apply(&indices)?),
    }
}

fn part_of(item: &Bound<'_, PyAny>, array: &Array) -> Outcome<Part> {
    let index = if item.is_instance_of::<PyInt>() && !item.is_instance_of::<PyBool>() {
        let too_large = |_| refuse::<PyIndexError, _>(format!("index {item} is out of bounds"));
        Index::At(item.extract().or_else(too_large)?)
    } else if item.is_instance_of::<PySlice>() {
        let (mut start, mut stop, mut step) = (0, 0, 0);
        // SAFETY: the item is a slice. An absent end becomes the furthest number on its side.
        if unsafe { ffi::PySlice_Unpack(item.as_ptr(), &mut start, &mut stop, &mut step) } != 0 {
            return Err(PyErr::fetch(item.py()).into());
        }
        Index::Slice { start: Some(start), stop: Some(stop), step }
    } else if item.is_none() {
        Index::NewAxis
    } else if item.is_instance_of::<PyEllipsis>() {
        Index::Ellipsis
    } else if let Ok(own) = item.cast_exact::<PyArray>() {
        return Ok(Part::Array(own.get().0.clone()));
    } else if let Some(at) = item.extract().ok().filter(|_| !item.is_instance_of::<PyBool>()) {
        Index::At(at)
    } else {
        let given = match item.extract::<Given>() {
            Err(error) if error.0.is_instance_of::<PyTypeError>(item.py()) => {
                let name = item.get_type().name()?;
                return refuse::<PyIndexError, _>(format!("a {name} is not an index"));
            }
            given => given?,
        };
        let is_empty_list = given.size() == 0 && item.is_instance_of::<PyList>();
        let dtype = if is_empty_list { DType::I64 } else { given.dtype() };
        return Ok(Part::Array(given.cast(dtype)?.to_device(array.device())?));
    };
    Ok(Part::Plain(index))
}
