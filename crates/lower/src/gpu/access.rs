//! Which buffers a statement reaches, and where.

use oxyhalide_ir::{BufId, ExprId, ExprMap, Ir, Op, Stmt};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub buf: BufId,
    pub index: ExprId,
    pub writes: bool,
}

/// For each buffer, whether it is written.
pub(super) type Uses = BTreeMap<BufId, bool>;

/// The host may write through an address that it is given.
pub(super) fn reads(ir: &Ir, exprs: impl IntoIterator<Item = ExprId>) -> Vec<Access> {
    let access = |read| match ir.op(read) {
        Op::Load(buf) => Access { buf, index: ir.args(read)[0], writes: false },
        Op::AddressOf(buf) => Access { buf, index: ir.args(read)[0], writes: true },
        other => unreachable!("{other:?} before vectorising"),
    };
    ir.reads_in(exprs).into_iter().map(access).collect()
}

pub(super) fn accesses(ir: &Ir, stmt: &Stmt) -> Vec<Access> {
    let mut all = reads(ir, stmt.all_exprs());
    stmt.visit(&mut |stmt| {
        if let Stmt::Store { stores, .. } = stmt {
            all.extend(stores.iter().map(|s| Access { buf: s.buf, index: s.index, writes: true }));
        }
    });
    all
}

pub(super) fn summary(accesses: Vec<Access>) -> Uses {
    let mut uses = Uses::new();
    accesses.iter().for_each(|access| *uses.entry(access.buf).or_default() |= access.writes);
    uses
}

/// The buffers that a statement uses and does not allocate.
pub(super) fn outside_uses(ir: &Ir, stmt: &Stmt) -> Uses {
    let (mut uses, own) = (summary(accesses(ir, stmt)), allocated(stmt));
    uses.retain(|buf, _| !own.contains(buf));
    uses
}

pub(super) fn allocated(stmt: &Stmt) -> BTreeSet<BufId> {
    let mut all = BTreeSet::new();
    stmt.visit(&mut |stmt| {
        if let Stmt::Allocate { buf, .. } = stmt {
            all.insert(*buf);
        }
    });
    all
}

/// Sends each access where `place` says, if it says anything.
pub(super) fn redirect(
    ir: &mut Ir,
    stmt: Stmt,
    place: &mut impl FnMut(&mut Ir, BufId, ExprId) -> Option<(BufId, ExprId)>,
) -> Stmt {
    let mut done = ExprMap::default();
    let stmt = stmt.map_exprs(ir, &mut |ir, e| {
        ir.rewrite(e, &mut done, &mut |ir, e| {
            let Op::Load(buf) = ir.op(e) else { return e };
            let moved = place(ir, buf, ir.args(e)[0]);
            moved.map_or(e, |(buf, index)| ir.intern(Op::Load(buf), ir.ty(e), &[index]))
        })
    });
    map_all(ir, stmt, &mut |ir, mut stmt| {
        if let Stmt::Store { stores, .. } = &mut stmt {
            for store in stores {
                let same = (store.buf, store.index);
                (store.buf, store.index) = place(ir, store.buf, store.index).unwrap_or(same);
            }
        }
        stmt
    })
}

/// Rebuilds from the leaves up, passing each statement through `f`.
pub(super) fn map_all(ir: &mut Ir, stmt: Stmt, f: &mut impl FnMut(&mut Ir, Stmt) -> Stmt) -> Stmt {
    let rebuilt = stmt.map_children(ir, |ir, child| map_all(ir, child, f));
    f(ir, rebuilt)
}

/// An index as the part that varies and a constant.
pub(super) fn base_and_constant(ir: &mut Ir, index: ExprId) -> (ExprId, i64) {
    let mut form = ir.linear(index);
    let constant = std::mem::take(&mut form.constant) as i64;
    (ir.sum(&form), constant)
}

/// A buffer of which each thread has its own.
pub(super) fn private(ir: &mut Ir, buf: BufId, size: usize, body: Stmt) -> Stmt {
    Stmt::Allocate { buf, size: ir.index(size as i64), check: 0, body: Box::new(body) }
}
