//! Splits and fuses: from a stage's region to the extents of its loops, and from the loop
//! counters back to its coordinates.

use super::{NestId, ROOT, Tree};
use crate::region::Ranging;
use crate::schedule::{Origin, Tail, Transform};
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{ExprId, VarId};

/// A variable of a stage at its innermost level.
#[derive(Clone, Copy)]
pub(super) struct Coordinate {
    pub var: VarId,
    pub value: ExprId,
    /// The same point, in a form from which bounds inference learns of the guards. An extern
    /// stage has no loops, and this is its whole region.
    pub bounds: Interval,
}

/// The axes of one nest, each of which runs from 0.
pub(super) struct Axes {
    ranging: Ranging,
    /// For each variable in `ranging`, its axis.
    original: Vec<Option<usize>>,
    pub extents: Vec<ExprId>,
    /// For each transform, never `Auto`.
    tails: Vec<Tail>,
}

/// What an axis was cut from.
#[derive(Clone, Copy, Default)]
struct Lineage {
    reduces: bool,
    /// Running past its end would do harm.
    exact: bool,
    /// Past its end lie points of the next iteration of another axis.
    inner: bool,
}

#[derive(Clone, Copy)]
struct Position {
    value: ExprId,
    bounded: ExprId,
}

impl Tree<'_, '_> {
    pub(super) fn axes(&mut self, nest: NestId, region: &[Interval]) -> Axes {
        let (id, schedule, plan) = (self[nest].stage, self[nest].schedule, self.plan);
        let (func, stage) = id.get(plan);
        let ranging = id.over(plan, region);
        let mut original = vec![None; ranging.len()];
        let mut extents = vec![self.cx.ir.index(0); schedule.axes.len()];
        let mut lineages = vec![Lineage::default(); schedule.axes.len()];
        for (a, axis) in schedule.axes.iter().enumerate() {
            let (var, exact, reduces) = match axis.origin {
                Origin::Pure(d) => (func.vars[d], self[self[nest].instance].exact[d], false),
                Origin::Reduction(r) => (stage.domain[r].0, true, true),
                Origin::Derived => continue,
            };
            let v = ranging
                .iter()
                .position(|r| r.0 == var)
                .expect("an axis is a variable of its stage");
            original[v] = Some(a);
            extents[a] = ranging[v].1.extent(&mut self.cx.ir);
            lineages[a] = Lineage { reduces, exact: exact || stage.stop.is_some(), inner: false };
        }
        let mut tails = Vec::new();
        for &transform in &schedule.transforms {
            match transform {
                Transform::Split { old, outer, inner, factor, tail, at } => {
                    let factor = self.factor(id.func, factor, at);
                    let (extent, lineage) = (extents[old.index()], lineages[old.index()]);
                    extents[inner.index()] = factor;
                    extents[outer.index()] = self.cx.ir.div_ceil(extent, factor);
                    lineages[inner.index()] = Lineage { inner: true, ..lineage };
                    lineages[outer.index()] = lineage;
                    let left_over = self.cx.ir.rem(extent, factor);
                    let divides = self.cx.ir.as_int(left_over) == Some(0);
                    tails.push(if divides {
                        Tail::RoundUp
                    } else {
                        self.safe_tail(nest, tail, lineage)
                    });
                }
                Transform::Fuse { inner, outer, fused } => {
                    let [a, b] =
                        [inner, outer].map(|axis| self.cx.ir.at_least(extents[axis.index()], 0));
                    extents[fused.index()] = self.cx.ir.mul(a, b);
                    let reduces =
                        lineages[inner.index()].reduces || lineages[outer.index()].reduces;
                    lineages[fused.index()] = Lineage { reduces, exact: true, inner: true };
                    tails.push(Tail::Guard);
                }
            }
        }
        self[nest].reduces = lineages.iter().map(|lineage| lineage.reduces).collect();
        Axes { ranging, original, extents, tails }
    }

    /// The tail asked for if it cannot change a result, and else a guard.
    fn safe_tail(&self, nest: NestId, asked: Tail, lineage: Lineage) -> Tail {
        let id = self[nest].stage;
        let (func, _) = id.get(self.plan);
        // An update applied twice gives another value, and so may an in-place definition.
        let repeatable = id.index == 0;
        match asked {
            _ if lineage.exact => Tail::Guard,
            // Idle threads cost a GPU nothing, and a guard never needs a padded copy.
            Tail::Auto if self.has_gpu_loops(nest) && !self.hosts_others(nest) => Tail::Guard,
            Tail::Auto if repeatable => Tail::ShiftInwards,
            _ if repeatable => asked,
            _ if lineage.inner => Tail::Guard,
            Tail::RoundUp => Tail::RoundUp,
            // Rounding up at the root would reach outside the caller's buffers, and cost a copy.
            Tail::Auto
                if func.output.is_none()
                    && (self[self[nest].instance].level != ROOT || self.hosts_others(nest)) =>
            {
                Tail::RoundUp
            }
            _ => Tail::Guard,
        }
    }

    fn has_gpu_loops(&self, nest: NestId) -> bool {
        self[nest].schedule.loops.iter().any(|l| l.kind.is_gpu())
    }

    /// Whether any function is computed inside this nest's function, and wants constant extents.
    fn hosts_others(&self, nest: NestId) -> bool {
        let mut sites = self.cx.schedule.funcs.iter().filter_map(|func| func.compute?.within);
        sites.any(|site| site.func == self[nest].stage.func)
    }

    /// Sets the coordinates and guards of a nest whose levels exist.
    pub(super) fn bind(&mut self, nest: NestId, axes: &Axes) {
        let schedule = self[nest].schedule;
        let zero = self.cx.ir.index(0);
        let mut at = vec![Position { value: zero, bounded: zero }; schedule.axes.len()];
        for (l, level) in schedule.loops.iter().rev().zip(self[nest].levels[1..].to_vec()) {
            let counter = self[level].counter.expect("these levels are loops");
            let (value, extent) = (self.cx.ir.var(counter.var), axes.extents[l.axis.index()]);
            let position = Position { value, bounded: value };
            at[l.axis.index()] = if extent == counter.extent {
                position
            } else {
                self.guard(nest, position, extent)
            };
        }
        let shares_loops = self[nest].levels[1..].iter().any(|&level| self[level].owners.len() > 1);
        for (&transform, &tail) in schedule.transforms.iter().zip(&axes.tails).rev() {
            let ir = &mut self.cx.ir;
            match transform {
                Transform::Split { old, outer, inner, .. } => {
                    let (extent, factor) = (axes.extents[old.index()], axes.extents[inner.index()]);
                    let last = ir.sub(extent, factor);
                    let mut join = |outer: ExprId, inner: ExprId| {
                        let base = ir.mul(outer, factor);
                        let base =
                            if tail == Tail::ShiftInwards { ir.min(base, last) } else { base };
                        ir.add(base, inner)
                    };
                    let (outer, inner) = (at[outer.index()], at[inner.index()]);
                    let (value, bounded) =
                        (join(outer.value, inner.value), join(outer.bounded, inner.bounded));
                    let position = Position { value, bounded };
                    at[old.index()] = if tail == Tail::Guard {
                        self.guard(nest, position, extent)
                    } else {
                        position
                    };
                }
                Transform::Fuse { inner, outer, fused } => {
                    let (fused, width) = (at[fused.index()], axes.extents[inner.index()]);
                    for (axis, op) in
                        [(inner, oxyhalide_ir::BinOp::Mod), (outer, oxyhalide_ir::BinOp::Div)]
                    {
                        let (part, last) = (
                            ir.binary(op, fused.bounded, width),
                            ir.offset(axes.extents[axis.index()], -1),
                        );
                        // A shared loop runs, with what is computed in it, even if this stage is
                        // empty. No coordinate is then in range, so none can be promised to be.
                        let bounded = if shares_loops {
                            let capped = ir.min(part, last);
                            ir.max(capped, zero)
                        } else {
                            ir.promise(part, zero, last)
                        };
                        at[axis.index()] =
                            Position { value: ir.binary(op, fused.value, width), bounded };
                    }
                }
            }
        }
        let ir = &mut self.cx.ir;
        let coordinates = axes.ranging.iter().zip(&axes.original).map(|(&(var, over), axis)| {
            let Some(position) = axis.map(|a| at[a]) else {
                return Coordinate { var, value: over.lo, bounds: over };
            };
            let bounds = Interval::point(ir.add(over.lo, position.bounded));
            Coordinate { var, value: ir.add(over.lo, position.value), bounds }
        });
        self.nests[nest.0].coordinates = coordinates.collect();
    }

    /// Skips the iterations in which `position` is at or past `extent`, as far out as possible.
    fn guard(&mut self, nest: NestId, position: Position, extent: ExprId) -> Position {
        let last = self.cx.ir.offset(extent, -1);
        let excess = self.cx.ir.sub(position.value, last);
        if self.cx.ir.proves_at_most(position.value, last) {
            return position;
        }
        let levels = &self[nest].levels;
        let counts = |&level: &super::LevelId| {
            self[level].counter.is_some_and(|c| self.cx.ir.depends_on(excess, c.var))
        };
        let deepest = levels.iter().rposition(counts).unwrap_or(0);
        let home = levels[deepest..].iter().copied().find(|&level| self[level].owners.len() == 1);
        let in_force = home == Some(levels[deepest]);
        match home {
            Some(level) => self[level].guards.push(excess),
            None => self[nest].leaf_guards.push(excess),
        }
        // Functions computed in a shared loop run outside the guard, so it is no promise to them.
        let (ir, bounded) = (&mut self.cx.ir, position.bounded);
        let bounded =
            if in_force { ir.promise(bounded, bounded, last) } else { ir.min(bounded, last) };
        Position { bounded, ..position }
    }
}
