"""Checks the arguments of `apply`, and fixes their values as they are now."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from .. import _native
from .._buffer import Buffer
from .._convert import int32s
from .._errors import halide_error, value_error, wrong_kind
from .._func import Func
from .._param import ImageParam, Param
from .._pipeline import Pipeline
from .._type import TYPES
from ._boxes import Box, Chunks


class Source(NamedTuple):
    """One of the pipeline's inputs, and the Dask array that it was given."""

    name: str
    array: Any
    box: Box
    dtype: np.dtype[Any]


def to_dtype(type_index: int) -> np.dtype[Any]:
    try:
        return np.dtype(str(TYPES[type_index]))
    except TypeError:
        raise halide_error(
            f"NumPy has no {TYPES[type_index]}", "cast or reinterpret it within the pipeline"
        ) from None


def _source(image: ImageParam, value: Any) -> Source:
    name, dtype = image.name(), to_dtype(image._image().type_index())
    xarray = sys.modules.get("xarray")
    if xarray and isinstance(value, xarray.DataArray):
        # Without chunks, its `data` would read a whole file.
        chunks = value.encoding.get("preferred_chunks") or "auto"
        value = (value.chunk(chunks) if value.chunks is None else value).data
    starts = None
    if isinstance(value, Buffer):
        starts, value = [dim.min for dim in reversed(value._dims())], np.asarray(value)
    if not (hasattr(value, "shape") and hasattr(value, "dtype")):
        raise wrong_kind(value, f"an array for `{name}`")
    array = value if isinstance(value, da.Array) else da.from_array(value)
    if isinstance(array._meta, np.ma.MaskedArray):
        raise halide_error(
            f"the array for `{name}` has a mask, which a pipeline cannot see",
            "fill it first, with `dask.array.ma.filled`",
        )
    if array.dtype.newbyteorder("=") != dtype:
        raise halide_error(
            f"`{name}` holds {dtype}, but its array holds {array.dtype}",
            "give the ImageParam the array's type, and cast within the pipeline",
        )
    if array.ndim != image.dimensions():
        raise halide_error(
            f"`{name}` has {image.dimensions()} dimensions, but its array has {array.ndim}"
        )
    if any(map(math.isnan, array.shape)):
        raise halide_error(
            f"the array for `{name}` has chunks of unknown size",
            "call its `compute_chunk_sizes()` first",
        )
    if max(array.shape, default=0) >= 1 << 31:
        raise halide_error(
            f"the array for `{name}` has the shape {array.shape}, but an axis must be under 2^31",
            "reshape it, or apply the pipeline to slices",
        )
    ends = zip(starts or [0] * array.ndim, int32s(array.shape), strict=True)
    return Source(name, array, tuple((start, start + size) for start, size in ends), dtype)


def _saved(pipeline: _native.Pipeline, values: dict[_native.Param, Any]) -> bytes:
    """The values are set on a copy, so that the user's own parameters keep theirs."""
    saved = pipeline.serialize()
    if not values:
        return saved
    copy, params, _ = _native.load(saved, [], [], True)
    for own, (_, copied) in zip(pipeline.arguments()[0], params, strict=True):
        if own in values:
            copied.set(values[own])
    return copy.serialize()


class Arguments:
    name: str
    saved: bytes
    # In the order in which the saved pipeline lists its inputs.
    sources: list[Source]
    shape: tuple[int, ...]
    # Those of the first array, if it has that shape.
    default_chunks: Chunks | None

    def __init__(
        self, func: Func | Pipeline, arguments: Mapping[Any, Any], shape: Sequence[int] | None
    ) -> None:
        if not isinstance(func, Func | Pipeline):
            raise wrong_kind(func, "a Func or a Pipeline")
        if not isinstance(arguments, Mapping):
            raise wrong_kind(arguments, "a dict from each ImageParam to its array")
        sources, values = {}, {}
        for key, value in arguments.items():
            if isinstance(key, ImageParam):
                sources[key._image()] = _source(key, value)
            elif isinstance(key, Param):
                values[key._handle] = key._exact(value)
            else:
                raise wrong_kind(key, "an ImageParam or a Param as a key")

        pipeline = func._native_pipeline()
        params, images = pipeline.arguments()
        unused = [each.name() for each in sources if each not in images]
        unused += [each.name() for each in values if each not in params]
        if unused:
            raise halide_error(
                f"the pipeline does not use this `{unused[0]}`",
                "pass only the ImageParams and Params that it was built from",
            )
        for image in (ImageParam._of(handle) for handle in images if handle not in sources):
            if not image.get().defined():
                raise halide_error(
                    f"the pipeline uses `{image.name()}`, which has no array",
                    "add the ImageParam that it was built from to the dict",
                )
            sources[image._image()] = _source(image, image.get())
        self.name, self.saved = pipeline.outputs()[0].name(), _saved(pipeline, values)
        self.sources = [sources[image] for image in images]

        first = next((source.array for source in sources.values()), None)
        self.shape = _shape(pipeline, first, shape)
        is_like_first = first is not None and first.shape == self.shape
        self.default_chunks = first.chunks if first is not None and is_like_first else None


def _shape(pipeline: _native.Pipeline, first: Any, given: Sequence[int] | None) -> tuple[int, ...]:
    if given is None and first is None:
        raise halide_error("there is no array to take the result's shape from", "pass `shape`")
    shape = tuple(int32s(np.atleast_1d(first.shape if given is None else given)))
    if min(shape, default=0) < 0:
        raise value_error(f"the shape {shape} has a negative size")
    for output in pipeline.outputs():
        if output.rank() != len(shape):
            raise halide_error(
                f"`{output.name()}` has {output.rank()} dimensions, but the shape is {shape}",
                "pass a `shape` with a size for each, in NumPy's order",
            )
    return shape
