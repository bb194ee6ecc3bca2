//! Internal to oxyhalide and not stable: turns an algorithm and a schedule, both plain data, into
//! a loop nest.

pub mod algorithm;
mod error;
pub mod limits;
mod lowered;
pub mod schedule;

pub use error::{Check, LowerError, LowerErrorKind, ShapeField};
pub use lowered::{Lowered, Machine};

use algorithm::Program;
use schedule::Schedule;

/// Lowers a well-typed program. Needs a deep stack: passes recurse over expressions.
pub fn lower(
    _program: &Program,
    _schedule: &Schedule,
    _machine: &Machine,
) -> Result<Lowered, LowerError> {
    todo!()
}
