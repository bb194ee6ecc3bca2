//! Sizes past which a pipeline is refused. Each is far above real use.

/// Dimensions of a function, an image or a reduction domain.
pub const MAX_RANK: usize = oxyhalide_runtime::MAX_RANK;
/// Operations on the longest path through one expression.
pub const MAX_EXPRESSION_DEPTH: usize = 10_000;
/// Operations in one definition after inlining.
pub const MAX_INLINED_OPERATIONS: usize = oxyhalide_lower::limits::MAX_INLINED_OPERATIONS;
/// Operations in the copies that one unrolled loop makes.
pub const MAX_UNROLLED_OPERATIONS: usize = oxyhalide_lower::limits::MAX_UNROLLED_OPERATIONS;
/// Lanes in one vector, nested vector loops taken together.
pub const MAX_LANES: i64 = oxyhalide_lower::limits::MAX_LANES;
/// A split factor, fold or alignment.
pub const MAX_FACTOR: i64 = oxyhalide_lower::limits::MAX_FACTOR;
/// Bytes in one function's storage.
pub const MAX_ALLOCATION_BYTES: i64 = oxyhalide_lower::limits::MAX_ALLOCATION_BYTES;
/// Bytes in a saved pipeline.
pub const MAX_SAVED_BYTES: usize = 1 << 30;
/// Bytes in a saved schedule.
pub const MAX_SCHEDULE_BYTES: usize = 8 << 20;
/// Steps in a saved pipeline: about two for each operation or directive.
pub const MAX_SAVED_STEPS: usize = 4_000_000;
/// Operations that loading a pipeline visits. One that several definitions share counts for each.
pub const MAX_SAVED_WORK: usize = 20_000_000;
