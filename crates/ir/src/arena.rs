//! The arena that owns every expression of one compile, interned so that equal means same id.

use crate::op::ids;
use crate::{BinOp, Op, Range, Scalar, Type};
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
    range: Range,
}

#[derive(Clone, Debug, Default)]
pub struct Ir {
    nodes: Vec<Node>,
    node_ids: FxHashMap<Node, ExprId>,
    vars: Vec<VarInfo>,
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
        self.vars.push(VarInfo { name: name.to_owned(), expr, range: ty.range() });
        var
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
    }
}
