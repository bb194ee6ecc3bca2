//! Finds a faster schedule by running candidates on real inputs.

mod timing;

use super::facts::Sizes;
use super::{Schedule, Session};
use crate::error::{count, refuse};
use crate::location::here;
use crate::{AnyView, Device, Expr, ImageParam, Param, Pipeline, Result, Target};
use oxyhalide_autosched::Variation;
use rustc_hash::FxHashSet;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// After this many variations in a row have given nothing new, there is nothing left to try.
const MAX_REPEATS: u32 = 300;

type Observer<'a> = Box<dyn FnMut(&Tuning) -> ControlFlow<()> + 'a>;

/// The arguments for [`Pipeline::tune`]. A parameter or input that is not given here has the value
/// last `set` on it.
#[must_use = "a tuner does nothing until it is run"]
pub struct Tuner<'a> {
    pipeline: &'a Pipeline,
    target: Target,
    params: Vec<(Param, Expr)>,
    inputs: Vec<(ImageParam, AnyView<'a>)>,
    outputs: Vec<Vec<(i32, i32)>>,
    threads: usize,
    device: Option<Device>,
    start: Option<Schedule>,
    observer: Observer<'a>,
}

/// How far tuning has got.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The fastest so far.
    pub schedule: Schedule,
    /// Its quickest call.
    pub best: Duration,
    /// That of the schedule that tuning began with.
    pub first: Duration,
    /// How many schedules have been run, that one included.
    pub tried: usize,
    /// How many of them failed, or gave other bits than that one. None of those is ever chosen.
    pub rejected: usize,
    /// The time since tuning began.
    pub elapsed: Duration,
}

impl Pipeline {
    /// Starts to describe a call on which to time schedules. [`Tuner::run`] then applies the fastest.
    ///
    /// ```
    /// use oxyhalide::prelude::*;
    /// use std::time::Duration;
    ///
    /// let x = Var::new("x");
    /// let src = ImageParam::new("src", Type::F32, 1);
    /// let pipeline = Pipeline::new(func("out", x, sqrt(src.at(x)) + sqrt(src.at(x + 1))));
    ///
    /// let sound = Buffer::<f32>::new([48_001])?;
    /// let tuner = pipeline.tune(&Target::host()).input(&src, &sound).output([48_000]);
    /// let tuning = tuner.run(Duration::from_millis(200))?;
    /// assert!(tuning.best <= tuning.first);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tune(&self, target: &Target) -> Tuner<'_> {
        let (params, inputs, outputs, threads, device, start) = Default::default();
        let (target, observer) = (target.clone(), Box::new(|_: &Tuning| ControlFlow::Continue(())));
        Tuner { pipeline: self, target, params, inputs, outputs, threads, device, start, observer }
    }
}

impl<'a> Tuner<'a> {
    /// Gives a parameter its value.
    pub fn param(mut self, param: &Param, value: impl Into<Expr>) -> Self {
        self.params.push((param.clone(), value.into()));
        self
    }

    /// Gives an input its buffer.
    pub fn input(mut self, input: &ImageParam, buffer: impl Into<AnyView<'a>>) -> Self {
        self.inputs.push((input.clone(), buffer.into()));
        self
    }

    /// Gives the next output function its extents. Its mins are 0.
    pub fn output(mut self, extents: impl AsRef<[i32]>) -> Self {
        self.outputs.push(extents.as_ref().iter().map(|&extent| (0, extent)).collect());
        self
    }

    /// As [`Call::threads`](crate::Call::threads).
    pub fn threads(self, count: usize) -> Self {
        Tuner { threads: count, ..self }
    }

    /// As [`Call::device`](crate::Call::device).
    pub fn device(self, device: &Device) -> Self {
        Tuner { device: Some(*device), ..self }
    }

    /// Begins with this schedule, in place of the one that [`Pipeline::autoschedule`] would give.
    pub fn start_from(self, schedule: &Schedule) -> Self {
        Tuner { start: Some(schedule.clone()), ..self }
    }

    /// Calls `observer` after each schedule has been timed. If it breaks, tuning ends early.
    pub fn on_progress(self, observer: impl FnMut(&Tuning) -> ControlFlow<()> + 'a) -> Self {
        Tuner { observer: Box::new(observer), ..self }
    }

    /// Tries schedules until `budget` is spent, and applies the fastest. The first is always timed,
    /// and another replaces it only by winning several rounds against it.
    #[track_caller]
    pub fn run(mut self, budget: Duration) -> Result<Tuning> {
        here(|| {
            let (began, sizes) = (Instant::now(), self.sizes()?);
            let (mut session, target) = (Session::new(self.pipeline)?, self.target.clone());
            let schedule = match self.start.take() {
                Some(start) => session.replay(&start.script).map(|()| start)?,
                None => session.schedule(
                    &target,
                    self.threads,
                    &Sizes::default(),
                    &Variation::default(),
                )?,
            };
            let mut champion = self.pipeline.compile(&target)?;
            let expected = self.results(&champion)?;
            let mut scratch = self.results(&champion)?;
            let first = self.round(&champion, &mut scratch)?;
            let mut seen: FxHashSet<_> = [schedule.script.effect()].into_iter().collect();
            let mut tuning = Tuning {
                schedule,
                best: first,
                first,
                tried: 1,
                rejected: 0,
                elapsed: began.elapsed(),
            };

            let (mut base, mut variation, mut repeats) =
                (Variation::default(), Variation::default(), 0);
            let mut goes_on = (self.observer)(&tuning).is_continue();
            for seed in 0.. {
                if !goes_on || began.elapsed() >= budget || repeats >= MAX_REPEATS {
                    break;
                }
                session.undo();
                let schedule = session.schedule(&target, self.threads, &sizes, &variation)?;
                repeats += 1;
                if seen.insert(schedule.script.effect()) {
                    match self.checked(&expected) {
                        None => tuning.rejected += 1,
                        Some(kernel) => {
                            if let Some(gain) =
                                self.duel(&kernel, &champion, &mut scratch, &mut tuning)?
                            {
                                let best = tuning.best.mul_f64(gain);
                                (champion, base, tuning.schedule, tuning.best) =
                                    (kernel, variation, schedule, best);
                            }
                        }
                    }
                    (tuning.tried, tuning.elapsed) = (tuning.tried + 1, began.elapsed());
                    goes_on = (self.observer)(&tuning).is_continue();
                    (variation, repeats) = (base.clone(), 0);
                }
                variation = variation.nearby(seed, &tuning.schedule.script);
            }
            session.undo();
            session.replay(&tuning.schedule.script)?;
            session.commit(&tuning.schedule);
            Ok(Tuning { elapsed: began.elapsed(), ..tuning })
        })
    }

    fn sizes(&self) -> Result<Sizes> {
        let (mut sizes, outputs) = (Sizes::default(), self.pipeline.outputs());
        if self.target.is_evaluator() {
            refuse!(Target, "the evaluator ignores schedules, so there is nothing to tune"; "tune for another target");
        }
        if outputs.len() != self.outputs.len() {
            refuse!(Argument, "the pipeline has {}, but the tuner was given extents for {}",
                count(outputs.len(), "output"), self.outputs.len(); "call `output` once for each");
        }
        let (params, images) = self.pipeline.arguments()?;
        sizes.params.extend(params.iter().filter_map(|param| Some((param.id(), param.bits()?))));
        for (param, value) in &self.params {
            sizes.params.insert(param.id(), param.bits_of(value.clone())?);
        }
        let region = |dims: &[crate::Dim]| dims.iter().map(|dim| (dim.min, dim.extent)).collect();
        sizes.regions.extend(
            images.iter().filter_map(|image| Some((image.id(), region(image.get()?.dims())))),
        );
        sizes
            .regions
            .extend(self.inputs.iter().map(|(image, buffer)| (image.id(), region(buffer.dims()))));
        sizes.regions.extend(outputs.iter().map(crate::Func::id).zip(self.outputs.iter().cloned()));
        Ok(sizes)
    }
}
