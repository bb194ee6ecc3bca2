//! Writes a plan as an algorithm, with a function for each step.
//!
//! The compiler fuses a multiplication with an addition only within one definition, so each
//! operation rounds as it would alone.

use super::cache::Definition;
use super::grain::Grain;
use super::rows::{Pass, Rows};
use super::{Body, Order, PARTIALS, Pace, Structure, schedule};
use crate::arrays::formula::{MAX_EXTENT, Scope, Term};
use crate::arrays::op::{Fold, Op};
use crate::arrays::plan::{Action, Step};
use crate::arrays::{Binary, DType};
use oxyhalide::{Dimension, Expr, Func, ImageParam, Param, RDom, RVar, Target, Type, Var};
use oxyhalide::{func, i64, undef};

/// The parts of an algorithm that a schedule needs.
pub(super) struct Algorithm<'a> {
    pub structure: &'a Structure,
    pub at: Vec<Var>,
    pub out: Func,
    /// One for each step.
    pub funcs: Vec<Func>,
    /// Of each step that loads, along dimensions 0 and 1.
    pub paces: Vec<Option<[Pace; 2]>>,
    pub passes: Vec<Pass>,
    pub scan: Option<RVar>,
    pub grain: Grain<Param>,
}

fn declare(dimension: Dimension, pace: Option<&Pace>, dtype: DType) {
    dimension.set_min(0);
    match pace {
        Some(Pace::Unit) => dimension.set_stride(dtype.parts()),
        _ => dimension.set_any_stride(),
    };
}

fn load(dtype: DType, paces: [Pace; 2], at: &[Var], inputs: &mut Vec<ImageParam>) -> Expr {
    let image = ImageParam::new("source", dtype.ty(), at.len());
    let coordinate = |(dim, &var): (usize, &Var)| {
        declare(image.dim(dim), paces.get(dim), dtype);
        if paces.get(dim) == Some(&Pace::Still) { Expr::from(0) } else { var.into() }
    };
    let value = image.at(at.iter().enumerate().map(coordinate).collect::<Vec<_>>());
    inputs.push(image);
    value
}

fn param(ty: Type, params: &mut Vec<Param>) -> Expr {
    params.push(Param::new("constant", ty));
    params[params.len() - 1].clone().into()
}

/// For each step, how many reductions must run one after another before it.
pub(super) fn depths(steps: &[Step]) -> Vec<usize> {
    let mut depths = Vec::new();
    for step in steps {
        let deepest = step.operands().iter().map(|&operand| depths[usize::from(operand)]).max();
        depths.push(deepest.unwrap_or(0) + usize::from(step.is_fold()));
    }
    depths
}

pub(super) fn define(structure: &Structure, target: &Target) -> Definition {
    let Structure { body, order, rank, ref steps, ref results, .. } = *structure;
    let at: Vec<Var> = (0..rank).map(|dim| Var::new(&format!("d{dim}"))).collect();
    let sizes = ["length", "interleaved", "vectors", "pieces", "rows"]
        .map(|name| Param::new(name, Type::I32));
    let mut params = sizes.to_vec();
    let [length, interleaved, vectors, pieces, rows] = sizes;
    [&length, &vectors, &pieces, &rows].iter().for_each(|size| _ = size.set_range(1, MAX_EXTENT));
    interleaved.set_range(0, MAX_EXTENT / PARTIALS as usize);
    let grain = Grain { vectors, pieces, rows };
    let (mut inputs, mut position_params, mut paces) = (Vec::new(), Vec::new(), Vec::new());

    let funcs: Vec<Func> = steps.iter().map(|_| Func::new("step")).collect();
    let mut sources = structure.paces.iter().copied();
    for (&Step { dtype, action }, func) in steps.iter().zip(&funcs) {
        let own =
            matches!(action, Action::Load | Action::Position).then(|| sources.next()).flatten();
        paces.push(own.filter(|_| action == Action::Load));
        let parts = 0..dtype.parts();
        let parts: Vec<Expr> = match (action, own) {
            (Action::Load, Some(own)) => {
                parts.map(|_| load(dtype, own, &at, &mut inputs)).collect()
            }
            (Action::Constant, _) => parts.map(|_| param(dtype.ty(), &mut params)).collect(),
            (Action::Position, _) => {
                let mut next = || param(Type::I64, &mut position_params);
                vec![at.iter().fold(next(), |position, &var| position + i64(var) * next())]
            }
            _ => continue,
        };
        func.define(&at, parts);
    }
    params.extend(position_params);

    let term = |step: &u16| {
        let step = usize::from(*step);
        Term { dtype: steps[step].dtype, parts: funcs[step].values_at(&at) }
    };
    let interleaved = (order != Order::AcrossShort).then_some(&interleaved);
    let rows = Rows { steps, funcs: &funcs, at: &at, length: &length, interleaved };
    let (depths, mut passes) = (depths(steps), Vec::new());
    for depth in 0..=depths.iter().copied().max().unwrap_or(0) {
        let own = (0..steps.len()).filter(|&step| depths[step] == depth);
        passes.extend(rows.reduce(own.clone()));
        for step in own {
            if let Action::Map(formula, ..) = steps[step].action {
                let operands: Vec<Term> = steps[step].operands().iter().map(term).collect();
                funcs[step]
                    .define(&at, Scope(&at).apply(formula, steps[step].dtype, &operands).parts);
            }
        }
    }

    let skipped = usize::from(body == Body::Fold);
    let (out, scan) = match body {
        Body::Map => (func("out", &at, term(&results[0]).parts), None),
        Body::Fold => {
            let row = point(0, &at);
            let values = results.iter().flat_map(|&step| funcs[usize::from(step)].values_at(&row));
            (func("out", &at[1..], values.collect::<Vec<_>>()), None)
        }
        Body::Scan(fold) => {
            let step = usize::from(results[0]);
            let (out, along) = scan(fold, steps[step].dtype, &funcs[step], &at, &length);
            (out, Some(along))
        }
    };
    let stored = sources.next().expect("the destinations come last");
    let dtypes = results.iter().map(|&step| steps[usize::from(step)].dtype);
    let dtypes = dtypes.flat_map(|dtype| std::iter::repeat_n(dtype, dtype.parts()));
    for (buffer, dtype) in out.output_buffers().iter().zip(dtypes) {
        (skipped..rank).for_each(|dim| declare(buffer.dim(dim - skipped), stored.get(dim), dtype));
    }
    let algorithm = Algorithm { structure, at, out, funcs, paces, passes, scan, grain };
    schedule::schedule(&algorithm, target);
    Definition { out: algorithm.out, inputs, params }
}

/// The point that is this far along the present row.
pub(super) fn point(along: impl Into<Expr>, at: &[Var]) -> Vec<Expr> {
    [along.into()].into_iter().chain(at[1..].iter().map(|&var| var.into())).collect()
}

fn scan(fold: Fold, dtype: DType, source: &Func, at: &[Var], length: &Param) -> (Func, RVar) {
    let out = func("out", at, vec![undef(dtype.ty()); dtype.parts()]);
    out.assign(point(0, at), source.values_at(point(0, at)));
    let along = RDom::new("along", [(1, length - 1)]).x();
    let terms = [out.values_at(point(&along - 1, at)), source.values_at(point(&along, at))];
    let op = Op::Binary(if fold == Fold::Product { Binary::Multiply } else { Binary::Add });
    let next = Scope(at).operation(op, dtype, &terms.map(|parts| Term { dtype, parts }));
    out.assign(point(&along, at), next.parts);
    (out, along)
}
