"""The built-in envs against the books' figures, and as Gymnasium envs."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tdlab.envs.builtin.registry import BUILTINS, register
from tdlab.envs.maze.maze import Maze
from tdlab.envs.model_env import ModelEnv

IDS = [builtin.gymnasium_id for builtin in BUILTINS.values() if builtin.gymnasium_id]


def model_of(name, **args):
    env = BUILTINS[name].make(**args)
    return env.model if isinstance(env, Maze) else env


def values_of(model, sweeps=400, choose=np.max):
    """Plain value iteration, which shares nothing with the library's solver."""
    values, gamma = np.zeros(model.states), model.gamma or 1
    pairs = np.repeat(np.arange(model.present.size), np.diff(model.first))
    for _ in range(sweeps):
        returns = model.outcomes["reward"] + gamma * values[model.outcomes["next_state"]]
        q = np.bincount(pairs, model.probability * returns, model.present.size).reshape(model.states, -1)
        values = choose(np.where(model.legal, q, -np.inf), axis=1)
    return values


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        ("treasure", {}, 100 * 0.9**5 - 5 * 0.9**3),  # Every six-step path crosses a trap.
        ("treasure-open", {}, 100 * 0.9**5),
        ("cliff", {}, -13),
        ("windy", {}, -15),
        ("windy", {"kings_moves": True}, -7),
        ("dyna-maze", {}, 0.95**13),
        ("maximisation-bias", {}, 0),
    ],
)
def test_optimal_start_values(name, args, expected):
    model = model_of(name, **args)
    assert values_of(model) @ model.start == pytest.approx(expected)


def test_russell_norvig():
    assert values_of(model_of("russell-norvig"))[8:] == pytest.approx(
        [0.7453, 0.6953, 0.6514, 0.4279], abs=5e-5
    )


def test_gridworld():
    model = model_of("gridworld")
    assert values_of(model)[:5] == pytest.approx([21.9775, 24.4194, 21.9775, 19.4194, 17.4775], abs=5e-5)
    random = values_of(model, choose=np.mean)
    assert random[:5] == pytest.approx([3.3090, 8.7893, 4.4276, 5.3224, 1.4922], abs=5e-5)


def test_access_control():
    model = model_of("access-control")
    assert values_of(model, 401) - values_of(model, 400) == pytest.approx(2.747642, abs=5e-7)
    assert model.gamma is None
    assert np.argwhere(~model.legal).tolist() == [[state, 1] for state in range(4)]


def test_maximisation_bias():
    model = model_of("maximisation-bias")
    assert model.present.sum(axis=1).tolist() == [2, 10, 0]
    rewards = model.outcomes["reward"][model.first[10] : model.first[11]]
    assert (rewards.mean(), rewards.var()) == pytest.approx((-0.1, 1))


@pytest.mark.parametrize(
    ("name", "at", "lengths"), [("blocking-maze", 1000, (10, 16)), ("shortcut-maze", 3000, (16, 10))]
)
def test_changing_mazes(name, at, lengths):
    env = BUILTINS[name].make()
    assert env.at == at
    for maze, length in zip((env.before, env.after), lengths, strict=True):
        assert values_of(maze.model) @ maze.model.start == pytest.approx(0.95 ** (length - 1))
    env = BUILTINS[name].make(at=5, slip=0.1)
    assert (env.at, env.before.slip, env.after.slip) == (5, 0.1, 0.1)


@pytest.mark.parametrize("name", BUILTINS)
def test_unknown_and_bad_arguments_are_named(name):
    with pytest.raises(ValueError, match="did you mean 'gamma'"):
        BUILTINS[name].make(gama=0.5)
    with pytest.raises(ValueError, match="gamma must be from 0 to 1"):
        BUILTINS[name].make(gamma=2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", IDS)
def test_registered_envs_pass_gymnasiums_checker(env_id):
    register()
    register()
    env = gymnasium.make(env_id)
    check_env(env.unwrapped)
    assert env.spec.max_episode_steps == model_of(env.spec.kwargs["name"]).max_steps


@pytest.mark.parametrize(
    ("args", "limit"), [({}, 50), ({"max_episode_steps": 70}, 70), ({"max_steps": 3}, 3)]
)
def test_time_limits(args, limit):
    register()
    env = gymnasium.make("tdlab/Treasure-v0", **args)
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(limit)] == [False] * (limit - 1) + [True]


def test_steps_follow_the_table():
    env = ModelEnv(Maze("G..\n.S.", slip=0.1).model, "ansi")
    assert sorted(env.P[4][0]) == [(0.1, 3, -1, False), (0.1, 5, -1, False), (0.8, 1, -1, False)]
    assert env.P[0][0] == ((1, 0, 0, True),)
    assert env.initial_state_distrib.argmax() == 4
    assert env.reset(seed=0) == (4, {})
    assert env.render() == "G..\n.@.\n"
    landed, draws = [], 4000
    for _ in range(draws):
        env.reset()
        landed.append(env.step(0)[0])
    for chance, state, _, _ in env.P[4][0]:
        assert landed.count(state) / draws == pytest.approx(
            chance, abs=4 * (chance * (1 - chance) / draws) ** 0.5
        )


def test_a_missing_action_is_masked_and_changes_nothing():
    env = ModelEnv(model_of("maximisation-bias"))
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 1] + [0] * 8
    assert env.step(5)[:4] == (0, 0, False, False)
    with pytest.raises(ValueError, match="from 0 to 9"):
        env.step(10)
