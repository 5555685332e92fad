import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text import FrozenLakeEnv
from small_envs import Script

import tdlab
from tdlab.envs.make import resolve
from tdlab.envs.model_task import ModelTask
from tdlab.envs.task import GymTask
from tdlab.spaces import discrete


@pytest.mark.parametrize(
    ("env", "discounted", "undiscounted"),
    [
        ("FrozenLake-v1", 0.542026, 0.823529),
        ("FrozenLake8x8-v1", 0.414640, 1),
        ("CliffWalking-v1", -12.247898, -13),
        ("Taxi-v4", 6.327464, 7.93),
    ],
)
def test_exact_start_values(env, discounted, undiscounted):
    assert tdlab.solve(env).start_value == pytest.approx(discounted, abs=5e-7)
    assert tdlab.solve(env, gamma=1).start_value == pytest.approx(undiscounted, abs=5e-7)


@pytest.mark.parametrize(
    ("env", "limit", "best", "of_discounted_optimum"),
    [
        ("FrozenLake-v1", 100, 0.744190, 0.740165),
        ("FrozenLake8x8-v1", 200, 0.913220, 0.862955),
        ("Taxi-v4", 200, 7.93, 7.93),
    ],
)
def test_returns_within_the_time_limit(env, limit, best, of_discounted_optimum):
    assert tdlab.solve(env, gamma=1, horizon=limit).start_value == pytest.approx(best, abs=5e-7)
    assert tdlab.QLearning(env).evaluate().optimal_return == pytest.approx(of_discounted_optimum, abs=5e-7)


class Meddling(FrozenLakeEnv):
    def step(self, action):
        return super().step(0)


def patched():
    env = gym.make("FrozenLake-v1")
    env.unwrapped.step = lambda action: (0, 0, False, False, {})
    return env


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), abs), "TransformReward"),
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (Meddling, "not known to follow P"),
        (patched, "changed"),
        (lambda: gym.make("Blackjack-v1"), "no table"),
    ],
)
def test_an_env_that_may_not_follow_its_table_is_stepped_live(make, reason):
    task = resolve(make())
    assert isinstance(task, GymTask)
    assert reason in task.how


def test_an_edited_table_is_compiled_as_it_stands():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    env.unwrapped.P[0][0] = [(0.5, 15, 4, True), (0.5, 15, 10, True), (0.0, 3, 99, False)]
    assert isinstance(resolve(env), ModelTask)
    assert tdlab.solve(env).start_value == 7


def test_the_smallest_of_nested_limits_holds():
    assert resolve(gym.wrappers.TimeLimit(gym.make("FrozenLake-v1", max_episode_steps=5), 50)).max_steps == 5


def test_max_steps_replaces_the_limit_of_a_named_env_and_cannot_lift_that_of_an_instance():
    agent = tdlab.Sarsa("Taxi-v4", env_args={"fickle_passenger": True}, max_steps=300, mask=False, seed=0)
    assert agent.learn(episodes=3).lengths.max() == 300
    with pytest.raises(ValueError, match="cannot lift"):
        tdlab.Sarsa(gym.make("Taxi-v4", fickle_passenger=True), max_steps=300)


def test_taxis_mask_is_compiled_too():
    taxi = gym.make("Taxi-v4").unwrapped
    np.testing.assert_array_equal(
        np.isfinite(tdlab.Sarsa("Taxi-v4").q), [taxi.action_mask(s) for s in range(500)]
    )
    assert np.isfinite(tdlab.Sarsa("Taxi-v4", mask=False).q).all()


def test_a_registered_maze_is_the_built_in_one():
    by_id, by_name = tdlab.Sarsa("tdlab/Treasure-v0", seed=0), tdlab.Sarsa("treasure", seed=0)
    np.testing.assert_array_equal(by_id.learn(50).returns, by_name.learn(50).returns)
    assert (by_id.gamma, by_id.max_steps) == (0.9, 50)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2, 3], [1, 2]], start=[[0, -4], [7, 1]]),
        spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]),
        spaces.Dict(a=spaces.Discrete(2, start=3), b=spaces.Tuple([spaces.Discrete(3)])),
    ],
)
def test_each_observation_has_its_own_number(space):
    states = discrete.from_space(space)
    space.seed(0)
    assert {states.index(space.sample()) for _ in range(300)} == set(range(states.count))
    assert all(states.label(i) in space and states.index(states.label(i)) == i for i in range(states.count))
    assert discrete.from_description(states.describe()) == states


def huge():
    env = Script([])
    env.observation_space = spaces.MultiDiscrete([100] * 8)
    return env


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Pendulum-v1", "continuous actions"),
        ("Taxi-v3", "type Taxi-v4"),
        ("CliffWalking-v0", "type CliffWalking-v1"),
        ("tresure", "did you mean 'treasure'"),
        ("nowhere.txt", "cannot be read"),
        ("no_such_module:Env-v0", "cannot import"),
        (huge, "GB of memory"),
        (3, "env must be"),
    ],
)
def test_a_bad_env_is_named(env, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tdlab.Sarsa(env)


def test_an_observation_outside_the_space_is_named():
    with pytest.raises(ValueError, match="outside its space: 9 is not from 0 to 3"):
        tdlab.Sarsa(Script([(9, 0.0, False, False)])).learn(steps=1)
