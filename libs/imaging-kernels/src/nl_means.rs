//! Shows a heavy reduction in tiles, with producers computed inside its loops.

use crate::gpu::{in_tiles, staged};
use crate::total;
use oxyhalide::prelude::*;

/// Non-local means: removes noise by averaging nearby pixels whose surroundings look alike.
#[derive(Debug)]
pub struct NlMeans {
    /// Planar `f32` RGB.
    pub src: ImageParam,
    /// The difference at which patches stop looking alike: an `f32` above 0, at first 0.12.
    pub sigma: Param,
    /// Like `src`.
    pub out: Func,
    offset: RDom,
    edged: Func,
    difference: Func,
    tall: Func,
    weight: Func,
    sums: Func,
}

impl NlMeans {
    /// Compares patches that reach `patch_radius` pixels each way, up to `search_radius` pixels
    /// apart. 3 suits both.
    pub fn new(patch_radius: u8, search_radius: u8) -> NlMeans {
        let (patch, search) = (i32::from(patch_radius), i32::from(search_radius));
        let [x, y, c, dx, dy] = vars(["x", "y", "c", "dx", "dy"]);
        let src = ImageParam::new("src", Type::F32, 3);
        let sigma = Param::with_value("sigma", 0.12);
        let edged = boundary::repeat_edge_within(&src, [(0, src.width()), (0, src.height())]);

        // Added in pairs, which neighbouring windows share.
        let window = |at: &dyn Fn(i32) -> Expr| {
            total((-patch..patch).step_by(2).map(|i| at(i) + at(i + 1)).chain([at(patch)]))
        };
        let gaps = [0, 1, 2].map(|c| edged.at((x, y, c)) - edged.at((x + dx, y + dy, c)));
        let difference = func("difference", (x, y, dx, dy), total(gaps.iter().map(|d| d * d)));
        let tall = func("tall", (x, y, dx, dy), window(&|j| difference.at((x, y + j, dx, dy))));
        let distance = window(&|i| tall.at((x + i, y, dx, dy)));
        let falloff = -1 / (&sigma * &sigma * (2 * patch + 1).pow(2));
        let weight = func("weight", (x, y, dx, dy), fast_exp(distance * falloff));

        // A fourth channel of ones adds up the weights.
        let r = RDom::new("offset", [(-search, 2 * search + 1); 2]);
        let value = select(eq(c, 3), 1.0, edged.at((x + r.x(), y + r.y(), min(c, 2))));
        let sums = func("sums", (x, y, c), 0.0);
        sums.add_assign((x, y, c), weight.at((x, y, r.x(), r.y())) * value);
        let out = func("out", (x, y, c), sums.at((x, y, c)) / sums.at((x, y, 3)));
        out.bound(c, 0, 3);
        NlMeans { src, sigma, out, offset: r, edged, difference, tall, weight, sums }
    }

    /// Takes each tile through every offset while it is in the cache.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let NlMeans { out, offset: r, edged, difference, tall, weight, sums, .. } = self;
        let [x, y, c, xo, yo, xi, yi] = vars(["x", "y", "c", "xo", "yo", "xi", "yi"]);
        let lanes = target.natural_vector_size(Type::F32);
        out.tile((x, y), (xo, yo), (xi, yi), (8 * lanes, 16)).reorder((c, xi, yi, xo, yo));
        out.unroll(c).vectorize_by(xi, lanes).parallel(yo);
        edged.compute_at(out, xo).vectorize_by(edged.vars()[0], lanes);
        sums.compute_at(out, xo).vectorize_by(x, lanes);
        // The sums stay in registers through a whole row of offsets.
        let add = sums.update(0);
        add.reorder((c, r.x(), x, y, r.y())).unroll(c).unroll(r.x()).vectorize_by(x, lanes);
        // A whole column of differences stays in registers.
        tall.compute_at(sums, r.y()).align_storage(x, lanes).reorder((y, x));
        tall.vectorize_with(x, lanes, TailStrategy::RoundUp).unroll(y);
        difference.compute_at(tall, x).vectorize(x).unroll(y);
        weight.compute_at(sums, y).vectorize_by(x, lanes);
    }

    /// Takes each tile through every offset, with its sums in registers.
    fn schedule_gpu(&self) {
        let NlMeans { out, offset: r, difference, tall, sums, .. } = self;
        let [x, y, c, bx, ty] = vars(["x", "y", "c", "bx", "ty"]);

        in_tiles(out.reorder((c, x, y)).unroll(c), (1, 2), TailStrategy::ShiftInwards);
        sums.compute_at(out, bx).reorder((c, x, y)).update(0).reorder((c, x, y, r.x(), r.y()));
        for stage in [sums.pure_stage(), sums.update(0)] {
            stage.split(y, ty, y, 2).reorder((y, x)).unroll(c).unroll(y).gpu_threads((x, ty));
        }
        for f in [difference, tall] {
            staged(f, sums, r.x());
        }
    }
}
