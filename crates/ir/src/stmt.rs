//! Statements: the loop nest that lowering builds and back ends print.

use crate::{BufId, ExprId, FuncId, Ir, Substitution, VarId};
use smallvec::{SmallVec, smallvec};
use std::convert::Infallible;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LoopKind {
    #[default]
    Serial,
    Parallel,
    Vectorized,
    Unrolled,
    GpuBlock,
    GpuThread,
    /// Threads that may read each other's registers.
    GpuLane,
}

impl LoopKind {
    pub fn is_gpu(self) -> bool {
        self == LoopKind::GpuBlock || self.is_gpu_thread()
    }

    pub fn is_gpu_thread(self) -> bool {
        matches!(self, LoopKind::GpuThread | LoopKind::GpuLane)
    }
}

/// Whether a loop gets a second copy of its body for the iterations away from any boundary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Partition {
    #[default]
    Auto,
    Never,
    Always,
}

/// Who else may be updating the element that a store updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    None,
    Lanes,
    /// Threads, and perhaps lanes. There is one store, which reads no other element of its buffer.
    Threads,
}

/// Each statement evaluates its expressions when it is reached, so a load shared by two
/// statements may give two values.
#[derive(Clone, Debug)]
pub enum Stmt {
    Block(Vec<Stmt>),
    For(Box<Loop>),
    If {
        condition: ExprId,
        then: Box<Stmt>,
        otherwise: Box<Stmt>,
    },
    /// Evaluates everything, and then writes in order.
    Store {
        stores: Vec<Store>,
        sharing: Sharing,
    },
    /// `size` counts elements. Running out of memory fails with `check`.
    Allocate {
        buf: BufId,
        size: ExprId,
        check: u32,
        body: Box<Stmt>,
    },
    /// Ends an allocation early. It is always reached, and is in no loop that the allocation is not.
    Free(BufId),
    Evaluate(ExprId),
    /// Fails the run with `check` and `values` unless the condition holds.
    Assert {
        condition: ExprId,
        check: u32,
        values: Vec<ExprId>,
    },
    /// A hint, whose index need not be inside the buffer.
    Prefetch {
        buf: BufId,
        index: ExprId,
    },
    /// Waits for every thread of a GPU block, and for what they have written.
    Barrier,
    /// Marks the statements that compute a function.
    Produce {
        func: FuncId,
        body: Box<Stmt>,
    },
}

/// `var` takes each value in `start..end`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub var: VarId,
    pub start: ExprId,
    pub end: ExprId,
    pub kind: LoopKind,
    pub partition: Partition,
    /// Once this holds before an iteration, that one and the rest would do nothing.
    pub exit: Option<ExprId>,
    /// Whether the iterations could run in any order, or at the same time.
    pub independent: bool,
    pub body: Stmt,
}

/// Lane `i` of `value` goes to `index + offsets[i]`, or without offsets to `index + i`.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub buf: BufId,
    pub index: ExprId,
    pub offsets: Option<ExprId>,
    pub value: ExprId,
    pub mask: Option<ExprId>,
}

impl Store {
    pub fn new(buf: BufId, index: ExprId, value: ExprId) -> Store {
        Store { buf, index, offsets: None, value, mask: None }
    }

    pub fn exprs(&self) -> impl Iterator<Item = ExprId> + use<> {
        [Some(self.index), self.offsets, Some(self.value), self.mask].into_iter().flatten()
    }
}

impl From<Store> for Stmt {
    fn from(store: Store) -> Stmt {
        Stmt::Store { stores: vec![store], sharing: Sharing::None }
    }
}

impl Default for Stmt {
    fn default() -> Stmt {
        Stmt::Block(Vec::new())
    }
}

impl Loop {
    pub fn serial(var: VarId, start: ExprId, end: ExprId, body: Stmt) -> Loop {
        let (kind, partition) = Default::default();
        Loop { var, start, end, kind, partition, exit: None, independent: false, body }
    }

    pub fn extent(&self, ir: &mut Ir) -> ExprId {
        ir.sub(self.end, self.start)
    }

    /// Whether it runs on one thread, and stores something outside any loop within it.
    pub fn has_own_work(&self) -> bool {
        fn stores(stmt: &Stmt) -> bool {
            match stmt {
                Stmt::Store { .. } => true,
                Stmt::For(_) => false,
                _ => stmt.children().into_iter().any(stores),
            }
        }
        self.kind == LoopKind::Serial && stores(&self.body)
    }

    /// The loop as a statement, or less if it runs at most once. A GPU loop also says where to run.
    pub fn finish(self, ir: &mut Ir) -> Stmt {
        match ir.difference(self.end, self.start).as_constant() {
            _ if self.body.is_empty() => Stmt::default(),
            Some(..=0) => Stmt::default(),
            Some(1) if !self.kind.is_gpu() => self.body.substitute(ir, self.var, self.start),
            _ => Stmt::For(Box::new(self)),
        }
    }
}

impl Stmt {
    /// A flat block, or its only statement.
    pub fn block(parts: impl IntoIterator<Item = Stmt>) -> Stmt {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Stmt::Block(inner) => flat.extend(inner),
                other => flat.push(other),
            }
        }
        if flat.len() == 1 { flat.remove(0) } else { Stmt::Block(flat) }
    }

    pub fn branch(ir: &Ir, condition: ExprId, then: Stmt, otherwise: Stmt) -> Stmt {
        match ir.as_bool(condition) {
            Some(true) => then,
            Some(false) => otherwise,
            None if then.is_empty() && otherwise.is_empty() => Stmt::default(),
            None => Stmt::If { condition, then: Box::new(then), otherwise: Box::new(otherwise) },
        }
    }

    pub fn when(ir: &Ir, condition: ExprId, then: Stmt) -> Stmt {
        Stmt::branch(ir, condition, then, Stmt::default())
    }

    pub fn assert(ir: &Ir, condition: ExprId, check: u32, values: Vec<ExprId>) -> Stmt {
        match ir.as_bool(condition) {
            Some(true) => Stmt::default(),
            _ => Stmt::Assert { condition, check, values },
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Stmt::Block(parts) if parts.is_empty())
    }

    pub fn children(&self) -> SmallVec<[&Stmt; 2]> {
        match self {
            Stmt::Block(parts) => parts.iter().collect(),
            Stmt::For(l) => smallvec![&l.body],
            Stmt::If { then, otherwise, .. } => smallvec![&**then, &**otherwise],
            Stmt::Allocate { body, .. } | Stmt::Produce { body, .. } => smallvec![&**body],
            _ => SmallVec::new(),
        }
    }

    /// This statement's expressions, without those of its children.
    pub fn own_exprs(&self) -> SmallVec<[ExprId; 4]> {
        match self {
            Stmt::Block(_) | Stmt::Produce { .. } | Stmt::Free(_) | Stmt::Barrier => {
                SmallVec::new()
            }
            Stmt::For(l) => [l.start, l.end].into_iter().chain(l.exit).collect(),
            Stmt::Store { stores, .. } => stores.iter().flat_map(Store::exprs).collect(),
            Stmt::Assert { condition, values, .. } => {
                values.iter().chain([condition]).copied().collect()
            }
            Stmt::If { condition: e, .. }
            | Stmt::Allocate { size: e, .. }
            | Stmt::Evaluate(e)
            | Stmt::Prefetch { index: e, .. } => smallvec![*e],
        }
    }

    /// Visits this statement and then each inside it.
    pub fn visit<'a>(&'a self, f: &mut impl FnMut(&'a Stmt)) {
        f(self);
        self.children().into_iter().for_each(|child| child.visit(f));
    }

    pub fn any(&self, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    pub fn all_exprs(&self) -> Vec<ExprId> {
        let mut all = Vec::new();
        self.visit(&mut |s| all.extend(s.own_exprs()));
        all
    }

    /// Replaces each child, and tidies this statement if that leaves it trivial.
    pub fn try_map_children<E>(
        self,
        ir: &mut Ir,
        mut f: impl FnMut(&mut Ir, Stmt) -> Result<Stmt, E>,
    ) -> Result<Stmt, E> {
        Ok(match self {
            Stmt::Block(parts) => {
                Stmt::block(parts.into_iter().map(|s| f(ir, s)).collect::<Result<Vec<_>, E>>()?)
            }
            Stmt::For(l) => Loop { body: f(ir, l.body)?, ..*l }.finish(ir),
            Stmt::If { condition, then, otherwise } => match ir.as_bool(condition) {
                Some(holds) => f(ir, if holds { *then } else { *otherwise })?,
                None => {
                    let (then, otherwise) = (f(ir, *then)?, f(ir, *otherwise)?);
                    Stmt::branch(ir, condition, then, otherwise)
                }
            },
            Stmt::Allocate { buf, size, check, body } => match f(ir, *body)? {
                body if body.is_empty() => body,
                body => Stmt::Allocate { buf, size, check, body: Box::new(body) },
            },
            Stmt::Produce { func, body } => match f(ir, *body)? {
                body if body.is_empty() => body,
                body => Stmt::Produce { func, body: Box::new(body) },
            },
            Stmt::Assert { condition, check, values } => Stmt::assert(ir, condition, check, values),
            leaf => leaf,
        })
    }

    pub fn map_children(self, ir: &mut Ir, mut f: impl FnMut(&mut Ir, Stmt) -> Stmt) -> Stmt {
        let Ok(mapped) = self.try_map_children(ir, |ir, s| Ok::<_, Infallible>(f(ir, s)));
        mapped
    }

    /// Replaces this statement's expressions, and leaves those of its children.
    pub fn map_own_exprs(&mut self, mut f: impl FnMut(ExprId) -> ExprId) {
        let mut set = |e: &mut ExprId| *e = f(*e);
        match self {
            Stmt::Block(_) | Stmt::Produce { .. } | Stmt::Free(_) | Stmt::Barrier => {}
            Stmt::For(l) => [&mut l.start, &mut l.end].into_iter().chain(&mut l.exit).for_each(set),
            Stmt::Store { stores, .. } => {
                for Store { index, offsets, value, mask, .. } in stores {
                    [index, value].into_iter().chain(offsets).chain(mask).for_each(&mut set);
                }
            }
            Stmt::Assert { condition, values, .. } => {
                values.iter_mut().chain([condition]).for_each(set)
            }
            Stmt::If { condition: e, .. }
            | Stmt::Allocate { size: e, .. }
            | Stmt::Evaluate(e)
            | Stmt::Prefetch { index: e, .. } => set(e),
        }
    }

    pub fn map_exprs(mut self, ir: &mut Ir, f: &mut impl FnMut(&mut Ir, ExprId) -> ExprId) -> Stmt {
        self.map_own_exprs(|e| f(ir, e));
        self.map_children(ir, |ir, child| child.map_exprs(ir, f))
    }

    pub fn substitute(self, ir: &mut Ir, var: VarId, value: ExprId) -> Stmt {
        let mut substitution = Substitution::new(ir, [(var, value)]);
        self.map_exprs(ir, &mut |ir, e| substitution.apply(ir, e))
    }
}
