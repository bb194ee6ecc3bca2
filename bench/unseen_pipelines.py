"""Pipelines that were written after the autoscheduler's cost model, to see how it generalises.

They have the form of those in `other_pipelines.py`, with plain hand schedules.
"""

from typing import Any

import numpy as np
from more_pipelines import in_strips
from other_pipelines import Built, H, W, funcs, image, interleaved, lanes, names, registry

PIPELINES, pipeline = registry()


@pipeline
def row_smoothing(hl: Any) -> Built:
    x, y, yo = names(hl, "x y yo")
    src, (scan, out), vec = image(hl, np.float32, 2048, 1024), funcs(hl, "scan out"), lanes(hl, 32)
    r = hl.RDom([(1, 2047)])
    scan[x, y] = src[0][x, y]
    scan[r.x, y] = 0.75 * scan[r.x - 1, y] + 0.25 * scan[r.x, y]
    out[x, y] = src[0][x, y] - scan[x, y]
    out.split(y, yo, y, 8).parallel(yo).vectorize(x, vec)
    scan.compute_at(out, yo).vectorize(x, vec).update().reorder(y, r.x).unroll(y)
    return [src], out, [2048, 1024]


@pipeline
def census_cost(hl: Any) -> Built:
    x, y, d = names(hl, "x y d")
    inputs, codes = [image(hl, np.uint8, 1100 + i, 404) for i in range(2)], funcs(hl, "left right")
    for code, (src, _) in zip(codes, inputs, strict=True):
        bits = [hl.u32(src[x + i % 5, y + i // 5] < src[x + 2, y + 2]) << i for i in range(25)]
        code[x, y] = sum(bits[1:], bits[0])
    out = hl.Func("out")
    out[x, y, d] = hl.u8(hl.popcount(codes[0][x, y] ^ codes[1][x + d, y]))
    out.reorder(x, d, y).parallel(y, 4).vectorize(x, lanes(hl, 8))
    for code in codes:
        code.compute_at(out, y).vectorize(x, lanes(hl, 8))
    return inputs, out, [1024, 400, 32]


@pipeline
def opening(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, stages, r = image(hl, np.uint8, W, H), funcs(hl, "a b c out"), hl.RDom([(-5, 11)])
    last = hl.BoundaryConditions.repeat_edge(src[0])
    for index, f in enumerate(stages):
        fold = hl.minimum if index < 2 else hl.maximum
        f[x, y] = fold(last[x + r.x, y] if index % 2 else last[x, y + r.x])
        last = f
    in_strips(hl, last, stages[:3], 2 * lanes(hl, 8))
    return [src], last, [W, H]


@pipeline
def covariance(hl: Any) -> Built:
    i, j, u, v = names(hl, "i j u v")
    src, vec = image(hl, np.float32, 256, 4096), lanes(hl, 32)
    (mean, centred, total, out), r = funcs(hl, "mean centred total out"), hl.RDom([(0, 4096)])
    mean[i] += src[0][i, r.x]
    centred[i, j] = src[0][i, j] - mean[i] / 4096
    total[i, j] += centred[i, r.x] * centred[j, r.x]
    out[i, j] = total[i, j] / 4096
    out.tile(i, j, u, v, 2 * vec, 4).vectorize(u).unroll(v).parallel(j)
    mean.compute_root().vectorize(i, vec).update().reorder(i, r.x).vectorize(i, vec)
    centred.compute_root().parallel(j, 64).vectorize(i, vec)
    total.compute_at(out, i).vectorize(i).unroll(j).update().reorder(i, j, r.x).vectorize(i).unroll(
        j
    )
    return [src], out, [256, 256]


@pipeline
def batched_products(hl: Any) -> Built:
    i, j, n = names(hl, "i j n")
    a, b = image(hl, np.float32, 8, 8, 20000), image(hl, np.float32, 8, 8, 20001)
    (total, out), r = funcs(hl, "total out"), hl.RDom([(0, 8)])
    total[i, j, n] += a[0][r.x, j, n] * b[0][i, r.x, n]
    out[i, j, n] = total[i, j, n]
    out.bound(i, 0, 8).bound(j, 0, 8).vectorize(i).unroll(j).parallel(n, 256)
    total.compute_at(out, n).vectorize(i).unroll(j).update().reorder(i, j, r.x).vectorize(i).unroll(
        j
    )
    return [a, b], out, [8, 8, 20000]


@pipeline
def strided_layer(hl: Any) -> Built:
    o, x, y, u, v = names(hl, "o x y u v")
    src, weights = (
        image(hl, np.float32, 3, 454, 454),
        image(hl, np.float32, 32, 3, 7, 7, top=0.03125),
    )
    (total, out), r, vec = funcs(hl, "total out"), hl.RDom([(0, 3), (0, 7), (0, 7)]), lanes(hl, 32)
    total[o, x, y] += src[0][r.x, 2 * x + r.y, 2 * y + r.z] * weights[0][o, r.x, r.y, r.z]
    out[o, x, y] = hl.max(total[o, x, y], 0)
    out.tile(o, x, u, v, 2 * vec, 4).vectorize(u).unroll(v).parallel(y)
    total.compute_at(out, o).vectorize(o).unroll(x)
    total.update().reorder(o, x, r.x, r.y, r.z).vectorize(o).unroll(x).unroll(r.x)
    return [src, weights], out, [32, 224, 224]


@pipeline
def tile_equalize(hl: Any) -> Built:
    x, y, v = names(hl, "x y v")
    src, (counts, levels, out) = image(hl, np.uint8, W, H), funcs(hl, "counts levels out")
    r, step = hl.RDom([(0, 128), (0, 128)]), hl.RDom([(1, 255)])
    counts[v, x, y] = 0
    counts[hl.i32(src[0][128 * x + r.x, 128 * y + r.y]), x, y] += 1
    levels[v, x, y] = hl.min(counts[v, x, y], 96)
    levels[step.x, x, y] += levels[step.x - 1, x, y]
    out[x, y] = hl.u8(hl.min(levels[hl.i32(src[0][x, y]), x / 128, y / 128] / 64, 255))
    out.bound(x, 0, W).bound(y, 0, H).parallel(y, 16).vectorize(x, lanes(hl, 16))
    levels.compute_root().parallel(y).vectorize(v, 8).update().parallel(y)
    counts.compute_at(levels, x).vectorize(v, 8).update().unscheduled()
    return [src], out, [W, H]


@pipeline
def slanted_sums(hl: Any) -> Built:
    x, a = names(hl, "x a")
    src, (total, out), r = (
        image(hl, np.float32, 1536, 512),
        funcs(hl, "total out"),
        hl.RDom([(0, 512)]),
    )
    total[x, a] += src[0][x + hl.clamp(r.x * a / 128, 0, 511), r.x]
    out[x, a] = total[x, a] / 512
    out.parallel(a).vectorize(x, 8 * lanes(hl, 32))
    total.compute_at(out, x).vectorize(x).update().vectorize(x)
    return [src], out, [1024, 128]


@pipeline
def area_shrink(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, (tall, out), r = image(hl, np.uint8, W, H, 3), funcs(hl, "tall out"), hl.RDom([(0, 8)])
    tall[x, y, c] = hl.sum(hl.u16(src[0][x, 8 * y + r.x, c]))
    out[x, y, c] = hl.u8(hl.sum(tall[8 * x + r.x, y, c]) / 64)
    out.parallel(y, 4).vectorize(x, lanes(hl, 16))
    tall.compute_at(out, y).vectorize(x, 2 * lanes(hl, 8))
    return [src], out, [W // 8, H // 8, 3]


@pipeline
def rgb_to_chroma(hl: Any) -> Built:
    c, x, y = names(hl, "c x y")
    src, (mean, out) = image(hl, np.uint8, 4, W, H), funcs(hl, "mean out")
    corners = [hl.i16(src[0][c, 2 * x + i, 2 * y + j]) for i in (0, 1) for j in (0, 1)]
    mean[c, x, y] = sum(corners[1:], corners[0]) / 4
    rows = ((-38, -74, 112), (112, -94, -18))
    planes = [sum(w * mean[k, x, y] for k, w in enumerate(row)) for row in rows]
    out[c, x, y] = hl.u8(hl.mux(c, planes) / 256 + 128)
    interleaved(src[0], 4)
    interleaved(out.output_buffer(), 2)
    out.bound(c, 0, 2).unroll(c).vectorize(x, lanes(hl, 16)).parallel(y, 8)
    return [src], out, [2, W // 2, H // 2]


@pipeline
def wave_steps(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, steps = image(hl, np.float64, 1536 + 16, 1024 + 16), []
    older = old = hl.BoundaryConditions.constant_exterior(src[0], 0)
    for _ in range(6):
        new = hl.Func()
        around = old[x - 1, y] + old[x + 1, y] + old[x, y - 1] + old[x, y + 1]
        new[x, y] = old[x, y] + 0.25 * around - older[x, y]
        older, old, steps = old, new, [*steps, new]
    in_strips(hl, old, steps[:-1], lanes(hl, 64))
    return [src], old, [1536, 1024]


@pipeline
def local_contrast(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, vec = image(hl, np.float32, 1920, 1080, 3), lanes(hl, 32)
    level, small, tall, wide, gain, out = funcs(hl, "level small tall wide gain out")
    edged, r = hl.BoundaryConditions.repeat_edge(src[0]), hl.RDom([(-6, 13)])
    level[x, y] = hl.log(sum(edged[x, y, k] for k in range(3)) + 0.125)
    small[x, y] = sum(level[4 * x + i, 4 * y + j] for i in range(4) for j in range(4)) / 16
    tall[x, y] = hl.sum(small[x, y + r.x])
    wide[x, y] = hl.sum(tall[x + r.x, y]) / 169
    rows = [
        hl.lerp(wide[x / 4, y / 4 + j], wide[x / 4 + 1, y / 4 + j], hl.f32(x % 4) / 4)
        for j in (0, 1)
    ]
    gain[x, y] = hl.exp(0.25 * level[x, y] - 0.5 * hl.lerp(*rows, hl.f32(y % 4) / 4))
    out[x, y, c] = src[0][x, y, c] * gain[x, y]
    out.bound(c, 0, 3).reorder(c, x, y).unroll(c).vectorize(x, vec).parallel(y, 16)
    for f in (level, small, wide):
        f.compute_root().parallel(y, 8).vectorize(x, vec)
    tall.compute_at(wide, y).vectorize(x, vec)
    return [src], out, [1920, 1080, 3]


@pipeline
def row_peaks(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, (slope, out) = image(hl, np.int16, W + 1, H, top=9999), funcs(hl, "slope out")
    slope[x, y] = hl.absd(src[0][x + 1, y], src[0][x, y])
    r = hl.RDom([(0, W)])
    out[y] = hl.argmax(r, slope[r.x, y])[0]
    out.parallel(y, 32)
    return [src], out, [H]


@pipeline
def embedding_bags(hl: Any) -> Built:
    d, n = names(hl, "d n")
    table, words = image(hl, np.float32, 64, 30000), image(hl, np.uint16, 20, 16384, top=29999)
    (total, out), r = funcs(hl, "total out"), hl.RDom([(0, 20)])
    total[d, n] += table[0][d, hl.clamp(hl.i32(words[0][r.x, n]), 0, 29999)]
    out[d, n] = total[d, n] / 20
    out.bound(d, 0, 64).vectorize(d).parallel(n, 256)
    total.compute_at(out, n).vectorize(d).update().vectorize(d)
    return [table, words], out, [64, 16384]
