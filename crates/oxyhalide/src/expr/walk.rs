//! Walks over expressions that visit each node once and do not recurse.

use super::{Callee, Expr, Kind, Uses};
use crate::{Func, Var};
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::discriminant;

/// Every node under `roots`, operands before their users, left to right.
pub(crate) fn post_order<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a Expr> {
    post_order_where(roots, |_| true)
}

/// As [`post_order`], but leaves out each node that `enter` refuses, with all below it.
pub(crate) fn post_order_where<'a>(
    roots: impl IntoIterator<Item = &'a Expr>,
    enter: impl Fn(&Expr) -> bool,
) -> Vec<&'a Expr> {
    let mut seen = FxHashSet::default();
    let mut order = Vec::new();
    let mut stack = Vec::new();
    for root in roots {
        stack.push((root, false));
        while let Some((expr, finished)) = stack.pop() {
            if finished {
                order.push(expr);
            } else if enter(expr) && seen.insert(expr.id()) {
                stack.push((expr, true));
                stack.extend(expr.args().iter().rev().map(|arg| (arg, false)));
            }
        }
    }
    order
}

/// The nodes that are, or have below them, one of `uses`.
pub(crate) fn using<'a>(roots: impl IntoIterator<Item = &'a Expr>, uses: Uses) -> Vec<&'a Expr> {
    post_order_where(roots, |expr| expr.uses(uses))
}

/// Rebuilds `roots` from the leaves up. `replace` sees each node that has one of `uses`, with its
/// operands already rewritten, and returns `None` to keep it.
pub(crate) fn rewrite(
    roots: &[Expr],
    uses: Uses,
    mut replace: impl FnMut(&Expr) -> Option<Expr>,
) -> Vec<Expr> {
    let mut changed: FxHashMap<usize, Expr> = FxHashMap::default();
    let latest = |changed: &FxHashMap<usize, Expr>, expr: &Expr| {
        changed.get(&expr.id()).unwrap_or(expr).clone()
    };
    for expr in using(roots, uses) {
        let rebuilt = (expr.args().iter().any(|arg| changed.contains_key(&arg.id())))
            .then(|| expr.with_args(expr.args().iter().map(|arg| latest(&changed, arg)).collect()));
        if let Some(new) = replace(rebuilt.as_ref().unwrap_or(expr)).or(rebuilt) {
            changed.insert(expr.id(), new);
        }
    }
    roots.iter().map(|root| latest(&changed, root)).collect()
}

impl Expr {
    pub(crate) fn rewrite(&self, uses: Uses, replace: impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        rewrite(std::slice::from_ref(self), uses, replace).remove(0)
    }

    /// Whether both are the same operations on the same variables, functions and constants.
    pub fn same_as(&self, other: &Expr) -> bool {
        let mut seen = FxHashSet::default();
        let mut pairs = vec![(self, other)];
        while let Some((a, b)) = pairs.pop() {
            if a.id() == b.id() || !seen.insert((a.id(), b.id())) {
                continue;
            }
            if a.ty() != b.ty() || a.args().len() != b.args().len() || !same_kind(a, b) {
                return false;
            }
            pairs.extend(a.args().iter().zip(b.args()));
        }
        true
    }
}

fn same_kind(a: &Expr, b: &Expr) -> bool {
    use Kind::*;
    match (a.kind(), b.kind()) {
        (Literal(a), Literal(b)) => a == b,
        (Const(a), Const(b)) => a == b,
        (Var(a), Var(b)) => a == b,
        (RVar(a), RVar(b)) => a.loop_var() == b.loop_var(),
        (Param(a), Param(b)) => a == b,
        (Shape(a, i, f), Shape(b, j, g)) => (a, i, f) == (b, j, g),
        (Call(Callee::Func(a), i), Call(Callee::Func(b), j)) => (a, i) == (b, j),
        (Call(Callee::Image(a), _), Call(Callee::Image(b), _)) => a == b,
        (Call(a, i), Call(b, j)) => discriminant(a) == discriminant(b) && i == j,
        (Unary(a), Unary(b)) => a == b,
        (Binary(a), Binary(b)) => a == b,
        (Math(a), Math(b)) => a == b,
        (Host(a), Host(b)) => a.identity().is_some() && a.identity() == b.identity(),
        (Error(_) | Random | WeakParam(_) | WeakShape(..), _) => false,
        (a, b) => discriminant(a) == discriminant(b),
    }
}

/// The pure variables under `roots`, each once, in order of appearance.
pub(crate) fn free_vars<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Vec<Var> {
    let mut seen = FxHashSet::default();
    let vars = using(roots, Uses::VAR).into_iter().filter_map(Expr::as_var);
    vars.filter(|var| seen.insert(*var)).collect()
}

/// The functions that `roots` call, each once, in order of appearance.
pub(crate) fn called_funcs<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Vec<Func> {
    let mut seen = FxHashSet::default();
    let calls = using(roots, Uses::FUNC).into_iter().filter_map(|expr| match expr.kind() {
        Kind::Call(Callee::Func(func), _) if seen.insert(func.id()) => Some(func.clone()),
        _ => None,
    });
    calls.collect()
}
