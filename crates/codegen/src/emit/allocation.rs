//! Where scratch buffers live: in registers, on the stack or on the heap.

use super::Emitter;
use super::value::{Ty, Value};
use oxyhalide_ir::{BufId, ExprId, HostId, Ir, Op, Place, Scalar, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::Write;

/// The most that one function keeps on the stack.
const STACK_BYTES: i128 = 192 << 10;
/// The largest buffer that LLVM is asked to keep in registers.
const REGISTER_BYTES: i128 = 8 << 10;
/// Stack slots from this size on pass from one buffer to the next, to stay in the cache.
const SHARED_BYTES: i128 = 1 << 10;

#[derive(Clone, Copy)]
struct Slot {
    origin: Value,
    bytes: i128,
}

enum Held {
    Stack(Slot),
    /// With its place in `%held`, the list of what a failure must free.
    Heap(usize),
}

/// One function's memory.
#[derive(Default)]
pub(super) struct Frame {
    /// The instructions that set it up.
    entry: String,
    stack_bytes: i128,
    idle_slots: Vec<Slot>,
    /// Slots that are not shared, for the next copy of the same allocation.
    own_slots: FxHashMap<(BufId, i128), Value>,
    held: FxHashMap<BufId, Held>,
    heap_places: usize,
    idle_places: Vec<usize>,
    /// A table for passing words to tasks and to the runtime, with its length.
    exchange: Option<(Value, usize)>,
    record: Option<Value>,
    may_fail: bool,
}

/// The buffers that some access reaches by an address that is not a constant.
pub(super) fn addressed_buffers(ir: &Ir, stmt: &Stmt) -> FxHashSet<BufId> {
    let is_fixed = |&e: &ExprId| matches!(ir.op(e), Op::Const(_) | Op::Lanes(_));
    let mut addressed = FxHashSet::default();
    for read in ir.reads_in(stmt.all_exprs()) {
        match ir.op(read) {
            Op::Load(_) | Op::Gather(_) if ir.args(read).iter().all(is_fixed) => {}
            Op::Load(buf) | Op::Gather(buf) | Op::AddressOf(buf) => _ = addressed.insert(buf),
            _ => {}
        }
    }
    stmt.visit(&mut |stmt| {
        let Stmt::Store { stores, .. } = stmt else { return };
        for store in stores {
            if ![Some(store.index), store.offsets, store.mask].iter().flatten().all(is_fixed) {
                addressed.insert(store.buf);
            }
        }
    });
    addressed
}

impl Emitter<'_> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a function is open")
    }

    pub(super) fn allocate(&mut self, buf: BufId, size: ExprId, check: u32) {
        let buffer = self.ir.buffer(buf);
        let most = self.ir.greatest(size).max(1) * i128::from(buffer.ty.bytes());
        let slot = (buffer.place != Place::Heap).then(|| self.stack_slot(buf, most)).flatten();
        let (origin, held) = match slot {
            Some(slot) => (slot.origin, Held::Stack(slot)),
            None => self.heap_block(buffer.ty, size, check),
        };
        self.origins.insert(buf, origin);
        self.frame().held.insert(buf, held);
        self.wrote(buf);
    }

    /// A slot never holds LLVM's `undef`, which would spread from overcomputed lanes to addresses.
    fn stack_slot(&mut self, buf: BufId, bytes: i128) -> Option<Slot> {
        let in_registers = bytes <= REGISTER_BYTES && !self.addressed.contains(&buf);
        let escape = "  call void asm sideeffect \"\", \"r,~{memory}\"($0)";
        let idle = &mut self.frame().idle_slots;
        let fitting =
            (0..idle.len()).filter(|&i| idle[i].bytes >= bytes).min_by_key(|&i| idle[i].bytes);
        if let Some(i) = fitting.filter(|_| !in_registers && bytes >= SHARED_BYTES) {
            // LLVM takes different buffers not to overlap, so this keeps their accesses in order.
            let slot = idle.swap_remove(i);
            self.out.line(escape, &[slot.origin]);
            return Some(slot);
        }
        if let Some(&origin) = self.frame().own_slots.get(&(buf, bytes)) {
            return Some(Slot { origin, bytes: 0 });
        }
        if !self.has_stack_for(bytes) && self.ir.buffer(buf).place != Place::Register {
            return None;
        }
        let origin = self.out.fresh_at_entry(Ty::Pointer);
        if in_registers || bytes < SHARED_BYTES {
            self.frame().own_slots.insert((buf, bytes), origin);
        }
        let define = match in_registers {
            true => {
                self.out.declare("void", "llvm.memset.p0.i64", "ptr, i8, i64, i1");
                format!("  call void @llvm.memset.p0.i64($0, i8 0, i64 {bytes}, i1 false)")
            }
            false => escape.to_owned(),
        };
        let text = format!("  #0 = alloca [{bytes} x i8], align 64\n{define}\n");
        let text = self.out.expand(None, &text, &[origin]);
        self.frame().entry.push_str(&text);
        self.frame().stack_bytes += bytes;
        Some(Slot { origin, bytes: if in_registers { 0 } else { bytes } })
    }

    pub(super) fn has_stack_for(&mut self, bytes: i128) -> bool {
        self.frame().stack_bytes + bytes <= STACK_BYTES
    }

    /// Keeps later allocations apart from earlier ones of the same buffers.
    pub(super) fn use_other_slots(&mut self) {
        self.frame().own_slots.clear();
    }

    fn heap_block(&mut self, ty: Scalar, size: ExprId, check: u32) -> (Value, Held) {
        let (size, each) = (self.expr(size), self.out.constant(Scalar::Index, ty.bytes().into()));
        let bytes = self.out.op("mul", size, each);
        self.out.declare("ptr", "oxy_allocate", "ptr, i64");
        let call = "call noalias align 64 ptr @oxy_allocate(ptr %context, $0)";
        let origin = self.out.effect(Ty::Pointer, call, &[bytes]);
        let found = self.out.pure(Scalar::Bool, "icmp ne $0, null", &[origin]);
        self.fail_unless(found, check, |_| vec![bytes]);
        let frame = self.frame();
        let place = frame.idle_places.pop().unwrap_or(frame.heap_places);
        frame.heap_places = frame.heap_places.max(place + 1);
        self.hold(place, origin);
        (origin, Held::Heap(place))
    }

    fn hold(&mut self, place: usize, block: Value) {
        let at = format!("getelementptr ptr, ptr %held, i64 {place}");
        let at = self.out.effect(Ty::Pointer, &at, &[]);
        self.out.line("  store $0, $1", &[block, at]);
    }

    /// Does nothing to a buffer that is free already.
    pub(super) fn free(&mut self, buf: BufId) {
        match self.frame().held.remove(&buf) {
            Some(Held::Stack(slot)) if slot.bytes >= SHARED_BYTES => {
                self.frame().idle_slots.push(slot);
            }
            Some(Held::Heap(place)) => {
                self.out.declare("void", "oxy_free", "ptr, ptr");
                self.out.line("  call void @oxy_free(ptr %context, $0)", &[self.origins[&buf]]);
                let null = self.out.literal(Ty::Pointer, "null".to_owned());
                self.hold(place, null);
                self.frame().idle_places.push(place);
            }
            _ => {}
        }
    }

    /// The profiler's record for this thread, which each function asks for once. That cannot fail.
    pub(super) fn record(&mut self, host: HostId) -> Value {
        if let Some(known) = self.frame().record {
            return known;
        }
        let record = self.out.fresh_at_entry(Ty::Pointer);
        self.out.declare("i32", "oxy_host_call", "ptr, i32, ptr, i32, ptr");
        _ = writeln!(
            self.frame().entry,
            "  %record.at = alloca i64\n  \
             %record.status = call i32 @oxy_host_call(ptr %context, i32 {}, ptr null, i32 0, ptr %record.at)\n  \
             %record = load i64, ptr %record.at\n  %v{} = inttoptr i64 %record to ptr",
            host.0,
            record.0
        );
        *self.frame().record.insert(record)
    }

    /// A table with room for this many words, whose contents last until the next call.
    pub(super) fn exchange(&mut self, words: usize) -> Value {
        let (table, length) = match self.frame().exchange {
            Some(known) => known,
            None => (self.out.fresh_at_entry(Ty::Pointer), 1),
        };
        self.frame().exchange = Some((table, length.max(words)));
        table
    }

    pub(super) fn pass_words(&mut self, values: &[Value]) -> Value {
        let table = self.exchange(values.len());
        for (i, &value) in values.iter().enumerate() {
            let at = format!("getelementptr i64, $0, i64 {i}");
            let at = self.out.effect(Ty::Pointer, &at, &[table]);
            self.out.line("  store $0, $1", &[value, at]);
        }
        table
    }

    /// Returns `status` from the current function, once its blocks are freed.
    pub(super) fn leave(&mut self, status: Value) {
        self.frame().may_fail = true;
        self.out.line("  store $0, ptr %status\n  br label %failed", &[status]);
    }

    /// Writes the function's last blocks, and gives its first instructions.
    pub(super) fn close_frame(&mut self) -> String {
        let Frame { mut entry, heap_places, exchange, may_fail, .. } =
            self.frames.pop().expect("a function is open");
        if let Some((table, words)) = exchange {
            _ = writeln!(entry, "  %v{} = alloca [{words} x i64]", table.0);
        }
        if !may_fail {
            return entry;
        }
        entry.push_str("  %status = alloca i32\n");
        self.out.paste("failed:\n");
        if heap_places > 0 {
            let list = format!("[{heap_places} x ptr]");
            _ = writeln!(
                entry,
                "  %held = alloca {list}\n  store {list} zeroinitializer, ptr %held"
            );
            self.out.paste(&format!(
                "  br label %release\nrelease:\n  \
                 %place = phi i64 [0, %failed], [%place.next, %release]\n  \
                 %block.at = getelementptr ptr, ptr %held, i64 %place\n  \
                 %block = load ptr, ptr %block.at\n  \
                 call void @oxy_free(ptr %context, ptr %block)\n  \
                 %place.next = add i64 %place, 1\n  \
                 %released = icmp eq i64 %place.next, {heap_places}\n  \
                 br i1 %released, label %return, label %release\nreturn:\n"
            ));
        }
        self.out.paste("  %failure = load i32, ptr %status\n  ret i32 %failure\n");
        entry
    }
}
