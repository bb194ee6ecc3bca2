"""Arrays to and from NumPy, DLPack, files, pickles and text."""

import copy
import ctypes
import gc
import io
import pickle
import weakref

import numpy as np
import pytest
from conftest import absent
from random_arrays import ALL, assert_same, draws

from oxyhalide import nd


@pytest.mark.parametrize("dtype", ALL)
def test_every_route_keeps_the_elements(dtype):
    for draw in draws(dtype):
        values, array = draw.twins(dtype, draw.shape())
        for taken in (nd.asarray(values), nd.asarray(values, copy=False), nd.from_dlpack(values)):
            assert_same(taken, values)
        assert_same(nd.asarray(np.from_dlpack(array)), values)
        assert_same(nd.asarray(values.astype(values.dtype.newbyteorder())), values)
        assert_same(pickle.loads(pickle.dumps(array)), values)
        assert repr(array.tolist()) == repr(values.tolist())

        ours, theirs = io.BytesIO(), io.BytesIO()
        nd.save(ours, array)
        assert_same(array, np.load(io.BytesIO(ours.getvalue())))
        order, swap = draw.choice("CF"), draw.choice("<>")
        np.save(theirs, values.astype(values.dtype.newbyteorder(swap), order))
        assert_same(nd.load(io.BytesIO(theirs.getvalue())), values)


def test_asarray_copies_unless_told_not_to():
    values = np.arange(4.0)
    copied, shared = nd.asarray(values), nd.asarray(values, copy=False)
    copied[0], shared[1] = 7, 8
    assert values.tolist() == [0, 8, 2, 3]
    assert np.shares_memory(np.asarray(shared), values)
    assert nd.asarray(copied) is copied
    for separate in (nd.asarray(copied, copy=True), copy.copy(copied), copy.deepcopy(copied)):
        separate[0] = 9
    assert copied.tolist() == [7, 1, 2, 3]
    with pytest.raises(ValueError, match="copy=False"):
        nd.asarray(values, dtype=nd.float32, copy=False)


def test_unaligned_memory_is_copied_but_not_shared():
    values = np.frombuffer(bytes(1) + np.arange(3.0).tobytes(), offset=1)
    assert_same(nd.asarray(values), np.arange(3.0))
    with pytest.raises(ValueError, match="align"):
        nd.asarray(values, copy=False)


def test_read_only_memory_is_never_written():
    values = np.arange(3)
    values.flags.writeable = False
    for shared in (nd.asarray(values, copy=False), nd.from_dlpack(values)):
        with pytest.raises(ValueError, match="read-only"):
            shared[0] = 1
        assert not np.asarray(shared).flags.writeable
        assert not np.from_dlpack(shared).flags.writeable


@pytest.mark.parametrize("share", [lambda x: nd.asarray(x, copy=False), nd.from_dlpack])
def test_shared_memory_lives_exactly_as_long_as_its_users(share):
    values = np.arange(5)
    watcher, doubled = weakref.ref(values), share(values)[1:]
    del values
    gc.collect()
    assert watcher() is not None
    doubled = doubled * 2
    assert doubled.tolist() == [2, 4, 6, 8]
    assert watcher() is None


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack])
def test_writing_through_a_numpy_view_changes_the_array_but_no_earlier_result(export):
    array = nd.asarray([1.0, 2.0]) + 1
    before = array * 2
    view = export(array)
    between = array * 3
    view[0] = 50
    assert (before.tolist(), between.tolist(), array.tolist()) == ([4, 6], [6, 9], [50, 3])


def test_dlpack_options():
    class Unversioned:
        def __dlpack__(self):
            return array.__dlpack__()

    array = nd.asarray([1.5, 2.5], dtype=nd.bfloat16)
    assert nd.from_dlpack(Unversioned()).tolist() == [1.5, 2.5]
    assert array.__dlpack_device__() == (1, 0)
    with pytest.raises(BufferError, match="main memory"):
        array.__dlpack__(dl_device=(2, 0))
    with pytest.raises(BufferError, match="bfloat16"):
        np.asarray(array)
    array = nd.asarray([1, 2])
    assert not np.shares_memory(np.from_dlpack(array, copy=True), np.asarray(array))
    values = np.arange(2)
    assert not np.shares_memory(np.asarray(nd.from_dlpack(values, copy=True)), values)


def test_other_buffers_and_numpy_operands():
    assert_same(nd.asarray(b"ab"), np.array([97, 98], np.uint8))
    assert_same(nd.asarray((ctypes.c_int16 * 2)(3, 4)), np.array([3, 4], np.int16))
    assert bytes(nd.asarray([[1, 2], [3, 4]], dtype=nd.uint8).T) == bytes([1, 3, 2, 4])
    ones = nd.ones(2, dtype=nd.float32)
    assert_same(np.sqrt(4.0) * ones, np.full(2, 2, np.float32))
    assert_same(np.arange(2) - ones, np.array([-1.0, 0.0]))


@pytest.mark.parametrize("name", ["savez", "savez_compressed"])
def test_archives_pass_both_ways(name, tmp_path):
    path, values = tmp_path / "größe.npz", np.arange(5000).reshape(50, 100)
    getattr(nd, name)(path, nd.asarray(values).T, **{"größe": nd.asarray(True)})
    with np.load(path) as theirs:
        assert list(theirs) == ["arr_0", "größe"]
        assert np.array_equal(theirs["arr_0"], values.T) and theirs["größe"]
    getattr(np, name)(path, first=values, second=np.zeros((0, 2)))
    ours = nd.load(path)
    assert_same(ours["first"], values)
    assert_same(ours["second"], np.zeros((0, 2)))


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


def with_header(text):
    return b"\x93NUMPY\x01\x00" + (len(text) + 1).to_bytes(2, "little") + text.encode() + b"\n"


NPY, NPZ = saved(np.save, np.arange(9)), saved(np.savez, np.full(9, 0x5555))
BAD_FILES = {
    "empty": (b"", "cut short"),
    "text": (b"1, 2, 3, 4\n", "not a .npy file"),
    "short": (NPY[:-1], "cut short"),
    "strings": (saved(np.save, np.array(["a"])), "<U1"),
    "objects": (saved(np.save, np.array([None])), "|O"),
    "records": (saved(np.save, np.zeros(1, "i4,f4")), "cannot hold"),
    "huge": (NPY.replace(b"(9,), }" + b" " * 19, b"(" + b"9" * 19 + b",9), }"), "too large"),
    "nested": (with_header("(" * 4000), "damaged"),
    "short archive": (NPZ[:-30], "archive"),
    "changed archive": (NPZ.replace(b"\x55\x55", b"\x55\x56", 1), "checksum"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_are_refused_with_the_cause(name):
    contents, cause = BAD_FILES[name]
    with pytest.raises(ValueError) as raised:
        nd.load(io.BytesIO(contents))
    assert cause in str(raised.value)


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "kept.npy"
    nd.save(path, nd.arange(3))
    with pytest.raises(TypeError, match="bfloat16"):
        nd.savez(path, nd.arange(2), nd.zeros(1, dtype=nd.bfloat16))
    assert list(tmp_path.iterdir()) == [path]
    assert nd.load(path).tolist() == [0, 1, 2]
    with pytest.raises(FileNotFoundError, match="absent/new.npy"):
        nd.save(tmp_path / "absent/new.npy", nd.arange(3))


def test_a_pickle_of_the_first_version_still_loads():
    stored = (
        b"coxyhalide.nd._core\n_unpickle_v1\n(C\x04\x01\x00\x02\x01](K\x02ecoxyhalide.nd\nint16\n"
        b"Vcpu\ntR."
    )
    assert_same(pickle.loads(stored), np.array([1, 258], np.int16))
    assert pickle.loads(pickle.dumps((nd.float32, nd.exp, nd.sum))) == (nd.float32, nd.exp, nd.sum)


def test_printing():
    matrix = nd.asarray([[0.1, -2], [nd.nan, 1e20]], dtype=nd.float32)
    assert repr(matrix) == "Array([[ 0.1, -2.0],\n       [ nan, 1e20]], dtype=float32)"
    assert repr(nd.zeros((0, 2))) == "Array([], dtype=float64, shape=(0, 2))"
    assert str(nd.arange(2000)) == "[   0,    1,    2, ..., 1997, 1998, 1999]"
    assert f"{nd.asarray(1 / 3):.2f} {nd.asarray(1 - 2j)}" == "0.33 1.0-2.0j"


def test_slow_arrays_on_an_opencl_device():
    if "opencl" not in nd.__array_namespace_info__().devices():
        absent("an OpenCL device")
    values = np.array([[3, 1, 2], [6, 5, 4]], np.float32)
    array = nd.asarray(values, device="opencl")
    results = [array * 2 + nd.ones_like(array), nd.sort(array), array[[1, 0]]]
    for got, want in zip(results, [values * 2 + 1, np.sort(values), values[::-1]], strict=True):
        assert got.device == "opencl"
        assert_same(got, want)
    assert_same(nd.load(io.BytesIO(saved(nd.save, results[0]))), values * 2 + 1)
    assert array.__dlpack_device__() == (4, 0)
    assert_same(nd.asarray(np.from_dlpack(array, device="cpu")), values)
    with pytest.raises(ValueError, match="different devices"):
        array + array.to_device("cpu")
