//! Kernels for LLVM's NVPTX back end: their parameters, and what only a GPU's threads do.

use super::value::{Ty, Value};
use super::writer::{Function, ScopeKind};
use super::{Emitter, module};
use crate::cpu::Cpu;
use crate::device::kernel_symbol;
use oxyhalide_ir::{ExprId, HostId, Scalar};
use oxyhalide_lower::Lowered;
use oxyhalide_lower::gpu::{Kernel, LOG_RECORDS, Memory};
use std::fmt::Write;

const WARP: u64 = 32;
/// The most threads that any card has in a block. The runtime refuses a kernel that has more.
const MAX_THREADS: u64 = 1024;
/// Above the metadata of any buffer.
const FIRST_ANNOTATION: usize = 1 << 30;

pub(crate) fn ptx_module(lowered: &Lowered) -> String {
    let kernels = &lowered.device.kernels;
    let functions: Vec<Function> =
        (0..kernels.len()).map(|number| function(lowered, number)).collect();
    let mut text = module::module(&functions);
    text.push_str("@oxy_shared = external addrspace(3) global [0 x i8], align 16\n");
    let mut annotations = Vec::new();
    for (id, (kernel, Function { name, .. })) in
        (FIRST_ANNOTATION..).zip(kernels.iter().zip(&functions))
    {
        // The assembler then leaves each thread few enough registers for the block to start.
        let threads = kernel.spec.threads.min(MAX_THREADS);
        _ = writeln!(
            text,
            "!{id} = !{{ptr @{name}, !\"kernel\", i32 1, !\"maxntidx\", i32 {threads}}}"
        );
        annotations.push(format!("!{id}"));
    }
    text + &format!("!nvvm.annotations = !{{{}}}\n", annotations.join(", "))
}

fn function(lowered: &Lowered, number: usize) -> Function {
    let (kernel, name) = (&lowered.device.kernels[number], kernel_symbol(number));
    let mut emitter = Emitter::new(lowered, &Cpu::PTX, &name, &kernel.body);
    emitter.kernel = Some((kernel, lowered.device.record_words));
    let mut parameters = emitter.take_memories(kernel);
    let words = emitter.take_words(kernel, &mut parameters);
    emitter.define_variables(kernel, &words);
    emitter.make_private_buffers(kernel);
    emitter.stmt(&kernel.body);
    let head =
        format!("define ptx_kernel void @{name}({}) nounwind convergent", parameters.join(", "));
    emitter.out.close_kernel(&name, &head)
}

impl Emitter<'_> {
    /// Shared memory is one block, and a launch gives each buffer's offset in it.
    fn take_memories(&mut self, kernel: &Kernel) -> Vec<String> {
        let parameter = |(buf, memory)| {
            let (given, origin, ty) = if memory == Memory::Shared {
                let offset = self.out.fresh(Scalar::U64);
                let at =
                    "getelementptr i8, ptr addrspacecast (ptr addrspace(3) @oxy_shared to ptr), $0";
                (offset, self.out.pure(Ty::Pointer, at, &[offset]), "i64")
            } else {
                // On a buffer that is written, `noalias` would let accesses cross a barrier.
                let is_read = matches!(memory, Memory::Read(_));
                let origin = self.out.fresh(Ty::Pointer);
                (
                    origin,
                    origin,
                    if is_read { "ptr noalias readonly align 16" } else { "ptr align 16" },
                )
            };
            self.origins.insert(buf, origin);
            format!("{ty} %v{}", given.0)
        };
        kernel.memories().map(parameter).collect()
    }

    fn take_words(&mut self, kernel: &Kernel, parameters: &mut Vec<String>) -> Vec<Value> {
        let table = kernel.spec.has_table.then(|| self.out.fresh(Ty::Pointer));
        parameters
            .extend(table.map(|table| format!("ptr noalias readonly align 16 %v{}", table.0)));
        let word = |index| match table {
            Some(table) => {
                let at = self.out.slot(table, index);
                self.out.pure(Scalar::U64, "load $T, $0", &[at])
            }
            None => {
                let word = self.out.fresh(Scalar::U64);
                parameters.push(format!("i64 %v{}", word.0));
                word
            }
        };
        (0..kernel.ids.block.len() + kernel.words.len()).map(word).collect()
    }

    fn special_register(&mut self, name: &str) -> Value {
        let value =
            self.out.intrinsic(Scalar::U32, &format!("llvm.nvvm.read.ptx.sreg.{name}"), &[]);
        self.out.resize(value, false, Scalar::Index)
    }

    fn define_variables(&mut self, kernel: &Kernel, words: &[Value]) {
        let (ids, mut number) = (kernel.ids, self.out.constant(Scalar::Index, 0));
        for (dim, axis) in ["x", "y", "z"].into_iter().enumerate().rev() {
            let [place, count] =
                ["ctaid", "nctaid"].map(|name| self.special_register(&format!("{name}.{axis}")));
            self.counters.insert(ids.block[dim], self.out.op("add", place, words[dim]));
            let outer = self.out.op("mul", number, count);
            number = self.out.op("add", outer, place);
        }
        let thread = self.special_register("tid.x");
        self.counters.extend([(ids.number, number), (ids.thread, thread)]);
        for (&var, &word) in kernel.words.iter().zip(&words[ids.block.len()..]) {
            self.counters.insert(var, self.out.unpack_word(word, self.ir.scalar(self.ir.var(var))));
        }
    }

    /// Zeroed, since LLVM's `undef` would spread from overcomputed points to addresses.
    fn make_private_buffers(&mut self, kernel: &Kernel) {
        for (buf, elements) in kernel.private_buffers(self.ir) {
            let bytes = elements * i64::from(self.ir.buffer(buf).ty.bytes());
            let origin =
                self.out.effect(Ty::Pointer, &format!("alloca [{bytes} x i8], align 16"), &[]);
            self.out.declare("void", "llvm.memset.p0.i64", "ptr, i8, i64, i1");
            self.out.line(
                &format!("  call void @llvm.memset.p0.i64($0, i8 0, i64 {bytes}, i1 false)"),
                &[origin],
            );
            self.origins.insert(buf, origin);
        }
    }

    pub(super) fn barrier(&mut self) {
        self.out.declare("void", "llvm.nvvm.barrier0", "");
        self.out.line("  call void @llvm.nvvm.barrier0()", &[]);
        self.out.changed(None);
        self.forget_reads();
    }

    /// The warp is cut into groups of `lanes`, and only this thread's group need be here.
    pub(super) fn shuffle_threads(&mut self, value: ExprId, lane: ExprId, lanes: u32) -> Value {
        let (kernel, _) = self.kernel.expect("only kernels shuffle");
        let (ty, lanes, thread) =
            (self.ir.scalar(value), u64::from(lanes), self.counters[&kernel.ids.thread]);
        let (word, lane, out) = (self.words(&[value])[0], self.expr(lane), &mut self.out);
        let thread = out.resize(thread, false, Scalar::U32);
        let (first, group) = (
            out.op_constant("and", thread, WARP - lanes),
            out.constant(Scalar::U32, (1 << lanes) - 1),
        );
        let members = out.op("shl", group, first);
        let segments = out.constant(Scalar::U32, (WARP - lanes) << 8 | (WARP - 1));
        let mut theirs = out.constant(Scalar::U64, 0);
        for shift in (0..ty.bits().into()).step_by(32) {
            let half = out.op_constant("lshr", word, shift);
            let operands = [members, out.resize(half, false, Scalar::U32), lane, segments];
            let call = out.call_template("i32", "llvm.nvvm.shfl.sync.idx.i32", &operands);
            let half = out.effect(Scalar::U32, &call, &operands);
            let half = out.resize(half, false, Scalar::U64);
            let half = out.op_constant("shl", half, shift);
            theirs = out.op("or", theirs, half);
        }
        out.unpack_word(theirs, ty)
    }

    /// Leaves a host call for after the launch. The count stops just past what the log holds.
    pub(super) fn log(&mut self, host: HostId, result: Scalar, args: &[ExprId]) -> Value {
        let (kernel, record_words) = self.kernel.expect("only kernels log");
        let (log, ordering) = (self.origins[&kernel.log().expect("it has a log")], self.ordering());
        let head =
            self.out.constant(Scalar::U64, (args.len() as u64 - 1) << 32 | u64::from(host.0));
        let (when, words) = (self.expr(args[0]), [vec![head], self.words(&args[1..])].concat());
        let record = self.scoped(ScopeKind::Rare, |this| {
            let number = this.out.effect(
                Scalar::U32,
                &format!("atomicrmw add $0, i32 1 {ordering}"),
                &[log],
            );
            let fits =
                this.out.pure(Scalar::Bool, &format!("icmp ult $0, {LOG_RECORDS}"), &[number]);
            let write = this.scoped(ScopeKind::Rare, |Emitter { out, .. }| {
                let number = out.resize(number, false, Scalar::U64);
                let skipped = out.op_constant("mul", number, record_words.into());
                let start = out.pure(Ty::Pointer, "getelementptr i64, $0, $1", &[log, skipped]);
                for (index, &word) in words.iter().enumerate() {
                    let at = out.slot(start, 1 + index);
                    out.line("  store $0, $1", &[word, at]);
                }
            });
            let hold = this.scoped(ScopeKind::Rare, |Emitter { out, .. }| {
                out.effect(
                    Scalar::U32,
                    &format!("atomicrmw umin $0, i32 {} {ordering}", LOG_RECORDS + 1),
                    &[log],
                );
            });
            this.branch(fits, &write, &hold);
        });
        self.branch(when, &record, "");
        self.out.constant(result, 0)
    }
}
