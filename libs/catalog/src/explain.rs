//! Writes a pipeline's report, and its animation.

use crate::files::OutputFile;
use crate::kernel::Kernel;
use crate::photos::like;
use crate::run::{choose, open_all};
use crate::sample::{self, Sample};
use crate::{Error, Request, Result};
use oxyhalide::{Explanation, Profile};
use oxyhalide_imaging::photo::Photo;
use std::io::Write;
use std::path::Path;

/// Writes the page to `request.output`. With inputs, the pipeline is profiled on them.
pub fn explain(request: &Request) -> Result<(Explanation, Option<Profile>)> {
    let (entry, settings) = choose(request)?;
    let page = output_file(&request.output, &["html", "htm"])?;
    let (pipeline, profile) = if request.inputs.is_empty() {
        (request.execution.schedule(&(entry.build)(&settings, None)?)?, None)
    } else {
        sample::of_files(entry, &settings, open_all(entry, &request.inputs)?, |sample| {
            let mut kernel = Kernel::compile(entry, &settings, sample.photo, &request.execution)?;
            let profile = kernel.profile(sample.inputs, sample.output)?;
            Ok((kernel.pipeline(), Some(profile)))
        })?
    };
    let explanation = pipeline.explain(&request.execution.target, profile.as_ref())?;
    page.replace(|writer| writer.write_all(explanation.html().as_bytes()))?;
    Ok((explanation, profile))
}

/// Draws a call on an image of this width and height. Inputs would be too large to draw, so they
/// only choose the pipeline's form and its automatic schedule.
pub fn animate(request: &Request, size: [usize; 2], path: &Path) -> Result<()> {
    let (entry, settings) = choose(request)?;
    let (film, execution) = (output_file(path, &["gif"])?, &request.execution);
    if execution.target.is_evaluator() || execution.target.gpu().is_some() {
        let problem = "only a processor's loops can be drawn; choose another --target";
        return Err(Error::Request(problem.into()));
    }
    let schedule_for = |sample: Option<Sample>| {
        let photo = sample.as_ref().and_then(|sample| sample.photo);
        let mut kernel = Kernel::compile(entry, &settings, photo, execution)?;
        kernel.finish(sample.as_ref().map(|sample| (sample.inputs, &sample.output)))?;
        let blank = |model: &Photo| {
            like(model, size, vec![0; size[0] * size[1] * model.channels().count()])
        };
        Ok((kernel, photo.map(blank).transpose()?))
    };
    let (kernel, blank) = match &request.inputs[..] {
        [] => schedule_for(None)?,
        paths => {
            let files = open_all(entry, paths)?;
            sample::of_files(entry, &settings, files, |sample| schedule_for(Some(sample)))?
        }
    };
    let request = format!("{} at {}x{}", entry.name, size[0], size[1]);
    let draw = |Sample { inputs, output, .. }: Sample| {
        let run = |call: oxyhalide::Call| kernel.bind(call, inputs, output).run();
        oxyhalide_animate::animate(&kernel.pipeline(), &execution.target, run).map_err(|error| {
            match error {
                oxyhalide_animate::Error::Pipeline(error) => error.into(),
                oxyhalide_animate::Error::TooLong => {
                    let counts = entry.settings.iter().filter(|setting| setting.whole);
                    let keys: String =
                        counts.map(|setting| format!(", or `{}`", setting.name)).collect();
                    Error::Request(format!("{request} does too much to draw; lower --size{keys}"))
                }
                _ => Error::Request(format!("{request} computes nothing; raise --size")),
            }
        })
    };
    let gif = match &blank {
        Some(photo) => sample::of_photo(entry, &settings, photo, draw)?,
        None => sample::of_zeros(entry, &settings, size, draw)?,
    };
    film.replace(|writer| writer.write_all(&gif))
}

/// Asking for the extension keeps a slip of the hand from replacing an input.
fn output_file<'p>(path: &'p Path, extensions: &[&str]) -> Result<OutputFile<'p>> {
    let extension = path.extension().unwrap_or_default();
    if !extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted)) {
        return Err(Error::file(path, format!("end this name in .{}", extensions[0])));
    }
    OutputFile::check(path)
}
