"""What `f[x, y]` gives: values to compute with, or the left side of a compound assignment."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from . import _native
from ._convert import index_below
from ._errors import halide_error
from ._expr import ExprLike, Operand, is_number, to_node
from ._native import Node


def _or_first_update(symbol: str, compute: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def method(self: FuncRef, other: ExprLike) -> Any:
        if (
            self._nodes
            or self._func.is_defined()
            or not (isinstance(other, Operand) or is_number(other))
        ):
            return compute(self, other)
        return FirstUpdate(self, symbol, to_node(other))

    return method


class FuncRef(Operand):
    """A function at some coordinates. If it has a tuple there, index or unpack this."""

    __slots__ = ("_func", "_args", "_nodes")

    def __init__(self, func: _native.Func, args: list[Node]) -> None:
        self._func, self._args = func, args
        self._nodes = func.at(args) if func.is_defined() else None

    def _values(self) -> list[Node]:
        return self._nodes or self._func.at(self._args)

    def _to_node(self) -> Node:
        values = self._values()
        if len(values) > 1:
            raise halide_error(
                f"`{self._func.name()}` has {len(values)} values at each point",
                "choose one, as in `f[x][0]`",
            )
        return values[0]

    def size(self) -> int:
        """The number of values."""
        return len(self._values())

    def __len__(self) -> int:
        return len(self._values())

    def __getitem__(self, index: int) -> FuncTupleElementRef:
        values = self._values()
        index_below(index, len(values), f"`{self._func.name()}`", "tuple element")
        return FuncTupleElementRef(values[index], operator.index(index))

    def __iter__(self) -> Iterator[FuncTupleElementRef]:
        return (FuncTupleElementRef(node, index) for index, node in enumerate(self._values()))

    def __repr__(self) -> str:
        return f"<oxyhalide.FuncRef {self._func.name()}[{', '.join(map(str, self._args))}]>"

    __add__ = _or_first_update("+", Operand.__add__)
    __sub__ = _or_first_update("-", Operand.__sub__)
    __mul__ = _or_first_update("*", Operand.__mul__)
    __truediv__ = _or_first_update("/", Operand.__truediv__)


class FuncTupleElementRef(Operand):
    """One element of a function's tuple at some coordinates."""

    __slots__ = ("_node", "_index")

    def __init__(self, node: Node, index: int) -> None:
        self._node, self._index = node, index

    def _to_node(self) -> Node:
        return self._node

    def index(self) -> int:
        """Which element this is."""
        return self._index


class FirstUpdate:
    """`f[x] + value` while `f` has no definition, which can only be assigned to `f[x]`."""

    __slots__ = ("_target", "_symbol", "_value")

    def __init__(self, target: FuncRef, symbol: str, value: Node) -> None:
        self._target, self._symbol, self._value = target, symbol, value

    def assign(self, func: _native.Func, args: list[Node]) -> None:
        target = self._target
        is_same_point = len(args) == len(target._args) and all(
            map(Node.same_as, args, target._args)
        )
        if func != target._func or not is_same_point:
            raise halide_error(
                f"`{target._func.name()}` is used before it is defined",
                f"define it first, or update it at the same point with `{self._symbol}=`",
            )
        func.assign(self._symbol, args, [self._value])
