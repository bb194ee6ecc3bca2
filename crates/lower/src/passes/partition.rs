//! Gives the interior of each innermost loop a body without boundary conditions or tail guards.
//!
//! Only *leaves* are copied: statements that hold no long loop. A condition on an outer loop is
//! part of the test that picks the copy, and both edges of a loop share one slow copy, so the code
//! at most doubles, however many dimensions have boundaries. Runs after unrolling and before
//! vectorising; afterwards no `Likely` remains.

use super::steady::{Steady, steady_state};
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{ExprId, ExprMap, Ir, Loop, LoopKind, Op, Partition, Scalar, Stmt, VarId};

/// Serial loops that together make no more trips than this are treated like unrolled ones.
const SHORT_TRIPS: i128 = 32;
const SHORT_ROW: i128 = 4;
const TIGHT_OPERATIONS: usize = 16;

pub(crate) fn partition(ir: &mut Ir, stmt: Stmt) -> Stmt {
    partition_for_threads(ir, stmt, Vec::new())
}

/// For the body of GPU thread loops, whose threads all take the same copy.
pub(crate) fn partition_for_threads(
    ir: &mut Ir,
    stmt: Stmt,
    threads: Vec<(VarId, Interval)>,
) -> Stmt {
    let partitioned = Partitioner { lanes: threads }.stmt(ir, stmt);
    let mut done = ExprMap::default();
    partitioned.map_exprs(ir, &mut |ir, e| ir.strip(Op::Likely, e, &mut done))
}

struct Partitioner {
    /// The vector loops around the current statement, whose lanes must all take the same copy.
    lanes: Vec<(VarId, Interval)>,
}

/// How often the most repeated statement runs, if this is a leaf.
fn trips(ir: &Ir, stmt: &Stmt) -> Option<i128> {
    let own = match stmt {
        Stmt::For(l) if l.kind == LoopKind::Parallel || l.partition == Partition::Always => {
            return None;
        }
        Stmt::For(l) if l.kind == LoopKind::Serial => {
            // Along a row of vectors, only the first and the last are likely to meet a boundary.
            let trips = ir.as_int(l.end)? - ir.as_int(l.start)?;
            Some(trips).filter(|&trips| !l.independent || trips <= SHORT_ROW)?
        }
        _ => 1,
    };
    let inner =
        stmt.children().into_iter().try_fold(1, |most, child| Some(trips(ir, child)?.max(most)))?;
    Some(own * inner).filter(|&trips| trips <= SHORT_TRIPS)
}

fn is_leaf(ir: &Ir, stmt: &Stmt) -> bool {
    trips(ir, stmt).is_some()
}

impl Partitioner {
    fn stmt(&mut self, ir: &mut Ir, stmt: Stmt) -> Stmt {
        match stmt {
            leaf if is_leaf(ir, &leaf) => self.version(ir, leaf),
            Stmt::For(l) if l.kind == LoopKind::Serial && is_leaf(ir, &l.body) => {
                self.split(ir, *l)
            }
            Stmt::For(l) if l.partition == Partition::Never => Stmt::For(l),
            Stmt::Block(parts) => {
                // Neighbouring leaves stay together, so that they can still share their loads.
                let (mut out, mut run) = (Vec::new(), Vec::new());
                for part in parts {
                    if is_leaf(ir, &part) && !frees_early(&part) {
                        run.push(part);
                    } else {
                        out.push(self.version(ir, Stmt::block(std::mem::take(&mut run))));
                        out.push(self.stmt(ir, part));
                    }
                }
                out.push(self.version(ir, Stmt::block(run)));
                Stmt::block(out)
            }
            other => self.inside(ir, other, Self::stmt),
        }
    }

    fn inside(&mut self, ir: &mut Ir, stmt: Stmt, f: fn(&mut Self, &mut Ir, Stmt) -> Stmt) -> Stmt {
        let around = self.lanes.len();
        if let Stmt::For(l) = &stmt
            && l.kind == LoopKind::Vectorized
        {
            self.lanes.push((l.var, Interval { lo: l.start, hi: ir.offset(l.end, -1) }));
        }
        let stmt = stmt.map_children(ir, |ir, child| f(self, ir, child));
        self.lanes.truncate(around);
        stmt
    }

    /// Tests once whether the whole leaf is in the interior.
    fn version(&mut self, ir: &mut Ir, leaf: Stmt) -> Stmt {
        if frees_early(&leaf) {
            return leaf.map_children(ir, |ir, child| self.version(ir, child));
        }
        let never = leaf.any(&mut |s| matches!(s, Stmt::For(l) if l.partition == Partition::Never));
        match steady_state(ir, &leaf, None, &self.lanes).filter(|steady| steady.pays && !never) {
            Some(steady) => {
                let (holds, fast) = (ir.all(steady.conditions), self.refine(ir, steady.body));
                Stmt::branch(ir, holds, fast, leaf)
            }
            None => self.refine(ir, leaf),
        }
    }

    /// Tries the short loops of a leaf, for what could not be settled outside them.
    fn refine(&mut self, ir: &mut Ir, stmt: Stmt) -> Stmt {
        match stmt {
            Stmt::For(l) if l.kind == LoopKind::Serial => self.split(ir, *l),
            Stmt::For(_) if self.lanes.is_empty() => match steady_state(ir, &stmt, None, &[]) {
                Some(steady) if steady.pays => {
                    let holds = ir.all(steady.conditions);
                    Stmt::branch(ir, holds, steady.body, stmt)
                }
                _ => self.inside(ir, stmt, Self::refine),
            },
            other => self.inside(ir, other, Self::refine),
        }
    }

    /// Whether a long loop over vectors does so little that shifting its tail inwards would show.
    fn is_tight(&self, ir: &Ir, l: &Loop) -> bool {
        let mut operations = 0;
        ir.visit(l.body.all_exprs(), |e| {
            let is_data = ir.scalar(e) != Scalar::Index && !matches!(ir.op(e), Op::Const(_));
            operations += usize::from(is_data);
            operations <= TIGHT_OPERATIONS
        });
        let has_vectors =
            l.body.any(&mut |s| matches!(s, Stmt::For(l) if l.kind == LoopKind::Vectorized));
        let is_long = ir.difference(l.end, l.start).as_constant().is_none_or(|n| n > SHORT_TRIPS);
        operations <= TIGHT_OPERATIONS && has_vectors && is_long && self.lanes.is_empty()
    }

    /// Runs the iterations in the interior as a loop of their own.
    fn split(&mut self, ir: &mut Ir, l: Loop) -> Stmt {
        if l.partition == Partition::Never
            || self.lanes.iter().any(|lane| ir.depends_on(l.end, lane.0))
        {
            return l.finish(ir);
        }
        let steady = steady_state(ir, &l.body, Some(l.var), &self.lanes);
        let is_wanted = l.partition == Partition::Always || self.is_tight(ir, &l);
        let Some(steady) = steady.filter(|steady| steady.pays || is_wanted) else {
            return Loop { body: self.refine(ir, l.body), ..l }.finish(ir);
        };
        let (from, to) = interior(ir, &l, &steady);
        let part = |ir: &mut Ir, start, end, body| Loop { start, end, body, ..l }.finish(ir);
        let fast = self.refine(ir, steady.body);
        let fast = part(ir, from, to, fast);
        let slow = l.body.clone();
        if from == l.start {
            return Stmt::block([fast, part(ir, to, l.end, slow)]);
        }
        if to == l.end {
            return Stmt::block([part(ir, l.start, from, slow), fast]);
        }
        let [zero, one, two] = [0, 1, 2].map(|n| ir.index(n));
        let side = ir.new_bounded_var("edge", zero, one);
        let is_first = ir.le(ir.var(side), zero);
        let (start, end) = (ir.select(is_first, l.start, to), ir.select(is_first, from, l.end));
        let body = Stmt::block([part(ir, start, end, slow), Stmt::when(ir, is_first, fast)]);
        Loop::serial(side, zero, two, body).finish(ir)
    }
}

/// Whether this frees a buffer that it did not allocate, which must not become conditional.
fn frees_early(stmt: &Stmt) -> bool {
    let mut own = Vec::new();
    stmt.any(&mut |s| match s {
        Stmt::Allocate { buf, .. } => {
            own.push(*buf);
            false
        }
        Stmt::Free(buf) => !own.contains(buf),
        _ => false,
    })
}

/// The start and end of the steady iterations, in order and within the loop.
fn interior(ir: &mut Ir, l: &Loop, steady: &Steady) -> (ExprId, ExprId) {
    let from = steady.starts.iter().fold(l.start, |from, &start| ir.max(from, start));
    let from = if from == l.start {
        from
    } else {
        let capped = ir.min(from, l.end);
        ir.max(capped, l.start)
    };
    let to = steady.ends.iter().fold(l.end, |to, &end| ir.min(to, end));
    let to = if to == l.end { to } else { ir.max(to, from) };
    let holds = ir.all(steady.conditions.iter().copied());
    (from, ir.select(holds, to, from))
}
