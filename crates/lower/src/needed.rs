//! The regions that the algorithm needs, whatever the schedule. Errors and bounds queries use these.

use crate::context::Context;
use crate::prepare::Plan;
use crate::region::{self, Region, StageId};
use crate::{Check, LowerError};
use oxyhalide_ir::interval::{Interval, Intervals};
use oxyhalide_ir::{ExprId, FuncId, Ir, Linear, Scalar, Source, Stmt, Substitution};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A region that means something only `when` a condition holds. Otherwise nothing is needed.
#[derive(Clone)]
pub(crate) struct Demand {
    pub when: ExprId,
    pub region: Region,
}

#[derive(Default)]
pub(crate) struct Needed {
    pub demands: FxHashMap<Source, Demand>,
    pub stages: FxHashMap<StageId, Demand>,
    /// That no coordinate leaves `i32`.
    pub overflow_checks: Vec<Stmt>,
}

pub(crate) fn analyse(cx: &mut Context, plan: &Plan) -> Result<Needed, LowerError> {
    let (mut needed, mut limits) = (Needed::default(), Limits::default());
    for id in cx.func_ids().rev() {
        if let Some(image) = plan.func(id).output {
            let region = plan.given[image].clone();
            let when = region::is_inhabited(&mut cx.ir, region.iter().copied());
            needed.add(&mut cx.ir, Source::Func(id), Demand { when, region });
        }
        let Some(demand) = needed.demands.get(&Source::Func(id)).cloned() else { continue };
        let mut covered = demand.region;
        for index in (0..plan.func(id).stages.len()).rev() {
            let stage = StageId { func: id, index };
            let domain = stage.get(plan).1.domain.iter().map(|r| r.1);
            let runs = region::is_inhabited(&mut cx.ir, domain);
            let when = cx.ir.and(demand.when, runs);
            let ranging = stage.over(plan, &covered);
            needed.stages.insert(stage, Demand { when, region: covered.clone() });
            limits.add_stage(&mut cx.ir, plan, stage, &ranging, when);
            let written = stage.writes(cx, plan, &ranging)?;
            if index > 0 {
                refuse_unbounded(cx, plan, stage, Source::Func(id), &written)?;
            }
            for (source, region) in stage.reads(cx, plan, &ranging)? {
                refuse_unbounded(cx, plan, stage, source, &region)?;
                if source == Source::Func(id) {
                    let own = vanishing(&mut cx.ir, &Demand { when: runs, region });
                    covered = region::union(&mut cx.ir, &covered, &own);
                } else {
                    let inhabited = region::is_inhabited(&mut cx.ir, region.iter().copied());
                    let may_be_empty =
                        stage.get(plan).1.predicate.is_some() || plan.func(id).external.is_some();
                    let when = if may_be_empty { cx.ir.and(when, inhabited) } else { when };
                    needed.add(&mut cx.ir, source, Demand { when, region });
                }
            }
        }
    }
    needed.overflow_checks = limits.into_checks(cx);
    Ok(needed)
}

impl Needed {
    fn add(&mut self, ir: &mut Ir, source: Source, new: Demand) {
        let joined = match self.demands.remove(&source) {
            None => new,
            Some(old) if old.when == new.when => {
                Demand { region: region::union(ir, &old.region, &new.region), ..old }
            }
            Some(old) => {
                let (a, b) = (vanishing(ir, &old), vanishing(ir, &new));
                Demand { when: ir.or(old.when, new.when), region: region::union(ir, &a, &b) }
            }
        };
        self.demands.insert(source, joined);
    }
}

/// The region, or where it is not needed one that adds nothing to a union.
fn vanishing(ir: &mut Ir, demand: &Demand) -> Region {
    let (least, greatest) = (ir.index(i32::MIN.into()), ir.index(i32::MAX.into()));
    let dims = demand.region.iter().map(|dim| Interval {
        lo: ir.select(demand.when, dim.lo, greatest),
        hi: ir.select(demand.when, dim.hi, least),
    });
    dims.collect()
}

fn refuse_unbounded(
    cx: &mut Context,
    plan: &Plan,
    stage: StageId,
    source: Source,
    region: &Region,
) -> Result<(), LowerError> {
    if matches!(source, Source::Func(id) if plan.func(id).inlined) {
        return Ok(());
    }
    const NEARLY_ALL: i128 = i32::MAX as i128 - (1 << 24);
    for (d, dim) in region.iter().enumerate() {
        let extent = dim.extent(&mut cx.ir);
        // The extent of a shape is unknown, but adds no constant of this size.
        if cx.ir.linear(extent).constant > NEARLY_ALL
            && cx.ir.range(extent).lo > 0
            && with_unit_arguments(&mut cx.ir, extent) > NEARLY_ALL
        {
            return Err(stage.unbounded(cx, source, d));
        }
    }
    Ok(())
}

/// The greatest that an index can be when every parameter and shape is 1. A large constant that is
/// only the limit of a clamp is gone from that.
fn with_unit_arguments(ir: &mut Ir, index: ExprId) -> i128 {
    let (vars, one) = (ir.vars_in(index).to_vec(), ir.index(1));
    let ones: Vec<_> = vars.into_iter().map(|v| (v, ir.cast(ir.scalar(ir.var(v)), one))).collect();
    let value = Substitution::new(ir, ones).apply(ir, index);
    ir.range(value).hi
}

/// Forms that must be at most `i32::MAX`, by condition and terms. Of those that differ only in
/// their constant the greatest is kept.
#[derive(Default)]
struct Limits(BTreeMap<(ExprId, Vec<(ExprId, i128)>), Limit>);

struct Limit {
    form: Linear,
    value: ExprId,
    func: FuncId,
}

impl Limits {
    fn add_stage(
        &mut self,
        ir: &mut Ir,
        plan: &Plan,
        id: StageId,
        ranging: &region::Ranging,
        when: ExprId,
    ) {
        let mut intervals = Intervals::new(ir, ranging.iter().copied());
        for &index in &id.get(plan).1.narrow {
            if Scalar::I32.range().contains(ir.range(index)) {
                continue;
            }
            let Some(Interval { lo, hi }) = intervals.integer(ir, index).both() else { continue };
            for (form, value) in [(ir.linear(hi), hi), (ir.linear(lo).scaled(-1).offset(-1), lo)] {
                let key = (when, form.terms.to_vec());
                if self.0.get(&key).is_none_or(|old| old.form.constant < form.constant) {
                    self.0.insert(key, Limit { form, value, func: id.func });
                }
            }
        }
    }

    fn into_checks(self, cx: &mut Context) -> Vec<Stmt> {
        let checks = self.0.into_iter().map(|((when, _), Limit { form, value, func })| {
            let fits = cx.ir.not_positive(&form.offset(-i128::from(i32::MAX)));
            let unused = cx.ir.not(when);
            let fine = cx.ir.or(fits, unused);
            cx.assert(fine, Check::CoordinateOverflow { func }, &[value])
        });
        checks.collect()
    }
}
