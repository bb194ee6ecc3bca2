//! Functions: the stages of a pipeline.

mod define;
mod definition;
mod wrappers;

pub use define::func;
pub(crate) use definition::Definition;
pub(crate) use wrappers::Wrappers;

use crate::error::{count, refuse};
use crate::externs::ExternDefinition;
use crate::location::here;
use crate::schedule::FuncPlan;
use crate::shape::{Image, Role};
use crate::shared::{identity, lock, next_id};
use crate::sticky::Sticky;
use crate::{Error, Expr, List, Location, OutputBuffer, RVar, Result, Source, Type, Var};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// A value, or a tuple of them, at every point of a grid: one pure definition, then any updates,
/// and a schedule. Clones are the same function.
///
/// A definition or directive that is refused leaves its [`error`](Func::error) on the function,
/// and compiling reports it. [`attempt`](crate::attempt) reports it at once instead.
#[derive(Clone)]
pub struct Func {
    pub(crate) data: Arc<FuncData>,
    /// What a wrapper calls. That owns the wrapper's data, so only the handle can own it back.
    original: Option<Arc<Source>>,
}

pub(crate) struct FuncData {
    id: u64,
    name: String,
    at: Location,
    pub error: Sticky,
    pub wrappers: Wrappers,
    /// The types and rank, where the user gave them before defining.
    declared: (Option<Vec<Type>>, Option<usize>),
    signature: OnceLock<(Vec<Var>, Vec<Type>)>,
    outputs: OnceLock<Vec<OutputBuffer>>,
    state: Mutex<State>,
}

#[derive(Clone, Default)]
pub(crate) struct State {
    /// It is an output of a pipeline that a `Schedule` has been applied to.
    pub is_autoscheduled: bool,
    /// Detached: see `Definition::detach`.
    pub stages: Vec<Definition>,
    /// The first function to call this one, and where. No update may follow that.
    pub used_by: Option<(String, Location)>,
    pub external: Option<Arc<ExternDefinition>>,
    pub plan: FuncPlan,
}

identity!(Func);

impl Func {
    /// A function with no definition yet. Names need not be unique.
    #[track_caller]
    pub fn new(name: &str) -> Func {
        Func::declared(name, None, None)
    }

    /// A function whose definition must have these types, or this rank, or both. With both, its
    /// [`output_buffer`](Func::output_buffer) can be used before it is defined.
    #[track_caller]
    pub fn declared(name: &str, types: Option<&[Type]>, rank: Option<usize>) -> Func {
        let (id, name, at) = (next_id(), name.to_owned(), Location::caller());
        let declared = (types.filter(|types| !types.is_empty()).map(<[Type]>::to_vec), rank);
        let (error, wrappers, signature, outputs, state) = Default::default();
        let data = FuncData { id, name, at, error, wrappers, declared, signature, outputs, state };
        Func { data: Arc::new(data), original: None }
    }

    /// The value at these coordinates.
    #[track_caller]
    pub fn at(&self, coordinates: impl List<Expr>) -> Expr {
        Source::from(self).at(coordinates)
    }

    /// Each element of the tuple at these coordinates.
    #[track_caller]
    pub fn values_at(&self, coordinates: impl List<Expr>) -> Vec<Expr> {
        Source::from(self).values_at(coordinates)
    }

    /// The tuple at these coordinates, as in `let [re, im] = f.unpack((x, y))`.
    #[track_caller]
    pub fn unpack<const N: usize>(&self, coordinates: impl List<Expr>) -> [Expr; N] {
        let unpack = || match Source::from(self).call(coordinates.into_vec())?.try_into() {
            Ok(values) => Ok(values),
            Err(values) => refuse!(Rank, "`{}` has {} at each point, not {N}", self.name(),
                count(Vec::len(&values), "value"); "unpack as many as its definition has"),
        };
        here(|| {
            unpack()
                .unwrap_or_else(|error| std::array::from_fn(|_| Expr::or_error(Err(error.clone()))))
        })
    }

    /// The buffer that receives this function, or the first element of its tuple, when it is an
    /// output of a pipeline.
    #[track_caller]
    pub fn output_buffer(&self) -> OutputBuffer {
        self.output_buffers().swap_remove(0)
    }

    /// The buffers that receive the elements of this function's tuple.
    #[track_caller]
    pub fn output_buffers(&self) -> Vec<OutputBuffer> {
        let buffer = |name: &str, ty, rank| {
            self.location().scope(|| OutputBuffer(Image::new(name, ty, rank, Role::Output)))
        };
        let known = self.is_defined() || matches!(self.data.declared, (Some(_), Some(_)));
        if !known {
            let unusable = buffer(self.name(), Type::I32, 0);
            unusable.0.0.error.run(|| self.check_defined());
            self.data.error.run(|| self.check_defined());
            return vec![unusable];
        }
        let element = |(index, &ty)| match self.types().len() {
            1 => buffer(self.name(), ty, self.rank()),
            _ => buffer(&format!("{}.{index}", self.name()), ty, self.rank()),
        };
        let make = || self.types().iter().enumerate().map(element).collect();
        self.data.outputs.get_or_init(make).clone()
    }

    /// The name that errors use.
    pub fn name(&self) -> &str {
        &self.data.name
    }

    /// Where the function was made.
    pub fn location(&self) -> &Location {
        &self.data.at
    }

    /// The first mistake made in defining or scheduling this function.
    pub fn error(&self) -> Option<&Error> {
        self.data.error.get()
    }

    /// Whether it has its pure definition.
    pub fn is_defined(&self) -> bool {
        self.data.signature.get().is_some()
    }

    /// The variables of the pure definition; none before there is one.
    pub fn vars(&self) -> &[Var] {
        self.data.signature.get().map_or(&[], |(vars, _)| vars)
    }

    /// The number of dimensions; 0 until it is defined or declared.
    pub fn rank(&self) -> usize {
        self.data.declared.1.unwrap_or(self.vars().len())
    }

    /// The type of each element of the tuple; none until it is defined or declared.
    pub fn types(&self) -> &[Type] {
        let defined = self.data.signature.get().map(|(_, types)| types);
        defined.or(self.data.declared.0.as_ref()).map_or(&[], Vec::as_slice)
    }

    /// The number of update definitions.
    pub fn update_count(&self) -> usize {
        self.state().stages.len().saturating_sub(1)
    }

    /// The values of the pure definition; none before there is one.
    pub fn values(&self) -> Vec<Expr> {
        self.definition(0).map(|pure| pure.values).unwrap_or_default()
    }

    /// The coordinates that an update writes, if there is such an update.
    pub fn update_args(&self, index: usize) -> Option<Vec<Expr>> {
        Some(self.definition(index.checked_add(1)?)?.args)
    }

    /// The values that an update writes, if there is such an update.
    pub fn update_values(&self, index: usize) -> Option<Vec<Expr>> {
        Some(self.definition(index.checked_add(1)?)?.values)
    }

    /// The reduction variables of an update, if there is such an update.
    pub fn update_rvars(&self, index: usize) -> Option<Vec<RVar>> {
        let domain = self.definition(index.checked_add(1)?)?.domain;
        Some(domain.map(|domain| domain.vars()).unwrap_or_default())
    }

    /// The pure definition, then the updates. Calls of the function to itself are ordinary calls.
    pub(crate) fn definitions(&self) -> Vec<Definition> {
        let stages = self.state().stages.clone();
        stages.iter().map(|stage| stage.attach(self)).collect()
    }

    fn definition(&self, stage: usize) -> Option<Definition> {
        let stored = self.state().stages.get(stage).cloned();
        Some(stored?.attach(self))
    }

    pub(crate) fn id(&self) -> u64 {
        self.data.id
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.data.state)
    }

    pub(crate) fn check_defined(&self) -> Result<()> {
        self.data.error.check()?;
        if !self.is_defined() {
            refuse!(Definition, "`{}` is used before it is defined", self.name();
                "call `define` on it first; to refer to its own values, add an update after that");
        }
        Ok(())
    }
}
