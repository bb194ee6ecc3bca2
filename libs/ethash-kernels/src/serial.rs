//! Keccak where each hash waits for the one before. Shows a scan, and spare vector lanes used for
//! the sake of their registers.

use crate::keccak::{self, LANES, RATE_512, ROUNDS};
use crate::{in_rows, rows};
use oxyhalide::build::Function;
use oxyhalide::prelude::*;
use std::array::from_fn;

const DIGEST_LANES: usize = 8;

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

/// A run of cache items, in lanes. Each is the Keccak-512 of the one before, XORed with its own row
/// of `others`. The first follows `previous`.
pub fn chain(target: &Target) -> Function {
    let [lane, copy, i] = vars(["lane", "copy", "i"]);
    let previous = ImageParam::new("previous", Type::U64, 1);
    let others = rows("others", Type::U64, DIGEST_LANES as i32);
    let link = func("link", (copy, i), from_fn::<_, DIGEST_LANES, _>(|lane| previous.at(lane)));
    let r = RDom::new("r", [(0, others.height())]).x();
    let before = link.values_at((copy, &r - 1)).into_iter().enumerate();
    let message: Vec<Expr> = before.map(|(lane, value)| value ^ others.at((lane, &r))).collect();
    let hashes = link
        .assign((copy, &r), &keccak::permuted(keccak::padded(&message, RATE_512))[..DIGEST_LANES]);
    let items = func("items", (lane, i), mux(lane, link.values_at((0, i))));

    link.compute_root();
    // AVX-512 has registers for the whole state, and logic with three operands, but only in vectors.
    if target.natural_vector_size(Type::U64) >= 8 {
        link.bound(copy, 0, 2).vectorize(copy);
        hashes.vectorize(copy);
    }
    in_rows(&items, DIGEST_LANES as i32);
    items.unroll(lane);
    Function::new(&items, (previous, others))
}
