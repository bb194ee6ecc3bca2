//! Pipelines, targets and compiling.

use crate::arguments::{Image, Param, Role};
use crate::errors::{build, detached, edit, edited, edits, raise};
use crate::expr::Operand;
use crate::func::Func;
use crate::profile::Profile;
use crate::scalars::index_of;
use oxyhalide::{self as oxy, Target};
use pyo3::prelude::*;
use std::env::var_os;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// The fields of Python's `Remark`, in order.
type Remark = (&'static str, Option<f64>, String);

/// The newest instruction set that this machine runs, as a target's text.
#[pyfunction]
pub fn host_target() -> String {
    Target::runnable().pop().unwrap_or_default().to_string()
}

/// Changes whenever a pipeline, or the default target, may have. Each `realize` asks.
#[pyfunction]
pub fn revision() -> u64 {
    static SEEN: Mutex<([Option<OsString>; 2], u64)> = Mutex::new(([None, None], 0));
    let variables = ["OXY_TARGET", "HL_JIT_TARGET"].map(var_os);
    let (seen, changes) = &mut *SEEN.lock().unwrap_or_else(PoisonError::into_inner);
    if *seen != variables {
        (*seen, *changes) = (variables, *changes + 1);
    }
    edits() + *changes
}

/// Spells out what a target's text leaves to the defaults.
#[pyfunction]
pub fn normalize_target(py: Python<'_>, text: &str) -> PyResult<String> {
    Ok(text.parse::<Target>().map_err(|error| raise(py, &error))?.to_string())
}

#[pyfunction]
pub fn set_bundled_llvm(folder: PathBuf) {
    oxy::set_bundled_llvm(folder);
}

fn print_to_stdout(line: &str) {
    Python::try_attach(|py| {
        let write = || {
            let stdout = py.import("sys")?.getattr("stdout")?;
            if !stdout.is_none() {
                stdout.call_method1("write", (format!("{line}\n"),))?;
            }
            PyResult::Ok(())
        };
        write().unwrap_or_else(|error| error.write_unraisable(py, None));
    });
}

fn input(image: &oxy::ImageParam) -> Image {
    Image(Role::Input(image.clone()))
}

/// The outputs that one call computes.
#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Pipeline(pub oxy::Pipeline);

impl Pipeline {
    pub fn printing(pipeline: &oxy::Pipeline) -> Pipeline {
        Pipeline(pipeline.on_print(print_to_stdout).clone())
    }
}

#[pymethods]
impl Pipeline {
    #[new]
    fn new(py: Python<'_>, outputs: Vec<Func>) -> PyResult<Pipeline> {
        build(py, || Pipeline::printing(&oxy::Pipeline::new(outputs)))
    }

    fn outputs(&self) -> Vec<Func> {
        self.0.outputs().iter().cloned().map(Func).collect()
    }

    fn funcs(&self, py: Python<'_>) -> PyResult<Vec<Func>> {
        Ok(detached(py, || self.0.funcs())?.into_iter().map(Func).collect())
    }

    fn arguments(&self, py: Python<'_>) -> PyResult<(Vec<Param>, Vec<Image>)> {
        let (params, images) = detached(py, || self.0.arguments())?;
        Ok((params.into_iter().map(Param).collect(), images.iter().map(input).collect()))
    }

    fn add_requirement(
        &self,
        py: Python<'_>,
        condition: Operand,
        text: &str,
        values: Vec<Operand>,
    ) -> PyResult<()> {
        edit(py, || self.0.add_requirement(condition, text, values))
    }

    fn on_trace(&self, py: Python<'_>, callback: Py<PyAny>) -> PyResult<()> {
        edit(py, || self.0.on_trace(move |event| crate::trace::deliver(&callback, event)))
    }

    /// Gives the schedule as Python.
    fn autoschedule(&self, py: Python<'_>, target: &str, threads: usize) -> PyResult<String> {
        let schedule = detached(py, || self.0.autoschedule_for_threads(&target.parse()?, threads))?;
        edited(py, || schedule.to_python())
    }

    /// With `reuse`, the code and memoized values of a recent equal pipeline are kept.
    fn compile(&self, py: Python<'_>, target: &str, reuse: bool) -> PyResult<Kernel> {
        let compile = if reuse { oxy::Pipeline::compile_or_reuse } else { oxy::Pipeline::compile };
        detached(py, || compile(&self.0, &target.parse()?)).map(Kernel)
    }

    fn serialize(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        detached(py, || self.0.serialize()).map(String::into_bytes)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(path))
    }

    fn loop_nest(&self, py: Python<'_>, target: &str) -> PyResult<String> {
        detached(py, || self.0.loop_nest(&target.parse()?))
    }

    /// The page, and its remarks.
    fn explain(
        &self,
        py: Python<'_>,
        target: &str,
        profile: Option<&Profile>,
    ) -> PyResult<(String, Vec<Remark>)> {
        let found =
            detached(py, || self.0.explain(&target.parse()?, profile.map(|profile| &profile.0)))?;
        let fields = |each: &oxy::Remark| (each.kind, each.share, each.text.clone());
        Ok((found.html().to_owned(), found.remarks().iter().map(fields).collect()))
    }

    fn statements(&self, py: Python<'_>, target: &str) -> PyResult<String> {
        detached(py, || self.0.statements(&target.parse()?))
    }
}

/// A compiled pipeline.
#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Kernel(pub oxy::Kernel);

#[pymethods]
impl Kernel {
    fn params(&self) -> Vec<Param> {
        self.0.params().iter().cloned().map(Param).collect()
    }

    fn inputs(&self) -> Vec<Image> {
        self.0.inputs().map(input).collect()
    }

    /// Which of the buffers that it writes is the first of each output.
    fn first_buffers(&self) -> Vec<usize> {
        let first = |next: &mut usize, func: &oxy::Func| {
            Some(std::mem::replace(next, *next + func.types().len()))
        };
        self.0.outputs().iter().scan(0, first).collect()
    }

    /// The name, type and rank of each buffer that it writes.
    fn outputs(&self) -> Vec<(String, usize, usize)> {
        let buffers = self.0.outputs().iter().flat_map(oxy::Func::output_buffers);
        buffers.map(|out| (out.name().to_owned(), index_of(out.ty()), out.rank())).collect()
    }
}
