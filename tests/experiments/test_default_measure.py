"""A comparison is about a measure that tells learners apart, and is fair to policies that last."""

import gymnasium as gym
import numpy as np
import pytest

import tdlab


def live(name, **given):
    return lambda: gym.Wrapper(gym.make(name, **given))


def ledge(step_reward, end_reward, **given):
    """Action 0 stays on, and action 1 ends the episode."""
    table = {0: {0: [(1, 0, step_reward, False)], 1: [(1, 1, end_reward, True)]}}
    return tdlab.Model.from_table(table, start=0, **given)


STAY = np.array([[1.0, 0], [0, 0]])
KEY_THEN_DOOR = tdlab.Model.from_table(
    {state: {0: [(1, state, 0, False)], 1: [(1, state + 1, 2, state == 1)]} for state in (0, 1)}, start=0
)


@pytest.mark.slow(keep=3)
@pytest.mark.parametrize(
    ("env", "by_episodes", "by_steps"),
    [
        ("dyna-maze", "mean_length", "reward_per_step"),
        (live("tdlab/DynaMaze-v0", max_episode_steps=300), "mean_length", "reward_per_step"),
        (KEY_THEN_DOOR, "mean_length", "reward_per_step"),
        ("windy", "mean_return", "mean_return"),
        ("cliff", "mean_return", "mean_return"),
        (live("tdlab/Windy-v0", max_episode_steps=30), "mean_return", "mean_return"),
        ("FrozenLake-v1", "mean_return", "reward_per_step"),
        ("treasure", "mean_return", "reward_per_step"),
    ],
)
def test_the_default_follows_from_the_env_and_the_budget(env, by_episodes, by_steps, tmp_path):
    for budget, expected in [({"episodes": 10}, by_episodes), ({"steps": 2000}, by_steps)]:
        result = tdlab.compare(
            env, "sarsa", seeds=4, workers=1, out=tmp_path / expected / str(*budget), **budget
        )
        assert result.best().metric == expected
        assert tdlab.load(tmp_path / expected / str(*budget)).default_metric == expected


@pytest.mark.slow
def test_planning_wins_by_steps_per_episode():
    result = tdlab.compare("dyna-maze", "q-learning", planning=[0, 20], seeds=10, episodes=30)
    assert result.best().settings["planning"] == 20
    assert "fewer steps per episode than q-learning planning=0" in result.finding
    assert result.runs()["mean_length"][:10].tolist() == pytest.approx(result.arms[0].lengths.mean(axis=1))
    assert result.plot("learning").get_ylabel() == "steps per episode"


@pytest.mark.parametrize(("end_reward", "epsilon"), [(-1, 0.1), (1, 1)])
def test_longer_episodes_are_better_where_only_the_end_costs(end_reward, epsilon):
    result = tdlab.compare(
        ledge(0, end_reward), "sarsa", alpha=0, initial_q=STAY, epsilon=[0.1, 1], seeds=4, episodes=50
    )
    assert (result.best().metric, result.best().settings["epsilon"]) == ("mean_length", epsilon)


def test_an_episode_that_outlasts_the_budget_counts():
    result = tdlab.compare(ledge(1, 1), "sarsa", alpha=0, initial_q=STAY, epsilon=[0, 1], seeds=4, steps=1000)
    assert (result.best().settings["epsilon"], result.best().score.value) == (0, 1000)


@pytest.mark.parametrize(("limit", "earned"), [(20, 20), (None, np.inf)])
def test_a_policy_that_never_ends_may_be_the_best(limit, earned):
    env = ledge(1, 2, max_steps=limit)
    result = tdlab.compare(env, "q-learning", gamma=[0, 0.9], epsilon=1, seeds=4, metric="greedy_return")
    assert (result.best().settings["gamma"], result.best().score.value) == (0.9, earned)
    assert "loop" not in str(result)
    assert "goal" not in str(result)
    with pytest.raises(ValueError, match="no goal is marked"):
        result.plot("learning", metric="goal_share")


@pytest.mark.parametrize(("maze", "given"), [("S.#G", {"steps": 100}), ("S...G", {"max_steps": 2})])
def test_the_finding_names_a_goal_out_of_reach(maze, given):
    assert "goal is out of reach" in tdlab.compare(tdlab.Maze(maze), seeds=1, **given).finding
