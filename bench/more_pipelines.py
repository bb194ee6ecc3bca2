"""Pipelines with several stages each, on which the autoscheduler was developed.

They have the form of those in `other_pipelines.py`, with plain hand schedules.
"""

from typing import Any

import numpy as np
from other_pipelines import Built, H, W, funcs, image, interleaved, lanes, names, registry

PIPELINES, pipeline = registry()


def in_strips(hl: Any, out: Any, sliding: list[Any], vec: int) -> None:
    """Strips of 64 rows, down which the other functions slide."""
    x, y, yo = names(hl, "x y yo")
    out.split(y, yo, y, 64).parallel(yo).vectorize(x, vec)
    for f in sliding:
        f.store_at(out, yo).compute_at(out, y).vectorize(x, vec)


@pipeline
def guided_filter(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, stored = image(hl, np.float32, W, H), []
    edged = hl.BoundaryConditions.repeat_edge(src[0])

    def mean(f: Any) -> Any:
        tall, box = hl.Func(), hl.Func()
        tall[x, y] = sum(f[x, y + j] for j in range(-2, 3))
        box[x, y] = sum(tall[x + i, y] for i in range(-2, 3)) / 25
        stored.append(tall)
        return box[x, y]

    square, gain, bias, out = funcs(hl, "square gain bias out")
    square[x, y] = edged[x, y] * edged[x, y]
    level = mean(edged)
    variance = mean(square) - level * level
    gain[x, y] = variance / (variance + 0.015625)
    bias[x, y] = level - gain[x, y] * level
    out[x, y] = mean(gain) * edged[x, y] + mean(bias)
    in_strips(hl, out, [*stored, gain, bias], lanes(hl, 32))
    return [src], out, [W, H]


@pipeline
def edges(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, (tall, soft, slope, out) = image(hl, np.uint8, W, H), funcs(hl, "tall soft slope out")
    edged, taps = hl.BoundaryConditions.repeat_edge(src[0]), list(enumerate([1, 4, 6, 4, 1], -2))
    tall[x, y] = sum(k * hl.u16(edged[x, y + j]) for j, k in taps)
    soft[x, y] = hl.i16(sum(k * tall[x + i, y] for i, k in taps) >> 8)
    dx, dy = soft[x + 1, y] - soft[x - 1, y], soft[x, y + 1] - soft[x, y - 1]
    slope[x, y] = (hl.abs(dx) + hl.abs(dy), hl.u8(hl.abs(dx) > hl.abs(dy)))
    across = hl.max(slope[x - 1, y][0], slope[x + 1, y][0])
    down = hl.max(slope[x, y - 1][0], slope[x, y + 1][0])
    is_peak = slope[x, y][0] >= hl.select(slope[x, y][1] == 1, across, down)
    out[x, y] = hl.u8_sat(hl.select(is_peak, slope[x, y][0], 0))
    in_strips(hl, out, [tall, soft, slope], lanes(hl, 8))
    return [src], out, [W, H]


@pipeline
def wide_gaussian(hl: Any) -> Built:
    x, y, c, t = names(hl, "x y c t")
    src, (bell, tall, out) = image(hl, np.float32, 1536, 1024, 3), funcs(hl, "bell tall out")
    edged, r = hl.BoundaryConditions.repeat_edge(src[0]), hl.RDom([(-12, 25)])
    bell[t] = hl.exp(hl.f32(t * t) / -32) / 10
    tall[x, y, c] = hl.sum(bell[r.x] * edged[x, y + r.x, c])
    out[x, y, c] = hl.sum(bell[r.x] * tall[x + r.x, y, c])
    bell.compute_root()
    out.vectorize(x, 4 * lanes(hl, 32)).parallel(y, 16)
    tall.compute_at(out, y).vectorize(x, 4 * lanes(hl, 32))
    return [src], out, [1536, 1024, 3]


@pipeline
def halve_rgb(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, (tall, out) = image(hl, np.uint8, 3, W + 2, H + 2), funcs(hl, "tall out")
    taps, vec = list(enumerate([1, 3, 3, 1])), lanes(hl, 16)
    tall[c, x, y] = sum(k * hl.u16(src[0][c, x, 2 * y + j]) for j, k in taps)
    out[c, x, y] = hl.u8(sum(k * tall[c, 2 * x + i, y] for i, k in taps) >> 6)
    for buffer in (src[0], out.output_buffer()):
        interleaved(buffer, 3)
    out.bound(c, 0, 3).unroll(c).vectorize(x, vec).parallel(y)
    tall.compute_at(out, y).reorder_storage(x, c, y).unroll(c).vectorize(x, vec)
    return [src], out, [3, W // 2, H // 2]


@pipeline
def stereo(hl: Any) -> Built:
    x, y, d, xi, yi = names(hl, "x y d xi yi")
    left, right = image(hl, np.uint8, 1024 + 8, 520), image(hl, np.uint8, 1024 + 40, 520)
    (gap, tall, best, out), r = funcs(hl, "gap tall best out"), hl.RDom([(0, 32)])
    gap[x, y, d] = hl.u16(hl.absd(left[0][x, y], right[0][x + d, y]))
    tall[x, y, d] = sum(gap[x, y + j, d] for j in range(7))
    cost, vec = sum(tall[x + i, y, r.x] for i in range(7)), lanes(hl, 16)
    best[x, y] = hl.u16(65535)
    best[x, y] = hl.min(best[x, y], cost * 4 // 32 * 32 + hl.u16(r.x))
    out[x, y] = hl.u8(best[x, y] % 32)
    out.tile(x, y, xi, yi, 256, 32).vectorize(xi, vec).parallel(y)
    best.compute_at(out, x).vectorize(x, vec).update().reorder(x, y, r.x).vectorize(x, vec)
    for f in (gap, tall):
        f.compute_at(best, r.x).vectorize(x, vec)
    return [left, right], out, [1024, 512]


@pipeline
def attention(hl: Any) -> Built:
    i, j, d, u, v = names(hl, "i j d u v")
    query, key, value = (image(hl, np.float32, 64, 1024, top=0.5) for _ in range(3))
    turned, dot, raised, total, mixed, out = funcs(hl, "turned dot raised total mixed out")
    depth, keys, vec = hl.RDom([(0, 64)]), hl.RDom([(0, 1024)]), lanes(hl, 32)
    turned[j, d] = key[0][d, j]
    dot[j, i] += query[0][depth.x, i] * turned[j, depth.x]
    raised[j, i] = hl.exp(dot[j, i] / 8)
    total[i] += raised[keys.x, i]
    mixed[d, i] += raised[keys.x, i] * value[0][d, keys.x]
    out[d, i] = mixed[d, i] / total[i]
    out.tile(d, i, u, v, 2 * vec, 4).vectorize(u).unroll(v).parallel(i)
    raised.compute_at(out, i).tile(j, i, u, v, 2 * vec, 4).vectorize(u).unroll(v)
    turned.compute_root().vectorize(j, vec)
    total.compute_at(out, i).update().reorder(i, keys.x).unroll(i)
    for f, at, r, across in ((dot, (raised, j), depth, j), (mixed, (out, d), keys, d)):
        f.compute_at(*at).vectorize(across).unroll(i)
        f.update().reorder(across, i, r.x).vectorize(across).unroll(i)
    return [query, key, value], out, [64, 1024]


@pipeline
def planar_network(hl: Any) -> Built:
    x, y, c, xi, ci = names(hl, "x y c xi ci")
    src, vec = image(hl, np.float32, 132, 132, 16), lanes(hl, 32)
    filters = [image(hl, np.float32, 3, 3, depth, 32, top=0.01) for depth in (16, 32)]
    layer = src[0]
    for (weights, _), depth in zip(filters, (16, 32), strict=True):
        total, after, r = hl.Func(), hl.Func(), hl.RDom([(0, 3), (0, 3), (0, depth)])
        total[x, y, c] += weights[r.x, r.y, r.z, c] * layer[x + r.x, y + r.y, r.z]
        after[x, y, c] = hl.max(total[x, y, c], 0.0)
        after.compute_root().tile(x, c, xi, ci, 2 * vec, 4).reorder(xi, ci, x, c, y)
        after.vectorize(xi).unroll(ci).parallel(y)
        total.compute_at(after, x).vectorize(x).unroll(c)
        total.update().reorder(x, c, r.x, r.y, r.z).vectorize(x).unroll(c).unroll(r.x)
        layer = after
    return [src, *filters], layer, [128, 128, 32]


@pipeline
def matrix_vector(hl: Any) -> Built:
    y, ro, ri = hl.Var("y"), hl.RVar("ro"), hl.RVar("ri")
    matrix, vector = image(hl, np.int8, 4096, 2048), image(hl, np.int8, 4096)
    (dot, out), r = funcs(hl, "dot out"), hl.RDom([(0, 4096)])
    dot[y] += hl.i32(matrix[0][r.x, y]) * vector[0][r.x]
    out[y] = dot[y] >> 8
    out.parallel(y, 64)
    dot.update().split(r.x, ro, ri, 2 * lanes(hl, 8)).atomic().vectorize(ri)
    return [matrix, vector], out, [2048]


@pipeline
def standardize(hl: Any) -> Built:
    x, y, xo = names(hl, "x y xo")
    src, (mean, spread, out) = image(hl, np.float32, 1024, 4096), funcs(hl, "mean spread out")
    r, vec = hl.RDom([(0, 4096)]), lanes(hl, 32)
    mean[x] += src[0][x, r.x] / 4096
    spread[x] += (src[0][x, r.x] - mean[x]) * (src[0][x, r.x] - mean[x])
    out[x, y] = (src[0][x, y] - mean[x]) / hl.sqrt(spread[x] / 4096)
    out.vectorize(x, vec).parallel(y, 16)
    for f in (mean, spread):
        f.compute_root().update().split(x, xo, x, 256).reorder(x, r.x, xo)
        f.update().vectorize(x, vec).parallel(xo)
    return [src], out, [1024, 4096]


@pipeline
def fourier_columns(hl: Any) -> Built:
    x, y, c, xo = names(hl, "x y c xo")
    src, size, vec = image(hl, np.float32, 4096, 256, 2, top=0.01), 256, lanes(hl, 32)
    turn, steps = hl.Func("turn"), [hl.Func()]
    turn[y] = (hl.cos(y * hl.f32(np.pi / 128)), -hl.sin(y * hl.f32(np.pi / 128)))
    steps[0][x, y] = (src[0][x, y, 0], src[0][x, y, 1])
    for span in (1 << bit for bit in range(8)):
        row, old = y / (2 * span) * span + y % span, steps[-1]
        (a, b), (p, q) = ([old[x, row + at][i] for i in (0, 1)] for at in (0, size // 2))
        cos, sin = (turn[y % (2 * span) * (size // 2 // span)][i] for i in (0, 1))
        steps.append(hl.Func())
        steps[-1][x, y] = (a + p * cos - q * sin, b + p * sin + q * cos)
    out = hl.Func("out")
    out[x, y, c] = hl.mux(c, [steps[-1][x, y][i] for i in (0, 1)])
    out.bound(y, 0, size).bound(c, 0, 2).split(x, xo, x, 4 * vec).reorder(c, x, y, xo)
    out.unroll(c).vectorize(x).parallel(xo)
    turn.compute_root()
    for step in steps[:-1]:
        step.compute_at(out, xo).vectorize(x)
    return [src], out, [4096, size, 2]


@pipeline
def disc_maximum(hl: Any) -> Built:
    x, y, t, xo = names(hl, "x y t xo")
    src, (runs, reach, out) = image(hl, np.float32, 1024, 1024), funcs(hl, "runs reach out")
    edged, vec = hl.BoundaryConditions.repeat_edge(src[0]), lanes(hl, 32)
    r, across = hl.RDom([(-12, 1024 + 12), (1, 4)]), hl.RDom([(-12, 25)])
    runs[x, y, t] = edged[x, y]
    later = r.x + hl.clamp(1 << (r.y - 1), 0, 8)
    runs[x, r.x, r.y] = hl.max(runs[x, r.x, r.y - 1], runs[x, later, r.y - 1])
    reach[t] = hl.i32(hl.sqrt(hl.f32(150 - t * t)))
    half = hl.clamp(reach[across.x], 0, 12)
    level = hl.clamp(hl.i32(half >= 8) + hl.i32(half >= 4) + 2, 0, 4)
    ends = (runs[x + across.x, y + at, level] for at in (-half, half + 1 - (1 << level)))
    out[x, y] = hl.maximum(hl.max(*ends))
    out.split(x, xo, x, 128).reorder(x, y, xo).vectorize(x, 4 * vec).parallel(xo)
    reach.compute_root()
    runs.compute_at(out, xo).vectorize(x, vec).update().reorder(x, r.x, r.y).vectorize(x, vec)
    return [src], out, [1024, 1024]


@pipeline
def optical_flow(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, (slope, tall, out) = image(hl, np.float32, 1542, 1030, 2), funcs(hl, "slope tall out")
    old, r = src[0], hl.RDom([(0, 5)])
    dx, dy = old[x + 2, y + 1, 0] - old[x, y + 1, 0], old[x + 1, y + 2, 0] - old[x + 1, y, 0]
    dt = old[x + 1, y + 1, 1] - old[x + 1, y + 1, 0]
    slope[x, y] = (dx * dx, dx * dy, dy * dy, dx * dt, dy * dt)
    tall[x, y] = tuple(hl.sum(slope[x, y + r.x][i]) for i in range(5))
    xx, xy, yy, xt, yt = (hl.sum(tall[x + r.x, y][i]) for i in range(5))
    out[x, y, c] = hl.mux(c, [xy * yt - yy * xt, xy * xt - xx * yt]) / (xx * yy - xy * xy + 1)
    out.bound(c, 0, 2).reorder(c, x, y).unroll(c)
    in_strips(hl, out, [slope, tall], lanes(hl, 32))
    return [src], out, [1536, 1024, 2]
