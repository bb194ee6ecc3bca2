"""Times the autoscheduler on the yardstick, and on ever longer pipelines.

python bench/autoschedule_time.py [STAGES...]
"""

import resource
import runpy
import sys
import time
from pathlib import Path
from typing import Any

import oxyhalide as hl


def chain(stages: int, reach: int) -> Any:
    """Stencils in a row, or with no reach, arithmetic on each point."""
    x, y = hl.Var("x"), hl.Var("y")
    f: Any = hl.BoundaryConditions.repeat_edge(hl.ImageParam(hl.Float(32), 2))
    for stage in range(stages):
        taps = [(i, j) for i in range(-reach, reach + 1) for j in range(-reach, reach + 1)]
        before, f = f, hl.Func()
        f[x, y] = sum(before[x + i, y + j] * (stage + 2 + i + 3 * j) for i, j in taps) + 1
    f.set_estimates([(0, 2560), (0, 1536)])
    return f


def report(name: str, out: Any) -> None:
    start = time.process_time()
    hl.Pipeline(out).apply_autoscheduler(hl.get_host_target(), hl.AutoschedulerParams("oxy"))
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{name:20}{seconds:8.3f} s{peak / 1024:8.0f} MB at most so far", flush=True)


if __name__ == "__main__":
    for path in sorted(Path(__file__).with_name("pipelines").glob("*.py")):
        report(path.stem, runpy.run_path(str(path))["build"](hl, auto=True)[1])
    for stages in map(int, sys.argv[1:] or ["100", "300", "1000"]):
        report(f"{stages} stencils", chain(stages, 1))
        report(f"{stages} pointwise", chain(stages, 0))
