//! The steady state of a leaf: what it becomes once each boundary condition and guard takes its
//! usual side, and when that is so.

use oxyhalide_ir::interval::{Interval, Intervals};
use oxyhalide_ir::{BinOp, ExprId, ExprMap, Ir, Linear, LoopKind, Op, Scalar, Stmt, UnOp, VarId};
use std::collections::BTreeMap;

/// An unmarked limit this near the start, as in `min(c, 2)`, is no boundary of an image.
const NEAR: i128 = 16;

pub(super) struct Steady {
    pub body: Stmt,
    /// The loop's variable is at or past each start, and before each end.
    pub starts: Vec<ExprId>,
    pub ends: Vec<ExprId>,
    /// These do not depend on the loop.
    pub conditions: Vec<ExprId>,
    /// Whether it saves enough to be worth a copy of the code.
    pub pays: bool,
}

/// `along` is the loop around `leaf` that is to be split. Nothing if the leaf would not change.
pub(super) fn steady_state(
    ir: &mut Ir,
    leaf: &Stmt,
    along: Option<VarId>,
    outer_lanes: &[(VarId, Interval)],
) -> Option<Steady> {
    let mut ranging: BTreeMap<VarId, Interval> = outer_lanes.iter().copied().collect();
    let mut lanes: Vec<VarId> = ranging.keys().copied().collect();
    leaf.visit(&mut |stmt| {
        let Stmt::For(l) = stmt else { return };
        let own = Interval { lo: l.start, hi: ir.offset(l.end, -1) };
        ranging.entry(l.var).and_modify(|all| *all = all.union(ir, own)).or_insert(own);
        if l.kind == LoopKind::Vectorized && !lanes.contains(&l.var) {
            lanes.push(l.var);
        }
    });
    let inner: Vec<VarId> = ranging.keys().copied().collect();
    let varying = inner.iter().copied().chain(along).collect();
    let intervals = Intervals::eliminating(ir, ranging);
    let (done, plain, limits, conditions) = Default::default();
    let mut finder = Finder {
        along,
        inner,
        lanes,
        varying,
        intervals,
        done,
        plain,
        limits,
        conditions,
        changed: false,
        pays: false,
    };
    let body = finder.stmt(ir, leaf.clone());
    finder.changed.then(|| finder.finish(ir, body))
}

struct Finder {
    along: Option<VarId>,
    /// The loops inside the leaf, and the vector loops around it.
    inner: Vec<VarId>,
    lanes: Vec<VarId>,
    varying: Vec<VarId>,
    intervals: Intervals,
    done: ExprMap,
    plain: ExprMap,
    /// Forms that must be at most 0, with the greatest constant seen for each set of terms.
    limits: BTreeMap<Vec<(ExprId, i128)>, i128>,
    conditions: Vec<ExprId>,
    changed: bool,
    pays: bool,
}

impl Finder {
    fn stmt(&mut self, ir: &mut Ir, mut stmt: Stmt) -> Stmt {
        stmt.map_own_exprs(|e| self.expr(ir, e));
        if let Stmt::If { condition, .. } = &mut stmt
            && ir.op(*condition) == Op::Likely
        {
            let rest = self.settle(ir, *condition, true);
            self.pays |= rest != *condition;
            *condition = rest;
        }
        stmt.map_children(ir, |ir, child| self.stmt(ir, child))
    }

    fn expr(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let mut result = e;
        if ir.depends_on_any(e, &self.varying) {
            let node = ir.node(e).clone();
            let args: Vec<ExprId> = node.args.iter().map(|&arg| self.expr(ir, arg)).collect();
            let simpler = match node.op {
                Op::Binary(op @ (BinOp::Min | BinOp::Max)) if node.ty.scalar == Scalar::Index => {
                    self.extremum(ir, op, &args)
                }
                Op::Select => self.select(ir, &args),
                _ => None,
            };
            result = simpler.unwrap_or_else(|| {
                if *args == *node.args { e } else { ir.make(node.op, node.ty, &args) }
            });
        }
        self.done.insert(e, result);
        result
    }

    /// The operand that moves is the usual one, unless another is marked.
    fn extremum(&mut self, ir: &mut Ir, op: BinOp, args: &[ExprId]) -> Option<ExprId> {
        let moving: Vec<ExprId> =
            args.iter().copied().filter(|&arg| ir.depends_on_any(arg, &self.varying)).collect();
        let marked = moving.iter().copied().find(|&arg| ir.is_likely(arg));
        let usual = marked.or((moving.len() == 1).then(|| moving[0]))?;
        let in_lanes = ir.depends_on_any(usual, &self.lanes);
        if marked.is_none() && !in_lanes && ir.depends_on_any(usual, &self.inner) {
            return None;
        }
        let mut forms = Vec::new();
        for &other in args.iter().filter(|&&other| other != usual) {
            let [a, b] = [usual, other].map(|e| ir.strip(Op::Likely, e, &mut self.plain));
            let form = if op == BinOp::Min { ir.difference(a, b) } else { ir.difference(b, a) };
            if marked.is_none()
                && op == BinOp::Min
                && ir.as_bits(b).is_some()
                && form.constant >= -NEAR
            {
                return None;
            }
            forms.push(self.sufficient(ir, form)?);
        }
        forms.into_iter().for_each(|form| self.assume(form));
        self.pays |= in_lanes || marked.is_some();
        Some(usual)
    }

    fn select(&mut self, ir: &mut Ir, args: &[ExprId]) -> Option<ExprId> {
        let usual = match [args[0], args[1], args[2]].map(|e| ir.is_likely(e)) {
            [true, ..] => ir.op(args[0]) != Op::Unary(UnOp::Not),
            [false, true, false] => true,
            [false, false, true] => false,
            _ => return None,
        };
        let rest = self.settle(ir, args[0], usual);
        self.pays |= rest != args[0] && ir.depends_on_any(args[0], &self.varying);
        (rest != args[0]).then(|| ir.select(rest, args[1], args[2]))
    }

    /// What is left of a condition once as much of it as possible is assumed to be `truth`.
    fn settle(&mut self, ir: &mut Ir, condition: ExprId, truth: bool) -> ExprId {
        let join = if truth { BinOp::And } else { BinOp::Or };
        let settled = match ir.op(condition) {
            Op::Const(_) => false,
            Op::Likely => return ir.map_args(condition, |ir, e| self.settle(ir, e, truth)),
            Op::Unary(UnOp::Not) => {
                return ir.map_args(condition, |ir, e| self.settle(ir, e, !truth));
            }
            Op::Binary(op) if op == join => {
                let terms = ir.operands_of(join, condition);
                let rest: Vec<ExprId> =
                    terms.iter().map(|&term| self.settle(ir, term, truth)).collect();
                let joined =
                    (rest != terms).then(|| rest.into_iter().reduce(|a, b| ir.binary(join, a, b)));
                return joined.flatten().unwrap_or(condition);
            }
            _ if !ir.is_pure(condition) => false,
            _ if ir.is_index_comparison(condition) => {
                let form = ir.strip(Op::Likely, ir.args(condition)[0], &mut self.plain);
                let form =
                    if truth { ir.linear(form) } else { ir.linear(form).scaled(-1).offset(1) };
                self.sufficient(ir, form).map(|form| self.assume(form)).is_some()
            }
            _ if ir.depends_on_any(condition, &self.varying) => false,
            _ => {
                self.conditions.push(if truth { condition } else { ir.not(condition) });
                true
            }
        };
        self.changed |= settled;
        if settled { ir.boolean(truth) } else { condition }
    }

    /// A form without inner variables, linear in the loop's, that is at most 0 only if `form` is.
    fn sufficient(&mut self, ir: &mut Ir, form: Linear) -> Option<Linear> {
        let e = ir.sum(&form);
        let worst = ir.is_pure(e).then(|| self.intervals.integer(ir, e).hi)??;
        let mut form = ir.linear(worst);
        let tangled = |ir: &Ir, form: &Linear| {
            let var = self.along?;
            form.terms
                .iter()
                .copied()
                .find(|&(atom, _)| atom != ir.var(var) && ir.depends_on(atom, var))
        };
        while let Some((atom, factor)) = tangled(ir, &form) {
            let (dividend, k) = ir.as_binary(atom, BinOp::Div)?;
            let k = ir.as_int(k).filter(|&k| k < 1 << 16 && factor.abs() < 1 << 24)?;
            form.add_term(atom, -factor);
            let slack = if factor > 0 { 0 } else { -factor * (k - 1) };
            form = form.scaled(k).plus(&ir.linear(dividend), factor).offset(slack - (k - 1));
        }
        (!ir.proves_not_positive(&form.scaled(-1).offset(1))).then_some(form)
    }

    fn assume(&mut self, form: Linear) {
        self.changed = true;
        let constant = self.limits.entry(form.terms.to_vec()).or_insert(form.constant);
        *constant = form.constant.max(*constant);
    }

    fn finish(self, ir: &mut Ir, body: Stmt) -> Steady {
        let (starts, ends) = Default::default();
        let mut steady =
            Steady { body, starts, ends, conditions: self.conditions, pays: self.pays };
        for (terms, constant) in self.limits {
            let mut rest = Linear { terms: terms.into(), constant };
            let own = rest.take(|atom, _| self.along.is_some_and(|var| atom == ir.var(var)));
            let Some(&(_, factor)) = own.terms.first() else {
                steady.conditions.push(ir.not_positive(&rest));
                continue;
            };
            let size = ir.index(factor.abs() as i64);
            if factor > 0 {
                let room = ir.sum(&rest.scaled(-1).offset(factor));
                steady.ends.push(ir.div(room, size));
            } else {
                let needed = ir.sum(&rest);
                steady.starts.push(ir.div_ceil(needed, size));
            }
        }
        steady
    }
}
