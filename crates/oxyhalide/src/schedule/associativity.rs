//! Recognises updates that fold values in with an associative operation.

use crate::expr::typing::binary;
use crate::expr::{BinOp, Callee, Kind, Uses};
use crate::func::Definition;
use crate::{Expr, select};

/// An update as `old = old ⊕ operands`, where no operand reads the function.
pub(crate) struct Fold {
    /// One for each element of the tuple.
    pub steps: Vec<Step>,
    pub operands: Vec<Expr>,
}

/// How one element takes in its operand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    /// `old op new`, or if `swapped`, `new op old`.
    Binary { op: BinOp, swapped: bool },
    /// Takes the operand where element `key` has a strictly better one, as `argmin` does.
    Best { key: usize, least: bool },
    /// Stays as it is.
    Keep,
}

impl Fold {
    /// `update` is detached.
    pub fn of(update: &Definition) -> Option<Fold> {
        let reads_own = |expr: &Expr| expr.uses(Uses::DETACHED);
        if update.stop.is_some() || update.args.iter().chain(&update.predicate).any(reads_own) {
            return None;
        }
        let matcher = Matcher(update);
        let elements = (0..update.values.len()).map(|element| matcher.element(element));
        let (steps, operands): (Vec<_>, Vec<_>) = elements.collect::<Option<_>>()?;
        (!operands.iter().any(reads_own)).then_some(Fold { steps, operands })
    }

    pub fn is_commutative(&self) -> bool {
        !self.steps.iter().any(|step| matches!(step, Step::Best { .. }))
    }

    /// Whether every grouping gives the same bits.
    pub fn is_exact(&self) -> bool {
        !self.operands.iter().any(|operand| operand.ty().is_float())
    }

    /// The operands, if every float element only has its own added to it.
    pub fn into_float_terms(self) -> Option<Vec<Expr>> {
        let adds = |step: &Step| matches!(step, Step::Keep | Step::Binary { op: BinOp::Add, .. });
        let mut pairs = self.steps.iter().zip(&self.operands);
        pairs.all(|(step, operand)| adds(step) || !operand.ty().is_float()).then_some(self.operands)
    }

    /// The values that change nothing when they are folded in.
    pub fn identities(&self) -> Vec<Expr> {
        let identity = |(element, (step, operand)): (usize, (&Step, &Expr))| {
            let ty = operand.ty();
            match *step {
                Step::Binary { op: BinOp::Add, .. } if ty.is_float() => Expr::float(ty, -0.0),
                Step::Binary { op: BinOp::Mul, .. } => Expr::int(ty, 1),
                Step::Binary { op: BinOp::And, .. } => Expr::int(ty, -1),
                Step::Binary { op: BinOp::Min, .. } => Expr::greatest(ty),
                Step::Binary { op: BinOp::Max, .. } => Expr::least(ty),
                Step::Best { key, least: true } if key == element => Expr::greatest(ty),
                Step::Best { key, least: false } if key == element => Expr::least(ty),
                _ => Expr::int(ty, 0),
            }
        };
        self.steps.iter().zip(&self.operands).enumerate().map(identity).collect()
    }

    pub fn apply(&self, old: &[Expr], new: &[Expr]) -> Vec<Expr> {
        let apply = |(element, step): (usize, &Step)| match *step {
            Step::Binary { op, swapped: false } => binary(op, &old[element], &new[element]),
            Step::Binary { op, swapped: true } => binary(op, &new[element], &old[element]),
            Step::Best { key, least } => {
                let [a, b] = if least { [new, old] } else { [old, new] };
                select(binary(BinOp::Lt, &a[key], &b[key]), &new[element], &old[element])
            }
            Step::Keep => crate::undef(old[element].ty()),
        };
        self.steps.iter().enumerate().map(apply).collect()
    }
}

struct Matcher<'a>(&'a Definition);

impl Matcher<'_> {
    /// The element, if `expr` is the old value at the point written.
    fn old(&self, expr: &Expr) -> Option<usize> {
        let Kind::Call(Callee::Own, element) = expr.kind() else { return None };
        expr.args().iter().zip(&self.0.args).all(|(a, b)| a.same_as(b)).then_some(*element)
    }

    fn element(&self, element: usize) -> Option<(Step, Expr)> {
        let value = &self.0.values[element];
        if matches!(value.kind(), Kind::Undef) || self.old(value) == Some(element) {
            return Some((Step::Keep, Expr::int(value.ty(), 0)));
        }
        self.best(element).or_else(|| self.chain(element))
    }

    /// A chain of one operation, such as `a + (old - b) + c`, that holds the old value once.
    fn chain(&self, element: usize) -> Option<(Step, Expr)> {
        use BinOp::*;
        let mut expr = &self.0.values[element];
        let op = match expr.kind() {
            Kind::Binary(Sub) => Add,
            Kind::Binary(op @ (Add | Mul | Min | Max | And | Or | Xor)) => *op,
            Kind::Binary(SaturatingAdd) if expr.ty().is_uint() => SaturatingAdd,
            _ => return None,
        };
        let (mut operand, mut swapped) = (None, false);
        while self.old(expr) != Some(element) {
            let (inner, other) = match (expr.as_binary(op), expr.as_binary(Sub)) {
                (Some((a, b)), _) => {
                    swapped = !a.uses(Uses::DETACHED);
                    if swapped { (b, a.clone()) } else { (a, b.clone()) }
                }
                (_, Some((a, b))) if op == Add => (a, -b),
                _ => return None,
            };
            operand = Some(operand.map_or(other.clone(), |rest: Expr| binary(op, other, rest)));
            expr = inner;
        }
        Some((Step::Binary { op, swapped }, operand?))
    }

    /// `select(new key < old key, new, old)`, where the key is itself kept that way.
    fn best(&self, element: usize) -> Option<(Step, Expr)> {
        let value = &self.0.values[element];
        let (Kind::Select, [condition, new, old]) = (value.kind(), value.args()) else {
            return self.key_of_others(element);
        };
        let (key, least, new_key) = self.contest(condition)?;
        let kept = &self.0.values[key];
        let key_follows = match (kept.kind(), kept.args()) {
            (Kind::Select, [own, taken, _]) => own.same_as(condition) && taken.same_as(new_key),
            _ => self.extreme(key).is_some_and(|(l, taken)| l == least && taken.same_as(new_key)),
        };
        if !key_follows || self.old(old) != Some(element) {
            return None;
        }
        let is_alone = self.0.values.len() == 1;
        let op = if least { BinOp::Min } else { BinOp::Max };
        let step =
            if is_alone { Step::Binary { op, swapped: true } } else { Step::Best { key, least } };
        Some((step, new.clone()))
    }

    /// `min(old, new)` in the element that decides for the others.
    fn key_of_others(&self, element: usize) -> Option<(Step, Expr)> {
        let (least, new) = self.extreme(element)?;
        let decides = |value: &Expr| {
            matches!(value.kind(), Kind::Select)
                && self.contest(&value.args()[0]).is_some_and(|(key, ..)| key == element)
        };
        (self.0.values.iter().any(decides))
            .then(|| (Step::Best { key: element, least }, new.clone()))
    }

    fn extreme(&self, element: usize) -> Option<(bool, &Expr)> {
        let value = &self.0.values[element];
        let least = value.as_binary(BinOp::Min).is_some();
        let (a, b) = value.as_binary(if least { BinOp::Min } else { BinOp::Max })?;
        let new = if self.old(a) == Some(element) { b } else { a };
        [a, b].iter().any(|side| self.old(side) == Some(element)).then_some((least, new))
    }

    /// The element that a strict comparison tests, whether less is better, and the new value.
    fn contest<'e>(&self, condition: &'e Expr) -> Option<(usize, bool, &'e Expr)> {
        let (a, b) = condition.as_binary(BinOp::Lt)?;
        self.old(b).map(|key| (key, true, a)).or_else(|| self.old(a).map(|key| (key, false, b)))
    }
}
