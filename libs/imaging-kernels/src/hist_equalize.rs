//! Shows a histogram made in parallel, a running sum, and a look-up table.

use crate::gpu::in_tiles;
use oxyhalide::TailStrategy::GuardWithIf;
use oxyhalide::prelude::*;

/// Histogram equalisation: shifts each pixel so that all luminances become equally common.
#[derive(Debug)]
pub struct HistEqualize {
    /// Planar RGB, with fewer than 2^31 pixels.
    pub src: ImageParam,
    /// How much of the shift is made: an `f32`, at first 1.
    pub strength: Param,
    /// Like `src`.
    pub out: Func,
    luma: Func,
    /// Each row's own histogram, with the domains over a row and over the rows.
    per_row: Option<(Func, RDom, RDom)>,
    counts: Func,
    cdf: Func,
    shift: Func,
    delta: Func,
}

impl HistEqualize {
    /// Equalises `u8` samples.
    pub fn for_u8() -> HistEqualize {
        HistEqualize::new(Type::U8, Type::U16, Type::I16)
    }

    /// Equalises `u16` samples, with a bin for each of their values.
    pub fn for_u16() -> HistEqualize {
        HistEqualize::new(Type::U16, Type::U32, Type::I32)
    }

    fn new(sample: Type, wide: Type, signed: Type) -> HistEqualize {
        let white: i32 = if sample == Type::U8 { 255 } else { 65535 };
        let [x, y, c, v] = vars(["x", "y", "c", "v"]);
        let src = ImageParam::new("src", sample, 3);
        let strength = Param::with_value("strength", 1.0);

        let [red, green, blue] = [0, 1, 2].map(|c| cast(wide, src.at((x, y, c))));
        let luma =
            func("luma", (x, y), cast(sample, (77 * red + 150 * green + 29 * blue + 128) >> 8));
        let counts = func("counts", v, 0);
        // A histogram for each row lets threads count apart, but is too large with 65,536 bins.
        let per_row = if sample == Type::U8 {
            let across = RDom::new("across", [(0, src.width())]);
            let down = RDom::new("down", [(0, src.height())]);
            let per_row = func("per_row", (v, y), 0);
            per_row.add_assign((i32(luma.at((across.x(), y))), y), 1);
            counts.add_assign(v, per_row.at((v, down.x())));
            Some((per_row, across, down))
        } else {
            let pixel = RDom::new("pixel", [(0, src.width()), (0, src.height())]);
            counts.add_assign(i32(luma.at((pixel.x(), pixel.y()))), 1);
            None
        };

        let level = RDom::new("level", [(1, white)]).x();
        let cdf = func("cdf", v, counts.at(v));
        cdf.add_assign(&level, cdf.at(&level - 1));
        let even = i32(white * i64(cdf.at(v)) / (i64(src.width()) * i64(src.height())));
        let shift = func("shift", v, cast(signed, round(&strength * f32(even - v))));
        let delta = func("delta", (x, y), shift.at(i32(luma.at((x, y)))));
        let shifted = cast(signed, src.at((x, y, c))) + delta.at((x, y));
        let out = func("out", (x, y, c), saturating_cast(sample, shifted));
        out.bound(c, 0, 3);
        HistEqualize { src, strength, out, luma, per_row, counts, cdf, shift, delta }
    }

    /// Counts in one pass over the image, and shifts in another.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let HistEqualize { src, out, luma, per_row, counts, cdf, shift, delta, .. } = self;
        let [x, y, c, v, yo, yi] = vars(["x", "y", "c", "v", "yo", "yi"]);
        let (lanes, bins) =
            (target.natural_vector_size(src.ty()), target.natural_vector_size(Type::I32));
        counts.compute_root().vectorize_by(v, bins);
        if let Some((per_row, across, down)) = per_row {
            // Four rows take turns, because neighbouring pixels often hit the same bin.
            let rows = per_row.in_all();
            rows.compute_root().split(y, yo, yi, 4).parallel_by(yo, 4).vectorize_by(v, bins);
            luma.compute_root().parallel_by(y, 16).vectorize_by(x, lanes);
            per_row.compute_at(&rows, yo).vectorize_by(v, bins);
            per_row.update(0).reorder((y, across.x())).unroll(y);
            counts.update(0).reorder((v, down.x())).vectorize_by(v, bins);
        }
        cdf.compute_root();
        shift.compute_root();
        out.split_with(y, yo, yi, 16, GuardWithIf).reorder((c, x, yi, yo));
        out.unroll(c).vectorize_by(x, lanes).parallel(yo);
        delta.compute_at(out, x).vectorize_by(x, lanes);
    }

    /// Counts with atomic updates: for bytes, each row in a block's shared memory.
    fn schedule_gpu(&self) {
        let HistEqualize { out, per_row, counts, cdf, shift, .. } = self;
        let [x, y, c, v, block, thread, turn] =
            vars(["x", "y", "c", "v", "block", "thread", "turn"]);

        in_tiles(out.reorder((x, c, y)).unroll(c), (4, 1), GuardWithIf).reorder((x, c));
        counts.compute_root().gpu_tile(v, block, thread, 256);
        shift.compute_root().gpu_tile(v, block, thread, 256);
        let Some((per_row, across, down)) = per_row else {
            let pixel = counts.update_rvars(0).unwrap_or_default();
            counts.update(0).atomic().gpu_tile(&pixel[0], block, thread, 256).gpu_blocks(&pixel[1]);
            // One long chain of additions is quicker on the processor.
            cdf.compute_root();
            return;
        };
        let rows = per_row.in_all();
        rows.compute_root().gpu_blocks(y).gpu_threads(v);
        per_row.compute_at(&rows, y).gpu_threads(v);
        let count = per_row.update(0);
        count
            .atomic()
            .split(across.x(), turn, thread, 256)
            .reorder((turn, thread))
            .gpu_threads(thread);
        let sum = counts.update(0);
        sum.atomic().split(down.x(), block, turn, 16).reorder((turn, v, block));
        sum.gpu_blocks(block).gpu_threads(v);
        cdf.compute_at(shift, block).gpu_threads(v);
    }
}
