//! Hashimoto, from a stored dataset (full) or from the cache (light).
//!
//! A light step needs dataset items that the step before chose, and functions cannot need each
//! other in a circle. So its caller runs the 64 steps, between a start and a finish. They
//! hold a mix as two rows of 16 words, one for each item of a page.

use crate::items::item;
use crate::keccak::{RATE_256, RATE_512, lanes};
use crate::stages::Stages;
use crate::walk::{fnv, key, row};
use crate::{ITEM_WORDS, PAGE_WORDS, rows};
use oxyhalide::build::Function;
use oxyhalide::prelude::*;

const STEPS: i32 = 64;
const HASH_WORDS: i32 = 8;
const SEAL_LANES: i32 = 4;

struct Outcome {
    mix_hash: Vec<Expr>,
    /// A function of `word` and `n`.
    result: Func,
}

impl Outcome {
    fn new(stages: &mut Stages, start: impl Fn(i32) -> Expr, mix: impl Fn(i32) -> Expr) -> Outcome {
        let fold = |word| (1..4).fold(mix(4 * word), |sum, next| fnv(sum, mix(4 * word + next)));
        let mix_hash: Vec<Expr> = (0..HASH_WORDS).map(fold).collect();
        let result = stages.digest("result", &[lanes(8, start), lanes(4, fold)].concat(), RATE_256);
        Outcome { mix_hash, result }
    }

    fn evaluations(self, stages: &Stages, target: &Target) -> Func {
        let (word, n) = (stages.word, stages.n);
        let result = (0..HASH_WORDS).map(|word| self.result.at((word, n)));
        let words: Vec<Expr> = self.mix_hash.into_iter().chain(result).collect();
        let out = func("evaluations", (word, n), mux(word, words));
        stages.schedule_rows(&out, 2 * HASH_WORDS, target);
        out.unroll(word);
        out
    }
}

fn full_inputs() -> (ImageParam, ImageParam) {
    (rows("dataset", Type::U32, PAGE_WORDS), ImageParam::new("seal_hash", Type::U64, 1))
}

fn full(stages: &mut Stages, dataset: &ImageParam, seal_hash: &ImageParam, nonce: Expr) -> Outcome {
    let (word, n) = (stages.word, stages.n);
    let message: Vec<Expr> =
        (0..SEAL_LANES).map(|lane| seal_hash.at(lane)).chain([nonce]).collect();
    let start = stages.digest("start", &message, RATE_512);
    let twice = start.at((word % ITEM_WORDS, n));
    let mix = stages.walk(dataset, [PAGE_WORDS, STEPS], twice, start.at((0, n)));
    Outcome::new(stages, |word| start.at((word, n)), mix)
}

/// The evaluation of each of `nonces`.
pub fn full_hashes(target: &Target) -> Function {
    let (mut stages, (dataset, seal_hash)) = (Stages::new(), full_inputs());
    let nonces = ImageParam::new("nonces", Type::U64, 1);
    let nonce = nonces.at(stages.n);
    let out = full(&mut stages, &dataset, &seal_hash, nonce).evaluations(&stages, target);
    Function::new(&out, (dataset, seal_hash, nonces))
}

/// For each nonce from `first` on, whether the top 64 bits of its result are at most `limit`, 32
/// to a word. With a bit for every nonce, no boundary is so easy that candidates are lost.
pub fn search(target: &Target) -> Function {
    let (mut stages, (dataset, seal_hash)) = (Stages::new(), full_inputs());
    let ([first, limit], n) =
        (["first", "limit"].map(|name| Param::new(name, Type::U64)), stages.n);
    let result = full(&mut stages, &dataset, &seal_hash, &first + u64(n)).result;
    let byte = |at: i32| u64(u8(result.at((at / 4, n)) >> (at % 4 * 8)));
    let top = (1..8).fold(byte(0), |top, at| top << 8 | byte(at));
    let passes = func("passes", n, u8(le(top, &limit)));
    let bit = |place: i32| u32(passes.at(32 * n + place)) << place;
    let out = func("candidates", n, (1..32).fold(bit(0), |word, place| word | bit(place)));

    out.output_buffer().dim(0).set_min(0);
    if target.gpu().is_some() {
        out.gpu_tile_with(n, Var::new("block"), n, 256, TailStrategy::GuardWithIf);
    }
    passes.compute_root();
    stages.schedule(&passes, target);
    Function::new(&out, (dataset, seal_hash, first, limit))
}

/// The first mix for each of `attempts`, which is the lanes of a seal hash and then a nonce.
pub fn light_start(target: &Target) -> Function {
    let (mut stages, attempts) = (Stages::new(), rows("attempts", Type::U64, SEAL_LANES + 1));
    let (word, n) = (stages.word, stages.n);
    let message: Vec<Expr> = (0..=SEAL_LANES).map(|lane| attempts.at((lane, n / 2))).collect();
    let start = stages.digest("start", &message, RATE_512);
    let out = func("first_mix", (word, n), start.at((word, n)));
    stages.schedule_rows(&out, ITEM_WORDS, target);
    Function::new(&out, attempts)
}

/// Each mix after one more step, in a dataset of `pages`.
pub fn light_step(target: &Target) -> Function {
    let cache = rows("cache", Type::U32, ITEM_WORDS);
    let [first, mix] = ["first_mix", "mix"].map(|name| rows(name, Type::U32, ITEM_WORDS));
    let [pages, step] = ["pages", "step"].map(|name| Param::new(name, Type::U32));
    let mut stages = Stages::new();
    let (word, n) = (stages.word, stages.n);
    let (lower, turn) = (n / 2 * 2, i32(&step % PAGE_WORDS));
    let chooser = mix.at((&turn % ITEM_WORDS, &lower + &turn / ITEM_WORDS));
    let page = row(key(&step, first.at((0, lower))), chooser, &pages);
    let item = item(&mut stages, &cache, 2 * page + u32(n % 2));
    let out = func("next_mix", (word, n), fnv(mix.at((word, n)), item.at((word, n))));
    stages.count = Some(mix.height());
    stages.schedule_rows(&out, ITEM_WORDS, target);
    Function::new(&out, (cache, pages, step, first, mix))
}

/// The evaluation for each first and last mix.
pub fn light_finish(target: &Target) -> Function {
    let [first, mix] = ["first_mix", "mix"].map(|name| rows(name, Type::U32, ITEM_WORDS));
    let mut stages = Stages::new();
    let n = stages.n;
    let of = |mix: &ImageParam, word: i32| mix.at((word % ITEM_WORDS, 2 * n + word / ITEM_WORDS));
    let outcome = Outcome::new(&mut stages, |word| of(&first, word), |word| of(&mix, word));
    Function::new(&outcome.evaluations(&stages, target), (first, mix))
}
