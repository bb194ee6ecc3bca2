"""The same programs through both packages."""

import os
import random
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from random_pipelines import HEIGHT, WIDTH, random_pipeline

import oxyhalide

ROOT = Path(__file__).parents[2]
# For a longer search, `OXY_SEEDS=100:5000`.
SEEDS = range(*map(int, os.environ.get("OXY_SEEDS", "0:24").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_slow_random_integer_pipelines_give_the_same_bits(halide, seed):
    def result(hl, target="host"):
        out = random_pipeline(hl, random.Random(seed))
        return np.asarray(out.realize([WIDTH, HEIGHT], hl.Target(target)))

    defined = result(oxyhalide, "host-evaluator")
    np.testing.assert_array_equal(result(oxyhalide), defined, "against the evaluator", strict=True)
    np.testing.assert_array_equal(result(halide), defined, "Halide disagrees", strict=True)


@pytest.mark.parametrize("path", sorted(ROOT.glob("bench/pipelines/*.py")), ids=lambda p: p.stem)
def test_slow_the_yardstick_matches_its_reference(path):
    pipe = runpy.run_path(str(path))
    params, out = pipe["build"](oxyhalide)
    inputs = pipe["inputs"](np.random.default_rng(0), 1)
    output = np.zeros(pipe["output_shape"](*inputs), pipe["DTYPE"])
    out.compile_to_callable(params)(*inputs, output)
    assert np.abs(output.astype(float) - pipe["reference"](*inputs)).max() <= pipe["TOLERANCE"]


def test_the_docs_list_every_missing_name(halide):
    script = ROOT / "python" / "compare_names.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def outcome(hl, code: str, view=lambda value: value) -> object:
    x = hl.Var("x")
    names = {"hl": hl, "np": np, "x": x, "u": hl.u8(x), "s": hl.i16(x), "d": hl.f64(x)}
    names["b"] = hl.Buffer(np.arange(24, dtype=np.int16).reshape(4, 3, 2))
    try:
        return view(eval(code, names))
    except (hl.HalideError, ValueError, IndexError, TypeError) as error:
        return type(error).__name__


OPERANDS = ["x", "u", "s", "d", "hl.u32(x)", "1", "-1", "300", "2**40", "0.5", "np.uint8(2)"]
FORMS = [
    *(f"({{}}) {symbol} ({{}})" for symbol in "+ - * / // % ** < ==".split()),
    *(f"hl.{name}({{}}, {{}})" for name in ("min", "max", "absd", "pow")),
    "hl.select(x > 0, {}, {})",
]


@pytest.mark.parametrize("form", FORMS)
def test_operands_are_promoted_alike(halide, form):
    for a in OPERANDS[:5]:
        for code in (form.format(*pair) for b in OPERANDS for pair in ((a, b), (b, a))):
            ours, theirs = (
                outcome(hl, code, lambda e: str(e.type())) for hl in (oxyhalide, halide)
            )
            assert ours == theirs, code


@pytest.mark.parametrize(
    "code",
    """b.cropped(1, 1, 2); b.cropped([(1, 1), (0, 2)]); b.sliced(1); b.sliced(2, 3); b.embedded(0)
    b.embedded(3, 4); b.translated(1, -5); b.translated([1, 2]); b.transposed(0, 2)
    b.reverse_axes()
    b.transposed([1, 2, 0]); b.transposed(0, 1).cropped(0, 1, 2).copy(); hl.Buffer(b, "n", False)
    b[1, 2, 3]; b[2, 0, 0]; b[0, 0]; b.contains([1, 3]); b.cropped(1, 1, 1).size_in_bytes()
    b.right(), b.bottom(), b.channels(), b.number_of_elements(); b.set_min([1, 2, 3, 4])
    hl.Target("x86-64-linux-trace_all-avx2-tune_znver4-vector_bits_256").to_string()
    hl.Target(hl.TargetOS.OSX, hl.TargetArch.ARM, 64, [hl.TargetFeature.Metal]).to_string()
    hl.Var.outermost().name()
    hl.Target("x86-64"); hl.Target("x86-64-linux-arm"); hl.Target().to_string()
    [hl.Target("x86-64-linux-avx").natural_vector_size(t) for t in (hl.Float(32), hl.Int(32))]
    [hl.Float(32).can_represent(t) for t in (hl.Int(16), hl.Int(32), hl.BFloat(16), hl.Float(64))]
    [hl.Int(16).can_represent(t) for t in (hl.UInt(8), hl.UInt(16), hl.Bool(), hl.Int(16, 2))]
    hl.evaluate((hl.Expr(-7) // 2, hl.Expr(7) % -2, hl.f32(-7) // 2, hl.f32(-7) % 2, hl.u8(300)))
    hl.evaluate((hl.lerp(hl.u8(0), 255, 0.5), hl.round(2.5), hl.i8_sat(-300), hl.Int(8).min()))
    """.replace("\n", ";")
    .strip("; ")
    .split(";"),
)
def test_methods_agree(halide, code):
    def view(value):
        if type(value).__name__ != "Buffer":
            return value
        return repr(value).partition(" ")[2], np.asarray(value).tolist()

    assert outcome(oxyhalide, code.strip(), view) == outcome(halide, code.strip(), view)
