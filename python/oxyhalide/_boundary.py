"""The functions of `BoundaryConditions`."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from . import _native
from ._buffer import Buffer
from ._errors import wrong_kind
from ._expr import RangeLike, to_node, to_nodes, to_range
from ._func import Func, to_source, wrap_func
from ._param import ImageParam

_Source: TypeAlias = Func | ImageParam | Buffer
_Bounds: TypeAlias = Iterable[RangeLike] | None


def _extend(kind: str, f: _Source, bounds: _Bounds, exterior: tuple[Any, ...] = ()) -> Func:
    source = to_source(f)
    if bounds is None:
        if isinstance(f, Func):
            raise wrong_kind(bounds, "bounds, which a Func does not have by itself")
        bounds = f._region()
    region = [
        (to_node(dim.min), to_node(dim.extent))
        if dim.min.defined() or dim.extent.defined()
        else None
        for dim in map(to_range, bounds)
    ]
    return wrap_func(_native.Func.bounded(kind, source, region, to_nodes(exterior)))


def constant_exterior(f: _Source, exterior: Any, bounds: _Bounds = None) -> Func:
    """`kkk|abc|kkk`. For a tuple, `exterior` is one too."""
    values = exterior if isinstance(exterior, tuple) else (exterior,)
    return _extend("constant_exterior", f, bounds, values)


def repeat_edge(f: _Source, bounds: _Bounds = None) -> Func:
    """`aaa|abc|ccc`."""
    return _extend("repeat_edge", f, bounds)


def repeat_image(f: _Source, bounds: _Bounds = None) -> Func:
    """`abc|abc|abc`."""
    return _extend("repeat_image", f, bounds)


def mirror_image(f: _Source, bounds: _Bounds = None) -> Func:
    """`cba|abc|cba`."""
    return _extend("mirror_image", f, bounds)


def mirror_interior(f: _Source, bounds: _Bounds = None) -> Func:
    """`bcb|abc|bab`."""
    return _extend("mirror_interior", f, bounds)
