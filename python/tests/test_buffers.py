import gc
import hashlib
import weakref

import numpy as np
import pytest

import oxyhalide as hl
import oxyhalide.imageio

x, y = hl.vars("x y")
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


class OldDLPack:
    def __init__(self, array):
        self.__dlpack__ = lambda stream=None: array.__dlpack__()
        self.__dlpack_device__ = array.__dlpack_device__


def copier(type: hl.Type) -> hl.Callable:
    source = hl.ImageParam(type, 2, "source")
    return hl.lambda_func(x, y, source[x, y]).vectorize(x, 4).compile_to_callable([source])


def layouts(dtype="i4"):
    base = np.arange(120).astype(dtype).reshape(10, 12)
    return [base[:5, :6], base[::2, ::2], base[4::-1, :5:-1], base[:6, :5].T, base[5:, 3:9]]


@pytest.mark.parametrize("dtype", DTYPES)
def test_arrays_go_in_and_out_without_a_copy(dtype):
    for array in layouts(dtype):
        for given in (array, OnlyDLPack(array), OldDLPack(array)):
            buffer = hl.Buffer(given)
            assert (buffer.width(), buffer.height(), buffer[1, 2]) == (6, 5, array[2, 1])
            for back in (np.asarray(buffer), np.from_dlpack(buffer)):
                assert back.__array_interface__ == array.__array_interface__
        assert np.array_equal(np.from_dlpack(OldDLPack(buffer)), array)


def test_a_call_takes_any_strides_and_writes_only_its_output():
    copy = copier(hl.Int(32))
    for source in [*layouts(), np.broadcast_to(np.int32(7), (5, 6))]:
        for output, expected in zip(layouts(), layouts(), strict=True):
            expected[...] = source
            copy(source, output)
            assert np.array_equal(output.base, expected.base)


def test_a_read_only_array_is_read_but_never_written():
    array, output = np.ones((2, 2), np.int32), np.zeros((2, 2), np.int32)
    array.flags.writeable = False
    copy = copier(hl.Int(32))
    for given in (array, OnlyDLPack(array)):
        buffer = hl.Buffer(given).cropped(0, 0, 2)
        for write in (
            lambda b: b.fill(2),
            lambda b: b.__setitem__((0, 0), 2),
            lambda b: b.copy_from(hl.Buffer(output)),
            lambda b: np.asarray(b).fill(2),
            lambda b: np.from_dlpack(b).fill(2),
            lambda b: b.__dlpack__(),
            lambda b: copy(output, b),
            lambda b: copy(output, array),
            lambda b: hl.lambda_func(x, y, 2).realize(b),
        ):
            with pytest.raises((ValueError, BufferError, hl.HalideError), match="read-only"):
                write(buffer)
    copy(buffer, output)
    assert array.tolist() == output.tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("lend", [lambda array: array, OnlyDLPack])
def test_a_borrowed_array_lives_exactly_as_long_as_its_users(lend):
    def set_on_an_input(buffer):
        image = hl.ImageParam(hl.Int(32), 1)
        image.set(buffer)
        return hl.lambda_func(x, image[x])

    for keep, read in (
        (lambda b: b.cropped(0, 0, 2), lambda view: view[1]),
        (np.asarray, lambda array: array[1]),
        (np.from_dlpack, lambda array: array[1]),
        (lambda b: hl.lambda_func(x, b[x]), lambda f: f.realize([2])[1]),
        (set_on_an_input, lambda f: f.realize([2])[1]),
        (lambda b: b.__dlpack__(), lambda capsule: 6),
    ):
        array = np.array([5, 6, 7], np.int32)
        alive, user = weakref.ref(array), keep(hl.Buffer(lend(array)))
        del array
        gc.collect()
        assert alive() is not None and read(user) == 6
        del user
        gc.collect()
        assert alive() is None


def test_an_exported_view_outlives_changes_to_its_buffer():
    buffer = hl.Buffer(hl.UInt(8), [4])
    buffer.fill(9)
    view = memoryview(buffer)
    buffer.crop(0, 1, 1)
    buffer.deallocate()
    assert view.tolist() == [9] * 4
    with pytest.raises(hl.HalideError, match="no memory"):
        buffer[1]


def test_a_reader_that_needs_contiguous_bytes_gets_them_or_an_error():
    array = np.arange(6, dtype=np.uint8).reshape(2, 3)
    assert hashlib.sha1(hl.Buffer(array)).digest() == hashlib.sha1(array.tobytes()).digest()
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha1(hl.Buffer(array.T))


def test_an_input_follows_the_buffer_that_it_was_set_to():
    image, buffer = hl.ImageParam(hl.Int(32), 1), hl.Buffer(np.arange(4, dtype=np.int32))
    f = hl.lambda_func(x, image[x])
    image.set(buffer)
    buffer.set_min([-2])
    buffer[1] = 9
    assert image.get() is buffer and np.asarray(f.realize([2])).tolist() == [2, 9]


def test_copy_from_allows_overlap():
    array = np.arange(6, dtype=np.int16)
    hl.Buffer(array).copy_from(hl.Buffer(array[::-1]))
    assert array.tolist() == [5, 4, 3, 2, 1, 0]


def test_all_equal_compares_floats_by_value():
    assert hl.Buffer(np.array([0.0, -0.0])).all_equal(0)
    assert not hl.Buffer(np.array([np.nan])).all_equal(np.nan)
    assert not hl.Buffer(np.array([0, -128], np.int8)).all_equal(0)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(2, np.complex64), "format"),
        (np.zeros(2, np.dtype("i4").newbyteorder()), "byte order"),
        (np.zeros(9, np.uint8)[1:].view(np.int32), "multiple of 4"),
        (np.zeros(3, "i4,u1")["f0"], "whole elements"),
        (np.broadcast_to(np.uint8(0), 2**31), "longer than a coordinate"),
    ],
)
def test_an_unusable_array_is_refused_with_its_cause(array, cause):
    with pytest.raises(ValueError, match=cause):
        hl.Buffer(array)


@pytest.mark.parametrize("shape", [(5, 6), (3, 5, 6), (4, 5, 6)])
def test_images_are_written_and_read_back_planar(tmp_path, shape):
    array = np.random.default_rng(2).integers(0, 256, shape, np.uint8)
    oxyhalide.imageio.imwrite(tmp_path / "image.png", hl.Buffer(array))
    back = oxyhalide.imageio.imread(tmp_path / "image.png")
    assert np.array_equal(back, array) and back.flags.c_contiguous
