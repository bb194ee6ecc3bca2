//! The statements at the heart of a nest, with calls turned into loads.

use super::storage::Layout;
use super::{NestId, Tree};
use crate::LowerError;
use crate::schedule::LoopKind;
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{
    Args, BinOp, ExprId, ExprMap, Ir, Loop, Op, Scalar, Sharing, Source, Stmt, Store, Substitution,
};

impl Tree<'_, '_> {
    pub(super) fn layouts(&mut self, nest: NestId, source: Source) -> Vec<Layout> {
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
        stage.map_exprs(|e| at.apply(ir, e));
        let mut done = ExprMap::default();
        let mut flat = |ir: &mut Ir, e| flatten(ir, e, &layouts, wanted, &mut done);
        let reports = self.access_reports(nest, &stage, &mut flat)?;
        let (sharing, ir) = (self.sharing(nest), &mut self.cx.ir);
        stage.map_exprs(|e| flat(ir, e));
        let own = layouts[&Source::Func(id.func)].iter().zip(&stage.values);
        let stores = own.filter_map(|(layout, value)| {
            Some(Store::new(layout.buf, layout.index(ir, &stage.args), (*value)?))
        });
        let mut stores: Vec<Store> = stores.collect();
        let mut body = match stores.first_mut() {
            None => Stmt::default(),
            Some(first) => {
                let before = reports.before.ahead_of(ir, &mut first.value);
                Stmt::block([before, Stmt::Store { stores, sharing }, reports.after])
            }
        };
        if let Some(mut predicate) = stage.predicate {
            let before = reports.predicate.ahead_of(ir, &mut predicate);
            // A condition on coordinates alone is worth a loop of its own.
            let predicate = if ir.is_pure(predicate) { ir.likely(predicate) } else { predicate };
            body = Stmt::block([before, Stmt::when(ir, predicate, body)]);
        }
        if let Some((flag, mut stop)) = flag.zip(stage.stop) {
            let before = reports.stop.ahead_of(ir, &mut stop);
            let (going, go_on) =
                (ir.intern(Op::Load(flag.buf), Scalar::Bool, &[flag.index]), ir.not(stop));
            let update = match ir.has_effects(stop) {
                true => Stmt::when(ir, going, Store { value: go_on, ..flag }.into()),
                false => Store { value: ir.and(going, go_on), ..flag }.into(),
            };
            body =
                Stmt::block([Stmt::when(ir, going, before), update, Stmt::when(ir, going, body)]);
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
        match kinds.any(|(_, &level)| {
            self.kind(level).is_some_and(|kind| kind == LoopKind::Parallel || kind.is_gpu())
        }) {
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

/// Serial loops over a region, each in steps of its entry in `steps`, or else of 1.
pub(super) fn for_each_point(
    ir: &mut Ir,
    region: &[Interval],
    steps: &[i64],
    body: impl FnOnce(&mut Ir, &[ExprId]) -> Stmt,
) -> Stmt {
    let zero = ir.index(0);
    let (mut loops, mut at) = (Vec::new(), Vec::new());
    for (d, dim) in region.iter().enumerate() {
        let (extent, step) = (dim.extent(ir), ir.index(steps.get(d).copied().unwrap_or(1)));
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
