"""DLPack, and NumPy's files."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

from ._core import Array, _from_capsule, _read_npy, _read_npz, _write_npy, _write_npz, asarray

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

DLPACK_CPU = (1, 0)
ZIP_START = b"PK"


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    """An array that shares the memory of another library's, unless `copy=True`.

    The owner may go on changing shared memory, so operations that read it run at once.
    """
    if not isinstance(x, Array):
        # Only main memory is shared, so an array on a device is asked to move there.
        must_move = device is not None and x.__dlpack_device__()[0] != DLPACK_CPU[0]
        options = {"dl_device": DLPACK_CPU, "copy": copy} if must_move else {}
        try:
            capsule = x.__dlpack__(max_version=(1, 0), **options)
        except TypeError:
            # Producers from before DLPack 1.0 take neither argument.
            capsule = x.__dlpack__()
        x = _from_capsule(capsule)
    return asarray(x, device=device, copy=copy)


def load(file: File, /) -> Any:
    """The array in a `.npy` file, or a dict of the arrays in a `.npz` archive."""
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as opened:
            return load(opened)
    start = file.read(len(ZIP_START))
    file.seek(-len(start), os.SEEK_CUR)
    return dict(_read_npz(file)) if start == ZIP_START else _read_npy(file)


@contextmanager
def writing(file: File) -> Iterator[IO[bytes]]:
    """The file, open for writing. An earlier one is replaced only once the new one is whole."""
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    if os.path.exists(file) and not os.path.isfile(file):
        with open(file, "wb") as device:
            yield device
        return
    path = Path(file).resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb") as opened:
            yield opened
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        error.filename = os.fspath(file)
        raise
    finally:
        draft.unlink(missing_ok=True)


def save(file: File, x: Array, /) -> None:
    """Writes an array in the `.npy` format, under exactly the name given."""
    with writing(file) as opened:
        _write_npy(opened, x)


def write_archive(
    file: File, arrays: tuple[Array, ...], named: dict[str, Array], compress: bool
) -> None:
    numbered = [(f"arr_{index}", array) for index, array in enumerate(arrays)]
    with writing(file) as opened:
        _write_npz(opened, numbered + list(named.items()), compress)


def savez(file: File, /, *arrays: Array, **named: Array) -> None:
    """Writes a `.npz` archive. Arrays without a name are `arr_0`, `arr_1` and so on."""
    write_archive(file, arrays, named, compress=False)


def savez_compressed(file: File, /, *arrays: Array, **named: Array) -> None:
    """As `savez`, but deflated."""
    write_archive(file, arrays, named, compress=True)
