"""Sutton & Barto's tasks that are not mazes."""

import itertools
import math
from collections.abc import Callable, Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tdlab.mdp.grid import MOVES, Grid
from tdlab.mdp.model import OUTCOME, Model


class _Outcome(NamedTuple):
    probability: float
    reward: float
    next_state: int
    terminated: bool = False
    goal: bool = False
    hazard: bool = False


def _tabulate(
    outcomes_of: Callable[[int, int], Iterable[_Outcome]], actions: int, start: list[float]
) -> Model:
    pairs = [list(outcomes_of(state, action)) for state in range(len(start)) for action in range(actions)]
    flat = list(itertools.chain.from_iterable(pairs))
    return Model(
        actions,
        first=np.cumsum([0, *map(len, pairs)], dtype=np.int64),
        probability=np.array([outcome.probability for outcome in flat], float),
        outcomes=np.array([outcome[1:] for outcome in flat], OUTCOME),
        start=np.array(start) / sum(start),
    )


def gridworld() -> Model:
    """Example 3.5: any move from A pays 10 and leads to A', from B 5 and to B'; the edge costs 1."""
    size, moves = 5, tuple(MOVES)[:4]
    jumps = {1: _Outcome(1, 10, 21), 3: _Outcome(1, 5, 13)}

    def outcomes_of(state: int, action: int) -> list[_Outcome]:
        dy, dx = MOVES[moves[action]]
        row, column = state // size + dy, state % size + dx
        inside = 0 <= row < size and 0 <= column < size
        return [jumps.get(state, _Outcome(1, 0, row * size + column) if inside else _Outcome(1, -1, state))]

    grid = Grid(np.zeros((size, size), np.uint8), moves)
    return _tabulate(outcomes_of, len(moves), [1] * size**2).replace(gamma=0.9, grid=grid)


def access_control() -> Model:
    """Example 10.2: reject (0) or accept (1) a customer; the state is 4 × free servers + priority.

    With no server free, accepting is masked and acts as rejecting.
    """
    servers, release, pay = 10, 0.06, (1, 2, 4, 8)

    def outcomes_of(state: int, action: int) -> Iterable[_Outcome]:
        free, priority = divmod(state, len(pay))
        accepted = action == 1 and free > 0
        busy = servers - free + accepted
        for freed, arrival in itertools.product(range(busy + 1), range(len(pay))):
            probability = math.comb(busy, freed) * release**freed * (1 - release) ** (busy - freed) / len(pay)
            yield _Outcome(
                probability, pay[priority] * accepted, (servers - busy + freed) * len(pay) + arrival
            )

    model = _tabulate(outcomes_of, 2, [free == servers for free in range(servers + 1) for _ in pay])
    mask = np.ones((model.states, model.actions), bool)
    mask[: len(pay), 1] = False
    return model.replace(mask=mask)


def maximisation_bias() -> Model:
    """Example 6.7: from A, left (0) leads to B and right (1) ends; B's ten actions end and pay N(−0.1, 1).

    The normal distribution is 256 equally likely quantiles, scaled to its exact variance. Going right,
    which is best, counts as reaching the goal.
    """
    a, b, end, quantiles = 0, 1, 2, 256
    z = np.array([NormalDist().inv_cdf((i + 0.5) / quantiles) for i in range(quantiles)])
    from_a = {0: [_Outcome(1, 0, b)], 1: [_Outcome(1, 0, end, terminated=True, goal=True)]}
    from_b = [_Outcome(1 / quantiles, reward, end, terminated=True) for reward in z / z.std() - 0.1]

    def outcomes_of(state: int, action: int) -> list[_Outcome]:
        return {a: from_a.get(action, []), b: from_b, end: []}[state]

    return _tabulate(outcomes_of, 10, [1, 0, 0]).replace(gamma=1.0)
