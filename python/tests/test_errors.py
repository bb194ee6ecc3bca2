import inspect
import random
import re
import warnings

import numpy as np
import pytest

import oxyhalide as hl

PRELUDE = """x, y = hl.vars("x y"); image = hl.ImageParam(hl.UInt(8), 1, "image")
f, g = hl.funcs("f g"); f[x] = x; r = hl.RDom([(0, 4)], "r")
"""


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("image[x] + 300", "300 does not fit u8"),
        ("g[x] = y", "`y`"),
        ("g[x] = g[x]", "`g` is used before it is defined\nhelp: define it first"),
        ("g[0] = 1", "`0` is not a Var"),
        ("f[x, y]", "`f` has 1 dimension"),
        ("f[x] = 1.5", "f32"),
        ("f.parallel(y)", "`y`"),
        ("f.update(0)", "`f` has no update 0"),
        ("hl.select(x, 1, 2)", "`value != 0`"),
        ("hl.sum(x)", "pass the RDom"),
        ("x > 0 and x < 5", "cannot be converted to a bool"),
        ("hl.Buffer(hl.Int(8), [2**30] * 2)", "not enough memory"),
        ("hl.Target('x86-64-linux-avx3')", "`avx3` is unknown"),
        ("f.store_in(hl.MemoryType.VTCM)", "for Hexagon"),
        ("f.gpu_tile(x, y, 8)\nf.realize([1])", "the target has none"),
        ("hl.lambda_func(x, image[x]).realize([1])", "`image` has no buffer\nhelp: `set` it"),
        # These are found later, and still blame the line that is at fault.
        ("f.compute_at(g, y)\ng[x] = f[x]\ng.realize([1])", "`g.y`"),
        ("f.bound(x, 0, 2)\nf.realize([5])", "bounded to 0..2"),
        ("g[x] = hl.require(x < 1, x, 'late')\ng.realize([2])", "failed: 1 late"),
    ],
)
def test_a_mistake_names_its_file_and_line(program, message):
    with pytest.raises((hl.HalideError, ValueError)) as caught:
        exec(compile(PRELUDE + program, "user.py", "exec"), {"hl": hl})
    assert re.match(f"user.py:3: .*{message}", str(caught.value), re.DOTALL), caught.value


def test_a_refused_call_leaves_the_function_usable():
    x, y = hl.vars("x y")
    f = hl.Func()
    with pytest.raises(hl.HalideError):
        f[x] = y
    f[x] = x
    with pytest.raises(hl.HalideError):
        f.split(y, x, y, 2)
    assert f.realize([3])[2] == 2


def test_a_bool_array_with_other_bytes_stays_in_bounds():
    x, flags = hl.Var(), hl.Buffer(np.full(64, 255, np.uint8).view(bool))
    table = hl.Buffer(np.array([5, 6], np.int32))
    for lanes in (1, 16):
        f = hl.lambda_func(x, table[hl.i32(flags[x])]).vectorize(x, lanes)
        assert f.realize([64]).all_equal(6)


def test_deep_programs_are_refused_or_dropped_without_recursion():
    x = hl.Var("x")
    deep = hl.Expr(x)
    with pytest.raises(hl.HalideError, match="operations deep"):
        while True:
            deep = deep + 1
    view, chain = hl.Buffer(hl.UInt(8), [1]), hl.lambda_func(x, x)
    for _ in range(30_000):
        view, chain = hl.Buffer(view).cropped(0, 0, 1), hl.lambda_func(x, chain[x])
    del view, chain


def specimens() -> list[object]:
    x, y = hl.vars("x y")
    image, p = hl.ImageParam(hl.UInt(8), 1), hl.Param(hl.Int(32), "p", 3)
    r, buffer = hl.RDom([(0, 4)]), hl.Buffer(hl.UInt(8), [4, 4])
    f, pair = hl.lambda_func(x, y, x + y + p), hl.lambda_func(x, (x, hl.f32(x)))
    f[x, r] += r
    return [
        *(0, 1, 2, -1, 2**31 - 1, -(2**31), 2**64, 0.5, float("nan"), True, None),
        *([], [0], [2, 3], [-1], [x, y], [(0, 2)], [2**31 - 1] * 4, (x, 1), [f], [p, image]),
        *(x, y, hl._, r, r.y, p, x + 1, x > 0, hl.u8(x), hl.f64(x), hl.Expr(), hl.Expr("text")),
        *(f, pair, f[x, y], pair[x], hl.Func(), f.update(), hl.Pipeline([f]), hl.LoopLevel(f, x)),
        *(image, hl.ImageParam(), image.dim(0), f.output_buffer(), hl.RDom(), hl.Target()),
        *(buffer, hl.Buffer(), hl.Buffer(b"abc"), hl.Buffer.make_bounds_query(hl.Int(32), [2, 2])),
        *(np.zeros((2, 2), np.int32), np.zeros(0), hl.Handle(), hl.Float(16), hl.Bool(), hl.Type()),
    ]


@pytest.mark.parametrize("seed", range(2))
def test_slow_random_calls_raise_ordinary_exceptions_at_worst(seed, tmp_path, monkeypatch):
    """A crash ends the run, and a Rust panic is no `Exception`."""
    monkeypatch.chdir(tmp_path)
    rng, succeeded = random.Random(seed), 0
    # Besides the unsafe ones, these would write to a numbered file or loop over a huge shape.
    excluded = re.compile(
        "^_(?!_(get|set)item__)|unsafe|race|extern|main|compile_(?!jit|to_call)|each"
    )
    for _ in range(100):
        pool = specimens()
        owners = [hl, hl, hl.BoundaryConditions, *(o for o in pool if "oxy" in type(o).__module__)]
        for _ in range(200):
            owner = rng.choice(owners)
            name = rng.choice([name for name in dir(owner) if not excluded.search(name)])
            call = getattr(owner, name, None)
            if not callable(call) or inspect.ismodule(call):
                continue
            try:
                with warnings.catch_warnings(action="ignore"):
                    pool.append(call(*rng.choices(pool, k=rng.choice([0, 1, 1, 2, 2, 3, 4]))))
                succeeded += 1
            except Exception as error:
                assert "internal error" not in str(error), name
    assert succeeded > 1000
