//! Defines an adjoint as the sum of what each read of its function sends back.
//!
//! A read at `p(x)` adds to the adjoint at `p(x)`, which is a scatter. Where `p` can be inverted it
//! becomes a gather, whose loops can be vectorized and run in parallel.

use super::chain::in_pairs;
use super::{push_update, zeros};
use crate::expr::{BinOp, Kind, Uses, walk};
use crate::func::Definition;
use crate::{Expr, Func, LoopVar, RDom, Result, Type, Var};
use crate::{clamp, eq, ge, le, likely, select, undef};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A pure or reduction variable with its range.
#[derive(Clone)]
pub(super) struct Counter {
    pub var: Expr,
    pub min: Expr,
    pub extent: Expr,
}

impl Counter {
    pub fn of_domain(domain: Option<&RDom>) -> Vec<Counter> {
        let vars = domain.into_iter().flat_map(RDom::vars);
        vars.map(|var| Counter { min: var.min(), extent: var.extent(), var: var.into() }).collect()
    }

    pub fn last(&self) -> Expr {
        &self.min + &self.extent - 1
    }

    pub fn contains(&self, value: &Expr) -> Expr {
        ge(value, &self.min) & le(value, self.last())
    }
}

/// The points at which a stage runs.
pub(super) struct Space {
    /// Innermost first.
    counters: Vec<Counter>,
    predicate: Option<Expr>,
}

impl Space {
    pub fn new(domain: Option<&RDom>, pure: Vec<Counter>, predicate: Option<Expr>) -> Rc<Space> {
        Rc::new(Space { counters: [Counter::of_domain(domain), pure].concat(), predicate })
    }
}

/// `adjoint(args)[element] += value` at each point of `space`.
pub(super) struct Term {
    pub space: Rc<Space>,
    pub args: Vec<Expr>,
    pub element: usize,
    pub value: Expr,
}

impl Term {
    pub fn new(space: &Rc<Space>, read: &Expr, value: Expr) -> Term {
        let element = if let Kind::Call(_, element) = read.kind() { *element } else { 0 };
        Term { space: space.clone(), args: read.args().to_vec(), element, value }
    }

    /// The term over `vars` where it can be, and over a new domain elsewhere. It has one value.
    fn solved(&self, vars: &[Var]) -> Definition {
        let Space { counters, predicate } = &*self.space;
        // Bounds inference learns from a condition on plain variables, so those must stay plain.
        let conditions = predicate.iter().flat_map(conjuncts);
        let mut pinned = variables(conditions.filter(|term| !term.uses(Uses::FUNC | Uses::IMAGE)));
        let (mut values, mut tests) = (Substitution::default(), Vec::new());
        let mut gathered = vec![false; vars.len()];
        for (dim, arg) in self.args.iter().enumerate() {
            let used = variables([arg]);
            let Some((counter, step)) = leading(arg, &used, counters) else { continue };
            if variables([&counter.var]).iter().any(|var| pinned.contains(var))
                || used.iter().any(|var| values.0.contains_key(var))
            {
                continue;
            }
            let start = Substitution::from_iter([(&counter.var, crate::i32(0))]).apply(arg);
            let mut value = (vars[dim] - start) * step.signum();
            if step.abs() > 1 {
                tests.push(eq(&value % step.abs(), 0));
                value /= step.abs();
            }
            tests.push(likely(counter.contains(&value)));
            values.insert(&counter.var, clamp(likely(value), &counter.min, counter.last()));
            pinned.extend(used);
            gathered[dim] = true;
        }
        let left: Vec<_> = counters.iter().filter(|each| !values.has(&each.var)).cloned().collect();
        let (domain, renamed) = domain_over(&left);
        let test = tests.into_iter().reduce(|a, b| a & b);
        let value = values.apply(&self.value);
        let value = test.map_or(value.clone(), |test| select(test, value, 0));
        let arg = |(dim, arg): (usize, _)| {
            if gathered[dim] { vars[dim].into() } else { values.apply(arg) }
        };
        let term = Definition::new(self.args.iter().enumerate().map(arg).collect(), vec![value]);
        let predicate = predicate.as_ref().map(|predicate| values.apply(predicate));
        Definition { domain, predicate, ..term }.map(|exprs| renamed.apply_all(exprs))
    }
}

/// The counter that a coordinate is best solved for, and how far one step of it moves that.
///
/// Each point of the adjoint then loops over the coordinate's other variables. That is no more work
/// than the scatter only if they make a window around the one chosen.
fn leading<'a>(arg: &Expr, used: &[LoopVar], all: &'a [Counter]) -> Option<(&'a Counter, i32)> {
    let counters = all.iter().filter(|each| key(&each.var).is_some_and(|var| used.contains(&var)));
    let steps = counters.map(|counter| Some((counter, slope(arg, &counter.var)?)));
    let steps: Vec<_> = steps.collect::<Option<_>>()?;
    let pure: Vec<_> = steps.iter().filter(|(counter, _)| counter.var.as_var().is_some()).collect();
    match (&steps[..], &pure[..]) {
        ([only], _) | (_, &[only]) => Some(*only).filter(|&(_, step)| step != 0),
        _ => None,
    }
}

/// The factor of `var` in a coordinate that is linear in it.
fn slope(coordinate: &Expr, var: &Expr) -> Option<i32> {
    // Only the nodes that depend on `var`.
    let mut slopes: FxHashMap<usize, i32> = FxHashMap::default();
    for expr in walk::using([coordinate], Uses::VAR | Uses::RVAR) {
        let of = |index: usize| slopes.get(&expr.args()[index].id()).copied();
        let times = |a: usize| of(a)?.checked_mul(expr.args()[1 - a].as_int()?.try_into().ok()?);
        let slope = match expr.kind() {
            _ if key(expr).is_some() && key(expr) == key(var) => 1,
            _ if (0..expr.args().len()).all(|index| of(index).is_none()) => continue,
            Kind::Binary(BinOp::Add) => of(0).unwrap_or(0).checked_add(of(1).unwrap_or(0))?,
            Kind::Binary(BinOp::Sub) => of(0).unwrap_or(0).checked_sub(of(1).unwrap_or(0))?,
            Kind::Binary(BinOp::Mul) => times(0).or(times(1))?,
            Kind::Likely => of(0)?,
            _ => return None,
        };
        slopes.insert(expr.id(), slope);
    }
    slopes.remove(&coordinate.id()).filter(|&slope| slope != i32::MIN)
}

/// The operands of a chain of `&`.
pub(super) fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    let is_and = |expr: &Expr| expr.as_binary(BinOp::And).is_some();
    let chain = walk::post_order_where([condition], is_and);
    let below = chain.into_iter().flat_map(Expr::args);
    below.chain([condition]).filter(|expr| !is_and(expr)).collect()
}

fn key(expr: &Expr) -> Option<LoopVar> {
    expr.as_var().map(LoopVar::from).or(expr.as_rvar().map(LoopVar::from))
}

fn variables<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Vec<LoopVar> {
    walk::using(roots, Uses::VAR | Uses::RVAR).into_iter().filter_map(key).collect()
}

/// Values for pure and reduction variables, all put in at once.
#[derive(Default)]
pub(super) struct Substitution(FxHashMap<LoopVar, Expr>);

impl Substitution {
    fn insert(&mut self, var: &Expr, value: Expr) {
        self.0.extend(key(var).map(|var| (var, value)));
    }

    fn has(&self, var: &Expr) -> bool {
        key(var).is_some_and(|var| self.0.contains_key(&var))
    }

    pub fn apply_all(&self, exprs: &[Expr]) -> Vec<Expr> {
        walk::rewrite(exprs, Uses::VAR | Uses::RVAR, |expr| self.0.get(&key(expr)?).cloned())
    }

    pub fn apply(&self, expr: &Expr) -> Expr {
        self.apply_all(std::slice::from_ref(expr)).remove(0)
    }
}

impl<'a> FromIterator<(&'a Expr, Expr)> for Substitution {
    fn from_iter<I: IntoIterator<Item = (&'a Expr, Expr)>>(pairs: I) -> Substitution {
        Substitution(
            pairs.into_iter().filter_map(|(var, value)| Some((key(var)?, value))).collect(),
        )
    }
}

/// A new domain with the ranges of `counters`, if there are any, and its variables in their place.
pub(super) fn domain_over(counters: &[Counter]) -> (Option<RDom>, Substitution) {
    let region: Vec<_> = counters.iter().map(|each| (&each.min, &each.extent)).collect();
    let domain = (!region.is_empty()).then(|| RDom::new("r", region).unconditional());
    let vars = domain.iter().flat_map(RDom::vars).map(Expr::from);
    (domain.clone(), counters.iter().map(|each| &each.var).zip(vars).collect())
}

/// The function that adds up `terms`.
pub(super) fn define(name: &str, vars: &[Var], types: &[Type], terms: Vec<Term>) -> Result<Func> {
    let adjoint = Func::new(name);
    let (mut gathers, mut updates) = (vec![Vec::new(); types.len()], Vec::new());
    // Terms are solved over variables of their own, which cannot be taken for a reader's.
    let fresh: Vec<Var> = vars.iter().map(|_| Var::fresh()).collect();
    let placeholders: Vec<Expr> = fresh.iter().map(Expr::from).collect();
    let named: Substitution = placeholders.iter().zip(vars.iter().map(Expr::from)).collect();
    for term in terms {
        let mut solved = term.solved(&fresh).map(|exprs| named.apply_all(exprs));
        let is_everywhere = solved.domain.is_none() && solved.predicate.is_none();
        if is_everywhere && solved.pure_dims(vars).len() == vars.len() {
            gathers[term.element].push(solved.values.remove(0));
        } else {
            updates.push((term.element, solved));
        }
    }
    let totals = gathers.into_iter().zip(zeros(types));
    let totals = totals.map(|(parts, zero)| in_pairs(parts, |a, b| a + b).unwrap_or(zero));
    adjoint.try_define(vars.to_vec(), totals.collect())?;
    for (element, update) in updates {
        let mut values: Vec<Expr> = types.iter().map(|&ty| undef(ty)).collect();
        values[element] = &adjoint.values_at(&update.args)[element] + &update.values[0];
        push_update(&adjoint, Definition { values, ..update })?;
    }
    adjoint.compute_root();
    Ok(adjoint)
}
