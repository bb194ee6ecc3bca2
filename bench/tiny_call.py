#!/usr/bin/env python3
"""Times each way of calling a compiled pipeline of 8 elements. Exits 1 if Halide is ever faster."""

import sys
import timeit
from types import ModuleType

import halide
import numpy as np

import oxyhalide

CALLS = [
    "call(source_buffer, 3, out_buffer)",
    "call(source, 3, out)",
    "call(src=source_buffer, gain=3, f=out_buffer)",
    "f.realize(out_buffer)",
    "f.realize([8])",
]
ROUNDS, REPEATS = 15, 2000


def set_up(hl: ModuleType) -> dict[str, object]:
    x, f = hl.Var("x"), hl.Func("f")
    src, gain = hl.ImageParam(hl.Int(32), 1, "src"), hl.Param(hl.Int(32), "gain", 3)
    f[x] = src[x] * gain
    call = f.compile_to_callable([src, gain])
    source, out = np.arange(8, dtype=np.int32), np.zeros(8, np.int32)
    source_buffer, out_buffer = hl.Buffer(source), hl.Buffer(out)
    src.set(source_buffer)
    return locals()


def main() -> int:
    engines, ratios = [set_up(halide), set_up(oxyhalide)], []
    row = "{:48}{:>10}{:>14}{:>8}".format
    print(row("", "halide ns", "oxyhalide ns", "ratio"))
    for code in CALLS:
        for names in engines:
            np.asarray(names["out"]).fill(0)
            made = eval(code, names)
            assert np.array_equal(names["out"] if made is None else made, np.arange(8) * 3)
        timers = [timeit.Timer(code, globals=names) for names in engines]
        rounds = [[timer.timeit(REPEATS) for timer in timers] for _ in range(ROUNDS)]
        theirs, ours = np.min(rounds, axis=0) / REPEATS * 1e9
        ratios.append(theirs / ours)
        print(row(code, f"{theirs:.0f}", f"{ours:.0f}", f"{ratios[-1]:.2f}"))
    return int(min(ratios) < 1)


if __name__ == "__main__":
    sys.exit(main())
