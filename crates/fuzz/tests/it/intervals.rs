//! Interval analysis never leaves out a value that an expression takes.

use crate::edges::{TYPES, as_float, binary_ops, comparisons, unary_ops};
use crate::formulas::Formulas;
use oxyhalide::unstable::Formula;
use oxyhalide_ir::interval::Intervals;
use oxyhalide_ir::{Op, Scalar};
use std::collections::HashSet;

#[test]
fn random_expressions_stay_within_their_intervals() {
    let mut checked: HashSet<(Op, Scalar)> = HashSet::new();
    for seed in 0..crate::seeds(8000) {
        let with_reads = seed % 4 < 3;
        let mut formulas = Formulas::new(seed, with_reads);
        let assignments: Vec<_> = (0..24).filter_map(|_| formulas.assignment()).collect();
        let Formulas { mut ir, made, counters, .. } = formulas;
        let new = if with_reads { Intervals::new } else { Intervals::eliminating };
        let (mut intervals, ir) = (new(&ir, counters.clone()), &mut ir);
        for twin in made {
            let (e, ty) = (twin.simplified, ir.scalar(twin.simplified));
            // The least value, the greatest, and whether it may be NaN.
            let answer = if ty.is_float() {
                let bounds = intervals.float(ir, e);
                [bounds.lo, bounds.hi, bounds.nan].map(Some)
            } else if ty == Scalar::Bool {
                let truth = intervals.truth(ir, e);
                [Some(truth.always), Some(truth.maybe), None]
            } else {
                let ends = intervals.integer(ir, e);
                [ends.lo, ends.hi, None]
            };
            if ir.overflowed() {
                break;
            }
            let varies = |e| !ir.is_pure(e) || counters.iter().any(|c| ir.depends_on(e, c.0));
            assert!(!answer.into_iter().flatten().any(varies), "seed {seed} keeps a variable");
            let (written, bounds) =
                (Formula::new(ir, twin.written), answer.map(|e| Some(Formula::new(ir, e?))));
            for at in &assignments {
                let Some(value) = at.value(&written) else { continue };
                let [lo, hi, nan] = bounds.each_ref().map(|bound| at.value(bound.as_ref()?));
                let holds = if ty.is_float() {
                    let [value, lo, hi] =
                        [Some(value), lo, hi].map(|bits| Some(as_float(ty, bits?)));
                    let is_outside = lo.zip(value).is_some_and(|(lo, value)| lo > value)
                        || hi.zip(value).is_some_and(|(hi, value)| hi < value);
                    let has_nan_end = [lo, hi].into_iter().flatten().any(f64::is_nan);
                    let hides_nan = value.is_some_and(f64::is_nan) && nan == Some(0);
                    !(is_outside || has_nan_end || hides_nan)
                } else {
                    let [lo, hi] = [lo, hi].map(|end| Some(Scalar::Index.decode(end?)));
                    lo.is_none_or(|lo| lo <= ty.decode(value))
                        && hi.is_none_or(|hi| ty.decode(value) <= hi)
                };
                assert!(
                    holds,
                    "{} is {value:#x}, outside {:x?} = {:?}, at {} (seed {seed})",
                    ir.show(e),
                    [lo, hi, nan],
                    answer.map(|end| Some(ir.show(end?).to_string())),
                    at.describe(ir),
                );
                checked.extend(
                    ir.args(e).last().filter(|_| varies(e)).map(|&arg| (ir.op(e), ir.scalar(arg))),
                );
            }
        }
    }
    // Sums, and all comparisons but two, of indices have other forms once they are simplified.
    for ty in TYPES.into_iter().filter(|&ty| ty != Scalar::Index) {
        let binary = binary_ops(ty).iter().chain(comparisons(ty)).map(|&op| Op::Binary(op));
        let unary = unary_ops(ty).iter().map(|&op| Op::Unary(op));
        for op in binary.chain(unary).chain([Op::Cast, Op::Select, Op::Likely]) {
            assert!(checked.contains(&(op, ty)), "no {op:?} of a varying {ty} was checked");
        }
    }
}
