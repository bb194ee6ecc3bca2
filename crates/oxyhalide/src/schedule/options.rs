//! The choices that directives take.

/// What a split does when its factor does not divide the extent.
///
/// None of them changes a result or touches memory outside the caller's buffers: where the chosen
/// one could, the compiler guards instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TailStrategy {
    /// The compiler chooses.
    #[default]
    Auto,
    /// Computes past the end, up to a multiple of the factor.
    RoundUp,
    /// Skips the points past the end. Vectors are masked.
    GuardWithIf,
    /// Moves the last block back so that it ends at the end, computing some points twice.
    ShiftInwards,
    /// The same as `GuardWithIf`.
    Predicate,
    /// The same as `GuardWithIf`.
    PredicateLoads,
    /// The same as `GuardWithIf`.
    PredicateStores,
    /// The same as `GuardWithIf`.
    ShiftInwardsAndBlend,
    /// The same as `GuardWithIf`.
    RoundUpAndBlend,
}

/// Whether a loop gets a second copy of its body for the iterations away from any boundary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Partition {
    /// The compiler chooses.
    #[default]
    Auto,
    /// One copy only, which is less code.
    Never,
    /// Wherever there is a boundary test to remove.
    Always,
}

/// Where a function's values are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryType {
    /// Registers or the stack if the size has a small constant bound, and else the heap. In a
    /// GPU's block, registers or shared memory if the size has a constant bound.
    #[default]
    Auto,
    /// Scratch memory from the heap or, within a GPU's loops, from the device's main memory.
    Heap,
    /// The same as `Auto`, which uses the stack wherever it is sure to have room.
    Stack,
    /// The same as `Auto`, which uses registers when every access is at a constant place.
    Register,
    /// Within a GPU's block loops, the memory that a block shares, also where `Auto` would choose
    /// registers or the device's main memory. Elsewhere the same as `Auto`.
    GpuShared,
}
