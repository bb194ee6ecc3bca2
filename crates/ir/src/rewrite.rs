//! Walks over expressions. Each visits a shared node once.

use crate::{Args, ExprId, Ir, Op, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

pub type ExprMap<T = ExprId> = FxHashMap<ExprId, T>;

impl Ir {
    /// Visits nodes before their operands, which are skipped where `enter` returns false.
    pub fn visit(
        &self,
        roots: impl IntoIterator<Item = ExprId>,
        mut enter: impl FnMut(ExprId) -> bool,
    ) {
        let mut seen = FxHashSet::default();
        let mut pending: Vec<ExprId> = roots.into_iter().collect();
        pending.reverse();
        while let Some(e) = pending.pop() {
            if seen.insert(e) && enter(e) {
                pending.extend(self.args(e).iter().rev());
            }
        }
    }

    /// The calls, loads and addresses among these expressions.
    pub fn reads_in(&self, roots: impl IntoIterator<Item = ExprId>) -> Vec<ExprId> {
        let mut found = Vec::new();
        self.visit(roots, |e| {
            if matches!(self.op(e), Op::Call(..) | Op::Load(_) | Op::Gather(_) | Op::AddressOf(_)) {
                found.push(e);
            }
            self.reads(e)
        });
        found
    }

    /// The number of distinct operations.
    pub fn size(&self, roots: impl IntoIterator<Item = ExprId>) -> usize {
        let mut count = 0;
        self.visit(roots, |_| {
            count += 1;
            true
        });
        count
    }

    /// The same operation on mapped operands, simplified if any changed.
    pub fn map_args(&mut self, e: ExprId, mut f: impl FnMut(&mut Ir, ExprId) -> ExprId) -> ExprId {
        let node = self.node(e).clone();
        let args: Args = node.args.iter().map(|&arg| f(self, arg)).collect();
        if args == node.args { e } else { self.make(node.op, node.ty, &args) }
    }

    /// Rebuilds from the leaves up, passing each rebuilt node through `f`.
    pub fn rewrite(
        &mut self,
        e: ExprId,
        done: &mut ExprMap,
        f: &mut impl FnMut(&mut Ir, ExprId) -> ExprId,
    ) -> ExprId {
        if let Some(&known) = done.get(&e) {
            return known;
        }
        let rebuilt = self.map_args(e, |ir, arg| ir.rewrite(arg, done, f));
        let result = f(self, rebuilt);
        done.insert(e, result);
        result
    }

    /// Drops every `op`, a `Likely` or a `Promise`, for the value that it marks.
    pub fn strip(&mut self, op: Op, e: ExprId, done: &mut ExprMap) -> ExprId {
        self.rewrite(e, done, &mut |ir, e| if ir.op(e) == op { ir.args(e)[0] } else { e })
    }

    pub fn substitute(&mut self, e: ExprId, var: VarId, value: ExprId) -> ExprId {
        Substitution::new(self, [(var, value)]).apply(self, e)
    }
}

/// Replaces several variables at once, remembering its work from one expression to the next.
pub struct Substitution {
    vars: Vec<VarId>,
    done: ExprMap,
}

impl Substitution {
    pub fn new(ir: &Ir, pairs: impl IntoIterator<Item = (VarId, ExprId)>) -> Substitution {
        let changed = pairs.into_iter().filter(|&(var, value)| ir.var(var) != value);
        let (vars, done) = changed.map(|(var, value)| (var, (ir.var(var), value))).unzip();
        Substitution { vars, done }
    }

    pub fn apply(&mut self, ir: &mut Ir, e: ExprId) -> ExprId {
        if !ir.depends_on_any(e, &self.vars) {
            return e;
        }
        if let Some(&known) = self.done.get(&e) {
            return known;
        }
        let result = ir.map_args(e, |ir, arg| self.apply(ir, arg));
        self.done.insert(e, result);
        result
    }
}
