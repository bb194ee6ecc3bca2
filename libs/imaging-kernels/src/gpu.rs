//! The two moves that the GPU schedules are made of.

use oxyhalide::prelude::*;

/// A block is a warp wide, so that a row of threads reads a run of memory.
pub(crate) const BLOCK: (i32, i32) = (32, 8);

/// Gives each block a tile of `x` and `y`, and each thread `columns` by `rows` points of it.
///
/// The loops over the blocks are `bx` and `by`, and those over the threads `tx` and `ty`. The others
/// stay inside the threads or outside the blocks, where they were.
pub(crate) fn in_tiles(
    stage: impl Into<Stage>,
    (columns, rows): (i32, i32),
    tail: TailStrategy,
) -> Stage {
    let [x, y, bx, by, tx, ty] = vars(["x", "y", "bx", "by", "tx", "ty"]);
    let stage: Stage = stage.into();
    stage.tile_with((x, y), (bx, by), (x, y), (BLOCK.0 * columns, BLOCK.1 * rows), tail);
    stage.tile((x, y), (tx, ty), (x, y), (columns, rows)).vectorize(x).unroll(y);
    stage.gpu_blocks((bx, by)).gpu_threads((tx, ty));
    stage
}

/// Computes `f` into shared memory in the loop `at` of `reader`, with the block's threads taking
/// its points in turn.
pub(crate) fn staged(f: &Func, reader: &Func, at: impl Into<LoopVar>) {
    let [x, y, round, thread] = vars(["x", "y", "round", "thread"]);
    f.compute_at(reader, at).fuse(x, y, thread).split(thread, round, thread, BLOCK.0 * BLOCK.1);
    f.reorder((round, thread)).gpu_threads(thread);
}
