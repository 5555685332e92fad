"""`predict` on many observations at once."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import tdlab


def taught(*states):
    """An agent that prefers "b" in these states, and "a" elsewhere."""
    agent = tdlab.QLearning(actions=["a", "b"])
    for state in states:
        agent.update(state, "b", 1, None, terminated=True)
    return agent


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.DataFrame])
def test_a_batch_of_plain_states(form):
    assert taught(3, 5).predict(form([5, 4, 3, 5])).tolist() == ["b", "a", "b", "b"]


def test_a_state_that_is_a_sequence_is_not_read_as_a_batch():
    agent = taught((1, 2), (3, 4))
    for form in (tuple, list, np.array):
        assert (agent.predict(form([1, 2])), agent.predict(form([2, 1]))) == ("b", "a")
    for form in (list, np.array, pd.DataFrame):
        assert agent.predict(form([(1, 2), (2, 1)])).tolist() == ["b", "a"]
    assert taught(1, 2).predict((1, 2)) == "a"


def test_each_observation_has_its_own_legal_actions():
    assert taught(1).predict([1, 1], legal=[["a"], None]).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="an entry for each"):
        taught(1).predict([1, 1], legal=[["a"]])


@pytest.mark.slow
def test_a_batch_of_vectors_gives_what_single_calls_do():
    agent = tdlab.Sarsa("CartPole-v1", features=tdlab.Tiles(), n_step=3, seed=0)
    agent.learn(steps=500)
    points = np.random.default_rng(0).normal(0, 0.1, (50, 4))
    singles = [agent.predict(point) for point in points]
    assert set(singles) == {0, 1}
    for form in (np.array, np.ndarray.tolist, pd.DataFrame):
        assert agent.predict(form(points)).tolist() == singles
    assert (agent.predict(points[:1]).shape, agent.predict(points[:0]).shape) == ((1,), (0,))
    assert agent.predict(pd.Series(points[0])) == singles[0]


def test_an_observation_that_is_a_matrix_of_one_row_is_single():
    env = gym.wrappers.ReshapeObservation(gym.make("CartPole-v1"), (1, 4))
    agent = tdlab.Sarsa(env, features=tdlab.Tiles(), n_step=3, low=-3, high=3)
    assert type(agent.predict(np.zeros((1, 4)))) is int
    assert agent.predict(np.zeros((1, 1, 4))).shape == (1,)
