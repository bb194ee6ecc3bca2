"""What a traced pipeline reports."""

from __future__ import annotations

from dataclasses import dataclass, field

from ._enums import Choice
from ._type import TYPES, Type


class TraceKind(Choice):
    """What a `TraceEvent` says has happened."""

    Load = 0
    Store = 1
    BeginRealization = 2
    EndRealization = 3
    Produce = 4
    EndProduce = 5
    Consume = 6
    EndConsume = 7
    BeginPipeline = 8
    EndPipeline = 9
    Tag = 10
    BeginTask = 11
    EndTask = 12


@dataclass(frozen=True, kw_only=True)
class TraceEvent:
    """One step of a traced pipeline. It prints as Halide prints it."""

    kind: TraceKind
    name: str
    element: int
    """Which element of the function's tuple was read or written."""
    type: Type
    points: list[tuple[int, ...]]
    """The coordinates of one point, or of each active lane of a vector."""
    values: list[int | float | bool]
    region: list[tuple[int, int]]
    """The min and extent of each dimension."""
    window: list[int]
    """How many coordinates of each dimension the storage holds at once."""
    tag: str
    thread: int
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def to_event(
    text: str,
    kind: str,
    name: str,
    element: int,
    type_index: int,
    points: list[list[int]],
    values: list[int | float | bool],
    region: list[tuple[int, int]],
    window: list[int],
    tag: str,
    thread: int,
) -> TraceEvent:
    return TraceEvent(
        kind=TraceKind[kind],
        name=name,
        element=element,
        type=TYPES[type_index],
        points=[tuple(point) for point in points],
        values=values,
        region=region,
        window=window,
        tag=tag,
        thread=thread,
        _text=text,
    )
