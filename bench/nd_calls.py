#!/usr/bin/env python3
"""Times oxyhalide.nd on small arrays, on new expressions, and as arrays grow.

Exits 1 if an operation on 100 elements takes 5 µs, or a new expression 30 ms.
"""

import os
import sys
import time
import timeit

import numpy as np

os.environ["OXY_NO_CACHE"] = "1"

from oxyhalide import nd  # noqa: E402

SMALL = ["a + b", "a * 2", "xp.exp(a)", "xp.sum(a)", "xp.argmax(a)", "xp.where(mask, a, b)"]
NEW = [
    "a - b",
    "1 / (1 + xp.exp(-a))",
    "xp.tanh(a * b) * xp.exp(-a * a) + b",
    "a.T * b",
    "xp.sum(xp.abs(a - b), axis=1)",
    "xp.var(a, axis=0)",
    "xp.argmin(a, axis=0)",
    "xp.softmax(a, axis=1)",
]
GROWING = ["2 * a + b * b", "xp.sum(a * b)", "xp.sort(a)"]
SIZES = [500_000, 5_000_000, 50_000_000]


def names(xp, shape):
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape, np.float32) for _ in "ab")
    arrays = {"a": xp.asarray(a), "b": xp.asarray(b), "mask": xp.asarray(a > 0)}
    return arrays | {"xp": xp, "run": nd.eval}


def best(code, variables, rounds, repeats):
    return min(timeit.repeat(code, globals=variables, repeat=rounds, number=repeats)) / repeats


def main() -> int:
    small, new = [], []
    print(f"{'100 elements, computed':40}{'numpy µs':>10}{'nd µs':>10}")
    for code in SMALL:
        theirs, ours = names(np, 100), names(nd, 100)
        np.testing.assert_allclose(eval(code, ours), eval(code, theirs), rtol=1e-5)
        small.append(best(f"run({code})", ours, 15, 2000) * 1e6)
        print(f"{code:40}{best(code, theirs, 15, 2000) * 1e6:10.2f}{small[-1]:10.2f}")

    print(f"\n{'first call, 512 x 512':40}{'ms':>10}")
    for code in NEW:
        variables, start = names(nd, (512, 512)), time.perf_counter()
        nd.eval(eval(code, variables))
        new.append((time.perf_counter() - start) * 1e3)
        print(f"{code:40}{new[-1]:10.1f}")

    print(f"\n{'ms, by elements':40}" + "".join(f"{size:12,}" for size in SIZES))
    arrays = [names(nd, size) for size in SIZES]
    for code in GROWING:
        # Sorting the largest would take most of the run.
        chosen = arrays[:-1] if "sort" in code else arrays
        times = [best(f"run({code})", variables, 4, 1) * 1e3 for variables in chosen]
        print(f"{code:40}" + "".join(f"{ms:12.2f}" for ms in times))
    return int(max(small) >= 5 or max(new) >= 30)


if __name__ == "__main__":
    sys.exit(main())
