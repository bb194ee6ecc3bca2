"""The shapes and storage orders of a buffer's memory."""

from typing import NamedTuple

from ._errors import halide_error
from ._native import Strided


class Dim(NamedTuple):
    min: int
    extent: int
    stride: int


def dims_of(strided: Strided) -> list[Dim]:
    return [Dim(*dim) for dim in strided.dims()]


def with_axes_reversed(strided: Strided) -> Strided:
    return strided.reshaped("permute", range(len(strided.dims()))[::-1])


def zeroed(type: int, extents: list[int], order: list[int]) -> Strided:
    """`order` lists the dimensions from the innermost."""
    if sorted(order) != list(range(len(extents))):
        raise halide_error(f"the storage order {order} must list each of the dimensions once")
    dense = Strided.zeroed(type, [extents[dim] for dim in order])
    return dense.reshaped("permute", [order.index(dim) for dim in range(len(order))])


def zeroed_like(model: Strided) -> Strided:
    """Dense, with the same coordinates and the same nesting of dimensions."""
    dims = dims_of(model)
    order = sorted(range(len(dims)), key=lambda index: abs(dims[index].stride))
    dense = zeroed(model.type_index(), [dim.extent for dim in dims], order)
    return dense.reshaped("with_mins", [dim.min for dim in dims])
