//! Sieves a whole cell at once, with a few loads for each prime.

use crate::gpu::thread_per_lane;
use crate::records::{records, write_records};
use crate::{CELL, PATTERN_BATCH, PATTERN_WORDS};
use oxyhalide::build::Function;
use oxyhalide::prelude::*;

/// For each row of each cell, from the top bit down, the points whose discriminant may still have
/// a norm in an allowed square class.
///
/// Each prime has two ideals, whose words mark the squares in opposite halves. The product of their
/// symbols is 1 for the plain classes. For the other classes it is 1 too at the first `good`
/// primes, and -1 at the rest. A point is struck out once both kinds are contradicted, which a
/// symbol of 0 never does.
///
/// A cell holds the `x` and `y` by which its block differs from the sheet's first, its least `i`
/// and `j`, its columns and rows, and a label. `ideals` is indexed `(ideal, field)`. It has the
/// share of a period, in 32 bits, by which each of those four coordinates advances. Then it has the
/// prime, the length of a pattern, where the first is, and half the share of one step.
pub fn strike(target: &Target) -> Function {
    let [row, cell, ideal] = vars(["row", "cell", "ideal"]);
    let cells = records("cells", Type::I32, 7);
    let ideals = ImageParam::new("ideals", Type::U32, 2);
    let patterns = ImageParam::new("patterns", Type::U32, 1);
    patterns.dim(0).set_bounds(0, PATTERN_WORDS + CELL);
    let [good, primes] = ["good", "primes"].map(|name| Param::new(name, Type::I32));

    let (own, given) =
        (|field: i32| cells.at((field, cell)), |field: i32| ideals.at((ideal, field)));
    let residue = |at: i32| {
        let share = u32(own(at)) * given(at) + u32(own(at + 1)) * given(at + 1);
        (((share + given(7)) >> 16) * given(4)) >> 16
    };
    let [pattern, word] = [0, 2].map(residue);
    let place = func("place", (ideal, cell), pattern * given(5) + word + given(6));

    let primes_end = clamp(&primes, 0, 64);
    let good_end = clamp(&good, 0, &primes_end);
    let words = |range: (Expr, Expr)| {
        let prime = RDom::new("prime", [range]).x();
        let start = |which: i32| i32(place.at((&prime * 2 + which, cell)) & (PATTERN_WORDS - 1));
        [0, 1].map(|which| patterns.at(start(which) + row))
    };
    let by_good = func("by_good", (row, cell), 0u32);
    let [first, second] = words((0.into(), good_end.clone()));
    by_good.assign((row, cell), by_good.at((row, cell)) | (first & second));
    let struck = func("struck", (row, cell), vec![by_good.at((row, cell)); 2]);
    let [first, second] = words((good_end.clone(), primes_end - good_end));
    let [plain, other] = struck.unpack((row, cell));
    struck.assign(
        (row, cell),
        (plain | (&first & &second), other | (first & rotate_left(second, 16u32))),
    );

    let [plain, other] = struck.unpack((row, cell)).map(|halves: Expr| &halves | (&halves >> 16));
    let columns = Expr::from(0xffff_0000_u32) >> (u32(own(4)) & 31);
    let kept = select(lt(row, own(5)), columns & !(plain & other), 0);
    let out = func("survivors", (row, cell), u16(kept));
    write_records(&out, row, CELL);

    if target.gpu().is_some() {
        thread_per_lane(&out, (row, CELL), cell);
        for f in [&by_good, &struck] {
            f.compute_at(&out, row);
        }
    } else {
        let run = Var::new("run");
        out.split_with(cell, run, cell, 32, TailStrategy::GuardWithIf).vectorize(row);
        place.compute_at(&out, run).bound_storage(ideal, 128).reorder((cell, ideal));
        place.vectorize_with(ideal, PATTERN_BATCH, TailStrategy::RoundUp);
        for f in [&by_good, &struck] {
            f.compute_at(&out, cell).vectorize(row).update(0).vectorize(row);
        }
    }
    Function::new(&out, (cells, ideals, patterns, good, primes))
}
