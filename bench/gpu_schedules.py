"""A GPU schedule for each of the yardstick's algorithms, which both packages accept."""

from collections.abc import Callable
from typing import Any


class Schedules:
    """Each method takes what a pipeline file's `algorithm` returns."""

    def __init__(self, hl: Any) -> None:
        self.hl = hl
        self.bx, self.by, self.tx, self.ty, self.xi, self.yi = map(
            hl.Var, ["bx", "by", "tx", "ty", "xi", "yi"]
        )

    def apply(self, name: str, p: Any) -> None:
        self.x, self.y = p.x, p.y
        schedule: Callable[[Any], None] = getattr(self, name)
        schedule(p)

    def tiles(self, stage: Any, columns: int = 1, rows: int = 1, tail: str = "GuardWithIf") -> Any:
        """Blocks of 32 by 8 threads, each thread with this many points."""
        x, y, xi, yi = self.x, self.y, self.xi, self.yi
        strategy = getattr(self.hl.TailStrategy, tail)
        stage.tile(x, y, self.bx, self.by, x, y, 32 * columns, 8 * rows, strategy)
        stage.tile(x, y, self.tx, self.ty, xi, yi, columns, rows).unroll(yi)
        (stage.vectorize if columns > 1 else stage.unroll)(xi)
        return stage.gpu_blocks(self.bx, self.by).gpu_threads(self.tx, self.ty)

    def staged(self, f: Any, reader: Any, at: Any = None) -> None:
        """In shared memory, with the block's threads taking its points in turn."""
        x, y, guard = self.x, self.y, self.hl.TailStrategy.GuardWithIf
        f.compute_at(reader, self.bx if at is None else at)
        f.tile(x, y, self.tx, self.ty, 32, 8, guard).reorder(x, y, self.tx, self.ty)
        f.gpu_threads(self.tx, self.ty)

    def blur(self, p: Any) -> None:
        self.tiles(p.out, 4, 4, "ShiftInwards")

    def bilateral_grid(self, p: Any) -> None:
        self.tiles(p.out)
        self.tiles(p.along_z.compute_root().reorder(p.c, p.z, p.x, p.y))
        p.grid.compute_at(p.along_z, self.tx).update().reorder(p.c, p.r.x, p.r.y).unroll(p.c)
        for f in (p.along_x, p.along_y):
            self.tiles(f.compute_root().reorder(p.c, p.x, p.y, p.z)).gpu_blocks(p.z).unroll(p.c)

    def conv_layer(self, p: Any) -> None:
        o, x, r, guard = p.o, p.x, p.r, self.hl.TailStrategy.GuardWithIf
        p.out.tile(o, x, self.yi, self.xi, 4, 4).vectorize(self.yi).unroll(self.xi)
        p.out.gpu_tile(o, x, self.tx, self.ty, 32, 4, guard).fuse(p.y, p.n, p.y).gpu_blocks(p.y)
        p.total.compute_at(p.out, self.tx).vectorize(o).unroll(x)
        p.total.update().reorder(o, x, r.x, r.y, r.z).vectorize(o).unroll(x).unroll(r.x, 2)

    def harris(self, p: Any) -> None:
        self.tiles(p.out, 2, 2, "ShiftInwards")
        for f in (p.g, p.gx, p.gy):
            self.staged(f, p.out)

    def hist_equalize(self, p: Any) -> None:
        v, block, thread, turn = p.v, self.bx, self.tx, self.xi
        self.tiles(p.out.reorder(p.c, p.x, p.y).unroll(p.c), 4, 1, "ShiftInwards")
        rows = p.per_row.in_()
        rows.compute_root().gpu_blocks(p.y).gpu_threads(v)
        p.per_row.compute_at(rows, p.y).gpu_threads(v)
        outer, inner = self.hl.RVar("outer"), self.hl.RVar("inner")
        count = p.per_row.update().atomic().split(p.rx.x, outer, inner, 256)
        count.reorder(outer, inner).gpu_threads(inner)
        p.counts.compute_root().gpu_tile(v, block, thread, 256)
        total = p.counts.update().atomic().split(p.ry.x, outer, inner, 16)
        total.reorder(inner, v, outer).gpu_blocks(outer).gpu_threads(v)
        p.shift.compute_root().gpu_tile(v, block, turn, 256)
        p.cdf.compute_at(p.shift, block).gpu_threads(v)

    def iir_blur(self, p: Any) -> None:
        for scan, flipped, r in p.passes:
            self.tiles(scan.compute_root(), 4, 1, "ShiftInwards").gpu_blocks(p.c)
            for update in map(scan.update, (0, 1)):
                update.reorder(r.x, p.x).gpu_blocks(p.c)
                update.gpu_tile(p.x, self.bx, self.tx, 32, self.hl.TailStrategy.GuardWithIf)
            self.tiles(flipped.compute_root(), 1, 4, "ShiftInwards").gpu_blocks(p.c)
            self.staged(scan.in_(flipped).align_storage(p.x, 33), flipped)

    def local_laplacian(self, p: Any) -> None:
        self.tiles(p.out.reorder(p.c, p.x, p.y).unroll(p.c))
        self.tiles(p.luma.compute_root())
        p.curve.compute_root().gpu_tile(p.x, self.bx, self.tx, 64)
        for gray, tone, result in list(zip(p.grays, p.tones, p.results, strict=True))[1:]:
            self.tiles(gray.compute_root())
            self.tiles(tone.compute_root()).gpu_blocks(p.k)
            self.tiles(result.compute_root())

    def matmul(self, p: Any) -> None:
        x, y, xi, yi, tx, ty = p.x, p.y, self.xi, self.yi, self.tx, self.ty
        p.out.tile(x, y, self.bx, self.by, x, y, 64, 64).gpu_blocks(self.bx, self.by)
        p.dot.compute_at(p.out, self.bx)
        for stage in (p.out, p.dot, p.dot.update()):
            stage.tile(x, y, tx, ty, xi, yi, 4, 4).vectorize(xi).unroll(yi).gpu_threads(tx, ty)
        part, step = self.hl.RVar("part"), self.hl.RVar("step")
        p.dot.update().split(p.r.x, part, step, 16).reorder(xi, yi, step, tx, ty, part)
        p.panel.compute_at(p.dot, part).split(x, x, xi, 4).vectorize(xi).gpu_threads(x, y)
        left = p.a.in_(p.dot).compute_at(p.dot, part)
        column, row = left.args()
        left.split(row, row, yi, 4).reorder(yi, column).unroll(yi).gpu_threads(column, row)

    def nl_means(self, p: Any) -> None:
        x, y, c, r = p.x, p.y, p.c, p.r
        self.tiles(p.out.reorder(c, x, y).unroll(c), 1, 2, "ShiftInwards")
        p.sums.compute_at(p.out, self.bx).reorder(c, x, y).update().reorder(c, x, y, r.x, r.y)
        for stage in (p.sums, p.sums.update()):
            stage.split(y, y, self.yi, 2).reorder(self.yi, x).unroll(c).unroll(self.yi)
            stage.gpu_threads(x, y)
        for f in (p.diff, p.tall):
            self.staged(f, p.sums, r.x)

    def resize(self, p: Any) -> None:
        p.raw.compute_root()
        p.weight.compute_root()
        self.tiles(p.short.compute_root().unroll(p.c))
        self.tiles(p.out.unroll(p.c))

    def stencil_chain(self, p: Any) -> None:
        for stage in p.stages[1:]:
            self.tiles(stage.compute_root(), 1, 2, "ShiftInwards")

    def unsharp(self, p: Any) -> None:
        self.tiles(p.out.reorder(p.c, p.x, p.y).unroll(p.c), 4, 2, "ShiftInwards")
        for f in (p.gray, p.tall):
            self.staged(f, p.out)
