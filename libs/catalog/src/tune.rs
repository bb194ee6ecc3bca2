//! Tunes a pipeline on files, and keeps the best schedule so far in another.

use crate::files::OutputFile;
use crate::kernel::Kernel;
use crate::run::open;
use crate::sample::{self, Sample};
use crate::{Entry, Error, Execution, Request, Result, Settings};
use oxyhalide::{Pipeline, Schedule, Tuning};
use std::io::Write;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// How often the tuned schedule and the library's take turns, and the calls in each turn.
const ROUNDS: usize = 3;
const CALLS: u32 = 5;
const WARMING: Duration = Duration::from_millis(120);

pub struct Tuned {
    pub tuning: Tuning,
    /// The quickest call under the library's own schedule.
    pub by_hand: Duration,
    /// That was the faster, so the file says to use it.
    pub keeps_library: bool,
}

struct Job<'a> {
    entry: &'a Entry,
    settings: &'a Settings,
    execution: &'a Execution,
    output: OutputFile<'a>,
    budget: Duration,
}

/// `request.output` names the schedule's file. `observe` also gets the time of the library's schedule.
pub fn tune(
    request: &Request,
    budget: Duration,
    observe: &mut dyn FnMut(&Tuning, Duration),
) -> Result<Tuned> {
    let (entry, settings, files) = open(request)?;
    let (execution, output) = (&request.execution, OutputFile::check(&request.output)?);
    let job = Job { entry, settings: &settings, execution, output, budget };
    let start = job.earlier()?;
    sample::of_files(entry, &settings, files, |sample| job.run(sample, start.as_ref(), observe))
}

impl Job<'_> {
    /// The schedule that the file already holds, if tuning can go on from it.
    fn earlier(&self) -> Result<Option<Schedule>> {
        let path = self.output.path;
        if !path.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(None);
        }
        let refuse = |_| Error::writing(path, "it holds something other than a schedule");
        let schedule = Schedule::load(path).map_err(refuse)?;
        Ok((schedule.suits(&self.execution.target) && !schedule.is_empty()).then_some(schedule))
    }

    fn save(&self, schedule: &Schedule) -> Result<()> {
        self.output.replace(|writer| writer.write_all(schedule.serialize().as_bytes()))
    }

    fn run(
        &self,
        Sample { photo, inputs, mut output }: Sample,
        start: Option<&Schedule>,
        observe: &mut dyn FnMut(&Tuning, Duration),
    ) -> Result<Tuned> {
        let Execution { target, threads, device, .. } = self.execution;
        let mut library = Kernel::compile(self.entry, self.settings, photo, self.execution)?;
        // As warm as the candidates will be, since an interrupted run decides by this time.
        let (started, mut by_hand) = (Instant::now(), Duration::MAX);
        while by_hand == Duration::MAX || started.elapsed() < WARMING {
            by_hand = by_hand.min(library.time(inputs, output.view_mut(), CALLS)?);
        }

        let built = (self.entry.build)(self.settings, photo)?;
        built.estimate(inputs, &output);
        let pipeline = Pipeline::new(&built.output);
        let mut tuner = pipeline.tune(target).threads(*threads).output(output.extents());
        tuner = built
            .inputs
            .iter()
            .zip(inputs)
            .fold(tuner, |tuner, (image, buffer)| tuner.input(image, buffer.view()));
        tuner = device.iter().fold(tuner, |tuner, device| tuner.device(device));
        tuner = start.into_iter().fold(tuner, |tuner, start| tuner.start_from(start));
        let (nothing, mut saved, mut failure) = (pipeline.empty_schedule(target)?, None, None);
        let keep = |tuning: &Tuning| {
            let best = if tuning.best < by_hand { &tuning.schedule } else { &nothing };
            if saved.as_ref() != Some(best) {
                (failure, saved) = (self.save(best).err(), Some(best.clone()));
            }
            observe(tuning, by_hand);
            if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut tuning = tuner.on_progress(keep).run(self.budget)?;
        failure.map_or(Ok(()), Err)?;

        let mut tuned = Kernel::of_scheduled(built, self.execution)?;
        let mut times = [Duration::MAX; 2];
        for _ in 0..ROUNDS {
            for (kernel, least) in [&mut library, &mut tuned].into_iter().zip(&mut times) {
                *least = kernel.time(inputs, output.view_mut(), CALLS)?.min(*least);
            }
        }
        tuning.first = tuning.first.mul_f64(times[1].div_duration_f64(tuning.best).min(1e6));
        [by_hand, tuning.best] = times;
        let keeps_library = by_hand <= tuning.best;
        self.save(if keeps_library { &nothing } else { &tuning.schedule })?;
        Ok(Tuned { tuning, by_hand, keeps_library })
    }
}
