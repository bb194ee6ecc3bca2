//! Sizes past which a pipeline is refused. Each is far above real use.

/// Operations in one definition after inlining.
pub const MAX_INLINED_OPERATIONS: usize = 100_000;
/// Operations in the copies that one unrolled loop makes.
pub const MAX_UNROLLED_OPERATIONS: usize = 100_000;
/// Lanes in one vector, nested vector loops taken together.
pub const MAX_LANES: i64 = 4096;
/// A split factor, fold or alignment.
pub const MAX_FACTOR: i64 = 1 << 30;
/// One function's storage.
pub const MAX_ALLOCATION_BYTES: i64 = 1 << 46;
