//! The options that every subcommand that runs a pipeline has.

use clap::Args;
use oxyhalide::{Device, Target, Type};
use oxyhalide_catalog::{Execution, Request};
use std::error::Error;
use std::io::{self, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

/// Flatten it before the inputs, since the name comes first.
#[derive(Args)]
pub struct PipelineOptions {
    /// A pipeline from `oxy list`
    name: String,
    /// Change a parameter; may be given several times
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// What to compile for, such as cuda, opencl, x86-64-linux-sse41 or evaluator [default: this machine]
    #[arg(long, value_name = "T")]
    target: Option<String>,
    /// The GPU's number in `oxy devices` [default: OXY_DEVICE, else 0]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Threads to use [default: OXY_NUM_THREADS, else HL_NUM_THREADS, else the cores allowed]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl PipelineOptions {
    /// `schedule` is the value of `--schedule`, and `repeat` that of `--repeat`, if anything is run.
    pub fn request(
        self,
        inputs: Vec<PathBuf>,
        output: PathBuf,
        schedule: Option<&Path>,
        repeat: Option<NonZeroU32>,
    ) -> Result<Request, Box<dyn Error>> {
        let PipelineOptions { name, settings, target, device, threads } = self;
        let mut execution = match repeat {
            Some(repeat) => Execution::new(target.as_deref(), device, threads, repeat)?,
            None => Execution::for_any_machine(target.as_deref(), threads)?,
        };
        if let Some(note) =
            schedule.map(|choice| execution.schedule_by(choice)).transpose()?.flatten()
        {
            writeln!(io::stderr(), "note: {note}")?;
        }
        Ok(Request { name, inputs, output, settings, execution })
    }
}

/// Applies `--target` and `--device` to kernels that were compiled ahead of time. Call it before
/// starting any thread.
pub fn device_for_library(
    library: &str,
    target: Option<&str>,
    index: Option<usize>,
) -> Result<Option<Device>, Box<dyn Error>> {
    let name = target.unwrap_or("host");
    let target: Target = name.parse().map_err(|error: oxyhalide::Error| {
        format!("--target: {}; {}", error.message(), error.fix().unwrap_or_default())
    })?;
    if target.is_evaluator() || !target.runs_here() {
        return Err(format!("--target: {library} cannot run as `{name}` here; leave it out").into());
    }
    let level = match target.natural_vector_size(Type::U8) {
        64.. => "avx512",
        32.. => "avx2",
        _ => "sse2",
    };
    if target.natural_vector_size(Type::U8) < Target::host().natural_vector_size(Type::U8) {
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("OXY_MAX_LEVEL", level) };
    }
    Ok(oxyhalide_catalog::devices::choose(&target, index)?)
}
