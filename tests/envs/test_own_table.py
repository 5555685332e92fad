"""`solve` on an env's own table P."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from small_envs import Corridor

import tdlab


class Tabled(Corridor):
    def __init__(self):
        self.P = {s: {a: [(1.0, s + a, -1.0, s + a == 3)] for a in (0, 1)} for s in range(3)}


def test_a_table_that_the_env_follows_is_solved_and_the_env_is_left_as_it_was():
    env = Tabled()
    env.reset(seed=0)
    env.step(1)
    best = tdlab.solve(env, gamma=1)
    assert best.start_value == pytest.approx(-3)
    assert "Tabled.P" in best.assumed
    assert "start in state 0" in str(best)
    assert env.place == 1
    assert tdlab.solve("FrozenLake-v1").assumed is None


@pytest.mark.parametrize("name", ["FrozenLake8x8-v1", "Taxi-v4"])
def test_a_wrapper_that_changes_nothing_changes_no_value(name):
    best = tdlab.solve(gym.Wrapper(gym.make(name)))
    assert best.start_value == pytest.approx(tdlab.solve(name).start_value)
    assert "initial_state_distrib" in best.assumed


def test_a_wrappers_table_comes_before_the_envs():
    env = gym.wrappers.TransformReward(Tabled(), lambda reward: 2 * reward)
    env.P = [[[(1.0, s + a, -2.0)] for a in (0, 1)] for s in range(3)]
    assert tdlab.solve(env, gamma=1).start_value == pytest.approx(-6)


def rare_prize():
    env = Tabled()
    env.P[0][0] = [(1 - 1e-9, 0, -1.0, False), (1e-9, 3, 1e12, True)]
    return gym.Wrapper(env)


def stale_probabilities():
    env = gym.Wrapper(gym.make("FrozenLake-v1", success_rate=0.4))
    env.P = gym.make("FrozenLake-v1").unwrapped.P
    return env


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: gym.wrappers.TransformReward(gym.make("FrozenLake8x8-v1"), lambda r: 9 * r), "reward 9"),
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "does not list"),
        (rare_prize, "no trial step came"),
        (stale_probabilities, "probability 0.333"),
        (lambda: type("Odd", (Corridor,), {"P": np.eye(4)})(), "must list"),
        (Corridor, "no table P"),
    ],
)
def test_a_table_that_the_env_does_not_follow_is_refused(make, reason):
    with pytest.raises(ValueError, match=reason):
        tdlab.solve(make)


def test_random_starts_are_estimated_and_states_go_by_their_labels():
    class Doors(gym.Env):
        observation_space, action_space = spaces.Tuple([spaces.Discrete(2)] * 2), spaces.Discrete(2, start=5)

        def __init__(self):
            self.P = {(0, x): {a: [(1.0, (1, 1), x * a, True)] for a in (5, 6)} for x in (0, 1)}

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.x = int(self.np_random.random() < 0.25)
            return (0, self.x), {}

        def step(self, action):
            return (1, 1), self.x * action, True, False, {}

    best = tdlab.solve(Doors)
    assert best.start_value == pytest.approx(1.5, abs=4 * 6 * (0.25 * 0.75 / 20_000) ** 0.5)
    assert best.actions[best.policy[best.states.index((0, 1))]] == 6
    assert "estimate" in best.assumed
