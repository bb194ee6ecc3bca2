//! Takes the arguments of one step, in order, checking what each is.

use super::{Item, Reader, malformed};
use crate::expr::walk;
use crate::saved::words::Word;
use crate::shape::{Image, Role};
use crate::{Error, Expr, Func, ImageParam, LoopLevel, LoopVar, Param, RDom, Result};
use crate::{Source, Stage, Var};
use serde_json::Value;

/// Errors and the names of loops repeat a name many times.
const MAX_NAME_BYTES: usize = 4096;

pub(super) struct Step {
    pub name: String,
    args: std::iter::Peekable<std::vec::IntoIter<Value>>,
    taken: usize,
}

impl Step {
    pub fn parse(line: &[u8]) -> Result<Step> {
        let items = serde_json::from_slice::<Vec<Value>>(line);
        let items = items.map_err(|_| malformed("it is not a JSON array"))?;
        let mut step = Step { name: "step".into(), args: items.into_iter().peekable(), taken: 0 };
        (step.name, step.taken) = (step.name()?, 0);
        Ok(step)
    }

    /// About the argument that was taken last.
    pub fn expected(&self, what: &str) -> Error {
        malformed(format!("argument {} of {:?} must be {what}", self.taken, self.name))
    }

    fn next(&mut self) -> Value {
        self.taken += 1;
        self.args.next().unwrap_or(Value::Bool(false))
    }

    pub fn is_empty(&mut self) -> bool {
        self.args.peek().is_none()
    }

    pub fn finish(&mut self) -> Result<()> {
        match self.is_empty() {
            true => Ok(()),
            false => Err(malformed(format!("{:?} has too many arguments", self.name))),
        }
    }

    pub fn text(&mut self) -> Result<String> {
        if let Value::String(text) = self.next() { Ok(text) } else { Err(self.expected("text")) }
    }

    pub fn name(&mut self) -> Result<String> {
        let name = Some(self.text()?).filter(|name| name.len() <= MAX_NAME_BYTES);
        name.ok_or_else(|| self.expected(&format!("at most {MAX_NAME_BYTES} bytes long")))
    }

    pub fn number<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let number = self.next().as_i64().and_then(|number| number.try_into().ok());
        number.ok_or_else(|| self.expected("a whole number in range"))
    }

    pub fn word<T: Word>(&mut self) -> Result<T> {
        T::parse(&self.text()?).ok_or_else(|| self.expected(&format!("a known {}", T::KIND)))
    }

    pub fn list<T>(&mut self, mut take: impl FnMut(&mut Step) -> Result<T>) -> Result<Vec<T>> {
        let Value::Array(items) = self.next() else { return Err(self.expected("a list")) };
        let args = items.into_iter().peekable();
        let (mut list, mut taken) = (Step { name: self.name.clone(), args, taken: 0 }, Vec::new());
        while !list.is_empty() {
            list.taken = self.taken - 1;
            taken.push(take(&mut list)?);
        }
        Ok(taken)
    }

    pub fn optional<T>(&mut self, take: impl FnOnce(&mut Step) -> Result<T>) -> Result<Option<T>> {
        if self.args.peek() == Some(&Value::Null) {
            self.next();
            return Ok(None);
        }
        take(self).map(Some)
    }
}

macro_rules! references {
    ($($method:ident: $ty:ty, $what:literal { $($item:pat $(if $test:expr)? => $value:expr),+ })*) => {$(
        pub(super) fn $method(&self, step: &mut Step) -> Result<$ty> {
            match self.item(step)? {
                $($item $(if $test)? => Ok($value),)+
                _ => Err(step.expected($what)),
            }
        }
    )*};
}

impl Reader<'_> {
    pub(super) fn item(&self, step: &mut Step) -> Result<&Item> {
        self.items.get(step.number::<usize>()?).ok_or_else(|| step.expected("an earlier step"))
    }

    references! {
        var: Var, "a variable" { Item::Var(var) => *var }
        param: Param, "a parameter" { Item::Param(param) => param.clone() }
        image: Image, "a buffer" { Item::Image(image) => image.clone() }
        func: Func, "a function" { Item::Func(func) => func.clone() }
        domain: RDom, "a domain" { Item::Domain(domain) => domain.clone() }
        stage: Stage, "a stage" { Item::Stage(stage) => stage.clone() }
        level: LoopLevel, "a level" { Item::Level(level) => level.clone() }
        loop_var: LoopVar, "a loop" {
            Item::Var(var) => var.into(), Item::RVar(var) => var.into(), Item::Loop(var) => *var
        }
        source: Source, "a function or an input" {
            Item::Func(func) => func.into(),
            Item::Image(image) if image.0.role != Role::Output => {
                Source::Image(ImageParam(image.clone()))
            }
        }
        operand: Expr, "an expression" {
            Item::Expr(expr) => expr.clone(),
            Item::Var(var) if !var.is_reserved() => var.into(),
            Item::RVar(var) => Expr::from(var).checked()?,
            Item::Param(param) => param.into()
        }
    }

    /// An expression for a call that will walk all of it.
    pub(super) fn expr(&self, step: &mut Step) -> Result<Expr> {
        let expr = self.operand(step)?;
        self.charge_for([&expr])?;
        Ok(expr)
    }

    pub(super) fn exprs(&self, step: &mut Step) -> Result<Vec<Expr>> {
        let exprs = step.list(|item| self.operand(item))?;
        self.charge_for(&exprs)?;
        Ok(exprs)
    }

    pub(super) fn charge_for<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<()> {
        self.charge(walk::post_order(exprs).iter().map(|node| 1 + node.args().len()).sum())
    }
}
