"""Tracing, and writing functions to files."""

import sys
import threading

import numpy as np
import pytest

import oxyhalide as hl

x, y = hl.vars("x y")


def test_a_handler_gets_every_point_and_value_and_can_be_replaced():
    src, (twice, out) = hl.ImageParam(hl.Int(8), 1, "src"), hl.funcs("twice out")
    src.set(np.array([-3, 5, 7], np.int8))
    twice[x] = (src[x] * 2, hl.f32(src[x]) / 2)
    out[x] = twice[x][0] + twice[x][1]
    assert np.asarray(out.realize([3])).tolist() == [-7.5, 12.5, 17.5]
    twice.compute_root().trace_stores().trace_realizations().add_trace_tag("a tag")
    src.trace_loads()
    for events in ([], []):
        assert np.asarray(out.on_trace(events.append).realize([3])).tolist() == [-7.5, 12.5, 17.5]
        kinds = {kind: [event for event in events if event.kind == kind] for kind in hl.TraceKind}
        stores = [(each.points, each.values, each.type) for each in kinds[hl.TraceKind.Store]]
        assert stores[:2] == [([(0,)], [-6], hl.Int(8)), ([(0,)], [-1.5], hl.Float(32))]
        assert len(stores) == 6 and {each.name for each in kinds[hl.TraceKind.Load]} == {"src"}
        assert [each.region for each in kinds[hl.TraceKind.BeginRealization]] == [[(0, 3)]]
        assert str(kinds[hl.TraceKind.Tag][0]) == 'Tag twice.0() tag = "a tag"'


def test_without_a_handler_events_are_printed(capsys):
    squares = hl.Func("squares")
    squares[x] = x * x
    squares.vectorize(x, 4).realize([4], hl.Target("host-trace_stores"))
    assert capsys.readouterr().out.splitlines() == [
        "Begin pipeline squares.0()",
        "Store squares.0(<0, 1, 2, 3>) = <0, 1, 4, 9>",
        "End pipeline squares.0()",
    ]


def test_parallel_loops_report_every_point_once():
    out, points, lock = hl.lambda_func(x, y, x + y), [], threading.Lock()

    def keep(event):
        with lock:
            points.extend(event.points if event.kind == hl.TraceKind.Store else [])

    out.parallel(y).trace_stores().trace_realizations().on_trace(keep).realize([5, 40])
    assert sorted(points) == [(i, j) for i in range(5) for j in range(40)]


def test_mistakes_are_errors():
    out = hl.lambda_func(x, x).trace_stores()
    with pytest.raises(TypeError, match="a function of a TraceEvent"):
        out.on_trace([])
    with pytest.raises(hl.HalideError, match="division by zero") as raised:
        out.on_trace(lambda event: 1 / 0).realize([1])
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    with pytest.raises(SystemExit):
        out.on_trace(lambda event: sys.exit()).realize([1])
    with pytest.raises(hl.HalideError, match="the evaluator cannot trace"):
        out.realize([1], hl.Target("host-evaluator"))


def test_numpy_reads_what_debug_to_file_writes(tmp_path):
    inner, out = hl.funcs("inner out")
    inner[x, y] = hl.f32(x + 10 * y)
    out[x, y] = inner[x + 1, y]
    inner.compute_root().debug_to_file(tmp_path / "inner.npy")
    result = np.asarray(out.realize([3, 2]))
    assert np.load(tmp_path / "inner.npy").tolist() == result.tolist() == [[1, 2, 3], [11, 12, 13]]
