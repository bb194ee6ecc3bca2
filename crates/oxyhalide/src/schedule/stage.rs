//! A handle to one definition of a function, for scheduling its loops.

use super::associativity::Fold;
use super::loops::{Editor, StagePlan};
use crate::error::{count, refuse};
use crate::expr::typing;
use crate::host::Message;
use crate::{Error, Expr, Func, Location, LoopVar, Result, Type};
use std::fmt;
use std::sync::Arc;

/// The pure definition of a function or one of its updates, or a specialization of either.
/// Mistakes in its directives stay with the function.
#[derive(Clone)]
pub struct Stage {
    func: Func,
    index: usize,
    /// The specialization chosen at each level.
    path: Vec<usize>,
}

impl Func {
    /// The stage of the pure definition. The function's own loop directives apply to it.
    pub fn pure_stage(&self) -> Stage {
        Stage::new(self, 0)
    }

    /// The stage of an update, counted from 0.
    #[track_caller]
    pub fn update(&self, index: usize) -> Stage {
        let stage = Stage::new(self, index.saturating_add(1));
        self.data.error.run(|| stage.check_exists());
        stage
    }
}

impl Stage {
    pub(crate) fn new(func: &Func, index: usize) -> Stage {
        Stage { func: func.clone(), index, path: Vec::new() }
    }

    /// The function that this is a stage of.
    pub fn func(&self) -> &Func {
        &self.func
    }

    /// 0 for the pure definition, and 1 for the first update.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The name that errors use, such as `f` or `f.update(0)`.
    pub fn name(&self) -> String {
        match self.index.checked_sub(1) {
            Some(update) => format!("{}.update({update})", self.func.name()),
            None => self.func.name().to_owned(),
        }
    }

    /// The first mistake made in defining or scheduling the function.
    pub fn error(&self) -> Option<&Error> {
        self.func.error()
    }

    /// The loops as they now stand, innermost first.
    pub fn loops(&self) -> Vec<LoopVar> {
        let mut state = self.func.state();
        let Some(plan) = self.within(&mut state.plan.stages) else { return Vec::new() };
        (0..plan.loops.len()).map(|position| plan.axis(position).var).collect()
    }

    /// A copy of the schedule so far, used in calls where `condition` holds. Directives on the copy
    /// affect only it. Conditions use parameters and shapes, and are tried in the order given.
    #[track_caller]
    pub fn specialize(&self, condition: impl Into<Expr>) -> Stage {
        let chosen = self.func.data.error.run(|| {
            let what = "the condition of `specialize`";
            let condition =
                typing::uniform(what, typing::exactly(what, Type::Bool, condition.into())?)?;
            self.try_edit(|editor| {
                let plan = &mut editor.plan;
                let known = plan.specializations.iter().position(|(c, _)| c.same_as(&condition));
                if let Some(index) = known {
                    return Ok(index);
                }
                if plan.otherwise.is_some() {
                    refuse!(Schedule, "`{}` cannot be specialized after `specialize_fail`",
                        editor.name; "call `specialize_fail` last");
                }
                let mut copy = plan.clone();
                copy.specializations.clear();
                plan.specializations.push((condition, copy));
                Ok(plan.specializations.len() - 1)
            })
        });
        let path = [&self.path[..], &[chosen.unwrap_or(usize::MAX)]].concat();
        Stage { path, ..self.clone() }
    }

    /// Fails calls in which none of this stage's specializations holds.
    #[track_caller]
    pub fn specialize_fail(&self, message: &str) -> &Self {
        self.edit(|editor| {
            editor.plan.otherwise = Some(Arc::new(Message::plain(message, Location::caller())));
            Ok(())
        })
    }

    /// Lets the loops of this update be reordered, parallel and vectorized although they touch the
    /// same points. The update must fold values in with an associative and commutative operation.
    /// Integer results stay the same; floats may round differently from run to run.
    #[track_caller]
    pub fn atomic(&self) -> &Self {
        self.edit(|editor| {
            if editor.plan.axes.iter().any(|axis| axis.ordered) {
                if !Fold::of(editor.stored).is_some_and(|fold| fold.is_commutative()) {
                    refuse!(Schedule, "`{}` cannot be atomic, because its result depends on the \
                        order of its iterations", editor.name; "write it as `f(p) = f(p) + value`, \
                        or with `*`, `min`, `max`, `&`, `|` or `^`");
                }
                editor.plan.atomic = true;
            }
            Ok(())
        })
    }

    /// As [`Stage::atomic`], for an operation that the compiler does not recognise.
    ///
    /// # Safety
    ///
    /// The update must read the function only at the point that it writes, and every order of its
    /// iterations must keep the pipeline's coordinates within the bounds that one order does.
    #[track_caller]
    pub unsafe fn atomic_unchecked(&self) -> &Self {
        self.edit(|editor| {
            editor.plan.atomic = editor.plan.axes.iter().any(|axis| axis.ordered);
            Ok(())
        })
    }

    /// Lets any loop of this update be reordered, parallel or vectorized, with no checks.
    ///
    /// # Safety
    ///
    /// Iterations that then run at the same time must not write a point that another touches.
    #[track_caller]
    pub unsafe fn allow_race_conditions(&self) -> &Self {
        self.edit(|editor| {
            editor.plan.races_allowed = true;
            Ok(())
        })
    }

    pub(super) fn check_exists(&self) -> Result<()> {
        self.func.check_defined()?;
        let updates = self.func.update_count();
        if self.index > updates {
            refuse!(Schedule, "`{}` has {}, so there is no update {}", self.func.name(),
                count(updates, "update"), self.index - 1; "updates count from 0");
        }
        Ok(())
    }

    /// How many specializations deep this is.
    pub(crate) fn nesting(&self) -> usize {
        self.path.len()
    }

    /// The axes and prefetches that a new specialization would copy.
    pub(crate) fn plan_size(&self) -> usize {
        let mut state = self.func.state();
        self.within(&mut state.plan.stages)
            .map_or(0, |plan| plan.axes.len() + plan.prefetches.len())
    }

    pub(super) fn is_specialization(&self) -> bool {
        !self.path.is_empty()
    }

    fn within<'a>(&self, stages: &'a mut [StagePlan]) -> Option<&'a mut StagePlan> {
        let step = |plan: &'a mut StagePlan, &at| plan.specializations.get_mut::<usize>(at);
        (self.path.iter())
            .try_fold(stages.get_mut(self.index)?, |plan, at| Some(&mut step(plan, at)?.1))
    }

    #[track_caller]
    pub(super) fn edit(&self, edit: impl FnOnce(&mut Editor) -> Result<()>) -> &Self {
        self.func.data.error.run(|| self.try_edit(edit));
        self
    }

    /// `edit` runs under the function's lock, so it must not call the function's methods.
    fn try_edit<T>(&self, edit: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
        self.check_exists()?;
        let (name, state) = (&self.name(), &mut *self.func.state());
        if state.external.is_some() {
            refuse!(Schedule, "`{name}` is an extern stage, so it has no loops to schedule";
                "to compute it in pieces, `compute_at` it within a function that reads it");
        }
        let Some(plan) = self.within(&mut state.plan.stages) else {
            refuse!(Schedule, "this specialization of `{name}` was refused"; "fix its condition");
        };
        let mut editor = Editor { plan: plan.clone(), stored: &state.stages[self.index], name };
        let result = edit(&mut editor)?;
        editor.check()?;
        *plan = editor.plan;
        Ok(result)
    }
}

impl From<&Func> for Stage {
    fn from(func: &Func) -> Stage {
        func.pure_stage()
    }
}

impl From<&Stage> for Stage {
    fn from(stage: &Stage) -> Stage {
        stage.clone()
    }
}

impl fmt::Debug for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stage({})", self.name())
    }
}
