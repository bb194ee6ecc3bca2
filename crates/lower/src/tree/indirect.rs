//! The `prefetch` directive, for a source whose coordinates come from data.
//!
//! The region of such a read is the whole table. So the hints are a copy of the loop's body that
//! keeps only its control flow and the addresses of those reads. It really loads the data, and so
//! runs only for an iteration that exists, under all of that iteration's guards.

use super::prefetch::Request;
use super::{LevelId, Tree};
use crate::prepare::called;
use crate::schedule::LoopKind;
use oxyhalide_ir::{BufId, ExprId, Ir, Loop, Op, Place, Stmt};
use rustc_hash::FxHashSet;

const LINE_BYTES: i128 = 64;

impl Tree<'_, '_> {
    pub(super) fn is_indirect(&self, request: &Request) -> bool {
        let ir = &self.cx.ir;
        let exprs = request.readers.iter().flat_map(|&r| self[r].stage.get(self.plan).1.exprs());
        ir.reads_in(exprs).into_iter().any(|call| {
            called(ir, call) == request.source && ir.args(call).iter().any(|&arg| ir.reads(arg))
        })
    }

    /// The hints go last, where a walk has just stored what its next step depends on.
    pub(super) fn with_indirect_prefetches(&mut self, level: LevelId, body: Stmt) -> Stmt {
        let mut requests = self.requests(level);
        requests.retain(|request| self.is_indirect(request));
        let hints: Vec<Stmt> =
            requests.iter().filter_map(|request| self.hints(level, request, &body)).collect();
        Stmt::block([body].into_iter().chain(hints))
    }

    fn hints(&mut self, level: LevelId, request: &Request, body: &Stmt) -> Option<Stmt> {
        let depth = self[request.from].depth;
        let loops: Vec<LevelId> =
            self.outwards(level).take_while(|&l| self[l].depth >= depth).collect();
        // Another thread could be writing the data.
        let is_own = |&l: &LevelId| {
            matches!(
                self.kind(l),
                Some(LoopKind::Serial | LoopKind::Unrolled | LoopKind::Vectorized)
            )
        };
        let from = self[request.from].counter.filter(|_| loops.iter().all(is_own))?;
        let outside = self.instances.iter().filter(|i| self[i.level].depth < depth);
        let layouts = outside.flat_map(|i| &i.storage).flat_map(|storage| &storage.layouts);
        let settled = layouts.map(|layout| layout.buf).collect();
        let fetched = self.layouts(request.readers[0], request.source);
        let copier = Copier { fetched: fetched.iter().map(|l| l.buf).collect(), settled };
        let guards: Vec<ExprId> = loops.iter().flat_map(|&l| self[l].guards.clone()).collect();

        let ir = &mut self.cx.ir;
        let inside: Vec<ExprId> = guards.iter().map(|&e| ir.not_positive(&ir.linear(e))).collect();
        let (inside, hints) = (ir.all(inside), copier.hints(ir, body));
        let (zero, ahead) = (ir.index(0), ir.add(ir.var(from.var), request.offset));
        let hints = Stmt::when(ir, inside, hints).substitute(ir, from.var, ahead);
        let exists = [ir.le(zero, ahead), ir.lt(ahead, from.extent)];
        let exists = ir.all(exists);
        Some(Stmt::when(ir, exists, hints))
    }
}

struct Copier {
    fetched: Vec<BufId>,
    /// The functions that have one storage throughout the loop that is looked along.
    settled: FxHashSet<BufId>,
}

impl Copier {
    fn can_evaluate(&self, ir: &Ir, e: ExprId) -> bool {
        let is_there =
            |buf| self.settled.contains(&buf) || matches!(ir.buffer(buf).place, Place::Argument(_));
        let is_safe = |read| matches!(ir.op(read), Op::Load(buf) if is_there(buf));
        !ir.has_effects(e) && ir.reads_in([e]).into_iter().all(is_safe)
    }

    fn hints(&self, ir: &mut Ir, stmt: &Stmt) -> Stmt {
        match stmt {
            Stmt::Store { .. } => self.for_loads(ir, stmt),
            Stmt::For(l) if [l.start, l.end].iter().all(|&e| self.can_evaluate(ir, e)) => {
                let body = self.hints(ir, &l.body);
                line_by_line(ir, l, body)
            }
            Stmt::If { condition, then, otherwise } if self.can_evaluate(ir, *condition) => {
                let (then, otherwise) = (self.hints(ir, then), self.hints(ir, otherwise));
                Stmt::branch(ir, *condition, then, otherwise)
            }
            Stmt::Block(_) | Stmt::Allocate { .. } | Stmt::Produce { .. } => {
                let parts = stmt.children().into_iter().map(|child| self.hints(ir, child));
                Stmt::block(parts.collect::<Vec<_>>())
            }
            _ => Stmt::default(),
        }
    }

    /// Loads at constant distances share a hint for each line.
    fn for_loads(&self, ir: &mut Ir, stmt: &Stmt) -> Stmt {
        let (mut lines, mut hints) = (FxHashSet::default(), Vec::new());
        for read in ir.reads_in(stmt.own_exprs()) {
            let (Op::Load(buf), index) = (ir.op(read), ir.args(read)[0]) else { continue };
            let mut form = ir.linear(index);
            let offset = std::mem::take(&mut form.constant) * i128::from(ir.buffer(buf).ty.bytes());
            if self.fetched.contains(&buf)
                && self.can_evaluate(ir, index)
                && lines.insert((buf, ir.sum(&form), offset.div_euclid(LINE_BYTES)))
            {
                hints.push(Stmt::Prefetch { buf, index });
            }
        }
        Stmt::block(hints)
    }
}

/// The loop around `hints`, without the iterations that stay in the lines of the one before.
fn line_by_line(ir: &mut Ir, l: &Loop, hints: Stmt) -> Stmt {
    let (counter, mut step) = (ir.var(l.var), i128::from(i32::MAX));
    hints.visit(&mut |stmt| {
        let Stmt::Prefetch { buf, index } = *stmt else { return };
        for (atom, factor) in ir.linear(index).terms {
            if atom == counter {
                step = step.min(LINE_BYTES / i128::from(ir.buffer(buf).ty.bytes()) / factor.abs());
            } else if ir.depends_on(atom, l.var) {
                step = 1;
            }
        }
    });
    let (zero, step, trips) = (ir.index(0), ir.index(step.max(1) as i64), l.extent(ir));
    let end = ir.div_ceil(trips, step);
    let last = ir.offset(end, -1);
    let line = ir.new_bounded_var("line", zero, last);
    let skipped = ir.mul(ir.var(line), step);
    let at = ir.add(l.start, skipped);
    let body = hints.substitute(ir, l.var, at);
    Loop::serial(line, zero, end, body).finish(ir)
}
