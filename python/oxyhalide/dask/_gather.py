"""The tasks that bring each chunk of the output its piece of one input.

A task takes a block of the input itself only if it needs most of it. Smaller parts, such as halos,
are first copied out where the block is. So a block is neither kept for its neighbours nor sent to
them.
"""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import Task, TaskRef

from ._arguments import Source
from ._boxes import Box, Index, edges_of, shape_of, size_of, slices_of


class Part(NamedTuple):
    """What a piece takes from one block, in the coordinates of each."""

    block: Index
    in_block: Box
    in_piece: Box


def cut(block: Any, boxes: Sequence[Box]) -> tuple[Any, ...]:
    """Copies, since a view would keep the block alive."""
    return tuple(np.asarray(block)[slices_of(box)].copy() for box in boxes)


def join(
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    layout: Sequence[tuple[Box, Box | int]],
    *sources: Any,
) -> Any:
    """Each source is a block with a box to take from it, or the result of `cut` with an index."""
    parts = [
        source[pick] if isinstance(pick, int) else np.asarray(source)[slices_of(pick)]
        for source, (_, pick) in zip(sources, layout, strict=True)
    ]
    if len(parts) == 1:
        return np.asarray(parts[0], dtype)
    piece = np.empty(shape, dtype)
    for part, (place, _) in zip(parts, layout, strict=True):
        piece[slices_of(place)] = part
    return piece


class Gatherer:
    def __init__(self, source: Source, boxes: Sequence[Box], token: str, memory: int) -> None:
        """`boxes` has what each task needs, and `memory` is what one worker has."""
        self.tasks: dict[Any, Any] = {}
        self._source, self._token, self._uses = source, token, Counter(boxes)
        self._spans = functools.cache(self._find_spans)
        axes = zip(source.array.chunks, source.box, strict=True)
        self._edges = [edges_of(sizes, start) for sizes, (start, _) in axes]
        self._parts = {box: self._find_parts(box) for box in self._uses}
        # For each small part, the task that cuts it and its place in the result.
        self._cuts: dict[tuple[Index, Box], tuple[TaskRef, int]] = {}
        self._shared: dict[Box, TaskRef] = {}

        small: defaultdict[Index, dict[Box, None]] = defaultdict(dict)
        takers: Counter[Index] = Counter()
        for box, parts in self._parts.items():
            for block, in_block, _ in parts:
                if self._is_small(block, size_of(in_block)):
                    small[block][in_block] = None
                else:
                    takers[block] += self._uses[box]
        for block, cuts in small.items():
            self._add_cuts(block, list(cuts))
        # A block would wait for its neighbours' halos, as would a whole row of others. Reading it
        # from its store a second time, when they are ready, keeps only halos in memory.
        self._reads = _reads_from_store(source.array) if source.array.nbytes > memory else {}
        self._read_again = {block for block in small if takers[block] == 1 and self._reads}

    def _find_spans(self, axis: int, start: int, stop: int) -> list[tuple[Any, ...]]:
        edges, spans = self._edges[axis], []
        for block in range(bisect.bisect(edges, start) - 1, bisect.bisect_left(edges, stop)):
            edge = edges[block]
            low, high = max(start, edge), min(stop, edges[block + 1])
            if low < high:
                spans.append((block, (low - edge, high - edge), (low - start, high - start)))
        return spans

    def _find_parts(self, box: Box) -> list[Part]:
        if not box:
            return [Part((), (), ())]
        spans = (
            [self._spans(axis, *ends) for axis, ends in enumerate(box)] if size_of(box) else [[]]
        )
        return [Part(*zip(*each, strict=True)) for each in itertools.product(*spans)]

    def _is_small(self, block: Index, size: int) -> bool:
        sizes = (edges[at + 1] - edges[at] for edges, at in zip(self._edges, block, strict=True))
        return 2 * size <= math.prod(sizes)

    def _add(self, kind: str, function: Any, *args: Any) -> TaskRef:
        key = (f"{kind}-{self._token}", len(self.tasks))
        self.tasks[key] = Task(key, function, *args)
        return TaskRef(key)

    def _add_cuts(self, block: Index, boxes: list[Box]) -> None:
        """One task cuts all of a block's halos, since tasks cost more than sending a few extra."""
        are_halos = self._is_small(block, sum(map(size_of, boxes)))
        for group in [boxes] if are_halos else [[box] for box in boxes]:
            task = self._add("halos", cut, TaskRef((self._source.array.name, *block)), group)
            self._cuts.update({(block, box): (task, at) for at, box in enumerate(group)})

    def _take(self, part: Part) -> tuple[Any, Box | int]:
        if found := self._cuts.get((part.block, part.in_block)):
            return found
        key = (self._source.array.name, *part.block)
        return self._reads[key] if part.block in self._read_again else TaskRef(key), part.in_block

    def piece(self, box: Box) -> Any:
        """The argument of a task that stands for the input over one of the boxes."""
        if box in self._shared:
            return self._shared[box]
        parts = self._parts[box]
        taken = list(map(self._take, parts))
        layout = [(part.in_piece, pick) for part, (_, pick) in zip(parts, taken, strict=True)]
        args = (shape_of(box), self._source.dtype, layout, *(source for source, _ in taken))
        if self._uses[box] == 1 or len(parts) <= 1:
            return Task(None, join, *args)
        return self._shared.setdefault(box, self._add("joined", join, *args))


def _reads_from_store(array: Any) -> dict[Any, Any]:
    """The tasks of an array that comes straight from `from_array` or `from_zarr`, or else none."""
    graph = array.__dask_graph__()
    is_stored = graph.dependencies.get(array.name) == {f"original-{array.name}"}
    return dict(graph.layers[array.name]) if is_stored else {}
