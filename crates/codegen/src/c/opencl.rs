//! OpenCL C 1.2 that any vendor's compiler takes without a word: each literal and each call of a
//! built-in has exact types, each function has a prototype, and nothing is left to a hint.

use super::helpers::unsigned;
use super::{Dialect, Name, Printer};
use crate::device::{Needs, kernel_symbol};
use oxyhalide_ir::{BinOp, BufId, ExprId, Op, Place, Scalar, Sharing, Stmt, Store, UnOp};
use oxyhalide_lower::Lowered;
use oxyhalide_lower::gpu::{Kernel, LOG_RECORDS, Memory};
use std::fmt::Write;

/// The runtime defines `OXY_THROUGH_F64` for a device that cannot round these correctly in `float`.
/// A `double` has more than twice the digits, so rounding its result again does no harm.
const EXACT_DIVISION: &str = "\
#ifdef OXY_THROUGH_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define OXY_EXACT(x) ((double)(x))
#else
#define OXY_EXACT(x) (x)
#endif
";

pub(crate) fn opencl_c(lowered: &Lowered) -> String {
    let dialect = OpenCl { log: None, record_words: lowered.device.record_words };
    let (mut printer, needs) = (Printer::new(&lowered.ir, dialect), Needs::of(lowered));
    let kernels = lowered.device.kernels.iter().enumerate();
    let kernels: String = kernels.map(|(number, kernel)| printer.kernel(number, kernel)).collect();
    let mut text = "#pragma OPENCL FP_CONTRACT OFF\n".to_owned();
    for (is_needed, extension) in
        [(needs.doubles, "fp64"), (needs.wide_atomics, "int64_base_atomics")]
    {
        if is_needed {
            _ = writeln!(text, "#pragma OPENCL EXTENSION cl_khr_{extension} : enable");
        }
    }
    if needs.exact_division {
        text += EXACT_DIVISION;
    }
    text + &printer.helpers() + &kernels
}

struct OpenCl {
    log: Option<BufId>,
    record_words: u32,
}

impl Dialect for OpenCl {
    const WIDE_SUFFIX: &str = "L";
    const HELPER: &str = "static inline";

    fn type_name(ty: Scalar) -> &'static str {
        match ty {
            Scalar::Bool | Scalar::U8 => "uchar",
            Scalar::U16 => "ushort",
            Scalar::U32 => "uint",
            Scalar::U64 => "ulong",
            Scalar::I8 => "char",
            Scalar::I16 => "short",
            Scalar::I32 => "int",
            Scalar::I64 | Scalar::Index => "long",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
        }
    }

    fn maths(name: &str, _: Scalar) -> String {
        name.to_owned()
    }

    fn reinterpret(_: Scalar, to: Scalar) -> String {
        format!("return as_{}(a);", OpenCl::type_name(to))
    }

    fn exactly(ty: Scalar, operand: &str) -> String {
        if ty == Scalar::F32 { format!("OXY_EXACT({operand})") } else { operand.to_owned() }
    }

    fn count_bits(op: UnOp) -> Option<&'static str> {
        match op {
            UnOp::Popcount => Some("return popcount(a);"),
            UnOp::LeadingZeros => Some("return clz(a);"),
            UnOp::TrailingZeros => Some("return ($T)popcount(($U)(~($W)a & (($W)a - 1)));"),
            _ => None,
        }
    }

    fn stmt(printer: &mut Printer<Self>, stmt: &Stmt) {
        match stmt {
            Stmt::Allocate { body, .. } => printer.stmt(body),
            Stmt::Barrier => printer.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"),
            Stmt::Store { stores, sharing: Sharing::Threads } => printer.atomic_store(&stores[0]),
            Stmt::Store { stores, .. } if printer.ir.ty(stores[0].value).is_vector() => {
                printer.vector_store(&stores[0])
            }
            _ => printer.plain(stmt),
        }
    }

    fn effect(printer: &mut Printer<Self>, e: ExprId) -> String {
        let ir = printer.ir;
        match ir.op(e) {
            Op::Shuffle(pick) => {
                format!("{}.s{:x}", printer.vector_load(ir.args(e)[0]), ir.list(pick)[0])
            }
            Op::Host(host) => {
                printer.log(host.0, ir.args(e));
                printer.literal(ir.scalar(e), 0)
            }
            op => unreachable!("{op:?} in a kernel"),
        }
    }
}

impl Printer<'_, OpenCl> {
    fn kernel(&mut self, number: usize, kernel: &Kernel) -> String {
        let (ir, ids) = (self.ir, kernel.ids);
        self.dialect.log = kernel.log();
        let body = self.function(|this| this.stmt(&kernel.body));

        let memory = |(buf, memory)| {
            let (space, ty, name) =
                (self.space(buf), OpenCl::type_name(ir.buffer(buf).ty), Name::Buf(buf));
            match memory {
                // On a buffer that is written, `restrict` would let accesses cross a barrier.
                Memory::Read(_) => format!("{space} const {ty} *restrict {name}"),
                _ => format!("{space} {ty} *{name}"),
            }
        };
        let mut parameters: Vec<String> = kernel.memories().map(memory).collect();
        let word = |index| {
            if kernel.spec.has_table { format!("words[{index}]") } else { format!("w{index}") }
        };
        match kernel.spec.has_table {
            true => parameters.push("__global const ulong *restrict words".to_owned()),
            false => parameters
                .extend((0..3 + kernel.words.len()).map(|index| format!("ulong w{index}"))),
        }

        let group = |dim| format!("(long)get_group_id({dim}U)");
        let mut values: Vec<_> = (0..3)
            .map(|dim| (ids.block[dim], format!("(long){} + {}", word(dim), group(dim))))
            .collect();
        let rows = format!("{} + (long)get_num_groups(1U) * {}", group(1), group(2));
        values.push((ids.number, format!("{} + (long)get_num_groups(0U) * ({rows})", group(0))));
        values.push((ids.thread, "(long)get_local_id(0U)".to_owned()));
        values.extend(
            (3..)
                .zip(&kernel.words)
                .map(|(index, &var)| (var, self.unpack(&word(index), ir.scalar(ir.var(var))))),
        );
        let mut start = String::new();
        for (var, value) in values {
            if let Some(&ty) = body.free.get(&Name::Var(var)) {
                _ = writeln!(
                    start,
                    "  const {} {} = {value};",
                    OpenCl::type_name(ty),
                    Name::Var(var)
                );
            }
        }
        for (buf, elements) in kernel.private_buffers(ir) {
            // Zeros, because points past the end of a region read what was never written.
            let (ty, name) = (OpenCl::type_name(ir.buffer(buf).ty), Name::Buf(buf));
            _ = writeln!(start, "  {ty} {name}[{elements}] = {{0}};\n  (void){name};");
        }
        let head = format!(
            "__kernel __attribute__((reqd_work_group_size({}, 1, 1)))\nvoid {}({})",
            kernel.spec.threads.min(i32::MAX as u64),
            kernel_symbol(number),
            parameters.join(", ")
        );
        format!("\n{head};\n{head} {{\n{start}{}}}\n", body.text)
    }

    fn space(&self, buf: BufId) -> &'static str {
        if self.ir.buffer(buf).place == Place::Shared { "__local" } else { "__global" }
    }

    fn vector_type(&self, e: ExprId) -> String {
        format!("{}{}", OpenCl::type_name(self.ir.scalar(e)), self.ir.ty(e).lanes)
    }

    fn vector_load(&mut self, load: ExprId) -> String {
        let Op::Load(buf) = self.ir.op(load) else { unreachable!("only loads are vectors") };
        self.assumed(load).unwrap_or_else(|| {
            let (at, name) =
                (self.element(buf, self.ir.args(load)[0]), format!("v{}", self.tick()));
            let (ty, space) = (self.vector_type(load), self.space(buf));
            self.line(format_args!("const {ty} {name} = *({space} const {ty} *)&{at};"));
            self.assume(load, &name);
            name
        })
    }

    fn vector_store(&mut self, store: &Store) {
        let lanes: Vec<String> =
            self.ir.args(store.value).iter().map(|&lane| self.expr(lane)).collect();
        let (at, ty, space) = (
            self.element(store.buf, store.index),
            self.vector_type(store.value),
            self.space(store.buf),
        );
        self.line(format_args!("*({space} {ty} *)&{at} = ({ty})({});", lanes.join(", ")));
    }

    fn atomic_store(&mut self, store: &Store) {
        let (ir, ty) = (self.ir, self.ir.scalar(store.value));
        let own_read =
            |e: ExprId| ir.reads_in([e]).into_iter().find(|&e| ir.op(e) == Op::Load(store.buf));
        let Some(old) = own_read(store.value) else { return self.plain(&(*store).into()) };
        let term = match *ir.args(store.value) {
            [a, b] if a == old || b == old => Some(if a == old { b } else { a }),
            _ => None,
        };
        match atomic_function(ir.op(store.value), ty).zip(term.filter(|&e| own_read(e).is_none())) {
            Some((function, term)) => {
                let (at, term) = (self.element(store.buf, store.index), self.expr(term));
                self.line(format_args!("(void){function}(&{at}, {term});"));
            }
            None => self.compare_and_swap(store, old),
        }
    }

    /// An element of less than 32 bits is swapped within its word. The first attempt is a guess.
    fn compare_and_swap(&mut self, store: &Store, old: ExprId) {
        let (ty, n) = (self.ir.scalar(old), self.tick());
        let (bits, word) = (unsigned(ty), Scalar::integer(false, ty.bits().max(32)));
        let (w, each, mask) =
            (OpenCl::type_name(word), word.bits() / bits.bits(), self.literal(word, bits.mask()));
        let (index, name, space) =
            (self.expr(store.index), self.name(Name::Buf(store.buf), ty), self.space(store.buf));
        self.line(format_args!(
            "volatile {space} {w} *at{n} = (volatile {space} {w} *){name} + {index} / {each}L;"
        ));
        self.line(format_args!(
            "const {w} shift{n} = ({w})({index} % {each}L * {}L);",
            bits.bits()
        ));
        let swap = if word == Scalar::U64 { "atom_cmpxchg" } else { "atomic_cmpxchg" };
        self.block(format_args!("for ({w} seen = 0;;)"), |this| {
            let value = this.unpack(&format!("(seen >> shift{n})"), ty);
            let test = if ty == Scalar::Bool { " != 0" } else { "" };
            this.line(format_args!("const {} old = {value}{test};", OpenCl::type_name(ty)));
            this.assume(old, "old");
            let new = this.word(store.value);
            this.line(format_args!(
                "const {w} wanted = (seen & ~({mask} << shift{n})) | (({w}){new} << shift{n});"
            ));
            this.line(format_args!("const {w} found = {swap}(at{n}, seen, wanted);"));
            this.line("if (found == seen) break;");
            this.line("seen = found;");
        });
    }

    /// Leaves a host call for after the launch. The count stops just past what the log holds.
    fn log(&mut self, host: u32, args: &[ExprId]) {
        let (log, n) = (Name::Buf(self.dialect.log.expect("it has a log")), self.tick());
        let mut words =
            vec![self.literal(Scalar::U64, (args.len() as u64 - 1) << 32 | u64::from(host))];
        let when = self.expr(args[0]);
        words.extend(args[1..].iter().map(|&arg| self.word(arg)));
        let (count, length) =
            (format!("(volatile __global uint *){log}"), self.dialect.record_words);
        let write =
            |(index, word)| format!("{log}[record{n} * {length}UL + {}UL] = {word}; ", index + 1);
        let writes: String = words.into_iter().enumerate().map(write).collect();
        // Not a block, which would forget what this statement has read and logged so far.
        self.line(format_args!("if ({when}) {{"));
        self.line(format_args!("  const ulong record{n} = atomic_inc({count});"));
        self.line(format_args!("  if (record{n} < {LOG_RECORDS}UL) {{ {writes}}}"));
        self.line(format_args!("  else (void)atomic_min({count}, {}U);", LOG_RECORDS + 1));
        self.line("}");
    }
}

fn atomic_function(op: Op, ty: Scalar) -> Option<&'static str> {
    let Op::Binary(op) = op else { return None };
    Some(match (op, ty) {
        (BinOp::Add, Scalar::I64 | Scalar::U64) => "atom_add",
        (_, ty) if !matches!(ty, Scalar::I32 | Scalar::U32) => return None,
        (BinOp::Add, _) => "atomic_add",
        (BinOp::And, _) => "atomic_and",
        (BinOp::Or, _) => "atomic_or",
        (BinOp::Xor, _) => "atomic_xor",
        (BinOp::Min, _) => "atomic_min",
        (BinOp::Max, _) => "atomic_max",
        _ => return None,
    })
}
