//! Adds the reports that tracing asks for.
//!
//! They join the statements only once regions, tails and storage are settled, so a traced pipeline
//! computes the same points in the same order as one that is not.

use super::{InstanceId, LevelId, NestId, Tree};
use crate::LowerError;
use crate::prepare::{Stage, called};
use crate::trace::{Event, Header, Trace};
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{ExprId, FuncId, Ir, Op, Scalar, Source, Stmt};
use rustc_hash::FxHashSet;

/// The reports around one point of a stage.
#[derive(Default)]
pub(super) struct AccessReports {
    pub stop: Reports,
    pub predicate: Reports,
    /// Of the store.
    pub before: Reports,
    pub after: Stmt,
}

/// Host calls, in order.
#[derive(Default)]
pub(super) struct Reports {
    calls: Vec<ExprId>,
    /// Whether they hold a call of the user's, which a second statement would make again.
    are_entangled: bool,
}

impl Reports {
    /// The statements to put before the one that evaluates `e`, unless they must be part of it.
    pub fn ahead_of(self, ir: &mut Ir, e: &mut ExprId) -> Stmt {
        if !self.are_entangled {
            return Stmt::block(self.calls.into_iter().map(Stmt::Evaluate));
        }
        for call in self.calls.into_iter().rev() {
            *e = ir.make(Op::After, ir.ty(*e), &[call, *e]);
        }
        Stmt::default()
    }

    fn push(&mut self, ir: &mut Ir, trace: &Trace, header: Header, fields: &[ExprId]) {
        self.are_entangled |= fields.iter().any(|&field| ir.has_effects(field));
        self.calls.push(report(ir, trace, header, fields));
    }
}

fn report(ir: &mut Ir, trace: &Trace, header: Header, fields: &[ExprId]) -> ExprId {
    let (always, header) = (ir.boolean(true), ir.constant(Scalar::U64, header.to_bits()));
    ir.intern(Op::Host(trace.host), Scalar::I32, &[&[always, always, header], fields].concat())
}

fn statement(ir: &mut Ir, trace: &Trace, event: Event, func: FuncId, fields: &[ExprId]) -> Stmt {
    let header = Header { event, source: Source::Func(func), element: 0 };
    Stmt::Evaluate(report(ir, trace, header, fields))
}

/// Each call comes after those in its coordinates.
fn calls_in_order(ir: &Ir, e: ExprId, seen: &mut FxHashSet<ExprId>, calls: &mut Vec<ExprId>) {
    if ir.reads(e) && seen.insert(e) {
        ir.args(e).iter().for_each(|&arg| calls_in_order(ir, arg, seen, calls));
        calls.extend(matches!(ir.op(e), Op::Call(..)).then_some(e));
    }
}

fn loads(
    ir: &mut Ir,
    trace: &Trace,
    exprs: impl IntoIterator<Item = ExprId>,
    flatten: &mut impl FnMut(&mut Ir, ExprId) -> ExprId,
) -> Reports {
    let (mut seen, mut calls, mut reports) = (FxHashSet::default(), Vec::new(), Reports::default());
    exprs.into_iter().for_each(|e| calls_in_order(ir, e, &mut seen, &mut calls));
    for call in calls {
        if let Op::Call(source, element) = ir.op(call)
            && trace.loads.contains(&source)
        {
            let mut fields = [&[call], ir.args(call)].concat();
            fields.iter_mut().for_each(|field| *field = flatten(ir, *field));
            reports.push(ir, trace, Header { event: Event::Load, source, element }, &fields);
        }
    }
    reports
}

impl<'p> Tree<'_, 'p> {
    /// `stage` is at the nest's current point, and `flatten` turns its calls into loads.
    pub(super) fn access_reports(
        &mut self,
        nest: NestId,
        stage: &Stage,
        flatten: &mut impl FnMut(&mut Ir, ExprId) -> ExprId,
    ) -> Result<AccessReports, LowerError> {
        let Some(trace) = &self.cx.schedule.trace else { return Ok(AccessReports::default()) };
        let (func, ir) = (self[nest].stage.func, &mut self.cx.ir);
        let stop = loads(ir, trace, stage.stop, flatten);
        let predicate = loads(ir, trace, stage.predicate, flatten);
        let (mut before, mut after) =
            (loads(ir, trace, stage.gated(), flatten), Reports::default());

        // Reading a value back shows what lanes and threads made of it together. That needs
        // coordinates that are still the same after the store.
        let source = Source::Func(func);
        let reads = ir.reads_in(stage.args.iter().copied());
        let can_read_back = reads.iter().all(|&call| called(ir, call) != source)
            && !stage.args.iter().any(|&arg| ir.has_effects(arg));
        let values = stage.values.iter().zip(0..).filter(|_| trace.stores.contains(&func));
        for (value, element) in values.filter_map(|(value, element)| Some(((*value)?, element))) {
            let (reports, value) = match can_read_back {
                true => {
                    (&mut after, ir.intern(Op::Call(source, element), ir.ty(value), &stage.args))
                }
                false => (&mut before, value),
            };
            let mut fields = [&[value], &stage.args[..]].concat();
            fields.iter_mut().for_each(|field| *field = flatten(ir, *field));
            reports.push(ir, trace, Header { event: Event::Store, source, element }, &fields);
            // Lanes that meet at one point must then take turns, to report what each stores.
            reports.are_entangled |= !can_read_back;
        }
        if [&stop, &predicate, &before, &after].iter().any(|reports| !reports.calls.is_empty()) {
            self.refuse_on_device(func, self.innermost(nest))?;
        }
        let after = Stmt::block(after.calls.into_iter().map(Stmt::Evaluate));
        Ok(AccessReports { stop, predicate, before, after })
    }

    pub(super) fn traced_pipeline(&mut self, body: Stmt) -> Stmt {
        let Some(trace) = &self.cx.schedule.trace else { return body };
        let (output, ir) = (self.cx.program.outputs[0].func, &mut self.cx.ir);
        let [begin, end] = [Event::BeginPipeline, Event::EndPipeline]
            .map(|event| statement(ir, trace, event, output, &[]));
        Stmt::block([begin, body, end])
    }

    pub(super) fn traced_task(
        &mut self,
        id: InstanceId,
        number: ExprId,
        body: Stmt,
    ) -> Result<Stmt, LowerError> {
        let Some(trace) = self.trace_of(id)? else { return Ok(body) };
        let (func, ir) = (self[id].func, &mut self.cx.ir);
        let [begin, end] = [Event::BeginTask, Event::EndTask]
            .map(|event| statement(ir, trace, event, func, &[number]));
        Ok(Stmt::block([begin, body, end]))
    }

    /// Reports the storage that lasts for all of `body`, while windows slide through it.
    pub(super) fn traced_windows(
        &mut self,
        level: LevelId,
        body: Stmt,
    ) -> Result<Stmt, LowerError> {
        if self.cx.schedule.trace.is_none() {
            return Ok(body);
        }
        let sliding = self.outliving.iter().copied().filter(|&id| self[id].slide.is_some());
        let mut sliding: Vec<InstanceId> = sliding.collect();
        sliding.sort_unstable();
        sliding.into_iter().try_fold(body, |body, id| {
            let begin = self.on_storage(id, level, Event::BeginRealization)?;
            Ok(Stmt::block([begin, body, self.on_storage(id, level, Event::EndRealization)?]))
        })
    }

    pub(super) fn traced_production(
        &mut self,
        id: InstanceId,
        body: Stmt,
    ) -> Result<Stmt, LowerError> {
        let begin = self.on_production(id, Event::Produce)?;
        Ok(Stmt::block([begin, body, self.on_production(id, Event::EndProduce)?]))
    }

    /// Starts, around the statement that computes an instance, what `trace_last_use` ends.
    pub(super) fn traced_use(&mut self, id: InstanceId, body: Stmt) -> Result<Stmt, LowerError> {
        let realize = self.on_storage(id, self[id].level, Event::BeginRealization)?;
        Ok(Stmt::block([realize, body, self.on_production(id, Event::Consume)?]))
    }

    pub(super) fn trace_last_use(&mut self, id: InstanceId) -> Result<Stmt, LowerError> {
        let consumed = self.on_production(id, Event::EndConsume)?;
        Ok(Stmt::block([consumed, self.on_storage(id, self[id].level, Event::EndRealization)?]))
    }

    fn on_production(&mut self, id: InstanceId, event: Event) -> Result<Stmt, LowerError> {
        let is_use = matches!(event, Event::Consume | Event::EndConsume);
        let trace = self.trace_of(id)?.filter(|_| !(is_use && self[id].readers.is_empty()));
        let Some(trace) = trace else { return Ok(Stmt::default()) };
        let stages = self.required(id, self[id].level)?;
        Ok(self.on_region(trace, id, event, &stages[stages.len() - 1].0))
    }

    /// Nothing unless the instance's values last for one iteration of `level`.
    fn on_storage(
        &mut self,
        id: InstanceId,
        level: LevelId,
        event: Event,
    ) -> Result<Stmt, LowerError> {
        let storage = self[id].storage.as_ref().filter(|storage| storage.level == level);
        let Some((trace, storage)) = self.trace_of(id)?.zip(storage) else {
            return Ok(Stmt::default());
        };
        let region = storage.region.clone();
        Ok(self.on_region(trace, id, event, &region))
    }

    fn on_region(
        &mut self,
        trace: &Trace,
        id: InstanceId,
        event: Event,
        region: &[Interval],
    ) -> Stmt {
        let (instance, ir) = (&self.instances[id.0], &mut self.cx.ir);
        let layout = &instance.storage.as_ref().expect("every instance is laid out").layouts[0];
        let (dims, unfolded) = (region.iter().zip(&layout.dims), ir.index(0));
        let fields =
            dims.flat_map(|(dim, stored)| [dim.lo, dim.hi, stored.fold.unwrap_or(unfolded)]);
        statement(ir, trace, event, instance.func, &fields.collect::<Vec<_>>())
    }

    /// Nothing unless the instance's realizations are traced.
    fn trace_of(&self, id: InstanceId) -> Result<Option<&'p Trace>, LowerError> {
        let (func, trace) = (self[id].func, self.cx.schedule.trace.as_ref());
        let trace = trace.filter(|trace| trace.realizations.contains(&func));
        trace.map(|trace| self.refuse_on_device(func, self[id].level).map(|()| trace)).transpose()
    }

    fn refuse_on_device(&self, func: FuncId, level: LevelId) -> Result<(), LowerError> {
        if !self.is_on_device(level) {
            return Ok(());
        }
        Err(LowerError::schedule(
            self.cx.program.func(func).at,
            format!("`{}` is computed in GPU loops, which cannot be traced", self.cx.name(func)),
            "trace only what the processor computes, or use `print` or `debug_to_file`",
        ))
    }
}
