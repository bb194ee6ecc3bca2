"""N-dimensional arrays that follow the Python array API standard, computed by fused kernels.

Operations are recorded, and run when a value is needed: by `numpy.asarray`, printing or `eval`.
"""

from math import e as e, inf as inf, nan as nan, pi as pi

from ._core import *  # noqa: F403
from ._core import _dtype_of
from ._elementwise import *  # noqa: F403
from ._exchange import (
    from_dlpack as from_dlpack,
    load as load,
    save as save,
    savez as savez,
    savez_compressed as savez_compressed,
)
from ._gradients import grad as grad, value_and_grad as value_and_grad
from ._inspection import (
    Inspection as _Inspection,
    finfo as finfo,
    iinfo as iinfo,
    isdtype as isdtype,
)
from ._random import Random as Random
from ._sets import (
    unique_all as unique_all,
    unique_counts as unique_counts,
    unique_inverse as unique_inverse,
    unique_values as unique_values,
)

__array_api_version__ = "2024.12"
__array_namespace_info__ = _Inspection

newaxis = None

bool = _dtype_of("bool")
int8 = _dtype_of("int8")
int16 = _dtype_of("int16")
int32 = _dtype_of("int32")
int64 = _dtype_of("int64")
uint8 = _dtype_of("uint8")
uint16 = _dtype_of("uint16")
uint32 = _dtype_of("uint32")
uint64 = _dtype_of("uint64")
float16 = _dtype_of("float16")
bfloat16 = _dtype_of("bfloat16")
float32 = _dtype_of("float32")
float64 = _dtype_of("float64")
complex64 = _dtype_of("complex64")
complex128 = _dtype_of("complex128")
