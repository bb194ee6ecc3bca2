//! Constant bounds on linear forms, found by opening their atoms until the terms cancel.
//!
//! Each step replaces one atom by something no smaller, so the answer is always safe. The steps
//! are counted, which keeps every query cheap however deep the expression is.

use crate::{BinOp, ExprId, Ir, Linear, Op, Range};

const STEPS: u32 = 120;

impl Ir {
    /// A constant that an `Index` never exceeds; [`Range::INFINITE`] if none was found.
    pub fn greatest(&self, e: ExprId) -> i128 {
        self.upper_bound(&self.linear(e), -Range::INFINITE)
    }

    pub fn least(&self, e: ExprId) -> i128 {
        -self.upper_bound(&self.linear(e).scaled(-1), -Range::INFINITE)
    }

    pub fn proves_at_most(&self, a: ExprId, b: ExprId) -> bool {
        self.proves_not_positive(&self.difference(a, b))
    }

    pub fn proves_not_positive(&self, form: &Linear) -> bool {
        self.linear_range(form).lo <= 0 && self.upper_bound(form, 0) <= 0
    }

    /// The search ends early once the bound is down to `enough`.
    fn upper_bound(&self, form: &Linear, enough: i128) -> i128 {
        Prover { ir: self, steps: STEPS }.bound(form.clone(), enough)
    }
}

struct Prover<'a> {
    ir: &'a Ir,
    steps: u32,
}

impl Prover<'_> {
    fn bound(&mut self, form: Linear, enough: i128) -> i128 {
        let plain = self.ir.linear_range(&form).hi;
        if plain <= enough || form.terms.is_empty() || self.steps == 0 || !form.fits_64_bits() {
            return plain;
        }
        let common = form.common_factor();
        if common > 1 {
            let rest = form.constant.rem_euclid(common);
            let inner = self.bound(form.divided(common), (enough - rest).div_euclid(common));
            let scaled = Range::new(-Range::INFINITE, inner).times(Range::point(common));
            return plain.min(scaled.plus(Range::point(rest)).hi);
        }
        let Some((atom, factor)) = self.next_atom(&form) else { return plain };
        self.steps -= 1;
        let mut rest = form;
        rest.add_term(atom, -factor);
        plain.min(self.open(rest, atom, factor, enough))
    }

    /// Later atoms are built from earlier ones, so opening the latest gives the most cancellation.
    /// A choice among operands waits until every case that it may depend on has been split.
    fn next_atom(&self, form: &Linear) -> Option<(ExprId, i128)> {
        let ir = self.ir;
        let mut openable =
            form.terms.iter().rev().copied().filter(|&(atom, _)| match ir.op(atom) {
                Op::Binary(BinOp::Min | BinOp::Max) | Op::Select | Op::Likely | Op::Promise => true,
                Op::Binary(BinOp::Div) => ir.as_int(ir.args(atom)[1]).is_some_and(|k| k > 0),
                Op::Var(var) => ir.var_bounds(var).is_some(),
                _ => false,
            });
        let splits = |&(atom, factor): &(ExprId, i128)| match ir.op(atom) {
            Op::Binary(BinOp::Max) => Some(factor > 0),
            Op::Binary(BinOp::Min) => Some(factor < 0),
            _ => None,
        };
        let latest = openable.next()?;
        match splits(&latest) {
            Some(false) => openable.find(|term| splits(term) == Some(true)).or(Some(latest)),
            _ => Some(latest),
        }
    }

    /// Bounds `rest + factor * atom`.
    fn open(&mut self, rest: Linear, atom: ExprId, factor: i128, enough: i128) -> i128 {
        let ir = self.ir;
        let args = ir.args(atom);
        let with = |e: ExprId| rest.clone().plus(&ir.linear(e), factor);
        let with_constant_end = || {
            let end = if factor > 0 { ir.range(atom).hi } else { ir.range(atom).lo };
            (end.abs() < Range::INFINITE).then(|| rest.clone().offset(end.saturating_mul(factor)))
        };
        match ir.op(atom) {
            Op::Binary(op @ (BinOp::Min | BinOp::Max)) if (op == BinOp::Max) == (factor > 0) => {
                self.worst(args.iter().map(|&e| with(e)), enough)
            }
            Op::Binary(BinOp::Min | BinOp::Max) => self.best(args.iter().map(|&e| with(e)), enough),
            Op::Select => {
                let mut rest = rest;
                let mut alike =
                    rest.take(|e, _| ir.op(e) == Op::Select && ir.args(e)[0] == args[0]);
                alike.add_term(atom, factor);
                let cases = [1, 2].map(|arm| {
                    let arms = alike.terms.iter().map(|&(e, c)| (ir.linear(ir.args(e)[arm]), c));
                    arms.fold(rest.clone(), |sum, (arm, c)| sum.plus(&arm, c))
                });
                self.worst(cases.into_iter(), enough)
            }
            Op::Var(var) => {
                let (lo, hi) = ir.var_bounds(var).expect("only bounded variables are opened");
                self.bound(with(if factor > 0 { hi } else { lo }), enough)
            }
            Op::Binary(BinOp::Div) => {
                let k = ir.as_int(args[1]).expect("only constant divisors are opened");
                let slack = if factor > 0 { 0 } else { -factor * (k - 1) };
                let times_k = rest.scaled(k).plus(&ir.linear(args[0]), factor).offset(slack);
                let goal = enough.saturating_mul(k).saturating_add(k - 1).max(-Range::INFINITE);
                let opened = Range::new(-Range::INFINITE, self.bound(times_k, goal)).over(k).hi;
                match with_constant_end() {
                    Some(form) if opened > enough && !rest.terms.is_empty() => {
                        opened.min(self.bound(form, enough))
                    }
                    _ => opened,
                }
            }
            _ => self.bound(with(args[0]), enough),
        }
    }

    /// Any of the cases may be the true one.
    fn worst(&mut self, cases: impl Iterator<Item = Linear>, enough: i128) -> i128 {
        let mut worst = -Range::INFINITE;
        for case in cases {
            worst = worst.max(self.bound(case, enough.max(worst)));
            if worst >= Range::INFINITE || (enough > -Range::INFINITE && worst > enough + FAR) {
                return Range::INFINITE;
            }
        }
        worst
    }

    /// Each of the cases is a bound. Those with the fewest terms have cancelled the most.
    fn best(&mut self, cases: impl Iterator<Item = Linear>, enough: i128) -> i128 {
        let mut cases: Vec<Linear> = cases.collect();
        cases.sort_by_key(|case| case.terms.len());
        let mut best = Range::INFINITE;
        for case in cases {
            best = best.min(self.bound(case, enough));
            if best <= enough {
                break;
            }
        }
        best
    }
}

/// A bound this far past the goal comes from the range of a type, and no other case can help it.
const FAR: i128 = 1 << 20;
