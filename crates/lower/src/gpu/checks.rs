//! A kernel cannot stop half way, so the host makes its checks before the launch. They depend only
//! on coordinates, never on data.

use oxyhalide_ir::interval::{Interval, Intervals};
use oxyhalide_ir::{ExprId, Ir, Loop, Stmt};

/// The checks in the loops that they depend on, which run only if bounds cannot vouch for them.
pub(super) fn on_the_host(ir: &mut Ir, kernel: &Stmt) -> Stmt {
    let checks = only_checks(ir, kernel);
    let sure = all_pass(ir, &checks);
    let unsure = ir.not(sure);
    Stmt::when(ir, unsure, checks)
}

fn only_checks(ir: &mut Ir, stmt: &Stmt) -> Stmt {
    let mut inner: Vec<Stmt> =
        stmt.children().into_iter().map(|child| only_checks(ir, child)).collect();
    match stmt {
        Stmt::Assert { .. } => stmt.clone(),
        Stmt::For(l) if inner[0].all_exprs().iter().any(|&e| ir.depends_on(e, l.var)) => {
            Loop::serial(l.var, l.start, l.end, inner.remove(0)).finish(ir)
        }
        Stmt::For(l) => {
            let runs = ir.lt(l.start, l.end);
            Stmt::when(ir, runs, inner.remove(0))
        }
        Stmt::If { condition, .. } => {
            Stmt::branch(ir, *condition, inner.remove(0), inner.remove(0))
        }
        _ => Stmt::block(inner),
    }
}

fn all_pass(ir: &mut Ir, stmt: &Stmt) -> ExprId {
    let inner: Vec<ExprId> = stmt.children().into_iter().map(|child| all_pass(ir, child)).collect();
    let inner = ir.all(inner);
    match stmt {
        Stmt::Assert { condition, .. } => *condition,
        Stmt::For(l) => {
            let all = Interval { lo: l.start, hi: ir.offset(l.end, -1) };
            Intervals::eliminating(ir, [(l.var, all)]).truth(ir, inner).always
        }
        _ => inner,
    }
}
