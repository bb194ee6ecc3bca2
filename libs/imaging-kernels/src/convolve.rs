//! Shows fixed-point arithmetic, and storage that is made once for a whole task.

use crate::pixels::pass_on_gpu;
use crate::{Pixels, total};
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
    /// The first pass's result, and that with its edges repeated.
    stages: [Func; 2],
    sums: Sums,
}

#[derive(Debug)]
enum Sums {
    /// Loops over the weights.
    Floats { down: Func, across: Func },
    /// Written out, so that neighbouring rows share their loads.
    Fixed { weights: Func },
}

fn inputs(pixels: Pixels) -> (ImageParam, ImageParam) {
    let weights = ImageParam::new("weights", Type::F32, 1);
    weights.dim(0).set_min(0);
    (pixels.input(), weights)
}

fn stored(src: &ImageParam, down: Expr) -> [Func; 2] {
    let point @ [c, x, y] = vars(["c", "x", "y"]);
    let rows = func("rows", point, down);
    let edged = func("edged", point, rows.at((c, clamp(likely(x), 0, src.dim(1).extent() - 1), y)));
    [rows, edged]
}

impl Convolve {
    /// Defines the passes for one kind of pixel.
    pub fn new(pixels: Pixels) -> Convolve {
        let (point @ [c, x, y], (src, weights)) = (vars(["c", "x", "y"]), inputs(pixels));
        let taps = weights.width() - 2;
        let radius = &taps / 2;

        let tap = RDom::new("tap", [(0, &taps + 1)]).x();
        let down = func("down", point, 0.0);
        let row = y / 2 * 2 - &radius + &tap;
        down.add_assign(point, pixels.weighted(&src, row, weights.at(&tap + 1 - y % 2)));
        let stages = stored(&src, down.at(point));

        let tap = RDom::new("tap", [(0, taps)]).x();
        let across = func("across", point, pixels.start());
        across.add_assign(point, weights.at(&tap + 1) * stages[1].at((c, x - radius + &tap, y)));
        let out = pixels.output(&across);
        Convolve { src, weights, out, pixels, stages, sums: Sums::Floats { down, across } }
    }

    /// For bytes without straight alpha, and weights that reach at most `radius` from the middle.
    ///
    /// Sixteen bits hold a byte and 8 more places, and a vector holds twice as many as of floats.
    pub fn in_fixed_point(channels: u8, radius: u8) -> Convolve {
        let pixels = Pixels { sample: Type::U8, channels, straight_alpha: false };
        let (point @ [c, x, y], (src, weights)) = (vars(["c", "x", "y"]), inputs(pixels));
        let (radius, distance) = (i32::from(radius), Var::new("distance"));
        let weight = weights.at(clamp(weights.width() / 2 + distance, 0, weights.width() - 1));
        // Samples are weighted in pairs, so the middle one is taken twice at half its weight.
        let scale = select(eq(distance, 0), f32(1 << 16), f32(1 << 17));
        let fixed = func("fixed", distance, u16(weight * scale + 0.5));
        let sum = |read: &dyn Fn(i32) -> Expr| {
            let term = |d: i32| mul_shift_right(read(-d) + read(d), fixed.at(d), 16);
            // Each product is rounded down, by half a place on average.
            total((0..=radius).map(term)) + (radius + 1) / 2
        };

        let row = |dy: i32| clamp(y + dy, 0, src.dim(2).extent() - 1);
        let stages = stored(&src, sum(&|dy| u16(src.at((c, x, row(dy)))) << 6));
        let across = sum(&|dx| stages[1].at((c, x + dx, y)));
        let out = pixels.output(&func("level", point, (across + 128) >> 8));
        Convolve { src, weights, out, pixels, stages, sums: Sums::Fixed { weights: fixed } }
    }

    /// Takes a few rows of a tile through both passes at a time.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let Convolve { out, pixels, stages: [rows, edged], sums, .. } = self;
        let [x, y, xo, yo, xi, yi, task] = vars(["x", "y", "xo", "yo", "xi", "yi", "task"]);
        let lanes = target.natural_vector_size(Type::F32);
        let (span, height, width) = match sums {
            Sums::Floats { .. } => (pixels.span(target, Type::F32), 2, 1024),
            Sums::Fixed { .. } => (2 * lanes, 4, 4096),
        };
        out.split_with(x, x, xi, span, ShiftInwards).split_with(y, y, yi, height, GuardWithIf);
        out.reorder((xi, x, yi, y)).split_with(x, xo, x, width / span, GuardWithIf);
        out.split_with(y, yo, y, 32 / height, GuardWithIf).reorder((x, yi, y, xo, yo));
        pixels.vectorize(out.fuse(xo, yo, task).parallel(task), xi);

        rows.compute_at(out, y).hoist_storage(out, task);
        match sums {
            Sums::Floats { down, across } => {
                pixels.schedule_rows(rows, down, target, Type::F32);
                pixels.accumulate(across, out, x);
            }
            Sums::Fixed { weights } => {
                weights.compute_root();
                rows.tile_with((x, y), (x, y), (xi, yi), (span, height), (ShiftInwards, RoundUp));
                pixels.vectorize(rows.align_storage(x, span).unroll(yi), xi);
            }
        }
        edged.compute_at(out, yi).hoist_storage(out, task);
        pixels.store(edged.split_with(x, x, xi, lanes, RoundUp));
        pixels.vectorize(edged, xi);
    }

    /// Makes each pass a kernel.
    fn schedule_gpu(&self) {
        let (down, across) = match &self.sums {
            Sums::Floats { down, across } => (Some(down), Some(across)),
            Sums::Fixed { weights } => {
                weights.compute_root();
                (None, None)
            }
        };
        pass_on_gpu(&self.stages[0], down);
        pass_on_gpu(&self.out, across);
    }
}
