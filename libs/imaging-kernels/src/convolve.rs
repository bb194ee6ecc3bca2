//! Shows fixed-point arithmetic, and storage that is made once for a whole task.

use crate::Pixels;
use oxyhalide::TailStrategy::{GuardWithIf, RoundUp, ShiftInwards};
use oxyhalide::prelude::*;

/// The same short blur along y and then x. Edge pixels repeat.
#[derive(Debug)]
pub struct Convolve {
    /// At least one pixel.
    pub src: ImageParam,
    /// An odd number of `f32` weights, at most 65, with a zero before and after them. They are
    /// symmetric, none is negative, and their sum is 1.
    pub weights: ImageParam,
    /// As large as `src`.
    pub out: Func,
    pixels: Pixels,
    stages: [Func; 4],
    /// The weights in fixed point, where the sums are.
    fixed: Option<Func>,
}

/// The copy of `down` that is stored, and that with its edges repeated.
fn stored(src: &ImageParam, down: &Func) -> (Func, Func) {
    let point @ [c, x, y] = vars(["c", "x", "y"]);
    let rows = func("rows", point, down.at(point));
    let edged = func("edged", point, rows.at((c, clamp(likely(x), 0, src.dim(1).extent() - 1), y)));
    (rows, edged)
}

impl Convolve {
    /// Defines the passes for one kind of pixel.
    pub fn new(pixels: Pixels) -> Convolve {
        let (src, weights) = (pixels.input(), ImageParam::new("weights", Type::F32, 1));
        weights.dim(0).set_min(0);
        match pixels.sample == Type::U8 && !pixels.straight_alpha {
            true => Convolve::in_fixed_point(pixels, src, weights),
            false => Convolve::in_floats(pixels, src, weights),
        }
    }

    fn in_floats(pixels: Pixels, src: ImageParam, weights: ImageParam) -> Convolve {
        let point @ [c, x, y] = vars(["c", "x", "y"]);
        let taps = weights.width() - 2;
        let radius = &taps / 2;

        let tap = RDom::new("tap", [(0, &taps + 1)]).x();
        let down = func("down", point, 0.0);
        let sample = pixels.read(&src, y / 2 * 2 - &radius + &tap);
        down.add_assign(point, weights.at(&tap + 1 - y % 2) * sample);
        let (rows, edged) = stored(&src, &down);

        let tap = RDom::new("tap", [(0, taps)]).x();
        let across = func("across", point, pixels.start());
        across.add_assign(point, weights.at(&tap + 1) * edged.at((c, x - radius + &tap, y)));
        let out = pixels.output(&across);
        Convolve { src, weights, out, pixels, stages: [down, rows, edged, across], fixed: None }
    }

    /// Sixteen bits hold a byte and 8 more places, and a vector holds twice as many as of floats.
    fn in_fixed_point(pixels: Pixels, src: ImageParam, weights: ImageParam) -> Convolve {
        let (point @ [c, x, y], distance) = (vars(["c", "x", "y"]), Var::new("distance"));
        let count = weights.width() / 2;
        // Samples are weighted in pairs, so the middle one is taken twice at half its weight.
        let scale = select(eq(distance, 0), f32(1 << 16), f32(1 << 17));
        let fixed = func("fixed", distance, u16(weights.at(&count + distance) * scale + 0.5));
        let tap = RDom::new("tap", [(0, &count)]).x();
        let weighted = |pair: Expr| u16((u32(pair) * u32(fixed.at(&tap))) >> 16);
        // Each product is rounded down, by half a place on average.
        let lost = u16(&count / 2);

        let sample = |row: Expr| u16(src.at((c, x, clamp(row, 0, src.dim(2).extent() - 1))));
        let down = func("down", point, &lost);
        down.add_assign(point, weighted((sample(y - &tap) + sample(y + &tap)) << 6));
        let (rows, edged) = stored(&src, &down);

        let across = func("across", point, lost + 128);
        across.add_assign(point, weighted(edged.at((c, x - &tap, y)) + edged.at((c, x + &tap, y))));
        let out = pixels.output(&func("level", point, across.at(point) >> 8));
        let (stages, fixed) = ([down, rows, edged, across], Some(fixed));
        Convolve { src, weights, out, pixels, stages, fixed }
    }

    /// Takes two rows of a tile through both passes at a time.
    pub fn schedule(&self, target: &Target) {
        let Convolve { out, pixels, stages: [down, rows, edged, across], fixed, .. } = self;
        let [x, y, xo, yo, xi, yi, task] = vars(["x", "y", "xo", "yo", "xi", "yi", "task"]);
        let packing = if fixed.is_some() { 2 } else { 1 };
        let (span, lanes) =
            (packing * pixels.span(target), packing * target.natural_vector_size(Type::F32));
        out.split_with(x, x, xi, span, ShiftInwards).split_with(y, y, yi, 2, GuardWithIf);
        out.reorder((xi, x, yi, y)).split_with(
            x,
            xo,
            x,
            packing * packing * 512 / span,
            GuardWithIf,
        );
        out.split_with(y, yo, y, 16, GuardWithIf).reorder((x, yi, y, xo, yo));
        pixels.vectorize(out.fuse(xo, yo, task).parallel(task), xi);
        pixels.accumulate(across, out, x);

        match fixed {
            Some(fixed) => {
                fixed.compute_root();
                rows.compute_at(out, yi).split_with(x, x, xi, span, ShiftInwards);
                pixels.vectorize(rows, xi);
                pixels.accumulate(down, rows, x);
            }
            None => pixels.schedule_rows(rows.compute_at(out, y), down, target),
        }
        rows.hoist_storage(out, task);
        edged.compute_at(out, yi).hoist_storage(out, task);
        pixels.store(edged.split_with(x, x, xi, lanes, RoundUp));
        pixels.vectorize(edged, xi);
    }
}
