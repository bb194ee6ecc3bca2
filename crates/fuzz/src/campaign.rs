//! Checks a range of seeds, and counts what happened.

use crate::{Case, Place, Verdict, Worker, generate_for, shrink};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

/// A run over many seeds.
pub struct Campaign {
    /// The `oxy-fuzz` binary.
    pub program: PathBuf,
    /// Where the cases run.
    pub place: Place,
    /// Whether the autoscheduler makes the schedules.
    pub automatic: bool,
    /// One case is made from each.
    pub seeds: Range<u64>,
    /// How many cases are checked at once.
    pub jobs: usize,
    /// No case is started after this.
    pub time_limit: Option<Duration>,
    /// How many failures of each kind are shrunk.
    pub shrunk_per_kind: usize,
    /// LLVM optimises the cases whose seeds are multiples of this. The rest take far less time.
    pub optimized_every: u64,
}

const TRACED_EVERY: u64 = 11;
const PROFILED_EVERY: u64 = 13;
const SHRINKING_TIME: Duration = Duration::from_secs(30);

/// A case that shows a fault.
pub struct Failure {
    /// What [`generate_for`] made it from.
    pub seed: u64,
    /// What went wrong.
    pub verdict: Verdict,
    /// What is left of the case after shrinking, if it was shrunk.
    pub shrunk: Option<Case>,
}

/// What a campaign found.
#[derive(Default)]
pub struct Tally {
    /// The seeds that were checked.
    pub seeds: Range<u64>,
    /// The cases in which every call that could be made matched the evaluator.
    pub passed: usize,
    /// How many calls those made.
    pub calls: usize,
    /// For each directive, how many of those cases used it.
    pub directives: BTreeMap<String, usize>,
    /// For each reason, how many cases were refused, and the seed of one.
    pub refusals: BTreeMap<String, (usize, u64)>,
    /// The rest.
    pub failures: Vec<Failure>,
}

impl Campaign {
    /// Calls `on_failure` as each is found.
    pub fn run(&self, on_failure: impl Fn(&Failure) + Sync) -> io::Result<Tally> {
        let seeds = self.seeds.start..self.seeds.start;
        let (tally, started) = (Mutex::new(Tally { seeds, ..Tally::default() }), Instant::now());
        let locked = || tally.lock().expect("no job panics while it counts");
        let next_seed = || {
            let done = &mut locked().seeds;
            let in_time = self.time_limit.is_none_or(|limit| started.elapsed() < limit);
            (in_time && done.end < self.seeds.end).then(|| (done.end, done.end += 1).0)
        };
        let job = || -> io::Result<()> {
            let mut worker = Worker::new(&self.program, self.place)?;
            while let Some(seed) = next_seed() {
                let mut case = generate_for(seed, self.place.gpu());
                if self.automatic {
                    case.autoschedule(seed);
                }
                if !seed.is_multiple_of(self.optimized_every) {
                    case.leave_unoptimized();
                }
                if self.place == Place::Cpu && seed.is_multiple_of(TRACED_EVERY) {
                    case.trace();
                }
                if self.place == Place::Cpu && seed.is_multiple_of(PROFILED_EVERY) {
                    case.profile();
                }
                if self.place == Place::Oclgrind {
                    // The first call is by far the largest.
                    case.calls.remove(0);
                }
                let verdict = worker.check(&case)?;
                if !matches!(verdict, Verdict::Failed(_)) {
                    locked().count(seed, &case, verdict);
                    continue;
                }
                let is_alike = |other: &&Failure| other.verdict.kind() == verdict.kind();
                let alike = locked().failures.iter().filter(is_alike).count();
                let mut failure = Failure { seed, verdict: verdict.clone(), shrunk: None };
                if alike < self.shrunk_per_kind {
                    let (case, verdict) = shrink(&mut worker, case, verdict, SHRINKING_TIME)?;
                    failure = Failure { seed, verdict, shrunk: Some(case) };
                }
                on_failure(&failure);
                locked().failures.push(failure);
            }
            Ok(())
        };
        thread::scope(|scope| {
            let jobs: Vec<_> = (0..self.jobs).map(|_| scope.spawn(job)).collect();
            jobs.into_iter().try_for_each(|job| job.join().expect("the generator does not panic"))
        })?;
        Ok(std::mem::take(&mut locked()))
    }
}

impl Tally {
    /// How many cases were refused.
    pub fn refused(&self) -> usize {
        self.refusals.values().map(|(count, _)| count).sum()
    }

    fn count(&mut self, seed: u64, case: &Case, verdict: Verdict) {
        if let Verdict::Refused(reason) = verdict.kind() {
            self.refusals.entry(reason).or_insert((0, seed)).0 += 1;
        }
        let Verdict::Passed(calls) = verdict else { return };
        self.passed += 1;
        self.calls += calls;
        for directive in case.directives() {
            *self.directives.entry(directive).or_default() += 1;
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "# seed {}: {:?}", self.seed, self.verdict)?;
        self.shrunk.iter().try_for_each(|case| write!(f, "\n{case}"))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let used = self.directives.iter().map(|(name, count)| format!("{name} {count}"));
        writeln!(f, "passing cases that used: {}", used.collect::<Vec<_>>().join(", "))?;
        for (reason, (count, seed)) in &self.refusals {
            writeln!(f, "refused {count}, such as seed {seed}: {reason}")?;
        }
        let Tally { seeds, passed, calls, .. } = self;
        let (refused, failed) = (self.refused(), self.failures.len());
        write!(
            f,
            "seeds {seeds:?}: {passed} passed ({calls} calls), {refused} refused, {failed} failed"
        )
    }
}
