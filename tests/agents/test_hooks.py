"""Hooks pause runs at their checkpoints, and change nothing that is learned."""

import gymnasium as gym
import numpy as np
import pytest

import tdlab
from tdlab.engine.driver import Driver
from tdlab.engine.hooks import Hook
from tdlab.engine.learners import Learners
from tdlab.kernel.recorders import ENDLESS, Recorder


class Every(Hook):
    def __init__(self, interval, unit):
        self.interval, self.unit, self.seen = interval, unit, []

    def next_checkpoint(self, count):
        return (count // self.interval + 1) * self.interval

    def at_checkpoint(self, batch, runs):
        self.seen += [(run, batch.runs[self.unit][run]) for run in runs]


@pytest.mark.parametrize(("env", "runs"), [("cliff", 3), (gym.make("FrozenLake-v1"), 1)])
def test_every_run_meets_each_checkpoint_once_and_learns_the_same(env, runs):
    agent = tdlab.QLearning(env, initial_q=1.0)
    hooks, tables = [Every(300, "steps"), Every(4, "episodes")], []
    for given in ([], hooks):
        batch = Learners(agent.task, agent.settings, range(runs), Recorder(), tally=False)
        Driver(batch).advance(3000, ENDLESS, given)
        tables.append(batch.q.copy())
    assert np.array_equal(*tables)
    for hook in hooks:
        for run in range(runs):
            expected = range(hook.interval, batch.runs[hook.unit][run] + 1, hook.interval)
            assert [count for index, count in hook.seen if index == run] == list(expected)
