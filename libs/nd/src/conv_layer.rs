//! Shows a reduction over three variables, and two loops fused into one parallel loop.

use oxyhalide::prelude::*;

/// A neural network's convolution layer, with a bias and a ReLU, on `f32` arrays.
#[derive(Debug)]
pub struct ConvLayer {
    /// Indexed `(input channel, x, y, image)`.
    pub src: ImageParam,
    /// Indexed `(output channel, input channel, x, y)`.
    pub weights: ImageParam,
    /// One for each output channel.
    pub bias: ImageParam,
    /// Indexed `(output channel, x, y, image)`, by the top left of each whole window.
    pub out: Func,
    window: RDom,
    panel: Func,
    total: Func,
}

impl ConvLayer {
    /// A layer whose windows are `side` pixels square.
    pub fn new(side: u8) -> ConvLayer {
        let side = i32::from(side);
        let [o, i, x, y, n] = vars(["o", "i", "x", "y", "n"]);
        let [src, weights] = ["src", "weights"].map(|name| ImageParam::new(name, Type::F32, 4));
        let bias = ImageParam::new("bias", Type::F32, 1);

        let window = RDom::new("window", ((0, src.dim(0).extent()), (0, side), (0, side)));
        let (channel, dx, dy) = (&window.x(), &window.y(), &window.z());
        let panel = func("panel", (o, i, x, y), weights.at((o, i, x, y)));
        let total = func("total", (o, x, y, n), bias.at(o));
        let product = src.at((channel, x + dx, y + dy, n)) * panel.at((o, channel, dx, dy));
        total.add_assign((o, x, y, n), product);
        let out = func("out", (o, x, y, n), max(total.at((o, x, y, n)), 0.0));
        ConvLayer { src, weights, bias, out, window, panel, total }
    }

    /// Sums tiles of channels by pixels that fill the vector registers, with rows on threads.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let ConvLayer { out, window: r, panel, total, .. } = self;
        let [o, x, y, n, oo, xo, oi, xi, row] =
            vars(["o", "x", "y", "n", "oo", "xo", "oi", "xi", "row"]);
        let lanes = target.natural_vector_size(Type::F32);
        let (vectors, pixels) = if lanes >= 16 { (4, 5) } else { (2, 6) };
        out.tile((o, x), (oo, xo), (oi, xi), (vectors * lanes, pixels))
            .reorder((oi, xi, xo, y, n, oo));
        out.vectorize_by(oi, lanes).unroll(oi).unroll(xi).fuse(y, n, row).parallel(row);
        panel.compute_at(out, oo).vectorize_by(o, lanes).unroll(o);
        total.compute_at(out, xo).vectorize_by(o, lanes).unroll(o).unroll(x);
        total
            .update(0)
            .reorder((o, x, r.x(), r.y(), r.z()))
            .vectorize_by(o, lanes)
            .unroll(o)
            .unroll(x);
    }

    /// Gives each thread 4 channels of 4 pixels in registers. A warp's threads read the same pixels.
    fn schedule_gpu(&self) {
        let ConvLayer { out, window: r, total, .. } = self;
        let [o, x, y, n, oi, xi] = vars(["o", "x", "y", "n", "oi", "xi"]);
        let ([bo, bx, by], [to, tx, ty]) = (vars(["bo", "bx", "by"]), vars(["to", "tx", "ty"]));

        out.tile((o, x), (o, x), (oi, xi), (4, 4)).vectorize(oi).unroll(xi);
        out.gpu_tile_with(
            (o, x, y),
            (bo, bx, by),
            (to, tx, ty),
            (32, 1, 8),
            TailStrategy::GuardWithIf,
        )
        .gpu_blocks(n);
        total.compute_at(out, to).vectorize(o).unroll(x);
        let sum = total.update(0);
        sum.reorder((o, x, r.x(), r.y(), r.z())).vectorize(o).unroll(x).unroll_by(r.x(), 2);
    }
}
