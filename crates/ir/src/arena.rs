//! The arena that owns every expression of one compile, interned so that equal means same id.

use crate::facts::{Facts, VarSets};
use crate::op::ids;
use crate::{BinOp, BufId, HostId, Op, Range, Scalar, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};

ids! {
    /// An expression. Operands always have smaller ids than their users.
    ExprId,
    /// A variable, parameter or loop counter.
    VarId,
    /// A list of integer constants.
    ListId,
}

pub type Args = SmallVec<[ExprId; 3]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub args: Args,
}

#[derive(Clone, Debug, Hash)]
struct VarInfo {
    name: String,
    expr: ExprId,
    /// Inclusive symbolic bounds that hold wherever the variable is in scope.
    bounds: Option<(ExprId, ExprId)>,
}

/// A flat array of a lowered loop nest.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub ty: Scalar,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The caller's memory, whose origin is in this slot of the argument table.
    Argument(u32),
    /// The table that the bounds function fills.
    Regions,
    /// Made by an `Allocate`: on the stack if it is small and of constant size.
    Scratch,
    /// Made by an `Allocate`, and never on the stack.
    Heap,
    /// Made by an `Allocate` that cannot fail: one value, always on the stack.
    Register,
    /// The memory that the threads of a GPU block share.
    Shared,
    /// A device's memory, as one of its kernels is given it.
    Global,
    /// The running thread's record for the profiler, whose address this host call gives.
    Record(HostId),
}

#[derive(Clone, Debug, Default)]
pub struct Ir {
    nodes: Vec<Node>,
    node_ids: FxHashMap<Node, ExprId>,
    vars: Vec<VarInfo>,
    lists: Vec<Box<[i64]>>,
    list_ids: FxHashMap<Box<[i64]>, ListId>,
    buffers: Vec<Buffer>,
    pub(crate) facts: Vec<Facts>,
    pub(crate) var_sets: VarSets,
    pub(crate) simplified: FxHashMap<Node, ExprId>,
    pub(crate) overflowed: bool,
}

impl Ir {
    pub fn new() -> Ir {
        Ir::default()
    }

    /// The expression exactly as given: nothing is simplified or checked.
    pub fn intern(&mut self, op: Op, ty: impl Into<Type>, args: &[ExprId]) -> ExprId {
        let node = Node { op, ty: ty.into(), args: args.into() };
        if let Some(&id) = self.node_ids.get(&node) {
            return id;
        }
        let id = ExprId(self.nodes.len() as u32);
        let facts = self.derive_facts(&node);
        self.facts.push(facts);
        self.nodes.push(node.clone());
        self.node_ids.insert(node, id);
        id
    }

    /// A constant from its bits, of which only those that the type has are kept.
    pub fn constant(&mut self, ty: impl Into<Type>, bits: u64) -> ExprId {
        let ty = ty.into();
        self.intern(Op::Const(bits & ty.scalar.mask()), ty, &[])
    }

    /// A variable unlike every other. The name is only ever printed.
    pub fn new_var(&mut self, name: &str, ty: Scalar) -> VarId {
        let var = VarId(self.vars.len() as u32);
        let expr = self.intern(Op::Var(var), ty, &[]);
        self.vars.push(VarInfo { name: name.to_owned(), expr, bounds: None });
        var
    }

    /// An integer variable that is known to stay in `range`.
    pub fn new_ranged_var(&mut self, name: &str, ty: Scalar, range: Range) -> VarId {
        let var = self.new_var(name, ty);
        let expr = self.var(var);
        self.facts[expr.index()].range = range;
        var
    }

    /// An `Index` variable that stays in `lo..=hi`, which the simplifier will assume.
    pub fn new_bounded_var(&mut self, name: &str, lo: ExprId, hi: ExprId) -> VarId {
        let least = self.least(lo);
        let range = Range::new(least, self.greatest(hi).max(least));
        let var = self.new_ranged_var(name, Scalar::Index, range);
        self.vars[var.index()].bounds = Some((lo, hi));
        var
    }

    pub fn var_bounds(&self, var: VarId) -> Option<(ExprId, ExprId)> {
        self.vars[var.index()].bounds
    }

    pub fn new_list(&mut self, values: &[i64]) -> ListId {
        if let Some(&id) = self.list_ids.get(values) {
            return id;
        }
        let id = ListId(self.lists.len() as u32);
        self.lists.push(values.into());
        self.list_ids.insert(values.into(), id);
        id
    }

    pub fn list(&self, id: ListId) -> &[i64] {
        &self.lists[id.index()]
    }

    pub fn new_buffer(&mut self, name: &str, ty: Scalar, place: Place) -> BufId {
        self.buffers.push(Buffer { name: name.to_owned(), ty, place });
        BufId(self.buffers.len() as u32 - 1)
    }

    pub fn buffer(&self, buf: BufId) -> &Buffer {
        &self.buffers[buf.index()]
    }

    /// Whether a constant of `Index` arithmetic has left 64 bits, which voids every result.
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    pub fn var(&self, var: VarId) -> ExprId {
        self.vars[var.index()].expr
    }

    pub fn var_name(&self, var: VarId) -> &str {
        &self.vars[var.index()].name
    }

    pub fn var_count(&self) -> usize {
        self.vars.len()
    }

    pub fn expr_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, e: ExprId) -> &Node {
        &self.nodes[e.index()]
    }

    pub fn op(&self, e: ExprId) -> Op {
        self.node(e).op
    }

    pub fn args(&self, e: ExprId) -> &[ExprId] {
        &self.node(e).args
    }

    pub fn ty(&self, e: ExprId) -> Type {
        self.node(e).ty
    }

    pub fn scalar(&self, e: ExprId) -> Scalar {
        self.ty(e).scalar
    }

    pub fn as_binary(&self, e: ExprId, op: BinOp) -> Option<(ExprId, ExprId)> {
        let node = self.node(e);
        (node.op == Op::Binary(op)).then(|| (node.args[0], node.args[1]))
    }
}

impl Hash for Ir {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nodes.hash(state);
        self.vars.hash(state);
        self.lists.hash(state);
    }
}
