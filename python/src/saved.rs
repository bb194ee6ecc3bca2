//! Loading saved pipelines.

use crate::arguments::{Image, Param, Role};
use crate::errors::detached;
use crate::pipeline::Pipeline;
use oxyhalide::Loader;
use pyo3::prelude::*;
use std::path::PathBuf;

type Named<T> = Vec<(String, T)>;

#[derive(FromPyObject)]
pub enum Saved<'py> {
    Bytes(Bound<'py, pyo3::types::PyBytes>),
    File(PathBuf),
}

/// The pipeline, its parameters and its inputs. Those given stand for the ones saved by that name.
#[pyfunction]
pub fn load(
    py: Python<'_>,
    saved: Saved<'_>,
    params: Named<PyRef<'_, Param>>,
    inputs: Named<PyRef<'_, Image>>,
    trusted: bool,
) -> PyResult<(Pipeline, Named<Param>, Named<Image>)> {
    let mut loader = Loader::new();
    for (name, param) in params {
        loader = loader.param(&name, &param.0);
    }
    for (name, image) in inputs {
        let Role::Input(image) = &image.0 else { return Err(crate::unknown(&name)) };
        loader = loader.input(&name, image);
    }
    if trusted {
        // SAFETY: Python has no other way to vouch for a file than to ask for this.
        loader = unsafe { loader.trusting() };
    }
    let loaded = match saved {
        Saved::File(path) => detached(py, || loader.load(path))?,
        Saved::Bytes(bytes) => {
            let bytes = bytes.as_bytes();
            detached(py, || loader.deserialize(bytes))?
        }
    };
    let params = loaded.params.into_iter().map(|(name, param)| (name, Param(param)));
    let inputs = loaded.inputs.into_iter().map(|(name, image)| (name, Image(Role::Input(image))));
    Ok((Pipeline::printing(&loaded.pipeline), params.collect(), inputs.collect()))
}
