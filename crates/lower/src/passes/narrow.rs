//! Does vector arithmetic on small integers in 16 bits, where a register holds twice as many.
//!
//! Only whole trees are narrowed, whose leaves were widened from 16 bits or fewer, so no new
//! conversion is needed. Runs after vectorising.

use oxyhalide_ir::{BinOp, ExprId, ExprMap, Ir, Op, Scalar, Stmt, UnOp};

/// Fewer operations than this do not pay for widening their result.
const WORTH_WIDENING: u32 = 5;

pub(crate) fn narrow(ir: &mut Ir, stmt: Stmt) -> Stmt {
    let mut narrower = Narrower::default();
    stmt.map_exprs(ir, &mut |ir, e| narrower.expr(ir, e))
}

#[derive(Default)]
struct Narrower {
    done: ExprMap,
    low_bits: ExprMap<Option<ExprId>>,
}

fn is_wide(ir: &Ir, e: ExprId) -> bool {
    ir.ty(e).is_vector() && ir.scalar(e).is_integer() && ir.scalar(e).bits() > 16
}

/// The 16-bit type that holds all of these.
fn holder(ir: &Ir, values: &[ExprId]) -> Option<Scalar> {
    let holds = |ty: &Scalar| values.iter().all(|&e| ty.range().contains(ir.range(e)));
    [Scalar::U16, Scalar::I16].into_iter().find(holds)
}

/// The cost of a tree's wide operations, counted until it reaches `enough`.
fn wide_work(ir: &Ir, e: ExprId, enough: u32) -> u32 {
    match ir.op(e) {
        _ if !is_wide(ir, e) || enough == 0 => 0,
        Op::Binary(BinOp::Div | BinOp::Mod) => enough,
        Op::Binary(_) | Op::Select | Op::Unary(_) => ir
            .args(e)
            .iter()
            .fold(1, |work, &arg| work + wide_work(ir, arg, enough.saturating_sub(work))),
        _ => 0,
    }
}

/// Bytes times a scalar, only to be widened: loading them wide takes fewer shuffles.
fn widened_product(ir: &mut Ir, cast: ExprId) -> Option<ExprId> {
    let (product, ty) = (ir.args(cast)[0], ir.scalar(cast));
    let (a, b) = ir.as_binary(product, BinOp::Mul).filter(|_| ir.scalar(product).bits() == 16)?;
    let is_loaded = |e: ExprId| {
        ir.op(e) == Op::Cast
            && matches!(ir.op(ir.args(e)[0]), Op::Load(_))
            && ir.scalar(ir.args(e)[0]) == Scalar::U8
    };
    let is_exact = ir.scalar(product).range().contains(ir.range(a).times(ir.range(b)));
    let has_shape =
        [(a, b), (b, a)].iter().any(|&(a, b)| is_loaded(a) && ir.op(b) == Op::Broadcast);
    (has_shape && is_exact && ty == Scalar::I32).then(|| {
        let (a, b) = (ir.cast(ty, a), ir.cast(ty, b));
        ir.mul(a, b)
    })
}

impl Narrower {
    fn expr(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        // The terms of a horizontal sum have dot-product instructions to go to.
        if !ir.reads(e) || matches!(ir.op(e), Op::Reduce(_)) {
            return e;
        }
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let result =
            self.narrowed(ir, e).unwrap_or_else(|| ir.map_args(e, |ir, arg| self.expr(ir, arg)));
        self.done.insert(e, result);
        result
    }

    fn narrowed(&mut self, ir: &mut Ir, e: ExprId) -> Option<ExprId> {
        let node = ir.node(e).clone();
        let ty = node
            .args
            .first()
            .filter(|&&first| is_wide(ir, first) || is_wide(ir, e))
            .map(|_| node.ty.scalar)?;
        let value = match node.op {
            Op::Cast if ty.is_integer() && ty.bits() <= 16 => self.low_bits(ir, node.args[0])?,
            Op::Binary(op) if op.is_comparison() => return self.exactly(ir, op, &node.args),
            Op::Cast => return widened_product(ir, e),
            Op::Binary(_) | Op::Select | Op::Unary(_)
                if wide_work(ir, e, WORTH_WIDENING) >= WORTH_WIDENING =>
            {
                let (holder, low) = (holder(ir, &[e])?, self.low_bits(ir, e)?);
                ir.cast(holder, low)
            }
            _ => return None,
        };
        Some(ir.cast(ty, value))
    }

    /// An operation that needs the whole of its operands, if they are small.
    fn exactly(&mut self, ir: &mut Ir, op: BinOp, args: &[ExprId]) -> Option<ExprId> {
        let (ty, a, b) =
            (holder(ir, args)?, self.low_bits(ir, args[0])?, self.low_bits(ir, args[1])?);
        let (a, b) = (ir.cast(ty, a), ir.cast(ty, b));
        Some(ir.binary(op, a, b))
    }

    /// A wide integer's low bits, as `U16`.
    fn low_bits(&mut self, ir: &mut Ir, e: ExprId) -> Option<ExprId> {
        if let Some(&known) = self.low_bits.get(&e) {
            return known;
        }
        let low = self.find_low_bits(ir, e).map(|low| ir.cast(Scalar::U16, low));
        self.low_bits.insert(e, low);
        low
    }

    fn find_low_bits(&mut self, ir: &mut Ir, e: ExprId) -> Option<ExprId> {
        use BinOp::*;
        let node = ir.node(e).clone();
        let args = &node.args;
        let is_short_shift = || ir.range(args[1]).lo >= 0 && ir.range(args[1]).hi < 16;
        Some(match node.op {
            _ if node.ty.scalar.is_float() => return None,
            _ if !is_wide(ir, e) => self.expr(ir, e),
            Op::Const(_) | Op::Broadcast => e,
            Op::Cast => self.low_bits(ir, args[0])?,
            Op::Binary(Shl | Shr) if !is_short_shift() => return None,
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor | Shl)) => {
                let (a, b) = (self.low_bits(ir, args[0])?, self.low_bits(ir, args[1])?);
                ir.binary(op, a, b)
            }
            Op::Binary(op @ (Div | Mod | Shr | Min | Max)) => self.exactly(ir, op, args)?,
            Op::Unary(UnOp::Abs) => {
                let (ty, low) = (holder(ir, args)?, self.low_bits(ir, args[0])?);
                let low = ir.cast(ty, low);
                if ty.is_signed() { ir.unary(UnOp::Abs, low) } else { low }
            }
            Op::Select => {
                let (then, otherwise) = (self.low_bits(ir, args[1])?, self.low_bits(ir, args[2])?);
                let condition = self.expr(ir, args[0]);
                ir.select(condition, then, otherwise)
            }
            _ => return None,
        })
    }
}
