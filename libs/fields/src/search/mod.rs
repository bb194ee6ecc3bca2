//! Searches a unit, and keeps its result and its checkpoint.

mod checkpoint;
mod original;
mod slices;
mod workers;

use crate::enumeration::Enumeration;
use crate::result::Summary;
use crate::sieve::Engine;
use crate::{Counts, Error, Result, Unit};
use checkpoint::State;
use oxyhalide_runtime::MAX_THREADS;
use oxyhalide_runtime::device::Device;
use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use workers::Workers;

/// The longest that the watcher goes without a call.
const PATIENCE: Duration = Duration::from_millis(100);

/// A search of one unit, ready to run.
#[must_use = "nothing is searched until `run`"]
pub struct Search<'a> {
    unit: &'a Unit,
    result: PathBuf,
    checkpoint: Option<(PathBuf, Duration)>,
    threads: NonZeroUsize,
    engine: Engine,
}

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// From 0 to 1. It never falls, but does not rise evenly.
    pub fraction: f64,
    /// Over this run and any before it.
    pub counts: Counts,
    /// The checkpoints that this run has saved.
    pub saves: u64,
}

/// How a run of a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The result is complete.
    Finished(Counts),
    /// The checkpoint is of a finished search, so nothing was searched. The result is complete.
    AlreadyFinished(Counts),
    /// The watcher stopped it. Any checkpoint is up to date.
    Stopped,
}

impl<'a> Search<'a> {
    /// A search on one thread that writes `result`, in the format of GetDecics.
    pub fn new(unit: &'a Unit, result: impl Into<PathBuf>) -> Search<'a> {
        let (result, engine) = (result.into(), Engine::default());
        Search { unit, result, checkpoint: None, threads: NonZeroUsize::MIN, engine }
    }

    /// The result is the same for any number. At most 256 are used.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Search { threads, ..self }
    }

    /// Runs the kernels on a GPU. Opening one needs the `gpu` feature of `oxyhalide-runtime`.
    pub fn device(self, device: Device) -> Self {
        Search { engine: Engine { device: Some(device) }, ..self }
    }

    /// Resumes from `file` if it exists, and saves to it once in each `period` and on stopping.
    ///
    /// It may be a checkpoint of GetDecics, if the result is the one that GetDecics was writing.
    pub fn checkpoint(self, file: impl Into<PathBuf>, period: Duration) -> Self {
        Search { checkpoint: Some((file.into(), period)), ..self }
    }

    /// Searches, and calls `watch` about ten times a second or more. While `watch` has not
    /// returned, the threads finish their slices and then wait.
    pub fn run(&self, mut watch: impl FnMut(&Progress) -> ControlFlow<()>) -> Result<Outcome> {
        self.check_paths()?;
        let (enumeration, started) = (Enumeration::new(self.unit), Instant::now());
        let mut state = match &self.checkpoint {
            Some((path, _)) if path.exists() => State::load(path, &self.result, &enumeration)?,
            _ => State::new(&enumeration),
        };
        if self.is_finished(&state) {
            self.write_result(&state)?;
            return Ok(Outcome::AlreadyFinished(state.counts));
        }
        // A file that cannot be written should show now, not hours from now.
        let opened = File::options().append(true).create(true).open(&self.result);
        opened.map_err(Error::file(&self.result, "write"))?;
        let (earlier, mut saves, mut last_save) = (state.milliseconds, self.save(&state)?, started);

        let threads = self.threads.get().min(MAX_THREADS);
        Workers::with(&enumeration, self.engine, (state.next, threads), |workers| {
            loop {
                if let Some((findings, next)) = workers.next(PATIENCE)? {
                    state.counts.add(findings.counts);
                    state.polynomials.extend(findings.polynomials);
                    state.next = next;
                }
                let fraction = slices::fraction(&enumeration, state.next);
                let is_stopped =
                    watch(&Progress { fraction, counts: state.counts, saves }).is_break();
                state.milliseconds = earlier + started.elapsed().as_millis() as u64;
                if is_stopped || self.is_finished(&state) {
                    return Ok(());
                }
                if self
                    .checkpoint
                    .as_ref()
                    .is_some_and(|(_, period)| last_save.elapsed() >= *period)
                {
                    last_save = Instant::now();
                    saves += self.save(&state)?;
                }
            }
        })?;
        self.save(&state)?;
        Ok(if self.is_finished(&state) {
            Outcome::Finished(state.counts)
        } else {
            Outcome::Stopped
        })
    }

    fn is_finished(&self, state: &State) -> bool {
        state.next[0] >= self.unit.vectors.len() as i64
    }

    /// Brings the files up to date, and counts the checkpoints written.
    fn save(&self, state: &State) -> Result<u64> {
        if let Some((path, _)) = &self.checkpoint {
            state.save(path)?;
        }
        // With no checkpoint to make it again from, an old result stays until there is a new one.
        if self.is_finished(state) || (self.checkpoint.is_some() && self.result.is_file()) {
            self.write_result(state)?;
        }
        Ok(self.checkpoint.is_some().into())
    }

    fn write_result(&self, state: &State) -> Result<()> {
        let mut text: String = state.polynomials.iter().flat_map(|line| [line, "\n"]).collect();
        if self.is_finished(state) {
            text +=
                &Summary { counts: state.counts, seconds: state.milliseconds / 1000 }.to_string();
        }
        if self.result.is_file() && fs::read(&self.result).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        fs::write(&self.result, text).map_err(Error::file(&self.result, "write"))
    }

    fn check_paths(&self) -> Result<()> {
        let mut files =
            vec![("unit", resolved(&self.unit.path)), ("result", resolved(&self.result))];
        files.extend(self.checkpoint.as_ref().map(|(path, _)| ("checkpoint", resolved(path))));
        for (at, (role, path)) in files.iter().enumerate() {
            if let Some((other, _)) = files[..at].iter().find(|earlier| earlier.1 == *path) {
                let path = path.display();
                return Err(Error::Refused(format!(
                    "{path}: the {role} would overwrite the {other}"
                )));
            }
        }
        Ok(())
    }
}

/// A path without links, even if its file does not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or(path)
}

#[cfg(test)]
mod tests;
