//! The bounds function: it fills the table of needed and touched regions, then checks the call.

use crate::Check;
use crate::context::Context;
use crate::needed::Needed;
use crate::prepare::Plan;
use crate::tree::LoopNest;
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{ExprMap, FuncId, InputId, Op, Place, Scalar, Source, Stmt, Store};

pub(crate) fn bounds_function(
    cx: &mut Context,
    plan: &Plan,
    needed: &Needed,
    nest: &LoopNest,
) -> Stmt {
    let mut parts = region_table(cx, plan, needed, nest);
    parts.extend(plan.entry_checks.iter().chain(&nest.entry_checks).cloned());
    parts.extend(needed.overflow_checks.iter().cloned());
    for (func, required) in &nest.bounded {
        parts.extend(explicit_bound_checks(cx, plan, needed, *func, required));
    }
    let mut done = ExprMap::default();
    Stmt::block(parts).map_exprs(&mut cx.ir, &mut |ir, e| {
        ir.rewrite(e, &mut done, &mut |ir, e| match ir.op(e) {
            Op::Likely | Op::Promise => ir.args(e)[0],
            _ => e,
        })
    })
}

fn region_table(cx: &mut Context, plan: &Plan, needed: &Needed, nest: &LoopNest) -> Vec<Stmt> {
    let (ir, program) = (&mut cx.ir, cx.program);
    let inputs = (0..program.inputs.len() as u32).map(|i| Source::Input(InputId(i)));
    let outputs =
        program.outputs.iter().flat_map(|o| o.buffers.iter().map(|_| Source::Func(o.func)));
    let empty = Interval { lo: ir.index(0), hi: ir.index(-1) };
    let mut values = Vec::new();
    for (source, given) in inputs.chain(outputs).zip(&plan.given) {
        let demand = needed.demands.get(&source);
        for (d, &given) in given.iter().enumerate() {
            let needed = match source {
                Source::Input(_) => demand.map_or(empty, |demand| demand.region[d]),
                Source::Func(_) => given,
            };
            let touched = nest.touched.get(&source).map_or(empty, |region| region[d]);
            values.extend([needed.lo, needed.hi, touched.lo, touched.hi]);
        }
        values.push(demand.map_or_else(|| ir.boolean(false), |demand| demand.when));
    }
    let table = ir.new_buffer("regions", Scalar::I64, Place::Regions);
    let stores = values
        .into_iter()
        .zip(0..)
        .map(|(value, slot)| Store::new(table, ir.index(slot), ir.cast(Scalar::I64, value)).into());
    stores.collect()
}

/// Both `needed` and `required` may be too wide, so only what is in both must be inside a `bound`.
fn explicit_bound_checks(
    cx: &mut Context,
    plan: &Plan,
    needed: &Needed,
    func: FuncId,
    required: &[Interval],
) -> Vec<Stmt> {
    let Some(demand) = needed.demands.get(&Source::Func(func)) else { return Vec::new() };
    let mut checks = Vec::new();
    for (dim, schedule) in cx.schedule.func(func).dims.iter().enumerate() {
        let (Some(min), Some(extent), ir) = (schedule.min, schedule.extent, &mut cx.ir) else {
            continue;
        };
        let bound = Interval::from_extent(ir, plan.scheduled[&min], plan.scheduled[&extent]);
        let lo = ir.max(demand.region[dim].lo, required[dim].lo);
        let hi = ir.min(demand.region[dim].hi, required[dim].hi);
        let inside = [ir.le(bound.lo, lo), ir.le(hi, bound.hi)];
        let (inside, unused) = (ir.all(inside), ir.not(demand.when));
        let fine = ir.or(inside, unused);
        checks.push(cx.assert(
            fine,
            Check::BoundTooSmall { func, dim },
            &[lo, hi, bound.lo, bound.hi],
        ));
    }
    checks
}
