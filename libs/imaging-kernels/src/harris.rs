//! Shows several sliding windows in one strip, and two functions that share a loop.

use crate::gpu::{in_tiles, staged};
use crate::total;
use oxyhalide::TailStrategy::GuardWithIf;
use oxyhalide::prelude::*;

/// Harris's corner response: positive at corners, negative along edges, near 0 where flat.
#[derive(Debug)]
pub struct Harris {
    /// Planar `f32` RGB.
    pub src: ImageParam,
    /// How much an edge counts against being a corner: an `f32`, at first 0.04.
    pub k: Param,
    /// One `f32` plane for the 5x5 window whose top left is `(x, y)`, so 4 narrower and 4 shorter
    /// than `src`.
    pub out: Func,
    grey: Func,
    dx: Func,
    dy: Func,
}

impl Harris {
    /// Defines the response from Sobel gradients, summed over 3x3 pixels.
    pub fn new() -> Harris {
        let [x, y] = vars(["x", "y"]);
        let src = ImageParam::new("src", Type::F32, 3);
        let k = Param::with_value("k", 0.04);

        let [red, green, blue] = [0, 1, 2].map(|c| src.at((x, y, c)));
        let grey = func("grey", (x, y), 0.299 * red + 0.587 * green + 0.114 * blue);
        let sobel = |step: &dyn Fn(i32) -> Expr| (step(0) + 2 * step(1) + step(2)) * (1.0 / 12.0);
        let dx = func("dx", (x, y), sobel(&|j| grey.at((x + 2, y + j)) - grey.at((x, y + j))));
        let dy = func("dy", (x, y), sobel(&|i| grey.at((x + i, y + 2)) - grey.at((x + i, y))));

        let windowed = |name, u: &Func, v: &Func| {
            let products = (0..3).map(|j| u.at((x, y + j)) * v.at((x, y + j)));
            let column = func(name, (x, y), total(products));
            total((0..3).map(|i| column.at((x + i, y))))
        };
        let (xx, yy, xy) =
            (windowed("xx", &dx, &dx), windowed("yy", &dy, &dy), windowed("xy", &dx, &dy));
        let trace = &xx + &yy;
        let out = func("out", (x, y), xx * yy - &xy * &xy - &k * &trace * &trace);
        Harris { src, k, out, grey, dx, dy }
    }

    /// Slides the luminance and both gradients down strips of rows.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let Harris { out, grey, dx, dy, .. } = self;
        let [x, y, yo, yi] = vars(["x", "y", "yo", "yi"]);
        let lanes = target.natural_vector_size(Type::F32);
        out.split_with(y, yo, yi, 64, GuardWithIf).parallel(yo).vectorize_by(x, lanes);
        for f in [grey, dx, dy] {
            f.store_at(out, yo).compute_at(out, yi).vectorize_by(x, lanes).align_storage(x, lanes);
        }
        dx.compute_with(dy, x);
    }

    /// Keeps the luminance and both gradients of a tile in shared memory.
    fn schedule_gpu(&self) {
        let Harris { out, grey, dx, dy, .. } = self;
        in_tiles(out, (2, 2), TailStrategy::ShiftInwards);
        for f in [grey, dx, dy] {
            staged(f, out, Var::new("bx"));
        }
    }
}

impl Default for Harris {
    fn default() -> Harris {
        Harris::new()
    }
}
