"""Tiles and bases beside JAX, the network beside PyTorch, and a simulator of many dimensions."""

from functools import partial

import numpy as np

import tdlab
from benchmarks.own_problem import by_hand
from benchmarks.scores import Section
from benchmarks.timing import baseline, seconds


def _learning(agent, env, features, steps, **settings):
    return lambda: agent(env, features=features, seed=0, **settings).learn(steps=steps, progress=False)


def mountain_car(steps=2_000_000):
    learning = _learning(tdlab.Sarsa, "MountainCar-v0", tdlab.Tiles(), steps, lam=0.9, trace="true-online")
    section = Section("True online SARSA(λ) on mountain car, beside JAX", at_least=12)
    section.rates(
        "8 tilings of 8×8", steps / seconds(learning), baseline("jax_mountaincar", 1)["wall_steps_per_s"]
    )


def bases(work=100_000_000):
    """`work` is the steps of a run times its features."""
    section = Section("SARSA on cart-pole with a basis, beside JAX", at_least=5)
    for side in (4, 6, 8):
        steps = work // side**4
        for features in (tdlab.Fourier(side - 1), tdlab.Rbf(side)):
            ours = steps / seconds(_learning(tdlab.Sarsa, "CartPole-v1", features, steps), 3)
            theirs = baseline("jax_bases", features.name, side, steps // 8)["wall_steps_per_s"]
            section.rates(f"{features.name}, {side**4:,} features", ours, theirs)


def bases_shapes(work=50_000_000):
    section = Section("The time of a step for each weight, with other grids and rules", target="no outlier")
    grids = {
        "MountainCar-v0": ["fourier:30", "fourier:500/1", "fourier:0/1000", "rbf:45", "rbf:500/2"],
        "Acrobot-v1": ["fourier:2", "rbf:3"],
    }
    rules = {
        "SARSA": (tdlab.Sarsa, {}),
        "Q-learning": (tdlab.QLearning, {}),
        "true online SARSA(0.9)": (tdlab.Sarsa, {"lam": 0.9}),
    }
    for name, (agent, settings) in rules.items():
        for env, listed in grids.items():
            for features in listed:
                weights = len(agent(env, features=features).weights)
                took = seconds(_learning(agent, env, features, work // weights, **settings), 3)
                section.line(f"{name}, {env}, {features}: {took / work * 1e9:.2f} ns")


def network(steps=500_000):
    def learning():
        tdlab.Sarsa("robot", alpha=2, lam=0.25, temperature=0.05, seed=0).learn(steps=steps, progress=False)

    section = Section(
        "MCQ-L on the robot, its room included, beside the update alone in PyTorch", at_least=50
    )
    section.rates(
        "six 26–3–1 networks", steps / seconds(learning), baseline("torch_network")["wall_steps_per_s"]
    )


class TileLearner:
    """Q-learning on hashed tiles in NumPy, for observations from −1 to 1."""

    def __init__(self, dimensions, actions, tilings=8, tiles=8, rows=2**17):
        self.rng, self.weights = np.random.default_rng(0), np.zeros((tilings * rows, actions))
        self.shifts = np.outer(np.arange(tilings), 2 * np.arange(dimensions) + 1) % tilings / tilings
        self.strides, self.first = self.rng.integers(2**31, size=dimensions), rows * np.arange(tilings)
        self.tiles, self.rows = tiles, rows

    def active(self, state):
        cells = ((state + 1) / 2 * self.tiles + self.shifts).astype(int)
        return self.first + cells @ self.strides % self.rows

    def act(self, state):
        self.here = self.active(state)
        self.q = self.weights[self.here].sum(axis=0)
        self.action = self.rng.integers(len(self.q)) if self.rng.random() < 0.1 else self.q.argmax()
        return self.action

    def observe(self, state, reward, terminated):
        ahead = 0 if terminated else self.weights[self.active(state)].sum(axis=0).max()
        error = reward + 0.99 * ahead - self.q[self.action]
        self.weights[self.here, self.action] += 0.1 / len(self.here) * error


def _reset_drift(rng):
    return rng.uniform(-0.5, 0.5, 12)


def _step_drift(state, action, rng):
    state = 0.95 * state + rng.uniform(-0.1, 0.1, 12)
    state[action // 2] += 0.1 * (action % 2) - 0.05
    return state, -abs(state[0]) - abs(state[1]), rng.random() < 0.01


def twelve_dimensions(steps=20_000):
    env, bounds = tdlab.Simulator(_reset_drift, _step_drift, actions=4), {"low": [-1] * 12, "high": [1] * 12}
    theirs = steps / seconds(by_hand(env, TileLearner(12, 4), steps), 2)
    section = Section("A simulator of 12 dimensions, beside its functions under tiles in NumPy", at_least=25)

    def rate(features):
        agent = partial(tdlab.QLearning, env, features=features, seed=0, **bounds)
        return 50 * steps / seconds(lambda: agent().learn(steps=50 * steps, progress=False), 2)

    for features in ("tiles", "bins:3"):
        section.rates(features, rate(features), theirs)
    section.line(f"four networks of 32 units, which have no baseline here: {rate('network') / 1e6:.2f}M/s")
    section = Section("The same through act and observe", at_least=1)
    agent = partial(tdlab.QLearning, actions=4, features="tiles", **bounds)
    section.rates("tiles", steps / seconds(lambda: by_hand(env, agent(), steps)(), 2), theirs)
