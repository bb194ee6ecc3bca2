//! Takes the block loops off a kernel.

use oxyhalide_ir::interval::{Interval, Intervals};
use oxyhalide_ir::{ExprId, Ir, Loop, LoopKind, Stmt, VarId};

/// Loops over `0..extent`, outermost first.
pub(super) type Extents = Vec<(VarId, ExprId)>;
/// Loops that are around a statement, outermost first.
pub(super) type Ranges = Vec<(VarId, Interval)>;

pub(super) fn range(ir: &mut Ir, l: &Loop) -> (VarId, Interval) {
    (l.var, Interval { lo: l.start, hi: ir.offset(l.end, -1) })
}

pub(super) fn ranges(ir: &mut Ir, loops: &[(VarId, ExprId)]) -> Ranges {
    let zero = ir.index(0);
    loops.iter().map(|&(var, extent)| (var, Interval::from_extent(ir, zero, extent))).collect()
}

/// An interval around all that `of` covers as the loops run.
pub(super) fn hull(ir: &mut Ir, of: Interval, loops: &[(VarId, Interval)]) -> Option<Interval> {
    loops.iter().rev().try_fold(of, |of, &each| Intervals::eliminating(ir, [each]).hull(ir, of))
}

pub(super) fn counter(ir: &mut Ir, name: &str, extent: ExprId) -> VarId {
    let (zero, last) = (ir.index(0), ir.offset(extent, -1));
    ir.new_bounded_var(name, zero, last)
}

/// The number of iterations of the loops together.
pub(super) fn product(ir: &mut Ir, loops: &[(VarId, ExprId)]) -> ExprId {
    loops.iter().fold(ir.index(1), |product, &(_, extent)| {
        let extent = ir.at_least(extent, 0);
        ir.mul(product, extent)
    })
}

/// The counters of the loops in the iteration of this number, which is less than their product.
pub(super) fn digits(ir: &mut Ir, loops: &[(VarId, ExprId)], mut number: ExprId) -> Extents {
    let digit = |(depth, &(var, extent)): (usize, &(VarId, ExprId))| {
        let extent = ir.at_least(extent, 1);
        let digit = if depth == 0 { number } else { ir.rem(number, extent) };
        number = ir.div(number, extent);
        (var, digit)
    };
    loops.iter().enumerate().rev().map(digit).collect()
}

pub(super) fn substitute_all(ir: &mut Ir, stmt: Stmt, values: Extents) -> Stmt {
    let mut substitution = oxyhalide_ir::Substitution::new(ir, values);
    stmt.map_exprs(ir, &mut |ir, e| substitution.apply(ir, e))
}

/// Exactly three loops, and what one block does. Block loops that have only guards between them
/// form the grid, and any further in stay loops.
pub(super) fn take_grid(ir: &mut Ir, mut body: Stmt) -> (Extents, Stmt) {
    let (mut loops, mut guards) = (Extents::new(), Vec::new());
    while starts_with_blocks(ir, &body, &loops) {
        body = match body {
            Stmt::For(l) => {
                loops.push((l.var, l.end));
                l.body
            }
            Stmt::If { condition, then, .. } => {
                guards.push(condition);
                *then
            }
            _ => unreachable!("it starts with blocks"),
        };
    }
    body = guards.into_iter().rev().fold(body, |body, guard| Stmt::when(ir, guard, body));
    if loops.len() > 3 {
        let outer: Extents = loops.drain(..loops.len() - 2).collect();
        let extent = product(ir, &outer);
        let fused = counter(ir, "blocks", extent);
        let values = digits(ir, &outer, ir.var(fused));
        body = substitute_all(ir, body, values);
        loops.insert(0, (fused, extent));
    }
    while loops.len() < 3 {
        let one = ir.index(1);
        loops.insert(0, (counter(ir, "block", one), one));
    }
    (loops, body)
}

fn starts_with_blocks(ir: &Ir, stmt: &Stmt, outer: &Extents) -> bool {
    match stmt {
        Stmt::For(l) => {
            l.kind == LoopKind::GpuBlock && !outer.iter().any(|o| ir.depends_on(l.end, o.0))
        }
        Stmt::If { then, otherwise, .. } => {
            otherwise.is_empty() && starts_with_blocks(ir, then, outer)
        }
        _ => false,
    }
}
