"""GPU schedules and DLPack, on each back end that is present and on the CUDA simulator."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import absent

import oxyhalide as hl

x, y, bx, by, tx, ty = map(hl.Var, ["x", "y", "bx", "by", "tx", "ty"])


@pytest.fixture(params=["cuda", "opencl"])
def target(request):
    target = hl.Target(f"host-{request.param}")
    if not hl.host_supports_target_device(target):
        if request.param == "opencl":
            absent("an OpenCL driver")
        pytest.skip("there is no CUDA device, so only the simulator runs CUDA")
    return target


def increment(target):
    src, out = hl.ImageParam(hl.Int(32), 2, "src"), hl.Func("out")
    out[x, y] = src[x, y] + 1
    if target.has_gpu_feature():
        out.gpu_tile(x, y, tx, ty, 4, 2, hl.TailStrategy.GuardWithIf)
    return out.compile_to_callable([src], target)


@pytest.mark.parametrize(
    "call",
    """gpu_tile(x, y, bx, by, tx, ty, 4, 2)
    gpu_tile(x, y, bx, by, tx, ty, 4, 2, hl.TailStrategy.Auto, hl.DeviceAPI.CUDA)
    gpu_tile(x, y, bx=bx, by=by, tx=tx, ty=ty, x_size=4, y_size=2, device_api=hl.DeviceAPI.OpenCL)
    tile(x, y, bx, by, tx, ty, 4, 2).gpu(bx, by, tx, ty)
    tile(x, y, bx, by, tx, ty, 4, 2).gpu_blocks(bx, block_y=by).gpu_threads(tx).gpu_threads(ty)
    """.strip().splitlines(),
)
def test_halides_forms_give_one_schedule(call, capsys, monkeypatch):
    monkeypatch.setenv("HL_JIT_TARGET", "host-opencl")
    f = hl.Func("f")
    f[x, y] = x + y
    eval(f"f.{call.strip()}").print_loop_nest()
    kinds = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "gpu" in line]
    assert kinds == ["gpu_block"] * 2 + ["gpu_thread"] * 2


def test_buffers_stay_on_the_device_and_arrays_come_back(target):
    step = increment(target)
    array, (first, second) = np.int32([[1, 2, 3]]), (hl.Buffer(hl.Int(32), [3, 1]) for _ in "12")
    step(array, first)
    step(first, second)
    assert first.has_device_allocation() and second.device_sync() == 0
    second[0, 0] += 10
    assert not second.has_device_allocation()
    second.copy_to_device(target)
    assert second.has_device_allocation()
    step(second.cropped(0, 0, 2), array[:, :2])
    assert array.tolist() == [[14, 5, 3]]

    # Once NumPy has a buffer's memory, each sees what the other writes.
    shared = np.asarray(first)
    step(array, first)
    assert shared.tolist() == [[15, 6, 4]]
    shared[0, 0] = 0
    step(first, second)
    assert np.asarray(second).tolist() == [[1, 7, 5]]


class Foreign:
    """Another library's array, which has only DLPack."""

    def __init__(self, buffer):
        self.__dlpack__, self.__dlpack_device__ = buffer.__dlpack__, buffer.__dlpack_device__


def test_cuda_arrays_are_exchanged_without_a_copy(target):
    step, theirs = increment(target), hl.Buffer(hl.Int(32), [3, 2])
    step(np.arange(6, dtype=np.int32).reshape(2, 3), theirs)
    if not target.has_feature(hl.TargetFeature.CUDA):
        assert np.from_dlpack(theirs).tolist() == [[1, 2, 3], [4, 5, 6]]
        return
    assert theirs.__dlpack_device__() == (2, 0)
    row = theirs.cropped(1, 1, 1)
    for run, value in [(step, 20), (increment(hl.Target("host")), 30)]:
        run(np.full((1, 3), value, np.int32), Foreign(row))
        assert np.asarray(theirs.copy()).tolist() == [[1, 2, 3], [value + 1] * 3]
    ours = hl.Buffer(Foreign(theirs))
    ours[0, 0] = -7
    assert theirs.copy_to_host() == 0 and theirs[0, 0] == -7
    with pytest.raises(BufferError, match="use a copy"):
        memoryview(ours)
    assert np.asarray(ours).tolist() == [[-7, 2, 3], [31, 31, 31]]
    with pytest.raises(hl.HalideError, match="shares memory|overlap"):
        step(Foreign(theirs), Foreign(theirs))
    del ours
    assert np.from_dlpack(theirs, device="cpu")[0, 0] == -7

    # Two arrays that interleave each keep their own elements.
    pairs, pair = hl.Buffer(hl.Int(32), [2, 5]), hl.Func("pair")
    pairs.copy_to_device(target)
    pair[x] = (x + 1, -x)
    pair.realize([Foreign(pairs.sliced(0, side)) for side in (0, 1)], hl.Target("host"))
    assert np.asarray(pairs).T.tolist() == [[1, 2, 3, 4, 5], [0, -1, -2, -3, -4]]


def test_these_tests_pass_on_the_cuda_simulator(tmp_path):
    built = Path(hl._native.__file__).resolve().parent / "deps" / "liboxyhalide_gpu_checks.so"
    if not built.exists():
        absent("the CUDA simulator")
    (tmp_path / "libcuda.so").symlink_to(built)
    command = [sys.executable, "-m", "pytest", __file__, "-k", "cuda] and not simulator"]
    environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "2 passed" in done.stdout, done.stdout
