//! What lies beyond the standard: layers of networks, gradients, random draws and evaluation.

use super::arguments::{Given, Integers, Length, Pair, Place, Shape, arrays_of};
use super::dtype::Dt;
use super::{Outcome, PyArray, ready, wrap};
use oxyhalide_nd::{Array, DType, Device, Error, ErrorKind, Random, Window};
use pyo3::prelude::*;
use smallvec::smallvec;
use std::collections::BTreeMap;

macro_rules! along_last_axis {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = (x, /, axis=Some(Integers(smallvec![-1]))), text_signature = "(x, /, axis=-1)")]
        fn $name(x: Given<'_>, axis: Option<Integers>) -> Outcome {
            wrap(x.$name(axis.as_deref()))
        }
    )*};
}

along_last_axis! {
    /// `exp(x) / sum(exp(x))` along some axes, or all for None, without overflow.
    softmax,
    /// The logarithm of `softmax`, which stays finite where that is 0.
    log_softmax,
    /// `y * (1 - y)`, with `y` the `softmax`: the diagonal of its Jacobian.
    softmax_derivative,
}

/// 1 at the first greatest element along some axes, or of the whole array, and 0 elsewhere.
#[pyfunction]
#[pyo3(signature = (x, /, axis=None))]
fn is_max(x: Given<'_>, axis: Option<Integers>) -> Outcome {
    wrap(x.is_max(axis.as_deref()))
}

/// The windows of images `(N, C, H, W)`, as `(N, C, kH, kW, oH, oW)`, with zeros outside an image.
///
/// A pair is a height and a width. With `cover_all`, a last window may hang over the edge.
#[pyfunction]
#[pyo3(signature = (x, /, kernel, stride=Pair([1; 2]), padding=Pair([0; 2]), *, cover_all=false))]
#[pyo3(text_signature = "(x, /, kernel, stride=1, padding=0, *, cover_all=False)")]
fn im2col(x: Given<'_>, kernel: Pair, stride: Pair, padding: Pair, cover_all: bool) -> Outcome {
    wrap(x.im2col(Window::new(kernel.0, stride.0, padding.0).with_cover_all(cover_all)))
}

/// The adjoint of `im2col`: adds each entry to its pixel, in images of the height and width `size`.
#[pyfunction]
#[pyo3(signature = (x, /, size, stride=Pair([1; 2]), padding=Pair([0; 2])))]
#[pyo3(text_signature = "(x, /, size, stride=1, padding=0)")]
fn col2im(x: Given<'_>, size: Pair, stride: Pair, padding: Pair) -> Outcome {
    wrap(x.col2im(size.0, stride.0, padding.0))
}

/// Correlates images `(N, C, H, W)` with weights `(O, C, kH, kW)`, giving `(N, O, oH, oW)`.
#[pyfunction]
#[pyo3(signature = (x, weights, /, stride=Pair([1; 2]), padding=Pair([0; 2])))]
#[pyo3(text_signature = "(x, weights, /, stride=1, padding=0)")]
fn conv2d(x: Given<'_>, weights: Given<'_>, stride: Pair, padding: Pair) -> Outcome {
    wrap(x.conv2d(&weights, stride.0, padding.0))
}

macro_rules! pools {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = (x, /, kernel, stride=None, padding=Pair([0; 2]), *, cover_all=false))]
        #[pyo3(text_signature = "(x, /, kernel, stride=None, padding=0, *, cover_all=False)")]
        fn $name(x: Given<'_>, kernel: Pair, stride: Option<Pair>, padding: Pair, cover_all: bool) -> Outcome {
            let stride = stride.map_or(kernel.0, |stride| stride.0);
            wrap(x.$name(Window::new(kernel.0, stride, padding.0).with_cover_all(cover_all)))
        }
    )*};
}

pools! {
    /// The greatest pixel in each window of `im2col`. The stride is by default the kernel.
    max_pool2d,
    /// The mean of each window of `im2col`, padding included. The stride is by default the kernel.
    avg_pool2d,
}

/// Calls `function` with a list of arrays, and gives its value and its gradient for each.
#[pyfunction(name = "_differentiate")]
fn differentiate(
    function: &Bound<'_, PyAny>,
    arguments: &Bound<'_, PyAny>,
) -> Outcome<(PyArray, Vec<PyArray>)> {
    let mut raised = None;
    let outcome = oxyhalide_nd::value_and_grad(&arrays_of(arguments)?, |arguments| {
        let call = || -> Outcome<Array> {
            let value =
                function.call1((Vec::from_iter(arguments.iter().cloned().map(PyArray)),))?;
            Ok(value.extract::<Given>()?.clone())
        };
        call().map_err(|error| {
            raised = Some(error);
            Error::new(ErrorKind::Value, "the function raised an exception")
        })
    });
    let (value, gradients) = outcome.map_err(|error| raised.unwrap_or_else(|| error.into()))?;
    Ok((PyArray(value), gradients.into_iter().map(PyArray).collect()))
}

/// The draws behind `Random`.
#[pyclass(name = "_Draws", module = "oxyhalide.nd._core")]
pub struct Draws(Random);

#[pymethods]
impl Draws {
    #[new]
    fn new(seed: u64) -> Draws {
        Draws(Random::new(seed))
    }

    fn uniform(&mut self, shape: Shape, dtype: Option<Dt>, device: Option<Place>) -> Outcome {
        wrap(self.0.uniform(&shape.0, Dt::or(dtype, DType::F64), Place::or(device, Device::Cpu)))
    }

    fn normal(&mut self, shape: Shape, dtype: Option<Dt>, device: Option<Place>) -> Outcome {
        wrap(self.0.normal(&shape.0, Dt::or(dtype, DType::F64), Place::or(device, Device::Cpu)))
    }

    fn bernoulli(&mut self, probability: f64, shape: Shape, device: Option<Place>) -> Outcome {
        wrap(self.0.bernoulli(probability, &shape.0, Place::or(device, Device::Cpu)))
    }
}

/// Computes an array now, if it has not been, and returns it.
#[pyfunction]
#[pyo3(signature = (x, /))]
fn eval(x: Bound<'_, PyArray>) -> Outcome<Bound<'_, PyArray>> {
    ready(x.py(), &x.get().0)?;
    Ok(x)
}

/// Counts of this process's kernels compiled and run, of the bytes allocated for arrays, and of the
/// bytes now kept for reuse.
#[pyfunction]
fn statistics() -> BTreeMap<&'static str, usize> {
    let counts = oxyhalide_nd::statistics();
    BTreeMap::from([
        ("kernels_compiled", counts.kernels_compiled),
        ("kernels_run", counts.kernels_run),
        ("bytes_allocated", counts.bytes_allocated),
        ("bytes_pooled", counts.bytes_pooled),
    ])
}

/// Sets how many bytes of freed arrays are kept for later results, and releases any excess.
#[pyfunction]
#[pyo3(signature = (limit, /))]
fn set_pool_limit(limit: Length) {
    oxyhalide_nd::set_pool_limit(limit.0);
}

functions!(
    avg_pool2d col2im conv2d differentiate eval im2col is_max log_softmax max_pool2d set_pool_limit
    softmax softmax_derivative statistics
);
