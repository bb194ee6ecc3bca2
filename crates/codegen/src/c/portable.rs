//! C99 for any processor, with the same two functions and five imports as machine code has.
//!
//! The text needs `stdint.h`, `string.h` and `math.h`, the imports, and two macros for atomic
//! updates: `OXY_LOAD(at, seen)`, and `OXY_SWAP(at, seen, value)`, which is true if it stored.

use super::{Body, Dialect, Name, Printer};
use crate::emit::{BODY_SYMBOL, BOUNDS_SYMBOL};
use oxyhalide_ir::{BufId, ExprId, Loop, LoopKind, Op, Place, Scalar, Sharing, Stmt, Store};
use oxyhalide_lower::Lowered;
use std::collections::BTreeMap;
use std::fmt::Write;

/// The most that one function keeps on the stack.
const STACK_BYTES: i128 = 32 << 10;

/// The static functions `oxy_bounds` and `oxy_body`, for a pipeline lowered without vectors.
pub fn portable_c(lowered: &Lowered) -> String {
    let mut printer = Printer::new(&lowered.ir, Portable::default());
    for (symbol, stmt) in [(BOUNDS_SYMBOL, &lowered.bounds), (BODY_SYMBOL, &lowered.body)] {
        let (body, frame) = printer.framed(|printer| printer.stmt(stmt));
        let mut start = "  (void)args;\n".to_owned();
        for (&name, &ty) in &body.free {
            let value = match name {
                Name::Var(var) => {
                    let slot = lowered.arguments.iter().find(|argument| argument.0 == var);
                    printer.unpack(&format!("args[{}]", slot.expect("it is an argument").1), ty)
                }
                Name::Buf(buf) => match lowered.ir.buffer(buf).place {
                    Place::Argument(slot) => {
                        format!("({} *)(uintptr_t)args[{slot}]", Portable::type_name(ty))
                    }
                    _ => "regions".to_owned(),
                },
            };
            _ = writeln!(start, "  {} = {value};", declaration(name, ty));
        }
        let regions = if symbol == BOUNDS_SYMBOL { ", int64_t *regions" } else { "" };
        let head = format!("{symbol}(void *context, const uint64_t *args{regions})");
        printer.define(&head, &start, &body, &frame);
    }
    printer.helpers() + &printer.dialect.functions
}

fn declaration(name: Name, ty: Scalar) -> String {
    let star = if matches!(name, Name::Buf(_)) { "*" } else { "" };
    format!("{} {star}{name}", Portable::type_name(ty))
}

#[derive(Default)]
struct Portable {
    functions: String,
    frame: Frame,
}

/// One function's memory.
#[derive(Default)]
struct Frame {
    buffers: BTreeMap<BufId, Storage>,
    stack_bytes: i128,
    may_fail: bool,
}

#[derive(Default)]
struct Storage {
    stack_elements: i128,
    uses_heap: bool,
}

impl Printer<'_, Portable> {
    fn define(&mut self, head: &str, start: &str, body: &Body, frame: &Frame) {
        let (mut locals, mut ending) = (String::new(), String::new());
        for (&buf, &Storage { stack_elements, uses_heap }) in &frame.buffers {
            let (name, ty) = (Name::Buf(buf), Portable::type_name(self.ir.buffer(buf).ty));
            _ = writeln!(locals, "  {ty} *{name} = NULL;\n  (void){name};");
            if stack_elements > 0 {
                // Zeros, because lanes past the end of a region read what was never written.
                _ = writeln!(locals, "  {ty} {name}_stack[{stack_elements}] = {{0}};");
            }
            if uses_heap {
                _ = writeln!(locals, "  {ty} *{name}_heap = NULL;");
                _ = writeln!(ending, "  oxy_free(context, {name}_heap);");
            }
        }
        let (text, label) = (&body.text, if frame.may_fail { "done:\n" } else { "" });
        _ = write!(
            self.dialect.functions,
            "\nstatic int32_t {head} {{\n  int32_t status = 0;\n  (void)context;\n\
             {start}{locals}{text}{label}{ending}  return status;\n}}\n"
        );
    }
}

impl Dialect for Portable {
    const WIDE_SUFFIX: &str = "LL";
    const HELPER: &str = "static inline";

    fn type_name(ty: Scalar) -> &'static str {
        match ty {
            Scalar::Bool | Scalar::U8 => "uint8_t",
            Scalar::U16 => "uint16_t",
            Scalar::U32 => "uint32_t",
            Scalar::U64 => "uint64_t",
            Scalar::I8 => "int8_t",
            Scalar::I16 => "int16_t",
            Scalar::I32 => "int32_t",
            Scalar::I64 | Scalar::Index => "int64_t",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
        }
    }

    fn maths(name: &str, ty: Scalar) -> String {
        format!("{name}{}", if ty == Scalar::F32 { "f" } else { "" })
    }

    fn reinterpret(_: Scalar, to: Scalar) -> String {
        format!("{} b; memcpy(&b, &a, sizeof b); return b;", Portable::type_name(to))
    }

    fn stmt(printer: &mut Printer<Self>, stmt: &Stmt) {
        match stmt {
            Stmt::For(l) if l.kind == LoopKind::Parallel => printer.parallel_loop(l),
            Stmt::Store { stores, sharing: Sharing::Threads } => printer.atomic_store(&stores[0]),
            Stmt::Allocate { buf, size, check, body } => {
                printer.allocate(*buf, *size, *check);
                printer.stmt(body);
                printer.free(*buf);
            }
            Stmt::Free(buf) => printer.free(*buf),
            Stmt::Assert { condition, check, values } => {
                let condition = printer.expr(*condition);
                printer.block(format_args!("if (!{condition})"), |printer| {
                    let words: Vec<_> = values.iter().map(|&e| printer.word(e)).collect();
                    printer.fail(*check, &words);
                });
            }
            _ => printer.plain(stmt),
        }
    }

    fn effect(printer: &mut Printer<Self>, e: ExprId) -> String {
        let (args, ty) = (printer.ir.args(e), printer.ir.scalar(e));
        let host = match printer.ir.op(e) {
            Op::Host(host) => host.0,
            Op::AddressOf(buf) => {
                return format!("(uint64_t)(uintptr_t)&{}", printer.element(buf, args[0]));
            }
            op => unreachable!("{op:?} is no effect"),
        };
        let (when, result) = (printer.expr(args[0]), format!("r{}", printer.tick()));
        let words: Vec<_> = args[1..].iter().map(|&arg| printer.word(arg)).collect();
        printer.line(format_args!("uint64_t {result} = 0;"));
        // Not a block, which would forget what this statement has read and called so far.
        let call = format!("oxy_host_call(context, {host}, {}, &{result})", table(&words));
        printer.line(format_args!("if ({when}) status = {call};"));
        printer.leave_if_failed();
        printer.unpack(&result, ty)
    }
}

/// The two arguments that pass these words.
fn table(words: &[String]) -> String {
    match words.len() {
        0 => "NULL, 0".to_owned(),
        count => format!("(const uint64_t[]){{{}}}, {count}", words.join(", ")),
    }
}

impl Printer<'_, Portable> {
    fn framed(&mut self, print: impl FnOnce(&mut Self)) -> (Body, Frame) {
        let outer = std::mem::take(&mut self.dialect.frame);
        let body = self.function(print);
        (body, std::mem::replace(&mut self.dialect.frame, outer))
    }

    fn leave_if_failed(&mut self) {
        self.dialect.frame.may_fail = true;
        self.line("if (status != 0) goto done;");
    }

    fn fail(&mut self, check: u32, words: &[String]) {
        self.dialect.frame.may_fail = true;
        self.line(format_args!("status = oxy_fail(context, {check}, {});", table(words)));
        self.line("goto done;");
    }

    /// Copies of a loop's body may each allocate the same buffer, so its name is a pointer.
    fn allocate(&mut self, buf: BufId, size: ExprId, check: u32) {
        let (buffer, name) = (self.ir.buffer(buf), Name::Buf(buf));
        let (most, each) = (self.ir.greatest(size).max(1), buffer.ty.bytes());
        self.body.defined.insert(name);
        let frame = &mut self.dialect.frame;
        let storage = frame.buffers.entry(buf).or_default();
        let more = (most - storage.stack_elements).max(0) * i128::from(each);
        if buffer.place != Place::Heap && frame.stack_bytes + more <= STACK_BYTES {
            storage.stack_elements = storage.stack_elements.max(most);
            frame.stack_bytes += more;
            return self.line(format_args!("{name} = {name}_stack;"));
        }
        storage.uses_heap = true;
        let (bytes, ty) = (format!("{} * {each}", self.expr(size)), Portable::type_name(buffer.ty));
        self.line(format_args!("{name} = {name}_heap = ({ty} *)oxy_allocate(context, {bytes});"));
        self.block(format_args!("if ({name} == NULL)"), |this| {
            this.fail(check, &[format!("(uint64_t)({bytes})")]);
        });
    }

    fn free(&mut self, buf: BufId) {
        if self.dialect.frame.buffers.get(&buf).is_some_and(|storage| storage.uses_heap) {
            self.line(format_args!("oxy_free(context, {}_heap);", Name::Buf(buf)));
            self.line(format_args!("{}_heap = NULL;", Name::Buf(buf)));
        }
    }

    fn parallel_loop(&mut self, l: &Loop) {
        let (start, end, n) = (self.expr(l.start), self.expr(l.end), self.tick());
        let counter = Name::Var(l.var);
        let (body, frame) = self.framed(|this| {
            this.body.defined.insert(counter);
            this.stmt(&l.body);
        });
        let (mut fields, mut values) = ("int64_t start;".to_owned(), start.clone());
        let mut opening = format!(
            "  const struct oxy_closure{n} *closure = (const struct oxy_closure{n} *)captured;\n  \
             int64_t {counter} = closure->start + index;\n  (void){counter};\n"
        );
        for (&name, &ty) in &body.free {
            _ = write!(fields, " {};", declaration(name, ty));
            _ = write!(values, ", {}", self.name(name, ty));
            _ = writeln!(opening, "  {} = closure->{name};", declaration(name, ty));
        }
        _ = write!(self.dialect.functions, "\nstruct oxy_closure{n} {{ {fields} }};\n");
        let head = format!("oxy_task{n}(void *context, const void *captured, int64_t index)");
        self.define(&head, &opening, &body, &frame);
        self.line(format_args!("const struct oxy_closure{n} closure{n} = {{{values}}};"));
        let arguments = format!("context, oxy_task{n}, &closure{n}, {end} - {start}");
        self.line(format_args!("status = oxy_parallel_for({arguments});"));
        self.leave_if_failed();
    }

    fn atomic_store(&mut self, store: &Store) {
        let ir = self.ir;
        let old = ir.reads_in([store.value]).into_iter().find(|&e| ir.op(e) == Op::Load(store.buf));
        let Some(old) = old else { return self.plain(&(*store).into()) };
        let (at, ty) = (self.element(store.buf, store.index), Portable::type_name(ir.scalar(old)));
        self.block("for (;;)", |this| {
            this.line(format_args!("{ty} seen, wanted;"));
            this.line(format_args!("OXY_LOAD(&{at}, &seen);"));
            this.assume(old, "seen");
            let value = this.expr(store.value);
            this.line(format_args!("wanted = {value};"));
            this.line(format_args!("if (OXY_SWAP(&{at}, &seen, &wanted)) break;"));
        });
    }
}
