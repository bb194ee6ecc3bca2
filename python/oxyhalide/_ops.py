"""The functions that build expressions."""

from __future__ import annotations

import builtins
import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from ._errors import halide_error, value_error
from ._expr import (
    Expr,
    ExprLike,
    Operand,
    Tuple,
    is_float,
    is_integer,
    is_number,
    no_wider_than,
    to_literal,
    to_node,
    to_nodes,
    wrap,
    wrap_all,
)
from ._func_ref import FuncRef
from ._native import Node, apply, convert
from ._type import BOOL, F64, TYPES, Float, Int, Type, UInt, type_index


def _named(function: Any, name: str, doc: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc


def _unary(name: str, doc: str) -> Callable[[ExprLike], Expr]:
    def function(x: ExprLike, /) -> Expr:
        return wrap(apply(name, to_node(x)))

    _named(function, name, doc)
    return function


Pairing = Callable[[ExprLike, ExprLike], tuple[Node, Node | int]]


def _as_given(a: ExprLike, b: ExprLike) -> tuple[Node, Node]:
    return to_node(a), to_node(b)


def _promoted(a: ExprLike, b: ExprLike) -> tuple[Node, Node]:
    x, y = to_node(a), to_node(b)
    if x.type_index() == y.type_index():
        return x, y
    common = apply("min", x, y).type_index()
    return convert("cast", common, x), convert("cast", common, y)


def _same_width(a: ExprLike, b: ExprLike) -> tuple[Node, Node]:
    x, y = to_node(a), to_node(b)
    alike = TYPES[x.type_index()].bits() == TYPES[y.type_index()].bits()
    return (x, y) if alike else _promoted(a, b)


def _float_pair(a: ExprLike, b: ExprLike) -> tuple[Node, Node]:
    x = to_node(a)
    return x, no_wider_than(x, to_node(b))


def _with_count(x: ExprLike, count: ExprLike) -> tuple[Node, Node | int]:
    return to_node(x), to_literal(count)


def _binary(name: str, pair: Pairing, doc: str) -> Callable[[ExprLike, ExprLike], Expr]:
    def function(a: ExprLike, b: ExprLike, /) -> Expr:
        return wrap(apply(name, *pair(a, b)))

    _named(function, name, doc)
    return function


abs = _unary("abs", "The magnitude. That of a signed integer is unsigned.")
acos = _unary("acos", "The inverse of `cos`.")
acosh = _unary("acosh", "The inverse of `cosh`.")
asin = _unary("asin", "The inverse of `sin`.")
asinh = _unary("asinh", "The inverse of `sinh`.")
atan = _unary("atan", "The inverse of `tan`.")
atanh = _unary("atanh", "The inverse of `tanh`.")
ceil = _unary("ceil", "The least whole float that is not below `x`.")
cos = _unary("cos", "The cosine of an angle in radians.")
cosh = _unary("cosh", "The hyperbolic cosine.")
count_leading_zeros = _unary("count_leading_zeros", "The zero bits above the highest one.")
count_trailing_zeros = _unary("count_trailing_zeros", "The zero bits below the lowest one.")
erf = _unary("erf", "The error function.")
exp = _unary("exp", "e to the power `x`.")
fast_cos = _unary("fast_cos", "A quicker, less exact `cos`.")
fast_exp = _unary("fast_exp", "A quicker, less exact `exp`.")
fast_inverse = _unary("fast_inverse", "An approximation of `1 / x`.")
fast_inverse_sqrt = _unary("fast_inverse_sqrt", "An approximation of `1 / sqrt(x)`.")
fast_log = _unary("fast_log", "A quicker, less exact `log`.")
fast_sin = _unary("fast_sin", "A quicker, less exact `sin`.")
floor = _unary("floor", "The greatest whole float that is not above `x`.")
fract = _unary("fract", "`x - trunc(x)`.")
is_finite = _unary("is_finite", "Whether `x` is neither NaN nor an infinity.")
is_inf = _unary("is_inf", "Whether `x` is an infinity.")
is_nan = _unary("is_nan", "Whether `x` is NaN.")
likely = _unary("likely", "Marks the choice that holds away from a boundary.")
log = _unary("log", "The natural logarithm.")
popcount = _unary("popcount", "The number of one bits.")
round = _unary("round", "The nearest whole float, with ties to even.")
sin = _unary("sin", "The sine of an angle in radians.")
sinh = _unary("sinh", "The hyperbolic sine.")
sqrt = _unary("sqrt", "The square root, correctly rounded.")
strict_float = _unary("strict_float", "`x`, with no multiplication in it fused with an addition.")
tan = _unary("tan", "The tangent of an angle in radians.")
tanh = _unary("tanh", "The hyperbolic tangent.")
trunc = _unary("trunc", "The whole part, as a float.")

absd = _binary("absd", _as_given, "The distance between two values, unsigned for integers.")
atan2 = _binary("atan2", _float_pair, "The angle of the point `(b, a)`, from -pi to pi.")
hypot = _binary("hypot", _as_given, "`sqrt(a * a + b * b)`, without overflow on the way.")
pow = _binary("pow", _float_pair, "`a ** b`. A constant integer `b` multiplies in `a`'s type.")
fast_pow = _binary("fast_pow", _float_pair, "A quicker, less exact `pow`.")
div_round_to_zero = _binary("div_round_to_zero", _promoted, "Integer division as in C.")
mod_round_to_zero = _binary("mod_round_to_zero", _promoted, "The remainder as in C.")
halving_add = _binary("halving_add", _promoted, "`(a + b) / 2`, without overflow.")
halving_sub = _binary("halving_sub", _promoted, "`(a - b) / 2`, without overflow.")
rounding_halving_add = _binary("rounding_halving_add", _promoted, "`(a + b + 1) / 2`, exactly.")
saturating_add = _binary("saturating_add", _promoted, "`a + b`, clamped to the type's range.")
saturating_sub = _binary("saturating_sub", _promoted, "`a - b`, clamped to the type's range.")
widening_add = _binary("widening_add", _promoted, "`a + b` at twice the width.")
widening_sub = _binary("widening_sub", _promoted, "`a - b`, signed and at twice the width.")
widening_mul = _binary("widening_mul", _same_width, "`a * b` at twice the width.")
widen_right_add = _binary("widen_right_add", _as_given, "`a + b`, where `a` is twice as wide.")
widen_right_sub = _binary("widen_right_sub", _as_given, "`a - b`, where `a` is twice as wide.")
widen_right_mul = _binary("widen_right_mul", _as_given, "`a * b`, where `a` is twice as wide.")
widening_shift_left = _binary("widening_shift_left", _with_count, "`a << b` at twice the width.")
widening_shift_right = _binary("widening_shift_right", _with_count, "`a >> b` at twice the width.")
rounding_shift_left = _binary("rounding_shift_left", _with_count, "`a << b`, rounded if `b < 0`.")
rounding_shift_right = _binary("rounding_shift_right", _with_count, "`a >> b`, halves rounded up.")


def mul_shift_right(a: ExprLike, b: ExprLike, count: ExprLike, /) -> Expr:
    """`(a * b) >> count`, computed at twice the width and saturated."""
    return wrap(apply("mul_shift_right", *_promoted(a, b), to_literal(count)))


def rounding_mul_shift_right(a: ExprLike, b: ExprLike, count: ExprLike, /) -> Expr:
    """As `mul_shift_right`, with halves rounded up."""
    return wrap(apply("rounding_mul_shift_right", *_promoted(a, b), to_literal(count)))


def logical_not(x: ExprLike, /) -> Expr:
    """The opposite of a condition."""
    return Expr(x).logical_not()


def likely_if_innermost(x: ExprLike, /) -> Expr:
    """The same hint as `likely`."""
    return likely(x)


def cast(type: Type, x: ExprLike, /) -> Expr:
    """Converts a value. Integers keep their low bits; float to integer truncates and saturates."""
    return wrap(convert("cast", type_index(type), to_node(x)))


def saturating_cast(type: Type, x: ExprLike, /) -> Expr:
    """Converts a value to the nearest one that `type` holds."""
    return wrap(convert("saturating_cast", type_index(type), to_node(x)))


def reinterpret(type: Type, x: ExprLike, /) -> Expr:
    """The same bits as another type of the same width."""
    return wrap(convert("reinterpret", type_index(type), to_node(x)))


def _short_cast(name: str, type: Type) -> Callable[[ExprLike], Expr]:
    index = type_index(type)
    kind = "saturating_cast" if name.endswith("_sat") else "cast"

    def function(x: Any, /) -> Expr:
        # A Python float is converted at its full precision.
        is_python_float = not isinstance(x, Operand) and is_number(x) and not is_integer(x)
        node = convert("cast", F64, float(x)) if is_python_float else to_node(x)
        return wrap(convert(kind, index, node))

    _named(function, name, f"Short for `{kind}` to {type}.")
    return function


i8, i16, i32, i64 = (_short_cast(f"i{bits}", Int(bits)) for bits in (8, 16, 32, 64))
u8, u16, u32, u64 = (_short_cast(f"u{bits}", UInt(bits)) for bits in (8, 16, 32, 64))
f32, f64 = (_short_cast(f"f{bits}", Float(bits)) for bits in (32, 64))
i8_sat, i16_sat, i32_sat, i64_sat = (_short_cast(f"i{n}_sat", Int(n)) for n in (8, 16, 32, 64))
u8_sat, u16_sat, u32_sat, u64_sat = (_short_cast(f"u{n}_sat", UInt(n)) for n in (8, 16, 32, 64))


def undef(type: Type, /) -> Expr:
    """As a whole value of a definition, leaves the stored value as it is."""
    return wrap(_native.of_type("undef", type_index(type)))


def _extreme(name: str, values: Sequence[ExprLike]) -> Expr:
    if len(values) < 2:
        raise value_error(f"{name}() must have at least 2 arguments")
    return wrap(functools.reduce(lambda rest, x: apply(name, x, rest), to_nodes(values)[::-1]))


def min(*values: ExprLike) -> Expr:
    """The least of two or more values. An integer among them counts as an int32."""
    return _extreme("min", values)


def max(*values: ExprLike) -> Expr:
    """The greatest of two or more values. An integer among them counts as an int32."""
    return _extreme("max", values)


def clamp(x: ExprLike, least: ExprLike, greatest: ExprLike, /) -> Expr:
    """`max(min(x, greatest), least)` in the type of `x`, which must hold both bounds."""
    return wrap(apply("clamp", *to_nodes((x, least, greatest))))


def unsafe_promise_clamped(x: ExprLike, least: ExprLike, greatest: ExprLike, /) -> Expr:
    """Promises that `x` is within the bounds. If it is not, the process may crash."""
    return wrap(apply("unsafe_promise_clamped", *to_nodes((x, least, greatest))))


def _is_signed_constant(node: Node) -> bool:
    return TYPES[node.type_index()].is_int() and node.as_int() is not None


def _adopting(a: Node, b: Node) -> tuple[Node, Node]:
    """A signed integer constant takes the type of the other value."""
    if a.type_index() == b.type_index():
        return a, b
    if _is_signed_constant(a):
        return convert("cast", b.type_index(), a), b
    return a, convert("cast", a.type_index(), b) if _is_signed_constant(b) else b


def to_condition(value: ExprLike) -> Node:
    node = to_node(value)
    if node.type_index() != BOOL and _is_signed_constant(node):
        return convert("cast", BOOL, node)
    return node


def _is_tuple(value: object) -> bool:
    return isinstance(value, tuple) or (isinstance(value, FuncRef) and len(value) > 1)


def _columns(what: str, rows: Sequence[Any]) -> list[tuple[Any, ...]]:
    if not all(map(_is_tuple, rows)) or len(set(map(len, rows))) != 1:
        raise halide_error(f"{what} must all be single values, or all tuples of one length")
    return list(zip(*rows, strict=True))


def select(*args: Any) -> Any:
    """`select(condition, value, ..., otherwise)`: the value of the first condition that holds.

    The values may be tuples, and then the conditions may be too. All are always evaluated.
    """
    if len(args) < 3 or len(args) % 2 == 0:
        raise value_error("select() must have an odd number of arguments, and at least 3")
    conditions, values = args[:-1:2], (*args[1::2], args[-1])
    if not any(map(_is_tuple, args)):
        return wrap(_select(conditions, values))
    if not any(map(_is_tuple, conditions)):
        return wrap_all(_select(conditions, each) for each in _columns("the values", values))
    columns = _columns("the conditions and values", (*conditions, *values))
    return wrap_all(_select(each[: len(conditions)], each[len(conditions) :]) for each in columns)


def _select(conditions: Sequence[ExprLike], values: Sequence[ExprLike]) -> Node:
    *choices, chosen = to_nodes(values)
    for condition, value in zip(conditions[::-1], choices[::-1], strict=True):
        chosen = apply("select", to_condition(condition), *_adopting(value, chosen))
    return chosen


def mux(index: ExprLike, values: Sequence[Any], /) -> Any:
    """`values[index]`, or the last value for any index outside the list. They may be tuples."""
    values = list(values)
    if any(map(_is_tuple, values)):
        return Tuple(mux(index, column) for column in _columns("the values of `mux`", values))
    return wrap(apply("mux", to_node(index), *to_nodes(values)))


def lerp(zero_value: ExprLike, one_value: ExprLike, weight: ExprLike, /) -> Expr:
    """A blend. The weight is a float, or an unsigned integer whose greatest value means 1."""
    return wrap(apply("lerp", *_adopting(to_node(zero_value), to_node(one_value)), to_node(weight)))


def _unsigned_bits(x: ExprLike) -> Expr:
    expr = Expr(x)
    return reinterpret(UInt(expr.type().bits()), expr)


def extract_bits(type: Type, x: ExprLike, lowest: ExprLike, /) -> Expr:
    """The bits of `x` from position `lowest` upwards, as a `type`. Those beyond `x` are zero."""
    bits = _unsigned_bits(x)
    width = builtins.max(bits.type().bits(), type.bits())
    start, wide = i64(lowest), cast(UInt(width), bits)
    distance = cast(UInt(width), abs(start))
    moved = select(abs(start) >= width, 0, start < 0, wide << distance, wide >> distance)
    return reinterpret(type, cast(UInt(type.bits()), moved))


def concat_bits(values: Sequence[ExprLike], /) -> Expr:
    """Joins values of one type into a wider one, with the first in the lowest bits."""
    types = {Expr(value).type() for value in values}
    if len(types) != 1:
        raise halide_error("`concat_bits` needs one or more values of one type")
    (part,) = types
    whole = UInt(part.bits() * len(values))
    parts = (cast(whole, _unsigned_bits(x)) << (part.bits() * at) for at, x in enumerate(values))
    return reinterpret(part.with_bits(whole.bits()), functools.reduce(operator.or_, parts))


_random_calls = itertools.count()


def _random(name: str, seed: ExprLike | None) -> Expr:
    # The count keeps apart functions that share a name.
    return wrap(apply(name, next(_random_calls), *([] if seed is None else [to_node(seed)])))


def random_float(seed: ExprLike | None = None) -> Expr:
    """A float32 from 0 up to 1, different at each point but the same under every schedule."""
    return _random("random_float", seed)


def random_int(seed: ExprLike | None = None) -> Expr:
    """As `random_float`, over every int32."""
    return _random("random_int", seed)


def random_uint(seed: ExprLike | None = None) -> Expr:
    """As `random_float`, over every uint32."""
    return _random("random_uint", seed)


def memoize_tag(result: ExprLike, *key: ExprLike) -> Expr:
    """`result`, for which a memoized function's cache key holds `key`."""
    return wrap(apply("memoize_tag", to_node(result), *to_nodes(key)))


def to_message(parts: Sequence[ExprLike | str]) -> tuple[str, list[Node]]:
    """Text with a place for each value among `parts`, and those values."""
    words, values = [], []
    for part in parts:
        value = Expr(part)._value
        if isinstance(value, str):
            words.append(value.replace("{", "{{").replace("}", "}}"))
        else:
            values.append(to_node(wrap(value)))
            words.append("{:.6}" if is_float(values[-1]) else "{}")
    return " ".join(words), values


def print(*parts: ExprLike | str) -> Expr:
    """The first value. Wherever it is computed, all the parts go to `sys.stdout` as one line."""
    return print_when(True, *parts)


def print_when(condition: ExprLike, *parts: ExprLike | str) -> Expr:
    """As `print`, but prints only where `condition` holds."""
    return wrap(_native.format(to_condition(condition), *to_message(parts), None))


def require(condition: ExprLike, value: ExprLike, *details: ExprLike | str) -> Expr:
    """`value`. Where `condition` is false the run fails, with the value and the details."""
    result = to_node(value)
    message = to_message((wrap(result), *details))
    return wrap(_native.format(to_condition(condition), *message, result))
