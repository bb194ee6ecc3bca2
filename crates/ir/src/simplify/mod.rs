//! The simplifier. It runs as expressions are made, so there is no separate pass: operands are
//! simple already, and one step at the new node keeps them so.

mod fold;
mod index;
pub mod rules;

use crate::{Args, BinOp, ExprId, Ir, Node, Op, Scalar, Type};

impl Ir {
    /// An expression with the value of `op` on `args`.
    pub fn make(&mut self, op: Op, ty: impl Into<Type>, args: &[ExprId]) -> ExprId {
        let node = Node { op, ty: ty.into(), args: args.into() };
        if let Some(&known) = self.simplified.get(&node) {
            return known;
        }
        let mut result = match self.simpler(&node) {
            Some(simpler) => simpler,
            None => self.intern(op, node.ty, args),
        };
        let range = self.range(result);
        if range.lo == range.hi && !node.ty.scalar.is_float() && !self.has_effects(result) {
            result = self.constant(node.ty, range.lo as u64);
        }
        self.simplified.insert(node, result);
        result
    }

    fn simpler(&mut self, node: &Node) -> Option<ExprId> {
        let &first = node.args.first()?;
        let on_indices = self.ty(first) == Scalar::Index.into();
        match node.op {
            Op::Sum(_) | Op::Binary(_) if on_indices => return Some(self.index_operation(node)),
            Op::Likely | Op::Promise | Op::Broadcast if self.as_bits(first).is_some() => {
                return Some(self.constant(node.ty, self.as_bits(first)?));
            }
            Op::Broadcast if !node.ty.is_vector() => return Some(first),
            Op::Likely if self.op(first) == Op::Likely => return Some(first),
            Op::After if !self.has_effects(first) => return Some(node.args[1]),
            Op::Host(_) if self.as_bool(first) == Some(false) => {
                return Some(self.constant(node.ty, 0));
            }
            Op::Select => {
                if let Some(holds) = self.as_bool(first) {
                    return Some(node.args[if holds { 1 } else { 2 }]);
                }
            }
            Op::Shuffle(_) => return self.simpler_shuffle(node),
            _ => {}
        }
        if let Some(bits) = fold::fold(self, node) {
            return Some(self.constant(node.ty, bits));
        }
        match node.op {
            Op::Cast | Op::Reinterpret => self.simpler_cast(node),
            Op::Unary(_) if self.is_index_comparison(first) => {
                let opposite = self.linear(self.args(first)[0]).scaled(-1).offset(1);
                Some(self.not_positive(&opposite))
            }
            Op::Binary(op @ (BinOp::Min | BinOp::Max)) if node.ty.scalar.is_integer() => {
                let [a, b] = [node.args[0], node.args[1]];
                let ordered = [(a, b), (b, a)]
                    .into_iter()
                    .find(|&(low, high)| self.range(low).hi <= self.range(high).lo);
                match ordered {
                    Some((low, high)) => Some(if op == BinOp::Min { low } else { high }),
                    None => rules::apply(self, node),
                }
            }
            _ => rules::apply(self, node),
        }
    }

    /// Whether this is `form <= 0`, the shape of every simplified inequality of indices.
    pub fn is_index_comparison(&self, e: ExprId) -> bool {
        self.as_binary(e, BinOp::Le).is_some_and(|(a, _)| self.ty(a) == Scalar::Index.into())
    }

    fn simpler_cast(&mut self, node: &Node) -> Option<ExprId> {
        let value = node.args[0];
        let (from, to) = (self.scalar(value), node.ty.scalar);
        if from == to {
            return Some(value);
        }
        let both_integers = from.is_integer() && to.is_integer();
        if node.op == Op::Reinterpret && both_integers {
            return Some(self.cast(to, value));
        }
        if self.op(value) != node.op {
            return None;
        }
        let source = self.args(value)[0];
        if node.op == Op::Reinterpret {
            return Some(self.make(Op::Reinterpret, node.ty, &[source]));
        }
        let exact = self.scalar(source).is_integer() && from.range().contains(self.range(source));
        // A cast to `Index` is exact, so it cannot stand in for one that wraps.
        let narrows =
            self.scalar(source).is_integer() && to.bits() <= from.bits() && to != Scalar::Index;
        // Vectors of indices are narrowed where they are cast to i32, so that step must stay.
        let keeps_width = self.scalar(source) != Scalar::Index || to == Scalar::Index;
        (both_integers && (exact || narrows) && keeps_width).then(|| self.cast(to, source))
    }

    fn simpler_shuffle(&mut self, node: &Node) -> Option<ExprId> {
        let Op::Shuffle(list) = node.op else { return None };
        let picks = self.list(list);
        let mut start = 0;
        for &vector in &node.args {
            let lanes = i64::from(self.ty(vector).lanes);
            if picks.iter().copied().eq(start..start + lanes) {
                return Some(vector);
            }
            if picks.iter().all(|pick| (start..start + lanes).contains(pick)) {
                let picks: Vec<i64> = picks.iter().map(|pick| pick - start).collect();
                return match self.op(vector) {
                    _ if lanes == 1 => Some(self.broadcast(vector, node.ty.lanes)),
                    Op::Const(bits) => Some(self.constant(node.ty, bits)),
                    Op::Broadcast => Some(self.broadcast(self.args(vector)[0], node.ty.lanes)),
                    Op::Lanes(inner) => {
                        let values = picked(self.list(inner), &picks);
                        Some(self.lanes(node.ty.scalar, &values))
                    }
                    Op::Shuffle(inner) if node.args.len() == 1 => {
                        let (through, vectors) =
                            (picked(self.list(inner), &picks), self.args(vector));
                        Some(self.shuffle(&Args::from(vectors), &through))
                    }
                    _ if node.args.len() > 1 => Some(self.shuffle(&[vector], &picks)),
                    _ => None,
                };
            }
            start += lanes;
        }
        None
    }
}

fn picked(values: &[i64], picks: &[i64]) -> Vec<i64> {
    picks.iter().map(|&pick| values[pick as usize]).collect()
}
