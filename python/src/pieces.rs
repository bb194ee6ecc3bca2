//! Kernels that compute an image a piece at a time, for `oxyhalide.dask`.

use crate::arguments::Image;
use crate::buffer::Strided;
use crate::errors::{HalideError, detached, raise, refuse};
use crate::pipeline::Pipeline;
use crate::scalars::index_of;
use oxyhalide::{self as oxy, Target};
use pyo3::prelude::*;

type Region = Vec<(i32, i32)>;

/// Its inputs are always in the order in which they were given, and its outputs share a region.
#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Pieces {
    kernel: oxy::Kernel,
    inputs: Vec<oxy::ImageParam>,
}

#[pymethods]
impl Pieces {
    #[new]
    fn new(
        py: Python<'_>,
        pipeline: &Pipeline,
        target: &str,
        wholes: Vec<(PyRef<'_, Image>, Region)>,
        output: Region,
    ) -> PyResult<Pieces> {
        let inputs = wholes.iter().map(|(image, _)| image.input(py).cloned());
        let inputs = inputs.collect::<PyResult<Vec<_>>>()?;
        let wholes: Vec<_> = inputs.iter().zip(wholes.iter().map(|whole| &whole.1[..])).collect();
        let outputs = vec![&output[..]; pipeline.0.outputs().len()];
        let compile = || pipeline.0.compile_for_pieces(&target.parse()?, &wholes, &outputs);
        Ok(Pieces { kernel: detached(py, compile)?, inputs })
    }

    /// The type of each buffer that it writes.
    fn output_types(&self) -> Vec<usize> {
        self.kernel.output_buffers().map(|(ty, _)| index_of(ty)).collect()
    }

    /// For each region of the outputs, the region that it needs of each input.
    fn needed(&self, py: Python<'_>, regions: Vec<Region>) -> PyResult<Vec<Vec<Region>>> {
        let needed_by = |region: &Region| {
            let outputs = vec![&region[..]; self.kernel.outputs().len()];
            let needed = self.kernel.call().needed_regions(&outputs)?;
            let of = |input: &oxy::ImageParam| needed.iter().find(|each| each.0 == *input);
            Ok(self.inputs.iter().filter_map(of).map(|each| each.1.clone()).collect())
        };
        detached(py, || regions.iter().map(needed_by).collect())
    }

    /// For each region of the outputs, the points of each stage, and the bytes besides the inputs.
    fn estimate(&self, py: Python<'_>, regions: Vec<Region>) -> PyResult<Vec<(Vec<f64>, f64)>> {
        detached(py, || self.kernel.estimate(&regions))
    }

    fn run(
        &self,
        py: Python<'_>,
        inputs: Vec<Strided>,
        outputs: Vec<Strided>,
        threads: usize,
    ) -> PyResult<()> {
        let mut call = self.kernel.call().threads(threads);
        for (image, piece) in self.inputs.iter().zip(&inputs) {
            call = call.input(image, &**piece.readable(py)?);
        }
        for piece in &outputs {
            let read_only = || refuse::<HalideError>(py, "an output is read-only");
            call = call.output(piece.try_writable().ok_or_else(read_only)?);
        }
        py.detach(|| call.run()).map_err(|error| raise(py, &error))
    }
}

/// Whether code for this target rounds a product and a sum only once.
#[pyfunction]
pub fn fuses_multiply_adds(py: Python<'_>, target: &str) -> PyResult<bool> {
    let target: Target = target.parse().map_err(|error| raise(py, &error))?;
    Ok(target.has_fma() && !target.is_strict_float())
}

#[pyfunction]
pub fn thread_count(py: Python<'_>) -> PyResult<usize> {
    oxy::thread_count().map_err(|error| raise(py, &error.into()))
}

#[pyfunction]
pub fn set_scratch_limit(bytes: usize) {
    oxy::set_scratch_limit(bytes);
}
