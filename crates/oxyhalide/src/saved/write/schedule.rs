//! Saves schedules, as directives that lead from a function's first loops to its present ones.

use super::{Ref, Word, Writer, step};
use crate::error::refuse;
use crate::export::Found;
use crate::func::Definition;
use crate::schedule::{DimPlan, Fold, Place, StagePlan, Transform};
use crate::trace::{Dump, Traced, Watch};
use crate::{Location, LoopLevel, LoopVar, MemoryType, Partition, Result, Var};
use oxyhalide_ir::LoopKind;
use oxyhalide_lower::schedule::Origin;

impl Writer {
    pub(super) fn schedule(&mut self, found: &Found) -> Result<()> {
        let (func, plan, vars) = (self.func(&found.func), &found.plan, found.func.vars());
        let stored = found.func.state().stages.clone();
        for (index, (stage_plan, stored)) in plan.stages.iter().zip(&stored).enumerate() {
            let stage = step!(self, "stage", func, index);
            self.stage(stage, stage_plan, &StagePlan::new(vars, stored), stored)?;
        }
        let levels = [
            ("compute_at", &plan.compute),
            ("store_at", &plan.store),
            ("hoist_storage", &plan.hoist_storage),
        ];
        for (word, site) in levels {
            self.site(word, func, site);
        }
        for (dim, &var) in plan.dims.iter().zip(vars) {
            self.dim(func, var, dim)?;
        }
        if !plan.storage_order.is_sorted() {
            let order: Vec<Ref> = plan.storage_order.iter().map(|&d| self.var(vars[d])).collect();
            step!(self, "reorder_storage", func, order);
        }
        if plan.memory != MemoryType::Auto {
            step!(self, "store_in", func, plan.memory.word());
        }
        if let Some(at) = &plan.memoize {
            step!(self.at(at), "memoize", func);
        }
        if plan.asynchronous {
            step!(self, "async", func);
        }
        self.watch(func, &plan.watch)
    }

    fn watch(&mut self, func: Ref, watch: &Watch) -> Result<()> {
        let kinds = [
            ("trace_loads", Traced::LOADS),
            ("trace_stores", Traced::STORES),
            ("trace_realizations", Traced::REALIZATIONS),
        ];
        for (word, _) in kinds.into_iter().filter(|&(_, kind)| watch.traced.has(kind)) {
            step!(self, word, func);
        }
        for tag in &watch.tags {
            step!(self, "add_trace_tag", func, tag.as_str());
        }
        if let Some(Dump { path, at, .. }) = &watch.dump {
            let Some(name) = path.to_str() else {
                refuse!(File, "the name {path:?} cannot be saved, because it is not Unicode";
                    "give `debug_to_file` another");
            };
            step!(self.at(at), "debug_to_file", func, name);
        }
        Ok(())
    }

    fn site(&mut self, word: &str, owner: Ref, site: &Option<(LoopLevel, Location)>) {
        let Some((level, at)) = site else { return };
        let level = match level.place() {
            Place::Inlined => return,
            Place::Root => step!(self, "root"),
            Place::Loop { func, stage, var, .. } => {
                step!(self, "level", self.handles[&func], stage, self.loop_var(var))
            }
        };
        step!(self.at(at), word, owner, level);
    }

    fn dim(&mut self, func: Ref, var: Var, dim: &DimPlan) -> Result<()> {
        let (var, Some(at)) = (self.var(var), &dim.at) else { return Ok(()) };
        // `align_bounds` keeps `remainder % modulus`.
        let remainder = dim.remainder.as_ref().map(|reduced| reduced.args()[0].clone());
        let directives = [
            ("bound", vec![&dim.min, &dim.extent]),
            ("bound_extent", vec![if dim.min.is_none() { &dim.extent } else { &None }]),
            ("align_bounds", vec![&dim.modulus, &remainder]),
            ("align_extent", vec![if remainder.is_none() { &dim.modulus } else { &None }]),
            ("align_storage", vec![&dim.storage_alignment]),
            ("bound_storage", vec![&dim.storage_extent]),
            ("fold_storage", vec![&dim.fold]),
        ];
        for (word, values) in directives {
            if let Some(values) = values.into_iter().cloned().collect::<Option<Vec<_>>>() {
                let mut step = vec![word.into(), func.into(), var.into()];
                step.extend(self.exprs(&values)?.into_iter().map(serde_json::Value::from));
                self.at(at).push(step);
            }
        }
        Ok(())
    }

    /// Specializations come first, so that each starts from `blank` too.
    fn stage(
        &mut self,
        stage: Ref,
        plan: &StagePlan,
        blank: &StagePlan,
        stored: &Definition,
    ) -> Result<()> {
        for (condition, special) in &plan.specializations {
            let special_stage = step!(self, "specialize", stage, self.expr(condition)?);
            self.stage(special_stage, special, blank, stored)?;
        }
        if let Some(message) = &plan.otherwise {
            step!(self.at(message.location()), "specialize_fail", stage, message.first_piece());
        }
        if let Some(at) = &plan.single_thread {
            step!(self.at(at), "gpu_single_thread", stage);
        }
        if plan.races_allowed {
            step!(self, "allow_race_conditions", stage);
        }
        if plan.atomic {
            let is_checked = Fold::of(stored).is_some_and(|fold| fold.is_commutative());
            step!(self, if is_checked { "atomic" } else { "atomic_unchecked" }, stage);
        }
        self.loops(stage, plan, blank)?;
        for each in &plan.loops {
            let var = self.loop_var(plan.axes[each.axis].var);
            if each.kind != LoopKind::Serial {
                step!(self.at(&each.at), each.kind.word(), stage, var);
            }
            if each.partition != Partition::Auto {
                step!(self, "partition", stage, var, each.partition.word());
            }
        }
        self.site("compute_with", stage, &plan.compute_with);
        for prefetch in &plan.prefetches {
            let [within, from] = [prefetch.within, prefetch.from].map(|var| self.loop_var(var));
            let (source, offset) = (self.handles[&prefetch.source.0], self.expr(&prefetch.offset)?);
            step!(self.at(&prefetch.at), "prefetch", stage, source, within, from, offset);
        }
        Ok(())
    }

    /// The splits, fuses, names and order. A plan keeps only each axis's last name, which may have
    /// been in use when the axis was made: it then gets a passing one.
    fn loops(&mut self, stage: Ref, plan: &StagePlan, blank: &StagePlan) -> Result<()> {
        let first_name = |origin| blank.axes.iter().find(|a| a.origin == origin).map(|a| a.var);
        let mut names = Names(plan.axes.iter().map(|axis| first_name(axis.origin)).collect());
        let base: Vec<usize> =
            (0..plan.axes.len()).filter(|&a| plan.axes[a].origin != Origin::Derived).collect();
        self.rename(stage, plan, &base, &mut names);
        for (index, transform) in plan.transforms.iter().enumerate() {
            match *transform {
                Transform::Split { old, outer, inner, ref factor, tail, ref at } => {
                    let old = names.take(old);
                    let [outer, inner] = [outer, inner].map(|axis| names.give(axis, plan));
                    let [old, outer, inner] = [old, outer, inner].map(|var| self.loop_var(var));
                    let factor = self.expr(factor)?;
                    step!(self.at(at), "split", stage, old, outer, inner, factor, tail.word());
                }
                Transform::Fuse { inner, outer, fused } => {
                    self.reorder(stage, &order_before(plan, index), &names);
                    let vars = [names.take(inner), names.take(outer), names.give(fused, plan)];
                    let [inner, outer, fused] = vars.map(|var| self.loop_var(var));
                    step!(self, "fuse", stage, inner, outer, fused);
                }
            }
        }
        let order = order_before(plan, plan.transforms.len());
        self.rename(stage, plan, &order, &mut names);
        if !plan.transforms.is_empty() || !order.is_sorted() {
            self.reorder(stage, &order, &names);
        }
        Ok(())
    }

    fn reorder(&mut self, stage: Ref, axes: &[usize], names: &Names) {
        let vars = axes.iter().filter_map(|&axis| names.0[axis]);
        step!(self, "reorder", stage, vars.map(|var| self.loop_var(var)).collect::<Vec<_>>());
    }

    /// Two rounds, because loops may have swapped names.
    fn rename(&mut self, stage: Ref, plan: &StagePlan, axes: &[usize], names: &mut Names) {
        for &axis in axes.iter().chain(axes) {
            if names.0[axis] != Some(plan.axes[axis].var) {
                let (old, new) = (names.take(axis), names.give(axis, plan));
                step!(self, "rename", stage, self.loop_var(old), self.loop_var(new));
            }
        }
    }
}

/// By axis, the name that the steps so far have given it, if it is now a loop.
struct Names(Vec<Option<LoopVar>>);

impl Names {
    fn take(&mut self, axis: usize) -> LoopVar {
        self.0[axis].take().expect("a transform consumes only loops")
    }

    fn give(&mut self, axis: usize, plan: &StagePlan) -> LoopVar {
        let last = plan.axes[axis].var;
        let name = if self.0.contains(&Some(last)) { Var::fresh().into() } else { last };
        *self.0[axis].insert(name)
    }
}

/// An order for the loops before a transform, found by undoing it and those after it. It keeps
/// the loops of a reduction in their last order, so it is legal whenever that is.
fn order_before(plan: &StagePlan, transform: usize) -> Vec<usize> {
    let mut order: Vec<usize> = plan.loops.iter().map(|each| each.axis).collect();
    for transform in plan.transforms[transform..].iter().rev() {
        let undo = |axis| match *transform {
            Transform::Split { outer, .. } if axis == outer => vec![],
            Transform::Split { old, inner, .. } if axis == inner => vec![old],
            Transform::Fuse { inner, outer, fused } if axis == fused => vec![inner, outer],
            _ => vec![axis],
        };
        order = order.into_iter().flat_map(undo).collect();
    }
    order
}
