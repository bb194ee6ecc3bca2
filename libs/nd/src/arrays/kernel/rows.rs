//! Writes reductions along rows, in the one order that every schedule then keeps.

use super::PARTIALS;
use super::define::point;
use crate::arrays::formula::{Accumulator, Term};
use crate::arrays::plan::{Action, Step};
use oxyhalide::{Expr, Func, Param, RDom, RVar, Var, func};

/// Reductions that go along a row together.
pub(super) struct Pass {
    pub partials: Option<Partials>,
    /// The states of all, for each row. Its last update takes the elements that no partial has.
    pub total: Func,
    pub rest: RVar,
}

/// Element `i` goes to partial state `i % PARTIALS`, which dimension 0 counts.
pub(super) struct Partials {
    pub func: Func,
    pub round: RVar,
    /// Over which the total merges them.
    pub each: RVar,
}

pub(super) struct Rows<'a> {
    pub steps: &'a [Step],
    pub funcs: &'a [Func],
    pub at: &'a [Var],
    pub length: &'a Param,
    /// How many elements each partial state takes, unless that is known to be none.
    pub interleaved: Option<&'a Param>,
}

struct Member {
    step: usize,
    accumulator: Accumulator,
    /// Its part of the pass's state.
    state: std::ops::Range<usize>,
}

impl Rows<'_> {
    /// Defines the reductions among these steps, none of which needs another.
    pub fn reduce(&self, steps: impl Iterator<Item = usize>) -> Vec<Pass> {
        let mut groups = [(self.interleaved, Vec::<Member>::new()), (None, Vec::new())];
        for step in steps {
            let Action::Fold(fold, [operand, _]) = self.steps[step].action else { continue };
            let accumulator = Accumulator { fold, operand: self.steps[usize::from(operand)].dtype };
            let members = &mut groups[usize::from(!accumulator.may_reorder())].1;
            let first = members.last().map_or(0, |member| member.state.end);
            members.push(Member {
                step,
                accumulator,
                state: first..first + accumulator.start().len(),
            });
        }
        let groups = groups.iter().filter(|(_, members)| !members.is_empty());
        groups.map(|(interleaved, members)| self.pass(members, *interleaved)).collect()
    }

    fn operand(&self, member: &Member, which: usize) -> &Func {
        &self.funcs[usize::from(self.steps[member.step].operands()[which])]
    }

    fn pass(&self, members: &[Member], interleaved: Option<&Param>) -> Pass {
        let (at, row) = (self.at, &self.at[1..]);
        let each = |state: &dyn Fn(&Member) -> Vec<Expr>| {
            members.iter().flat_map(state).collect::<Vec<_>>()
        };
        let take = |state: Vec<Expr>, position: Expr| {
            each(&|member| {
                let parts = self.operand(member, 0).values_at(point(&position, at));
                let element = Term { dtype: member.accumulator.operand, parts };
                member.accumulator.take(&state[member.state.clone()], &element, &position)
            })
        };
        let start = each(&|member| member.accumulator.start());
        let total = func("total", row, &start);

        let partials = interleaved.map(|rounds| {
            let (partials, round) =
                (func("partials", at, &start), RDom::new("round", [(0, rounds)]).x());
            partials.assign_over(
                round.domain(),
                at,
                take(partials.values_at(at), &round * PARTIALS + at[0]),
            );
            let partial = RDom::new("partial", [(0, PARTIALS)]).x();
            let (own, other) = (total.values_at(row), partials.values_at(point(&partial, at)));
            let merge = |member: &Member| {
                member.accumulator.merge(&own[member.state.clone()], &other[member.state.clone()])
            };
            total.assign(row, each(&merge));
            Partials { func: partials, round, each: partial }
        });
        let taken = interleaved.map_or(0.into(), |rounds| rounds * PARTIALS);
        let domain = RDom::new("rest", [(&taken, self.length - &taken)]);
        total.assign_over(&domain, row, take(total.values_at(row), domain.x().into()));

        let state = total.values_at(row);
        for member in members {
            let (divisor, dtype) = (self.operand(member, 1).at(at), self.steps[member.step].dtype);
            let result = member.accumulator.finish(&state[member.state.clone()], divisor, dtype);
            self.funcs[member.step].define(at, result.parts);
        }
        Pass { partials, total, rest: domain.x() }
    }
}
