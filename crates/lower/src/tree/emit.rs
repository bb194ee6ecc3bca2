//! Turns the finished tree into statements.

use super::{Child, InstanceId, LevelId, NestId, Production, ROOT, Step, Tree};
use crate::schedule::LoopKind;
use crate::{Check, LowerError};
use oxyhalide_ir::{BinOp, ExprId, ExprMap, Ir, Loop, Op, Scalar, Source, Stmt, UnOp};
use rustc_hash::FxHashMap;

/// The instances whose storage is made at each level, other than where they are computed.
type StoredAt = FxHashMap<LevelId, Vec<InstanceId>>;

impl Tree<'_, '_> {
    pub(super) fn emit(&mut self) -> Result<Stmt, LowerError> {
        let stored = self.stored_apart();
        self.outliving = stored.values().flatten().copied().collect();
        let body = self.level_body(ROOT, &stored)?;
        let body = self.traced_pipeline(body);
        let mut done = ExprMap::default();
        Ok(body
            .map_exprs(&mut self.cx.ir, &mut |ir, e| ir.rewrite(e, &mut done, &mut kept_promise)))
    }

    pub(super) fn allocated_at(&self, id: InstanceId) -> Option<LevelId> {
        Some(self[id].storage.as_ref()?.allocation.as_ref()?.level)
    }

    pub(super) fn stored_apart(&self) -> StoredAt {
        let mut stored = StoredAt::default();
        for id in (0..self.instances.len()).map(InstanceId) {
            if let Some(level) = self.allocated_at(id).filter(|&level| level != self[id].level) {
                stored.entry(level).or_default().push(id);
            }
        }
        stored
    }

    fn level_body(&mut self, level: LevelId, stored: &StoredAt) -> Result<Stmt, LowerError> {
        let mut parts = self.prefetches(level)?;
        for child in self[level].children.clone() {
            parts.push(match child {
                Child::Loop(inner) => self.emit_loop(inner, stored)?,
                Child::Leaf(nest) => self.leaf(nest)?,
            });
        }
        let body = self.with_stop_flags(level, Stmt::block(parts));
        let body = self.with_productions(level, body, stored)?;
        let body = self.with_indirect_prefetches(level, body);
        let mut body = self.traced_windows(level, body)?;
        for &id in stored.get(&level).into_iter().flatten() {
            body = self.allocate(id, body);
        }
        let guards = self[level].guards.clone();
        Ok(self.guarded(&guards, body))
    }

    pub(super) fn guarded(&mut self, guards: &[ExprId], body: Stmt) -> Stmt {
        let ir = &mut self.cx.ir;
        let inside: Vec<ExprId> = guards.iter().map(|&e| ir.not_positive(&ir.linear(e))).collect();
        let inside = ir.all(inside);
        let inside = ir.likely(inside);
        Stmt::when(ir, inside, body)
    }

    fn emit_loop(&mut self, level: LevelId, stored: &StoredAt) -> Result<Stmt, LowerError> {
        let counter = self[level].counter.expect("only loops are children");
        let (body, exit) = (self.level_body(level, stored)?, self.exit_test(level));
        let body = match (counter.kind, self[level].owners.first()) {
            (LoopKind::Parallel, Some(&(nest, _))) => {
                self.traced_task(self[nest].instance, self.cx.ir.var(counter.var), body)?
            }
            _ => body,
        };
        let peels = self.holds_no_serial_loop(level) || self.slides_from_within(level);
        let independent = self.is_independent(level);
        let ir = &mut self.cx.ir;
        let (var, kind, partition, zero) =
            (counter.var, counter.kind, counter.partition, ir.index(0));
        let mut whole = Loop {
            var,
            start: zero,
            end: counter.extent,
            kind,
            partition,
            exit,
            independent,
            body,
        };
        let Some(first) = counter.first else { return Ok(whole.finish(ir)) };
        if !peels {
            let is_first = ir.le(ir.var(var), zero);
            whole.body = whole.body.substitute(ir, first, is_first);
            return Ok(whole.finish(ir));
        }
        // With the first iteration apart, the windows that slide here have constant extents.
        let [yes, no] = [true, false].map(|truth| ir.boolean(truth));
        let opening = whole.body.clone().substitute(ir, first, yes).substitute(ir, var, zero);
        let runs = ir.is_positive(counter.extent);
        let rest = Loop { start: ir.index(1), body: whole.body.substitute(ir, first, no), ..whole };
        Ok(Stmt::block([Stmt::when(ir, runs, opening), rest.finish(ir)]))
    }

    /// Whether a loop is over pure variables, and no storage inside it is made outside it.
    fn is_independent(&self, level: LevelId) -> bool {
        let is_pure = |&(nest, _): &(NestId, _)| {
            let mut loops = self[nest].schedule.loops.iter().rev().zip(&self[nest].levels[1..]);
            loops.any(|(l, &own)| own == level && !self[nest].reduces[l.axis.index()])
        };
        let reaches_out = |&id: &InstanceId| {
            let stored = self.allocated_at(id).map_or(0, |stored| self[stored].depth);
            stored < self[level].depth && self.outwards(self[id].level).any(|l| l == level)
        };
        self[level].owners.iter().all(is_pure) && !self.outliving.iter().any(reaches_out)
    }

    /// Whether a window slides along this loop that is computed in a loop further in.
    fn slides_from_within(&self, level: LevelId) -> bool {
        self.outliving.iter().any(|&id| {
            self[id].slide.is_some_and(|(along, _)| along == level)
                && self[id].level != level
                && self.holds_no_serial_loop(self[id].level)
        })
    }

    /// Whether the nest's loops inside this one all turn into straight code.
    fn holds_no_serial_loop(&self, level: LevelId) -> bool {
        self[level].children.iter().all(|child| match *child {
            Child::Leaf(_) => true,
            Child::Loop(inner) => {
                matches!(self.kind(inner), Some(LoopKind::Vectorized | LoopKind::Unrolled))
                    && self.holds_no_serial_loop(inner)
            }
        })
    }

    /// Puts a level's productions before `rest`, and frees each after the last that reads it.
    fn with_productions(
        &mut self,
        level: LevelId,
        rest: Stmt,
        stored: &StoredAt,
    ) -> Result<Stmt, LowerError> {
        let productions = std::mem::take(&mut self[level].productions);
        let batches = self.batches(level, &productions);
        let members = |batch: &[&Production]| {
            batch.iter().flat_map(|p| p.instances.clone()).collect::<Vec<_>>()
        };
        let batch_of: FxHashMap<InstanceId, usize> = batches
            .iter()
            .enumerate()
            .flat_map(|(b, batch)| members(batch).into_iter().map(move |id| (id, b)))
            .collect();
        // What follows each batch, and then what follows `rest`.
        let mut endings = vec![Vec::new(); batches.len() + 1];
        for id in batches.iter().flat_map(|batch| members(batch)) {
            let uses = self[id]
                .readers
                .iter()
                .map(|&reader| Some(batch_of[&self.computed_by(reader, level)?]));
            let last = uses.collect::<Option<Vec<_>>>().and_then(|uses| uses.into_iter().max());
            endings[last.unwrap_or(batches.len())].push(self.trace_last_use(id)?);
            if let Some(last) = last.filter(|_| self.allocated_at(id) == Some(level)) {
                let layouts = self[id].storage.iter().flat_map(|storage| &storage.layouts);
                endings[last].extend(layouts.map(|layout| Stmt::Free(layout.buf)));
            }
        }
        let mut body = Stmt::block([rest].into_iter().chain(endings.pop().unwrap_or_default()));
        for (batch, ending) in batches.iter().zip(endings).rev() {
            let mut tasks = Vec::new();
            for (production, number) in batch.iter().zip(0..) {
                let (task, number) = (self.produce(production, stored)?, self.cx.ir.index(number));
                tasks.push(match batch.len() {
                    1 => task,
                    _ => self.traced_task(production.instances[0], number, task)?,
                });
            }
            let tasks = fork(&mut self.cx.ir, tasks);
            let tasks =
                members(batch).into_iter().try_fold(tasks, |s, id| self.traced_use(id, s))?;
            body = Stmt::block([tasks].into_iter().chain(ending).chain([body]));
            for id in members(batch) {
                if self.allocated_at(id) == Some(level) {
                    body = self.allocate(id, body);
                }
            }
        }
        self[level].productions = productions;
        Ok(body)
    }

    /// The productions in order, with those that `async` lets run at the same time together.
    fn batches<'b>(
        &self,
        level: LevelId,
        productions: &'b [Production],
    ) -> Vec<Vec<&'b Production>> {
        let is_async = |p: &Production| {
            p.instances.iter().any(|&id| self.cx.schedule.func(self[id].func).asynchronous)
        };
        let feeds = |earlier: &Production, later: &Production| {
            let mut readers = earlier.instances.iter().flat_map(|&id| &self[id].readers);
            readers.any(|&reader| {
                self.computed_by(reader, level).is_some_and(|id| later.instances.contains(&id))
            })
        };
        let mut batches: Vec<Vec<&Production>> = Vec::new();
        for next in productions.iter().rev() {
            match batches.last_mut() {
                Some(batch)
                    if batch.iter().all(|p| (is_async(p) || is_async(next)) && !feeds(p, next)) =>
                {
                    batch.push(next)
                }
                _ => batches.push(vec![next]),
            }
        }
        batches
    }

    /// The instance computed at `level` that holds a nest; none if the level's own loops hold it.
    fn computed_by(&self, nest: NestId, level: LevelId) -> Option<InstanceId> {
        let inner = self.outwards(self.innermost(nest)).take_while(|&l| l != level).last()?;
        self[inner].counter.is_none().then(|| self[self[inner].owners[0].0].instance)
    }

    fn allocate(&mut self, id: InstanceId, body: Stmt) -> Stmt {
        let check = self.cx.check(Check::Allocation { source: Source::Func(self[id].func) });
        let storage = self[id].storage.as_ref().expect("every instance is laid out");
        let Some(allocation) = &storage.allocation else { return body };
        let allocated = storage.layouts.iter().fold(body, |body, layout| Stmt::Allocate {
            buf: layout.buf,
            size: allocation.size,
            check,
            body: Box::new(body),
        });
        Stmt::block(allocation.checks.iter().cloned().chain([allocated]))
    }

    fn produce(&mut self, production: &Production, stored: &StoredAt) -> Result<Stmt, LowerError> {
        let steps = production.steps.iter().map(|step| self.step(step, stored));
        let mut body = Stmt::block(steps.collect::<Result<Vec<_>, _>>()?);
        if let [only] = production.instances[..] {
            body = self.memoized(only, body)?;
        }
        for &id in &production.instances {
            let marked = Stmt::Produce { func: self[id].func, body: Box::new(body) };
            let (marked, dump) = (self.traced_production(id, marked)?, self.dump(id)?);
            body = Stmt::block(self[id].checks.iter().cloned().chain([marked, dump]));
        }
        Ok(body)
    }

    /// Applies `gpu_single_thread`, if the stage whose loops start at `outside` asks for it.
    fn on_single_thread(&mut self, outside: LevelId, body: Stmt) -> Stmt {
        let mut owners = self[outside].owners.iter();
        let Some(at) = owners.find_map(|&(nest, _)| self[nest].schedule.single_thread) else {
            return body;
        };
        let ir = &mut self.cx.ir;
        let [zero, one] = [0, 1].map(|n| ir.index(n));
        let var = ir.new_bounded_var("single", zero, zero);
        self.cx.loop_locs.insert(var, at);
        Loop { kind: LoopKind::GpuBlock, ..Loop::serial(var, zero, one, body) }.finish(ir)
    }

    fn step(&mut self, step: &Step, stored: &StoredAt) -> Result<Stmt, LowerError> {
        Ok(match step {
            Step::Loops(outside) => {
                let body = self.level_body(*outside, stored)?;
                self.on_single_thread(*outside, body)
            }
            Step::Fail(host) => {
                let always = self.cx.ir.boolean(true);
                Stmt::Evaluate(self.cx.ir.intern(Op::Host(*host), Scalar::I32, &[always]))
            }
            Step::Branch { condition, then, otherwise } => {
                let (then, otherwise) = (self.step(then, stored)?, self.step(otherwise, stored)?);
                let ir = &mut self.cx.ir;
                let (then, otherwise) = (
                    assuming(ir, *condition, true, then),
                    assuming(ir, *condition, false, otherwise),
                );
                Stmt::branch(ir, *condition, then, otherwise)
            }
        })
    }
}

/// The value without its promise. Data is clamped instead, since the vectoriser reads a whole table
/// as far as the index could reach.
fn kept_promise(ir: &mut Ir, e: ExprId) -> ExprId {
    match (ir.op(e), ir.args(e)) {
        (Op::Promise, &[value, lo, hi]) if ir.reads(value) => {
            let below = ir.min(value, hi);
            ir.max(below, lo)
        }
        (Op::Promise, &[value, ..]) => value,
        _ => e,
    }
}

/// Runs the tasks in parallel.
fn fork(ir: &mut Ir, tasks: Vec<Stmt>) -> Stmt {
    if tasks.len() == 1 {
        return Stmt::block(tasks);
    }
    let [start, last, end] = [0, tasks.len() - 1, tasks.len()].map(|n| ir.index(n as i64));
    let var = ir.new_bounded_var("task", start, last);
    let cases = tasks.into_iter().zip(0..).map(|(task, n)| {
        let number = ir.index(n);
        let chosen = ir.eq(ir.var(var), number);
        Stmt::when(ir, chosen, task)
    });
    let body = Stmt::block(cases.collect::<Vec<_>>());
    Loop { kind: LoopKind::Parallel, ..Loop::serial(var, start, end, body) }.finish(ir)
}

/// Simplifies `body` with what it learns from `condition` being `truth`.
fn assuming(ir: &mut Ir, condition: ExprId, truth: bool, body: Stmt) -> Stmt {
    fn learn(ir: &mut Ir, condition: ExprId, truth: bool, known: &mut ExprMap) {
        for term in ir.operands_of(if truth { BinOp::And } else { BinOp::Or }, condition) {
            known.insert(term, ir.boolean(truth));
            if ir.op(term) == Op::Unary(UnOp::Not) {
                learn(ir, ir.args(term)[0], !truth, known);
            }
            // Floats that are equal may still differ, in the sign of zero.
            let Some((a, b)) = ir.as_binary(term, BinOp::Eq).filter(|_| truth) else { continue };
            if ir.scalar(a) == Scalar::Index {
                let form = ir.linear(a);
                known.extend(
                    form.as_offset_atom().map(|atom| (atom, ir.index(-form.constant as i64))),
                );
            } else if ir.as_int(b).is_some() {
                known.insert(a, b);
            }
        }
    }
    let mut known = ExprMap::default();
    learn(ir, condition, truth, &mut known);
    body.map_exprs(ir, &mut |ir, e| ir.rewrite(e, &mut known, &mut |_, e| e))
}
