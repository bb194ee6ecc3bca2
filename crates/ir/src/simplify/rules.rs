//! Rewrite rules, as data, grouped by the types for which they are true.
//!
//! `X`, `Y` and `Z` match anything, `C0` and `C1` constants, and `P` and `Q` conditions.

use crate::{Args, BinOp, ExprId, Ir, Node, Op, Scalar, Type, UnOp};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

#[derive(Clone, Debug)]
pub enum Pattern {
    Any(usize),
    Constant(usize),
    /// An expression of type `Bool`, whatever the rule's type.
    Condition(usize),
    /// This number in the rule's type; -1 is every bit of an integer or a `Bool`.
    Number(i64),
    Truth(bool),
    Apply(Op, Vec<Pattern>),
}

#[derive(Debug)]
pub struct Rule {
    pub text: &'static str,
    pub holds_for: fn(Scalar) -> bool,
    pub before: Pattern,
    pub after: Pattern,
}

pub const WILDCARDS: usize = 7;
const X: Pattern = Pattern::Any(0);
const Y: Pattern = Pattern::Any(1);
const Z: Pattern = Pattern::Any(2);
const C0: Pattern = Pattern::Constant(3);
const C1: Pattern = Pattern::Constant(4);
const P: Pattern = Pattern::Condition(5);
const Q: Pattern = Pattern::Condition(6);
const ZERO: Pattern = Pattern::Number(0);
const ONE: Pattern = Pattern::Number(1);
const ONES: Pattern = Pattern::Number(-1);
const TRUE: Pattern = Pattern::Truth(true);
const FALSE: Pattern = Pattern::Truth(false);

macro_rules! operators {
    ($($name:ident $op:ident,)*) => {$(
        impl std::ops::$op for Pattern {
            type Output = Pattern;
            fn $name(self, other: Pattern) -> Pattern {
                binary(operators!(@op $op), self, other)
            }
        }
    )*};
    (@op Rem) => { BinOp::Mod };
    (@op BitAnd) => { BinOp::And };
    (@op BitOr) => { BinOp::Or };
    (@op BitXor) => { BinOp::Xor };
    (@op $op:ident) => { BinOp::$op };
}
operators! {
    add Add, sub Sub, mul Mul, div Div, rem Rem, shl Shl, shr Shr,
    bitand BitAnd, bitor BitOr, bitxor BitXor,
}

macro_rules! functions {
    ($($name:ident $op:ident,)*) => {$(
        fn $name(a: Pattern, b: Pattern) -> Pattern {
            binary(BinOp::$op, a, b)
        }
    )*};
}
functions! { min Min, max Max, eq Eq, ne Ne, lt Lt, le Le, }

fn binary(op: BinOp, a: Pattern, b: Pattern) -> Pattern {
    Pattern::Apply(Op::Binary(op), vec![a, b])
}

fn not(a: Pattern) -> Pattern {
    Pattern::Apply(Op::Unary(UnOp::Not), vec![a])
}

fn neg(a: Pattern) -> Pattern {
    Pattern::Apply(Op::Unary(UnOp::Neg), vec![a])
}

fn select(condition: Pattern, then: Pattern, otherwise: Pattern) -> Pattern {
    Pattern::Apply(Op::Select, vec![condition, then, otherwise])
}

macro_rules! rules {
    ($($holds_for:ident { $($before:expr => $after:expr;)* })*) => {
        vec![$($(Rule {
            text: stringify!($before => $after),
            holds_for: $holds_for,
            before: $before,
            after: $after,
        },)*)*]
    };
}

fn any_type(_: Scalar) -> bool {
    true
}

fn wrapping(ty: Scalar) -> bool {
    ty.is_integer() && ty != Scalar::Index
}

fn bitwise(ty: Scalar) -> bool {
    wrapping(ty) || boolean(ty)
}

fn boolean(ty: Scalar) -> bool {
    ty == Scalar::Bool
}

fn float(ty: Scalar) -> bool {
    ty.is_float()
}

/// An operation on constants alone folds as the right side is built.
#[allow(clippy::eq_op)]
pub static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    rules! {
        any_type {
            select(P, X, X) => X;
            select(not(P), X, Y) => select(P, Y, X);
            select(P, select(P, X, Y), Z) => select(P, X, Z);
            select(P, X, select(P, Y, Z)) => select(P, X, Z);
        }
        wrapping {
            C0 + X => X + C0;
            C0 * X => X * C0;
            min(C0, X) => min(X, C0);
            max(C0, X) => max(X, C0);
            X + ZERO => X;
            (X + C0) + C1 => X + (C0 + C1);
            X - C0 => X + (ZERO - C0);
            X - X => ZERO;
            (X + Y) - Y => X;
            (X + Y) - X => Y;
            (X - Y) + Y => X;
            X * ZERO => ZERO;
            X * ONE => X;
            (X * C0) * C1 => X * (C0 * C1);
            X / ZERO => ZERO;
            X / ONE => X;
            X % ZERO => ZERO;
            X % ONE => ZERO;
            X << ZERO => X;
            X >> ZERO => X;
            min(X, X) => X;
            max(X, X) => X;
            min(min(X, C0), C1) => min(X, min(C0, C1));
            max(max(X, C0), C1) => max(X, max(C0, C1));
            select(lt(X, Y), X, Y) => min(X, Y);
            select(lt(X, Y), Y, X) => max(X, Y);
            lt(X, X) => FALSE;
            le(X, X) => TRUE;
        }
        bitwise {
            C0 & X => X & C0;
            C0 | X => X | C0;
            C0 ^ X => X ^ C0;
            X & ZERO => ZERO;
            X & ONES => X;
            X & X => X;
            (X & Y) & Y => X & Y;
            (X & Y) & X => X & Y;
            X | ZERO => X;
            X | ONES => ONES;
            X | X => X;
            X ^ ZERO => X;
            X ^ X => ZERO;
            not(not(X)) => X;
            eq(X, X) => TRUE;
            ne(X, X) => FALSE;
        }
        boolean {
            select(P, Q, FALSE) => P & Q;
            select(P, TRUE, Q) => P | Q;
        }
        // Not X + 0: that turns -0 into 0.
        float {
            X * ONE => X;
            ONE * X => X;
            X / ONE => X;
            X - ZERO => X;
            neg(neg(X)) => X;
        }
    }
});

static BY_OP: LazyLock<FxHashMap<Op, Vec<&'static Rule>>> = LazyLock::new(|| {
    let mut table: FxHashMap<Op, Vec<&Rule>> = FxHashMap::default();
    for rule in RULES.iter() {
        if let Pattern::Apply(op, _) = rule.before {
            table.entry(op).or_default().push(rule);
        }
    }
    table
});

pub type Bindings = [Option<ExprId>; WILDCARDS];

pub(super) fn apply(ir: &mut Ir, node: &Node) -> Option<ExprId> {
    let ty = ir.ty(*node.args.last()?);
    for rule in BY_OP.get(&node.op)?.iter().filter(|rule| (rule.holds_for)(ty.scalar)) {
        let mut bound = Bindings::default();
        if rule.before.matches_node(ir, node, ty, &mut bound) {
            return Some(rule.after.build(ir, ty, &bound, Ir::make));
        }
    }
    None
}

impl Pattern {
    fn matches_node(&self, ir: &Ir, node: &Node, ty: Type, bound: &mut Bindings) -> bool {
        let Pattern::Apply(op, operands) = self else { return false };
        *op == node.op
            && operands.iter().zip(&node.args).all(|(p, &arg)| p.matches(ir, arg, ty, bound))
    }

    fn matches(&self, ir: &Ir, e: ExprId, ty: Type, bound: &mut Bindings) -> bool {
        match *self {
            Pattern::Constant(_) if ir.as_bits(e).is_none() => false,
            Pattern::Any(_) if ir.ty(e) != ty => false,
            Pattern::Any(slot) | Pattern::Constant(slot) | Pattern::Condition(slot) => {
                *bound[slot].get_or_insert(e) == e
            }
            Pattern::Number(n) => ir.as_bits(e) == Some(number_bits(ty.scalar, n)),
            Pattern::Truth(truth) => ir.as_bool(e) == Some(truth),
            Pattern::Apply(..) => self.matches_node(ir, ir.node(e), ty, bound),
        }
    }

    /// The expression that this stands for, with each node made by `make`.
    pub fn build(
        &self,
        ir: &mut Ir,
        ty: Type,
        bound: &Bindings,
        make: fn(&mut Ir, Op, Type, &[ExprId]) -> ExprId,
    ) -> ExprId {
        match *self {
            Pattern::Any(slot) | Pattern::Constant(slot) | Pattern::Condition(slot) => {
                bound[slot].expect("the right side uses only wildcards of the left")
            }
            Pattern::Number(n) => ir.constant(ty, number_bits(ty.scalar, n)),
            Pattern::Truth(truth) => ir.constant(ty.of(Scalar::Bool), truth.into()),
            Pattern::Apply(op, ref operands) => {
                let args: Args = operands.iter().map(|p| p.build(ir, ty, bound, make)).collect();
                let operand = ir.ty(args[args.len() - 1]);
                let compares = matches!(op, Op::Binary(op) if op.is_comparison());
                make(ir, op, if compares { operand.of(Scalar::Bool) } else { operand }, &args)
            }
        }
    }
}

fn number_bits(ty: Scalar, n: i64) -> u64 {
    match ty {
        Scalar::F32 => (n as f32).to_bits().into(),
        Scalar::F64 => (n as f64).to_bits(),
        _ => n as u64 & ty.mask(),
    }
}
