//! Splits a reduction into partial results, which can be computed independently, and their merge.

use super::associativity::Fold;
use super::loops::{Editor, Loop, StagePlan, Transform};
use super::unsplit::Unsplit;
use crate::error::refuse;
use crate::expr::{Uses, walk};
use crate::func::Definition;
use crate::{Expr, Func, List, LoopVar, RDom, Result, Stage, Var, likely};
use oxyhalide_ir::LoopKind;
use oxyhalide_lower::schedule::Origin;

impl Stage {
    /// Splits this update in two. A new function, which is returned, computes a partial result for
    /// each iteration of the `preserved` loops of the reduction; they are its last dimensions, with
    /// the pure variables `vars`. This update then only merges the partial results.
    ///
    /// The update must fold values in with `+`, `-`, `*`, `min`, `max`, `&`, `|`, `^` or an unsigned
    /// `saturating_add`, or be an `argmin` or `argmax`. Integer results stay the same; floats round
    /// differently, but the same in every run.
    ///
    /// ```
    /// use oxyhalide::prelude::*;
    ///
    /// let [ro, ri, part] = vars(["ro", "ri", "part"]);
    /// let r = RDom::new("r", [(0, 1_000_000)]);
    /// let total = Func::new("total");
    /// let partial = total.add_assign((), r.x() % 7).split(r.x(), ro, ri, 4096).rfactor(ro, part);
    /// partial.compute_root().update(0).parallel(part);
    /// assert!(partial.error().is_none());
    /// ```
    #[track_caller]
    pub fn rfactor(&self, preserved: impl List<LoopVar>, vars: impl List<Var>) -> Func {
        let partial = Func::new(&format!("{}_partial", self.func().name()));
        let errors = &self.func().data.error;
        if errors.run(|| self.factor(&partial, preserved.into_vec(), vars.into_vec())).is_none() {
            partial.data.error.run(|| errors.check());
        }
        partial
    }

    fn factor(&self, partial: &Func, preserved: Vec<LoopVar>, vars: Vec<Var>) -> Result<()> {
        self.check_exists()?;
        let (func, name) = (self.func(), &self.name());
        let (plan, stored) = {
            let state = func.state();
            (state.plan.stages[self.index()].clone(), state.stages[self.index()].clone())
        };
        if self.is_specialization() || !plan.specializations.is_empty() {
            refuse!(Schedule, "`rfactor` cannot follow `specialize` on `{name}`";
                "call `rfactor` first, and specialize the stages that it leaves");
        }
        let editor = Editor { plan, stored: &stored, name };
        let (fold, kept) = editor.check_rfactor(&preserved, &vars, func.vars())?;
        let plan = &editor.plan;
        let leaves = plan.loops.iter().map(|each| each.axis).filter(|&a| plan.axes[a].reduces);
        let (merged, folded): (Vec<usize>, Vec<usize>) = leaves.partition(|a| kept.contains(a));
        let unsplit = Unsplit::new(plan, &stored);
        let domain_of = |axes: &[usize]| {
            let region = axes.iter().map(|&axis| unsplit.range(axis)).collect();
            let label = |index: usize| Var::new(&plan.axes[axes[index]].var.stable_name());
            (!axes.is_empty()).then(|| RDom::with_names("r", region, label).unconditional())
        };
        let (inner, outer) = (domain_of(&folded), domain_of(&merged));
        let coordinate = |domain: &Option<RDom>, axes: &[usize], axis| {
            Some(Expr::from(domain.as_ref()?.var(axes.iter().position(|&a| a == axis)?)))
        };

        partial.try_define([func.vars(), &vars].concat(), fold.identities())?;
        let points = unsplit.points(|axis| match kept.iter().position(|&a| a == axis) {
            Some(index) => Some((vars[index].into(), false)),
            None => Some((coordinate(&inner, &folded, axis)?, true)),
        });
        let at = |values: &[Expr], exprs: &[Expr]| {
            walk::rewrite(exprs, Uses::RVAR, |expr| Some(values[expr.as_rvar()?.index()].clone()))
        };
        let mut args = at(&points.promised, &stored.args);
        args.extend(vars.iter().map(Expr::from));
        let values = fold.apply(&partial.values_at(&args), &at(&points.promised, &fold.operands));
        let conditions = points.guard.map(likely).into_iter();
        let predicate = conditions.chain(at(&points.clamped, stored.predicate.as_slice()));
        let predicate = predicate.reduce(|a, b| a & b);
        let update = Definition { domain: inner, predicate, ..Definition::new(args, values) };

        let whole =
            |(arg, var): (&Expr, &Var)| if arg.uses(Uses::RVAR) { var.into() } else { arg.clone() };
        let args: Vec<Expr> = stored.args.iter().zip(func.vars()).map(whole).collect();
        let parts = kept.iter().filter_map(|&axis| coordinate(&outer, &merged, axis));
        let parts = partial.values_at(args.iter().cloned().chain(parts).collect::<Vec<_>>());
        let values = fold.apply(&func.values_at(&args), &parts);
        let merge = Definition { domain: outer, ..Definition::new(args, values) }.detach(func);
        update.exprs().chain(merge.exprs()).try_for_each(|e| e.clone().checked().map(drop))?;

        let origin_in = |axes: &[usize], axis| axes.iter().position(|&a| a == axis);
        let mut merge_plan = plan.carried_to(StagePlan::new(func.vars(), &merge), |axis| {
            origin_in(&merged, axis).map(Origin::Reduction)
        });
        merge_plan.compute_with = plan.compute_with.clone();
        merge_plan.check_names(name)?;
        partial.push_update(update)?;
        let fresh = partial.state().plan.stages[1].clone();
        let mut partial_plan = plan.carried_to(fresh, |axis| {
            let pure = origin_in(&kept, axis).map(|index| Origin::Pure(func.rank() + index));
            pure.or(origin_in(&folded, axis).map(Origin::Reduction))
        });
        partial_plan.prefetches = plan.prefetches.clone();
        partial_plan.check_names(name)?;
        partial.state().plan.stages[1] = partial_plan;

        func.mark_used(vec![partial.clone()]);
        let mut state = func.state();
        (state.stages[self.index()], state.plan.stages[self.index()]) = (merge, merge_plan);
        Ok(())
    }
}

impl Editor<'_> {
    /// The update as a fold, and the axes to preserve.
    fn check_rfactor(
        &self,
        preserved: &[LoopVar],
        vars: &[Var],
        own: &[Var],
    ) -> Result<(Fold, Vec<usize>)> {
        let (plan, name) = (&self.plan, self.name);
        if preserved.len() != vars.len() || self.stored.domain.is_none() {
            refuse!(Schedule, "`rfactor` needs an update with a reduction domain, and a variable \
                for each loop preserved"; "call it as `f.update(0).rfactor(r.y(), v)`");
        }
        let Some(fold) = Fold::of(self.stored) else {
            refuse!(Schedule, "`{name}` cannot be split into partial results, because it is not \
                known to be associative"; "write it as `f(p) = f(p) + value`, or with `*`, `min`, \
                `max`, `&`, `|` or `^`, reading `f` nowhere else and never stopping early");
        };
        let mut kept = Vec::new();
        for (index, (&loop_var, var)) in preserved.iter().zip(vars).enumerate() {
            let axis = plan.loops[self.find(loop_var)?].axis;
            if !plan.axes[axis].reduces || kept.contains(&axis) {
                refuse!(Schedule, "`rfactor` cannot preserve `{loop_var}`";
                    "name loops of the reduction, each once");
            }
            if var.is_reserved() || own.contains(var) || vars[..index].contains(var) {
                refuse!(Schedule, "`{var}` cannot name a new dimension of `{name}`";
                    "give each preserved loop a variable that the function does not have");
            }
            kept.push(axis);
        }
        if let Some(mixed) = plan.axes.iter().find(|axis| axis.reduces && axis.is_pure) {
            refuse!(Schedule, "`rfactor` cannot follow the `fuse` that mixed pure and reduction \
                variables in `{}`", mixed.var; "call `rfactor` first");
        }
        let ordered = plan.loops.iter().map(|each| each.axis).filter(|&a| plan.axes[a].ordered);
        let mut outside = ordered.skip_while(|axis| !kept.contains(axis));
        if let Some(axis) =
            outside.find(|axis| !kept.contains(axis)).filter(|_| !fold.is_commutative())
        {
            refuse!(Schedule, "`{name}` keeps the first of equal values, so `rfactor` must \
                preserve `{}` too", plan.axes[axis].var; "preserve the outermost loops of the reduction");
        }
        Ok((fold, kept))
    }
}

impl StagePlan {
    /// `fresh`, with as much of this plan as applies to it. `origin_of` says what each of this
    /// plan's reduction loops has become there.
    fn carried_to(
        &self,
        mut fresh: StagePlan,
        origin_of: impl Fn(usize) -> Option<Origin>,
    ) -> StagePlan {
        let mut moved = Vec::new();
        for (index, axis) in self.axes.iter().enumerate() {
            let origin = if axis.reduces { origin_of(index) } else { Some(axis.origin) };
            let found = fresh.axes.iter().position(|new| Some(new.origin) == origin);
            moved.push(match (origin, found) {
                (Some(Origin::Derived), _) => {
                    fresh.axes.push(axis.clone());
                    Some(fresh.axes.len() - 1)
                }
                (_, Some(at)) if fresh.axes[at].reduces == axis.reduces => {
                    fresh.axes[at].var = axis.var;
                    Some(at)
                }
                _ => found,
            });
        }
        for transform in &self.transforms {
            let mut transform = transform.clone();
            let (Transform::Split { old: a, outer: b, inner: c, .. }
            | Transform::Fuse { inner: a, outer: b, fused: c }) = &mut transform;
            if let (Some(new_a), Some(new_b), Some(new_c)) = (moved[*a], moved[*b], moved[*c]) {
                (*a, *b, *c) = (new_a, new_b, new_c);
                fresh.transforms.push(transform);
            }
        }
        // The loops are carried over in any order, so none can count on those around it.
        fresh.axes.iter_mut().for_each(|axis| axis.serial = axis.ordered);
        fresh.atomic = self.atomic && fresh.axes.iter().any(|axis| axis.ordered);
        let carried = self.loops.iter().filter_map(|each| {
            let axis = moved[each.axis]?;
            let stays =
                !fresh.axes[axis].ordered || fresh.atomic || each.kind == LoopKind::Unrolled;
            Some(Loop {
                axis,
                kind: if stays { each.kind } else { LoopKind::Serial },
                ..each.clone()
            })
        });
        let added = fresh.loops.iter().filter(|each| !moved.contains(&Some(each.axis)));
        fresh.loops = carried.chain(added.cloned()).collect();
        fresh
    }

    fn check_names(&self, name: &str) -> Result<()> {
        let names = (0..self.loops.len()).map(|position| (position, self.axis(position).var));
        if let Some((_, var)) = names.into_iter().find(|&(at, var)| self.position(var) != Some(at))
        {
            refuse!(Schedule, "`rfactor` would give `{name}` two loops over `{var}`";
                "give one of them another variable");
        }
        Ok(())
    }
}
