"""Creation, manipulation and indexing, against NumPy."""

import numpy as np
import pytest
from random_arrays import ALL, assert_same, draws

from oxyhalide import nd


def some_axes(draw, rank):
    return tuple(draw.sample(range(-rank, 0), draw.randint(1, rank)))


def roll_arguments(draw, shape):
    axes = draw.choice([None, draw.axis(len(shape)), some_axes(draw, len(shape))])
    shifts = tuple(draw.randint(-9, 9) for _ in axes) if isinstance(axes, tuple) else 7
    return (draw.choice([shifts, -2]),), {"axis": axes}


def moveaxis_arguments(draw, shape):
    source = some_axes(draw, len(shape))
    return (source, tuple(draw.sample(range(len(shape)), len(source)))), {}


# Each function's least rank, and its other arguments for an array of some shape.
REARRANGEMENTS = {
    "broadcast_to": (0, lambda d, s: (((2, *(3 if side == 1 else side for side in s)),), {})),
    "expand_dims": (0, lambda d, s: ((), {"axis": d.axis(len(s) + 1)})),
    "flip": (0, lambda d, s: ((), {"axis": d.axes(len(s))})),
    "matrix_transpose": (2, lambda d, s: ((), {})),
    "moveaxis": (1, moveaxis_arguments),
    "permute_dims": (0, lambda d, s: ((tuple(d.sample(range(len(s)), len(s))),), {})),
    "repeat": (1, lambda d, s: ((d.randint(0, 3),), {"axis": d.choice([None, d.axis(len(s))])})),
    "reshape": (0, lambda d, s: ((d.choice([(-1,), (1, *s[::-1])]),), {})),
    "roll": (1, roll_arguments),
    "squeeze": (0, lambda d, s: ((tuple(i for i, side in enumerate(s) if side == 1),), {})),
    "tile": (0, lambda d, s: ((tuple(d.randint(0, 3) for _ in range(d.randint(0, 4))),), {})),
    "tril": (2, lambda d, s: ((), {"k": d.randint(-4, 4)})),
    "triu": (2, lambda d, s: ((), {"k": d.randint(-4, 4)})),
    "zeros_like": (0, lambda d, s: ((), {})),
    "ones_like": (0, lambda d, s: ((), {})),
    "full_like": (0, lambda d, s: ((True,), {})),
}


@pytest.mark.parametrize("name", REARRANGEMENTS)
def test_rearrangements_match_numpy(name):
    min_rank, arguments = REARRANGEMENTS[name]
    for draw in draws(name):
        values, array = draw.twins(draw.choice(ALL), draw.shape(min_rank))
        rest, options = arguments(draw, values.shape)
        want = getattr(np, name)(values, *rest, **options)
        assert_same(getattr(nd, name)(array, *rest, **options), want)


def test_joining_and_splitting_match_numpy():
    for draw in draws("join"):
        dtype, shape = draw.choice(ALL), draw.shape(min_rank=1)
        theirs, ours = zip(*(draw.twins(dtype, shape) for _ in range(3)), strict=True)
        axis = draw.axis(len(shape))
        assert_same(nd.stack(ours, axis=axis), np.stack(theirs, axis=axis))
        assert_same(nd.concat(list(ours), axis=axis), np.concat(theirs, axis=axis))
        assert_same(nd.concat(ours, axis=None), np.concat(theirs, axis=None))
        parts = zip(nd.unstack(ours[0], axis=axis), np.unstack(theirs[0], axis=axis), strict=True)
        for got, want in parts:
            assert_same(got, want)
    mixed = [np.arange(3, dtype="uint8"), np.arange(2, dtype="int8")]
    assert_same(nd.concat([nd.asarray(part) for part in mixed]), np.concat(mixed))


def test_taking_and_repeating_match_numpy():
    for draw in draws("take"):
        shape = draw.shape(min_rank=1, min_side=1)
        (values, array), axis = draw.twins(draw.choice(ALL), shape), draw.axis(len(shape))
        rng, side = np.random.default_rng(draw.getrandbits(32)), shape[axis]
        at = rng.integers(-side, side, draw.randint(0, 9)).astype(draw.choice(["int8", "int64"]))
        assert_same(nd.take(array, nd.asarray(at), axis=axis), np.take(values, at, axis))
        at = rng.integers(-side, side, shape)
        want = np.take_along_axis(values, at, axis)
        assert_same(nd.take_along_axis(array, nd.asarray(at), axis=axis), want)
        counts = rng.integers(0, 3, side)
        want = np.repeat(values, counts, axis)
        assert_same(nd.repeat(array, nd.asarray(counts), axis=axis), want)


def random_key(draw, shape):
    """Integers, slices, None, an ellipsis, and sometimes masks or arrays of positions."""
    rng, fancy = np.random.default_rng(draw.getrandbits(32)), draw.random() < 0.4
    if fancy and draw.flag():
        return (np.asarray(rng.random(shape[: draw.randint(0, len(shape))]) < 0.5),)

    def one(side):
        if side and fancy and draw.flag():
            return rng.integers(-side, side, draw.choice([(3,), (2, 1), ()]))
        if side and draw.random() < 0.3:
            return draw.randrange(-side, side)
        start, stop = (draw.choice([None, draw.randint(-side - 2, side + 2)]) for _ in "ab")
        return slice(start, stop, draw.choice([None, 1, 2, -1, -3]))

    key = [one(side) for side in shape]
    start = draw.randint(0, len(key))
    if draw.flag():
        key[start : draw.randint(start, len(key))] = [...]
    else:
        del key[max(start, 1) :]
    for _ in range(draw.randint(0, 2)):
        key.insert(draw.randint(0, len(key)), None)
    return tuple(key)


def our_key(key):
    return tuple(nd.asarray(part) if isinstance(part, np.ndarray) else part for part in key)


@pytest.mark.parametrize("variant", range(8))
def test_indexing_and_assignment_match_numpy(variant):
    for draw in draws(f"index {variant}"):
        dtype = draw.choice(ALL)
        values, array = draw.twins(dtype, draw.shape())
        key = random_key(draw, values.shape)
        assert_same(array[our_key(key)], values[key])

        values, array = values.copy(), nd.asarray(array, copy=True)
        new, our_new = draw.twins(dtype, draw.broadcastable(np.shape(values[key])))
        values[key], array[our_key(key)] = new, our_new
        assert_same(array, values)
        values[key] = array[our_key(key)] = True
        assert_same(array, values)


@pytest.mark.parametrize(
    "key", [3, -4, (0, 0, 0), (..., ...), 1.5, "a", [0, 3], [True, False], 2**70, [0.5]]
)
def test_bad_indices_are_refused(key):
    array = nd.zeros((3, 2))
    with pytest.raises(IndexError):
        array[key]
    with pytest.raises(IndexError):
        array[key] = 1


def test_creation_matches_numpy():
    assert nd.asarray([2**200, 0.5]).tolist() == [2**200, 0.5]
    calls = [
        ("arange", (5,), {}),
        ("arange", (2, -7, -3), {}),
        ("arange", (3, 1), {}),
        ("arange", (0.5, 2, 0.25), {}),
        ("arange", (250, 256), {"dtype": "uint8"}),
        ("arange", (2**64 - 1, 2**64 - 9, -3), {"dtype": "uint64"}),
        ("arange", (4,), {"dtype": "float32"}),
        ("linspace", (0, 1, 5), {}),
        ("linspace", (2, 3, 4), {"endpoint": False, "dtype": "float32"}),
        ("linspace", (1j, 2, 3), {}),
        ("linspace", (7, 9, 1), {}),
        ("linspace", (7, 9, 0), {}),
        ("eye", (3,), {}),
        ("eye", (2, 4), {"k": 1, "dtype": "bool"}),
        ("eye", (4, 2), {"k": -(2**40), "dtype": "complex64"}),
        ("zeros", (3,), {}),
        ("ones", ((2, 0),), {"dtype": "int8"}),
        ("full", ((), -0.0), {}),
        ("full", ((2,), 3), {}),
        ("full", ((2,), 1j), {}),
        ("full", ((2,), True), {}),
        ("asarray", ([[1, 2.5], (True, 4)],), {}),
        ("asarray", ([[], []],), {}),
        ("asarray", ([True, 2],), {}),
        ("asarray", ([2**63],), {}),
        ("asarray", ([1, 2j],), {"dtype": "complex64"}),
        ("asarray", ([1.7, 0],), {"dtype": "int8"}),
        ("asarray", (range(3),), {}),
        ("asarray", ([np.ones(2, "float32"), np.zeros(2, "float32")],), {}),
        ("asarray", (np.float32(2),), {}),
    ]
    for name, arguments, options in calls:
        ours = {key: getattr(nd, own) if key == "dtype" else own for key, own in options.items()}
        assert_same(getattr(nd, name)(*arguments, **ours), getattr(np, name)(*arguments, **options))


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_meshgrid_and_broadcast_arrays_match_numpy(indexing):
    theirs = [np.arange(side) for side in (2, 3, 4)]
    ours = [nd.asarray(values) for values in theirs]
    got = nd.meshgrid(*ours, indexing=indexing) + nd.broadcast_arrays(ours[0][:, None], ours[1])
    want = np.meshgrid(*theirs, indexing=indexing) + np.broadcast_arrays(
        theirs[0][:, None], theirs[1]
    )
    for array, values in zip(got, want, strict=True):
        assert_same(array, values)


MATRIX = np.zeros((2, 3))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda x: x + x.T),
        (ValueError, lambda x: x @ x),
        (ValueError, lambda x: nd.reshape(x, (4, -1))),
        (ValueError, lambda x: nd.reshape(x.T, (6,), copy=False)),
        (ValueError, lambda x: nd.squeeze(x, 0)),
        (IndexError, lambda x: nd.expand_dims(x, axis=3)),
        (ValueError, lambda x: nd.sum(x, axis=2)),
        (ValueError, lambda x: nd.sum(x, axis=(0, -2))),
        (ValueError, lambda x: nd.concat([x, x.T])),
        (ValueError, lambda x: nd.stack([])),
        (ValueError, lambda x: nd.cumulative_sum(x)),
        (ValueError, lambda x: nd.nonzero(x[0, 0])),
        (ValueError, lambda x: nd.repeat(x, -1)),
        (ValueError, lambda x: nd.zeros(-1)),
        (ValueError, lambda x: nd.zeros((2**40, 2**40))),
        (ValueError, lambda x: nd.arange(0, 1, 0)),
        (ValueError, lambda x: nd.asarray([[1], [1, 2]])),
        (ValueError, lambda x: nd.asarray([1], copy=False)),
        (ValueError, lambda x: nd.zeros(1, device="abacus")),
        (ValueError, lambda x: bool(x)),
        (TypeError, lambda x: x & x),
        (TypeError, lambda x: x + "1"),
        (TypeError, lambda x: nd.asarray("text")),
        (TypeError, lambda x: nd.add(1, 2)),
        (TypeError, lambda x: range(x[0, 0])),
        (TypeError, lambda x: list(x[0, 0])),
        (OverflowError, lambda x: nd.asarray([300], dtype=nd.uint8)),
    ],
)
def test_mistakes_are_raised_by_the_call_that_made_them(error, call):
    with pytest.raises(error):
        call(nd.asarray(MATRIX))
