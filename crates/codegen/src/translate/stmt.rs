//! Functions and their statements.

use super::types::{Signature, Ty};
use super::{Translator, Value};
use crate::cpu::System;
use std::fmt::{Display, Write};

#[derive(Default)]
pub(super) struct Function {
    slots: String,
    body: String,
    result: Option<Ty>,
    /// Where `continue` and `break` go in each open loop.
    loops: Vec<[String; 2]>,
}

impl Translator<'_> {
    pub(super) fn line(&mut self, text: impl Display) {
        _ = writeln!(self.function.body, "  {text}");
    }

    /// Ends the current block with `jump`, and starts the one called `label`.
    pub(super) fn block(&mut self, jump: impl Display, label: &str) {
        self.line(format_args!("{jump}\n{label}:"));
    }

    /// What `write` returns, and the instructions that it wrote, to be placed later.
    pub(super) fn apart<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (T, String) {
        let before = std::mem::take(&mut self.function.body);
        let result = write(self);
        (result, std::mem::replace(&mut self.function.body, before))
    }

    pub(super) fn slot(&mut self, ty: Ty) -> Value {
        let address = self.fresh("%slot");
        _ = writeln!(self.function.slots, "  {address} = alloca {ty}");
        Value::at(address, ty)
    }

    pub(super) fn store(&mut self, place: &Value, value: Value) -> Value {
        let value = self.convert(value, &place.ty);
        self.line(format_args!("store {value}, ptr {}", place.text));
        value
    }

    /// Runs one of two stretches of instructions.
    pub(super) fn branch(&mut self, condition: &str, then: &str, otherwise: &str) {
        let [yes, no, join] = ["then", "else", "join"].map(|name| self.fresh(name));
        self.block(format_args!("br i1 {condition}, label %{yes}, label %{no}"), &yes);
        self.block(format_args!("{then} br label %{join}"), &no);
        self.block(format_args!("{otherwise} br label %{join}"), &join);
    }

    pub(super) fn define_function(&mut self, symbol: &str, linkage: &str, signature: &Signature) {
        self.function.result = Some(signature.result.clone());
        self.scopes.push(Default::default());
        let mut parameters = Vec::new();
        for (name, ty) in &signature.parameters {
            let (given, slot) =
                (Value::of(self.fresh("%given"), ty.clone()), self.slot(ty.clone()));
            parameters.push(self.store(&slot, given).to_string());
            self.bind(name.clone(), slot);
        }
        self.statement();
        self.scopes.pop();
        let Function { slots, body, .. } = std::mem::take(&mut self.function);
        // COFF has no weak definitions: its linkers drop whole sections instead.
        let is_comdat = linkage == "weak" && self.cpu.system == System::Windows;
        if is_comdat {
            _ = writeln!(self.module, "${} = comdat any", &symbol[1..]);
        }
        let (result, extension) = (&signature.result, self.extension(&signature.result));
        _ = writeln!(
            self.module,
            "define {linkage} {extension} {result} {symbol}({}) uwtable {} {{\n{slots}{body}  {}\n}}",
            parameters.join(", "),
            if is_comdat { "comdat" } else { "" },
            if *result == Ty::Void { "ret void" } else { "unreachable" },
        );
    }

    fn statement(&mut self) {
        if self.take("{") {
            self.scopes.push(Default::default());
            while !self.take("}") {
                self.statement();
            }
            self.scopes.pop();
        } else if self.is_type(0) {
            self.locals();
        } else if self.take("if") {
            let condition = self.bracketed_condition();
            let ((), then) = self.apart(Self::statement);
            let (_, otherwise) = self.apart(|this| this.take("else").then(|| this.statement()));
            self.branch(&condition, &then, &otherwise);
        } else if self.take("while") {
            let test = self.apart(Self::bracketed_condition);
            self.repeat(test, "");
        } else if self.take("for") {
            self.for_loop();
        } else {
            self.simple_statement();
        }
    }

    fn locals(&mut self) {
        let base = self.base_type();
        self.list(";", |this, _| {
            let (name, ty) = this.declarator(&base);
            let slot = this.slot(ty);
            if this.take("=") {
                let value = this.expression();
                this.store(&slot, value);
            }
            this.bind(name, slot);
        });
    }

    fn simple_statement(&mut self) {
        let jump = if self.take("return") {
            Some(match self.function.result.clone().expect("a function is open") {
                Ty::Void => "ret void".to_owned(),
                ty => format!("ret {}", self.expression_as(&ty)),
            })
        } else if let Some(to) = ["continue", "break"].iter().position(|word| self.take(word)) {
            Some(format!("br label %{}", self.function.loops.last().expect("a loop is open")[to]))
        } else {
            self.expression();
            None
        };
        if let Some(jump) = jump {
            let unreached = self.fresh("after");
            self.block(jump, &unreached);
        }
        self.expect(";");
    }

    fn bracketed_condition(&mut self) -> String {
        self.expect("(");
        let value = self.expression();
        self.expect(")");
        self.truth(value)
    }

    /// All three parts are there.
    fn for_loop(&mut self) {
        self.expect("(");
        self.scopes.push(Default::default());
        self.statement();
        let test = self.apart(|this| {
            let value = this.expression();
            this.truth(value)
        });
        self.expect(";");
        let (_, step) = self.apart(Self::expression);
        self.expect(")");
        self.repeat(test, &step);
        self.scopes.pop();
    }

    fn repeat(&mut self, (condition, test): (String, String), step: &str) {
        let [top, body, next, done] = ["top", "body", "next", "done"].map(|name| self.fresh(name));
        self.block(format_args!("br label %{top}"), &top);
        self.block(format_args!("{test} br i1 {condition}, label %{body}, label %{done}"), &body);
        self.function.loops.push([next.clone(), done.clone()]);
        self.statement();
        self.function.loops.pop();
        self.block(format_args!("br label %{next}"), &next);
        self.block(format_args!("{step} br label %{top}"), &done);
    }
}
