//! One scalar expression under many assignments of its variables, for checking rewrites.

use super::scalar;
use oxyhalide_ir::{BinOp, ExprId, Ir, Op, Scalar, UnOp, VarId};
use std::collections::BTreeSet;

struct Term {
    op: Op,
    ty: Scalar,
    operands: Vec<usize>,
    /// Of a `Sum`: one for each operand, and then the constant.
    factors: Vec<i64>,
}

/// A scalar expression that reads no memory, ready to evaluate.
pub struct Formula {
    /// Operands come before their users, so the last is the whole expression.
    terms: Vec<Term>,
}

impl Formula {
    /// Copies `root` out of its arena.
    pub fn new(ir: &Ir, root: ExprId) -> Formula {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(e) = pending.pop() {
            if reached.insert(e) {
                pending.extend(ir.args(e));
            }
        }
        let order: Vec<ExprId> = reached.into_iter().collect();
        let terms = order.iter().map(|&e| Term {
            op: ir.op(e),
            ty: ir.scalar(e),
            operands: ir.args(e).iter().map(|a| order.partition_point(|o| o < a)).collect(),
            factors: if let Op::Sum(list) = ir.op(e) { ir.list(list).into() } else { Vec::new() },
        });
        Formula { terms: terms.collect() }
    }

    /// The zero-extended bits of the value, given those of each variable. `None` when the
    /// expression has no meaning there: an `Index` leaves `i64`, or a `Promise` is broken.
    pub fn evaluate(&self, variable: impl Fn(VarId) -> u64) -> Option<u64> {
        let mut values: Vec<u64> = Vec::with_capacity(self.terms.len());
        for term in &self.terms {
            let number = |&operand: &usize| self.terms[operand].ty.decode(values[operand]);
            let nth = |n: usize| number(&term.operands[n]);
            let exact = |value: i128| i64::try_from(value).ok().map(|value| value as u64);
            let value = match (term.op, term.ty) {
                (Op::Const(bits), _) => bits,
                (Op::Var(var), ty) => variable(var) & ty.mask(),
                (Op::Promise, _) if !(nth(1)..=nth(2)).contains(&nth(0)) => return None,
                (Op::Sum(_), _) => {
                    let mut terms = term.operands.iter().map(number).chain([1]).zip(&term.factors);
                    exact(
                        terms.try_fold(0i128, |sum, (n, &c)| sum.checked_add(n * i128::from(c)))?,
                    )?
                }
                (Op::Binary(BinOp::Add), Scalar::Index) => exact(nth(0) + nth(1))?,
                (Op::Binary(BinOp::Sub), Scalar::Index) => exact(nth(0) - nth(1))?,
                (Op::Binary(BinOp::Mul), Scalar::Index) => exact(nth(0) * nth(1))?,
                (Op::Binary(BinOp::Div), Scalar::Index) => {
                    exact(nth(0).checked_div_euclid(nth(1)).unwrap_or(0))?
                }
                (Op::Binary(BinOp::Min), Scalar::Index) => {
                    exact(term.operands.iter().map(number).min()?)?
                }
                (Op::Binary(BinOp::Max), Scalar::Index) => {
                    exact(term.operands.iter().map(number).max()?)?
                }
                (Op::Unary(UnOp::Abs), Scalar::Index) => exact(nth(0).abs())?,
                (Op::Cast, Scalar::Index) if !self.terms[term.operands[0]].ty.is_float() => {
                    exact(nth(0))?
                }
                (op, ty) => {
                    let operands =
                        [0, 1, 2].map(|n| term.operands.get(n).map_or(0, |&o| values[o]));
                    scalar::apply(op, ty, self.terms[term.operands[0]].ty, operands)
                }
            };
            values.push(value);
        }
        values.pop()
    }
}
