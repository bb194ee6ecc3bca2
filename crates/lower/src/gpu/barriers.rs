//! Puts a barrier before each region that uses what an earlier one wrote, or writes what it used.

use super::access::{Uses, outside_uses};
use super::regions::Region;
use oxyhalide_ir::{Ir, Place, Stmt};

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
