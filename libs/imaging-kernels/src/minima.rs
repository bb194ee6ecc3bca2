//! Shows a reduction that keeps a whole vector of partial results.

use crate::Pixels;
use oxyhalide::prelude::*;

/// Shrinks a picture to a few pixels that have the same least value in each channel.
#[derive(Debug)]
pub struct Minima {
    /// At least as wide as `out`.
    pub src: ImageParam,
    /// 16 pixels wide. Each row stands for 32 of `src`.
    pub out: Func,
    pixels: Pixels,
    least: Func,
}

impl Minima {
    /// For pixels of this many bytes.
    pub fn new(channels: u8) -> Minima {
        let pixels = Pixels { sample: Type::U8, channels, straight_alpha: false };
        let (point @ [c, x, y], src) = (vars(["c", "x", "y"]), pixels.input());
        let [width, height] = [1, 2].map(|dim| src.dim(dim).extent());
        let r = RDom::new("r", [(0, (&width + 15) / 16), (0, 32.into())]);
        let sample = src.at((c, x + min(16 * r.x(), width - 16), min(32 * y + r.y(), height - 1)));
        let least = func("least", point, u8(255));
        least.assign(point, min(least.at(point), sample));
        let out = pixels.output(&least);
        out.bound(x, 0, 16).output_buffer().dim(1).set_bounds(0, 16);
        Minima { src, out, pixels, least }
    }

    /// A task for each row of `out`, or on a GPU a block.
    pub fn schedule(&self, target: &Target) {
        let [x, y] = vars(["x", "y"]);
        if target.gpu().is_some() {
            self.least.compute_at(&self.out, x);
            self.out.gpu_blocks(y).gpu_threads(x);
            return;
        }
        self.pixels.vectorize(self.out.parallel(y), x);
        self.pixels.accumulate(&self.least, &self.out, y);
    }
}
