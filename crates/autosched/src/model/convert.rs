//! Copies definitions into an arena where they simplify much as lowering will simplify them.
//!
//! Every stage uses the same variables for its axes, and calls name nodes, inputs among them.
//! Coordinates are taken never to wrap, which is good enough for estimates.

use super::MAX_AXES;
use oxyhalide_ir::{Args, BinOp, ExprId, FuncId, Ir, Op, Scalar, Source, Substitution, VarId};
use oxyhalide_lower::algorithm::Program;
use rustc_hash::FxHashMap;

/// What an expression is converted into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Data,
    /// Data within a coordinate, where lowering expands functions that read nothing.
    Addressing,
    Index,
}

pub(super) struct Converter<'a> {
    program: &'a Program,
    pub ir: Ir,
    /// The program's parameters and shapes, and the axes of the stage being converted.
    vars: FxHashMap<VarId, VarId>,
    done: FxHashMap<(ExprId, Use), ExprId>,
    /// The values of the functions so far that read nothing, by node and element.
    pub formulas: FxHashMap<(usize, u32), ExprId>,
}

pub(super) fn node_of(program: &Program, source: Source) -> usize {
    match source {
        Source::Input(input) => input.index(),
        Source::Func(func) => program.inputs.len() + func.index(),
    }
}

pub(crate) fn call_of(node: usize, element: u32) -> Op {
    Op::Call(Source::Func(FuncId(node as u32)), element)
}

/// `value`, which is over the first axes, at these coordinates.
pub(super) fn at(ir: &mut Ir, value: ExprId, coordinates: &[ExprId]) -> ExprId {
    Substitution::new(ir, (0..).map(VarId).zip(coordinates.iter().copied())).apply(ir, value)
}

impl<'a> Converter<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut ir = Ir::new();
        (0..MAX_AXES).for_each(|_| _ = ir.new_var("axis", Scalar::Index));
        let (vars, done, formulas) = Default::default();
        Converter { program, ir, vars, done, formulas }
    }

    /// The variable that stands for a parameter or a shape.
    pub fn argument(&mut self, var: VarId) -> VarId {
        let ty = self.program.ir.scalar(self.program.ir.var(var));
        let ty = if ty == Scalar::I32 { Scalar::Index } else { ty };
        *self.vars.entry(var).or_insert_with(|| self.ir.new_var("argument", ty))
    }

    pub fn start_stage(&mut self, axes: impl Iterator<Item = VarId>) {
        self.vars.extend(axes.zip((0..).map(VarId)));
        self.done = FxHashMap::default();
    }

    pub fn data(&mut self, e: ExprId) -> ExprId {
        self.convert(e, Use::Data)
    }

    pub fn index(&mut self, e: ExprId) -> ExprId {
        self.convert(e, Use::Index)
    }

    fn convert(&mut self, e: ExprId, usage: Use) -> ExprId {
        if let Some(&known) = self.done.get(&(e, usage)) {
            return known;
        }
        let result = match usage {
            Use::Index => self.exact(e).unwrap_or_else(|| {
                let value = self.convert(e, Use::Addressing);
                match (self.ir.op(value), self.ir.args(value)) {
                    (Op::Cast, &[index]) if self.ir.scalar(index) == Scalar::Index => index,
                    _ => self.ir.cast(Scalar::Index, value),
                }
            }),
            _ => self.value(e, usage),
        };
        self.done.insert((e, usage), result);
        result
    }

    fn exact(&mut self, e: ExprId) -> Option<ExprId> {
        use BinOp::*;
        let old = &self.program.ir;
        let (args, constant) = (old.args(e), old.args(e).get(1).and_then(|&b| old.as_i64(b)));
        let (op, right) = match (old.op(e), constant) {
            (Op::Const(_), _) => return Some(self.ir.index(old.as_i64(e)?)),
            (Op::Likely, _) => return Some(self.index(args[0])),
            (Op::Promise, _) => {
                let [value, lo, hi] = [0, 1, 2].map(|at| self.index(args[at]));
                let below = self.ir.min(value, hi);
                return Some(self.ir.max(below, lo));
            }
            (Op::Select, _) => {
                let (condition, a, b) =
                    (self.data(args[0]), self.index(args[1]), self.index(args[2]));
                return Some(self.ir.select(condition, a, b));
            }
            (Op::Binary(Shl), Some(by @ 0..31)) => (Mul, self.ir.index(1 << by)),
            (Op::Binary(Shr), Some(by @ 0..31)) => (Div, self.ir.index(1 << by)),
            (Op::Binary(And), Some(mask @ 0..)) if mask & (mask + 1) == 0 => {
                (Mod, self.ir.index(mask + 1))
            }
            (Op::Binary(op @ (Add | Sub | Mul | Div | Mod | Min | Max)), _) => {
                (op, self.index(args[1]))
            }
            _ => return None,
        };
        let left = self.index(args[0]);
        Some(self.ir.binary(op, left, right))
    }

    fn value(&mut self, e: ExprId, usage: Use) -> ExprId {
        let old = &self.program.ir;
        let (op, ty, args) = (old.op(e), old.ty(e), old.args(e));
        let on_coordinates =
            args.iter().all(|&arg| old.scalar(arg) == Scalar::I32 && old.is_pure(arg));
        match op {
            Op::Const(bits) => return self.ir.constant(ty, bits),
            Op::Var(var) => {
                let var = self.argument(var);
                return self.ir.cast(ty.scalar, self.ir.var(var));
            }
            Op::Call(source, element) => {
                let node = node_of(self.program, source);
                let args: Args = args.iter().map(|&arg| self.index(arg)).collect();
                return match self.formulas.get(&(node, element)) {
                    Some(&value) if usage == Use::Addressing => at(&mut self.ir, value, &args),
                    _ => self.ir.intern(call_of(node, element), ty, &args),
                };
            }
            Op::Binary(op) if op.is_comparison() && on_coordinates => {
                let (a, b) = (self.index(args[0]), self.index(args[1]));
                return self.ir.binary(op, a, b);
            }
            Op::Binary(BinOp::Div | BinOp::Mod | BinOp::And | BinOp::Shr) if on_coordinates => {
                if let Some(index) = self.exact(e) {
                    return self.ir.cast(Scalar::I32, index);
                }
            }
            // The interior of a loop has no boundary tests.
            Op::Select
                if old.op(args[0]) == Op::Likely
                    && old.is_pure(args[0])
                    && old.is_pure(args[2]) =>
            {
                return self.convert(args[1], usage);
            }
            _ => {}
        }
        let args: Args = args.iter().map(|&arg| self.convert(arg, usage)).collect();
        self.ir.make(op, ty, &args)
    }
}
