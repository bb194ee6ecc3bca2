//! Prefetches the next row of each large buffer while the current one is being computed.
//!
//! Stages that are fused by rows take turns: one waits for memory and the next leaves it idle, and
//! the processor's own prefetcher runs only in the first. So the hints go into the loops that
//! compute the most. Runs after unrolling and before partitioning, which they never affect.

use oxyhalide_ir::{
    BinOp, BufId, ExprId, ExprMap, Ir, Loop, LoopKind, Op, Place, Range, Stmt, Substitution, VarId,
};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

const LINE_BYTES: f64 = 64.0;
/// How far an access may move in one iteration, in bytes, and still be a stream.
const STREAM_STEPS: std::ops::RangeInclusive<f64> = 16.0..=512.0;
const BRIEF_ROW: i128 = 6;
const BRIEF_REDUCTION: i128 = 16;
/// Constant steps of fewer elements than this are along a row.
const LONG_ROW: i128 = 512;
/// A loop of this many rows inside the row loop is followed row by row.
const MAX_INNER_ROWS: i64 = 4;
/// With more hints than this for one iteration, they cost more than they save.
const MAX_HINTS: usize = 12;

pub(crate) fn look_ahead(ir: &mut Ir, stmt: Stmt) -> Stmt {
    let mut large = FxHashSet::default();
    find_large(ir, &stmt, &mut large);
    Lookahead { large }.stmt(ir, stmt)
}

/// Scratch that is made outside every loop, and grows with the image.
fn find_large(ir: &Ir, stmt: &Stmt, large: &mut FxHashSet<BufId>) {
    match stmt {
        Stmt::For(_) => return,
        Stmt::Allocate { buf, size, .. } if ir.range(*size).hi > 1 << 20 => _ = large.insert(*buf),
        _ => {}
    }
    stmt.children().into_iter().for_each(|child| find_large(ir, child, large));
}

struct Lookahead {
    large: FxHashSet<BufId>,
}

/// A vectorised loop along one row, and the rows that it covers in one turn of the row loop.
struct Sweep<'a> {
    along: &'a Loop,
    rows: Vec<Vec<(VarId, ExprId)>>,
}

/// Part of a buffer that a sweep goes through from end to end.
#[derive(Clone, Copy)]
struct Stream {
    buf: BufId,
    start: ExprId,
    /// Elements for each of `trips` iterations.
    step: i64,
    trips: ExprId,
}

impl Lookahead {
    fn stmt(&self, ir: &mut Ir, stmt: Stmt) -> Stmt {
        let Stmt::For(l) = &stmt else {
            return stmt.map_children(ir, |ir, child| self.stmt(ir, child));
        };
        let has_own_hints = stmt.any(&mut |stmt| matches!(stmt, Stmt::Prefetch { .. }));
        if l.kind == LoopKind::Vectorized || has_own_hints || is_brief(ir, &l.body) {
            return stmt;
        }
        let following = ir.offset(ir.var(l.var), 1);
        let mut next = Substitution::new(ir, [(l.var, following)]);
        let mut sweeps = Vec::new();
        if !find_sweeps(ir, &l.body, &mut next, &[Vec::new()], &mut sweeps) {
            return stmt.map_children(ir, |ir, child| self.stmt(ir, child));
        }
        let streams: Vec<Stream> =
            sweeps.iter().flat_map(|s| self.streams(ir, s, &mut next)).collect();
        let streams = leading(ir, streams, &mut next);
        let mut hints = share_out(ir, &streams, &sweeps);
        insert(ir, stmt, &mut hints)
    }

    fn is_large(&self, ir: &Ir, buf: BufId) -> bool {
        matches!(ir.buffer(buf).place, Place::Argument(_)) || self.large.contains(&buf)
    }

    /// What a sweep will touch in the next turn of the row loop.
    fn streams(&self, ir: &mut Ir, sweep: &Sweep, next: &mut Substitution) -> Vec<Stream> {
        let l = sweep.along;
        let (mut accesses, mut firsts) = (Vec::new(), vec![(l.var, l.start)]);
        for read in ir.reads_in(l.body.all_exprs()) {
            if let Op::Load(buf) = ir.op(read) {
                accesses.push((buf, ir.args(read)[0]));
            }
        }
        l.body.visit(&mut |stmt| match stmt {
            Stmt::Store { stores, .. } => accesses.extend(stores.iter().map(|s| (s.buf, s.index))),
            // A short loop's last iteration is the one that reaches new rows.
            Stmt::For(inner) if !inner.independent && ir.as_int(inner.end).is_some() => {
                firsts.push((inner.var, ir.offset(inner.end, -1)))
            }
            Stmt::For(inner) => firsts.push((inner.var, inner.start)),
            _ => {}
        });
        let inner: Vec<VarId> = firsts.iter().map(|first| first.0).collect();
        let (mut at_start, mut plain) = (Substitution::new(ir, firsts), ExprMap::default());
        let (trips, mut streams) = (l.extent(ir), Vec::new());
        for (buf, index) in accesses {
            let (buffer, is_large) = (ir.buffer(buf), self.is_large(ir, buf));
            let step = (is_large && ir.is_pure(index)).then(|| ir.slope(index, l.var)).flatten();
            let Some(step) =
                step.filter(|step| STREAM_STEPS.contains(&(step * f64::from(buffer.ty.bytes()))))
            else {
                continue;
            };
            let index = ir.strip(Op::Likely, index, &mut plain);
            let start = at_start.apply(ir, index);
            for row in &sweep.rows {
                let mut in_row = Substitution::new(ir, row.iter().copied());
                let [start, trips] = [start, trips].map(|e| in_row.apply(ir, e));
                let (start, present) = (next.apply(ir, start), start);
                // A loop may start where another is, whose variable no other sweep has.
                let mut vars = inner.iter().copied().chain(row.iter().map(|at| at.0));
                let is_closed =
                    !vars.any(|var| ir.depends_on(start, var) || ir.depends_on(trips, var));
                if is_closed && row_of(ir, buf, start) != row_of(ir, buf, present) {
                    streams.push(Stream { buf, start, step: step.ceil() as i64, trips });
                }
            }
        }
        streams
    }
}

/// Whether its loops are too short to sweep a row: a small reduction, or a few vectors.
fn is_brief(ir: &Ir, stmt: &Stmt) -> bool {
    !stmt.any(&mut |stmt| match stmt {
        Stmt::For(l) if l.kind == LoopKind::Serial => {
            let most = if l.independent { BRIEF_ROW } else { BRIEF_REDUCTION };
            !ir.proves_not_positive(&ir.difference(l.end, l.start).offset(-most))
        }
        Stmt::For(l) => l.kind == LoopKind::Parallel,
        _ => false,
    })
}

/// False if `stmt` has a loop of many rows, which is then the one to look ahead in.
fn find_sweeps<'a>(
    ir: &mut Ir,
    stmt: &'a Stmt,
    next: &mut Substitution,
    rows: &[Vec<(VarId, ExprId)>],
    found: &mut Vec<Sweep<'a>>,
) -> bool {
    match stmt {
        _ if is_brief(ir, stmt) => true,
        Stmt::For(l) if l.kind != LoopKind::Serial => false,
        Stmt::For(l) if is_brief(ir, &l.body) => {
            if l.body.any(&mut |s| matches!(s, Stmt::For(l) if l.kind == LoopKind::Vectorized)) {
                found.push(Sweep { along: l, rows: rows.to_vec() });
            }
            true
        }
        Stmt::For(l) => {
            // A sliding window has a constant extent from the second turn on.
            let extent = l.extent(ir);
            let extent = next.apply(ir, extent);
            let count = ir.greatest(extent).max(0);
            if count * rows.len().max(1) as i128 > MAX_INNER_ROWS.into() {
                return false;
            }
            let values: Vec<ExprId> = (0..count as i64).map(|i| ir.offset(l.start, i)).collect();
            let each = |row: &Vec<_>| {
                values.iter().map(|&at| [&row[..], &[(l.var, at)]].concat()).collect::<Vec<_>>()
            };
            let rows: Vec<_> = rows.iter().flat_map(each).collect();
            find_sweeps(ir, &l.body, next, &rows, found)
        }
        _ => stmt.children().into_iter().all(|child| find_sweeps(ir, child, next, rows, found)),
    }
}

/// The start of a row is clamped in many ways, but only its strides' terms tell rows apart.
fn row_of(ir: &Ir, buf: BufId, start: ExprId) -> (BufId, Vec<(ExprId, i128)>, i128) {
    let mut form = ir.linear(start);
    let strided = form.take(|atom, factor| {
        factor.abs() >= LONG_ROW
            || ir.op(atom) == Op::Binary(BinOp::Mul)
            || ir.range(atom) == Range::ALL
    });
    (buf, strided.terms.to_vec(), form.constant / LONG_ROW)
}

/// One stream for each row, without the rows that another stream has reached a turn earlier.
fn leading(ir: &mut Ir, streams: Vec<Stream>, next: &mut Substitution) -> Vec<Stream> {
    let by_row: BTreeMap<_, _> =
        streams.into_iter().map(|s| (row_of(ir, s.buf, s.start), s)).collect();
    let is_ahead = |stream: &&Stream| {
        let later = next.apply(ir, stream.start);
        !by_row.contains_key(&row_of(ir, stream.buf, later))
    };
    by_row.values().filter(is_ahead).copied().collect()
}

/// The hints for each sweep's loop, in proportion to the work that it does.
fn share_out(ir: &mut Ir, streams: &[Stream], sweeps: &[Sweep]) -> BTreeMap<VarId, Vec<Stmt>> {
    let lines = |ir: &Ir, stream: &Stream| {
        (stream.step as f64 * f64::from(ir.buffer(stream.buf).ty.bytes()) / LINE_BYTES).ceil()
            as i64
    };
    let mut hosts: Vec<(&Loop, usize, Vec<Stmt>)> = (sweeps.iter())
        .filter(|sweep| sweep.rows.len() == 1)
        .map(|sweep| (sweep.along, work(ir, sweep.along), Vec::new()))
        .collect();
    for stream in streams {
        let count = lines(ir, stream);
        let keeps_pace = |ir: &mut Ir, l: &Loop| {
            let trips = l.extent(ir);
            let surplus = ir.sub(trips, stream.trips);
            ir.greatest(surplus).max(-ir.least(surplus)) <= 4
        };
        // A loop of another length may repeat each hint many times, so it must have more to do.
        let mut has_room = |(l, work, hints): &&mut (&Loop, usize, Vec<Stmt>)| {
            let wanted = hints.len() + count as usize;
            wanted <= MAX_HINTS && wanted * if keeps_pace(ir, l) { 2 } else { 8 } <= *work
        };
        let host = hosts
            .iter_mut()
            .filter(&mut has_room)
            .max_by_key(|(_, work, hints)| 16 * work / (hints.len() + 1));
        let Some((l, _, hints)) = host else { continue };
        let step = if keeps_pace(ir, l) {
            ir.index(stream.step)
        } else {
            let trips = l.extent(ir);
            let (length, trips) = (ir.scale(stream.trips, stream.step), ir.at_least(trips, 1));
            ir.div_ceil(length, trips)
        };
        let done = ir.sub(ir.var(l.var), l.start);
        let (along, parts) = (ir.mul(done, step), ir.index(count));
        let at = ir.add(stream.start, along);
        for line in 0..count {
            let further = ir.scale(step, line);
            let further = ir.div(further, parts);
            hints.push(Stmt::Prefetch { buf: stream.buf, index: ir.add(at, further) });
        }
    }
    hosts.into_iter().map(|(l, _, hints)| (l.var, hints)).collect()
}

/// About how many instructions one iteration takes, leaving out its addresses.
fn work(ir: &Ir, l: &Loop) -> usize {
    let mut count = 0;
    ir.visit(l.body.all_exprs(), |e| {
        let counts = ir.reads(e) && ir.depends_on(e, l.var);
        count += usize::from(counts);
        counts
    });
    count
}

fn insert(ir: &mut Ir, stmt: Stmt, hints: &mut BTreeMap<VarId, Vec<Stmt>>) -> Stmt {
    match stmt {
        _ if hints.is_empty() => stmt,
        Stmt::For(l) if hints.contains_key(&l.var) => {
            let own = hints.remove(&l.var).into_iter().flatten();
            Loop { body: Stmt::block(own.chain([l.body])), ..*l }.finish(ir)
        }
        _ => stmt.map_children(ir, |ir, child| insert(ir, child, hints)),
    }
}
