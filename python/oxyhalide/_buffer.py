"""Arrays that pipelines read and write."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from . import _dlpack, _native
from ._convert import expect, fresh_name, index_below, int32, int32s
from ._enums import DeviceAPI
from ._errors import halide_error, value_error, wrong_kind
from ._expr import Expr, is_integer, to_coordinates, wrap
from ._layout import Dim, dims_of, with_axes_reversed, zeroed, zeroed_like
from ._native import Strided
from ._target import Target, backend_name
from ._type import TYPES, Type, type_index


class BufferDimension:
    """The coordinates that a `Buffer` has in one dimension."""

    __slots__ = ("_dim",)

    def __init__(self, dim: Dim) -> None:
        self._dim = dim

    def min(self) -> int:
        """The least coordinate."""
        return self._dim.min

    def max(self) -> int:
        """The greatest coordinate."""
        return self._dim.min + self._dim.extent - 1

    def extent(self) -> int:
        """The number of coordinates."""
        return self._dim.extent

    def stride(self) -> int:
        """The distance between neighbours, in elements."""
        return self._dim.stride


def shape_only(type: int, region: Sequence[tuple[int, int]]) -> Strided:
    dims, stride = [], 1
    for least, extent in region:
        dims.append((least, extent, stride))
        stride = min(stride * max(extent, 0), 2**63 - 1)
    return Strided.shape_only(type, dims)


def borrow(array: Any) -> Strided:
    """The memory of whatever has the buffer protocol or DLPack, with its axes reversed."""
    if isinstance(array, Buffer):
        return array._memory()
    strided = Strided.borrow(array)
    if strided is not None:
        return strided
    if not hasattr(array, "__dlpack__"):
        raise wrong_kind(array, "a Buffer or an array")
    return _dlpack.borrow(array)


def wrap_buffer(strided: Strided, name: str = "") -> Buffer:
    buffer = Buffer.__new__(Buffer)
    buffer._strided = strided
    if name:
        buffer._name = name
    return buffer


def to_buffer(array: Any) -> Buffer:
    return array if isinstance(array, Buffer) else wrap_buffer(borrow(array))


class Buffer(_native.Memory):
    """An array of any rank, whose coordinates may start anywhere. It is indexed `[x, y]`.

    - `Buffer(array, name="", reverse_axes=True)` shares the memory of anything with the buffer
      protocol or DLPack, and keeps it alive. A shape of `(2, 3)` gives the extents 3 and 2.
    - `Buffer(type, sizes, [storage_order], name="")` allocates zeros.

    `numpy.asarray(buffer)` and `numpy.from_dlpack(buffer, device="cpu")` share the memory back.
    """

    _name = ""
    _host_dirty = False
    _embedded: _native.Image | None = None
    # The inputs that were set to this buffer, which follow it when it changes shape.
    _bound: frozenset[_native.Image] = frozenset()

    def __init__(self, *args: Any, **keywords: Any) -> None:
        if "type" in keywords or (args and isinstance(args[0], Type)):
            self._allocate(*args, **keywords)
        elif args or keywords:
            self._share(*args, **keywords)

    def _allocate(
        self, type: Type, sizes: Sequence[int], storage_order: Any = None, name: str = ""
    ) -> None:
        if isinstance(storage_order, str):
            storage_order, name = None, storage_order
        extents = int32s(sizes)
        order = int32s(range(len(extents)) if storage_order is None else storage_order)
        self._strided, self._name = zeroed(type_index(type), extents, order), expect(name, str)

    def _share(self, buffer: Any, name: str = "", reverse_axes: bool = True) -> None:
        strided = borrow(buffer)
        self._strided = strided if reverse_axes else with_axes_reversed(strided)
        self._name, self._host_dirty = expect(name, str), True

    @staticmethod
    def make_scalar(type: Type, name: str = "") -> Buffer:
        """A buffer of no dimensions, indexed `[()]`."""
        return Buffer(type, [], name)

    @staticmethod
    def make_interleaved(
        type: Type, width: int, height: int, channels: int, name: str = ""
    ) -> Buffer:
        """An image indexed `[x, y, c]` whose channels are next to each other in memory."""
        return Buffer(type, [width, height, channels], [2, 0, 1], name)

    @staticmethod
    def make_with_shape_of(src: Buffer, name: str = "") -> Buffer:
        """Zeros with the type, the coordinates and the nesting of dimensions of `src`."""
        return wrap_buffer(zeroed_like(borrow(src)), name)

    @staticmethod
    def make_bounds_query(type: Type, sizes: Sequence[int], name: str = "") -> Buffer:
        """A shape with no memory. A call given one computes nothing, and fills in what it needs."""
        region = [(0, extent) for extent in int32s(sizes)]
        return wrap_buffer(shape_only(type_index(type), region), name)

    def _memory(self) -> Strided:
        strided = self._strided
        if strided is None:
            raise halide_error("the Buffer is undefined", "make it from an array, or give it sizes")
        return strided

    def _replace(self, strided: Strided) -> None:
        following = [image for image in self._bound if image.holds(self._strided)]
        self._strided, self._embedded = strided, None
        for image in following:
            image.set(strided if strided.has_memory() else None)

    def _dims(self) -> list[Dim]:
        return dims_of(self._memory())

    def _region(self) -> list[tuple[int, int]]:
        return [(least, extent) for least, extent, _ in self._memory().dims()]

    def _image(self) -> _native.Image:
        """What stands for this buffer in an algorithm."""
        if self._embedded is None:
            self._embedded = _native.Image.embed(self.name(), self._memory())
        return self._embedded

    def defined(self) -> bool:
        """False for `Buffer()`."""
        return self._strided is not None

    def same_as(self, other: Buffer) -> bool:
        """Whether both are the same object."""
        return self is other

    def name(self) -> str:
        """The name that errors use."""
        self._name = self._name or fresh_name("b")
        return self._name

    def set_name(self, name: str) -> None:
        """Sets the name that errors use."""
        self._name = expect(name, str)

    def type(self) -> Type:
        """The type of the elements."""
        return TYPES[self._memory().type_index()]

    def dimensions(self) -> int:
        """The rank."""
        return len(self._memory().dims())

    def dim(self, dimension: int) -> BufferDimension:
        """One dimension."""
        return BufferDimension(self._dims()[self._axis(dimension)])

    def _axis(self, dimension: int) -> int:
        return index_below(dimension, self.dimensions(), "the buffer", "dimension")

    def _extent(self, dimension: int) -> int:
        dims = self._memory().dims()
        return dims[dimension][1] if dimension < len(dims) else 1

    def width(self) -> int:
        """The extent of dimension 0, or 1 if there is none."""
        return self._extent(0)

    def height(self) -> int:
        """The extent of dimension 1, or 1 if there is none."""
        return self._extent(1)

    def channels(self) -> int:
        """The extent of dimension 2, or 1 if there is none."""
        return self._extent(2)

    def left(self) -> int:
        """The least coordinate of dimension 0."""
        return self.dim(0).min()

    def right(self) -> int:
        """The greatest coordinate of dimension 0."""
        return self.dim(0).max()

    def top(self) -> int:
        """The least coordinate of dimension 1."""
        return self.dim(1).min()

    def bottom(self) -> int:
        """The greatest coordinate of dimension 1."""
        return self.dim(1).max()

    def number_of_elements(self) -> int:
        """The product of the extents."""
        return math.prod(dim.extent for dim in self._dims())

    def size_in_bytes(self) -> int:
        """The memory that the elements span, with any gaps between them."""
        span = 1 + sum((dim.extent - 1) * abs(dim.stride) for dim in self._dims())
        return span * self.type().bytes() if self.number_of_elements() else 0

    def contains(self, coords: Sequence[int]) -> bool:
        """Whether these coordinates of the first dimensions are within the buffer."""
        pairs = zip(coords, self._leading(coords), strict=True)
        return all(dim.min <= at < dim.min + dim.extent for at, dim in pairs)

    def _leading(self, values: Sequence[object]) -> list[Dim]:
        dims = self._dims()
        if len(values) > len(dims):
            raise value_error(f"got {len(values)} values for {len(dims)} dimensions")
        return dims[: len(values)]

    def __getitem__(self, index: Any) -> Any:
        """The element at integer coordinates, or else an `Expr` that reads this buffer."""
        point = index if isinstance(index, tuple | list) else (index,)
        if all(map(is_integer, point)):
            return self._memory().get(point)
        expr: Expr = wrap(self._image().at(to_coordinates(point)))
        return expr

    def __setitem__(self, index: Any, value: Any) -> None:
        self._memory().set(index if isinstance(index, tuple | list) else (index,), value)
        self._host_dirty = True

    def fill(self, value: Any) -> None:
        """Sets every element."""
        self._memory().fill(value)
        self._host_dirty = True

    def all_equal(self, value: Any) -> bool:
        """Whether every element equals `value`."""
        return self._memory().all_equal(value)

    def for_each_element(self, f: Callable[[list[int]], object]) -> None:
        """Calls `f` with the coordinates of each element, dimension 0 changing fastest."""
        ranges = [range(least, least + extent) for least, extent in self._region()]
        for point in itertools.product(*ranges[::-1]):
            f(list(point[::-1]))

    def copy(self) -> Buffer:
        """A dense copy with the same coordinates and the same nesting of dimensions."""
        copy = Buffer.make_with_shape_of(self)
        copy.copy_from(self)
        return copy

    def copy_from(self, source: Buffer) -> None:
        """Copies the elements that both have. The two must agree in type and rank."""
        self._memory().copy_from(borrow(source))
        self._host_dirty = True

    def allocate(self) -> None:
        """Gives the buffer new memory, full of zeros."""
        self._replace(zeroed_like(self._memory()))

    def deallocate(self) -> None:
        """Keeps only the shape. Whatever else shares the memory still has it."""
        self._replace(Strided.shape_only(self._memory().type_index(), self._memory().dims()))

    def _view(self, change: Callable[..., None], *args: Any, **keywords: Any) -> Buffer:
        view = wrap_buffer(self._memory())
        change(view, *args, **keywords)
        return view

    def _reshape(self, name: str, numbers: Sequence[int]) -> None:
        self._replace(self._memory().reshaped(name, int32s(numbers)))

    def crop(
        self, dimension: Any = None, min: Any = None, extent: Any = None, *, rect: Any = None
    ) -> None:
        """Keeps part of a dimension, or of the first ones given a `(min, extent)` for each."""
        if min is not None:
            self._reshape("crop", (self._axis(dimension), min, extent))
            return
        strided = self._memory()
        for index, bounds in enumerate(dimension if rect is None else rect):
            strided = strided.reshaped("crop", int32s((index, *bounds)))
        self._replace(strided)

    def slice(self, dimension: int, pos: int | None = None) -> None:
        """Removes a dimension, keeping the elements at `pos`, or else at its least coordinate."""
        least = self.dim(dimension).min()
        self._reshape("slice", (dimension, least if pos is None else pos))

    def embed(self, dimension: int, pos: int = 0) -> None:
        """Inserts a dimension whose only coordinate is `pos`."""
        last = self.dimensions()
        index_below(dimension, last + 1, "the result", "dimension")
        # Added outermost and then moved, it gets the stride that leaves the nesting unchanged.
        grown = self._memory().reshaped("embed", (last, int32(pos)))
        self._replace(grown.reshaped("permute", [*range(dimension), last, *range(dimension, last)]))

    def add_dimension(self) -> None:
        """Adds a last dimension whose only coordinate is 0."""
        self.embed(self.dimensions())

    def set_min(self, mins: Sequence[int]) -> None:
        """Moves the first dimensions so that they start at these coordinates."""
        rest = self._dims()[len(self._leading(mins)) :]
        self._reshape("with_mins", [*mins, *(dim.min for dim in rest)])

    def translate(self, dimension: Any = None, dx: Any = None, *, delta: Any = None) -> None:
        """Adds `dx` to a dimension's coordinates, or an offset from a list to the first ones'."""
        if dx is not None:
            delta = [0] * self._axis(dimension) + [dx]
        offsets = int32s(dimension if delta is None else delta)
        pairs = zip(self._leading(offsets), offsets, strict=True)
        self.set_min([dim.min + offset for dim, offset in pairs])

    def transpose(self, d1: Any = None, d2: Any = None, *, order: Any = None) -> None:
        """Swaps two dimensions or, given a list, moves each dimension `d` to `order[d]`."""
        places = list(range(self.dimensions()))
        if d2 is not None:
            places[self._axis(d1)], places[self._axis(d2)] = d2, d1
        else:
            order = int32s(d1 if order is None else order)
            if sorted(order) != places:
                raise halide_error(f"the order {order} must list each of the dimensions once")
            places.sort(key=order.__getitem__)
        self._reshape("permute", places)

    def cropped(self, *args: Any, **keywords: Any) -> Buffer:
        """As `crop`, as a new buffer over the same memory."""
        return self._view(Buffer.crop, *args, **keywords)

    def sliced(self, dimension: int, pos: int | None = None) -> Buffer:
        """As `slice`, as a new buffer over the same memory."""
        return self._view(Buffer.slice, dimension, pos)

    def embedded(self, dimension: int, pos: int = 0) -> Buffer:
        """As `embed`, as a new buffer over the same memory."""
        return self._view(Buffer.embed, dimension, pos)

    def translated(self, *args: Any, **keywords: Any) -> Buffer:
        """As `translate`, as a new buffer over the same memory."""
        return self._view(Buffer.translate, *args, **keywords)

    def transposed(self, *args: Any, **keywords: Any) -> Buffer:
        """As `transpose`, as a new buffer over the same memory."""
        return self._view(Buffer.transpose, *args, **keywords)

    def reverse_axes(self) -> Buffer:
        """A new buffer over the same memory, with the dimensions in the opposite order."""
        return wrap_buffer(with_axes_reversed(self._memory()))

    def host_dirty(self) -> bool:
        """Whether the elements have been set from Python. Nothing depends on this flag."""
        return self._host_dirty

    def set_host_dirty(self, dirty: bool = True) -> None:
        """Sets the flag that `host_dirty` reads."""
        self._host_dirty = bool(dirty)

    def device_dirty(self) -> bool:
        """False: reading the elements always brings the newest ones back."""
        return False

    def has_device_allocation(self) -> bool:
        """Whether a GPU has the newest elements."""
        return self._memory().device() is not None

    def copy_to_host(self) -> int:
        """Brings the elements back from a GPU now, as reading them would. Returns 0."""
        self._memory().copy_to_host()
        return 0

    def copy_to_device(self, device_api: Any = DeviceAPI.Default_GPU, target: Any = None) -> int:
        """Sends the elements to a `Target`'s GPU now, as a call would. Returns 0."""
        if isinstance(device_api, Target):
            device_api, target = DeviceAPI.Default_GPU, device_api
        self._memory().copy_to_device(backend_name(device_api, target))
        return 0

    def device_sync(self) -> int:
        """Waits for the GPU that has the elements. Returns 0."""
        self._memory().wait()
        return 0

    def device_free(self) -> int:
        """Returns 0. A GPU's copy is freed with the buffer."""
        return 0

    def device_deallocate(self) -> None:
        """As `device_free`."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """NumPy asks only when it was refused the memory, as when that is shared on CUDA."""
        import numpy

        return numpy.asarray(memoryview(self if copy is False else self.copy()), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self._memory())

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = dl_device or self.__dlpack_device__()
        memory = (self.copy() if copy else self)._memory()
        return _dlpack.export(memory, device, stream, max_version)

    def __repr__(self) -> str:
        if not self.defined():
            return "<undefined oxyhalide.Buffer>"
        shape = ",".join(f"[{dim.min},{dim.extent},{dim.stride}]" for dim in self._dims())
        return f"<oxyhalide.Buffer of type {self.type()} shape:[{shape}]>"
