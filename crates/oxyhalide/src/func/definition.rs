//! One stage's definition, and the checks that make it well formed.

use super::Func;
use crate::error::{count, listed, refuse};
use crate::expr::{Callee, Kind, Uses, typing, walk};
use crate::ops::random;
use crate::rdom::{self, Conditions};
use crate::{Expr, Location, RDom, Result, Source, Var, select};

/// `f(args) = values` at each point of the pure variables, and then of `domain`.
#[derive(Clone)]
pub(crate) struct Definition {
    pub at: Location,
    pub args: Vec<Expr>,
    /// `Kind::Undef` is only ever a whole value.
    pub values: Vec<Expr>,
    /// Has no conditions of its own: they are the next two fields.
    pub domain: Option<RDom>,
    pub predicate: Option<Expr>,
    pub stop: Option<Expr>,
}

impl Definition {
    pub fn new(args: Vec<Expr>, values: Vec<Expr>) -> Definition {
        let at = Location::caller();
        Definition { at, args, values, domain: None, predicate: None, stop: None }
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.args.iter().chain(&self.values).chain(&self.predicate).chain(&self.stop)
    }

    /// The same definition with all its expressions replaced, in the order of `exprs`.
    pub fn map(&self, replace: impl FnOnce(&[Expr]) -> Vec<Expr>) -> Definition {
        let mut new = replace(&self.exprs().cloned().collect::<Vec<_>>()).into_iter();
        Definition {
            at: self.at.clone(),
            args: new.by_ref().take(self.args.len()).collect(),
            values: new.by_ref().take(self.values.len()).collect(),
            domain: self.domain.clone(),
            predicate: self.predicate.as_ref().and_then(|_| new.next()),
            stop: self.stop.as_ref().and_then(|_| new.next()),
        }
    }

    pub fn rewrite(&self, uses: Uses, replace: impl FnMut(&Expr) -> Option<Expr>) -> Definition {
        self.map(|exprs| walk::rewrite(exprs, uses, replace))
    }

    /// The form that `owner` stores, in which nothing owns `owner`.
    pub fn detach(&self, owner: &Func) -> Definition {
        self.rewrite(Uses::FUNC | Uses::IMAGE | Uses::RVAR, |expr| {
            let Kind::Call(_, element) = expr.kind() else { return rdom::without_conditions(expr) };
            let callee = match expr.as_call()? {
                Source::Func(func) if func == *owner => Callee::Own,
                source if owner.original() == Some(&source) => Callee::Original,
                _ => return None,
            };
            Some(expr.with_kind(Kind::Call(callee, *element), expr.args().to_vec()))
        })
    }

    pub fn attach(&self, owner: &Func) -> Definition {
        self.rewrite(Uses::DETACHED, |expr| {
            let (callee, element) = match expr.kind() {
                Kind::Call(Callee::Own, element) => (Callee::Func(owner.clone()), element),
                Kind::Call(Callee::Original, element) => (owner.original()?.callee(), element),
                _ => return None,
            };
            Some(expr.with_kind(Kind::Call(callee, *element), expr.args().to_vec()))
        })
    }

    /// The calls of a detached definition to its own function.
    pub fn own_calls(&self) -> Vec<&Expr> {
        let mut calls = walk::using(self.exprs(), Uses::DETACHED);
        calls.retain(|expr| matches!(expr.kind(), Kind::Call(Callee::Own, _)));
        calls
    }

    /// The dimensions that have the function's own variable as their coordinate.
    pub fn pure_dims(&self, vars: &[Var]) -> Vec<usize> {
        (0..vars.len()).filter(|&dim| self.args[dim].as_var() == Some(vars[dim])).collect()
    }

    pub(super) fn bind_random(&self, name: &str, stage: usize, vars: &[Var]) -> Result<Definition> {
        if !self.exprs().any(|expr| expr.uses(Uses::RANDOM)) {
            return Ok(self.clone());
        }
        let reduction = self.domain.iter().flat_map(RDom::vars).map(Expr::from);
        let pure = self.pure_dims(vars).into_iter().map(|dim| Expr::from(vars[dim]));
        let point: Vec<_> = reduction.chain(pure).collect();
        let bound = self.map(|exprs| random::bind(exprs, name, stage, &point));
        bound.exprs().try_for_each(|expr| expr.clone().checked().map(drop))?;
        Ok(bound)
    }
}

/// Checks a pure definition, and expands a placeholder among its variables.
pub(super) fn pure(func: &Func, vars: &mut Vec<Var>, values: Vec<Expr>) -> Result<Definition> {
    let name = func.name();
    if values.is_empty() {
        refuse!(Rank, "the definition of `{name}` has no value"; "give it at least one");
    }
    let values = match &func.data.declared.0 {
        Some(_) => typed_values(func, values)?,
        None => values.into_iter().map(|value| value.typed().checked()).collect::<Result<_>>()?,
    };
    let used = walk::free_vars(&values);
    if let Some(at) = vars.iter().position(|&var| var == Var::placeholder()) {
        let needed = used.iter().filter_map(|var| var.implicit_index()).max();
        let implicit = needed.map_or(0, |last| last.min(crate::limits::MAX_RANK) + 1);
        vars.splice(at..=at, (0..implicit).map(Var::implicit));
    }
    crate::shape::check_rank(name, vars.len())?;
    if let Some(rank) = func.data.declared.1.filter(|&rank| rank != vars.len()) {
        refuse!(Rank, "`{name}` was declared with {}, but is defined with {}",
            count(rank, "dimension"), vars.len(); "make the two agree");
    }
    for (index, var) in vars.iter().enumerate() {
        if var.is_reserved() || vars[..index].contains(var) {
            refuse!(Definition, "`{var}` cannot name dimension {index} of `{name}`";
                "give each dimension a variable of its own");
        }
    }
    if let Some(unknown) = used.iter().find(|var| !vars.contains(var)) {
        refuse!(Definition, "the definition of `{name}` uses `{unknown}`, which is not one of its \
            variables"; "its variables are {}", listed(vars.iter()));
    }
    if let Some(domain) = rdom::domains(&values).first() {
        refuse!(Definition, "the pure definition of `{name}` uses the reduction domain `{}`",
            domain.name(); "put it in an update, or in `sum` or another inline reduction");
    }
    if values.iter().any(|value| value.uses(Uses::UNDEF) && !matches!(value.kind(), Kind::Undef)) {
        refuse!(Definition, "`undef` is only part of a value of `{name}`";
            "define `{name}` as `undef`, and write the other points in an update");
    }
    Ok(Definition::new(vars.iter().map(Expr::from).collect(), values))
}

/// Checks an update, which visits `domain` if it is given and else the one that it uses.
pub(super) fn update(
    func: &Func,
    args: Vec<Expr>,
    values: Vec<Expr>,
    domain: Option<&RDom>,
) -> Result<Definition> {
    func.check_defined()?;
    let name = func.name();
    if func.is_extern() {
        refuse!(Definition, "`{name}` is an extern stage, so it cannot have updates";
            "define a new function that reads it, and update that");
    }
    let args = Source::from(func).coordinates(func.rank(), args)?;
    let mut update = Definition::new(args, typed_values(func, values)?);
    let mut domains: Vec<RDom> = domain.into_iter().cloned().collect();
    domains.extend(rdom::domains(update.exprs()).into_iter().filter(|used| Some(used) != domain));
    if let [first, second, ..] = &domains[..] {
        refuse!(Definition, "this update of `{name}` uses two reduction domains, `{}` and `{}`",
            first.name(), second.name(); "make one domain with the dimensions of both");
    }
    if let Some(domain) = domains.first() {
        Conditions { predicate: update.predicate, stop: update.stop } = domain.conditions()?;
        update.domain = Some(domain.unconditional());
    }
    for (element, old) in func.values_at(&update.args).into_iter().enumerate() {
        update.values[element] = keep_where_undefined(&update.values[element], &old);
    }
    update.exprs().try_for_each(|expr| expr.clone().checked().map(drop))?;
    let is_partial = |value: &Expr| value.uses(Uses::UNDEF) && !matches!(value.kind(), Kind::Undef);
    let mut others = update.args.iter().chain(&update.predicate).chain(&update.stop);
    if update.values.iter().any(is_partial) || others.any(|expr| expr.uses(Uses::UNDEF)) {
        refuse!(Definition, "this update of `{name}` computes with `undef`";
            "`undef` may only be a whole value, or one that an outermost `select` chooses");
    }
    check_pure_vars(func, &update)?;
    Ok(update)
}

fn typed_values(func: &Func, values: Vec<Expr>) -> Result<Vec<Expr>> {
    let (name, types) = (func.name(), func.types());
    values.iter().try_for_each(|value| value.clone().checked().map(drop))?;
    if values.len() != types.len() {
        refuse!(Rank, "`{name}` has {} at each point, but is given {}",
            count(types.len(), "value"), values.len(); "give one for each element of its tuple");
    }
    let what = format!("a value of `{name}`");
    values.into_iter().zip(types).map(|(value, &ty)| typing::exactly(&what, ty, value)).collect()
}

/// Where `select` chooses `undef`, stores the old value again.
fn keep_where_undefined(value: &Expr, old: &Expr) -> Expr {
    let only_selects = walk::using([value], Uses::UNDEF).iter().all(|expr| match expr.kind() {
        Kind::Select => !expr.args()[0].uses(Uses::UNDEF),
        kind => matches!(kind, Kind::Undef),
    });
    if !only_selects {
        return value.clone();
    }
    value.rewrite(Uses::UNDEF, |expr| {
        let [condition, a, b] = expr.args() else { return None };
        let [a, b] = [a, b].map(|arm| if matches!(arm.kind(), Kind::Undef) { old } else { arm });
        Some(select(condition, a, b))
    })
}

/// The slices of a function at different values of an update's pure variables must be independent.
fn check_pure_vars(func: &Func, update: &Definition) -> Result<()> {
    let (name, vars) = (func.name(), func.vars());
    let pure = update.pure_dims(vars);
    for var in walk::free_vars(update.exprs()) {
        match vars.iter().position(|&own| own == var) {
            Some(dim) if pure.contains(&dim) => {}
            Some(dim) => refuse!(Definition, "this update of `{name}` uses `{var}`, but writes to \
                `{}` in dimension {dim}", update.args[dim];
                "write to plain `{var}` there, or use a reduction variable instead of `{var}`"),
            None => refuse!(Definition, "this update of `{name}` uses `{var}`, which is not one \
                of its variables"; "its variables are {}", listed(vars)),
        }
    }
    for call in walk::using(update.exprs(), Uses::FUNC) {
        if matches!(call.kind(), Kind::Call(Callee::Func(callee), _) if callee == func)
            && let Some(&dim) = pure.iter().find(|&&d| call.args()[d].as_var() != Some(vars[d]))
        {
            refuse!(Definition, "this update of `{name}` reads `{call}`, at another `{}` than it \
                writes", vars[dim]; "to scan along that dimension, use a reduction variable");
        }
    }
    Ok(())
}
