//! Runs neighbouring iterations of a loop in lockstep, where one alone is a long chain of
//! instructions that wait for each other, as in a polynomial.
//!
//! The copies of the body are written apart and then zipped, line by line. A copy that would be
//! past the end repeats the last iteration. That is harmless even in an update, since every copy
//! has made a load before any makes the store that follows it.

use super::Emitter;
use super::value::Value;
use super::writer::ScopeKind;
use oxyhalide_ir::{
    BinOp, BufId, ExprId, ExprMap, Ir, Loop, Op, Place, Scalar, Sharing, Stmt, UnOp, VarId,
};
use rustc_hash::FxHashMap;

/// From this average wait on, in cycles, a processor's queue fills before its units do.
const LONG_WAIT: u32 = 24;
/// A buffer of one iteration's own, of which each copy gets another.
const MAX_LOCAL_BYTES: i128 = 512;

impl Emitter<'_> {
    /// How many iterations to run at once.
    pub(super) fn lockstep_width(&mut self, l: &Loop) -> u64 {
        let (ready, stored) = Default::default();
        let mut timing =
            Timing { ir: self.ir, var: l.var, ready, stored, operations: 0, waits: 0, bytes: 0 };
        if !l.independent || l.exit.is_some() || timing.stmt(&l.body).is_none() {
            return 1;
        }
        let widest: i128 = match timing.operations {
            _ if timing.waits < LONG_WAIT * timing.operations => 1,
            1..=48 => 4,
            49..=128 => 2,
            _ => 1,
        };
        let trips = self.ir.difference(l.end, l.start).as_constant();
        let suits = |width: &i128| {
            trips.is_none_or(|trips| trips % width == 0 || trips >= 8 * width)
                && self.has_stack_for(width * timing.bytes)
        };
        (1..=widest).rfind(suits).unwrap_or(1) as u64
    }

    pub(super) fn in_lockstep(&mut self, l: &Loop, first: Value, end: Value, width: u64) {
        let trips = self.ir.difference(l.end, l.start).as_constant();
        let is_exact = trips.is_some_and(|trips| trips % i128::from(width) == 0);
        let last = self.out.op_constant("sub", end, 1);
        let copy = |copy: u64| {
            self.scoped(ScopeKind::Branch, |this| {
                let counter =
                    this.out.effect(Scalar::Index, &format!("add nsw $0, {copy}"), &[first]);
                let limit = if is_exact || copy == 0 { counter } else { last };
                let counter = this.out.overloaded("smin", &[counter, limit]);
                this.counters.insert(l.var, counter);
                this.use_other_slots();
                this.stmt(&l.body);
            })
        };
        let copies: Vec<String> = (0..width).map(copy).collect();
        let copies: Vec<Vec<&str>> =
            copies.iter().map(|text| text.split_inclusive('\n').collect()).collect();
        assert!(copies.iter().all(|lines| lines.len() == copies[0].len()), "the copies differ");
        for line in 0..copies[0].len() {
            copies.iter().for_each(|lines| self.out.paste(lines[line]));
        }
    }
}

/// When each vector of one iteration is ready, if it waits for nothing but its operands.
struct Timing<'a> {
    ir: &'a Ir,
    var: VarId,
    ready: ExprMap<u32>,
    stored: FxHashMap<(BufId, ExprId), u32>,
    operations: u32,
    waits: u32,
    bytes: i128,
}

impl Timing<'_> {
    /// Nothing unless the statement is straight code, and without gathers, which bring work enough.
    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        match stmt {
            Stmt::Store { stores, sharing: Sharing::None } => stores.iter().try_for_each(|store| {
                let ready = self.expr(store.value).filter(|_| store.offsets.is_none())?;
                self.stored.insert((store.buf, store.index), ready);
                (!store.exprs().any(|e| self.ir.has_effects(e))).then_some(())
            }),
            Stmt::Allocate { buf, size, body, .. } => {
                let buffer = self.ir.buffer(*buf);
                let bytes = self.ir.as_int(*size)?.max(1) * i128::from(buffer.ty.bytes());
                self.bytes += bytes;
                (bytes <= MAX_LOCAL_BYTES && buffer.place == Place::Scratch)
                    .then(|| self.stmt(body))?
            }
            Stmt::Block(_) | Stmt::Produce { .. } | Stmt::Free(_) | Stmt::Prefetch { .. } => {
                stmt.children().into_iter().try_for_each(|child| self.stmt(child))
            }
            _ => None,
        }
    }

    fn expr(&mut self, e: ExprId) -> Option<u32> {
        let (ir, ty) = (self.ir, self.ir.ty(e));
        if !ty.is_vector() || (ir.is_pure(e) && !ir.depends_on(e, self.var)) {
            return Some(0);
        }
        if let Some(&known) = self.ready.get(&e) {
            return Some(known);
        }
        let start =
            ir.args(e).iter().try_fold(0, |latest, &arg| Some(self.expr(arg)?.max(latest)))?;
        let latency = match ir.op(e) {
            Op::Gather(_) => return None,
            Op::Load(buf) => self.stored.get(&(buf, ir.args(e)[0])).copied().unwrap_or(7),
            Op::Reinterpret => 0,
            Op::Binary(BinOp::Div | BinOp::Mod) | Op::Unary(UnOp::Sqrt) => 12,
            Op::Binary(BinOp::Mul) | Op::Cast => 4,
            _ if ty.scalar.is_float() => 4,
            _ => 1,
        };
        (self.operations, self.waits) = (self.operations + 1, self.waits.saturating_add(start));
        self.ready.insert(e, start + latency);
        Some(start + latency)
    }
}
