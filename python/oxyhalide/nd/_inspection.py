"""The standard's questions about types and devices."""

from dataclasses import dataclass
from typing import TypeAlias

from ._core import _MAX_AXES, Array, DType, _devices, _dtype_of, zeros

Kind: TypeAlias = DType | str | tuple[DType | str, ...]

INTEGRAL = ["signed integer", "unsigned integer"]
INEXACT = ["real floating", "complex floating"]
FAMILIES = {name: [name] for name in ["bool", *INTEGRAL, *INEXACT]}
FAMILIES |= {"integral": INTEGRAL, "numeric": INTEGRAL + INEXACT}

# The standard's own, which leave out the two half floats.
STANDARD_TYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
STANDARD_TYPES += ["float32", "float64", "complex64", "complex128"]


def isdtype(dtype: DType, kind: Kind) -> bool:
    """Whether a type is another, is of a kind such as "integral", or is any of a tuple of those."""
    if not isinstance(dtype, DType):
        raise TypeError(f"expected one of oxyhalide.nd's types, but got {dtype!r}")
    if isinstance(kind, tuple):
        return any([isdtype(dtype, each) for each in kind])
    if not isinstance(kind, str):
        return dtype is _dtype_of(kind)
    if kind not in FAMILIES:
        raise ValueError(f"the kind {kind!r} is not one of {list(FAMILIES)}")
    return dtype._family in FAMILIES[kind]


@dataclass(frozen=True)
class FloatLimits:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerLimits:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DType | Array, /) -> FloatLimits:
    """The limits of a floating-point type, or of each part of a complex one."""
    dtype = _dtype_of(type)
    if dtype._limits is None:
        raise ValueError(f"{dtype} is not a floating-point type")
    part, eps, greatest, smallest_normal = dtype._limits
    return FloatLimits(8 * part.itemsize, eps, greatest, -greatest, smallest_normal, part)


def iinfo(type: DType | Array, /) -> IntegerLimits:
    """The limits of an integer type."""
    dtype = _dtype_of(type)
    if dtype._range is None:
        raise ValueError(f"{dtype} is not an integer type")
    least, greatest = dtype._range
    return IntegerLimits(8 * dtype.itemsize, greatest, least, dtype)


class Inspection:
    """What this library can do, and its types and devices."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MAX_AXES,
        }

    def default_device(self) -> str:
        return "cpu"

    def devices(self) -> list[str]:
        return _devices()

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        real, index = zeros((), device=device).dtype, _dtype_of(int)
        return {
            "real floating": real,
            "complex floating": _dtype_of(complex),
            "integral": index,
            "indexing": index,
        }

    def dtypes(self, *, device: str | None = None, kind: Kind | None = None) -> dict[str, DType]:
        # This refuses a device that the machine lacks.
        zeros((), device=device)
        every = map(_dtype_of, STANDARD_TYPES)
        return {dtype.name: dtype for dtype in every if kind is None or isdtype(dtype, kind)}
