//! Tests single polynomials modulo primes that are too large for a table of patterns.

use crate::gpu::thread_per_record;
use crate::modular::{Modulus, low_bits};
use crate::records::records;
use oxyhalide::build::Function;
use oxyhalide::prelude::*;

/// 1 for each quintic whose discriminant has a norm that is a square or 0 modulo every prime.
///
/// A quintic holds `x` and `y` of `a1` to `a5`, and a label. A prime comes with its reciprocal,
/// the two residues of `w`, and the place of residue 0 in `squares`, which has 1 for each square.
pub fn screen(target: &Target) -> Function {
    let [field, item, group, lane] = vars(["field", "item", "group", "lane"]);
    let quintics = records("quintics", Type::I32, 11);
    let primes = records("primes", Type::F64, 5);
    let squares = ImageParam::new("squares", Type::U8, 1);
    squares.dim(0).set_min(0);

    let wide = func("wide", (item, field), f64(quintics.at((field, item))));
    let number = RDom::new("prime", [(0, primes.height())]).x();
    let given = |field: i32| primes.at((field, &number));
    let modulus = Modulus { prime: given(0), inverse: given(1) };
    let [first, second] = [given(2), given(3)].map(|root| {
        let residue =
            |at: i32| modulus.reduce(wide.at((item, at + 1)) * &root + wide.at((item, at)));
        modulus.discriminant([0, 2, 4, 6, 8].map(residue))
    });
    let place = i32(low_bits(modulus.reduce(first * second) + given(4)));
    let kept = func("kept", item, 1u8);
    kept.assign(item, kept.at(item) & squares.at(clamp(place, 0, squares.width() - 1)));
    let out = func("screened", item, kept.at(item));
    out.output_buffer().dim(0).set_min(0);

    if target.gpu().is_some() {
        kept.compute_at(&out, thread_per_record(&out, item));
    } else {
        let lanes = target.natural_vector_size(Type::F64);
        out.split_with(item, group, lane, lanes, TailStrategy::RoundUp).vectorize(lane);
        wide.compute_at(&out, group).vectorize(item).unroll(field);
        kept.compute_at(&out, group).vectorize(item).update(0).vectorize(item);
    }
    Function::new(&out, (quintics, primes, squares))
}
