"""Reverse-mode differentiation."""

from __future__ import annotations

from collections.abc import Iterable

from . import _native
from ._buffer import Buffer
from ._convert import expect
from ._errors import wrong_kind
from ._expr import RangeLike, to_region
from ._func import Func, to_source, wrap_func
from ._param import ImageParam, Param


class Derivative:
    """What `propagate_adjoints` found. Indexing it gives the derivative as a `Func`.

    The index is a `Func`, an `ImageParam`, a `Buffer` or a `Param`. `d[f]` is by the values of the
    pure definition of `f`, and `d[f, i]` by those that its update `i` leaves.
    """

    def __init__(self, handle: _native.Derivative) -> None:
        self._handle = expect(handle, _native.Derivative)

    def __getitem__(self, by: Func | ImageParam | Buffer | Param | tuple[Func, int]) -> Func:
        if isinstance(by, Param):
            return wrap_func(self._handle.of(by._handle))
        if isinstance(by, ImageParam | Buffer):
            return wrap_func(self._handle.of(by._image()))
        func, update = by if isinstance(by, tuple) else (by, -1)
        stage = expect(func, Func) if update == -1 else expect(func, Func).update(update)
        return wrap_func(self._handle.of(stage._stage()))


def propagate_adjoints(
    output: Func,
    adjoint: Func | ImageParam | Buffer | None = None,
    output_bounds: Iterable[RangeLike] | None = None,
) -> Derivative:
    """The derivatives of the sum of `output * adjoint` over `output_bounds`.

    An array's own bounds are the default. With no `adjoint`, `output` is a loss of no dimensions.
    """
    if output_bounds is None:
        if isinstance(adjoint, Func):
            raise wrong_kind(output_bounds, "bounds, which a Func does not have by itself")
        output_bounds = [] if adjoint is None else adjoint._region()
    source = None if adjoint is None else to_source(adjoint)
    return Derivative(
        _native.Derivative(expect(output, Func)._handle, source, to_region(output_bounds))
    )
