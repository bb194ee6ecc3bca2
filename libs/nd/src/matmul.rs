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
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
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

    /// Gives each thread 4 by 4 sums in registers, fed from slices of both factors in shared memory.
    fn schedule_gpu(&self) {
        let MatMul { a, out, k, panel, dot, .. } = self;
        let [x, y, bx, by, tx, ty, slice, step] =
            vars(["x", "y", "bx", "by", "tx", "ty", "slice", "step"]);

        out.tile((x, y), (bx, by), (x, y), (64, 64)).gpu_blocks((bx, by));
        let sum = dot.compute_at(out, bx).update(0);
        for stage in [out.pure_stage(), dot.pure_stage(), sum.clone()] {
            stage
                .tile((x, y), (tx, ty), (x, y), (4, 4))
                .vectorize(x)
                .unroll(y)
                .gpu_threads((tx, ty));
        }
        sum.split(k, slice, step, 16).reorder((x, y, step, tx, ty, slice));

        panel.compute_at(dot, slice).vectorize_by(x, 4).gpu_threads((x, y));
        // Turned on its side, so that a thread's four rows are one load.
        let left = a.in_(dot);
        let (column, row) = (left.vars()[0], left.vars()[1]);
        left.compute_at(dot, slice).reorder_storage((row, column));
        left.vectorize_by(column, 4).gpu_threads((column, row));
    }
}

impl Default for MatMul {
    fn default() -> MatMul {
        MatMul::new()
    }
}
