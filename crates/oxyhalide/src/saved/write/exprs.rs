//! Saves expressions, one step for each distinct operation.

use super::{Ref, Word, Writer, step};
use crate::expr::{Kind, walk};
use crate::host::Host;
use crate::{Error, ErrorKind, Expr, ExternFn, Result};
use serde_json::{Value, json};

fn unexpected(expr: &Expr) -> Error {
    Error::new(ErrorKind::Internal, format!("`{expr}` cannot be saved")).at(expr.location().clone())
}

impl Writer {
    pub(super) fn exprs(&mut self, exprs: &[Expr]) -> Result<Vec<Ref>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn optional(&mut self, expr: &Option<Expr>) -> Result<Option<Ref>> {
        expr.as_ref().map(|expr| self.expr(expr)).transpose()
    }

    pub(super) fn expr(&mut self, root: &Expr) -> Result<Ref> {
        let root = root.clone().typed().checked()?;
        for expr in walk::post_order_where([&root], |expr| !self.exprs.contains_key(&expr.id())) {
            // An effect is saved as part of the `After` that uses it.
            if !matches!(expr.kind(), Kind::Host(Host::Print(_) | Host::Require(_))) {
                let made = self.node(expr)?;
                self.exprs.insert(expr.id(), (expr.clone(), made));
            }
        }
        Ok(self.exprs[&root.id()].1)
    }

    pub(super) fn requirement(&mut self, check: &Expr) -> Result<()> {
        let Kind::Host(Host::Require(message)) = check.kind() else {
            return Err(unexpected(check));
        };
        // The check holds the condition on which it fails.
        let holds = self.expr(&check.args()[0].args()[0])?;
        let details = self.exprs(&check.args()[1..])?;
        step!(self.at(check.location()), "add_requirement", holds, message.text(), details);
        Ok(())
    }

    fn saved(&self, operands: &[Expr]) -> Vec<Ref> {
        operands.iter().map(|operand| self.exprs[&operand.id()].1).collect()
    }

    fn node(&mut self, expr: &Expr) -> Result<Ref> {
        let (ty, operands) = (expr.ty().word(), expr.args());
        let plain = |word: &str| {
            let operands = self.saved(operands).into_iter().map(Value::from);
            Value::from_iter([word.into(), ty.into()].into_iter().chain(operands))
        };
        let step = match expr.kind() {
            Kind::Var(var) => return Ok(self.var(*var)),
            Kind::Param(param) => return Ok(self.handles[&param.id()]),
            Kind::RVar(var) => {
                self.domain(var.domain())?;
                return Ok(self.loop_var(var.loop_var()));
            }
            Kind::Const(bits) => json!(["const", ty, format!("{bits:x}")]),
            Kind::Shape(image, dim, field) => {
                json!(["shape", self.handles[&image.id()], dim, field.word()])
            }
            Kind::Call(_, element) => {
                let source = expr.as_call().ok_or_else(|| unexpected(expr))?;
                json!(["call", self.handles[&source.id()], element, self.saved(operands)])
            }
            Kind::Host(Host::Call(function)) => {
                let function = self.extern_fn(function, expr);
                json!(["call_extern", function, self.saved(&operands[1..])])
            }
            Kind::After => {
                let (word, message) = match operands[0].kind() {
                    Kind::Host(Host::Print(message)) => ("print_if", message),
                    Kind::Host(Host::Require(message)) => ("fail_if", message),
                    _ => return Err(unexpected(expr)),
                };
                let (effect, value) = (self.saved(operands[0].args()), self.saved(&operands[1..]));
                // Two effects are two, however alike.
                let writer = self.at(expr.location());
                return Ok(step!(writer, word, effect[0], value[0], message.text(), &effect[1..]));
            }
            Kind::Undef => plain("undef"),
            Kind::Unary(op) => plain(op.word()),
            Kind::Binary(op) => plain(op.word()),
            Kind::Math(op) => plain(op.word()),
            Kind::Fma => plain("fma"),
            Kind::Select => plain("select"),
            Kind::Cast => plain("cast"),
            Kind::Reinterpret => plain("reinterpret"),
            Kind::Likely => plain("likely"),
            Kind::Strict => plain("strict_float"),
            Kind::Promise => plain("promise_clamped"),
            Kind::MemoizeTag => plain("memoize_tag"),
            Kind::Error(error) => return Err(error.clone()),
            Kind::Literal(_) | Kind::Random | Kind::Host(_) => return Err(unexpected(expr)),
            Kind::WeakParam(_) | Kind::WeakShape(..) => return Err(unexpected(expr)),
        };
        let text = step.to_string();
        if let Some(&known) = self.operations.get(&text) {
            return Ok(known);
        }
        let made = self.at(expr.location()).push_text(text.clone());
        self.operations.insert(text, made);
        Ok(made)
    }

    fn extern_fn(&mut self, function: &ExternFn, call: &Expr) -> Ref {
        if let Some(&known) = self.externs.get(&function.identity()) {
            return known;
        }
        let args: Vec<_> = call.args()[1..].iter().map(|arg| arg.ty().word()).collect();
        let made = step!(self, "extern", function.name(), args, call.ty().word());
        self.externs.insert(function.identity(), made);
        made
    }
}
