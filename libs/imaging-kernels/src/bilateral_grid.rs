//! Shows a scatter, and reads at coordinates that depend on the data.

use crate::gpu::in_tiles;
use oxyhalide::TailStrategy::GuardWithIf;
use oxyhalide::prelude::*;

/// Smoothing that stops at edges: a blur on a coarse grid whose third axis is brightness.
#[derive(Debug)]
pub struct BilateralGrid {
    /// One `f32` plane, clamped to run from 0 to 1.
    pub src: ImageParam,
    /// Like `src`.
    pub out: Func,
    cell: i32,
    within_cell: RDom,
    binned: Func,
    grid: Func,
    blurred: [Func; 3],
    rows: Func,
}

impl BilateralGrid {
    /// A grid of cells `cell` pixels square and `1 / bins` deep. A 0 counts as 1; 8 suits both.
    pub fn new(cell: u8, bins: u8) -> BilateralGrid {
        let (cell, bins) = (i32::from(cell.max(1)), i32::from(bins.max(1)));
        let [x, y, z, c] = vars(["x", "y", "z", "c"]);
        let src = ImageParam::new("src", Type::F32, 2);

        // Each pixel adds its value to channel 0 of its cell, and 1 to channel 1.
        let r = RDom::new("r", [(0, cell), (0, cell)]);
        let value = clamp(boundary::repeat_edge(&src).at((x, y)), 0.0, 1.0);
        let binned = func("binned", (x, y), (u8(&value * bins + 0.5), value));
        let [bin, value] =
            binned.unpack((cell * x + r.x() - cell / 2, cell * y + r.y() - cell / 2));
        let grid = func("grid", (x, y, z, c), 0.0);
        grid.add_assign((x, y, min(i32(bin), bins), c), select(eq(c, 0), value, 1.0));

        let blur = |name, at: &dyn Fn(i32) -> Expr| {
            func(name, (x, y, z, c), at(-2) + at(2) + 4 * (at(-1) + at(1)) + 6 * at(0))
        };
        let along_z = blur("along_z", &|i| grid.at((x, y, z + i, c)));
        let along_x = blur("along_x", &|i| along_z.at((x + i, y, z, c)));
        let along_y = blur("along_y", &|i| along_x.at((x, y + i, z, c)));

        // Interpolate along y, which a whole row of pixels shares, then along x and brightness.
        let between = |v: Var, at: &dyn Fn(Expr) -> Expr| {
            lerp(at(v / cell), at(v / cell + 1), f32(v % cell) / cell)
        };
        let rows = func("rows", (x, y, z, c), between(y, &|j| along_y.at((x, j, z, c))));
        let depth = clamp(src.at((x, y)), 0.0, 1.0) * bins;
        let bin = i32(&depth);
        let [sum, weight] = [0, 1].map(|c| {
            let [near, far] = [0, 1].map(|k| between(x, &|i| rows.at((i, y, &bin + k, c))));
            lerp(near, far, &depth - &bin)
        });
        let out = func("out", (x, y), sum / weight);
        let blurred = [along_z, along_x, along_y];
        BilateralGrid { src, out, cell, within_cell: r, binned, grid, blurred, rows }
    }

    /// Fills the grid and reads it back, both in parallel over rows of cells.
    pub fn schedule(&self, target: &Target) {
        if target.gpu().is_some() {
            return self.schedule_gpu();
        }
        let BilateralGrid { out, cell, within_cell: r, binned, grid, blurred, rows, .. } = self;
        let [along_z, along_x, along_y] = blurred;
        let [x, y, z, c, xi, yo, yi] = vars(["x", "y", "z", "c", "xi", "yo", "yi"]);
        let lanes = target.natural_vector_size(Type::F32);
        out.split_with(y, yo, yi, *cell, GuardWithIf).parallel(yo).vectorize_by(x, lanes.max(16));
        // A pixel reads both channels of two neighbouring bins, which this order makes one load.
        for f in [grid, along_z, along_x, along_y, rows] {
            f.reorder_storage((c, z, x, y)).reorder((c, z, x, y)).vectorize(c).vectorize(z);
        }
        rows.compute_at(out, yi);
        along_y.compute_at(out, yo);
        along_x.compute_root().parallel(y);
        along_z.compute_at(along_x, y);
        grid.compute_at(along_x, y);
        binned.compute_at(along_x, y).vectorize_by(x, lanes);
        // Neighbouring pixels often hit one bin, so take turns among eight cells to hide the wait.
        let count = grid.update(0);
        count.split(x, x, xi, 8).reorder((c, xi, r.x(), r.y(), x, y)).vectorize(c).unroll(xi);
    }

    /// Gives each thread one cell to fill, so that no two count in the same bin.
    fn schedule_gpu(&self) {
        let BilateralGrid { out, within_cell: r, grid, blurred, .. } = self;
        let [along_z, along_x, along_y] = blurred;
        let [x, y, z, c, tx] = vars(["x", "y", "z", "c", "tx"]);

        in_tiles(out, (1, 1), GuardWithIf);
        in_tiles(along_z.compute_root().reorder((c, z, x, y)), (1, 1), GuardWithIf);
        grid.compute_at(along_z, tx).update(0).reorder((c, r.x(), r.y())).unroll(c);
        for f in [along_x, along_y] {
            in_tiles(f.compute_root().reorder((c, x, y, z)), (1, 1), GuardWithIf)
                .gpu_blocks(z)
                .unroll(c);
        }
    }
}
