//! Marks for vectorising the plain loops along rows that a schedule left scalar, such as those that
//! clear or copy a buffer. Their iterations are independent, so the bits stay the same.
//!
//! Runs after unrolling and before partitioning.

use super::unroll::{in_groups, is_straight};
use crate::Machine;
use oxyhalide_ir::{Ir, Loop, LoopKind, Op, Partition, Sharing, Stmt};

/// A larger body is left alone, since its second copy would cost too much to compile.
const MAX_OPERATIONS: usize = 1000;

pub(crate) fn spread_over_lanes(ir: &mut Ir, stmt: Stmt, machine: &Machine) -> Stmt {
    let l = match stmt {
        Stmt::For(l) if l.kind == LoopKind::Vectorized => return Stmt::For(l),
        Stmt::For(l) if l.kind == LoopKind::Serial && l.independent && is_straight(&l.body) => l,
        other => return other.map_children(ir, |ir, child| spread_over_lanes(ir, child, machine)),
    };
    let trips = l.extent(ir);
    let lanes = widest_element(ir, &l).map(|bytes| i64::from(machine.vector_bytes / bytes));
    let Some(lanes) = lanes
        .filter(|&lanes| ir.greatest(trips) >= lanes.into() && l.partition != Partition::Never)
    else {
        return Stmt::For(l);
    };
    let (grouped, rest) = in_groups(ir, &l, lanes, |ir, first| {
        let [start, last, end] = [0, lanes - 1, lanes].map(|n| ir.index(n));
        let lane = ir.new_bounded_var("lane", start, last);
        let at = ir.add(first, ir.var(lane));
        let body = l.body.clone().substitute(ir, l.var, at);
        Loop { kind: LoopKind::Vectorized, ..Loop::serial(lane, start, end, body) }.finish(ir)
    });
    Stmt::block([grouped.finish(ir), Loop { partition: Partition::Never, ..rest }.finish(ir)])
}

/// In bytes, if every access is either dense or the same for all iterations.
fn widest_element(ir: &Ir, l: &Loop) -> Option<u32> {
    let (exprs, mut accesses) = (l.body.all_exprs(), Vec::new());
    let is_unfit = l.body.any(&mut |stmt| match stmt {
        Stmt::Store { stores, sharing } => {
            accesses.extend(stores.iter().map(|store| (store.buf, store.index)));
            *sharing != Sharing::None
        }
        Stmt::Allocate { size, .. } => ir.as_int(*size).is_none_or(|size| size > 16),
        _ => !matches!(stmt, Stmt::Block(_) | Stmt::Produce { .. } | Stmt::Free(_)),
    });
    if is_unfit
        || exprs.iter().any(|&e| ir.has_effects(e))
        || ir.size(exprs.iter().copied()) > MAX_OPERATIONS
    {
        return None;
    }
    for read in ir.reads_in(exprs) {
        let Op::Load(buf) = ir.op(read) else { return None };
        accesses.push((buf, ir.args(read)[0]));
    }
    accesses.into_iter().try_fold(1, |widest, (buf, index)| {
        let is_plain = ir.is_pure(index) && matches!(ir.slope(index, l.var), Some(0.0 | 1.0));
        is_plain.then(|| ir.buffer(buf).ty.bytes().max(widest))
    })
}
