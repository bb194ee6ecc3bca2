//! Expressions and statements as text for people. A large shared subexpression is named once, so
//! the text grows with the DAG and not with the tree.

use crate::{BinOp, ExprId, ExprMap, Ir, LoopKind, Op, Scalar, Sharing, Source, Stmt, Store, UnOp};
use std::fmt::Write;

/// Longer subexpressions get a name of their own.
const LONGEST_INLINE: usize = 90;

impl Ir {
    pub fn show(&self, e: ExprId) -> String {
        let mut printer = Printer::new(self, &[]);
        let text = printer.expr(e);
        printer.out + &text
    }

    /// `func_names` is indexed by `FuncId`.
    pub fn show_stmt(&self, stmt: &Stmt, func_names: &[String]) -> String {
        let mut printer = Printer::new(self, func_names);
        printer.stmt(stmt);
        printer.out
    }
}

impl LoopKind {
    pub fn keyword(self) -> &'static str {
        match self {
            LoopKind::Serial => "for",
            LoopKind::Parallel => "parallel",
            LoopKind::Vectorized => "vectorized",
            LoopKind::Unrolled => "unrolled",
            LoopKind::GpuBlock => "gpu_block",
            LoopKind::GpuThread => "gpu_thread",
            LoopKind::GpuLane => "gpu_lane",
        }
    }
}

struct Printer<'a> {
    ir: &'a Ir,
    func_names: &'a [String],
    out: String,
    depth: usize,
    texts: ExprMap<String>,
}

impl<'a> Printer<'a> {
    fn new(ir: &'a Ir, func_names: &'a [String]) -> Self {
        Printer { ir, func_names, out: String::new(), depth: 0, texts: ExprMap::default() }
    }

    fn line(&mut self, text: &str) {
        let _ = writeln!(self.out, "{:indent$}{text}", "", indent = 2 * self.depth.min(40));
    }

    fn nested(&mut self, head: &str, body: &Stmt) {
        self.line(head);
        self.depth += 1;
        self.stmt(body);
        self.depth -= 1;
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let ir = self.ir;
        let own: Vec<String> = stmt.own_exprs().into_iter().map(|e| self.expr(e)).collect();
        match stmt {
            Stmt::Block(parts) => parts.iter().for_each(|part| self.stmt(part)),
            Stmt::For(l) => {
                let exit = own.get(2).map_or(String::new(), |exit| format!(" until {exit}"));
                let (kind, name) = (l.kind.keyword(), ir.var_name(l.var));
                self.nested(&format!("{kind} {name} in {}..{}{exit}:", own[0], own[1]), &l.body);
            }
            Stmt::If { then, otherwise, .. } => {
                self.nested(&format!("if {}:", own[0]), then);
                if !otherwise.is_empty() {
                    self.nested("else:", otherwise);
                }
            }
            Stmt::Store { stores, sharing } => {
                let texts: Vec<String> = stores.iter().map(|store| self.store(store)).collect();
                self.line(&format!(
                    "{}{}",
                    if *sharing != Sharing::None { "atomic " } else { "" },
                    texts.join("; ")
                ));
            }
            Stmt::Allocate { buf, body, .. } => {
                let buffer = ir.buffer(*buf);
                self.line(&format!("allocate {}: {}[{}]", buffer.name, buffer.ty, own[0]));
                self.stmt(body);
            }
            Stmt::Free(buf) => self.line(&format!("free {}", ir.buffer(*buf).name)),
            Stmt::Evaluate(_) => self.line(&own[0]),
            Stmt::Barrier => self.line("barrier"),
            Stmt::Assert { check, .. } => {
                self.line(&format!("check {check}: {}", own[own.len() - 1]));
            }
            Stmt::Prefetch { buf, .. } => {
                self.line(&format!("prefetch {}[{}]", ir.buffer(*buf).name, own[0]));
            }
            Stmt::Produce { func, body } => {
                self.nested(&format!("produce {}:", self.source(Source::Func(*func))), body);
            }
        }
    }

    fn store(&mut self, store: &Store) -> String {
        let mut place = self.expr(store.index);
        if let Some(offsets) = store.offsets {
            place = format!("{place} + {}", self.expr(offsets));
        }
        let mask = store.mask.map_or(String::new(), |mask| format!(" where {}", self.expr(mask)));
        format!("{}[{place}] = {}{mask}", self.ir.buffer(store.buf).name, self.expr(store.value))
    }

    fn source(&self, source: Source) -> String {
        match source {
            Source::Func(id) => {
                self.func_names.get(id.index()).cloned().unwrap_or_else(|| format!("func{}", id.0))
            }
            Source::Input(id) => format!("input{}", id.0),
        }
    }

    fn expr(&mut self, e: ExprId) -> String {
        if let Some(known) = self.texts.get(&e) {
            return known.clone();
        }
        let mut text = self.spell(e);
        if text.len() > LONGEST_INLINE {
            self.line(&format!("let t{} = {text}", e.0));
            text = format!("t{}", e.0);
        }
        self.texts.insert(e, text.clone());
        text
    }

    fn spell(&mut self, e: ExprId) -> String {
        let ir = self.ir;
        let ty = ir.ty(e);
        let args: Vec<String> = ir.args(e).iter().map(|&arg| self.expr(arg)).collect();
        let call = |name: &str| format!("{name}({})", args.join(", "));
        let lanes = if ty.is_vector() { format!(".x{}", ty.lanes) } else { String::new() };
        match ir.op(e) {
            Op::Const(bits) => match ty.scalar {
                Scalar::Bool => (bits != 0).to_string(),
                Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
                Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
                integer => integer.decode(bits).to_string(),
            },
            Op::Var(var) => ir.var_name(var).to_owned(),
            Op::Sum(list) => spell_sum(&args, ir.list(list)),
            Op::Unary(UnOp::Not) => format!("!{}", args[0]),
            Op::Unary(op) => call(&format!("{op:?}").to_lowercase()),
            Op::Binary(op) => match symbol(op) {
                Some(symbol) => format!("({} {symbol} {})", args[0], args[1]),
                None => call(&format!("{op:?}").to_lowercase()),
            },
            Op::Cast => call(&ty.scalar.to_string()),
            Op::Reinterpret => call(&format!("reinterpret<{}>", ty.scalar)),
            Op::Call(source, 0) => call(&self.source(source)),
            Op::Call(source, element) => format!("{}.{element}", call(&self.source(source))),
            Op::Host(id) => call(&format!("host{}", id.0)),
            Op::Load(buf) => format!("{}[{}]{lanes}", ir.buffer(buf).name, args.join(" where ")),
            Op::Gather(buf) => {
                format!("{}[{} + {}]", ir.buffer(buf).name, args[0], args[1..].join(" where "))
            }
            Op::AddressOf(buf) => format!("&{}[{}]", ir.buffer(buf).name, args[0]),
            Op::Broadcast => call(&format!("x{}", ty.lanes)),
            Op::Lanes(list) => format!("{:?}", ir.list(list)),
            Op::Shuffle(list) => format!("{}{:?}", call("shuffle"), ir.list(list)),
            Op::Permute => call("permute"),
            Op::Exchange(lanes) => call(&format!("exchange{lanes}")),
            Op::Reduce(op) => call(&format!("reduce_{op:?}").to_lowercase()) + &lanes,
            op @ (Op::Fma | Op::Select | Op::Likely | Op::Promise | Op::After) => {
                call(&format!("{op:?}").to_lowercase())
            }
        }
    }
}

fn spell_sum(atoms: &[String], factors: &[i64]) -> String {
    let mut text = String::new();
    for (i, &factor) in factors.iter().enumerate().filter(|(_, factor)| **factor != 0) {
        let sign = [["", "-"], [" + ", " - "]][usize::from(i > 0)][usize::from(factor < 0)];
        let _ = match (atoms.get(i), factor.unsigned_abs()) {
            (Some(atom), 1) => write!(text, "{sign}{atom}"),
            (Some(atom), size) => write!(text, "{sign}{size}*{atom}"),
            (None, size) => write!(text, "{sign}{size}"),
        };
    }
    format!("({text})")
}

fn symbol(op: BinOp) -> Option<&'static str> {
    use BinOp::*;
    Some(match op {
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        Mod => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        Shr => ">>",
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
        Min | Max | SaturatingAdd | SaturatingSub => return None,
    })
}
