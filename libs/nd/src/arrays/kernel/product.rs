//! The kernel for stacks of matrix products, of any real type and any strides.

use super::cache::{Definition, Key, compiled};
use crate::arrays::formula::MAX_EXTENT;
use crate::arrays::layout::{Layout, Run};
use crate::arrays::memory::Memory;
use crate::arrays::{Array, DType, Result};
use oxyhalide::TailStrategy::GuardWithIf;
use oxyhalide::prelude::*;

/// The rows of a tile whose sums fill the vector registers.
const TILE_ROWS: i32 = 6;
/// About how many multiplications are worth a thread's while.
const TASK_PRODUCTS: i32 = 1 << 19;
/// The rows that share one packed panel of the right factor.
const BAND_ROWS: i32 = 64 * TILE_ROWS;

/// The products of `(count, rows, depth)` and `(count, depth, columns)`, none of which is 0 or more
/// than [`MAX_EXTENT`]. Each element is a sum taken in order.
pub(crate) fn multiply(a: &Array, b: &Array) -> Result<Array> {
    let (dtype, device) = (a.dtype(), a.device());
    let layout = Layout::dense(&[a.shape()[0], a.shape()[1], b.shape()[2]]);
    let is_dense = b.layout.strides[2] == 1;
    let kernel = compiled(Key::Product(dtype, is_dense), device, |_, target| {
        define(dtype, is_dense, target)
    })?;
    let (left, right, out) =
        (a.node.memory()?, b.node.memory()?, Memory::new(dtype, layout.size(), device)?);
    let mut buffers = Vec::new();
    for (memory, layout) in [(&*left, &a.layout), (&*right, &b.layout), (&out, &layout)] {
        assert!(layout.shape.iter().all(|&length| length <= MAX_EXTENT));
        let dim = |axis: Run| Dim::new(0, axis.length as i32, axis.stride as i64);
        let dims: Vec<Dim> = layout.axes().rev().map(dim).collect();
        // SAFETY: each layout lies within its memory, and only the new one is written.
        buffers.push(unsafe { memory.buffer(dtype.ty(), layout.offset, &dims) }?);
    }
    kernel.call(device, &[], &mut buffers)?;
    drop(buffers);
    Ok(Array::from_memory(out, dtype, device, &layout.shape))
}

fn define(dtype: DType, is_dense: bool, target: &Target) -> Definition {
    let [x, y, n, xo, yo, band, task] = vars(["x", "y", "n", "xo", "yo", "band", "task"]);
    let [a, b] = ["a", "b"].map(|name| ImageParam::new(name, dtype.ty(), 3));
    let k = RDom::new("k", [(0, a.width())]).x();
    // Whole tiles are computed, with the last row and column in place of those that are missing.
    let panel = func("panel", (x, y, n), b.at((min(likely(x), b.width() - 1), y, n)));
    let dot = func("dot", (x, y, n), cast(dtype.ty(), 0));
    dot.add_assign((x, y, n), a.at((&k, min(y, a.height() - 1), n)) * panel.at((x, &k, n)));
    let out = func("out", (x, y, n), dot.at((x, y, n)));
    for dim in 0..3 {
        a.dim(dim).set_min(0).set_any_stride();
        b.dim(dim).set_min(0);
        out.output_buffer().dim(dim).set_min(0);
    }
    if !is_dense {
        b.dim(0).set_any_stride();
    }

    if target.gpu().is_some() {
        let [bx, by, tx, ty] = vars(["bx", "by", "tx", "ty"]);
        out.tile_with((x, y), (xo, yo), (x, y), (4, 4), GuardWithIf).unroll(x).unroll(y);
        out.gpu_tile_with((xo, yo), (bx, by), (tx, ty), (16, 8), GuardWithIf).gpu_blocks(n);
        dot.compute_at(&out, tx).bound_extent(x, 4).bound_extent(y, 4).unroll(x).unroll(y);
        dot.update(0).reorder((x, y, &k)).unroll(x).unroll(y);
    } else {
        let lanes = target.natural_vector_size(dtype.ty());
        let columns = lanes * if target.natural_vector_size(Type::F32) >= 16 { 4 } else { 2 };
        out.tile_with((x, y), (xo, yo), (x, y), (columns, TILE_ROWS), GuardWithIf);
        out.vectorize(x).split_with(yo, band, yo, BAND_ROWS / TILE_ROWS, GuardWithIf);
        out.reorder((yo, xo, band)).fuse(xo, band, xo).fuse(xo, n, xo);
        let panels = TASK_PRODUCTS / columns / min(a.height(), BAND_ROWS) / a.width();
        out.split_with(xo, task, xo, max(panels, 1), GuardWithIf).parallel(task);
        panel.compute_at(&out, xo).bound_extent(x, columns).vectorize(x);
        dot.compute_at(&out, yo).bound_extent(x, columns).bound_extent(y, TILE_ROWS);
        dot.vectorize_by(x, lanes).unroll(x).unroll(y);
        dot.update(0).reorder((x, y, &k)).vectorize_by(x, lanes).unroll(x).unroll(y);
    }
    Definition { out, inputs: vec![a, b], params: Vec::new() }
}
