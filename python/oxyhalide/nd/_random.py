"""Seeded random draws."""

from collections.abc import Sequence
from itertools import zip_longest

from ._core import Array, DType, _Draws


def _covering(shape: int | Sequence[int], *parameters: object) -> int | Sequence[int]:
    """`shape`, grown until each element of the parameters gets a draw of its own."""
    for own in filter(None, (getattr(each, "shape", ()) for each in parameters)):
        given = tuple(shape) if isinstance(shape, Sequence) else (shape,)
        pairs = zip_longest(given[::-1], own[::-1], fillvalue=1)
        shape = [other if length == 1 else length for length, other in pairs][::-1]
    return shape


class Random:
    """A source of random arrays. A seed gives the same draws on any number of threads."""

    def __init__(self, seed: int) -> None:
        self._draws = _Draws(seed)

    def uniform(
        self,
        shape: int | Sequence[int] = (),
        *,
        low: Array | float = 0.0,
        high: Array | float = 1.0,
        dtype: DType | None = None,
        device: str | None = None,
    ) -> Array:
        """`low + (high - low) * u`, with `u` uniform from 0 up to but not including 1."""
        return self._draws.uniform(_covering(shape, low, high), dtype, device) * (high - low) + low

    def normal(
        self,
        shape: int | Sequence[int] = (),
        *,
        mean: Array | float = 0.0,
        std: Array | float = 1.0,
        dtype: DType | None = None,
        device: str | None = None,
    ) -> Array:
        """Normal draws with this mean and standard deviation."""
        return self._draws.normal(_covering(shape, mean, std), dtype, device) * std + mean

    def bernoulli(
        self, shape: int | Sequence[int] = (), *, p: float = 0.5, device: str | None = None
    ) -> Array:
        """Bools, each of which is true with probability `p`."""
        return self._draws.bernoulli(p, shape, device)
