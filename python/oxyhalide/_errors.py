"""Exceptions and warnings that name the user's file and line."""

import os
import sys
import warnings
from types import FrameType

from . import _native
from ._native import HalideError

PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
_native.set_package_folder(PACKAGE_FOLDER)


def halide_error(message: str, fix: str = "") -> HalideError:
    return HalideError(_native.locate(f"{message}\nhelp: {fix}" if fix else message))


def value_error(message: str) -> ValueError:
    return ValueError(_native.locate(message))


def wrong_kind(value: object, expected: str) -> TypeError:
    return TypeError(_native.locate(f"expected {expected}, but got {type(value).__name__}"))


def warn(message: str) -> None:
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(PACKAGE_FOLDER):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RuntimeWarning, stacklevel=level)
