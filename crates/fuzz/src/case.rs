//! A test case, and its text.

use crate::parse::parse;
use crate::term::Term;
use crate::{Malformed, Result};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

/// A pipeline, its schedule and the calls to make, one statement to a line. The names are those of
/// the Rust API, and a second definition of a function is an update.
///
/// ```
/// let text = "\
/// algorithm:
///   a = input(u8, 1)
///   f(x) = a(x) * 3
///   g(x) = f(x - 1) + f(x + 1)
///   outputs(g)
/// schedule:
///   target(sse41)
///   g.split(x, x, xi, 4, GuardWithIf)
///   f.store_root().compute_at(g, x)
/// calls:
///   call(g = [[-2, 7]].flip(0), a = needed.margin(1), guard = End)
/// ";
/// assert_eq!(text.parse::<oxyhalide_fuzz::Case>().unwrap().to_string(), text);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub(crate) algorithm: Vec<Term>,
    pub(crate) schedule: Vec<Term>,
    pub(crate) calls: Vec<Term>,
}

const HEADINGS: [&str; 3] = ["algorithm:", "schedule:", "calls:"];

impl Case {
    pub(crate) fn sections(&self) -> [&Vec<Term>; 3] {
        [&self.algorithm, &self.schedule, &self.calls]
    }

    pub(crate) fn section_mut(&mut self, index: usize) -> &mut Vec<Term> {
        match index {
            0 => &mut self.algorithm,
            1 => &mut self.schedule,
            _ => &mut self.calls,
        }
    }

    /// Has LLVM compile the loops as lowering wrote them.
    pub fn leave_unoptimized(&mut self) {
        self.schedule.retain(|line| line.head() != "unoptimized");
        self.schedule.insert(0, Term::Apply("unoptimized".into(), Vec::new()));
    }

    /// Traces every function, and has the trace checked too.
    pub fn trace(&mut self) {
        self.schedule.insert(0, Term::Apply("traced".into(), Vec::new()));
    }

    /// Makes each call through the profiler.
    pub fn profile(&mut self) {
        self.schedule.insert(0, Term::Apply("profiled".into(), Vec::new()));
    }

    /// Leaves the schedule to the autoscheduler, with estimates that have nothing to do with the
    /// calls. One case in four keeps its directives, so that only the rest is left to it.
    pub fn autoschedule(&mut self, seed: u64) {
        let mut rng = fastrand::Rng::with_seed(!seed);
        let keeps_directives = rng.u8(..4) == 0;
        self.schedule.retain(|line| keeps_directives || line.head() == "target");
        let mut pick = |choices: &[i32]| Term::Int(choices[rng.usize(..choices.len())].into());
        let sides = [3, 16, 64, 200, 1024, 4000];
        let operands = vec![pick(&[1, 2, 16]), pick(&sides), pick(&sides), pick(&[3, 8, 64])];
        self.schedule.push(Term::Apply("autoschedule".into(), operands));
    }

    /// The case as it was before its last line called the autoscheduler, if that does.
    pub(crate) fn before_autoschedule(&self) -> Option<Case> {
        let mut case = self.clone();
        (case.schedule.pop()?.head() == "autoschedule").then_some(case)
    }

    /// The directives that the schedule uses, its tail strategies and other choices, and its target.
    pub fn directives(&self) -> BTreeSet<String> {
        let is_query = |method: &&str| ["update", "dim", "extent", "min"].contains(method);
        let terms = self.schedule.iter().flat_map(Term::walk);
        let names = terms.filter_map(|term| match term.head() {
            "target" | "unoptimized" | "traced" | "profiled" => Some(term.to_string()),
            choice if choice.starts_with(char::is_uppercase) => Some(choice.into()),
            head => head.strip_prefix('.').filter(|method| !is_query(method)).map(Into::into),
        });
        names.collect()
    }
}

impl FromStr for Case {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Case> {
        let (mut case, mut section) = (Case::default(), 0);
        for line in text.lines().map(str::trim) {
            match HEADINGS.iter().position(|&heading| heading == line) {
                Some(index) => section = index,
                None if line.is_empty() || line.starts_with('#') => {}
                None => case.section_mut(section).push(parse(line)?),
            }
        }
        Ok(case)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (heading, lines) in HEADINGS.iter().zip(self.sections()) {
            writeln!(f, "{heading}")?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}
