"""Small random models against brute force: every deterministic policy, by dense algebra."""

import itertools

import numpy as np
import pytest
from dp.small_models import build
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tdlab.dp import policy_evaluation
from tdlab.dp.solver import Unbounded, solve_gain, solve_model

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
epsilons = st.sampled_from([None, None, 0.25, 1.0])


@st.composite
def models(draw):
    states, actions = draw(st.integers(1, 4)), draw(st.integers(1, 3))
    rewards = draw(st.sampled_from([[0, -1], [0, 0, 1], [-2, -1, -1, 0, 1], [0, 0, -3, 1]]))
    outcome = st.tuples(
        st.integers(0, states - 1), st.sampled_from(rewards), st.sampled_from([False] * 3 + [True])
    )
    chances = st.sampled_from([[1.0], [1.0], [0.5, 0.5], [0.125, 0.25, 0.625]])
    rows = [[[(p, *draw(outcome)) for p in draw(chances)] for _ in range(actions)] for _ in range(states)]
    mask = np.array([[draw(st.integers(0, 5)) < 5 for _ in range(actions)] for _ in range(states)])
    mask[~mask.any(axis=1), -1] = True
    return build(rows, np.full(states, 1 / states) if draw(st.booleans()) else 0, mask=mask)


def shares(model, actions, epsilon=None):
    uniform = model.legal / model.legal.sum(axis=1, keepdims=True)
    return (1 - (epsilon or 0)) * np.eye(model.actions)[list(actions)] + (epsilon or 0) * uniform


def every_policy(model):
    return np.array(list(itertools.product(*map(np.flatnonzero, model.legal))))


def dense(model, policy):
    moves, reward = np.zeros((model.states, model.states)), np.zeros(model.states)
    for pair, share in enumerate(policy.ravel()):
        for k in range(model.first[pair], model.first[pair + 1]):
            chance, outcome = share * model.probability[k], model.outcomes[k]
            reward[pair // model.actions] += chance * outcome["reward"]
            moves[pair // model.actions, outcome["next_state"]] += chance * (not outcome["terminated"])
    return moves, reward


def long_run(moves):
    limit = (np.eye(len(moves)) + moves) / 2
    for _ in range(18):
        limit = limit @ limit
    return np.where(limit > 1e-12, limit, 0)


def values(model, policy, gamma):
    moves, reward = dense(model, policy)
    if gamma < 1:
        return np.linalg.solve(np.eye(model.states) - gamma * moves, reward)
    limit = long_run(moves)
    paid = limit.diagonal() * (limit @ np.abs(reward)) > 0
    up, down = (limit @ (paid & (sign * limit @ reward > -1e-9)) > 0 for sign in (1, -1))
    finite = np.linalg.solve(np.eye(model.states) - moves * (limit.diagonal() == 0)[:, None], reward)
    return np.select([up & down, up, down], [np.nan, np.inf, -np.inf], finite)


def gain(model, policy):
    moves, reward = dense(model, policy)
    return model.start @ long_run(moves + np.outer(1 - moves.sum(axis=1), model.start)) @ reward


def check_optimum(model, gamma, epsilon):
    table = np.array([values(model, shares(model, p, epsilon), gamma) for p in every_policy(model)])
    best = np.where(np.isnan(table), -np.inf, table).max(axis=0)
    if (best == np.inf).any():
        with pytest.raises(Unbounded, match=r"state \d"):
            solve_model(model, gamma, epsilon=epsilon)
        return
    try:
        solution = solve_model(model, gamma, epsilon=epsilon)
    except Unbounded:
        assert np.isnan(table[:, best == -np.inf]).any()
        return
    assert solution.exact
    assert_allclose(solution.values, best, rtol=1e-9, atol=1e-9)
    earned = values(model, shares(model, solution.policy, epsilon), gamma)
    assert_allclose(earned[best > -np.inf], best[best > -np.inf], rtol=1e-9, atol=1e-9)
    assert model.legal[np.arange(model.states), solution.policy].all()
    assert (solution.q[~model.legal] == -np.inf).all()


@seeded
@given(models(), st.sampled_from([0.0, 0.5, 0.99, 0.999999]), epsilons)
def test_discounted_optimum(model, gamma, epsilon):
    check_optimum(model, gamma, epsilon)


@pytest.mark.slow
@settings(seeded, max_examples=400)
@given(models(), epsilons)
def test_undiscounted_optimum(model, epsilon):
    check_optimum(model, 1.0, epsilon)


@seeded
@given(models(), epsilons)
def test_best_gain(model, epsilon):
    best = max(gain(model, shares(model, policy, epsilon)) for policy in every_policy(model))
    solution = solve_gain(model, epsilon=epsilon)
    policy = shares(model, solution.policy, epsilon)
    found = [solution.gain, gain(model, policy), policy_evaluation.policy_gain(model, policy)]
    assert_allclose(found, best, atol=1e-9)
    assert_allclose((policy * np.where(model.legal, solution.q, 0)).sum(axis=1), solution.values, atol=1e-9)


@seeded
@given(models(), st.sampled_from([0.0, 0.9, 1.0]), epsilons)
def test_policy_values(model, gamma, epsilon):
    actions = every_policy(model)[-1]
    policy = shares(model, actions, epsilon)
    found = policy_evaluation.policy_values(model, policy if epsilon else actions, gamma)
    assert_allclose(found, values(model, policy, gamma), rtol=1e-9, atol=1e-9)


@seeded
@given(models(), st.sampled_from([None, 1, 7]))
def test_many_returns(model, limit):
    model, actions = model.replace(max_steps=limit), every_policy(model)[:12]
    origins = model.start > 0
    for policy, found, loops in zip(actions, *policy_evaluation.greedy_returns(model, actions), strict=True):
        moves, reward = dense(model, shares(model, policy))
        if limit:
            totals = sum(np.linalg.matrix_power(moves, step) @ reward for step in range(limit))
        else:
            totals = values(model, shares(model, policy), 1.0)
        with np.errstate(invalid="ignore"):
            expected = model.start[origins] @ totals[origins]
        single = policy_evaluation.mean_return(model, policy)
        assert_allclose([found, np.nan if single is None else single], expected, atol=1e-9)
        assert loops == policy_evaluation.loops(model, policy) == long_run(moves)[origins].any()
