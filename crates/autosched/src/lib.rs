//! Internal to oxyhalide and not stable: chooses a schedule for an algorithm, both plain data.
//!
//! `model` estimates regions and work, and settles what is inlined. `cpu` then searches for the
//! loops and sites that cost least, and `gpu` applies rules. Every number here is an estimate that
//! only steers choices: what is legal follows from the calls as they are written.

mod cpu;
mod factor;
mod gpu;
mod model;
pub mod print;
mod problem;
pub mod script;
mod variation;
mod writer;

pub use problem::{FuncFacts, ImageFacts, Order, Problem, Processor, StageFacts};
pub use variation::Variation;

use model::Graph;
use script::Step;

/// What to do to a pipeline next.
pub enum Advice {
    /// These steps add functions for the sake of reductions. Apply them, and ask again.
    Factor(Vec<Step>),
    Schedule(Vec<Step>),
}

/// Needs a deep stack. The same arguments give the same advice.
pub fn advise(problem: &Problem, variation: &Variation) -> Advice {
    let mut graph = Graph::new(problem, variation);
    match problem.may_factor.then(|| factor::steps(&graph)).filter(|steps| !steps.is_empty()) {
        Some(steps) => Advice::Factor(steps),
        None if problem.is_for_gpu => Advice::Schedule(gpu::schedule(&graph)),
        None => Advice::Schedule(cpu::schedule(&mut graph)),
    }
}
