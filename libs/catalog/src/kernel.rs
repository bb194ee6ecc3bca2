//! Compiles an entry and calls it, timing both.

use crate::{Built, Entry, Error, Result, Settings};
use oxyhalide::{AnyView, AnyViewMut, Device, MAX_THREADS, Pipeline, Schedule, Target};
use oxyhalide_imaging::photo::Photo;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Where and how often a pipeline runs.
pub struct Execution {
    pub(crate) target: Target,
    pub(crate) device: Option<Device>,
    pub(crate) threads: usize,
    pub(crate) repeat: NonZeroU32,
    pub(crate) scheduling: Scheduling,
}

pub(crate) enum Scheduling {
    ByHand,
    Automatic,
    Saved(Schedule, PathBuf),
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
        Ok(Execution { target, device, threads, repeat, scheduling: Scheduling::ByHand })
    }

    /// Uses the autoscheduler, or the schedule in a file. Gives a note if that may be slow here.
    pub fn schedule_by(&mut self, choice: &Path) -> Result<Option<String>> {
        if choice.as_os_str() == "auto" {
            self.scheduling = Scheduling::Automatic;
            return Ok(None);
        }
        let schedule = Schedule::load(choice)?;
        let note = (!schedule.suits(&self.target)).then(|| {
            let (file, processor) = (choice.display(), schedule.processor().escape_debug());
            format!("{file} was tuned for another processor ({processor}); tune it again here")
        });
        self.scheduling = Scheduling::Saved(schedule, choice.to_owned());
        Ok(note)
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
    /// The autoscheduler waits for the first call, to learn the sizes.
    code: Option<oxyhalide::Kernel>,
    built: Built,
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
        match &execution.scheduling {
            Scheduling::Automatic => {
                let times = Times { compile: start.elapsed(), best: Duration::ZERO };
                return Ok(Kernel { code: None, built, execution, times });
            }
            Scheduling::Saved(schedule, path) => {
                let applied = Pipeline::new(&built.output).apply_schedule(schedule);
                applied.map_err(|error| Error::file(path, crate::error::plain(&error)))?;
                if schedule.is_empty() {
                    (built.schedule)(&execution.target);
                }
            }
            Scheduling::ByHand => (built.schedule)(&execution.target),
        }
        let mut kernel = Kernel::of_scheduled(built, execution)?;
        kernel.times.compile = start.elapsed();
        Ok(kernel)
    }

    pub fn of_scheduled(built: Built, execution: &'a Execution) -> Result<Kernel<'a>> {
        let code = Some(built.output.compile(&execution.target)?);
        Ok(Kernel { code, built, execution, times: Times::default() })
    }

    pub fn call(&mut self, inputs: &[AnyView], output: AnyViewMut) -> Result<()> {
        let best = self.time(inputs, output, self.execution.repeat.get())?;
        self.times.best += best;
        Ok(())
    }

    /// The time spent since this was last asked.
    pub fn take_times(&mut self) -> Times {
        std::mem::take(&mut self.times)
    }

    /// The quickest of this many calls.
    pub fn time(&mut self, inputs: &[AnyView], output: AnyViewMut, calls: u32) -> Result<Duration> {
        let code = match &self.code {
            Some(code) => code,
            None => {
                let (start, pipeline) = (Instant::now(), Pipeline::new(&self.built.output));
                self.built.estimate(inputs, &output);
                pipeline
                    .autoschedule_for_threads(&self.execution.target, self.execution.threads)?;
                let code = self.code.insert(pipeline.compile(&self.execution.target)?);
                self.times.compile += start.elapsed();
                code
            }
        };
        let mut call = code.call().output(output).threads(self.execution.threads);
        for (input, buffer) in self.built.inputs.iter().zip(inputs) {
            call = call.input(input, buffer.view());
        }
        if let Some(device) = &self.execution.device {
            call = call.device(device);
        }
        let mut best = Duration::MAX;
        for _ in 0..calls {
            let start = Instant::now();
            call.run()?;
            self.execution
                .device
                .as_ref()
                .map_or(Ok(()), Device::wait)
                .map_err(oxyhalide::Error::from)?;
            best = best.min(start.elapsed());
        }
        Ok(best)
    }
}
