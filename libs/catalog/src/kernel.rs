//! Compiles an entry and calls it, timing both.

use crate::{Built, Entry, Error, Result, Settings};
use oxyhalide::{AnyView, AnyViewMut, Device, ImageParam, MAX_THREADS, Target};
use oxyhalide_imaging::photo::Photo;
use std::num::{NonZeroU32, NonZeroUsize};
use std::time::{Duration, Instant};

/// Where and how often a pipeline runs.
pub struct Execution {
    target: Target,
    device: Option<Device>,
    threads: usize,
    repeat: NonZeroU32,
}

impl Execution {
    /// The environment gives the target, the device and the thread count, where they are not named.
    pub fn new(
        target: Option<&str>,
        device: Option<usize>,
        threads: Option<NonZeroUsize>,
        repeat: NonZeroU32,
    ) -> Result<Execution> {
        let target = match target {
            None => Target::from_env()?,
            Some(text) => {
                let refuse =
                    |problem: String| Error::Request(format!("--target {text}: {problem}"));
                let target: Target =
                    text.parse().map_err(|error| refuse(crate::error::plain(&error)))?;
                if !target.is_evaluator() && !target.runs_here() {
                    let runnable: Vec<_> =
                        Target::runnable().iter().map(Target::to_string).collect();
                    return Err(refuse(format!(
                        "this machine cannot run that; use {}",
                        runnable.join(", ")
                    )));
                }
                target
            }
        };
        let threads = threads.map_or(0, NonZeroUsize::get);
        if threads > MAX_THREADS {
            return Err(Error::Request(format!(
                "--threads {threads}: too many; use at most {MAX_THREADS}"
            )));
        }
        let device = crate::devices::choose(&target, device)?;
        Ok(Execution { target, device, threads, repeat })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    /// From defining the pipeline to having machine code.
    pub compile: Duration,
    /// The fastest call. For a photograph that takes a call for each plane, the sum of those.
    pub best: Duration,
}

pub(crate) struct Kernel<'a> {
    code: oxyhalide::Kernel,
    inputs: Vec<ImageParam>,
    execution: &'a Execution,
    pub times: Times,
}

impl<'a> Kernel<'a> {
    pub fn compile(
        entry: &Entry,
        settings: &Settings,
        photo: Option<&Photo>,
        execution: &'a Execution,
    ) -> Result<Kernel<'a>> {
        Kernel::new(|| (entry.build)(settings, photo), execution)
    }

    pub fn new(
        build: impl FnOnce() -> oxyhalide::Result<Built>,
        execution: &'a Execution,
    ) -> Result<Kernel<'a>> {
        if !execution.target.is_evaluator() {
            oxyhalide::preload()?; // Paid once in a process, so not part of a compile.
        }
        let start = Instant::now();
        let built = build()?;
        (built.schedule)(&execution.target);
        let code = built.output.compile(&execution.target)?;
        let times = Times { compile: start.elapsed(), best: Duration::ZERO };
        Ok(Kernel { code, inputs: built.inputs, execution, times })
    }

    pub fn call(&mut self, inputs: &[AnyView], output: AnyViewMut) -> Result<()> {
        let mut call = self.code.call().output(output).threads(self.execution.threads);
        for (input, buffer) in self.inputs.iter().zip(inputs) {
            call = call.input(input, buffer.view());
        }
        if let Some(device) = &self.execution.device {
            call = call.device(device);
        }
        let mut best = Duration::MAX;
        for _ in 0..self.execution.repeat.get() {
            let start = Instant::now();
            call.run()?;
            self.execution
                .device
                .as_ref()
                .map_or(Ok(()), Device::wait)
                .map_err(oxyhalide::Error::from)?;
            best = best.min(start.elapsed());
        }
        self.times.best += best;
        Ok(())
    }
}
