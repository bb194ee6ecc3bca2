"""The Python side of DLPack for a buffer's memory: devices, streams and versions."""

from typing import Any

from ._native import Strided

_CPU = (1, 0)
_CUDA = 2
# CUDA's default stream, which all our work is on.
_OUR_STREAM = 1


def borrow(array: Any) -> Strided:
    kind, _ = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else _CPU
    order = {"stream": _OUR_STREAM} if kind == _CUDA else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **order)
    except TypeError:  # The protocol's way to find a producer from before versions.
        capsule = array.__dlpack__(**order)
    return Strided.from_dlpack(capsule)


def device_of(memory: Strided) -> tuple[int, int]:
    backend, index = memory.device() or ("", 0)
    return (_CUDA, index) if backend == "cuda" else _CPU


def export(
    memory: Strided,
    device: tuple[int, int],
    stream: int | None,
    max_version: tuple[int, int] | None,
) -> object:
    kind, index = device
    if kind != _CUDA and (stream is not None or (kind, index) != _CPU):
        raise BufferError("a Buffer goes to CUDA, or to main memory, which has no streams")
    versioned = max_version is not None and max_version[0] >= 1
    capsule = memory.to_dlpack(versioned, index if kind == _CUDA else None)
    if stream not in (None, -1, _OUR_STREAM):
        memory.wait()
    return capsule
