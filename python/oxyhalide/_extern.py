"""Extern stages: C functions in this process that take Halide's `halide_buffer_t`."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, TypeAlias

from . import _native
from ._buffer import shape_only
from ._convert import int32s
from ._errors import halide_error
from ._layout import dims_of
from ._type import TYPES, Type

Dims: TypeAlias = Sequence[tuple[int, int, int]]
Description: TypeAlias = tuple[int, int, Dims]


class _RawBuffer(ctypes.Structure):
    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("dimensions", ctypes.c_int32),
        # The min, extent, stride and flags of each dimension.
        ("dim", ctypes.POINTER(ctypes.c_int32 * 4)),
        ("padding", ctypes.c_void_p),
    )


def _raw_buffer(address: int, type: int, dims: Dims) -> _RawBuffer:
    dimension = ctypes.c_int32 * 4
    shape = (dimension * len(dims))(*(dimension(*int32s(dim), 0) for dim in dims))
    element = TYPES[type]
    return _RawBuffer(0, None, address, 0, element.code(), element.bits(), 1, len(dims), shape)


def _c_type(type: Type) -> Any:
    if type.is_float():
        if type.bits() == 16:
            raise halide_error(f"C has no {type} to pass to an extern stage", "cast it to float32")
        return ctypes.c_float if type.bits() == 32 else ctypes.c_double
    return getattr(ctypes, f"c_{'int' if type.is_int() else 'uint'}{8 * type.bytes()}")


class CFunction:
    """Calls a symbol, which is looked up only then, so its library may be loaded late."""

    def __init__(
        self, name: str, arguments: Sequence[_native.Node | _native.Func | _native.Image]
    ) -> None:
        self._name = name
        self._layout: list[Any] = []  # A C type for each scalar, and `None` for each buffer.
        self._shapes: list[tuple[int, int]] = []  # The type and rank of each input buffer.
        self._first_buffers: list[int] = []
        self.output_types: list[int] = []
        for argument in arguments:
            if isinstance(argument, _native.Node):
                self._layout.append(_c_type(TYPES[argument.type_index()]))
                continue
            is_func = isinstance(argument, _native.Func)
            types = argument.type_indices() if is_func else [argument.type_index()]  # type: ignore[union-attr]
            self._first_buffers.append(len(self._shapes))
            self._shapes += [(type, argument.rank()) for type in types]
            self._layout += [None] * len(types)

    def compute(
        self, scalars: Sequence[Any], inputs: Sequence[Description], outputs: Sequence[Description]
    ) -> list[_RawBuffer]:
        function = getattr(ctypes.CDLL(None), self._name, None)
        if function is None:
            raise LookupError(
                f"no loaded library has the symbol `{self._name}`\n"
                "help: load it with `ctypes.CDLL(path, ctypes.RTLD_GLOBAL)`"
            )
        buffers = [_raw_buffer(*description) for description in (*inputs, *outputs)]
        values, pointers = iter(scalars), map(ctypes.byref, buffers)
        args = [next(pointers) if kind is None else kind(next(values)) for kind in self._layout]
        if status := function(*args, *pointers):
            raise RuntimeError(f"`{self._name}` returned {status}")
        return buffers

    def needs(self, position: int, dim: int, field: int, args: Sequence[Any]) -> int:
        """Asks the function, by passing it buffers that have no memory."""
        count = len(self._layout) - len(self._shapes)
        region = list(zip(args[count::2], args[count + 1 :: 2], strict=True))
        inputs = [(0, type, [(0, 0, 0)] * rank) for type, rank in self._shapes]
        outputs = [(0, type, dims_of(shape_only(type, region))) for type in self.output_types]
        answers = self.compute(args[:count], inputs, outputs)
        return int(answers[self._first_buffers[position]].dim[dim][field])
