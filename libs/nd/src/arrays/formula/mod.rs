//! Each element-wise operation as an expression.

mod angle;
mod complex;
mod float;
mod fold;
mod integer;
mod random;

use super::op::{Formula, Op};
use super::{Binary, DType, Kind, Unary};
use complex::Complex;
pub(crate) use fold::Accumulator;
use oxyhalide::{Expr, Func, RDom, Type, Var, cast, eq, func, ge, gt, le, lt, ne};
use oxyhalide::{partial_derivative, select};

use float::{greater_or_nan, lesser_or_nan};

/// The longest axis that a kernel is given.
pub(crate) const MAX_EXTENT: usize = 1 << 30;

/// An element within a kernel.
#[derive(Clone)]
pub(crate) struct Term {
    pub dtype: DType,
    /// The value, or its real and imaginary part.
    pub parts: Vec<Expr>,
}

impl Term {
    fn real(dtype: DType, value: Expr) -> Term {
        Term { dtype, parts: vec![value] }
    }

    pub fn zero(dtype: DType) -> Term {
        Term { dtype, parts: vec![Expr::from_bits(dtype.ty(), 0); dtype.parts()] }
    }

    pub fn cast(&self, dtype: DType) -> Term {
        if dtype == DType::Bool && self.dtype != dtype {
            let is_nonzero = self.parts.iter().map(|part| ne(part, 0)).reduce(|a, b| a | b);
            return Term::real(dtype, is_nonzero.expect("a term has a part"));
        }
        let mut term = Term::zero(dtype);
        for (to, from) in term.parts.iter_mut().zip(&self.parts) {
            *to = cast(dtype.ty(), from);
        }
        term
    }
}

/// The coordinates that a kernel's terms are functions of.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a>(pub &'a [Var]);

impl Scope<'_> {
    /// `select(is_rare, rare, usual)`, but a vector computes `rare` only if a lane needs it.
    fn rarely(self, is_rare: Expr, rare: Expr, usual: Expr) -> Expr {
        let (value, once) = (func("value", self.0, usual), RDom::new("once", [(0, 1)]));
        once.stop_when(!is_rare);
        value.assign_over(&once, self.0, rare);
        value.at(self.0)
    }

    pub fn apply(self, formula: Formula, dtype: DType, operands: &[Term]) -> Term {
        let order = formula.by.iter().flatten().count();
        if order == 0 {
            return self.operation(formula.op, dtype, operands);
        }
        // Each operand is a function of its own, even where two are the same array.
        let own = |term: &Term| func("operand", self.0, term.cast(term.dtype.working()).parts);
        let funcs: Vec<Func> = operands.iter().map(own).collect();
        let read = |(term, func): (&Term, &Func)| Term::real(term.dtype.working(), func.at(self.0));
        let terms: Vec<Term> = operands.iter().zip(&funcs).map(read).collect();
        let (given, adjoints) = terms.split_at(terms.len() - order);
        let mut value = self.differentiable(formula.op, given).parts.remove(0);
        for (&by, adjoint) in formula.by.iter().flatten().zip(adjoints) {
            value = partial_derivative(value, &funcs[usize::from(by)], &adjoint.parts[0]);
        }
        converted(dtype, vec![value])
    }

    /// The operation on real numbers, without the tricks for accuracy that have no derivative.
    fn differentiable(self, op: Op, operands: &[Term]) -> Term {
        let (last, part) = (&operands[operands.len() - 1], |at: usize| &operands[at].parts[0]);
        let plain = match op {
            Op::Unary(op) => float::plain_unary(op, part(0)),
            Op::Binary(op) => float::plain_binary(op, part(0), part(1)),
            _ => None,
        };
        plain.map_or_else(
            || self.operation(op, last.dtype, operands),
            |value| Term::real(last.dtype, value),
        )
    }

    pub fn operation(self, op: Op, dtype: DType, operands: &[Term]) -> Term {
        let part = |at: usize| &operands[at].parts[0];
        match op {
            Op::Cast => operands[0].cast(dtype),
            Op::Complex => Term { dtype, parts: vec![part(0).clone(), part(1).clone()] },
            Op::Where => {
                let pairs = operands[1].parts.iter().zip(&operands[2].parts);
                Term { dtype, parts: pairs.map(|(a, b)| select(part(0), a, b)).collect() }
            }
            Op::Uniform => Term::real(dtype, random::uniform(dtype, part(0), part(1))),
            Op::Normal => Term::real(dtype, random::normal(dtype, part(0), part(1))),
            Op::Binary(Binary::NextAfter) => Term::real(dtype, float::next_after(part(0), part(1))),
            Op::Unary(op) => converted(dtype, unary(self, op, &operands[0])),
            Op::Binary(op) => converted(dtype, self.binary(op, &operands[0], &operands[1])),
        }
    }

    fn binary(self, op: Binary, x: &Term, y: &Term) -> Vec<Expr> {
        use Binary::*;
        if x.dtype.is_complex() {
            return complex::binary(op, Complex::of(x), Complex::of(y));
        }
        let [a, b] = [x, y].map(|term| cast(term.dtype.working().ty(), &term.parts[0]));
        let is_bool = a.ty() == Type::Bool;
        vec![match op {
            Add | Maximum if is_bool => a | b,
            Multiply | Minimum if is_bool => a & b,
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            BitwiseAnd | LogicalAnd => a & b,
            BitwiseOr | LogicalOr => a | b,
            BitwiseXor | LogicalXor => a ^ b,
            Equal => eq(a, b),
            NotEqual => ne(a, b),
            Less => lt(a, b),
            LessEqual => le(a, b),
            Greater | Step => gt(a, b),
            GreaterEqual => ge(a, b),
            Maximum => greater_or_nan(&a, &b),
            Minimum => lesser_or_nan(&a, &b),
            Relu => select(lt(&a, &b), b, a),
            _ if a.ty().is_float() => float::binary(self, op, &a, &b),
            _ => integer::binary(self, op, &a, &b),
        }]
    }
}

fn unary(scope: Scope, op: Unary, x: &Term) -> Vec<Expr> {
    let value = cast(x.dtype.working().ty(), &x.parts[0]);
    match x.dtype.kind() {
        Kind::Complex => complex::unary(op, Complex::of(x)),
        Kind::Float => vec![float::unary(scope, op, &value)],
        _ => vec![integer::unary(op, &value)],
    }
}

fn converted(dtype: DType, parts: Vec<Expr>) -> Term {
    Term { dtype, parts: parts.into_iter().map(|part| cast(dtype.ty(), part)).collect() }
}

/// The unsigned type of the same width.
fn unsigned(ty: Type) -> Type {
    [Type::U8, Type::U16, Type::U32, Type::U64][ty.bytes().ilog2() as usize]
}
