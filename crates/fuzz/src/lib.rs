//! Checks that no schedule changes a result, on random pipelines.
//!
//! A [`Case`] is a short program: an algorithm, a schedule and some calls. [`generate`] makes one
//! from a seed. A [`Worker`] process compiles and runs it between guard pages, and compares bits
//! with what the evaluator gives for the algorithm alone. [`shrink`] cuts a failure down, and a
//! [`Campaign`] does all this for a range of seeds.
#![warn(missing_docs)]

mod buffers;
mod build;
mod campaign;
mod case;
mod check;
mod generate;
mod parse;
mod place;
#[cfg(test)]
mod saved;
mod shrink;
mod term;
mod traced;
mod worker;

pub use campaign::{Campaign, Failure, Tally};
pub use case::Case;
pub use check::Verdict;
pub use generate::{generate, generate_for};
pub use place::Place;
pub use shrink::shrink;
pub use worker::{Worker, serve};

/// Why a case is malformed.
pub type Malformed = Box<dyn std::error::Error + Send + Sync>;
type Result<T> = std::result::Result<T, Malformed>;
