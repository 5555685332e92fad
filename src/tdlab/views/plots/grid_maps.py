"""Drawing a grid world: values as shades, a policy as arrows, and the policy's path."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from tdlab.base.arrays import Array
from tdlab.mdp import ascii_policy
from tdlab.mdp.grid import FILLS, MARKS, MOVES, Cell, Grid
from tdlab.mdp.model import Model
from tdlab.views.plots import style
from tdlab.views.plots.style import COLOURS, INK

PATH = COLOURS[1]
MOST_MARKED, MOST_TRACED = 50, 40_000
"""The longest side that gets letters and arrows, and the most cells for which a path is drawn."""
MOST_NUMBERED = 16
"""The longest side on which values are written as numbers."""


def fits_numbers(grid: Grid) -> bool:
    return bool(max(grid.cells.shape) <= MOST_NUMBERED)


def size_of(grid: Grid, numbers: bool = False) -> tuple[float, float]:
    """The panel's size in inches, with room for a title and a colour bar."""
    rows, columns = grid.cells.shape
    cell = min(0.7, 5.2 / columns, 5 / rows) if max(rows, columns) <= 20 else 7 / max(rows, columns)
    if numbers:
        cell = max(cell, 0.55)
    return max(columns * cell + 1.6, 4.5), max(rows * cell, 1) + 0.6 + (0.5 if grid.wind else 0)


def acted_in(grid: Grid) -> Array:
    """For each state, whether an agent can stand there and choose an action."""
    return ~np.isin(grid.cells.ravel(), list(ascii_policy.SOLID))


def draw_map(
    axes: Axes, grid: Grid, amounts: Array | None = None, label: str = "", norm: Any = None
) -> Array:
    """Draw the cells, shaded by `amounts` unless NaN. Returns a text colour that is readable on each."""
    fills = np.array([to_rgba(FILLS.get(kind, FILLS[Cell.FLOOR])) for kind in Cell])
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
    is_marked = np.isin(grid.cells, list(MARKS))
    if grid.rewards is not None:
        is_marked |= ~np.isnan(grid.rewards)
    has_arrow = acted_in(grid)
    for state in np.flatnonzero(is_marked).tolist():
        row, column = divmod(state, columns)
        mark = grid.mark(row, column)
        font = {"weight": "bold", "in_layout": False, "zorder": 5, "va": "center_baseline"}
        if has_arrow[state]:
            scale = 0.8 if len(mark) == 1 else 0.6
            axes.text(column - 0.44, row - 0.35, mark, font, color=inks[state], size=size * scale)
        else:
            ink, scale = (
                "white" if grid.cells[row, column] == Cell.WALL else "black",
                1 if len(mark) == 1 else 0.8,
            )
            axes.text(
                column,
                row,
                mark.replace(" ", "\n"),
                font | {"va": "center"},
                color=ink,
                size=size * scale,
                ha="center",
            )
    if grid.wind:
        axes.set_xticks(range(columns), [str(push or "") for push in grid.wind])
        axes.tick_params(length=0)
        axes.set_xlabel("wind")


def draw_arrows(
    axes: Axes, grid: Grid, policy: Array, inks: Array, decided: Any = True, small: bool = False
) -> None:
    """Draw the policy's move in each cell where `decided` is true. `small` arrows leave room for numbers."""
    states = np.flatnonzero(acted_in(grid) & decided)
    if len(states) and max(grid.cells.shape) <= MOST_MARKED:
        down, right = (0.28 if small else 0.45) * np.array([MOVES[move] for move in grid.moves])[
            policy[states]
        ].T
        shape: dict[str, Any] = {
            "width": 0.03 if small else 0.045,
            "headwidth": 4.5,
            "headlength": 4,
            "headaxislength": 3.6,
            "pivot": "middle",
        }
        in_cells: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "x"}
        x, y = places(grid, states)
        axes.quiver(x, y, right, down, color=inks[states], zorder=4, **shape, **in_cells)


def write_numbers(axes: Axes, grid: Grid, amounts: Array, inks: Array, crossed: Any) -> None:
    """Write each amount at the foot of its cell. It gets a halo in the cells `crossed` by a path."""
    states = np.flatnonzero(acted_in(grid) & np.isfinite(amounts))
    largest = np.abs(amounts[states]).max(initial=0) or 1
    decimals = max(0, 2 - int(np.floor(np.log10(largest)))) if (amounts[states] % 1).any() else 0
    form = f"z.{decimals}f" if 1e-2 <= largest < 1e5 else "z.1e"
    font = {"size": 8, "ha": "center", "va": "center", "in_layout": False, "zorder": 5}
    for state, x, y in zip(states, *places(grid, states), strict=True):
        text = format(amounts[state], form).replace("-", "−")
        halo = patheffects.withStroke(
            linewidth=1.8, foreground="#444444" if inks[state] == "white" else "#EEEEEE"
        )
        axes.text(x, y + 0.35, text, font, color=inks[state], path_effects=[halo] if state in crossed else [])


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
