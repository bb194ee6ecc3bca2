//! Automatic schedules. `docs/autoscheduler.md` is their manual.

mod facts;
mod file;
mod processor;
mod session;
mod tune;

pub use tune::{Tuner, Tuning};

use crate::location::here;
use crate::{Pipeline, Result, Target};
use facts::Sizes;
use oxyhalide_autosched::Variation;
use oxyhalide_autosched::print::{Language, print};
use oxyhalide_autosched::script::Script;
use session::Session;
use std::fmt;

/// The directives that [`Pipeline::autoschedule`] or [`Pipeline::tune`] chose, with their reasons.
///
/// It can be printed as source, saved, and applied to another copy of the same pipeline.
#[derive(Clone, PartialEq, Eq)]
pub struct Schedule {
    script: Script,
    processor: String,
}

impl Pipeline {
    /// Schedules every function that has no schedule yet, for `target` and
    /// [`thread_count`](crate::thread_count) threads, and returns what it did.
    ///
    /// Estimates of sizes and parameters help it to choose, but the result is right at every size.
    /// A pipeline takes one automatic, tuned or saved schedule, and refuses a second.
    ///
    /// ```
    /// use oxyhalide::prelude::*;
    ///
    /// let [x, y] = vars(["x", "y"]);
    /// let src = ImageParam::new("src", Type::F32, 2);
    /// let row = func("row", (x, y), src.at((x, y)) + src.at((x + 1, y)) + src.at((x + 2, y)));
    /// let out = func("out", (x, y), row.at((x, y)) + row.at((x, y + 1)) + row.at((x, y + 2)));
    /// out.set_estimates([(0, 1920), (0, 1080)]);
    ///
    /// let schedule = Pipeline::new(&out).autoschedule(&Target::host())?;
    /// assert!(schedule.to_rust().contains(".parallel("));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn autoschedule(&self, target: &Target) -> Result<Schedule> {
        self.autoschedule_for_threads(target, 0)
    }

    /// As [`autoschedule`](Self::autoschedule), for calls on this many threads. 0 is the default.
    #[track_caller]
    pub fn autoschedule_for_threads(&self, target: &Target, threads: usize) -> Result<Schedule> {
        here(|| {
            let mut session = Session::new(self)?;
            let schedule =
                session.schedule(target, threads, &Sizes::default(), &Variation::default())?;
            session.commit(&schedule);
            Ok(schedule)
        })
    }

    /// Not stable. The schedule that does nothing, to record that a written one is the best.
    #[doc(hidden)]
    #[track_caller]
    pub fn empty_schedule(&self, target: &Target) -> Result<Schedule> {
        here(|| {
            Ok(Schedule { script: Session::new(self)?.blank(), processor: processor::kind(target) })
        })
    }

    /// Applies a schedule that was made for a pipeline with the same functions. If any directive is
    /// refused, none is applied.
    #[track_caller]
    pub fn apply_schedule(&self, schedule: &Schedule) -> Result<()> {
        here(|| {
            let mut session = Session::new(self)?;
            session.replay(&schedule.script)?;
            session.commit(schedule);
            Ok(())
        })
    }
}

impl Schedule {
    /// Rust statements that do the same to an unscheduled `pipeline`, with the reasons as comments.
    /// An input that they pack must be in a variable of its own name.
    pub fn to_rust(&self) -> String {
        print(&self.script, Language::Rust)
    }

    /// As [`to_rust`](Self::to_rust), for Python with the package imported as `hl`.
    pub fn to_python(&self) -> String {
        print(&self.script, Language::Python)
    }

    /// Whether it has no directives.
    pub fn is_empty(&self) -> bool {
        self.script.steps.is_empty()
    }

    /// The kind of processor that it was made for: its instructions, its caches, and any GPU.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// Whether it was made for the kind of processor that `target` is on this machine. On any other
    /// it gives the same results, but may be slower.
    pub fn suits(&self, target: &Target) -> bool {
        self.processor == processor::kind(target)
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "// For {}.\n{}", self.processor.escape_debug(), self.to_rust())
    }
}
