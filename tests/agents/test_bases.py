"""The kernel multiplies features out over the dimensions. Here each is computed from its definition."""

import numpy as np
import pytest

import tdlab
from tdlab.base.arrays import aligned_zeros
from tdlab.jit.compiler import dispatcher
from tdlab.jit.dot import dot

GRIDS = [(200, 3), (2, 131), (7, 5), (2,), (67,), (3000,), (3, 2, 2, 5, 2, 3, 2, 2, 2), (2,) * 12]


def found_and_points(features, shape, rng):
    """Observations with the features found there: a first update from zero weights is a multiple of them."""
    low, high = np.zeros(len(shape)), np.ones(len(shape))
    for state in [low, high, high / 2, *rng.random((4, len(shape)))]:
        agent = tdlab.Sarsa(actions=1, features=features, low=low, high=high, alpha=1)
        agent.act(state), agent.observe(None, 1.0, terminated=True)
        yield agent.weights / agent.batch.job.learner.values.function.step_share, state


@pytest.mark.slow(keep=3)
@pytest.mark.parametrize("shape", [*GRIDS, (1,), (1, 300), (300, 1), (1, 1)], ids=str)
def test_fourier_features_are_the_cosines(shape):
    orders = np.array(list(np.ndindex(shape)))
    heights = np.maximum(np.linalg.norm(orders, axis=1), 1) ** -0.5
    features = tdlab.Fourier([n - 1 for n in shape])
    for found, state in found_and_points(features, shape, np.random.default_rng(0)):
        np.testing.assert_allclose(found, heights * np.cos(np.pi * orders @ state), rtol=0, atol=1e-13)


@pytest.mark.slow(keep=12)
@pytest.mark.parametrize("width", [0.1, 0.6, 7, 100])
@pytest.mark.parametrize("shape", GRIDS, ids=str)
def test_radial_features_are_the_gaussians(shape, width):
    centres = np.array(list(np.ndindex(shape)))
    for found, state in found_and_points(tdlab.Rbf(shape, width), shape, np.random.default_rng(0)):
        distances = np.square((centres - state * np.subtract(shape, 1)) / width).sum(axis=1)
        np.testing.assert_allclose(found, np.exp(-distances / 2), rtol=1e-12, atol=1.001 * np.exp(-200))


def dot_from(weights, first, x):
    return dot(weights, first, x)


def test_a_dot_product_adds_in_one_order_on_any_processor():
    compiled, rng = dispatcher(dot_from), np.random.default_rng(0)
    for length in range(1, 70):
        weights, x = rng.normal(size=length + 3), rng.normal(size=length)
        products, sums = list(weights[3:] * x), np.zeros(16)
        for width in (16, 4, 1):
            while len(sums) > width:
                sums = np.add(*np.split(sums, 2))
            while len(products) >= width:
                sums, products = sums + products[:width], products[width:]
        assert compiled(weights, 3, x) == sums[0]


def test_aligned_zeros_start_at_a_cache_line():
    for length in range(1, 20):
        zeros = aligned_zeros(3, length)
        assert (zeros.ctypes.data % 64, zeros.shape, zeros.any()) == (0, (3, length), False)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("trace", ["watkins", "peng", "retrace"])
def test_q_lambda_sees_a_change_of_shared_weights_between_its_steps(trace):
    """Raising every action's value alike, before the last step, leaves the errors that traces carry alone."""
    learned = []
    for rise in (0, -5):
        agent = tdlab.QLearning(
            actions=2, features="fourier:1", low=[0], high=[1], lam=0.9, trace=trace, seed=0
        )
        agent.epsilon, weights = 0, agent.batch.job.learner.values.function.weights[0]
        agent.act([0.2]), agent.observe([0.9], 0.0), agent.act([0.9])
        weights[::2] += rise
        agent.observe(None, 1.0 + rise, terminated=True)
        learned.append(weights - [rise, 0, rise, 0])
    np.testing.assert_allclose(*learned, atol=1e-14)
