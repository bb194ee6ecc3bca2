//! Saves multiplications in weighted sums of integer vectors, which wrap and so may be regrouped.
//!
//! Terms of one weight are added first. Weights that rise by one need no product of their own:
//! `5a + 6b + 7c` is `5(a + b + c) + (b + c) + c`. Runs after vectorising.

use oxyhalide_ir::{BinOp, ExprId, ExprMap, Ir, Op, Stmt};
use std::collections::BTreeMap;

pub(crate) fn share_weights(ir: &mut Ir, stmt: Stmt) -> Stmt {
    let mut users = ExprMap::default();
    ir.visit(stmt.all_exprs(), |e| {
        ir.args(e).iter().for_each(|&arg| *users.entry(arg).or_default() += 1);
        ir.reads(e)
    });
    let mut sharer = Sharer { users, done: ExprMap::default() };
    stmt.map_exprs(ir, &mut |ir, e| sharer.expr(ir, e))
}

struct Sharer {
    users: ExprMap<u32>,
    done: ExprMap,
}

impl Sharer {
    fn expr(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        if !ir.reads(e) {
            return e;
        }
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let is_sum =
            ir.op(e) == Op::Binary(BinOp::Add) && ir.ty(e).is_vector() && ir.scalar(e).is_integer();
        let result =
            if is_sum { self.sum(ir, e) } else { ir.map_args(e, |ir, arg| self.expr(ir, arg)) };
        self.done.insert(e, result);
        result
    }

    /// A part that is used elsewhere too is computed anyway, and so stays whole.
    fn is_private(&self, ir: &Ir, part: ExprId) -> bool {
        ir.reads(part) && self.users[&part] == 1
    }

    fn sum(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        let is_private = |part: ExprId| part == e || self.is_private(ir, part);
        let (mut by_weight, mut pending, mut products) =
            (BTreeMap::<i128, Vec<ExprId>>::new(), vec![e], 0);
        while let Some(part) = pending.pop() {
            let weighted =
                ir.as_binary(part, BinOp::Mul).and_then(|(a, b)| Some((a, ir.as_int(b)?)));
            match (ir.as_binary(part, BinOp::Add), weighted) {
                (Some((a, b)), _) if is_private(part) => pending.extend([b, a]),
                (_, Some((term, weight))) if is_private(part) => {
                    products += 1;
                    by_weight.entry(weight).or_default().push(term);
                }
                _ => by_weight.entry(1).or_default().push(part),
            }
        }
        // Doubling costs as much as the extra addition would.
        let follows = |weight: i128| weight > 2 && by_weight.contains_key(&(weight - 1));
        if by_weight.keys().filter(|&&weight| weight != 1 && !follows(weight)).count() == products {
            return self.in_order(ir, e, true);
        }
        let (mut total, mut running) = (None, None);
        let plus =
            |ir: &mut Ir, sum: Option<ExprId>, term| sum.map_or(term, |sum| ir.add(sum, term));
        for (&weight, terms) in by_weight.iter().rev() {
            for &term in terms {
                let term = self.expr(ir, term);
                running = Some(plus(ir, running, term));
            }
            let mut part = running.expect("a weight has a term");
            if !follows(weight) {
                let weight = ir.constant(ir.ty(e), weight as u64);
                (part, running) = (ir.mul(part, weight), None);
            }
            total = Some(plus(ir, total, part));
        }
        total.expect("a sum has a term")
    }

    /// The sum as it was written.
    fn in_order(&mut self, ir: &mut Ir, e: ExprId, is_root: bool) -> ExprId {
        match ir.op(e) == Op::Binary(BinOp::Add) && (is_root || self.is_private(ir, e)) {
            true => ir.map_args(e, |ir, arg| self.in_order(ir, arg, false)),
            false => self.expr(ir, e),
        }
    }
}
