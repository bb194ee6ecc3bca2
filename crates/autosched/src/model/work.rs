//! What operations cost, in throughput and in latency.

use super::{Axes, NodeId, axes_in};
use oxyhalide_ir::{BinOp, ExprId, ExprMap, Ir, Op, Scalar, Source, UnOp};
use std::collections::BTreeMap;

/// For each vector that changes the width of its integers.
const WIDENING: f64 = 0.9;

/// Operations that are alike in what they depend on and in their width.
#[derive(Clone)]
pub(crate) struct Work {
    pub axes: Axes,
    pub bytes: f64,
    /// They read nothing, so they can leave the loops that they do not depend on.
    pub is_pure: bool,
    /// The cycles that they take for each vector, for each of its lanes, and as scalars.
    pub cycles: [f64; 3],
}

pub(super) fn is_dot_product(ir: &Ir, sum: ExprId) -> bool {
    let is_product = |&term: &ExprId| {
        let product = if ir.op(term) == Op::Cast { ir.args(term)[0] } else { term };
        let is_narrow = |e| Scalar::I16.range().contains(ir.range(e));
        ir.as_binary(product, BinOp::Mul).is_some_and(|(a, b)| is_narrow(a) && is_narrow(b))
    };
    ir.op(sum) == Op::Binary(BinOp::Add)
        && ir.scalar(sum).bytes() == 4
        && ir.args(sum).iter().any(is_product)
}

pub(super) fn work_in(ir: &Ir, roots: impl Iterator<Item = ExprId>) -> Vec<Work> {
    let mut groups: BTreeMap<(Axes, u32, bool), [f64; 3]> = BTreeMap::new();
    ir.visit(roots, |e| {
        let axes = axes_in(ir, e);
        if matches!(ir.op(e), Op::Call(..)) || axes == 0 {
            return false;
        }
        let mut cycles = cycles_of(ir, e);
        if matches!(ir.op(e), Op::Binary(_)) && width(ir, e) == 4 {
            // What was kept in 16 bits is widened here.
            let is_widened = |&&arg: &&ExprId| ir.reads(arg) && width(ir, arg) < 4;
            cycles[0] += WIDENING * ir.args(e).iter().filter(is_widened).count() as f64;
        }
        if cycles != [0.0; 3] {
            let bytes = ir.args(e).iter().chain([&e]).map(|&e| width(ir, e)).max().unwrap_or(1);
            let sum = groups.entry((axes, bytes, ir.is_pure(e))).or_default();
            *sum = [0, 1, 2].map(|at| sum[at] + cycles[at]);
        }
        true
    });
    let work = |((axes, bytes, is_pure), cycles): ((_, u32, _), _)| Work {
        axes,
        bytes: bytes.into(),
        is_pure,
        cycles,
    };
    groups.into_iter().map(work).collect()
}

/// Lowering does arithmetic on small integers in 16 bits, and on coordinates in 32.
fn width(ir: &Ir, e: ExprId) -> u32 {
    let is_small = || [Scalar::I16, Scalar::U16].iter().any(|ty| ty.range().contains(ir.range(e)));
    match ir.scalar(e) {
        _ if ir.as_bits(e).is_some() => 1,
        Scalar::Index => 4,
        Scalar::I32 | Scalar::U32 if !matches!(ir.op(e), Op::Call(..)) && is_small() => 2,
        ty => ty.bytes(),
    }
}

fn cycles_of(ir: &Ir, e: ExprId) -> [f64; 3] {
    let (args, ty) = (ir.args(e), ir.scalar(e));
    let divisor = args.get(1).and_then(|&b| ir.as_int(b));
    let both = |cycles: f64| [cycles, 0.0, cycles];
    match ir.op(e) {
        Op::Var(_) | Op::Likely | Op::Promise | Op::After | Op::Reinterpret => [0.0; 3],
        Op::Host(_) => [0.0, 20.0, 20.0],
        Op::Cast if ty.is_float() => both(0.5),
        Op::Cast if ir.scalar(args[0]).is_float() => both(1.0),
        Op::Cast if width(ir, e) == width(ir, args[0]) => [0.0; 3],
        Op::Cast => [WIDENING, 0.0, 0.1],
        Op::Binary(BinOp::Div) if ty.is_float() => both(3.5),
        Op::Unary(UnOp::Sqrt) => both(5.0),
        Op::Binary(BinOp::Div | BinOp::Mod) => match divisor {
            Some(k) if k.count_ones() == 1 => both(0.3),
            Some(_) => [if ty.bytes() > 2 { 2.5 } else { 0.8 }, 0.0, 1.5],
            None => [0.0, 3.0, 4.0],
        },
        Op::Binary(BinOp::Mul) if ty.is_integer() && ty.bytes() != 2 => [1.0, 0.0, 0.7],
        Op::Fma | Op::Binary(BinOp::Mul) | Op::Select => both(0.5),
        Op::Unary(UnOp::Popcount | UnOp::LeadingZeros | UnOp::TrailingZeros) => [2.5, 0.0, 0.5],
        _ => both(0.3),
    }
}

/// The latency from a load of `node` to `e`, if `e` waits for one.
pub(super) fn chain(
    ir: &Ir,
    node: NodeId,
    e: ExprId,
    known: &mut ExprMap<Option<f64>>,
) -> Option<f64> {
    if let Op::Call(Source::Func(source), _) = ir.op(e) {
        return (source.index() == node).then_some(0.0);
    }
    if let Some(&cycles) = known.get(&e) {
        return cycles;
    }
    let start = ir.args(e).iter().filter_map(|&arg| chain(ir, node, arg, known)).reduce(f64::max);
    let own = match ir.op(e) {
        Op::Binary(BinOp::Div | BinOp::Mod) | Op::Unary(UnOp::Sqrt) => 12.0,
        Op::Binary(BinOp::Min | BinOp::Max) if ir.scalar(e).is_float() => 3.0,
        Op::Select => 1.5,
        Op::Binary(BinOp::Mul) => 3.5,
        _ if ir.scalar(e).is_float() => 4.0,
        _ => 1.0,
    };
    *known.entry(e).or_insert(start.map(|start| start + own))
}
