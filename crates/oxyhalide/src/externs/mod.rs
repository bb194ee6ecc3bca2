//! Calls from a pipeline into the embedding program.

mod call;
mod stage;

pub use call::{ExternFn, TypedFn};
pub use stage::{ExternCall, ExternStage};
pub(crate) use stage::{ExternDefinition, StageCallback};

/// Any error of the embedding program. It fails the run, with [`ErrorKind::Extern`](crate::ErrorKind).
pub type ExternError = Box<dyn std::error::Error + Send + Sync>;
