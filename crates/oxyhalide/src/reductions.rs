//! Reductions written inside an expression.

use crate::error::refuse;
use crate::expr::{Uses, typing, walk};
use crate::location::here;
use crate::rdom::{self, Conditions};
use crate::{Expr, Func, RDom, Result, Source, Var, gt, lt, max, min, saturating_add, select};

/// A way to reduce a value over a domain.
///
/// [`sum`] and its kin cover the usual case. [`Reduction::over`] also names the domain, which
/// reductions within reductions need, and the function that does the work, so that it can be
/// scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum, in the value's own type.
    Sum,
    /// The sum of integers, saturated at each step.
    SaturatingSum,
    /// The product.
    Product,
    /// The least value. NaNs are passed over.
    Minimum,
    /// The greatest value. NaNs are passed over.
    Maximum,
    /// The coordinates of the first least value, then that value.
    ArgMin,
    /// The coordinates of the first greatest value, then that value.
    ArgMax,
}

impl Reduction {
    /// Defines `func` as this reduction of `value`, and returns its result: one expression, or for
    /// `ArgMin` and `ArgMax` several. With no `domain`, `value` must use exactly one.
    #[track_caller]
    pub fn over(self, domain: Option<&RDom>, value: impl Into<Expr>, func: &Func) -> Vec<Expr> {
        here(|| {
            self.define(domain, value.into(), func)
                .unwrap_or_else(|error| vec![Expr::or_error(Err(error))])
        })
    }

    fn define(self, domain: Option<&RDom>, value: Expr, func: &Func) -> Result<Vec<Expr>> {
        let (name, value) = (func.name(), value.typed().checked()?);
        typing::not_handle(&format!("`{name}`"), &value)?;
        let domain = match (domain, &rdom::domains([&value])[..]) {
            (Some(domain), _) | (None, [domain]) => domain.clone(),
            (None, []) => refuse!(Definition, "`{name}` of `{value}` has no reduction variable";
                "use the variables of an `RDom` in it, or name the domain with `Reduction::over`"),
            (None, [first, second, ..]) => refuse!(Definition, "`{name}` could reduce over `{}` \
                or `{}`", first.name(), second.name(); "name the domain with `Reduction::over`"),
        };
        let Conditions { predicate, stop } = domain.conditions()?;
        let mut vars = walk::free_vars([&value].into_iter().chain(&predicate).chain(&stop));
        let mut args: Vec<Expr> = vars.iter().map(Expr::from).collect();
        // Variables of other domains are fixed within this reduction, like pure ones.
        let value = value.rewrite(Uses::RVAR, |expr| {
            expr.as_rvar().filter(|var| *var.domain() != domain)?;
            let known = args.iter().position(|arg| arg.same_as(expr)).unwrap_or_else(|| {
                args.push(expr.clone());
                vars.push(Var::fresh());
                vars.len() - 1
            });
            Some(vars[known].into())
        });
        let ty = value.ty();
        let mut start = vec![match self {
            Reduction::Sum | Reduction::SaturatingSum => Expr::int(ty, 0),
            Reduction::Product => Expr::int(ty, 1),
            Reduction::Minimum | Reduction::ArgMin => Expr::greatest(ty),
            Reduction::Maximum | Reduction::ArgMax => Expr::least(ty),
        }];
        if matches!(self, Reduction::ArgMin | Reduction::ArgMax) {
            start.splice(..0, domain.region().iter().map(|(min, _)| min.clone()));
        }
        func.try_define(vars.clone(), start)?;
        let old = func.values_at(&vars);
        let best = &old[old.len() - 1];
        let where_better = |is_better: Expr| {
            let new = domain.vars().into_iter().map(Expr::from).chain([value.clone()]);
            new.zip(&old).map(|(new, old)| select(&is_better, new, old)).collect()
        };
        let new = match self {
            Reduction::Sum => vec![best + &value],
            Reduction::SaturatingSum => vec![saturating_add(best, &value)],
            Reduction::Product => vec![best * &value],
            Reduction::Minimum => vec![min(&value, best)],
            Reduction::Maximum => vec![max(&value, best)],
            Reduction::ArgMin => where_better(lt(&value, best)),
            Reduction::ArgMax => where_better(gt(&value, best)),
        };
        func.try_update(vars.iter().map(Expr::from).collect(), new, Some(&domain))?;
        Source::from(func).call(args)
    }
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident $kind:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(value: impl Into<Expr>) -> Expr {
            Reduction::$kind.over(None, value, &Func::new(stringify!($name))).swap_remove(0)
        }
    )*};
}

reductions! {
    /// The sum of `value`, in its own type, over the reduction domain that it uses.
    sum Sum;
    /// As [`sum`], saturated at each step.
    saturating_sum SaturatingSum;
    /// The product of `value` over the reduction domain that it uses.
    product Product;
    /// The least `value` over the reduction domain that it uses. NaNs are passed over.
    minimum Minimum;
    /// The greatest `value` over the reduction domain that it uses. NaNs are passed over.
    maximum Maximum;
}

/// The coordinates in its reduction domain of the first least `value`, then that value.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let r = RDom::new("r", [(0, 100)]);
/// let [place, least] = argmin(absd(r.x() * r.x(), 50));
/// assert_eq!((place.ty(), least.ty()), (Type::I32, Type::U32));
/// ```
#[track_caller]
pub fn argmin<const N: usize>(value: impl Into<Expr>) -> [Expr; N] {
    here(|| unpacked("argmin", Reduction::ArgMin, value.into()))
}

/// As [`argmin`], for the first greatest value.
#[track_caller]
pub fn argmax<const N: usize>(value: impl Into<Expr>) -> [Expr; N] {
    here(|| unpacked("argmax", Reduction::ArgMax, value.into()))
}

fn unpacked<const N: usize>(name: &str, reduction: Reduction, value: Expr) -> [Expr; N] {
    let unpack = || match reduction.define(None, value, &Func::new(name))?.try_into() {
        Ok(values) => Ok(values),
        Err(values) => refuse!(Rank, "`{name}` gives {} values here, not {N}", Vec::len(&values);
            "unpack one for each dimension of the domain, then the value"),
    };
    unpack().unwrap_or_else(|error| std::array::from_fn(|_| Expr::or_error(Err(error.clone()))))
}
