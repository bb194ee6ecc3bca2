"""Makes a Python function of each element-wise operation in the extension's tables."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from ._core import Array, _binary, _operation_names, _unary

UNARY, BINARY = _operation_names()

Function = TypeVar("Function", bound=Callable[..., Any])


class Unary(Protocol):
    def __call__(self, x: Array, /) -> Array: ...


class Binary(Protocol):
    def __call__(self, x1: Array | complex, x2: Array | complex, /) -> Array: ...


def named(function: Function, name: str, doc: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "oxyhalide.nd", doc
    return function


def unary(name: str, doc: str) -> Unary:
    position = UNARY.index(name)

    def function(x: Array, /) -> Array:
        return _unary(position, x)

    return named(function, name, doc)


def binary(name: str, doc: str) -> Binary:
    position = BINARY.index(name)

    def function(x1: Array | complex, x2: Array | complex, /) -> Array:
        return _binary(position, x1, x2)

    return named(function, name, doc)
