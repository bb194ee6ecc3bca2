//! Replaces each unrolled loop with one copy of its body for each iteration, and also the
//! serial loops that are so short that their counting would be much of their work.

use crate::context::Context;
use crate::limits::MAX_UNROLLED_OPERATIONS;
use crate::{LowerError, LowerErrorKind};
use oxyhalide_ir::{ExprId, Ir, Loop, LoopKind, Op, Partition, Scalar, Stmt, VarId};

/// A serial loop is unrolled up to this many trips, if its copies stay below the size that follows.
const SHORT_TRIPS: i64 = 16;
const SHORT_OPERATIONS: usize = 256;
/// Independent iterations overlap by themselves, so only the smallest gain anything.
const TINY_OPERATIONS: usize = 16;

pub(crate) fn unroll(cx: &mut Context, stmt: Stmt) -> Result<Stmt, LowerError> {
    unroll_all(&mut cx.ir, stmt).map_err(|var| {
        let name = cx.ir.var_name(var);
        LowerError::new(
            LowerErrorKind::Limit,
            cx.loop_locs[&var],
            format!("cannot unroll `{name}`: its copies take more than {MAX_UNROLLED_OPERATIONS} operations"),
            "split it, and unroll only the inner loop",
        )
    })
}

/// Fails with the loop that grew too large.
fn unroll_all(ir: &mut Ir, stmt: Stmt) -> Result<Stmt, VarId> {
    match stmt.try_map_children(ir, unroll_all)? {
        Stmt::For(l) if l.kind == LoopKind::Unrolled || is_short(ir, &l) => {
            let [start, end] =
                [l.start, l.end].map(|e| ir.as_i64(e).expect("its extent is a constant"));
            let (exprs, mut varying) = (l.body.all_exprs(), 0);
            let statements = exprs.len();
            ir.visit(exprs, |e| {
                varying += usize::from(ir.depends_on(e, l.var));
                ir.depends_on(e, l.var)
            });
            if varying.max(statements) * (end - start) as usize > MAX_UNROLLED_OPERATIONS {
                return Err(l.var);
            }
            let copies = (start..end).map(|i| {
                let i = ir.index(i);
                l.body.clone().substitute(ir, l.var, i)
            });
            Ok(Stmt::block(copies.collect::<Vec<_>>()))
        }
        other => Ok(other),
    }
}

/// A loop over whole groups of `size` iterations, and one over those left. `body` is given the
/// first iteration of a group.
pub(super) fn in_groups(
    ir: &mut Ir,
    l: &Loop,
    size: i64,
    body: impl FnOnce(&mut Ir, ExprId) -> Stmt,
) -> (Loop, Loop) {
    let (trips, divisor, zero) = (l.extent(ir), ir.index(size), ir.index(0));
    let trips = ir.at_least(trips, 0);
    let groups = ir.div(trips, divisor);
    let (name, last) = (ir.var_name(l.var).to_owned(), ir.offset(groups, -1));
    let group = ir.new_bounded_var(&name, zero, last);
    let [first, rest] = [ir.var(group), groups].map(|group| {
        let skipped = ir.scale(group, size);
        ir.add(l.start, skipped)
    });
    let grouped = Loop { var: group, start: zero, end: groups, body: body(ir, first), ..*l };
    (grouped, Loop { start: rest, ..l.clone() })
}

/// Whether it will have no branch once it is vectorised.
pub(super) fn is_straight(stmt: &Stmt) -> bool {
    !stmt.any(&mut |stmt| match stmt {
        Stmt::For(l) => l.kind != LoopKind::Vectorized,
        _ => matches!(stmt, Stmt::If { .. }),
    })
}

fn is_short(ir: &Ir, l: &Loop) -> bool {
    let trips = ir.as_i64(l.end).zip(ir.as_i64(l.start)).map(|(end, start)| end - start);
    let Some(trips @ ..=SHORT_TRIPS) = trips else { return false };
    let is_plain = l.kind == LoopKind::Serial && l.partition == Partition::Auto && l.exit.is_none();
    if !is_plain || !is_straight(&l.body) {
        return false;
    }
    let mut operations = 0;
    l.body.visit(&mut |_| operations += 1);
    ir.visit(l.body.all_exprs(), |e| {
        operations += match ir.op(e) {
            // A gather, which is a load for each lane.
            Op::Load(_) if !ir.is_pure(ir.args(e)[0]) => 32,
            _ => {
                usize::from(ir.reads(e) || ir.scalar(e) != Scalar::Index && ir.depends_on(e, l.var))
            }
        };
        true
    });
    operations * trips as usize <= SHORT_OPERATIONS
        && (!l.independent || operations <= TINY_OPERATIONS)
}
