//! Shows a boundary condition, parameters, and a small table computed once for each call.

use crate::gpu::{in_tiles, staged};
use crate::total;
use oxyhalide::TailStrategy::GuardWithIf;
use oxyhalide::prelude::*;

/// An unsharp mask: pushes each pixel's luminance away from a Gaussian blur, and keeps its hue.
#[derive(Debug)]
pub struct Unsharp {
    /// Planar `f32` RGB.
    pub src: ImageParam,
    /// The blur's standard deviation, in pixels: an `f32` above 0, at first 1.5.
    pub sigma: Param,
    /// How much of the detail is added again: an `f32`, at first 1.
    pub strength: Param,
    /// Like `src`. Values are not clamped.
    pub out: Func,
    radius: i32,
    bell: Func,
    taps: Func,
    grey: Func,
    tall: Func,
    gain: Func,
}

impl Unsharp {
    /// A mask whose blur reaches `radius` pixels each way. Twice `sigma` is enough.
    pub fn new(radius: u8) -> Unsharp {
        let radius = i32::from(radius);
        let [x, y, c] = vars(["x", "y", "c"]);
        let src = ImageParam::new("src", Type::F32, 3);
        let sigma = Param::with_value("sigma", 1.5);
        let strength = Param::with_value("strength", 1.0);

        let bell = func("bell", x, exp(f32(x * x) / (-2 * &sigma * &sigma)));
        let area = total((-radius..=radius).map(|i| bell.at(i.abs())));
        let taps = func("taps", x, bell.at(x) / area);
        let smooth = |at: &dyn Fn(i32) -> Expr| {
            (1..=radius).fold(taps.at(0) * at(0), |sum, i| sum + taps.at(i) * (at(-i) + at(i)))
        };

        let edged = boundary::repeat_edge_within(&src, [(0, src.width()), (0, src.height())]);
        let [red, green, blue] = [0, 1, 2].map(|c| edged.at((x, y, c)));
        let grey = func("grey", (x, y), 0.299 * red + 0.587 * green + 0.114 * blue);
        let tall = func("tall", (x, y), smooth(&|i| grey.at((x, y + i))));
        let (plain, soft) = (grey.at((x, y)), smooth(&|i| tall.at((x + i, y))));
        let sharp = &plain + &strength * (&plain - soft);
        // Black has no hue to scale, and stays black.
        let gain = func("gain", (x, y), select(eq(&plain, 0), 1.0, sharp / &plain));
        let out = func("out", (x, y, c), src.at((x, y, c)) * gain.at((x, y)));
        out.bound(c, 0, 3);
        Unsharp { src, sigma, strength, out, radius, bell, taps, grey, tall, gain }
    }

    /// Slides the luminance down strips of rows, and shares each gain among three channels.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let Unsharp { out, bell, taps, grey, tall, gain, .. } = self;
        let [x, y, c, yo, yi] = vars(["x", "y", "c", "yo", "yi"]);
        let lanes = target.natural_vector_size(Type::F32);
        bell.compute_root();
        taps.compute_root();
        out.split_with(y, yo, yi, 64, GuardWithIf).reorder((c, x, yi, yo));
        out.unroll(c).vectorize_by(x, lanes).parallel(yo);
        gain.compute_at(out, x).vectorize_by(x, lanes);
        for f in [grey, tall] {
            f.store_at(out, yo)
                .compute_at(out, yi)
                .align_bounds(x, lanes, 0)
                .vectorize_by(x, lanes);
        }
    }

    /// Blurs each tile in shared memory, unless the radius is too wide for that.
    fn schedule_gpu(&self) {
        let Unsharp { out, radius, bell, taps, grey, tall, .. } = self;
        let [x, y, c, bx, tx] = vars(["x", "y", "c", "bx", "tx"]);

        taps.compute_root().gpu_tile_with(x, bx, tx, 256, GuardWithIf);
        bell.compute_at(taps, bx).gpu_threads(x);
        in_tiles(out.reorder((x, c, y)).unroll(c), (4, 2), TailStrategy::Auto).reorder((x, c));
        for f in [grey, tall] {
            match radius {
                ..=8 => staged(f, out, bx),
                _ => _ = in_tiles(f.compute_root(), (1, 1), GuardWithIf),
            }
        }
    }
}
