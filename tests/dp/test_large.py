"""Models large enough for the wave, BiCGSTAB and SuperLU, against a direct sparse solve."""

import numpy as np
import pytest
from dp.small_models import scattered, slippery_grid
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import spsolve

from tdlab.dp import policy_evaluation
from tdlab.dp.solver import QUICK, solve_gain, solve_model
from tdlab.envs.maze.maze import Maze


def direct(model, shares, gamma):
    pair = np.repeat(np.arange(shares.size), np.diff(model.first))
    state, chance, outcomes = pair // model.actions, shares.ravel()[pair] * model.probability, model.outcomes
    entries = (chance * ~outcomes["terminated"], (state, outcomes["next_state"]))
    moves = sparse.csc_array(entries, shape=(model.states, model.states))
    moves.eliminate_zeros()
    reward = np.bincount(state, chance * outcomes["reward"], model.states)
    return spsolve(sparse.eye_array(model.states, format="csc") - gamma * moves, reward)


def rough_maze(**settings):
    cells = np.random.default_rng(0).choice(list(".#H"), (50, 50), p=[0.85, 0.13, 0.02])
    cells[:3, :3] = cells[-3:, -3:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return Maze(list(map("".join, cells)), slip=0.1, **settings).model


MODELS = {
    "grid": lambda: slippery_grid(60),
    "lake": lambda: rough_maze(step_reward=0, hole_reward=0),
    "sparse": lambda: scattered(1200, 3, 4, ending=0.001),
    "dense": lambda: scattered(50, 30, 100, ending=0.0001),
}


@pytest.mark.parametrize("gamma", [0.99, 0.999999, 1])
@pytest.mark.parametrize("name", MODELS)
def test_the_solution_is_its_policys_value_and_cannot_be_improved(name, gamma):
    model = MODELS[name]()
    solution = solve_model(model, gamma)
    moving = np.eye(model.actions)[solution.policy] * (solution.values != 0)[:, None]
    truth, slack = direct(model, moving, gamma), 1e-9 * np.abs(solution.values).max()
    assert solution.exact
    assert_allclose(solution.values, truth, rtol=0, atol=slack)
    assert_allclose(policy_evaluation.policy_values(model, solution.policy, gamma), truth, rtol=0, atol=slack)
    assert (solution.q.max(axis=1) <= truth + slack).all()


def test_a_random_walk_is_solved_or_refused():
    model = slippery_grid(220)
    walk = np.full((model.states, 4), 0.25)
    assert_allclose(policy_evaluation.policy_values(model, walk, 1), direct(model, walk, 1), rtol=1e-9)
    assert policy_evaluation.start_value(model, walk, 1, effort=10**6) is None
    assert policy_evaluation.policy_gain(model, walk, effort=10**6) is None
    assert policy_evaluation.mean_return(model.replace(max_steps=10**5), walk, effort=10**6) is None
    assert np.isnan(
        policy_evaluation.greedy_returns(model, np.full((1, model.states), 1), effort=100)[0]
    ).all()


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_too_little_effort_gives_a_marked_estimate(gamma):
    solution = solve_model(slippery_grid(60), gamma, effort=1000)
    assert not solution.exact
    assert np.isfinite(solution.values).all()


def test_the_gain_of_a_grid_is_within_quick_reach():
    solution = solve_gain(
        Maze(["S" + "." * 79, *["." * 80] * 78, "." * 79 + "G"], slip=0.1).model, effort=QUICK
    )
    steps = -solve_model(slippery_grid(80), 1).start_value
    assert solution.exact
    assert_allclose(solution.gain, (101 - steps) / steps, rtol=1e-9)
