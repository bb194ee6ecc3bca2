//! Writes instructions into nested scopes, each pure one once and as far out as it can go.
//!
//! A scope's text joins its parent's only when it closes, so whatever is added to the parent
//! meanwhile lands just before it. In a template, `$0` is an operand with its type, `#0` the same
//! without, and `$T` the type of the result.

use super::value::{Ty, Value, constant_text, lanes_text};
use oxyhalide_ir::{BufId, Scalar, Type};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::fmt::Write;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind {
    /// Its body may run many times. A function is one too.
    Loop,
    Branch,
    /// A branch so rare that nothing is worth computing for it in advance.
    Rare,
}

struct Scope {
    kind: ScopeKind,
    serial: u32,
    text: String,
    /// The outermost scope that instructions from here may move to.
    floor: usize,
}

struct Definition {
    /// Empty for the result of an instruction.
    constant: String,
    ty: Ty,
    depth: usize,
    serial: u32,
}

/// A function's text, with what its module must provide.
#[derive(Default)]
pub(super) struct Function {
    pub name: String,
    pub text: String,
    /// The declaration of each function that it names.
    pub callees: FxHashMap<String, String>,
    pub buffers: BTreeSet<BufId>,
    /// Whether it has a loop, and so is worth optimising.
    pub is_hot: bool,
}

#[derive(Default)]
struct OpenFunction {
    function: Function,
    depth: usize,
    /// Values of outer functions that it uses.
    captures: BTreeSet<Value>,
}

#[derive(Default)]
pub(super) struct Writer {
    scopes: Vec<Scope>,
    open: Vec<OpenFunction>,
    finished: Vec<Function>,
    values: Vec<Definition>,
    /// By their text and, for loads, the state of memory.
    numbered: FxHashMap<(String, u32), Value>,
    constants: FxHashMap<(Ty, String), Value>,
    /// When each buffer last changed, and when all of them may have.
    written: FxHashMap<BufId, u32>,
    all_written: u32,
    clock: u32,
}

impl Writer {
    /// A number that no earlier call gave.
    pub fn tick(&mut self) -> u32 {
        self.clock += 1;
        self.clock
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.values[value.0 as usize].ty
    }

    pub fn data_type(&self, value: Value) -> Type {
        match self.ty(value) {
            Ty::Data(ty) => ty,
            Ty::Pointer => unreachable!("a pointer is used as data"),
        }
    }

    /// How many scopes are around the value's definition.
    pub fn depth(&self, value: Value) -> usize {
        self.values[value.0 as usize].depth
    }

    /// Whether `steady` stays the same throughout a loop in which `changing` is made.
    pub fn outlasts(&self, steady: Value, changing: Value) -> bool {
        let floor = self.scopes[self.scopes.len() - 1].floor;
        let between = self.scopes.get(self.depth(steady).max(floor) + 1..=self.depth(changing));
        between.is_some_and(|scopes| scopes.iter().any(|scope| scope.kind == ScopeKind::Loop))
    }

    /// Whether the current point may use a value made earlier. No vector enters a function.
    pub fn is_live(&self, value: Value) -> bool {
        let Definition { constant, ty, depth, serial } = &self.values[value.0 as usize];
        !constant.is_empty()
            || (self.scopes.get(*depth).is_some_and(|scope| scope.serial == *serial)
                && (!ty.is_vector() || *depth >= self.function_depth()))
    }

    pub fn literal(&mut self, ty: impl Into<Ty>, text: String) -> Value {
        *self.constants.entry((ty.into(), text)).or_insert_with_key(|(ty, text)| {
            self.values.push(Definition { constant: text.clone(), ty: *ty, depth: 0, serial: 0 });
            Value(self.values.len() as u32 - 1)
        })
    }

    pub fn constant(&mut self, ty: impl Into<Type>, bits: u64) -> Value {
        let ty = ty.into();
        self.literal(ty, constant_text(ty, bits))
    }

    pub fn constant_lanes(&mut self, scalar: Scalar, values: &[i64]) -> Value {
        self.literal(scalar.lanes(values.len() as u32), lanes_text(scalar, values))
    }

    /// A value of the current scope, which the caller will define.
    pub fn fresh(&mut self, ty: impl Into<Ty>) -> Value {
        self.fresh_at(self.scopes.len() - 1, ty.into())
    }

    fn fresh_at(&mut self, depth: usize, ty: Ty) -> Value {
        let serial = self.scopes[depth].serial;
        self.values.push(Definition { constant: String::new(), ty, depth, serial });
        Value(self.values.len() as u32 - 1)
    }

    /// An instruction that cannot fail, and depends on nothing but its operands.
    pub fn pure(&mut self, ty: impl Into<Ty>, template: &str, operands: &[Value]) -> Value {
        let ty = ty.into();
        let top = &self.scopes[self.scopes.len() - 1];
        let has_vectors = ty.is_vector() || operands.iter().any(|&v| self.ty(v).is_vector());
        let floor = if has_vectors { top.floor.max(self.function_depth()) } else { top.floor };
        let mut depth = operands.iter().map(|&v| self.depth(v)).fold(floor, usize::max);
        // Leaving a branch gains nothing unless a loop is left too.
        while self.scopes.get(depth + 1).is_some_and(|scope| scope.kind != ScopeKind::Loop) {
            depth += 1;
        }
        self.numbered(depth, 0, ty, template, operands)
    }

    /// An instruction that reads `buf`, and so stays where it is.
    pub fn read(&mut self, buf: BufId, ty: Type, template: &str, operands: &[Value]) -> Value {
        let state = self.written.get(&buf).map_or(0, |&time| time).max(self.all_written);
        self.numbered(self.scopes.len() - 1, state, ty.into(), template, operands)
    }

    /// Notes that a buffer, or with `None` any of them, may have changed.
    pub fn changed(&mut self, buf: Option<BufId>) {
        let now = self.tick();
        match buf {
            Some(buf) => _ = self.written.insert(buf, now),
            None => self.all_written = now,
        }
    }

    fn numbered(
        &mut self,
        depth: usize,
        state: u32,
        ty: Ty,
        template: &str,
        operands: &[Value],
    ) -> Value {
        let key = (self.expand(Some(ty), template, operands), state);
        if let Some(&known) = self.numbered.get(&key).filter(|&&known| self.is_live(known)) {
            return known;
        }
        let value = self.fresh_at(depth, ty);
        self.note_uses(depth, operands);
        _ = writeln!(self.scopes[depth].text, "  %v{} = {}", value.0, key.0);
        self.numbered.insert(key, value);
        value
    }

    /// An instruction with a result, right here.
    pub fn effect(&mut self, ty: impl Into<Ty>, template: &str, operands: &[Value]) -> Value {
        let value = self.fresh(ty);
        let template = template.replace("$T", &self.ty(value).to_string());
        self.line(&format!("  %v{} = {template}", value.0), operands);
        value
    }

    /// Any text, right here.
    pub fn line(&mut self, template: &str, operands: &[Value]) {
        let (depth, line) = (self.scopes.len() - 1, self.expand(None, template, operands));
        self.note_uses(depth, operands);
        _ = writeln!(self.scopes[depth].text, "{line}");
    }

    pub fn expand(&self, result: Option<Ty>, template: &str, operands: &[Value]) -> String {
        let (mut text, mut rest) = (String::with_capacity(64), template);
        while let Some(at) = rest.find(['$', '#']) {
            text.push_str(&rest[..at]);
            match (rest.as_bytes()[at], rest.as_bytes()[at + 1], result) {
                (_, b'T', Some(ty)) => _ = write!(text, "{ty}"),
                (mark, digit, _) => {
                    let value = operands[usize::from(digit - b'0')];
                    let Definition { constant, ty, .. } = &self.values[value.0 as usize];
                    if mark == b'$' {
                        _ = write!(text, "{ty} ");
                    }
                    match constant.is_empty() {
                        true => _ = write!(text, "%v{}", value.0),
                        false => text.push_str(constant),
                    }
                }
            }
            rest = &rest[at + 2..];
        }
        text + rest
    }

    fn note_uses(&mut self, depth: usize, operands: &[Value]) {
        let user = self.open.iter_mut().rfind(|open| open.depth <= depth);
        let user = user.expect("every scope is in a function");
        for &value in operands {
            let definition = &self.values[value.0 as usize];
            if definition.constant.is_empty() && definition.depth < user.depth {
                user.captures.insert(value);
            }
        }
    }

    /// A pure call, such as `llvm.smin.v8i32`.
    pub fn intrinsic(&mut self, ty: impl Into<Ty>, name: &str, operands: &[Value]) -> Value {
        let ty = ty.into();
        let template = self.call_template(&ty.to_string(), name, operands);
        // It may move into any of the functions around this one.
        let declaration = self.function().callees[name].clone();
        for open in &mut self.open {
            open.function.callees.entry(name.to_owned()).or_insert_with(|| declaration.clone());
        }
        self.pure(ty, &template, operands)
    }

    /// Declares a function of these operands' types, and gives the template that calls it.
    pub fn call_template(&mut self, result: &str, name: &str, operands: &[Value]) -> String {
        if !self.function().callees.contains_key(name) {
            let types: Vec<String> = operands.iter().map(|&v| self.ty(v).to_string()).collect();
            self.declare(result, name, &types.join(", "));
        }
        let places: Vec<String> = (0..operands.len()).map(|i| format!("${i}")).collect();
        format!("call {result} @{name}({})", places.join(", "))
    }

    pub fn declare(&mut self, result: &str, name: &str, parameters: &str) {
        let declaration = format!("declare {result} @{name}({parameters}) nounwind");
        self.function().callees.insert(name.to_owned(), declaration);
    }

    /// The address of an entry in a table of 64-bit words.
    pub fn slot(&mut self, table: Value, index: usize) -> Value {
        self.pure(Ty::Pointer, &format!("getelementptr i64, $0, i64 {index}"), &[table])
    }

    pub fn open_scope(&mut self, kind: ScopeKind) {
        let floor = match self.scopes.last() {
            Some(parent) if kind != ScopeKind::Rare => parent.floor,
            _ => self.scopes.len(),
        };
        let serial = self.tick();
        self.scopes.push(Scope { kind, serial, text: String::new(), floor });
        if kind == ScopeKind::Loop {
            self.changed(None);
        }
    }

    /// The scope's text, for the caller to `paste` after whatever leads into it.
    pub fn close_scope(&mut self) -> String {
        self.scopes.pop().expect("a scope is open").text
    }

    pub fn paste(&mut self, text: &str) {
        self.scopes.last_mut().expect("a scope is open").text.push_str(text);
    }

    pub fn is_in_loop(&self) -> bool {
        self.scopes[1..].iter().any(|scope| scope.kind == ScopeKind::Loop)
    }

    pub fn open_function(&mut self) {
        self.open.push(OpenFunction { depth: self.scopes.len(), ..Default::default() });
        self.open_scope(ScopeKind::Loop);
    }

    pub fn function(&mut self) -> &mut Function {
        &mut self.open.last_mut().expect("a function is open").function
    }

    fn function_depth(&self) -> usize {
        self.open[self.open.len() - 1].depth
    }

    /// A value that the start of the current function defines.
    pub fn fresh_at_entry(&mut self, ty: impl Into<Ty>) -> Value {
        self.fresh_at(self.function_depth(), ty.into())
    }

    /// Gives the values that it captured, in the order in which it reads them from `%closure`.
    pub fn close_function(&mut self, name: &str, parameters: &[Value], entry: &str) -> Vec<Value> {
        let body = self.close_scope();
        let OpenFunction { mut function, captures, .. } = self.open.pop().expect("one is open");
        let mut text = format!("define i32 @{name}(ptr %context");
        if !self.open.is_empty() {
            text.push_str(", ptr %closure");
        }
        text.extend(parameters.iter().map(|&value| self.expand(None, ", $0", &[value])));
        let effort = if function.is_hot { "" } else { " optnone" };
        _ = write!(text, ") nounwind noinline{effort} {{\n{entry}");
        for (i, &value) in captures.iter().enumerate() {
            _ = writeln!(text, "  %captured{i} = getelementptr i64, ptr %closure, i64 {i}");
            _ = writeln!(text, "  %v{} = load {}, ptr %captured{i}", value.0, self.ty(value));
        }
        (function.name, function.text) = (name.to_owned(), text + &body + "}\n");
        self.finished.push(function);
        captures.into_iter().collect()
    }

    /// Ends the only function, which has this first line.
    pub fn close_kernel(mut self, name: &str, head: &str) -> Function {
        let text = format!("{head} {{\n{}  ret void\n}}\n", self.close_scope());
        Function { name: name.to_owned(), text, ..self.open.remove(0).function }
    }

    pub fn into_functions(self) -> Vec<Function> {
        self.finished
    }
}
