import gymnasium as gym
import numpy as np
import pytest

import tdlab
from tdlab.evaluation import evaluate


def test_the_figures_of_an_optimal_policy():
    result = tdlab.evaluate("FrozenLake-v1", tdlab.solve("FrozenLake-v1").policy)
    assert result.exact
    assert (result.value, result.optimal_value) == pytest.approx((0.542026, 0.542026), abs=5e-7)
    assert (result.mean_return, result.optimal_return) == pytest.approx((0.740165, 0.740165), abs=5e-7)
    assert "no gap" in str(result)


def test_a_function_a_dict_and_arrays_are_the_same_policy():
    way = {36: 0, **dict.fromkeys(range(24, 35), 3), 35: 1}
    actions = np.array([way.get(state, 0) for state in range(48)])
    for policy in (way, way.get, actions, actions.tolist(), np.eye(4)[actions]):
        result = tdlab.evaluate("cliff", policy)
        assert (result.value, result.exact, result.gap) == (-13, True, 0)


def test_a_random_function_is_played_and_agrees_with_its_exact_value():
    rng = np.random.default_rng(0)
    played = tdlab.evaluate("treasure", lambda _: rng.integers(4))
    exact = tdlab.evaluate("treasure", np.full((45, 4), 0.25))
    low, high = played.interval
    assert (played.exact, exact.exact) == (False, True)
    assert abs(played.mean_return - exact.mean_return) < high - low  # four standard errors


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({36: 0}, "no action for it"),
        (lambda _: 7, "from 0 to 3"),
        ([0, 1], "48 actions"),
        (np.ones((48, 4)), "argmax"),
    ],
)
def test_a_bad_policy_is_named(policy, message):
    with pytest.raises(ValueError, match=message):
        tdlab.evaluate("cliff", policy)


def test_without_a_model_there_are_rollouts_and_no_optimum():
    result = tdlab.evaluate(
        lambda: gym.Wrapper(gym.make("FrozenLake-v1")), tdlab.solve("FrozenLake-v1").policy
    )
    low, high = result.interval
    assert (result.exact, result.optimal_value, result.optimal_return) == (False, None, None)
    assert abs(result.mean_return - 0.740165) < high - low
    assert "estimated" in str(result)


def test_evaluating_leaves_an_envs_only_instance_as_it_was():
    agents = [tdlab.Sarsa(gym.make("Blackjack-v1"), seed=0) for _ in range(2)]
    for agent in agents:
        agent.learn(steps=101)
    agents[0].evaluate(episodes=20)
    np.testing.assert_array_equal(*(agent.learn(steps=300).returns for agent in agents))


def test_a_figure_that_is_too_slow_is_estimated_and_marked(monkeypatch):
    policy = tdlab.solve("FrozenLake8x8-v1").policy
    exact = tdlab.evaluate("FrozenLake8x8-v1", policy)
    monkeypatch.setattr(evaluate, "QUICK", 10)
    rough = tdlab.evaluate("FrozenLake8x8-v1", policy)
    assert not rough.exact
    assert "estimate" in str(rough)
    for name in ("value", "mean_return"):
        mean = rough.estimates[name]
        assert abs(mean.value - getattr(exact, name)) < mean.high - mean.low


@pytest.mark.slow
def test_sarsa_is_also_held_to_the_best_epsilon_greedy_policy():
    result = tdlab.train("cliff", "sarsa", epsilon=0.1, seed=0, quiet=True).evaluate()
    assert result.optimal_epsilon_value == pytest.approx(-20.7077, abs=5e-5)
    assert -50.8 < result.epsilon_value <= result.optimal_epsilon_value + 1e-9


@pytest.mark.slow
def test_a_task_without_end_is_judged_by_its_reward_per_step():
    result = tdlab.train("access-control", seed=0, quiet=True).evaluate()
    assert result.optimal_gain == pytest.approx(2.747642, abs=5e-7)
    assert result.gain <= result.optimal_gain + 1e-9
    assert "Reward per step" in str(result)


FAR = "S" + "." * 400 + "G"


@pytest.mark.slow(keep=3)
@pytest.mark.parametrize(
    ("maze", "given", "words"),
    [
        (tdlab.Maze(FAR, step_reward=0), {}, "No reward was ever seen"),
        (tdlab.Maze(FAR), {}, "never reached the goal"),
        (tdlab.Maze("S.#G"), {}, "goal is out of reach"),
        (tdlab.Maze(FAR), {"max_steps": 50}, "401 steps away, and the limit is 50"),
        (tdlab.Maze(FAR), {}, "policy loops"),
        (tdlab.Maze(FAR), {"gamma": 0.9}, "Discounting has erased"),
        (tdlab.Maze("S.G"), {"alpha": 0}, "alpha is 0"),
        (tdlab.Maze("S.G", step_reward=1), {}, "no optimum"),
    ],
)
def test_learning_that_went_nowhere_is_said_in_plain_words(maze, given, words):
    agent = tdlab.QLearning(maze, seed=0, **given)
    agent.learn(steps=500)
    assert words in str(agent.evaluate())


def test_learning_that_went_well_draws_no_remark():
    assert tdlab.train("treasure", steps=10**5, seed=0, quiet=True).evaluate().notes == ()
