//! The options that every subcommand that runs a pipeline has.

use clap::Args;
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
    /// `schedule` is the value of `--schedule`, and `repeat` that of `--repeat`.
    pub fn request(
        self,
        inputs: Vec<PathBuf>,
        output: PathBuf,
        schedule: Option<&Path>,
        repeat: NonZeroU32,
    ) -> Result<Request, Box<dyn Error>> {
        let PipelineOptions { name, settings, target, device, threads } = self;
        let mut execution = Execution::new(target.as_deref(), device, threads, repeat)?;
        if let Some(note) =
            schedule.map(|choice| execution.schedule_by(choice)).transpose()?.flatten()
        {
            writeln!(io::stderr(), "note: {note}")?;
        }
        Ok(Request { name, inputs, output, settings, execution })
    }
}
