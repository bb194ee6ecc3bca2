//! Shows weights passed as tables, accumulators shared by two outputs, and tiles whose size is a
//! parameter. `oxyhalide-imaging` works out the tables that make these a blur or a resize.

use oxyhalide::TailStrategy::{GuardWithIf, RoundUp, ShiftInwards};
use oxyhalide::prelude::*;

/// Interleaved pixels, indexed `(channel, x, y)`.
#[derive(Clone, Copy, Debug)]
pub struct Pixels {
    /// `u8` or `u16`.
    pub sample: Type,
    /// From 1 to 4.
    pub channels: u8,
    /// The last channel is an opacity that the others have not been multiplied by.
    pub straight_alpha: bool,
}

impl Pixels {
    fn declare(self, [channel, column, row]: [Dimension; 3]) {
        channel.set_bounds(0, i32::from(self.channels));
        column.set_min(0).set_stride(i32::from(self.channels));
        row.set_min(0);
    }

    fn input(self) -> ImageParam {
        let src = ImageParam::new("src", self.sample, 3);
        self.declare([0, 1, 2].map(|dim| src.dim(dim)));
        src
    }

    /// A premultiplied sample, from the nearest row that `src` has.
    fn read(self, src: &ImageParam, row: Expr) -> Expr {
        let ([c, x], last) = (vars(["c", "x"]), i32::from(self.channels) - 1);
        let row = clamp(row, 0, src.dim(2).extent() - 1);
        let [value, alpha] = [c.into(), Expr::from(last)].map(|c| f32(src.at((c, x, &row))));
        if self.straight_alpha { select(eq(c, last), &alpha, value * &alpha) } else { value }
    }

    /// Where the last sum starts. Without alpha, it can hold the half that rounds it.
    fn start(self) -> f32 {
        if self.straight_alpha { 0.0 } else { 0.5 }
    }

    fn output(self, sum: &Func) -> Func {
        let ([c, x, y], last) = (vars(["c", "x", "y"]), i32::from(self.channels) - 1);
        let mut value = sum.at((c, x, y));
        if self.straight_alpha {
            let alpha = sum.at((last, x, y));
            let scale = select(ge(&alpha, 0.5), 1 / &alpha, 0);
            value = value * select(eq(c, last), 1, scale) + 0.5;
        }
        let out = func("out", (c, x, y), cast(self.sample, value));
        self.declare([0, 1, 2].map(|dim| out.output_buffer().dim(dim)));
        out.bound(c, 0, i32::from(self.channels));
        out
    }

    /// Pixels that fill four to six vectors.
    fn span(self, target: &Target) -> i32 {
        target.natural_vector_size(Type::F32) * [4, 2, 2, 1][usize::from(self.channels) - 1]
    }

    /// Makes vectors of `c` and of the loop `x`. Alpha is quickest with a vector for each channel.
    fn vectorize(self, stage: impl Into<Stage>, x: Var) {
        let (stage, c): (Stage, _) = (stage.into(), Var::new("c"));
        if self.straight_alpha {
            stage.reorder((x, c)).unroll(c).vectorize(x);
        } else {
            stage.vectorize(c).vectorize(x);
        }
    }

    /// Lays a function out to suit `vectorize`.
    fn store(self, f: &Func) {
        let [c, x] = vars(["c", "x"]);
        if self.straight_alpha {
            f.reorder_storage((x, c));
        }
    }

    /// Keeps `sum` in registers, for all of `x` and `y` in the loop `at` of `reader`.
    fn accumulate(self, sum: &Func, reader: &Func, at: Var) {
        let [c, x, y] = vars(["c", "x", "y"]);
        let tap = sum.update_rvars(0).unwrap_or_default();
        self.store(sum.compute_at(reader, at));
        sum.update(0).reorder(
            [c, x, y]
                .map(LoopVar::from)
                .into_iter()
                .chain(tap.iter().map(LoopVar::from))
                .collect::<Vec<_>>(),
        );
        for stage in [sum.pure_stage(), sum.update(0)] {
            self.vectorize(stage.unroll(y), x);
        }
    }

    /// Computes pairs of `rows` from `down`, so that each sample is converted once for both.
    fn schedule_rows(self, rows: &Func, down: &Func, target: &Target) {
        let [x, y, xi, yi] = vars(["x", "y", "xi", "yi"]);
        let span = self.span(target);
        rows.align_bounds(y, 2, 0).tile_with(
            (x, y),
            (x, y),
            (xi, yi),
            (span, 2),
            (ShiftInwards, RoundUp),
        );
        self.store(rows.align_storage(x, target.natural_vector_size(Type::F32)));
        self.vectorize(rows.unroll(yi), xi);
        self.accumulate(down, rows, x);
    }
}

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

/// The same short filter along y and then x. Edge pixels repeat.
#[derive(Debug)]
pub struct Convolve {
    /// At least one pixel.
    pub src: ImageParam,
    /// An odd number of `f32` weights, centred on the output, with a zero before and after them.
    pub weights: ImageParam,
    /// As large as `src`.
    pub out: Func,
    pixels: Pixels,
    stages: [Func; 4],
}

impl Convolve {
    /// Defines the passes for one kind of pixel.
    pub fn new(pixels: Pixels) -> Convolve {
        let point @ [c, x, y] = vars(["c", "x", "y"]);
        let (src, weights) = (pixels.input(), ImageParam::new("weights", Type::F32, 1));
        weights.dim(0).set_min(0);
        let taps = weights.width() - 2;
        let radius = &taps / 2;

        let tap = RDom::new("tap", [(0, &taps + 1)]).x();
        let down = func("down", point, 0.0);
        let sample = pixels.read(&src, y / 2 * 2 - &radius + &tap);
        down.add_assign(point, weights.at(&tap + 1 - y % 2) * sample);
        let rows = func("rows", point, down.at(point));
        let edged =
            func("edged", point, rows.at((c, clamp(likely(x), 0, src.dim(1).extent() - 1), y)));

        let tap = RDom::new("tap", [(0, taps)]).x();
        let across = func("across", point, pixels.start());
        across.add_assign(point, weights.at(&tap + 1) * edged.at((c, x - radius + &tap, y)));
        let out = pixels.output(&across);
        Convolve { src, weights, out, pixels, stages: [down, rows, edged, across] }
    }

    /// Takes two rows of a tile through both passes at a time.
    pub fn schedule(&self, target: &Target) {
        let Convolve { out, pixels, stages: [down, rows, edged, across], .. } = self;
        let [x, y, xo, yo, xi, yi, task] = vars(["x", "y", "xo", "yo", "xi", "yi", "task"]);
        let span = pixels.span(target);
        out.split_with(x, x, xi, span, ShiftInwards).split_with(y, y, yi, 2, GuardWithIf);
        out.reorder((xi, x, yi, y)).split_with(x, xo, x, 512 / span, GuardWithIf);
        out.split_with(y, yo, y, 16, GuardWithIf).reorder((x, yi, y, xo, yo));
        pixels.vectorize(out.fuse(xo, yo, task).parallel(task), xi);
        pixels.accumulate(across, out, x);

        pixels.schedule_rows(rows.compute_at(out, y).hoist_storage(out, task), down, target);
        edged.compute_at(out, yi).hoist_storage(out, task);
        pixels.store(edged.split_with(x, x, xi, target.natural_vector_size(Type::F32), RoundUp));
        pixels.vectorize(edged, xi);
    }
}
