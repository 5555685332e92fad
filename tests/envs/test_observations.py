"""Live envs whose observations are arrays of integers, or hold text."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import tdlab
from tdlab.envs.make import resolve

SMALL, LARGE = spaces.Box(0, 4, (2,), np.int64), spaces.Box(0, 255, (3, 3, 2), np.uint8)
TEXT = spaces.Text(20, charset="abcdefghijklmnopqrstuvwxyz ")
FORMS = {
    "small": (SMALL, lambda at: np.array([at, 0])),
    "large": (LARGE, lambda at: np.full(LARGE.shape, at, np.uint8)),
    "tuple": (spaces.Tuple([spaces.Discrete(2), SMALL]), lambda at: (1, np.array([at, 0]))),
    "mission": (
        spaces.Dict(image=SMALL, mission=TEXT),
        lambda at: {"image": np.array([at, 0]), "mission": "go right"},
    ),
    "words": (TEXT, lambda at: "a" * (at + 1)),
    "varying": (spaces.Tuple([SMALL, TEXT]), lambda at: (np.array([at, 0]), "a" * (at + 1))),
}


class Corridor(gym.Env):
    def __init__(self, form):
        self.observation_space, self.show = FORMS[form]
        self.action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return self.show(0), {}

    def step(self, action):
        self.at = max(0, self.at + 2 * action - 1)
        return self.show(self.at), -1.0, self.at == 4, False, {}


@pytest.fixture
def env_id():
    gym.register("ObservedCorridor-v0", Corridor, max_episode_steps=50)
    yield "ObservedCorridor-v0"
    del gym.registry["ObservedCorridor-v0"]


@pytest.mark.parametrize(
    ("form", "count"), [("small", 25), ("tuple", 50), ("large", 0), ("mission", 0), ("words", 0)]
)
def test_an_agent_on_the_table_form_learns_saves_and_loads(form, count, env_id, tmp_path):
    task = resolve(env_id, {"form": form}).as_table()
    assert (task.states.count, task.grows) == (count, count == 0)
    agent = tdlab.QLearning(task, alpha=0.5, seed=0)
    agent.learn(episodes=60)
    agent.save(path := tmp_path / "agent.npz")
    for again in (tdlab.load(path), tdlab.load(path, env=Corridor(form)), copy.deepcopy(agent)):
        assert np.array_equal(again.q, agent.q)
        assert again.predict(FORMS[form][1](2)) == 1
        assert again.evaluate(episodes=2).mean_return == -4
        again.learn(episodes=1)
        assert len(again.q) == len(agent.q)


def test_real_numbers_have_no_table_form():
    assert resolve(gym.make("CartPole-v1")).as_table() is None
    assert resolve("mountain-car").as_table() is None


@pytest.mark.parametrize("form", ["small", "mission"])
def test_an_integer_box_gets_tiles_that_leave_text_out(form, env_id, tmp_path):
    agent = tdlab.Sarsa(env_id, env_args={"form": form}, seed=0)
    assert agent.features == tdlab.Tiles()
    assert len(agent.task.states.low) == 2
    agent.learn(episodes=3)
    agent.save(path := tmp_path / "agent.npz")
    seen = FORMS[form][1](1)
    assert np.array_equal(tdlab.load(path).action_values(seen), agent.action_values(seen))
    assert agent.task.text_in(seen) == (("go right",) if agent.task.has_text else ())
    assert agent.task.has_text == (form == "mission")


def test_text_that_varies_is_not_left_out_silently():
    with pytest.warns(UserWarning, match="the text in the observations varies"):
        tdlab.Sarsa(Corridor("varying"), seed=0).learn(episodes=1)


def test_features_refuse_states_that_are_only_text():
    with pytest.raises(ValueError, match="are text, and features need numbers"):
        tdlab.Sarsa(Corridor("words"), features="tiles")
