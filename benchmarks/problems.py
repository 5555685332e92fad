"""Ordinary problems with known optima, on which `train` is judged."""

import itertools

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy.stats import poisson

import tdlab
from tdlab.envs.make import resolve


def labyrinth(cells, seed=0, **settings):
    rng, grid = np.random.default_rng(seed), np.full((2 * cells + 1,) * 2, "#")
    path, grid[1, 1] = [(1, 1)], "S"
    while path:
        y, x = path[-1]
        ahead = [(y + a, x + b) for a, b in ((0, 2), (2, 0), (0, -2), (-2, 0))]
        ahead = [(v, u) for v, u in ahead if 0 < v < 2 * cells and 0 < u < 2 * cells and grid[v, u] == "#"]
        if not ahead:
            path.pop()
            continue
        v, u = ahead[rng.integers(len(ahead))]
        grid[v, u] = grid[(y + v) // 2, (x + u) // 2] = "."
        path.append((v, u))
    grid[-2, -2] = "G"
    return tdlab.Maze("\n".join(map("".join, grid)), **settings)


def room(side, **settings):
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    return tdlab.Maze("\n".join(rows), goal_reward=-1, **settings)


def lake(side, ice, seed=1, **arguments):
    return gym.make("FrozenLake-v1", desc=generate_random_map(side, ice, seed=seed), **arguments)


def river(length, scale=1.0):
    moves, rewards = np.zeros((length, 2, length)), np.zeros((length, 2))
    for place in range(length):
        moves[place, 0, max(place - 1, 0)] = 1
        for step, chance in ((1, 0.35), (0, 0.6), (-1, 0.05)):
            moves[place, 1, np.clip(place + step, 0, length - 1)] += chance
    rewards[0, 0], rewards[-1, 1] = 0.005 * scale, scale
    return tdlab.Model.from_arrays(moves, rewards, start=0, axes="sas", gamma=0.99)


def deep_sea(depth, seed=0):
    rightward, table = np.random.default_rng(seed).integers(2, size=(depth, depth)), {}
    for row, column in zip(*np.tril_indices(depth), strict=False):
        row, column, last = int(row), int(column), row == depth - 1
        right = (1, (row + 1, column + 1), (column == depth - 1) - 0.01 / depth, last)
        left = (1, (row + 1, max(column - 1, 0)), 0, last)
        table[row, column] = {a: [right if a == rightward[row, column] else left] for a in (0, 1)}
    return tdlab.Model.from_table(table, start=(0, 0), gamma=1)


def forest(ages, fire=0.1):
    """Every age is a start, so the policy must be right where it seldom goes."""
    moves, rewards = np.zeros((ages, 2, ages)), np.zeros((ages, 2))
    moves[:, 0, 0], moves[:, 1, 0] = fire, 1
    moves[range(ages), 0, np.minimum(np.arange(ages) + 1, ages - 1)] = 1 - fire
    rewards[1:, 1], rewards[-1] = 1, (4, 2)
    return tdlab.Model.from_arrays(moves, rewards, axes="sas", gamma=0.99)


def gambler(goal, heads=0.4, lowest=1):
    """With `lowest=0` there is a loop that costs nothing."""

    def bet(s, a):
        return [(heads, s + a, float(s + a == goal), s + a == goal), (1 - heads, s - a, 0, s == a)]

    table = {s: {a: bet(s, a) for a in range(lowest, min(s, goal - s) + 1)} for s in range(1, goal)}
    return tdlab.Model.from_table(table, start=goal // 2 + 1, gamma=1)


def garnet(states, actions, outcomes, gamma, seed=1, shift=0.0):
    rng = np.random.default_rng(seed)

    def draw():
        return zip(
            rng.dirichlet(np.ones(outcomes)), rng.integers(states, size=outcomes).tolist(), strict=False
        )

    rewards = shift + rng.normal(size=(states, actions))
    table = {s: {a: [(p, t, r) for p, t in draw()] for a, r in enumerate(rewards[s])} for s in range(states)}
    return tdlab.Model.from_table(table, gamma=gamma)


def stock(most, orders, demand, shift=0.0):
    """Costs only: holding 1, a lost sale 9, an order 5. An order takes one period to arrive."""
    chances = poisson.pmf(range(4 * demand), demand)
    sales = list(enumerate(chances / chances.sum()))

    def cost(held, order, asked):
        return 5 * (order > 0) + max(held - asked, 0) + 9 * max(asked - held, 0)

    def after(held, coming, asked):
        return min(max(held - asked, 0) + coming, most)

    table = {
        (held, coming): {
            order: [
                (p, (after(held, coming, asked), order), shift - cost(held, order, asked))
                for asked, p in sales
            ]
            for order in range(orders)
        }
        for held, coming in itertools.product(range(most + 1), range(orders))
    }
    return tdlab.Model.from_table(table, start=(0, 0), gamma=0.99, max_steps=200)


PROBLEMS = {
    "labyrinth 51": lambda: labyrinth(25),
    "labyrinth 101": lambda: labyrinth(50),
    "room 120": lambda: room(120),
    "room 50, slip": lambda: room(50, slip=0.1),
    "lake 12": lambda: lake(12, 0.9, max_episode_steps=1000),
    "lake 20": lambda: lake(20, 0.9, max_episode_steps=2000),
    "lake 16, dry": lambda: lake(16, 0.8, is_slippery=False),
    "lake 4, γ=1": lambda: tdlab.Model.from_table(gym.make("FrozenLake-v1").unwrapped.P, start=0, gamma=1),
    "river 6": lambda: river(6),
    "river 20": lambda: river(20),
    "river 20, × 1000": lambda: river(20, 1000),
    "deep sea 20": lambda: deep_sea(20),
    "forest 20": lambda: forest(20),
    "forest 500": lambda: forest(500),
    "gambler": lambda: gambler(100),
    "gambler, stake 0": lambda: gambler(100, lowest=0),
    "garnet 2000": lambda: garnet(2000, 10, 5, 0.99),
    "garnet, γ=0.999": lambda: garnet(200, 5, 3, 0.999),
    "stock": lambda: stock(40, 20, 5),
    "stock, + 30": lambda: stock(40, 20, 5, shift=30),
    "blackjack": lambda: "Blackjack-v1",
    "taxi": lambda: "Taxi-v4",
    "access control": lambda: "access-control",
    "4×3 world": lambda: "russell-norvig",
}
SLACK = {"blackjack": 0.001}
"""A problem is solved within 1% of its optimum, or within this."""


def is_solved(name, evaluation):
    return evaluation.gap <= SLACK.get(name, 0.01 * abs(evaluation.optimal_value))


def as_simulator(env):
    """The same problem as two functions that hide its model. States and actions go by their numbers."""
    task = resolve(env)
    model = task.model_at()
    actions, first, legal = model.actions, model.first, model.legal
    next_states, rewards, ends = (
        model.outcomes[name].copy() for name in ("next_state", "reward", "terminated")
    )
    next_states, starts = next_states.astype(np.int64), model.start.cumsum()
    cumulative = np.concatenate([row.cumsum() for row in np.split(model.probability, first[1:-1])])

    def reset(rng):
        return int(np.searchsorted(starts, rng.random() * starts[-1], side="right"))

    def step(state, action, rng):
        row, last, draw = (
            first[state * actions + action],
            first[state * actions + action + 1] - 1,
            rng.random(),
        )
        while row < last and cumulative[row] <= draw:
            row += 1
        return int(next_states[row]), float(rewards[row]), bool(ends[row])

    mask = None if legal.all() else lambda state: legal[state]
    return tdlab.Simulator(reset, step, actions, mask, task.max_steps, gamma=task.gamma, name=task.name)


def evaluate_on_model(env, agent):
    """For an agent that learned on `as_simulator(env)`."""
    model = resolve(env).model_at()
    policy = [0 if model.terminal[state] else agent.predict(state) for state in range(model.states)]
    return tdlab.evaluate(env, np.eye(model.actions)[policy])
