//! Unrolls a loop a few times where its lanes read down a column and it moves along the rows.
//!
//! `regroup` then finds neighbouring gathers, and turns them into loads of rows and a transpose.
//! Runs after partitioning, once the interior has no clamps, and before vectorising.

use super::regroup::{BLOCK_BYTES, MAX_STRIDE};
use super::unroll::{in_groups, is_straight};
use oxyhalide_ir::{Ir, Loop, LoopKind, Op, Stmt};

/// The copies of a body with more loads than this would cost too much to compile.
const MAX_LOADS: usize = 8;

pub(crate) fn unroll_transposes(ir: &mut Ir, stmt: Stmt) -> Stmt {
    match stmt {
        Stmt::For(l) if l.kind == LoopKind::Vectorized => Stmt::For(l),
        Stmt::For(l) if l.kind == LoopKind::Serial && l.exit.is_none() && is_straight(&l.body) => {
            match copies_wanted(ir, &l) {
                Some(copies) => unrolled(ir, &l, copies),
                None => Stmt::For(l),
            }
        }
        other => other.map_children(ir, unroll_transposes),
    }
}

fn copies_wanted(ir: &mut Ir, l: &Loop) -> Option<i64> {
    let mut lanes = Vec::new();
    l.body
        .visit(&mut |stmt| lanes.extend(if let Stmt::For(l) = stmt { Some(l.var) } else { None }));
    let (loads, following) = (ir.reads_in(l.body.all_exprs()), ir.offset(ir.var(l.var), 1));
    let mut wanted = |&load| {
        let (Op::Load(buf), index) = (ir.op(load), ir.args(load)[0]) else { return None };
        let is_apart =
            |&lane| ir.slope(index, lane).is_none_or(|step| step.abs() > MAX_STRIDE as f64);
        let next = (ir.is_pure(index) && lanes.iter().any(is_apart))
            .then(|| ir.substitute(index, l.var, following))?;
        // The loads of one iteration must fill the step between them, as a pixel's channels do.
        let step =
            ir.difference(next, index).as_constant().filter(|step| (1..=3).contains(step))?;
        let is_beside = |&&other: &&_| {
            ir.op(other) == Op::Load(buf)
                && ir
                    .difference(ir.args(other)[0], index)
                    .as_constant()
                    .is_some_and(|at| (0..step).contains(&at))
        };
        let side = (BLOCK_BYTES / i64::from(ir.buffer(buf).ty.bytes())).min(8);
        (loads.iter().filter(is_beside).count() as i128 == step).then_some(side)
    };
    (loads.len() <= MAX_LOADS).then(|| loads.iter().filter_map(&mut wanted).max())?
}

fn unrolled(ir: &mut Ir, l: &Loop, copies: i64) -> Stmt {
    let (grouped, rest) = in_groups(ir, l, copies, |ir, first| {
        let copy = |i| {
            let at = ir.offset(first, i);
            l.body.clone().substitute(ir, l.var, at)
        };
        Stmt::block((0..copies).map(copy).collect::<Vec<_>>())
    });
    Stmt::block([grouped.finish(ir), rest.finish(ir)])
}
