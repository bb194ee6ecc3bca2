//! The normal form of `Index` arithmetic, which never wraps.
//!
//! Sums are flat. An atom carries no constant or factor that can stand outside it, so that
//! `min(x + 3, y + 4) - min(x, y + 1)` and `(x + 2) / 2 - x / 2` are constants at once.

use crate::linear::gcd;
use crate::{Args, BinOp, ExprId, Ir, Linear, Node, Op, Scalar};

/// Operands of one `min` or `max` are compared in pairs, so larger ones stay nested.
const MAX_FLAT_OPERANDS: usize = 8;
/// How far into nested choices a common factor is looked for.
const MULTIPLE_DEPTH: u32 = 3;

impl Ir {
    pub(super) fn index_operation(&mut self, node: &Node) -> ExprId {
        let op = match node.op {
            Op::Binary(op) => op,
            Op::Sum(list) => {
                let list = self.list(list);
                let start = Linear::constant(list[list.len() - 1].into());
                let terms = node.args.iter().zip(list);
                return self
                    .sum(&terms.fold(start, |s, (&a, &c)| s.plus(&self.linear(a), c.into())));
            }
            other => unreachable!("{other:?} is not arithmetic"),
        };
        if matches!(op, BinOp::Min | BinOp::Max) {
            return self.extremum(op, &node.args);
        }
        let (a, b) = (self.linear(node.args[0]), self.linear(node.args[1]));
        let form = match (op, b.as_constant()) {
            (BinOp::Add, _) => a.plus(&b, 1),
            (BinOp::Sub, _) => a.plus(&b, -1),
            (BinOp::Mul, _) => self.product(a, b),
            (BinOp::Div | BinOp::Mod, Some(0)) => Linear::default(),
            (BinOp::Div, Some(k)) => self.quotient(a, k.abs()).scaled(k.signum()),
            (BinOp::Mod, Some(k)) => self.remainder(a, k.abs()),
            (BinOp::Div | BinOp::Mod, None) => self.by_variable(op, a, b),
            (BinOp::Le, _) => return self.inequality(a.plus(&b, -1)),
            (BinOp::Lt, _) => return self.inequality(a.plus(&b, -1).offset(1)),
            (BinOp::Eq, _) => return self.equality(a.plus(&b, -1)),
            (BinOp::Ne, _) => {
                let equal = self.equality(a.plus(&b, -1));
                return self.not(equal);
            }
            _ => unreachable!("indices have no {op:?}"),
        };
        self.sum(&form)
    }

    fn atom(&mut self, op: BinOp, a: &Linear, b: &Linear) -> Linear {
        let args = [self.sum(a), self.sum(b)];
        let atom = self.intern(Op::Binary(op), Scalar::Index, &args);
        self.linear(atom)
    }

    fn product(&mut self, a: Linear, b: Linear) -> Linear {
        match (a.as_constant(), b.as_constant()) {
            (Some(k), _) => b.scaled(k),
            (_, Some(k)) => a.scaled(k),
            _ => {
                let [(a, j), (b, k)] = [a, b].map(|form| {
                    let common = gcd(form.common_factor(), form.constant);
                    (form.divided(common), common)
                });
                let (a, b) = if self.sum(&a) <= self.sum(&b) { (a, b) } else { (b, a) };
                self.atom(BinOp::Mul, &a, &b).scaled(j * k)
            }
        }
    }

    /// `a / k` for a positive `k`.
    fn quotient(&mut self, mut a: Linear, k: i128) -> Linear {
        let mut whole = a.take(|_, c| c % k == 0).divided(k).offset(a.constant.div_euclid(k));
        for (atom, c) in a.take(|atom, _| self.is_multiple(atom, k, MULTIPLE_DEPTH)).terms {
            whole = whole.plus(&self.atom(BinOp::Div, &self.linear(atom), &Linear::constant(k)), c);
        }
        a.constant = a.constant.rem_euclid(k);
        let range = self.linear_range(&a).over(k);
        if range.lo == range.hi {
            return whole.offset(range.lo);
        }
        // (4 * x + lane) / 8 is x / 2 when the lane is below 4.
        for g in a.terms.iter().map(|term| gcd(term.1, k)).filter(|&g| g > 1) {
            let mut fine = a.clone();
            let coarse = fine.take(|_, c| c % g == 0);
            let carried = self.linear_range(&fine).over(g);
            if carried.lo == carried.hi {
                return self.quotient(coarse.divided(g).offset(carried.lo), k / g).plus(&whole, 1);
            }
        }
        if let Some((inner, j)) = a.as_offset_atom().and_then(|e| self.as_binary(e, BinOp::Div))
            && let Some(j) = self.as_int(j).filter(|j| j * k < 1 << 31)
        {
            return self.quotient(self.linear(inner).offset(a.constant * j), j * k).plus(&whole, 1);
        }
        self.atom(BinOp::Div, &a, &Linear::constant(k)).plus(&whole, 1)
    }

    /// `a % k` for a positive `k`.
    fn remainder(&mut self, mut a: Linear, k: i128) -> Linear {
        a.terms.iter_mut().for_each(|term| term.1 %= k);
        a.terms.retain(|term| term.1 != 0 && !self.is_multiple(term.0, k, MULTIPLE_DEPTH));
        a.constant = a.constant.rem_euclid(k);
        let periods = self.linear_range(&a).over(k);
        if periods.lo == periods.hi {
            return a.offset(-periods.lo * k);
        }
        self.atom(BinOp::Mod, &a, &Linear::constant(k))
    }

    /// Whether `k` divides every value that a choice can take, as in the shifted tail of a loop
    /// over aligned bounds.
    fn is_multiple(&self, atom: ExprId, k: i128, depth: u32) -> bool {
        let choices = match self.op(atom) {
            Op::Binary(BinOp::Min | BinOp::Max) => self.args(atom),
            Op::Select => &self.args(atom)[1..],
            _ => return false,
        };
        let divides =
            |&(atom, c): &(ExprId, i128)| c % k == 0 || self.is_multiple(atom, k, depth - 1);
        let mut forms = choices.iter().map(|&choice| self.linear(choice));
        k > 1
            && depth > 0
            && forms.all(|form| form.constant % k == 0 && form.terms.iter().all(divides))
    }

    fn by_variable(&mut self, op: BinOp, a: Linear, b: Linear) -> Linear {
        let in_first_period = self.proves_not_positive(&a.scaled(-1))
            && self.proves_not_positive(&a.clone().plus(&b, -1).offset(1));
        match op {
            _ if a.as_constant() == Some(0) => a,
            BinOp::Div if in_first_period => Linear::default(),
            BinOp::Mod if in_first_period => a,
            _ => self.atom(op, &a, &b),
        }
    }

    /// `form <= 0`.
    fn inequality(&mut self, form: Linear) -> ExprId {
        if self.proves_not_positive(&form) {
            return self.boolean(true);
        }
        if self.proves_not_positive(&form.scaled(-1).offset(1)) {
            return self.boolean(false);
        }
        let common = form.common_factor().max(1);
        let args = [self.sum(&form.offset(common - 1).divided(common)), self.index(0)];
        self.intern(Op::Binary(BinOp::Le), Scalar::Bool, &args)
    }

    /// `form == 0`.
    fn equality(&mut self, form: Linear) -> ExprId {
        let Some(&(_, leading)) = form.terms.first() else {
            return self.boolean(form.constant == 0);
        };
        let form = form.scaled(leading.signum());
        let common = form.common_factor();
        if form.constant % common != 0
            || self.proves_not_positive(&form.clone().offset(1))
            || self.proves_not_positive(&form.scaled(-1).offset(1))
        {
            return self.boolean(false);
        }
        let args = [self.sum(&form.divided(common)), self.index(0)];
        self.intern(Op::Binary(BinOp::Eq), Scalar::Bool, &args)
    }

    fn extremum(&mut self, op: BinOp, args: &[ExprId]) -> ExprId {
        let sign = if op == BinOp::Min { 1 } else { -1 };
        let mut kept: Vec<Linear> = Vec::new();
        for form in self.flat_operands(op, args) {
            let beats =
                |a: &Linear, b: &Linear| self.proves_not_positive(&a.scaled(sign).plus(b, -sign));
            if !kept.iter().any(|old| beats(old, &form)) {
                kept.retain(|old| !beats(&form, old));
                kept.push(form);
            }
        }
        if let [only] = &kept[..] {
            return self.sum(only);
        }
        let mut shared =
            kept[0].clone().take(|atom, c| kept.iter().all(|form| form.factor_of(atom) == c));
        kept.sort_by(|a, b| a.terms.cmp(&b.terms));
        shared.constant = kept[0].constant;
        let args: Args = kept.into_iter().map(|form| self.sum(&form.plus(&shared, -1))).collect();
        let atom = self.intern(Op::Binary(op), Scalar::Index, &args);
        shared.add_term(atom, 1);
        self.sum(&shared)
    }

    /// Opens operands that are the same operation plus a constant, or plus what all share.
    fn flat_operands(&self, op: BinOp, args: &[ExprId]) -> Vec<Linear> {
        let forms: Vec<Linear> = args.iter().map(|&arg| self.linear(arg)).collect();
        let mut flat = Vec::new();
        for form in &forms {
            let mut own = form.clone();
            own.take(|atom, c| forms.iter().all(|other| other.factor_of(atom) == c));
            match own.as_offset_atom().filter(|&atom| self.op(atom) == Op::Binary(op)) {
                Some(atom) => {
                    let mut outside = form.clone();
                    outside.add_term(atom, -1);
                    flat.extend(self.args(atom).iter().map(|&e| self.linear(e).plus(&outside, 1)));
                }
                None => flat.push(form.clone()),
            }
        }
        if flat.len() <= MAX_FLAT_OPERANDS { flat } else { forms }
    }
}
