//! Boxes of coordinates, and which of them a stage reads.

use crate::algorithm::ExternStage;
use crate::context::Context;
use crate::prepare::{Function, Plan, Stage, called};
use crate::{LowerError, LowerErrorKind};
use oxyhalide_ir::interval::{Interval, Intervals};
use oxyhalide_ir::{BinOp, ExprId, FuncId, Ir, Linear, Source, Substitution, VarId};
use std::collections::BTreeMap;

pub(crate) type Region = Vec<Interval>;

/// Intervals for the variables of one stage.
pub(crate) type Ranging = Vec<(VarId, Interval)>;

pub(crate) type Footprint = BTreeMap<Source, Region>;

pub(crate) fn union(ir: &mut Ir, a: &[Interval], b: &[Interval]) -> Region {
    a.iter().zip(b).map(|(a, b)| a.union(ir, *b)).collect()
}

pub(crate) fn include(ir: &mut Ir, all: &mut Option<Region>, more: &[Interval]) {
    *all = Some(all.as_ref().map_or_else(|| more.to_vec(), |all| union(ir, all, more)));
}

pub(crate) fn is_inhabited(ir: &mut Ir, region: impl IntoIterator<Item = Interval>) -> ExprId {
    let ordered: Vec<ExprId> = region.into_iter().map(|dim| ir.le(dim.lo, dim.hi)).collect();
    ir.all(ordered)
}

/// One stage of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StageId {
    pub func: FuncId,
    pub index: usize,
}

impl StageId {
    pub fn get(self, plan: &Plan) -> (&Function, &Stage) {
        (plan.func(self.func), &plan.func(self.func).stages[self.index])
    }

    /// `f` for a pure definition, `f.update(0)` for its first update.
    pub fn name(self, cx: &Context) -> String {
        match self.index {
            0 => cx.name(self.func).to_owned(),
            n => format!("{}.update({})", cx.name(self.func), n - 1),
        }
    }

    /// The stage's variables as it runs over a region.
    pub fn over(self, plan: &Plan, region: &[Interval]) -> Ranging {
        let (func, stage) = self.get(plan);
        let dims = func.vars.iter().zip(region).zip(&stage.pure).filter(|(_, pure)| **pure);
        dims.map(|((&var, &dim), _)| (var, dim)).chain(stage.domain.iter().copied()).collect()
    }

    pub fn reads(
        self,
        cx: &mut Context,
        plan: &Plan,
        ranging: &Ranging,
    ) -> Result<Footprint, LowerError> {
        let ((func, stage), ir) = (self.get(plan), &mut cx.ir);
        let mut boxes: BTreeMap<Source, Option<Region>> = BTreeMap::new();
        if let Some(external) = &func.external {
            for (input, region) in external.inputs.iter().zip(extern_reads(ir, external, ranging)) {
                include(ir, boxes.entry(input.source).or_default(), &region);
            }
        }
        let gated = (ir.reads_in(stage.gated()), narrowed(ir, stage, ranging));
        for (calls, ranging) in [gated, (ir.reads_in(stage.gates()), ranging.clone())] {
            let mut intervals = Intervals::new(&cx.ir, ranging);
            for call in calls {
                let (source, args) = (called(&cx.ir, call), cx.ir.args(call).to_vec());
                let region = self.around(cx, &mut intervals, source, &args)?;
                include(&mut cx.ir, boxes.entry(source).or_default(), &region);
            }
        }
        Ok(boxes.into_iter().filter_map(|(source, region)| Some((source, region?))).collect())
    }

    pub fn writes(
        self,
        cx: &mut Context,
        plan: &Plan,
        ranging: &Ranging,
    ) -> Result<Region, LowerError> {
        let (_, stage) = self.get(plan);
        let ranging = narrowed(&mut cx.ir, stage, ranging);
        let mut intervals = Intervals::new(&cx.ir, ranging);
        self.around(cx, &mut intervals, Source::Func(self.func), &stage.args)
    }

    fn around(
        self,
        cx: &mut Context,
        intervals: &mut Intervals,
        source: Source,
        args: &[ExprId],
    ) -> Result<Region, LowerError> {
        let dims = args.iter().enumerate().map(|(d, &arg)| {
            intervals.integer(&mut cx.ir, arg).both().ok_or_else(|| self.unbounded(cx, source, d))
        });
        dims.collect()
    }

    pub fn unbounded(self, cx: &Context, source: Source, dim: usize) -> LowerError {
        let (reader, read) = (self.name(cx), cx.program.source_name(source));
        LowerError::new(
            LowerErrorKind::Unbounded,
            cx.program.func(self.func).stages[self.index].at,
            format!(
                "`{reader}` accesses `{read}` at a coordinate with no bounds, in dimension {dim}"
            ),
            "put that coordinate in a `clamp`, or cast it to a narrower type",
        )
    }
}

/// What an extern stage reads of each of its inputs.
pub(crate) fn extern_reads(ir: &mut Ir, external: &ExternStage, ranging: &Ranging) -> Vec<Region> {
    let ends = external.region.iter().zip(ranging);
    let mut asked =
        Substitution::new(ir, ends.flat_map(|(&(lo, hi), (_, dim))| [(lo, dim.lo), (hi, dim.hi)]));
    let inputs = external.inputs.iter().map(|input| {
        input
            .region
            .iter()
            .map(|&(lo, hi)| Interval { lo, hi }.map(|e| asked.apply(ir, e)))
            .collect()
    });
    inputs.collect()
}

/// The intervals that are left once the predicate's linear comparisons hold.
pub(crate) fn narrowed(ir: &mut Ir, stage: &Stage, ranging: &Ranging) -> Ranging {
    let mut narrowed = ranging.clone();
    let Some(predicate) = stage.predicate else { return narrowed };
    let mut intervals = Intervals::new(ir, ranging.iter().copied());
    for term in ir.operands_of(BinOp::And, predicate) {
        if !ir.is_index_comparison(term) {
            continue;
        }
        let form = ir.linear(ir.args(term)[0]);
        for (var, over) in narrowed.iter_mut().filter(|(_, over)| over.lo != over.hi) {
            let factor = form.factor_of(ir.var(*var));
            let mut rest: Linear = form.clone();
            rest.add_term(ir.var(*var), -factor);
            let rest = ir.sum(&rest);
            let Some(least) = intervals.integer(ir, rest).lo.filter(|_| factor != 0) else {
                continue;
            };
            let size = ir.index(factor.abs() as i64);
            if factor > 0 {
                let room = ir.scale(least, -1);
                let limit = ir.div(room, size);
                over.hi = ir.min(over.hi, limit);
            } else {
                let limit = ir.div_ceil(least, size);
                over.lo = ir.max(over.lo, limit);
            }
        }
    }
    narrowed
}

/// The region that each stage covers so that the last leaves `required` right, and what it reads.
pub(crate) fn stage_regions(
    cx: &mut Context,
    plan: &Plan,
    func: FuncId,
    required: Region,
) -> Result<Vec<(Region, Footprint)>, LowerError> {
    let (mut region, mut stages) = (required, Vec::new());
    for index in (0..plan.func(func).stages.len()).rev() {
        let stage = StageId { func, index };
        let reads = stage.reads(cx, plan, &stage.over(plan, &region))?;
        let earlier = match reads.get(&Source::Func(func)) {
            Some(own) => union(&mut cx.ir, &region, own),
            None => region.clone(),
        };
        stages.push((std::mem::replace(&mut region, earlier), reads));
    }
    stages.reverse();
    Ok(stages)
}
