"""The layout of a grid world, for drawing. Its dynamics are in its model."""

import enum
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


class Cell(enum.IntEnum):
    FLOOR = 0
    WALL = 1
    START = 2
    GOAL = 3
    TRAP = 4
    HOLE = 5
    CLIFF = 6


MARKS = {Cell.START: "S", Cell.GOAL: "G", Cell.TRAP: "X", Cell.HOLE: "H", Cell.CLIFF: "C"}
FILLS = {
    Cell.FLOOR: "#F2F2F2",
    Cell.WALL: "black",
    Cell.GOAL: "#009E73",
    Cell.HOLE: "#CC79A7",
    Cell.CLIFF: "#CC79A7",
}
"""The colour of each kind of cell. The others are drawn as floor."""

MOVES = {
    "up": (-1, 0),
    "down": (1, 0),
    "left": (0, -1),
    "right": (0, 1),
    "up-left": (-1, -1),
    "up-right": (-1, 1),
    "down-left": (1, -1),
    "down-right": (1, 1),
}
"""Each move's change of row and column. A maze has the first four, or all eight with king's moves."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The cell in row r and column c is state r × width + c."""

    cells: NDArray[np.uint8]
    """Rows × columns of `Cell`."""
    moves: tuple[str, ...]
    """Each action's name in `MOVES`."""
    wind: tuple[int, ...] = ()
    """How many cells each column pushes upward; empty where there is no wind."""
    rewards: NDArray[np.float64] | None = None
    """Rows × columns: a cell's own reward, or NaN if it has none. None if no cell has one."""

    def mark(self, row: int, column: int) -> str:
        """What a picture writes in a cell: the letter of its kind, and its own reward."""
        letter = MARKS.get(Cell(int(self.cells[row, column])), "")
        if self.rewards is None or np.isnan(reward := self.rewards[row, column]):
            return letter
        return f"{letter} {reward:+.4g}".strip().replace("-", "−")
