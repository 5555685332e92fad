"""How a maze behaves: where each move lands, what it pays, and how likely it is."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import memory
from tdlab.mdp.grid import MOVES, Cell, Grid
from tdlab.mdp.model import OUTCOME, Model

WALKABLE = (Cell.FLOOR, Cell.START, Cell.TRAP)
"""The cells that an agent can stand on."""


def build(grid: Grid, rewards: Mapping[Cell, float], slip: float) -> Model:
    """The model of a grid in which entering a kind of cell pays its reward."""
    walkable = np.isin(grid.cells.ravel(), WALKABLE)
    states, starts = np.flatnonzero(walkable), np.flatnonzero(grid.cells == Cell.START)
    actions = len(grid.moves)
    slips, probabilities = _slips(grid.moves, slip)
    _check_size(len(states) * slips.size, "use a smaller map, or no slip")

    outcomes = _outcomes(grid, states, rewards, starts[0]).take(slips.ravel(), axis=1).ravel()
    probability = np.tile(probabilities, len(states) * actions)
    first = np.zeros(grid.cells.size * actions + 1, np.int64)
    first[1:].reshape(-1, actions)[walkable] = len(probabilities)
    np.cumsum(first, out=first)
    start = np.zeros(grid.cells.size)
    start[starts] = 1 / len(starts)
    model = Model(actions, first, probability, outcomes, start, grid=grid)
    return _share_falls(model, starts) if len(starts) > 1 and Cell.CLIFF in grid.cells else model


def _slips(moves: tuple[str, ...], slip: float) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The moves that each action can become (itself, or sideways), and their probabilities."""
    steps = [MOVES[move] for move in moves]
    slips = [[steps.index(way) for way in ((dy, dx), (dx, -dy), (-dx, dy))] for dy, dx in steps]
    probabilities = np.array([1 - 2 * slip, slip, slip])
    return np.array(slips)[:, probabilities > 0], probabilities[probabilities > 0]


def _outcomes(
    grid: Grid, states: NDArray[np.intp], rewards: Mapping[Cell, float], start: int
) -> NDArray[Any]:
    """States × moves: the outcome of making that move. A cliff leads to `start`."""
    by_kind = np.zeros(len(Cell), OUTCOME)
    by_kind["reward"] = [rewards.get(cell, rewards[Cell.FLOOR]) for cell in Cell]
    by_kind["terminated"][[Cell.GOAL, Cell.HOLE]] = True
    by_kind["goal"][Cell.GOAL] = True
    by_kind["hazard"][[Cell.TRAP, Cell.HOLE, Cell.CLIFF]] = True

    targets = np.stack([_targets(grid, states, move) for move in grid.moves], axis=1)
    kinds = grid.cells.ravel()[targets]
    stays = targets == states[:, None]
    kinds[stays] = Cell.FLOOR  # Staying on a trap pays only the step reward.
    outcomes = by_kind.take(kinds)
    if grid.rewards is not None:
        own = np.where(stays, _wall_rewards(grid, states), grid.rewards.ravel()[targets])
        outcomes["reward"] = np.where(np.isnan(own), outcomes["reward"], own)
    targets[kinds == Cell.CLIFF] = start
    outcomes["next_state"] = targets
    return outcomes


def _wall_rewards(grid: Grid, states: NDArray[np.intp]) -> NDArray[np.float64]:
    """States × moves: the own reward of the wall that the move runs into, or NaN."""
    assert grid.rewards is not None
    walls = np.pad(np.where(grid.cells == Cell.WALL, grid.rewards, np.nan), 1, constant_values=np.nan)
    row, column = np.divmod(states, grid.cells.shape[1])
    return np.stack(
        [walls[row + 1 + dy, column + 1 + dx] for dy, dx in map(MOVES.__getitem__, grid.moves)], 1
    )


def _targets(grid: Grid, states: NDArray[np.intp], move: str) -> NDArray[np.uint32]:
    """The cell in which the move ends from each state, once the wind has blown."""
    height, width = grid.cells.shape
    wall = grid.cells == Cell.WALL
    row, column = np.divmod(states.astype(np.int32), width)
    push = np.array(grid.wind, np.int32)[column] if grid.wind else np.int32(0)
    dy, dx = MOVES[move]
    cancelled = np.minimum(push, max(dy, 0))  # A step down against the wind cancels one cell of it.
    down = dy - cancelled
    free = ~np.pad(wall, 1, constant_values=True)[row + down + 1, column + dx + 1]
    row, column = row + down * free, column + dx * free
    if grid.wind:
        ceiling = np.maximum.accumulate(wall * np.arange(1, height + 1)[:, None])
        row = np.maximum(row - (push - cancelled), ceiling[row, column])
    return np.asarray(row * width + column, np.uint32)


def _share_falls(model: Model, starts: NDArray[np.intp]) -> Model:
    """Split each fall from a cliff, which so far leads to the first start, among all the starts."""
    falls = model.outcomes["hazard"] & (model.outcomes["next_state"] == starts[0])
    copies = np.where(falls, len(starts), 1)
    _check_size(int(copies.sum()), "every cliff leads to every start, so use fewer of either")
    outcomes = model.outcomes.repeat(copies)
    outcomes["next_state"][falls.repeat(copies)] = np.tile(starts, np.count_nonzero(falls))
    first = np.concatenate([[0], copies.cumsum()])[model.first]
    shares = np.maximum(model.probability / copies, math.ulp(0))  # No outcome may have probability 0.
    return model.replace(first=first, probability=shares.repeat(copies), outcomes=outcomes)


def _check_size(outcomes: int, advice: str) -> None:
    """An outcome and its probability take 24 bytes, and as many again while they are built."""
    memory.require(f"a maze with {outcomes:,} outcomes", 48 * outcomes, advice)


def hole_reward(grid: Grid, rewards: Mapping[Cell, float], slip: float, gamma: float) -> float:
    """A hole's default reward: the goal's reward minus the cost of the worst trip to the goal.

    Without slip, a shortest path enters each of the n walkable cells at most once. With slip, a step along
    it gains 1 − 4 slip cells on average, and the trip is counted ten times, as most trips may fail.
    Moving at random takes at most actions × n² steps whatever the slip, and discounting makes any trip cost
    no more than 1 / (1 − γ) steps. Where even the safest way mostly fails, more trips are counted.
    """
    counts = np.bincount(grid.cells.ravel(), minlength=len(Cell))
    cells = float(counts[list(WALKABLE)].sum())
    steps = cells if slip == 0 else len(grid.moves) * cells**2
    if 0 < slip < 1 / 4:
        steps = min(steps, 10 * cells / (1 - 4 * slip))
    if gamma < 1:
        steps = min(steps, 1 / (1 - gamma))
    on_the_way = [*WALKABLE, Cell.CLIFF, Cell.WALL] if slip or grid.wind else WALKABLE
    costliest = min(
        0, rewards[Cell.FLOOR], *(paid for cell in on_the_way for paid in _paid(grid, rewards, cell))
    )
    goals = _paid(grid, rewards, Cell.GOAL) or [rewards[Cell.GOAL]]
    if slip and counts[Cell.HOLE] and counts[Cell.GOAL]:
        steps *= max(1, 0.2 / max(_safest_crossing(grid, slip), 1e-9))
    reward = min(min(-abs(goal), goal - 1) for goal in goals) + math.ceil(round(steps, 6)) * costliest
    return float(max(reward, -sys.float_info.max))


def _paid(grid: Grid, rewards: Mapping[Cell, float], kind: Cell) -> list[float]:
    """The different rewards of the map's cells of one kind."""
    usual, cells = rewards.get(kind, rewards[Cell.FLOOR]), grid.cells == kind
    if grid.rewards is None:
        return [usual] if cells.any() else []
    return list(np.unique(np.nan_to_num(grid.rewards[cells], nan=usual)).tolist())


def _safest_crossing(grid: Grid, slip: float) -> float:
    """The probability of reaching a goal by the safest path without slipping into a hole; 1 if no path."""
    from scipy import sparse

    cells, numbers = np.pad(grid.cells, 1, constant_values=Cell.WALL), np.arange(grid.cells.size)
    hole, width = (cells == Cell.HOLE).astype(float), grid.cells.shape[1]
    beside = (hole[:-2, 1:-1] + hole[2:, 1:-1], hole[1:-1, :-2] + hole[1:-1, 2:])  # going across; up or down
    walkable, edges = np.isin(grid.cells, list(WALKABLE)), []
    for down, right in list(MOVES.values())[:4]:
        entered = np.roll(cells, (-down, -right), (0, 1))[1:-1, 1:-1]
        here = numbers[(walkable & np.isin(entered, [*WALKABLE, Cell.GOAL])).ravel()]
        survival = np.maximum(1 - slip * beside[abs(down)].flat[here], 1e-9)
        edges.append((1e-12 - np.log(survival), here, here + down * width + right))
    risk, source, target = map(np.concatenate, zip(*edges, strict=True))
    graph = sparse.csr_array((risk, (source.astype(np.int32), target.astype(np.int32))), (len(numbers),) * 2)
    to_goal = sparse.csgraph.dijkstra(graph.T, indices=np.flatnonzero(grid.cells == Cell.GOAL), min_only=True)
    from_starts = to_goal[(grid.cells == Cell.START).ravel()]
    return math.exp(-from_starts[np.isfinite(from_starts)].max(initial=0))
