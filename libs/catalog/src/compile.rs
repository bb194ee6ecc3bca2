//! Makes a bundled or saved pipeline into a library for C.

use crate::{Error, Result, Settings, find};
use oxyhalide::{Argument, Library, Pipeline, Target};
use std::path::Path;

/// The pipeline in the form that takes arrays, with a schedule for each target. Its function takes
/// the arrays, then the parameters in the order of the entry's settings, and then the output.
///
/// A name with a dot or a slash in it is that of a saved pipeline.
pub fn library(name: &str, settings: &[String], targets: &[Target]) -> Result<Library> {
    if name.contains(['.', '/', '\\']) {
        return from_file(Path::new(name), settings, targets);
    }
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
    library.ok_or_else(|| Error::Request("--target names no target".to_owned()))
}

/// The function is named after the file. It takes the images, then the parameters, each in order of
/// first use.
fn from_file(path: &Path, settings: &[String], targets: &[Target]) -> Result<Library> {
    let ([], [first, others @ ..]) = (settings, targets) else {
        let problem = "a saved pipeline takes a target and no settings; leave --set out";
        return Err(Error::file(path, problem));
    };
    let pipeline = Pipeline::load(path)?;
    let (params, images) = pipeline.arguments()?;
    let inputs: Vec<_> =
        images.iter().map(Argument::from).chain(params.iter().map(Argument::from)).collect();
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let library = Library::new(&name, &pipeline, &inputs, first)?;
    Ok(others
        .iter()
        .try_fold(library, |library, target| library.with_target(&pipeline, &inputs, target))?)
}
