//! Keccak as first submitted, which pads differently from SHA-3. Shows a tuple that a reduction
//! updates, and a table that is compiled in.

use oxyhalide::prelude::*;
use std::array::from_fn;

pub(crate) const LANES: usize = 25;
pub(crate) const ROUNDS: i32 = 24;
/// The lanes in a block, for each width of digest.
pub(crate) const RATE_256: usize = 17;
pub(crate) const RATE_512: usize = 9;

const ROTATIONS: [i32; LANES] =
    [0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14];

pub(crate) type State = [Expr; LANES];

/// Each takes seven bits from a shift register with the polynomial x^8 + x^6 + x^5 + x^4 + 1.
fn round_constants() -> [u64; ROUNDS as usize] {
    let mut register = 1u8;
    from_fn(|_| {
        (0..7).fold(0, |constant, place| {
            let bit = u64::from(register & 1);
            register = (register << 1) ^ ((register >> 7) * 0x71);
            constant | bit << ((1 << place) - 1)
        })
    })
}

fn round(state: &State, constant: Expr) -> State {
    let column = |x: usize| (1..5).fold(state[x].clone(), |sum, y| sum ^ &state[x + 5 * y]);
    let columns: [Expr; 5] = from_fn(column);
    let sides: [Expr; 5] =
        from_fn(|x| &columns[(x + 4) % 5] ^ rotate_left(&columns[(x + 1) % 5], 1));
    let moved: State = from_fn(|to| {
        let (x, y) = ((to % 5 + 3 * (to / 5)) % 5, to % 5);
        rotate_left(&state[x + 5 * y] ^ &sides[x], ROTATIONS[x + 5 * y])
    });
    let mut next: State = from_fn(|at| {
        let along = |by: usize| &moved[at / 5 * 5 + (at + by) % 5];
        along(0) ^ (!along(1) & along(2))
    });
    next[0] = &next[0] ^ constant;
    next
}

/// The round that a variable counts.
pub(crate) fn numbered_round(state: &State, number: impl Into<Expr>) -> State {
    let constants = round_constants();
    let table = Buffer::from_vec(constants.to_vec(), [ROUNDS]).expect("the lengths agree");
    round(state, ImageParam::embed("round_constants", table).at(number.into()))
}

/// The state that has absorbed a message shorter than a block.
pub(crate) fn padded(message: &[Expr], rate: usize) -> State {
    from_fn(|lane| {
        let padding = u64::from(lane == message.len()) | u64::from(lane == rate - 1) << 63;
        message.get(lane).cloned().unwrap_or_else(|| padding.into())
    })
}

/// Pairs of words as lanes.
pub(crate) fn lanes(count: i32, word: impl Fn(i32) -> Expr) -> Vec<Expr> {
    (0..count).map(|lane| u64(word(2 * lane)) | u64(word(2 * lane + 1)) << 32).collect()
}

/// Lanes as pairs of words.
pub(crate) fn words(lanes: &[Expr]) -> Vec<Expr> {
    lanes.iter().flat_map(|lane| [u32(lane), u32(lane >> 32)]).collect()
}

/// The final state for each of many short messages, as a function of `n`.
pub(crate) fn hash_each(name: &str, n: Var, message: &[Expr], rate: usize) -> Func {
    let state = func(name, n, padded(message, rate));
    let rounds = RDom::new("round", [(0, ROUNDS)]);
    state.assign(n, numbered_round(&state.unpack(n), rounds.x()));
    state
}
