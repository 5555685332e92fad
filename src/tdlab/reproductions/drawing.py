"""The few kinds of picture that the programs share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tdlab.intervals import Mean

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""Okabe and Ito's, which colour-blind readers can tell apart."""


def panels(figure: Figure, count: int) -> list[Axes]:
    """Axes side by side."""
    figure.set_size_inches(3 + 4 * count, 4.5)
    row = [figure.add_subplot(1, count, place + 1) for place in range(count)]
    for axes in row:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
    return row


def curve(axes: Axes, x: Any, runs: Any, label: str, **style: Any) -> None:
    """The mean of runs × points, in the band of its 95% interval."""
    mean, low, high, _ = zip(*map(Mean.of, np.transpose(runs)), strict=True)
    (line,) = axes.plot(x, mean, label=label, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
    axes.legend(frameon=False)


def grid(axes: Axes, values: Any, title: str, form: str = ".1f") -> None:
    """Rows × columns of values, each written in its cell. NaN leaves a cell blank."""
    axes.imshow(values, cmap="cividis")
    middle = (np.nanmin(values) + np.nanmax(values)) / 2
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            ink = "black" if value > middle else "white"
            axes.text(column, row, format(value, form), color=ink, ha="center", va="center")
    rows, columns = np.shape(values)
    axes.set(title=title, xlabel="column", ylabel="row", xticks=range(columns), yticks=range(rows))
