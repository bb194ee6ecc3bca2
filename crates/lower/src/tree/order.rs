//! The order in which functions are computed.

use crate::LowerError;
use crate::context::Context;
use crate::prepare::Plan;
use oxyhalide_ir::{FuncId, Source};

fn callees(cx: &Context, plan: &Plan, id: FuncId) -> Vec<FuncId> {
    let func = plan.func(id);
    let sources = (0..func.stages.len()).flat_map(|s| func.sources(&cx.ir, s));
    let callees = sources.filter_map(|source| match source {
        Source::Func(callee) if callee != id => Some(callee),
        _ => None,
    });
    callees.collect()
}

/// Which functions call the host, or read one that does.
pub(super) fn observable(cx: &Context, plan: &Plan) -> Vec<bool> {
    let mut observable = Vec::new();
    for id in cx.func_ids() {
        let func = plan.func(id);
        let own = func.external.is_some()
            || cx.schedule.func(id).memoize.is_some()
            || func.stages.iter().flat_map(|stage| stage.exprs()).any(|e| cx.ir.has_effects(e));
        observable
            .push(own || callees(cx, plan, id).iter().any(|callee| observable[callee.index()]));
    }
    observable
}

/// The functions that are stored, producers first. Those that share loops form one group.
pub(super) fn groups(cx: &Context, plan: &Plan) -> Result<Vec<Vec<FuncId>>, LowerError> {
    let mut members: Vec<Vec<FuncId>> = cx.func_ids().map(|id| vec![id]).collect();
    let mut group_of: Vec<usize> = (0..members.len()).collect();
    for id in cx.func_ids().filter(|&id| !plan.func(id).inlined) {
        for with in cx.schedule.func(id).stages.iter().filter_map(|stage| stage.compute_with) {
            let (keep, gone) = (group_of[with.func.index()], group_of[id.index()]);
            if keep != gone && !plan.func(with.func).inlined {
                let moved = std::mem::take(&mut members[gone]);
                moved.iter().for_each(|func| group_of[func.index()] = keep);
                members[keep].extend(moved);
            }
        }
    }
    let states = vec![State::Unseen; members.len()];
    let mut sorter =
        Sorter { cx, plan, members, group_of, states, path: Vec::new(), sorted: Vec::new() };
    cx.program.outputs.iter().try_for_each(|output| sorter.visit(output.func))?;
    Ok(sorter.sorted)
}

#[derive(Clone, Copy)]
enum State {
    Unseen,
    Open,
    Done,
}

struct Sorter<'a> {
    cx: &'a Context<'a>,
    plan: &'a Plan,
    members: Vec<Vec<FuncId>>,
    group_of: Vec<usize>,
    states: Vec<State>,
    path: Vec<FuncId>,
    sorted: Vec<Vec<FuncId>>,
}

impl Sorter<'_> {
    fn visit(&mut self, func: FuncId) -> Result<(), LowerError> {
        let group = self.group_of[func.index()];
        match self.states[group] {
            State::Done => return Ok(()),
            State::Open => return Err(self.cycle()),
            State::Unseen => self.states[group] = State::Open,
        }
        let members = self.members[group].clone();
        for &member in &members {
            self.path.push(member);
            callees(self.cx, self.plan, member)
                .into_iter()
                .try_for_each(|callee| self.visit(callee))?;
            self.path.pop();
        }
        self.states[group] = State::Done;
        self.sorted.push(members);
        Ok(())
    }

    /// Definitions are never circular, so a `compute_with` on the path has closed this circle.
    fn cycle(&self) -> LowerError {
        let on_path =
            self.path.iter().rev().flat_map(|func| &self.members[self.group_of[func.index()]]);
        let mut directives = on_path.flat_map(|&func| {
            let stages = self.cx.schedule.func(func).stages.iter();
            stages.filter_map(move |stage| {
                Some((func, stage.compute_with.filter(|w| w.func != func)?))
            })
        });
        let (func, with) = directives.next().expect("only shared loops make a circle");
        let (name, other) = (self.cx.name(func), self.cx.name(with.func));
        LowerError::schedule(
            with.at,
            format!(
                "cannot compute `{name}` with `{other}`: one must be finished before the other starts"
            ),
            "use `compute_at` for a function that the other reads",
        )
    }
}
