//! Tables of the discriminant's quadratic character over a sheet.
//!
//! Modulo a prime ideal of norm `q`, a step along a row is worth some whole number of steps across
//! the rows. So every row of every cell of a block is one of `q` words, and in the right order,
//! the rows of a cell are consecutive words.

use crate::gpu::thread_per_record;
use crate::modular::{Modulus, low_bits, total};
use crate::records::records;
use crate::{CELL, NODES, PATTERN_BATCH, PATTERN_PRIME_LIMIT};
use oxyhalide::build::Function;
use oxyhalide::prelude::*;

/// The words of each pattern, indexed `(word, residue, ideal)`, for the ideals over one prime. The
/// residue is that of the coefficient that varies over the sheet, less its first value. One half of
/// a word marks the squares of a row and the other the non-squares, each from its top bit down.
///
/// An ideal has in `quintics` the first quintic, the step of `a4` along a row, and 1 or 0 for
/// whether `a3` and `a5` vary. It has in `halves` the half for each residue below 128, from the top
/// bit down, and then whether a change of sign changes the half. It has in `phases` the `i` at
/// which each word starts. `weights` has the Lagrange basis, indexed `(point, node)`.
pub fn patterns(target: &Target) -> Function {
    let [word, residue, ideal, node, point] = vars(["word", "residue", "ideal", "node", "point"]);
    let quintics = records("quintics", Type::I32, 8);
    let halves = records("halves", Type::U32, 5);
    let phases = ImageParam::new("phases", Type::U8, 2);
    let weights = ImageParam::new("weights", Type::F32, 2);
    let prime = Param::new("prime", Type::I32);
    let modulus = |ty| Modulus { prime: cast(ty, &prime), inverse: 1.0 / cast(ty, &prime) };
    let (wide, narrow) = (modulus(Type::F64), modulus(Type::F32));

    let given = |field: i32| f64(quintics.at((field, ideal)));
    let (across, along) = (f64(node % NODES), f64(node / NODES));
    let (a3, a5) = (given(6) * &across + given(2), given(7) * across + given(4));
    let a = [given(0), given(1), a3, wide.reduce(given(5) * along + given(3)), a5];
    let corner = func("corner", (node, ideal), f32(wide.discriminant(a)));

    let interpolate = |at: Expr, value: &dyn Fn(i32) -> Expr| {
        narrow.reduce(total((0..NODES).map(|node| value(node) * weights.at((&at, node)))))
    };
    let value = interpolate(residue.into(), &|k| corner.at((node * NODES + k, ideal)));
    let at_nodes = func("at_nodes", (residue, node, ideal), value);

    let last = clamp(&prime, 1, PATTERN_PRIME_LIMIT) - 1;
    let i = RDom::new("i", [(0, &last + CELL)]).x();
    let value = interpolate(i.clone().into(), &|k| at_nodes.at((residue, k, ideal)));
    let (size, known) = (abs(&value), |at: i32| halves.at((at, ideal)));
    let pair = |at: i32| select(lt(&size, 32 * at + 32), known(at), known(at + 1));
    let is_small = lt(&prime, PATTERN_PRIME_LIMIT / 2);
    let bits = select(&is_small, pair(0), select(lt(&size, 64), pair(0), pair(2)));
    let half =
        (bits << (low_bits(size.clone()) & 31)) ^ (reinterpret(Type::U32, &value) & known(4));
    let mark = select(lt(i32(half), 0), 1u32 << 16, 1u32) & select(eq(value, 0), 0u32, u32::MAX);
    let window = func("window", (residue, point, ideal), 0u32);
    let older = (window.at((residue, &i, ideal)) << 1) & 0xfffe_fffe_u32;
    window.assign((residue, &i + 1, ideal), older | mark);

    let start = min(i32(phases.at((word, ideal))), last);
    let ordered =
        func("ordered", (residue, word, ideal), window.at((residue, start + CELL, ideal)));
    let out = func("patterns", (word, residue, ideal), ordered.at((residue, word, ideal)));
    out.output_buffer().dim(0).set_min(0).dim(1).set_min(0);

    window.bound_storage(point, PATTERN_PRIME_LIMIT + CELL);
    if target.gpu().is_some() {
        thread_per_record(corner.compute_root(), node);
        let thread = thread_per_record(&out, residue);
        for f in [&at_nodes, &window] {
            f.compute_at(&out, thread);
        }
    } else {
        let [words, residues] = vars(["words", "residues"]);
        let size = (PATTERN_BATCH, PATTERN_BATCH);
        out.tile_with(
            (word, residue),
            (words, residues),
            (word, residue),
            size,
            TailStrategy::RoundUp,
        );
        out.vectorize(word).unroll(residue);
        ordered.compute_at(&out, words).vectorize(residue).unroll(word);
        window
            .compute_at(&out, residues)
            .vectorize(residue)
            .update(0)
            .vectorize(residue)
            .specialize(is_small);
        at_nodes.compute_at(&out, residues).vectorize(residue).unroll(node);
        corner.compute_at(&out, ideal).vectorize_by(node, target.natural_vector_size(Type::F64));
    }
    Function::new(&out, (quintics, halves, phases, weights, prime))
}
