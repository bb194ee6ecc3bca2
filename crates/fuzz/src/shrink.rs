//! Cuts a failing case down to one that is short enough to read.

use crate::term::{LIST, Term};
use crate::{Case, Verdict, Worker};
use std::io;
use std::time::{Duration, Instant};

/// The smallest case found within `patience` that fails in the same way, and its verdict.
pub fn shrink(
    worker: &mut Worker,
    case: Case,
    verdict: Verdict,
    patience: Duration,
) -> io::Result<(Case, Verdict)> {
    let mut shrinker = Shrinker { worker, case, verdict, deadline: Instant::now() + patience };
    shrinker.try_edit(Case::leave_unoptimized)?;
    loop {
        let before = shrinker.case.clone();
        shrinker.remove_lines()?;
        shrinker.bypass_functions()?;
        shrinker.simplify_terms()?;
        if shrinker.case == before {
            shrinker.deadline = Instant::now() + patience;
            shrinker.try_edit(|case| case.schedule.retain(|line| line.head() != "unoptimized"))?;
            return Ok((shrinker.case, shrinker.verdict));
        }
    }
}

struct Shrinker<'a> {
    worker: &'a mut Worker,
    case: Case,
    verdict: Verdict,
    deadline: Instant,
}

impl Shrinker<'_> {
    /// Keeps the edit if the case still fails.
    fn try_edit(&mut self, edit: impl FnOnce(&mut Case)) -> io::Result<bool> {
        let mut candidate = self.case.clone();
        edit(&mut candidate);
        if candidate == self.case || Instant::now() > self.deadline {
            return Ok(false);
        }
        let verdict = self.worker.check(&candidate)?;
        let still_fails = verdict.kind() == self.verdict.kind();
        if still_fails {
            (self.case, self.verdict) = (candidate, verdict);
        }
        Ok(still_fails)
    }

    fn remove_lines(&mut self) -> io::Result<()> {
        self.try_edit(|case| case.schedule.retain(|line| !line.head().starts_with(['.', '='])))?;
        for section in (0..3).rev() {
            for line in (0..self.case.sections()[section].len()).rev() {
                if self.case.sections()[section][line].head() != "unoptimized" {
                    self.try_edit(|case| drop(case.section_mut(section).remove(line)))?;
                }
            }
        }
        Ok(())
    }

    /// Makes an earlier function the output.
    fn bypass_functions(&mut self) -> io::Result<()> {
        let definitions = self.case.algorithm.iter().filter(|line| line.head() == "=");
        let defined = definitions.map(|line| &line.operands()[0]);
        let mut funcs: Vec<String> = defined
            .filter(|left| matches!(left, Term::Apply(..)))
            .map(|f| f.head().into())
            .collect();
        funcs.dedup();
        let Some((last, earlier)) = funcs.split_last() else { return Ok(()) };
        for func in earlier {
            let is_kept = self.try_edit(|case| {
                let mentions = |line: &Term| line.walk().iter().any(|term| term.head() == last);
                case.algorithm.retain(|line| line.head() == "outputs" || !mentions(line));
                case.schedule.retain(|line| !mentions(line));
                case.algorithm
                    .iter_mut()
                    .chain(&mut case.calls)
                    .for_each(|l| rename(l, last, func));
            })?;
            if is_kept {
                break;
            }
        }
        Ok(())
    }

    fn simplify_terms(&mut self) -> io::Result<()> {
        for section in [0, 2, 1] {
            for line in (0..self.case.sections()[section].len()).rev() {
                let mut place = 0;
                'places: while let Some(&term) =
                    self.case.sections()[section][line].walk().get(place)
                {
                    for simpler in simpler_than(term, place > 0) {
                        let edit = |case: &mut Case| {
                            replace(&mut case.section_mut(section)[line], place, simpler);
                        };
                        if self.try_edit(edit)? {
                            continue 'places;
                        }
                    }
                    place += 1;
                }
            }
        }
        Ok(())
    }
}

/// Each is smaller in size, or as large with a smaller number, so shrinking ends.
fn simpler_than(term: &Term, is_inner: bool) -> Vec<Term> {
    match term {
        Term::Int(number) => {
            let mut smaller = vec![0, 1, number / 2, number - number.signum()];
            smaller.retain(|smaller| smaller.abs() < number.abs());
            smaller.dedup();
            smaller.into_iter().map(Term::Int).collect()
        }
        Term::Float(_) => vec![Term::Int(1)],
        Term::Name(_) => Vec::new(),
        Term::Apply(head, _) if head == "=" => Vec::new(),
        Term::Apply(head, operands) => {
            let is_method = head.starts_with('.');
            let mut simpler = Vec::new();
            if is_method {
                simpler.push(operands[0].clone());
            } else if is_inner {
                simpler.push(Term::Int(1));
                simpler.extend(operands.iter().cloned());
            }
            if is_method || [LIST, "call", "outputs", "target", "rdom"].contains(&head.as_str()) {
                for gone in (usize::from(is_method)..operands.len()).rev() {
                    let kept = [&operands[..gone], &operands[gone + 1..]].concat();
                    simpler.push(Term::Apply(head.clone(), kept));
                }
            }
            simpler
        }
    }
}

/// `place` counts as [`Term::walk`] does.
fn replace(term: &mut Term, mut place: usize, new: Term) {
    let (Term::Apply(_, operands), 1..) = (&mut *term, place) else { return *term = new };
    for operand in operands {
        let size = operand.walk().len();
        if place <= size {
            return replace(operand, place - 1, new);
        }
        place -= size;
    }
}

fn rename(term: &mut Term, old: &str, new: &str) {
    match term {
        Term::Name(name) if name == old => *name = new.into(),
        Term::Apply(_, operands) => operands.iter_mut().for_each(|term| rename(term, old, new)),
        _ => {}
    }
}
