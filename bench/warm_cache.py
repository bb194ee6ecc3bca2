#!/usr/bin/env python3
"""Times each pipeline from `build` to the end of a first call, in new processes.

Halide compiles, and oxyhalide finds the code in its disk cache. As in race.py, the time to import
the package and run a first one-line pipeline is counted apart, as start-up.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import race


def measure(module: str, path: Path, cache: str) -> tuple[float, float]:
    os.environ.update(OXY_NO_CACHE="0", OXY_CACHE_DIR=cache)
    start = time.perf_counter()
    engine = race.Library(module, None, path)
    start_up = (time.perf_counter() - start) * 1e3
    inputs = engine.pipe.inputs(np.random.default_rng(0), 1)
    out, _, ready = engine.run(inputs, 1, 1)
    race.check(out, engine.pipe.reference(*inputs), engine.pipe.TOLERANCE)
    return ready, start_up


def best(rounds: int, module: str, path: Path, cache: str) -> tuple[float, float]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        times = [pool.submit(measure, module, path, cache).result() for _ in range(rounds)]
    return min(ready for ready, _ in times), min(start_up for _, start_up in times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="processes; the best counts")
    parser.add_argument("--min-ratio", type=float, default=20, help="exit 1 if any is below this")
    options, ratios = parser.parse_args(), []
    row = "{:18}{:>10}{:>14}{:>8}{:>18}{:>21}".format
    print(row("", "halide ms", "oxyhalide ms", "ratio", "halide start-up", "oxyhalide start-up"))
    with tempfile.TemporaryDirectory() as cache:
        for path in sorted(Path(__file__).parent.glob("pipelines/*.py")):
            best(1, "oxyhalide", path, cache)
            theirs, ours = (best(options.rounds, m, path, cache) for m in ("halide", "oxyhalide"))
            ratios.append(theirs[0] / ours[0])
            figures = theirs[0], ours[0], ratios[-1], theirs[1], ours[1]
            print(row(path.stem, *(f"{figure:.1f}" for figure in figures)), flush=True)
    print(f"least ratio {min(ratios):.1f}, needs {options.min_ratio:g}")
    return min(ratios) < options.min_ratio


if __name__ == "__main__":
    sys.exit(main())
