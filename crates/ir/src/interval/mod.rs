//! Symbolic interval analysis: bounds on an expression, given bounds on some of its variables.
//!
//! Where a fact can be known only at run time (that a sum does not wrap, that a float is not NaN),
//! the bounds select on it, and fall back to the whole type.

mod float;
mod integer;

pub use float::FloatInterval;

use crate::{BinOp, ExprId, ExprMap, Ir, Op, Scalar, Substitution, UnOp, VarId};

/// The end of a 16-bit type. No region that far from the origin is there by design.
const GIVING_UP: i128 = i16::MAX as i128;

/// Inclusive `Index` bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub lo: ExprId,
    pub hi: ExprId,
}

impl Interval {
    pub fn point(e: ExprId) -> Interval {
        Interval { lo: e, hi: e }
    }

    pub fn from_extent(ir: &mut Ir, lo: ExprId, extent: ExprId) -> Interval {
        let end = ir.add(lo, extent);
        Interval { lo, hi: ir.offset(end, -1) }
    }

    pub fn extent(self, ir: &mut Ir) -> ExprId {
        ir.span(self.lo, self.hi)
    }

    pub fn union(self, ir: &mut Ir, other: Interval) -> Interval {
        if self == other {
            return self;
        }
        Interval { lo: ir.min(self.lo, other.lo), hi: ir.max(self.hi, other.hi) }
    }

    pub fn map(self, mut f: impl FnMut(ExprId) -> ExprId) -> Interval {
        Interval { lo: f(self.lo), hi: f(self.hi) }
    }

    pub fn depends_on_any(self, ir: &Ir, vars: &[VarId]) -> bool {
        ir.depends_on_any(self.lo, vars) || ir.depends_on_any(self.hi, vars)
    }
}

/// Bounds on an integer of any type, as `Index` values. A missing end is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ends {
    pub lo: Option<ExprId>,
    pub hi: Option<ExprId>,
}

impl Ends {
    pub fn both(self) -> Option<Interval> {
        Some(Interval { lo: self.lo?, hi: self.hi? })
    }
}

impl From<Interval> for Ends {
    fn from(interval: Interval) -> Ends {
        Ends { lo: Some(interval.lo), hi: Some(interval.hi) }
    }
}

/// `always` implies the condition, which implies `maybe`.
#[derive(Clone, Copy, Debug)]
pub struct Truth {
    pub always: ExprId,
    pub maybe: ExprId,
}

/// One assignment of intervals to variables, with the answers so far.
pub struct Intervals {
    vars: Vec<VarId>,
    /// Whether calls, loads and host calls stand for any value of their type.
    reads_vary: bool,
    integers: ExprMap<Ends>,
    floats: ExprMap<FloatInterval>,
    truths: ExprMap<Truth>,
}

impl Intervals {
    /// For the expressions of a definition, whose reads may hold anything.
    pub fn new(ir: &Ir, ranging: impl IntoIterator<Item = (VarId, Interval)>) -> Intervals {
        let (vars, integers) =
            ranging.into_iter().map(|(var, over)| (var, (ir.var(var), Ends::from(over)))).unzip();
        let (floats, truths) = Default::default();
        Intervals { vars, reads_vary: true, integers, floats, truths }
    }

    /// For bounds that are to lose these variables and keep the rest as it is.
    pub fn eliminating(ir: &Ir, ranging: impl IntoIterator<Item = (VarId, Interval)>) -> Intervals {
        Intervals { reads_vary: false, ..Intervals::new(ir, ranging) }
    }

    /// An interval around every value that `of` takes.
    pub fn hull(&mut self, ir: &mut Ir, of: Interval) -> Option<Interval> {
        Some(Interval { lo: self.integer(ir, of.lo).lo?, hi: self.integer(ir, of.hi).hi? })
    }

    fn is_fixed(&self, ir: &Ir, e: ExprId) -> bool {
        !ir.depends_on_any(e, &self.vars) && (ir.is_pure(e) || !self.reads_vary)
    }

    /// The value of `e`, if it reads nothing and each of its variables has a single one.
    fn only_value(&self, ir: &mut Ir, e: ExprId) -> Option<ExprId> {
        let mut values = Vec::new();
        for &var in self.vars.iter().filter(|&&var| ir.depends_on(e, var)) {
            let Ends { lo, hi } = self.integers[&ir.var(var)];
            values.push((var, lo.filter(|_| lo == hi)?));
        }
        let plain = ir.is_pure(e).then(|| ir.strip(Op::Likely, e, &mut ExprMap::default()))?;
        Some(Substitution::new(ir, values).apply(ir, plain))
    }

    pub fn truth(&mut self, ir: &mut Ir, e: ExprId) -> Truth {
        if let Some(&known) = self.truths.get(&e) {
            return known;
        }
        let truth = match self.is_fixed(ir, e) {
            true => {
                let plain = ir.strip(Op::Likely, e, &mut ExprMap::default());
                Some(Truth { always: plain, maybe: plain })
            }
            false => self.varying_truth(ir, e),
        };
        let truth =
            truth.unwrap_or_else(|| Truth { always: ir.boolean(false), maybe: ir.boolean(true) });
        self.truths.insert(e, truth);
        truth
    }

    fn varying_truth(&mut self, ir: &mut Ir, e: ExprId) -> Option<Truth> {
        let node = ir.node(e).clone();
        let opposite =
            |ir: &mut Ir, t: Truth| Truth { always: ir.not(t.maybe), maybe: ir.not(t.always) };
        Some(match node.op {
            Op::Likely => self.truth(ir, node.args[0]),
            Op::After => self.truth(ir, node.args[1]),
            Op::Unary(UnOp::Not) => {
                let inner = self.truth(ir, node.args[0]);
                opposite(ir, inner)
            }
            Op::Binary(op @ (BinOp::And | BinOp::Or)) => {
                let (a, b) = (self.truth(ir, node.args[0]), self.truth(ir, node.args[1]));
                let always = ir.binary(op, a.always, b.always);
                Truth { always, maybe: ir.binary(op, a.maybe, b.maybe) }
            }
            Op::Binary(op) if op.is_comparison() && ir.scalar(node.args[0]) != Scalar::Bool => {
                let (a, b, ordered) = if ir.scalar(node.args[0]).is_float() {
                    let (a, b) = (self.float(ir, node.args[0]), self.float(ir, node.args[1]));
                    let nan = ir.or(a.nan, b.nan);
                    ((a.lo, a.hi), (b.lo, b.hi), ir.not(nan))
                } else {
                    let a = self.integer(ir, node.args[0]).both()?;
                    let b = self.integer(ir, node.args[1]).both()?;
                    ((a.lo, a.hi), (b.lo, b.hi), ir.boolean(true))
                };
                let compare = |ir: &mut Ir, op, a: (_, _), b: (_, _)| {
                    let always = ir.binary(op, a.1, b.0);
                    Truth { always: ir.and(always, ordered), maybe: ir.binary(op, a.0, b.1) }
                };
                if matches!(op, BinOp::Lt | BinOp::Le) {
                    return Some(compare(ir, op, a, b));
                }
                let (up, down) = (compare(ir, BinOp::Le, a, b), compare(ir, BinOp::Le, b, a));
                let always = ir.and(up.always, down.always);
                let equal = Truth { always, maybe: ir.and(up.maybe, down.maybe) };
                if op == BinOp::Eq { equal } else { opposite(ir, equal) }
            }
            _ => return None,
        })
    }

    /// One end of a `select` whose arms have the ends `then` and `otherwise`.
    ///
    /// `join` (`Min` or `Max`) of the two is simpler than asking the condition, and is used unless
    /// an arm is so large that it stands for giving up.
    fn select_end(
        &mut self,
        ir: &mut Ir,
        condition: ExprId,
        join: BinOp,
        then: ExprId,
        otherwise: ExprId,
    ) -> ExprId {
        let gives_up = |e| ir.range(e).lo >= GIVING_UP || ir.range(e).hi <= -GIVING_UP;
        let asks = gives_up(then) || gives_up(otherwise);
        let truth = self.truth(ir, condition);
        if truth.always == truth.maybe {
            return ir.select(truth.always, then, otherwise);
        }
        let either = ir.binary(join, then, otherwise);
        if !asks {
            return either;
        }
        let unless_always = ir.select(truth.maybe, either, otherwise);
        ir.select(truth.always, then, unless_always)
    }
}
