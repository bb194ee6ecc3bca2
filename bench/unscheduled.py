"""Builds the pipelines of `other_pipelines.py` without their schedules, and schedules them anew."""

import contextlib
from collections.abc import Callable
from typing import Any
from unittest import mock

from other_pipelines import Built

# `bound` stays, since it says what the algorithm is for.
DIRECTIVES = """split tile fuse reorder parallel vectorize unroll atomic compute_root compute_at
    store_at align_bounds align_storage reorder_storage compute_with unscheduled""".split()  # noqa: SIM905


def automatic(hl: Any, build: Callable[[Any], Built], **settings: str) -> tuple[Built, str]:
    """The pipeline under the autoscheduler, and the schedule's source."""
    with contextlib.ExitStack() as patches:
        for owner in (hl.Func, hl.Stage):
            for name in filter(dir(owner).__contains__, DIRECTIVES):
                patches.enter_context(mock.patch.object(owner, name, lambda self, *_: self))
        patches.enter_context(mock.patch.object(hl.Stage, "rfactor", mock.MagicMock()))
        inputs, out, size = build(hl)
    for param, array in inputs:
        param.set_estimates([(0, extent) for extent in reversed(array.shape)])
    out.set_estimates([(0, extent) for extent in size])
    target, params = hl.get_jit_target_from_environment(), hl.AutoschedulerParams("oxy", settings)
    return (inputs, out, size), hl.Pipeline(out).apply_autoscheduler(target, params).schedule_source
