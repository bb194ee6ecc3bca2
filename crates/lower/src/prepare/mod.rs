//! Brings the algorithm into the form that bounds inference needs: simplified, with coordinates
//! of `Index` type, and in the end inlined.

mod coordinates;
mod inline;

pub(crate) use inline::inline;

use crate::algorithm::{Definition, ExternStage};
use crate::arguments::Arguments;
use crate::context::Context;
use crate::schedule::{StageSchedule, Transform};
use crate::{Check, LowerError, ShapeField};
use coordinates::Converter;
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{ExprId, ExprMap, FuncId, Ir, Op, Scalar, Source, Stmt, Substitution, VarId};

pub(crate) struct Plan {
    pub arguments: Arguments,
    /// Indexed by `FuncId`.
    pub funcs: Vec<Function>,
    /// For each image, the region that the caller passes, once its constraints hold.
    pub given: Vec<Vec<Interval>>,
    /// The converted form of each expression in the schedule.
    pub scheduled: ExprMap,
    /// Of parameters, shapes and the user's requirements.
    pub entry_checks: Vec<Stmt>,
}

pub(crate) struct Function {
    pub vars: Vec<VarId>,
    pub stages: Vec<Stage>,
    /// Its variables and regions are of `Index` type.
    pub external: Option<ExternStage>,
    pub inlined: bool,
    /// The index among the images of its first buffer, if it is an output.
    pub output: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct Stage {
    pub args: Vec<ExprId>,
    pub pure: Vec<bool>,
    pub values: Vec<Option<ExprId>>,
    pub domain: Vec<(VarId, Interval)>,
    pub predicate: Option<ExprId>,
    pub stop: Option<ExprId>,
    /// Indices that were `i32` as written, and that entry must check to be so still.
    pub narrow: Vec<ExprId>,
}

impl Stage {
    /// What is evaluated only where the predicate holds.
    pub fn gated(&self) -> impl Iterator<Item = ExprId> {
        self.args.iter().chain(self.values.iter().flatten()).copied()
    }

    pub fn gates(&self) -> impl Iterator<Item = ExprId> + use<> {
        self.predicate.into_iter().chain(self.stop)
    }

    pub fn exprs(&self) -> impl Iterator<Item = ExprId> {
        self.gated().chain(self.gates())
    }

    pub fn map_exprs(&mut self, mut f: impl FnMut(ExprId) -> ExprId) {
        let optional = self.values.iter_mut().chain([&mut self.predicate, &mut self.stop]);
        self.args.iter_mut().chain(optional.flatten()).for_each(|e| *e = f(*e));
    }
}

impl Function {
    /// What one stage reads, itself included, each once.
    pub fn sources(&self, ir: &Ir, stage: usize) -> Vec<Source> {
        let calls = ir.reads_in(self.stages[stage].exprs()).into_iter();
        let mut sources: Vec<Source> = calls.map(|call| called(ir, call)).collect();
        sources.extend(self.external.iter().flat_map(|e| &e.inputs).map(|input| input.source));
        sources.sort_unstable();
        sources.dedup();
        sources
    }
}

pub(crate) fn called(ir: &Ir, call: ExprId) -> Source {
    match ir.op(call) {
        Op::Call(source, _) => source,
        other => unreachable!("{other:?} in a definition"),
    }
}

impl Plan {
    pub fn func(&self, id: FuncId) -> &Function {
        &self.funcs[id.index()]
    }
}

pub(crate) fn convert(cx: &mut Context) -> Result<Plan, LowerError> {
    let arguments = Arguments::new(cx);
    let outputs = output_images(cx);
    let inlined = inline::choose(cx, &outputs);
    let (given, mut entry_checks) = constrain(cx, &arguments);
    let mut converter = Converter::new(cx, &arguments, &given, &inlined);
    for &requirement in &cx.program.requirements {
        entry_checks.push(Stmt::Evaluate(converter.data(&mut cx.ir, requirement)));
    }
    let (mut funcs, mut scheduled) = (Vec::new(), ExprMap::default());
    for id in cx.func_ids() {
        let (func, ir) = (cx.program.func(id), &mut cx.ir);
        let vars = func.vars.iter().map(|&var| converter.coordinate(ir, var)).collect();
        let external = func.external.as_ref().map(|e| convert_extern(ir, &mut converter, e));
        let stages = func.stages.iter().enumerate().map(|(s, definition)| {
            let pure = (0..func.vars.len()).map(|d| func.is_pure_dim(ir, s, d)).collect();
            convert_stage(ir, &mut converter, definition, pure)
        });
        let (stages, inlined, output) =
            (stages.collect(), inlined[id.index()], outputs[id.index()]);
        funcs.push(Function { vars, stages, external, inlined, output });
        if let Some(culprit) = converter.runaway() {
            return Err(inline::too_large(cx, id, culprit));
        }
        convert_schedule(cx, id, &mut converter, &arguments, &mut scheduled);
    }
    Ok(Plan { arguments, funcs, given, scheduled, entry_checks })
}

fn output_images(cx: &Context) -> Vec<Option<usize>> {
    let mut first_images = vec![None; cx.program.funcs.len()];
    let mut next = cx.program.inputs.len();
    for output in &cx.program.outputs {
        first_images[output.func.index()] = Some(next);
        next += output.buffers.len();
    }
    first_images
}

/// Each image's region under its constraints, and the checks of those and of the parameters.
fn constrain(cx: &mut Context, arguments: &Arguments) -> (Vec<Vec<Interval>>, Vec<Stmt>) {
    let (program, mut checks) = (cx.program, Vec::new());
    let as_passed = |image: &crate::arguments::ImageArgument| {
        image
            .dims
            .iter()
            .map(|dim| Interval::from_extent(&mut cx.ir, dim.min, dim.extent))
            .collect()
    };
    let mut given: Vec<Vec<Interval>> = arguments.images.iter().map(as_passed).collect();
    let mut converter = Converter::new(cx, arguments, &given, &[]);
    for (i, param) in program.params.iter().enumerate() {
        let value = cx.ir.var(param.var);
        for (limit, is_min) in [(param.min, true), (param.max, false)] {
            let Some(limit) = limit.map(|e| converter.data(&mut cx.ir, e)) else { continue };
            let within = if is_min { cx.ir.le(limit, value) } else { cx.ir.le(value, limit) };
            let is_above = cx.ir.index(i64::from(!is_min));
            checks.push(cx.assert(within, Check::ParamRange { param: i }, &[is_above]));
        }
    }
    for (i, image) in program.images().enumerate() {
        for (d, (dim, shape)) in image.dims.iter().zip(&arguments.images[i].dims).enumerate() {
            let checked_stride = dim.required_stride.filter(|&e| cx.ir.as_bits(e).is_none());
            let [min, extent, _] = [
                (ShapeField::Min, shape.min, dim.required_min),
                (ShapeField::Extent, shape.extent, dim.required_extent),
                (ShapeField::Stride, shape.stride, checked_stride),
            ]
            .map(|(field, passed, required)| {
                let required = required.map_or(passed, |e| converter.index(&mut cx.ir, e));
                let (equal, check) =
                    (cx.ir.eq(passed, required), Check::Shape { image: i, dim: d, field });
                checks.push(cx.assert(equal, check, &[passed, required]));
                required
            });
            given[i][d] = Interval::from_extent(&mut cx.ir, min, extent);
        }
    }
    (given, checks)
}

fn convert_stage(
    ir: &mut Ir,
    converter: &mut Converter,
    def: &Definition,
    pure: Vec<bool>,
) -> Stage {
    converter.start_definition(ir);
    let domain: Vec<(VarId, Interval)> = (def.domain.iter())
        .map(|r| {
            let (min, extent) = (converter.index(ir, r.min), converter.index(ir, r.extent));
            (converter.coordinate(ir, r.var), Interval::from_extent(ir, min, extent))
        })
        .collect();
    let args = def.args.iter().map(|&arg| converter.index(ir, arg)).collect();
    let mut data = |e: Option<ExprId>| e.map(|e| converter.data(ir, e));
    let values = def.values.iter().map(|&value| data(value)).collect();
    let (predicate, stop) = (data(def.predicate), data(def.stop));
    let mut narrow = converter.finish_definition();
    narrow.extend(domain.iter().map(|(var, _)| ir.var(*var)));
    Stage { args, pure, values, domain, predicate, stop, narrow }
}

fn convert_extern(ir: &mut Ir, converter: &mut Converter, external: &ExternStage) -> ExternStage {
    let mut external = external.clone();
    for (lo, hi) in &mut external.region {
        (*lo, *hi) = (converter.coordinate(ir, *lo), converter.coordinate(ir, *hi));
    }
    for (lo, hi) in external.inputs.iter_mut().flat_map(|input| &mut input.region) {
        (*lo, *hi) = (converter.index(ir, *lo), converter.index(ir, *hi));
    }
    external.scalars.iter_mut().for_each(|e| *e = converter.data(ir, *e));
    external
}

fn convert_schedule(
    cx: &mut Context,
    id: FuncId,
    converter: &mut Converter,
    arguments: &Arguments,
    scheduled: &mut ExprMap,
) {
    fn collect(stage: &StageSchedule, into: &mut Vec<ExprId>) {
        into.extend(stage.transforms.iter().filter_map(|transform| match *transform {
            Transform::Split { factor, .. } => Some(factor),
            Transform::Fuse { .. } => None,
        }));
        into.extend(stage.prefetches.iter().map(|prefetch| prefetch.offset));
        for special in &stage.specializations {
            into.push(special.condition);
            special.then.iter().for_each(|stage| collect(stage, into));
        }
    }
    let (schedule, ir) = (cx.schedule.func(id), &mut cx.ir);
    let mut exprs: Vec<ExprId> = schedule.memoize.iter().flat_map(|m| m.key.clone()).collect();
    schedule.stages.iter().for_each(|stage| collect(stage, &mut exprs));
    for d in &schedule.dims {
        let storage = [d.storage_alignment, d.storage_extent, d.fold];
        exprs
            .extend([d.min, d.extent, d.modulus, d.remainder].into_iter().chain(storage).flatten());
    }
    for e in exprs {
        let converted = match ir.scalar(e) {
            Scalar::I32 => converter.index(ir, e),
            _ => converter.data(ir, e),
        };
        // A condition on a stride is about the memory that the loops will really walk.
        let shapes = arguments.images.iter().flat_map(|image| &image.dims);
        let steps = shapes.filter_map(|shape| match ir.op(shape.stride) {
            Op::Var(stride) if ir.scalar(e) == Scalar::Bool => Some((stride, shape.step)),
            _ => None,
        });
        scheduled.insert(e, Substitution::new(ir, steps).apply(ir, converted));
    }
}
