//! Replaces each unrolled loop with one copy of its body for each iteration.

use crate::context::Context;
use crate::limits::MAX_UNROLLED_OPERATIONS;
use crate::{LowerError, LowerErrorKind};
use oxyhalide_ir::{Ir, LoopKind, Stmt, VarId};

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
        Stmt::For(l) if l.kind == LoopKind::Unrolled => {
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
