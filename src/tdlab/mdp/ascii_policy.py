"""A grid and a policy as text, three characters to a cell."""

import heapq
import math
from collections.abc import Sequence
from typing import Any

from tdlab.mdp.grid import MOVES, Cell, Grid
from tdlab.mdp.model import Model

ARROWS = dict(zip(MOVES, "↑↓←→↖↗↙↘", strict=True))
PATH_ARROWS = dict(zip(MOVES, "⇑⇓⇐⇒⇖⇗⇙⇘", strict=True))
SOLID = {Cell.WALL: "###", Cell.GOAL: " G ", Cell.HOLE: " H ", Cell.CLIFF: " C "}
"""The cells in which no action is taken."""
LETTERS = {Cell.START: "S", Cell.TRAP: "X"}
MOST_ROWS, MOST_COLUMNS = 50, 40


def can_draw(model: Model | None) -> bool:
    grid = None if model is None else model.grid
    return grid is not None and grid.cells.shape[0] <= MOST_ROWS and grid.cells.shape[1] <= MOST_COLUMNS


def cell_text(grid: Grid, state: int, mark: str) -> str:
    kind = Cell(int(grid.cells.flat[state]))
    return SOLID.get(kind) or f"{LETTERS.get(kind, ' ')}{mark} "


def wind_text(grid: Grid, columns: Sequence[int]) -> list[str]:
    return ["".join(f"{grid.wind[column] or '':^3}" for column in columns)] if grid.wind else []


def policy_picture(model: Model, policy: Any) -> list[str]:
    """Each cell's greedy move, with double arrows along the policy's path."""
    grid = model.grid
    assert grid is not None
    path, (height, width) = set(likeliest_path(model, policy)), grid.cells.shape
    cells = [
        cell_text(grid, state, (PATH_ARROWS if state in path else ARROWS)[grid.moves[action]])
        for state, action in enumerate(policy)
    ]
    return ["".join(cells[row * width : (row + 1) * width]) for row in range(height)] + wind_text(
        grid, range(width)
    )


def likeliest_path(model: Model, policy: Any) -> list[int]:
    """The policy's most probable path to a goal (Dijkstra). Without one, the longest path that was found."""
    start = int(model.start.argmax())
    queue: list[tuple[float, bool, list[int]]] = [(0.0, False, [start])]
    seen, farthest = set(), [start]
    while queue:
        cost_so_far, arrived, path = heapq.heappop(queue)
        if arrived:
            return path
        if path[-1] in seen:
            continue
        seen.add(path[-1])
        farthest = max(farthest, path, key=len)
        pair = path[-1] * model.actions + int(policy[path[-1]])
        for row in range(model.first[pair], model.first[pair + 1]):
            outcome, cost = model.outcomes[row], cost_so_far - math.log(model.probability[row])
            if outcome["goal"] or not outcome["terminated"]:
                heapq.heappush(queue, (cost, bool(outcome["goal"]), [*path, int(outcome["next_state"])]))
    return farthest


def side_by_side(pictures: list[list[str]], width: int = 100) -> list[str]:
    """Lay pictures of equal height beside each other, in as many rows as the width requires."""
    size = max(len(line) for picture in pictures for line in picture) + 4
    across, lines = max(1, width // size), []
    for first in range(0, len(pictures), across):
        rows = zip(*pictures[first : first + across], strict=True)
        lines += ["", *("".join(line.ljust(size) for line in row).rstrip() for row in rows)]
    return lines
