"""Figures from Sutton & Barto, Russell & Norvig, and independent programs."""

import numpy as np
import pytest
from dp.small_models import build, from_gymnasium
from numpy.testing import assert_allclose

from tdlab.dp import policy_evaluation
from tdlab.dp.solver import solve_gain, solve_model
from tdlab.envs.builtin import textbook
from tdlab.envs.maze.maze import Maze


@pytest.mark.parametrize(
    ("name", "discounted", "undiscounted", "best_in_time", "discounted_in_time"),
    [
        ("FrozenLake-v1", 0.542026, 0.823529, 0.744190, 0.740165),
        ("FrozenLake8x8-v1", 0.414640, 1, 0.913220, 0.862955),
        ("CliffWalking-v1", -12.247898, -13, -13, -13),
        ("Taxi-v4", 6.327464, 7.93, 7.93, 7.93),
    ],
)
def test_start_values(name, discounted, undiscounted, best_in_time, discounted_in_time):
    model = from_gymnasium(name)
    near, far = solve_model(model, 0.99), solve_model(model, 1)
    assert_allclose(
        [near.start_value, policy_evaluation.start_value(model, near.policy, 0.99)], discounted, atol=5e-7
    )
    assert_allclose(
        [far.start_value, policy_evaluation.start_value(model, far.policy, 1)], undiscounted, atol=5e-7
    )
    assert_allclose(solve_model(model, 1, horizon=model.max_steps).start_value, best_in_time, atol=5e-7)
    assert_allclose(policy_evaluation.mean_return(model, near.policy), discounted_in_time, atol=5e-7)
    assert not policy_evaluation.loops(model, far.policy)


def test_gridworld():
    model = textbook.gridworld()
    random = policy_evaluation.policy_values(model, np.full((25, 4), 0.25), 0.9)
    assert_allclose(random[:5], [3.3090, 8.7893, 4.4276, 5.3224, 1.4922], atol=5e-5)
    best = solve_model(model, 0.9).values
    assert_allclose(best[:5], [21.9775, 24.4194, 21.9775, 19.4194, 17.4775], atol=5e-5)


def test_russell_and_norvig():
    maze = Maze("...G\n.#.H\nS...", slip=0.1, step_reward=-0.04, goal_reward=1, hole_reward=-1)
    assert_allclose(solve_model(maze.model, 1).values[8:], [0.7453, 0.6953, 0.6514, 0.4279], atol=5e-5)


def test_windy_grid():
    rows = ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3
    settings = {"wind": [0, 0, 0, 1, 1, 1, 2, 2, 1, 0], "goal_reward": -1}
    model = Maze(rows, **settings).model
    assert solve_model(model, 1).start_value == -15
    assert solve_model(Maze(rows, kings_moves=True, **settings).model, 1).start_value == -7
    assert_allclose(solve_model(model, 1, epsilon=0.1).start_value, -17.048, atol=5e-4)


def test_cliff_while_exploring():
    model = from_gymnasium("CliffWalking-v1")
    assert_allclose(solve_model(model, 1, epsilon=0.1).start_value, -20.7077, atol=5e-5)
    q = solve_model(model, 1).q
    best = q == q.max(axis=1, keepdims=True)
    around = 0.9 * best / best.sum(axis=1, keepdims=True) + 0.1 / 4
    assert_allclose(policy_evaluation.mean_return(model, around), -50.800, atol=5e-4)


def test_access_control():
    assert_allclose(solve_gain(textbook.access_control()).gain, 2.747642, atol=5e-7)


def test_gamblers_bold_play():
    def bet(capital, stake):
        won, lost = capital + stake, capital - stake
        possible = 0 < stake <= min(capital, 100 - capital)
        return [(0.4, won, won == 100, won == 100), (0.6, lost, 0, lost == 0)] if possible else []

    model = build([[bet(capital, stake) for stake in range(51)] for capital in range(101)], 50)
    assert_allclose(solve_model(model, 1).values[[0, 25, 50, 75, 100]], [0, 0.16, 0.4, 0.64, 0])
