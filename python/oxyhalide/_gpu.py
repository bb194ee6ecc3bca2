"""The directives that put loops on a GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from . import _native
from ._convert import expect
from ._enums import DeviceAPI, TailStrategy
from ._errors import halide_error
from ._expr import ExprLike
from ._var import LoopLike

_SUPPORTED = (DeviceAPI.Default_GPU, DeviceAPI.CUDA, DeviceAPI.OpenCL)


def _along(sides: int, *patterns: str) -> tuple[str, ...]:
    return tuple(pattern.format(axis) for pattern in patterns for axis in "xyz"[:sides])


def _forms(*patterns: str) -> list[tuple[str, ...]]:
    return [_along(sides, *patterns) for sides in (1, 2, 3)]


def _match(
    directive: str, forms: list[tuple[str, ...]], args: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[int, list[Any]]:
    """Which form the arguments have, and their values in order, less the `DeviceAPI`."""
    api = keywords.pop("device_api", DeviceAPI.Default_GPU)
    if args and isinstance(args[-1], DeviceAPI):
        args, api = args[:-1], args[-1]
    if expect(api, DeviceAPI) not in _SUPPORTED:
        raise halide_error(f"{api} is not supported", "use CUDA or OpenCL")
    for index, names in enumerate(forms):
        rest = names[len(args) :]
        if len(args) <= len(names) and set(rest) == set(keywords):
            return index, [*args, *(keywords[name] for name in rest)]
    raise TypeError(_native.locate(f"these arguments fit no form of `{directive}`"))


class GpuDirectives:
    """Each takes a `DeviceAPI` last, but it is the target that chooses CUDA or OpenCL."""

    __slots__ = ()

    def _direct(
        self,
        name: str,
        loops: Sequence[LoopLike],
        factors: Sequence[ExprLike] = (),
        tail: TailStrategy = TailStrategy.Auto,
    ) -> Self:
        raise NotImplementedError

    def _on_gpu(
        self, name: str, forms: list[tuple[str, ...]], args: Any, keywords: dict[str, Any]
    ) -> Self:
        return self._direct(name, _match(name, forms, args, keywords)[1])

    def gpu_blocks(self, *args: Any, **keywords: Any) -> Self:
        """Shares one to three loops among a GPU's blocks."""
        return self._on_gpu("gpu_blocks", _forms("block_{}"), args, keywords)

    def gpu_threads(self, *args: Any, **keywords: Any) -> Self:
        """Shares one to three loops among the threads of a block."""
        return self._on_gpu("gpu_threads", _forms("thread_{}"), args, keywords)

    def gpu_lanes(self, *args: Any, **keywords: Any) -> Self:
        """As `gpu_threads` for one loop, whose threads can read each other's registers on CUDA."""
        return self._on_gpu("gpu_lanes", [("thread_x",)], args, keywords)

    def gpu_single_thread(self, *args: Any, **keywords: Any) -> Self:
        """Runs the stage on one thread of a GPU."""
        return self._on_gpu("gpu_single_thread", [()], args, keywords)

    def gpu(self, *args: Any, **keywords: Any) -> Self:
        """`gpu_blocks` of the first half of the loops, and `gpu_threads` of the second."""
        form, loops = _match("gpu", _forms("block_{}", "thread_{}"), args, keywords)
        return self.gpu_blocks(*loops[: form + 1]).gpu_threads(*loops[form + 1 :])

    def gpu_tile(self, *args: Any, **keywords: Any) -> Self:
        """Tiles one to three loops, with a block for each tile and a thread for each point of it.

        `gpu_tile(x, y, [bx, by,] tx, ty, x_size, y_size, tail=Auto)`. Without block variables, the
        blocks keep the old names.
        """
        tails = [arg for arg in args if isinstance(arg, TailStrategy)]
        tail = tails[0] if tails else keywords.pop("tail", TailStrategy.Auto)
        args = tuple(arg for arg in args if arg is not tail)
        forms = _forms("{}", "t{}", "{}_size") + _forms("{}", "b{}", "t{}", "{}_size")
        form, given = _match("gpu_tile", forms, args, keywords)
        sides = form % 3 + 1
        old, blocks = given[:sides], given[-3 * sides : -2 * sides]
        threads, sizes = given[-2 * sides : -sides], given[-sides:]
        self._direct("tile", [*old, *blocks, *threads], sizes, tail)
        return self.gpu_blocks(*blocks).gpu_threads(*threads)
