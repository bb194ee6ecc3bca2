//! The chain rule within one definition.

use crate::expr::{BinOp, Kind, MathOp, UnOp, Uses, walk};
use crate::{Expr, cast, cos, cosh, eq, exp, gt, log, lt, pow, select, sin, sinh, sqrt};
use rustc_hash::FxHashMap;
use std::f64::consts::FRAC_2_SQRT_PI;

/// Whether a derivative can flow into the value.
pub(super) fn is_active(expr: &Expr) -> bool {
    expr.ty().is_float() && expr.uses(Uses::FUNC | Uses::IMAGE | Uses::ARGUMENT)
}

/// Part of an adjoint, which counts only where `chosen` holds. Keeping that apart, rather than
/// multiplying by zero, stops a NaN in an operand that was not chosen from reaching the result.
#[derive(Clone)]
struct Flow {
    chosen: Option<Expr>,
    value: Expr,
}

impl Flow {
    fn settled(self) -> Expr {
        self.chosen.map_or(self.value.clone(), |chosen| select(chosen, self.value, 0))
    }

    fn only_if(&self, condition: Expr) -> Flow {
        let chosen = self.chosen.as_ref().map_or(condition.clone(), |chosen| chosen & condition);
        Flow { chosen: Some(chosen), ..self.clone() }
    }

    fn plus(self, other: Flow) -> Flow {
        let both = self.chosen.as_ref().zip(other.chosen.as_ref());
        if both.is_some_and(|(a, b)| a.id() == b.id()) {
            return Flow { value: self.value + other.value, ..self };
        }
        Flow { chosen: both.map(|(a, b)| a | b), value: self.settled() + other.settled() }
    }
}

/// Combines neighbours, then those results, so that a long list makes a shallow expression.
pub(super) fn in_pairs<T>(mut items: Vec<T>, combine: impl Fn(T, T) -> T) -> Option<T> {
    while items.len() > 1 {
        let mut rest = std::mem::take(&mut items).into_iter();
        while let Some(first) = rest.next() {
            items.push(rest.by_ref().take(1).fold(first, &combine));
        }
    }
    items.pop()
}

/// From values with their adjoints to the calls, parameters and extern calls that they read, each
/// once with its own.
pub(super) fn backwards(seeds: Vec<(Expr, Expr)>) -> Vec<(Expr, Expr)> {
    let mut flows: FxHashMap<usize, Vec<Flow>> = FxHashMap::default();
    for (value, adjoint) in &seeds {
        flows.entry(value.id()).or_default().push(Flow { chosen: None, value: adjoint.clone() });
    }
    let mut reads: Vec<(Expr, Vec<Expr>)> = Vec::new();
    let mut lookalikes: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for expr in walk::post_order_where(seeds.iter().map(|seed| &seed.0), is_active).iter().rev() {
        let Some(flow) = flows.remove(&expr.id()).and_then(|all| in_pairs(all, Flow::plus)) else {
            continue;
        };
        if matches!(expr.kind(), Kind::Call(..) | Kind::Param(_) | Kind::Host(_)) {
            let similar = lookalikes.entry(expr.to_string()).or_default();
            match similar.iter().find(|&&index| reads[index].0.same_as(expr)) {
                Some(&index) => reads[index].1.push(flow.settled()),
                None => {
                    similar.push(reads.len());
                    reads.push(((*expr).clone(), vec![flow.settled()]));
                }
            }
            continue;
        }
        for (operand, flow) in expr.args().iter().zip(to_operands(expr, flow)) {
            flows.entry(operand.id()).or_default().push(flow);
        }
    }
    let total = |(read, parts)| Some((read, in_pairs(parts, |a: Expr, b| a + b)?));
    reads.into_iter().rev().filter_map(total).collect()
}

/// What each operand gets of a node's adjoint. That of one that is not active is never used.
fn to_operands(expr: &Expr, flow: Flow) -> Vec<Flow> {
    let (args, d) = (expr.args(), &flow.value);
    let either = |first: Expr| vec![flow.only_if(first.clone()), flow.only_if(!first)];
    let values = match (expr.kind(), args) {
        (Kind::Select, [condition, ..]) => {
            return [vec![flow.clone()], either(condition.clone())].concat();
        }
        (Kind::Binary(BinOp::Min), [a, b]) => return either(lt(a, b)),
        (Kind::Binary(BinOp::Max), [a, b]) => return either(gt(a, b)),
        (Kind::Likely | Kind::Strict | Kind::MemoizeTag, _) => vec![d.clone()],
        (Kind::After | Kind::Binary(BinOp::Add), _) => vec![d.clone(), d.clone()],
        (Kind::Binary(BinOp::Sub), _) => vec![d.clone(), -d],
        (Kind::Binary(BinOp::Mul), [a, b]) => vec![d * b, d * a],
        (Kind::Binary(BinOp::Div), [_, b]) => vec![d / b, -(d * expr) / b],
        (Kind::Fma, [a, b, _]) => vec![d * b, d * a, d.clone()],
        (Kind::Unary(UnOp::Neg), _) => vec![-d],
        (Kind::Unary(UnOp::Abs), [a]) => vec![select(gt(a, 0), d, select(lt(a, 0), -d, 0))],
        (Kind::Unary(UnOp::Sqrt), _) => vec![d * 0.5 / expr],
        (Kind::Cast, [a]) => vec![cast(a.ty(), d)],
        (Kind::Math(op), _) => slopes(*op, expr).into_iter().map(|slope| d * slope).collect(),
        _ => Vec::new(),
    };
    values.into_iter().map(|value| Flow { value, chosen: flow.chosen.clone() }).collect()
}

/// The derivatives of a maths function by its operands. A `fast_` one has those of the exact one.
fn slopes(op: MathOp, result: &Expr) -> Vec<Expr> {
    use MathOp::*;
    let (a, b) = (&result.args()[0], &result.args()[result.args().len() - 1]);
    vec![match op {
        Pow | FastPow => {
            let by_base = select(eq(b, 0), 0, b * pow(a, b - 1));
            return vec![by_base, select(eq(a, 0), 0, result * log(a))];
        }
        Atan2 => return [b.clone(), -a].map(|side| side / (a * a + b * b)).into(),
        Hypot => return vec![a / result, b / result],
        Exp | FastExp => result.clone(),
        Log | FastLog => 1 / a,
        Sin | FastSin => cos(a),
        Cos | FastCos => -sin(a),
        Tan => 1 + result * result,
        Asin => 1 / sqrt((1 - a) * (1 + a)),
        Acos => -1 / sqrt((1 - a) * (1 + a)),
        Atan => 1 / (1 + a * a),
        Sinh => cosh(a),
        Cosh => sinh(a),
        Tanh => (1 - result) * (1 + result),
        Asinh => 1 / sqrt(a * a + 1),
        Acosh => 1 / sqrt((a - 1) * (a + 1)),
        Atanh => 1 / ((1 - a) * (1 + a)),
        Erf => exp(-(a * a)) * FRAC_2_SQRT_PI,
        FastInverse => -(result * result),
        FastInverseSqrt => -0.5 * result / a,
    }]
}
