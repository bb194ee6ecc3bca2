//! Makes a bundled or saved pipeline into a library for C.

use crate::{Error, Result, Settings, find};
use oxyhalide::{Argument, Backend, Library, Pipeline, Target};
use std::path::{Path, PathBuf};

/// The pipeline in the form that takes arrays, with a schedule for each target. Its function takes
/// the arrays, then the parameters in the order of the entry's settings, and then the output.
///
/// A name with a dot or a slash in it is that of a saved pipeline.
pub fn library(name: &str, settings: &[String], targets: &[Target]) -> Result<Library> {
    if is_path(name) {
        return from_file(Path::new(name), settings, targets);
    }
    crate::filters::refuse_several(name)?;
    let entry = find(name)?;
    let settings = Settings::parse(entry, settings)?;
    let mut library: Option<Library> = None;
    for target in targets {
        let built = (entry.build)(&settings, None)?;
        (built.schedule)(target);
        let pipeline = Pipeline::new(&built.output);
        let (mut params, _) = pipeline.arguments()?;
        params.sort_by_key(|param| entry.settings.iter().position(|s| s.name == param.name()));
        let images = built.inputs.iter().map(Argument::from);
        let inputs: Vec<_> = images.chain(params.iter().map(Argument::from)).collect();
        library = Some(match library {
            Some(library) => library.with_target(&pipeline, inputs, target)?,
            None => Library::new(name, &pipeline, inputs, target)?,
        });
    }
    library.ok_or_else(no_target)
}

fn no_target() -> Error {
    Error::Request("--target names no target".to_owned())
}

/// The function is named after the file. It takes the images, then the parameters, each in order of
/// first use.
fn from_file(path: &Path, settings: &[String], targets: &[Target]) -> Result<Library> {
    let (first, others) = targets.split_first().ok_or_else(no_target)?;
    let pipeline = load(path, settings)?;
    let (params, images) = pipeline.arguments()?;
    let inputs: Vec<_> =
        images.iter().map(Argument::from).chain(params.iter().map(Argument::from)).collect();
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let library = Library::new(&name, &pipeline, &inputs, first)?;
    Ok(others
        .iter()
        .try_fold(library, |library, target| library.with_target(&pipeline, &inputs, target))?)
}

fn is_path(name: &str) -> bool {
    name.contains(['.', '/', '\\'])
}

/// Writes the pipeline's GPU kernels into `folder`, as `NAME.ptx` or `NAME.cl`.
pub fn write_device_code(
    name: &str,
    settings: &[String],
    target: &Target,
    folder: &Path,
) -> Result<PathBuf> {
    let Some(backend) = target.gpu() else {
        return Err(Error::Request(
            "--emit device needs a GPU; add --target cuda or --target opencl".into(),
        ));
    };
    let pipeline = match is_path(name) {
        true => load(Path::new(name), settings)?,
        false => {
            let entry = find(name)?;
            let built = (entry.build)(&Settings::parse(entry, settings)?, None)?;
            (built.schedule)(target);
            Pipeline::new(&built.output)
        }
    };
    let text = pipeline.device_code(target)?;
    let extension = if backend == Backend::Cuda { "ptx" } else { "cl" };
    let path =
        folder.join(Path::new(name).file_name().unwrap_or_default()).with_extension(extension);
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text));
    written.map_err(|error| Error::writing(&path, error))?;
    Ok(path)
}

fn load(path: &Path, settings: &[String]) -> Result<Pipeline> {
    match settings {
        [] => Ok(Pipeline::load(path)?),
        _ => Err(Error::file(
            path,
            "a saved pipeline takes a target and no settings; leave --set out",
        )),
    }
}
