//! Shows interleaved pixels, a reduction whose length is a parameter, and a change of layout in
//! the middle of a pipeline.

use crate::gpu::in_tiles;
use oxyhalide::prelude::*;
use std::f64::consts::PI;

/// Lanczos-3 resampling by any scale, up or down.
#[derive(Debug)]
pub struct Resize {
    /// Interleaved pixels, indexed `(channel, x, y)`.
    pub src: ImageParam,
    /// Output pixels for each input pixel: an `f64` from 0.001 to 1000, at first 0.4.
    pub scale: Param,
    /// Like `src`, with the sides that [`Resize::scaled`] gives. Integers are rounded and clamped.
    pub out: Func,
    tap: RVar,
    tables: [Func; 4],
    down: Func,
    short: Func,
    edged: Func,
    across: Func,
    narrow: Func,
}

impl Resize {
    /// Resamples pixels of `channels` samples each, of type `u8`, `u16` or `f32`.
    pub fn new(sample: Type, channels: u8) -> Resize {
        let channels = i32::from(channels);
        let [x, y, c, t] = vars(["x", "y", "c", "t"]);
        let src = ImageParam::new("src", sample, 3);
        let scale = Param::with_value("scale", f64(0.4));
        scale.set_range(0.001, 1000.0);

        // Shrinking widens the kernel. Positions are `f64`, to stay exact far from the origin.
        let width = max(1 / &scale, 1);
        let taps = i32(ceil(6 * &width));
        let tap = RDom::new("tap", [(0, &taps)]).x();
        let centre = (f64(x) + 0.5) / &scale - 0.5;
        let first = func("first", x, i32(ceil(&centre - 3 * &width)));
        let distance = f32((f64(first.at(x) + t) - centre) / width);
        let angle = &distance * PI;
        let lobes = sin(&angle) * sin(&angle / 3) * 3 / (&angle * &angle);
        let lobes = select(lt(abs(&distance), 3), lobes, 0);
        let kernel = func("kernel", (t, x), select(lt(abs(distance), 1e-6), 1, lobes));
        let area = func("area", x, 0.0);
        area.add_assign(x, kernel.at((&tap, x)));
        let weight = func("weight", (t, x), kernel.at((t, x)) / area.at(x));

        let (last_x, last_y) = (src.dim(1).extent() - 1, src.dim(2).extent() - 1);
        let row = clamp(first.at(y) + &tap, 0, last_y);
        let down = func("down", (c, x, y), 0.0);
        down.add_assign((c, x, y), weight.at((&tap, y)) * f32(src.at((c, x, row))));
        let short = func("short", (c, x, y), down.at((c, x, y)));

        // `first` comes from a table, so a clamp tells the compiler which columns can be read.
        let edged = func("edged", (c, x, y), short.at((c, clamp(likely(x), 0, &last_x), y)));
        let column = clamp(first.at(x), -&taps, last_x) + &tap;
        let across = func("across", (c, x, y), 0.0);
        across.add_assign((c, x, y), weight.at((&tap, x)) * edged.at((c, column, y)));
        let half = if sample == Type::F32 { 0.0 } else { 0.5 };
        let narrow = func("narrow", (c, x, y), across.at((c, x, y)) + half);
        let out = func("out", (c, x, y), cast(sample, narrow.at((c, x, y))));

        out.bound(c, 0, channels);
        let result = out.output_buffer();
        for [channel, column] in [[src.dim(0), src.dim(1)], [result.dim(0), result.dim(1)]] {
            channel.set_bounds(0, channels);
            column.set_stride(channels);
        }
        let tables = [first, kernel, area, weight];
        Resize { src, scale, out, tap, tables, down, short, edged, across, narrow }
    }

    /// The whole pixels that a side of `length` pixels becomes.
    pub fn scaled(length: usize, scale: f64) -> usize {
        // A decimal scale may be stored as a little less than it says.
        (length as f64 * scale * (1.0 + 4.0 * f64::EPSILON)) as usize
    }

    /// Resamples a strip along y, transposes it, and resamples it along x, so that both passes
    /// read whole vectors.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let Resize { out, tap, tables, down, short, edged, across, narrow, .. } = self;
        let [x, y, c, xo, yo, xi, yi] = vars(["x", "y", "c", "xo", "yo", "xi", "yi"]);
        let lanes = target.natural_vector_size(Type::F32);
        let [first, kernel, area, weight] = tables;
        first.compute_root();
        kernel.compute_root().vectorize_by(x, lanes);
        area.compute_root();
        weight.compute_root();

        out.tile((x, y), (xo, yo), (xi, yi), (lanes, lanes)).unroll(c).vectorize(xi).parallel(yo);
        short.compute_at(out, yo).vectorize(c).vectorize_by(x, 2 * lanes);
        down.compute_at(short, x).vectorize(c).vectorize(x);
        down.update(0).reorder((c, x, tap)).vectorize(c).vectorize(x);
        for (f, level) in [(edged, yo), (narrow, xo)] {
            f.compute_at(out, level).reorder_storage((y, c, x)).reorder((y, c, x));
            f.vectorize(y).unroll(c);
        }
        across.compute_at(narrow, x).reorder_storage((y, c, x)).vectorize(y).unroll(c);
        across.update(0).reorder((y, c, tap)).vectorize(y).unroll(c);
    }

    /// Makes each pass a kernel. The small tables stay on the processor, since not every GPU has `f64`.
    fn schedule_gpu(&self) {
        let Resize { out, tap, tables, down, short, across, .. } = self;
        let [x, c, tx] = vars(["x", "c", "tx"]);

        tables.iter().for_each(|table| _ = table.compute_root());
        tables[1].vectorize_by(x, 8);
        for (f, sum) in [(short, down), (out, across)] {
            in_tiles(f.compute_root().unroll(c), (1, 1), TailStrategy::GuardWithIf);
            sum.compute_at(f, tx).unroll(c).update(0).reorder((c, tap)).unroll(c);
        }
    }
}
