"""Ordinary Python compiles. Making a task compares its first thousand compiled steps with Python's."""

import collections
import copy
import dataclasses
import enum
import functools
import itertools
import math
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import tdlab
from tdlab.envs.simulator.task import from_simulator


class Mode(enum.Enum):
    GOOD, WORN, BROKEN = range(3)


class Level(enum.IntEnum):
    LOW, HIGH = range(2)


class Point(NamedTuple):
    x: int
    y: int = 0

    def moved(self, dx, dy):
        return self._replace(x=(self.x + dx) % 3, y=(self.y + dy) % 4)


@dataclass
class Queue:
    waiting: list = field(default_factory=lambda: [0, 0, 0])
    mode: Mode = Mode.GOOD
    note: str | None = None


@dataclass(frozen=True)
class Costs:
    repair: float = 2.5
    by_mode: dict = field(default_factory=lambda: {Mode.GOOD: 0, Mode.WORN: 0.5, Mode.BROKEN: 4})


class Base:
    def cost(self, queue):
        return sum(n * weight for n, weight in zip(queue.waiting, (1, 2, 3), strict=True))


class Plant(Base):
    LIMIT = 4

    def __init__(self):
        self.costs, self.rates = Costs(), np.array([0.2, 0.5, 0.9])

    @property
    def repair(self):
        return 2 * self.costs.repair

    @staticmethod
    def worse(mode):
        return Mode(min(mode.value + 1, 2))

    def cost(self, queue, *, repairs=False):
        return super().cost(queue) + self.costs.by_mode[queue.mode] + (self.repair if repairs else 0)

    def __call__(self, queue, action, rng):
        queue = copy.deepcopy(queue)
        for line, rate in enumerate(self.rates):
            queue.waiting[line] = min(queue.waiting[line] + rng.poisson(rate), self.LIMIT)
        if queue.mode is not Mode.BROKEN and queue.waiting[action]:
            queue.waiting[action] -= 1
        queue.mode = (
            Mode.GOOD if action == 0 else self.worse(queue.mode) if rng.random() < 0.3 else queue.mode
        )
        queue.note = None if action else "repaired"
        return queue, -self.cost(queue, repairs=action == 0), False


MAZE, MOVES = ["..#.", ".#..", "...G"], {"n": (-1, 0), "s": (1, 0), "e": (0, 1), "w": (0, -1)}
PRIZES, WALLS = {(0, 1): 2, (2, 2): 0.5}, {(1, 1), (0, 2)}
PRICES = np.random.default_rng(0).random((200_000, 2))
NEXT = {"sun": {"sun": 0.8, "rain": 0.2}, "rain": {"sun": 0.4, "rain": 0.6}}
SETTINGS = SimpleNamespace(items=[Costs(1.0), Costs(2.0), Costs(3)], small=np.array([3, 200], np.uint8))


def maze(at, action, rng):
    to = at.moved(*MOVES[action])
    to = at if MAZE[to.x][to.y] == "#" or to in WALLS else to
    return to, PRIZES.get(to, -1), MAZE[to.x][to.y] == "G"


def weather(sky, action, rng):
    sky = str(rng.choice(list(NEXT["sun"]), p=[NEXT[sky]["sun"], NEXT[sky]["rain"]]))
    match sky, action:
        case "rain", 0:
            return sky, -1, False
    return sky, len(f"{sky}!"), False


def cards(hand, action, rng):
    deck = [card for card in range(1, 9) if card not in hand]
    rng.shuffle(deck)
    drawn = []
    while sum(drawn) < 6:
        drawn.append(deck.pop())
    best, *others = sorted([*hand, drawn[-1]], reverse=True)
    return (best % 8, others[action % 2]), max(drawn, key=lambda card: -card) + np.mean(drawn), False


def board(cells, action, rng):
    cells = cells[:action] + ((cells[action] + 1) % 3,) + cells[action + 1 :]  # noqa: RUF005
    won = any(cells[a] == cells[b] != 0 for a, b in itertools.combinations(range(3), 2))
    return cells, next((i for i, cell in enumerate(cells) if cell), -1), won


def guarded(state, action, rng):
    assert state["n"] >= 0, f"it is {state['n']}"
    try:
        reward = 1 / rng.integers(20).item()
    except ZeroDivisionError:
        reward = -1
    return (
        {**state, "n": (state["n"] + action) % 5, "level": Level(action % 2)},
        reward * state["level"],
        False,
    )


def arrays(x, action, rng):
    x = np.clip(x + rng.integers(-1, 2, size=3), 0, 4)
    x[action] = np.argmax(x)
    x += (x == 0) & (rng.random(3) < 0.5)
    return (
        x,
        np.where(x > 1, x, 0).sum() + x @ np.array([1, 2, 3]) + np.max(x[1:]) + np.abs(x - 2).min(),
        False,
    )


def draws(state, action, rng):
    reals = rng.normal(1, scale=2) + rng.uniform(-1, 1) + rng.exponential() + rng.gamma(2, 3) + rng.beta(1, 2)
    wholes = rng.binomial(100, 0.4) + rng.geometric(0.3) + rng.poisson(30) + rng.poisson([1, 2]).sum()
    orders = rng.permutation(4)[0] + rng.choice(5, size=2, replace=False)[1] + rng.choice([1, 5])
    return orders, reals + wholes + rng.triangular(0, 1, 2) + rng.lognormal(), False


def numbers(x, action, rng):
    flags = np.bool_(action) + np.bool_(x > 1), SETTINGS.small[action % 2] // 2, ~(PRICES[action, 0] > 0.5)
    reward = (
        sum(map(float, flags))
        + math.hypot(x, 1)
        + SETTINGS.items[action].repair
        + np.exp(-x)
        + np.round(x, 1)
    )
    return round(max(0, x + rng.normal()) % 3, 1), reward + np.float32(0.1) * x, False


def nested(grid, action, rng):
    def bump(row, column=0):
        grid[row][column] = (grid[row][column] + 1) % 3

    bump(action % 2, column=rng.integers(2))
    return grid, sum(sum(row) for row in grid), False


def typed(source):
    exec(source, scope := {"RATE": 2.0})
    return scope["step"]


def style(start, step, actions=3, **more):
    return tdlab.Simulator(
        start if callable(start) else lambda rng: start, step, actions, max_steps=50, **more
    )


STYLES = {
    "objects": style(
        lambda rng: Queue(), Plant(), legal=lambda q: [a for a in range(3) if a == 0 or q.waiting[a]]
    ),
    "lookups": style(
        Point(0), maze, list(MOVES), legal=lambda at: [m for m, (dx, _) in MOVES.items() if at.x + dx >= 0]
    ),
    "strings": style("sun", weather, 2),
    "drawn strings": style("a", lambda s, a, rng: (rng.choice(["a", "b"]), s == "a", False)),
    "lists": style((1, 2), cards),
    "tuples": style(
        (0, 0, 0), board, legal=lambda cells: [cell < 2 or i == 0 for i, cell in enumerate(cells)]
    ),
    "dicts": style({"n": 0, "level": Level.LOW}, guarded),
    "arrays": style(lambda rng: np.zeros(3, int), arrays),
    "draws": style(0, draws),
    "numbers": style(0, numbers),
    "closures": style(lambda rng: [[0] * 2 for _ in range(2)], nested),
    "observe": style(
        0, lambda t, a, rng: (t + 1, a * PRICES[t, 1], False), observe=lambda t: PRICES[t, 0] > 0.5
    ),
    "no source": style(
        0,
        functools.partial(
            typed("def step(s, a, rng, top): return min(rng.poisson(RATE), top), a, False"), top=5
        ),
    ),
    "replace": style(
        Costs(1.0, None), lambda s, a, rng: (replace(s, repair=a / 2), dataclasses.astuple(s)[0], False)
    ),
}


@pytest.mark.slow(keep=3)
@pytest.mark.parametrize("name", STYLES)
def test_it_compiles_and_agrees_with_python(name):
    task = from_simulator(STYLES[name], exactly=True)
    assert task.how == "compiled"
    assert task.compiled.handed_over < (150 if name == "dicts" else 1)


SEEN = []


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (
            lambda s, a, rng: (s, SEEN.append(a) or 0, False),
            "outlives the call; keep whatever changes in the state",
        ),
        (lambda s, a, rng: (s, len({s, a}), False), "a set can hold only constants; use a tuple"),
        (lambda s, a, rng: (s, fibonacci(a), False), "calls itself; write it as a loop"),
        (lambda s, a, rng: (s, len(collections.Counter([s, a])), False), "Counter cannot be compiled"),
    ],
)
def test_what_cannot_compile_names_its_line_and_the_remedy(step, reason):
    how = from_simulator(style(0, step)).how
    assert "at test_simulator_styles.py:" in how
    assert reason in how


class Dotted(dict):
    __getattr__ = dict.__getitem__


DOTTED, CURVE = Dotted(rate=2.0), np.polynomial.Polynomial([1.0, 2.0])
MASKED, VECTORIZED = np.ma.array([1.0, 2.0, 3.0]), np.vectorize(fibonacci)


@pytest.mark.parametrize(
    "reward",
    [
        lambda a: CURVE.coef[a % 2],
        lambda a: MASKED[a],
        lambda a: VECTORIZED(3),
        lambda a: np.fft.fftfreq(a + 1)[0],
    ],
)
def test_objects_whose_changes_would_go_unnoticed_run_as_python(reward):
    how = from_simulator(style(0, lambda s, a, rng: (s, float(reward(a)) * DOTTED.rate, False))).how
    assert "cannot be compiled" in how
