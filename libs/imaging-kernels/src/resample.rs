//! Shows weights passed as tables, accumulators shared by two outputs, and tiles whose size is a
//! parameter. `oxyhalide-imaging` works out the tables that make these a blur or a resize.

use crate::Pixels;
use crate::pixels::pass_on_gpu;
use oxyhalide::TailStrategy::{GuardWithIf, RoundUp, ShiftInwards};
use oxyhalide::prelude::*;

/// The binary places of a sum in fixed point.
const PLACES: i32 = 6;

/// The weights along one axis. Outputs come in blocks that read the same inputs.
#[derive(Debug)]
pub struct Taps {
    /// `f32`, or `i16` in fixed point, indexed `(output in the block, tap, block)`. The nearest
    /// block stands for any other.
    pub weights: ImageParam,
    /// Block `b` starts reading at `floor(b * step + offset)`. Both are `f64`.
    pub step: Param,
    /// See `step`.
    pub offset: Param,
}

impl Taps {
    fn new(name: &str, ty: Type, outputs: i32) -> Taps {
        let [step, offset] =
            ["step", "offset"].map(|p| Param::new(&format!("{name}_{p}"), Type::F64));
        step.set_range(0.0, 1e12);
        offset.set_range(-1e12, 1e12);
        let weights = ImageParam::new(&format!("{name}_weights"), ty, 3);
        weights.dim(0).set_bounds(0, outputs).dim(1).set_min(0).set_stride(outputs);
        weights.dim(2).set_min(0);
        Taps { weights, step, offset }
    }

    /// The weight and the input coordinate of each term, for one output of a block.
    fn terms(&self, output: impl Into<Expr>, block: impl Into<Expr>) -> (Expr, Expr) {
        let (Taps { weights, step, offset }, block, b) = (self, block.into(), Var::new("b"));
        let tap = RDom::new("tap", [(0, min(weights.dim(1).extent(), 1 << 29))]).x();
        // As a function, so that the outputs of a block are seen to share it.
        let first =
            func("first", b, clamp(i32(floor(f64(b) * step + offset)), -(1 << 29), 1 << 29));
        let weight = weights.at((output.into(), &tap, clamp(&block, 0, weights.dim(2).max())));
        (weight, first.at(block) + tap)
    }
}

fn product(weight: Expr, sample: Expr) -> Expr {
    match weight.ty() {
        Type::F32 => weight * sample,
        _ => i16((i32(sample) * i32(weight) + (1 << 14)) >> 15),
    }
}

/// Weighted sums along y, then x, then y again. Edge pixels repeat.
///
/// The first pass shrinks and the last one grows, so that x is filtered on as few rows as can be.
#[derive(Debug)]
pub struct Resample {
    /// At least one pixel.
    pub src: ImageParam,
    /// The three passes, whose blocks have 2, 2 and 1 outputs.
    pub passes: [Taps; 3],
    /// The size of a task, as `i32`s: output columns in units of 64, and output rows. A GPU
    /// ignores it.
    pub tile: [Param; 2],
    /// Of any size.
    pub out: Func,
    pixels: Pixels,
    stages: [Func; 7],
}

impl Resample {
    /// Defines the passes for one kind of pixel.
    pub fn new(pixels: Pixels) -> Resample {
        Resample::with_sums(pixels, Type::F32)
    }

    /// For bytes without straight alpha, with twice the lanes. Weights have 15 binary places.
    ///
    /// Sums have 6, so each product errs by up to 1/128 of a level, and they wrap at 512.
    pub fn in_fixed_point(channels: u8) -> Resample {
        Resample::with_sums(Pixels { sample: Type::U8, channels, straight_alpha: false }, Type::I16)
    }

    fn with_sums(pixels: Pixels, ty: Type) -> Resample {
        let (point @ [c, x, y], pair) = (vars(["c", "x", "y"]), Var::new("pair"));
        let passes = [("down", 2), ("across", 2), ("up", 1)].map(|(n, len)| Taps::new(n, ty, len));
        let src = pixels.input();
        let nearest = |at: Expr, dim: usize| clamp(at, 0, src.dim(dim).extent() - 1);

        let (down, (weight, row)) =
            (func("down", (c, x, y, pair), cast(ty, 0)), passes[0].terms(y, pair));
        let term = match ty {
            Type::F32 => pixels.weighted(&src, row, weight),
            _ => product(weight, i16(src.at((c, x, nearest(row, 2)))) << PLACES),
        };
        down.add_assign((c, x, y, pair), term);
        let rows = func("rows", point, down.at((c, x, y % 2, y / 2)));
        let turned = func("turned", point, rows.at(point));

        let (across, (weight, column)) =
            (func("across", point, cast(ty, 0)), passes[1].terms(x % 2, x / 2));
        across.add_assign(point, product(weight, turned.at((c, nearest(column, 1), y))));
        let columns = func("columns", point, across.at(point));
        let upright = func("upright", point, columns.at(point));

        let start = if ty.is_float() { pixels.start().into() } else { i16(1 << (PLACES - 1)) };
        let (up, (weight, row)) = (func("up", point, start), passes[2].terms(0, y));
        up.add_assign(point, product(weight, upright.at((c, x, row))));
        let level = match ty {
            Type::F32 => up.clone(),
            _ => func("level", point, clamp(up.at(point) >> PLACES, 0, 255)),
        };
        let tile = ["tile_width", "tile_height"].map(|name| Param::new(name, Type::I32));
        tile.iter().for_each(|size| _ = size.set_range(1, 1 << 24));
        let (out, stages) =
            (pixels.output(&level), [down, rows, turned, across, columns, upright, up]);
        Resample { src, passes, tile, out, pixels, stages }
    }

    /// Turns each strip of a tile on its side for the pass along x, so that every pass reads whole
    /// vectors.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let Resample { out, pixels, tile: [width, height], .. } = self;
        let [down, rows, turned, across, columns, upright, up] = &self.stages;
        let [c, x, y, xo, yo, xi, yi, yq, task] =
            vars(["c", "x", "y", "xo", "yo", "xi", "yi", "yq", "task"]);
        let ty = self.passes[0].weights.ty();
        // Transposes go by blocks of 16 bytes.
        let side = 16 / ty.bytes() as i32;
        let (lanes, span) = (target.natural_vector_size(ty).max(side), pixels.span(target, ty));

        out.split_with(x, x, xi, span, ShiftInwards);
        out.tile_with(
            (x, y),
            (xo, yo),
            (x, y),
            ((width * 64 + span - 1) / span, height),
            GuardWithIf,
        );
        pixels.vectorize(out.fuse(xo, yo, task).parallel(task), xi);
        pixels.accumulate(up, out, x);

        upright.compute_at(out, task).align_bounds(x, lanes, 0).align_bounds(y, 2, 0);
        upright
            .tile_with((x, y), (x, y), (xi, yi), (lanes, lanes), RoundUp)
            .split(yi, yq, yi, side);
        pixels.store(upright);
        pixels.vectorize(upright.unroll(yi), xi);
        pixels.schedule_rows(rows.compute_at(upright, y), down, target, ty);

        turned
            .compute_at(upright, y)
            .hoist_storage(out, task)
            .split_with(x, x, xi, side, ShiftInwards)
            .reorder((y, c, xi, x));
        columns.compute_at(upright, x).split_with(x, x, xi, 2, RoundUp).reorder((y, c, xi, x));
        for f in [turned, columns] {
            f.reorder_storage((y, c, x)).vectorize(y).unroll(c).unroll(xi);
        }
        // The rows of the next pair, which are too many for the processor to follow by itself.
        let tap = &down.update_rvars(0).unwrap_or_default()[0];
        down.update(0).prefetch(&self.src, tap, tap, i32(ceil(&self.passes[0].step)));

        let tap = &across.update_rvars(0).unwrap_or_default()[0];
        across.compute_at(columns, x).reorder_storage((y, c, x)).reorder((y, c, x));
        across.update(0).reorder((y, c, x, tap));
        for stage in [across.pure_stage(), across.update(0)] {
            stage.vectorize(y).unroll(c).unroll(x);
        }
    }

    /// Makes each pass a kernel. Where a block starts is worked out there, so the GPU needs `f64`.
    fn schedule_gpu(&self) {
        let [down, rows, _, across, columns, _, up] = &self.stages;
        for (f, sum) in [(rows, down), (columns, across), (&self.out, up)] {
            pass_on_gpu(f, Some(sum));
        }
    }
}
