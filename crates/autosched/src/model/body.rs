//! The work in one iteration of a stage, counted once for each way of unrolling that simplifies it.

use super::access::{Site, classes};
use super::form::Estimator;
use super::work::{Work, chain, is_dot_product, work_in};
use super::{Access, Axes, Graph, NodeId, Role, Sizes, Span, Stage, axes_in, has};
use oxyhalide_ir::{BinOp, ExprId, ExprMap, Op, Scalar, Source, Substitution, VarId};
use smallvec::smallvec;

/// The most operations that unrolling may make of one stage.
pub(super) const MAX_UNROLLED: usize = 4000;
/// An axis this short is unrolled whole, as the channels of a pixel are.
const CHANNELS: f64 = 4.0;
const MAX_PERIOD: i64 = 8;
const MAX_COPIES: u32 = 16;

#[derive(Clone)]
pub(crate) struct Body {
    /// For each axis, how many of its points are written out. The axis then counts groups of them.
    pub copies: Sizes,
    /// The axes that are written out in aligned groups. The others with copies are so whole.
    pub periodic: Axes,
    pub work: Vec<Work>,
    pub loads: Vec<Access>,
    pub stores: Vec<Access>,
    /// The cycles from reading the function's old value to having the new one.
    pub chain: f64,
    /// The new value is the old one and a term, combined by one operation.
    pub is_plain_fold: bool,
    /// That term is a product of 16-bit integers, which processors multiply and add in pairs.
    pub is_dot_product: bool,
    /// The axes that a predicate depends on, unless the interior of a loop can do without it.
    pub gated: Axes,
    pub size: usize,
    /// The least and greatest size of the elements that it works on.
    pub bytes: (u32, u32),
}

impl Graph<'_> {
    /// The body as it is, and then unrolled where that settles its choices and divisions.
    pub(super) fn bodies(&mut self, node: NodeId, stage: &Stage, whole: &[Span]) -> Vec<Body> {
        let plain: Sizes = smallvec![1; whole.len()];
        let first = self.body(node, stage, whole, plain.clone(), 0);
        let (periods, compared) = self.patterns(stage, whole.len());
        let mut short = plain.clone();
        for axis in stage.free().filter(|&axis| stage.axis(axis).is_fixed) {
            let (extent, most) =
                (whole[axis].extent(), CHANNELS * f64::from(1 + has(compared, axis) as u8));
            if extent <= most && short.iter().product::<u32>() * extent as u32 <= MAX_COPIES {
                short[axis] = extent as u32;
            }
        }
        let mut plans = vec![(plain.clone(), 0)];
        plans.extend((short != plain).then(|| (short.clone(), 0)));
        let alignable =
            |&axis: &usize| short[axis] == 1 && self.can_align(node, axis, periods[axis]);
        for axis in stage.free().filter(alignable).take(2) {
            for (mut copies, periodic) in plans.clone() {
                copies[axis] = periods[axis];
                plans.push((copies, periodic | 1 << axis));
            }
        }
        let size = first.size;
        let fits = |plan: &(Sizes, Axes)| {
            let copies = plan.0.iter().product::<u32>();
            !stage.stops && copies <= MAX_COPIES && copies as usize * size <= MAX_UNROLLED
        };
        let others = plans.into_iter().skip(1).filter(fits);
        let others =
            others.map(|(copies, periodic)| self.body(node, stage, whole, copies, periodic));
        [first].into_iter().chain(others).collect()
    }

    /// For each axis, a small number that it is divided by, or 1; and the axes that are compared.
    fn patterns(&self, stage: &Stage, axes: usize) -> (Sizes, Axes) {
        let (ir, mut periods, mut compared): (_, Sizes, _) = (&self.ir, smallvec![1; axes], 0);
        ir.visit(stage.exprs(), |e| {
            if let (Op::Binary(op), &[a, b]) = (ir.op(e), ir.args(e))
                && ir.scalar(a) == Scalar::Index
                && ir.is_pure(a)
            {
                let used = axes_in(ir, a);
                compared |= if op.is_comparison() { used } else { 0 };
                if let (BinOp::Div | BinOp::Mod, Some(k @ 2..=MAX_PERIOD)) = (op, ir.as_i64(b))
                    && used.count_ones() == 1
                {
                    let period = &mut periods[used.trailing_zeros() as usize];
                    *period = if *period == 1 { k as u32 } else { (*period).min(k as u32) };
                }
            }
            true
        });
        (periods, compared)
    }

    /// Whether the region can be made of whole periods, at no cost at the typical size.
    fn can_align(&self, node: NodeId, axis: usize, period: u32) -> bool {
        let node = &self.nodes[node];
        let (Some(dim), Some(span), 2..) = (node.dims.get(axis), node.whole.get(axis), period)
        else {
            return false;
        };
        let is_aligned = [span.lo, span.extent()].iter().all(|n| n % f64::from(period) == 0.0);
        match dim.alignment {
            _ if dim.is_capped && !dim.is_fixed => false,
            _ if span.extent() < f64::from(4 * period) || !node.is_pure_in_all_stages(axis) => {
                false
            }
            Some(alignment) => alignment % period == 0,
            None if dim.bound.is_some() => is_aligned && dim.is_fixed && node.role == Role::Output,
            None => !dim.is_rigid && (is_aligned || !dim.is_tight && node.role != Role::Output),
        }
    }

    fn body(
        &mut self,
        node: NodeId,
        stage: &Stage,
        whole: &[Span],
        copies: Sizes,
        periodic: Axes,
    ) -> Body {
        let (ir, mut whole) = (&mut self.ir, whole.to_vec());
        let mut instances: Vec<Vec<ExprId>> = vec![stage.exprs().collect()];
        for (axis, &count) in copies.iter().enumerate().filter(|copies| *copies.1 > 1) {
            let var = VarId(axis as u32);
            let start = match has(periodic, axis) {
                true => ir.scale(ir.var(var), count.into()),
                false => ir.index(whole[axis].lo as i64),
            };
            whole[axis] = whole[axis].map(|end| (end / f64::from(count)).floor());
            let mut unrolled = Vec::new();
            for copy in 0..count {
                let at = ir.offset(start, copy.into());
                let mut substitution = Substitution::new(ir, [(var, at)]);
                for exprs in &instances {
                    unrolled.push(exprs.iter().map(|&e| substitution.apply(ir, e)).collect());
                }
            }
            instances = unrolled;
        }

        let (ir, rank, count) = (&self.ir, stage.args.len(), stage.values.len());
        let mut estimator = Estimator::new(ir, &self.typical, &self.values, &whole);
        let all = || instances.iter().flatten().copied();
        let site = |call| match ir.op(call) {
            Op::Call(Source::Func(source), element) => Some(Site {
                source: source.index(),
                element,
                bytes: ir.scalar(call).bytes(),
                args: ir.args(call),
            }),
            _ => None,
        };
        let loads: Vec<Site> = ir.reads_in(all()).into_iter().filter_map(site).collect();
        let mut stores = Vec::new();
        for exprs in &instances {
            for (&value, element) in exprs[rank..rank + count].iter().zip(0..) {
                stores.push(Site {
                    source: node,
                    element,
                    bytes: ir.scalar(value).bytes(),
                    args: &exprs[..rank],
                });
            }
        }
        // Regular coordinates become addresses, which cost next to nothing.
        let coordinates = loads.iter().chain(&stores).flat_map(|site| site.args).copied();
        let irregular: Vec<_> =
            coordinates.filter(|&arg| estimator.form(arg).irregular != 0).collect();
        let values = instances.iter().flat_map(|exprs| &exprs[rank..]).copied();
        let work = work_in(ir, values.chain(irregular));
        let sizes = loads
            .iter()
            .chain(&stores)
            .filter(|site| site.args.iter().any(|&arg| axes_in(ir, arg) != 0));
        let sizes = sizes
            .map(|site| site.bytes)
            .chain(work.iter().filter(|w| !w.is_pure).map(|w| w.bytes as u32));
        let is_old = |e: &ExprId| {
            site(*e).is_some_and(|site| site.source == node && site.args == stage.args)
        };
        let (mut chains, gates) =
            (ExprMap::default(), stage.gates.iter().filter(|&&gate| ir.op(gate) != Op::Likely));
        Body {
            copies,
            periodic,
            bytes: (sizes.clone().min().unwrap_or(4), sizes.max().unwrap_or(4)),
            loads: classes(ir, &mut estimator, &loads),
            stores: classes(ir, &mut estimator, &stores),
            work,
            chain: stage
                .values
                .iter()
                .filter_map(|&e| chain(ir, node, e, &mut chains))
                .fold(0.0, f64::max),
            is_plain_fold: matches!(stage.values[..], [e] if matches!(ir.op(e), Op::Binary(op) if op != BinOp::Sub) && ir.args(e).iter().any(is_old)),
            is_dot_product: matches!(stage.values[..], [e] if is_dot_product(ir, e)),
            gated: gates.fold(0, |axes, &gate| axes | axes_in(ir, gate)),
            size: ir.size(all()),
        }
    }
}
