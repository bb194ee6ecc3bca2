//! What an expression is worth at typical sizes: multiples of a stage's axes, plus an interval.

use super::span::Span;
use super::{Axes, axes_in};
use oxyhalide_ir::{BinOp, ExprId, ExprMap, Ir, Linear, Op, Scalar, Source, UnOp};
use smallvec::{SmallVec, smallvec};

/// Rounding down takes off less than 1.
const ALMOST_ONE: f64 = 0.999;

#[derive(Clone, Debug)]
pub(crate) struct Form {
    /// Sorted by axis.
    pub terms: SmallVec<[(usize, f64); 2]>,
    pub offset: Span,
    /// Every value over the whole stage.
    pub range: Span,
    /// The axes that move it about within `offset`.
    pub irregular: Axes,
    pub is_data: bool,
    /// A boundary condition holds it in `range`.
    pub is_clamped: bool,
    /// A boundary condition folds it back, so that bounds inference finds all of `range`.
    pub wraps: bool,
}

impl Form {
    fn within(range: Span) -> Form {
        let (terms, irregular, is_data, is_clamped, wraps) = Default::default();
        Form { terms, offset: range, range, irregular, is_data, is_clamped, wraps }
    }

    pub fn slope(&self, axis: usize) -> f64 {
        self.terms.iter().find(|term| term.0 == axis).map_or(0.0, |term| term.1)
    }

    pub fn axes(&self) -> Axes {
        self.terms.iter().fold(self.irregular, |axes, term| axes | 1 << term.0)
    }

    /// The whole numbers that it takes while the axes stay in `spans`.
    pub fn over(&self, spans: &[Span]) -> Span {
        let Span { mut lo, mut hi } = self.offset;
        for &(axis, factor) in &self.terms {
            let (a, b) = (spans[axis].lo * factor, spans[axis].hi * factor);
            (lo, hi) = if factor > 0.0 { (lo + a, hi + b) } else { (lo + b, hi + a) };
        }
        // Casts round towards zero, and are much quicker than `floor` on older processors.
        let floor = |value: f64| ((value + 1e-5 + 4e9) as i64 - 4_000_000_000) as f64;
        let Span { lo, hi } = Span { lo, hi }.within(self.range);
        let lo = -floor(-lo.clamp(-3e9, 3e9));
        Span { lo, hi: floor(hi.clamp(-3e9, 3e9)).max(lo) }
    }

    pub fn constant(&self) -> Option<f64> {
        self.range.as_point()
    }

    fn scaled(mut self, factor: f64) -> Form {
        self.terms.iter_mut().for_each(|term| term.1 = (term.1 * factor).clamp(-1e12, 1e12));
        self.terms.retain(|term| term.1 != 0.0);
        Form { offset: self.offset.scaled(factor), range: self.range.scaled(factor), ..self }
    }

    fn plus(mut self, other: &Form) -> Form {
        for &(axis, factor) in &other.terms {
            match self.terms.binary_search_by_key(&axis, |term| term.0) {
                Ok(at) => self.terms[at].1 += factor,
                Err(at) => self.terms.insert(at, (axis, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0.0);
        Form {
            offset: self.offset.plus(other.offset),
            range: self.range.plus(other.range),
            ..self.flagged_as(other)
        }
    }

    /// For a form with the same terms.
    pub fn union(self, other: &Form) -> Form {
        let (offset, range) = (self.offset.union(other.offset), self.range.union(other.range));
        Form { offset, range, ..self.flagged_as(other) }
    }

    fn flagged_as(mut self, other: &Form) -> Form {
        self.irregular |= other.irregular;
        self.is_data |= other.is_data;
        self.is_clamped |= other.is_clamped;
        self.wraps |= other.wraps;
        self
    }

    /// `least` is the most that `round` takes off.
    fn rounded(self, round: fn(f64) -> f64, least: f64) -> Form {
        let offset = match self.terms.is_empty() {
            true => self.offset.map(round),
            false => self.offset.plus(Span::new(least, least + ALMOST_ONE)),
        };
        Form { offset, range: self.range.map(round), ..self }
    }
}

pub(crate) struct Estimator<'a> {
    ir: &'a Ir,
    /// Indexed by `VarId`, for those that are not axes.
    typical: &'a [f64],
    /// By node and element. Those that it lacks may be anything.
    values: &'a [Vec<Span>],
    whole: &'a [Span],
    known: ExprMap<Form>,
}

impl<'a> Estimator<'a> {
    pub fn new(ir: &'a Ir, typical: &'a [f64], values: &'a [Vec<Span>], whole: &'a [Span]) -> Self {
        Estimator { ir, typical, values, whole, known: ExprMap::default() }
    }

    pub fn form(&mut self, e: ExprId) -> Form {
        if let Some(known) = self.known.get(&e) {
            return known.clone();
        }
        let (ty, form) = (self.ir.scalar(e), self.derive(e));
        let fits = |form: &Form| ty == Scalar::Index || Span::of_type(ty).contains(form.range);
        let form = form.filter(fits).unwrap_or_else(|| self.opaque(e, Span::of_type(ty)));
        let form = form.constant().map_or(form, |value| Form::within(Span::point(value)));
        self.known.insert(e, form.clone());
        form
    }

    fn opaque(&self, e: ExprId, range: Span) -> Form {
        Form { irregular: axes_in(self.ir, e), is_data: self.ir.reads(e), ..Form::within(range) }
    }

    fn derive(&mut self, e: ExprId) -> Option<Form> {
        let (ir, args, ty) = (self.ir, self.ir.args(e), self.ir.scalar(e));
        Some(match ir.op(e) {
            Op::Const(_) if ty.is_float() => Form::within(Span::point(ir.as_float(e)?)),
            Op::Const(bits) => Form::within(Span::point(ty.decode(bits) as f64)),
            Op::Var(var) if axes_in(ir, e) == 0 => {
                Form::within(Span::point(self.typical[var.index()]))
            }
            Op::Var(var) => {
                let range = *self.whole.get(var.index())?;
                Form { terms: smallvec![(var.index(), 1.0)], range, ..Form::within(Span::ZERO) }
            }
            Op::Sum(_) => {
                let Linear { terms, constant } = rejoined(ir, ir.linear(e));
                let start = Form::within(Span::point(constant as f64));
                terms
                    .iter()
                    .fold(start, |sum, &(atom, k)| sum.plus(&self.form(atom).scaled(k as f64)))
            }
            Op::Call(Source::Func(node), element) => {
                self.opaque(e, *self.values.get(node.index())?.get(element as usize)?)
            }
            Op::Likely => self.form(args[0]),
            Op::After => self.form(args[1]),
            Op::Cast => {
                let (value, is_whole) =
                    (self.form(args[0]), matches!(ir.op(args[0]), Op::Unary(_)));
                match ir.scalar(args[0]).is_float() && !ty.is_float() {
                    true if is_whole && !value.terms.is_empty() => value,
                    true => value.rounded(f64::trunc, -ALMOST_ONE),
                    false => value,
                }
            }
            Op::Unary(op) => self.unary(e, op)?,
            Op::Binary(op) => args[1..].iter().try_fold(self.form(args[0]), |a, &b| {
                let b = self.form(b);
                self.binary(e, op, a, b)
            })?,
            Op::Fma => {
                let [a, b, c] = [0, 1, 2].map(|at| self.form(args[at]));
                self.binary(e, BinOp::Mul, a, b)?.plus(&c)
            }
            Op::Select => {
                let [condition, a, b] = [0, 1, 2].map(|at| self.form(args[at]));
                let range = a.range.union(b.range);
                match condition.constant() {
                    Some(holds) => {
                        if holds != 0.0 {
                            a
                        } else {
                            b
                        }
                    }
                    None if ir.op(args[0]) == Op::Likely => Form { range, wraps: true, ..a },
                    None if a.terms == b.terms => {
                        a.union(&b).flagged_as(&self.opaque(args[0], range))
                    }
                    None => self.opaque(e, range),
                }
            }
            _ => return None,
        })
    }

    fn unary(&mut self, e: ExprId, op: UnOp) -> Option<Form> {
        let a = self.form(self.ir.args(e)[0]);
        Some(match op {
            UnOp::Neg => a.scaled(-1.0),
            UnOp::Floor => a.rounded(f64::floor, -ALMOST_ONE),
            UnOp::Trunc => a.rounded(f64::trunc, -ALMOST_ONE),
            UnOp::Ceil => a.rounded(f64::ceil, 0.0),
            UnOp::Round => a.rounded(f64::round, -0.5),
            UnOp::Abs if a.range.lo >= 0.0 => a,
            UnOp::Abs => {
                self.opaque(e, Span::new((-a.range.hi).max(0.0), a.range.hi.max(-a.range.lo)))
            }
            UnOp::Sqrt if a.constant().is_some() => self.opaque(e, a.range.map(f64::sqrt)),
            _ => return None,
        })
    }

    fn binary(&self, e: ExprId, op: BinOp, a: Form, b: Form) -> Option<Form> {
        let is_float = self.ir.scalar(e).is_float();
        let floored = |a: Form, k: f64| {
            let slack = Span::new(1.0 / k.abs() - 1.0, 0.0);
            let a = a.scaled(1.0 / k);
            let offset =
                if a.terms.is_empty() { a.offset.map(f64::floor) } else { a.offset.plus(slack) };
            Form { offset, range: a.range.map(f64::floor), ..a }
        };
        Some(match (op, a.constant(), b.constant()) {
            (BinOp::Add, ..) => a.plus(&b),
            (BinOp::Sub, ..) => a.plus(&b.scaled(-1.0)),
            (BinOp::Mul, Some(k), _) => b.scaled(k),
            (BinOp::Mul, _, Some(k)) => a.scaled(k),
            (BinOp::Mul, ..) => self.opaque(e, a.range.times(b.range)),
            (BinOp::Div, _, Some(k)) if k != 0.0 && is_float => a.scaled(1.0 / k),
            (BinOp::Div, _, Some(k)) if k != 0.0 => floored(a, k),
            (BinOp::Div, ..) if !is_float => self.opaque(e, a.range.union(a.range.scaled(-1.0))),
            (BinOp::Shr, _, Some(k @ 0.0..64.0)) => floored(a, k.exp2()),
            (BinOp::Shl, _, Some(k @ 0.0..64.0)) => a.scaled(k.exp2()),
            (BinOp::Shl | BinOp::Shr, ..) if b.range.lo >= 0.0 => {
                let power = |count: f64| count.min(64.0).exp2();
                let factor = if op == BinOp::Shl {
                    b.range.map(power)
                } else {
                    b.range.map(|count| 1.0 / power(count))
                };
                self.opaque(e, a.range.times(factor).map(f64::floor))
            }
            (BinOp::Or | BinOp::Xor, ..) if a.range.lo.min(b.range.lo) >= 0.0 => self.opaque(
                e,
                Span::from_extent(0.0, (a.range.hi.max(b.range.hi) + 1.0).log2().ceil().exp2()),
            ),
            (BinOp::Mod, Some(a), Some(k)) if k != 0.0 => {
                Form::within(Span::point(a.rem_euclid(k)))
            }
            (BinOp::Mod, ..) => self.opaque(e, Span::from_extent(0.0, b.range.hi.max(-b.range.lo))),
            (BinOp::And, _, Some(mask @ 0.0..)) => self.opaque(e, Span::new(0.0, mask)),
            (BinOp::Min | BinOp::Max, first, second) => {
                let pick = if op == BinOp::Min { f64::min } else { f64::max };
                let range = Span::new(pick(a.range.lo, b.range.lo), pick(a.range.hi, b.range.hi));
                let held = match (first, second) {
                    (_, Some(_)) => a,
                    (Some(_), _) => b,
                    _ if a.terms == b.terms => a.union(&b),
                    _ => return Some(self.opaque(e, range)),
                };
                let offset = if held.terms.is_empty() { range } else { held.offset };
                let is_clamped = held.is_clamped || range != held.range;
                Form { offset, range, is_clamped, ..held }
            }
            (BinOp::Lt | BinOp::Le | BinOp::Eq | BinOp::Ne, Some(a), Some(b)) => {
                let holds = match op {
                    BinOp::Lt => a < b,
                    BinOp::Le => a <= b,
                    _ => (a == b) == (op == BinOp::Eq),
                };
                Form::within(Span::point(f64::from(holds)))
            }
            _ => return None,
        })
    }
}

/// With each `k * (a / k) + a % k` as `a`, which is what lowering makes of it.
fn rejoined(ir: &Ir, mut sum: Linear) -> Linear {
    let terms = sum.terms.clone();
    for &(remainder, times) in &terms {
        let Some((a, k)) = ir.as_binary(remainder, BinOp::Mod) else { continue };
        let is_quotient = |term: &&(ExprId, i128)| {
            ir.as_binary(term.0, BinOp::Div) == Some((a, k))
                && ir.as_int(k).map(|k| k * times) == Some(term.1)
        };
        if let Some(&(quotient, factor)) = terms.iter().find(is_quotient) {
            sum.add_term(quotient, -factor);
            sum.add_term(remainder, -times);
            sum = sum.plus(&ir.linear(a), times);
        }
    }
    sum
}
