"""Saved pipelines."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _native
from ._compile import Compiler
from ._convert import expect
from ._errors import wrong_kind
from ._param import ImageParam, Param
from ._pipeline import Pipeline

Saved: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str]
Parameters: TypeAlias = dict[str, Param | ImageParam]


def _by_name(
    params: Iterable[tuple[str, _native.Param]], images: Iterable[tuple[str, _native.Image]]
) -> Parameters:
    found: Parameters = {name: ImageParam._of(image) for name, image in images}
    for name, handle in params:
        param = found[name] = Param.__new__(Param)
        param._handle, param._node = handle, handle.node()
    return found


def _load(
    saved: Saved, given: Mapping[str, Param | ImageParam], trusted: bool
) -> tuple[Pipeline, Parameters]:
    if not isinstance(saved, bytes | bytearray | memoryview | str | os.PathLike):
        raise wrong_kind(saved, "bytes or the name of a file")
    for value in given.values():
        if not isinstance(value, Param | ImageParam):
            raise wrong_kind(value, "a Param or an ImageParam")
    native, params, images = _native.load(
        saved if isinstance(saved, str | os.PathLike) else bytes(saved),
        [(name, each._handle) for name, each in given.items() if isinstance(each, Param)],
        [(name, each._image()) for name, each in given.items() if isinstance(each, ImageParam)],
        trusted,
    )
    pipeline = Pipeline()
    pipeline._own_compiler = Compiler(native.outputs())
    pipeline._own_compiler.pipeline = native
    return pipeline, _by_name(params, images)


def serialize_pipeline(
    pipeline: Pipeline,
    filename: str | os.PathLike[str] | None = None,
    *,
    get_params: bool | None = None,
) -> Any:
    """Writes the algorithm and its schedule to `filename` or, with none, returns them as bytes.

    `get_params` adds the pipeline's `Param`s and `ImageParam`s, by name, to what is returned.
    """
    native = expect(pipeline, Pipeline)._compiler().pipeline
    saved = native.serialize() if filename is None else None
    if filename is not None:
        native.save(filename)
    if not get_params:
        return saved
    params, images = native.arguments()
    found = _by_name(((p.name(), p) for p in params), ((i.name(), i) for i in images))
    return (saved, found) if filename is None else found


def deserialize_pipeline(
    data: Saved = b"",
    user_params: Mapping[str, Param | ImageParam] | None = None,
    *,
    filename: str | os.PathLike[str] | None = None,
    trusted: bool = False,
) -> Pipeline:
    """The pipeline saved in some bytes or in a file.

    Each of `user_params` takes the place of the argument that was saved under its key. Only with
    `trusted` can the pipeline race, or make promises that nothing checks.
    """
    return _load(filename or data, user_params or {}, trusted)[0]


def deserialize_parameters(
    data: Saved = b"", *, filename: str | os.PathLike[str] | None = None
) -> Parameters:
    """New handles for a saved pipeline's arguments, to set and give to `deserialize_pipeline`."""
    # The pipeline itself is dropped, so nothing is risked by trusting it.
    return _load(filename or data, {}, trusted=True)[1]


def unpickle(saved: bytes) -> Pipeline:
    """A pickle can run any code already, so it is trusted."""
    return deserialize_pipeline(saved, trusted=True)
