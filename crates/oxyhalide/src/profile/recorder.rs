//! The records that probed code keeps, one for each thread, and the thread that samples them.

use crate::shared::{lock, next_id};
use crate::{Device, Error, ErrorKind, Result};
use oxyhalide_runtime::internal::HostError;
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// Words on each side of a record, so that no two threads write to one cache line.
const MARGIN: usize = 16;
/// Between samples, in microseconds. It varies so as not to keep step with a pipeline's own rhythm.
const INTERVALS: [u64; 7] = [610, 1370, 830, 1130, 470, 1510, 1070];

pub(crate) struct Recorder {
    id: u64,
    words: usize,
    records: Mutex<Vec<(ThreadId, Box<[AtomicU64]>)>>,
    device: Option<Device>,
}

/// Seconds on the clock, which the threads that were at work share equally.
pub(super) struct Samples {
    pub count: usize,
    pub seconds: f64,
    /// For each function: its seconds, and the same weighted by the threads at work.
    pub funcs: Vec<(f64, f64)>,
}

impl Recorder {
    pub(super) fn new(words: usize, device: Option<Device>) -> Recorder {
        Recorder { id: next_id(), words, records: Mutex::default(), device }
    }

    /// The address of this thread's record, which lasts as long as the recorder.
    pub fn record(&self) -> u64 {
        thread_local!(static LATEST: Cell<(u64, u64)> = const { Cell::new((0, 0)) });
        if LATEST.get().0 != self.id {
            let (mut records, thread) = (lock(&self.records), thread::current().id());
            let place = records.iter().position(|own| own.0 == thread).unwrap_or(records.len());
            if place == records.len() {
                let zeros = (0..self.words + 2 * MARGIN).map(|_| AtomicU64::new(0));
                records.push((thread, zeros.collect()));
            }
            let address = records[place].1[MARGIN..].as_ptr().expose_provenance();
            LATEST.set((self.id, address as u64));
        }
        LATEST.get().1
    }

    pub fn wait_for_device(&self) -> Result<u64, HostError> {
        self.device.iter().try_for_each(Device::wait)?;
        Ok(0)
    }

    /// Each word, summed over the threads.
    pub(super) fn totals(&self) -> Vec<u64> {
        let records = lock(&self.records);
        let each = |word: usize| records.iter().map(move |own| own.1[MARGIN + word].load(Relaxed));
        (0..self.words).map(|word| each(word).fold(0, u64::wrapping_add)).collect()
    }

    /// Looks at what each thread is computing for as long as `work` runs.
    pub(super) fn sample<T>(
        &self,
        funcs: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Samples)> {
        /// Ends the sampling even if `work` panics.
        struct Stop<'a>(&'a AtomicBool, thread::Thread);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Relaxed);
                self.1.unpark();
            }
        }
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            let builder = thread::Builder::new().name("oxyhalide-sampler".into());
            let sampler = builder.spawn_scoped(scope, || self.watch(funcs, &is_done));
            let sampler = sampler.map_err(|error| {
                Error::new(ErrorKind::Allocation, format!("cannot start the profiler: {error}"))
                    .help("raise the limit on threads")
            })?;
            let stop = Stop(&is_done, sampler.thread().clone());
            let outcome = work();
            drop(stop);
            Ok((outcome?, sampler.join().expect("sampling does not panic")))
        })
    }

    fn watch(&self, funcs: usize, is_done: &AtomicBool) -> Samples {
        let mut samples = Samples { count: 0, seconds: 0.0, funcs: vec![(0.0, 0.0); funcs] };
        let (mut last, mut busy) = (Instant::now(), Vec::new());
        loop {
            thread::park_timeout(Duration::from_micros(INTERVALS[samples.count % INTERVALS.len()]));
            if is_done.load(Relaxed) {
                return samples;
            }
            busy.clear();
            let current = |own: &(_, Box<[AtomicU64]>)| own.1[MARGIN].load(Relaxed).checked_sub(1);
            busy.extend(lock(&self.records).iter().filter_map(current));
            // A busy machine wakes this thread late, so a sample stands for the whole wait.
            let waited = std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64();
            for &func in &busy {
                let (seconds, weighted) = &mut samples.funcs[func as usize];
                *seconds += waited / busy.len() as f64;
                *weighted += waited;
            }
            (samples.count, samples.seconds) = (samples.count + 1, samples.seconds + waited);
        }
    }
}
