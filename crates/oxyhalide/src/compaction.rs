//! Packs the points of a domain that pass a test into a list.

use crate::error::refuse;
use crate::expr::{typing, walk};
use crate::rdom::{self, Conditions};
use crate::{Expr, Func, List, RDom, Result, Type, Var, clamp, gt, lt, max};

/// The values at the points of a domain that pass a test, in the domain's order.
///
/// Any pure variables that the test and the values use become further dimensions of each function,
/// in order of appearance, with a list for each of their values.
///
/// ```
/// use oxyhalide::prelude::*;
///
/// let r = RDom::new("r", [(0, 1000)]);
/// let squares = Compaction::new("squares", &r, eq(r.x() * r.x() % 100, 1), r.x(), 16);
/// let pipeline = Pipeline::new([squares.items(), squares.count()]);
/// assert!(pipeline.funcs().is_ok());
/// ```
#[derive(Clone, Debug)]
pub struct Compaction {
    kept: Func,
    items: Func,
    count: Func,
}

impl Compaction {
    /// Appends `values` at each point of `domain` where `keep` holds, until there are `capacity`
    /// items. The values are evaluated only for the items that fit.
    #[track_caller]
    pub fn new(
        name: &str,
        domain: &RDom,
        keep: impl Into<Expr>,
        values: impl List<Expr>,
        capacity: impl Into<Expr>,
    ) -> Compaction {
        let (kept, count) =
            (Func::new(&format!("{name}_kept")), Func::new(&format!("{name}_count")));
        let compaction = Compaction { kept, items: Func::new(name), count };
        let define = || compaction.define(domain, keep.into(), values.into_vec(), capacity.into());
        compaction.items.data.error.run(define);
        for func in [&compaction.kept, &compaction.count] {
            func.data.error.run(|| compaction.items.data.error.check());
        }
        compaction
    }

    /// The list, from coordinate 0. Past the count or the capacity it is zero.
    pub fn items(&self) -> &Func {
        &self.items
    }

    /// The number of points that passed, as an `i32`. If that is more than the capacity, the list
    /// has only the first of them.
    pub fn count(&self) -> &Func {
        &self.count
    }

    /// Whether each point passed. Its update evaluates the test, and is the stage to make parallel
    /// or to vectorize.
    pub fn kept(&self) -> &Func {
        &self.kept
    }

    fn define(&self, domain: &RDom, keep: Expr, values: Vec<Expr>, capacity: Expr) -> Result<()> {
        let name = self.items.name();
        let keep = typing::exactly(&format!("the test of `{name}`"), Type::Bool, keep)?;
        let capacity = typing::uniform_coordinate(&format!("the capacity of `{name}`"), capacity)?;
        let values = values.into_iter().map(|v| v.typed().checked()).collect::<Result<Vec<_>>>()?;
        if let Some(other) = rdom::domains(&values).iter().find(|used| *used != domain) {
            refuse!(Definition, "the values of `{name}` use `{}`, but its domain is `{}`",
                other.name(), domain.name(); "make one domain with the dimensions of both");
        }
        let Conditions { predicate, stop } = domain.conditions()?;
        let batch =
            walk::free_vars([&keep].into_iter().chain(&values).chain(&predicate).chain(&stop));
        let with_batch =
            |first: Vec<Expr>| [first, batch.iter().map(Expr::from).collect()].concat();
        let fresh = |count| (0..count).map(|_| Var::fresh()).chain(batch.clone()).collect();

        let point = with_batch(domain.vars().into_iter().map(Expr::from).collect());
        self.kept.try_define(fresh(domain.rank()), vec![false.into()])?;
        self.kept.try_update(point.clone(), vec![keep], Some(domain))?;

        // `before(n)` counts the points that passed among the first `n`.
        let (mut place, mut total) = (Expr::from(0), Expr::from(1));
        for var in domain.vars() {
            place += (&var - var.min()) * &total;
            total *= max(var.extent(), 0);
        }
        let before = Func::new(&format!("{name}_before"));
        let (every_point, next) = (domain.unconditional(), with_batch(vec![&place + 1]));
        before.try_define(fresh(1), vec![0.into()])?;
        let so_far = before.at(with_batch(vec![place])) + crate::i32(self.kept.at(point));
        before.try_update(next.clone(), vec![so_far], Some(&every_point))?;
        self.count.try_define(batch.clone(), vec![before.at(with_batch(vec![total]))])?;

        let slot = before.at(with_batch(vec![&next[0] - 1]));
        let appending = every_point.with_own_conditions();
        appending.only_if(gt(before.at(next), &slot) & lt(&slot, &capacity));
        self.items.try_define(fresh(1), values.iter().map(|v| Expr::int(v.ty(), 0)).collect())?;
        let slot = with_batch(vec![clamp(slot, 0, capacity - 1)]);
        self.items.try_update(slot, values, Some(&appending))?;
        for func in [&self.kept, &before, &self.items] {
            func.compute_root();
        }
        Ok(())
    }
}
