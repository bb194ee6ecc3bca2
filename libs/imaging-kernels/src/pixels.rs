//! How the filters on interleaved pixels read, write and vectorise them.

use crate::gpu::in_tiles;
use oxyhalide::Dimension;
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

    pub(crate) fn input(self) -> ImageParam {
        let src = ImageParam::new("src", self.sample, 3);
        self.declare([0, 1, 2].map(|dim| src.dim(dim)));
        src
    }

    /// `weight` times a premultiplied sample, from the nearest row that `src` has.
    pub(crate) fn weighted(self, src: &ImageParam, row: Expr, weight: Expr) -> Expr {
        let ([c, x], last) = (vars(["c", "x"]), i32::from(self.channels) - 1);
        let row = clamp(row, 0, src.dim(2).extent() - 1);
        let [value, alpha] = [c.into(), Expr::from(last)].map(|c| f32(src.at((c, x, &row))));
        match self.straight_alpha {
            true => weight * alpha * select(eq(c, last), 1, value),
            false => weight * value,
        }
    }

    /// Where the last sum starts. Without alpha, it can hold the half that rounds it.
    pub(crate) fn start(self) -> f32 {
        if self.straight_alpha { 0.0 } else { 0.5 }
    }

    pub(crate) fn output(self, sum: &Func) -> Func {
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

    /// Pixels that fill four to six vectors of `sums`.
    pub(crate) fn span(self, target: &Target, sums: Type) -> i32 {
        target.natural_vector_size(sums) * [4, 2, 2, 1][usize::from(self.channels) - 1]
    }

    /// Makes vectors of `c` and of the loop `x`. Alpha is quickest with a vector for each channel.
    pub(crate) fn vectorize(self, stage: impl Into<Stage>, x: Var) {
        let (stage, c): (Stage, _) = (stage.into(), Var::new("c"));
        if self.straight_alpha {
            stage.reorder((x, c)).unroll(c).vectorize(x);
        } else {
            stage.vectorize(c).vectorize(x);
        }
    }

    /// Lays a function out to suit `vectorize`.
    pub(crate) fn store(self, f: &Func) {
        let [c, x] = vars(["c", "x"]);
        if self.straight_alpha {
            f.reorder_storage((x, c));
        }
    }

    /// Keeps `sum` in registers, for all of `x` and `y` in the loop `at` of `reader`.
    pub(crate) fn accumulate(self, sum: &Func, reader: &Func, at: Var) {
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
    pub(crate) fn schedule_rows(self, rows: &Func, down: &Func, target: &Target, sums: Type) {
        let [x, y, xi, yi] = vars(["x", "y", "xi", "yi"]);
        let span = self.span(target, sums);
        rows.align_bounds(y, 2, 0).tile_with(
            (x, y),
            (x, y),
            (xi, yi),
            (span, 2),
            (ShiftInwards, RoundUp),
        );
        self.store(rows.align_storage(x, target.natural_vector_size(sums)));
        self.vectorize(rows.unroll(yi), xi);
        self.accumulate(down, rows, x);
    }
}

/// Makes `f` a GPU kernel with a thread for each pixel, whose registers hold `sum`.
pub(crate) fn pass_on_gpu(f: &Func, sum: Option<&Func>) {
    let [c, tx] = vars(["c", "tx"]);
    in_tiles(f.compute_root().unroll(c), (1, 1), GuardWithIf);
    if let Some(sum) = sum {
        let tap = &sum.update_rvars(0).unwrap_or_default()[0];
        sum.compute_at(f, tx).unroll(c).update(0).reorder((c, tap)).unroll(c);
    }
}
