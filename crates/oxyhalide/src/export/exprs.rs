//! Interns expressions, expanding what the IR lacks and forming fused multiply-adds.

use super::gather::Found;
use super::{Exporter, halves, scalar};
use crate::expr::{BinOp, Kind, UnOp};
use crate::{Error, ErrorKind, Expr, Result, Source, Type, Var};
use oxyhalide_ir::{Args, ExprId, Op};
use rustc_hash::FxHashMap;

/// What is known within one function, whose wrappers decide what its calls mean.
#[derive(Default)]
pub(super) struct Scope<'a> {
    reader: Option<&'a Found>,
    /// By node, and by whether it may fuse. Holding each node keeps its id from being reused.
    done: FxHashMap<(usize, bool), (Expr, ExprId)>,
}

impl<'a> Scope<'a> {
    pub fn of(reader: &'a Found) -> Scope<'a> {
        Scope { reader: Some(reader), done: FxHashMap::default() }
    }
}

/// The flag says whether the node may fuse. Visiting leaves one more result on the stack.
enum Step {
    Visit(Expr, bool),
    /// Makes the node from the results for its operands.
    Finish(Expr, bool, Recipe),
}

enum Recipe {
    Plain,
    /// The node is its one operand.
    Alias,
    /// `a * b + c`, with the operand at this index negated.
    Fma(Option<usize>),
    /// A formula in the operands, which is evaluated exactly as it is written.
    Expand,
}

impl Exporter {
    /// An expression over parameters and shapes. Constant arithmetic becomes a constant.
    pub(super) fn uniform(&mut self, expr: &Expr) -> Result<ExprId> {
        let folded = expr.as_int().map(|number| Expr::int(expr.ty(), number));
        self.expr(folded.as_ref().unwrap_or(expr), &mut Scope::default())
    }

    pub(super) fn optional(&mut self, expr: Option<&Expr>) -> Result<Option<ExprId>> {
        expr.map(|expr| self.uniform(expr)).transpose()
    }

    pub(super) fn expr(&mut self, root: &Expr, scope: &mut Scope) -> Result<ExprId> {
        self.walk(root, self.fuses, scope)
    }

    fn walk(&mut self, root: &Expr, fuses: bool, scope: &mut Scope) -> Result<ExprId> {
        let mut steps = vec![Step::Visit(root.clone().typed(), fuses)];
        let mut results: Vec<ExprId> = Vec::new();
        while let Some(step) = steps.pop() {
            match step {
                Step::Visit(expr, fuses) => match scope.done.get(&(expr.id(), fuses)) {
                    Some((_, id)) => results.push(*id),
                    None => {
                        let (recipe, operands) = plan(&expr, fuses);
                        steps.push(Step::Finish(expr, fuses, recipe));
                        steps.extend(operands.into_iter().rev());
                    }
                },
                Step::Finish(expr, fuses, recipe) => {
                    let operands = match recipe {
                        Recipe::Plain | Recipe::Expand => expr.args().len(),
                        Recipe::Alias => 1,
                        Recipe::Fma(_) => 3,
                    };
                    let args: Args = results.drain(results.len() - operands..).collect();
                    let id = match recipe {
                        Recipe::Expand => self.expand(&expr, fuses, &args)?,
                        _ => self.finish(&expr, recipe, args, scope)?,
                    };
                    scope.done.insert((expr.id(), fuses), (expr, id));
                    results.push(id);
                }
            }
        }
        Ok(results[0])
    }

    /// Formulas hold at most half-float operations, so this recurses only a few levels.
    fn expand(&mut self, expr: &Expr, fuses: bool, args: &[ExprId]) -> Result<ExprId> {
        let mut scope = Scope::default();
        let mut operands = Vec::new();
        for (arg, &id) in expr.args().iter().zip(args) {
            // A formula may be shorter for some constants.
            let opaque = match arg.kind() {
                Kind::Const(_) if matches!(expr.kind(), Kind::Math(_)) => arg.clone(),
                _ => Expr::node(Kind::Var(Var::placeholder()), arg.ty(), []),
            };
            scope.done.insert((opaque.id(), false), (opaque.clone(), id));
            operands.push(opaque);
        }
        let formula = expr.location().scope(|| match expr.kind() {
            Kind::Math(op) => crate::maths::expand(*op, &operands, fuses),
            _ => halves::expand(expr, &operands),
        });
        self.walk(&formula, false, &mut scope)
    }

    fn finish(
        &mut self,
        expr: &Expr,
        recipe: Recipe,
        mut args: Args,
        scope: &Scope,
    ) -> Result<ExprId> {
        let ty = scalar(expr.ty());
        let op = match (recipe, expr.kind()) {
            (Recipe::Alias, _) => return Ok(args[0]),
            (Recipe::Fma(negated), _) => {
                if let Some(at) = negated {
                    args[at] = self.out.program.ir.intern(Op::Unary(UnOp::Neg), ty, &[args[at]]);
                }
                Op::Fma
            }
            (_, Kind::Error(error)) => return Err(error.clone()),
            (_, Kind::Const(bits)) => Op::Const(*bits),
            (_, Kind::Var(var)) => Op::Var(self.var(*var)),
            (_, Kind::RVar(var)) => Op::Var(self.rvar(var)),
            (_, Kind::Param(param)) => Op::Var(self.param(param)?),
            (_, Kind::Shape(image, dim, field)) => Op::Var(self.shape(image, *dim, *field, expr)?),
            (_, Kind::Call(_, element)) => {
                let named = expr.as_call().ok_or_else(|| unexpected(expr))?;
                let reader = scope.reader.ok_or_else(|| unexpected(expr))?;
                Op::Call(self.source(&reader.reads[&named.id()])?, *element as u32)
            }
            (_, Kind::Unary(op)) => Op::Unary(*op),
            (_, Kind::Binary(op)) => Op::Binary(*op),
            (_, Kind::Fma) => Op::Fma,
            (_, Kind::Select) => Op::Select,
            (_, Kind::Cast) => Op::Cast,
            (_, Kind::Reinterpret) => Op::Reinterpret,
            (_, Kind::Likely) => Op::Likely,
            (_, Kind::Promise) => Op::Promise,
            (_, Kind::Host(host)) => Op::Host(self.host(host)),
            (_, Kind::After) => Op::After,
            _ => return Err(unexpected(expr)),
        };
        Ok(self.out.program.ir.intern(op, ty, &args))
    }

    pub(super) fn source(&mut self, source: &Source) -> Result<oxyhalide_ir::Source> {
        Ok(match source {
            Source::Func(func) => oxyhalide_ir::Source::Func(self.funcs[&func.id()]),
            Source::Image(image) => oxyhalide_ir::Source::Input(self.input(image)?),
        })
    }
}

fn unexpected(expr: &Expr) -> Error {
    Error::new(ErrorKind::Internal, format!("`{expr}` has no meaning here"))
        .at(expr.location().clone())
}

/// How a node is made, and from what.
fn plan(expr: &Expr, fuses: bool) -> (Recipe, Vec<Step>) {
    let args = expr.args();
    let visit = |operand: &Expr| Step::Visit(operand.clone(), fuses);
    match expr.kind() {
        Kind::Strict => return (Recipe::Alias, vec![Step::Visit(args[0].clone(), false)]),
        Kind::MemoizeTag => return (Recipe::Alias, vec![visit(&args[0])]),
        Kind::Reinterpret if scalar(expr.ty()) == scalar(args[0].ty()) => {
            return (Recipe::Alias, vec![visit(&args[0])]);
        }
        _ => {}
    }
    if matches!(expr.kind(), Kind::Math(_)) || halves::is_arithmetic(expr) {
        return (Recipe::Expand, args.iter().map(visit).collect());
    }
    match fusion(expr).filter(|_| fuses) {
        Some((operands, negated)) => (Recipe::Fma(negated), operands.map(visit).into()),
        None => (Recipe::Plain, args.iter().map(visit).collect()),
    }
}

/// The operands of a sum or difference as a fused multiply-add: with the left product if there is
/// one, else the right.
fn fusion(expr: &Expr) -> Option<([&Expr; 3], Option<usize>)> {
    let subtracts = expr.as_binary(BinOp::Sub);
    let (left, right) = subtracts.or(expr.as_binary(BinOp::Add))?;
    if !matches!(expr.ty(), Type::F32 | Type::F64) {
        return None;
    }
    if let Some((a, b)) = left.as_binary(BinOp::Mul) {
        return Some(([a, b, right], subtracts.map(|_| 2)));
    }
    right.as_binary(BinOp::Mul).map(|(a, b)| ([a, b, left], subtracts.map(|_| 0)))
}
