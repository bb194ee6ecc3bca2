//! Shows a tile of sums held in registers, fed from a packed copy of one input.

use oxyhalide::prelude::*;

/// The product of two `f32` matrices, each indexed `(column, row)`.
#[derive(Debug)]
pub struct MatMul {
    /// The left factor.
    pub a: ImageParam,
    /// The right factor, with a row for each column of `a`.
    pub b: ImageParam,
    /// As tall as `a` and as wide as `b`.
    pub out: Func,
    k: RVar,
    panel: Func,
    dot: Func,
}

impl MatMul {
    /// Defines each element as a sum, taken in order.
    pub fn new() -> MatMul {
        let [x, y] = vars(["x", "y"]);
        let [a, b] = ["a", "b"].map(|name| ImageParam::new(name, Type::F32, 2));
        let k = RDom::new("k", [(0, a.width())]).x();
        let panel = func("panel", (x, y), b.at((x, y)));
        let dot = func("dot", (x, y), 0.0);
        dot.add_assign((x, y), a.at((&k, y)) * panel.at((x, &k)));
        let out = func("out", (x, y), dot.at((x, y)));
        MatMul { a, b, out, k, panel, dot }
    }

    /// Gives each thread a panel of columns, and sums tiles that fill the vector registers.
    pub fn schedule(&self, target: &Target) {
        let MatMul { out, k, panel, dot, .. } = self;
        let [x, y, xo, yo, xi, yi] = vars(["x", "y", "xo", "yo", "xi", "yi"]);
        let lanes = target.natural_vector_size(Type::F32);
        let vectors = if lanes >= 16 { 4 } else { 2 };
        out.tile((x, y), (xo, yo), (xi, yi), (vectors * lanes, 6)).reorder((xi, yi, yo, xo));
        out.vectorize_by(xi, lanes).unroll(xi).unroll(yi).parallel(xo);
        panel.compute_at(out, xo).vectorize_by(x, lanes).unroll(x);
        dot.compute_at(out, yo).vectorize_by(x, lanes).unroll(x).unroll(y);
        dot.update(0).reorder((x, y, k)).vectorize_by(x, lanes).unroll(x).unroll(y);
    }
}

impl Default for MatMul {
    fn default() -> MatMul {
        MatMul::new()
    }
}
