//! Random expressions of the IR, each both as written and as the simplifier leaves it.

use crate::edges::{TYPES, binary_ops, comparisons, edges, float_bits, unary_ops};
use fastrand::Rng;
use oxyhalide::unstable::Formula;
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{BinOp, ExprId, InputId, Ir, Op, Range, Scalar, Source, VarId};

#[derive(Clone, Copy)]
pub struct Twin {
    pub written: ExprId,
    pub simplified: ExprId,
}

pub struct Formulas {
    pub ir: Ir,
    /// Every operation made, each after its operands.
    pub made: Vec<Twin>,
    /// The variables that lie between bounds made of earlier ones.
    pub counters: Vec<(VarId, Interval)>,
    leaves: Vec<Twin>,
    rng: Rng,
    /// Whether most of it is `Index` arithmetic, as in a loop nest.
    on_indices: bool,
}

/// The bits of each variable.
pub struct Assignment(Vec<u64>);

impl Assignment {
    /// `None` where the expression has no meaning.
    pub fn value(&self, formula: &Formula) -> Option<u64> {
        formula.evaluate(|var| self.0[var.index()])
    }

    pub fn describe(&self, ir: &Ir) -> String {
        let each = self.0.iter().zip(0..).map(|(&bits, n)| {
            format!("{} = {}", ir.var_name(VarId(n)), ir.scalar(ir.var(VarId(n))).decode(bits))
        });
        each.collect::<Vec<_>>().join(", ")
    }
}

impl Formulas {
    /// `with_reads` lets a simplified expression read an input where the written one has a variable.
    pub fn new(seed: u64, with_reads: bool) -> Formulas {
        let (ir, made, counters, leaves) = Default::default();
        let (rng, on_indices) = (Rng::with_seed(seed), seed.is_multiple_of(2));
        let mut all = Formulas { ir, made, counters, leaves, rng, on_indices };
        for ty in TYPES.into_iter().chain([Scalar::Index]) {
            all.add_variable(ty, with_reads);
        }
        for name in ["i", "j"] {
            all.add_counter(name);
        }
        let ty = all.any_type();
        all.expression(ty, 4);
        all
    }

    fn add_variable(&mut self, ty: Scalar, with_reads: bool) {
        let name = format!("{ty}_{}", self.leaves.len());
        let is_ranged = ty == Scalar::Index || (ty.is_integer() && self.rng.bool());
        let var = if is_ranged {
            let [a, b] = [(); 2].map(|()| ty.decode(self.bits(ty)));
            let whole = ty == Scalar::Index && self.rng.bool();
            let range = if whole { Scalar::I32.range() } else { Range::new(a.min(b), a.max(b)) };
            self.ir.new_ranged_var(&name, ty, range)
        } else {
            self.ir.new_var(&name, ty)
        };
        let written = self.ir.var(var);
        let read = Op::Call(Source::Input(InputId(var.0)), 0);
        let is_read = with_reads && !is_ranged && self.rng.bool();
        let simplified = if is_read { self.ir.intern(read, ty, &[]) } else { written };
        self.leaves.push(Twin { written, simplified });
    }

    fn add_counter(&mut self, name: &str) {
        let [lo, length] = [(); 2].map(|()| match self.rng.bool() {
            true => self.ir.index(self.rng.i64(0..9)),
            false => self.leaf(Scalar::Index).simplified,
        });
        // Bounds on one counter that use another would be left in the answers of interval analysis.
        let fixed = |e| self.counters.iter().all(|&(var, _)| !self.ir.depends_on(e, var));
        let [lo, length] = [lo, length].map(|e| fixed(e).then_some(e));
        let (lo, length) = (lo.unwrap_or(self.ir.index(0)), length.unwrap_or(self.ir.index(3)));
        let hi = self.ir.add(lo, length);
        let var = self.ir.new_bounded_var(name, lo, hi);
        self.counters.push((var, Interval { lo, hi }));
        self.leaves.push(Twin { written: self.ir.var(var), simplified: self.ir.var(var) });
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn any_type(&mut self) -> Scalar {
        let is_index = self.rng.u8(..10) < if self.on_indices { 9 } else { 2 };
        if is_index { Scalar::Index } else { self.pick(&TYPES) }
    }

    fn bits(&mut self, ty: Scalar) -> u64 {
        match self.rng.u8(..if ty == Scalar::Index { 8 } else { 3 }) {
            0 => self.pick(&edges(ty)),
            _ if ty.is_float() => float_bits(ty, f64::from(self.rng.i8(..)) / 4.0),
            _ => self.rng.i64(if ty.is_signed() { -6..13 } else { 0..13 }) as u64 & ty.mask(),
        }
    }

    fn constant(&mut self, ty: Scalar) -> Twin {
        let bits = self.bits(ty);
        let constant = self.ir.constant(ty, bits);
        Twin { written: constant, simplified: constant }
    }

    /// A variable or, so that terms can cancel, something made earlier.
    fn leaf(&mut self, ty: Scalar) -> Twin {
        let earlier = self.made.iter().filter(|_| self.rng.bool());
        let all = self.leaves.iter().chain(earlier).filter(|e| self.ir.scalar(e.written) == ty);
        let all: Vec<Twin> = all.copied().collect();
        self.pick(&all)
    }

    fn apply(&mut self, op: Op, ty: Scalar, operands: &[Twin]) -> Twin {
        let (written, simplified): (Vec<_>, Vec<_>) =
            operands.iter().map(|e| (e.written, e.simplified)).unzip();
        let written = self.ir.intern(op, ty, &written);
        self.made.push(Twin { written, simplified: self.ir.make(op, ty, &simplified) });
        self.made[self.made.len() - 1]
    }

    fn expression(&mut self, ty: Scalar, depth: u32) -> Twin {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let other = self.any_type();
        let (op, types) = match self.rng.u8(..20) {
            0 => return self.leaf(ty),
            1 | 2 => (Op::Select, vec![Scalar::Bool, ty, ty]),
            3 if self.rng.bool() => (Op::Likely, vec![ty]),
            3 if ty.is_integer() => (Op::Promise, vec![ty; 3]),
            4 | 5 if !unary_ops(ty).is_empty() => (Op::Unary(self.pick(unary_ops(ty))), vec![ty]),
            _ if ty == Scalar::Bool && self.rng.u8(..4) > 0 => {
                (Op::Binary(self.pick(comparisons(other))), vec![other; 2])
            }
            6..=9 if other != ty && !(ty == Scalar::Index && other.is_float()) => {
                (Op::Cast, vec![other])
            }
            10 if ty.is_float() => (Op::Fma, vec![ty; 3]),
            // The bits of a NaN are not defined, so no float is reinterpreted.
            11 if ![Scalar::Bool, Scalar::Index].contains(&ty) => {
                (Op::Reinterpret, vec![Scalar::integer(self.rng.bool(), ty.bits())])
            }
            _ => (Op::Binary(self.pick(binary_ops(ty))), vec![ty; 2]),
        };
        let scales = matches!(
            op,
            Op::Binary(BinOp::Mul | BinOp::Div | BinOp::Mod | BinOp::Shl | BinOp::Shr)
        );
        let operands = types.iter().enumerate().map(|(n, &ty)| {
            let is_constant = self.rng.u8(..10) < if scales && n > 0 { 7 } else { 1 + n as u8 };
            if is_constant { self.constant(ty) } else { self.expression(ty, depth) }
        });
        let operands: Vec<Twin> = operands.collect();
        self.apply(op, ty, &operands)
    }

    /// Values within each variable's bounds, often at an end. `None` if a counter's are empty.
    pub fn assignment(&mut self) -> Option<Assignment> {
        let mut all = Assignment(Vec::new());
        for var in (0..self.ir.var_count() as u32).map(VarId) {
            let (ty, range) = (self.ir.scalar(self.ir.var(var)), self.ir.range(self.ir.var(var)));
            let at = |e| all.value(&Formula::new(&self.ir, e)).map(|bits| ty.decode(bits));
            let (lo, hi) = match self.ir.var_bounds(var) {
                Some((lo, hi)) => (at(lo)?, at(hi)?),
                None => (range.lo, range.hi),
            };
            (lo <= hi).then_some(())?;
            let bits = self.bits(ty);
            let number = match self.rng.u8(..8) {
                0 => lo,
                1 => hi,
                2 | 3 => lo + self.rng.i128(0..9),
                _ => ty.decode(bits),
            };
            all.0.push(if ty.is_float() { bits } else { number.clamp(lo, hi) as u64 & ty.mask() });
        }
        Some(all)
    }
}
