"""The types of values."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

from . import _native
from ._enums import TypeCode
from ._errors import halide_error, wrong_kind

if TYPE_CHECKING:
    from ._expr import Expr


class Type:
    """A family, a width in bits and a number of lanes. Pipelines use types of one lane."""

    __slots__ = ("_code", "_bits", "_lanes")

    def __init__(self, code: TypeCode = TypeCode.Handle, bits: int = 0, lanes: int = 0) -> None:
        self._code, self._bits = TypeCode(code), operator.index(bits)
        self._lanes = operator.index(lanes)

    def code(self) -> TypeCode:
        """The family."""
        return self._code

    def bits(self) -> int:
        """The width of one lane, which is 1 for bool."""
        return self._bits

    def bytes(self) -> int:
        """The size of one lane in memory."""
        return (self._bits + 7) // 8

    def lanes(self) -> int:
        """The number of lanes."""
        return self._lanes

    def with_code(self, code: TypeCode) -> Type:
        """The same type in another family."""
        return Type(code, self._bits, self._lanes)

    def with_bits(self, bits: int) -> Type:
        """The same type at another width."""
        return Type(self._code, bits, self._lanes)

    def with_lanes(self, lanes: int) -> Type:
        """The same type with another number of lanes."""
        return Type(self._code, self._bits, lanes)

    def element_of(self) -> Type:
        """The type of one lane."""
        return self.with_lanes(1)

    def is_bool(self) -> bool:
        """Whether this is an unsigned integer of one bit."""
        return self.is_uint() and self._bits == 1

    def is_int(self) -> bool:
        """Whether this is a signed integer."""
        return self._code == TypeCode.Int

    def is_uint(self) -> bool:
        """Whether this is an unsigned integer or bool."""
        return self._code == TypeCode.UInt

    def is_float(self) -> bool:
        """Whether this is a float or a bfloat."""
        return self._code in (TypeCode.Float, TypeCode.BFloat)

    def is_bfloat(self) -> bool:
        """Whether this is a bfloat."""
        return self._code == TypeCode.BFloat

    def is_handle(self) -> bool:
        """Whether this is an opaque address."""
        return self._code == TypeCode.Handle

    def is_scalar(self) -> bool:
        """Whether this has one lane."""
        return self._lanes == 1

    def is_vector(self) -> bool:
        """Whether this has other than one lane."""
        return self._lanes != 1

    def same_handle_type(self, other: Type) -> bool:
        """Always true, because handles do not say what they point at."""
        return isinstance(other, Type)

    def can_represent(self, other: Type) -> bool:
        """Whether every value of `other` is one of this type."""
        if self._lanes != other._lanes or self.is_handle() or other.is_handle():
            return self == other
        if self._code == other._code:
            return other._bits <= self._bits
        if self.is_float():
            digits = 8 if self.is_bfloat() else {16: 11, 32: 24}.get(self._bits, 53)
            return other._bits < self._bits if other.is_float() else other._bits <= digits
        return self.is_int() and other.is_uint() and other._bits < self._bits

    def is_min(self, value: int) -> bool:
        """Whether `value` is the least integer of this type."""
        return value == -(2 ** (self._bits - 1)) if self.is_int() else self.is_uint() and value == 0

    def is_max(self, value: int) -> bool:
        """Whether `value` is the greatest integer of this type."""
        return (self.is_int() or self.is_uint()) and value == 2 ** (self._bits - self.is_int()) - 1

    def min(self) -> Expr:
        """The least value: minus infinity for floats."""
        return self._limit("least")

    def max(self) -> Expr:
        """The greatest value: infinity for floats."""
        return self._limit("greatest")

    def _limit(self, which: str) -> Expr:
        from ._expr import wrap

        return wrap(_native.of_type(which, type_index(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[TypeCode, int, int]:
        return self._code, self._bits, self._lanes

    def __str__(self) -> str:
        element = "bool" if self.is_bool() else f"{self._code.name.lower()}{self._bits}"
        return f"{element}x{self._lanes}" if self._lanes > 1 else element

    def __repr__(self) -> str:
        return f"<oxyhalide.Type {self}>"


def Int(bits: int, lanes: int = 1) -> Type:
    """A signed integer type."""
    return Type(TypeCode.Int, bits, lanes)


def UInt(bits: int, lanes: int = 1) -> Type:
    """An unsigned integer type."""
    return Type(TypeCode.UInt, bits, lanes)


def Float(bits: int, lanes: int = 1) -> Type:
    """An IEEE 754 type."""
    return Type(TypeCode.Float, bits, lanes)


def BFloat(bits: int, lanes: int = 1) -> Type:
    """The upper half of a float32."""
    return Type(TypeCode.BFloat, bits, lanes)


def Bool(lanes: int = 1) -> Type:
    """The type of conditions."""
    return UInt(1, lanes)


def Handle(lanes: int = 1) -> Type:
    """An address that a pipeline only passes along."""
    return Type(TypeCode.Handle, 64, lanes)


def _from_rust_name(name: str) -> Type:
    if name in ("bool", "handle"):
        return Bool() if name == "bool" else Handle()
    family = name.rstrip("0123456789")
    return {"i": Int, "u": UInt, "f": Float, "bf": BFloat}[family](int(name[len(family) :]))


# The extension knows a type by its index here.
TYPES = tuple(_from_rust_name(name) for name in _native.TYPE_NAMES)
_INDICES = {type._key(): index for index, type in enumerate(TYPES)}


def type_index(type: Type) -> int:
    if not isinstance(type, Type):
        raise wrong_kind(type, "a Type")
    index = _INDICES.get(type._key())
    if index is None:
        raise halide_error(
            f"a pipeline cannot use the type {type}", f"use one of {', '.join(map(str, TYPES))}"
        )
    return index


BOOL, I32, F32, F64 = map(type_index, (Bool(), Int(32), Float(32), Float(64)))
