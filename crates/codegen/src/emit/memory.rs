//! Addresses, loads and stores.

use super::Emitter;
use super::module::alias_tag;
use super::value::{Ty, Value, mangled, stored};
use super::writer::ScopeKind;
use oxyhalide_ir::{BinOp, BufId, ExprId, Op, Place, Scalar, Store, Type};

/// Where the lanes of an access lie.
enum Places {
    Consecutive(Value),
    Apart(Vec<Value>),
}

impl Emitter<'_> {
    pub(super) fn forget_reads(&mut self) {
        // Replaced, since clearing takes as long as the table was ever large.
        if !self.reading.is_empty() {
            (self.reading, self.read_buffers) = Default::default();
        }
    }

    pub(super) fn wrote(&mut self, buf: BufId) {
        self.out.changed(Some(buf));
        if self.read_buffers.contains(&buf) {
            self.forget_reads();
        }
    }

    fn step(&mut self, buf: BufId, from: Value, by: Value) -> Value {
        let element = Ty::from(stored(self.ir.buffer(buf).ty.into()));
        self.out.pure(Ty::Pointer, &format!("getelementptr {element}, $0, $1"), &[from, by])
    }

    /// Adds the terms of outer loops first, and the constant last, where an instruction takes it.
    pub(super) fn address(&mut self, buf: BufId, index: ExprId) -> Value {
        let mut at = match self.ir.buffer(buf).place {
            Place::Argument(slot) => self.argument(slot, Ty::Pointer),
            Place::Regions => self.regions,
            Place::Record(host) => self.record(host),
            _ => self.origins[&buf],
        };
        let form = self.ir.linear(index);
        let terms = self.terms(&form);
        let depths: Vec<usize> = terms.iter().map(|&term| self.out.depth(term)).collect();
        let mut next = 0;
        for alike in depths.chunk_by(|a, b| a == b) {
            let group = terms[next..next + alike.len()].iter().copied();
            let sum = group.reduce(|a, b| self.out.op("add", a, b)).expect("it has a term");
            (at, next) = (self.step(buf, at, sum), next + alike.len());
        }
        if form.constant != 0 {
            let constant = self.out.constant(Scalar::Index, form.constant as u64);
            at = self.step(buf, at, constant);
        }
        at
    }

    fn places(&mut self, buf: BufId, index: ExprId, offsets: Option<ExprId>) -> Places {
        let base = self.address(buf, index);
        let Some(offsets) = offsets else { return Places::Consecutive(base) };
        let lanes = self.each_lane_as_index(offsets);
        Places::Apart(lanes.into_iter().map(|offset| self.step(buf, base, offset)).collect())
    }

    /// The end of a load or store instruction. A kernel's vectors are aligned.
    fn suffix(&mut self, buf: BufId, lanes: u32) -> String {
        self.out.function().buffers.insert(buf);
        let align = self.ir.buffer(buf).ty.bytes() * if self.kernel.is_some() { lanes } else { 1 };
        format!(", align {align}, !tbaa !{}", alias_tag(buf))
    }

    /// The threads that an atomic instruction is ordered with, and how strictly.
    pub(super) fn ordering(&self) -> &'static str {
        if self.kernel.is_some() { "syncscope(\"device\") monotonic" } else { "monotonic" }
    }

    fn load_at(&mut self, buf: BufId, ty: Type, at: Value) -> Value {
        let template = format!("load $T, $0{}", self.suffix(buf, ty.lanes));
        self.out.read(buf, ty, &template, &[at])
    }

    /// Only dense accesses have masks.
    pub(super) fn load(
        &mut self,
        buf: BufId,
        ty: Type,
        index: ExprId,
        offsets: Option<ExprId>,
        mask: Option<ExprId>,
    ) -> Value {
        let held = stored(ty);
        let value = match (self.places(buf, index, offsets), mask) {
            (Places::Consecutive(at), None) => self.load_at(buf, held, at),
            (Places::Consecutive(at), Some(mask)) => {
                let align = self.out.constant(Scalar::I32, ty.scalar.bytes().into());
                let operands = [at, align, self.expr(mask), self.out.constant(held, 0)];
                let name = format!("llvm.masked.load.{}.p0", mangled(held));
                let call = self.out.call_template(&Ty::from(held).to_string(), &name, &operands);
                self.out.read(buf, held, &call, &operands)
            }
            (Places::Apart(places), mask) => {
                assert!(mask.is_none(), "a gather has a mask");
                let lane = |at| self.load_at(buf, held.scalar.into(), at);
                let lanes: Vec<Value> = places.into_iter().map(lane).collect();
                self.out.vector_of(&lanes)
            }
        };
        self.read_buffers.insert(buf);
        self.after_loading(value, ty)
    }

    fn after_loading(&mut self, value: Value, ty: Type) -> Value {
        match ty.scalar {
            Scalar::Bool => self.out.pure(ty, "icmp ne $0, zeroinitializer", &[value]),
            _ => value,
        }
    }

    fn before_storing(&mut self, e: ExprId) -> Value {
        let value = self.expr(e);
        match self.ir.scalar(e) {
            Scalar::Bool => self.out.resize(value, false, Scalar::U8),
            _ => value,
        }
    }

    pub(super) fn stores(&mut self, stores: &[Store]) {
        let evaluate = |store: &Store| {
            let (value, mask) =
                (self.before_storing(store.value), store.mask.map(|e| self.expr(e)));
            (store.buf, value, self.places(store.buf, store.index, store.offsets), mask)
        };
        for (buf, value, places, mask) in stores.iter().map(evaluate).collect::<Vec<_>>() {
            let suffix = self.suffix(buf, self.out.data_type(value).lanes);
            let plain = match self.ir.buffer(buf).place {
                // Another thread samples it meanwhile.
                Place::Record(_) if self.out.data_type(value).lanes == 1 => {
                    format!("  store atomic volatile $0, $1 unordered{suffix}")
                }
                Place::Record(_) => format!("  store volatile $0, $1{suffix}"),
                _ => format!("  store $0, $1{suffix}"),
            };
            match (places, mask) {
                (Places::Consecutive(at), None) => self.out.line(&plain, &[value, at]),
                (Places::Consecutive(at), Some(mask)) => {
                    let ty = self.out.data_type(value);
                    let align = self.out.constant(Scalar::I32, ty.scalar.bytes().into());
                    let name = format!("llvm.masked.store.{}.p0", mangled(ty));
                    let call = self.out.call_template("void", &name, &[value, at, align, mask]);
                    self.out.line(&format!("  {call}"), &[value, at, align, mask]);
                }
                (Places::Apart(places), mask) => {
                    assert!(mask.is_none(), "a scatter has a mask");
                    for (lane, at) in places.into_iter().enumerate() {
                        let element = self.out.lane(value, lane as i64);
                        self.out.line(&plain, &[element, at]);
                    }
                }
            }
            self.wrote(buf);
        }
        if let [store] = stores
            && matches!(self.ir.buffer(store.buf).place, Place::Record(_))
            && self.ir.as_int(store.index) == Some(0)
        {
            self.end_block();
        }
    }

    /// Keeps LLVM's scheduler from moving a function's arithmetic before the profiler's mark for it.
    fn end_block(&mut self) {
        let n = self.out.tick();
        let jump = format!("  callbr void asm sideeffect \"\", \"\"() to label %marked{n} []");
        self.out.line(&format!("{jump}\nmarked{n}:"), &[]);
    }

    /// A scalar update of an element that other threads update too.
    pub(super) fn atomic_store(&mut self, store: &Store) {
        let (ir, buf) = (self.ir, store.buf);
        let own_read =
            |e: ExprId| ir.reads_in([e]).into_iter().find(|&e| ir.op(e) == Op::Load(buf));
        let Some(old) = own_read(store.value) else { return self.stores(&[*store]) };
        let (at, ty) = (self.address(buf, store.index), ir.scalar(store.value));
        let term = match *ir.args(store.value) {
            [a, b] if a == old || b == old => Some(if a == old { b } else { a }),
            _ => None,
        };
        let adds_floats = ty.is_float() && ir.op(store.value) == Op::Binary(BinOp::Add);
        let instruction = if adds_floats && self.kernel.is_some() {
            Some("fadd")
        } else {
            atomic_instruction(ir.op(store.value), ty)
        };
        match instruction.zip(term.filter(|&e| own_read(e).is_none())) {
            Some((name, term)) => {
                let term = self.expr(term);
                self.out.effect(
                    ty,
                    &format!("atomicrmw {name} $0, $1 {}", self.ordering()),
                    &[at, term],
                );
            }
            None => self.compare_and_swap(at, old, store.value),
        }
        self.wrote(buf);
    }

    fn compare_and_swap(&mut self, at: Value, old: ExprId, new: ExprId) {
        let (ty, n) = (self.ir.scalar(old), self.out.tick());
        let (word, ordering) = (Scalar::integer(false, 8 * ty.bytes()), self.ordering());
        let attempt = self.scoped(ScopeKind::Loop, |this| {
            let load = format!("load atomic $T, $0 {ordering}, align {}", ty.bytes());
            let seen = this.out.effect(word, &load, &[at]);
            let typed = this.out.bitcast(seen, stored(ty.into()));
            let typed = this.after_loading(typed, ty.into());
            this.reading.insert(old, typed);
            let new = this.before_storing(new);
            let new = this.out.bitcast(new, word.into());
            let swap = format!(
                "  %swap{n} = cmpxchg weak $0, $1, $2 {ordering} monotonic\n  \
                 %swapped{n} = extractvalue {{{}, i1}} %swap{n}, 1\n  \
                 br i1 %swapped{n}, label %done{n}, label %attempt{n}",
                Ty::from(word)
            );
            this.out.line(&swap, &[at, seen, new]);
        });
        self.out.paste(&format!("  br label %attempt{n}\nattempt{n}:\n{attempt}done{n}:\n"));
    }

    /// Into the second-level cache: the first is too small to hold what is not needed yet.
    pub(super) fn prefetch(&mut self, buf: BufId, index: ExprId) {
        let at = self.address(buf, index);
        self.out.declare("void", "llvm.prefetch.p0", "ptr, i32, i32, i32");
        self.out.line("  call void @llvm.prefetch.p0($0, i32 0, i32 2, i32 1)", &[at]);
    }
}

fn atomic_instruction(op: Op, ty: Scalar) -> Option<&'static str> {
    let Op::Binary(op) = op else { return None };
    Some(match (op, ty.is_signed()) {
        _ if !ty.is_integer() => return None,
        (BinOp::Add, _) => "add",
        (BinOp::And, _) => "and",
        (BinOp::Or, _) => "or",
        (BinOp::Xor, _) => "xor",
        (BinOp::Min, true) => "min",
        (BinOp::Min, false) => "umin",
        (BinOp::Max, true) => "max",
        (BinOp::Max, false) => "umax",
        _ => return None,
    })
}
