//! Parameters, the buffers that a pipeline reads and writes, and reduction domains.

use crate::buffer::Strided;
use crate::errors::{HalideError, build, edit, raise, refuse};
use crate::expr::{Node, Operand};
use crate::scalars::{self, Ty, index_of};
use crate::unknown;
use oxyhalide::{self as oxy, Dimension, Expr};
use pyo3::prelude::*;
use std::sync::Arc;

/// A scalar argument.
#[pyclass(frozen, eq, hash, module = "oxyhalide._native")]
#[derive(PartialEq, Hash)]
pub struct Param(pub oxy::Param);

impl Param {
    fn constant(&self, value: &Bound<'_, PyAny>) -> PyResult<Expr> {
        let (ty, name) = (self.0.ty(), self.0.name());
        let mistake = || format!("`{name}` is {ty}, which cannot hold {value:?}");
        let bits = scalars::try_bits(ty, value);
        Ok(Expr::from_bits(ty, bits.ok_or_else(|| refuse::<HalideError>(value.py(), mistake()))?))
    }
}

#[pymethods]
impl Param {
    #[new]
    fn new(py: Python<'_>, name: &str, ty: Ty) -> PyResult<Param> {
        build(py, || Param(oxy::Param::new(name, ty.0)))
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn type_index(&self) -> usize {
        index_of(self.0.ty())
    }

    fn node(&self, py: Python<'_>) -> PyResult<Node> {
        build(py, || Node((&self.0).into()))
    }

    fn set(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.set(self.constant(value)?).map_err(|error| raise(value.py(), &error))
    }

    fn set_estimate(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let estimate = self.constant(value)?;
        edit(value.py(), || self.0.set_estimate(estimate))
    }

    fn set_limit(&self, py: Python<'_>, upper: bool, limit: Operand) -> PyResult<()> {
        edit(py, || if upper { self.0.set_max_value(limit) } else { self.0.set_min_value(limit) })
    }

    /// The least value, the greatest, and the estimate.
    fn limits(&self, py: Python<'_>) -> PyResult<[Option<Node>; 3]> {
        build(py, || {
            [self.0.min_value(), self.0.max_value(), self.0.estimate()].map(|e| e.map(Node))
        })
    }
}

#[derive(PartialEq, Hash)]
pub enum Role {
    Input(oxy::ImageParam),
    Output(oxy::OutputBuffer),
}

/// A buffer argument, or a buffer that is part of the algorithm.
#[pyclass(frozen, eq, hash, module = "oxyhalide._native")]
#[derive(PartialEq, Hash)]
pub struct Image(pub Role);

macro_rules! either {
    ($image:expr, $($call:tt)*) => {
        match &$image.0 {
            Role::Input(input) => input.$($call)*,
            Role::Output(output) => output.$($call)*,
        }
    };
}

impl Image {
    pub fn input(&self, py: Python<'_>) -> PyResult<&oxy::ImageParam> {
        match &self.0 {
            Role::Input(input) => Ok(input),
            Role::Output(_) => Err(refuse::<HalideError>(py, "an output buffer is not an input")),
        }
    }

    fn dim(&self, dim: usize) -> Dimension {
        either!(self, dim(dim))
    }
}

#[pymethods]
impl Image {
    #[new]
    fn new(py: Python<'_>, name: &str, ty: Ty, rank: usize) -> PyResult<Image> {
        build(py, || Image(Role::Input(oxy::ImageParam::new(name, ty.0, rank))))
    }

    #[staticmethod]
    fn embed(py: Python<'_>, name: &str, memory: &Strided) -> PyResult<Image> {
        let buffer = memory.readable(py)?.clone();
        build(py, || {
            let is_dense = buffer.dims().first().is_none_or(|dim| dim.stride == 1);
            let image = oxy::ImageParam::embed_shared(name, buffer);
            if !is_dense {
                image.dim(0).set_any_stride();
            }
            Image(Role::Input(image))
        })
    }

    fn name(&self) -> &str {
        either!(self, name())
    }

    fn type_index(&self) -> usize {
        index_of(either!(self, ty()))
    }

    fn rank(&self) -> usize {
        either!(self, rank())
    }

    fn is_argument(&self) -> bool {
        matches!(&self.0, Role::Input(input) if !input.is_embedded())
    }

    fn at(&self, py: Python<'_>, coordinates: Vec<Operand>) -> PyResult<Node> {
        let input = self.input(py)?;
        build(py, || Node(input.at(coordinates)))
    }

    fn set(&self, py: Python<'_>, memory: Option<&Strided>) -> PyResult<()> {
        let input = self.input(py)?;
        let buffer = memory.map(|memory| memory.readable(py).cloned()).transpose()?;
        // Releasing an array can run Python code, which must not happen under the image's lock.
        let _earlier = input.get();
        input.set_shared(buffer).map_err(|error| raise(py, &error))
    }

    /// Whether it is set to this, or with `None` to nothing.
    fn holds(&self, py: Python<'_>, memory: Option<&Strided>) -> PyResult<bool> {
        let own = self.input(py)?.get();
        Ok(own.as_ref().map(Arc::as_ptr) == memory.map(|memory| Arc::as_ptr(&memory.buffer)))
    }

    fn field(&self, py: Python<'_>, dim: usize, field: &str) -> PyResult<Node> {
        let table: [(_, fn(&Dimension) -> _); 4] = [
            ("min", Dimension::min),
            ("extent", Dimension::extent),
            ("max", Dimension::max),
            ("stride", Dimension::stride),
        ];
        let read = crate::named(&table, field)?;
        build(py, || Node(read(&self.dim(dim))))
    }

    fn trace_loads(&self, py: Python<'_>) -> PyResult<()> {
        let input = self.input(py)?;
        edit(py, || input.trace_loads())
    }

    fn constrain(
        &self,
        py: Python<'_>,
        dim: usize,
        field: &str,
        values: Vec<Operand>,
    ) -> PyResult<()> {
        let dim = self.dim(dim);
        match (field, &values[..]) {
            ("min", [value]) => edit(py, || dim.set_min(&value.0)),
            ("extent", [value]) => edit(py, || dim.set_extent(&value.0)),
            ("stride", [value]) => edit(py, || dim.set_stride(&value.0)),
            ("stride", []) => edit(py, || dim.set_any_stride()),
            ("estimate", [min, extent]) => edit(py, || dim.set_estimate(&min.0, &extent.0)),
            _ => Err(unknown(field)),
        }
    }

    fn estimate(&self, dim: usize) -> Option<(i32, i32)> {
        self.dim(dim).estimate()
    }
}

/// A reduction domain.
#[pyclass(frozen, eq, hash, module = "oxyhalide._native")]
#[derive(PartialEq, Hash)]
pub struct Domain(pub oxy::RDom);

#[pymethods]
impl Domain {
    #[new]
    fn new(py: Python<'_>, name: &str, region: Vec<(Operand, Operand)>) -> PyResult<Domain> {
        build(py, || Domain(oxy::RDom::new(name, region)))
    }

    fn region(&self) -> Vec<(Node, Node)> {
        self.0.region().iter().map(|(min, n)| (Node(min.clone()), Node(n.clone()))).collect()
    }

    fn var_name(&self, index: usize) -> String {
        self.0.var(index).name()
    }

    fn node(&self, py: Python<'_>, index: usize) -> PyResult<Node> {
        build(py, || Node(self.0.var(index).into()))
    }

    fn only_if(&self, py: Python<'_>, condition: Operand) -> PyResult<()> {
        edit(py, || self.0.only_if(condition))
    }
}
