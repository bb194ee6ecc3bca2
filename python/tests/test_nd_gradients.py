"""Gradients through writes and shared memory, and draws with arrays as parameters."""

import numpy as np
import pytest

from oxyhalide import nd


@pytest.mark.parametrize("is_lent_first", [True, False])
def test_a_later_write_by_numpy_leaves_a_gradient_alone(is_lent_first):
    def loss(x):
        factor = nd.ones(2)
        shared = np.asarray(factor) if is_lent_first else None
        product = x * factor
        (shared if is_lent_first else np.asarray(factor))[:] = 5
        return nd.sum(product)

    assert np.asarray(nd.grad(loss)(nd.ones(2))).tolist() == [1, 1]


def test_of_two_values_assigned_to_one_element_only_the_last_has_a_slope():
    def loss(x):
        y = nd.zeros(2)
        y[nd.asarray([0, 0, 1])] = x
        return nd.sum(y)

    assert np.asarray(nd.grad(loss)(nd.ones(3))).tolist() == [0, 1, 1]


def test_the_slope_of_a_mean_does_not_overflow_its_count():
    slope = nd.grad(nd.mean)(nd.ones(70000, dtype=nd.float16))
    assert float(slope[0]) == np.float16(1 / 70000)


def test_each_element_of_a_parameter_gets_its_own_draw():
    random = nd.Random(0)
    for draws in random.normal(mean=nd.zeros((2, 3))), random.uniform(3, high=nd.ones((2, 1))):
        assert len(np.unique(np.asarray(draws))) == 6
