//! Scalar arguments of a pipeline.

use crate::error::refuse;
use crate::expr::{Constraint, Kind, typing};
use crate::location::here;
use crate::shared::{identity, lock, next_id};
use crate::sticky::Sticky;
use crate::{Element, Error, Expr, Location, Result, Type};
use std::sync::{Arc, Mutex, Weak};

/// A value that each call of a compiled pipeline supplies. Clones are the same parameter.
#[derive(Clone)]
pub struct Param(Arc<Inner>);

struct Inner {
    id: u64,
    name: String,
    ty: Type,
    at: Location,
    error: Sticky,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bits: Option<u64>,
    estimate: Option<u64>,
    limits: [Option<Constraint>; 2],
}

#[derive(Clone)]
pub(crate) struct WeakParam(Weak<Inner>);

identity!(Param);

impl Param {
    /// A parameter with no value yet.
    #[track_caller]
    pub fn new(name: &str, ty: Type) -> Param {
        let (id, name, at) = (next_id(), name.to_owned(), Location::caller());
        Param(Arc::new(Inner {
            id,
            name,
            ty,
            at,
            error: Sticky::default(),
            state: Mutex::default(),
        }))
    }

    /// A parameter of the value's type. Calls that give no other value use this one.
    #[track_caller]
    pub fn with_value(name: &str, value: impl Into<Expr>) -> Param {
        let value = value.into();
        let param = Param::new(name, value.ty());
        param.0.error.run(|| param.set(value));
        param
    }

    /// Sets the value that calls use when they give none. It must be a constant that fits.
    #[track_caller]
    pub fn set(&self, value: impl Into<Expr>) -> Result<()> {
        let bits = self.bits_of(value.into())?;
        lock(&self.0.state).bits = Some(bits);
        Ok(())
    }

    /// The value that was last set, if there is one and it has type `T`.
    pub fn get<T: Element>(&self) -> Option<T> {
        self.bits().filter(|_| T::TYPE == self.ty()).map(T::from_raw)
    }

    /// The bits of the value that was last set.
    pub fn bits(&self) -> Option<u64> {
        lock(&self.0.state).bits
    }

    /// The bits that a constant has as a value of this parameter.
    #[track_caller]
    pub(crate) fn bits_of(&self, value: Expr) -> Result<u64> {
        here(|| {
            let value =
                typing::lossless(&format!("a value of `{}`", self.name()), self.ty(), value)?;
            match (value.kind(), value.as_int()) {
                (Kind::Const(bits), _) => Ok(*bits),
                (_, Some(number)) => self.bits_of(Expr::int(self.ty(), number)),
                _ => refuse!(Argument, "`{}` cannot be set to `{value}`", self.name();
                    "give it a constant"),
            }
        })
    }

    /// Refuses calls with a value outside `min..=max`. Bounds inference relies on these limits.
    #[track_caller]
    pub fn set_range(&self, min: impl Into<Expr>, max: impl Into<Expr>) -> &Self {
        self.set_min_value(min).set_max_value(max)
    }

    /// Refuses calls with a value below `min`.
    #[track_caller]
    pub fn set_min_value(&self, min: impl Into<Expr>) -> &Self {
        self.limit(0, min.into())
    }

    /// Refuses calls with a value above `max`.
    #[track_caller]
    pub fn set_max_value(&self, max: impl Into<Expr>) -> &Self {
        self.limit(1, max.into())
    }

    #[track_caller]
    fn limit(&self, end: usize, value: Expr) -> &Self {
        self.0.error.run(|| {
            let what = format!("a limit of `{}`", self.name());
            if !self.ty().is_integer() && !matches!(self.ty(), Type::F32 | Type::F64) {
                refuse!(Type, "`{}` is {}, which cannot have limits", self.name(), self.ty();
                    "use `Pipeline::add_requirement` instead");
            }
            let value = typing::uniform(&what, typing::lossless(&what, self.ty(), value)?)?;
            lock(&self.0.state).limits[end] = Some(Constraint::new(&value, self.id()));
            Ok(())
        });
        self
    }

    /// The least value allowed, if one was set.
    pub fn min_value(&self) -> Option<Expr> {
        self.limit_at(0)
    }

    /// The greatest value allowed, if one was set.
    pub fn max_value(&self) -> Option<Expr> {
        self.limit_at(1)
    }

    fn limit_at(&self, end: usize) -> Option<Expr> {
        let limit = lock(&self.0.state).limits[end].clone();
        limit.map(|limit| Expr::or_error(limit.get()))
    }

    /// Gives the autoscheduler a typical value.
    #[track_caller]
    pub fn set_estimate(&self, value: impl Into<Expr>) -> &Self {
        if let Some(bits) = self.0.error.run(|| self.bits_of(value.into())) {
            lock(&self.0.state).estimate = Some(bits);
        }
        self
    }

    /// The typical value, if one was given.
    pub fn estimate(&self) -> Option<Expr> {
        self.estimate_bits().map(|bits| Expr::from_bits(self.ty(), bits))
    }

    pub(crate) fn estimate_bits(&self) -> Option<u64> {
        lock(&self.0.state).estimate
    }

    /// The name that errors use.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The type of the value.
    pub fn ty(&self) -> Type {
        self.0.ty
    }

    /// Where the parameter was made.
    pub fn location(&self) -> &Location {
        &self.0.at
    }

    /// The first mistake made in a call on this parameter.
    pub fn error(&self) -> Option<&Error> {
        self.0.error.get()
    }

    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    pub(crate) fn downgrade(&self) -> WeakParam {
        WeakParam(Arc::downgrade(&self.0))
    }
}

impl WeakParam {
    pub fn upgrade(&self) -> Option<Param> {
        self.0.upgrade().map(Param)
    }
}

impl From<Param> for Expr {
    #[track_caller]
    fn from(param: Param) -> Expr {
        Expr::from(&param)
    }
}

impl From<&Param> for Expr {
    #[track_caller]
    fn from(param: &Param) -> Expr {
        Expr::node(Kind::Param(param.clone()), param.ty(), [])
    }
}
