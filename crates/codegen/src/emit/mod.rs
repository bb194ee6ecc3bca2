//! Prints a lowered pipeline as LLVM IR.
//!
//! Instructions are numbered by value and placed outside every loop that they do not depend on as
//! they are written, so LLVM has little left to tidy and needs few passes.

mod allocation;
mod cast;
mod division;
mod expr;
mod kernel;
mod lanes;
mod lockstep;
mod memory;
mod module;
mod products;
mod stmt;
mod value;
mod writer;

pub(crate) use kernel::ptx_module;

use crate::cpu::Cpu;
use allocation::Frame;
use oxyhalide_ir::{BufId, ExprId, ExprMap, Ir, Scalar, Stmt, VarId};
use oxyhalide_lower::Lowered;
use oxyhalide_lower::gpu::Kernel;
use rustc_hash::{FxHashMap, FxHashSet};
use value::{Ty, Value};
use writer::{Function, Writer};

/// The symbol of the function that checks a call and computes its regions.
pub const BOUNDS_SYMBOL: &str = "oxy_bounds";
/// The symbol of the function that computes the outputs.
pub const BODY_SYMBOL: &str = "oxy_body";

/// With a number after it, the name of the first block of each loop that has work of its own.
pub(crate) const INNER_LOOP: &str = "inner";

/// One or more modules, which can be compiled in parallel and are then linked together.
/// They name no triple, data layout or processor: the target machine supplies those.
pub fn llvm_modules(lowered: &Lowered, cpu: &Cpu) -> Vec<String> {
    let bounds = entry_point(lowered, cpu, BOUNDS_SYMBOL, &lowered.bounds);
    let body = entry_point(lowered, cpu, BODY_SYMBOL, &lowered.body);
    module::pack(bounds.into_iter().chain(body))
}

/// An exported function, and those that were split off from it.
fn entry_point(lowered: &Lowered, cpu: &Cpu, symbol: &str, stmt: &Stmt) -> Vec<Function> {
    let mut emitter = Emitter::new(lowered, cpu, symbol, stmt);
    let (arguments, regions) = (emitter.arguments, emitter.regions);
    emitter.stmt(stmt);
    let parameters = if symbol == BOUNDS_SYMBOL { &[arguments, regions][..] } else { &[arguments] };
    emitter.close_function(symbol, parameters);
    emitter.out.into_functions()
}

struct Emitter<'a> {
    ir: &'a Ir,
    cpu: &'a Cpu,
    out: Writer,
    symbol: &'a str,
    /// The one being written, with the length of a record in its log.
    kernel: Option<(&'a Kernel, u32)>,
    /// The two tables that an entry point is given.
    arguments: Value,
    regions: Value,
    slots: FxHashMap<VarId, u32>,
    /// The buffers that cannot live in registers.
    addressed: FxHashSet<BufId>,
    /// One for each open function.
    frames: Vec<Frame>,
    counters: FxHashMap<VarId, Value>,
    inner_loops: usize,
    origins: FxHashMap<BufId, Value>,
    pure: ExprMap<Value>,
    /// Expressions that read `read_buffers`, good until one of those is written.
    reading: ExprMap<Value>,
    read_buffers: FxHashSet<BufId>,
}

impl<'a> Emitter<'a> {
    /// At the start of the function whose body is `stmt`.
    fn new(lowered: &'a Lowered, cpu: &'a Cpu, symbol: &'a str, stmt: &Stmt) -> Emitter<'a> {
        let mut out = Writer::default();
        out.open_function();
        let [arguments, regions] = [(); 2].map(|()| out.fresh(Ty::Pointer));
        Emitter {
            ir: &lowered.ir,
            cpu,
            out,
            symbol,
            kernel: None,
            arguments,
            regions,
            slots: lowered.arguments.iter().copied().collect(),
            addressed: allocation::addressed_buffers(&lowered.ir, stmt),
            frames: vec![Frame::default()],
            counters: FxHashMap::default(),
            inner_loops: 0,
            origins: FxHashMap::default(),
            pure: ExprMap::default(),
            reading: ExprMap::default(),
            read_buffers: FxHashSet::default(),
        }
    }

    /// An entry of the argument table, which nothing writes.
    fn argument(&mut self, slot: u32, ty: Ty) -> Value {
        let at = self.out.slot(self.arguments, slot as usize);
        self.out.pure(ty, "load $T, $0", &[at])
    }

    fn variable(&mut self, var: VarId, e: ExprId) -> Value {
        match self.slots.get(&var) {
            Some(&slot) => {
                let bits = self.argument(slot, Scalar::U64.into());
                self.out.unpack_word(bits, self.ir.scalar(e))
            }
            None => self.counters[&var],
        }
    }
}
