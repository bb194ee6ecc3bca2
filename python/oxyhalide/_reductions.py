"""Reductions written inside an expression."""

from typing import Any

from . import _native
from ._convert import expect
from ._expr import Expr, to_node, wrap_all
from ._var import RDom


def _reduce(kind: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Expr, ...]:
    def over(rdom: RDom | None, expr: Any, name: str = kind) -> tuple[Expr, ...]:
        domain = None if rdom is None else expect(rdom, RDom)._handle()
        return wrap_all(_native.Func(name, [], None).reduce(kind, domain, to_node(expr)))

    operands = [arg for arg in args if not isinstance(arg, str)]
    names_domain = "rdom" in keywords or len(operands) + ("expr" in keywords) > 1
    return over(*args, **keywords) if names_domain else over(None, *args, **keywords)


def sum(*args: Any, **keywords: Any) -> Expr:
    """`sum([rdom,] expr, name="sum")`: the sum over a reduction domain, in the type of `expr`."""
    return _reduce("sum", args, keywords)[0]


def product(*args: Any, **keywords: Any) -> Expr:
    """`product([rdom,] expr, name="product")`: the product over a reduction domain."""
    return _reduce("product", args, keywords)[0]


def minimum(*args: Any, **keywords: Any) -> Expr:
    """`minimum([rdom,] expr, name="minimum")`: the least value over a reduction domain."""
    return _reduce("minimum", args, keywords)[0]


def maximum(*args: Any, **keywords: Any) -> Expr:
    """`maximum([rdom,] expr, name="maximum")`: the greatest value over a reduction domain."""
    return _reduce("maximum", args, keywords)[0]


def argmin(*args: Any, **keywords: Any) -> tuple[Expr, ...]:
    """`argmin([rdom,] expr, name="argmin")`: where the first least value is, then that value."""
    return _reduce("argmin", args, keywords)


def argmax(*args: Any, **keywords: Any) -> tuple[Expr, ...]:
    """`argmax([rdom,] expr, name="argmax")`: where the first greatest value is, then that value."""
    return _reduce("argmax", args, keywords)
