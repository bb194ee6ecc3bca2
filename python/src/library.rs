//! Libraries for C.

use crate::arguments::{Image, Param, Role};
use crate::errors::{HalideError, detached, refuse};
use crate::named;
use crate::pipeline::Pipeline;
use oxyhalide::{self as oxy, Argument, FileKind};
use pyo3::prelude::*;

/// By the names of Halide's `OutputFileType`.
const KINDS: &[(&str, FileKind)] = &[
    ("assembly", FileKind::Assembly),
    ("bitcode", FileKind::Bitcode),
    ("c_header", FileKind::Header),
    ("c_source", FileKind::PortableC),
    ("llvm_assembly", FileKind::LlvmIr),
    ("object", FileKind::Object),
    ("static_library", FileKind::StaticLibrary),
    ("stmt", FileKind::Statements),
    ("stmt_html", FileKind::Html),
];

fn argument(handle: &Bound<'_, PyAny>) -> PyResult<Argument> {
    if let Ok(param) = handle.cast::<Param>() {
        return Ok((&param.get().0).into());
    }
    match handle.cast::<Image>().map(|image| &image.get().0) {
        Ok(Role::Input(image)) => Ok(image.into()),
        _ => Err(refuse::<HalideError>(
            handle.py(),
            "only Params and ImageParams can be listed among the arguments\n\
             help: the outputs follow them by themselves",
        )),
    }
}

/// A pipeline, its inputs in order, and a target.
type Variant<'py> = (Bound<'py, Pipeline>, Vec<Bound<'py, PyAny>>, String);

/// A function for one or more targets.
#[pyclass(frozen, module = "oxyhalide._native")]
pub struct Library(oxy::Library);

#[pymethods]
impl Library {
    #[new]
    fn new(py: Python<'_>, name: &str, variants: Vec<Variant<'_>>) -> PyResult<Library> {
        let mut library: Option<oxy::Library> = None;
        for (pipeline, inputs, target) in &variants {
            let inputs = inputs.iter().map(argument).collect::<PyResult<Vec<_>>>()?;
            let pipeline = &pipeline.get().0;
            library = Some(detached(py, || match library {
                Some(library) => library.with_target(pipeline, inputs, &target.parse()?),
                None => oxy::Library::new(name, pipeline, inputs, &target.parse()?),
            })?);
        }
        library.map(Library).ok_or_else(|| refuse::<HalideError>(py, "no target is given"))
    }

    fn contents(&self, py: Python<'_>, kind: &str) -> PyResult<Vec<u8>> {
        let kind = named(KINDS, kind)?;
        detached(py, || self.0.contents(kind))
    }

    fn separate_objects(&self, py: Python<'_>) -> PyResult<Vec<Vec<u8>>> {
        detached(py, || self.0.separate_objects())
    }
}
