//! Shows the trade between recomputing and storing: a long chain is fused in groups.

use crate::gpu::in_tiles;
use crate::total;
use oxyhalide::TailStrategy::GuardWithIf;
use oxyhalide::prelude::*;

/// Many 5x5 stencils in a row, whose weights count from 1 to 25 in reading order.
#[derive(Debug)]
pub struct StencilChain {
    /// One plane.
    pub src: ImageParam,
    /// Like `src`.
    pub out: Func,
    /// The input with its edges repeated, and then each stencil.
    stages: Vec<Func>,
}

impl StencilChain {
    /// `length` stencils on `u16` samples, whose sums wrap. This is a benchmark, not a picture.
    pub fn wrapping(length: u8) -> StencilChain {
        StencilChain::new(Type::U16, length, |_, rank| u16(rank))
    }

    /// `length` stencils on `f32` samples, as a blur. The weights are scaled to sum to 1, and every
    /// second stencil is turned upside down so that the picture does not drift.
    pub fn averaging(length: u8) -> StencilChain {
        StencilChain::new(Type::F32, length, |stage, rank| {
            f32(f64::from(if stage % 2 == 0 { rank } else { 26 - rank }) / 325.0)
        })
    }

    fn new(sample: Type, length: u8, weight: impl Fn(u8, i32) -> Expr) -> StencilChain {
        let [x, y] = vars(["x", "y"]);
        let src = ImageParam::new("src", sample, 2);
        let mut out = func("stage0", (x, y), boundary::repeat_edge(&src).at((x, y)));
        let mut stages = vec![out.clone()];
        for stage in 1..=length {
            let term = |i: i32| weight(stage, i + 1) * out.at((x + (i % 5 - 2), y + (i / 5 - 2)));
            out = func(&format!("stage{stage}"), (x, y), total((0..25).map(term)));
            stages.push(out.clone());
        }
        StencilChain { src, out, stages }
    }

    /// Takes strips of rows through two stencils at a time, storing only every second in full.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let [x, y, yo, yi] = vars(["x", "y", "yo", "yi"]);
        let lanes = target.natural_vector_size(self.src.ty());
        // The copy of the input joins the first group.
        let (first, rest) = self.stages.split_at(self.stages.len().min(3));
        let groups = std::iter::once(first).chain(rest.chunks(2));
        for (last, others) in groups.filter_map(<[Func]>::split_last) {
            last.compute_root().split_with(y, yo, yi, 64, GuardWithIf);
            last.parallel(yo).vectorize_by(x, lanes);
            if *last != self.out {
                last.align_storage(x, lanes);
            }
            for f in others {
                f.store_at(last, yo)
                    .compute_at(last, yi)
                    .vectorize_by(x, lanes)
                    .align_storage(x, lanes);
            }
        }
    }

    /// Makes each stencil a kernel, whose threads share their loads between two rows.
    fn schedule_gpu(&self) {
        for stage in self.stages.iter().skip(1).filter(|&stage| *stage != self.out) {
            in_tiles(stage.compute_root(), (1, 2), TailStrategy::RoundUp);
        }
        in_tiles(&self.out, (1, 2), GuardWithIf);
    }
}
