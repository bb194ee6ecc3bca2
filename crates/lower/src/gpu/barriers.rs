//! Puts a barrier before each region that uses what an earlier one wrote, or writes what it used.

use super::access::{Uses, map_all, outside_uses};
use super::regions::Region;
use oxyhalide_ir::{ExprId, Ir, Loop, Place, Stmt};

pub(super) fn place_barriers(ir: &mut Ir, stmt: Stmt) -> Stmt {
    place(ir, stmt, &mut Uses::new())
}

fn common_uses(ir: &Ir, stmt: &Stmt) -> Uses {
    let mut uses = outside_uses(ir, stmt);
    uses.retain(|&buf, _| ir.buffer(buf).place != Place::Register);
    uses
}

fn include(all: &mut Uses, more: Uses) {
    more.into_iter().for_each(|(buf, writes)| *all.entry(buf).or_default() |= writes);
}

/// `pending` is what some thread may have used since the last barrier.
fn place(ir: &mut Ir, stmt: Stmt, pending: &mut Uses) -> Stmt {
    match stmt {
        _ if Region::is_start(&stmt) => {
            let own = common_uses(ir, &stmt);
            let conflicts = own
                .iter()
                .any(|(buf, &writes)| pending.get(buf).is_some_and(|&wrote| wrote || writes));
            if conflicts {
                pending.clear();
            }
            include(pending, own);
            Stmt::block(conflicts.then_some(Stmt::Barrier).into_iter().chain([stmt]))
        }
        // A body may not run, and may follow itself.
        Stmt::For(_) | Stmt::If { .. } => {
            let mut before = pending.clone();
            if let Stmt::For(l) = &stmt {
                include(&mut before, common_uses(ir, &l.body));
            }
            stmt.map_children(ir, |ir, child| {
                let mut after = before.clone();
                let child = place(ir, child, &mut after);
                include(pending, after);
                child
            })
        }
        _ => stmt.map_children(ir, |ir, child| place(ir, child, pending)),
    }
}

/// PoCL 3.1 crashes, or has every thread follow the first, where code between barriers has several
/// ways in or out. So this leaves no barrier in a branch, and puts one before each loop that has any
/// and at the end of its body.
pub(super) fn straighten(ir: &mut Ir, stmt: Stmt) -> Stmt {
    let stmt = map_all(ir, stmt, &mut |ir, stmt| match stmt {
        Stmt::If { condition, then, otherwise } if waits(&then) || waits(&otherwise) => {
            let opposite = ir.not(condition);
            Stmt::block([only_if(ir, condition, *then), only_if(ir, opposite, *otherwise)])
        }
        other => other,
    });
    let stmt = map_all(ir, stmt, &mut |_, stmt| match stmt {
        Stmt::For(mut l) if waits(&l.body) => {
            l.body = Stmt::block([l.body, Stmt::Barrier]);
            Stmt::block([Stmt::Barrier, Stmt::For(l)])
        }
        other => other,
    });
    without_repeats(ir, stmt, &mut true)
}

/// `has_met` is whether the threads have done nothing since a barrier, or since the start.
fn without_repeats(ir: &mut Ir, stmt: Stmt, has_met: &mut bool) -> Stmt {
    match stmt {
        Stmt::Barrier if std::mem::replace(has_met, true) => Stmt::default(),
        Stmt::Barrier => stmt,
        _ if !waits(&stmt) => {
            *has_met &= stmt.is_empty();
            stmt
        }
        // A loop's body starts after the barrier before it, or after its own last.
        Stmt::For(mut l) => {
            l.body = without_repeats(ir, l.body, has_met);
            Stmt::For(l)
        }
        _ => stmt.map_children(ir, |ir, child| without_repeats(ir, child, has_met)),
    }
}

fn waits(stmt: &Stmt) -> bool {
    stmt.any(&mut |stmt| matches!(stmt, Stmt::Barrier))
}

fn only_if(ir: &mut Ir, condition: ExprId, stmt: Stmt) -> Stmt {
    match stmt {
        _ if !waits(&stmt) => Stmt::when(ir, condition, stmt),
        Stmt::For(l) => Loop { end: ir.select(condition, l.end, l.start), ..*l }.finish(ir),
        _ => stmt.map_children(ir, |ir, child| only_if(ir, condition, child)),
    }
}
