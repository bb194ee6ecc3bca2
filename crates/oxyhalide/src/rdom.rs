//! Reduction domains: the points that an update visits in order.

use crate::error::{count, refuse};
use crate::expr::{Kind, Uses, typing, walk};
use crate::shape::check_rank;
use crate::shared::{identity, lock, next_id};
use crate::sticky::Sticky;
use crate::{Error, Expr, Location, LoopVar, Region, Result, Type, Var};
use std::sync::{Arc, Mutex};

/// A box of points that an update visits in order, with dimension 0 innermost.
/// Clones are the same domain.
#[derive(Clone)]
pub struct RDom {
    data: Arc<Data>,
    /// `None` in stored expressions: a condition may call the function that stores them.
    conditions: Option<Arc<Mutex<Conditions>>>,
}

struct Data {
    id: u64,
    name: String,
    at: Location,
    error: Sticky,
    names: Vec<Var>,
    region: Vec<(Expr, Expr)>,
}

#[derive(Clone, Default)]
pub(crate) struct Conditions {
    pub predicate: Option<Expr>,
    pub stop: Option<Expr>,
}

/// One coordinate of an [`RDom`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RVar {
    domain: RDom,
    index: usize,
}

identity!(RDom);

impl RDom {
    /// A domain with a `(min, extent)` for each dimension. These may use parameters and the shapes
    /// of images. An extent below 1 makes it empty.
    #[track_caller]
    pub fn new(name: &str, region: impl Region) -> RDom {
        let label = |index: usize| match ["x", "y", "z", "w"].get(index) {
            Some(letter) => Var::new(&format!("{name}.{letter}")),
            None => Var::new(&format!("{name}.{index}")),
        };
        RDom::with_names(name, region.into_pairs(), label)
    }

    #[track_caller]
    pub(crate) fn with_names(
        name: &str,
        region: Vec<(Expr, Expr)>,
        label: impl Fn(usize) -> Var,
    ) -> RDom {
        let error = Sticky::default();
        let region = error.run(|| {
            if check_rank(name, region.len())? == 0 {
                refuse!(Rank, "`{name}` has no dimensions"; "give it a (min, extent) pair");
            }
            let bound = |value| typing::uniform_coordinate(&format!("a bound of `{name}`"), value);
            region.into_iter().map(|(min, extent)| Ok((bound(min)?, bound(extent)?))).collect()
        });
        let region: Vec<_> = region.unwrap_or_default();
        let (id, name, at) = (next_id(), name.to_owned(), Location::caller());
        let names = (0..region.len()).map(label).collect();
        let data = Arc::new(Data { id, name, at, error, names, region });
        RDom { data, conditions: Some(Arc::default()) }
    }

    /// The coordinate of one dimension.
    pub fn var(&self, index: usize) -> RVar {
        RVar { domain: self.clone(), index }
    }

    /// Every coordinate, innermost first.
    pub fn vars(&self) -> Vec<RVar> {
        (0..self.rank()).map(|index| self.var(index)).collect()
    }

    /// The coordinate of dimension 0.
    pub fn x(&self) -> RVar {
        self.var(0)
    }

    /// The coordinate of dimension 1.
    pub fn y(&self) -> RVar {
        self.var(1)
    }

    /// The coordinate of dimension 2.
    pub fn z(&self) -> RVar {
        self.var(2)
    }

    /// The coordinate of dimension 3.
    pub fn w(&self) -> RVar {
        self.var(3)
    }

    /// Updates defined from now on skip the points where `condition` is false, and evaluate nothing
    /// there. It may use pure variables and call functions. Halide calls this `where`.
    #[track_caller]
    pub fn only_if(&self, condition: impl Into<Expr>) -> &Self {
        self.add_condition(condition.into(), |conditions, new| {
            conditions.predicate = conditions.predicate.take().map(|old| old & &new).or(Some(new));
        })
    }

    /// Updates defined from now on end, for each value of their pure variables, at the first point
    /// where `condition` holds, which is not itself visited. It may read the function being updated.
    #[track_caller]
    pub fn stop_when(&self, condition: impl Into<Expr>) -> &Self {
        self.add_condition(condition.into(), |conditions, new| {
            conditions.stop = conditions.stop.take().map(|old| old | &new).or(Some(new));
        })
    }

    #[track_caller]
    fn add_condition(&self, condition: Expr, add: impl FnOnce(&mut Conditions, Expr)) -> &Self {
        self.data.error.run(|| {
            let what = format!("a condition of `{}`", self.name());
            let condition = typing::exactly(&what, Type::Bool, condition)?;
            if let Some(other) = domains([&condition]).iter().find(|domain| *domain != self) {
                refuse!(Definition, "{what} uses another domain, `{}`", other.name();
                    "make one domain with the dimensions of both");
            }
            if let Some(conditions) = &self.conditions {
                add(&mut lock(conditions), condition.rewrite(Uses::RVAR, without_conditions));
            }
            Ok(())
        });
        self
    }

    /// The name that errors use.
    pub fn name(&self) -> &str {
        &self.data.name
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.data.region.len()
    }

    /// The `(min, extent)` of each dimension.
    pub fn region(&self) -> &[(Expr, Expr)] {
        &self.data.region
    }

    /// Where the domain was made.
    pub fn location(&self) -> &Location {
        &self.data.at
    }

    /// The first mistake made in building this domain.
    pub fn error(&self) -> Option<&Error> {
        self.data.error.get()
    }

    pub(crate) fn id(&self) -> u64 {
        self.data.id
    }

    pub(crate) fn conditions(&self) -> Result<Conditions> {
        self.data.error.check()?;
        Ok(self.conditions.as_ref().map(|shared| lock(shared).clone()).unwrap_or_default())
    }

    /// The same points and variables, with no conditions yet and none shared.
    pub(crate) fn with_own_conditions(&self) -> RDom {
        RDom { data: self.data.clone(), conditions: Some(Arc::default()) }
    }

    pub(crate) fn unconditional(&self) -> RDom {
        RDom { data: self.data.clone(), conditions: None }
    }
}

/// The domains whose variables `roots` use, each once.
pub(crate) fn domains<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Vec<RDom> {
    let mut found: Vec<RDom> = Vec::new();
    for var in walk::using(roots, Uses::RVAR).into_iter().filter_map(Expr::as_rvar) {
        match found.iter_mut().find(|domain| **domain == var.domain) {
            Some(known) if var.domain.conditions.is_some() => *known = var.domain.clone(),
            Some(_) => {}
            None => found.push(var.domain.clone()),
        }
    }
    found
}

/// The form in which a reduction variable is stored.
pub(crate) fn without_conditions(expr: &Expr) -> Option<Expr> {
    let var = expr.as_rvar().filter(|var| var.domain.conditions.is_some())?;
    Some(expr.with_kind(Kind::RVar(var.domain.unconditional().var(var.index)), Vec::new()))
}

impl RVar {
    /// The least value.
    #[track_caller]
    pub fn min(&self) -> Expr {
        Expr::build([], |[]| Ok(self.bounds()?.0.clone()))
    }

    /// The number of values.
    #[track_caller]
    pub fn extent(&self) -> Expr {
        Expr::build([], |[]| Ok(self.bounds()?.1.clone()))
    }

    /// The name, such as `r.x`.
    pub fn name(&self) -> String {
        self.loop_var().to_string()
    }

    /// The domain that this is a coordinate of.
    pub fn domain(&self) -> &RDom {
        &self.domain
    }

    /// Which of the domain's dimensions this is.
    pub fn index(&self) -> usize {
        self.index
    }

    pub(crate) fn loop_var(&self) -> LoopVar {
        let missing = || Var::new(&format!("{}.{}", self.domain.name(), self.index));
        let name = self.domain.data.names.get(self.index).copied().unwrap_or_else(missing);
        LoopVar::of_domain(name, self.domain.id())
    }

    fn bounds(&self) -> Result<&(Expr, Expr)> {
        self.domain.data.error.check()?;
        let Some(bounds) = self.domain.region().get(self.index) else {
            refuse!(Rank, "`{}` has {}, so there is no dimension {}", self.domain.name(),
                count(self.domain.rank(), "dimension"), self.index;
                "give `RDom::new` a (min, extent) pair for each dimension");
        };
        Ok(bounds)
    }
}

impl Expr {
    pub(crate) fn as_rvar(&self) -> Option<&RVar> {
        if let Kind::RVar(var) = self.kind() { Some(var) } else { None }
    }
}

impl From<RVar> for Expr {
    #[track_caller]
    fn from(var: RVar) -> Expr {
        Expr::build([], |[]| {
            var.bounds()?;
            Ok(Expr::node(Kind::RVar(var), Type::I32, []))
        })
    }
}

impl From<&RVar> for Expr {
    #[track_caller]
    fn from(var: &RVar) -> Expr {
        Expr::from(var.clone())
    }
}
