"""What lies beyond the standard, against its definition in NumPy."""

import importlib.util
import math
from pathlib import Path

import numpy as np
import pytest
from conftest import absent
from numpy.lib.stride_tricks import sliding_window_view
from random_arrays import assert_close, assert_same, draws, ignore_numpy_warnings

from oxyhalide import nd
from oxyhalide.nd import _tables

pytestmark = ignore_numpy_warnings


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def norm(x, axis):
    return np.sqrt((x * x).sum(axis))


TRANSFORMS = {
    "elu": lambda x: np.where(x >= 0, x, np.expm1(x)),
    "elu_derivative": lambda x: np.where(x >= 0, 1, np.exp(x)),
    "erf": np.vectorize(math.erf, otypes="d"),
    "hard_tanh": lambda x: np.clip(x, -1, 1),
    "hard_tanh_derivative": lambda x: abs(x) <= 1,
    "leaky_relu": lambda x: np.where(x < 0, 0.01 * x, x),
    "leaky_relu_derivative": lambda x: np.where(x >= 0, 1, 0.01),
    "relu": lambda x: np.where(x < 0, 0, x),
    "round_away": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "sigmoid": sigmoid,
    "sigmoid_derivative": lambda x: sigmoid(x) * (1 - sigmoid(x)),
    "softplus": lambda x: np.logaddexp(0, x),
    "softsign": lambda x: x / (1 + abs(x)),
    "softsign_derivative": lambda x: 1 / (1 + abs(x)) ** 2,
    "step": lambda x: x > 0,
    "tanh_derivative": lambda x: 1 - np.tanh(x) ** 2,
}
ALONG_AXES = {
    "softmax": softmax,
    "log_softmax": lambda x, axis: np.log(softmax(x, axis)),
    "softmax_derivative": lambda x, axis: softmax(x, axis) * (1 - softmax(x, axis)),
    "logsumexp": lambda x, axis: np.log(np.exp(x).sum(axis)),
    "norm1": lambda x, axis: abs(x).sum(axis),
    "norm2": norm,
    "norm_max": lambda x, axis: abs(x).max(axis),
}
BETWEEN_TWO = {
    "cosine_similarity": lambda a, b, axis: (a * b).sum(axis) / norm(a, axis) / norm(b, axis),
    "euclidean_distance": lambda a, b, axis: norm(a - b, axis),
    "manhattan_distance": lambda a, b, axis: abs(a - b).sum(axis),
}


def test_every_operation_of_the_engine_has_a_function():
    assert all(getattr(nd, name).__doc__ for name in _tables.UNARY + _tables.BINARY)


@pytest.mark.parametrize("name", TRANSFORMS | ALONG_AXES | BETWEEN_TWO)
def test_functions_match_their_definitions(name):
    for draw in draws(name):
        dtype, shape = draw.choice(["float32", "float64"]), draw.shape(min_rank=1, min_side=1)
        twins = [draw.twins(dtype, shape, special=False) for _ in range(1 + (name in BETWEEN_TWO))]
        options = {} if name in TRANSFORMS else {"axis": draw.axes(len(shape))}
        definition = (TRANSFORMS | ALONG_AXES | BETWEEN_TWO)[name]
        want = definition(*(values.astype(float) for values, _ in twins), **options)
        assert_close(getattr(nd, name)(*(x for _, x in twins), **options), want.astype(dtype))


def test_functions_with_parameters():
    x = nd.asarray([-500.0, -5.5, 2.0, 2.0])
    assert nd.relu(x, cutoff=-6).tolist() == [-6, -5.5, 2, 2]
    assert nd.leaky_relu(x, slope=0.5).tolist() == [-250, -2.75, 2, 2]
    assert nd.fmod(x, 3).tolist() == [-2, -2.5, 2, 2]
    assert nd.set_range(x, -6, 1).tolist() == [-6, -5.5, 1, 1]
    assert nd.stabilize(x, 2).tolist() == pytest.approx([-87.3365 / 2, -5.5, 2, 2], rel=1e-5)
    assert nd.is_max(x).tolist() == [0, 0, 1, 0]
    assert nd.is_max(nd.reshape(x, (2, 2)), axis=1).tolist() == [[0, 1], [1, 0]]


def windows(images, kernel, stride, padding, fill=0):
    """(N, C, oH, oW, kH, kW)."""
    padded = np.pad(
        images, [(0, 0), (0, 0), *((own, own) for own in padding)], constant_values=fill
    )
    return sliding_window_view(padded, kernel, axis=(2, 3))[:, :, :: stride[0], :: stride[1]]


def test_slow_windows_match_their_definitions():
    for draw in draws("windows"):
        kernel, stride = (tuple(draw.choices([1, 2, 3], k=2)) for _ in "ks")
        padding, size = tuple(draw.randint(0, side // 2) for side in kernel), (7, 10)
        options = {"stride": stride, "padding": padding}
        images, x = draw.twins("float64", (2, 3, *size), special=False)
        weights, w = draw.twins("float64", (4, 3, *kernel), special=False)
        want = windows(images, kernel, **options)
        columns = nd.im2col(x, kernel=kernel, **options)
        assert_same(columns, want.transpose(0, 1, 4, 5, 2, 3))
        assert_close(nd.conv2d(x, w, **options), np.einsum("ncyxij,ocij->noyx", want, weights), 30)
        assert_close(nd.avg_pool2d(x, kernel, **options), want.mean((4, 5)))
        greatest = windows(images, kernel, **options, fill=-np.inf).max((4, 5))
        assert_same(nd.max_pool2d(x, kernel, **options), greatest)
        # Each pixel comes back once for every window that holds it.
        numbers = windows(np.arange(1, 71).reshape(1, 1, *size), kernel, **options)
        counts = np.bincount(numbers.ravel(), minlength=71)[1:].reshape(size)
        assert_close(nd.col2im(columns, size, **options), images * counts)


DIFFERENTIABLE = {
    "arithmetic": lambda x: nd.tanh(x) * x[0] / nd.exp(x.T[1, :, None]),
    "reductions": lambda x: nd.softmax(x) * nd.var(x, axis=0) + nd.max(x) + (x @ x.T)[:, :1],
    "joining": lambda x: nd.concat([nd.roll(x, 1), nd.tile(x, (2, 1)), nd.tril(x)]),
    "choosing": lambda x: nd.sort(x) * nd.repeat(x[:, 0], nd.asarray([3, 0, 1])) + x[1, 2],
    "listing": lambda x: nd.asarray([x[0, 0], x[1, 1]]) * nd.diff(x, n=2),
    "products": lambda x: nd.tensordot(x, x, axes=([0], [0])) + nd.vecdot(x, x, axis=-2),
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_slow_gradients_match_differences(name):
    def function(x):
        y = DIFFERENTIABLE[name](x)
        return nd.sum(y * nd.reshape(nd.cos(nd.arange(y.size)), y.shape))

    values = np.random.default_rng(1).normal(size=(3, 4))
    steps = 1e-6 * np.eye(12).reshape(12, 3, 4)
    ends = [[float(function(nd.asarray(values + d * step))) for d in (-1, 1)] for step in steps]
    want = np.diff(ends).reshape(3, 4) / 2e-6
    np.testing.assert_allclose(nd.grad(function)(nd.asarray(values)), want, atol=1e-6)


def test_gradients_follow_the_form_of_the_arguments():
    def function(weights, x, scale):
        return nd.sum(weights["w"][0] * x + weights["b"]) * scale

    weights, x = {"w": [nd.asarray([1.0, 2.0])], "b": nd.asarray(3.0)}, nd.asarray([4.0, 5.0])
    value, (by_weights, by_x) = nd.value_and_grad(function, (0, 1))(weights, x, scale=2)
    assert (value, by_weights["b"]) == (40, 4)
    assert (by_weights["w"][0].tolist(), by_x.tolist()) == ([8, 10], [2, 4])
    assert nd.grad(nd.grad(lambda x: x * x * x))(2.0) == 12
    with pytest.raises(ZeroDivisionError):
        nd.grad(lambda x: 1 / 0)(x)
    with pytest.raises(TypeError, match="int64"):
        nd.grad(nd.sum)(nd.arange(3))


def test_draws_follow_their_seed_and_their_distribution():
    first, again, other = nd.Random(1), nd.Random(1), nd.Random(2)
    uniform = np.asarray(first.uniform(40_000, low=2, high=4))
    assert np.array_equal(uniform, again.uniform(40_000, low=2, high=4))
    assert not np.array_equal(uniform, other.uniform(40_000, low=2, high=4))
    assert not np.array_equal(uniform, again.uniform(40_000, low=2, high=4))
    assert 2 <= uniform.min() < uniform.max() < 4 and abs(uniform.mean() - 3) < 0.02
    normal = np.asarray(first.normal((200, 200), mean=1, std=3, dtype=nd.float32))
    assert normal.dtype == "float32" and abs(normal.mean() - 1) + abs(normal.std() - 3) < 0.1
    assert abs(np.asarray(first.bernoulli(40_000, p=0.2)).mean() - 0.2) < 0.01


@pytest.fixture
def scikit_learn():
    if not importlib.util.find_spec("sklearn"):
        absent("scikit-learn")


def test_slow_the_example_network_learns_the_digits(scikit_learn, run_python):
    printed = run_python((Path(__file__).parents[1] / "examples/digits.py").read_text())
    assert float(printed.split()[-1]) > 0.95


def test_slow_scipy_and_scikit_learn_work_on_our_arrays(scikit_learn, run_python):
    program = """
        import numpy as np, sklearn
        from scipy import cluster, integrate, special, stats
        from sklearn import metrics, preprocessing
        from oxyhalide import nd

        sklearn.set_config(array_api_dispatch=True)
        values = np.random.default_rng(0).normal(size=(40, 6))
        for function in [
            lambda x: special.softmax(x, axis=1),
            lambda x: special.logsumexp(x, axis=0),
            stats.zscore,
            stats.skew,
            lambda x: stats.ttest_ind(x[:20], x[20:]).pvalue,
            lambda x: integrate.cumulative_trapezoid(x, axis=0),
            cluster.vq.whiten,
            preprocessing.MinMaxScaler().fit_transform,
            preprocessing.StandardScaler().fit_transform,
            metrics.pairwise.rbf_kernel,
            lambda x: metrics.r2_score(x[:, :3], x[:, 3:], multioutput="raw_values"),
        ]:
            before = nd.statistics()["kernels_run"]
            got = function(nd.asarray(values))
            assert isinstance(got, nd.Array), function
            np.testing.assert_allclose(got, function(values), rtol=1e-9, atol=1e-12)
            print(nd.statistics()["kernels_run"] > before)
    """
    assert run_python(program, SCIPY_ARRAY_API=1).split() == ["True"] * 11
