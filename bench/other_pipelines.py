"""Pipelines from outside the yardstick, with hand schedules, for `others.py` to race.

Each takes the module and returns its inputs (parameter and array), its output and that one's size.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Built = tuple[list[tuple[Any, Any]], Any, list[int]]
Build = Callable[[Any], Built]
W, H = 2560, 1536


def registry() -> tuple[dict[str, Build], Callable[[Build], Build]]:
    """A file's pipelines by name, and the decorator that adds one."""
    pipelines: dict[str, Build] = {}

    def add(build: Build) -> Build:
        pipelines[build.__name__] = build
        return build

    return pipelines, add


PIPELINES, pipeline = registry()


def image(hl: Any, dtype: Any, *extents: int, top: float | None = None) -> tuple[Any, Any]:
    rng, kind = np.random.default_rng(len(extents) + extents[0]), np.dtype(dtype)
    if kind.kind == "f":
        array = rng.random(extents[::-1], kind.type) * kind.type(top or 1)
    else:
        limits = np.iinfo(kind)
        array = rng.integers(limits.min, int(top or limits.max), extents[::-1], kind.type, True)
    element = {"f": hl.Float, "i": hl.Int, "u": hl.UInt}[kind.kind](8 * kind.itemsize)
    return hl.ImageParam(element, len(extents)), array


def names(hl: Any, text: str) -> list[Any]:
    return [hl.Var(name) for name in text.split()]


def funcs(hl: Any, text: str) -> list[Any]:
    return [hl.Func(name) for name in text.split()]


def lanes(hl: Any, bits: int) -> int:
    return int(hl.get_jit_target_from_environment().natural_vector_size(hl.UInt(bits)))


def interleaved(param: Any, channels: int) -> None:
    param.dim(0).set_stride(1).set_bounds(0, channels)
    param.dim(1).set_stride(channels)


@pipeline
def median(hl: Any) -> Built:
    x, y, yo, yi = names(hl, "x y yo yi")
    src, out = image(hl, np.uint8, W, H), hl.Func("out")
    edged = hl.BoundaryConditions.repeat_edge(src[0])

    def mid(a: Any, b: Any, c: Any) -> Any:
        return hl.max(hl.min(hl.max(a, b), c), hl.min(a, b))

    columns = [[edged[x + i, y + j] for j in (-1, 0, 1)] for i in (-1, 0, 1)]
    lows, mids, highs = ([f(*c) for c in columns] for f in (hl.min, mid, hl.max))
    out[x, y] = mid(hl.max(*lows), mid(*mids), hl.min(*highs))
    out.split(y, yo, yi, 32).parallel(yo).vectorize(x, lanes(hl, 8))
    return [src], out, [W, H]


@pipeline
def sobel(hl: Any) -> Built:
    x, y, yo, yi = names(hl, "x y yo yi")
    src, (wide, across, down, out) = image(hl, np.uint8, W, H), funcs(hl, "wide across down out")
    wide[x, y] = hl.u16(hl.BoundaryConditions.mirror_interior(src[0])[x, y])
    across[x, y] = wide[x - 1, y] + 2 * wide[x, y] + wide[x + 1, y]
    down[x, y] = wide[x, y - 1] + 2 * wide[x, y] + wide[x, y + 1]
    slope = hl.absd(across[x, y - 1], across[x, y + 1]) + hl.absd(down[x - 1, y], down[x + 1, y])
    out[x, y] = hl.u8_sat(slope)
    out.split(y, yo, yi, 32).parallel(yo).vectorize(x, lanes(hl, 8))
    return [src], out, [W, H]


@pipeline
def demosaic(hl: Any) -> Built:
    x, y, c, v, xo, yo, xi, yi = names(hl, "x y c v xo yo xi yi")
    src, vec = image(hl, np.uint16, W + 16, H + 16, top=1023), lanes(hl, 16)
    raw, clean, planes, green, curve, full, out = funcs(hl, "raw clean planes g curve full out")
    raw[x, y] = hl.i16(src[0][x + 8, y + 8])
    around = hl.max(raw[x - 2, y], raw[x + 2, y], raw[x, y - 2], raw[x, y + 2])
    clean[x, y] = hl.clamp(raw[x, y], 0, around)
    planes[x, y, c] = hl.mux(c, [clean[2 * x + i % 2, 2 * y + i // 2] for i in range(4)])

    def mean(a: Any, b: Any) -> Any:
        return hl.i16((hl.i32(a) + b + 1) / 2)

    def smoother(a: Any, b: Any, p: Any, q: Any) -> Any:
        return hl.select(hl.absd(a, b) < hl.absd(p, q), mean(a, b), mean(p, q))

    def at(channel: int, i: int = 0, j: int = 0) -> Any:
        return planes[x + i, y + j, channel]

    green[x, y] = (
        smoother(at(0), at(0, 1), at(3), at(3, 0, -1)),
        smoother(at(3), at(3, -1), at(0), at(0, 0, 1)),
    )
    quads = [
        [mean(at(1), at(1, -1)), at(1), mean(at(1, -1), at(1, 0, 1)), mean(at(1), at(1, 0, 1))],
        [at(0), green[x, y][0], green[x, y][1], at(3)],
        [mean(at(2), at(2, 0, -1)), mean(at(2, 1), at(2, 0, -1)), at(2), mean(at(2), at(2, 1))],
    ]
    colours = []
    for quad in quads:
        corners = [hl.Func() for _ in quad]
        for corner, value in zip(corners, quad, strict=True):
            corner[x, y] = value
        a, b, p, q = (hl.i16(corner[x / 2, y / 2]) for corner in corners)
        rows = hl.select(x % 2 == 0, a, b), hl.select(x % 2 == 0, p, q)
        colours.append(hl.i32(hl.select(y % 2 == 0, *rows)))
    matrix = [(427, -68, -103), (-91, 272, 75), (-55, -280, 591)]
    full[x, y, c] = hl.mux(
        c, [hl.i16(sum(k * v for k, v in zip(row, colours, strict=True)) / 256) for row in matrix]
    )
    curve[v] = hl.u8(hl.pow(hl.f32(v) / 1023, 0.4375) * 255 + 0.5)
    out[x, y, c] = curve[hl.clamp(full[x, y, c], 0, 1023)]
    out.bound(c, 0, 3).align_bounds(x, 2).align_bounds(y, 2)
    out.split(y, yo, y, 32).split(y, y, yi, 2).split(x, xo, xi, 2 * vec, hl.TailStrategy.RoundUp)
    out.reorder(xi, c, yi, xo, y, yo).vectorize(xi).unroll(c).unroll(yi).parallel(yo)
    full.compute_at(out, xo).unroll(c).unroll(y).split(x, x, xi, 2).unroll(xi).vectorize(x)
    curve.compute_root().vectorize(v, 8)
    for f in (clean, planes, green):
        f.store_at(out, yo).compute_at(out, y).vectorize(x, vec, hl.TailStrategy.RoundUp)
    planes.reorder(c, x, y).unroll(c)
    src[0].dim(0).set_min(0)
    return [src], out, [W - 2 * vec, H, 3]


@pipeline
def rgb_to_luma(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, out = image(hl, np.uint8, 3, W, H), hl.Func("out")
    interleaved(src[0], 3)
    r, g, b = (hl.u16(src[0][c, x, y]) for c in range(3))
    out[x, y] = hl.u8((77 * r + 150 * g + 29 * b + 128) >> 8)
    out.parallel(y, 16).vectorize(x, lanes(hl, 8))
    return [src], out, [W, H]


@pipeline
def yuv_to_rgb(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    luma, chroma = image(hl, np.uint8, W, H), image(hl, np.uint8, W // 2, H // 2, 2)
    base = 298 * (hl.i32(luma[0][x, y]) - 16) + 128
    u, v = (hl.i32(chroma[0][x / 2, y / 2, i]) - 128 for i in (0, 1))
    out = hl.Func("out")
    colours = [base + 409 * v, base - 100 * u - 208 * v, base + 516 * u]
    out[c, x, y] = hl.u8_sat(hl.mux(c, colours) >> 8)
    interleaved(out.output_buffer(), 3)
    out.output_buffer().dim(1).set_min(0)
    out.bound(c, 0, 3).unroll(c).vectorize(x, lanes(hl, 16)).parallel(y, 16)
    return [luma, chroma], out, [3, W, H]


@pipeline
def alpha_blend(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    over, under, out = image(hl, np.uint8, 4, W, H), image(hl, np.uint8, 4, W, H), hl.Func("out")
    out[c, x, y] = hl.lerp(under[0][c, x, y], over[0][c, x, y], over[0][3, x, y])
    for buffer in (over[0], under[0], out.output_buffer()):
        interleaved(buffer, 4)
    out.bound(c, 0, 4).unroll(c).vectorize(x, lanes(hl, 16)).parallel(y, 16)
    return [over, under], out, [4, W, H]


@pipeline
def tone_curve(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, table, out = image(hl, np.uint8, W, H), image(hl, np.uint8, 256), hl.Func("out")
    out[x, y] = table[0][hl.i32(src[0][x, y])]
    out.parallel(y, 16).vectorize(x, lanes(hl, 8))
    return [src, table], out, [W, H]


@pipeline
def transpose(hl: Any) -> Built:
    x, y, xi, yi = names(hl, "x y xi yi")
    src, (staged, turned, out) = image(hl, np.uint16, H, W), funcs(hl, "staged turned out")
    staged[x, y] = src[0][x, y]
    turned[x, y] = staged[y, x]
    out[x, y] = turned[x, y]
    out.tile(x, y, xi, yi, 64, 64).parallel(y)
    xii, yii = names(hl, "xii yii")
    out.tile(xi, yi, xii, yii, 8, 8).vectorize(xii).unroll(yii)
    staged.compute_at(out, xi).vectorize(x).unroll(y)
    turned.compute_at(out, xi).vectorize(x).unroll(y)
    return [src], out, [W, H]


@pipeline
def rotate(hl: Any) -> Built:
    x, y, xi, yi = names(hl, "x y xi yi")
    src, out = image(hl, np.float32, W, H), hl.Func("out")
    edged = hl.BoundaryConditions.repeat_edge(src[0])
    u, v = 0.96875 * x - 0.25 * y + 200, 0.25 * x + 0.96875 * y - 300
    i, j = hl.i32(hl.floor(u)), hl.i32(hl.floor(v))
    rows = [hl.lerp(edged[i, j + d], edged[i + 1, j + d], u - i) for d in (0, 1)]
    out[x, y] = hl.lerp(*rows, v - j)
    out.tile(x, y, xi, yi, 128, 32).parallel(y).vectorize(xi, lanes(hl, 32))
    return [src], out, [W, H]


@pipeline
def mandelbrot(hl: Any) -> Built:
    x, y, xi = names(hl, "x y xi")
    z, out = funcs(hl, "z out")
    r, vec = hl.RDom([(0, 48)]), lanes(hl, 32)
    z[x, y] = (0.0, 0.0, 0)
    a, b, count = z[x, y][0], z[x, y][1], z[x, y][2]
    inside = a * a + b * b < 4
    z[x, y] = (
        hl.select(inside, a * a - b * b + (hl.f32(x) / 512 - 2), a),
        hl.select(inside, 2 * a * b + (hl.f32(y) / 512 - 1), b),
        hl.select(inside, r.x, count),
    )
    out[x, y] = hl.f32(z[x, y][2]) / 1e6
    out.split(x, x, xi, 2 * vec).vectorize(xi).parallel(y)
    z.compute_at(out, x).vectorize(x).update().vectorize(x)
    return [], out, [1536, 1024]


@pipeline
def integral_box(hl: Any) -> Built:
    x, y, xo, xi = names(hl, "x y xo xi")
    src, (rows, table, out) = image(hl, np.uint8, W, H), funcs(hl, "rows table out")
    rx, ry, vec = hl.RDom([(1, W - 1)]), hl.RDom([(1, H - 1)]), lanes(hl, 32)
    rows[x, y] = hl.u32(src[0][x, y])
    rows[rx.x, y] += rows[rx.x - 1, y]
    table[x, y] = rows[x, y]
    table[x, ry.x] += table[x, ry.x - 1]
    total = table[x + 15, y + 15] - table[x, y + 15] - table[x + 15, y] + table[x, y]
    out[x, y] = hl.u8(total / 225)
    rows.compute_root().vectorize(x, vec).parallel(y, 16).update().parallel(y, 16)
    table.compute_root().vectorize(x, vec).parallel(y, 16)
    table.update().split(x, xo, xi, 256).reorder(xi, ry.x, xo).vectorize(xi, vec).parallel(xo)
    out.vectorize(x, 2 * vec).parallel(y, 16)
    return [src], out, [W - 16, H - 16]


@pipeline
def dilate(hl: Any) -> Built:
    x, y, yo, yi = names(hl, "x y yo yi")
    src, (tall, out) = image(hl, np.float32, W, H), funcs(hl, "tall out")
    edged, r = hl.BoundaryConditions.constant_exterior(src[0], 0.0), hl.RDom([(-5, 11)])
    tall[x, y] = hl.maximum(edged[x, y + r.x])
    out[x, y] = hl.maximum(tall[x + r.x, y])
    out.split(y, yo, yi, 32).parallel(yo).vectorize(x, 2 * lanes(hl, 32))
    tall.compute_at(out, yi).vectorize(x, 2 * lanes(hl, 32))
    return [src], out, [W, H]


@pipeline
def convolve(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, kernel = image(hl, np.uint8, W + 4, H + 4), image(hl, np.int8, 5, 5)
    (total, out), r = funcs(hl, "total out"), hl.RDom([(0, 5), (0, 5)])
    total[x, y] += hl.i32(hl.i16(src[0][x + r.x, y + r.y]) * hl.i16(kernel[0][r.x, r.y]))
    out[x, y] = hl.u8_sat(total[x, y] >> 6)
    out.vectorize(x, lanes(hl, 8)).parallel(y, 16)
    total.compute_at(out, x).vectorize(x).update().reorder(x, r.x, r.y).vectorize(x).unroll(r.x)
    return [src, kernel], out, [W, H]


@pipeline
def integer_matmul(hl: Any) -> Built:
    x, y, k, xi, yi = names(hl, "x y k xi yi")
    a, b = image(hl, np.uint8, 1024, 512), image(hl, np.int8, 1024, 1024)
    (packed, dot, out), r, vec = funcs(hl, "packed dot out"), hl.RDom([(0, 1024)]), lanes(hl, 32)
    packed[k, x, y] = b[0][x, 4 * y + k]
    dot[x, y] += hl.i32(hl.i16(a[0][r.x, y]) * hl.i16(packed[r.x % 4, x, r.x / 4]))
    out[x, y] = dot[x, y]
    ro, ri = hl.RVar("ro"), hl.RVar("ri")
    out.tile(x, y, xi, yi, 2 * vec, 4).reorder(xi, yi, y, x).vectorize(xi, vec).unroll(xi)
    out.unroll(yi).parallel(x)
    packed.compute_at(out, x).bound(k, 0, 4).unroll(k).vectorize(x, vec)
    dot.compute_at(out, y).vectorize(x, vec).unroll(x).unroll(y)
    step = dot.update().split(r.x, ro, ri, 4).split(x, x, xi, vec).reorder(ri, xi, x, y, ro)
    step.atomic().vectorize(ri).vectorize(xi).unroll(x).unroll(y)
    return [a, b], out, [1024, 512]


@pipeline
def block_match(hl: Any) -> Built:
    x, y, d = names(hl, "x y d")
    left, right = image(hl, np.uint8, 1024, 1024), image(hl, np.uint8, 1024 + 64, 1024)
    (cost, best, out), r = funcs(hl, "cost best out"), hl.RDom([(0, 16), (0, 16)])
    i, j, shifts = 16 * x + r.x, 16 * y + r.y, hl.RDom([(0, 48)])
    cost[x, y, d] += hl.i32(hl.absd(left[0][i, j], right[0][i + d, j]))
    best[x, y] = hl.argmin(shifts, cost[x, y, shifts.x])
    out[x, y] = best[x, y][0]
    out.parallel(y)
    cost.compute_at(out, x).update().atomic().vectorize(r.x).unroll(r.y)
    return [left, right], out, [64, 64]


@pipeline
def histogram(hl: Any) -> Built:
    v, u = names(hl, "v u")
    src, (counts, out) = image(hl, np.uint16, W, H, top=4095), funcs(hl, "counts out")
    r, ro, ri = hl.RDom([(0, W), (0, H)]), hl.RVar("ro"), hl.RVar("ri")
    counts[hl.clamp(hl.i32(src[0][r.x, r.y]), 0, 4095)] += 1
    out[v] = counts[v]
    part = counts.update().split(r.y, ro, ri, 96).rfactor(ro, u)
    part.compute_root().vectorize(part.args()[0], 8).update().parallel(u)
    counts.compute_root()
    return [src], out, [4096]


@pipeline
def softmax(hl: Any) -> Built:
    x, y, u = names(hl, "x y u")
    src = image(hl, np.float32, 2048, 2048, top=8)
    (top, raised, total, out), vec = funcs(hl, "top raised total out"), lanes(hl, 32)
    r, ro, ri = hl.RDom([(0, 2048)]), hl.RVar("ro"), hl.RVar("ri")
    top[y] = 0.0
    top[y] = hl.max(top[y], src[0][r.x, y])
    raised[x, y] = hl.exp(src[0][x, y] - top[y])
    total[y] += raised[r.x, y]
    out[x, y] = raised[x, y] * (1 / total[y])
    out.vectorize(x, vec).parallel(y)
    raised.compute_at(out, y).vectorize(x, vec)
    for f in (top, total):
        part = f.compute_at(out, y).update().split(r.x, ro, ri, 2 * vec).rfactor(ri, u)
        part.compute_at(out, y).vectorize(u).update().vectorize(u)
    return [src], out, [2048, 2048]


@pipeline
def black_scholes(hl: Any) -> Built:
    x, xo = names(hl, "x xo")
    src, out = image(hl, np.float32, 1 << 21, 3), hl.Func("out")
    spot, strike, years = (src[0][x, i] + 1 for i in range(3))

    def normal(z: Any) -> Any:
        k = 1 / (1 + 0.25 * hl.abs(z))
        tail = hl.exp(-0.5 * z * z) * k * (0.125 + k * (-0.140625 + k * (0.703125 - 0.25 * k)))
        return hl.select(z > 0, 1 - tail, tail)

    spread = 0.25 * hl.sqrt(years)
    d = (hl.log(spot / strike) + 0.0625 * years) / spread
    out[x] = spot * normal(d) - strike * hl.exp(-0.03125 * years) * normal(d - spread)
    out.split(x, xo, x, 8192).parallel(xo).vectorize(x, lanes(hl, 32))
    return [src], out, [1 << 21]


@pipeline
def bodies(hl: Any) -> Built:
    i, c = names(hl, "i c")
    src, (pull, out), r = (
        image(hl, np.float32, 4096, 3),
        funcs(hl, "pull out"),
        hl.RDom([(0, 4096)]),
    )
    gaps = [src[0][r.x, k] - src[0][i, k] for k in range(3)]
    scale = hl.fast_inverse_sqrt(sum(gap * gap for gap in gaps) + 0.125)
    pull[i] = (0.0, 0.0, 0.0)
    pull[i] = tuple(pull[i][k] + gaps[k] * (scale * scale * scale) for k in range(3))
    out[i, c] = hl.mux(c, [pull[i][k] for k in range(3)]) / 1e6
    out.bound(c, 0, 3).reorder(c, i).unroll(c).vectorize(i, 2 * lanes(hl, 32)).parallel(i)
    pull.compute_at(out, i).vectorize(i).update().vectorize(i)
    return [src], out, [4096, 3]


@pipeline
def heat(hl: Any) -> Built:
    x, y, z, yi, zi = names(hl, "x y z yi zi")
    src, (once, out) = image(hl, np.float64, 260, 164, 132), funcs(hl, "once out")
    for before, after in ((src[0], once), (once, out)):
        steps = [(0, 1, 1), (2, 1, 1), (1, 0, 1), (1, 2, 1), (1, 1, 0), (1, 1, 2)]
        near = [before[x + i, y + j, z + k] for i, j, k in steps]
        after[x, y, z] = 0.25 * before[x + 1, y + 1, z + 1] + 0.125 * sum(near[1:], near[0])
    out.tile(y, z, yi, zi, 20, 32).reorder(x, yi, zi, y, z).parallel(z).vectorize(x, lanes(hl, 64))
    once.store_at(out, y).compute_at(out, zi).vectorize(x, lanes(hl, 64))
    return [src], out, [256, 160, 128]


@pipeline
def depthwise(hl: Any) -> Built:
    c, x, y, n, ci, xi, yi = names(hl, "c x y n ci xi yi")
    src, vec = image(hl, np.float32, 64, 112, 112, 4), lanes(hl, 32)
    taps, mix = image(hl, np.float32, 64, 3, 3), image(hl, np.float32, 32, 64, top=0.1)
    spatial, mixed, out = funcs(hl, "spatial mixed out")
    edged = hl.BoundaryConditions.constant_exterior(src[0], 0.0, [(0, 64), (0, 112), (0, 112)])
    r, k = hl.RDom([(0, 3), (0, 3)]), hl.RDom([(0, 64)])
    spatial[c, x, y, n] += taps[0][c, r.x, r.y] * edged[c, x + r.x - 1, y + r.y - 1, n]
    mixed[c, x, y, n] += mix[0][c, k.x] * spatial[k.x, x, y, n]
    out[c, x, y, n] = hl.max(mixed[c, x, y, n], 0.0)
    out.bound(c, 0, 32).tile(x, y, xi, yi, 2, 2).split(c, c, ci, 2 * vec)
    out.reorder(ci, xi, yi, c, x, y, n).vectorize(ci).unroll(xi).unroll(yi).parallel(y)
    mixed.compute_at(out, c).vectorize(c).unroll(x).unroll(y)
    mixed.update().reorder(c, x, y, k.x).vectorize(c).unroll(x).unroll(y)
    spatial.compute_at(out, x).vectorize(c, vec).unroll(x).unroll(y)
    spatial.update().reorder(x, y, r.x, r.y, c).vectorize(c, vec).unroll(x).unroll(y)
    return [src, taps, mix], out, [32, 112, 112, 4]


@pipeline
def wavelet(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, (bands, out) = image(hl, np.float32, W, H), funcs(hl, "bands out")
    edged, taps = hl.BoundaryConditions.repeat_edge(src[0]), [0.484375, 0.84375, 0.21875, -0.125]
    low = sum(k * edged[2 * x + i - 1, y] for i, k in enumerate(taps))
    high = sum(k * (-1) ** i * edged[2 * x + i - 1, y] for i, k in enumerate(taps[::-1]))
    bands[x, y, c] = hl.select(c == 0, low, hl.select(hl.abs(high) < 2, 0.5 * high, 0.0))
    near = [bands[x / 2 + i, y, band] for i in (0, 1) for band in (0, 1)]
    even, odd = (sum(k * v for k, v in zip(t, near, strict=True)) for t in (taps, taps[::-1]))
    out[x, y] = hl.select(x % 2 == 0, even, odd)
    out.align_bounds(x, 2).unroll(x, 2).vectorize(x, lanes(hl, 32)).parallel(y)
    bands.compute_at(out, y).reorder(c, x).unroll(c).vectorize(x, lanes(hl, 32))
    return [src], out, [W, H]


@pipeline
def fill_holes(hl: Any) -> Built:
    x, y, c, xi, yi = names(hl, "x y c xi yi")
    src, vec, depth = image(hl, np.float32, 1536, 1536, 4), lanes(hl, 32), 7
    edged = hl.BoundaryConditions.repeat_edge(src[0])
    small, filled = ([hl.Func() for _ in range(depth)] for _ in range(2))
    small[0][x, y, c] = hl.select(c < 3, edged[x, y, c], 1.0) * edged[x, y, 3]
    for level in range(1, depth):
        big, half = small[level - 1], hl.Func()
        half[x, y, c] = (big[2 * x - 1, y, c] + 2 * big[2 * x, y, c] + big[2 * x + 1, y, c]) / 4
        small[level][x, y, c] = (
            half[x, 2 * y - 1, c] + 2 * half[x, 2 * y, c] + half[x, 2 * y + 1, c]
        ) / 4
        small[level].compute_root().reorder(x, c, y).parallel(y, 8).vectorize(x, vec)
    filled[-1][x, y, c] = small[-1][x, y, c]
    for level in reversed(range(depth - 1)):
        little, wide, own = filled[level + 1], hl.Func(), small[level]
        wide[x, y, c] = (little[x / 2, y, c] + little[(x + 1) / 2, y, c]) / 2
        grown = (wide[x, y / 2, c] + wide[x, (y + 1) / 2, c]) / 2
        filled[level][x, y, c] = own[x, y, c] + (1 - own[x, y, 3]) * grown
        if level:
            f = filled[level].compute_root().tile(x, y, xi, yi, 2, 2, hl.TailStrategy.RoundUp)
            f.align_bounds(x, 2).align_bounds(y, 2).unroll(xi).unroll(yi).vectorize(x, vec)
            f.reorder(xi, yi, x, c, y).parallel(y, 4)
    out = hl.Func("out")
    out[x, y, c] = filled[0][x, y, c] / filled[0][x, y, 3]
    out.bound(c, 0, 3).reorder(c, x, y).unroll(c).vectorize(x, vec).parallel(y, 8)
    return [src], out, [1536, 1536, 3]


@pipeline
def life(hl: Any) -> Built:
    x, y, yo, yi = names(hl, "x y yo yi")
    src = image(hl, np.uint8, W, H, top=1)
    boards = [hl.BoundaryConditions.repeat_image(src[0]), *funcs(hl, "a b c out")]
    for old, new in zip(boards, boards[1:], strict=False):
        near = [old[x + i, y + j] for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        count = sum(near[1:], near[0])
        new[x, y] = hl.u8((count == 3) | ((count == 2) & (old[x, y] == 1)))
    boards[-1].split(y, yo, yi, 64).parallel(yo).vectorize(x, lanes(hl, 8))
    for board in boards[:-1]:
        board.store_at(boards[-1], yo).compute_at(boards[-1], yi)
        board.vectorize(board.args()[0], lanes(hl, 8))
    return [src], boards[-1], [W, H]


@pipeline
def tiled_blur(hl: Any) -> Built:
    x, y, c, xi, yi = names(hl, "x y c xi yi")
    src, (rows, out), vec = image(hl, np.uint8, W, H, 3), funcs(hl, "rows out"), lanes(hl, 16)
    edged, taps = hl.BoundaryConditions.repeat_edge(src[0]), [1, 4, 6, 4, 1]
    rows[x, y, c] = sum(k * hl.u16(edged[x + i - 2, y, c]) for i, k in enumerate(taps))
    out[x, y, c] = hl.u8((sum(k * rows[x, y + i - 2, c] for i, k in enumerate(taps)) + 128) / 256)
    out.tile(x, y, xi, yi, 256, 32).parallel(y).vectorize(xi, vec)
    rows.compute_at(out, x).vectorize(x, vec)
    return [src], out, [W, H, 3]


@pipeline
def column_blur(hl: Any) -> Built:
    x, y, xi, yi = names(hl, "x y xi yi")
    src, (rows, out), vec = image(hl, np.uint16, W, H), funcs(hl, "rows out"), lanes(hl, 16)
    rows[x, y] = (src[0][x, y] + src[0][x + 1, y] + src[0][x + 2, y]) / 3
    out[x, y] = (rows[x, y] + rows[x, y + 1] + rows[x, y + 2]) / 3
    out.split(y, y, yi, 32).parallel(y).vectorize(x, vec)
    rows.store_at(out, y).compute_at(out, x).vectorize(x, vec)
    return [src], out, [W - 2, H - 2]


@pipeline
def mixing(hl: Any) -> Built:
    x, xo = names(hl, "x xo")
    src, out = image(hl, np.uint32, 1 << 19, 4), hl.Func("out")
    a, b, c, d = (src[0][x, i] for i in range(4))
    state = hl.Func("state")
    state[x] = (a, b, c, d)
    r = hl.RDom([(0, 20)])
    a, b, c, d = (state[x][i] for i in range(4))
    for first, second in ((16, 12), (8, 7)):
        a += b
        d = ((d ^ a) << first) | ((d ^ a) >> (32 - first))
        c += d
        b = ((b ^ c) << second) | ((b ^ c) >> (32 - second))
    state[x] = (a + hl.u32(r.x), b, c, d)
    out[x] = state[x][0] ^ state[x][1] ^ state[x][2] ^ state[x][3]
    out.split(x, xo, x, 4096).parallel(xo).vectorize(x, 2 * lanes(hl, 32))
    state.compute_at(out, x).vectorize(x).update().vectorize(x)
    return [src], out, [1 << 19]


@pipeline
def unscheduled(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, (gray, out) = image(hl, np.float32, 1024, 1024, 3), funcs(hl, "gray out")
    edged, r = hl.BoundaryConditions.repeat_edge(src[0]), hl.RDom([(-1, 3), (-1, 3)])
    gray[x, y] = 0.25 * edged[x, y, 0] + 0.5 * edged[x, y, 1] + 0.25 * edged[x, y, 2]
    out[x, y] = hl.sum(gray[x + r.x, y + r.y])
    gray.compute_root()
    return [src], out, [1024, 1024]


@pipeline
def brighten_fused(hl: Any) -> Built:
    x, y, c, t = names(hl, "x y c t")
    src, out = image(hl, np.uint8, 3, W, H), hl.Func("out")
    out[c, x, y] = hl.u8_sat(hl.u16(src[0][c, x, y]) * 3 / 2)
    for buffer in (src[0], out.output_buffer()):
        interleaved(buffer, 3)
    out.bound(c, 0, 3).fuse(c, x, t).vectorize(t, lanes(hl, 8)).parallel(y, 16)
    return [src], out, [3, W, H]


@pipeline
def gamma(hl: Any) -> Built:
    x, y = names(hl, "x y")
    src, out = image(hl, np.float32, W, H), hl.Func("out")
    v = src[0][x, y]
    out[x, y] = hl.select(v < 0.00390625, 12.875 * v, 1.0625 * hl.pow(v, 0.40625) - 0.0625)
    out.vectorize(x, lanes(hl, 32)).parallel(y, 16)
    return [src], out, [W, H]


@pipeline
def slide_along_rows(hl: Any) -> Built:
    x, y, xi = names(hl, "x y xi")
    src, (tall, out), vec = (
        image(hl, np.float32, W + 4, H + 4),
        funcs(hl, "tall out"),
        lanes(hl, 32),
    )
    tall[x, y] = sum(src[0][x, y + j] for j in range(5))
    out[x, y] = sum(tall[x + i, y] for i in range(5))
    out.split(x, x, xi, 4 * vec).vectorize(xi, vec).parallel(y, 16)
    tall.store_at(out, y).compute_at(out, x).vectorize(x, vec)
    return [src], out, [W, H]


@pipeline
def channels_apart(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, out = image(hl, np.float32, 1024, 512, 3), hl.Func("out")
    r, g, b = (src[0][x, y, i] + 1 for i in range(3))
    out[x, y, c] = hl.select(c == 0, hl.log(r + g), c == 1, hl.sqrt(g * b), hl.exp(r - b))
    out.vectorize(x, lanes(hl, 32)).parallel(y, 16)
    return [src], out, [1024, 512, 3]


@pipeline
def enlarge(hl: Any) -> Built:
    x, y, yo, yi = names(hl, "x y yo yi")
    src, (wide, out), vec = image(hl, np.float32, 1000, 600), funcs(hl, "wide out"), lanes(hl, 32)
    u, v = x * 0.375, y * 0.375
    i, j = hl.i32(hl.floor(u)), hl.i32(hl.floor(v))
    wide[x, y] = hl.lerp(src[0][i, y], src[0][i + 1, y], u - i)
    out[x, y] = hl.lerp(wide[x, j], wide[x, j + 1], v - j)
    out.split(y, yo, yi, 32).parallel(yo).vectorize(x, vec)
    wide.compute_at(out, yo).vectorize(x, vec)
    return [src], out, [W, H]


@pipeline
def quarter_turn(hl: Any) -> Built:
    x, y, xi, yi = names(hl, "x y xi yi")
    src, out = image(hl, np.uint8, H, W), hl.Func("out")
    out[x, y] = src[0][y, W - 1 - x]
    out.tile(x, y, xi, yi, 32, 32).vectorize(xi, 16).parallel(y)
    return [src], out, [W, H]


@pipeline
def colour_cube(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, cube = image(hl, np.uint8, 1280, 768, 3), image(hl, np.float32, 3, 17, 17, 17)
    cell = [hl.i32(src[0][x, y, i]) / 16 for i in range(3)]
    part = [hl.f32(src[0][x, y, i] % 16) / 16 for i in range(3)]

    def blend(corner: list[Any]) -> Any:
        if (d := len(corner)) == 3:
            return cube[0][(c, *corner)]
        return hl.lerp(blend([*corner, cell[d]]), blend([*corner, cell[d] + 1]), part[d])

    out = hl.Func("out")
    out[x, y, c] = blend([])
    out.bound(c, 0, 3).reorder(c, x, y).unroll(c).vectorize(x, lanes(hl, 32)).parallel(y, 8)
    return [src, cube], out, [1280, 768, 3]


@pipeline
def nearest_centre(hl: Any) -> Built:
    i, k, d = names(hl, "i k d")
    points, centres = image(hl, np.int16, 1 << 16, 8, top=99), image(hl, np.int16, 8, 64, top=99)
    (gap, best, out), dims, each = funcs(hl, "gap best out"), hl.RDom([(0, 8)]), hl.RDom([(0, 64)])
    step = hl.i32(points[0][i, dims.x] % 128) - centres[0][dims.x, k] % 128
    gap[i, k] += step * step
    best[i] = (0, 1 << 30)
    nearer = gap[i, each.x] < best[i][1]
    best[i] = (hl.select(nearer, each.x, best[i][0]), hl.min(gap[i, each.x], best[i][1]))
    out[i] = best[i][0]
    out.vectorize(i, 2 * lanes(hl, 32)).parallel(i, 32)
    best.compute_at(out, i).vectorize(i).update().reorder(i, each.x).vectorize(i)
    gap.compute_at(best, each.x).vectorize(i).update().vectorize(i).unroll(dims.x)
    return [points, centres], out, [1 << 16]


@pipeline
def running_box(hl: Any) -> Built:
    x, y, xo, xi = names(hl, "x y xo xi")
    src, (total, out), vec = image(hl, np.uint8, W, H), funcs(hl, "total out"), lanes(hl, 16)
    edged, r = hl.BoundaryConditions.repeat_edge(src[0]), hl.RDom([(1, H - 1)])
    total[x, y] = hl.undef(hl.UInt(16))
    total[x, 0] = sum(hl.u16(edged[x, j]) for j in range(-7, 8))
    total[x, r.x] = total[x, r.x - 1] + edged[x, r.x + 7] - edged[x, r.x - 8]
    out[x, y] = hl.u8(total[x, y] / 15)
    out.split(x, xo, xi, 4 * vec).reorder(xi, y, xo).vectorize(xi, vec).parallel(xo)
    total.compute_at(out, xo).update(0).vectorize(x, vec)
    total.update(1).reorder(x, r.x).vectorize(x, vec).unroll(x)
    return [src], out, [W, H]


@pipeline
def alignment_scores(hl: Any) -> Built:
    i, j, n = names(hl, "i j n")
    a, b = image(hl, np.uint8, 512, 64, top=3), image(hl, np.uint8, 512, 64, top=3)
    (table, out), r = funcs(hl, "table out"), hl.RDom([(1, 511), (1, 511)])
    table[i, j, n] = i + j
    changed = table[r.x - 1, r.y - 1, n] + hl.i32(a[0][r.x, n] != b[0][r.y, n])
    table[r.x, r.y, n] = hl.min(changed, hl.min(table[r.x - 1, r.y, n], table[r.x, r.y - 1, n]) + 1)
    out[n] = table[511, 511, n]
    out.parallel(n)
    table.compute_at(out, n).vectorize(i, lanes(hl, 32)).update().unscheduled()
    return [a, b], out, [64]


@pipeline
def block_dct(hl: Any) -> Built:
    x, y, xi, yi = names(hl, "x y xi yi")
    src, (columns, out) = image(hl, np.float32, W, H), funcs(hl, "columns out")
    basis = np.cos(np.pi * np.outer(np.arange(8), np.arange(8) + 0.5) / 8) / 2
    rows = [[hl.f32(float(value)) for value in row] for row in basis]
    down = [sum(k * src[0][x, y / 8 * 8 + j] for j, k in enumerate(row)) for row in rows]
    columns[x, y] = hl.mux(y % 8, down)
    across = [sum(k * columns[x / 8 * 8 + i, y] for i, k in enumerate(row)) for row in rows]
    out[x, y] = hl.mux(x % 8, across)
    out.bound(x, 0, W).bound(y, 0, H).split(y, y, yi, 8).parallel(y)
    out.split(x, x, xi, 8).unroll(xi).vectorize(x, 8)
    columns.compute_at(out, y).reorder(y, x).unroll(y).vectorize(x, lanes(hl, 32))
    return [src], out, [W, H]


@pipeline
def max_pool(hl: Any) -> Built:
    x, y, c = names(hl, "x y c")
    src, out, r = image(hl, np.int8, 513, 513, 64), hl.Func("out"), hl.RDom([(0, 3), (0, 3)])
    out[x, y, c] = hl.maximum(src[0][2 * x + r.x, 2 * y + r.y, c])
    out.vectorize(x, lanes(hl, 8)).parallel(c)
    return [src], out, [256, 256, 64]
