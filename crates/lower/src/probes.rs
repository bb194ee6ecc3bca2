//! Makes a finished loop nest keep a record for the profiler: what each thread is computing now,
//! and counts of what it has done.
//!
//! Runs last, so the code that is profiled is the code that otherwise runs. A count is multiplied
//! out of every loop that it does not depend on, which keeps counting out of the innermost ones.

use crate::context::Context;
use crate::needed::Needed;
use crate::prepare::Plan;
use crate::survey::{fills_registers, is_costly, is_timed, owner};
use oxyhalide_ir::{
    BinOp, BufId, ExprId, FuncId, HostId, Ir, Loop, LoopKind, Op, Place, Scalar, Stmt, Store,
};
use std::collections::BTreeMap;

/// An allocation with a bound this small is counted at that bound, at which it is made.
const SMALL_BYTES: i128 = 16 << 10;
/// The words after `Word::Current`, which pinned values are written to and nothing reads.
const SINK_WORDS: usize = 32;

/// The host calls that the probes make.
#[derive(Clone, Copy)]
pub struct Probes {
    /// Gives the address of the calling thread's record.
    pub record: HostId,
    /// Waits until the GPU has done what was launched.
    pub wait: HostId,
    /// Without the counts, a thread only says what it is computing, which slows it less.
    pub counts: bool,
}

/// One of the 64-bit words of a record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Word {
    /// 1 more than the function's id, or 0 while the thread computes none.
    Current,
    /// The values written.
    Computed(FuncId),
    /// The values that the algorithm needs written.
    Needed(FuncId),
    /// The size of the largest allocation.
    Bytes(FuncId),
    /// The iterations of one of `Survey::loops`.
    Trips(usize),
}

impl Word {
    pub fn index(self, funcs: usize) -> usize {
        let first = 1 + SINK_WORDS;
        match self {
            Word::Current => 0,
            Word::Computed(func) => first + 3 * func.index(),
            Word::Needed(func) => first + 1 + 3 * func.index(),
            Word::Bytes(func) => first + 2 + 3 * func.index(),
            Word::Trips(number) => first + 3 * funcs + number,
        }
    }

    fn combined_by(self) -> BinOp {
        if matches!(self, Word::Bytes(_)) { BinOp::Max } else { BinOp::Add }
    }
}

/// What one run of a statement adds to the record, and has not added itself. None reads memory.
type Tally = BTreeMap<Word, ExprId>;

struct Prober<'c, 'a> {
    cx: &'c mut Context<'a>,
    plan: &'c Plan,
    record: BufId,
    wait: Option<HostId>,
    counts: bool,
    loops: usize,
    current: Option<FuncId>,
    is_in_loop: bool,
    /// No loop has started since the production of `current` did.
    is_beside_mark: bool,
}

pub(crate) fn add_probes(
    cx: &mut Context,
    plan: &Plan,
    needed: &Needed,
    body: Stmt,
    probes: Probes,
    has_kernels: bool,
) -> Stmt {
    let record = cx.ir.new_buffer("record", Scalar::I64, Place::Record(probes.record));
    let (wait, counts) = (has_kernels.then_some(probes.wait), probes.counts);
    let mut prober = Prober {
        cx,
        plan,
        record,
        wait,
        counts,
        loops: 0,
        current: None,
        is_in_loop: false,
        is_beside_mark: false,
    };
    let mut tally = prober.needs(needed);
    let body = prober.stmt(body, &mut tally);
    Stmt::block([prober.flush(tally), body])
}

fn number(ir: &mut Ir, value: i128) -> ExprId {
    ir.constant(Scalar::I64, value as u64)
}

fn count(ir: &mut Ir, extent: ExprId) -> ExprId {
    let extent = ir.at_least(extent, 0);
    ir.cast(Scalar::I64, extent)
}

fn add(ir: &mut Ir, tally: &mut Tally, word: Word, amount: ExprId) {
    let total = tally.get(&word).map_or(amount, |&old| ir.binary(word.combined_by(), old, amount));
    tally.insert(word, total);
}

/// A sum across lanes stands for a point in each of them.
fn points(ir: &mut Ir, store: &Store) -> ExprId {
    if let Some(mask) = store.mask.filter(|&mask| ir.is_pure(mask) && ir.ty(mask).is_vector()) {
        let ones = ir.cast(Scalar::I32, mask);
        let active = ir.intern(Op::Reduce(BinOp::Add), Scalar::I32, &[ones]);
        return ir.cast(Scalar::I64, active);
    }
    let mut lanes = ir.ty(store.value).lanes;
    ir.visit([store.value], |e| {
        if matches!(ir.op(e), Op::Reduce(_)) {
            lanes = lanes.max(ir.ty(ir.args(e)[0]).lanes);
        }
        true
    });
    number(ir, lanes.into())
}

impl Prober<'_, '_> {
    fn needs(&mut self, needed: &Needed) -> Tally {
        let (ir, mut tally) = (&mut self.cx.ir, Tally::new());
        let stages: BTreeMap<_, _> = needed.stages.iter().collect();
        for (id, demand) in stages.into_iter().filter(|(id, _)| !self.plan.func(id.func).inlined) {
            let values = number(ir, id.get(self.plan).1.values.iter().flatten().count() as i128);
            let volume = id.over(self.plan, &demand.region).iter().fold(values, |volume, dim| {
                let extent = dim.1.extent(ir);
                let extent = count(ir, extent);
                ir.mul(volume, extent)
            });
            let zero = number(ir, 0);
            let volume = ir.select(demand.when, volume, zero);
            if ir.is_pure(volume) {
                add(ir, &mut tally, Word::Needed(id.func), volume);
            }
        }
        tally
    }

    fn flush(&mut self, tally: Tally) -> Stmt {
        let (funcs, ir) = (self.cx.program.funcs.len(), &mut self.cx.ir);
        Stmt::block(tally.into_iter().filter(|_| self.counts).map(|(word, amount)| {
            let index = ir.index(word.index(funcs) as i64);
            let old = ir.intern(Op::Load(self.record), Scalar::I64, &[index]);
            Store::new(self.record, index, ir.binary(word.combined_by(), old, amount)).into()
        }))
    }

    fn mark(&mut self, func: Option<FuncId>) -> Stmt {
        let ir = &mut self.cx.ir;
        let value = number(ir, func.map_or(0, |func| i128::from(func.0) + 1));
        Store::new(self.record, ir.index(0), value).into()
    }

    fn stmt(&mut self, stmt: Stmt, tally: &mut Tally) -> Stmt {
        match stmt {
            Stmt::Block(parts) => Stmt::block(
                parts.into_iter().map(|part| self.stmt(part, tally)).collect::<Vec<_>>(),
            ),
            Stmt::For(l) => self.each_trip(*l, tally),
            Stmt::If { condition, then, otherwise } => {
                self.branch(condition, [*then, *otherwise], tally)
            }
            Stmt::Store { ref stores, .. } => {
                for store in stores {
                    let Some(func) = owner(self.cx, self.plan, store.buf) else { continue };
                    let stages = &self.cx.program.func(func).stages;
                    // How many of their points these need is not known.
                    if stages.iter().all(|stage| stage.predicate.or(stage.stop).is_none()) {
                        let points = points(&mut self.cx.ir, store);
                        add(&mut self.cx.ir, tally, Word::Computed(func), points);
                    }
                }
                Stmt::block([self.pins(&stmt), stmt])
            }
            Stmt::Allocate { buf, size, check, body } => {
                let noted = self.allocation(buf, size, tally);
                let body = Box::new(self.stmt(*body, tally));
                Stmt::block([noted, Stmt::Allocate { buf, size, check, body }])
            }
            Stmt::Produce { func, body } if is_timed(&self.cx.ir, &body, self.is_in_loop) => {
                let outer = self.current.replace(func);
                let was_beside_mark = std::mem::replace(&mut self.is_beside_mark, true);
                let body = Box::new(self.stmt(*body, tally));
                (self.current, self.is_beside_mark) = (outer, was_beside_mark);
                let wait = self.wait.map(|wait| {
                    let always = self.cx.ir.boolean(true);
                    Stmt::Evaluate(self.cx.ir.intern(Op::Host(wait), Scalar::I32, &[always]))
                });
                let (enter, leave) = (self.mark(Some(func)), self.mark(outer));
                Stmt::block([enter, Stmt::Produce { func, body }, wait.unwrap_or_default(), leave])
            }
            Stmt::Produce { func, body } => {
                Stmt::Produce { func, body: Box::new(self.stmt(*body, tally)) }
            }
            other => other,
        }
    }

    /// LLVM would compute a value that stays in registers where it is used, past the mark that ends
    /// its function's time. A write to the record keeps it before that.
    fn pins(&mut self, stmt: &Stmt) -> Stmt {
        let ir = &mut self.cx.ir;
        let Stmt::Store { stores, .. } = stmt else { return Stmt::default() };
        if !(self.is_beside_mark && fills_registers(ir, stmt) && is_costly(ir, stmt)) {
            return Stmt::default();
        }
        let place = ir.buffer(self.record).place;
        Stmt::block(stores.iter().filter_map(|&Store { value, .. }| {
            let ty = ir.ty(value);
            let fits = (ty.lanes * ty.scalar.bytes()) as usize <= 8 * SINK_WORDS;
            (fits && !ir.has_effects(value)).then(|| {
                let sink = ir.new_buffer("sink", ty.scalar, place);
                Store::new(sink, ir.index((8 / ty.scalar.bytes()).into()), value).into()
            })
        }))
    }

    fn allocation(&mut self, buf: BufId, size: ExprId, tally: &mut Tally) -> Stmt {
        let Some(func) = owner(self.cx, self.plan, buf) else { return Stmt::default() };
        let each: i128 =
            self.cx.program.func(func).types.iter().map(|ty| i128::from(ty.bytes())).sum();
        let ir = &mut self.cx.ir;
        let bytes = match ir.greatest(size).saturating_mul(each) {
            most @ ..=SMALL_BYTES => number(ir, most),
            _ => {
                let (size, each) = (count(ir, size), number(ir, each));
                ir.mul(size, each)
            }
        };
        if !ir.is_pure(bytes) {
            return self.flush([(Word::Bytes(func), bytes)].into());
        }
        add(ir, tally, Word::Bytes(func), bytes);
        Stmt::default()
    }

    fn branch(&mut self, condition: ExprId, sides: [Stmt; 2], tally: &mut Tally) -> Stmt {
        let has_loop = sides.iter().any(|side| side.any(&mut |s| matches!(s, Stmt::For(_))));
        let is_pure = self.cx.ir.is_pure(condition);
        let counts_itself = !is_pure && (has_loop || self.cx.ir.has_effects(condition));
        let [(then, if_true), (otherwise, if_false)] = sides.map(|side| {
            let mut own = Tally::new();
            let side = self.stmt(side, &mut own);
            let flushed = if counts_itself { std::mem::take(&mut own) } else { Tally::new() };
            (Box::new(Stmt::block([self.flush(flushed), side])), own)
        });
        let ir = &mut self.cx.ir;
        let zero = number(ir, 0);
        for &word in if_true.keys().chain(if_false.keys().filter(|w| !if_true.contains_key(w))) {
            let [a, b] = [&if_true, &if_false].map(|side| side.get(&word).copied().unwrap_or(zero));
            let amount = if is_pure { ir.select(condition, a, b) } else { ir.max(a, b) };
            add(ir, tally, word, amount);
        }
        Stmt::If { condition, then, otherwise }
    }

    /// An early exit is ignored.
    fn each_trip(&mut self, l: Loop, tally: &mut Tally) -> Stmt {
        let (mut inside, is_parallel) = (Tally::new(), l.kind == LoopKind::Parallel);
        if l.has_own_work() {
            inside.insert(Word::Trips(self.loops), number(&mut self.cx.ir, 1));
            self.loops += 1;
        }
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        let was_beside_mark = std::mem::replace(&mut self.is_beside_mark, false);
        let body = self.stmt(l.body, &mut inside);
        (self.is_in_loop, self.is_beside_mark) = (was_in_loop, was_beside_mark);

        let (ir, mut every_trip, mut once) = (&mut self.cx.ir, Tally::new(), Tally::new());
        let (extent, zero) = (ir.sub(l.end, l.start), number(ir, 0));
        let trips = count(ir, extent);
        for (word, amount) in inside {
            let is_size = matches!(word, Word::Bytes(_));
            let varies = ir.depends_on(amount, l.var);
            if varies && !is_parallel && ir.as_int(extent) == Some(2) && ir.is_pure(l.start) {
                // Such as the loop over the two edges of a row.
                for trip in [l.start, ir.offset(l.start, 1)] {
                    let amount = ir.substitute(amount, l.var, trip);
                    add(ir, tally, word, amount);
                }
            } else if varies || (is_size && is_parallel) || ir.has_effects(trips) {
                every_trip.insert(word, amount);
            } else {
                let runs = ir.is_positive(extent);
                let total =
                    if is_size { ir.select(runs, amount, zero) } else { ir.mul(amount, trips) };
                add(ir, if ir.is_pure(total) { tally } else { &mut once }, word, total);
            }
        }
        let (once, body) = (self.flush(once), Stmt::block([self.flush(every_trip), body]));
        if !is_parallel {
            return Stmt::block([once, Stmt::For(Box::new(Loop { body, ..l }))]);
        }
        let (busy, idle) = (self.mark(self.current), self.mark(None));
        let body = Stmt::block([busy.clone(), body, idle.clone()]);
        Stmt::block([once, idle, Stmt::For(Box::new(Loop { body, ..l })), busy])
    }
}
