//! Not a stable interface: the logic of `oxy list`, `run`, `tune`, `explain` and `compile`.
//!
//! It knows the bundled pipelines by name, checks their settings and inputs, and runs them on
//! `.npy` files and photographs.

mod batch;
mod compile;
pub mod devices;
pub mod doctor;
mod entries;
mod entry;
mod error;
mod explain;
mod files;
mod filters;
mod kernel;
mod naming;
mod npy;
mod passes;
mod photos;
mod run;
mod sample;
mod settings;
mod tune;

pub use batch::Batch;
pub use compile::{library, write_device_code};
pub use entries::{ENTRIES, find};
pub use entry::{Built, Entry, Input};
pub use error::{Error, Result, shown};
pub use explain::{animate, explain};
pub use files::stop_writing;
pub use filters::{FILTERS, Filter};
pub use kernel::{Execution, Times};
pub use naming::Job;
pub use run::{Report, Request, run};
pub use settings::{Setting, Settings};
pub use tune::{Tuned, tune};

/// Runs the README's Rust example.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
