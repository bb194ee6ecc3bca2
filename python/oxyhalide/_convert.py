"""Checks of plain Python arguments, and names for what the user leaves unnamed."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable
from typing import SupportsIndex, TypeVar

from ._errors import halide_error, value_error, wrong_kind

T = TypeVar("T")

_counters: defaultdict[str, "itertools.count[int]"] = defaultdict(itertools.count)


def fresh_name(prefix: str) -> str:
    return f"{prefix}{next(_counters[prefix])}"


def expect(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise wrong_kind(value, kind.__name__)
    return value


def int32(value: SupportsIndex) -> int:
    number = operator.index(value)
    if not -(2**31) <= number < 2**31:
        raise value_error(f"{number} does not fit an int32")
    return number


def int32s(values: Iterable[SupportsIndex]) -> list[int]:
    return [int32(value) for value in values]


def index_below(index: SupportsIndex, count: int, owner: str, noun: str) -> int:
    number = operator.index(index)
    if not 0 <= number < count:
        raise halide_error(f"{owner} has no {noun} {number}", f"it has {count}, counted from 0")
    return number
