//! Why a buffer could not be made or reshaped.

use crate::{MAX_RANK, Type};
use std::ops::Range;

/// Why a buffer could not be made or reshaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum BufferError {
    /// More than [`MAX_RANK`] dimensions.
    #[error("a buffer cannot have {rank} dimensions: the limit is {MAX_RANK}")]
    TooManyDimensions { rank: usize },
    /// An extent below zero.
    #[error("dimension {dim} of a buffer cannot have the negative extent {extent}")]
    NegativeExtent { dim: usize, extent: i32 },
    /// Coordinates that leave `i32`.
    #[error("the coordinates in dimension {dim} of a buffer must fit an i32")]
    CoordinateOverflow { dim: usize },
    /// The system has too little memory.
    #[error("there is not enough memory for a buffer of {bytes} bytes")]
    OutOfMemory { bytes: u128 },
    /// A shape that does not match the data given.
    #[error("the buffer's shape spans {needed} elements, but the data has {given}")]
    WrongLength { needed: u128, given: usize },
    /// An element type other than the one expected.
    #[error("the buffer holds {found}, not {expected}")]
    WrongType { expected: Type, found: Type },
    /// A rank other than the one expected.
    #[error("expected {expected} dimensions, but found {found}")]
    WrongRank { expected: usize, found: usize },
    /// A dimension that the buffer does not have.
    #[error("a buffer of {rank} dimensions has no dimension {dim}")]
    NoSuchDimension { dim: usize, rank: usize },
    /// A list of dimensions that names one twice.
    #[error("dimension {dim} is listed twice")]
    RepeatedDimension { dim: usize },
    /// Coordinates that the buffer does not have.
    #[error("dimension {dim} of the buffer covers {covered:?}, which does not include {asked:?}")]
    OutOfRange { dim: usize, asked: Range<i64>, covered: Range<i32> },
    /// An address that is not a multiple of the element's size.
    #[error("the address of a buffer of {ty} must be a multiple of {}", ty.bytes())]
    Misaligned { ty: Type },
}
