import html
import re
from pathlib import Path

import numpy as np
import pytest

import oxyhalide as hl

x, y = hl.vars("x y")


def values(func: hl.Func, *sizes: int) -> list:
    return np.asarray(func.realize(sizes)).tolist()


def test_the_examples_in_the_docs_run(run_python):
    root = Path(__file__).parents[2]
    pages = ["python", "nd-python", "profiling", "tracing"]
    for page in ["README.md", *(f"docs/{name}.md" for name in pages)]:
        examples = re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL)
        assert examples
        run_python("\n".join(examples))


def test_implicit_variables_stand_for_the_other_dimensions():
    table = hl.Buffer(np.arange(6, dtype=np.int32).reshape(2, 3))
    f, g = hl.funcs("f g")
    f[hl._] = table[hl._] * 2
    g[x, hl._] += f[2 - x, hl._]
    assert [var.name() for var in g.args()] == ["x", "_0"]
    assert values(g, 3, 2) == [[4, 2, 0], [10, 8, 6]]
    assert values(hl.Func(table), 3, 2) == [[0, 1, 2], [3, 4, 5]]


def test_a_compound_assignment_defines_its_function():
    r = hl.RDom([(1, 4)])
    total, product = hl.funcs("total product")
    total[x] += r * x
    product[()] *= r
    assert (values(total, 3), values(product)) == ([0, 10, 20], 24)
    with pytest.raises(hl.HalideError, match="`late` is used before it is defined"):
        late = hl.Func("late")
        late[x] = late[x + 1] + 1


def test_tuples_are_defined_unpacked_and_selected():
    pair, swapped = hl.funcs("pair swapped")
    pair[x] = (x, 10 - x)
    a, b = pair[x]
    swapped[x] = hl.select(x < 1, pair[x], (b, a))
    assert [np.asarray(each).tolist() for each in swapped.realize([2])] == [[0, 9], [10, 1]]
    assert hl.evaluate(hl.mux(1, [(1, 2.5), (3, 4.5)])) == (3, 4.5)


def test_any_sequence_defines_a_tuple():
    class Pair:
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return x + index

    assert [each[1] for each in hl.lambda_func(x, Pair()).realize([2])] == [1, 2]


def test_inline_reductions_and_predicates():
    r = hl.RDom([(0, 10)])
    r.where(r % 3 != 0)
    assert hl.evaluate(hl.sum(r)) == 27
    assert hl.evaluate(hl.sum(r, 1, "count")) == 6
    assert hl.evaluate(hl.argmin(hl.absd(r * r, 37))) == (5, 12)


def test_rfactor_and_atomic_keep_the_result():
    data = np.random.default_rng(1).integers(0, 8, 1000, np.uint8)
    source, (outer, inner), part = hl.Buffer(data), (hl.RVar(), hl.RVar()), hl.Var()
    for schedule in (
        lambda s, r: s.split(r, outer, inner, 64).rfactor(outer, part).compute_root(),
        lambda s, r: s.atomic().parallel(r),
    ):
        r, counts = hl.RDom(source), hl.Func()
        counts[x] = 0
        counts[hl.clamp(hl.i32(source[r]), 0, 7)] += 1
        schedule(counts.update(), r)
        assert values(counts, 8) == np.bincount(data).tolist()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("repeat_edge", "edge"),
        ("repeat_image", "wrap"),
        ("mirror_image", "symmetric"),
        ("mirror_interior", "reflect"),
        ("constant_exterior", "constant"),
    ],
)
def test_boundary_conditions_match_numpy(name, mode):
    array = np.arange(1, 13, dtype=np.uint8).reshape(3, 4)
    exterior = [0] if mode == "constant" else []
    extended = getattr(hl.BoundaryConditions, name)(hl.Buffer(array), *exterior)
    shifted = hl.lambda_func(x, y, extended[x - 6, y - 6])
    assert values(shifted, 16, 15) == np.pad(array, 6, mode).tolist()


def test_undef_updates_an_output_in_place():
    f, array = hl.Func(), np.array([1, 2, 3], np.int32)
    f[x] = hl.undef(hl.Int(32))
    f[x] *= 5
    f.realize(hl.Buffer(array))
    assert array.tolist() == [5, 10, 15]


def test_realize_sees_each_edit_and_each_new_value():
    p, f = hl.Param(hl.Int(32), "p", 1), hl.Func()
    f[x] = x + p
    assert values(f, 2) == [1, 2]
    p.set(5)
    assert values(f, 2) == [5, 6]
    out = f.realize([2])
    f[0] = -1
    f.realize(out)
    assert out[0] == -1
    assert values(f, 2) == [-1, 6]
    p.set_range(0, 3)
    with pytest.raises(hl.HalideError, match="`p` is 5"):
        f.realize([2])


def test_a_loop_level_can_be_set_after_it_is_used(capsys):
    f, g = hl.funcs("f g")
    f[x, y] = x + y
    g[x, y] = f[x, y]
    level = hl.LoopLevel()
    f.compute_at(level)
    level.set(hl.LoopLevel(g, y))
    g.print_loop_nest()
    assert re.search(r"for g.y.*for f.x.*for g.x", capsys.readouterr().out, re.DOTALL)


def test_print_goes_to_sys_stdout_from_every_thread(capsys):
    f = hl.lambda_func(x, hl.print_when(x % 2 == 0, x, "{is}", hl.f32(x) / 4, x > 0))
    assert values(f.parallel(x), 4) == [0, 1, 2, 3]
    assert sorted(capsys.readouterr().out.splitlines()) == [
        "0 {is} 0.000000 false",
        "2 {is} 0.500000 true",
    ]


def test_a_float_that_loses_precision_warns_at_the_users_line(recwarn):
    _ = x * 0.75, hl.f32(0.1), hl.f64(0.1)
    assert not recwarn
    assert hl.evaluate(hl.f64(1) * 0.1) == float(np.float32(0.1))
    assert [(each.category, each.filename) for each in recwarn] == [(RuntimeWarning, __file__)]


def test_functions_of_one_name_have_their_own_random_numbers():
    first, second = hl.funcs("noise noise")
    first[x], second[x] = hl.random_uint(), hl.random_uint()
    assert set(values(first, 8)).isdisjoint(values(second, 8))


def test_bits_are_extracted_and_joined():
    word = hl.u32(0x11223344)
    parts = [hl.extract_bits(hl.UInt(8), word, at) for at in (8, 28, -4, 40)]
    assert hl.evaluate((*parts, hl.concat_bits(parts))) == (0x33, 1, 0x40, 0, 0x00400133)


def test_derivatives_by_a_buffer_a_parameter_and_a_function():
    data, scale = hl.Buffer(np.array([1, 2, 3], np.float32)), hl.Param(hl.Float(32), "scale", 2)
    scaled, loss, r = hl.lambda_func(x, data[x] * scale), hl.Func(), hl.RDom(data)
    loss[()] += scaled[r] ** 2
    d = hl.propagate_adjoints(loss)
    assert (values(d[scaled], 3), values(d[data], 3)) == ([4, 8, 12], [8, 16, 24])
    assert values(d[scale]) == 56
    weights = hl.Buffer(np.array([1, 0, -1], np.float32))
    assert values(hl.propagate_adjoints(scaled, weights)[data], 3) == [2, 0, -2]


def test_lowered_statements_are_escaped_in_html(tmp_path):
    f = hl.Func("<script>")
    f[x] = x
    f.compile_to_lowered_stmt(tmp_path / "f.html", [], hl.StmtOutputFormat.HTML)
    page = (tmp_path / "f.html").read_text()
    assert "<script>" in html.unescape(page) and "<script>" not in page


def test_a_target_chooses_the_vector_size_and_refuses_what_it_lacks(monkeypatch):
    f = hl.lambda_func(x, x * 2)
    assert np.asarray(f.realize([2], hl.Target("host-evaluator"))).tolist() == [0, 2]
    with pytest.raises(hl.HalideError, match="metal"):
        f.realize([2], hl.Target("host-metal"))
    assert values(f, 2) == [0, 2]
    monkeypatch.setenv("HL_JIT_TARGET", "host-metal")
    with pytest.raises(hl.HalideError, match="metal"):
        f.realize([2])
    monkeypatch.setenv("OXY_TARGET", "x86-64-linux-avx2")
    assert hl.get_jit_target_from_environment().natural_vector_size(hl.Float(32)) == 8
