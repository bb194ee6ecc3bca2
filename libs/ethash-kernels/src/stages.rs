//! Collects the stages of a pipeline of many independent hashes, and schedules them. Shows one
//! schedule shared by several algorithms, and a prefetch whose address comes from data.

use crate::{in_rows, keccak};
use oxyhalide::prelude::*;

/// The hashes of a GPU's block, and its threads.
const BLOCK: i32 = 64;
/// The words of a GPU's widest load.
const LOAD_WORDS: i32 = 4;

pub(crate) struct Stages {
    /// Counts the hashes.
    pub n: Var,
    pub word: Var,
    pub walk: Option<Walk>,
    /// How many there are, where a call for only a few must be quick too.
    pub count: Option<Expr>,
    digests: Vec<Digest>,
    /// Functions of `n` alone that several stages read.
    kept: Vec<Func>,
}

pub(crate) struct Walk {
    pub mix: Func,
    /// A function of `n` and the step.
    pub keys: Func,
    pub side: Var,
    /// Words, then steps.
    pub domain: RDom,
    pub width: i32,
    pub table: ImageParam,
}

struct Digest {
    state: Func,
    words: Func,
    width: i32,
}

impl Stages {
    pub fn new() -> Stages {
        let [n, word] = vars(["n", "word"]);
        Stages { n, word, walk: None, count: None, digests: Vec::new(), kept: Vec::new() }
    }

    /// The Keccak digest of a message in lanes, as a function of `word` and `n`.
    pub fn digest(&mut self, name: &str, message: &[Expr], rate: usize) -> Func {
        let state = keccak::hash_each(&format!("{name}_state"), self.n, message, rate);
        let values = keccak::words(&state.values_at(self.n)[..(keccak::LANES - rate) / 2]);
        let width = values.len() as i32;
        let words = func(name, (self.word, self.n), mux(self.word, values));
        self.digests.push(Digest { state, words: words.clone(), width });
        words
    }

    /// A value that is computed once for each hash.
    pub fn keep(&mut self, name: &str, value: Expr) -> Expr {
        let kept = func(name, self.n, value);
        self.kept.push(kept.clone());
        kept.at(self.n)
    }

    /// Schedules an output that has `width` words for each hash.
    pub fn schedule_rows(&self, out: &Func, width: i32, target: &Target) {
        in_rows(out, width);
        out.vectorize(self.word);
        self.schedule(out, target);
    }

    pub fn schedule(&self, out: &Func, target: &Target) {
        if target.gpu().is_some() { self.schedule_gpu(out) } else { self.schedule_cpu(out, target) }
    }

    /// A thread takes a group of hashes. Keccak runs across them, a hash in each vector lane. The
    /// walk takes one step of each in turn, and so has a read in flight for every one.
    fn schedule_cpu(&self, out: &Func, target: &Target) {
        let (n, word, [group, burst, lane]) = (self.n, self.word, vars(["group", "burst", "lane"]));
        // Narrow vectors have too few registers, and no rotation.
        let lanes = Some(target.natural_vector_size(Type::U64)).filter(|&n| n >= 4).unwrap_or(1);
        // A burst takes its step before its next rows are fetched, or each fetch would wait for the
        // step just before it. Processors without AVX-512 keep fewer reads from memory in flight.
        let (group_size, burst_size) = match self.walk.as_ref().map(|walk| walk.width) {
            Some(crate::ITEM_WORDS) => (128, 16),
            _ if lanes >= 8 => (64, 16),
            _ => (24, 4),
        };
        out.split_with(n, group, n, group_size, TailStrategy::GuardWithIf).parallel(group);
        for kept in &self.kept {
            kept.compute_at(out, group);
        }
        for Digest { state, words, width } in &self.digests {
            words.compute_at(out, group).bound(word, 0, *width);
            words.split_with(n, n, lane, lanes, TailStrategy::RoundUp);
            words.reorder((lane, word, n)).vectorize(lane).unroll(word);
            state.compute_at(words, n).vectorize(n).update(0).vectorize(n);
        }
        let Some(Walk { mix, keys, side, domain, table, .. }) = &self.walk else { return };
        let in_bursts = |steps: Stage, size: i32| {
            steps.split_with(n, burst, n, size, TailStrategy::RoundUp).unroll(n);
            steps.reorder((domain.x(), n, burst, domain.y())).vectorize(domain.x());
            steps.prefetch(table, burst, domain.y(), 1);
        };
        keys.compute_at(out, group).vectorize_by(n, 8);
        mix.compute_at(out, group).vectorize(word).unroll(*side);
        match &self.count {
            Some(count) => in_bursts(mix.update(0).specialize(lt(count, burst_size)), 2),
            None => _ = mix.bound_extent(n, group_size),
        }
        in_bursts(mix.update(0), burst_size);
    }

    /// A block takes a group of hashes, and Keccak has a thread for each. In the walk, neighbouring
    /// threads share a row, so that it is one access to memory, and each serves several hashes.
    fn schedule_gpu(&self, out: &Func) {
        let (n, word, [group, part, turn]) = (self.n, self.word, vars(["group", "part", "turn"]));
        out.split_with(n, group, n, BLOCK, TailStrategy::GuardWithIf);
        out.gpu_blocks(group).gpu_threads(n);
        for kept in &self.kept {
            kept.compute_at(out, group).gpu_threads(n);
        }
        for Digest { state, words, width } in &self.digests {
            words.compute_at(out, group).bound(word, 0, *width).unroll(word).gpu_threads(n);
            state.compute_at(words, n);
        }
        if let Some(Walk { mix, side, domain, width, .. }) = &self.walk {
            // As one vector without a guard, a thread's loads are all in flight at once.
            mix.compute_at(out, group).bound_extent(n, BLOCK).unroll(*side);
            let (steps, [piece, place]) = (mix.update(0), vars(["piece", "place"]));
            mix.split(word, part, word, LOAD_WORDS).split(n, n, turn, width / LOAD_WORDS);
            mix.reorder((word, *side, turn, part, n)).vectorize(word).gpu_threads((part, n));
            steps.split(domain.x(), piece, place, LOAD_WORDS).split(n, n, turn, width / LOAD_WORDS);
            steps.reorder((place, turn, piece, n, domain.y())).vectorize(place).vectorize(turn);
            steps.gpu_threads((piece, n));
        }
    }
}
