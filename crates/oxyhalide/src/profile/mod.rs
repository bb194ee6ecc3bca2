//! The profiler: runs other compiles of a kernel, which have probes, and samples them.

mod recorder;
pub(crate) mod table;

pub(crate) use recorder::Recorder;

use crate::compile::{Compiled, Probed};
use crate::{Call, Measurement, Result};
use oxyhalide_codegen::cache::Key;
use oxyhalide_ir::FuncId;
use oxyhalide_lower::Word;
use oxyhalide_runtime::internal::Raw;
use recorder::Samples;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where a call's time and memory go. It prints as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The mean time of a run.
    pub time: Duration,
    /// How many runs were sampled.
    pub runs: u32,
    /// How many samples were taken: about one each millisecond.
    pub samples: usize,
    /// How many threads the call could use.
    pub threads: usize,
    /// As in [`Measurement`].
    pub peak_scratch_bytes: usize,
    /// As in [`Measurement`].
    pub padded_copies: usize,
    /// The functions that are not inlined, each before its readers. Time that none of them has went
    /// on checks, padded copies, allocating at the root and handing work to threads.
    pub funcs: Vec<FuncProfile>,
    /// Of the code that was run.
    pub(crate) key: Key,
    /// The iterations of each surveyed loop in one run.
    pub(crate) trips: Vec<u64>,
}

/// One function's part of a [`Profile`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FuncProfile {
    /// With `$1`, `$2` and so on after it if earlier functions have the same.
    pub name: String,
    /// Its part of a run on the clock, without what it reads.
    pub time: Duration,
    /// The same as a fraction of the run.
    pub share: f64,
    /// How many threads were at work while it was computed, on average.
    pub threads_busy: f64,
    /// Its largest allocation on each thread, added up. An output has none.
    pub peak_bytes: usize,
    /// The values that it computed, over those in the box that its readers need. It is below 1 if
    /// they skip some. It is not known on a GPU, or of an extern stage or a conditional update.
    pub recomputation: Option<f64>,
    /// The functions whose time counts as this one's. They are inlined, share its loops, or are
    /// computed in pieces too small to time.
    pub includes: Vec<String>,
    pub(crate) id: FuncId,
}

impl Call<'_> {
    /// Fills the outputs to count and to warm up, then again and again for about `duration`, and says where
    /// the time went. With no duration, the first run is the only one. The first profile of a kernel compiles it again, with probes.
    ///
    /// ```
    /// use oxyhalide::prelude::*;
    /// use std::time::Duration;
    ///
    /// let x = Var::new("x");
    /// let wave = func("wave", x, sin(cast(Type::F32, x)));
    /// let slope = func("slope", x, wave.at(x + 1) - wave.at(x));
    /// wave.compute_root();
    ///
    /// let (kernel, mut out) = (slope.compile(&Target::host())?, Buffer::<f32>::new([100_000])?);
    /// let profile = kernel.call().output(&mut out).profile(Duration::from_millis(50))?;
    /// println!("{profile}");
    /// assert_eq!(profile.funcs[0].peak_bytes, 4 * 100_001);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn profile(&mut self, duration: Duration) -> Result<Profile> {
        crate::location::here(|| self.profile_into(&self.outputs, duration))
    }

    /// What the target's `profile` asks of every run.
    #[cold]
    #[track_caller]
    pub(crate) fn print_profile(&self, outputs: &[Raw]) -> Result<Measurement> {
        let profile = crate::location::here(|| self.profile_into(outputs, Duration::ZERO))?;
        // A closed stream is no reason to fail the call.
        _ = writeln!(std::io::stderr(), "{profile}");
        Ok(Measurement {
            peak_scratch_bytes: profile.peak_scratch_bytes,
            padded_copies: profile.padded_copies,
        })
    }

    fn profile_into(&self, outputs: &[Raw], duration: Duration) -> Result<Profile> {
        let probed = self.kernel.probed(true)?;
        let (funcs, loops) = (probed.survey.funcs.len(), probed.survey.loops.len());
        let recorder =
            Arc::new(Recorder::new(Word::Trips(loops).index(funcs), self.chosen_device()?));
        let timed = |probed, measure, duration| {
            let twin = self.kernel.with_probes(probed, recorder.clone());
            let call = self.on(&twin);
            let (start, mut runs) = (Instant::now(), 0);
            loop {
                let report = call.run_into(outputs, measure)?;
                runs += 1;
                if start.elapsed() >= duration || runs == u32::MAX {
                    return Ok(Runs { count: runs, total: start.elapsed(), report });
                }
            }
        };
        // The first run of each compile pays for fresh memory, and for a GPU driver's build.
        let (mut runs, mut samples) =
            recorder.sample(funcs, || timed(probed, true, Duration::ZERO))?;
        let totals = recorder.totals();
        if !duration.is_zero() {
            let lighter = self.kernel.probed(false)?;
            timed(lighter, false, Duration::ZERO)?;
            let (later, rest) = recorder.sample(funcs, || timed(lighter, false, duration))?;
            (runs, samples) = (Runs { report: runs.report, ..later }, rest);
        }
        Ok(Profile::new(self.kernel, probed, self.thread_limit()?, &runs, &samples, &totals))
    }
}

struct Runs {
    count: u32,
    total: Duration,
    report: Measurement,
}

impl Profile {
    fn new(
        kernel: &Compiled,
        probed: &Probed,
        threads: usize,
        runs: &Runs,
        samples: &Samples,
        totals: &[u64],
    ) -> Profile {
        let (facts, time) = (&probed.survey.funcs, runs.total / runs.count);
        let total = |word: Word| totals[word.index(facts.len())];
        let name = |id: &FuncId| kernel.exported.program.func(*id).name.clone();
        let ratio = |a: f64, b: f64| (a > 0.0 && b > 0.0).then(|| a / b);
        let func = |id: FuncId| {
            let (seconds, weighted) = samples.funcs[id.index()];
            let share = ratio(seconds, samples.seconds).unwrap_or(0.0);
            FuncProfile {
                name: name(&id),
                time: time.mul_f64(share),
                share,
                threads_busy: ratio(weighted, seconds).unwrap_or(0.0),
                peak_bytes: total(Word::Bytes(id)) as usize,
                recomputation: ratio(
                    total(Word::Computed(id)) as f64,
                    total(Word::Needed(id)) as f64,
                ),
                includes: facts[id.index()].includes.iter().map(name).collect(),
                id,
            }
        };
        let stored = (0..facts.len() as u32).map(FuncId).filter(|id| !facts[id.index()].is_inlined);
        Profile {
            time,
            runs: runs.count,
            samples: samples.count,
            threads,
            peak_scratch_bytes: runs.report.peak_scratch_bytes,
            padded_copies: runs.report.padded_copies,
            funcs: stored.map(func).collect(),
            key: probed.key,
            trips: totals[Word::Trips(0).index(facts.len())..].to_vec(),
        }
    }
}
