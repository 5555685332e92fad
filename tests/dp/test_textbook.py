import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tdlab

METHODS = ["value-iteration", "policy-iteration"]


def dense(seed, ending):
    rng = np.random.default_rng(seed)
    transitions, rewards = rng.dirichlet(np.full(7, 0.3), (7, 3)), rng.normal(size=(7, 3))
    if ending:
        transitions[6], rewards[6] = np.eye(7)[6], 0
    return transitions, rewards, tdlab.Model.from_arrays(transitions, rewards, start=0, gamma=0.9)


def test_value_iteration_by_hand():
    solution = tdlab.solve(tdlab.Maze("S..G", step_reward=0, goal_reward=8), 0.5, method="value-iteration")
    assert solution.iterations.to_dict("list") == {
        "change": [8, 4, 2, 0],
        "policy_changes": [1, 1, 1, 0],
        "start_value": [0, 0, 2, 2],
    }


@pytest.mark.parametrize("ending", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_each_sweep_is_the_textbooks(seed, ending):
    transitions, rewards, model = dense(seed, ending)
    values, policy = np.zeros(7), np.zeros(7)
    for row in tdlab.solve(model, method="value-iteration").iterations.itertuples(index=False):
        q = rewards + 0.9 * transitions @ values
        expected = np.abs(q.max(axis=1) - values).max(), (q.argmax(axis=1) != policy).sum(), q[0].max()
        assert_allclose(row, expected, atol=1e-12)
        values, policy = q.max(axis=1), q.argmax(axis=1)


@pytest.mark.parametrize("seed", range(12))
def test_each_improvement_is_the_textbooks(seed):
    transitions, rewards, model = dense(seed, False)
    before, policy = np.zeros(7), rewards.argmax(axis=1)
    for row in tdlab.solve(model, method="policy-iteration").iterations.itertuples(index=False):
        values = np.linalg.solve(np.eye(7) - 0.9 * transitions[range(7), policy], rewards[range(7), policy])
        greedy = (rewards + 0.9 * transitions @ values).argmax(axis=1)
        assert_allclose(row, (np.abs(values - before).max(), (greedy != policy).sum(), values[0]), atol=1e-9)
        before, policy = values, greedy
    assert row.policy_changes == 0


def test_an_improvement_looks_one_step_ahead_also_through_a_self_loop():
    """From v = 2, staying is worth 1.5 + 0.9 × 2, which loses to moving on, although 1.5 for ever is best."""
    table = {
        0: {0: [(1, 0, 2, True)], 1: [(1, 0, 1.5, False)], 2: [(1, 1, 0, False)]},
        1: {0: [(1, 1, 5, True)]},
    }
    solution = tdlab.solve(tdlab.Model.from_table(table, start=0), 0.9, method="policy-iteration")
    assert_allclose(solution.iterations["start_value"], [2, 4.5, 15])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gamma", [0, 0.95, 1])
@pytest.mark.parametrize("env", ["cliff", "FrozenLake8x8-v1", "Taxi-v4", tdlab.Maze("S.G#..", slip=0.1)])
def test_both_methods_reach_the_optimum(env, gamma, method):
    best, found = tdlab.solve(env, gamma), tdlab.solve(env, gamma, method=method)
    assert found.exact
    assert_allclose(found.values, best.values, atol=1e-7)
    assert tdlab.evaluate(env, found, gamma=gamma).value == pytest.approx(best.start_value)


def test_stopping_early_gives_that_iterate_and_says_so():
    early = tdlab.solve("cliff", method="value-iteration", max_iterations=3)
    assert (early.start_value, len(early.iterations), early.exact) == (-3, 3, False)
    assert "(estimate)" in str(early)
    changes = tdlab.solve("gridworld", method="value-iteration", tolerance=0.01).iterations["change"]
    assert changes.iloc[-1] < 0.01 <= changes.iloc[-2]


def test_a_wrong_fixed_point_is_refused():
    """Sweeps from zeros always put the cost off until after the last step."""
    table = {0: {0: [(1, 0, 0, False)], 1: [(1, 1, 1, False)]}, 1: {0: [(1, 1, -2, True)]}}
    model = tdlab.Model.from_table(table, start=0)
    with pytest.raises(ValueError, match="not the optimal"):
        tdlab.solve(model, 1, method="value-iteration")
    assert tdlab.solve(model, 1, method="policy-iteration").start_value == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "value_iteration"}, "value-iteration"),
        ({"method": "value-iteration", "epsilon": 0.1}, "default solver"),
        ({"method": "value-iteration", "gamma": 1}, "no limit"),
        ({"tolerance": 0.1}, "value-iteration"),
        ({"max_iterations": 5}, "needs a method"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tdlab.solve("gridworld", **options)


def test_a_solution_predicts_and_becomes_a_frame():
    cards = tdlab.solve("Blackjack-v1")
    assert (cards.predict((20, 10, 0)), cards.predict((12, 10, 0))) == (0, 1)
    assert cards.predict((20, 10, 0), legal=[1]) == 1
    frame = cards.to_frame()
    assert list(frame) == ["state", "action", "value", "q(0)", "q(1)"]
    assert frame["action"].tolist() == list(map(cards.predict, frame["state"]))
    assert frame["value"].tolist() == list(map(cards.state_value, frame["state"]))
    assert_allclose(frame["value"], frame[["q(0)", "q(1)"]].max(axis=1))
    with pytest.raises(ValueError, match="not an observation"):
        cards.predict(3)


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame])
@pytest.mark.parametrize(
    ("env", "states"), [("cliff", [36, 24, 35]), ("Blackjack-v1", [(20, 10, 0), (12, 10, 0)])]
)
def test_a_solution_predicts_a_batch(env, states, form):
    best = tdlab.solve(env)
    assert best.predict(form(states)).tolist() == list(map(best.predict, states))
    assert best.predict(form(states), legal=[[1]] * len(states)).tolist() == [1] * len(states)
    assert best.predict([]).shape == (0,)
