//! What lowering refuses, and what the code that it makes checks as it runs.

use crate::algorithm::Loc;
use oxyhalide_ir::{FuncId, Source};

/// A mistake in the user's algorithm or schedule. The front end puts the location before it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}\nhelp: {help}")]
pub struct LowerError {
    pub at: Loc,
    pub kind: LowerErrorKind,
    pub message: String,
    pub help: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LowerErrorKind {
    /// An access whose coordinate has no bounds.
    Unbounded,
    Schedule,
    Limit,
}

/// A failure at run time. Generated code reports its index in `Lowered::checks`, with the `i64`
/// values listed in brackets. Images are counted as in `Program::images`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Check {
    /// `[1 if it is too large]`: a parameter is outside its limits.
    ParamRange { param: usize },
    /// `[given, required]`.
    Shape { image: usize, dim: usize, field: ShapeField },
    /// `[value]`: a coordinate that this function computes would leave `i32`.
    CoordinateOverflow { func: FuncId },
    /// `[needed min, needed max, bound min, bound max]`.
    BoundTooSmall { func: FuncId, dim: usize },
    /// `[needed extent, bound]`.
    StorageTooSmall { func: FuncId, dim: usize },
    /// `[needed extent, fold]`.
    FoldTooSmall { func: FuncId, dim: usize },
    /// `[value]`: a split factor or an alignment is not in `1..=MAX_FACTOR`.
    BadFactor { func: FuncId, at: Loc },
    /// `[bytes]`, saturated: storage is past `MAX_ALLOCATION_BYTES`, or the system has none.
    Allocation { source: Source },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum ShapeField {
    Min,
    Extent,
    Stride,
}
