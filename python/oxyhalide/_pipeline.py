"""Sets of functions that are computed together."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from ._autoschedule import (
    AutoschedulerParams,
    AutoSchedulerResults,
    Tuning,
    autoschedule,
    to_tuning,
)
from ._compile import Compilable, Compiler
from ._convert import index_below, int32s
from ._errors import halide_error
from ._expr import ExprLike
from ._func import Func, to_handles, wrap_func
from ._ops import to_condition, to_message
from ._target import Target, jit_text


class Pipeline(Compilable):
    """The outputs that one call computes, with all that they need."""

    def __init__(self, outputs: Func | Sequence[Func] | None = None) -> None:
        self._own_compiler = None if outputs is None else Compiler(to_handles(outputs))

    def _compiler(self) -> Compiler:
        if self._own_compiler is None:
            raise halide_error("the Pipeline is undefined", "give it at least one Func")
        return self._own_compiler

    def defined(self) -> bool:
        """False for `Pipeline()`."""
        return self._own_compiler is not None

    def outputs(self) -> list[Func]:
        """The functions whose values the caller receives."""
        return [wrap_func(handle) for handle in self._compiler().pipeline.outputs()]

    def get_func(self, index: int) -> Func:
        """One of all the functions in the pipeline, each of which comes before its readers."""
        funcs = self._compiler().pipeline.funcs()
        return wrap_func(funcs[index_below(index, len(funcs), "the pipeline", "function")])

    def add_requirement(self, condition: ExprLike, *details: ExprLike | str) -> None:
        """Refuses calls in which `condition`, over parameters and shapes, is false."""
        self._compiler().pipeline.add_requirement(to_condition(condition), *to_message(details))

    def apply_autoscheduler(
        self, target: Target, autoscheduler_params: AutoschedulerParams
    ) -> AutoSchedulerResults:
        """Schedules every function that has no schedule yet. The autoscheduler's name is "oxy"."""
        return autoschedule(self._compiler().pipeline, target, autoscheduler_params)

    def tune(
        self,
        sizes: Sequence[int] | Sequence[Sequence[int]],
        target: Target | None = None,
        *,
        seconds: float = 60,
        file: str | os.PathLike[str] | None = None,
        on_progress: Callable[[Tuning], object] | None = None,
    ) -> Tuning:
        """Times schedules on the inputs and parameters that are `set`, and applies the fastest.

        `sizes` is that of every output, or a list with each one's. The best so far is kept in
        `file`, and tuning goes on from what is there. An interrupt, or an exception from
        `on_progress`, is raised once the best so far has been applied.
        """
        pipeline = self._compiler().pipeline
        listed: list[Any] = [each for each in sizes if isinstance(each, Sequence)]
        outputs = [int32s(each) for each in listed or [sizes] * len(pipeline.outputs())]

        def observe(*fields: Any) -> None:
            if on_progress is not None:
                on_progress(to_tuning(*fields))

        return to_tuning(*_native.tune(pipeline, jit_text(target), outputs, seconds, file, observe))

    def apply_schedule(self, file: str | os.PathLike[str], target: Target | None = None) -> None:
        """Applies a schedule that `tune` saved, to a pipeline that has been built again.

        It warns if the schedule was tuned for another kind of processor than `target` is here.
        """
        if not _native.apply_schedule(self._compiler().pipeline, file, jit_text(target)):
            message = f"{os.fspath(file)} was tuned for another processor; tune it again here"
            warnings.warn(message, stacklevel=2)

    def invalidate_cache(self) -> None:
        """Lets go of the compiled code. Edits never need this: `realize` notices them."""
        self._compiler().latest = None

    def __reduce__(self) -> tuple[object, ...]:
        from ._serialize import serialize_pipeline, unpickle

        return (unpickle, (serialize_pipeline(self),)) if self.defined() else (Pipeline, ())

    def __repr__(self) -> str:
        names = [func.name() for func in self.outputs()] if self.defined() else []
        return f"<oxyhalide.Pipeline {names}>"
