//! Shows scans, which cannot be vectorised along their length, and the transpose that lets both
//! directions be vectorised across it.

use crate::gpu::{in_tiles, staged};
use oxyhalide::prelude::*;

/// An exponential blur, whose cost does not grow with its width: scans down, up, right and left.
#[derive(Debug)]
pub struct IirBlur {
    /// Any number of `f32` planes.
    pub src: ImageParam,
    /// A pixel's weight against all those before it: an `f32`, at first 0.1. Less blurs more.
    pub weight: Param,
    /// Like `src`.
    pub out: Func,
    passes: [Pass; 2],
}

/// Scans down and up each column, then swaps x and y.
#[derive(Debug)]
struct Pass {
    step: RVar,
    scan: Func,
    turned: Func,
}

impl Pass {
    fn new(name: &str, input: Expr, height: Expr, weight: &Param) -> Pass {
        let [x, y, c] = vars(["x", "y", "c"]);
        let scan = func(&format!("{name}_scan"), (x, y, c), input);
        let step = RDom::new("step", [(1, &height - 1)]).x();
        let (down, up) = (Expr::from(&step), height - 1 - &step);
        for (row, previous) in [(&down, &down - 1), (&up, &up + 1)] {
            let mixed = (1 - weight) * scan.at((x, previous, c)) + weight * scan.at((x, row, c));
            scan.assign((x, row, c), mixed);
        }
        Pass { step, turned: func(name, (x, y, c), scan.at((y, x, c))), scan }
    }
}

impl IirBlur {
    /// Defines the four scans. Each leaves its first pixel as it is.
    pub fn new() -> IirBlur {
        let [x, y, c] = vars(["x", "y", "c"]);
        let src = ImageParam::new("src", Type::F32, 3);
        let weight = Param::with_value("weight", 0.1);
        let first = Pass::new("turned", src.at((x, y, c)), src.height(), &weight);
        let second = Pass::new("out", first.turned.at((x, y, c)), src.width(), &weight);
        IirBlur { src, weight, out: second.turned.clone(), passes: [first, second] }
    }

    /// Scans four vectors of columns at a time, and transposes them in square tiles.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let [x, y, c, xo, yo, xi, yi, strip] =
            vars(["x", "y", "c", "xo", "yo", "xi", "yi", "strip"]);
        let lanes = target.natural_vector_size(Type::F32);
        for Pass { step, scan, turned } in &self.passes {
            turned.split(y, strip, y, 4 * lanes).tile((x, y), (xo, yo), (xi, yi), (lanes, lanes));
            turned.parallel(strip).vectorize(xi).unroll(yi);
            scan.compute_at(turned, strip).vectorize(x);
            for direction in 0..2 {
                scan.update(direction).reorder((x, step)).vectorize(x);
            }
        }
        self.passes[0].turned.compute_at(&self.out, c);
    }

    /// Scans each column on a thread, and transposes through shared memory.
    fn schedule_gpu(&self) {
        let [x, c, bx, tx] = vars(["x", "c", "bx", "tx"]);

        for Pass { step, scan, turned } in &self.passes {
            in_tiles(scan.compute_root(), (4, 1), TailStrategy::GuardWithIf).gpu_blocks(c);
            for direction in 0..2 {
                scan.update(direction).reorder((step, x)).gpu_tile(x, bx, tx, 32).gpu_blocks(c);
            }
            in_tiles(turned.compute_root(), (1, 4), TailStrategy::ShiftInwards).gpu_blocks(c);
            // With rows of an odd length, a column is spread over every bank of shared memory.
            staged(scan.in_(turned).align_storage(x, 33), turned, bx);
        }
    }
}

impl Default for IirBlur {
    fn default() -> IirBlur {
        IirBlur::new()
    }
}
