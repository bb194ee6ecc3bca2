"""Gradients of Python functions, whose arguments may be nested lists, tuples and dicts."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ._core import Array, _differentiate


def map_leaves(change: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: map_leaves(change, branch) for key, branch in tree.items()}
    if isinstance(tree, list | tuple):
        # A named tuple is made from an iterable by `_make`.
        return getattr(tree, "_make", type(tree))(map_leaves(change, branch) for branch in tree)
    return change(tree)


def with_leaves(tree: Any, leaves: list[Array]) -> Any:
    remaining = iter(leaves)
    return map_leaves(lambda _: next(remaining), tree)


def value_and_grad(
    function: Callable[..., Array], /, argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Array, Any]]:
    """As `grad`, but the new function returns a pair: the value and the gradient."""

    @functools.wraps(function)
    def differentiated(*arguments: Any, **keywords: Any) -> tuple[Array, Any]:
        positions = [argnums] if isinstance(argnums, int) else argnums
        if not all(-len(arguments) <= position < len(arguments) for position in positions):
            raise TypeError(f"argnums is {argnums}, but there are {len(arguments)} arguments")
        if len({position % len(arguments) for position in positions}) < len(positions):
            raise ValueError(f"argnums {argnums} names an argument twice")
        chosen = tuple(arguments[position] for position in positions)

        def of_leaves(leaves: list[Array]) -> Array:
            traced = list(arguments)
            for position, tree in zip(positions, with_leaves(chosen, leaves), strict=True):
                traced[position] = tree
            return function(*traced, **keywords)

        leaves: list[Array] = []
        map_leaves(leaves.append, chosen)
        value, gradients = _differentiate(of_leaves, leaves)
        trees = with_leaves(chosen, gradients)
        return value, trees[0] if isinstance(argnums, int) else trees

    return differentiated


def grad(function: Callable[..., Array], /, argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Turns a function that returns one float into one that returns its gradient.

    `argnums` is the position of the argument to differentiate by, or several positions. Such an
    argument is an array of floats, or lists, tuples and dicts of them; its gradient has that form.
    """
    both = value_and_grad(function, argnums)

    @functools.wraps(function)
    def gradient(*arguments: Any, **keywords: Any) -> Any:
        return both(*arguments, **keywords)[1]

    return gradient
