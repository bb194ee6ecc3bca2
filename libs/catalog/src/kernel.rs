//! Compiles an entry and calls it, timing both.

use crate::{Built, Entry, Error, Result, Settings};
use oxyhalide::{
    AnyView, AnyViewMut, Call, Device, MAX_THREADS, Pipeline, Profile, Schedule, Target,
};
use oxyhalide_imaging::photo::Photo;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Long enough for about 500 samples.
const PROFILING: Duration = Duration::from_millis(500);

/// Where and how often a pipeline runs.
pub struct Execution {
    pub(crate) target: Target,
    pub(crate) device: Option<Device>,
    pub(crate) threads: usize,
    pub(crate) repeat: NonZeroU32,
    pub(crate) scheduling: Scheduling,
    pub(crate) profiles: bool,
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
        let execution = Execution::for_any_machine(target, threads)?;
        if !execution.target.is_evaluator()
            && !execution.target.runs_here()
            && let Some(text) = target
        {
            let runnable: Vec<_> = Target::runnable().iter().map(Target::to_string).collect();
            let problem = format!("this machine cannot run that; use {}", runnable.join(", "));
            return Err(Error::Request(format!("--target {text}: {problem}")));
        }
        let device = crate::devices::choose(&execution.target, device)?;
        Ok(Execution { device, repeat, ..execution })
    }

    /// For a pipeline that is scheduled, but not run.
    pub fn for_any_machine(
        target: Option<&str>,
        threads: Option<NonZeroUsize>,
    ) -> Result<Execution> {
        let target = match target {
            None => Target::from_env()?,
            Some(text) => text.parse().map_err(|error| {
                Error::Request(format!("--target {text}: {}", crate::error::plain(&error)))
            })?,
        };
        let threads = threads.map_or(0, NonZeroUsize::get);
        if threads > MAX_THREADS {
            return Err(Error::Request(format!(
                "--threads {threads}: too many; use at most {MAX_THREADS}"
            )));
        }
        let (device, repeat, scheduling) = (None, NonZeroU32::MIN, Scheduling::ByHand);
        Ok(Execution { target, device, threads, repeat, scheduling, profiles: false })
    }

    /// Also profiles the first call of each kernel.
    pub fn profile(&mut self) -> Result<()> {
        if self.target.is_evaluator() {
            let problem = "the evaluator ignores schedules, so there is nothing to profile";
            return Err(Error::Request(format!("{problem}; choose another --target")));
        }
        self.profiles = true;
        Ok(())
    }

    /// Applies the schedule that was chosen. An automatic one goes by the estimates now set.
    pub(crate) fn schedule(&self, built: &Built) -> Result<Pipeline> {
        let pipeline = Pipeline::new(&built.output);
        match &self.scheduling {
            Scheduling::Automatic => {
                _ = pipeline.autoschedule_for_threads(&self.target, self.threads)?
            }
            Scheduling::Saved(schedule, path) => {
                let applied = pipeline.apply_schedule(schedule);
                applied.map_err(|error| Error::file(path, crate::error::plain(&error)))?;
                if schedule.is_empty() {
                    (built.schedule)(&self.target);
                }
            }
            Scheduling::ByHand => (built.schedule)(&self.target),
        }
        Ok(pipeline)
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

#[derive(Clone, Debug, Default)]
pub struct Times {
    /// From defining the pipeline to having machine code.
    pub compile: Duration,
    /// The fastest call. For a photograph that takes a call for each plane, the sum of those.
    pub best: Duration,
    /// Of each kernel that was called for the first time, if they were asked for.
    pub profiles: Vec<Profile>,
}

pub(crate) struct Kernel<'a> {
    /// The autoscheduler waits for the first call, to learn the sizes.
    code: Option<oxyhalide::Kernel>,
    built: Built,
    execution: &'a Execution,
    pub times: Times,
    wants_profile: bool,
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
        let times = Times { compile: start.elapsed(), ..Times::default() };
        let mut kernel =
            Kernel { code: None, built, execution, times, wants_profile: execution.profiles };
        if !matches!(execution.scheduling, Scheduling::Automatic) {
            kernel.finish(None)?;
        }
        Ok(kernel)
    }

    pub fn of_scheduled(built: Built, execution: &'a Execution) -> Result<Kernel<'a>> {
        let code = Some(built.output.compile(&execution.target)?);
        Ok(Kernel {
            code,
            built,
            execution,
            times: Times::default(),
            wants_profile: execution.profiles,
        })
    }

    pub fn call(&mut self, inputs: &[AnyView], mut output: AnyViewMut) -> Result<()> {
        if std::mem::take(&mut self.wants_profile) {
            let profile = self.profile(inputs, output.view_mut())?;
            self.times.profiles.push(profile);
        }
        let best = self.time(inputs, output, self.execution.repeat.get())?;
        self.times.best += best;
        Ok(())
    }

    /// The time spent since this was last asked.
    pub fn take_times(&mut self) -> Times {
        std::mem::take(&mut self.times)
    }

    /// With its schedule applied, unless that is automatic and no call has been made.
    pub fn pipeline(&self) -> Pipeline {
        Pipeline::new(&self.built.output)
    }

    /// Schedules and compiles the pipeline, unless that has been done.
    pub fn finish(&mut self, typical: Option<(&[AnyView], &AnyViewMut)>) -> Result<()> {
        if self.code.is_none() {
            let start = Instant::now();
            typical.into_iter().for_each(|(inputs, output)| self.built.estimate(inputs, output));
            let pipeline = self.execution.schedule(&self.built)?;
            self.code = Some(pipeline.compile(&self.execution.target)?);
            self.times.compile += start.elapsed();
        }
        Ok(())
    }

    /// Gives a call of this pipeline its buffers.
    pub fn bind<'c>(
        &self,
        call: Call<'c>,
        inputs: &'c [AnyView],
        output: AnyViewMut<'c>,
    ) -> Call<'c> {
        let bound = self.built.inputs.iter().zip(inputs);
        bound.fold(call.output(output), |call, (input, buffer)| call.input(input, buffer.view()))
    }

    fn prepare<'c>(
        &'c mut self,
        inputs: &'c [AnyView],
        output: AnyViewMut<'c>,
    ) -> Result<Call<'c>> {
        self.finish(Some((inputs, &output)))?;
        let call = self.code.as_ref().expect("it was just compiled").call();
        let call = self.bind(call.threads(self.execution.threads), inputs, output);
        Ok(self.execution.device.iter().fold(call, Call::device))
    }

    pub fn profile(&mut self, inputs: &[AnyView], mut output: AnyViewMut) -> Result<Profile> {
        Ok(self.prepare(inputs, output.view_mut())?.profile(PROFILING)?)
    }

    /// The quickest of this many calls.
    pub fn time(
        &mut self,
        inputs: &[AnyView],
        mut output: AnyViewMut,
        calls: u32,
    ) -> Result<Duration> {
        let device = self.execution.device.as_ref();
        let mut call = self.prepare(inputs, output.view_mut())?;
        let mut best = Duration::MAX;
        for _ in 0..calls {
            let start = Instant::now();
            call.run()?;
            device.map_or(Ok(()), Device::wait).map_err(oxyhalide::Error::from)?;
            best = best.min(start.elapsed());
        }
        Ok(best)
    }
}
