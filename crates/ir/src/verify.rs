//! Checks that a loop nest is well typed, well scoped, and free of what earlier passes removed.

use crate::{BinOp, BufId, ExprId, Ir, LoopKind, Op, Place, Scalar, Stmt, Store, Type, VarId};
use rustc_hash::FxHashSet;

/// How far lowering has come. Each form keeps the promises of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// No `Call` or `Promise`.
    Flat,
    /// No unrolled loop.
    Unrolled,
    /// No `Likely`.
    Partitioned,
    /// No vectorised loop. Only now may there be vectors.
    Vectorized,
}

/// The first fault, if there is one. `arguments` are in scope throughout.
pub fn verify(ir: &Ir, stmt: &Stmt, arguments: &[VarId], form: Form) -> Result<(), String> {
    let vars = arguments.iter().copied().collect();
    Verifier { ir, form, vars, buffers: Vec::new(), typed: FxHashSet::default() }.stmt(stmt)
}

struct Verifier<'a> {
    ir: &'a Ir,
    form: Form,
    vars: FxHashSet<VarId>,
    buffers: Vec<BufId>,
    typed: FxHashSet<ExprId>,
}

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

impl Verifier<'_> {
    fn stmt(&mut self, stmt: &Stmt) -> Result<(), String> {
        let ir = self.ir;
        let is = |e: ExprId, ty: Scalar| {
            ensure(ir.ty(e) == ty.into(), || format!("{} is not {ty}", ir.show(e)))
        };
        if let Stmt::For(l) = stmt {
            [l.start, l.end]
                .into_iter()
                .try_for_each(|e| self.expr(e).and(is(e, Scalar::Index)))?;
            let name = ir.var_name(l.var);
            let gone = match l.kind {
                LoopKind::Unrolled => self.form >= Form::Unrolled,
                LoopKind::Vectorized => self.form >= Form::Vectorized,
                _ => false,
            };
            ensure(!gone, || format!("loop {name} is still {:?}", l.kind))?;
            ensure(self.vars.insert(l.var), || format!("loop {name} is inside itself"))?;
            l.exit.into_iter().try_for_each(|e| self.expr(e).and(is(e, Scalar::Bool)))?;
            self.stmt(&l.body)?;
            self.vars.remove(&l.var);
            return Ok(());
        }
        stmt.own_exprs().into_iter().try_for_each(|e| self.expr(e))?;
        match stmt {
            Stmt::If { condition, .. } | Stmt::Assert { condition, .. } => {
                is(*condition, Scalar::Bool)?
            }
            Stmt::Store { stores, .. } => stores.iter().try_for_each(|store| self.store(store))?,
            Stmt::Prefetch { buf, index } => self.buffer(*buf).and(is(*index, Scalar::Index))?,
            Stmt::Allocate { buf, size, body, .. } => {
                is(*size, Scalar::Index)?;
                self.buffers.push(*buf);
                self.stmt(body)?;
                self.buffers.pop();
                return Ok(());
            }
            _ => {}
        }
        stmt.children().into_iter().try_for_each(|child| self.stmt(child))
    }

    fn buffer(&self, buf: BufId) -> Result<(), String> {
        let buffer = self.ir.buffer(buf);
        let given = matches!(
            buffer.place,
            Place::Argument(_) | Place::Regions | Place::Shared | Place::Global | Place::Record(_)
        );
        ensure(given || self.buffers.contains(&buf), || format!("{} is not allocated", buffer.name))
    }

    fn store(&self, store: &Store) -> Result<(), String> {
        self.buffer(store.buf)?;
        let fits =
            self.access(store.buf, self.ir.ty(store.value), store.index, store.offsets, store.mask);
        ensure(fits, || format!("ill-typed store of {}", self.ir.show(store.value)))
    }

    fn access(
        &self,
        buf: BufId,
        ty: Type,
        index: ExprId,
        offsets: Option<ExprId>,
        mask: Option<ExprId>,
    ) -> bool {
        let ir = self.ir;
        ir.buffer(buf).ty == ty.scalar
            && ir.ty(index) == Scalar::Index.into()
            && offsets.is_none_or(|e| [ty.of(Scalar::I32), ty.of(Scalar::I64)].contains(&ir.ty(e)))
            && mask.is_none_or(|e| ir.ty(e) == ty.of(Scalar::Bool))
    }

    fn expr(&mut self, root: ExprId) -> Result<(), String> {
        let ir = self.ir;
        if let Some(&var) = ir.vars_in(root).iter().find(|var| !self.vars.contains(var)) {
            return Err(format!("{} is out of scope in {}", ir.var_name(var), ir.show(root)));
        }
        for read in ir.reads_in([root]) {
            if let Op::Load(buf) | Op::Gather(buf) | Op::AddressOf(buf) = ir.op(read) {
                self.buffer(buf)?;
            }
        }
        let mut fault = None;
        ir.visit([root], |e| {
            let fresh = self.typed.insert(e);
            if fresh && !self.is_well_formed(e) {
                fault = Some(format!("not allowed in {:?} form: {}", self.form, ir.show(e)));
            }
            fresh
        });
        fault.map_or(Ok(()), Err)
    }

    fn is_well_formed(&self, e: ExprId) -> bool {
        let ir = self.ir;
        let (ty, args) = (ir.ty(e), ir.args(e));
        let all = |of: &[ExprId], ty: Type| of.iter().all(|&arg| ir.ty(arg) == ty);
        if ty.is_vector() && (self.form < Form::Vectorized || ty.scalar == Scalar::Index) {
            return false;
        }
        match ir.op(e) {
            Op::Const(_) | Op::Var(_) | Op::AddressOf(_) => true,
            Op::Call(..) | Op::Promise => false,
            Op::Likely => self.form < Form::Partitioned && all(args, ty),
            Op::Binary(op) if op.is_comparison() => {
                all(args, ir.ty(args[0])) && ty == ir.ty(args[0]).of(Scalar::Bool)
            }
            Op::Binary(BinOp::Add | BinOp::Sub) if ty.scalar == Scalar::Index => false,
            Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Sum(_) => all(args, ty),
            Op::Select => all(&args[1..], ty) && ir.ty(args[0]) == ty.of(Scalar::Bool),
            Op::Cast => ir.ty(args[0]).lanes == ty.lanes,
            Op::Reinterpret => {
                ir.ty(args[0]).lanes == ty.lanes && ir.scalar(args[0]).bits() == ty.scalar.bits()
            }
            Op::Host(_) => {
                ir.scalar(args[0]) == Scalar::Bool && args.iter().all(|&a| !ir.ty(a).is_vector())
            }
            Op::After => ir.ty(args[1]) == ty,
            Op::Exchange(_) => ir.ty(args[0]) == ty && ir.reads(args[0]),
            Op::Load(buf) => self.access(buf, ty, args[0], None, args.get(1).copied()),
            Op::Gather(buf) => self.access(buf, ty, args[0], Some(args[1]), args.get(2).copied()),
            Op::Broadcast => all(args, ty.scalar.into()),
            Op::Lanes(list) => ir.list(list).len() == ty.lanes as usize,
            Op::Shuffle(list) => {
                let total: i64 = args.iter().map(|&arg| i64::from(ir.ty(arg).lanes)).sum();
                args.iter().all(|&arg| ir.scalar(arg) == ty.scalar)
                    && ir.list(list).iter().all(|pick| (0..total).contains(pick))
            }
            Op::Permute => ir.scalar(args[0]) == ty.scalar && ir.ty(args[1]) == ty,
            Op::Reduce(_) => {
                ir.scalar(args[0]) == ty.scalar && ir.ty(args[0]).lanes.is_multiple_of(ty.lanes)
            }
        }
    }
}
