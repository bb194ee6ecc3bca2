//! Replaces vectorised loops with operations on vectors.
//!
//! Lane variables stay symbolic until a value is widened, so the scalar simplifier does all the
//! work on addresses. A statement that vectors cannot do well here runs its lanes one by one,
//! which gives the same bits. Afterwards no vectorised loop remains, and no vector has type `Index`.

mod access;
mod table;
mod widen;

use crate::Machine;
use oxyhalide_ir::{
    BinOp, BufId, ExprId, ExprMap, HostId, Ir, Loop, LoopKind, Op, Scalar, Sharing, Stmt, Store,
    Substitution, VarId,
};
use widen::Widener;

/// `tracer` is the host call that takes the reports of `crate::trace`.
pub(crate) fn vectorize(
    ir: &mut Ir,
    stmt: Stmt,
    machine: &Machine,
    tracer: Option<HostId>,
) -> Stmt {
    match stmt {
        Stmt::For(l) if l.kind == LoopKind::Vectorized && machine.vector_bytes == 0 => {
            Loop { kind: LoopKind::Serial, body: vectorize(ir, l.body, machine, tracer), ..*l }
                .finish(ir)
        }
        Stmt::For(l) if l.kind == LoopKind::Vectorized => {
            let lanes = Lanes::default().within(ir, &l);
            Vectorizer { machine, tracer, lanes, mask: None, widener: None }
                .or_one_by_one(ir, &l.body)
        }
        other => other.map_children(ir, |ir, child| vectorize(ir, child, machine, tracer)),
    }
}

/// The vector loops around a statement, outermost first, each over `0..extent`.
#[derive(Clone, Default)]
struct Lanes {
    vars: Vec<VarId>,
    extents: Vec<i64>,
}

impl Lanes {
    fn within(mut self, ir: &Ir, l: &Loop) -> Lanes {
        self.vars.push(l.var);
        self.extents.push(ir.as_i64(l.end).expect("a vector loop has a constant extent"));
        self
    }

    fn count(&self) -> u32 {
        self.extents.iter().product::<i64>() as u32
    }

    fn vary(&self, ir: &Ir, e: ExprId) -> bool {
        ir.depends_on_any(e, &self.vars)
    }

    /// The lane's position in a vector, where the innermost loop counts fastest.
    fn number(&self, ir: &mut Ir) -> ExprId {
        self.vars.iter().zip(&self.extents).fold(ir.index(0), |outer, (&var, &extent)| {
            let scaled = ir.scale(outer, extent);
            ir.add(scaled, ir.var(var))
        })
    }

    /// Gives each variable its value in one lane.
    fn substitution(&self, ir: &mut Ir, mut lane: i64) -> Substitution {
        let digits = self.vars.iter().zip(&self.extents).rev().map(|(&var, &extent)| {
            let digit = lane % extent;
            lane /= extent;
            (var, ir.index(digit))
        });
        let digits: Vec<_> = digits.collect();
        Substitution::new(ir, digits)
    }
}

struct Vectorizer<'a> {
    machine: &'a Machine,
    tracer: Option<HostId>,
    lanes: Lanes,
    /// The lanes that are active, as a condition on the lane variables.
    mask: Option<ExprId>,
    widener: Option<Widener>,
}

impl<'a> Vectorizer<'a> {
    fn nested(&self, lanes: Lanes, mask: Option<ExprId>) -> Vectorizer<'a> {
        Vectorizer { machine: self.machine, tracer: self.tracer, lanes, mask, widener: None }
    }

    fn widener(&mut self) -> &mut Widener {
        self.widener
            .get_or_insert_with(|| Widener::new(self.lanes.clone(), self.mask, self.machine))
    }

    fn or_one_by_one(&mut self, ir: &mut Ir, stmt: &Stmt) -> Stmt {
        self.stmt(ir, stmt).unwrap_or_else(|| self.one_by_one(ir, stmt))
    }

    fn one_by_one(&self, ir: &mut Ir, stmt: &Stmt) -> Stmt {
        let body = vectorize(ir, stmt.clone(), self.machine, self.tracer);
        let body = match self.mask {
            Some(mask) => Stmt::when(ir, mask, body),
            None => body,
        };
        self.lanes.vars.iter().zip(&self.lanes.extents).rev().fold(body, |body, (&var, &extent)| {
            Loop::serial(var, ir.index(0), ir.index(extent), body).finish(ir)
        })
    }

    /// Nothing if the statement has to run one lane at a time. Under a mask, its neighbours then do
    /// too, in one loop.
    fn stmt(&mut self, ir: &mut Ir, stmt: &Stmt) -> Option<Stmt> {
        if let Stmt::Evaluate(call) = *stmt
            && self.tracer.is_some_and(|tracer| ir.op(call) == Op::Host(tracer))
        {
            return Some(self.report(ir, call));
        }
        let own = stmt.own_exprs();
        if own.iter().any(|&e| ir.has_effects(e)) {
            return None;
        }
        let uniform = !own.iter().any(|&e| self.lanes.vary(ir, e));
        Some(match stmt {
            Stmt::Store { stores, sharing } => self.stores(ir, stores, *sharing)?,
            Stmt::If { condition, then, otherwise } if !uniform => self
                .masked(ir, *condition, then, otherwise)
                .filter(|_| self.keeps(ir, *condition, stmt))?,
            Stmt::For(l) if l.kind == LoopKind::Vectorized => {
                let mut inner = self.nested(self.lanes.clone().within(ir, l), self.mask);
                inner.child(ir, &l.body)?
            }
            Stmt::For(l) if !self.lanes.vary(ir, l.start) && !self.lanes.vary(ir, l.end) => {
                let exit = l.exit.and_then(|exit| self.in_every_lane(ir, exit));
                let body = self.child(ir, &l.body)?;
                Loop { kind: LoopKind::Serial, exit, body, ..**l }.finish(ir)
            }
            Stmt::Allocate { buf, size, check, body } if uniform => {
                // Each lane has its own copy, and those of one element lie side by side.
                let body = interleave(ir, (**body).clone(), *buf, &self.lanes)?;
                let (size, body) =
                    (ir.scale(*size, self.lanes.count().into()), self.child(ir, &body)?);
                Stmt::Allocate { buf: *buf, size, check: *check, body: Box::new(body) }
            }
            Stmt::Prefetch { .. } if !uniform => self.one_by_one(ir, stmt),
            _ if uniform => stmt
                .clone()
                .try_map_children(ir, |ir, child| self.child(ir, &child).ok_or(()))
                .ok()?,
            _ => return None,
        })
    }

    /// One event for all the active lanes, which leaves the statements around it as vectors.
    fn report(&self, ir: &mut Ir, call: ExprId) -> Stmt {
        if !self.lanes.vary(ir, call) {
            return Stmt::Evaluate(call);
        }
        let (op, mut args) = (ir.op(call), ir.args(call).to_vec());
        args[1] = ir.boolean(false);
        let [lane, end] =
            [&args[..], &args[..1]].map(|args| Stmt::Evaluate(ir.intern(op, Scalar::I32, args)));
        Stmt::block([self.one_by_one(ir, &lane), end])
    }

    fn child(&mut self, ir: &mut Ir, stmt: &Stmt) -> Option<Stmt> {
        // A free belongs to all the lanes at once.
        let must_stay_wide = self.mask.is_some() || stmt.any(&mut |s| matches!(s, Stmt::Free(_)));
        if must_stay_wide { self.stmt(ir, stmt) } else { Some(self.or_one_by_one(ir, stmt)) }
    }

    /// Whether a mask, which each statement evaluates afresh, stays the same throughout `stmt`.
    fn keeps(&self, ir: &Ir, condition: ExprId, stmt: &Stmt) -> bool {
        let is_one_store = matches!(stmt, Stmt::If { then, otherwise, .. } if matches!(**then, Stmt::Store { .. }) && otherwise.is_empty());
        let read = ir.reads_in([condition]);
        let changes = |store: &Store| read.iter().any(|&load| ir.op(load) == Op::Load(store.buf));
        is_one_store
            || !stmt
                .any(&mut |s| matches!(s, Stmt::Store { stores, .. } if stores.iter().any(changes)))
    }

    fn masked(
        &mut self,
        ir: &mut Ir,
        condition: ExprId,
        then: &Stmt,
        otherwise: &Stmt,
    ) -> Option<Stmt> {
        // Widened under the present mask, because it may read only what that allows.
        if self.mask.is_some() && !ir.is_pure(condition) {
            return None;
        }
        let mut parts = Vec::new();
        for (holds, body) in [(condition, then), (ir.not(condition), otherwise)] {
            if body.is_empty() {
                continue;
            }
            let mask = self.mask.map_or(holds, |outer| ir.and(outer, holds));
            let wide = self.widener().value(ir, mask)?;
            // Loads that are the same in every lane are not masked, so some lane must want them.
            let any = ir.intern(Op::Reduce(BinOp::Or), Scalar::Bool, &[wide]);
            let body = self.nested(self.lanes.clone(), Some(mask)).stmt(ir, body)?;
            parts.push(Stmt::when(ir, any, body));
        }
        Some(Stmt::block(parts))
    }

    fn in_every_lane(&mut self, ir: &mut Ir, condition: ExprId) -> Option<ExprId> {
        let inactive = self.mask.map(|mask| ir.not(mask));
        let condition = inactive.map_or(condition, |inactive| ir.or(condition, inactive));
        let wide = self.nested(self.lanes.clone(), None).widener().value(ir, condition)?;
        Some(ir.intern(Op::Reduce(BinOp::And), Scalar::Bool, &[wide]))
    }

    fn stores(&mut self, ir: &mut Ir, stores: &[Store], sharing: Sharing) -> Option<Stmt> {
        let widener = self.widener();
        if sharing != Sharing::None
            && !stores.iter().all(|store| widener.lanes_are_apart(ir, store.index))
        {
            let [store] = stores else { return None };
            let combined = widener.horizontal(ir, store)?;
            let is_scalar = !ir.ty(combined.value).is_vector();
            return (sharing == Sharing::Lanes || is_scalar)
                .then(|| Stmt::Store { stores: vec![combined], sharing });
        }
        let stores = stores.iter().map(|store| widener.store(ir, store)).collect::<Option<_>>()?;
        (sharing != Sharing::Threads).then_some(Stmt::Store { stores, sharing: Sharing::None })
    }
}

/// Nothing if the buffer's address is taken, since the host expects it as it was laid out.
fn interleave(ir: &mut Ir, body: Stmt, buf: BufId, lanes: &Lanes) -> Option<Stmt> {
    fn stores(
        ir: &mut Ir,
        mut stmt: Stmt,
        buf: BufId,
        spread: &impl Fn(&mut Ir, ExprId) -> ExprId,
    ) -> Stmt {
        if let Stmt::Store { stores, .. } = &mut stmt {
            stores
                .iter_mut()
                .filter(|store| store.buf == buf)
                .for_each(|store| store.index = spread(ir, store.index));
        }
        stmt.map_children(ir, |ir, child| stores(ir, child, buf, spread))
    }
    if ir.reads_in(body.all_exprs()).iter().any(|&read| ir.op(read) == Op::AddressOf(buf)) {
        return None;
    }
    let (number, count) = (lanes.number(ir), lanes.count());
    let spread = |ir: &mut Ir, index| {
        let scaled = ir.scale(index, count.into());
        ir.add(scaled, number)
    };
    let mut done = ExprMap::default();
    let body = body.map_exprs(ir, &mut |ir, e| {
        ir.rewrite(e, &mut done, &mut |ir, e| {
            if ir.op(e) == Op::Load(buf) { ir.map_args(e, spread) } else { e }
        })
    });
    Some(stores(ir, body, buf, &spread))
}
