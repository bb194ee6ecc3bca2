"""`oxyhalide.dask` on Dask's local schedulers."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import needs

import oxyhalide as hl

dask, da = needs("dask"), needs("dask.array")
apply = needs("oxyhalide.dask").apply

x, y = hl.vars("x y")
IMAGE = np.random.default_rng(1).integers(0, 1000, (37, 53), np.int32)
UNEVEN = ((1, 2, 20, 0, 14), (30, 1, 1, 21))


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


def source(name="src", rank=2, type=None):
    return hl.ImageParam(type or hl.Int(32), rank, name)


def define(value, name="out"):
    func = hl.Func(name)
    func[x, y] = value
    return func


def stencil(src, condition=hl.BoundaryConditions.repeat_edge):
    edged = condition(src)
    return define(edged[x - 3, y + 2] * 1000 + edged[x + 4, y - 1]).vectorize(x, 8)


def row_sums(src):
    out, r = define(src[x, y]), hl.RDom([(1, src.width() - 1)])
    out[r.x, y] += out[r.x - 1, y]
    return out


def one_call(func, inputs, shape=IMAGE.shape):
    for image, array in inputs.items():
        image.set(array)
    return np.asarray(func.realize(list(shape[::-1])))


def calls(array):
    """The tasks that run the pipeline."""
    return [
        t for t in dict(array.dask).values() if getattr(t, "func", None) is type(job(array)).run
    ]


def job(array):
    (node,) = (node for key, node in dict(array.dask).items() if str(key).startswith("pipeline-"))
    return node.value


def same(found, expected):
    np.testing.assert_array_equal(np.asarray(found), expected, strict=True)


@pytest.mark.parametrize(
    ("condition", "mode"),
    [
        (hl.BoundaryConditions.repeat_edge, "edge"),
        (hl.BoundaryConditions.mirror_image, "symmetric"),
        (hl.BoundaryConditions.mirror_interior, "reflect"),
        (hl.BoundaryConditions.repeat_image, "wrap"),
        (lambda src: hl.BoundaryConditions.constant_exterior(src, 0), "constant"),
    ],
)
def test_boundary_conditions_apply_only_at_the_true_edges(condition, mode):
    src, padded = source(), np.pad(IMAGE, 4, mode)
    result = apply(stencil(src, condition), {src: da.from_array(IMAGE, UNEVEN)})
    assert result.chunks == UNEVEN
    same(result, padded[6:43, 1:54] * 1000 + padded[3:40, 8:61])
    reads = {task.args[2]: task.args[3][0] for task in calls(result)}
    assert reads[(3, 23), (31, 32)] == (
        ((0, 37), (0, 53)) if mode == "wrap" else ((2, 25), (28, 36))
    )


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_other_local_schedulers(scheduler):
    src = source()
    out = stencil(src).parallel(y)
    result = apply(out, {src: da.from_array(IMAGE, UNEVEN)})
    same(result.compute(scheduler=scheduler, num_workers=2), one_call(out, {src: IMAGE}))


def test_inputs_of_every_kind():
    src, half, table, scalar = source(), source("half"), source("table", 1), source("scalar", 0)
    taps, twin = source("taps", 1), source("src")
    values, embedded = np.arange(1000, dtype=np.int32) ** 2, np.arange(7, dtype=np.int32)
    centred = hl.Buffer(np.array([3, 5, 7], np.int32))
    centred.translate(0, -1)
    taps.set(centred)
    out = define(
        table[hl.clamp(src[x, y], 0, 999)] * taps[-1]
        + half[y / 2, x / 2] * taps[1]
        + scalar[()] * twin[x, y]
        + hl.Buffer(embedded)[x % 7]
    )
    small = IMAGE[:19, :27].T
    result = apply(
        out,
        {
            src: needs("xarray").DataArray(da.from_array(IMAGE, UNEVEN)),
            half: da.from_array(small.astype(">i4"), (5, 7)),
            table: values,
            scalar: da.from_array(IMAGE, 9).max(),
            twin: IMAGE[::-1],
        },
    )
    expected = values[IMAGE] * 3 + small.T.repeat(2, 0).repeat(2, 1)[:37, :53] * 7
    same(result, expected + IMAGE.max() * IMAGE[::-1] + embedded[np.arange(53) % 7])


def test_coordinates_shapes_and_random_numbers_are_those_of_the_whole():
    src, out = source(), hl.Func("out")
    noise = define(hl.random_int() % 100 + src.height(), "noise").compute_root().memoize()
    out[x, y] = src[src.width() - 1 - x, y] + noise[x, y] + x * y
    out[x, y] += out.output_buffer().width()
    out.output_buffer().dim(0).set_bounds(0, src.width())
    out.bound(y, 0, src.height()).align_bounds(x, 4)
    result = apply(out, {src: da.from_array(IMAGE, 10)})
    assert len(calls(result)) == 24
    same(result, one_call(out, {src: IMAGE}))


def test_parameters_are_fixed_when_applied():
    gain, offset = hl.Param(hl.Int(32), "p", 2), hl.Param(hl.Int(32), "p", 0)
    src, image = source(), da.from_array(IMAGE, 20)
    out = define(hl.BoundaryConditions.repeat_edge(src)[x + offset, y] * gain)
    twice, shifted = apply(out, {src: image}), apply(out, {offset: 25, src: image})
    gain.set(3)
    thrice = apply(out, {src: image})
    found = dask.compute(twice, shifted, thrice)
    same(
        found,
        np.array([IMAGE * 2, np.pad(IMAGE, [(0, 0), (0, 25)], "edge")[:, 25:] * 2, IMAGE * 3]),
    )


def test_tuples_and_several_outputs_are_computed_together():
    src = source()
    pair, flags = define((src[x, y] + 1, hl.f32(src[x, y]) / 4), "pair"), define(src[x, y] > 9)
    results = apply(hl.Pipeline([pair, flags]), {src: da.from_array(IMAGE, UNEVEN)})
    expected = [IMAGE + 1, IMAGE.astype(np.float32) / 4, IMAGE > 9]
    assert [result.dtype for result in results] == [each.dtype for each in expected]
    for found, each in zip(dask.compute(*results), expected, strict=True):
        same(found, each)


def test_shapes_and_chunks():
    src, image = source(), da.from_array(IMAGE, (10, 16))
    for value, shape, chunks, expected in [
        (src[2 * x, 2 * y], (19, 27), (5, 8), IMAGE[::2, ::2]),
        (src[x / 2, y], (37, 106), (10, 16), IMAGE.repeat(2, 1)),
        (src[y, x], (53, 37), (16, 10), IMAGE.T),
        (src[x, y], (0, 5), (0, 5), IMAGE[:0, :5]),
    ]:
        result = apply(define(value), {src: image}, shape)
        assert result.chunksize == chunks
        same(result, expected)
    ramp = apply(define(x + 10 * y), {}, (3, 4), chunks=2)
    assert ramp.chunks == ((2, 1), (2, 2))
    same(ramp, np.add.outer([0, 10, 20], range(4), dtype=np.int32))


def test_names_follow_everything_that_matters():
    def name(value=1, vector=4, array=IMAGE, table=1, chunks=10, shape=None):
        src, gain = source(), hl.Param(hl.Int(32), "gain", value)
        embedded = hl.Buffer(np.array([table], np.int32), "table")
        out = define(src[x, y] * gain + embedded[0]).vectorize(x, vector)
        return apply(out, {src: da.from_array(array, 10)}, shape, chunks=chunks).name

    assert name() == name()
    changes = {
        "value": 2,
        "vector": 8,
        "array": IMAGE + 1,
        "table": 2,
        "chunks": 9,
        "shape": (9, 9),
    }
    assert len({name(), *(name(**{key: value}) for key, value in changes.items())}) == 7


def test_work_along_a_whole_axis_is_done_once():
    src, image = source(), da.from_array(IMAGE, 10)
    sums = apply(row_sums(src), {src: image})
    assert (len(calls(sums)), sums.chunks) == (4, image.chunks)
    same(sums, IMAGE.cumsum(1, np.int32))

    r, counts, total = hl.RDom(src), hl.Func("counts"), hl.Func("total")
    counts[x] = 0
    counts[src[r.x, r.y] % 16] += 1
    histogram = apply(counts, {src: image}, [16], chunks=5)
    assert len(calls(histogram)) == 1
    same(histogram, np.bincount(IMAGE.ravel() % 16).astype(np.int32))
    total[()] = hl.sum(src[r.x, r.y])
    assert apply(total, {src: image}, ()).compute() == IMAGE.sum()


def test_a_gather_from_anywhere_joins_its_input_once():
    src = source()
    out = define(src[hl.clamp(src[x, y], 0, 52), hl.clamp(src[x, y] % 40, 0, 36)])
    result = apply(out, {src: da.from_array(IMAGE, 10)})
    joins = [key for key in dict(result.dask) if key[0].startswith("joined-")]
    assert (len(calls(result)), len(joins)) == (24, 1)
    same(result, IMAGE[np.minimum(IMAGE % 40, 36), np.minimum(IMAGE, 52)])


def test_a_whole_axis_that_cannot_fit_is_refused_at_once():
    src, image = source(), da.zeros((10**6, 10**6), dtype=np.int32, chunks=(10**5, 10**4))
    whole_rows = "a chunk .* the whole of axis 1 of `src`, so a task takes"
    with pytest.raises(hl.HalideError, match=whole_rows + ".*\nhelp: use smaller chunks along"):
        apply(row_sums(src), {src: image})
    with dask.config.set({"oxyhalide.memory-limit": "10 kB", "num_workers": 4}):
        with pytest.raises(hl.HalideError, match="axes 0 and 1 of `src`.*memory-limit is 9.77 kiB"):
            apply(stencil(src, hl.BoundaryConditions.repeat_image), {src: da.from_array(IMAGE, 9)})
        with pytest.raises(hl.HalideError, match=r"a chunk has the shape \(37, 53\)"):
            apply(stencil(src), {src: IMAGE})
        with pytest.warns(RuntimeWarning, match=whole_rows + ".* 4 may run at once"):
            same(apply(row_sums(src), {src: da.from_array(IMAGE, 9)}), IMAGE.cumsum(1, np.int32))


def test_a_block_goes_only_to_its_own_chunk():
    src, image = source(), da.zeros((400, 400), dtype=np.int32, chunks=100)
    result = apply(stencil(src), {src: image})
    for task in calls(result):
        blocks = [key for key in task.dependencies if key[0] == image.name]
        assert blocks == [(image.name, *task.key[1:])]
    assert len(result.dask) == 3 * 16 + 1


def test_a_store_larger_than_memory_is_read_again_rather_than_kept():
    src, stored = source(), needs("zarr").create_array({}, data=IMAGE, chunks=(12, 16))
    out, image = stencil(src), da.from_zarr(stored)
    for limit, is_kept in [(IMAGE.nbytes, True), (IMAGE.nbytes - 1, False)]:
        with dask.config.set({"oxyhalide.memory-limit": limit}):
            result = apply(out, {src: image})
        middle = dict(result.dask)[result.name, 1, 1]
        assert ((image.name, 1, 1) in middle.dependencies) == is_kept
        same(result, one_call(out, {src: IMAGE}))


def test_workers_round_as_the_client_does(monkeypatch):
    src, values = source(type=hl.Float(32)), np.random.default_rng(2).random((9, 9), np.float32)
    out = define(src[x, y] * src[x, y] - src[y, x])
    usual, fused = apply(out, {src: values}), one_call(out, {src: values}, (9, 9))
    monkeypatch.setenv("OXY_TARGET", "host-strict_float")
    strict = apply(out, {src: values})
    if not np.array_equal(fused, values * values - values.T):
        with pytest.raises(hl.HalideError, match="does not fuse multiply-adds"):
            usual.compute()
    monkeypatch.delenv("OXY_TARGET")
    same(strict, values * values - values.T)
    same(usual, fused)


def test_the_evaluator(monkeypatch):
    src = source()
    expected = one_call(stencil(src), {src: IMAGE})
    monkeypatch.setenv("OXY_TARGET", "evaluator")
    same(apply(stencil(src), {src: da.from_array(IMAGE, UNEVEN)}), expected)


def test_local_tasks_share_the_cores(monkeypatch):
    resources = needs("oxyhalide.dask._resources")
    monkeypatch.setattr(resources._native, "thread_count", lambda: 8)
    assert resources.threads_for_a_call(100) == 8
    with dask.config.set(num_workers=4), ThreadPoolExecutor(1) as pool:
        assert list(pool.map(resources.threads_for_a_call, [1, 2, 100])) == [8, 4, 2]


def test_mistakes_are_refused_before_anything_is_computed():
    src, gain, image = source(), hl.Param(hl.UInt(8), "gain"), da.from_array(IMAGE, 10)
    copy, scaled, checked = define(src[x, y]), define(src[x, y] * gain), source("checked")
    checked.dim(0).set_extent(8)
    for message, *arguments in [
        ("needed over 1:54 of axis 1, but .* 0:53", define(src[x + 1, y]), {src: image}),
        ("uses `src`, which has no array", copy, {}),
        ("holds int32, but its array holds float64", copy, {src: image / 2}),
        ("has 2 dimensions, but its array has 1", copy, {src: image[0]}),
        ("has a mask", copy, {src: da.ma.masked_less(image, 5)}),
        ("unknown size", copy, {src: image[image[:, 0] > 5]}),
        (r"has 2 dimensions, but the shape is \(4,\)", copy, {src: image}, [4]),
        ("no array to take the result's shape from", define(x), {}),
        ("`gain` has no value", scaled, {src: image}),
        ("`gain` is u8, which cannot hold 256", scaled, {src: image, gain: 256}),
        ("must have the extent 8, but has 53", define(checked[x, y]), {checked: image}),
        ("uses a stride of `src`", define(src.dim(1).stride()), {src: image}),
        ("NumPy has no bfloat16", define(hl.cast(hl.BFloat(16), x)), {}, [2, 2]),
    ]:
        with pytest.raises(hl.HalideError, match=rf"test_dask.py:\d+: .*{message}"):
            apply(*arguments)
    for arguments in [(src, {}), (copy, [image]), (copy, {"src": image}), (copy, {src: "a.zarr"})]:
        with pytest.raises(TypeError, match="expected .*, but got"):
            apply(*arguments)
    with pytest.raises(ValueError, match="negative size"):
        apply(copy, {src: image}, (-1, 4))


def test_the_example_in_the_docs_runs():
    page = (Path(__file__).parents[2] / "docs" / "dask.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example, {})


def test_dask_is_optional(run_python):
    printed = run_python("""
        import sys
        import oxyhalide
        assert "dask" not in sys.modules
        sys.modules["dask"] = None
        try:
            import oxyhalide.dask
        except ImportError as error:
            print(error)
    """)
    assert printed.endswith('help: pip install "oxyhalide[dask]"' + os.linesep)


def test_default_chunks_follow_whichever_axis_is_read():
    src, other, square = source(), source("other"), np.ones((64, 64), np.int32)
    rows = da.from_array(square, (4, -1))
    assert apply(define(src[y, x]), {src: rows}).chunksize == (64, 4)
    assert apply(define(src[x, y] + other[x, y]), {src: square, other: rows}).chunksize == (4, 64)
    halved = apply(define(src[2 * x, 2 * y]), {src: da.from_array(square, 16)}, (32, 32))
    assert halved.chunksize == (8, 8)


def test_arguments_that_would_be_ignored_or_too_long_are_refused():
    src, gain = source(), hl.Param(hl.Int(32), "gain", 1)
    out = define(src[x, y] * gain)
    for stale in ({hl.Param(hl.Int(32), "gain"): 5}, {source(): IMAGE}):
        with pytest.raises(hl.HalideError, match="does not use this"):
            apply(out, {src: IMAGE} | stale)
    with pytest.raises(hl.HalideError, match="`src` has the shape .* under 2"):
        apply(out, {src: da.ones((1, 1 << 31), dtype=np.int32, chunks=1 << 30)})


def test_an_xarray_without_chunks_is_not_read_until_it_is_computed(tmp_path):
    xarray, src, path = needs("xarray"), source(), tmp_path / "image.zarr"
    stored = xarray.Dataset({"a": (("y", "x"), IMAGE)}).chunk(20)
    stored.to_zarr(path, consolidated=False)
    opened = xarray.open_dataset(path, engine="zarr", consolidated=False).a
    result = apply(define(src[x, y] + 1), {src: opened})
    (stored * 2).to_zarr(path, mode="r+", consolidated=False)
    assert result.chunksize == (20, 20)
    same(result, 2 * IMAGE + 1)


def test_a_refusal_names_an_axis_that_only_some_chunks_need_whole():
    src, image = source(), da.ones((20000, 20000), dtype=np.int32, chunks=(100, -1))
    with dask.config.set({"oxyhalide.memory-limit": "1 GB"}):
        with pytest.raises(hl.HalideError, match="the whole of axis 0 of `src`"):
            apply(define(src[x, y] - src[x, 0]), {src: image})
