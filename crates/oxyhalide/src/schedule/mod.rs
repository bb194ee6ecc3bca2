//! Schedules: how functions are computed. Each directive is checked at the call that makes it.

mod associativity;
mod dependence;
mod directives;
mod level;
mod loops;
mod options;
mod rfactor;
mod stage;
mod storage;
mod unsplit;

pub(crate) use associativity::Fold;
pub use level::LoopLevel;
pub(crate) use level::Place;
pub(crate) use loops::{StagePlan, Transform};
pub use options::{MemoryType, Partition, TailStrategy};
pub use stage::Stage;

use crate::func::Definition;
use crate::trace::Watch;
use crate::{Expr, Location, Var};

/// A function's schedule, with the meaning of `oxyhalide_lower::schedule::FuncSchedule`.
#[derive(Clone, Default)]
pub(crate) struct FuncPlan {
    pub compute: Option<(LoopLevel, Location)>,
    pub store: Option<(LoopLevel, Location)>,
    pub hoist_storage: Option<(LoopLevel, Location)>,
    pub dims: Vec<DimPlan>,
    pub storage_order: Vec<usize>,
    pub memory: MemoryType,
    pub memoize: Option<Location>,
    pub asynchronous: bool,
    pub watch: Watch,
    pub stages: Vec<StagePlan>,
}

#[derive(Clone, Default)]
pub(crate) struct DimPlan {
    pub min: Option<Expr>,
    pub extent: Option<Expr>,
    pub modulus: Option<Expr>,
    pub remainder: Option<Expr>,
    pub storage_alignment: Option<Expr>,
    pub storage_extent: Option<Expr>,
    pub fold: Option<Expr>,
    pub at: Option<Location>,
}

impl FuncPlan {
    pub fn define(&mut self, vars: &[Var], pure: &Definition) {
        self.dims = vec![DimPlan::default(); vars.len()];
        self.storage_order = (0..vars.len()).collect();
        self.stages = vec![StagePlan::new(vars, pure)];
    }
}
