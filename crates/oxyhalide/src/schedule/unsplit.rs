//! The variables of a reduction domain in terms of the loops that splits and fuses made of them.

use super::loops::{StagePlan, Transform};
use crate::func::Definition;
use crate::{Expr, RVar, ge, lt, max, min, unsafe_promise_clamped};
use oxyhalide_lower::schedule::Origin;

pub(super) struct Unsplit<'a> {
    plan: &'a StagePlan,
    vars: Vec<RVar>,
    /// By axis, and never negative. Pure axes have none.
    extents: Vec<Option<Expr>>,
}

/// The value of each variable of the domain.
pub(super) struct Points {
    /// False at the iterations that lie outside the domain.
    pub guard: Option<Expr>,
    /// For use only where the guard holds.
    pub promised: Vec<Expr>,
    /// Within the domain even where it does not.
    pub clamped: Vec<Expr>,
}

fn folded(value: Expr) -> Expr {
    value.as_int().map_or(value.clone(), |number| Expr::int(value.ty(), number))
}

impl<'a> Unsplit<'a> {
    /// No axis may mix pure and reduction variables.
    pub fn new(plan: &'a StagePlan, update: &Definition) -> Unsplit<'a> {
        let vars = update.domain.as_ref().map(|domain| domain.vars()).unwrap_or_default();
        let own_extent = |origin| match origin {
            Origin::Reduction(index) => Some(folded(max(vars[index].extent(), 0))),
            _ => None,
        };
        let mut extents: Vec<_> = plan.axes.iter().map(|axis| own_extent(axis.origin)).collect();
        for transform in &plan.transforms {
            match *transform {
                Transform::Split { old, outer, inner, ref factor, .. } => {
                    let Some(extent) = extents[old].clone() else { continue };
                    let factor = folded(max(factor, 1));
                    extents[outer] = Some(folded((extent - 1) / &factor + 1));
                    extents[inner] = Some(factor);
                }
                Transform::Fuse { inner, outer, fused } => {
                    let both = extents[inner].as_ref().zip(extents[outer].as_ref());
                    extents[fused] = both.map(|(inner, outer)| folded(inner * outer));
                }
            }
        }
        Unsplit { plan, vars, extents }
    }

    /// The min and extent of a reduction axis.
    pub fn range(&self, axis: usize) -> (Expr, Expr) {
        match self.plan.axes[axis].origin {
            Origin::Reduction(index) => (self.vars[index].min(), self.vars[index].extent()),
            _ => (0.into(), self.extent(axis)),
        }
    }

    fn extent(&self, axis: usize) -> Expr {
        self.extents[axis].clone().unwrap_or_else(|| 0.into())
    }

    /// `counter` gives each reduction loop's value, and whether that stays within its range.
    pub fn points(&self, counter: impl Fn(usize) -> Option<(Expr, bool)>) -> Points {
        let axes = &self.plan.axes;
        let mut guards = Vec::new();
        let mut offsets: Vec<Option<Expr>> = vec![None; axes.len()];
        for axis in self.plan.loops.iter().map(|each| each.axis) {
            let Some((value, stays_within)) = counter(axis) else { continue };
            // A loop that is the domain's own variable is used as it is, and promises nothing.
            if !stays_within && axes[axis].origin == Origin::Derived {
                guards.push(ge(&value, 0) & lt(&value, self.extent(axis)));
            }
            offsets[axis] = Some(value);
        }
        for transform in self.plan.transforms.iter().rev() {
            match *transform {
                Transform::Split { old, outer, inner, .. } => {
                    let (Some(block), Some(within)) = (&offsets[outer], &offsets[inner]) else {
                        continue;
                    };
                    let offset = block * self.extent(inner) + within;
                    if (self.extent(old) % self.extent(inner)).as_int() != Some(0) {
                        guards.push(lt(&offset, self.extent(old)));
                    }
                    offsets[old] = Some(offset);
                }
                Transform::Fuse { inner, outer, fused } => {
                    let Some(offset) = offsets[fused].clone() else { continue };
                    offsets[inner] = Some(&offset % self.extent(inner));
                    offsets[outer] = Some(offset / self.extent(inner));
                }
            }
        }
        // The domain's variables are the first axes.
        let both = self.vars.iter().zip(offsets).enumerate().map(|(axis, (var, offset))| {
            if let Some((value, _)) = counter(axis) {
                return (value.clone(), value);
            }
            let (first, last) = (var.min(), folded(var.min() + var.extent() - 1));
            let value = &first + offset.unwrap_or_else(|| 0.into());
            // SAFETY: the guard holds only where each offset is within its axis.
            let promised = unsafe { unsafe_promise_clamped(&value, &first, &last) };
            (promised, max(min(value, last), first))
        });
        let (promised, clamped) = both.unzip();
        Points { guard: guards.into_iter().reduce(|a, b| a & b), promised, clamped }
    }
}
