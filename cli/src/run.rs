//! `oxy run`.

use crate::Outcome;
use crate::interrupt::leave_no_partial_files;
use crate::options::PipelineOptions;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use oxyhalide_catalog::{Batch, Job, Report, shown};
use serde_json::json;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pipeline: PipelineOptions,
    /// PNG, JPEG, TIFF or WebP photographs, folders of them, or a .npy file for each input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write, whose extension chooses the format; or a folder, for a result of each input
    #[arg(short, long, display_order = 0)]
    output: PathBuf,
    /// The format of the photographs in an output folder [default: each input's own]
    #[arg(long, value_parser = ["png", "jpg", "jpeg", "tif", "tiff", "webp"], ignore_case = true)]
    format: Option<String>,
    /// Use the autoscheduler, or a schedule from `oxy tune` [default: the library's schedule]
    #[arg(long, value_name = "auto|FILE")]
    schedule: Option<PathBuf>,
    /// Call the pipeline this many times, to time it
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Print the time, threads and memory of each function
    #[arg(long, conflicts_with = "json")]
    profile: bool,
    /// Print best_ms and compile_ms as a JSON object; for a folder, one line for each input
    #[arg(long)]
    json: bool,
}

/// What to print about each result.
#[derive(Clone, Copy)]
struct Printing {
    repeat: NonZeroU32,
    json: bool,
}

pub fn run(arguments: Run, out: &mut impl Write) -> Outcome {
    let Run { pipeline, inputs, output, format, schedule, repeat, profile, json } = arguments;
    let mut request = pipeline.request(inputs, output, schedule.as_deref(), Some(repeat))?;
    if profile {
        request.execution.profile()?;
    }
    let printing = Printing { repeat, json };
    if let Some(batch) = Batch::plan(&request, format.as_deref())? {
        return run_batch(&batch, &request.output, printing, out);
    }
    leave_no_partial_files(|| ())?;
    printing.report(&oxyhalide_catalog::run(&request)?, &request.output, None, out)
}

fn run_batch(batch: &Batch, folder: &Path, printing: Printing, out: &mut impl Write) -> Outcome {
    let (total, folder, mut failed) = (batch.jobs().len(), shown(folder), 0);
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}")?;
    let bar =
        ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    let mut names = batch.jobs().iter().map(|job| shown(&job.inputs[0]));
    bar.set_message(names.next().unwrap_or_default());
    bar.enable_steady_tick(Duration::from_millis(500));
    let stopped = bar.clone();
    leave_no_partial_files(move || {
        let place = format!(
            "{}, file {} of {total}",
            stopped.message(),
            (stopped.position() + 1).min(total as u64)
        );
        stopped.finish_and_clear();
        _ = writeln!(io::stderr(), "stopped at {place}; every file that was written is whole");
    })?;

    let outcome = batch.run(|job, outcome| -> Outcome {
        failed += usize::from(outcome.is_err());
        bar.suspend(|| match outcome {
            Ok(report) => printing.report(&report, &job.output, Some(job), out),
            Err(error) => printing.failure(job, &error.to_string(), out),
        })?;
        bar.inc(1);
        names.next().into_iter().for_each(|name| bar.set_message(name));
        Ok(())
    });
    bar.finish_and_clear();
    outcome?;
    let (written, seconds) = (total - failed, bar.elapsed().as_secs_f64());
    let plural = if written == 1 { "" } else { "s" };
    let summary = format!("wrote {written} file{plural} to {folder} in {seconds:.1} s");
    match failed {
        0 if printing.json => Ok(()),
        0 => Ok(writeln!(out, "{summary}")?),
        _ => Err(format!("{failed} of {total} failed; {summary}").into()),
    }
}

impl Printing {
    fn report(
        self,
        report: &Report,
        output: &Path,
        job: Option<&Job>,
        out: &mut impl Write,
    ) -> Outcome {
        if !report.changes.is_empty() {
            let (output, changes) = (shown(output), report.changes.join("; "));
            writeln!(io::stderr(), "note: {output}: {changes}; .png and .tif keep everything")?;
        }
        let file = job.map_or(String::new(), |job| format!("{}: ", shown(&job.inputs[0])));
        report.times.profiles.iter().try_for_each(|profile| writeln!(out, "{file}{profile}\n"))?;
        let [best, compile] =
            [report.times.best, report.times.compile].map(|t| t.as_secs_f64() * 1e3);
        if self.json {
            let files = job.map_or(String::new(), |job| {
                format!(r#""input": {}, "output": {}, "#, quoted(&job.inputs[0]), quoted(output))
            });
            writeln!(out, r#"{{{files}"best_ms": {best:.6}, "compile_ms": {compile:.3}}}"#)?;
        } else if self.repeat.get() > 1 {
            writeln!(out, "{file}best of {} calls: {best:.3} ms", self.repeat)?;
        }
        Ok(())
    }

    fn failure(self, job: &Job, error: &str, out: &mut impl Write) -> Outcome {
        _ = writeln!(io::stderr(), "error: {error}");
        if self.json {
            writeln!(out, r#"{{"input": {}, "error": {}}}"#, quoted(&job.inputs[0]), json!(error))?;
        }
        Ok(())
    }
}

fn quoted(path: &Path) -> serde_json::Value {
    json!(path.to_string_lossy())
}
