"""Seeded arrays in every layout, each with its NumPy twin, and comparisons of the two."""

import os
import random
import zlib

import numpy as np
import pytest

from oxyhalide import nd

# For a longer search, `OXY_SEEDS=100:200`.
SEEDS = range(*map(int, os.environ.get("OXY_SEEDS", "0:3").split(":")))

SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = SIGNED + ["uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
REALS = INTEGERS + FLOATS
NUMBERS = REALS + COMPLEX
ALL = ["bool"] + NUMBERS
LAYOUTS = ["c", "fortran", "sliced", "reversed", "broadcast"]

ignore_numpy_warnings = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def special_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([low, low + 1, max(low, -2), max(low, -1), 0, 1, 2, 7, high], dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -3.0, np.inf, -np.inf, np.nan]
        return np.array([complex(re, im) for re in parts for im in parts], dtype)
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2, 2.5, 3, 100, info.max]
    sizes = np.array([*sizes, np.inf, np.nan], dtype)
    return np.concatenate([sizes, -sizes])


class Draw(random.Random):
    def shape(self, min_rank=0, max_rank=4, min_side=0):
        """Mostly small sides, and sometimes one that is longer than a vector."""
        sides = [self.choice([1, 2, 3, 4, 5]) for _ in range(self.randint(min_rank, max_rank))]
        if sides and self.random() < 0.5:
            sides[self.randrange(len(sides))] = self.choice([17, 33, 70])
        if sides and self.random() < 0.1:
            sides[self.randrange(len(sides))] = min_side
        return tuple(sides)

    def broadcastable(self, shape):
        tail = shape[self.choice([0, self.randint(0, len(shape))]) :]
        return tuple(side if self.random() < 0.7 else 1 for side in tail)

    def axis(self, rank):
        return self.randrange(-rank, rank)

    def axes(self, rank):
        """None, one axis, or a tuple of them."""
        chosen = self.sample(range(rank), self.randint(0, rank))
        chosen = tuple(axis - self.choice([0, rank]) for axis in chosen)
        return self.choice([None, chosen, chosen, *chosen[:1]])

    def flag(self):
        return self.random() < 0.5

    def values(self, dtype, shape, special=True):
        rng, dtype = np.random.default_rng(self.getrandbits(32)), np.dtype(dtype)
        if dtype.kind in "biu":
            low, high = {"b": (0, 2), "i": (-20, 20), "u": (0, 40)}[dtype.kind]
            values = rng.integers(low, high, shape)
        else:
            values = rng.normal(0, 2, shape)
            values = values + 1j * rng.normal(0, 2, shape) if dtype.kind == "c" else values
        values = np.array(values, dtype)
        if special and self.flag():
            specials = rng.choice(special_values(dtype), shape)
            values = np.where(rng.random(shape) < 0.2, specials, values)
        return values

    def twins(self, dtype, shape, special=True):
        """A NumPy array, and one of ours with the same elements in a random layout."""
        layout = self.choice(LAYOUTS) if shape else "c"
        if layout == "broadcast":
            base = self.values(dtype, self.broadcastable(shape), special)
            return np.broadcast_to(base, shape), nd.broadcast_to(nd.asarray(base), shape)
        if layout == "fortran":
            base, order = self.values(dtype, shape[::-1], special), range(len(shape))[::-1]
            return base.T, nd.permute_dims(nd.asarray(base), tuple(order))
        if layout == "c":
            base = self.values(dtype, shape, special)
            return base, nd.asarray(base)
        if layout == "sliced":
            base = self.values(dtype, tuple(2 * side + 1 for side in shape), special)
            key = (slice(1, None, 2),) * len(shape)
        else:
            base = self.values(dtype, shape, special)
            key = (slice(None, None, -1),) * len(shape)
        return base[key], nd.asarray(base)[key]


def draws(name):
    """A generator for each seed, which differs from test to test."""
    return [Draw(zlib.crc32(f"{name} {seed}".encode())) for seed in SEEDS]


def fetched(got, want):
    assert isinstance(got, nd.Array)
    assert (got.shape, got.dtype) == (want.shape, getattr(nd, want.dtype.name))
    return np.asarray(got)


def assert_same(got, want, ulps=0, zero_signs=True):
    """The same shape and type, NaNs and infinities in the same places, and the rest within ulps."""
    want = np.asarray(want)
    got = fetched(got, want)
    if want.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want)
        return
    info = np.finfo(want.dtype)
    # A complex number's error is measured against its larger part.
    size = np.fmax(*(np.nan_to_num(np.abs(part), posinf=0) for part in (want.real, want.imag)))
    allowed = ulps * (size.astype(float) * float(info.eps) + float(info.smallest_subnormal))
    for ours, theirs in [(got.real, want.real), (got.imag, want.imag)]:
        with np.errstate(all="ignore"):
            good = (ours == theirs) | (np.abs(ours.astype(float) - theirs) <= allowed)
        good |= np.isnan(ours) & np.isnan(theirs)
        if zero_signs:
            good &= ~((ours == 0) & (theirs == 0) & (np.signbit(ours) != np.signbit(theirs)))
        wrong = np.argwhere(~good)[:8].tolist()
        assert np.all(good), f"at {wrong}: {got[~good][:8]} should be {want[~good][:8]}"


def assert_close(got, want, scale=1.0):
    """For sums in another order: within a few roundings of the terms' size."""
    want = np.asarray(want)
    got = fetched(got, want)
    if want.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want)
        return
    tolerance = 16 * float(np.finfo(want.dtype).eps)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale)
