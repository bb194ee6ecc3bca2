//! Searches for number fields of degree 10 with a quadratic subfield, as GetDecics does.
//!
//! A [`Plan`] cuts a complete search into work units. A [`Search`] runs one [`Unit`], and [`merge`]
//! lists each field of the results once. The kernels are compiled ahead of time, so a program that
//! uses this crate needs no LLVM.
//!
//! ```no_run
//! use oxyhalide_fields::{Search, Unit, merge};
//! use std::ops::ControlFlow;
//!
//! let unit = Unit::read("unit.dat")?;
//! Search::new(&unit, "unit.out").run(|_| ControlFlow::Continue(()))?;
//! for field in merge(&["unit.out"], None)?.fields {
//!     println!("{} has discriminant {}", field.polynomial, field.discriminant);
//! }
//! # Ok::<(), oxyhalide_fields::Error>(())
//! ```
#![warn(missing_docs)]

mod enumeration;
mod error;
mod estimate;
mod exact;
mod ideal;
mod merge;
mod plan;
mod primes;
mod quadratic;
mod result;
mod search;
mod sieve;
#[cfg(test)]
mod testing;
mod text;
mod unit;

mod kernels {
    oxyhalide_runtime::include_kernels!("kernels");
    include!(concat!(env!("OUT_DIR"), "/layout.rs"));

    pub mod gpu {
        oxyhalide_runtime::include_kernels!("gpu_kernels");
    }
}

pub use error::{Error, Result};
pub use merge::{Field, Gap, GapKind, Merged, Scope, merge};
pub use plan::{Estimate, Plan};
pub use result::Counts;
pub use search::{Outcome, Progress, Search};
pub use unit::Unit;
