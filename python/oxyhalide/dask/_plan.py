"""Chooses the chunks to compute, and refuses what cannot fit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from dask.utils import format_bytes

from .._errors import halide_error, warn
from .._target import get_jit_target_from_environment
from .._target_names import TargetFeature
from ._arguments import Source, to_dtype
from ._boxes import Box, Chunks, from_region, shape_of, size_of, to_region
from ._job import Job
from ._resources import Room

# A Dask worker pauses at this share of its memory limit.
_USABLE = 0.8
# An axis is computed in one piece if every chunk along it would repeat this share of the work,
_NOTABLE_SHARE = 0.01
# and if all of them together would add this share.
_NOTABLE_WASTE = 0.25
_NEARLY_ALL = 0.9


class Peak(NamedTuple):
    """The memory of one task, and the box that it needs of each input."""

    bytes: float
    reads: Sequence[Box]


class Planner:
    def __init__(self, job: Job, sources: Sequence[Source], room: Room) -> None:
        self.job, self.sources, self.room = job, sources, room
        # The evaluator infers no bounds.
        target = get_jit_target_from_environment().without_feature(TargetFeature.Evaluator)
        self._kernel = job.compiled(target)
        self.dtypes = [to_dtype(ty) for ty in self._kernel.output_types()]
        self._shape = shape_of(job.output)
        self._all_reads = self.needed([job.output])[0]
        for source, read in zip(sources, self._all_reads, strict=True):
            _refuse_outside(source, read)

    def needed(self, boxes: Sequence[Box]) -> list[tuple[Box, ...]]:
        """For each box of the output, the box that it needs of each input."""
        needed = self._kernel.needed(list(map(to_region, boxes)))
        return [tuple(map(from_region, regions)) for regions in needed]

    def _box(self, shape: Sequence[int], place: float = 0.5) -> Box:
        """A box of this shape in the output, from its first corner at 0 to its last at 1."""
        sizes = [(min(size, whole), whole) for size, whole in zip(shape, self._shape, strict=True)]
        return tuple((start := int((whole - size) * place), start + size) for size, whole in sizes)

    def _slabs(self) -> list[Box]:
        """For each axis, the middle of the output at one coordinate of that axis."""
        shape = self._shape
        return [self._box((*shape[:axis], 1, *shape[axis + 1 :])) for axis in range(len(shape))]

    def chunks_like_inputs(self, default: Chunks | None) -> tuple[Any, ...]:
        """Each axis is cut like the input's axis that it moves along, but into no larger chunks."""
        if not all(self._shape):
            return default or (-1,) * len(self._shape)
        defaults = default or ("auto",) * len(self._shape)
        return tuple(map(self._chunks_along, self._shape, self.needed(self._slabs()), defaults))

    def _chunks_along(self, length: int, slab_reads: Sequence[Box], chunks: Any) -> Any:
        for source, few, many in zip(self.sources, slab_reads, self._all_reads, strict=True):
            axes = zip(source.array.chunks, shape_of(few), shape_of(many), strict=True)
            for sizes, for_slab, for_all in axes:
                if for_slab < for_all and len(sizes) > 1:
                    scaled = max(1, round(max(sizes) * min(1, length / for_all)))
                    return sizes if sum(sizes) == length else scaled
                if for_slab < for_all:
                    chunks = sizes if sum(sizes) == length else "auto"
        return chunks

    def chunks_to_compute(self, wanted: Chunks) -> Chunks:
        """Joins the chunks that would repeat each other's work, as far as memory allows."""
        boxes = [self.job.output, *self._slabs()]
        whole, *slabs = (points for points, _ in self._kernel.estimate(list(map(to_region, boxes))))
        chunks, total = wanted, sum(whole)
        for axis, slab in enumerate(slabs):
            repeated = sum(
                few for few, many in zip(slab, whole, strict=True) if few >= _NEARLY_ALL * many
            )
            waste = repeated * (len(wanted[axis]) - 1)
            if repeated > _NOTABLE_SHARE * total and waste > _NOTABLE_WASTE * total:
                joined = (*chunks[:axis], (self._shape[axis],), *chunks[axis + 1 :])
                if self._peak(joined).bytes <= _USABLE * self.room.bytes:
                    chunks = joined
        self._check_memory(chunks)
        return chunks

    def _peak(self, chunks: Chunks) -> Peak:
        boxes = [self._box(list(map(max, chunks)), place) for place in (0, 0.5, 1)]
        estimates = self._kernel.estimate(list(map(to_region, boxes)))
        return max(
            Peak(own + sum(map(_input_bytes, self.sources, reads)), reads)
            for (_, own), reads in zip(estimates, self.needed(boxes), strict=True)
        )

    def _check_memory(self, chunks: Chunks) -> None:
        peak, room = self._peak(chunks), self.room
        at_once = min(room.threads, math.prod(map(len, chunks)))
        if peak.bytes * at_once <= _USABLE * room.bytes:
            return
        cause, fix = self._whole_axes(peak.reads)
        size = f"a task takes about {format_bytes(int(peak.bytes))}"
        limit = f"{room.owner} is {format_bytes(room.bytes)}"
        if peak.bytes > _USABLE * room.bytes:
            cause = cause or f"a chunk has the shape {tuple(map(max, chunks))}"
            raise halide_error(f"{cause}, so {size}, but {limit}", fix)
        if cause:
            warn(f"{cause}, so {size}, and {at_once} may run at once, but {limit}\nhelp: {fix}")

    def _whole_axes(self, reads: Sequence[Box]) -> tuple[str, str]:
        """Names the largest input that one point needs across several chunks, and gives a fix."""
        point = [1] * len(self._shape)
        probes = self.needed([self._box(point, place) for place in (0, 0.5, 1)])
        inputs = zip(self.sources, reads, zip(*probes, strict=True), strict=True)
        for source, _, for_points in sorted(inputs, key=lambda each: -_input_bytes(*each[:2])):
            reach = map(max, zip(*map(shape_of, for_points), strict=True))
            sizes = enumerate(zip(reach, shape_of(source.box), strict=True))
            whole = [axis for axis, (read, given) in sizes if read >= _NEARLY_ALL * given]
            split = [str(axis) for axis in whole if source.array.numblocks[axis] > 1]
            if split:
                axes = f"axis {split[0]}" if len(split) == 1 else f"axes {' and '.join(split)}"
                fix = "use smaller chunks along the other axes"
                if len(whole) == source.array.ndim:
                    fix = (
                        "use pure variables in place of an RDom's where the order is free, or "
                        "compute what depends on all of it first, with Dask, and pass that in"
                    )
                return (
                    f"a chunk of the result needs the whole of {axes} of `{source.name}`",
                    f"{fix}; or limit how far the pipeline reads, or give it more memory",
                )
        return "", "use smaller chunks"


def _input_bytes(source: Source, read: Box) -> int:
    """The parts, and the array that they are joined in."""
    return 2 * size_of(read) * source.dtype.itemsize


def _refuse_outside(source: Source, read: Box) -> None:
    for axis, ((start, stop), (first, end)) in enumerate(zip(read, source.box, strict=True)):
        if size_of(read) and (start < first or stop > end):
            raise halide_error(
                f"`{source.name}` is needed over {start}:{stop} of axis {axis}, "
                f"but its array has {first}:{end}",
                "pass a smaller `shape`, or read it through one of the `BoundaryConditions`",
            )
