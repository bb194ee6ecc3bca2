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


@pytest.mark.parametrize("width", [3, 101])
def test_an_output_with_a_constant_row_stride_is_still_filled(width):
    def result(is_automatic):
        x, y, f = hl.Var("x"), hl.Var("y"), hl.Func("f")
        f[x, y] = hl.select(x % 2 == 0, hl.sin(hl.f32(x + y)), hl.exp(hl.f32(x - y)))
        f.output_buffer().dim(1).set_stride(width)
        pipeline, output = hl.Pipeline(f), np.zeros((20, width), np.float32)
        if is_automatic:
            pipeline.apply_autoscheduler(TARGET, hl.AutoschedulerParams("oxy"))
        pipeline.realize(output)
        return output

    np.testing.assert_array_equal(result(True), result(False))


def test_printed_source_keeps_the_names_of_packed_inputs():
    def product():
        (x, y), f, r = hl.vars("x y"), hl.Func("f"), hl.RDom([(0, 2048)])
        a, b = (hl.ImageParam(hl.Float(32), 2, name) for name in ("in", "B"))
        f[x, y] += a[x, r.x] * b[r.x, y]
        for buffer in (a, b, f):
            buffer.set_estimates([(0, 2048), (0, 2048)])
        return {"hl": hl, "pipeline": hl.Pipeline(f), "in_": a, "B": b}

    results = product()["pipeline"].apply_autoscheduler(TARGET, hl.AutoschedulerParams("oxy"))
    exec(results.schedule_source, names := product())
    assert any(name.endswith("_packed") for name in names), results.schedule_source


def test_tuning_keeps_its_best_in_a_file_even_when_interrupted(tmp_path, capsys):
    def interrupt(tuning):
        seen.append(tuning)
        if tuning.tried == 3:
            raise KeyboardInterrupt

    (pipeline, _), file, seen = build(), tmp_path / "best.json", []
    expected = np.array(pipeline.realize([40, 40]))
    with pytest.raises(KeyboardInterrupt):
        pipeline.tune([40, 40], seconds=600, file=file, on_progress=interrupt)
    assert [each.tried for each in seen] == [1, 2, 3] and seen[-1].best <= seen[-1].first
    assert np.array_equal(pipeline.realize([40, 40]), expected)

    other, _ = build()
    other.apply_schedule(file)
    assert loop_nest(other, capsys) == loop_nest(pipeline, capsys) != loop_nest(build()[0], capsys)
    resumed = build()[0].tune([[40, 40]], seconds=0, file=file)
    assert (resumed.tried, resumed.schedule_source) == (1, seen[-1].schedule_source)
    with pytest.warns(UserWarning, match="another processor"):
        build()[0].apply_schedule(file, hl.Target("arm-64-linux"))


def test_tuning_overwrites_no_other_file(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(hl.HalideError, match="not a schedule"):
        build()[0].tune([40, 40], seconds=0, file=notes)
    assert notes.read_text() == "mine"


def unnamed():
    (x, y), src, out = hl.vars("x y"), hl.ImageParam(hl.Float(32), 2), hl.Func()
    src.set(np.ones((50, 50), np.float32))
    out[x, y] = hl.sum(hl.BoundaryConditions.repeat_edge(src)[x, y + hl.RDom([(0, 9)]).x])
    return hl.Pipeline(out)


def test_a_file_suits_unnamed_functions_and_a_pipeline_takes_one_schedule(tmp_path):
    first, second, file = unnamed(), unnamed(), tmp_path / "best.json"
    source = first.tune([40, 40], seconds=0, file=file).schedule_source
    assert "\nsum_2 = " in source and "\nsum = " not in source
    second.apply_schedule(file)
    saved = file.read_bytes()
    for again in (
        lambda: first.tune([40, 40], seconds=0, file=file),
        lambda: hl.Pipeline(first.outputs()).apply_schedule(file),
        lambda: second.apply_autoscheduler(hl.get_host_target(), hl.AutoschedulerParams("oxy")),
    ):
        with pytest.raises(hl.HalideError, match="already has an automatic or saved schedule"):
            again()
    assert file.read_bytes() == saved
