"""The autoscheduler, under its own name and Halide's."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from . import _native
from ._convert import expect
from ._errors import halide_error
from ._target import Target, jit_text

# Halide's names stand for the same scheduler, which has no use for their settings.
ALIASES = ("Adams2019", "Anderson2021", "Li2018", "Mullapudi2016")


@dataclass
class AutoschedulerParams:
    """The name of an autoscheduler, and its settings. With no name, the schedule is by hand."""

    name: str = ""
    extra: dict[str, str] = field(default_factory=dict)


@dataclass
class AutoSchedulerResults:
    """What `apply_autoscheduler` did. `schedule_source` is Python that does the same."""

    target: Target = field(default_factory=Target)
    autoscheduler_params: AutoschedulerParams = field(default_factory=AutoschedulerParams)
    schedule_source: str = ""
    featurization: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """How far `Pipeline.tune` has got. Times are in seconds."""

    schedule_source: str = field(repr=False)
    """The fastest schedule so far, as Python."""
    best: float
    """Its quickest call."""
    first: float
    """That of the schedule that tuning began with."""
    tried: int
    rejected: int
    """How many of those tried failed or gave other bits. None of them is ever chosen."""
    elapsed: float


def to_tuning(
    source: str, best: float, first: float, tried: int, rejected: int, elapsed: float
) -> Tuning:
    return Tuning(
        schedule_source=source,
        best=best,
        first=first,
        tried=tried,
        rejected=rejected,
        elapsed=elapsed,
    )


def load_plugin(lib_name: str | os.PathLike[str]) -> None:
    """Accepts the library of any of Halide's autoschedulers, and loads nothing."""
    name = os.path.basename(lib_name)
    if not any(alias.lower() in name.lower() for alias in ALIASES):
        raise halide_error(
            f"the plugin `{name}` cannot be loaded", "leave it out: the autoscheduler is built in"
        )


def _threads(params: AutoschedulerParams) -> int:
    if params.name != "oxy" and params.name not in ALIASES:
        raise halide_error(f"there is no autoscheduler `{params.name}`", 'use "oxy"')
    unknown = sorted(set(params.extra) - {"parallelism"})
    if unknown and params.name == "oxy":
        raise halide_error(
            f"the autoscheduler has no setting `{unknown[0]}`", "its only one is `parallelism`"
        )
    if "parallelism" not in params.extra:
        return 0
    text = str(params.extra["parallelism"]).strip()
    if not (text.isdecimal() and 0 < int(text) < 1 << 16):
        raise halide_error(f"`parallelism` cannot be `{text}`", "give the number of threads")
    return int(text)


def autoschedule(
    pipeline: _native.Pipeline, target: Target, params: AutoschedulerParams
) -> AutoSchedulerResults:
    threads = _threads(expect(params, AutoschedulerParams))
    source = pipeline.autoschedule(jit_text(target), threads)
    return AutoSchedulerResults(expect(target, Target)._copy(), params, source)
