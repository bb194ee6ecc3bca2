"""More pipelines on which the autoscheduler was developed, from many fields.

They have the form of those in `other_pipelines.py`, with plain hand schedules.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from more_pipelines import in_strips
from other_pipelines import Built, H, W, funcs, image, interleaved, lanes, names, registry

PIPELINES, pipeline = registry()


@pipeline
def range_filter(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, (sums, out) = image(hl, np.float32, 1536, 1024), funcs(hl, "sums out")
    edged, r = hl.BoundaryConditions.repeat_edge(src[0]), hl.RDom([(-3, 7), (-3, 7)])
    other = edged[x + r.x, y + r.y]
    gap = other - edged[x, y]
    weight = 1 / (1 + 30 * gap * gap + hl.f32(r.x * r.x + r.y * r.y) / 8)
    sums[x, y] = (0.0, 0.0)
    sums[x, y] = (sums[x, y][0] + weight * other, sums[x, y][1] + weight)
    out[x, y] = sums[x, y][0] / sums[x, y][1]
    vec = lanes(hl, 32)
    out.parallel(y, 8).vectorize(x, 2 * vec)
    sums.compute_at(out, x).vectorize(x).update().vectorize(x).unroll(r.x)
    return [src], out, [1536, 1024]


@pipeline
def thin_edges(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src = image(hl, np.uint8, W, H)
    wide, tall, soft, gx, gy, size, out = funcs(hl, "wide tall soft gx gy size out")
    wide[x, y] = hl.i16(hl.BoundaryConditions.mirror_interior(src[0])[x, y])
    taps = list(enumerate([1, 4, 6, 4, 1], -2))
    tall[x, y] = sum(w * wide[x, y + j] for j, w in taps) >> 2
    soft[x, y] = sum(w * tall[x + i, y] for i, w in taps) >> 6
    gx[x, y] = sum(
        w * (soft[x + 1, y + j] - soft[x - 1, y + j]) for j, w in ((-1, 1), (0, 2), (1, 1))
    )
    gy[x, y] = sum(
        w * (soft[x + i, y + 1] - soft[x + i, y - 1]) for i, w in ((-1, 1), (0, 2), (1, 1))
    )
    size[x, y] = hl.abs(gx[x, y]) + hl.abs(gy[x, y])
    across = hl.max(size[x - 1, y], size[x + 1, y])
    down = hl.max(size[x, y - 1], size[x, y + 1])
    rival = hl.select(hl.abs(gx[x, y]) > hl.abs(gy[x, y]), across, down)
    out[x, y] = hl.u8(hl.select(size[x, y] >= rival, hl.min(size[x, y], 255), 0))
    in_strips(hl, out, [wide, tall, soft, gx, gy, size], lanes(hl, 8))
    return [src], out, [W, H]


@pipeline
def pyramid_blend(hl: Any) -> Built:
    x, y = names(hl, "x y")
    inputs, vec = [image(hl, np.float32, 2048, 1024 + extra) for extra in range(3)], lanes(hl, 32)

    def stored(value: Any) -> Any:
        f = hl.Func()
        f[x, y] = value
        return f.compute_root().parallel(y, 4).vectorize(x, vec)

    def halved(f: Any) -> Any:
        tall = hl.Func()
        tall[x, y] = f[x, 2 * y - 1] + 2 * f[x, 2 * y] + f[x, 2 * y + 1]
        return stored((tall[2 * x - 1, y] + 2 * tall[2 * x, y] + tall[2 * x + 1, y]) / 16)

    def doubled(f: Any) -> Any:
        return sum(f[(x + i) / 2, (y + j) / 2] for i in (0, 1) for j in (0, 1)) / 4

    levels = [[hl.BoundaryConditions.repeat_edge(param) for param, _ in inputs]]
    for _ in range(4):
        levels.append([halved(f) for f in levels[-1]])
    a, b, mask = levels[-1]
    out = stored(hl.lerp(a[x, y], b[x, y], mask[x, y]))
    for (a, b, mask), (small_a, small_b, _) in zip(levels[-2::-1], levels[::-1], strict=False):
        detail = hl.lerp(a[x, y] - doubled(small_a), b[x, y] - doubled(small_b), mask[x, y])
        out = stored(doubled(out) + detail)
    return inputs, out, [2048, 1024]


@pipeline
def volume_steps(hl: Any) -> Built:
    x, y, z, yo = names(hl, "x y z yo")
    src, vec = image(hl, np.float32, 260, 196, 132), lanes(hl, 32)
    first, out = funcs(hl, "first out")
    for f, g in ((first, src[0]), (out, first)):
        faces = [(0, 1, 1), (2, 1, 1), (1, 0, 1), (1, 2, 1), (1, 1, 0), (1, 1, 2)]
        around = sum(g[x + i, y + j, z + k] for i, j, k in faces)
        f[x, y, z] = 0.25 * g[x + 1, y + 1, z + 1] + 0.125 * around
    out.split(y, yo, y, 24).reorder(x, y, z, yo).parallel(yo).vectorize(x, vec)
    first.store_at(out, yo).compute_at(out, z).vectorize(x, vec)
    return [src], out, [256, 192, 128]


@pipeline
def long_filter(hl: Any) -> Built:
    x, xo = names(hl, "x xo")
    signal, taps = image(hl, np.float32, (1 << 20) + 128), image(hl, np.float32, 128, top=0.02)
    (total, out), r, vec = funcs(hl, "total out"), hl.RDom([(0, 128)]), lanes(hl, 32)
    total[x] += signal[0][x + r.x] * taps[0][r.x]
    out[x] = total[x]
    out.split(x, xo, x, 8192).parallel(xo).vectorize(x, 8 * vec)
    total.compute_at(out, x).vectorize(x).update().vectorize(x)
    return [signal, taps], out, [1 << 20]


@pipeline
def distances(hl: Any) -> Built:
    i, j, d, u, v = names(hl, "i j d u v")
    a, b = image(hl, np.float32, 64, 1536), image(hl, np.float32, 64, 1024)
    (turned, total, out), r, vec = funcs(hl, "turned total out"), hl.RDom([(0, 64)]), lanes(hl, 32)
    turned[j, d] = b[0][d, j]
    gap = a[0][r.x, i] - turned[j, r.x]
    total[j, i] += gap * gap
    out[j, i] = hl.sqrt(total[j, i])
    out.tile(j, i, u, v, 2 * vec, 4).vectorize(u).unroll(v).parallel(i, 4)
    turned.compute_root().vectorize(j, vec)
    total.compute_at(out, j).vectorize(j).unroll(i).update().reorder(j, i, r.x).vectorize(j).unroll(
        i
    )
    return [a, b], out, [1024, 1536]


@pipeline
def perceptron(hl: Any) -> Built:
    o, n, u, v = names(hl, "o n u v")
    sizes, vec = [256, 512, 256, 64], lanes(hl, 32)
    inputs = [image(hl, np.float32, sizes[0], 768)]
    out = inputs[0][0]
    for before, after in zip(sizes, sizes[1:], strict=False):
        inputs.append(image(hl, np.float32, after, before, top=2 / before))
        total, layer, r = hl.Func(), hl.Func(), hl.RDom([(0, before)])
        total[o, n] += out[r.x, n] * inputs[-1][0][o, r.x]
        layer[o, n] = hl.max(total[o, n] - 0.25, 0)
        layer.compute_root().tile(o, n, u, v, 2 * vec, 6).vectorize(u).unroll(v).parallel(n)
        total.compute_at(layer, o).vectorize(o).unroll(n)
        total.update().reorder(o, n, r.x).vectorize(o).unroll(n)
        out = layer
    return inputs, out, [sizes[-1], 768]


@pipeline
def saturate_rgb(hl: Any) -> Built:
    c, x, y = names(hl, "c x y")
    src, (grey, out) = image(hl, np.uint8, 3, W, H), funcs(hl, "grey out")
    grey[x, y] = sum(w * hl.f32(src[0][k, x, y]) for k, w in enumerate([0.25, 0.625, 0.125]))
    out[c, x, y] = hl.u8(hl.clamp(1.5 * hl.f32(src[0][c, x, y]) - 0.5 * grey[x, y], 0, 255))
    interleaved(src[0], 3)
    interleaved(out.output_buffer(), 3)
    out.bound(c, 0, 3).unroll(c).vectorize(x, lanes(hl, 16)).parallel(y, 16)
    return [src], out, [3, W, H]


@pipeline
def local_threshold(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, (tall, box, out) = image(hl, np.uint8, W, H), funcs(hl, "tall box out")
    edged, r = hl.BoundaryConditions.repeat_edge(src[0]), hl.RDom([(-7, 15)])
    tall[x, y] = hl.sum(hl.u16(edged[x, y + r.x]))
    box[x, y] = hl.sum(tall[x + r.x, y])
    out[x, y] = hl.select(hl.u16(src[0][x, y]) * 225 > box[x, y], hl.u8(255), hl.u8(0))
    in_strips(hl, out, [tall], 2 * lanes(hl, 8))
    return [src], out, [W, H]


@pipeline
def undistort(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, (place, out) = image(hl, np.float32, 1600, 1200, 3), funcs(hl, "place out")
    dx, dy = x - 800, y - 600
    scale = 64 - (dx * dx + dy * dy) / 131072
    place[x, y] = (800 * 64 + dx * scale, 600 * 64 + dy * scale)
    u, v = place[x, y][0], place[x, y][1]
    i, j = hl.clamp(u / 64, 0, 1598), hl.clamp(v / 64, 0, 1198)
    rows = [
        hl.lerp(src[0][i, j + k, c], src[0][i + 1, j + k, c], hl.f32(u % 64) / 64) for k in (0, 1)
    ]
    out[x, y, c] = hl.lerp(*rows, hl.f32(v % 64) / 64)
    out.bound(c, 0, 3).reorder(c, x, y).unroll(c).vectorize(x, lanes(hl, 32)).parallel(y, 16)
    return [src], out, [1600, 1200, 3]


@pipeline
def auto_levels(hl: Any) -> Built:
    x, y, xo = names(hl, "x y xo")
    src, (columns, ends, out) = image(hl, np.uint16, W, H, top=4000), funcs(hl, "columns ends out")
    down, across, vec = hl.RDom([(0, H)]), hl.RDom([(0, W)]), lanes(hl, 16)
    columns[x] = (hl.u16(65535), hl.u16(0))
    columns[x] = (
        hl.min(columns[x][0], src[0][x, down.x]),
        hl.max(columns[x][1], src[0][x, down.x]),
    )
    ends[()] = (hl.minimum(columns[across.x][0]), hl.maximum(columns[across.x][1]))
    least, most = ends[()][0], ends[()][1]
    out[x, y] = hl.f32(src[0][x, y] - least) * (1 / hl.f32(most - least))
    columns.compute_root().vectorize(x, vec)
    columns.update().split(x, xo, x, 640).reorder(x, down.x, xo).vectorize(x, vec).parallel(xo)
    ends.compute_root()
    out.parallel(y, 16).vectorize(x, vec)
    return [src], out, [W, H]


@pipeline
def similarity(hl: Any) -> Built:
    x, y = names(hl, "x y")
    a, b = image(hl, np.float32, 1920 + 6, 1080 + 6), image(hl, np.float32, 1920 + 7, 1080 + 6)
    taps, stored, out = [0.03125, 0.125, 0.21875, 0.25, 0.21875, 0.125, 0.03125], [], hl.Func()

    def mean(at: Callable[[Any], Any]) -> Any:
        stored.append(hl.Func())
        stored[-1][x, y] = sum(w * at(y + j) for j, w in enumerate(taps))
        return sum(w * stored[-1][x + i, y] for i, w in enumerate(taps))

    p, q = mean(lambda j: a[0][x, j]), mean(lambda j: b[0][x, j])
    squares = mean(lambda j: a[0][x, j] * a[0][x, j] + b[0][x, j] * b[0][x, j])
    cross = mean(lambda j: a[0][x, j] * b[0][x, j])
    below = (p * p + q * q + 0.0078125) * (squares - p * p - q * q + 0.03125)
    out[x, y] = (2 * p * q + 0.0078125) * (2 * (cross - p * q) + 0.03125) / below
    in_strips(hl, out, stored, lanes(hl, 32))
    return [a, b], out, [1920, 1080]


@pipeline
def column_distance(hl: Any) -> Built:
    x, y, xo = names(hl, "x y xo")
    src, (reach, out) = image(hl, np.uint8, W, H), funcs(hl, "reach out")
    r, vec = hl.RDom([(1, H - 1)]), lanes(hl, 8)
    reach[x, y] = hl.select(src[0][x, y] < 4, hl.u16(0), hl.u16(9999))
    reach[x, r.x] = hl.min(reach[x, r.x], reach[x, r.x - 1] + 1)
    reach[x, H - 1 - r.x] = hl.min(reach[x, H - 1 - r.x], reach[x, H - r.x] + 1)
    out[x, y] = hl.u8(hl.min(reach[x, y], 255))
    out.split(x, xo, x, 4 * vec).reorder(x, y, xo).parallel(xo).vectorize(x, vec)
    reach.compute_at(out, xo).vectorize(x, vec)
    for update in range(2):
        reach.update(update).reorder(x, r.x).vectorize(x, vec)
    return [src], out, [W, H]


@pipeline
def gradient_cells(hl: Any) -> Built:
    x, y, b = names(hl, "x y b")
    src, (vote, cells, out) = image(hl, np.uint8, W + 2, H + 2), funcs(hl, "vote cells out")
    gx = hl.i16(src[0][x + 2, y + 1]) - hl.i16(src[0][x, y + 1])
    gy = hl.i16(src[0][x + 1, y + 2]) - hl.i16(src[0][x + 1, y])
    octant = 4 * hl.u8(gx < 0) + 2 * hl.u8(gy < 0) + hl.u8(hl.abs(gx) < hl.abs(gy))
    vote[x, y] = (octant, hl.abs(gx) + hl.abs(gy))
    r = hl.RDom([(0, 8), (0, 8)])
    pixel = vote[8 * x + r.x, 8 * y + r.y]
    cells[b, x, y] = hl.u16(0)
    cells[hl.clamp(hl.i32(pixel[0]), 0, 7), x, y] += pixel[1]
    out[b, x, y] = sum(hl.f32(cells[b, x + i, y + j]) for i in (0, 1) for j in (0, 1))
    out.bound(b, 0, 8).vectorize(b).parallel(y, 16)
    cells.compute_root().parallel(y).vectorize(b, 8).update().parallel(y).unroll(r.x)
    vote.compute_at(cells, y).vectorize(x, lanes(hl, 8))
    return [src], out, [8, W // 8 - 1, H // 8 - 1]


@pipeline
def burst_merge(hl: Any) -> Built:
    x, y, n, xi, yi = names(hl, "x y n xi yi")
    frames = image(hl, np.uint16, 1536, 1024, 6, top=1023)
    (error, weight, out), vec = funcs(hl, "error weight out"), lanes(hl, 16)
    tile, others = hl.RDom([(0, 16), (0, 16)]), hl.RDom([(0, 6)])
    at = (16 * x + tile.x, 16 * y + tile.y)
    error[x, y, n] += hl.u32(hl.absd(frames[0][*at, n], frames[0][*at, 0]))
    weight[x, y, n] = 1 / (1 + hl.f32(error[x, y, n]) / 65536)
    each = weight[x / 16, y / 16, others.x]
    out[x, y] = hl.sum(each * hl.f32(frames[0][x, y, others.x])) / hl.sum(each) / 1024
    out.bound(x, 0, 1536).bound(y, 0, 1024).tile(x, y, xi, yi, 16, 16).vectorize(xi).parallel(y)
    weight.compute_at(out, x)
    error.compute_at(weight, x).update().atomic().vectorize(tile.x, vec)
    return [frames], out, [1536, 1024]


@pipeline
def shuffle_up(hl: Any) -> Built:
    x, y, c, xi, yi = names(hl, "x y c xi yi")
    src, weights = image(hl, np.float32, 642, 362, 8), image(hl, np.float32, 3, 3, 8, 4, top=0.05)
    (total, out), vec = funcs(hl, "total out"), lanes(hl, 32)
    r = hl.RDom([(0, 3), (0, 3), (0, 8)])
    total[x, y, c] += src[0][x + r.x, y + r.y, r.z] * weights[0][r.x, r.y, r.z, c]
    out[x, y] = hl.tanh(total[x / 2, y / 2, x % 2 + 2 * (y % 2)] - 1)
    out.bound(x, 0, 1280).bound(y, 0, 720).tile(x, y, xi, yi, 2, 2).unroll(xi).unroll(yi)
    out.vectorize(x, vec).parallel(y, 4)
    total.compute_at(out, y).vectorize(x, 2 * vec)
    total.update().reorder(c, r.x, r.y, r.z, x).unroll(c).unroll(r.x).vectorize(x, 2 * vec)
    return [src, weights], out, [1280, 720]
