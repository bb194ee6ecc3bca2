//! The statements at the heart of a nest, with calls turned into loads, and those that go with
//! them: early exits, host calls and prefetches.

use super::storage::{DimLayout, Layout};
use super::{InstanceId, LevelId, NestId, Tree};
use crate::algorithm::ExternStage;
use crate::region::{self, Region};
use crate::schedule::{LoopKind, Prefetch};
use crate::{Check, LowerError};
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{
    Args, BinOp, ExprId, ExprMap, HostId, Ir, Loop, Op, Place, Scalar, Sharing, Source, Stmt,
    Store, Substitution,
};

/// A loop tests at most this many stop flags before each iteration.
const MAX_EXIT_FLAGS: i64 = 64;

/// For each point of a nest's pure variables at one level, whether its reduction is still going.
#[derive(Clone)]
pub(super) struct StopFlags {
    level: LevelId,
    layout: Layout,
    region: Region,
    size: ExprId,
}

impl Tree<'_, '_> {
    fn layouts(&mut self, nest: NestId, source: Source) -> Vec<Layout> {
        match source {
            Source::Input(input) => vec![self.image_layout(input.index())],
            Source::Func(func) => self[self[nest].callees[&func]]
                .storage
                .as_ref()
                .expect("it is laid out")
                .layouts
                .clone(),
        }
    }

    pub(super) fn leaf(&mut self, nest: NestId) -> Result<Stmt, LowerError> {
        let (id, plan) = (self[nest].stage, self.plan);
        let (func, stage) = id.get(plan);
        if let Some(external) = &func.external {
            return self.extern_call(nest, external);
        }
        let mut stage = stage.clone();
        let sources =
            func.sources(&self.cx.ir, id.index).into_iter().chain([Source::Func(id.func)]);
        let layouts: std::collections::BTreeMap<Source, Vec<Layout>> =
            sources.map(|s| (s, self.layouts(nest, s))).collect();
        let wanted = self.is_needed(nest);
        let flag = self.stop_flag(nest)?;
        let ir = &mut self.cx.ir;
        let mut at =
            Substitution::new(ir, self.nests[nest.0].coordinates.iter().map(|c| (c.var, c.value)));
        let mut done = ExprMap::default();
        stage.map_exprs(|e| {
            let e = at.apply(ir, e);
            flatten(ir, e, &layouts, wanted, &mut done)
        });
        let own = layouts[&Source::Func(id.func)].iter().zip(&stage.values);
        let stores = own.filter_map(|(layout, value)| {
            Some(Store::new(layout.buf, layout.index(ir, &stage.args), (*value)?))
        });
        let stores: Vec<Store> = stores.collect();
        let mut body = if stores.is_empty() {
            Stmt::default()
        } else {
            Stmt::Store { stores, sharing: self.sharing(nest) }
        };
        let ir = &mut self.cx.ir;
        if let Some(predicate) = stage.predicate {
            // A condition on coordinates alone is worth a loop of its own.
            let predicate = if ir.is_pure(predicate) { ir.likely(predicate) } else { predicate };
            body = Stmt::when(ir, predicate, body);
        }
        if let Some((flag, stop)) = flag.zip(stage.stop) {
            let (going, go_on) =
                (ir.intern(Op::Load(flag.buf), Scalar::Bool, &[flag.index]), ir.not(stop));
            let update = match ir.has_effects(stop) {
                true => Stmt::when(ir, going, Store { value: go_on, ..flag }.into()),
                false => Store { value: ir.and(going, go_on), ..flag }.into(),
            };
            body = Stmt::block([update, Stmt::when(ir, going, body)]);
        }
        let guards = self[nest].leaf_guards.clone();
        Ok(self.guarded(&guards, body))
    }

    /// Whether the algorithm needs the nest's current point, if the host could tell.
    fn is_needed(&mut self, nest: NestId) -> ExprId {
        let (id, ir) = (self.nests[nest.0].stage, &mut self.cx.ir);
        let demand = self.needed.stages.get(&id).filter(|_| self.observable[id.func.index()]);
        let Some(demand) = demand else { return ir.boolean(true) };
        let pairs =
            id.over(self.plan, &demand.region).into_iter().zip(&self.nests[nest.0].coordinates);
        let inside: Vec<_> = pairs
            .flat_map(|((_, dim), at)| [ir.le(dim.lo, at.value), ir.le(at.value, dim.hi)])
            .collect();
        ir.all(inside.into_iter().chain([demand.when]))
    }

    fn sharing(&self, nest: NestId) -> Sharing {
        let Some(loops) = Some(&self[nest].schedule.loops).filter(|_| self[nest].schedule.atomic)
        else {
            return Sharing::None;
        };
        let mut kinds = loops
            .iter()
            .rev()
            .zip(&self[nest].levels[1..])
            .filter(|(l, _)| self[nest].reduces[l.axis.index()]);
        match kinds.any(|(_, &level)| self.kind(level) == Some(LoopKind::Parallel)) {
            true => Sharing::Threads,
            false => Sharing::Lanes,
        }
    }

    /// Whether one compare-and-swap can do the nest's update.
    pub(super) fn updates_one_element(&self, nest: NestId) -> bool {
        let (id, ir) = (self[nest].stage, &self.cx.ir);
        let stage = id.get(self.plan).1;
        let is_own = |call: &ExprId| crate::prepare::called(ir, *call) == Source::Func(id.func);
        stage.values.len() == 1
            && !stage.exprs().any(|e| ir.has_effects(e))
            && !ir.reads_in(stage.gates().chain(stage.args.iter().copied())).iter().any(is_own)
            && ir
                .reads_in(stage.gated())
                .into_iter()
                .filter(is_own)
                .all(|call| ir.args(call) == stage.args)
    }

    /// The store that sets the flag of the nest's current point, if it has a stop condition.
    fn stop_flag(&mut self, nest: NestId) -> Result<Option<Store>, LowerError> {
        let stage = self[nest].stage.get(self.plan).1;
        if stage.stop.is_none() {
            return Ok(None);
        }
        let first_reduction =
            self[nest].schedule.loops.iter().rev().position(|l| self[nest].reduces[l.axis.index()]);
        let level = self[nest].levels[first_reduction.unwrap_or(self[nest].levels.len() - 1)];
        let pure = stage.pure.iter().filter(|pure| **pure).count();
        let region: Region = self.ranging(nest, level)?[..pure].iter().map(|r| r.1).collect();
        let at: Vec<ExprId> = self[nest].coordinates[..pure].iter().map(|c| c.value).collect();
        let ir = &mut self.cx.ir;
        let (mut size, mut dims) = (ir.index(1), Vec::new());
        for dim in &region {
            dims.push(DimLayout { min: dim.lo, stride: size, fold: None });
            let extent = dim.extent(ir);
            let most = ir.greatest(extent).max(0);
            let extent = if most <= MAX_EXIT_FLAGS.into() {
                ir.index(most as i64)
            } else {
                ir.at_least(extent, 0)
            };
            size = ir.mul(size, extent);
        }
        let layout = Layout { buf: ir.new_buffer("going", Scalar::Bool, Place::Scratch), dims };
        let flag = Store::new(layout.buf, layout.index(ir, &at), ir.boolean(true));
        self[nest].stop_flags = Some(StopFlags { level, layout, region, size });
        Ok(Some(flag))
    }

    pub(super) fn with_stop_flags(&mut self, level: LevelId, mut body: Stmt) -> Stmt {
        for (nest, _) in self[level].owners.clone() {
            let Some(flags) = self[nest].stop_flags.clone().filter(|flags| flags.level == level)
            else {
                continue;
            };
            let check =
                self.cx.check(Check::Allocation { source: Source::Func(self[nest].stage.func) });
            let (ir, buf) = (&mut self.cx.ir, flags.layout.buf);
            let zero = ir.index(0);
            let all = Interval::from_extent(ir, zero, flags.size);
            let clear = for_each_point(ir, &[all], 1, |ir, at| {
                Store::new(buf, at[0], ir.boolean(false)).into()
            });
            let set = for_each_point(ir, &flags.region, 1, |ir, at| {
                Store::new(buf, flags.layout.index(ir, at), ir.boolean(true)).into()
            });
            body = Stmt::Allocate {
                buf,
                size: flags.size,
                check,
                body: Box::new(Stmt::block([clear, set, body])),
            };
        }
        body
    }

    /// That every reduction in this loop has stopped.
    pub(super) fn exit_test(&mut self, level: LevelId) -> Option<ExprId> {
        let [(nest, _)] = self[level].owners[..] else { return None };
        let flags = self[nest]
            .stop_flags
            .clone()
            .filter(|flags| self[flags.level].depth < self[level].depth)?;
        let ir = &mut self.cx.ir;
        let count = ir.as_i64(flags.size).filter(|&count| count <= MAX_EXIT_FLAGS)?;
        let stopped: Vec<ExprId> = (0..count)
            .map(|i| {
                let index = ir.index(i);
                let going = ir.intern(Op::Load(flags.layout.buf), Scalar::Bool, &[index]);
                ir.not(going)
            })
            .collect();
        Some(ir.all(stopped)).filter(|_| self.kind(level) == Some(LoopKind::Serial))
    }

    fn extern_call(&mut self, nest: NestId, external: &ExternStage) -> Result<Stmt, LowerError> {
        let id = self[nest].stage;
        let ranging = self.ranging(nest, self.innermost(nest))?;
        let region: Region = ranging.iter().map(|r| r.1).collect();
        let mut args = external.scalars.clone();
        for (input, read) in
            external.inputs.iter().zip(region::extern_reads(&mut self.cx.ir, external, &ranging))
        {
            let layouts = self.layouts(nest, input.source);
            args.extend(describe(&mut self.cx.ir, &layouts, &read));
        }
        let layouts = self.layouts(nest, Source::Func(id.func));
        let ir = &mut self.cx.ir;
        args.extend(describe(ir, &layouts, &region));
        let when = region::is_inhabited(ir, region);
        Ok(Stmt::Evaluate(host_call(ir, external.host, Scalar::I32, when, &args)))
    }

    pub(super) fn memoized(&mut self, id: InstanceId, compute: Stmt) -> Result<Stmt, LowerError> {
        let Some(memoize) = &self.cx.schedule.func(self[id].func).memoize else {
            return Ok(compute);
        };
        let stages = self.required(id, self[id].level)?;
        let (region, ir) = (&stages[stages.len() - 1].0, &mut self.cx.ir);
        let mut args: Vec<ExprId> = memoize.key.iter().map(|e| self.plan.scheduled[e]).collect();
        args.extend(
            self.instances[id.0]
                .storage
                .iter()
                .flat_map(|storage| describe(ir, &storage.layouts, region)),
        );
        let when = region::is_inhabited(ir, region.iter().copied());
        let found = host_call(ir, memoize.lookup, Scalar::Bool, when, &args);
        let insert = Stmt::Evaluate(host_call(ir, memoize.insert, Scalar::I32, when, &args));
        let missing = ir.not(found);
        Ok(Stmt::when(ir, missing, Stmt::block([compute, insert])))
    }

    pub(super) fn prefetches(&mut self, level: LevelId) -> Result<Vec<Stmt>, LowerError> {
        let mut hints = Vec::new();
        for (nest, _) in self[level].owners.clone() {
            for prefetch in &self[nest].schedule.prefetches {
                if self.level_of_axis(nest, prefetch.within) == Some(level) {
                    hints.extend(self.prefetch(nest, level, prefetch)?);
                }
            }
        }
        Ok(hints)
    }

    fn level_of_axis(&self, nest: NestId, axis: crate::schedule::AxisId) -> Option<LevelId> {
        let depth = self[nest].schedule.loops.iter().rev().position(|l| l.axis == axis)?;
        Some(self[nest].levels[depth + 1])
    }

    /// One hint for each cache line that a later iteration will read.
    fn prefetch(
        &mut self,
        nest: NestId,
        level: LevelId,
        prefetch: &Prefetch,
    ) -> Result<Option<Stmt>, LowerError> {
        let inside = |tree: &Self, reader: &NestId| {
            tree.outwards(tree.innermost(*reader)).any(|l| l == level)
        };
        let readers: Vec<NestId> = self
            .readers
            .get(&prefetch.source)
            .into_iter()
            .flatten()
            .copied()
            .filter(|r| inside(self, r))
            .collect();
        let stored_outside = |&reader: &NestId| match prefetch.source {
            Source::Func(func) => {
                self[self[self[reader].callees[&func]].level].depth < self[level].depth
            }
            Source::Input(_) => true,
        };
        let from = self
            .level_of_axis(nest, prefetch.from)
            .filter(|&from| self[from].depth <= self[level].depth);
        let (Some(from), Some(&reader)) = (
            from.and_then(|from| self[from].counter),
            readers.first().filter(|r| stored_outside(r)),
        ) else {
            return Ok(None);
        };
        let mut read = None;
        self.include_reads(&mut read, prefetch.source, &readers, level)?;
        let (layouts, ir) = (self.layouts(reader, prefetch.source), &mut self.cx.ir);
        let ahead = ir.add(ir.var(from.var), self.plan.scheduled[&prefetch.offset]);
        let mut later = Substitution::new(ir, [(from.var, ahead)]);
        let region: Region =
            read.into_iter().flatten().map(|dim| dim.map(|e| later.apply(ir, e))).collect();
        let hints = layouts.iter().map(|layout| {
            let stride = layout
                .dims
                .first()
                .and_then(|dim| ir.as_i64(dim.stride))
                .unwrap_or(64)
                .abs()
                .max(1);
            let step = (64 / (stride * i64::from(ir.buffer(layout.buf).ty.bytes()))).max(1);
            for_each_point(ir, &region, step, |ir, at| Stmt::Prefetch {
                buf: layout.buf,
                index: layout.index(ir, at),
            })
        });
        Ok(Some(Stmt::block(hints.collect::<Vec<_>>())))
    }
}

/// Turns calls into loads, and lets host calls happen only where `wanted` holds.
fn flatten(
    ir: &mut Ir,
    e: ExprId,
    layouts: &std::collections::BTreeMap<Source, Vec<Layout>>,
    wanted: ExprId,
    done: &mut ExprMap,
) -> ExprId {
    if ir.is_pure(e) {
        return e;
    }
    if let Some(&known) = done.get(&e) {
        return known;
    }
    let node = ir.node(e).clone();
    let mut args: Args =
        node.args.iter().map(|&arg| flatten(ir, arg, layouts, wanted, done)).collect();
    let result = match node.op {
        Op::Call(source, element) => {
            let layout = &layouts[&source][element as usize];
            let index = layout.index(ir, &args);
            ir.intern(Op::Load(layout.buf), node.ty, &[index])
        }
        Op::Host(_) => {
            args[0] = ir.binary(BinOp::And, args[0], wanted);
            ir.make(node.op, node.ty, &args)
        }
        op => ir.make(op, node.ty, &args),
    };
    done.insert(e, result);
    result
}

fn host_call(ir: &mut Ir, host: HostId, result: Scalar, when: ExprId, args: &[ExprId]) -> ExprId {
    ir.make(Op::Host(host), result, &[&[when], args].concat())
}

/// A region of each buffer, as the host expects it.
fn describe(ir: &mut Ir, layouts: &[Layout], region: &[Interval]) -> Vec<ExprId> {
    let mins: Vec<ExprId> = region.iter().map(|dim| dim.lo).collect();
    let mut fields = Vec::new();
    for layout in layouts {
        let index = layout.index(ir, &mins);
        fields.push(ir.intern(Op::AddressOf(layout.buf), Scalar::U64, &[index]));
        for (dim, stored) in region.iter().zip(&layout.dims) {
            let extent = dim.extent(ir);
            fields.extend([dim.lo, ir.at_least(extent, 0), stored.stride]);
        }
    }
    fields
}

/// Serial loops over a region, the innermost in steps of `step`.
fn for_each_point(
    ir: &mut Ir,
    region: &[Interval],
    step: i64,
    body: impl FnOnce(&mut Ir, &[ExprId]) -> Stmt,
) -> Stmt {
    let zero = ir.index(0);
    let (mut loops, mut at) = (Vec::new(), Vec::new());
    for (d, dim) in region.iter().enumerate() {
        let (extent, step) = (dim.extent(ir), ir.index(if d == 0 { step } else { 1 }));
        let end = ir.div_ceil(extent, step);
        let last = ir.offset(end, -1);
        let var = ir.new_bounded_var("point", zero, last);
        let offset = ir.mul(ir.var(var), step);
        at.push(ir.add(dim.lo, offset));
        loops.push((var, end));
    }
    let body = body(ir, &at);
    loops.into_iter().fold(body, |body, (var, end)| Loop::serial(var, zero, end, body).finish(ir))
}
