//! Expressions: immutable, counted nodes that carry their location and any error.

mod constants;
mod constraint;
mod display;
mod drop;
mod operators;
pub(crate) mod typing;
pub(crate) mod walk;

pub(crate) use constants::{Literal, int_range};
pub(crate) use constraint::Constraint;
pub(crate) use oxyhalide_ir::{BinOp, UnOp};

use crate::error::refuse;
use crate::host::Host;
use crate::limits::MAX_EXPRESSION_DEPTH;
use crate::location::here;
use crate::param::WeakParam;
use crate::shape::{Field, Image, WeakImage};
use crate::{Error, Func, ImageParam, Location, Param, RVar, Result, Type, Var};
use std::sync::Arc;

/// A value computed at each point of a function.
///
/// Operators take expressions, references to them, variables and numbers. An ill-typed operation
/// gives an expression that carries its [`error`](Expr::error) into everything made from it, until
/// compiling reports it.
///
/// Rust's `i32`, `usize` and `f64` values are *literals*: they take the type of the other operand
/// and must fit it. Alone, a literal is an `i32` or an `f32`. Values of Rust's other types keep
/// their type.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: Kind,
    args: Vec<Expr>,
    ty: Type,
    at: Location,
    depth: u32,
    uses: Uses,
}

/// An operation. Those named after the IR's have its operands and meaning, also on half floats.
#[derive(Clone)]
pub(crate) enum Kind {
    /// Never an operand: an operation on an error is that error.
    Error(Error),
    /// Never an operand or in a definition: it has become a `Const` by then.
    Literal(Literal),
    Const(u64),
    Undef,
    Var(Var),
    RVar(RVar),
    Param(Param),
    Shape(Image, usize, Field),
    /// `[coordinates...]`: one tuple element.
    Call(Callee, usize),
    Unary(UnOp),
    Binary(BinOp),
    Fma,
    Select,
    Cast,
    Reinterpret,
    Likely,
    /// `[value]`: nothing within is fused.
    Strict,
    Promise,
    Math(MathOp),
    Host(Host),
    After,
    /// `[seeds...]`: 32 random bits, until a definition binds them to its coordinates.
    Random,
    /// `[value, key...]`: the key replaces the value's parameters in a memoized function's key.
    MemoizeTag,
    /// Stand for `Param` and `Shape` in a constraint, where those could own their owner.
    WeakParam(WeakParam),
    WeakShape(WeakImage, usize, Field),
}

#[derive(Clone)]
pub(crate) enum Callee {
    Func(Func),
    Image(ImageParam),
    /// The function that stores this expression. `Func::definitions` puts it back.
    Own,
    /// The function that the one storing this expression wraps. Put back likewise.
    Original,
}

/// A function of `f32` or `f64` operands that `maths` expands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MathOp {
    Exp,
    Log,
    Pow,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Hypot,
    Erf,
    FastExp,
    FastLog,
    FastPow,
    FastSin,
    FastCos,
    FastInverse,
    FastInverseSqrt,
}

/// The kinds of node in an expression, so that a walk can skip what it has no business in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Uses(u16);

impl Uses {
    pub const NONE: Uses = Uses(0);
    pub const VAR: Uses = Uses(1);
    pub const RVAR: Uses = Uses(1 << 1);
    /// Parameters and shapes.
    pub const ARGUMENT: Uses = Uses(1 << 2);
    pub const FUNC: Uses = Uses(1 << 3);
    pub const IMAGE: Uses = Uses(1 << 4);
    /// A stand-in for a handle: `Callee::Own`, `Callee::Original` and the weak kinds.
    pub const DETACHED: Uses = Uses(1 << 5);
    pub const HOST: Uses = Uses(1 << 6);
    pub const UNDEF: Uses = Uses(1 << 7);
    pub const RANDOM: Uses = Uses(1 << 8);
    /// What may differ from one point of a definition to the next.
    pub const VARYING: Uses = Uses(!(Uses::ARGUMENT.0 | Uses::DETACHED.0));
}

impl std::ops::BitOr for Uses {
    type Output = Uses;

    fn bitor(self, other: Uses) -> Uses {
        Uses(self.0 | other.0)
    }
}

impl Kind {
    fn uses(&self) -> Uses {
        match self {
            Kind::Var(_) => Uses::VAR,
            Kind::RVar(_) => Uses::RVAR,
            Kind::Param(_) | Kind::Shape(..) => Uses::ARGUMENT,
            Kind::Call(Callee::Func(_), _) => Uses::FUNC,
            Kind::Call(Callee::Image(_), _) => Uses::IMAGE,
            Kind::Call(..) | Kind::WeakParam(_) | Kind::WeakShape(..) => Uses::DETACHED,
            Kind::Host(_) => Uses::HOST,
            Kind::Undef => Uses::UNDEF,
            Kind::Random => Uses::RANDOM,
            _ => Uses::NONE,
        }
    }
}

impl Expr {
    /// A node as given, with no check of types. Literal operands take their default types.
    #[track_caller]
    pub(crate) fn node(kind: Kind, ty: Type, args: impl Into<Vec<Expr>>) -> Expr {
        Expr::node_at(kind, ty, args.into(), Location::caller())
    }

    fn node_at(kind: Kind, ty: Type, args: Vec<Expr>, at: Location) -> Expr {
        let args: Vec<Expr> = args.into_iter().map(Expr::typed).collect();
        if let Some(failed) = args.iter().find(|arg| arg.error().is_some()) {
            return failed.clone();
        }
        let depth = 1 + args.iter().map(|arg| arg.0.depth).max().unwrap_or(0);
        if depth as usize > MAX_EXPRESSION_DEPTH {
            return at.scope(|| Expr::or_error(too_deep()));
        }
        let uses = args.iter().fold(kind.uses(), |uses, arg| uses | arg.0.uses);
        Expr(Arc::new(Node { kind, args, ty, at, depth, uses }))
    }

    /// The same operation, at the same location, on other operands.
    pub(crate) fn with_args(&self, args: Vec<Expr>) -> Expr {
        self.with_kind(self.kind().clone(), args)
    }

    pub(crate) fn with_kind(&self, kind: Kind, args: Vec<Expr>) -> Expr {
        Expr::node_at(kind, self.ty(), args, self.0.at.clone())
    }

    pub(crate) fn or_error(result: Result<Expr>) -> Expr {
        result.unwrap_or_else(|error| {
            crate::sticky::caught(&error);
            Expr::node(Kind::Error(error), Type::I32, [])
        })
    }

    /// Makes an operation at the user's call, unless an operand carries an error.
    #[track_caller]
    pub(crate) fn build<A: AsRef<[Expr]>>(args: A, make: impl FnOnce(A) -> Result<Expr>) -> Expr {
        match args.as_ref().iter().find(|arg| arg.error().is_some()) {
            Some(failed) => failed.clone(),
            None => here(|| Expr::or_error(make(args))),
        }
    }

    /// The type of the value. It means nothing if the expression carries an error.
    pub fn ty(&self) -> Type {
        self.0.ty
    }

    /// The first mistake made in building this expression.
    pub fn error(&self) -> Option<&Error> {
        if let Kind::Error(error) = self.kind() { Some(error) } else { None }
    }

    /// Where the outermost operation was written.
    pub fn location(&self) -> &Location {
        &self.0.at
    }

    pub(crate) fn checked(self) -> Result<Expr> {
        self.error().cloned().map_or(Ok(self), Err)
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.0.kind
    }

    pub(crate) fn args(&self) -> &[Expr] {
        &self.0.args
    }

    /// Tells nodes apart for as long as they live.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn uses(&self, any: Uses) -> bool {
        self.0.uses.0 & any.0 != 0
    }

    /// The variable, if that is all this is.
    pub fn as_var(&self) -> Option<Var> {
        if let Kind::Var(var) = self.kind() { Some(*var) } else { None }
    }

    pub(crate) fn as_binary(&self, op: BinOp) -> Option<(&Expr, &Expr)> {
        matches!(self.kind(), Kind::Binary(own) if *own == op)
            .then(|| (&self.args()[0], &self.args()[1]))
    }
}

fn too_deep() -> Result<Expr> {
    refuse!(Limit, "this expression is more than {MAX_EXPRESSION_DEPTH} operations deep";
        "use a reduction over an `RDom`, or combine the terms in pairs")
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Expr {
        expr.clone()
    }
}

impl From<Var> for Expr {
    #[track_caller]
    fn from(var: Var) -> Expr {
        Expr::node(Kind::Var(var), Type::I32, [])
    }
}

impl From<&Var> for Expr {
    #[track_caller]
    fn from(var: &Var) -> Expr {
        Expr::from(*var)
    }
}
