//! Interval rules for floats. Rounding to nearest is monotonic, so ends need no margin.

use super::Intervals;
use crate::{BinOp, ExprId, Ir, Node, Op, Scalar, UnOp};

/// Every value but NaN lies in `lo..=hi`, neither of which is NaN. `nan` holds if one may be NaN.
#[derive(Clone, Copy, Debug)]
pub struct FloatInterval {
    pub lo: ExprId,
    pub hi: ExprId,
    pub nan: ExprId,
}

impl FloatInterval {
    fn anything(ir: &mut Ir, ty: Scalar) -> FloatInterval {
        let (lo, hi) = (ir.float(ty, f64::NEG_INFINITY), ir.float(ty, f64::INFINITY));
        FloatInterval { lo, hi, nan: ir.boolean(true) }
    }

    /// Anything at all where `wild` holds.
    fn unless(self, ir: &mut Ir, wild: ExprId) -> FloatInterval {
        let all = FloatInterval::anything(ir, ir.scalar(self.lo));
        let (lo, hi) = (ir.select(wild, all.lo, self.lo), ir.select(wild, all.hi, self.hi));
        FloatInterval { lo, hi, nan: ir.or(self.nan, wild) }
    }

    fn may_be_infinite(self, ir: &mut Ir) -> ExprId {
        let all = FloatInterval::anything(ir, ir.scalar(self.lo));
        let mut reaches = |end: ExprId, infinity: ExprId| {
            let from_integer = ir.op(end) == Op::Cast && !ir.scalar(ir.args(end)[0]).is_float();
            if from_integer { ir.boolean(false) } else { ir.eq(end, infinity) }
        };
        let ends = [(self.lo, all.lo), (self.lo, all.hi), (self.hi, all.lo), (self.hi, all.hi)];
        let tests = ends.map(|(end, infinity)| reaches(end, infinity));
        tests.into_iter().reduce(|a, b| ir.or(a, b)).expect("there are four")
    }

    /// Its value, if it is one finite constant other than zero.
    fn as_scale(self, ir: &Ir) -> Option<f64> {
        ir.as_float(self.lo).filter(|v| self.lo == self.hi && v.is_finite() && *v != 0.0)
    }
}

impl Intervals {
    pub fn float(&mut self, ir: &mut Ir, e: ExprId) -> FloatInterval {
        if let Some(&known) = self.floats.get(&e) {
            return known;
        }
        let node = ir.node(e).clone();
        let bounds = if self.is_fixed(ir, e) && node.op != Op::Cast {
            let nan = ir.ne(e, e);
            FloatInterval { lo: e, hi: e, nan }.unless(ir, nan)
        } else {
            let found = self.varying_float(ir, &node);
            found.unwrap_or_else(|| FloatInterval::anything(ir, node.ty.scalar))
        };
        self.floats.insert(e, bounds);
        bounds
    }

    fn varying_float(&mut self, ir: &mut Ir, node: &Node) -> Option<FloatInterval> {
        let (ty, args) = (node.ty.scalar, &node.args);
        if node.op == Op::Cast && !ir.scalar(args[0]).is_float() {
            let whole = self.integer(ir, args[0]).both()?.map(|end| ir.cast(ty, end));
            return Some(FloatInterval { lo: whole.lo, hi: whole.hi, nan: ir.boolean(false) });
        }
        let mut arg = |ir: &mut Ir, i: usize| self.float(ir, args[i]);
        Some(match node.op {
            Op::Likely => arg(ir, 0),
            Op::After => arg(ir, 1),
            Op::Cast | Op::Unary(UnOp::Floor | UnOp::Ceil | UnOp::Round | UnOp::Trunc) => {
                let a = arg(ir, 0);
                let [lo, hi] = [a.lo, a.hi].map(|end| ir.make(node.op, ty, &[end]));
                FloatInterval { lo, hi, ..a }
            }
            Op::Unary(UnOp::Neg) => {
                let a = arg(ir, 0);
                negated(ir, a)
            }
            Op::Unary(UnOp::Abs) => {
                let a = arg(ir, 0);
                let (mirrored, zero) = (negated(ir, a), ir.float(ty, 0.0));
                let nearest = ir.max(a.lo, mirrored.lo);
                FloatInterval { lo: ir.max(nearest, zero), hi: ir.max(a.hi, mirrored.hi), ..a }
            }
            Op::Unary(UnOp::Sqrt) => {
                let (a, zero) = (arg(ir, 0), ir.float(ty, 0.0));
                let [lo, hi] = [a.lo, a.hi].map(|end| {
                    let end = ir.max(end, zero);
                    ir.unary(UnOp::Sqrt, end)
                });
                let negative = ir.lt(a.lo, zero);
                FloatInterval { lo, hi, nan: ir.or(a.nan, negative) }
            }
            Op::Binary(op) => {
                let (a, b) = (arg(ir, 0), arg(ir, 1));
                binary(ir, op, a, b)?
            }
            Op::Fma => {
                let (a, b, c) = (arg(ir, 0), arg(ir, 1), arg(ir, 2));
                let (a, b) = if a.as_scale(ir).is_some() { (b, a) } else { (a, b) };
                let mut end =
                    |join, c| corner(ir, join, a, b, |ir, a, b| ir.make(Op::Fma, ty, &[a, b, c]));
                let (lo, hi) = (end(BinOp::Min, c.lo), end(BinOp::Max, c.hi));
                let (product, addend) = (wild_product(ir, a, b), c.may_be_infinite(ir));
                let (nan, wild) = (ir.or(a.nan, b.nan), ir.or(product, addend));
                FloatInterval { lo, hi, nan: ir.or(nan, c.nan) }.unless(ir, wild)
            }
            Op::Select => {
                let (a, b) = (arg(ir, 1), arg(ir, 2));
                let lo = self.select_end(ir, args[0], BinOp::Min, a.lo, b.lo);
                let hi = self.select_end(ir, args[0], BinOp::Max, a.hi, b.hi);
                FloatInterval { lo, hi, nan: ir.or(a.nan, b.nan) }
            }
            _ => return None,
        })
    }
}

fn negated(ir: &mut Ir, a: FloatInterval) -> FloatInterval {
    FloatInterval { lo: ir.unary(UnOp::Neg, a.hi), hi: ir.unary(UnOp::Neg, a.lo), ..a }
}

fn binary(ir: &mut Ir, op: BinOp, a: FloatInterval, b: FloatInterval) -> Option<FloatInterval> {
    let nan = ir.or(a.nan, b.nan);
    Some(match op {
        BinOp::Sub => {
            let b = negated(ir, b);
            return binary(ir, BinOp::Add, a, b);
        }
        BinOp::Add => {
            let infinite = [a.may_be_infinite(ir), b.may_be_infinite(ir)];
            let wild = ir.all(infinite);
            FloatInterval { lo: ir.add(a.lo, b.lo), hi: ir.add(a.hi, b.hi), nan }.unless(ir, wild)
        }
        BinOp::Mul | BinOp::Div => {
            let (a, b) = if op == BinOp::Mul && a.as_scale(ir).is_some() { (b, a) } else { (a, b) };
            let [lo, hi] = [BinOp::Min, BinOp::Max]
                .map(|join| corner(ir, join, a, b, |ir, a, b| ir.binary(op, a, b)));
            let mut wild = wild_product(ir, a, b);
            if op == BinOp::Div {
                let zero = ir.float(ir.ty(a.lo), 0.0);
                let around_zero = [ir.le(b.lo, zero), ir.le(zero, b.hi)];
                let around_zero = ir.all(around_zero);
                wild = ir.or(wild, around_zero);
            }
            FloatInterval { lo, hi, nan }.unless(ir, wild)
        }
        // A NaN in `a` gives `b`, and only a NaN in `b` gives NaN.
        BinOp::Min => {
            let hi = ir.min(a.hi, b.hi);
            FloatInterval { lo: ir.min(a.lo, b.lo), hi: ir.select(a.nan, b.hi, hi), nan: b.nan }
        }
        BinOp::Max => {
            let lo = ir.max(a.lo, b.lo);
            FloatInterval { lo: ir.select(a.nan, b.lo, lo), hi: ir.max(a.hi, b.hi), nan: b.nan }
        }
        _ => return None,
    })
}

/// Whether a product or quotient could meet both a zero and an infinity, or two infinities.
fn wild_product(ir: &mut Ir, a: FloatInterval, b: FloatInterval) -> ExprId {
    if b.as_scale(ir).is_some() {
        return ir.boolean(false);
    }
    let (a, b) = (a.may_be_infinite(ir), b.may_be_infinite(ir));
    ir.or(a, b)
}

/// The least or greatest of `apply` over the ends of `a` and `b`, where it scales `a` by `b`.
fn corner(
    ir: &mut Ir,
    join: BinOp,
    a: FloatInterval,
    b: FloatInterval,
    apply: impl Fn(&mut Ir, ExprId, ExprId) -> ExprId,
) -> ExprId {
    if let Some(scale) = b.as_scale(ir) {
        return apply(ir, if (scale > 0.0) == (join == BinOp::Min) { a.lo } else { a.hi }, b.lo);
    }
    let all =
        [(a.lo, b.lo), (a.hi, b.lo), (a.lo, b.hi), (a.hi, b.hi)].map(|(a, b)| apply(ir, a, b));
    all.into_iter().reduce(|a, b| ir.binary(join, a, b)).expect("there are four")
}
