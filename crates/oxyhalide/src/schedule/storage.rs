//! The directives that say where a whole function is computed, over what, and how it is stored.

use super::{DimPlan, FuncPlan};
use crate::error::{listed, refuse};
use crate::expr::typing::uniform_coordinate;
use crate::limits::MAX_FACTOR;
use crate::{Expr, Func, List, Location, LoopLevel, LoopVar, MemoryType, Region, Result, Var};

/// A value that lowering needs in `1..=MAX_FACTOR`. Entry checks those that are not constant.
pub(super) fn factor(what: &str, value: Expr) -> Result<Expr> {
    let value = uniform_coordinate(what, value)?;
    if let Some(number) = value.as_int().filter(|n| !(1..=MAX_FACTOR.into()).contains(n)) {
        refuse!(Schedule, "{what} cannot be {number}"; "use one from 1 to {MAX_FACTOR}");
    }
    Ok(value)
}

fn extent(what: &str, value: impl Into<Expr>) -> Result<Expr> {
    let value = uniform_coordinate(what, value)?;
    if let Some(number) = value.as_int().filter(|&number| number < 0) {
        refuse!(Schedule, "{what} cannot be {number}"; "give the number of coordinates");
    }
    Ok(value)
}

impl Func {
    /// Computes all that is needed of the function before any of its readers.
    #[track_caller]
    pub fn compute_root(&self) -> &Self {
        self.compute_at_level(&LoopLevel::root())
    }

    /// Computes, in each iteration of `consumer`'s loop over `var`, what that iteration needs.
    #[track_caller]
    pub fn compute_at(&self, consumer: &Func, var: impl Into<LoopVar>) -> &Self {
        self.compute_at_level(&LoopLevel::new(consumer, var))
    }

    /// Computes each value where it is used, which is the default.
    #[track_caller]
    pub fn compute_inline(&self) -> &Self {
        self.compute_at_level(&LoopLevel::inlined())
    }

    /// Computes the function at this level.
    #[track_caller]
    pub fn compute_at_level(&self, level: &LoopLevel) -> &Self {
        self.set_level(|plan| &mut plan.compute, level)
    }

    /// Keeps the values outside every loop, so that later iterations reuse earlier ones.
    #[track_caller]
    pub fn store_root(&self) -> &Self {
        self.store_at_level(&LoopLevel::root())
    }

    /// Keeps the values for one iteration of `consumer`'s loop over `var`. Serial loops between
    /// that and where the function is computed slide over it, computing only what is new.
    #[track_caller]
    pub fn store_at(&self, consumer: &Func, var: impl Into<LoopVar>) -> &Self {
        self.store_at_level(&LoopLevel::new(consumer, var))
    }

    /// Keeps the values at this level.
    #[track_caller]
    pub fn store_at_level(&self, level: &LoopLevel) -> &Self {
        self.set_level(|plan| &mut plan.store, level)
    }

    /// Allocates the storage once, outside every loop, without keeping values any longer.
    #[track_caller]
    pub fn hoist_storage_root(&self) -> &Self {
        self.hoist_storage_level(&LoopLevel::root())
    }

    /// Allocates the storage in `consumer`'s loop over `var`, without keeping values any longer.
    #[track_caller]
    pub fn hoist_storage(&self, consumer: &Func, var: impl Into<LoopVar>) -> &Self {
        self.hoist_storage_level(&LoopLevel::new(consumer, var))
    }

    /// Allocates the storage at this level.
    #[track_caller]
    pub fn hoist_storage_level(&self, level: &LoopLevel) -> &Self {
        self.set_level(|plan| &mut plan.hoist_storage, level)
    }

    /// Chooses the kind of memory that holds the values.
    pub fn store_in(&self, memory: MemoryType) -> &Self {
        self.state().plan.memory = memory;
        self
    }

    /// Keeps the values between calls, in a cache of limited size. They are keyed by the parameters
    /// that they depend on; what they read from input images needs a
    /// [`memoize_tag`](crate::memoize_tag). The function is then computed at the root by default.
    #[track_caller]
    pub fn memoize(&self) -> &Self {
        self.state().plan.memoize = Some(Location::caller());
        self
    }

    /// Lets the function be computed at the same time as neighbours that it neither reads nor is
    /// read by.
    pub fn async_(&self) -> &Self {
        self.state().plan.asynchronous = true;
        self
    }

    /// Computes exactly this range of `var`. A call that needs more is refused.
    #[track_caller]
    pub fn bound(&self, var: Var, min: impl Into<Expr>, extent: impl Into<Expr>) -> &Self {
        let (min, size) = (min.into(), extent.into());
        self.edit_dim(var, |dim| {
            dim.min = Some(uniform_coordinate("the min of `bound`", min)?);
            dim.extent = Some(self::extent("the extent of `bound`", size)?);
            Ok(())
        })
    }

    /// Computes exactly this many values of `var`, from the least one needed.
    #[track_caller]
    pub fn bound_extent(&self, var: Var, extent: impl Into<Expr>) -> &Self {
        let size = extent.into();
        self.edit_dim(var, |dim| {
            dim.extent = Some(self::extent("the extent of `bound_extent`", size)?);
            Ok(())
        })
    }

    /// Widens the range of `var` to start at `remainder` modulo `modulus`, and to have an extent
    /// that is a multiple of `modulus`.
    #[track_caller]
    pub fn align_bounds(
        &self,
        var: Var,
        modulus: impl Into<Expr>,
        remainder: impl Into<Expr>,
    ) -> &Self {
        let (modulus, remainder) = (modulus.into(), remainder.into());
        self.edit_dim(var, |dim| {
            let modulus = factor("the modulus of `align_bounds`", modulus)?;
            let remainder = uniform_coordinate("the remainder of `align_bounds`", remainder)?;
            (dim.remainder, dim.modulus) = (Some(remainder % &modulus), Some(modulus));
            Ok(())
        })
    }

    /// Widens the range of `var` to have an extent that is a multiple of `modulus`.
    #[track_caller]
    pub fn align_extent(&self, var: Var, modulus: impl Into<Expr>) -> &Self {
        let modulus = modulus.into();
        self.edit_dim(var, |dim| {
            dim.modulus = Some(factor("the modulus of `align_extent`", modulus)?);
            dim.remainder = None;
            Ok(())
        })
    }

    /// Pads the storage along `var` to a multiple of `alignment` elements.
    #[track_caller]
    pub fn align_storage(&self, var: Var, alignment: impl Into<Expr>) -> &Self {
        let alignment = alignment.into();
        self.edit_dim(var, |dim| {
            dim.storage_alignment = Some(factor("the alignment of `align_storage`", alignment)?);
            Ok(())
        })
    }

    /// Allocates exactly this extent along `var`. A call that needs more is refused.
    #[track_caller]
    pub fn bound_storage(&self, var: Var, extent: impl Into<Expr>) -> &Self {
        let size = extent.into();
        self.edit_dim(var, |dim| {
            dim.storage_extent = Some(self::extent("the extent of `bound_storage`", size)?);
            Ok(())
        })
    }

    /// Stores `var` modulo `extent`, in a ring. An extent that is too small is refused or, where
    /// the compiler knows a small one that is enough, raised to that.
    #[track_caller]
    pub fn fold_storage(&self, var: Var, extent: impl Into<Expr>) -> &Self {
        let size = extent.into();
        self.edit_dim(var, |dim| {
            dim.fold = Some(factor("the extent of `fold_storage`", size)?);
            Ok(())
        })
    }

    /// Lays the named dimensions out in this order in memory, innermost first. The others stay
    /// where they are.
    #[track_caller]
    pub fn reorder_storage(&self, vars: impl List<Var>) -> &Self {
        self.data.error.run(|| {
            let mut dims = Vec::new();
            for var in vars.into_vec() {
                let dim = self.dim_of(var)?;
                if dims.contains(&dim) {
                    refuse!(Schedule, "`reorder_storage` names `{var}` twice";
                        "name each dimension once");
                }
                dims.push(dim);
            }
            let order = &mut self.state().plan.storage_order;
            let places = order.iter_mut().filter(|dim| dims.contains(dim));
            places.zip(&dims).for_each(|(place, dim)| *place = *dim);
            Ok(())
        });
        self
    }

    /// Gives the autoscheduler a typical range of `var`, when this function is an output.
    #[track_caller]
    pub fn set_estimate(&self, var: Var, min: impl Into<Expr>, extent: impl Into<Expr>) -> &Self {
        let (min, extent) = (min.into(), extent.into());
        self.data.error.run(|| {
            let dim = self.dim_of(var)?;
            let (min, extent) = crate::shape::estimate(self.name(), min, extent)?;
            for buffer in self.output_buffers() {
                buffer.dim(dim).set_estimate(min, extent);
            }
            Ok(())
        });
        self
    }

    /// As [`Func::set_estimate`], with a `(min, extent)` for each dimension.
    #[track_caller]
    pub fn set_estimates(&self, region: impl Region) -> &Self {
        let region = region.into_pairs();
        for buffer in self.output_buffers() {
            buffer.set_estimates(&region);
        }
        self
    }

    #[track_caller]
    fn set_level(
        &self,
        field: fn(&mut FuncPlan) -> &mut Option<(LoopLevel, Location)>,
        level: &LoopLevel,
    ) -> &Self {
        *field(&mut self.state().plan) = Some((level.clone(), Location::caller()));
        self
    }

    fn dim_of(&self, var: Var) -> Result<usize> {
        self.check_defined()?;
        let Some(dim) = self.vars().iter().position(|&own| own == var) else {
            refuse!(Schedule, "`{var}` is not a dimension of `{}`", self.name();
                "its dimensions are {}", listed(self.vars()));
        };
        Ok(dim)
    }

    #[track_caller]
    fn edit_dim(&self, var: Var, edit: impl FnOnce(&mut DimPlan) -> Result<()>) -> &Self {
        self.data.error.run(|| {
            let dim = self.dim_of(var)?;
            let plan = &mut self.state().plan.dims[dim];
            let mut draft = DimPlan { at: Some(Location::caller()), ..plan.clone() };
            edit(&mut draft)?;
            *plan = draft;
            Ok(())
        });
        self
    }
}
