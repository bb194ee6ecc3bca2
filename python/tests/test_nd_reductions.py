"""Reductions, scans, products, sorting, searching and sets, against NumPy."""

import numpy as np
import pytest
from random_arrays import (
    ALL,
    COMPLEX,
    INTEGERS,
    REALS,
    assert_close,
    assert_same,
    draws,
    ignore_numpy_warnings,
)

from oxyhalide import nd

pytestmark = ignore_numpy_warnings

# NumPy adds float16 with roundings that depend on the layout.
WIDE = ["float32", "float64"]
SUMMED = INTEGERS + WIDE * 3 + COMPLEX


@pytest.mark.parametrize("name", ["max", "min", "all", "any", "count_nonzero"])
def test_exact_reductions_match_numpy(name):
    for draw in draws(name):
        ordered = name in ("max", "min")
        shape = draw.shape(min_side=int(ordered))
        values, array = draw.twins(draw.choice(REALS if ordered else ALL), shape)
        options = {"axis": draw.axes(len(shape)), "keepdims": draw.flag()}
        want = getattr(np, name)(values, **options)
        assert_same(getattr(nd, name)(array, **options), want, zero_signs=False)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std"])
def test_sums_match_numpy(name):
    for draw in draws(name):
        dtype = draw.choice({"mean": WIDE + COMPLEX, "var": WIDE, "std": WIDE}.get(name, SUMMED))
        shape = draw.shape()
        values, array = draw.twins(dtype, shape, special=dtype in INTEGERS)
        options = {"axis": draw.axes(len(shape)), "keepdims": draw.flag()}
        if name in ("var", "std"):
            options["correction"] = draw.choice([0, 1, 0.5])
        if name == "prod" and dtype not in INTEGERS:
            values, array = 1 + values / 64, 1 + array / 64
        want = getattr(np, name)(values, **options)
        terms = values.size / max(want.size, 1)
        assert_close(getattr(nd, name)(array, **options), want, scale=terms)


@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_positions_match_numpy(name):
    for draw in draws(name):
        shape = draw.shape(min_side=1)
        values, array = draw.twins(draw.choice(REALS), shape)
        axis = draw.axis(len(shape)) if shape and draw.random() < 0.7 else None
        options = {"axis": axis, "keepdims": draw.flag()}
        assert_same(getattr(nd, name)(array, **options), getattr(np, name)(values, **options))


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "max", "min", "argmax"])
def test_nan_and_infinity_spread_as_in_numpy(name):
    values = np.array([[1, np.nan, 2], [np.inf, 1, 2], [np.inf, -np.inf, 0], [1, 2, 3]])
    assert_close(getattr(nd, name)(nd.asarray(values), axis=1), getattr(np, name)(values, axis=1))


def test_reductions_of_nothing():
    nothing = nd.zeros((0, 2))
    assert_same(nd.sum(nothing, axis=0), np.zeros(2))
    assert_same(nd.prod(nothing), 1.0)
    assert_same(nd.mean(nothing), np.nan)
    assert_same(nd.max(nothing, axis=1), np.zeros(0))
    assert_same(nd.var(nd.asarray([1.0, 2.0]), correction=2), np.nan)
    for name in ("max", "min", "argmax", "argmin"):
        with pytest.raises(ValueError):
            getattr(nd, name)(nothing, axis=0)


def test_a_sum_is_taken_in_the_type_asked_for():
    array = nd.asarray([100, 100], dtype=nd.int8)
    assert_same(nd.sum(array), np.int64(200))
    assert_same(nd.sum(array, dtype=nd.int8), np.int8(-56))
    assert_same(nd.prod(array, dtype=nd.float32), np.float32(10000))


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
def test_scans_match_numpy(name):
    for draw in draws(name):
        shape = draw.shape(min_rank=1)
        values, array = draw.twins(draw.choice(SUMMED), shape, special=False)
        axis = None if len(shape) == 1 and draw.flag() else draw.axis(len(shape))
        options = {"axis": axis, "include_initial": draw.flag()}
        want = getattr(np, name)(values, **options)
        assert_close(getattr(nd, name)(array, **options), want, scale=max(shape))


def test_diff_matches_numpy():
    for draw in draws("diff"):
        dtype, shape = draw.choice(SUMMED), draw.shape(min_rank=1)
        (values, array), (end, our_end) = draw.twins(dtype, shape), draw.twins(dtype, shape)
        options = {"axis": draw.axis(len(shape)), "n": draw.randint(0, 3)}
        ends = draw.sample(["prepend", "append"], draw.randint(0, 2) if options["n"] else 0)
        want = np.diff(values, **options, **dict.fromkeys(ends, end))
        assert_same(nd.diff(array, **options, **dict.fromkeys(ends, our_end)), want)


def test_matmul_matches_numpy():
    for draw in draws("matmul") + draws("more matmul"):
        dtype, batch = draw.choice(SUMMED), draw.shape(max_rank=2)
        rows, inner, columns = draw.shape(3, 3)
        left = (inner,) if draw.random() < 0.2 else (*batch, rows, inner)
        right = (inner,) if draw.random() < 0.2 else (*draw.broadcastable(batch), inner, columns)
        (a, our_a), (b, our_b) = (draw.twins(dtype, own, special=False) for own in (left, right))
        assert_close(our_a @ our_b, a @ b, scale=inner)


def test_vecdot_and_tensordot_match_numpy():
    for draw in draws("dots"):
        dtype, shape = draw.choice(SUMMED), draw.shape(min_rank=1, max_rank=3)
        (a, our_a), (b, our_b) = (draw.twins(dtype, shape, special=False) for _ in "ab")
        axis = -draw.randint(1, len(shape))
        assert_close(nd.vecdot(our_a, our_b, axis=axis), np.vecdot(a, b, axis=axis), a.size)
        axes = (draw.sample(range(len(shape)), draw.randint(len(shape) // 2, len(shape))),) * 2
        assert_close(nd.tensordot(our_a, our_b, axes=axes), np.tensordot(a, b, axes), a.size)
    a, b = np.arange(24).reshape(2, 3, 4), np.arange(12).reshape(3, 4)
    assert_same(nd.tensordot(nd.asarray(a), nd.asarray(b)), np.tensordot(a, b))


@pytest.mark.parametrize("dtype", REALS)
def test_sorting_matches_numpy(dtype):
    for draw in draws(dtype):
        shape = draw.shape(min_rank=1)
        (values, array), axis = draw.twins(dtype, shape), draw.axis(len(shape))
        assert_same(nd.sort(array, axis=axis), np.sort(values, axis, stable=True))
        assert_same(nd.argsort(array, axis=axis), np.argsort(values, axis, stable=True))
        # Equal elements keep their order when descending too.
        backwards = np.argsort(np.flip(values, axis), axis, stable=True)
        order = shape[axis] - 1 - np.flip(backwards, axis)
        assert_same(nd.argsort(array, axis=axis, descending=True), order)
        want = np.take_along_axis(values, order, axis)
        assert_same(nd.sort(array, axis=axis, descending=True), want)


@pytest.mark.parametrize("dtype", REALS)
def test_searchsorted_matches_numpy(dtype):
    for draw in draws(dtype):
        known, our_known = draw.twins(dtype, draw.shape(1, 1))
        sought, our_sought = draw.twins(dtype, draw.shape())
        side = draw.choice(["left", "right"])
        want = np.searchsorted(np.sort(known), sought, side)
        assert_same(nd.searchsorted(nd.sort(our_known), our_sought, side=side), want)
        sorter = nd.argsort(our_known)
        assert_same(nd.searchsorted(our_known, our_sought, side=side, sorter=sorter), want)


@pytest.mark.parametrize("dtype", ALL)
def test_sets_and_nonzero_match_numpy(dtype):
    for draw in draws(dtype):
        values, array = draw.twins(dtype, draw.shape(), special=dtype not in COMPLEX)
        want, got = np.unique_all(values), nd.unique_all(array)
        assert got._fields == want._fields
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs)
        assert_same(nd.unique_values(array), want.values)
        assert_same(nd.unique_counts(array).counts, want.counts)
        assert_same(nd.unique_inverse(array).inverse_indices, want.inverse_indices)
        if values.ndim:
            for ours, theirs in zip(nd.nonzero(array), np.nonzero(values), strict=True):
                assert_same(ours, theirs)
