"""Prints coefficients.rs: minimax polynomials, found by the Remez exchange on a fine grid.

python fit.py | rustfmt --config use_small_heuristics=Max > coefficients.rs
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

mp.mp.dps = 80
Real = Any
Curve = Callable[[Real], Real]
GRID = 1000


@dataclass
class Fit:
    """A polynomial P that makes weight * (P - target) least over an interval."""

    name: str
    doc: str
    target: Curve
    weight: Curve
    # The interval and the degree, for f32 and then, if it is wanted, for f64.
    shapes: list[tuple[Real, Real, int]]


def peaks(errors: list[Real], count: int) -> list[int]:
    """The places of `count` large errors of alternating sign."""
    found: list[int] = []
    for i, error in enumerate(errors):
        if not found or (error > 0) != (errors[found[-1]] > 0):
            found.append(i)
        elif abs(error) > abs(errors[found[-1]]):
            found[-1] = i
    while len(found) > count:
        found.pop(0 if abs(errors[found[0]]) < abs(errors[found[-1]]) else -1)
    return found


def remez(fit: Fit, low: Real, high: Real, degree: int) -> tuple[list[Real], Real]:
    """The coefficients, constant first, and the greatest weighted error."""
    angles = [mp.pi * (i + 0.5) / GRID for i in range(GRID)]
    xs = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    ys, weights = [fit.target(x) for x in xs], [abs(fit.weight(x)) for x in xs]
    nodes = [int(GRID * (i + 0.3) / (degree + 2)) for i in range(degree + 2)]
    for _ in range(20):
        rows = [
            [xs[at] ** k for k in range(degree + 1)] + [(-1) ** i / weights[at]]
            for i, at in enumerate(nodes)
        ]
        *coefficients, _ = mp.lu_solve(mp.matrix(rows), mp.matrix([ys[at] for at in nodes]))
        errors = [
            weight * (mp.polyval(coefficients[::-1], x) - y)
            for x, y, weight in zip(xs, ys, weights, strict=True)
        ]
        previous, nodes = nodes, peaks(errors, degree + 2)
        if nodes == previous:
            break
    return coefficients, max(abs(error) for error in errors)


def odd(name: str, f: Curve, limit: Real, degrees: list[int]) -> Fit:
    """Fits the relative error of an odd function whose slope at zero is 1."""
    return Fit(
        name,
        f"`{f.__name__}(x) = x + x^3 P(x^2)` for `|x| <= {float(limit):.3f}`.",
        lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / f(mp.sqrt(z)),
        [(0, mp.mpf(limit) ** 2, degree) for degree in degrees],
    )


def log1p(name: str, degree: int) -> Fit:
    return Fit(
        name,
        "`log(1 + x) = x + x^2 P(x)` for `1 + x` within a factor of `sqrt(2)` of 1.",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        [(mp.sqrt(0.5) - 1, mp.sqrt(2) - 1, degree)],
    )


HALF_LN2 = mp.log(2) / 2 * 1.001
# The greatest (m - 1) / (m + 1) of a mantissa m between sqrt(1/2) and sqrt(2).
RATIO = 3 - mp.sqrt(8)

FITS = [
    Fit(
        "EXP",
        "`exp(x) = 1 + x + x^2 P(x)` for `|x| <= ln(2) / 2`.",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        [(-HALF_LN2, HALF_LN2, 4), (-HALF_LN2, HALF_LN2, 9)],
    ),
    Fit(
        "FAST_EXP",
        "`exp(x) = 1 + x P(x)` for `|x| <= ln(2) / 2`.",
        lambda x: mp.expm1(x) / x,
        lambda x: x / mp.exp(x),
        [(-HALF_LN2, HALF_LN2, 4)],
    ),
    log1p("LOG", 7),
    log1p("FAST_LOG", 5),
    odd("ATANH", mp.atanh, RATIO, [2, 6]),
    Fit(
        "ATANH_TAIL",
        "`atanh(x) = x + x^3 / 3 + x^5 P(x^2)` over the range of [`ATANH`], to extra precision.",
        lambda z: (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
        lambda z: z**2,
        [(0, RATIO**2, 2), (0, RATIO**2, 7)],
    ),
    # The margins allow for a large argument's multiple of pi being chosen a little wrongly.
    odd("SIN", mp.sin, mp.pi / 2 * 1.01, [3, 7]),
    odd("TAN", mp.tan, mp.pi / 4 * 1.02, [5, 14]),
    odd("ASIN", mp.asin, 0.5, [4, 11]),
    odd("ATAN", mp.atan, 1, [7, 19]),
    odd("SINH", mp.sinh, 1, [2, 6]),
    Fit(
        "ERF",
        "`erf(x) = x + x P(x^2)` for `|x| <= 1`.",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        [(0, 1, 6), (0, 1, 11)],
    ),
    Fit(
        "ERF_TAIL",
        "`erf(1 + x) = 1 - exp(P(x))` for `x` from 0 to 3 in `f32`, and to 5 in `f64`.",
        lambda x: mp.log(mp.erfc(1 + x)),
        lambda x: mp.erfc(1 + x),
        [(0, 3, 6), (0, 5, 17)],
    ),
]


def shortest_f32(value: Real) -> str:
    """The fewest digits that name the f32 nearest to the value."""
    bits = struct.pack("f", float(value))
    texts = (f"{float(value):.{digits}e}" for digits in range(17))
    return next(repr(float(text)) for text in texts if struct.pack("f", float(text)) == bits)


def main() -> None:
    print("//! Polynomials, constant term first. Made by `fit.py`: change that, not this.\n")
    print("use super::float::Polynomial;")
    for fit in FITS:
        results = [remez(fit, *shape) for shape in fit.shapes]
        errors = " and ".join(f"{float(error):.1e}" for _, error in results)
        single = ", ".join(shortest_f32(c) for c in results[0][0])
        double = ", ".join(repr(float(c)) for cs, _ in results[1:] for c in cs)
        print(f"\n/// {fit.doc}\n/// Error before rounding: {errors}.")
        print(f"pub const {fit.name}: Polynomial =")
        print(f"    Polynomial {{ single: &[{single}], double: &[{double}] }};")


if __name__ == "__main__":
    main()
