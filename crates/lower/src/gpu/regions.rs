//! Cuts the body of a block into *regions*: nests of thread loops with nothing between them, whose
//! extents all threads agree on. Whatever is around the regions is the same for every thread, so a
//! barrier can go between any two.
//!
//! A thread loop that holds several others is distributed over them. That is sound because its
//! iterations are independent, once each has its own part of the storage made inside it.

use super::access::{map_all, redirect};
use super::grid::{Extents, counter, hull, product, ranges};
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{BufId, ExprId, Ir, Loop, LoopKind, Stmt, VarId};
use rustc_hash::FxHashMap;

/// A thread loop whose extent varies gets this many threads at most, and past that is strided.
const MAX_BOUNDED_THREADS: i128 = 1024;

#[derive(Clone, Default)]
pub(super) struct Region {
    pub loops: Extents,
    /// Whether the innermost loop is over lanes.
    pub has_lanes: bool,
}

impl Region {
    pub fn is_start(stmt: &Stmt) -> bool {
        matches!(stmt, Stmt::For(l) if l.kind.is_gpu_thread())
    }

    /// The loops at the start of a statement, and their body.
    pub fn of(mut stmt: &Stmt) -> (Region, &Stmt) {
        let mut region = Region::default();
        while let (Stmt::For(l), true) = (stmt, Region::is_start(stmt)) {
            region.loops.push((l.var, l.end));
            (region.has_lanes, stmt) = (l.kind == LoopKind::GpuLane, &l.body);
        }
        (region, stmt)
    }

    /// With no loop, one thread does the work.
    pub fn around(&self, ir: &mut Ir, body: Stmt) -> Stmt {
        let [zero, one] = [0, 1].map(|n| ir.index(n));
        let single = self.loops.is_empty().then(|| (counter(ir, "first", one), one));
        let mut kind = if self.has_lanes { LoopKind::GpuLane } else { LoopKind::GpuThread };
        self.loops.iter().rev().copied().chain(single).fold(body, |body, (var, end)| {
            let kind = std::mem::replace(&mut kind, LoopKind::GpuThread);
            Loop { kind, ..Loop::serial(var, zero, end, body) }.finish(ir)
        })
    }

    /// The extent of each loop, if all are constant.
    pub fn extents(&self, ir: &Ir) -> Option<Vec<i64>> {
        self.loops.iter().map(|&(_, extent)| ir.as_i64(extent)).collect()
    }

    pub fn threads(&self, ir: &Ir) -> Option<i64> {
        Some(self.extents(ir)?.into_iter().fold(1, i64::saturating_mul))
    }

    pub fn vars(&self) -> Vec<VarId> {
        self.loops.iter().map(|l| l.0).collect()
    }
}

/// Each region, with its body.
pub(super) fn regions(stmt: &Stmt) -> Vec<(Region, &Stmt)> {
    match Region::is_start(stmt) {
        true => vec![Region::of(stmt)],
        false => stmt.children().into_iter().flat_map(regions).collect(),
    }
}

pub(super) fn map_regions(
    ir: &mut Ir,
    stmt: Stmt,
    f: &mut impl FnMut(&mut Ir, Region, Stmt) -> Stmt,
) -> Stmt {
    if !Region::is_start(&stmt) {
        return stmt.map_children(ir, |ir, child| map_regions(ir, child, f));
    }
    let (region, body) = Region::of(&stmt);
    f(ir, region, body.clone())
}

/// How a buffer that was made inside thread loops is shared out among their iterations.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    /// How many loops those were.
    pub depth: usize,
    /// Where the current iteration's part starts.
    pub start: ExprId,
    pub size: ExprId,
}

#[derive(Default)]
pub(super) struct Cutter {
    region: Region,
    /// Conditions on the thread loops so far.
    guards: Vec<ExprId>,
    /// Copies of one allocation become different buffers.
    renamed: FxHashMap<BufId, BufId>,
    pub parts: FxHashMap<BufId, Parts>,
}

fn has_threads(stmt: &Stmt) -> bool {
    stmt.any(&mut Region::is_start)
}

impl Cutter {
    /// Nothing if an extent has no bound.
    pub fn cut(&mut self, ir: &mut Ir, stmt: Stmt) -> Option<Stmt> {
        Some(match stmt {
            Stmt::Free(buf) => Stmt::Free(self.renamed[&buf]),
            Stmt::Block(parts) if parts.iter().any(has_threads) => {
                let is_work = |part: &Stmt| !has_threads(part) && !matches!(part, Stmt::Free(_));
                let runs = parts.chunk_by(|a, b| is_work(a) && is_work(b));
                Stmt::block(
                    runs.map(|run| self.cut(ir, Stmt::block(run.to_vec())))
                        .collect::<Option<Vec<_>>>()?,
                )
            }
            work if !has_threads(&work) => {
                let work = map_all(ir, work, &mut |_, s| {
                    if let Stmt::Free(_) = s { Stmt::default() } else { s }
                });
                let guarded =
                    self.guards.iter().rev().fold(work, |work, &guard| Stmt::when(ir, guard, work));
                self.region.around(ir, guarded)
            }
            Stmt::If { condition, then, otherwise } if self.varies(ir, condition) => {
                let opposite = ir.not(condition);
                Stmt::block([
                    self.cut_where(ir, condition, *then)?,
                    self.cut_where(ir, opposite, *otherwise)?,
                ])
            }
            Stmt::If { .. } => {
                stmt.try_map_children(ir, |ir, child| self.cut(ir, child).ok_or(())).ok()?
            }
            Stmt::For(l) => self.cut_loop(ir, *l)?,
            Stmt::Allocate { buf, size, check, body } => {
                self.cut_allocation(ir, buf, size, check, *body)?
            }
            _ => unreachable!("nothing else holds a loop"),
        })
    }

    fn varies(&self, ir: &Ir, e: ExprId) -> bool {
        ir.depends_on_any(e, &self.region.vars())
    }

    fn over_threads(&self, ir: &mut Ir, of: Interval) -> Option<Interval> {
        let threads = ranges(ir, &self.region.loops);
        hull(ir, of, &threads)
    }

    fn cut_where(&mut self, ir: &mut Ir, guard: ExprId, stmt: Stmt) -> Option<Stmt> {
        self.guards.push(guard);
        let cut = self.cut(ir, stmt);
        self.guards.pop();
        cut
    }

    fn cut_loop(&mut self, ir: &mut Ir, mut l: Loop) -> Option<Stmt> {
        let mut all = self.over_threads(ir, Interval { lo: l.start, hi: l.end })?;
        if l.kind.is_gpu_thread() && ir.greatest(l.end) <= MAX_BOUNDED_THREADS {
            all.hi = ir.index(ir.greatest(l.end).max(0) as i64);
        }
        let mut guard = ir.boolean(true);
        if (all.lo, all.hi) != (l.start, l.end) {
            // The simplifier assumes the old variable to be in the old range.
            let (name, last) = (ir.var_name(l.var).to_owned(), ir.offset(all.hi, -1));
            let var = ir.new_bounded_var(&name, all.lo, last);
            let inside = [ir.le(l.start, ir.var(var)), ir.lt(ir.var(var), l.end)];
            guard = ir.all(inside);
            l = Loop {
                var,
                start: all.lo,
                end: all.hi,
                body: l.body.substitute(ir, l.var, ir.var(var)),
                ..l
            };
        }
        if !l.kind.is_gpu_thread() {
            let body = self.cut_where(ir, guard, l.body)?;
            return Some(Loop::serial(l.var, l.start, l.end, body).finish(ir));
        }
        let outer = self.region.clone();
        self.region.loops.push((l.var, l.end));
        self.region.has_lanes = l.kind == LoopKind::GpuLane;
        let cut = self.cut_where(ir, guard, l.body);
        self.region = outer;
        cut
    }

    fn cut_allocation(
        &mut self,
        ir: &mut Ir,
        old: BufId,
        size: ExprId,
        check: u32,
        body: Stmt,
    ) -> Option<Stmt> {
        let size = self.over_threads(ir, Interval::point(size))?.hi;
        let size = ir.at_least(size, 0);
        let number = self.region.loops.iter().fold(ir.index(0), |outer, &(var, extent)| {
            let scaled = ir.mul(outer, extent);
            ir.add(scaled, ir.var(var))
        });
        let (start, count) = (ir.mul(number, size), product(ir, &self.region.loops));
        let buffer = ir.buffer(old).clone();
        let buf = ir.new_buffer(&buffer.name, buffer.ty, buffer.place);
        self.renamed.insert(old, buf);
        self.parts.insert(buf, Parts { depth: self.region.loops.len(), start, size });
        let body =
            redirect(ir, body, &mut |ir, b, index| (b == old).then(|| (buf, ir.add(start, index))));
        Some(Stmt::Allocate {
            buf,
            size: ir.mul(size, count),
            check,
            body: Box::new(self.cut(ir, body)?),
        })
    }
}
