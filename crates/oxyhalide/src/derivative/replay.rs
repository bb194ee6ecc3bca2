//! Differentiates any update, by running it again with a record and then running that backwards.
//!
//! An update writes one point in each iteration, so each run keeps the function's values and its
//! record in one function. That has the update's pure variables and one more dimension, of slots:
//! the other dimensions laid flat, then one slot for writes that nothing will read, then the record.
//! Each iteration of the update becomes a few, each of which writes one slot.

use super::terms::{Counter, Space, Substitution, Term, conjuncts, domain_over};
use super::updates::{Step, at_each_point, calls};
use super::{Pending, chain, push_update, zeros};
use crate::expr::{Kind, Uses, walk};
use crate::func::Definition;
use crate::{Expr, Func, RDom, Result, Type, Var, clamp, max, mux, select};

pub(super) struct Replay<'a> {
    step: &'a Step<'a>,
    /// For each dimension, the points that matter before the update.
    region: Vec<Counter>,
    pure: Vec<Var>,
    /// The dimensions that are laid flat.
    flat: Vec<usize>,
    /// How many slots they take.
    size: Expr,
    counters: Vec<Counter>,
    /// How many iterations come before the current one.
    iteration: Expr,
}

/// The place of a point in a box that is laid flat, and the size of the box.
fn flatten<'a>(point: impl Iterator<Item = (&'a Expr, &'a Counter)>) -> (Expr, Expr) {
    let (mut place, mut size) = (crate::i32(0), crate::i32(1));
    for (value, dim) in point {
        place += (value - &dim.min) * &size;
        size *= max(&dim.extent, 0);
    }
    (place, size)
}

impl<'a> Replay<'a> {
    pub fn new(step: &'a Step, region: Vec<Counter>) -> Replay<'a> {
        let vars = step.func.vars();
        let pure = step.stage.pure_dims(vars);
        let flat: Vec<usize> = (0..vars.len()).filter(|dim| !pure.contains(dim)).collect();
        let (_, size) = flatten(flat.iter().map(|&dim| (&region[dim].var, &region[dim])));
        let counters = Counter::of_domain(step.stage.domain.as_ref());
        let (iteration, _) = flatten(counters.iter().map(|counter| (&counter.var, counter)));
        let pure = pure.into_iter().map(|dim| vars[dim]).collect();
        Replay { step, region, pure, flat, size, counters, iteration }
    }

    /// Hands `pending` the terms for the other things that the update reads, and returns those of
    /// the adjoint of the values `before` it.
    pub fn run(&self, before: &Func, pending: &mut Pending) -> Result<Vec<Term>> {
        let Step { func, stage, after, .. } = self.step;
        let mut own_reads = walk::using(stage.args.iter().chain(&stage.values), Uses::FUNC);
        own_reads.retain(|expr| calls(expr, func));
        let record = |read: usize| self.record_slot(own_reads.len().max(1), read);
        let history = self.forwards(before, &own_reads, record)?;

        // The update once more, with each read of its own function taken from the record.
        let mut recalled: Vec<(Expr, Expr)> = Vec::new();
        let bare = Definition::new(stage.args.clone(), stage.values.clone());
        let bare = bare.rewrite(Uses::FUNC, |expr| match expr.kind() {
            Kind::Call(_, element) if calls(expr, func) => {
                let value = self.read(&history, record(recalled.len())).swap_remove(*element);
                recalled.push((value.clone(), expr.clone()));
                Some(value)
            }
            _ => None,
        });
        let (recorded, plain): (Vec<&Expr>, _) = (stage.predicate.iter().flat_map(conjuncts))
            .partition(|term| walk::using([*term], Uses::FUNC).iter().any(|e| calls(e, func)));
        let has_run = (stage.stop.is_some() || !recorded.is_empty())
            .then(|| self.read(&history, record(0)).swap_remove(func.types().len()));
        let predicate = plain.into_iter().cloned().chain(has_run).reduce(|a, b| a & b);

        // Its record is the adjoint of the value that each iteration writes.
        let sweep = self.starting_from(&format!("{}_sweep", after.name()), after, &[])?;
        let (target, kept) = (self.write_slot(&bare.args), self.record_slot(1, 0));
        let seeds = bare.values.iter().cloned().zip(self.read(&sweep, kept.clone()));
        let mut writes =
            vec![(kept, self.read(&sweep, target.clone())), (target, zeros(func.types()))];
        let mut others = Vec::new();
        for (read, adjoint) in chain::backwards(seeds.collect()) {
            match recalled.iter().find(|(value, _)| value.id() == read.id()) {
                Some((_, call)) => {
                    let Kind::Call(_, element) = call.kind() else { continue };
                    let slot = self.slot(call.args());
                    let mut values = self.read(&sweep, slot.clone());
                    values[*element] += adjoint;
                    writes.push((slot, values));
                }
                None => others.push((read, adjoint)),
            }
        }
        self.add_update(&sweep, writes, [predicate.clone(), None], true)?;
        pending
            .add(&Space::new(stage.domain.as_ref(), self.step.pure_counters(), predicate), others);
        let point: Vec<Expr> = func.vars().iter().map(Expr::from).collect();
        Ok(at_each_point(self.region.clone(), self.read(&sweep, self.slot(&point)).into_iter()))
    }

    /// Runs the update, recording the tuple at each of `own_reads`, and then that it has run.
    fn forwards(
        &self,
        before: &Func,
        own_reads: &[&Expr],
        record: impl Fn(usize) -> Expr,
    ) -> Result<Func> {
        let Step { func, stage, .. } = self.step;
        let history =
            self.starting_from(&format!("{}_history", func.name()), before, &[Type::Bool])?;
        let marked = |values: &[Expr]| [values, &[true.into()]].concat();
        let mut writes: Vec<_> = (own_reads.iter().enumerate())
            .map(|(index, read)| (record(index), marked(&func.values_at(read.args()))))
            .collect();
        if writes.is_empty() {
            writes.push((record(0), marked(&zeros(func.types()))));
        }
        writes.push((self.write_slot(&stage.args), marked(&stage.values)));
        let from_history = |expr: &Expr| {
            expr.rewrite(Uses::FUNC, |expr| match expr.kind() {
                Kind::Call(_, element) if calls(expr, func) => {
                    Some(self.read(&history, self.slot(expr.args())).swap_remove(*element))
                }
                _ => None,
            })
        };
        let writes = (writes.iter())
            .map(|(slot, values)| (from_history(slot), values.iter().map(from_history).collect()));
        let gates = [&stage.predicate, &stage.stop].map(|gate| gate.as_ref().map(from_history));
        self.add_update(&history, writes.collect(), gates, false)?;
        Ok(history)
    }

    /// A function of slots that holds `source` laid flat, with more tuple elements of `extra` types.
    fn starting_from(&self, name: &str, source: &Func, extra: &[Type]) -> Result<Func> {
        let func = Func::new(name);
        let types = [source.types(), extra].concat();
        func.try_define([&self.pure[..], &[Var::fresh()]].concat(), zeros(&types))?;
        let point: Vec<Expr> = self.region.iter().map(|dim| dim.var.clone()).collect();
        let values = [source.values_at(&point), zeros(extra)].concat();
        let copy = Definition::new(self.coordinates(self.slot(&point)), values);
        let flat: Vec<Counter> = self.flat.iter().map(|&dim| self.region[dim].clone()).collect();
        let (domain, renamed) = domain_over(&flat);
        push_update(&func, Definition { domain, ..copy.map(|exprs| renamed.apply_all(exprs)) })?;
        func.compute_root();
        Ok(func)
    }

    /// Adds an update that makes each of `writes` in turn at each point of the stage's domain.
    fn add_update(
        &self,
        func: &Func,
        writes: Vec<(Expr, Vec<Expr>)>,
        [predicate, stop]: [Option<Expr>; 2],
        is_reversed: bool,
    ) -> Result<()> {
        let ranges = self.counters.iter().map(|each| (each.min.clone(), each.extent.clone()));
        let turns = [(Expr::from(0), Expr::from(writes.len()))];
        let domain = RDom::new("r", turns.into_iter().chain(ranges).collect::<Vec<_>>());
        let renamed = self.counters.iter().zip(domain.vars().split_off(1)).map(|(counter, var)| {
            (
                &counter.var,
                if is_reversed { counter.last() + &counter.min - var } else { var.into() },
            )
        });
        let renamed: Substitution = renamed.collect();
        let in_turn = |choices: Vec<&Expr>| mux(domain.x(), choices);
        let slot = in_turn(writes.iter().map(|write| &write.0).collect());
        let values = (0..func.types().len())
            .map(|element| in_turn(writes.iter().map(|write| &write.1[element]).collect()));
        let update = Definition::new(self.coordinates(slot), values.collect());
        let update = Definition { domain: Some(domain.unconditional()), predicate, stop, ..update };
        push_update(func, update.map(|exprs| renamed.apply_all(exprs)))?.unroll(domain.x());
        Ok(())
    }

    fn coordinates(&self, slot: Expr) -> Vec<Expr> {
        self.pure.iter().map(Expr::from).chain([slot]).collect()
    }

    fn read(&self, func: &Func, slot: Expr) -> Vec<Expr> {
        func.values_at(self.coordinates(slot))
    }

    /// Where a point of the region is kept.
    fn slot(&self, point: &[Expr]) -> Expr {
        let (place, _) = flatten(self.flat.iter().map(|&dim| (&point[dim], &self.region[dim])));
        clamp(place, 0, &self.size)
    }

    fn write_slot(&self, point: &[Expr]) -> Expr {
        let tests = self.flat.iter().map(|&dim| self.region[dim].contains(&point[dim]));
        tests.fold(self.slot(point), |slot, is_inside| select(is_inside, slot, &self.size))
    }

    /// One of the `count` slots that the current iteration has in the record.
    fn record_slot(&self, count: usize, index: usize) -> Expr {
        &self.size + 1 + &self.iteration * count + index
    }
}
