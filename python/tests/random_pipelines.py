"""Random integer pipelines and schedules that are legal, and defined, in both packages.

Every choice comes from the generator, never from the package, so one seed is one program.
"""

from random import Random
from types import ModuleType
from typing import Any

import numpy as np

WIDTH, HEIGHT = 75, 37
# Halide leaves the overflow of wider signed types undefined.
TYPES = ["u8", "u16", "u32", "u64", "i8", "i16"]
OPERATORS = ["add", "sub", "mul", "truediv", "mod", "and", "or", "xor"]
FUNCTIONS = ["min", "max", "absd", "saturating_add", "saturating_sub", "halving_add"]
FUNCTIONS += ["rounding_halving_add", "halving_sub"]
BOUNDARIES = ["repeat_edge", "repeat_image", "mirror_image", "mirror_interior"]


class Builder:
    def __init__(self, hl: ModuleType, rng: Random) -> None:
        self.hl, self.rng = hl, rng
        self.x, self.y = hl.Var("x"), hl.Var("y")
        self.sources = [self.input() for _ in range(2)]

    def input(self) -> Any:
        dtype = np.dtype(self.rng.choice(["u1", "i1", "u2", "i2", "u4"]))
        data = bytearray(self.rng.randbytes(60 * 30 * dtype.itemsize))
        # Halide would not keep a borrowed array alive.
        buffer = self.hl.Buffer(np.frombuffer(data, dtype).reshape(30, 60)).copy()
        return getattr(self.hl.BoundaryConditions, self.rng.choice(BOUNDARIES))(buffer)

    def coordinate(self, var: Any) -> Any:
        forms = [var, var, var, var, var / 2, var * 2, 40 - var]
        return forms[self.rng.randrange(len(forms))] + self.rng.randint(-2, 2)

    def read(self, source: Any) -> Any:
        return source[self.coordinate(self.x), self.coordinate(self.y)]

    def value(self, type: str, depth: int) -> Any:
        hl, rng, cast = self.hl, self.rng, getattr(self.hl, type)
        if depth == 0:
            if rng.random() < 0.2:
                return cast(self.x * rng.randint(1, 9) + self.y)
            return cast(self.read(rng.choice(self.sources)))
        a, kind = self.value(type, depth - 1), rng.randrange(10)
        if kind == 0:
            convert = getattr(hl, type + rng.choice(["", "_sat"]))
            return a ^ convert(self.value(rng.choice(TYPES), depth - 1))
        if kind == 1:
            return getattr(a, rng.choice(["__lshift__", "__rshift__"]))(rng.randint(1, 7))
        if kind == 2:
            return getattr(a, f"__{rng.choice(OPERATORS)}__")(rng.randint(1, 100))
        if kind == 3:
            return a + cast(rng.choice(self.sources[:2])[hl.i32(hl.u8(a) % 50), self.y])
        b = self.value(type, depth - 1)
        if kind == 4:
            return hl.select(a < b if rng.random() < 0.7 else self.x % 3 == self.y % 2, a + 1, b)
        if kind < 7:
            return cast(getattr(hl, rng.choice(FUNCTIONS))(a, b))
        return getattr(a, f"__{rng.choice(OPERATORS)}__")(b)

    def stage(self, index: int) -> Any:
        hl, rng, x, y = self.hl, self.rng, self.x, self.y
        f, type = hl.Func(f"stage{index}"), rng.choice(TYPES)
        cast = getattr(hl, type)
        f[x, y] = self.value(type, rng.randint(1, 3)) + cast(self.read(self.sources[-1]))
        if rng.random() < 0.3:
            r = hl.RDom([(-1, rng.randint(1, 4)), (0, rng.randint(1, 3))])
            if rng.random() < 0.3:
                r.where(r.x != r.y)
            f[x, y] = f[x, y] * 3 + cast(rng.choice(self.sources)[x + r.x, y + r.y])
            update = f.update()
            update.unscheduled()
            if rng.random() < 0.7:
                update.vectorize(x, rng.choice([4, 8, 16]), hl.TailStrategy.GuardWithIf)
        self.sources.append(f)
        return f

    def shape_loops(self, f: Any) -> None:
        """Leaves a loop over `y` outermost."""
        hl, rng, x, y = self.hl, self.rng, self.x, self.y
        xi, yi = hl.Var("xi"), hl.Var("yi")
        tail = getattr(hl.TailStrategy, rng.choice(["Auto", "GuardWithIf", "ShiftInwards"]))
        kind = rng.randrange(5)
        if kind == 0:
            f.tile(x, y, xi, yi, rng.choice([4, 8, 16]), rng.choice([2, 3]), tail).vectorize(xi)
            if rng.random() < 0.5:
                f.unroll(yi)
        elif kind == 1:
            f.split(y, y, yi, rng.randint(2, 9), tail).vectorize(x, 8, tail)
        elif kind == 2:
            f.vectorize(x, rng.choice([2, 4, 16, 32]), tail)
        elif kind == 3:
            f.unroll(x, rng.randint(2, 3), tail)


def random_pipeline(hl: ModuleType, rng: Random) -> Any:
    builder = Builder(hl, rng)
    *producers, out = [builder.stage(index) for index in range(rng.randint(1, 4))]
    builder.shape_loops(out)
    is_parallel = rng.random() < 0.4
    if is_parallel:
        out.parallel(builder.y)
    # A function can be computed inside the output's loop only if all its readers are.
    may_nest = not out.has_update_definition()
    for f in reversed(producers):
        place = rng.choice(["inline", "root", "nested", "sliding"])
        if place == "inline":
            continue
        may_nest = may_nest and place != "root"
        if may_nest:
            f.compute_at(out, builder.y)
            if place == "sliding" and not is_parallel:
                f.store_root()
        else:
            f.compute_root()
        builder.shape_loops(f)
    return out
