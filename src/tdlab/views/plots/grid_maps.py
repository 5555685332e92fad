"""Drawing a grid world: values as shades, a policy as arrows, and the policy's path."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from tdlab.base.arrays import Array
from tdlab.mdp import ascii_policy
from tdlab.mdp.grid import MOVES, Cell, Grid
from tdlab.mdp.model import Model
from tdlab.views.plots import style
from tdlab.views.plots.style import COLOURS, INK

FLOOR, PATH = "#F2F2F2", COLOURS[1]
FILLS = {Cell.WALL: "black", Cell.GOAL: COLOURS[2], Cell.HOLE: COLOURS[3], Cell.CLIFF: COLOURS[3]}
LETTERS: dict[Cell, str] = {
    kind: text.strip()
    for kind, text in (ascii_policy.SOLID | ascii_policy.LETTERS).items()
    if kind != Cell.WALL
}
MOST_MARKED, MOST_TRACED = 50, 40_000
"""The longest side that gets letters and arrows, and the most cells for which a path is drawn."""


def size_of(grid: Grid) -> tuple[float, float]:
    """The panel's size in inches, with room for a title and a colour bar."""
    rows, columns = grid.cells.shape
    cell = min(0.7, 5.2 / columns, 5 / rows) if max(rows, columns) <= 20 else 7 / max(rows, columns)
    return max(columns * cell + 1.6, 4.5), max(rows * cell, 1) + 0.6 + (0.5 if grid.wind else 0)


def acted_in(grid: Grid) -> Array:
    """For each state, whether an agent can stand there and choose an action."""
    return ~np.isin(grid.cells.ravel(), list(ascii_policy.SOLID))


def draw_map(
    axes: Axes, grid: Grid, amounts: Array | None = None, label: str = "", norm: Any = None
) -> Array:
    """Draw the cells, shaded by `amounts` unless NaN. Returns a text colour that is readable on each."""
    fills = np.array([to_rgba(FILLS.get(kind, FLOOR)) for kind in Cell])
    axes.imshow(fills[grid.cells], interpolation="nearest")
    inks = np.full(grid.cells.size, INK)
    if amounts is not None:
        shown = np.where(acted_in(grid), amounts, np.nan)
        if np.isfinite(shown).any():
            image = axes.imshow(shown.reshape(grid.cells.shape), style.SHADES, norm, interpolation="nearest")
            style.colour_bar(axes, image, label)
            inks = style.inks(image, shown)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    if max(grid.cells.shape) <= MOST_MARKED:
        _mark_cells(axes, grid, inks)
    return inks


def _mark_cells(axes: Axes, grid: Grid, inks: Array) -> None:
    """Draw borders, the wind and letters. In a cell that may hold an arrow, the letter is in a corner."""
    rows, columns = grid.cells.shape
    axes.hlines(np.arange(1, rows) - 0.5, -0.5, columns - 0.5, "white", linewidth=0.6)
    axes.vlines(np.arange(1, columns) - 0.5, -0.5, rows - 0.5, "white", linewidth=0.6)
    size = min(13, 130 / max(rows, columns))
    for state in np.flatnonzero(np.isin(grid.cells, list(LETTERS))).tolist():
        kind, (row, column) = Cell(int(grid.cells.flat[state])), divmod(state, columns)
        shift, ink, scale = (0, "black", 1) if kind in FILLS else (0.35, inks[state], 0.8)
        font = {"color": ink, "size": size * scale, "weight": "bold", "in_layout": False, "zorder": 5}
        axes.text(column - shift, row - shift, LETTERS[kind], font, ha="center", va="center_baseline")
    if grid.wind:
        axes.set_xticks(range(columns), [str(push or "") for push in grid.wind])
        axes.tick_params(length=0)
        axes.set_xlabel("wind")


def draw_arrows(axes: Axes, grid: Grid, policy: Array, inks: Array, decided: Any = True) -> None:
    """Draw the policy's move in each cell where `decided` is true."""
    states = np.flatnonzero(acted_in(grid) & decided)
    if len(states) and max(grid.cells.shape) <= MOST_MARKED:
        down, right = 0.45 * np.array([MOVES[move] for move in grid.moves])[policy[states]].T
        shape: dict[str, Any] = {
            "width": 0.045,
            "headwidth": 4.5,
            "headlength": 4,
            "headaxislength": 3.6,
            "pivot": "middle",
        }
        in_cells: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "x"}
        axes.quiver(*places(grid, states), right, down, color=inks[states], zorder=4, **shape, **in_cells)


def draw_path(axes: Axes, model: Model, policy: Array, inks: Array, colour: str = PATH) -> None:
    """Draw the policy's likeliest path to a goal or, if there is none, its longest path.

    The path is a pale, broad line, so this sets `inks` to black for the arrows that will lie on it.
    """
    grid = model.grid
    if grid is not None and grid.cells.size <= MOST_TRACED:
        path = ascii_policy.likeliest_path(model, policy)
        width = float(np.clip(115 / max(grid.cells.shape), 1, 15))
        edge = patheffects.withStroke(linewidth=width + 3, foreground=colour)
        ribbon: dict[str, Any] = {"linewidth": width, "solid_capstyle": "round", "path_effects": [edge]}
        axes.plot(*places(grid, path), color=0.75 + 0.25 * np.array(to_rgba(colour)), gid="path", **ribbon)
        inks[path] = "black"


def places(grid: Grid, states: Any) -> tuple[Array, Array]:
    """The x and y of these states' cells."""
    rows, columns = np.divmod(states, grid.cells.shape[1])
    return columns, rows
