"""The agents in this folder. Between them they have every part and every kind of env of the first release.

Each costs a compilation, so each combines several parts. This file uses only that release's API.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import tdlab


def first_stock(rng):
    return (0, 0)


def trade(state, order, rng):
    stock, day = state
    sold = min(stock + order, rng.integers(3))
    return (stock + order - sold, (day + 1) % 3), 3.0 * sold - order, False


def orders(state):
    return range(min(3, 6 - state[0]))


def shop(**more):
    return tdlab.Simulator(first_stock, trade, 3, legal=orders, **more)


class Nested(gym.Env):
    """Its keys are not in alphabetical order, and each has its own bounds."""

    action_space = spaces.Discrete(2)

    def __init__(self, position):
        agent = spaces.Dict([("pos", position), ("key", spaces.Discrete(3))])
        self.observation_space = spaces.Dict([("time", spaces.Discrete(4)), ("agent", agent)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = nested(*self.np_random.integers([4, 9, 3]).tolist())
        return self.seen, {}

    def step(self, action):
        return self.seen, action * (self.seen["agent"]["pos"] - 4.0) + self.seen["time"], True, False, {}


def nested(time, pos, key):
    return {"time": time, "agent": {"pos": pos, "key": key}}


def car_features(state, action):
    return [1.0, state[0], 10 * state[1] * (action - 1)]


class Smoothed(tdlab.Rule):
    rate: float = 0.5
    mean = tdlab.table(1.0)

    def new_value(self, values, policy, run, t, alpha, gamma):
        target = t.reward + (0.0 if t.terminated else gamma * values.best(t.next_state))
        self.mean[t.state, t.action] += self.rate * (target - self.mean[t.state, t.action])
        old = values.get(t.state, t.action)
        return old + alpha * (self.mean[t.state, t.action] - old)


class Restless(tdlab.Explorer):
    asked = tdlab.table(per_action=False)

    def weight(self, values, run, state, action):
        self.asked[state] += 1
        return 1 + (self.asked[state] + action) % 3


def in_its_env(agent):
    agent.learn(steps=300)


def in_a_loop_of_labels(agent):
    for step in range(agent.steps, agent.steps + 100):
        action = agent.act(("room", step % 7), legal=["go", "stay"] if step % 7 == 3 else None)
        legal = ["go", "stay"] if step % 7 == 2 else None
        agent.observe(("room", (step + 1) % 7), step % 3 - (action == "go"), step % 11 == 10, legal=legal)


def in_a_loop_of_reals(agent):
    for step in range(agent.steps, agent.steps + 100):
        action = agent.act([step % 7 / 7, step % 5 / 5])
        agent.observe([(step + 1) % 7 / 7, (step + 1) % 5 / 5], step % 3 - action, step % 11 == 10)


def points(*sizes):
    return list(np.random.default_rng(0).uniform(-1, 1, (12, len(sizes))) * sizes)


@dataclass
class Case:
    algo: Any
    env: Any
    settings: dict
    probes: Sequence
    """The observations that it is asked about."""
    passed_again: dict = field(default_factory=dict)
    learn: Any = in_its_env
    tolerance: float = 0
    """Above 0 only where results rest on cos, exp or log, whose last digit differs by platform."""


CAR, STOCKS = points(0.5, 0.07), [(stock, day) for stock in range(3) for day in range(3)]
HANDS = [(total, card, 0) for total in (12, 16, 20) for card in (2, 10)]
NESTED = [nested(time, pos, key) for time in (0, 3) for pos in (0, 2, 8) for key in (0, 2)]
COMPILED_SHOP, PYTHON_SHOP = shop(max_steps=40), shop(compile=False)
MIXED, WHOLE = (lambda: Nested(spaces.Box(0, 8, ()))), (lambda: Nested(spaces.Discrete(9)))

AGENTS = {
    "n_step_ucb_changing_maze": Case(
        "sarsa",
        "shortcut-maze",
        {"n_step": 3, "explore": "ucb", "alpha": "visits:1", "initial_q": 1, "env_args": {"at": 400}},
        range(45, 54),
        tolerance=1e-9,
    ),
    "monte_carlo_boltzmann": Case(
        "monte-carlo",
        "windy",
        {"temperature": "visits:1", "max_steps": 280},
        range(30, 36),
        tolerance=1e-9,
    ),
    "double_q_until_stable_blackjack": Case(
        "double-q-learning",
        "Blackjack-v1",
        {"until_stable": 10**4, "epsilon": "visits:1", "alpha": "visits:1"},
        HANDS,
    ),
    "dyna_plus_bins": Case(
        "q-learning",
        "mountain-car",
        {"features": tdlab.Bins(6), "planning": 3, "kappa": 0.01},
        [point - [0.5, 0] for point in points(0.4, 0.03)],
        tolerance=1e-9,
    ),
    "sweeping_compiled_simulator": Case(
        "q-learning",
        COMPILED_SHOP,
        {"planning": 2, "planner": "prioritized", "epsilon": 0.5},
        STOCKS,
        {"env": COMPILED_SHOP},
    ),
    "average_reward_python_simulator": Case(
        "sarsa",
        PYTHON_SHOP,
        {"average_reward": True, "lam": 0.5, "trace": "true-online", "epsilon": 0.5},
        STOCKS,
        {"env": PYTHON_SHOP},
    ),
    "ten_tilings": Case(
        "sarsa",
        "CartPole-v1",
        {"features": tdlab.Tiles(10, [2, 2, 3, 2]), "lam": 0.8},
        points(1, 1, 0.2, 1),
        tolerance=1e-9,
    ),
    "hashed_tiles": Case(
        "q-learning",
        "Acrobot-v1",
        {"features": tdlab.Tiles(4, size=256), "lam": 0.8},
        points(1, 1, 1, 1, 4, 9),
        tolerance=1e-9,
    ),
    "fourier_true_online": Case(
        "sarsa",
        "MountainCar-v0",
        {"features": tdlab.Fourier(2), "lam": 0.9, "alpha": tdlab.Linear(0.3, 0.1, episodes=5)},
        CAR,
        tolerance=1e-9,
    ),
    "rbf_own_loop": Case(
        "q-learning",
        None,
        {"actions": 2, "features": tdlab.Rbf(3), "low": (0, 0), "high": (1, 1), "lam": 0.7, "trace": "peng"},
        points(1, 1),
        learn=in_a_loop_of_reals,
        tolerance=1e-9,
    ),
    "network_robot": Case("sarsa", "robot", {"lam": 0.5}, points(3, 3, 3, 3, 3, 9, 3), tolerance=1e-9),
    "own_features": Case(
        "expected-sarsa",
        "mountain-car",
        {"features": car_features},
        CAR,
        {"features": car_features},
        tolerance=1e-9,
    ),
    "own_rule_and_policy": Case(
        Smoothed,
        "cliff",
        {"explore": Restless, "rate": 0.25},
        range(24, 37),
        {"algo": Smoothed, "explore": Restless},
    ),
    "live": Case("q-learning", "Blackjack-v1", {"env_args": {"natural": True}}, HANDS),
    "nested_dict": Case("q-learning", MIXED, {"features": tdlab.Bins(3)}, NESTED, {"env": MIXED}),
    "nested_dict_of_discretes": Case(
        "q-learning", WHOLE, {"features": tdlab.Bins(3)}, NESTED, {"env": WHOLE}
    ),
    "nested_dict_table": Case("q-learning", WHOLE, {}, NESTED, {"env": WHOLE}),
    "own_loop": Case(
        "sarsa",
        None,
        {"actions": ["go", "stay", ("jump", 2)], "epsilon": 0.3},
        [("room", number) for number in range(7)],
        learn=in_a_loop_of_labels,
    ),
}

LOGS = {
    "fit": ("s,a,r,sp,terminated\nnew,run,1,worn,0\nworn,fix,-1,new,0\nworn,run,3,end,1\n", ["new", "worn"]),
    "fit_of_digits": ("s,a,r,sp,terminated\n1,2,5,3,0\n1,1,0,3,0\n3,1,2,4,1\n", ["1", "3", 1, 3]),
}


def predictions(agent, probes):
    return {
        "actions": np.array([repr(agent.predict(probe)) for probe in probes]),
        "action_values": np.array([agent.action_values(probe) for probe in probes]),
    }


def learned(agent):
    values = agent.weights if agent.settings.approximates else agent.q
    return {"values": values, "returns": agent.history.returns, "lengths": agent.history.lengths}
