//! Searches slices on several threads, and hands their findings back in order.

use super::slices::{Position, cut};
use crate::enumeration::Enumeration;
use crate::exact::Filters;
use crate::sieve::{Engine, Job, Sieve};
use crate::{Counts, Error, Result, text};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

/// Longer slices share more patterns, and shorter ones keep more threads busy.
const SLICE_SECONDS: f64 = 0.15;
const SHORTEST_SLICE_SECONDS: f64 = 0.01;
/// Slices are cut shorter once one has taken this long, as one with many survivors may.
const TOO_LONG: Duration = Duration::from_millis(600);

/// What a slice gave.
pub(super) struct Findings {
    pub counts: Counts,
    pub polynomials: Vec<String>,
    time: Duration,
}

type Task = (Vec<Job>, Sender<Result<Findings>>);

pub(super) struct Workers<'a> {
    enumeration: &'a Enumeration<'a>,
    tasks: Sender<Task>,
    /// The slices in hand, each with the position after it.
    queue: VecDeque<(Receiver<Result<Findings>>, Position)>,
    threads: usize,
    /// The share of their usual length that new slices have.
    pace: f64,
    uncut: Position,
    abandon: &'a AtomicBool,
}

impl Workers<'_> {
    /// Lends `direct` some threads that search from `start`. They keep only a little ahead of it.
    pub fn with<T>(
        enumeration: &Enumeration,
        engine: Engine,
        (start, threads): (Position, usize),
        direct: impl FnOnce(&mut Workers) -> Result<T>,
    ) -> Result<T> {
        let (unit, abandon) = (enumeration.unit, &AtomicBool::new(false));
        let (sieve, filters) =
            (Sieve::new(enumeration, engine), Filters::new(&unit.field, &unit.primes));
        let (tasks, waiting) = channel::<Task>();
        let waiting = Mutex::new(waiting);
        let next = || waiting.lock().ok()?.recv().ok().filter(|_| !abandon.load(Ordering::Relaxed));
        let work = || {
            while let Some((jobs, answer)) = next() {
                // Nobody listens once the search has stopped.
                _ = answer.send(search(&jobs, &sieve, &filters, abandon));
            }
        };
        thread::scope(|scope| {
            let queue = VecDeque::new();
            let mut workers =
                Workers { enumeration, tasks, queue, threads, pace: 1.0, uncut: start, abandon };
            for _ in 0..threads {
                let refuse = |error| Error::Refused(format!("cannot start a thread: {error}"));
                thread::Builder::new().spawn_scoped(scope, work).map_err(refuse)?;
            }
            direct(&mut workers)
        })
    }

    /// The next slice's findings and the position after it, if they come soon enough.
    pub fn next(&mut self, patience: Duration) -> Result<Option<(Findings, Position)>> {
        let seconds =
            (self.pace * SLICE_SECONDS / (self.threads as f64).sqrt()).max(SHORTEST_SLICE_SECONDS);
        let vectors = self.enumeration.unit.vectors.len() as i64;
        while self.queue.len() < 2 * self.threads && self.uncut[0] < vectors {
            let ((jobs, end), (answer, receiver)) =
                (cut(self.enumeration, self.uncut, seconds), channel());
            self.tasks.send((jobs, answer)).expect("the receiver outlives the workers");
            self.queue.push_back((receiver, end));
            self.uncut = end;
        }
        match self.queue.front().map(|(receiver, _)| receiver.recv_timeout(patience)) {
            Some(Ok(findings)) => {
                let findings = findings?;
                let change = TOO_LONG.div_duration_f64(findings.time).clamp(0.5, 1.2);
                self.pace = (self.pace * change).clamp(SHORTEST_SLICE_SECONDS / SLICE_SECONDS, 1.0);
                Ok(self.queue.pop_front().map(|(_, end)| (findings, end)))
            }
            Some(Err(RecvTimeoutError::Disconnected)) => panic!("a worker panicked"),
            _ => Ok(None),
        }
    }
}

impl Drop for Workers<'_> {
    fn drop(&mut self) {
        self.abandon.store(true, Ordering::Relaxed);
    }
}

fn search(
    jobs: &[Job],
    sieve: &Sieve,
    filters: &Filters,
    abandon: &AtomicBool,
) -> Result<Findings> {
    let (mut counts, mut found, start) = (Counts::default(), Vec::new(), Instant::now());
    let inspected = sieve.run(jobs, abandon, &mut |vector, quintic| {
        // Within a residue class, the order of indices is that of `y` and then `x`.
        let order = (vector, [4, 1, 2, 3].map(|k| (quintic[k].y, quintic[k].x)));
        found.extend(filters.apply(&quintic, &mut counts)?.map(|decic| (order, decic)));
        Ok(())
    })?;
    found.sort();
    let polynomials = found.iter().map(|(_, decic)| text::polynomial(decic)).collect();
    Ok(Findings { counts: Counts { inspected, ..counts }, polynomials, time: start.elapsed() })
}
