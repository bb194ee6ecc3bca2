//! One stage's loops, and the edits to them that keep its result.

use super::associativity::Fold;
use super::dependence;
use crate::error::{listed, refuse};
use crate::func::Definition;
use crate::host::Message;
use crate::{Expr, Location, LoopLevel, LoopVar, Partition, Result, TailStrategy, Var};
use oxyhalide_ir::LoopKind;
use oxyhalide_lower::schedule::Origin;
use std::sync::Arc;

/// Has the meaning of `oxyhalide_lower::schedule::StageSchedule`.
#[derive(Clone)]
pub(crate) struct StagePlan {
    pub axes: Vec<Axis>,
    pub transforms: Vec<Transform>,
    /// Innermost first.
    pub loops: Vec<Loop>,
    pub atomic: bool,
    pub races_allowed: bool,
    pub single_thread: Option<Location>,
    pub compute_with: Option<(LoopLevel, Location)>,
    pub prefetches: Vec<Prefetch>,
    pub specializations: Vec<(Expr, StagePlan)>,
    /// Fails the run when no specialization holds.
    pub otherwise: Option<Arc<Message>>,
}

#[derive(Clone)]
pub(crate) struct Axis {
    pub var: LoopVar,
    pub origin: Origin,
    /// Whether it is, or was made from, a variable of the domain.
    pub reduces: bool,
    /// Whether it is, or was made from, a pure variable.
    pub is_pure: bool,
    /// Whether its iterations may touch the same point.
    pub ordered: bool,
    /// Whether they may do so even within one iteration of the ordered loops around it.
    pub serial: bool,
}

/// Axes are indices into `StagePlan::axes`.
#[derive(Clone)]
pub(crate) enum Transform {
    Split { old: usize, outer: usize, inner: usize, factor: Expr, tail: TailStrategy, at: Location },
    Fuse { inner: usize, outer: usize, fused: usize },
}

#[derive(Clone)]
pub(crate) struct Loop {
    pub axis: usize,
    pub kind: LoopKind,
    pub partition: Partition,
    pub at: Location,
}

#[derive(Clone)]
pub(crate) struct Prefetch {
    /// The id and name of a function or an image, which may own this schedule.
    pub source: (u64, String),
    pub within: LoopVar,
    pub from: LoopVar,
    pub offset: Expr,
    pub at: Location,
}

impl StagePlan {
    pub fn new(vars: &[Var], stored: &Definition) -> StagePlan {
        let rvars = stored.domain.iter().flat_map(|domain| domain.vars());
        let reduction = rvars.zip(dependence::ordered_vars(stored)).map(|(var, ordered)| Axis {
            var: var.loop_var(),
            origin: Origin::Reduction(var.index()),
            reduces: true,
            is_pure: false,
            ordered,
            serial: ordered && dependence::meets_within_step(stored, var.index()),
        });
        let pure = stored.pure_dims(vars).into_iter().map(|dim| Axis::pure(vars[dim], dim));
        let axes: Vec<Axis> = reduction.chain(pure).collect();
        StagePlan::with_loops(
            (0..axes.len()).map(|axis| Loop::serial(axis, &stored.at)).collect(),
            axes,
        )
    }

    /// That of an extern stage, which computes its whole region in one call.
    pub fn without_loops() -> StagePlan {
        StagePlan::with_loops(Vec::new(), Vec::new())
    }

    fn with_loops(loops: Vec<Loop>, axes: Vec<Axis>) -> StagePlan {
        let (transforms, compute_with, prefetches, specializations, otherwise) = Default::default();
        StagePlan {
            axes,
            transforms,
            loops,
            atomic: false,
            races_allowed: false,
            single_thread: None,
            compute_with,
            prefetches,
            specializations,
            otherwise,
        }
    }

    pub fn axis(&self, position: usize) -> &Axis {
        &self.axes[self.loops[position].axis]
    }

    pub fn position(&self, var: LoopVar) -> Option<usize> {
        (0..self.loops.len()).find(|&position| self.axis(position).var == var)
    }

    /// The axes of the loops that must run in order, innermost first.
    fn ordered(&self) -> Vec<usize> {
        self.loops.iter().map(|l| l.axis).filter(|&axis| self.axes[axis].ordered).collect()
    }
}

impl Axis {
    fn pure(var: Var, dim: usize) -> Axis {
        let (var, origin) = (var.into(), Origin::Pure(dim));
        Axis { var, origin, reduces: false, is_pure: true, ordered: false, serial: false }
    }
}

impl Loop {
    fn serial(axis: usize, at: &Location) -> Loop {
        Loop { axis, kind: LoopKind::Serial, partition: Partition::Auto, at: at.clone() }
    }
}

/// A draft of one stage's plan, which replaces the plan only if every edit to it is legal.
pub(super) struct Editor<'a> {
    pub plan: StagePlan,
    pub stored: &'a Definition,
    /// The stage as errors name it.
    pub name: &'a str,
}

impl Editor<'_> {
    pub fn find(&self, var: LoopVar) -> Result<usize> {
        let Some(position) = self.plan.position(var) else {
            let vars = (0..self.plan.loops.len()).map(|position| self.plan.axis(position).var);
            refuse!(Schedule, "`{}` has no loop over `{var}`", self.name;
                "its loops, innermost first, are {}", listed(vars));
        };
        Ok(position)
    }

    /// Adds an axis, whose name only the loops that it replaces may have.
    fn derive(&mut self, var: LoopVar, from: &[usize]) -> Result<usize> {
        if var.is_outermost() || self.plan.position(var).is_some_and(|at| !from.contains(&at)) {
            refuse!(Schedule, "`{}` already has a loop over `{var}`", self.name;
                "give the new loop another variable");
        }
        let any = |has: fn(&Axis) -> bool| from.iter().any(|&at| has(self.plan.axis(at)));
        let (reduces, is_pure, ordered) =
            (any(|a| a.reduces), any(|a| a.is_pure), any(|a| a.ordered));
        let (origin, serial) = (Origin::Derived, any(|a| a.serial));
        self.plan.axes.push(Axis { var, origin, reduces, is_pure, ordered, serial });
        Ok(self.plan.axes.len() - 1)
    }

    /// Both new loops are of the old one's kind.
    pub fn split(&mut self, vars: [LoopVar; 3], factor: Expr, tail: TailStrategy) -> Result<()> {
        let [old, outer, inner] = vars;
        let position = self.find(old)?;
        if outer == inner {
            refuse!(Schedule, "`{outer}` cannot name both loops that `{old}` is split into";
                "give one of them another variable");
        }
        let factor = super::storage::factor("a split factor", factor)?;
        let (outer, inner) = (self.derive(outer, &[position])?, self.derive(inner, &[position])?);
        let old = self.plan.loops[position].clone();
        let halves = [inner, outer].map(|axis| Loop { axis, ..old.clone() });
        self.plan.loops.splice(position..=position, halves);
        let (old, at) = (old.axis, Location::caller());
        self.plan.transforms.push(Transform::Split { old, outer, inner, factor, tail, at });
        Ok(())
    }

    /// The new loop takes the inner one's place and kind.
    pub fn fuse(&mut self, inner: LoopVar, outer: LoopVar, fused: LoopVar) -> Result<()> {
        let (inner_at, outer_at) = (self.find(inner)?, self.find(outer)?);
        if inner == outer {
            refuse!(Schedule, "`{inner}` cannot be fused with itself"; "name two loops");
        }
        let mut order: Vec<usize> =
            (0..self.plan.loops.len()).filter(|&at| at != outer_at).collect();
        let position = inner_at - usize::from(outer_at < inner_at);
        order.insert(position + 1, outer_at);
        self.permute(&order)?;
        let fused = self.derive(fused, &[position, position + 1])?;
        let outer = self.plan.loops.remove(position + 1).axis;
        let inner = std::mem::replace(&mut self.plan.loops[position].axis, fused);
        self.plan.transforms.push(Transform::Fuse { inner, outer, fused });
        Ok(())
    }

    /// The named loops take, innermost first, the places that they have between them.
    pub fn reorder(&mut self, mut vars: &[LoopVar]) -> Result<()> {
        if let [inner @ .., last] = vars
            && last.is_outermost()
        {
            vars = inner;
        }
        let named = vars.iter().map(|&var| self.find(var)).collect::<Result<Vec<_>>>()?;
        if let Some(twice) = (0..named.len()).find(|&index| named[..index].contains(&named[index]))
        {
            refuse!(Schedule, "`reorder` names `{}` twice", vars[twice]; "name each loop once");
        }
        let mut next = named.iter().copied();
        let place = |at| if named.contains(&at) { next.next().unwrap_or(at) } else { at };
        self.permute(&(0..self.plan.loops.len()).map(place).collect::<Vec<_>>())
    }

    fn permute(&mut self, order: &[usize]) -> Result<()> {
        let before = self.plan.ordered();
        self.plan.loops = order.iter().map(|&at| self.plan.loops[at].clone()).collect();
        let after = self.plan.ordered();
        let Some((&inner, &outer)) = before.iter().zip(&after).find(|(a, b)| a != b) else {
            return Ok(());
        };
        let fold = Fold::of(self.stored).filter(Fold::is_commutative);
        if self.plan.atomic || self.plan.races_allowed || fold.as_ref().is_some_and(Fold::is_exact)
        {
            // The loops that kept a step's iterations apart may no longer be around them.
            self.plan.axes.iter_mut().for_each(|axis| axis.serial = axis.ordered);
            return Ok(());
        }
        let (inner, outer) = (self.plan.axes[inner].var, self.plan.axes[outer].var);
        let fix = match fold {
            Some(_) => {
                "floats round differently in another order; accept that with `rfactor` or \
                `atomic`, or list the domain's dimensions in the order wanted"
            }
            None => "keep the loops of the reduction in their order; the others may go anywhere",
        };
        refuse!(Schedule, "moving `{outer}` inside `{inner}` could change the result of `{}`",
            self.name; "{fix}")
    }

    pub fn set_kind(&mut self, var: LoopVar, kind: LoopKind) -> Result<()> {
        if !var.is_outermost() {
            let position = self.find(var)?;
            self.plan.loops[position].kind = kind;
            self.plan.loops[position].at = Location::caller();
        }
        Ok(())
    }

    /// What must hold after every directive.
    pub fn check(&self) -> Result<()> {
        let (plan, name) = (&self.plan, self.name);
        for (position, each) in plan.loops.iter().enumerate() {
            let axis = plan.axis(position);
            let inner_pure = (0..=position).map(|at| plan.axis(at)).find(|inner| inner.is_pure);
            if let (Some(pure), true) = (inner_pure, axis.reduces && self.stored.stop.is_some()) {
                refuse!(Schedule, "`{name}` stops early, at a different point for each `{}`, so \
                    that loop cannot be inside the reduction", pure.var;
                    "keep the loops of the reduction innermost");
            }
            let how = match each.kind {
                LoopKind::Parallel => "run in parallel",
                LoopKind::GpuBlock | LoopKind::GpuThread | LoopKind::GpuLane => {
                    "be shared among GPU threads"
                }
                LoopKind::Vectorized => "be vectorized",
                LoopKind::Serial | LoopKind::Unrolled => continue,
            };
            if axis.serial && !plan.atomic && !plan.races_allowed {
                let fix = match Fold::of(self.stored) {
                    Some(fold) if fold.is_commutative() => "use `rfactor`, or call `atomic` first",
                    Some(_) => "use `rfactor`",
                    None => "choose a loop over a pure variable instead",
                };
                refuse!(Schedule, "the loop over `{}` in `{name}` cannot {how}, because one \
                    iteration may depend on another", axis.var; "{fix}");
            }
        }
        Ok(())
    }
}
