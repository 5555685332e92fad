"""A simulator and the user's own loop, beside the learner that people write by hand."""

import collections
import dataclasses
import random
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np

import tdlab
from benchmarks.scores import Section
from benchmarks.timing import in_turns, python
from tdlab.base.user_code import python_object
from tdlab.jit.rewrite.paths import Writer


class DictLearner:
    """Q-learning on a dict of arrays."""

    def __init__(self, actions):
        self.q, self.actions = collections.defaultdict(lambda: np.zeros(actions)), actions

    def act(self, state):
        self.state = state
        self.action = random.randrange(self.actions) if random.random() < 0.1 else int(self.q[state].argmax())
        return self.action

    def observe(self, state, reward, terminated):
        row, ahead = self.q[self.state], 0 if terminated else self.q[state].max()
        row[self.action] += 0.1 * (reward + 0.99 * ahead - row[self.action])


def _reset_lights(rng):
    return 0, 0, 0


def _step_lights(state, action, rng):
    north, east, green = state
    north, east = min(north + rng.poisson(0.7), 30), min(east + rng.poisson(0.5), 30)
    if action == green:
        north, east = (max(north - 2, 0), east) if green else (north, max(east - 2, 0))
    return (north, east, action), -north - east, rng.random() < 0.005


def _step_walk(state, action, rng):
    state += 2 * action - 1 if rng.random() < 0.8 else 1 - 2 * action
    return state, float(state == 20), abs(state) == 20


LIGHTS = tdlab.Simulator(_reset_lights, _step_lights, actions=2, name="traffic lights")
WALK = tdlab.Simulator(lambda rng: 0, _step_walk, actions=2, name="a slippery walk")


def by_hand(env, learner, steps):
    def work():
        rng = np.random.default_rng(0)
        state = env.reset(rng)
        for _ in range(steps):
            state, reward, terminated = env.step(state, learner.act(state), rng)
            learner.observe(state, reward, terminated)
            state = env.reset(rng) if terminated else state

    return work


def simulator(steps=200_000, more=20):
    section = Section("A compiled simulator, beside the same functions under a dict of arrays", at_least=25)
    shop = python_object(f"{Path(__file__).parents[1] / 'examples' / 'inventory.py'}:shop").step
    capped = tdlab.Simulator(
        lambda rng: 0, lambda s, a, rng: shop(s, min(a, 20 - s), rng), 21, name="inventory"
    )
    for env in (LIGHTS, WALK, capped):
        ours, theirs = in_turns(
            lambda env=env: tdlab.QLearning(env, seed=0).learn(steps=more * steps, progress=False),
            by_hand(env, DictLearner(len(env.actions)), steps),
            repeats=2,
        )
        section.rates(env.name, more * steps / ours, steps / theirs)
    section.overall()


@dataclasses.dataclass(frozen=True)
class Crossing:
    north: int
    east: int
    green: int


class Lights:
    """`LIGHTS`, as a class."""

    def __init__(self):
        self.arrivals, self.longest = {"north": 0.7, "east": 0.5}, 30

    def reset(self, rng):
        return Crossing(north=0, east=0, green=0)

    def arrive(self, queue, road, rng):
        return min(queue + rng.poisson(self.arrivals[road]), self.longest)

    def step(self, state, action, rng):
        north, east = self.arrive(state.north, "north", rng), self.arrive(state.east, "east", rng)
        if action == state.green:
            north, east = (max(north - 2, 0), east) if state.green else (north, max(east - 2, 0))
        state = dataclasses.replace(state, north=north, east=east, green=action)
        return state, -sum(queue for queue in (state.north, state.east)), rng.random() < 0.005


def _learning(env, steps):
    return lambda: tdlab.QLearning(env, seed=0).learn(steps=steps, progress=False)


def ordinary_python(steps=10**7):
    lights = Lights()
    ours, theirs = in_turns(
        _learning(tdlab.Simulator(lights.reset, lights.step, 2), steps), _learning(LIGHTS, steps)
    )
    section = Section(
        "A simulator as a class with a dataclass state, beside the same in tuples", at_least=0.8
    )
    section.rates(LIGHTS.name, steps / ours, steps / theirs)


def checks(steps=10**7):
    section = Section("The time of a simulator with its checks, beside the same without them", at_most=1.15)
    for env in (LIGHTS, WALK):
        checked, unchecked = (dataclasses.replace(env, max_steps=10**6 + number) for number in range(2))
        with mock.patch.object(Writer, "require", return_value=None):
            tdlab.QLearning(unchecked)
        section.times(env.name, *in_turns(_learning(checked, steps), _learning(unchecked, steps)))


def second_process():
    """The example is copied without SciPy, which only its exact model needs."""
    source = (Path(__file__).parents[1] / "examples" / "inventory.py").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        (shop := Path(folder, "shop.py")).write_text(source.replace("from scipy import stats", ""), "utf-8")
        ours, theirs = in_turns(
            *(
                partial(python, "-m", "tdlab", "train", env, "--steps", 1000)
                for env in (f"{shop}:env", "cliff")
            )
        )
    section = Section(
        "A second `tdlab train shop.py:env --steps 1000`, beside a built-in's time + 0.5 s", at_most=1
    )
    section.times("inventory", ours, theirs + 0.5)


def own_loop(steps=200_000):
    section = Section("act and observe, beside that learner's own choose and update", at_least=1)

    def replaying(make, states):
        def work():
            learner, count = make(), len(states)
            for step in range(steps):
                learner.act(states[step % count])
                learner.observe(states[(step + 1) % count], 1.0, step % 100 == 99)

        return work

    for name, states, actions in [
        ("states that are numbers", list(range(1000)), 4),
        ("states that are strings", list(map(str, range(1000))), 4),
        ("states that are tuples", [(i % 7, i // 7, "a") for i in range(1000)], 4),
        ("tuples of 12 numbers", [tuple(i // (d + 1) for d in range(12)) for i in range(1000)], 4),
        ("100,000 states", list(range(100_000)), 4),
        *((f"{actions} actions", list(range(1000)), actions) for actions in (2, 25, 500)),
    ]:
        ours, theirs = in_turns(
            replaying(lambda actions=actions: tdlab.QLearning(actions=actions), states),
            replaying(lambda actions=actions: DictLearner(actions), states),
            repeats=2,
        )
        section.rates(name, steps / ours, steps / theirs)
    section.overall()


def episode_by_episode(episodes=5000):
    """Short episodes make the price of a call show."""

    def one_at_a_time(env):
        agent = tdlab.QLearning(env, seed=0)
        for _ in range(episodes):
            agent.learn(episodes=1)

    def written_out(env):
        learner = DictLearner(env.action_space.n)
        for _ in range(episodes):
            (state, _), terminated, truncated = env.reset(), False, False
            while not (terminated or truncated):
                state, reward, terminated, truncated, _ = env.step(learner.act(state))
                learner.observe(state, reward, terminated)

    section = Section("learn(episodes=1) in a loop, beside that learner on Gymnasium's env", at_least=1)
    for name in ("CliffWalking-v1", "Blackjack-v1"):
        live = gym.Wrapper(gym.make(name))
        works = (partial(one_at_a_time, name), partial(one_at_a_time, live), partial(written_out, live))
        compiled, stepped, theirs = in_turns(*works, repeats=2)
        section.rates(f"{name}, episodes", episodes / compiled, episodes / theirs)
        section.rates(f"{name} stepped live, episodes", episodes / stepped, episodes / theirs)


def predicting(calls=100_000):
    section = Section("predict, beside the argmax of a row in a dict", at_least=0.5)
    agent = tdlab.train("Taxi-v4", steps=10**6, quiet=True)
    rows, states = dict(enumerate(agent.q)), [call % 500 for call in range(calls)]
    ours, theirs = in_turns(
        lambda: [agent.predict(state) for state in states],
        lambda: [int(rows[state].argmax()) for state in states],
        repeats=2,
    )
    section.rates("Taxi-v4", calls / ours, calls / theirs)
