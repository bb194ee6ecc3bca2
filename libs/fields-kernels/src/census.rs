//! Counts the points of each block from the ends of its rows, without visiting those between.

use crate::conics::{Linear, Span};
use crate::gpu::thread_per_record;
use crate::modular::{low_bits, nearest};
use crate::records::{doubles, records, within};
use crate::region::{Number, Region};
use crate::{BATCH, GROUP_FIELDS};
use oxyhalide::build::Function;
use oxyhalide::prelude::*;

/// Beyond any index that a unit may have.
const FAR: f64 = 1e9;
/// Each step from an end of the region skips rows that are provably empty.
const SECANT_STEPS: i32 = 4;

/// For each block: the number of points that meet the bounds, their least `i` and `j`, and how many
/// columns and rows they cover. The number is -1 if a bound comes within `doubt` steps of a point,
/// or if there may be more than `most_rows` rows.
///
/// A block holds its group's number and `a3`. A group holds `a1`, `a2`, the `a4` at `(0, 0)`, `a5`,
/// the bound of the ellipse, the bounds on the conjugates of `a4`, and the limits of the power sums
/// 4 to 9, of `b9`, and of `b8` about its centre. Limits on integers lie halfway between two.
/// `plane` holds `delta`, half the trace of `w`, the steps of `a4` with `i` and `j`, and `doubt`.
pub fn census(target: &Target) -> Function {
    define(target, false)
}

/// As [`census`] and faster, if every `a1` is zero and the field is not that of `i`.
pub fn plain_census(target: &Target) -> Function {
    define(target, true)
}

fn define(target: &Target, is_plain: bool) -> Function {
    let [block, end, lane, part, batch] = vars(["block", "end", "lane", "part", "batch"]);
    let groups = records("groups", Type::F64, GROUP_FIELDS);
    let blocks = records("blocks", Type::I32, 3);
    let (plane, is_real) = (doubles("plane", 7), Param::new("is_real", Type::Bool));
    let most_rows = Param::new("most_rows", Type::I32);
    let lanes = if target.gpu().is_some() { 1 } else { target.natural_vector_size(Type::F64) };

    let own = |field: i32| blocks.at((field, block));
    let shared = |field: usize| groups.at((field, within(&groups, own(0))));
    let number = |x: Expr, y: Expr| Number { x: &y * plane.at(1) + x, y };
    let [a1, a2, origin, a5] = [0, 2, 4, 6].map(|at| number(shared(at), shared(at + 1)));
    let a3 = number(f64(own(1)), f64(own(2)));
    let a = [(!is_plain).then_some(a1), Some(a2), Some(a3), None, Some(a5)];
    // With `i` half a step ahead, the end of a span rounds to the first point after it.
    let [by_i, by_j] = [2, 4].map(|at| number(plane.at(at), plane.at(at + 1)));
    let a4 = [[origin.x, by_i.x, by_j.x], [origin.y, by_i.y, by_j.y]];
    let a4 = a4.map(|[origin, i, j]| Linear([origin - &i * 0.5, i, j]));
    let mut region = Region::new(&a, &a4, |k| shared(8 + k), &plane.at(0));
    let terms = func("terms", block, Vec::from_iter(region.terms().map(|term| term.clone())));
    let region = |block: Expr| {
        let mut stored = region.clone();
        stored.terms().zip(terms.values_at(block)).for_each(|(term, value)| *term = value);
        stored
    };

    let (ends, steps) = search_ends(&region(block.into()), [block, end], &is_real);
    let reached = |block: &Expr, end: i32| ends.values_at((block, end)).swap_remove(0);
    let member = part * lanes + lane;
    let height = |at: i32| -reached(&(part * lanes + at), 1) - reached(&(part * lanes + at), 0);
    let tallest = func(
        "tallest",
        part,
        i32(low_bits((0..lanes).map(height).fold(f64(-1.0), |most, next| max(next, most)))),
    );

    // The lanes go on until the tallest has ended. The others' later rows are empty.
    let start =
        [0.0, FAR, -FAR, FAR, -FAR].map(f64).into_iter().chain([region(member.clone()).distrust]);
    let tally = func("tally", (lane, part), Vec::from_iter(start));
    let rows = RDom::new("row", [(0, &most_rows)]);
    rows.only_if(le(rows.x(), tallest.at(part)));
    let j = reached(&member, 0) + f64(rows.x());
    let Row { count, span, worst } = Row::new(region(member).cross(&j, &is_real), target);
    let [total, left, right, bottom, top, worst_before] = tally.unpack((lane, part));
    let if_any = |value: Expr, otherwise: &Expr| select(gt(&count, 0), value, otherwise);
    let values = [
        total + &count,
        if_any(min(span.low, &left), &left),
        if_any(max(span.high, &right), &right),
        if_any(min(&j, &bottom), &bottom),
        if_any(j, &top),
        max(worst, worst_before),
    ];
    tally.assign_over(&rows, (lane, part), values.to_vec());

    let [total, left, right, bottom, top, worst] = tally.unpack((block % lanes, block / lanes));
    let is_certain = lt(worst, 0.5 - plane.at(6)) & lt(tallest.at(block / lanes), &most_rows);
    let total = select(is_certain, total, -1.0);
    let frame =
        [left.clone(), bottom.clone(), right - left, top - bottom + 1].map(|n| i32(low_bits(n)));
    let out = func("census", block, Vec::from_iter([total].into_iter().chain(frame)));
    out.output_buffers().iter().for_each(|buffer| _ = buffer.dim(0).set_min(0));

    if target.gpu().is_some() {
        let thread = thread_per_record(&out, block);
        ends.unroll(end);
        for f in [&terms, &ends, &tallest, &tally] {
            f.compute_at(&out, thread);
        }
    } else {
        out.split_with(block, batch, block, BATCH, TailStrategy::RoundUp);
        out.split(block, part, lane, lanes).vectorize(lane);
        terms.compute_at(&out, batch).vectorize_by(block, lanes);
        // A batch and both its ends take each step together, which hides the wait for square roots.
        ends.compute_at(&out, batch).reorder((end, block)).vectorize_by(block, lanes).unroll(end);
        let search = ends.update(0);
        search.reorder((block, end, steps.x())).vectorize_by(block, lanes).specialize(&is_real);
        tallest.compute_at(&out, part);
        tally.compute_at(&out, part).vectorize(lane);
        tally.update(0).vectorize_by(lane, lanes).specialize(&is_real);
    }
    Function::new(&out, (groups, blocks, plane, is_real, most_rows))
}

/// The first row that may meet a region and, at `end` 1, the last one negated.
fn search_ends(region: &Region, [block, end]: [Var; 2], is_real: &Param) -> (Func, RDom) {
    let Span { low, high } = region.heights();
    let [first, last] = [nearest(low + 0.499_999), nearest(high - 0.499_999)];
    let start = select(eq(end, 0), &first, -&last);
    let beyond = select(eq(end, 0), last, -first) + 1;
    let ends = func("ends", (block, end), (start, f64(1.0), f64(-1e200), beyond));

    let [row, stride, earlier_length, beyond] = ends.unpack((block, end));
    let span = region.cross_convex(&(&row * select(eq(end, 0), f64(1.0), f64(-1.0))), is_real);
    let length = span.high - span.low;
    // The length is concave, so it stays under the secant from here on. Margins cover rounding.
    let rise = max(&length - &earlier_length + &stride * 1e-4, 1e-100);
    let jump = max(nearest(min(&length * &stride / rise * -0.999, 2.0 * FAR) + 0.5), 1);
    let moves = lt(&length, -1e-3) & lt(&row, &beyond);
    let next = select(moves, min(&row + &jump, &beyond), row);
    let steps = RDom::new("steps", [(0, SECANT_STEPS)]);
    ends.assign_over(&steps, (block, end), (next, jump, length, beyond));
    (ends, steps)
}

struct Row {
    count: Expr,
    /// Its first point, and the one after its last.
    span: Span,
    /// How far the end that came nearest to a point was rounded. A point is at 0.5.
    worst: Expr,
}

impl Row {
    fn new((span, holes): (Span, Vec<Span>), target: &Target) -> Row {
        let low = min(span.low, FAR);
        let high = max(span.high, &low);
        let mut offsets = Vec::new();
        let mut rounded = |end: Expr| {
            // Processors that fuse multiplications also round in one instruction.
            let point = if target.has_fma() { round(&end) } else { nearest(end.clone()) };
            offsets.push(abs(end - &point));
            point
        };
        let span = Span { low: rounded(low.clone()), high: rounded(high.clone()) };

        // By inclusion and exclusion, since holes may overlap.
        let (mut count, mut overlaps) = (&span.high - &span.low, Vec::<(Span, bool)>::new());
        for hole in holes {
            let [low, high] = [hole.low, hole.high].map(|end| rounded(clamp(end, &low, &high)));
            count -= &high - &low;
            let hole = Span { low, high };
            for (other, adds) in overlaps.clone() {
                let both = other.meet(hole.clone());
                let length = max(&both.high - &both.low, 0);
                count = if adds { count - length } else { count + length };
                overlaps.push((both, !adds));
            }
            overlaps.push((hole, false));
        }
        Row { count, span, worst: offsets.into_iter().reduce(max).expect("a row has ends") }
    }
}
