"""Expressions, their operators, and the rules that turn Python's numbers into them."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterable
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

from ._errors import halide_error, value_error, warn, wrong_kind
from ._native import Node, apply, convert
from ._type import BOOL, F32, F64, I32, TYPES, Handle, Int, Type, UInt, type_index

ExprLike: TypeAlias = "Operand | SupportsIndex | SupportsFloat"

_new = object.__new__
_FLOAT32 = struct.Struct("f")
_INTEGERS = [(-(2**31), 2**31, Int(32)), (-(2**63), 2**63, Int(64)), (0, 2**64, UInt(64))]
_INTEGER_INDICES = [(least, end, type_index(type)) for least, end, type in _INTEGERS]


def is_integer(value: object) -> bool:
    # An array has `__index__` too, which fails.
    return isinstance(value, int) or (hasattr(value, "__index__") and not hasattr(value, "__len__"))


def is_number(value: object) -> bool:
    if isinstance(value, int | float):
        return True
    return is_integer(value) or (hasattr(value, "__float__") and not hasattr(value, "__len__"))


def _float32(value: float) -> Node:
    try:
        exact = math.isnan(value) or _FLOAT32.unpack(_FLOAT32.pack(value))[0] == value
    except OverflowError:
        exact = False
    if not exact:
        warn(f"{value!r} loses precision as a float32; write f32({value!r}) or f64({value!r})")
    return convert("cast", F32, value)


def to_node(value: Any) -> Node:
    """An expression as it is, or a number as a bool, an int32 or wider, or a float32."""
    if isinstance(value, Operand):
        return value._to_node()
    if type(value) is int and -0x8000_0000 <= value <= 0x7FFF_FFFF:
        return convert("cast", I32, value)
    if isinstance(value, bool) or type(value).__name__ == "bool":  # NumPy's is no subclass.
        return convert("cast", BOOL, int(value))
    if is_integer(value):
        number = int(value)
        for least, end, index in _INTEGER_INDICES:
            if least <= number < end:
                return convert("cast", index, number)
        raise value_error(f"{number} does not fit 64 bits")
    if is_number(value):
        return _float32(float(value))
    raise wrong_kind(value, "an Expr")


def to_nodes(values: Iterable[ExprLike]) -> list[Node]:
    return [to_node(value) for value in values]


def to_literal(value: Any) -> Node | int:
    """As `to_node`, but an integer that fits an int32 will take the other operand's type."""
    if isinstance(value, Operand):
        return value._to_node()
    if is_integer(value) and -(2**31) <= value < 2**31:
        return int(value)
    return to_node(value)


def is_float(node: Node) -> bool:
    return TYPES[node.type_index()].is_float()


def no_wider_than(left: Node, right: Node) -> Node:
    """In a power or an angle, a float64 on the right does not widen the left."""
    return convert("cast", F32, right) if right.type_index() == F64 != left.type_index() else right


def _power(name: str, base: Node, exponent: Node) -> Node:
    return apply(name, base, no_wider_than(base, exponent))


def _floor_divide(_name: str, a: Node | int, b: Node | int) -> Node:
    quotient = apply("/", a, b)
    return apply("floor", quotient) if is_float(quotient) else quotient


def _operator(name: str, reflected: bool = False) -> Callable[[Operand, ExprLike], Expr]:
    # A literal that is shifted, or is the base or exponent of a power, stays an int32.
    keeps_type = name == "pow" or (reflected and name in ("<<", ">>"))
    special: dict[str, Callable[..., Node]] = {"//": _floor_divide, "pow": _power}
    compute = special.get(name, apply)

    def method(self: Operand, other: ExprLike) -> Expr:
        # Large pipelines spend most of their building here, so the usual operands come first.
        b: Node | int
        if type(other) is int and not keeps_type and -0x8000_0000 <= other <= 0x7FFF_FFFF:
            b = other
        elif isinstance(other, Operand):
            b = other._to_node()
        elif is_number(other):
            b = to_node(other) if keeps_type else to_literal(other)
        else:
            return NotImplemented  # type: ignore[no-any-return]
        expr = _new(Expr)
        a = self._to_node()
        expr._value = compute(name, b, a) if reflected else compute(name, a, b)
        return expr

    return method


class Operand:
    """Whatever can stand in an expression. Every operator gives an `Expr`."""

    __slots__ = ()
    # NumPy's scalars then leave `2 * x` to us.
    __array_ufunc__ = None

    def _to_node(self) -> Node:
        raise NotImplementedError

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", True)
    __and__, __rand__ = _operator("&"), _operator("&", True)
    __or__, __ror__ = _operator("|"), _operator("|", True)
    __xor__, __rxor__ = _operator("^"), _operator("^", True)
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> Expr:
        return wrap(apply("neg", self._to_node()))

    def __invert__(self) -> Expr:
        return wrap(apply("not", self._to_node()))

    def logical_not(self) -> Expr:
        """The opposite of a condition."""
        node = self._to_node()
        if node.type_index() != BOOL:
            raise halide_error(f"`logical_not` needs a bool, not `{node}`", "use `~` or `==`")
        return wrap(apply("not", node))


class Expr(Operand):
    """A value computed at each point of a function.

    `Expr()` is undefined, which stands for "no constraint". `Expr("text")` can only be part of a
    message, in `print` or `require`.
    """

    __slots__ = ("_value",)
    _value: Node | str | None

    def __init__(self, value: ExprLike | str | None = None) -> None:
        if isinstance(value, Expr):
            self._value = value._value
        else:
            self._value = value if value is None or isinstance(value, str) else to_node(value)

    def _to_node(self) -> Node:
        value = self._value
        if type(value) is not Node:
            raise halide_error(f"{self!r} cannot be computed with")
        return value

    def defined(self) -> bool:
        """False for `Expr()`."""
        return self._value is not None

    def type(self) -> Type:
        """The type of the value."""
        return Handle() if isinstance(self._value, str) else TYPES[self._to_node().type_index()]

    def __bool__(self) -> bool:
        raise value_error(
            f"the Expr `{self._value}` cannot be converted to a bool\n"
            "help: use `&` and `|` in place of `and` and `or`, and `select` in place of `if`"
        )

    def __repr__(self) -> str:
        if self._value is None:
            return "<undefined oxyhalide.Expr>"
        return f"<oxyhalide.Expr of type {self.type()}: {self._value}>"


def wrap(node: Node | None) -> Expr:
    expr = _new(Expr)
    expr._value = node
    return expr


def wrap_all(nodes: Iterable[Node]) -> tuple[Expr, ...]:
    return tuple(map(wrap, nodes))


def is_undefined(value: object) -> bool:
    return isinstance(value, Expr) and not value.defined()


class Tuple(tuple[Expr, ...]):
    """Several values at one point. An ordinary tuple of expressions serves as well."""

    __slots__ = ()

    def __new__(cls, values: Iterable[ExprLike]) -> Tuple:
        exprs = [Expr(value) for value in values]
        if not exprs:
            raise halide_error("a Tuple needs at least one value")
        return super().__new__(cls, exprs)

    def __repr__(self) -> str:
        return f"<oxyhalide.Tuple of size {len(self)}>"


class Range:
    """The least coordinate and the extent of a dimension. A pair serves as well."""

    __slots__ = ("min", "extent")

    def __init__(self, *bounds: Any) -> None:
        pair = bounds[0] if len(bounds) == 1 else bounds or (Expr(), Expr())
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise wrong_kind(pair, "a (min, extent) pair")
        self.min, self.extent = Expr(pair[0]), Expr(pair[1])


RangeLike: TypeAlias = "Range | tuple[ExprLike, ExprLike]"


def to_range(bounds: RangeLike) -> Range:
    return bounds if isinstance(bounds, Range) else Range(bounds)


def to_region(region: Iterable[RangeLike]) -> list[tuple[Node, Node]]:
    return [(to_node(each.min), to_node(each.extent)) for each in map(to_range, region)]


def to_coordinates(index: Any) -> list[Node]:
    """What stands between square brackets."""
    return to_nodes(index) if isinstance(index, tuple | list) else [to_node(index)]
