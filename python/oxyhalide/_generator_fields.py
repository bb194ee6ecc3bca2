"""What a generator's class declares: its parameters, inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

from ._buffer import to_buffer
from ._enums import ArgInfoDirection, ArgInfoKind
from ._errors import halide_error, wrong_kind
from ._expr import Operand, is_number, to_node, wrap
from ._func import Func
from ._param import ImageParam, Param
from ._type import TYPES, Bool, Float, Int, Type

TypeLike: TypeAlias = Type | type[bool] | type[int] | type[float]

_PYTHON_TYPES: dict[object, Type] = {bool: Bool(), int: Int(32), float: Float(32)}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


def to_types(given: Any) -> list[Type]:
    """One type or several, each a `Type`, its name, `bool`, `int` or `float`."""
    if isinstance(given, str):
        named = {str(type): type for type in TYPES}
        words = [word.strip() for word in given.split(",")]
        if not named.keys() >= set(words):
            raise halide_error(f"`{given}` is not a type", f"use {', '.join(named)}")
        return [named[word] for word in words]
    if isinstance(given, list | tuple):
        return [type for each in given for type in to_types(each)]
    if not isinstance(given, Type) and given not in _PYTHON_TYPES:
        raise wrong_kind(given, "a Type")
    return [_PYTHON_TYPES.get(given, given)]


class GeneratorParam:
    """A bool, int, float, str or `Type` chosen before compiling. `generate` sees the value."""

    def __init__(self, value: Any) -> None:
        if not isinstance(value, bool | int | float | str | Type):
            raise wrong_kind(value, "a bool, an int, a float, a str or a Type")
        self._default = value

    def _parse(self, name: str, given: Any) -> Any:
        default = self._default
        try:
            if isinstance(default, Type):
                (only,) = to_types(given)
                return only
            if isinstance(default, bool):
                return _TRUTHS[str(given).strip().lower()]
            if isinstance(default, int) and not isinstance(given, str) and int(given) != given:
                raise ValueError
            return type(default)(given)
        except (KeyError, TypeError, ValueError, OverflowError):
            kind = type(default).__name__
            raise halide_error(f"`{name}` takes values of {kind}, not {given!r}") from None


@dataclass
class ArgInfo:
    """An input or output of a generator. No `types`, or -1 `dimensions`, means not yet known."""

    name: str = ""
    dir: ArgInfoDirection = ArgInfoDirection.Input
    kind: ArgInfoKind = ArgInfoKind.Scalar
    types: list[Type] = field(default_factory=list)
    dimensions: int = -1


class Declaration:
    """An input or output. It derives from what replaces it only so that editors can help."""

    _direction: ClassVar[ArgInfoDirection]
    _kind: ClassVar[ArgInfoKind]

    def _declare_as(self, types: Any, dimensions: int | None) -> None:
        self._types = [] if types is None else to_types(types)
        self._rank = -1 if dimensions is None else dimensions
        if len(self._types) > 1 and self._direction == ArgInfoDirection.Input:
            raise halide_error("an input has one type, not a tuple of them")

    def _info(self, name: str) -> ArgInfo:
        return ArgInfo(name, self._direction, self._kind, list(self._types), self._rank)

    def __repr__(self) -> str:
        return f"<oxyhalide.{self.__class__.__name__} {self._types}, dims: {self._rank}>"


class InputBuffer(Declaration, ImageParam):
    """An input that `generate` sees as an `ImageParam`.

    What is `None` here comes from the generator parameters `NAME.type` and `NAME.dim`.
    """

    _direction, _kind = ArgInfoDirection.Input, ArgInfoKind.Buffer

    def __init__(self, type: TypeLike | None, dimensions: int | None) -> None:
        self._declare_as(type, dimensions)


class InputScalar(Declaration, Param):
    """An input that `generate` sees as a `Param`."""

    _direction, _kind = ArgInfoDirection.Input, ArgInfoKind.Scalar

    def __init__(self, type: TypeLike | None) -> None:
        self._declare_as(type, 0)


class OutputBuffer(Declaration, Func):
    """An output that `generate` sees as a `Func`, and must define."""

    _direction, _kind = ArgInfoDirection.Output, ArgInfoKind.Buffer

    def __init__(self, types: TypeLike | Sequence[TypeLike] | None, dimensions: int | None) -> None:
        self._declare_as(types, dimensions)


class OutputScalar(OutputBuffer):
    """An output of no dimensions."""

    def __init__(self, types: TypeLike | Sequence[TypeLike] | None) -> None:
        self._declare_as(types, 0)


def make_field(info: ArgInfo) -> Param | ImageParam | Func:
    """A new object for an input or output."""
    if info.dir == ArgInfoDirection.Output:
        return Func(info.types, info.dimensions, info.name)
    for part, is_known in (("type", len(info.types) == 1), ("dim", info.dimensions >= 0)):
        if not is_known:
            raise halide_error(
                f"the input `{info.name}` needs one {part}",
                f"declare it, or set the generator parameter `{info.name}.{part}`",
            )
    if info.kind == ArgInfoKind.Scalar:
        return Param(info.types[0], info.name)
    return ImageParam(info.types[0], info.dimensions, info.name)


def bind_field(info: ArgInfo, given: Any) -> Any:
    """The object for an input, when `Generator.call` is given a value for it."""
    if info.kind == ArgInfoKind.Scalar:
        if not (isinstance(given, Operand) or is_number(given)):
            raise halide_error(f"the input `{info.name}` needs a Param or a number, not {given!r}")
        if not isinstance(given, Operand):
            type = info.types[0] if info.types else wrap(to_node(given)).type()
            given = Param(type, info.name, given)
        elif not isinstance(given, Param):
            given = wrap(to_node(given))
        rank = 0
    else:
        if not isinstance(given, ImageParam | Func):
            try:
                buffer = to_buffer(given)
            except TypeError:
                message = f"the input `{info.name}` needs an ImageParam or a Buffer, not {given!r}"
                raise halide_error(message) from None
            given = ImageParam(buffer.type(), buffer.dimensions(), info.name)
            given.set(buffer)
        rank = given.dimensions()
    if info.types and info.types != [given.type()]:
        raise halide_error(f"the input `{info.name}` is {info.types[0]}, but got {given.type()}")
    if info.dimensions not in (-1, rank):
        raise halide_error(
            f"the input `{info.name}` has {info.dimensions} dimensions, but got {rank}"
        )
    return given
