//! Ethash and Etchash, the proof of work of Ethereum until the Merge and of Ethereum Classic.
//!
//! The hashing is oxyhalide pipelines that were compiled ahead of time, so running needs no LLVM.
//! It uses the threads that [`set_thread_count`] allows.
//!
//! ```
//! use oxyhalide_ethash::{Chain, Engine, Epoch, Hash, boundary};
//!
//! let (engine, epoch) = (Engine::new(), Epoch::of_block(Chain::Test, 1)?);
//! let (seal_hash, boundary) = (Hash([7; 32]), boundary(1000u32.into()));
//!
//! let dataset = engine.dataset(epoch)?;
//! let found = dataset.search(seal_hash, boundary, 0, u64::MAX).next().unwrap()?;
//! assert!(found.result <= boundary);
//! assert_eq!(engine.cache(epoch)?.hash(seal_hash, found.nonce)?, found);
//! # Ok::<(), oxyhalide_ethash::Error>(())
//! ```
#![warn(missing_docs)]

mod bench;
mod cache;
mod dataset;
mod engine;
mod epoch;
mod error;
mod files;
mod hash;
mod headers;
mod kernels;
mod mine;
mod node;
mod room;
mod verify;

pub use bench::Speeds;
pub use cache::Cache;
pub use dataset::Dataset;
pub use engine::{Engine, Event, Task};
pub use epoch::{Chain, Epoch};
pub use error::{Error, Result};
pub use ethnum::U256;
pub use hash::{Evaluation, Hash, boundary, parse_boundary, parse_nonce};
pub use headers::{Header, read_headers};
pub use mine::Report;
pub use node::Node;
pub use oxyhalide_runtime::device::{Backend, Device};
pub use oxyhalide_runtime::set_thread_count;
pub use verify::{Fault, Summary, Verdict, Verifier};
