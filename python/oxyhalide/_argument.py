"""Descriptions of a compiled pipeline's arguments."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Self, TypeAlias

from . import _native
from ._buffer import Buffer
from ._enums import ArgumentKind
from ._errors import wrong_kind
from ._expr import Expr, Range, RangeLike, wrap
from ._param import ImageParam, OutputImageParam, Param
from ._type import TYPES, Type


@dataclass
class ArgumentEstimates:
    """The limits and typical values of an `Argument`."""

    scalar_def: Expr = field(default_factory=Expr)
    scalar_min: Expr = field(default_factory=Expr)
    scalar_max: Expr = field(default_factory=Expr)
    scalar_estimate: Expr = field(default_factory=Expr)
    buffer_estimates: list[RangeLike] = field(default_factory=list)


Handle: TypeAlias = _native.Param | _native.Image


class Argument:
    """A description of one argument. A `Param` or an `ImageParam` serves as well."""

    name: str
    kind: ArgumentKind
    dimensions: int
    type: Type
    argument_estimates: ArgumentEstimates
    _handle: Handle | None = None

    def __init__(self, source: Param | OutputImageParam | Buffer | None = None) -> None:
        self.name, self.kind, self.dimensions, self.type = "", ArgumentKind.InputScalar, 0, Type()
        self.argument_estimates = ArgumentEstimates()
        if isinstance(source, Param):
            self._describe(source._handle)
        elif isinstance(source, OutputImageParam | Buffer):
            self._describe(source._image())
            if not isinstance(source, ImageParam | Buffer):
                self.kind = ArgumentKind.OutputBuffer
        elif source is not None:
            raise wrong_kind(source, "a Param or an ImageParam")

    def _describe(self, handle: Handle) -> Self:
        self._handle, self.name, self.type = handle, handle.name(), TYPES[handle.type_index()]
        if isinstance(handle, _native.Param):
            self.argument_estimates = ArgumentEstimates(Expr(), *map(wrap, handle.limits()))  # type: ignore[arg-type]
        else:
            self.kind, self.dimensions = ArgumentKind.InputBuffer, handle.rank()
            typical = (handle.estimate(dim) or () for dim in range(handle.rank()))
            self.argument_estimates.buffer_estimates = [Range(*pair) for pair in typical]
        return self


ArgumentLike: TypeAlias = Argument | Param | ImageParam


def to_argument(argument: ArgumentLike) -> Argument:
    if argument is None:
        raise wrong_kind(argument, "a Param or an ImageParam")
    return argument if isinstance(argument, Argument) else Argument(argument)
