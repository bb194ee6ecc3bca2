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
    let Some(domain) = &update.domain else { return Vec::new() };
    let mut ordered = vec![true; domain.rank()];
    if update.stop.is_some() {
        return ordered;
    }
    let mut reads = update.own_calls();
    reads.retain(|read| !is_elsewhere(read.args(), &update.args));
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

fn is_elsewhere(read: &[Expr], written: &[Expr]) -> bool {
    let differ = |(a, b): (&Expr, &Expr)| a.as_int().zip(b.as_int()).is_some_and(|(a, b)| a != b);
    read.iter().zip(written).any(differ)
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
