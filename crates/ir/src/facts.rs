//! What is known about each expression from its operands alone, worked out once as it is interned.

use crate::{BinOp, ExprId, Ir, Node, Op, Range, Scalar, UnOp, VarId};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    pub range: Range,
    vars: u32,
    flags: u8,
}

const READS: u8 = 1;
const EFFECTS: u8 = 2;
const LIKELY: u8 = 4;
const NAN: u8 = 8;

/// Interned sorted sets. Set 0 is empty.
#[derive(Clone, Debug)]
pub(crate) struct VarSets {
    sets: Vec<Box<[VarId]>>,
    ids: FxHashMap<Box<[VarId]>, u32>,
    unions: FxHashMap<(u32, u32), u32>,
}

impl Default for VarSets {
    fn default() -> Self {
        VarSets { sets: vec![[].into()], ids: FxHashMap::default(), unions: FxHashMap::default() }
    }
}

impl VarSets {
    fn intern(&mut self, set: Box<[VarId]>) -> u32 {
        *self.ids.entry(set).or_insert_with_key(|set| {
            self.sets.push(set.clone());
            self.sets.len() as u32 - 1
        })
    }

    fn union(&mut self, a: u32, b: u32) -> u32 {
        let (a, b) = (a.min(b), a.max(b));
        if a == 0 || a == b {
            return b;
        }
        if let Some(&known) = self.unions.get(&(a, b)) {
            return known;
        }
        let mut both = [&*self.sets[a as usize], &*self.sets[b as usize]].concat();
        both.sort_unstable();
        both.dedup();
        let id = self.intern(both.into());
        self.unions.insert((a, b), id);
        id
    }
}

impl Ir {
    /// Constant bounds on every lane. For a float they are whole numbers, and leave out NaN.
    pub fn range(&self, e: ExprId) -> Range {
        self.facts[e.index()].range
    }

    /// The variables in an expression, sorted.
    pub fn vars_in(&self, e: ExprId) -> &[VarId] {
        &self.var_sets.sets[self.facts[e.index()].vars as usize]
    }

    pub fn depends_on(&self, e: ExprId, var: VarId) -> bool {
        self.vars_in(e).binary_search(&var).is_ok()
    }

    pub fn depends_on_any(&self, e: ExprId, vars: &[VarId]) -> bool {
        vars.iter().any(|&var| self.depends_on(e, var))
    }

    /// Whether it holds a call, a load or an address.
    pub fn reads(&self, e: ExprId) -> bool {
        self.facts[e.index()].flags & READS != 0
    }

    /// Whether it holds a host call.
    pub fn has_effects(&self, e: ExprId) -> bool {
        self.facts[e.index()].flags & EFFECTS != 0
    }

    /// Whether it depends on nothing but its variables, and so can be evaluated anywhere.
    pub fn is_pure(&self, e: ExprId) -> bool {
        self.facts[e.index()].flags & (READS | EFFECTS) == 0
    }

    /// Whether it holds a `Likely` that no `select` or call inside it has claimed.
    pub fn is_likely(&self, e: ExprId) -> bool {
        self.facts[e.index()].flags & LIKELY != 0
    }

    pub fn may_be_nan(&self, e: ExprId) -> bool {
        self.facts[e.index()].flags & NAN != 0
    }

    pub(crate) fn derive_facts(&mut self, node: &Node) -> Facts {
        let (mut vars, mut flags) = (0, 0);
        for arg in &node.args {
            let facts = self.facts[arg.index()];
            vars = self.var_sets.union(vars, facts.vars);
            flags |= facts.flags & !NAN;
        }
        match node.op {
            Op::Var(var) => vars = self.var_sets.intern([var].into()),
            Op::Call(..) | Op::Load(_) | Op::Gather(_) | Op::AddressOf(_) => {
                flags = (flags | READS) & !LIKELY;
            }
            Op::Host(_) => flags |= EFFECTS,
            Op::Likely => flags |= LIKELY,
            Op::Select => flags &= !LIKELY,
            _ => {}
        }
        let whole = node.ty.scalar.range();
        let range = match node.ty.scalar.is_float() {
            true => {
                let (range, nan) = self.float_range(node).unwrap_or((Range::ALL, true));
                flags |= if nan { NAN } else { 0 };
                range
            }
            false => self.unwrapped_range(node).filter(|&r| whole.contains(r)).unwrap_or(whole),
        };
        Facts { range, vars, flags }
    }

    /// The range of a float, and whether it may be NaN.
    fn float_range(&self, node: &Node) -> Option<(Range, bool)> {
        let arg = |i: usize| self.range(node.args[i]);
        let nan = |i: usize| self.may_be_nan(node.args[i]);
        let any_nan = node.args.iter().any(|&a| self.may_be_nan(a));
        let wild =
            any_nan || node.args.iter().any(|&a| magnitude(self.range(a)) >= Range::INFINITE);
        let minus = Range::point(-1);
        let (range, nan) = match node.op {
            Op::Const(bits) => {
                let narrow = node.ty.scalar == Scalar::F32;
                let v =
                    if narrow { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
                (Range::new(v.floor() as i128, v.ceil() as i128), v.is_nan())
            }
            Op::Cast | Op::Likely | Op::Broadcast => (arg(0), any_nan),
            Op::Unary(UnOp::Floor | UnOp::Ceil | UnOp::Round | UnOp::Trunc) => (arg(0), any_nan),
            Op::Unary(UnOp::Neg) => (arg(0).times(minus), any_nan),
            Op::Unary(UnOp::Abs) => (Range::new(0, magnitude(arg(0))), any_nan),
            Op::Select => (arg(1).union(arg(2)), any_nan),
            Op::Binary(BinOp::Add) => (arg(0).plus(arg(1)), wild),
            Op::Binary(BinOp::Sub) => (arg(0).plus(arg(1).times(minus)), wild),
            Op::Binary(BinOp::Mul) => (arg(0).times(arg(1)), wild),
            Op::Fma => (arg(0).times(arg(1)).plus(arg(2)), wild),
            // A NaN on the left gives the right operand.
            Op::Binary(BinOp::Min) => {
                let hi = if nan(0) { arg(1).hi } else { arg(0).hi.min(arg(1).hi) };
                (Range::new(arg(0).lo.min(arg(1).lo), hi), nan(1))
            }
            Op::Binary(BinOp::Max) => {
                let lo = if nan(0) { arg(1).lo } else { arg(0).lo.max(arg(1).lo) };
                (Range::new(lo, arg(0).hi.max(arg(1).hi)), nan(1))
            }
            _ => return None,
        };
        // Rounding cannot carry a value past a whole number that an f32 holds exactly.
        const EXACT: i128 = 1 << 24;
        let lo = if range.lo < -EXACT { -Range::INFINITE } else { range.lo.min(EXACT) };
        let hi = if range.hi > EXACT { Range::INFINITE } else { range.hi.max(-EXACT) };
        Some((Range::new(lo, hi), nan))
    }

    /// The two values of `max(a, b) - min(a, b)`.
    pub(crate) fn as_distance(&self, difference: &Node) -> Option<[ExprId; 2]> {
        let (a, b) = self.as_binary(difference.args[0], BinOp::Max)?;
        (self.as_binary(difference.args[1], BinOp::Min)? == (a, b)).then_some([a, b])
    }

    /// The range that the node would have if its type were wide enough.
    fn unwrapped_range(&self, node: &Node) -> Option<Range> {
        let arg = |i: usize| self.range(node.args[i]);
        let all = || node.args.iter().map(|&a| self.range(a));
        let ty = node.ty.scalar;
        Some(match node.op {
            Op::Const(bits) => Range::point(ty.decode(bits)),
            Op::Cast | Op::Reinterpret if !self.scalar(node.args[0]).is_float() => arg(0),
            Op::Cast if ty == Scalar::Bool => return None,
            Op::Cast => saturated(arg(0).union(Range::point(0)), ty),
            Op::Likely | Op::Broadcast => arg(0),
            Op::After => arg(1),
            // The promised bounds are left out: they hold only where the value is used.
            Op::Promise => arg(0),
            Op::Select => arg(1).union(arg(2)),
            Op::Shuffle(_) => all().reduce(Range::union)?,
            Op::Lanes(list) => {
                self.list(list).iter().map(|&v| Range::point(v.into())).reduce(Range::union)?
            }
            Op::Sum(list) => {
                let (constant, factors) = self.list(list).split_last()?;
                let terms = all().zip(factors).map(|(r, &c)| r.times(Range::point(c.into())));
                terms.fold(Range::point((*constant).into()), Range::plus)
            }
            Op::Binary(BinOp::Min) => {
                all().reduce(|a, b| Range::new(a.lo.min(b.lo), a.hi.min(b.hi)))?
            }
            Op::Binary(BinOp::Max) => {
                all().reduce(|a, b| Range::new(a.lo.max(b.lo), a.hi.max(b.hi)))?
            }
            Op::Binary(_) if self.scalar(node.args[0]).is_float() => return None,
            Op::Binary(BinOp::Sub) if self.as_distance(node).is_some() => {
                let [a, b] = self.as_distance(node)?.map(|e| self.range(e));
                Range::new(0, (a.hi - b.lo).max(b.hi - a.lo))
            }
            Op::Unary(UnOp::Not) if ty.is_integer() => {
                Range::point(ty.decode(ty.mask())).plus(arg(0).times(Range::point(-1)))
            }
            Op::Binary(op) => binary_range(op, ty, arg(0), arg(1))?,
            Op::Unary(UnOp::Abs) => Range::new(arg(0).lo.max(-arg(0).hi).max(0), magnitude(arg(0))),
            Op::Unary(UnOp::Popcount | UnOp::LeadingZeros | UnOp::TrailingZeros) => {
                Range::new(0, ty.bits().into())
            }
            _ => return None,
        })
    }
}

fn saturated(r: Range, ty: Scalar) -> Range {
    let whole = ty.range();
    Range::new(r.lo.clamp(whole.lo, whole.hi), r.hi.clamp(whole.lo, whole.hi))
}

fn magnitude(r: Range) -> i128 {
    r.lo.abs().max(r.hi.abs())
}

fn binary_range(op: BinOp, ty: Scalar, a: Range, b: Range) -> Option<Range> {
    let negated = b.times(Range::point(-1));
    let decided = |always: bool, never: bool| Range::new(always.into(), (!never).into());
    let known = magnitude(a).max(magnitude(b)) < Range::INFINITE;
    let counts = (b.lo >= 0 && b.hi < ty.bits().into()).then(|| Range::new(1 << b.lo, 1 << b.hi));
    Some(match op {
        BinOp::Add => a.plus(b),
        BinOp::Sub => a.plus(negated),
        BinOp::SaturatingAdd => saturated(a.plus(b), ty),
        BinOp::SaturatingSub => saturated(a.plus(negated), ty),
        BinOp::Mul => a.times(b),
        BinOp::Div if b.lo > 0 => a.over(b.lo).union(a.over(b.hi)),
        BinOp::Div if b.lo == 0 => a.union(Range::point(0)),
        BinOp::Div => Range::new(-magnitude(a), magnitude(a)),
        BinOp::Mod if a.lo >= 0 => Range::new(0, a.hi.min(magnitude(b) - 1).max(0)),
        BinOp::Mod => Range::new(0, (magnitude(b) - 1).max(0)),
        BinOp::Shl => a.times(counts?),
        BinOp::Shr => match counts {
            Some(scale) => a.over(scale.lo).union(a.over(scale.hi)),
            None => a.union(Range::point(0)),
        },
        BinOp::And if a.lo >= 0 && b.lo >= 0 => Range::new(0, a.hi.min(b.hi)),
        BinOp::And if a.lo >= 0 => Range::new(0, a.hi),
        BinOp::And if b.lo >= 0 => Range::new(0, b.hi),
        BinOp::Or | BinOp::Xor if a.lo >= 0 && b.lo >= 0 => {
            Range::new(0, (a.hi.max(b.hi) as u128 + 1).next_power_of_two() as i128 - 1)
        }
        BinOp::Lt if known => decided(a.hi < b.lo, a.lo >= b.hi),
        BinOp::Le if known => decided(a.hi <= b.lo, a.lo > b.hi),
        BinOp::Eq if known => decided(false, a.hi < b.lo || b.hi < a.lo),
        BinOp::Ne if known => decided(a.hi < b.lo || b.hi < a.lo, false),
        _ => return None,
    })
}
