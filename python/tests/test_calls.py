import ctypes
import subprocess

import numpy as np
import pytest

import oxyhalide as hl

x = hl.Var("x")


@pytest.fixture(scope="module")
def shifted() -> hl.Callable:
    source, by = hl.ImageParam(hl.Int(32), 1, "source"), hl.Param(hl.Int(8), "by")
    out = hl.Func("out")
    out[x] = source[x + by]
    return out.compile_to_callable([source, by, hl.Param(hl.Handle(), "unused")])


def test_arguments_go_by_position_or_by_name(shifted):
    source, out = np.arange(9, dtype=np.int32), np.zeros(2, np.int32)
    shifted(source, 1, None, out)
    assert out.tolist() == [1, 2]
    shifted(hl.Buffer(source), out=out, unused=None, by=np.uint64(7))
    assert out.tolist() == [7, 8]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("f(a, 0, None)", "expected 4 arguments, but got 3"),
        ("f(a, 0, None, out, out)", "expected 4 arguments, but got 5"),
        ("f(a, 0, None, out, by=1)", "`by` is given both"),
        ("f(a, 0, None, output=out)", "no argument is named `output`"),
        ("f(a, 0, out=out)", "`unused` is given neither"),
        ("f(a, 128, None, out)", "`by` is int8, which cannot hold 128"),
        ("f(a, 0.5, None, out)", "`by` is int8, which cannot hold 0.5"),
        ("f([1, 2], 0, None, out)", "`source` must be a Buffer or an array, not list"),
        ("f(hl.Buffer(), 0, None, out)", "undefined"),
        ("f(a.astype('f4'), 0, None, out)", "`source` holds i32"),
        ("f(a[None], 0, None, out)", "`source` has 1 dimension"),
        ("f(a, 8, None, out)", "`source`"),
        ("f(a, 0, None, a)", "overlap|share"),
    ],
)
def test_a_bad_call_names_its_line_and_writes_nothing(shifted, call, message):
    a, out = np.arange(9, dtype=np.int32), np.full(2, 77, np.int32)
    with pytest.raises(hl.HalideError, match=rf"^user\.py:1: .*({message})"):
        eval(compile(call, "user.py", "eval"), {"f": shifted, "a": a, "out": out, "hl": hl})
    assert out.tolist() == [77, 77]


def test_a_buffer_with_no_memory_makes_the_call_a_query(shifted):
    source, out = (hl.Buffer.make_bounds_query(hl.Int(32), [size]) for size in (1, 20))
    shifted(source, -3, None, out)
    assert (source.dim(0).min(), source.dim(0).extent()) == (-3, 20)


def test_infer_input_bounds_allocates_only_the_inputs_that_have_no_buffer():
    free, given = (hl.ImageParam(hl.UInt(8), 1, name) for name in ("free", "given"))
    f, kept = hl.lambda_func(x, free[2 * x - 1] + given[x]), hl.Buffer(hl.UInt(8), [50])
    given.set(kept)
    f.infer_input_bounds([10])
    assert (free.get().left(), free.get().right()) == (-1, 17) and given.get() is kept
    assert f.realize([10]).all_equal(0)


def test_a_pipeline_has_several_outputs_and_requirements():
    p = hl.Param(hl.Float(64), "p")
    pipeline = hl.Pipeline([hl.lambda_func(x, (x, p)), hl.lambda_func(x, x > 0)])
    pipeline.add_requirement(p > 0, "p is", p)
    call = pipeline.compile_to_callable(pipeline.infer_arguments())
    outputs = [np.zeros(2, dtype) for dtype in ("i4", "f8", "?")]
    call(0.1, *outputs)
    assert [each.tolist() for each in outputs] == [[0, 1], [0.1, 0.1], [False, True]]
    with pytest.raises(hl.HalideError, match="p is -1.500000"):
        call(-1.5, *outputs)
    with pytest.raises(hl.HalideError, match="`p`, which is not among the arguments"):
        pipeline.compile_to_callable([])


EXTERN = """
#include <stdint.h>
typedef struct { int32_t min, extent, stride, flags; } dim_t;
typedef struct { uint64_t device, interface; int32_t *host; uint64_t flags; uint32_t type;
                 int32_t rank; dim_t *dim; void *padding; } buffer_t;
int test_scaled_shift(int32_t shift, buffer_t *in, float scale, buffer_t *out) {
    if (!in->host) {
        in->dim[0].min = out->dim[0].min + shift;
        in->dim[0].extent = out->dim[0].extent;
        return 0;
    }
    for (int i = 0; i < out->dim[0].extent; i++)
        out->host[i] = scale * in->host[out->dim[0].min + i + shift - in->dim[0].min];
    return scale < 0 ? 7 : 0;
}
"""


def test_an_extern_stage_calls_c_with_halides_buffers(cc, tmp_path):
    squares, scale = hl.lambda_func(x, x * x).compute_root(), hl.Param(hl.Float(32), "scale", 2)
    f = hl.Func("f")
    f.define_extern("test_scaled_shift", [3, squares, scale], hl.Int(32), 1)
    with pytest.raises(
        hl.HalideError, match="no loaded library has the symbol `test_scaled_shift`"
    ):
        f.realize([3])
    library = tmp_path / "extern.so"
    subprocess.run(
        [cc, "-shared", "-fPIC", "-xc", "-", "-o", library], input=EXTERN.encode(), check=True
    )
    ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    assert np.asarray(f.realize([3])).tolist() == [18, 32, 50]
    scale.set(-1)
    with pytest.raises(hl.HalideError, match="returned 7"):
        f.realize([3])
