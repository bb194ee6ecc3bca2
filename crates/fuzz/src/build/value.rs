//! What a term stands for.

use crate::Result;
use oxyhalide::{Dimension, Expr, Func, ImageParam, Param, RDom, RVar, Source, Stage, Type, Var};

#[derive(Clone)]
pub(crate) enum Value {
    /// A name that nothing is bound to: a variable, a type or a choice.
    Word(String),
    Expr(Expr),
    List(Vec<Value>),
    Param(Param),
    Image(ImageParam),
    Dimension(Dimension),
    Domain(RDom),
    RVar(RVar),
    Func(Func),
    Stage(Stage),
}

fn expected<T>(what: &str) -> Result<T> {
    Err(format!("expected {what}").into())
}

impl Value {
    pub fn word(&self) -> Result<&str> {
        if let Value::Word(word) = self { Ok(word) } else { expected("a word") }
    }

    pub fn var(&self) -> Result<Var> {
        self.word().map(Var::new)
    }

    /// The one of `all` that `Debug` prints as this word, in any case.
    pub fn choice<T: Copy + std::fmt::Debug>(&self, all: &[T]) -> Result<T> {
        let word = self.word()?;
        let found = all.iter().find(|each| format!("{each:?}").eq_ignore_ascii_case(word));
        found.copied().map_or_else(|| expected(&format!("one of {all:?}")), Ok)
    }

    pub fn ty(&self) -> Result<Type> {
        self.choice(Type::ALL)
    }

    pub fn expr(&self) -> Result<Expr> {
        Ok(match self {
            Value::Expr(expr) => expr.clone(),
            Value::Param(param) => param.into(),
            Value::RVar(var) => var.into(),
            _ => self.var()?.into(),
        })
    }

    pub fn integer(&self) -> Result<i128> {
        self.expr()?.as_int().map_or_else(|| expected("an integer"), Ok)
    }

    pub fn count(&self) -> Result<usize> {
        Ok(self.integer()?.try_into()?)
    }

    /// The items of a list, or this alone.
    pub fn each<T>(&self, to: impl Fn(&Value) -> Result<T>) -> Result<Vec<T>> {
        if let Value::List(items) = self {
            items.iter().map(to).collect()
        } else {
            Ok(vec![to(self)?])
        }
    }

    pub fn pair(&self) -> Result<(Expr, Expr)> {
        let both = <[Expr; 2]>::try_from(self.each(Value::expr)?);
        both.map(Into::into).or_else(|_| expected("a min and an extent"))
    }

    pub fn domain(&self) -> Result<RDom> {
        if let Value::Domain(domain) = self { Ok(domain.clone()) } else { expected("a domain") }
    }

    pub fn func(&self) -> Result<Func> {
        if let Value::Func(func) = self { Ok(func.clone()) } else { expected("a function") }
    }

    pub fn stage(&self) -> Result<Stage> {
        if let Value::Stage(stage) = self {
            Ok(stage.clone())
        } else {
            Ok(self.func()?.pure_stage())
        }
    }

    pub fn source(&self) -> Result<Source> {
        if let Value::Image(image) = self { Ok(image.into()) } else { Ok((&self.func()?).into()) }
    }
}
