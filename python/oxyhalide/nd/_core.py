"""The classes and functions that the extension defines. `_core.pyi` lists them."""

import sys as _sys

from .. import _native


class AxisError(ValueError, IndexError):
    """An array has no such axis."""


_native.define_arrays(_sys.modules[__name__])
# The extension lists every name there, but only those without an underscore are public.
del globals()["__all__"]
