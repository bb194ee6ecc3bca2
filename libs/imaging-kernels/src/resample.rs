//! Shows weights passed as tables, accumulators shared by two outputs, and tiles whose size is a
//! parameter. `oxyhalide-imaging` works out the tables that make these a blur or a resize.

use crate::Pixels;
use oxyhalide::TailStrategy::{GuardWithIf, RoundUp, ShiftInwards};
use oxyhalide::prelude::*;

/// The weights along one axis. Outputs come in blocks that read the same inputs.
#[derive(Debug)]
pub struct Taps {
    /// `f32`, indexed `(output in the block, tap, block)`. The nearest block stands for any other.
    pub weights: ImageParam,
    /// Block `b` starts reading at `floor(b * step + offset)`. Both are `f64`.
    pub step: Param,
    /// See `step`.
    pub offset: Param,
}

impl Taps {
    fn new(name: &str) -> Taps {
        let [step, offset] =
            ["step", "offset"].map(|p| Param::new(&format!("{name}_{p}"), Type::F64));
        step.set_range(0.0, 1e12);
        offset.set_range(-1e12, 1e12);
        Taps { weights: ImageParam::new(&format!("{name}_weights"), Type::F32, 3), step, offset }
    }

    /// The weighted sum, at `along`, of what `read` gives at each input coordinate.
    fn sum(
        &self,
        name: &str,
        along: Var,
        block: i32,
        start: f32,
        read: impl Fn(Expr) -> Expr,
    ) -> Func {
        let (point, weights) = (vars(["c", "x", "y"]), &self.weights);
        weights.dim(0).set_bounds(0, block).dim(1).set_min(0).set_stride(block).dim(2).set_min(0);
        let tap = RDom::new("tap", [(0, weights.dim(1).extent())]).x();
        // As a function, so that the outputs of a block are seen to share it.
        let start_of = i32(floor(f64(along) * &self.step + &self.offset));
        let first = func("first", along, clamp(start_of, -(1 << 29), 1 << 29)).at(along / block);
        let weight =
            weights.at((along % block, &tap, clamp(along / block, 0, weights.dim(2).max())));
        let sum = func(name, point, start);
        sum.add_assign(point, weight * read(first + tap));
        sum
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
    /// The size of a task, as `i32`s: output columns in units of 64, and output rows.
    pub tile: [Param; 2],
    /// Of any size.
    pub out: Func,
    pixels: Pixels,
    stages: [Func; 7],
}

impl Resample {
    /// Defines the passes for one kind of pixel.
    pub fn new(pixels: Pixels) -> Resample {
        let point @ [c, x, y] = vars(["c", "x", "y"]);
        let (src, passes) = (pixels.input(), ["down", "across", "up"].map(Taps::new));
        let down = passes[0].sum("down", y, 2, 0.0, |row| pixels.read(&src, row));
        let rows = func("rows", point, down.at(point));
        let turned = func("turned", point, rows.at(point));
        let across = passes[1].sum("across", x, 2, 0.0, |column| {
            turned.at((c, clamp(column, 0, src.dim(1).extent() - 1), y))
        });
        let columns = func("columns", point, across.at(point));
        let upright = func("upright", point, columns.at(point));
        let up = passes[2].sum("up", y, 1, pixels.start(), |row| upright.at((c, x, row)));
        let tile = ["tile_width", "tile_height"].map(|name| Param::new(name, Type::I32));
        tile.iter().for_each(|size| _ = size.set_range(1, 1 << 24));
        let (out, stages) =
            (pixels.output(&up), [down, rows, turned, across, columns, upright, up]);
        Resample { src, passes, tile, out, pixels, stages }
    }

    /// Turns each strip of a tile on its side for the pass along x, so that every pass reads whole
    /// vectors.
    pub fn schedule(&self, target: &Target) {
        let Resample { out, pixels, tile: [width, height], .. } = self;
        let [down, rows, turned, across, columns, upright, up] = &self.stages;
        let [c, x, y, xo, yo, xi, yi, yq, task] =
            vars(["c", "x", "y", "xo", "yo", "xi", "yi", "yq", "task"]);
        let (lanes, span) = (target.natural_vector_size(Type::F32).max(4), pixels.span(target));

        out.split_with(x, x, xi, span, ShiftInwards);
        out.tile_with((x, y), (xo, yo), (x, y), (width * (64 / span), height), GuardWithIf);
        pixels.vectorize(out.fuse(xo, yo, task).parallel(task), xi);
        pixels.accumulate(up, out, x);

        upright.compute_at(out, task).align_bounds(x, lanes, 0).align_bounds(y, 2, 0);
        upright.tile_with((x, y), (x, y), (xi, yi), (lanes, lanes), RoundUp).split(yi, yq, yi, 4);
        pixels.store(upright);
        pixels.vectorize(upright.unroll(yi), xi);
        pixels.schedule_rows(rows.compute_at(upright, y), down, target);

        turned.compute_at(upright, y).split_with(x, x, xi, 4, ShiftInwards).reorder((y, c, xi, x));
        columns.compute_at(upright, x).split_with(x, x, xi, 2, RoundUp).reorder((y, c, xi, x));
        for f in [turned, columns] {
            f.reorder_storage((y, c, x)).vectorize(y).unroll(c).unroll(xi);
        }
        let tap = &across.update_rvars(0).unwrap_or_default()[0];
        across.compute_at(columns, x).reorder_storage((y, c, x)).reorder((y, c, x));
        across.update(0).reorder((y, c, x, tap));
        for stage in [across.pure_stage(), across.update(0)] {
            stage.vectorize(y).unroll(c).unroll(x);
        }
    }
}
