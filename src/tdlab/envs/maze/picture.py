"""A maze's map as SVG, for a notebook."""

from collections.abc import Iterator

import numpy as np

from tdlab.base.markup import Html, tag
from tdlab.mdp.grid import FILLS, Cell, Grid

MOST_ROWS, MOST_COLUMNS = 50, 100
"""How much of a large map is shown: its top left corner."""
WIDTH = 800
"""The most pixels across."""


def svg(grid: Grid) -> Html:
    rows, columns = grid.cells[:MOST_ROWS, :MOST_COLUMNS].shape
    shapes = [shape for row, column in np.ndindex(rows, columns) for shape in _cell(grid, row, column)]
    shapes += [_text(f"↑{push}", rows, column) for column, push in enumerate(grid.wind[:columns]) if push]
    height, side = rows + 1 if grid.wind else rows, min(44, WIDTH // max(rows, columns))
    size = {"viewBox": f"0 0 {10 * columns} {10 * height}", "width": str(side * columns)}
    style = "max-width: 100%; background: white; font-family: sans-serif; text-anchor: middle"
    return tag("svg", *shapes, role="img", style=style, **size)


def _cell(grid: Grid, row: int, column: int) -> Iterator[Html]:
    kind = Cell(int(grid.cells[row, column]))
    place = {"x": str(10 * column), "y": str(10 * row), "width": "9.7", "height": "9.7"}
    yield tag("rect", fill=FILLS.get(kind, FILLS[Cell.FLOOR]), **place)
    if mark := grid.mark(row, column):
        yield _text(mark, row, column, "white" if kind == Cell.WALL else "black")


def _text(text: str, row: int, column: int, ink: str = "black") -> Html:
    style = f"font-size: {min(4.5, 15 / len(text)):.2f}px; dominant-baseline: central"
    return tag("text", text, x=str(10 * column + 4.85), y=str(10 * row + 4.85), fill=ink, style=style)
