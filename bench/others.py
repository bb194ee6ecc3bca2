"""Races the pipelines of `other_pipelines.py` against Halide, with the same schedules.

    python bench/others.py [--auto] [--unseen] [NAME...]

With --auto, ours has no hand schedule, and its compile time includes building and scheduling.
Those of `more_pipelines.py` and `varied_pipelines.py` then run too.
With --unseen, those of `unseen_pipelines.py` run instead.
Each engine has a process of its own, and they take turns. A result that differs is a failure.
"""

import importlib
import math
import multiprocessing
import os
import sys
import time
from multiprocessing.connection import Connection
from statistics import geometric_mean
from typing import Any

import more_pipelines
import numpy as np
import other_pipelines
import unseen_pipelines
import varied_pipelines
from unscheduled import automatic

SEEN = other_pipelines.PIPELINES | more_pipelines.PIPELINES | varied_pipelines.PIPELINES
PIPELINES = SEEN | unseen_pipelines.PIPELINES
ROUNDS, SECONDS = 5, 0.1
ENGINES = ("halide", "oxyhalide")


def aligned(array: Any) -> Any:
    raw = np.empty(array.nbytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    copy = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def serve(engine: str, link: Connection, is_automatic: bool) -> None:
    """Answers a name with its output and compile time, None with a run time, and ends at ""."""
    hl = importlib.import_module(engine)
    hl.lambda_func(hl.Var(), 0).realize([1])  # Start-up is not compile time.
    while (name := link.recv()) != "":
        if name:
            inputs, out, size = PIPELINES[name](hl)
            start = time.perf_counter()
            if is_automatic:
                (inputs, out, size), _ = automatic(hl, PIPELINES[name])
            kernel = out.compile_to_callable([param for param, _ in inputs])
            compile_time = time.perf_counter() - start
            result = np.asarray(hl.Buffer(out.type(), size))
            arrays = [aligned(array) for array in (*(array for _, array in inputs), result)]
            buffers = [hl.Buffer(array) for array in arrays]
            kernel(*buffers)
            link.send((arrays[-1], compile_time))
            continue
        best, end = math.inf, time.perf_counter() + SECONDS
        while (start := time.perf_counter()) < end:
            kernel(*buffers)
            best = min(best, time.perf_counter() - start)
        link.send(best)


def ask(links: list[Connection], question: str | None) -> list[Any]:
    answers = []
    for link in links:
        link.send(question)
        answers.append(link.recv())
    return answers


def main() -> int:
    os.environ.update(OXY_NO_CACHE="1", OPENBLAS_NUM_THREADS="1")
    context, links = multiprocessing.get_context("spawn"), []
    for engine in ENGINES:
        ours, theirs = context.Pipe()
        is_automatic = engine == "oxyhalide" and "--auto" in sys.argv
        context.Process(target=serve, args=(engine, theirs, is_automatic), daemon=True).start()
        theirs.close()
        links.append(ours)
    print(f"{'pipeline':16}{'Halide ms':>10}{'ours':>10}{'ratio':>7}{'compile ratio':>15}")
    ratios = []
    usual = SEEN if "--auto" in sys.argv else other_pipelines.PIPELINES
    usual = unseen_pipelines.PIPELINES if "--unseen" in sys.argv else usual
    for name in [name for name in sys.argv[1:] if not name.startswith("--")] or usual:
        (wanted, their_compile), (got, our_compile) = ask(links, name)
        # A float's last bits differ, and in a table of bytes that can move an entry by one.
        tolerance = 1e-3 if got.dtype.kind == "f" else int(name == "demosaic")
        if not np.abs(got.astype(np.float64) - wanted).max() <= tolerance:
            print(f"{name}: the results differ")
            return 1
        halide, oxyhalide = 1e3 * np.min([ask(links, None) for _ in range(ROUNDS)], axis=0)
        run, build = halide / oxyhalide, their_compile / our_compile
        ratios.append((run, build))
        print(f"{name:16}{halide:10.3f}{oxyhalide:10.3f}{run:7.2f}{build:15.1f}", flush=True)
    for link in links:
        link.send("")
    run, build = (geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"{'geometric mean':36}{run:7.2f}{build:15.1f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
