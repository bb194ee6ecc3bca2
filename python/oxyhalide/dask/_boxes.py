"""Boxes of coordinates, with their axes in NumPy's order."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

# The start and stop along each axis.
Box: TypeAlias = tuple[tuple[int, int], ...]
Chunks: TypeAlias = tuple[tuple[int, ...], ...]
Index: TypeAlias = tuple[int, ...]


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(stop - start for start, stop in box)


def size_of(box: Box) -> int:
    return math.prod(shape_of(box))


def slices_of(box: Box) -> tuple[Any, ...]:
    """The ellipsis keeps an array of no axes an array."""
    return (*itertools.starmap(slice, box), ...)


def to_region(box: Box) -> list[tuple[int, int]]:
    return [(start, stop - start) for start, stop in reversed(box)]


def from_region(region: Sequence[tuple[int, int]]) -> Box:
    return tuple((least, least + extent) for least, extent in reversed(region))


def edges_of(sizes: Sequence[int], start: int = 0) -> list[int]:
    return list(itertools.accumulate(sizes, initial=start))


def boxes_of(chunks: Chunks) -> dict[Index, Box]:
    indices = itertools.product(*(range(len(sizes)) for sizes in chunks))
    boxes = itertools.product(*(itertools.pairwise(edges_of(sizes)) for sizes in chunks))
    return dict(zip(indices, boxes, strict=True))
