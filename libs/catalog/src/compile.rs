//! Makes a bundled pipeline into a library for C.

use crate::{Error, Result, Settings, find};
use oxyhalide::{Argument, Library, Pipeline, Target};

/// The pipeline in the form that takes arrays, with a schedule for each target. Its function takes
/// the arrays, then the parameters in the order of the entry's settings, and then the output.
pub fn library(name: &str, settings: &[String], targets: &[Target]) -> Result<Library> {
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
