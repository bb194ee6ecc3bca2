//! Turns plans into kernels, and runs them.

mod arrange;
mod cache;
mod define;
mod grain;
mod launch;
pub(crate) mod product;
mod rows;
mod schedule;

use super::layout::Layout;
use super::memory::Memory;
use super::op::Fold;
use super::plan::{StepId, Steps};
use smallvec::SmallVec;

pub(crate) use arrange::crosses_rows;
pub(crate) use launch::run;

/// A row this long is reduced in [`PARTIALS`] interleaved parts, and a shorter one in order. So the
/// order depends on the length alone: not on the layout, the threads, the device, or what is fused.
pub(crate) const LONG_ROW: usize = 64;
const PARTIALS: i32 = 16;

/// What a kernel does with a plan's results.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Body {
    /// Stores the one result at each point.
    Map,
    /// Stores each result, which is a reduction, once for each row.
    Fold,
    /// Stores the running total of the one result along each row.
    Scan(Fold),
}

/// Where a result goes. The layout has the plan's shape.
pub(crate) struct Destination<'a> {
    pub memory: &'a Memory,
    pub layout: &'a Layout,
}

/// How a kernel's loops go through its first two dimensions. Rows lie along dimension 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Order {
    /// Vectors lie along dimension 0.
    Along,
    /// As `Along`, in tiles, since some sources are dense along dimension 1.
    Tiled,
    /// Vectors lie along dimension 1.
    Across,
    /// As `Across`, for rows that are not long.
    AcrossShort,
}

impl Order {
    fn is_across(self) -> bool {
        matches!(self, Order::Across | Order::AcrossShort)
    }
}

/// How far a step along a dimension moves in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pace {
    Still,
    Unit,
    Any,
}

/// All that a plan's kernel depends on: no length, address or constant.
#[derive(PartialEq, Eq, Hash)]
struct Structure {
    body: Body,
    order: Order,
    rank: usize,
    steps: Steps,
    results: SmallVec<[StepId; 2]>,
    /// Along dimensions 0 and 1, for each source and then the destinations.
    paces: SmallVec<[[Pace; 2]; 8]>,
}
