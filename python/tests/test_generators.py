import numpy as np
import pytest

import oxyhalide as hl

x = hl.Var("x")


@hl.alias(scale_by_ten={"factor": 10, "source.type": "uint8"})
@hl.generator(name="scale")
class Scale:
    factor = hl.GeneratorParam(2)
    with_total = hl.GeneratorParam(False)
    wide = hl.GeneratorParam(hl.Int(32))

    source = hl.InputBuffer(None, 1)
    offset = hl.InputScalar(int)
    scaled = hl.OutputBuffer(None, 1)

    def configure(g):
        if g.with_total:
            g.add_output("total", hl.OutputScalar((g.wide, bool)))

    def generate(g):
        g.add_requirement(g.offset >= 0, "the offset is", g.offset)
        g.scaled[x] = hl.cast(g.wide, g.source[x] * g.factor + g.offset)
        g.scaled.vectorize(x, g.natural_vector_size(g.wide))
        if g.with_total:
            g.total[()] = (hl.sum(hl.cast(g.wide, g.source[hl.RDom(g.source)])), True)


SOURCE = np.array([1, 2, 3], np.uint8)


def test_a_generator_compiles_with_its_parameters_as_text():
    settings = {"source.type": "uint8", "factor": "3", "with_total": "true", "wide": "int64"}
    with hl.GeneratorContext(hl.get_jit_target_from_environment()):
        call = Scale(settings).compile_to_callable()
    scaled, total, flag = np.zeros(3, np.int64), np.zeros((), np.int64), np.zeros((), bool)
    call(SOURCE, 1, scaled, total, flag)
    assert (scaled.tolist(), total, flag) == ([4, 7, 10], 6, True)
    with pytest.raises(hl.HalideError, match="the offset is -1"):
        call(SOURCE, -1, scaled, total, flag)


def test_an_alias_presets_parameters():
    call, out = (
        hl.create_callable_from_generator(hl.Target("host"), "scale_by_ten"),
        np.zeros(3, "i4"),
    )
    call(scaled=out, offset=0, source=SOURCE)
    assert out.tolist() == [10, 20, 30]


def test_generators_compose_by_call():
    inner = Scale.call(hl.Buffer(SOURCE), offset=1)
    outer = Scale.call(inner, hl.Param(hl.Int(32), "p", 5), generator_params={"factor": -1})
    assert np.asarray(outer.realize([3])).tolist() == [2, 0, -2]


def test_contexts_nest():
    with hl.GeneratorContext(hl.Target("arm-64-linux")):
        with hl.GeneratorContext(hl.Target("x86-64-linux-avx2")):
            assert Scale().natural_vector_size(hl.UInt(8)) == 32
        assert Scale().natural_vector_size(hl.UInt(8)) == 16
    with pytest.raises(hl.HalideError, match="no GeneratorContext"):
        hl.active_generator_context()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Scale({"facter": 1}), "no generator parameter .*facter"),
        (lambda: Scale({"factor": 2.5}), "`factor` takes"),
        (lambda: Scale({"with_total": "perhaps"}), "`with_total` takes"),
        (lambda: Scale({"source.dim": 2}), "`source.dim` cannot be set"),
        (lambda: Scale().compile_to_callable(), "set the generator parameter `source.type`"),
        (lambda: Scale().add_input("late", hl.InputScalar(int)), "only be called from `configure`"),
        (
            lambda: Scale(
                {"autoscheduler": "Nobody", "source.type": "uint8"}
            ).compile_to_callable(),
            "`Nobody`",
        ),
        (lambda: Scale.call(SOURCE), "is not given `offset`"),
        (lambda: Scale.call(SOURCE, 1, offset=1), "`offset` is given twice"),
        (lambda: Scale.call(SOURCE, hl.f32(1)), "`offset` is int32, but got float32"),
        (lambda: Scale.call(SOURCE[None], 1), "`source` has 1 dimensions, but got 2"),
        (lambda: hl.generator("scale")(Scale), "already named `scale`"),
        (lambda: hl.create_callable_from_generator(hl.Target("host"), "nil"), "named `nil`"),
    ],
)
def test_misuse_is_named(mistake, message):
    with pytest.raises(hl.HalideError, match=message):
        mistake()


def test_arguments_cannot_be_replaced():
    with pytest.raises(AttributeError, match="`factor`"):
        Scale().factor = 3
