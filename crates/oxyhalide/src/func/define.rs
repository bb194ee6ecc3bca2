//! The calls that give a function its definitions.

use super::{Definition, Func, definition};
use crate::error::refuse;
use crate::expr::walk;
use crate::location::here;
use crate::schedule::StagePlan;
use crate::{Expr, List, Location, RDom, Result, Source, Stage, Var};
use rustc_hash::FxHashSet;

/// A new function with this pure definition.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let [x, y] = vars(["x", "y"]);
/// let gradient = func("gradient", (x, y), x + y);
/// assert_eq!(gradient.types(), [Type::I32]);
/// ```
#[track_caller]
pub fn func(name: &str, vars: impl List<Var>, values: impl List<Expr>) -> Func {
    let func = Func::new(name);
    func.define(vars, values);
    func
}

macro_rules! compound_assignments {
    ($($method:ident $symbol:tt $start:literal;)*) => {$(
        #[doc = concat!("Adds the update `f(args) = f(args) ", stringify!($symbol), " values`.")]
        #[doc = concat!("A function with no definition yet starts as ", $start, ".")]
        #[track_caller]
        pub fn $method(&self, args: impl List<Expr>, values: impl List<Expr>) -> Stage {
            let (args, values) = here(|| (args.into_vec(), values.into_vec()));
            self.updated(|| self.combine(args, values, $start, |old, new| old $symbol new))
        }
    )*};
}

impl Func {
    /// Gives the function its pure definition: one value, or a tuple of them, at every point.
    #[track_caller]
    pub fn define(&self, vars: impl List<Var>, values: impl List<Expr>) -> &Self {
        self.data.error.run(|| self.try_define(vars.into_vec(), values.into_vec()));
        self
    }

    /// Adds an update: `f(args) = values`, at each point of the pure variables and the reduction
    /// domain that it uses. It may read the function's own values.
    ///
    /// A pure variable must be the plain coordinate of its own dimension, both in `args` and
    /// wherever the update reads this function. All updates come before another function calls
    /// this one.
    #[track_caller]
    pub fn assign(&self, args: impl List<Expr>, values: impl List<Expr>) -> Stage {
        self.updated(|| self.try_update(args.into_vec(), values.into_vec(), None))
    }

    /// As [`Func::assign`], at each point of `domain` even if nothing else mentions it.
    #[track_caller]
    pub fn assign_over(
        &self,
        domain: &RDom,
        args: impl List<Expr>,
        values: impl List<Expr>,
    ) -> Stage {
        self.updated(|| self.try_update(args.into_vec(), values.into_vec(), Some(domain)))
    }

    compound_assignments! {
        add_assign + 0;
        sub_assign - 0;
        mul_assign * 1;
        div_assign / 1;
    }

    #[track_caller]
    fn updated(&self, update: impl FnOnce() -> Result<usize>) -> Stage {
        Stage::new(self, self.data.error.run(update).unwrap_or(usize::MAX))
    }

    fn combine(
        &self,
        args: Vec<Expr>,
        values: Vec<Expr>,
        start: i32,
        combine: fn(Expr, Expr) -> Expr,
    ) -> Result<usize> {
        args.iter().chain(&values).try_for_each(|expr| expr.clone().checked().map(drop))?;
        if !self.is_defined() && self.error().is_none() {
            let mut vars: Vec<Var> = Vec::new();
            for arg in &args {
                match arg.as_var().filter(|var| !vars.contains(var)) {
                    Some(var) if var == Var::placeholder() => {
                        let used = walk::free_vars(&values).into_iter();
                        let implicit = used.filter(|var| var.implicit_index().is_some()).count();
                        vars.extend((0..implicit).map(Var::implicit));
                    }
                    var => vars.push(var.unwrap_or_else(Var::fresh)),
                }
            }
            let types = self.data.declared.0.clone();
            let types = types.unwrap_or_else(|| values.iter().map(Expr::ty).collect());
            self.try_define(
                vars,
                types.into_iter().map(|ty| Expr::int(ty, start.into())).collect(),
            )?;
        }
        let old = Source::from(self).call(args.clone())?;
        if old.len() != values.len() {
            return self.try_update(args, values, None);
        }
        let values = old.into_iter().zip(values).map(|(old, new)| combine(old, new)).collect();
        self.try_update(args, values, None)
    }

    pub(crate) fn try_define(&self, mut vars: Vec<Var>, values: Vec<Expr>) -> Result<()> {
        self.check_undefined()?;
        let pure = definition::pure(self, &mut vars, values)?.bind_random(self.name(), 0, &vars)?;
        self.set_pure(vars, pure)
    }

    pub(crate) fn check_undefined(&self) -> Result<()> {
        if let Some(earlier) = self.state().stages.first() {
            refuse!(Definition, "`{}` is already defined, at {}", self.name(), earlier.at;
                "add an update with `assign`, or make a new function");
        }
        Ok(())
    }

    pub(crate) fn set_pure(&self, vars: Vec<Var>, pure: Definition) -> Result<()> {
        let stored = pure.detach(self);
        self.mark_used(walk::called_funcs(stored.exprs()));
        let mut state = self.state();
        let types = stored.values.iter().map(Expr::ty).collect();
        if self.data.signature.set((vars, types)).is_err() {
            drop(state);
            return self.check_undefined();
        }
        state.plan.define(self.vars(), &stored);
        state.stages.push(stored);
        Ok(())
    }

    pub(crate) fn try_update(
        &self,
        args: Vec<Expr>,
        values: Vec<Expr>,
        domain: Option<&RDom>,
    ) -> Result<usize> {
        self.push_update(definition::update(self, args, values, domain)?)
    }

    /// An update with a condition but no domain, such as `rfactor` may leave.
    pub(crate) fn try_update_if(
        &self,
        condition: Expr,
        args: Vec<Expr>,
        values: Vec<Expr>,
    ) -> Result<usize> {
        let once = RDom::new("once", [(0, 1)]);
        let update = definition::update(self, args, values, Some(once.only_if(condition)))?;
        self.push_update(Definition { domain: None, ..update })
    }

    /// Adds a well-formed update, and returns its stage.
    pub(crate) fn push_update(&self, update: Definition) -> Result<usize> {
        let stage = self.update_count() + 1;
        let stored = update.bind_random(self.name(), stage, self.vars())?.detach(self);
        let callees = walk::called_funcs(stored.exprs());
        self.check_open(&callees)?;
        // Marking before the last check keeps two threads from closing a circle between them.
        self.mark_used(callees);
        let plan = StagePlan::new(self.vars(), &stored);
        let mut state = self.state();
        if state.used_by.is_some() {
            drop(state);
            return self.check_open(&[]).map(|()| stage);
        }
        state.plan.stages.push(plan);
        state.stages.push(stored);
        Ok(state.stages.len() - 1)
    }

    /// Only a function that nothing calls can gain an update, so no definition can be circular.
    fn check_open(&self, callees: &[Func]) -> Result<()> {
        let name = self.name();
        let Some((user, at)) = self.state().used_by.clone() else { return Ok(()) };
        if let Some(callee) = callees.iter().find(|callee| callee.reaches(self)) {
            refuse!(Definition, "this update of `{name}` is circular: it calls `{}`, which needs \
                `{name}`", callee.name(); "let the update read `{name}` directly, or put the \
                result in a new function");
        }
        refuse!(Definition, "`{name}` cannot gain an update, because `{user}` already uses it, at \
            {at}"; "move this update before that line")
    }

    pub(crate) fn mark_used(&self, callees: Vec<Func>) {
        for callee in callees {
            let first = || (self.name().to_owned(), Location::caller());
            callee.state().used_by.get_or_insert_with(first);
        }
    }

    fn reaches(&self, target: &Func) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = vec![self.clone()];
        while let Some(func) = pending.pop() {
            if func == *target {
                return true;
            }
            let definitions = func.definitions();
            let external = func.state().external.clone();
            let exprs = definitions.iter().flat_map(Definition::exprs);
            let callees = walk::called_funcs(exprs.chain(external.iter().flat_map(|e| e.exprs())));
            pending.extend(callees.into_iter().filter(|callee| seen.insert(callee.id())));
        }
        false
    }
}
