//! Reverse-mode differentiation: ordinary functions that compute the derivatives of a loss.
//!
//! The *adjoint* of a value is the derivative of the loss by that value. Functions are visited from
//! the output back, and the stages of each from the last, so an adjoint has all its terms before
//! anything reads it.

mod chain;
mod regions;
mod replay;
mod terms;
mod updates;

use crate::error::{count, refuse};
use crate::expr::{Kind, walk};
use crate::func::Definition;
use crate::location::here;
use crate::{Error, ErrorKind, Expr, Func, Param, RDom, Region, Result, Source, Stage, Type, Var};
use regions::Regions;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use terms::{Space, Term};

/// The derivatives of one loss by each floating-point function, image and parameter behind it.
///
/// Each derivative is a function of the same rank and types as what it is taken by, and is zero
/// wherever the loss does not depend on that. It is computed at the root until it is scheduled
/// otherwise, and can be differentiated in turn.
///
/// Coordinates, conditions and integers carry no derivative, nor do `floor` and its kin. `min`,
/// `max` and `select` pass it to the operand that they choose.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let (samples, gain) = (ImageParam::new("samples", Type::F32, 1), Param::new("gain", Type::F32));
/// let r = RDom::new("r", samples.region());
/// let loss = func("loss", (), sum(pow(samples.at(r.x()) * &gain - 1, 2)));
/// let derivative = gradients(&loss)?;
///
/// samples.set(Buffer::from_vec(vec![1f32, 2.0], [2])?)?;
/// gain.set(3.0)?;
/// assert_eq!(derivative.of_param(&gain)?.realize::<f32>([])?.to_vec(), [24.0]);
/// assert_eq!(derivative.of(&samples)?.realize::<f32>([2])?.to_vec(), [12.0, 30.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Derivative {
    /// By the id of a function, an image or a parameter.
    finished: FxHashMap<u64, Result<Func>>,
    /// By the id of a function, and the index of the stage that left the values.
    stages: FxHashMap<(u64, usize), Func>,
}

/// Differentiates the sum, over `region`, of `adjoint` times `output`.
///
/// `adjoint` is taken as fixed, and has the rank of `output` and as many values at each point.
/// `region` may use parameters and shapes.
#[track_caller]
pub fn propagate_adjoints(
    output: &Func,
    adjoint: impl Into<Source>,
    region: impl Region,
) -> Result<Derivative> {
    here(|| {
        let (adjoint, region) = (adjoint.into(), region.into_pairs());
        output.check_defined()?;
        let (name, rank) = (output.name(), output.rank());
        check_float(name, output.types())?;
        if region.len() != rank {
            refuse!(Rank, "`{name}` has {}, but its adjoint has bounds for {}",
                count(rank, "dimension"), region.len(); "give a (min, extent) pair for each");
        }
        let domain = (rank > 0).then(|| RDom::new("r", region));
        domain.iter().try_for_each(|domain| domain.conditions().map(drop))?;
        let point: Vec<Expr> = domain.iter().flat_map(RDom::vars).map(Expr::from).collect();
        let (values, weights) = (output.values_at(&point), adjoint.call(point.clone())?);
        if weights.len() != values.len() {
            refuse!(Rank, "`{name}` has {} at each point, but its adjoint `{}` has {}",
                count(values.len(), "value"), adjoint.name(), weights.len(); "give one for each");
        }
        let seeds = values
            .iter()
            .zip(weights)
            .map(|(value, weight)| (value.clone(), crate::cast(value.ty(), weight)));
        let mut pending = Pending::default();
        let space = Space::new(domain.as_ref(), Vec::new(), None);
        pending.add(&space, chain::backwards(seeds.collect()));

        let reader = Func::new("loss");
        reader.try_define(Vec::new(), values.iter().map(|v| Expr::int(v.ty(), 0)).collect())?;
        reader.try_update(Vec::new(), values, None)?;
        pending.propagate(Regions::behind(&reader)?)
    })
}

/// Differentiates a loss: a function with no dimensions, or any other at coordinates 0. The elements
/// of a tuple are added up.
#[track_caller]
pub fn gradients(loss: &Func) -> Result<Derivative> {
    here(|| {
        loss.check_defined()?;
        let ones: Vec<Expr> = vec![1f32.into(); loss.types().len()];
        propagate_adjoints(loss, &crate::func("one", loss.vars(), ones), vec![(0, 1); loss.rank()])
    })
}

/// `adjoint` times the derivative of one expression by the values of `by` that it reads itself, as
/// if those moved together. Its other calls are taken as fixed, and are not looked into.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let x = Var::new("x");
/// let level = func("level", x, f32(x));
/// let slope = partial_derivative(pow(level.at(x), 3), &level, 1);
/// let bend = partial_derivative(slope, &level, 1);
/// assert_eq!(func("bend", x, bend).realize::<f32>([3])?.to_vec(), [0.0, 6.0, 12.0]);
/// # Ok::<(), Error>(())
/// ```
#[track_caller]
pub fn partial_derivative(
    value: impl Into<Expr>,
    by: impl Into<Source>,
    adjoint: impl Into<Expr>,
) -> Expr {
    let by = by.into();
    Expr::build([value.into(), adjoint.into()], |[value, adjoint]| {
        let (subject, ty) = (Subject::of(&by)?, value.ty());
        check_float(&subject.name, &subject.types)?;
        if !ty.is_float() {
            check_float(&value.to_string(), &[ty])?;
        }
        let mut terms = Vec::new();
        for (read, term) in chain::backwards(vec![(value, crate::cast(ty, adjoint))]) {
            if let Kind::Host(host) = read.kind() {
                return Err(opaque(host.name()));
            } else if read.as_call().is_some_and(|source| source.id() == subject.id) {
                terms.push(crate::cast(ty, term));
            }
        }
        Ok(chain::in_pairs(terms, |a, b| a + b).unwrap_or_else(|| Expr::int(ty, 0)))
    })
}

impl Derivative {
    /// The derivative by an image's elements, or by a function's values after its last update.
    #[track_caller]
    pub fn of(&self, source: impl Into<Source>) -> Result<Func> {
        here(|| self.find(Subject::of(&source.into())?))
    }

    /// The derivative by a parameter, as a function with no dimensions.
    #[track_caller]
    pub fn of_param(&self, param: &Param) -> Result<Func> {
        here(|| self.find(Subject::of_param(param)))
    }

    /// The derivative by the values that one definition of a function leaves.
    #[track_caller]
    pub fn of_stage(&self, stage: &Stage) -> Result<Func> {
        let finished = self.of(stage.func())?;
        Ok(self.stages.get(&(stage.func().id(), stage.index())).cloned().unwrap_or(finished))
    }

    fn find(&self, subject: Subject) -> Result<Func> {
        check_float(&subject.name, &subject.types)?;
        self.finished.get(&subject.id).cloned().unwrap_or_else(|| subject.adjoint(Vec::new()))
    }
}

fn check_float(name: &str, types: &[Type]) -> Result<()> {
    if !types.iter().any(|ty| ty.is_float()) {
        refuse!(Type, "`{name}` is {}, and only floats have derivatives", types[0];
            "cast it to a float in a new function, and use that");
    }
    Ok(())
}

/// What a derivative is taken by.
struct Subject {
    id: u64,
    name: String,
    vars: Vec<Var>,
    types: Vec<Type>,
}

impl Subject {
    fn of(source: &Source) -> Result<Subject> {
        let (vars, types) = source.signature()?;
        Ok(Subject { id: source.id(), name: source.name().to_owned(), vars, types })
    }

    fn of_param(param: &Param) -> Subject {
        let name = param.name().to_owned();
        Subject { id: param.id(), name, vars: Vec::new(), types: vec![param.ty()] }
    }

    fn read_by(expr: &Expr) -> Option<Subject> {
        match expr.kind() {
            Kind::Param(param) => Some(Subject::of_param(param)),
            _ => Subject::of(&expr.as_call()?).ok(),
        }
    }

    fn adjoint(&self, terms: Vec<Term>) -> Result<Func> {
        terms::define(&format!("d_{}", self.name), &self.vars, &self.types, terms)
    }
}

/// The terms so far of each adjoint that is not yet defined, or why it cannot be.
#[derive(Default)]
struct Pending(FxHashMap<u64, (Subject, Result<Vec<Term>>)>);

impl Pending {
    fn terms(&mut self, read: &Expr) -> Option<&mut Result<Vec<Term>>> {
        let subject = Subject::read_by(read)?;
        Some(&mut self.0.entry(subject.id).or_insert((subject, Ok(Vec::new()))).1)
    }

    /// Takes in the adjoint of each thing that is read at the points of `space`.
    fn add(&mut self, space: &Rc<Space>, reads: Vec<(Expr, Expr)>) {
        for (read, adjoint) in reads {
            if let Kind::Host(host) = read.kind() {
                self.block(read.args(), &opaque(host.name()).at(read.location().clone()));
            } else if let Some(Ok(terms)) = self.terms(&read) {
                terms.push(Term::new(space, &read, adjoint));
            }
        }
    }

    /// Leaves `error` as the derivative by everything that `values` depend on.
    fn block<'a>(&mut self, values: impl IntoIterator<Item = &'a Expr>, error: &Error) {
        for expr in walk::post_order_where(values, chain::is_active) {
            if let Some(terms) = self.terms(expr) {
                *terms = Err(error.clone());
            }
        }
    }

    fn propagate(mut self, mut regions: Regions) -> Result<Derivative> {
        let mut derivative = Derivative::default();
        for func in regions.funcs().into_iter().rev() {
            let Some((subject, terms)) = self.0.remove(&func.id()) else { continue };
            let adjoint = terms.and_then(|terms| subject.adjoint(terms));
            let external = func.state().external.clone();
            match (&adjoint, external) {
                (_, Some(external)) => {
                    self.block(external.exprs(), &opaque(func.name()).at(func.location().clone()))
                }
                (Err(error), _) => {
                    self.block(func.definitions().iter().flat_map(|stage| &stage.values), error)
                }
                (Ok(adjoint), _) => {
                    let stages = updates::backwards(&func, adjoint, &mut regions, &mut self)?;
                    derivative.stages.extend((0..).map(|index| (func.id(), index)).zip(stages));
                }
            }
            derivative.finished.insert(func.id(), adjoint);
        }
        for (id, (subject, terms)) in self.0 {
            let define = || terms.and_then(|terms| subject.adjoint(terms));
            derivative.finished.entry(id).or_insert_with(define);
        }
        Ok(derivative)
    }
}

fn opaque(name: &str) -> Error {
    Error::new(ErrorKind::Definition, format!("the derivative of the extern `{name}` is unknown"))
        .help("write it as a definition, or propagate its adjoint from its inputs yourself")
}

/// Adds an update that is well formed but for errors that its expressions may carry.
fn push_update(func: &Func, update: Definition) -> Result<Stage> {
    update.exprs().try_for_each(|expr| expr.clone().checked().map(drop))?;
    Ok(Stage::new(func, func.push_update(update)?))
}

fn zeros(types: &[Type]) -> Vec<Expr> {
    types.iter().map(|&ty| Expr::int(ty, 0)).collect()
}
