//! The regions that an algorithm needs, for a front end that builds on them.

use crate::algorithm::Program;
use crate::context::Context;
use crate::region::StageId;
use crate::schedule::Schedule;
use crate::{LowerError, needed, prepare};
use oxyhalide_ir::{ExprId, FuncId, Ir, VarId};
use rustc_hash::FxHashMap;

pub struct StageRegions {
    pub ir: Ir,
    /// The variables that the regions use, with their slots in the argument table.
    pub arguments: Vec<(VarId, u32)>,
    /// By function and stage: the min and extent of the points that must be right after it. Both
    /// are 0 in a call that does not need the stage.
    pub regions: FxHashMap<(FuncId, usize), Vec<(ExprId, ExprId)>>,
}

/// Of the schedule, only which functions are inlined matters. Needs a deep stack.
pub fn stage_regions(program: &Program, schedule: &Schedule) -> Result<StageRegions, LowerError> {
    let cx = &mut Context::new(program, schedule);
    let plan = prepare::convert(cx)?;
    let mut stages: Vec<_> = needed::analyse(cx, &plan)?.stages.into_iter().collect();
    stages.sort_by_key(|(id, _)| *id);
    cx.refuse_overflow()?;
    let (mut ir, mut regions) = (std::mem::take(&mut cx.ir), FxHashMap::default());
    let zero = ir.index(0);
    for (StageId { func, index }, demand) in stages {
        let dims = demand.region.iter().map(|dim| {
            let extent = dim.extent(&mut ir);
            (ir.select(demand.when, dim.lo, zero), ir.select(demand.when, extent, zero))
        });
        regions.insert((func, index), dims.collect());
    }
    Ok(StageRegions { ir, arguments: plan.arguments.slots, regions })
}
