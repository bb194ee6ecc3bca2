//! Gives the iterations of each region to the threads of the block, which are numbered in a line.

use super::grid::{counter, digits, product, substitute_all};
use super::regions::{map_regions, regions};
use oxyhalide_ir::{ExprId, Ir, Loop, Stmt, VarId};

/// The threads that stride through a region whose size only a run knows.
const STRIDING_THREADS: i64 = 256;

/// Enough for the largest region.
pub(super) fn block_size(ir: &Ir, stmt: &Stmt) -> i64 {
    let sizes =
        regions(stmt).into_iter().map(|(region, _)| region.threads(ir).unwrap_or(STRIDING_THREADS));
    sizes.max().unwrap_or(1)
}

pub(super) fn share_out(ir: &mut Ir, stmt: Stmt, thread: VarId, threads: ExprId) -> Stmt {
    map_regions(ir, stmt, &mut |ir, region, work| {
        let total = product(ir, &region.loops);
        let rounds = ir.div_ceil(total, threads);
        let round = counter(ir, "round", rounds);
        let earlier = ir.mul(ir.var(round), threads);
        let number = ir.add(earlier, ir.var(thread));
        let (values, has_work) = (digits(ir, &region.loops, number), ir.lt(number, total));
        let work = substitute_all(ir, work, values);
        Loop::serial(round, ir.index(0), rounds, Stmt::when(ir, has_work, work)).finish(ir)
    })
}
