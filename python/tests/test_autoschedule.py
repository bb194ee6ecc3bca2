"""`apply_autoscheduler`, and the source that it returns."""

import numpy as np
import pytest

import oxyhalide as hl

TARGET = hl.get_jit_target_from_environment()
IMAGE = np.random.default_rng(0).integers(0, 256, (45, 70), np.uint8)


def build():
    """A histogram, a contraction and a stencil, with unnamed variables and repeated names."""
    x, y = hl.Var(), hl.Var("y")
    src = hl.ImageParam(hl.UInt(8), 2, "src")
    other = hl.ImageParam(hl.UInt(8), 2, "other")
    counts, mixed, out = hl.Func("f"), hl.Func("f"), hl.Func("class")
    r = hl.RDom([(0, src.width()), (0, src.height())], "r")
    k = hl.RDom([(0, src.height())], "k")
    counts[hl.i32(src[r.x, r.y])] += 1
    mixed[x, y] += hl.f32(src[k.x, y]) * hl.f32(other[x, k.x])
    out[x, y] = mixed[x, y] + mixed[x, y + 1] + counts[hl.i32(src[x, y])]
    for buffer in (src, other, out):
        buffer.set_estimates([(0, 2048), (0, 2048)])
    src.set(hl.Buffer(IMAGE))
    other.set(hl.Buffer(IMAGE))
    return hl.Pipeline(out), {"src": src, "other": other}


def loop_nest(pipeline, capsys):
    pipeline.print_loop_nest()
    return capsys.readouterr().out


def test_the_result_is_unchanged_and_the_source_does_the_same(capsys):
    pipeline, _ = build()
    plain, expected = loop_nest(pipeline, capsys), np.asarray(pipeline.realize([70, 44]))
    results = pipeline.apply_autoscheduler(TARGET, hl.AutoschedulerParams("oxy"))
    assert np.array_equal(pipeline.realize([70, 44]), expected)
    assert ".rfactor(" in results.schedule_source and results.target == TARGET

    pasted, inputs = build()
    exec(results.schedule_source, {"hl": hl, "pipeline": pasted, **inputs})
    assert loop_nest(pasted, capsys) == loop_nest(pipeline, capsys) != plain


def test_halides_names_are_aliases():
    hl.load_plugin("libautoschedule_adams2019.so")
    sources = {
        build()[0].apply_autoscheduler(TARGET, hl.AutoschedulerParams(name, extra)).schedule_source
        for name, extra in [
            ("oxy", {"parallelism": "16"}),
            ("Adams2019", {"parallelism": "16", "beam_size": "1"}),
        ]
    }
    assert len(sources) == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (hl.AutoschedulerParams("Nobody"), "no autoscheduler `Nobody`"),
        (hl.AutoschedulerParams("oxy", {"beam_size": "1"}), "no setting `beam_size`"),
        (hl.AutoschedulerParams("oxy", {"parallelism": "-1"}), "cannot be `-1`"),
    ],
)
def test_mistakes_are_refused(params, message):
    with pytest.raises(hl.HalideError, match=message):
        build()[0].apply_autoscheduler(TARGET, params)
