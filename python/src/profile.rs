//! Profiles.

use crate::buffer::Strided;
use crate::errors::{HalideError, detached, refuse};
use oxyhalide as oxy;
use pyo3::prelude::*;
use std::time::Duration;

/// The fields of Python's `FuncProfile`, in order.
type Row = (String, f64, f64, f64, usize, Option<f64>, Vec<String>);

pub fn duration(py: Python<'_>, seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|_| {
        refuse::<HalideError>(py, format!("`seconds` cannot be {seconds}\nhelp: give 0 or more"))
    })
}

#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Profile(pub oxy::Profile);

#[pymethods]
impl Profile {
    /// The inputs and parameters are those that are `set`.
    #[new]
    fn new(
        py: Python<'_>,
        kernel: &crate::pipeline::Kernel,
        outputs: Vec<Strided>,
        seconds: f64,
    ) -> PyResult<Profile> {
        let (duration, mut call) = (duration(py, seconds)?, kernel.0.call());
        for output in &outputs {
            output.readable(py)?;
            let refusal = || refuse::<HalideError>(py, "an output is read-only\nhelp: pass a copy");
            call = call.output(output.try_writable().ok_or_else(refusal)?);
        }
        detached(py, move || call.profile(duration)).map(Profile)
    }

    /// The fields of Python's `Profile`, in order, but for the last.
    fn totals(&self) -> (f64, u32, usize, usize, usize, usize) {
        let oxy::Profile { time, runs, samples, threads, .. } = self.0;
        (
            time.as_secs_f64(),
            runs,
            samples,
            threads,
            self.0.peak_scratch_bytes,
            self.0.padded_copies,
        )
    }

    fn rows(&self) -> Vec<Row> {
        let row = |func: oxy::FuncProfile| {
            let oxy::FuncProfile { share, threads_busy, peak_bytes, recomputation, .. } = func;
            (
                func.name,
                func.time.as_secs_f64(),
                share,
                threads_busy,
                peak_bytes,
                recomputation,
                func.includes,
            )
        };
        self.0.funcs.iter().cloned().map(row).collect()
    }

    fn table(&self) -> String {
        self.0.to_string()
    }
}
