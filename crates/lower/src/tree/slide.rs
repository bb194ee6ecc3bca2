//! Sliding windows: a function that is stored outside a serial loop computes, in each iteration,
//! only what the one before did not.
//!
//! After every iteration the whole window holds true values. That needs the other dimensions to
//! stay the same from one iteration to the next, the iteration before to have run, and no tail to
//! write over a neighbour.

use super::{InstanceId, LevelId, NestId, Tree};
use crate::LowerError;
use crate::region::Region;
use crate::schedule::LoopKind;
use oxyhalide_ir::interval::{Interval, Intervals};
use oxyhalide_ir::{ExprId, ExprMap, Ir, Op, Scalar, VarId};

impl Tree<'_, '_> {
    /// The part of `window` that the instance has to compute each time.
    pub(super) fn slide(
        &mut self,
        id: InstanceId,
        mut window: Region,
    ) -> Result<Region, LowerError> {
        let loops = self.loops_within_storage(id)?;
        let mut slides: Vec<(LevelId, usize)> = Vec::new();
        for (i, &level) in loops.iter().enumerate() {
            let Some(whole) = self.unslid(level, &window) else { continue };
            let Some(dim) = self.moving_dim(id, &whole, level, &loops[i + 1..]) else { continue };
            if self.fresh_part(level, whole[dim]).is_some() {
                slides.push((level, dim));
                window = whole;
            }
        }
        let Some(&(outermost, _)) = slides.first() else { return Ok(window) };
        let span =
            loops.iter().position(|&level| level == outermost).map_or(&[][..], |i| &loops[i..]);
        let vars = self.vars_of(span);
        for (d, dim) in window.iter().enumerate() {
            let moves = dim.depends_on_any(&self.cx.ir, &vars);
            self[id].exact[d] |= moves;
        }
        self[id].slide = Some(slides[0]);
        for (level, dim) in slides {
            window[dim] = self.fresh_part(level, window[dim]).unwrap_or(window[dim]);
        }
        Ok(window)
    }

    /// The serial loops of one stage between the instance's storage and it, outermost first.
    fn loops_within_storage(&self, id: InstanceId) -> Result<Vec<LevelId>, LowerError> {
        let (func, level) = (self[id].func, self[id].level);
        let schedule = self.cx.schedule.func(func);
        let Some(site) = schedule.store else { return Ok(Vec::new()) };
        let stored = self.storage_site(id, site, level)?;
        let readers = self[id].readers.iter().map(|&reader| self[reader].stage.func);
        if schedule.memoize.is_some()
            || schedule.dump.is_some()
            || readers.chain([func]).any(|f| self.plan.func(f).external.is_some())
        {
            return Ok(Vec::new());
        }
        // An early exit skips iterations whose values a later one would count on.
        let may_stop = |&(nest, _): &(NestId, _)| self[nest].stage.get(self.plan).1.stop.is_some();
        let in_order = |&level: &LevelId| {
            level != stored
                && !self[level].owners.iter().any(may_stop)
                && matches!(self.kind(level), Some(LoopKind::Serial | LoopKind::Unrolled))
        };
        let mut loops: Vec<LevelId> = self.outwards(level).take_while(in_order).collect();
        loops.reverse();
        Ok(loops)
    }

    fn vars_of(&self, levels: &[LevelId]) -> Vec<VarId> {
        let counters = levels.iter().filter_map(|&level| self[level].counter);
        counters.flat_map(|counter| counter.first.into_iter().chain([counter.var])).collect()
    }

    /// The region as it would be if no reader slid along this loop.
    pub(super) fn unslid(&mut self, level: LevelId, region: &[Interval]) -> Option<Region> {
        let Some(first) = self[level].counter?.first else { return Some(region.to_vec()) };
        let ir = &mut self.cx.ir;
        let mut either = Intervals::eliminating(ir, [(first, Interval::point(ir.var(first)))]);
        region.iter().map(|&dim| either.hull(ir, dim)).collect()
    }

    /// The one dimension that moves with the loop at `level`, if it is safe to slide.
    fn moving_dim(
        &mut self,
        id: InstanceId,
        window: &Region,
        level: LevelId,
        inner: &[LevelId],
    ) -> Option<usize> {
        let (var, inner_vars) = (self[level].counter?.var, self.vars_of(inner));
        let ir = &self.cx.ir;
        let moving: Vec<usize> =
            (0..window.len()).filter(|&d| window[d].depends_on_any(ir, &[var])).collect();
        let &[dim] = &moving[..] else { return None };
        let stages = &self.plan.func(self[id].func).stages;
        let separable = (0..window.len()).all(|d| {
            let moves = d == dim || window[d].depends_on_any(ir, &inner_vars);
            !moves || stages.iter().all(|stage| stage.pure[d])
        });
        if !separable || window[dim].depends_on_any(ir, &inner_vars) {
            return None;
        }
        let guards: Vec<ExprId> =
            inner.iter().chain([&level]).flat_map(|&l| self[l].guards.clone()).collect();
        let ran_before = guards.into_iter().all(|guard| {
            let before = previous(&mut self.cx.ir, var, guard);
            self.cx.ir.proves_at_most(before, guard)
        });
        ran_before.then_some(dim)
    }

    /// `window` without what the previous iteration had, or nothing if they never overlap.
    fn fresh_part(&mut self, level: LevelId, window: Interval) -> Option<Interval> {
        let (var, ir) = (self[level].counter?.var, &mut self.cx.ir);
        let mut done = ExprMap::default();
        let now = window.map(|end| ir.strip(Op::Promise, end, &mut done));
        // Windows that meet only where a tail is shifted inwards are best left whole.
        let (extent, step) = (now.extent(ir), ir.slope(now.lo, var));
        if step.is_some_and(|step| step.abs() >= ir.greatest(extent) as f64) {
            return None;
        }
        let before = now.map(|end| previous(ir, var, end));
        let backwards =
            ir.proves_at_most(now.hi, before.hi) && !ir.proves_at_most(before.lo, now.lo);
        let (overlap, in_step) = match backwards {
            true => (ir.span(before.lo, now.hi), ir.boolean(true)),
            false => (ir.span(now.lo, before.hi), ir.le(before.lo, now.lo)),
        };
        let (zero, overlap) = (ir.index(0), ir.at_least(overlap, 0));
        let reused = ir.select(in_step, overlap, zero);
        if reused == zero {
            return None;
        }
        let first = self.first_iteration(level);
        let ir = &mut self.cx.ir;
        let (end, sign) = if backwards { (window.hi, -1) } else { (window.lo, 1) };
        let past = |ir: &mut Ir, skipped| ir.sum(&ir.linear(end).plus(&ir.linear(skipped), sign));
        // A varying overlap must cancel against the window's end before bounds are taken of either.
        let fresh = match ir.as_int(reused) {
            Some(_) => {
                // As a multiple, it still cancels after a split has divided the extent.
                let one = ir.index(1);
                let is_later = ir.select(first, zero, one);
                let skipped = ir.mul(is_later, reused);
                past(ir, skipped)
            }
            None => {
                let unseen =
                    if backwards { ir.offset(before.lo, -1) } else { ir.offset(before.hi, 1) };
                let unseen = if backwards { ir.min(end, unseen) } else { ir.max(end, unseen) };
                let later = ir.select(in_step, unseen, end);
                ir.select(first, end, later)
            }
        };
        Some(if backwards {
            Interval { hi: fresh, ..window }
        } else {
            Interval { lo: fresh, ..window }
        })
    }

    fn first_iteration(&mut self, level: LevelId) -> ExprId {
        let counter = self.levels[level.0].counter.as_mut().expect("only loops slide");
        let first = *counter.first.get_or_insert_with(|| {
            self.eliminators.remove(&level);
            self.cx.ir.new_var("first", Scalar::Bool)
        });
        self.cx.ir.var(first)
    }
}

fn previous(ir: &mut Ir, var: VarId, e: ExprId) -> ExprId {
    let before = ir.offset(ir.var(var), -1);
    ir.substitute(e, var, before)
}
