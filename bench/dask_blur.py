#!/usr/bin/env python3
"""Races a Gaussian blur through oxyhalide.dask against map_overlap with SciPy's gaussian_filter.

Both run on one cluster of two worker processes, from the same chunks in the workers' memory to
results there. The time includes building the graph. Exits 1 if the ratio is under 5.
"""

import argparse
import sys
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait
from scipy.ndimage import gaussian_filter

import oxyhalide as hl
import oxyhalide.dask

LEAST_RATIO = 5


def gaussian(sigma: float, radius: int) -> tuple[hl.ImageParam, hl.Func]:
    """SciPy's filter: its taps, and its default boundary."""
    x, y, xo, yo, yi = hl.vars("x y xo yo yi")
    src, tall, out = hl.ImageParam(hl.Float(32), 2, "src"), hl.Func("tall"), hl.Func("blur")
    bell = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * sigma**2))
    taps = [hl.f32(float(tap)) for tap in bell[radius:] / bell.sum()]

    def smooth(at):
        return sum((taps[i] * (at(-i) + at(i)) for i in range(1, radius + 1)), taps[0] * at(0))

    edged = hl.BoundaryConditions.mirror_image(src)
    tall[x, y] = smooth(lambda i: edged[x, y + i])
    out[x, y] = smooth(lambda i: tall[x + i, y])

    vector = hl.get_jit_target_from_environment().natural_vector_size(hl.Float(32))
    out.tile(x, y, xo, yo, x, y, 1024, 128).split(y, y, yi, 4).parallel(yo).vectorize(x, vector)
    # Four rows at a time share most of their loads.
    tall.compute_at(out, y).vectorize(x, vector).reorder(y, x).unroll(y)
    return src, out


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=16384, help="of the square float32 image")
    parser.add_argument("--chunk", type=int, default=4096, help="the side of a chunk")
    parser.add_argument("--sigma", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sigma, radius = options.sigma, int(4 * options.sigma + 0.5)
    src, out = gaussian(sigma, radius)

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        shape, random = (options.side, options.side), da.random.default_rng(0)
        image = random.random(shape, np.float32, chunks=options.chunk).persist()
        wait(image)
        engines = {
            # With no padding from Dask, SciPy reflects at the true edges, and Dask does least work.
            "scipy": lambda: image.map_overlap(
                gaussian_filter, depth=radius, boundary="none", sigma=sigma, meta=image._meta
            ),
            "oxyhalide": lambda: oxyhalide.dask.apply(out, {src: image}),
        }
        times = {name: [] for name in engines}
        for _ in range(options.rounds):
            for name, build in engines.items():
                start = time.perf_counter()
                wait(build().persist())
                times[name].append(time.perf_counter() - start)
                # Until the scheduler has forgotten a result, it would be reused.
                while len(client.who_has()) > image.npartitions:
                    time.sleep(0.1)
        error = abs(engines["scipy"]() - engines["oxyhalide"]()).max().compute()

    for name, seconds in times.items():
        print(f"{name:10}", *(f"{each:6.2f} s" for each in seconds))
    ratio = min(times["scipy"]) / min(times["oxyhalide"])
    print(f"largest difference {error:.1e}, ratio of the best times {ratio:.1f}")
    return int(not (error < 1e-5 and ratio >= LEAST_RATIO))


if __name__ == "__main__":
    sys.exit(main())
