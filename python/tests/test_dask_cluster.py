"""`oxyhalide.dask` on a cluster of two worker processes."""

import math
import os
import runpy
import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from conftest import needs

import oxyhalide as hl

dask, da, distributed = needs("dask"), needs("dask.array"), needs("distributed")
apply = needs("oxyhalide.dask").apply

PIPELINES = Path(__file__).parents[2] / "bench" / "pipelines"
# Every point of these depends on the whole image.
UNBOUNDED = {"hist_equalize", "iir_blur"}
WORKER_BYTES = 400 * 10**6


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def uneven(length, seed):
    """Channels are cut apart. Longer axes get chunks of 1 and 2, under the reach of any stencil."""
    if length < 8:
        return (1,) * length
    first = length // 3 + seed
    return (first, 1, 2, length - first - 3) if seed % 2 else (1, first, 2, length - first - 3)


def boxes_computed(array):
    tasks = dict(array.dask).values()
    return [task.args[2] for task in tasks if getattr(task, "func", print).__name__ == "run"]


@pytest.mark.parametrize("name", sorted(path.stem for path in PIPELINES.glob("*.py")))
def test_imaging_pipelines_give_the_bits_of_one_call(client, name):
    pipeline = runpy.run_path(str(PIPELINES / f"{name}.py"))
    inputs = pipeline["inputs"](np.random.default_rng(0), 2)
    if name == "local_laplacian":
        # It reaches about 400 pixels, and a chunk should need less than the image.
        inputs = [np.tile(inputs[0], (1, 2, 7))]
    shape = pipeline["output_shape"](*inputs)
    images, out = pipeline["build"](hl)
    expected = np.empty(shape, pipeline["DTYPE"])
    out.compile_to_callable(images)(*inputs, expected)

    arrays = [da.from_array(each, tuple(uneven(n, 1) for n in each.shape)) for each in inputs]
    chunks = tuple(uneven(length, 2) for length in shape)
    result = apply(out, dict(zip(images, arrays, strict=True)), shape, chunks=chunks)
    assert result.chunks == chunks
    assert result.compute().tobytes() == expected.tobytes()
    count = len(boxes_computed(result))
    assert count == 1 if name in UNBOUNDED else count >= 16


def weighted_sum():
    """Each point of a 3 by 5 window has its own weight. Returns the input, output and weights."""
    x, y = hl.vars("x y")
    src, out = hl.ImageParam(hl.UInt(32), 2, "src"), hl.Func("out")
    edged, weights = hl.BoundaryConditions.mirror_image(src), np.arange(1, 16).reshape(3, 5)
    out[x, y] = sum(int(w) * edged[x + i - 2, y + j - 1] for (j, i), w in np.ndenumerate(weights))
    return src, out.vectorize(x, 16).parallel(y, 16), weights.astype(np.uint32)


@contextmanager
def dumping(client, folder):
    """Each compile on a worker leaves a file in a folder of that worker's."""

    def start():
        os.environ["OXY_DUMP_DIR"] = str(folder / str(os.getpid()))

    client.run(start)
    yield
    client.run(lambda: os.environ.pop("OXY_DUMP_DIR"))


def test_each_worker_compiles_once_and_keeps_to_its_cores(client, tmp_path):
    src, out, weights = weighted_sum()
    out.unroll(hl.Var("x"), 2)
    with dumping(client, tmp_path):
        for size in (200, 300):
            ones = da.ones((size, size), dtype=np.uint32, chunks=20)
            assert (apply(out, {src: ones}).compute() == weights.sum()).all()
    assert [len(list(folder.glob("*.stmt"))) for folder in tmp_path.iterdir()] == [1, 1]

    threads = needs("oxyhalide.dask._resources").threads_for_a_call
    shares = [client.submit(threads, 1, workers=[at], pure=False) for at in client.nthreads()]
    assert sum(client.gather(shares)) <= max(2, dask.system.CPU_COUNT)


def test_the_workers_memory_limit_decides_what_fits(client):
    x, y = hl.vars("x y")
    src, out = hl.ImageParam(hl.Float(32), 2, "src"), hl.Func("out")
    out[x, y] = src[x, y] / hl.sum(src[x, hl.RDom([(0, src.height())]).x])
    with pytest.raises(hl.HalideError, match="axis 0 of `src`.*worker's memory limit is 381"):
        apply(out, {src: da.ones((10**5, 10**4), dtype=np.float32, chunks=1000)})


def test_slow_a_zarr_image_is_right_when_a_worker_is_killed(client, tmp_path):
    """With OXY_FULL_SIZE=1 the image is ten times the memory of both workers together."""
    is_full = os.environ.get("OXY_FULL_SIZE") == "1"
    chunk, limit = (2048, WORKER_BYTES) if is_full else (256, 10**6)
    side = math.isqrt(10 * 2 * limit // 4) + 1
    # The image is rows[y] + columns[x], so the result is such a sum too.
    rows, columns = np.random.default_rng(3).integers(0, 2**32, (2, side), np.uint32)

    def outer_sum(rows, columns):
        return da.from_array(rows, chunk)[:, None] + da.from_array(columns, chunk)

    def store(array, name):
        zarr, path = needs("zarr"), tmp_path / name
        like = {"shape": array.shape, "chunks": array.chunksize, "dtype": array.dtype}
        stored = zarr.create_array(path, **like, compressors=None)
        array.store(stored, lock=False)
        return da.from_zarr(stored)

    def kill_once(block, block_id=None):
        if block_id == (side // chunk // 2,) * 2 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    src, out, weights = weighted_sum()
    image, before = store(outer_sum(rows, columns), "in.zarr"), set(client.nthreads())
    with dask.config.set({} if is_full else {"oxyhalide.memory-limit": limit}):
        result = apply(out, {src: image})
    result = store(result.map_blocks(kill_once, meta=result._meta), "out.zarr")
    client.wait_for_workers(2, timeout=600)
    assert len(before & set(client.nthreads())) == 1

    def along(line, taps):
        return np.correlate(np.pad(line, len(taps) // 2, "symmetric"), taps.astype(np.uint32))

    expected = outer_sum(along(rows, weights.sum(1)), along(columns, weights.sum(0)))
    assert (result == expected).all().compute()
