//! Carries a function's adjoint back through its definitions.

use super::regions::Regions;
use super::replay::Replay;
use super::terms::{self, Counter, Space, Term};
use super::{Pending, chain, push_update};
use crate::expr::{Callee, Kind, Uses};
use crate::func::Definition;
use crate::schedule::Fold;
use crate::{Expr, Func, Result, eq, select};

/// One stage, with what is known when its turn comes.
pub(super) struct Step<'a> {
    pub func: &'a Func,
    /// Has no `undef`.
    pub stage: Definition,
    /// The adjoint of the values that it leaves.
    pub after: &'a Func,
    /// For each dimension, the points that matter after it.
    pub region: Vec<Counter>,
}

/// Hands `pending` the terms for all that `func` reads. Returns the adjoint after each stage.
pub(super) fn backwards(
    func: &Func,
    finished: &Func,
    regions: &mut Regions,
    pending: &mut Pending,
) -> Result<Vec<Func>> {
    let stages = func.definitions();
    let (mut adjoints, mut snapshots) = (vec![finished.clone()], Vec::new());
    for (index, stage) in stages.iter().enumerate().rev() {
        let after = &adjoints[adjoints.len() - 1].clone();
        let region = regions.after(func, index)?;
        let step = Step { func, stage: without_undef(func, stage), after, region };
        if index == 0 {
            pending.add(&step.space(), step.reads(&stage.values));
        } else if let Some(added) = Fold::of(&stage.detach(func)).and_then(Fold::into_float_terms) {
            pending.add(&step.space(), step.reads(&added));
            adjoints.push(after.clone());
        } else {
            take_snapshots(func, &stages[..index], &mut snapshots)?;
            let before = &snapshots[index - 1];
            let terms = match (&stage.domain, &stage.predicate) {
                (None, None) => step.overwrite(before, pending),
                _ => Replay::new(&step, regions.after(func, index - 1)?).run(before, pending)?,
            };
            adjoints.push(terms::define(after.name(), func.vars(), func.types(), terms)?);
        }
    }
    adjoints.reverse();
    Ok(adjoints)
}

impl Step<'_> {
    pub fn pure_counters(&self) -> Vec<Counter> {
        let dims = self.stage.pure_dims(self.func.vars());
        dims.into_iter().map(|dim| self.region[dim].clone()).collect()
    }

    fn space(&self) -> std::rc::Rc<Space> {
        Space::new(self.stage.domain.as_ref(), self.pure_counters(), self.stage.predicate.clone())
    }

    /// The adjoints of what `values` read, where each reaches the point written as it is.
    fn reads(&self, values: &[Expr]) -> Vec<(Expr, Expr)> {
        chain::backwards(
            values.iter().cloned().zip(self.after.values_at(&self.stage.args)).collect(),
        )
    }

    /// An update that writes each point at most once, and reads only the values `before` it.
    /// Returns the terms of their adjoint.
    fn overwrite(self, before: &Func, pending: &mut Pending) -> Vec<Term> {
        let step = Step { stage: reading(&self.stage, self.func, before), ..self };
        let (space, reads) = (step.space(), step.reads(&step.stage.values));
        let (own, others): (Vec<_>, _) = reads.into_iter().partition(|read| calls(&read.0, before));
        pending.add(&space, others);
        let mut terms: Vec<_> = own.into_iter().map(|(at, d)| Term::new(&space, &at, d)).collect();

        let pairs = step.func.vars().iter().zip(&step.stage.args);
        let tests = pairs.filter(|(var, arg)| arg.as_var() != Some(**var)).map(|(a, b)| eq(a, b));
        if let Some(is_written) = tests.reduce(|a, b| a & b) {
            let kept = step.after.values_at(step.func.vars());
            terms
                .extend(at_each_point(step.region, kept.iter().map(|d| select(&is_written, 0, d))));
        }
        terms
    }
}

/// Terms that give an adjoint these values, one for each element, throughout a region.
pub(super) fn at_each_point(region: Vec<Counter>, values: impl Iterator<Item = Expr>) -> Vec<Term> {
    let args: Vec<Expr> = region.iter().map(|dim| dim.var.clone()).collect();
    let space = Space::new(None, region, None);
    let term = |(element, value)| Term { space: space.clone(), args: args.clone(), element, value };
    values.enumerate().filter(|(_, value)| value.ty().is_float()).map(term).collect()
}

pub(super) fn calls(expr: &Expr, func: &Func) -> bool {
    matches!(expr.kind(), Kind::Call(Callee::Func(callee), _) if callee == func)
}

fn without_undef(func: &Func, stage: &Definition) -> Definition {
    let pairs = stage.values.iter().cloned().zip(func.values_at(&stage.args));
    let values = pairs.map(|(new, old)| if matches!(new.kind(), Kind::Undef) { old } else { new });
    Definition { values: values.collect(), ..stage.clone() }
}

/// The definition with each call of `old` made to `new`.
fn reading(stage: &Definition, old: &Func, new: &Func) -> Definition {
    stage.rewrite(Uses::FUNC, |expr| match expr.kind() {
        Kind::Call(_, element) if calls(expr, old) => {
            Some(new.values_at(expr.args()).swap_remove(*element))
        }
        _ => None,
    })
}

/// Extends `snapshots` to have, for each of `stages`, a function with the values that it leaves.
fn take_snapshots(func: &Func, stages: &[Definition], snapshots: &mut Vec<Func>) -> Result<()> {
    for stage in stages.iter().skip(snapshots.len()) {
        let snapshot = Func::new(&format!("{}_stage_{}", func.name(), snapshots.len()));
        let start = snapshots.last().map_or(stage.values.clone(), |f| f.values_at(func.vars()));
        snapshot.try_define(func.vars().to_vec(), start)?;
        if !snapshots.is_empty() {
            push_update(&snapshot, reading(stage, func, &snapshot))?;
        }
        snapshot.compute_root();
        snapshots.push(snapshot);
    }
    Ok(())
}
