//! Interval rules for integers.

use super::{Ends, Interval, Intervals};
use crate::{BinOp, ExprId, ExprMap, Ir, Linear, ListId, Node, Op, Range, Scalar, UnOp};

/// Ends of data stay within this, so that arithmetic on two of them fits 64 bits. Their constant
/// ranges need not show it, since the simplifier drops a clamp that it can prove idle.
const LARGEST_END: i128 = 1 << 32;

const UNKNOWN: Ends = Ends { lo: None, hi: None };

impl Intervals {
    pub fn integer(&mut self, ir: &mut Ir, e: ExprId) -> Ends {
        if let Some(&known) = self.integers.get(&e) {
            return known;
        }
        let node = ir.node(e).clone();
        let is_index = node.ty.scalar == Scalar::Index;
        let mut ends = if !self.is_fixed(ir, e) {
            self.varying_integer(ir, &node).unwrap_or(UNKNOWN)
        } else if is_index || is_moderate(ir.range(e)) {
            let plain =
                if self.reads_vary { ir.strip(Op::Likely, e, &mut ExprMap::default()) } else { e };
            Interval::point(ir.cast(Scalar::Index, plain)).into()
        } else {
            UNKNOWN
        };

        let range = ir.range(e);
        let limit = if is_index { 1 << 62 } else { LARGEST_END };
        let mut constant = |end: i128| (end.abs() <= limit).then(|| ir.index(end as i64));
        ends.lo = ends.lo.or_else(|| constant(range.lo));
        ends.hi = ends.hi.or_else(|| constant(range.hi));
        self.integers.insert(e, ends);
        ends
    }

    fn varying_integer(&mut self, ir: &mut Ir, node: &Node) -> Option<Ends> {
        let (ty, args) = (node.ty.scalar, &node.args);
        let exact = match node.op {
            Op::Likely => return Some(self.integer(ir, args[0])),
            Op::After => return Some(self.integer(ir, args[1])),
            Op::Promise => return Some(self.promised(ir, args)),
            Op::Sum(list) => return Some(self.sum(ir, args, list)),
            Op::Select => {
                let (a, b) = (self.integer(ir, args[1]), self.integer(ir, args[2]));
                let mut end = |join, a: Option<_>, b: Option<_>| {
                    Some(self.select_end(ir, args[0], join, a?, b?))
                };
                return Some(Ends {
                    lo: end(BinOp::Min, a.lo, b.lo),
                    hi: end(BinOp::Max, a.hi, b.hi),
                });
            }
            Op::Binary(op @ (BinOp::Min | BinOp::Max)) => {
                let all: Vec<Ends> = args.iter().map(|&arg| self.integer(ir, arg)).collect();
                let lo = extremum(ir, op, all.iter().map(|e| e.lo), op == BinOp::Min);
                let hi = extremum(ir, op, all.iter().map(|e| e.hi), op == BinOp::Max);
                return Some(Ends { lo, hi });
            }
            Op::Cast if ir.scalar(args[0]).is_float() => {
                let Some(only) = self.only_value(ir, args[0]).filter(|_| is_moderate(ty.range()))
                else {
                    return self.cast_from_float(ir, args[0], ty);
                };
                let whole = ir.cast(ty, only);
                return Some(Interval::point(ir.cast(Scalar::Index, whole)).into());
            }
            Op::Cast if ir.scalar(args[0]) != Scalar::Bool => {
                let source = self.integer(ir, args[0]);
                if ty.range().contains(ir.range(args[0])) {
                    let narrows = ir.scalar(args[0]) == Scalar::Index;
                    let kept = |end: &ExprId| !narrows || is_moderate(ir.range(*end));
                    return Some(Ends { lo: source.lo.filter(kept), hi: source.hi.filter(kept) });
                }
                source.both()?
            }
            Op::Unary(UnOp::Abs) => {
                let a = self.integer(ir, args[0]).both()?;
                let below = ir.scale(a.hi, -1);
                let nearest = ir.max(a.lo, below);
                Interval { lo: ir.at_least(nearest, 0), hi: magnitude(ir, a) }
            }
            Op::Unary(UnOp::Not) if ty.is_integer() && is_moderate(ty.range()) => {
                let (a, ones) = (self.integer(ir, args[0]).both()?, ty.decode(ty.mask()));
                let ones = ir.index(ones as i64);
                Interval { lo: ir.sub(ones, a.hi), hi: ir.sub(ones, a.lo) }
            }
            Op::Binary(BinOp::Sub) if ir.as_distance(node).is_some() => {
                let [a, b] = ir.as_distance(node)?.map(|e| self.integer(ir, e).both());
                let (a, b) = (a?, b?);
                let (up, down) = (ir.sub(a.hi, b.lo), ir.sub(b.hi, a.lo));
                Interval { lo: ir.index(0), hi: ir.max(up, down) }
            }
            Op::Binary(op) => {
                let (a, b) = (self.integer(ir, args[0]), self.integer(ir, args[1]));
                binary(ir, op, ty, a, b)?
            }
            _ => return None,
        };
        Some(unless_wrapped(ir, exact, ty))
    }

    fn sum(&mut self, ir: &mut Ir, atoms: &[ExprId], factors: ListId) -> Ends {
        let factors = ir.list(factors).to_vec();
        if let Some(ends) = self.sum_within_extremum(ir, atoms, &factors) {
            return ends;
        }
        let start = Some(Linear::constant(factors[atoms.len()].into()));
        let (mut lo, mut hi) = (start.clone(), start);
        for (&atom, factor) in atoms.iter().zip(factors) {
            let ends = self.integer(ir, atom);
            let (down, up) = if factor > 0 { (ends.lo, ends.hi) } else { (ends.hi, ends.lo) };
            let add = |(sum, end): (Linear, _)| sum.plus(&ir.linear(end), factor.into());
            (lo, hi) = (lo.zip(down).map(add), hi.zip(up).map(add));
        }
        Ends { lo: lo.map(|form| ir.sum(&form)), hi: hi.map(|form| ir.sum(&form)) }
    }

    /// Bounds `a + min(b - a, c)` as `min(b, a + c)`, which takes account of both `a`s being one.
    /// A loop that shifts inwards has this form.
    fn sum_within_extremum(
        &mut self,
        ir: &mut Ir,
        atoms: &[ExprId],
        factors: &[i64],
    ) -> Option<Ends> {
        let terms = || atoms.iter().zip(factors).map(|(&atom, &factor)| (atom, i128::from(factor)));
        let cancelling = terms().filter(|&(atom, factor)| {
            matches!(ir.op(atom), Op::Binary(BinOp::Min | BinOp::Max))
                && ir.args(atom).iter().any(|&operand| {
                    let operand = ir.linear(operand);
                    terms().any(|(other, by)| {
                        operand.factor_of(other) * factor == -by && !self.is_fixed(ir, other)
                    })
                })
        });
        // With several, the forms to bound would multiply.
        let [(atom, factor)] = cancelling.collect::<Vec<_>>()[..] else { return None };
        let mut rest = Linear::constant(factors[atoms.len()].into());
        terms().filter(|term| term.0 != atom).for_each(|(other, by)| rest.add_term(other, by));
        let mut all = Vec::new();
        for operand in ir.args(atom).to_vec() {
            let form = rest.clone().plus(&ir.linear(operand), factor);
            let whole = ir.sum(&form);
            all.push(self.integer(ir, whole));
        }
        let is_min = (ir.op(atom) == Op::Binary(BinOp::Min)) == (factor > 0);
        let op = if is_min { BinOp::Min } else { BinOp::Max };
        let lo = extremum(ir, op, all.iter().map(|ends| ends.lo), is_min);
        Some(Ends { lo, hi: extremum(ir, op, all.iter().map(|ends| ends.hi), !is_min) })
    }

    fn promised(&mut self, ir: &mut Ir, args: &[ExprId]) -> Ends {
        let value = self.integer(ir, args[0]);
        let (lo, hi) = (self.integer(ir, args[1]).lo, self.integer(ir, args[2]).hi);
        Ends {
            lo: extremum(ir, BinOp::Max, [value.lo, lo].into_iter(), false),
            hi: extremum(ir, BinOp::Min, [value.hi, hi].into_iter(), false),
        }
    }

    fn cast_from_float(&mut self, ir: &mut Ir, value: ExprId, ty: Scalar) -> Option<Ends> {
        let bounds = self.float(ir, value);
        let zero = ir.index(0);
        let mut end = |end: ExprId, join: BinOp| {
            let whole = ir.cast(ty, end);
            let whole = is_moderate(ir.range(whole)).then(|| ir.cast(Scalar::Index, whole))?;
            let or_zero = ir.binary(join, whole, zero);
            Some(ir.select(bounds.nan, or_zero, whole))
        };
        Some(Ends { lo: end(bounds.lo, BinOp::Min), hi: end(bounds.hi, BinOp::Max) })
    }
}

fn is_moderate(range: Range) -> bool {
    Range::new(-LARGEST_END, LARGEST_END).contains(range)
}

/// `op` over the known ends, or nothing if it `needs_all` and one is missing.
fn extremum(
    ir: &mut Ir,
    op: BinOp,
    ends: impl ExactSizeIterator<Item = Option<ExprId>>,
    needs_all: bool,
) -> Option<ExprId> {
    let count = ends.len();
    let known: Vec<ExprId> = ends.flatten().collect();
    let enough = if needs_all { known.len() == count } else { !known.is_empty() };
    enough.then(|| ir.make(Op::Binary(op), Scalar::Index, &known))
}

fn magnitude(ir: &mut Ir, a: Interval) -> ExprId {
    let below = ir.scale(a.lo, -1);
    ir.max(below, a.hi)
}

/// The bounds of an operation in a type that is wide enough.
fn binary(ir: &mut Ir, op: BinOp, ty: Scalar, a: Ends, b: Ends) -> Option<Interval> {
    let zero = ir.index(0);
    match op {
        BinOp::Mod => {
            let divisor = magnitude(ir, b.both()?);
            let largest = ir.offset(divisor, -1);
            let mut hi = ir.at_least(largest, 0);
            if let Some(a) = a.both().filter(|a| ir.proves_at_most(zero, a.lo)) {
                hi = ir.min(hi, a.hi);
            }
            return Some(Interval { lo: zero, hi });
        }
        BinOp::And => {
            let ends = [a, b].map(|e| e.both().filter(|e| ir.range(e.lo).lo >= 0).map(|e| e.hi));
            return Some(Interval {
                lo: zero,
                hi: extremum(ir, BinOp::Min, ends.into_iter(), false)?,
            });
        }
        _ => {}
    }
    let (a, b) = (a.both()?, b.both()?);
    Some(match op {
        BinOp::Add => Interval { lo: ir.add(a.lo, b.lo), hi: ir.add(a.hi, b.hi) },
        BinOp::Sub => Interval { lo: ir.sub(a.lo, b.hi), hi: ir.sub(a.hi, b.lo) },
        BinOp::Mul => {
            let reach = |i: Interval| {
                let Range { lo, hi } = ir.range(i.lo).union(ir.range(i.hi));
                Range::new(lo.max(-LARGEST_END), hi.min(LARGEST_END))
            };
            let fits = Scalar::I64.range().contains(reach(a).times(reach(b)));
            (fits || ty == Scalar::Index).then_some(())?;
            match a.lo == a.hi {
                true => corners(ir, op, b, a),
                false => corners(ir, op, a, b),
            }
        }
        BinOp::Div if b.lo == b.hi || ir.range(b.lo).lo > 0 => corners(ir, op, a, b),
        BinOp::Div if ir.range(b.lo).lo == 0 => a.union(ir, Interval::point(zero)),
        BinOp::Div => {
            let hi = magnitude(ir, a);
            Interval { lo: ir.scale(hi, -1), hi }
        }
        BinOp::Shl | BinOp::Shr => {
            let counts = 0..i128::from(ty.bits().min(31));
            let mut scale =
                |count| ir.as_int(count).filter(|c| counts.contains(c)).map(|c| ir.index(1 << c));
            let scales = Interval { lo: scale(b.lo)?, hi: scale(b.hi)? };
            corners(ir, if op == BinOp::Shl { BinOp::Mul } else { BinOp::Div }, a, scales)
        }
        _ => return None,
    })
}

/// For a product or quotient that is monotonic in each operand while the other is fixed.
fn corners(ir: &mut Ir, op: BinOp, a: Interval, b: Interval) -> Interval {
    let mut by = |b: ExprId| {
        let (first, last) = (ir.binary(op, a.lo, b), ir.binary(op, a.hi, b));
        match ir.least(b) {
            0.. => Interval { lo: first, hi: last },
            _ if ir.range(b).hi <= 0 => Interval { lo: last, hi: first },
            _ => Interval::point(first).union(ir, Interval::point(last)),
        }
    };
    let (low, high) = (by(b.lo), by(b.hi));
    low.union(ir, high)
}

/// `exact` where it fits the type, and the whole type where it does not.
fn unless_wrapped(ir: &mut Ir, exact: Interval, ty: Scalar) -> Ends {
    let whole = ty.range();
    if whole.contains(ir.range(exact.lo).union(ir.range(exact.hi))) {
        return exact.into();
    }
    if !is_moderate(whole) {
        return UNKNOWN;
    }
    let (least, greatest) = (ir.index(whole.lo as i64), ir.index(whole.hi as i64));
    let fits = [ir.le(least, exact.lo), ir.le(exact.hi, greatest)];
    let fits = ir.all(fits);
    let (lo, hi) = (ir.select(fits, exact.lo, least), ir.select(fits, exact.hi, greatest));
    // The clamps change no value. They give the ends a constant range inside the type.
    Interval { lo, hi }
        .map(|end| {
            let end = ir.max(end, least);
            ir.min(end, greatest)
        })
        .into()
}
