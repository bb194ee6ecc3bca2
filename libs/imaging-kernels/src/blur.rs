//! Shows unrolling: neighbouring rows are computed together, and share the first pass in registers.

use crate::gpu::in_tiles;
use oxyhalide::TailStrategy::GuardWithIf;
use oxyhalide::prelude::*;

/// A 3x3 box blur, as two passes of three taps.
#[derive(Debug)]
pub struct Blur {
    /// One plane.
    pub src: ImageParam,
    /// The mean of the window whose top left is `(x, y)`, so 2 narrower and 2 shorter than `src`.
    pub out: Func,
}

impl Blur {
    /// A blur of `sample`s. Sums have that type too, so integers need two bits to spare.
    pub fn new(sample: Type) -> Blur {
        let [x, y] = vars(["x", "y"]);
        let src = ImageParam::new("src", sample, 2);
        let row =
            func("row", (x, y), (src.at((x, y)) + src.at((x + 1, y)) + src.at((x + 2, y))) / 3);
        let out =
            func("out", (x, y), (row.at((x, y)) + row.at((x, y + 1)) + row.at((x, y + 2))) / 3);
        Blur { src, out }
    }

    /// Gives each thread a strip of rows, and computes eight of them at a time.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let Blur { src, out } = self;
        let [x, y, yi] = vars(["x", "y", "yi"]);
        out.split(y, y, yi, 8).reorder((yi, x)).unroll(yi).parallel_by(y, 2);
        out.vectorize_by(x, target.natural_vector_size(src.ty()));
    }

    /// Gives each thread a small tile.
    fn schedule_gpu(&self) {
        let columns = 8 / self.src.ty().bytes() as i32;
        in_tiles(&self.out, (columns, 4), GuardWithIf);
    }
}
