"""Compiled pipelines. The extension runs the usual call; queries and mistakes come here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import _native
from ._argument import Argument, Handle
from ._buffer import Buffer, shape_only, to_buffer
from ._enums import ArgumentKind
from ._errors import halide_error
from ._type import TYPES


def _handles_for(kernel: _native.Kernel, arguments: Sequence[Argument]) -> list[Handle | None]:
    """What the kernel takes from each argument: the same object, or else one of the same name."""
    handles: list[Handle | None] = [None] * len(arguments)
    needed: list[Handle] = [*kernel.inputs(), *kernel.params()]
    for handle in needed:
        places = [at for at, given in enumerate(arguments) if given._handle == handle] or [
            at
            for at, given in enumerate(arguments)
            if given.name == handle.name()
            and given._handle not in needed
            and (given.kind == ArgumentKind.InputScalar) == isinstance(handle, _native.Param)
        ]
        if len(places) > 1:
            raise halide_error(f"`{handle.name()}` is listed twice among the arguments")
        if not places or handles[places[0]] is not None:
            raise halide_error(
                f"the pipeline uses `{handle.name()}`, which is not among the arguments",
                "add it to the list, or pass `infer_arguments()`",
            )
        handles[places[0]] = handle
    return handles


class Callable(_native.Caller):
    """A compiled pipeline. It takes its inputs and then its outputs, by position or by name.

    Buffers may be `Buffer`s or arrays. Any number of threads may call it at once.
    """

    _kernel: _native.Kernel
    _inputs: list[Handle | None]
    _outputs: list[tuple[str, int, int]]
    _names: list[str]

    @classmethod
    def _of(cls, kernel: _native.Kernel, arguments: Sequence[Argument] | None) -> Callable:
        """With no `arguments` it takes only outputs, and inputs have the values `set` on them."""
        inputs = [] if arguments is None else _handles_for(kernel, arguments)
        outputs = kernel.outputs()
        names = [argument.name for argument in arguments or ()] + [name for name, _, _ in outputs]
        self = cls(kernel, inputs, names if len(set(names)) == len(names) else [])
        self._kernel, self._inputs, self._outputs, self._names = kernel, inputs, outputs, names
        return self

    def _call_generally(self, args: tuple[Any, ...], keywords: dict[str, Any] | None) -> None:
        values = self._in_order(args, keywords or {})
        buffers: dict[int, Buffer] = {}
        for at, (name, value) in enumerate(zip(self._names, values, strict=True)):
            handle = self._inputs[at] if at < len(self._inputs) else self
            if isinstance(handle, _native.Param):
                if not self._accepts(at, value):
                    type = TYPES[handle.type_index()]
                    raise halide_error(f"`{name}` is {type}, which cannot hold {value!r}")
            elif handle is not None:
                values[at] = buffers[at] = self._to_buffer(name, value)
        if not all(buffer._memory().has_memory() for buffer in buffers.values()):
            self._answer_query(values)
            return
        for at in range(len(self._inputs), len(values)):
            if not buffers[at]._memory().is_writable():
                raise halide_error(f"the output `{self._names[at]}` is read-only", "pass a copy")
        self._run(tuple(values))

    @staticmethod
    def _to_buffer(name: str, value: object) -> Buffer:
        try:
            return to_buffer(value)
        except TypeError:
            kind = type(value).__name__
            raise halide_error(f"`{name}` must be a Buffer or an array, not {kind}") from None

    def _in_order(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        names = self._names
        signature = f"the arguments are {', '.join(names)}"
        if len(args) > len(names) or (len(args) < len(names) and not keywords):
            raise halide_error(f"expected {len(names)} arguments, but got {len(args)}", signature)
        values = dict(enumerate(args))
        for name, value in keywords.items():
            if names.count(name) != 1:
                reason = "several arguments are" if name in names else "no argument is"
                raise halide_error(f"{reason} named `{name}`", signature)
            if names.index(name) in values:
                raise halide_error(f"`{name}` is given both by position and by name", signature)
            values[names.index(name)] = value
        for at, name in enumerate(names):
            if at not in values:
                raise halide_error(f"`{name}` is given neither by position nor by name", signature)
        return [values[at] for at in range(len(names))]

    def _regions_for(
        self, inputs: Sequence[Any], outputs: Sequence[Buffer]
    ) -> dict[_native.Image, list[tuple[int, int]]]:
        firsts = self._kernel.first_buffers()
        return dict(self._needed_regions(inputs, [outputs[at]._region() for at in firsts]))

    def _answer_query(self, values: list[Any]) -> None:
        """Gives each input that has no memory the shape that the outputs need of it."""
        inputs, outputs = values[: len(self._inputs)], values[len(self._inputs) :]
        asked = [isinstance(value, Buffer) and not value._memory().has_memory() for value in inputs]
        known = [None if is_asked else value for value, is_asked in zip(inputs, asked, strict=True)]
        regions = self._regions_for(known, outputs)
        for handle, value, is_asked in zip(self._inputs, inputs, asked, strict=True):
            if is_asked and isinstance(handle, _native.Image):
                value._replace(shape_only(handle.type_index(), regions[handle]))
