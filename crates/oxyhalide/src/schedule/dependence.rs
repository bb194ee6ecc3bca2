//! Finds the reduction variables whose iterations may touch the same point.

use crate::expr::{BinOp, Kind, Uses, walk};
use crate::func::Definition;
use crate::{Expr, RDom};
use rustc_hash::FxHashMap;

/// For each variable of a detached update's domain, whether its loop must run in order.
///
/// It need not if the point written tells which value the variable had, and every read of the
/// function that might meet a write has that same value there.
pub(super) fn ordered_vars(update: &Definition) -> Vec<bool> {
    let rank = update.domain.as_ref().map_or(0, RDom::rank);
    ordered_among(update, rank)
}

/// Whether the iterations of `var` may touch the same point while every later variable of the
/// domain keeps one value, as within one step of a simulation.
pub(super) fn meets_within_step(update: &Definition, var: usize) -> bool {
    ordered_among(update, var + 1)[var]
}

/// As `ordered_vars`, when only the first `moving` variables change.
fn ordered_among(update: &Definition, moving: usize) -> Vec<bool> {
    let Some(domain) = &update.domain else { return Vec::new() };
    let mut ordered: Vec<bool> = (0..domain.rank()).map(|var| var < moving).collect();
    if update.stop.is_some() {
        return ordered;
    }
    let mut reads = update.own_calls();
    reads.retain(|read| !is_elsewhere(read.args(), &update.args, moving));
    let is_shared =
        |dim: usize| reads.iter().all(|read| read.args()[dim].same_as(&update.args[dim]));
    let forms: Vec<_> = (0..update.args.len())
        .filter(|&dim| update.args[dim].uses(Uses::RVAR) && is_shared(dim))
        .filter_map(|dim| coefficients(&update.args[dim], domain.rank()))
        .collect();
    // Each variable that is told apart may let another coordinate tell more.
    for _ in 0..domain.rank() {
        for form in &forms {
            for var in determined(form, &ordered, domain) {
                ordered[var] = false;
            }
        }
    }
    ordered
}

fn is_elsewhere(read: &[Expr], written: &[Expr], moving: usize) -> bool {
    let differ = |a: &Expr, b: &Expr| {
        let (a, b) = (Stepping::of(a)?, Stepping::of(b)?);
        let is_still = a.var.is_none_or(|var| var >= moving);
        Some(is_still && (a.var, a.period) == (b.var, b.period) && a.offset != b.offset)
    };
    read.iter().zip(written).any(|(a, b)| differ(a, b) == Some(true))
}

/// A coordinate that is a constant, `var + offset` or `(var + offset) % period`.
struct Stepping {
    var: Option<usize>,
    offset: i128,
    period: Option<i128>,
}

impl Stepping {
    fn of(coordinate: &Expr) -> Option<Stepping> {
        if let Some(offset) = coordinate.as_int() {
            return Some(Stepping { var: None, offset, period: None });
        }
        let (sum, period) = match coordinate.as_binary(BinOp::Mod) {
            Some((sum, period)) => (sum, Some(period.as_int().filter(|&period| period > 0)?)),
            None => (coordinate, None),
        };
        let (var, offset) = match (sum.kind(), sum.args()) {
            (Kind::Binary(BinOp::Add), [a, b]) if a.as_int().is_some() => (b, a.as_int()?),
            (Kind::Binary(BinOp::Add), [a, b]) => (a, b.as_int()?),
            (Kind::Binary(BinOp::Sub), [a, b]) => (a, -b.as_int()?),
            _ => (sum, 0),
        };
        let Kind::RVar(var) = var.kind() else { return None };
        let offset = period.map_or(offset, |period| offset.rem_euclid(period));
        Some(Stepping { var: Some(var.index()), offset, period })
    }
}

/// The factor of each reduction variable in a coordinate that is linear in them, and whose other
/// terms are the same throughout the domain.
fn coefficients(coordinate: &Expr, rank: usize) -> Option<Vec<i128>> {
    if coordinate.uses(Uses::DETACHED | Uses::HOST) {
        return None;
    }
    let mut forms: FxHashMap<usize, Vec<i128>> = FxHashMap::default();
    let none = vec![0; rank];
    for expr in walk::using([coordinate], Uses::RVAR) {
        let arg = |index: usize| forms.get(&expr.args()[index].id()).unwrap_or(&none).iter();
        let form: Vec<i128> = match expr.kind() {
            Kind::RVar(var) => (0..rank).map(|index| i128::from(index == var.index())).collect(),
            Kind::Likely | Kind::Promise
                if !expr.args()[1..].iter().any(|e| e.uses(Uses::RVAR)) =>
            {
                arg(0).copied().collect()
            }
            Kind::Binary(BinOp::Add) => arg(0).zip(arg(1)).map(|(a, b)| a + b).collect(),
            Kind::Binary(BinOp::Sub) => arg(0).zip(arg(1)).map(|(a, b)| a - b).collect(),
            Kind::Binary(BinOp::Mul) => {
                let varying = usize::from(!expr.args()[0].uses(Uses::RVAR));
                let factor = expr.args()[1 - varying].as_int()?;
                arg(varying).map(|a| a * factor).collect()
            }
            _ => return None,
        };
        if form.iter().any(|factor| factor.abs() > i32::MAX.into()) {
            return None;
        }
        forms.insert(expr.id(), form);
    }
    forms.remove(&coordinate.id())
}

/// The variables that a linear coordinate tells, as the digits of a mixed-radix number do: the
/// leading ones, when their step is more than all the others can span.
fn determined(form: &[i128], unknown: &[bool], domain: &RDom) -> Vec<usize> {
    let mut digits: Vec<usize> = (0..form.len()).filter(|&v| unknown[v] && form[v] != 0).collect();
    digits.sort_by_key(|&var| form[var].abs());
    let span =
        |var: &usize| Some(form[*var].abs() * (domain.region()[*var].1.as_int()? - 1).max(0));
    let mut told = Vec::new();
    while let Some(leading) = digits.pop() {
        match digits.iter().map(span).sum::<Option<i128>>() {
            Some(below) if below < form[leading].abs() => told.push(leading),
            _ => break,
        }
    }
    told
}
