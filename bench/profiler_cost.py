"""Measures how much the profiler slows each pipeline of the yardstick, and exits 1 from 5%.

    python bench/profiler_cost.py [NAME...]

Plain and profiled runs take turns. The figure is the median, over the turns, of the ratio of their
mean times.
"""

import runpy
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

import oxyhalide as hl

TURNS, SECONDS, LIMIT = 9, 0.15, 1.05


def slowdown(path: Path) -> float:
    pipe = runpy.run_path(str(path))
    arrays = pipe["inputs"](np.random.default_rng(0), 0)
    params, out = pipe["build"](hl)
    for param, array in zip(params, arrays, strict=True):
        param.set(hl.Buffer(array))
    result = hl.Buffer(np.zeros(pipe["output_shape"](*arrays), pipe["DTYPE"]))
    out.profile(result, seconds=0)
    ratios = []
    for _ in range(TURNS):
        profile = out.profile(result, seconds=SECONDS)
        start = time.perf_counter()
        for _ in range(profile.runs):
            out.realize(result)
        ratios.append(profile.time * profile.runs / (time.perf_counter() - start))
    return median(ratios)


def main() -> int:
    paths = sorted((Path(__file__).parent / "pipelines").glob("[!_]*.py"))
    ratios = []
    for path in (path for path in paths if path.stem in sys.argv[1:] or not sys.argv[1:]):
        ratios.append(slowdown(path))
        print(f"{path.stem:18}{ratios[-1] - 1:+7.1%}", flush=True)
    return int(max(ratios) >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
