"""Element-wise functions and operators, against NumPy."""

import operator

import numpy as np
import pytest
from random_arrays import (
    ALL,
    COMPLEX,
    FLOATS,
    INTEGERS,
    NUMBERS,
    REALS,
    assert_same,
    draws,
    ignore_numpy_warnings,
    special_values,
)

from oxyhalide import nd

pytestmark = ignore_numpy_warnings

BITS = ["bool"] + INTEGERS


def table(*rows):
    return {name: (types, ulps) for names, types, ulps in rows for name in names.split()}


# Each function's types, and how many units in the last place it may be off.
UNARY = table(
    ("acos acosh asin asinh atan atanh cos cosh exp expm1", FLOATS + COMPLEX, 8),
    ("log log1p log2 log10 sin sinh tan tanh", FLOATS + COMPLEX, 8),
    ("sqrt reciprocal", FLOATS + COMPLEX, 0),
    ("abs sign square negative positive round conj real imag", NUMBERS, 0),
    ("isfinite isinf isnan", NUMBERS, 0),
    ("ceil floor trunc", REALS, 0),
    ("signbit", FLOATS, 0),
    ("bitwise_invert", BITS, 0),
    ("logical_not", ["bool"], 0),
)
BINARY = table(
    ("add subtract multiply", NUMBERS, 0),
    ("divide", FLOATS + COMPLEX, 0),
    ("pow", NUMBERS, 8),
    ("floor_divide remainder maximum minimum", REALS, 0),
    ("less less_equal greater greater_equal", REALS, 0),
    ("equal not_equal", ALL, 0),
    ("atan2 hypot logaddexp", FLOATS, 8),
    ("copysign nextafter", FLOATS, 0),
    ("bitwise_and bitwise_or bitwise_xor", BITS, 0),
    ("bitwise_left_shift bitwise_right_shift", INTEGERS, 0),
    ("logical_and logical_or logical_xor", ["bool"], 0),
)
FUNCTIONS = UNARY | BINARY


def expected(name, *operands):
    """NumPy's result, but for the special cases in which the standard asks for another."""
    want = getattr(np, name)(*operands)
    if name == "floor_divide" and want.dtype.kind == "f":
        infinite = np.isinf(operands[0]) | np.isinf(operands[1])
        return np.where(infinite, np.floor(np.divide(*operands)), want)
    if name == "log1p" and want.dtype.kind == "c":
        # NumPy's own loses digits near 0.
        return np.log1p(operands[0].astype(np.clongdouble)).astype(want.dtype)
    return want


def check(name, twins):
    theirs, ours = zip(*twins, strict=True)
    if name in ("pow", "bitwise_left_shift", "bitwise_right_shift") and theirs[1].dtype.kind == "i":
        # Negative powers and shifts are not defined.
        theirs, ours = (theirs[0], np.maximum(theirs[1], 0)), (ours[0], nd.maximum(ours[1], 0))
    got, want, ulps = getattr(nd, name)(*ours), expected(name, *theirs), FUNCTIONS[name][1]
    if name == "logaddexp":
        # Near a result of 0 the terms cancel, so the error is relative to them.
        got, want = nd.where(nd.abs(got) < 1, got + 2, got), np.where(abs(want) < 1, want + 2, want)
    if theirs[0].dtype.kind == "c":
        ulps = 64 if name == "pow" else max(ulps, 4)
    assert_same(got, want, ulps, zero_signs=name not in ("sign", "maximum", "minimum"))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_match_numpy_in_every_layout(name):
    for draw in draws(name):
        dtype, shape = draw.choice(FUNCTIONS[name][0]), draw.shape()
        shapes = [shape, draw.broadcastable(shape)][: 1 + (name in BINARY)]
        draw.shuffle(shapes)
        check(name, [draw.twins(dtype, own, special=dtype not in COMPLEX) for own in shapes])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_slow_special_values_match_numpy(name):
    for dtype in {"bool", "int8", "uint64", "float32", "float64"} & set(FUNCTIONS[name][0]):
        values = special_values(dtype)
        operands = [values[:, None], values] if name in BINARY else [values]
        check(name, [(operand, nd.asarray(operand)) for operand in operands])


@pytest.mark.parametrize(
    "name", "abs acos acosh asin asinh atan atanh cos cosh exp log log1p sin sinh sqrt".split()
)
def test_slow_complex_special_values_match_numpy(name):
    values = special_values("complex128")
    got, want = np.asarray(getattr(nd, name)(nd.asarray(values))), getattr(np, name)(values)
    # C99 leaves some signs open where a part is not finite.
    finite = np.isfinite(values)
    assert_same(nd.asarray(got[finite]), want[finite], 8)
    for part in (np.real, np.imag):
        assert_same(nd.asarray(abs(part(got[~finite]))), abs(part(want[~finite])), 8)


OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}


@pytest.mark.parametrize("symbol", OPERATORS)
def test_operators_take_scalars_on_either_side_and_work_in_place(symbol):
    name, apply = OPERATORS[symbol], getattr(operator, f"__{symbol}__")
    values = np.array([1, 2, 3, 5], "float32" if symbol == "truediv" else "int16")
    array = nd.asarray(values)
    assert_same(apply(array, array[::-1]), apply(values, values[::-1]))
    assert_same(apply(array, 3), apply(values, 3))
    assert_same(apply(3, array), apply(3, values))
    assert_same(getattr(nd, name)(3, array), apply(3, values))
    if in_place := getattr(operator, f"__i{symbol}__", None):
        assert in_place(array, 3) is array
        assert_same(array, apply(values, 3))


def test_unary_operators():
    values = np.array([-3, 0, 4], np.int8)
    for apply in (operator.neg, operator.pos, operator.invert, abs):
        assert_same(apply(nd.asarray(values)), apply(values))


def test_in_place_operators_keep_the_shape_and_type():
    array = nd.zeros(3, dtype=nd.int8)
    with pytest.raises(TypeError, match="int8"):
        array += 0.5
    with pytest.raises(ValueError, match="shape"):
        array += nd.ones((2, 3), dtype=nd.int8)
    assert_same(array, np.zeros(3, np.int8))


def test_a_scalar_that_does_not_fit_is_refused():
    with pytest.raises(OverflowError, match="300"):
        nd.zeros(3, dtype=nd.uint8) + 300
    assert_same(nd.zeros(1, dtype=nd.uint64) + (2**64 - 1), np.array([2**64 - 1], np.uint64))
    assert_same(nd.zeros(1) + 2**200, np.array([2.0**200]))


def test_where_and_clip_match_numpy():
    for draw in draws("where"):
        dtype, shape = draw.choice(REALS), draw.shape()
        (mask, our_mask), (a, our_a) = draw.twins("bool", shape), draw.twins(dtype, shape)
        b, our_b = draw.twins(dtype, draw.broadcastable(shape))
        assert_same(nd.where(our_mask, our_a, our_b), np.where(mask, a, b))
        assert_same(nd.where(our_mask, 3, our_b), np.where(mask, 3, b))
        assert_same(nd.clip(our_a, our_b), np.maximum(a, b), zero_signs=False)
        assert_same(nd.clip(our_a, 1, max=3), np.clip(a, 1, 3))
        assert_same(nd.clip(our_a), a)


def test_slow_casts_match_numpy():
    for draw in draws("astype"):
        for source in ALL:
            target = draw.choice(["bool"] + COMPLEX if source in COMPLEX else ALL)
            # A float outside an integer type has no agreed value.
            narrows = source in FLOATS and target in INTEGERS
            values, array = draw.twins(source, draw.shape(), special=not narrows)
            if narrows:
                values, array = abs(values), abs(array)
            assert_same(nd.astype(array, getattr(nd, target)), values.astype(target))


def test_bfloat16_rounds_each_result_to_8_bits():
    array = nd.asarray([1.0, 256.0, 3.0e38], dtype=nd.bfloat16)
    assert (array + 1).dtype == nd.bfloat16
    assert [float(value) for value in (array + 1)[:2]] == [2.0, 256.0]
    assert nd.result_type(nd.bfloat16, nd.float16) == nd.float32
    assert nd.finfo(nd.bfloat16).eps == 2**-7
