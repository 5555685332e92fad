"""A simulator and the user's own loop, beside the learner that people write by hand."""

import collections
import random
from pathlib import Path

import numpy as np

import tdlab
from benchmarks.timing import heading, in_turns, overall, rates
from tdlab.files import python_object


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


def _by_hand(env, learner, steps):
    def work():
        rng = np.random.default_rng(0)
        state = env.reset(rng)
        for _ in range(steps):
            state, reward, terminated = env.step(state, learner.act(state), rng)
            learner.observe(state, reward, terminated)
            state = env.reset(rng) if terminated else state

    return work


def simulator(steps=200_000, more=20):
    heading("A compiled simulator, beside the same functions under a dict of arrays", "25×")
    shop = python_object(f"{Path(__file__).parents[1] / 'examples' / 'inventory.py'}:step")
    capped = tdlab.Simulator(
        lambda rng: 0, lambda s, a, rng: shop(s, min(a, 20 - s), rng), 21, name="inventory"
    )
    ratios = []
    for env in (LIGHTS, WALK, capped):
        ours, theirs = in_turns(
            lambda env=env: tdlab.QLearning(env, seed=0).learn(steps=more * steps, progress=False),
            _by_hand(env, DictLearner(len(env.actions)), steps),
            repeats=2,
        )
        ratios.append(rates(env.name, more * steps / ours, steps / theirs))
    overall(ratios)


def own_loop(steps=200_000):
    heading("act and observe, beside that learner's own choose and update", "1×")

    def replaying(learner, states):
        def work():
            for step in range(steps):
                learner.act(states[step % 1000])
                learner.observe(states[(step + 1) % 1000], 1.0, step % 100 == 99)

        return work

    ratios = []
    for name, label in [("numbers", int), ("strings", str), ("tuples", lambda i: (i % 7, i // 7, "a"))]:
        states = list(map(label, range(1000)))
        ours, theirs = in_turns(
            replaying(tdlab.QLearning(actions=4), states), replaying(DictLearner(4), states), repeats=2
        )
        ratios.append(rates(f"states that are {name}", steps / ours, steps / theirs))
    overall(ratios)
