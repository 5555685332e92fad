"""Where a simulator's state and parameters live: in objects, behind `observe`, and beyond 64 bits."""

import dataclasses
import enum
import functools
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import tdlab


class Sky(enum.Enum):
    CLEAR, WET = range(2)


@dataclass
class Day:
    number: int
    sky: Sky


class Farm:
    def __init__(self):
        self.prices = {"wet": [1.0, 2.0]}

    def reset(self, rng):
        return Day(0, Sky.CLEAR)

    def step(self, day, action, rng):
        day.number, day.sky = day.number + 1, Sky(rng.integers(2))
        return day, self.prices["wet"][action] * (day.sky is Sky.WET) * day.number, day.number == 7


def both(*arguments, **more):
    env = tdlab.Simulator(*arguments, **more)
    return env, dataclasses.replace(env, compile=False)


@pytest.mark.parametrize("observe", [None, lambda day: day.sky])
def test_objects_resume_either_way_and_a_changed_parameter_is_followed(observe, tmp_path):
    farm, path = Farm(), tmp_path / "agent.npz"
    envs = both(farm.reset, farm.step, 2, observe=observe)
    agents = [tdlab.QLearning(env, seed=0) for env in envs]
    for agent, other in zip(agents, envs[::-1], strict=True):
        agent.learn(steps=100), agent.save(path)
        seen = Sky.WET if observe else Day(2, Sky.WET)
        assert tdlab.load(path).action_values(seen).tolist() == agent.action_values(seen).tolist() != [0, 0]
        agents = [*agents, tdlab.load(path, env=other)]
    farm.prices["wet"][1] = -50.0
    for agent in agents:
        agent.learn(steps=200)
        np.testing.assert_array_equal(agent.q, agents[0].q)
    assert (agents[0].task.how, len(agents[0].states)) == ("compiled", 2 if observe else 15)
    assert agents[0].history.returns.min() < 0


def test_states_beyond_64_bits_are_pythons():
    envs = both(lambda rng: 1, lambda s, a, rng: (s * (2 + a), s % 7, s > 2**70), 2)
    compiled, python = (tdlab.QLearning(env, seed=0) for env in envs)
    compiled.learn(steps=2000), python.learn(steps=2000)
    assert (compiled.task.how, compiled.states) == ("compiled", python.states)
    assert max(compiled.states) > 2**70
    np.testing.assert_array_equal(compiled.q, python.q)


class Series:
    def __init__(self):
        self.pay, self.seen = 1.0, []

    def reset(self, rng):
        self.day = 0
        self.seen.clear()
        return 0

    def step(self, state, action, rng):
        self.day += 1
        self.seen.append(action)
        return self.day % 5, self.pay, len(self.seen) == 50


SERIES = Series()


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "functions",
    [(SERIES.reset, SERIES.step), (lambda rng: SERIES.reset(rng), lambda *given: SERIES.step(*given))],
)
def test_each_run_has_its_own_copy_of_what_is_written(functions, tmp_path, monkeypatch):
    env = tdlab.Simulator(*functions, 2)
    first, second = (tdlab.QLearning(env, seed=seed) for seed in range(2))
    for _ in range(3):
        first.learn(steps=70), second.learn(steps=45), first.evaluate(2)
    first.save(tmp_path / "agent.npz")
    (resumed := tdlab.load(tmp_path / "agent.npz", env=env)).learn(steps=90)
    assert {*resumed.history.returns, *second.history.returns} == {50}
    assert (resumed.episodes, SERIES.seen) == (6, [])
    monkeypatch.setattr(SERIES, "pay", 2.0)
    assert first.learn(episodes=2).returns.tolist() == [10 + 80, 100]


COUNTING = """
import sys, tdlab
from numba.core import event
from tdlab.envs.simulator.task import from_simulator
pay = float(sys.argv[1])
with event.install_recorder("numba:run_pass") as passes:
    task = from_simulator(tdlab.Simulator(lambda rng: 0, lambda s, a, rng: (s, pay * rng.normal(), False), 2))
print(task.how, any("program_" in str(happened.data) for _, happened in passes.buffer))
"""


@pytest.mark.slow
def test_a_second_process_compiles_only_what_has_changed_or_is_damaged(tmp_path):
    def compiles(pay):
        environment = os.environ | {"TDLAB_CACHE": str(tmp_path / "cache")}
        how, did = subprocess.check_output(
            [sys.executable, "-c", COUNTING, pay], env=environment, text=True
        ).split()
        assert how == "compiled"
        return did == "True"

    assert [compiles("1"), compiles("1"), compiles("2")] == [True, False, True]
    for file in Path(tmp_path / "cache").glob("program_*"):
        file.write_bytes(file.read_bytes()[:-9])
    assert compiles("1")


class Till:
    def __init__(self):
        self.pay = 1.0

    def step(self, day, action, rng):
        return day + 1, self.pay * (2 ** (20 * day) > 0), day == 4


def test_equal_simulators_share_code_but_not_later_changes():
    tills = Till(), Till()
    agents = [tdlab.QLearning(tdlab.Simulator(lambda rng: 0, till.step, 2), seed=0) for till in tills]
    assert agents[0].task.compiled is agents[1].task.compiled
    for changed, other in ((0, 1), (1, 0)):
        tills[changed].pay = 3.0
        assert agents[other].learn(episodes=1).returns.tolist() == [5]
        tills[changed].pay = 1.0


class Diary:
    entries = 0

    def printing(self, day, action, rng):
        if day == 30:
            print(day)
            self.entries += 1
        return day + 1, self.entries, day == 30

    def catching(self, day, action, rng):
        try:
            return day + 1, self.entries / (30 - day), False
        except ZeroDivisionError:
            self.entries += 1
            return day, 0, True


@pytest.mark.parametrize("step", ["printing", "catching"])
def test_a_write_that_only_python_would_reach_is_noticed(step):
    diary = Diary()
    agent = tdlab.QLearning(tdlab.Simulator(lambda rng: 0, getattr(diary, step), 2), seed=0)
    first, second = agent.learn(episodes=2).returns
    assert (first < second, diary.entries) == (True, 0)


@pytest.mark.slow
def test_parameters_that_are_replaced_or_given_by_partial_are_followed_in_python():
    till, rates = Till(), {"tax": 1.0}

    def step(rates, state, action, rng, bonus):
        return 0, till.pay * rates["tax"] + bonus[0], True

    step = functools.partial(step, rates, bonus=(bonus := [0]))
    agent = tdlab.QLearning(tdlab.Simulator(lambda rng: 0, step, 2, compile=False), seed=0)
    assert agent.learn(episodes=1).returns.tolist() == [1]
    till = Till()
    till.pay, rates["tax"], bonus[0] = 2.0, 3.0, 4
    assert agent.learn(episodes=1).returns.tolist() == [10]
