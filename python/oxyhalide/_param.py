"""The arguments of a pipeline: scalars, input buffers and output buffers."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

from . import _native
from ._buffer import Buffer, to_buffer
from ._convert import expect, fresh_name, index_below, int32
from ._enums import MemoryType
from ._errors import halide_error, value_error
from ._expr import (
    Expr,
    ExprLike,
    Operand,
    RangeLike,
    is_undefined,
    to_coordinates,
    to_node,
    to_nodes,
    to_region,
    wrap,
)
from ._native import Node
from ._type import TYPES, Type, type_index

if TYPE_CHECKING:
    from ._func import Func


class Param(Operand):
    """A scalar that each call supplies: `Param(type, [name], [value])`."""

    __slots__ = ("_handle", "_node")
    # `==` makes an expression, but a dict never asks it of keys whose hashes differ.
    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, type: Type, name: Any = None, value: Any = None) -> None:
        if value is None and not isinstance(name, str):
            name, value = None, name
        self._handle = _native.Param(name or fresh_name("p"), type_index(type))
        self._node = self._handle.node()
        if value is not None:
            self.set(value)

    def _to_node(self) -> Node:
        return self._node

    def name(self) -> str:
        """The name, by which a `Callable` also takes it."""
        return self._handle.name()

    def type(self) -> Type:
        """The type of the value."""
        return TYPES[self._handle.type_index()]

    def _exact(self, value: Any) -> Any:
        is_whole = isinstance(value, float) and value.is_integer()
        return int(value) if is_whole and not self.type().is_float() else value

    def set(self, value: Any) -> None:
        """Sets the value that `realize` uses. An integer type must hold it exactly."""
        self._handle.set(self._exact(value))

    def set_estimate(self, value: Any) -> None:
        """Gives the autoscheduler a typical value."""
        self._handle.set_estimate(self._exact(value))

    def set_range(self, least: ExprLike, greatest: ExprLike) -> None:
        """Refuses calls with a value outside these limits, which bounds inference relies on."""
        self.set_min_value(least)
        self.set_max_value(greatest)

    def set_min_value(self, least: ExprLike) -> None:
        """Refuses calls with a value below this."""
        self._limit(False, least)

    def set_max_value(self, greatest: ExprLike) -> None:
        """Refuses calls with a value above this."""
        self._limit(True, greatest)

    def _limit(self, upper: bool, limit: ExprLike) -> None:
        if not is_undefined(limit):
            node = _native.convert("cast", self._handle.type_index(), to_node(limit))
            self._handle.set_limit(upper, node)
        elif self._handle.limits()[upper] is not None:
            raise halide_error(f"a limit of `{self.name()}` cannot be removed", "set a wider one")

    def min_value(self) -> Expr:
        """The least value allowed, or an undefined `Expr`."""
        return wrap(self._handle.limits()[0])

    def max_value(self) -> Expr:
        """The greatest value allowed, or an undefined `Expr`."""
        return wrap(self._handle.limits()[1])

    def __repr__(self) -> str:
        return f"<oxyhalide.Param {self.name()!r} type {self.type()}>"


class Dimension:
    """One dimension of an input or output: its shape in each call, and constraints on that.

    A buffer whose stride is not the constant one compiled for is copied on the way in or out. A
    call that breaks any other constraint is refused.
    """

    __slots__ = ("_image", "_index")

    def __init__(self, image: _native.Image, index: int) -> None:
        self._image = image
        self._index = index_below(index, image.rank(), f"`{image.name()}`", "dimension")

    def min(self) -> Expr:
        """The least coordinate."""
        return wrap(self._image.field(self._index, "min"))

    def max(self) -> Expr:
        """The greatest coordinate."""
        return wrap(self._image.field(self._index, "max"))

    def extent(self) -> Expr:
        """The number of coordinates."""
        return wrap(self._image.field(self._index, "extent"))

    def stride(self) -> Expr:
        """The distance between neighbours, in elements."""
        return wrap(self._image.field(self._index, "stride"))

    def _constrain(self, field: str, *values: ExprLike) -> Dimension:
        self._image.constrain(self._index, field, to_nodes(values))
        return self

    def set_min(self, min: ExprLike) -> Dimension:
        """Requires this least coordinate."""
        return self._constrain("min", min)

    def set_extent(self, extent: ExprLike) -> Dimension:
        """Requires this extent."""
        return self._constrain("extent", extent)

    def set_bounds(self, min: ExprLike, extent: ExprLike) -> Dimension:
        """Requires this least coordinate and extent."""
        return self.set_min(min).set_extent(extent)

    def set_stride(self, stride: ExprLike) -> Dimension:
        """Requires this stride, or with `Expr()` any. By default dimension 0 has stride 1."""
        return self._constrain("stride", *([] if is_undefined(stride) else [stride]))

    def set_estimate(self, min: ExprLike, extent: ExprLike) -> Dimension:
        """Gives the autoscheduler a typical least coordinate and extent."""
        return self._constrain("estimate", min, extent)

    def dim(self, dimension: int) -> Dimension:
        """Another dimension of the same buffer, for chaining."""
        return Dimension(self._image, dimension)


class _Settings:
    """What Python alone remembers of an image, shared by all its handles."""

    buffer: Buffer | None = None
    alignment: int | None = None


_settings: weakref.WeakValueDictionary[_native.Image, _Settings] = weakref.WeakValueDictionary()


class OutputImageParam:
    """The shape of a buffer argument. See `Func.output_buffer`."""

    _handle: _native.Image | None = None
    _settings: _Settings

    @classmethod
    def _of(cls, image: _native.Image) -> Self:
        handle = cls.__new__(cls)
        handle._adopt(image)
        return handle

    def _adopt(self, image: _native.Image) -> None:
        self._handle, self._settings = image, _settings.setdefault(image, _Settings())

    def _image(self) -> _native.Image:
        if self._handle is None:
            raise halide_error("the ImageParam is undefined", "give it a type and a rank")
        return self._handle

    def _region(self) -> list[tuple[Expr, Expr]]:
        dims = map(self.dim, range(self.dimensions()))
        return [(dim.min(), dim.extent()) for dim in dims]

    def defined(self) -> bool:
        """False if it was made with no arguments."""
        return self._handle is not None

    def name(self) -> str:
        """The name, by which a `Callable` also takes it."""
        return self._image().name()

    def type(self) -> Type:
        """The type of the elements."""
        return TYPES[self._image().type_index()]

    def dimensions(self) -> int:
        """The rank."""
        return self._image().rank()

    def dim(self, dimension: int) -> Dimension:
        """One dimension's shape and constraints."""
        return Dimension(self._image(), dimension)

    def width(self) -> Expr:
        """The extent of dimension 0."""
        return self.dim(0).extent()

    def height(self) -> Expr:
        """The extent of dimension 1."""
        return self.dim(1).extent()

    def channels(self) -> Expr:
        """The extent of dimension 2."""
        return self.dim(2).extent()

    def left(self) -> Expr:
        """The least coordinate of dimension 0."""
        return self.dim(0).min()

    def right(self) -> Expr:
        """The greatest coordinate of dimension 0."""
        return self.dim(0).max()

    def top(self) -> Expr:
        """The least coordinate of dimension 1."""
        return self.dim(1).min()

    def bottom(self) -> Expr:
        """The greatest coordinate of dimension 1."""
        return self.dim(1).max()

    def set_estimates(self, estimates: Iterable[RangeLike]) -> Self:
        """Gives the autoscheduler a typical `(min, extent)` for each dimension."""
        for index, bounds in enumerate(one_for_each(self.name(), self.dimensions(), estimates)):
            self._image().constrain(index, "estimate", bounds)
        return self

    def host_alignment(self) -> int:
        """What `set_host_alignment` set, or else the size of an element."""
        element = self.type().bytes()
        return self._settings.alignment or element

    def set_host_alignment(self, bytes: int) -> Self:
        """A hint that the buffer's address is a multiple of `bytes`. Any address is accepted."""
        self._image()
        self._settings.alignment = int32(bytes)
        return self

    def store_in(self, memory_type: MemoryType) -> Self:
        """Accepts only `MemoryType.Auto` and `Heap`: the caller's buffer is in main memory."""
        if memory_type not in (MemoryType.Auto, MemoryType.Heap):
            raise halide_error(f"`{self.name()}` is in main memory, not in {memory_type}")
        return self

    def __repr__(self) -> str:
        kind = f"oxyhalide.{self.__class__.__name__}"
        if not self.defined():
            return f"<undefined {kind}>"
        return f"<{kind} {self.name()!r}, dims: {self.dimensions()}, type: {self.type()}>"


def one_for_each(name: str, rank: int, estimates: Iterable[RangeLike]) -> list[tuple[Node, Node]]:
    region = to_region(estimates)
    if len(region) != rank:
        raise halide_error(f"`{name}` has {rank} dimensions, but got estimates for {len(region)}")
    return region


def to_rank(dimensions: int) -> int:
    if int32(dimensions) < 0:
        raise value_error(f"{dimensions} is not a number of dimensions")
    return dimensions


class ImageParam(OutputImageParam):
    """A buffer that each call supplies. It is read as `image[x, y]`."""

    def __init__(self, type: Type | None = None, dimensions: int = -1, name: str = "") -> None:
        if type is not None:
            name = expect(name, str) or fresh_name("p")
            self._adopt(_native.Image(name, type_index(type), to_rank(dimensions)))

    def __getitem__(self, index: Any) -> Expr:
        return wrap(self._image().at(to_coordinates(index)))

    # Indexing never ends, so Python's fallback for iteration would not either.
    __iter__ = None

    def set(self, buffer: Any) -> None:
        """Sets the `Buffer` or array that `realize` reads. Its elements are not copied."""
        image, buffer = self._image(), to_buffer(buffer)
        image.set(buffer._strided)
        buffer._bound |= {image}
        self._settings.buffer = buffer

    def get(self) -> Buffer:
        """The buffer that was last set, or an undefined one."""
        self._image()
        buffer = self._settings.buffer
        return Buffer() if buffer is None else buffer

    def reset(self) -> None:
        """Lets go of the buffer that was set."""
        self._image().set(None)
        self._settings.buffer = None

    def trace_loads(self) -> None:
        """As `Func.trace_loads`, for each read of this image."""
        self._image().trace_loads()

    def in_(self, consumers: Func | Sequence[Func] | None = None, /) -> Func:
        """A function that copies this image, and that `consumers`, or all, read instead."""
        from ._func import stand_in

        return stand_in(self._image(), consumers)
