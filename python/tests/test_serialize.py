"""Saving, loading and pickling pipelines."""

import copy
import pickle

import numpy as np
import pytest

import oxyhalide as hl


def scaled():
    x, src, gain = hl.Var("x"), hl.ImageParam(hl.Int(32), 1, "src"), hl.Param(hl.Int(32), "gain", 2)
    f = hl.Func("f")
    f[x] = src[x] * gain
    f.vectorize(x, 4)
    return hl.Pipeline(f), src, gain


def values(pipeline):
    return np.asarray(pipeline.realize([3])).tolist()


def test_the_original_handles_can_drive_a_loaded_pipeline():
    pipeline, src, gain = scaled()
    saved, params = hl.serialize_pipeline(pipeline, get_params=True)
    assert sorted(params) == ["gain", "src"]
    src.set(np.arange(3, dtype=np.int32))
    gain.set(5)
    assert values(hl.deserialize_pipeline(saved, params)) == [0, 5, 10]


def test_a_file_gives_new_handles_with_the_saved_values(tmp_path):
    path = tmp_path / "scaled.oxy"
    assert hl.serialize_pipeline(scaled()[0], path) is None
    params = hl.deserialize_parameters(str(path))
    params["src"].set(np.array([1, 2, 3], np.int32))
    assert values(hl.deserialize_pipeline(path, params)) == [2, 4, 6]


def test_pipelines_pickle_with_their_requirements_and_prints(capsys):
    x, size, f = hl.Var("x"), hl.Param(hl.Int(32), "size", 3), hl.Func("f")
    f[x] = hl.print_when(x == 1, x * size)
    pipeline = hl.Pipeline(f)
    assert values(copy.deepcopy(pipeline)) == [0, 3, 6]
    assert capsys.readouterr().out == "3\n"
    pipeline.add_requirement(size > 3, "too small")
    with pytest.raises(hl.HalideError, match="too small"):
        values(pickle.loads(pickle.dumps(pipeline)))
    assert not pickle.loads(pickle.dumps(hl.Pipeline())).defined()


def test_a_race_needs_trust():
    x, r, f = hl.Var("x"), hl.RDom([(0, 1)]), hl.Func("f")
    f[x] = 1
    f[0] = f[0] * 3 + r.x
    f.update().allow_race_conditions().parallel(r.x)
    saved = hl.serialize_pipeline(hl.Pipeline(f))
    with pytest.raises(hl.HalideError, match="which is unsafe"):
        hl.deserialize_pipeline(saved)
    assert values(hl.deserialize_pipeline(saved, trusted=True)) == [3, 1, 1]


def test_damage_is_an_error():
    saved = hl.serialize_pipeline(scaled()[0])
    with pytest.raises(hl.HalideError, match="cut short"):
        hl.deserialize_pipeline(bytearray(saved[:-30]))
    with pytest.raises(hl.HalideError, match="`gain` was saved as i32"):
        hl.deserialize_pipeline(saved, {"gain": hl.Param(hl.Float(32))})
