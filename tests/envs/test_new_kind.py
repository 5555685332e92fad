"""A new kind of env needs only its own class and, to be saved whole, a line in `checkpoint.env.KINDS`."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest

import tdlab
from tdlab.base.arrays import Array
from tdlab.checkpoint.env import KINDS
from tdlab.envs.task import Task
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.run import Outcome
from tdlab.spaces.discrete import Discrete


class Walk(Env):
    """Action 1 moves right and action 0 left. Each step costs 1, until the walker reaches the far end."""

    length: int
    place: Array

    def reset(self, run):
        self.place[0] = 0
        return 0

    def step(self, run, action):
        self.place[0] = place = max(0, self.place[0] + 2 * action - 1)
        return Outcome(place, -1.0, place == self.length, place == self.length, False)


@dataclass(frozen=True, eq=False, kw_only=True)
class WalkTask(Task):
    length: int

    def env_for(self, seeds):
        return Walk(self.length, np.zeros((len(seeds), 1), np.int64))

    def describe(self):
        return {"walk": self.length}, {}


def walk(length):
    return WalkTask(name="walk", states=Discrete(length + 1), actions=Discrete(2), gamma=1.0, length=length)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(KINDS, "walk", lambda saved, header, arrays: walk(header["walk"]))


def test_it_is_learned_and_evaluated():
    seen = []

    def right(state):
        seen.append(state)
        return 1

    agent = tdlab.QLearning(walk(5), alpha=0.5, seed=0)
    agent.learn(episodes=100)
    assert agent.q[:5, 1] == pytest.approx([-5, -4, -3, -2, -1])
    assert agent.evaluate(episodes=3).mean_return == -5
    assert tdlab.evaluate(walk(5), right, episodes=1).mean_return == -5
    assert seen == [0, 1, 2, 3, 4]


def test_it_is_saved_in_the_middle_of_an_episode(tmp_path):
    agent = tdlab.QLearning(walk(50), seed=0)
    agent.learn(steps=100)
    agent.save(path := tmp_path / "walk.npz")
    others = [tdlab.load(path), tdlab.load(path, env=walk(50)), copy.deepcopy(agent)]
    assert agent.batch.job.env.place[0, 0] > 0
    for each in (agent, *others):
        each.learn(steps=500)
    assert all(np.array_equal(other.q, agent.q) for other in others)


@pytest.mark.slow
def test_it_is_compared_with_a_baseline_and_kept_in_a_folder(tmp_path):
    def compare(length):
        return tdlab.compare(
            walk(length),
            "q-learning",
            seeds=2,
            episodes=20,
            baselines={"right": lambda state: 1},
            out=tmp_path / "walks",
            workers=1,
        )

    frame = compare(5).runs()
    assert frame.equals(compare(5).runs())
    assert len(frame) == 4
    with pytest.raises(ValueError, match="changed"):
        compare(6)
