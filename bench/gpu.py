#!/usr/bin/env python3
"""Times the yardstick's algorithms on a GPU, against its memory and against Halide."""

import argparse
import concurrent.futures
import importlib
import importlib.util
import multiprocessing
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from gpu_schedules import Schedules

PIPELINES = Path(__file__).parent / "pipelines"
# Each has to do little more than read its input and write its output.
MEMORY_BOUND = ["blur", "harris", "hist_equalize", "unsharp"]


def best_seconds(hl: Any, kernel: Any, arrays: list[Any], seconds: float) -> tuple[float, Any]:
    """The time of a call on buffers that are already on the device, and its output."""
    buffers = [hl.Buffer(array).copy() for array in arrays]
    for buffer in buffers:
        buffer.set_host_dirty()

    def timed(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            kernel(*buffers)
        buffers[-1].device_sync()
        return (time.perf_counter() - start) / calls

    timed(1)
    calls = max(1, min(100, int(seconds / 3 / timed(1))))
    best = min(timed(calls) for _ in range(3 if seconds else 1))
    buffers[-1].copy_to_host()
    return best, np.array(buffers[-1])


def bandwidth(engine: str, options: argparse.Namespace) -> float:
    """Bytes read and written in a second, by the best of several kernels that only copy."""
    hl, best = importlib.import_module(engine), 0.0
    array = np.ones(options.megabytes << 17, np.int32)
    for lanes, threads in [(4, 128), (4, 256), (2, 256)]:
        (x, xi, tx), src, out = map(hl.Var, "xit"), hl.ImageParam(hl.Int(32), 1), hl.Func()
        out[x] = src[x]
        out.split(x, x, xi, lanes).vectorize(xi).gpu_tile(x, tx, threads)
        kernel = out.compile_to_callable([src], hl.Target(f"host-{options.target}"))
        seconds, _ = best_seconds(hl, kernel, [array, array], options.seconds)
        best = max(best, 2 * array.nbytes / seconds)
    return best


def measure(engine: str, options: argparse.Namespace, name: str) -> tuple[float, int]:
    """The seconds of a call and the bytes of its arguments, once it has been checked."""
    hl, pipe = importlib.import_module(engine), runpy.run_path(str(PIPELINES / f"{name}.py"))
    p = pipe["algorithm"](hl)
    Schedules(hl).apply(name, p)
    params = [value for value in vars(p).values() if isinstance(value, hl.ImageParam)]
    params.sort(key=lambda param: ["src", "weights", "bias", "a", "b"].index(param.name()))
    kernel = p.out.compile_to_callable(params, hl.Target(f"host-{options.target}"))

    def run(inputs: list[Any], seconds: float) -> tuple[float, Any]:
        output = np.zeros(pipe["output_shape"](*inputs), pipe["DTYPE"])
        return best_seconds(hl, kernel, [*inputs, output], seconds)

    inputs = pipe["inputs"](np.random.default_rng(0), 2)
    error = np.abs(run(inputs, 0)[1].astype(float) - pipe["reference"](*inputs)).max()
    if not error <= pipe["TOLERANCE"]:
        raise ValueError(f"the result is wrong, by {error}")
    inputs = inputs if options.small else pipe["inputs"](np.random.default_rng(0), 0)
    if name in MEMORY_BOUND:  # Taller, until no cache holds it.
        copies = max(1, (options.megabytes << 19) // inputs[0].nbytes)
        inputs = [np.concatenate(inputs * copies, axis=-2)]
    seconds, output = run(inputs, options.seconds)
    return seconds, sum(array.nbytes for array in (*inputs, output))


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own. A failure is printed, and gives nothing."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(work, *arguments).result()
        except Exception as error:
            print(f"{arguments[0]} failed: {str(error).strip()[:300]}", file=sys.stderr)
            return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=["cuda", "opencl"], default="cuda")
    parser.add_argument("--only", type=lambda text: text.split(","), help="names, with commas")
    parser.add_argument("--megabytes", type=int, default=1024, help="of memory-bound work")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each measurement")
    parser.add_argument("--small", action="store_true", help="only to see that everything runs")
    options = parser.parse_args()
    engines = ["oxyhalide", *(["halide"] if importlib.util.find_spec("halide") else [])]
    ceiling = max(apart(bandwidth, engine, options) or 0.0 for engine in engines)
    if not ceiling:
        return 2
    print(f"copying moves {ceiling / 1e9:.1f} GB/s; the engines are {' and '.join(engines)}")
    print(f"{'pipeline':16}{'ms':>10}{'of bandwidth':>14}{'Halide ms':>11}{'ratio':>7}")
    short, ratios = [], []
    for name in options.only or sorted(path.stem for path in PIPELINES.glob("*.py")):
        ours, *peers = (apart(measure, engine, options, name) for engine in engines)
        if ours is None:
            short.append(name)
            continue
        share = ours[1] / ours[0] / ceiling
        line = f"{name:16}{ours[0] * 1e3:10.3f}{f'{share:.0%}' if name in MEMORY_BOUND else '':>14}"
        ratio = [peer[0] / ours[0] for peer in peers if peer]
        print(
            line + "".join(f"{each * ours[0] * 1e3:11.3f}{each:7.2f}" for each in ratio), flush=True
        )
        ratios += ratio
        if (name in MEMORY_BOUND and share < 0.8) or min(ratio, default=1) < 1:
            short.append(name)
    if ratios:
        print(f"geometric mean against Halide: {geometric_mean(ratios):.2f}")
    print(f"failed, under 80% of bandwidth, or slower than Halide: {', '.join(short) or 'none'}")
    return int(bool(short))


if __name__ == "__main__":
    sys.exit(main())
