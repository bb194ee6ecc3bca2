//! Keccak where each hash waits for the one before. Shows a scan, and spare vector lanes used for
//! the sake of their registers.

use crate::keccak::{self, LANES, RATE_512, ROUNDS};
use crate::{in_rows, rows};
use oxyhalide::build::Function;
use oxyhalide::prelude::*;
use std::array::from_fn;

const DIGEST_LANES: usize = 8;
/// All 24 would overflow a processor's cache of decoded instructions.
const ROUNDS_AT_ONCE: i32 = 6;
/// With a bound, the states are on the stack, and one register addresses them all.
const LONGEST_RUN: i32 = 128;

/// Absorbs `blocks`, each padded to 25 lanes, and gives the leading lanes of the state.
pub fn sponge(_: &Target) -> Function {
    let blocks = rows("blocks", Type::U64, LANES as i32);
    let state = func("state", (), [0u64; LANES]);
    let r = RDom::new("r", ((0, ROUNDS), (0, blocks.height())));
    let old: keccak::State = state.unpack(());
    let fresh = |lane: usize| select(eq(r.x(), 0), blocks.at((lane, r.y())), 0u64);
    state.assign((), keccak::numbered_round(&from_fn(|lane| &old[lane] ^ fresh(lane)), r.x()));
    let lane = Var::new("lane");
    let digest = func("digest", lane, mux(lane, &state.values_at(())[..DIGEST_LANES]));

    state.compute_at(&digest, Var::outermost());
    digest.output_buffer().dim(0).set_bounds(0, DIGEST_LANES as i32);
    digest.unroll(lane);
    Function::new(&digest, blocks)
}

/// A run of up to 128 cache items, in lanes. Each is the Keccak-512 of the one before, XORed with
/// its own row of `others`. The first follows `previous`.
pub fn chain(target: &Target) -> Function {
    let [lane, copy, i] = vars(["lane", "copy", "i"]);
    let previous = ImageParam::new("previous", Type::U64, 1);
    let others = rows("others", Type::U64, DIGEST_LANES as i32);
    let first = |lane| if lane < DIGEST_LANES { previous.at(lane) } else { 0u64.into() };
    let link = func("link", (copy, i), from_fn::<_, LANES, _>(first));
    let r = RDom::new("r", ((0, ROUNDS / ROUNDS_AT_ONCE), (0, others.height())));
    let (before, own) = (link.values_at((copy, r.y() - 1)), link.values_at((copy, r.y())));
    let message: [Expr; DIGEST_LANES] = from_fn(|lane| &before[lane] ^ others.at((lane, r.y())));
    let fresh = keccak::padded(&message, RATE_512);
    let old = from_fn(|lane| select(eq(r.x(), 0), &fresh[lane], &own[lane]));
    let round = |state, turn| keccak::numbered_round(&state, r.x() * ROUNDS_AT_ONCE + turn);
    let hashes = link.assign((copy, r.y()), (0..ROUNDS_AT_ONCE).fold(old, round));
    let items = func("items", (lane, i), mux(lane, &link.values_at((0, i))[..DIGEST_LANES]));

    link.compute_at(&items, Var::outermost()).bound_storage(i, LONGEST_RUN + 1);
    // AVX-512 has registers for the whole state, and logic with three operands, but only in vectors.
    if target.natural_vector_size(Type::U64) >= 8 {
        link.bound(copy, 0, 2).vectorize(copy);
        hashes.vectorize(copy);
    }
    in_rows(&items, DIGEST_LANES as i32);
    items.unroll(lane);
    Function::new(&items, (previous, others))
}
