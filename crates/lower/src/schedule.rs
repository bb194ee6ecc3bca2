//! How to compute, as plain data. Its expressions live in the program's arena, are `I32` (or
//! `Bool`), and use only parameters and shapes.
//!
//! The front end has applied wrappers and `rfactor`, and refused loops whose order or kind would
//! break a dependence. Lowering checks what depends on other functions: sites and extents.

use crate::algorithm::Loc;
use crate::trace::Trace;
use oxyhalide_ir::{ExprId, FuncId, HostId, Source};

#[derive(Clone, Debug, Default, Hash)]
pub struct Schedule {
    /// Indexed by `FuncId`.
    pub funcs: Vec<FuncSchedule>,
    /// Indexed by `LoopName`.
    pub loop_names: Vec<String>,
    pub trace: Option<Trace>,
}

/// The user's variable that names a loop. It is the same in every stage that uses that variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopName(pub u32);

#[derive(Clone, Debug, Default, Hash)]
pub struct FuncSchedule {
    /// `None` inlines the function or, if it has updates, computes it in each reader's innermost
    /// loop. Outputs and extern stages are then computed at the root.
    pub compute: Option<Site>,
    pub store: Option<Site>,
    pub hoist_storage: Option<Site>,
    /// One for each dimension, in the function's order.
    pub dims: Vec<DimSchedule>,
    /// The dimensions from innermost to outermost in memory.
    pub storage_order: Vec<usize>,
    pub memory: Memory,
    pub memoize: Option<Memoize>,
    /// `debug_to_file`: a call after each production, with its values (see `ExternStage`).
    pub dump: Option<(HostId, Loc)>,
    /// May be computed at the same time as neighbours that it neither reads nor is read by.
    pub asynchronous: bool,
    /// One for each of the function's stages.
    pub stages: Vec<StageSchedule>,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Site {
    /// `None` is the root.
    pub within: Option<LoopRef>,
    pub at: Loc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopRef {
    pub func: FuncId,
    /// `None` means every stage that has such a loop.
    pub stage: Option<usize>,
    /// `None` means outside the stage's outermost loop.
    pub name: Option<LoopName>,
}

#[derive(Clone, Debug, Default, Hash)]
pub struct DimSchedule {
    /// `bound` sets both, `bound_extent` the second.
    pub min: Option<ExprId>,
    pub extent: Option<ExprId>,
    /// `align_bounds`: the region starts at `remainder` modulo `modulus`, and its extent is a
    /// multiple of `modulus`. With no remainder only the extent is aligned.
    pub modulus: Option<ExprId>,
    pub remainder: Option<ExprId>,
    /// `align_storage`, `bound_storage` and `fold_storage`.
    pub storage_alignment: Option<ExprId>,
    pub storage_extent: Option<ExprId>,
    pub fold: Option<ExprId>,
    /// The last directive that set any of these.
    pub at: Loc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Memory {
    #[default]
    Auto,
    Heap,
    Stack,
    Register,
    GpuShared,
}

/// Keeps a function's values between calls, in a cache that the host owns.
///
/// Both calls get `key`, then each tuple element as a buffer (see `ExternStage`). `lookup` fills
/// the buffers and returns true if it has that key and region; `insert` copies them.
#[derive(Clone, Debug, Hash)]
pub struct Memoize {
    pub lookup: HostId,
    pub insert: HostId,
    /// Every parameter and shape that the values depend on.
    pub key: Vec<ExprId>,
}

/// An index into `StageSchedule::axes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AxisId(pub u32);

#[derive(Clone, Debug, Default, Hash)]
pub struct StageSchedule {
    /// Every axis the stage ever had, each consumed by at most one transform.
    pub axes: Vec<Axis>,
    /// In the order they were applied.
    pub transforms: Vec<Transform>,
    /// The axes that no transform consumed, innermost first.
    pub loops: Vec<Loop>,
    /// Parallel and vector loops of this update may touch the same point.
    pub atomic: bool,
    /// The `gpu_single_thread` that puts the whole stage on a device.
    pub single_thread: Option<Loc>,
    pub compute_with: Option<ComputeWith>,
    pub prefetches: Vec<Prefetch>,
    /// Tried in order; the rest of this schedule applies when none holds.
    pub specializations: Vec<Specialization>,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Axis {
    pub name: LoopName,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The function's dimension of this index, which is pure in this stage.
    Pure(usize),
    /// This variable of the definition's domain.
    Reduction(usize),
    /// Made by a transform.
    Derived,
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Transform {
    Split { old: AxisId, outer: AxisId, inner: AxisId, factor: ExprId, tail: Tail, at: Loc },
    Fuse { inner: AxisId, outer: AxisId, fused: AxisId },
}

/// What a split does when its factor does not divide the extent. Lowering guards instead wherever
/// the chosen way could change a result. The predicating and blending strategies are all `Guard`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tail {
    Auto,
    Guard,
    RoundUp,
    ShiftInwards,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Loop {
    pub axis: AxisId,
    pub kind: LoopKind,
    pub partition: Partition,
    /// The directive that set `kind`.
    pub at: Loc,
}

pub use oxyhalide_ir::{LoopKind, Partition};

/// Shares the loops of another stage, from the outermost to the one named. The two have as many
/// loops in that span, of the same kinds.
#[derive(Clone, Copy, Debug, Hash)]
pub struct ComputeWith {
    pub func: FuncId,
    pub stage: usize,
    pub name: LoopName,
    pub at: Loc,
}

/// In each iteration of `within`, fetches what will be read once `from` has gone `offset` further.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Prefetch {
    pub source: Source,
    pub within: AxisId,
    pub from: AxisId,
    pub offset: ExprId,
}

#[derive(Clone, Debug, Hash)]
pub struct Specialization {
    pub condition: ExprId,
    /// `Err` is a host call without arguments that fails the run.
    pub then: Result<StageSchedule, HostId>,
}

impl Schedule {
    pub fn func(&self, id: FuncId) -> &FuncSchedule {
        &self.funcs[id.index()]
    }

    pub fn loop_name(&self, name: LoopName) -> &str {
        &self.loop_names[name.0 as usize]
    }
}

impl AxisId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
