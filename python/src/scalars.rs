//! Types and single values, between Python and their bits.

use crate::errors::refuse;
use half::{bf16, f16};
use oxyhalide::Type;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// In Python, a type is its index in `Type::ALL`.
#[derive(Clone, Copy)]
pub struct Ty(pub Type);

impl FromPyObject<'_, '_> for Ty {
    type Error = PyErr;

    fn extract(index: Borrowed<'_, '_, PyAny>) -> PyResult<Ty> {
        let ty = Type::ALL.get(index.extract::<usize>()?);
        ty.map(|&ty| Ty(ty)).ok_or_else(|| PyValueError::new_err("no type has this index"))
    }
}

pub fn index_of(ty: Type) -> usize {
    Type::ALL.iter().position(|&other| other == ty).expect("every type is listed")
}

/// The bits of a Python number as a `ty`. Integers must fit; floats are rounded.
#[inline]
pub fn try_bits(ty: Type, value: &Bound<'_, PyAny>) -> Option<u64> {
    let float = || value.extract::<f64>().ok();
    let unused = 64 - ty.bits();
    match ty {
        Type::F16 => Some(f16::from_f64(float()?).to_bits().into()),
        Type::BF16 => Some(bf16::from_f64(float()?).to_bits().into()),
        Type::F32 => Some((float()? as f32).to_bits().into()),
        Type::F64 => Some(float()?.to_bits()),
        Type::Bool => Some((float()? != 0.0).into()),
        Type::Handle if value.is_none() => Some(0),
        _ if ty.is_int() => {
            let number = value.extract::<i64>().ok()?;
            (number << unused >> unused == number).then_some((number as u64) << unused >> unused)
        }
        _ => value.extract::<u64>().ok().filter(|number| number.leading_zeros() >= unused),
    }
}

pub fn bits(ty: Type, value: &Bound<'_, PyAny>) -> PyResult<u64> {
    try_bits(ty, value).ok_or_else(|| {
        refuse::<PyValueError>(value.py(), format!("{value:?} is not a value of {ty}"))
    })
}

pub fn value(py: Python<'_>, ty: Type, bits: u64) -> PyResult<Bound<'_, PyAny>> {
    let unused = 64 - ty.bits();
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f64().into_bound_py_any(py),
        Type::BF16 => bf16::from_bits(bits as u16).to_f64().into_bound_py_any(py),
        Type::F32 => f32::from_bits(bits as u32).into_bound_py_any(py),
        Type::F64 => f64::from_bits(bits).into_bound_py_any(py),
        Type::Bool => (bits != 0).into_bound_py_any(py),
        _ if ty.is_int() => ((bits as i64) << unused >> unused).into_bound_py_any(py),
        _ => bits.into_bound_py_any(py),
    }
}
