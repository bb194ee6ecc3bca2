"""What a worker is sent, and how it computes a chunk."""

from __future__ import annotations

import functools
import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _native
from .._buffer import borrow
from .._errors import halide_error
from .._target import Target, get_jit_target_from_environment, jit_text
from .._target_names import TargetFeature
from ._arguments import to_dtype
from ._boxes import Box, shape_of, to_region
from ._resources import limit_kept_scratch, threads_for_a_call

_compiling = threading.Lock()


@dataclass(frozen=True)
class Job:
    """A pipeline with its parameters' values, and the boxes of its whole inputs and outputs."""

    token: str
    saved: bytes = field(compare=False, repr=False)
    inputs: tuple[Box, ...]
    output: Box
    # Whether multiply-adds are fused, which is all that one processor's bits differ by.
    fuses: bool

    @classmethod
    def of(cls, saved: bytes, inputs: Sequence[Box], shape: Sequence[int]) -> Job:
        rest = tuple(inputs), tuple((0, size) for size in shape), _fuses(None)
        digest = hashlib.blake2b(saved, digest_size=16)
        digest.update(repr(rest).encode())
        return cls(digest.hexdigest(), saved, *rest)

    def compiled(self, target: Target) -> _native.Pieces:
        text = jit_text(target if self.fuses else target.with_feature(TargetFeature.StrictFloat))
        with _compiling:
            return _compile(self, text)

    def run(self, task_count: int, box: Box, reads: Sequence[Box], *pieces: Any) -> Any:
        """The values over `box`, given each input's piece over its box in `reads`."""
        target = get_jit_target_from_environment()
        if self.fuses and not _fuses(target):
            raise halide_error(
                f"this worker's target, `{target}`, does not fuse multiply-adds, but the "
                "client's does, so their bits would differ",
                "set OXY_TARGET=host-strict_float in the client before calling `apply`",
            )
        limit_kept_scratch()
        kernel = self.compiled(target)
        outputs = tuple(np.zeros(shape_of(box), to_dtype(ty)) for ty in kernel.output_types())
        kernel.run(
            list(map(_placed, pieces, reads)),
            [_placed(output, box) for output in outputs],
            threads_for_a_call(task_count),
        )
        return outputs[0] if len(outputs) == 1 else outputs


def _fuses(target: Target | None) -> bool:
    return _native.fuses_multiply_adds(jit_text(target))


def _placed(array: Any, box: Box) -> _native.Strided:
    # An array that came from another worker may lie at any address.
    aligned = np.require(array, requirements="A")
    return borrow(aligned).reshaped("with_mins", [start for start, _ in reversed(box)])


# Jobs that differ only in shapes, parameters or tables also share machine code, in Rust.
@functools.lru_cache(maxsize=16)
def _compile(job: Job, target: str) -> _native.Pieces:
    # It came in a pickle, which can run any code already.
    pipeline, _, images = _native.load(job.saved, [], [], True)
    wholes = [(image, to_region(box)) for (_, image), box in zip(images, job.inputs, strict=True)]
    return _native.Pieces(pipeline, target, wholes, to_region(job.output))
