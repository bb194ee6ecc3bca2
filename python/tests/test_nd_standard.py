"""Names, signatures, promotion and inspection, against `array-api-strict`."""

import inspect
import itertools

import pytest
from conftest import absent

from oxyhalide import nd

try:
    import array_api_strict as strict
except ImportError:
    absent("array-api-strict")

# The reference's own additions, the extensions, and what later versions of the standard added.
NOT_OURS = {"ArrayAPIStrictFlags", "Device", "__version__", "fft", "linalg"}
NOT_OURS |= {"broadcast_shapes", "isin"}
NAMES = [name for name in strict.__all__ if name not in NOT_OURS and "strict" not in name]
TYPES = list(strict.__array_namespace_info__().dtypes())
KINDS = ["bool", "signed integer", "unsigned integer", "integral", "numeric"]
KINDS += ["real floating", "complex floating"]


@pytest.fixture(autouse=True)
def version_2024():
    with strict.ArrayAPIStrictFlags(api_version="2024.12"):
        yield


def assert_same_signature(ours, theirs):
    ours, theirs = (inspect.signature(function).parameters for function in (ours, theirs))
    assert [own.kind for own in ours.values()] == [own.kind for own in theirs.values()]
    for own, other in zip(ours.values(), theirs.values(), strict=True):
        assert own.name == other.name or own.kind == own.POSITIONAL_ONLY
        # The reference marks newer arguments with a default of its own.
        is_marker = type(other.default).__name__ == "Undef"
        assert own.default == (None if is_marker else other.default)


@pytest.mark.parametrize("name", NAMES)
def test_each_name_exists_with_the_standards_signature(name):
    ours, theirs = getattr(nd, name), getattr(strict, name)
    if name == "expand_dims":
        assert str(inspect.signature(ours)) == "(x, /, axis=0)"
    elif inspect.isfunction(theirs):
        assert_same_signature(ours, theirs)
        assert ours.__doc__
    elif isinstance(theirs, float):
        assert repr(ours) == repr(theirs)


def test_arrays_have_the_standards_methods():
    theirs = type(strict.zeros(1))
    names = {name for name in vars(theirs) if not name.startswith("_") or name.endswith("__")}
    names -= {"__annotations__", "__slots__", "__weakref__", "__buffer__"}
    assert {name for name in names if not hasattr(nd.Array, name)} == set()
    for name in ("__array_namespace__", "__dlpack__", "__dlpack_device__", "to_device"):
        assert_same_signature(getattr(nd.zeros(1), name), getattr(strict.zeros(1), name))
    assert nd.zeros(1).__array_namespace__(api_version="2024.12") is nd
    assert nd.__array_api_version__ == "2024.12"
    with pytest.raises(ValueError, match="1999.12"):
        nd.zeros(1).__array_namespace__(api_version="1999.12")


def name_of(dtype):
    return str(dtype).rpartition(".")[2]


def operands(xp, types):
    return [xp.ones(2, dtype=getattr(xp, own)) if isinstance(own, str) else own for own in types]


@pytest.mark.filterwarnings("ignore")
def test_every_result_has_the_type_that_the_reference_gives():
    """Only records operations, so it can try every pair of types without compiling."""
    from array_api_strict import _elementwise_functions as elementwise

    names = [name for name in NAMES if hasattr(elementwise, name) and name not in TYPES]
    names += "sum prod max min mean var std all any argmax count_nonzero".split()
    names += "cumulative_sum cumulative_prod matmul vecdot".split()
    compared = 0
    for name in names:
        parameters = inspect.signature(getattr(strict, name)).parameters.values()
        count = sum(own.kind == own.POSITIONAL_ONLY for own in parameters)
        for types in itertools.product(TYPES + [True, 1, 1.0, 1j], repeat=count):
            try:
                want = getattr(strict, name)(*operands(strict, types)).dtype
            except (TypeError, ValueError, AttributeError):
                continue
            # The reference lets a complex scalar through where it refuses a complex array.
            if 1j in types and name.startswith(("less", "greater", "max", "min", "floor", "rem")):
                continue
            got = getattr(nd, name)(*operands(nd, types)).dtype
            assert name_of(got) == name_of(want), f"{name}{types}"
            compared += 1
    assert compared > 2000


def test_type_functions_agree_with_the_reference():
    for first, second in itertools.product(TYPES, repeat=2):
        ours, theirs = ((getattr(xp, first), getattr(xp, second)) for xp in (nd, strict))
        assert nd.can_cast(*ours) == strict.can_cast(*theirs), ours
        try:
            want = strict.result_type(*theirs)
        except TypeError:
            continue
        assert name_of(nd.result_type(*ours)) == name_of(want)
    for name, kind in itertools.product(TYPES, KINDS + [("bool", "complex floating")]):
        assert nd.isdtype(getattr(nd, name), kind) == strict.isdtype(getattr(strict, name), kind)
    assert nd.result_type(1, nd.zeros(1, dtype=nd.float32), 2j) == nd.complex64
    with pytest.raises(ValueError, match="whole"):
        nd.isdtype(nd.int8, "whole")


@pytest.mark.parametrize("name", [name for name in TYPES if name != "bool"])
def test_limits_agree_with_the_reference(name):
    function = "iinfo" if "int" in name else "finfo"
    want = getattr(strict, function)(getattr(strict, name))
    for subject in (getattr(nd, name), nd.zeros(1, dtype=getattr(nd, name))):
        got = getattr(nd, function)(subject)
        assert name_of(got.dtype) == name_of(want.dtype)
        for field in vars(want).keys() - {"dtype"}:
            assert repr(getattr(got, field)) == repr(getattr(want, field))


def test_inspection_agrees_with_the_reference():
    ours, theirs = nd.__array_namespace_info__(), strict.__array_namespace_info__()
    assert ours.capabilities().keys() == theirs.capabilities().keys()
    assert nd.zeros((1,) * ours.capabilities()["max dimensions"]).size == 1
    for kind in [None, *KINDS, ("bool", "integral")]:
        assert ours.dtypes(kind=kind) == {
            name: getattr(nd, name) for name in theirs.dtypes(kind=kind)
        }
    defaults = theirs.default_dtypes()
    assert ours.default_dtypes() == {
        kind: getattr(nd, name_of(defaults[kind])) for kind in defaults
    }
    assert ours.default_device() == nd.zeros(1).device == ours.devices()[0]


def test_arrays_of_one_element_become_python_numbers():
    assert (bool(nd.asarray(nd.nan)), int(nd.asarray(-2.9))) == (True, -2)
    assert (float(nd.asarray(True)), complex(nd.asarray(1 - 2j))) == (1.0, 1 - 2j)
    assert (round(nd.asarray(2.5)), round(nd.asarray(0.26), 1)) == (2, 0.3)
    assert range(9)[nd.asarray(3, dtype=nd.uint8)] == 3
    assert int(nd.asarray(2**64 - 1, dtype=nd.uint64)) == 2**64 - 1
    with pytest.raises(ValueError):
        int(nd.asarray(nd.nan))
    with pytest.raises(TypeError):
        float(nd.asarray(1j))
