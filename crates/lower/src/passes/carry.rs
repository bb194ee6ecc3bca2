//! Keeps in a register what a scan stores in one iteration and loads in the next.
//!
//! The trip through memory would otherwise be most of each step. Runs after vectorising.

use oxyhalide_ir::{ExprId, ExprMap, Ir, Loop, LoopKind, Op, Place, Sharing, Stmt, Store};

pub(crate) fn carry_scans(ir: &mut Ir, stmt: Stmt) -> Stmt {
    match stmt {
        Stmt::For(l) if l.kind == LoopKind::Serial && !l.independent => match scans(ir, &l) {
            scans if scans.is_empty() => Stmt::For(l).map_children(ir, carry_scans),
            scans => with_registers(ir, *l, &scans),
        },
        other => other.map_children(ir, carry_scans),
    }
}

/// A store, and the load of what it stored an iteration before.
struct Scan {
    store: Store,
    load: ExprId,
}

/// Those in a loop whose one statement, hints aside, is a store.
fn scans(ir: &mut Ir, l: &Loop) -> Vec<Scan> {
    let mut work = Vec::new();
    l.body.visit(&mut |stmt| {
        work.extend((!matches!(stmt, Stmt::Block(_) | Stmt::Prefetch { .. })).then_some(stmt))
    });
    let ([Stmt::Store { stores, sharing: Sharing::None }], None) = (&work[..], l.exit) else {
        return Vec::new();
    };
    let (reads, before) =
        (ir.reads_in(stores.iter().map(|store| store.value)), ir.offset(ir.var(l.var), -1));
    let scan = |&store: &Store| {
        let is_alone = stores.iter().filter(|other| other.buf == store.buf).count() == 1;
        let is_plain = store.offsets.or(store.mask).is_none()
            && ir.is_pure(store.index)
            && !ir.has_effects(store.value);
        let earlier = (is_alone && is_plain).then(|| ir.substitute(store.index, l.var, before))?;
        let load = ir.intern(Op::Load(store.buf), ir.ty(store.value), &[earlier]);
        (earlier != store.index && reads.contains(&load)).then_some(Scan { store, load })
    };
    stores.iter().filter_map(scan).collect()
}

fn with_registers(ir: &mut Ir, mut l: Loop, scans: &[Scan]) -> Stmt {
    let (zero, mut carried, mut firsts, mut updates) =
        (ir.index(0), ExprMap::default(), Vec::new(), Vec::new());
    for &Scan { store, load } in scans {
        let register = ir.new_buffer("carried", ir.scalar(load), Place::Register);
        carried.insert(load, ir.intern(Op::Load(register), ir.ty(load), &[zero]));
        firsts.push(Store::new(register, zero, ir.substitute(load, l.var, l.start)));
        updates.push(Store::new(register, zero, store.value));
    }
    l.body = also_storing(ir, l.body, &updates)
        .map_exprs(ir, &mut |ir, e| ir.rewrite(e, &mut carried, &mut |_, e| e));
    let runs = ir.lt(l.start, l.end);
    let body = Stmt::block(firsts.iter().map(|&first| first.into()).chain([l.finish(ir)]));
    let allocated = firsts.iter().fold(body, |body, first| {
        let size = ir.index(ir.ty(first.value).lanes.into());
        Stmt::Allocate { buf: first.buf, size, check: 0, body: Box::new(body) }
    });
    Stmt::when(ir, runs, allocated)
}

fn also_storing(ir: &mut Ir, stmt: Stmt, more: &[Store]) -> Stmt {
    match stmt {
        Stmt::Store { stores, sharing } => {
            Stmt::Store { stores: [&stores, more].concat(), sharing }
        }
        other => other.map_children(ir, |ir, child| also_storing(ir, child, more)),
    }
}
