"""From a pipeline and its arguments to Dask arrays."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from dask.tokenize import tokenize

from .._func import Func
from .._pipeline import Pipeline
from ._arguments import Arguments
from ._boxes import Chunks, boxes_of
from ._gather import Gatherer
from ._job import Job
from ._plan import Planner
from ._resources import room_for_tasks


def apply(
    func: Func | Pipeline,
    arguments: Mapping[Any, Any],
    shape: Sequence[int] | None = None,
    *,
    chunks: Any = None,
) -> Any:
    """A lazy Dask array of `func`, with the bits that one call on the whole arrays would give.

    `arguments` maps each `ImageParam` to an array, and each `Param` to a number. One that is left
    out has the value now `set` on it. As everywhere, `[x, y]` indexes a shape of `(height, width)`.

    `shape` is by default that of the first array. `chunks` is as for `dask.array.from_array`, and
    by default follows the inputs' chunks. If `func` has several values, a tuple is returned.

    Each chunk is given the region that it needs of each input, so no overlap is stated. Coordinates
    and boundary conditions are those of the whole arrays. Mistakes, and a need for more memory than
    a worker has, raise `HalideError` before anything is computed.
    """
    given = Arguments(func, arguments, shape)
    job = Job.of(given.saved, [source.box for source in given.sources], given.shape)
    planner = Planner(job, given.sources, room_for_tasks())
    if chunks is None:
        chunks = planner.chunks_like_inputs(given.default_chunks)
    wanted = normalize_chunks(chunks, given.shape, dtype=max(planner.dtypes, key=_size))
    arrays = _arrays(given, planner, planner.chunks_to_compute(wanted))
    arrays = [array.rechunk(wanted, method="tasks") for array in arrays]
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def _size(dtype: np.dtype[Any]) -> int:
    return dtype.itemsize


def _arrays(given: Arguments, planner: Planner, chunks: Chunks) -> list[Any]:
    job, inputs = planner.job, [source.array for source in given.sources]
    token = tokenize(job.token, [array.name for array in inputs], chunks)
    name, job_key = f"{given.name}-{token}", f"pipeline-{job.token}"
    boxes = boxes_of(chunks)
    needed = planner.needed(list(boxes.values()))
    gatherers = [
        Gatherer(source, [each[at] for each in needed], f"{token}{at:x}", planner.room.bytes)
        for at, source in enumerate(given.sources)
    ]

    # The pipeline is data that tasks share, so it goes to each worker once.
    tasks: dict[Any, Any] = {job_key: DataNode(job_key, job)}
    for (index, box), reads in zip(boxes.items(), needed, strict=True):
        pieces = map(Gatherer.piece, gatherers, reads)
        key = (name, *index)
        tasks[key] = Task(key, Job.run, TaskRef(job_key), len(boxes), box, reads, *pieces)
    for gatherer in gatherers:
        tasks.update(gatherer.tasks)
    graph = HighLevelGraph.from_collections(name, tasks, inputs)

    def array(graph: Any, name: str, dtype: np.dtype[Any]) -> Any:
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))

    if len(planner.dtypes) == 1:
        return [array(graph, name, planner.dtypes[0])]
    tuples, arrays = array(graph, name, np.dtype(object)), []
    for at, dtype in enumerate(planner.dtypes):
        own = f"{given.name}_{at}-{token}"
        picks = (Task((own, *i), operator.getitem, TaskRef((name, *i)), at) for i in boxes)
        layer = {pick.key: pick for pick in picks}
        arrays.append(array(HighLevelGraph.from_collections(own, layer, [tuples]), own, dtype))
    return arrays
