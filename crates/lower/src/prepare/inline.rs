//! Replaces calls of inlined functions with their definitions.

use super::Plan;
use crate::context::Context;
use crate::limits::MAX_INLINED_OPERATIONS;
use crate::{LowerError, LowerErrorKind};
use oxyhalide_ir::{ExprId, ExprMap, FuncId, Ir, Op, Source, Substitution};
use std::collections::BTreeMap;

/// For each function, whether it is inlined.
pub(super) fn choose(cx: &Context, outputs: &[Option<usize>]) -> Vec<bool> {
    let mut inlined: Vec<bool> = (cx.func_ids())
        .map(|id| {
            let (func, schedule) = (cx.program.func(id), cx.schedule.func(id));
            let formula =
                func.stages.len() == 1 && func.stages[0].values.iter().all(Option::is_some);
            formula && schedule.compute.is_none() && outputs[id.index()].is_none()
        })
        .collect();
    for input in cx.program.funcs.iter().flat_map(|f| &f.external).flat_map(|e| &e.inputs) {
        if let Source::Func(id) = input.source {
            inlined[id.index()] = false;
        }
    }
    inlined
}

pub(crate) fn inline(cx: &mut Context, plan: &mut Plan) -> Result<(), LowerError> {
    for id in cx.func_ids() {
        if plan.func(id).inlined {
            continue;
        }
        for s in 0..plan.func(id).stages.len() {
            let mut stage = plan.func(id).stages[s].clone();
            let budget = cx.ir.expr_count() + 6 * MAX_INLINED_OPERATIONS;
            let (done, copies) = Default::default();
            let mut inliner = Inliner { plan, budget, done, copies };
            stage.map_exprs(|e| inliner.expand(&mut cx.ir, e));
            if cx.ir.expr_count() > budget || cx.ir.size(stage.exprs()) > MAX_INLINED_OPERATIONS {
                return Err(too_large(cx, id, inliner.culprit().unwrap_or(id)));
            }
            plan.funcs[id.index()].stages[s] = stage;
        }
    }
    Ok(())
}

pub(super) fn too_large(cx: &Context, func: FuncId, culprit: FuncId) -> LowerError {
    let help = match culprit == func {
        true => "split it into several functions, or use a reduction domain".to_owned(),
        false => format!("schedule `{}` with `compute_root` or `compute_at`", cx.name(culprit)),
    };
    let message = format!(
        "`{}` takes more than {MAX_INLINED_OPERATIONS} operations a point, with what is inlined into it",
        cx.name(func)
    );
    LowerError::new(LowerErrorKind::Limit, cx.program.func(func).at, message, help)
}

struct Inliner<'a> {
    plan: &'a Plan,
    budget: usize,
    done: ExprMap,
    copies: BTreeMap<FuncId, usize>,
}

impl Inliner<'_> {
    fn expand(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        if !ir.reads(e) || ir.expr_count() > self.budget {
            return e;
        }
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let result = match ir.op(e) {
            // The arguments go in as they are, and are expanded where the definition uses them.
            Op::Call(Source::Func(id), element) if self.plan.func(id).inlined => {
                let func = self.plan.func(id);
                *self.copies.entry(id).or_default() += 1;
                let value = func.stages[0].values[element as usize].expect("it is not undefined");
                let pairs = func.vars.iter().copied().zip(ir.args(e).iter().copied());
                let body = Substitution::new(ir, pairs).apply(ir, value);
                self.expand(ir, body)
            }
            _ => ir.map_args(e, |ir, arg| self.expand(ir, arg)),
        };
        self.done.insert(e, result);
        result
    }

    /// The function halfway down the chain, where a cut saves the most.
    fn culprit(&self) -> Option<FuncId> {
        let repeated: Vec<_> = self.copies.iter().filter(|(_, copies)| **copies > 1).collect();
        let middle = repeated.get(repeated.len() / 2).map(|(id, _)| **id);
        middle.or_else(|| self.copies.keys().nth(self.copies.len() / 2).copied())
    }
}
