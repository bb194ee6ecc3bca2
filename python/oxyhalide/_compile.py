"""What a `Func` and a `Pipeline` share: compiling, running and inspecting."""

from __future__ import annotations

import os
from collections import abc
from collections.abc import Iterable, Sequence
from typing import Any, Self

from . import _native
from ._argument import Argument, ArgumentLike, to_argument
from ._buffer import Buffer, shape_only, to_buffer, wrap_buffer
from ._callable import Callable
from ._convert import expect, int32s
from ._enums import StmtOutputFormat
from ._errors import halide_error, wrong_kind
from ._expr import is_integer
from ._library import AheadOfTime
from ._native import revision
from ._param import ImageParam
from ._profile import Explanation, Profile, Remark
from ._target import Target, jit_text
from ._trace import TraceEvent, to_event


class Compiler:
    """A pipeline, and the code that `realize` last ran."""

    def __init__(self, outputs: list[_native.Func]) -> None:
        self.pipeline = _native.Pipeline(outputs)
        # The revision and the target that it was compiled at.
        self.latest: tuple[int, Target | None, Callable] | None = None

    def jit(self, target: Target | None) -> Callable:
        now, latest = revision(), self.latest
        if latest is None or latest[0] != now or latest[1] != target:
            run = Callable._of(self.pipeline.compile(jit_text(target), True), None)
            latest = self.latest = (now, target and expect(target, Target)._copy(), run)
        return latest[2]


def _as_sizes(given: Any, run: Callable) -> list[int] | None:
    """A NumPy array is a list of sizes only if it has one integer for each dimension."""
    is_list = isinstance(given, list | tuple | range)
    is_list = is_list or getattr(given, "shape", None) == (run._outputs[0][2],)
    return int32s(given) if is_list and all(map(is_integer, given)) else None


def _as_buffers(given: Any) -> list[Buffer]:
    return [to_buffer(each) for each in (given if isinstance(given, list | tuple) else [given])]


def _output_types(run: Callable, sizes: list[int]) -> list[int]:
    outputs = run._outputs
    for name, _, rank in outputs:
        if rank != len(sizes):
            raise halide_error(
                f"`{name}` has {rank} dimensions, but got sizes for {len(sizes)}",
                "give one size for each",
            )
    return [type for _, type, _ in outputs]


class Compilable(AheadOfTime):
    """Without a `target`, these methods use `get_jit_target_from_environment()`."""

    _own_compiler: Compiler | None = None

    def _compiler(self) -> Compiler:
        raise NotImplementedError

    def _native_pipeline(self) -> _native.Pipeline:
        return self._compiler().pipeline

    def realize(self, sizes: Any = (), target: Target | None = None, *, dst: Any = None) -> Any:
        """Compiles if need be, and runs with the values `set` on parameters and inputs.

        Given a list of sizes, it returns a new `Buffer`, or a tuple of them if there are several
        outputs. Given a `Buffer` or an array, or a list of them, it fills those.
        """
        given = sizes if dst is None else dst
        compiler = self._own_compiler or self._compiler()
        latest = compiler.latest
        if type(given) is Buffer and latest and latest[1] is target:
            if latest[2]._fill_if_current(latest[0], given):
                return None
        run = compiler.jit(target)
        made = run._realize(given) if type(given) is list else None
        if made is None:
            extents = _as_sizes(given, run)
            if extents is None:
                return run(*(given if isinstance(given, list | tuple) else [given]))
            _output_types(run, extents)
            made = run._realize(extents) or []
        return wrap_buffer(made[0]) if len(made) == 1 else tuple(map(wrap_buffer, made))

    def compile_jit(self, target: Target | None = None) -> None:
        """Compiles now what `realize` would."""
        self._compiler().jit(target)

    def compile_to_callable(
        self, arguments: Iterable[ArgumentLike], target: Target | None = None
    ) -> Callable:
        """Compiles to a function of `arguments` and then the outputs. Later edits leave it be."""
        described = [to_argument(argument) for argument in arguments]
        pipeline = self._compiler().pipeline
        for argument in described:
            if isinstance(argument._handle, _native.Image) and not argument._handle.is_argument():
                raise halide_error(
                    f"`{argument.name}` cannot be listed among the arguments",
                    "list only Params and ImageParams; the outputs follow them by themselves",
                )
        return Callable._of(pipeline.compile(jit_text(target), False), described)

    def infer_arguments(self) -> list[Argument]:
        """The images and then the scalars that the pipeline uses, each sorted by name."""
        params, images = self._compiler().pipeline.arguments()
        images.sort(key=_native.Image.name)
        params.sort(key=_native.Param.name)
        return [Argument()._describe(handle) for handle in (*images, *params)]  # type: ignore[arg-type]

    def infer_input_bounds(self, dst: Any, target: Target | None = None) -> None:
        """Sets each `ImageParam` that has no buffer to zeros over the region that is needed of it.

        `dst` is what `realize` would be given.
        """
        run = self._compiler().jit(target)
        extents = _as_sizes(dst, run)
        if extents is None:
            outputs = _as_buffers(dst)
        else:
            region = [(0, extent) for extent in extents]
            outputs = [wrap_buffer(shape_only(ty, region)) for ty in _output_types(run, extents)]
        run._in_order(tuple(outputs), {})
        for image, region in run._regions_for([], outputs).items():
            if image.holds(None):
                buffer = wrap_buffer(shape_only(image.type_index(), region))
                buffer.allocate()
                ImageParam._of(image).set(buffer)

    def profile(
        self, sizes: Any = (), target: Target | None = None, *, seconds: float = 0.5
    ) -> Profile:
        """Does what `realize` would for about `seconds`, and says where the time went.

        It first runs to count and to warm up. With no seconds there is only one run.
        """
        run = self._compiler().jit(target)
        extents = _as_sizes(sizes, run)
        if extents is None:
            outputs = [buffer._memory() for buffer in _as_buffers(sizes)]
        else:
            _output_types(run, extents)
            outputs = run._realize(extents) or []
        return Profile(_native.Profile(run._kernel, outputs, seconds))

    def explain(self, profile: Profile | None = None, target: Target | None = None) -> Explanation:
        """A page with the graph of functions, the loop nest, the hot loops and what may be slow.

        A `profile` of the same schedule and target is shown too, and decides which loops are hot.
        """
        handle = None if profile is None else expect(profile, Profile)._handle
        if profile is not None and handle is None:
            raise halide_error("a copy of a profile has only its figures", "pass the original")
        page, found = self._compiler().pipeline.explain(jit_text(target), handle)
        remarks = [Remark(kind=kind, share=share, text=text) for kind, share, text in found]
        return Explanation(html=page, remarks=remarks)

    def on_trace(self, handler: abc.Callable[[TraceEvent], object]) -> Self:
        """Sends what is traced to `handler` rather than printing it, when this is what is run.

        It is called on the thread that made the event. If it raises, the call fails.
        """
        if not callable(handler):
            raise wrong_kind(handler, "a function of a TraceEvent")
        self._compiler().pipeline.on_trace(lambda *fields: handler(to_event(*fields)))
        return self

    def print_loop_nest(self) -> None:
        """Prints the loops, storage and productions that the schedule lays out."""
        print(self._compiler().pipeline.loop_nest(jit_text(None)).rstrip())

    def compile_to_lowered_stmt(
        self,
        filename: str | os.PathLike[str],
        arguments: Sequence[ArgumentLike],
        fmt: StmtOutputFormat = StmtOutputFormat.Text,
        target: Target | None = None,
    ) -> None:
        """Writes the statements that code is generated from or, as HTML, the page of `explain`."""
        if expect(fmt, StmtOutputFormat) == StmtOutputFormat.HTML:
            text = self.explain(target=target).html
        else:
            text = self._compiler().pipeline.statements(jit_text(target))
        with open(filename, "w", encoding="utf-8") as file:
            file.write(text)

    def compile_to_conceptual_stmt(
        self,
        filename: str | os.PathLike[str],
        arguments: Sequence[ArgumentLike],
        fmt: StmtOutputFormat = StmtOutputFormat.Text,
        target: Target | None = None,
    ) -> None:
        """The same as `compile_to_lowered_stmt`."""
        self.compile_to_lowered_stmt(filename, arguments, fmt, target)
