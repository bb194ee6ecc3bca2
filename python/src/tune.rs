//! The tuner.

use crate::errors::{detached, edited};
use crate::pipeline::Pipeline;
use crate::profile::duration;
use oxyhalide::{Schedule, Tuning};
use pyo3::prelude::*;
use std::ops::ControlFlow;
use std::path::PathBuf;

/// The fields of Python's `Tuning`, in order.
type Progress = (String, f64, f64, usize, usize, f64);

fn progress(tuning: &Tuning) -> Progress {
    let [best, first, elapsed] =
        [tuning.best, tuning.first, tuning.elapsed].map(|time| time.as_secs_f64());
    (tuning.schedule.to_python(), best, first, tuning.tried, tuning.rejected, elapsed)
}

/// Applies the best so far even if `observer` raises or the user interrupts. `file` always holds it.
#[pyfunction]
pub fn tune(
    py: Python<'_>,
    pipeline: &Pipeline,
    target: &str,
    outputs: Vec<Vec<i32>>,
    seconds: f64,
    file: Option<PathBuf>,
    observer: Py<PyAny>,
) -> PyResult<Progress> {
    let (budget, mut raised) = (duration(py, seconds)?, Ok(()));
    let tuning = detached(py, || {
        let target = target.parse()?;
        let earlier = file.iter().find(|file| file.metadata().is_ok_and(|file| file.len() > 0));
        let earlier =
            earlier.map(Schedule::load).transpose()?.filter(|earlier| earlier.suits(&target));
        let (mut saved, mut written) = (None, Ok(()));
        let observe = |tuning: &Tuning| {
            if saved.replace(tuning.schedule.clone()).is_none_or(|old| old != tuning.schedule) {
                written = file.iter().try_for_each(|file| tuning.schedule.save(file));
            }
            raised = Python::attach(|py| {
                py.check_signals().and_then(|()| observer.call1(py, progress(tuning)).map(drop))
            });
            if raised.is_ok() && written.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let tuner =
            outputs.iter().fold(pipeline.0.tune(&target), |tuner, sizes| tuner.output(sizes));
        let tuner = earlier.iter().fold(tuner, |tuner, earlier| tuner.start_from(earlier));
        let tuning = tuner.on_progress(observe).run(budget)?;
        written.map(|()| tuning)
    });
    let outcome = edited(py, || tuning.map(|tuning| progress(&tuning)))?;
    raised.and(outcome)
}

/// Tells whether it was made for this kind of processor.
#[pyfunction]
pub fn apply_schedule(
    py: Python<'_>,
    pipeline: &Pipeline,
    file: PathBuf,
    target: &str,
) -> PyResult<bool> {
    let applied = detached(py, || {
        let (schedule, target) = (Schedule::load(file)?, target.parse()?);
        pipeline.0.apply_schedule(&schedule)?;
        Ok(schedule.suits(&target))
    })?;
    edited(py, || applied)
}
