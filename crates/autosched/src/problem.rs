//! What the scheduler is told.

use crate::script::Name;
use oxyhalide_ir::VarId;
use oxyhalide_lower::Machine;
use oxyhalide_lower::algorithm::Program;
use oxyhalide_lower::schedule::Schedule;
use rustc_hash::FxHashMap;

pub struct Problem<'a> {
    pub program: &'a Program,
    /// The schedule so far, for its bounds and for the loops that its sites name.
    pub schedule: &'a Schedule,
    /// Indexed by `FuncId`.
    pub funcs: Vec<FuncFacts>,
    /// Indexed by `InputId`.
    pub inputs: Vec<ImageFacts>,
    /// The label of the next function that a step makes.
    pub next_label: usize,
    /// The usual values of parameters and shapes, where they are known.
    pub typical: FxHashMap<VarId, f64>,
    pub processor: Processor,
    pub is_for_gpu: bool,
    pub may_factor: bool,
}

pub struct FuncFacts {
    /// What steps call it.
    pub label: usize,
    /// The user has scheduled it.
    pub is_scheduled: bool,
    /// Wrappers or clones of it exist, or it is one, so that more might clash with those.
    pub has_stand_ins: bool,
    pub vars: Vec<Name>,
    pub stages: Vec<StageFacts>,
}

pub struct ImageFacts {
    pub label: usize,
    pub has_stand_ins: bool,
}

pub struct StageFacts {
    /// The loop over each variable of the domain.
    pub domain: Vec<(Name, Order)>,
    /// The loops as they now stand, innermost first. The domain's count on from the function's rank.
    pub nesting: Vec<usize>,
    /// It folds values in, and every order gives the same bits.
    pub is_exact_fold: bool,
}

/// What a loop's iterations owe each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Free,
    /// The loop keeps its place, but its iterations may run together.
    InStep,
    Serial,
}

#[derive(Clone, Copy, Debug)]
pub struct Processor {
    pub machine: Machine,
    pub vector_registers: u32,
    pub cores: u32,
    /// In bytes, from the smallest. The last is shared by the cores.
    pub caches: [u64; 3],
}
