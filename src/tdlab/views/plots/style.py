"""The colours and the small drawing functions that all pictures share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from tdlab.base.arrays import Array
from tdlab.stats.intervals import Mean

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
MARKERS = "osD^vP"
SHADES = "cividis"
"""The colour map for values. Its lightness rises steadily, so it is also readable in greyscale."""
INK, FAINT = "#333333", "#C8C8C8"


def styled(axes: Axes) -> Axes:
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def panels(figure: Figure, count: int) -> list[Axes]:
    """Add `count` axes to the figure, side by side."""
    figure.set_size_inches(3 + 4 * count, 4.5)
    return [styled(figure.add_subplot(1, count, place + 1)) for place in range(count)]


def literal(name: Any, most: int = 60) -> str:
    """Shorten and escape a name. To Matplotlib, `$` starts a formula and a leading `_` hides a label."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    text = text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
    if text.startswith("_"):
        text = "\N{ZERO WIDTH SPACE}" + text
    return text.replace("$", r"\$")


def banded(axes: Axes, x: Any, middle: Any, low: Any, high: Any, label: str, **style: Any) -> Line2D:
    """Draw a line, and a band from `low` to `high` in the same colour."""
    (line,) = axes.plot(x, middle, label=label, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
    return line


def curve(axes: Axes, x: Any, runs: Any, label: str, **style: Any) -> None:
    """Draw the mean of `runs`, an array of runs × points, with its 95% interval as a band."""
    mean, low, high, _ = zip(*map(Mean.of, np.transpose(runs)), strict=True)
    banded(axes, x, mean, low, high, label, **style)
    axes.legend(frameon=False)


def legend(axes: Axes) -> None:
    """Add a legend: inside the axes if there is room, and otherwise beside them."""
    labels = axes.get_legend_handles_labels()[1]
    is_crowded = any(isinstance(drawn, LineCollection) for drawn in axes.collections)
    if is_crowded or len(labels) > 4 or (len(labels) > 2 and max(map(len, labels)) > 30):
        axes.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    elif labels:
        axes.legend(edgecolor="none", loc="best")


def footnote(axes: Axes, xlabel: str, remarks: Sequence[str]) -> None:
    """Name the x axis, and say below it how to read the picture."""
    axes.set_xlabel(xlabel)
    place: dict[str, Any] = {"xycoords": axes.xaxis.label, "xytext": (0, -5), "textcoords": "offset points"}
    if remarks:
        text = "\n".join(remarks)
        axes.annotate(text, (0.5, 0), ha="center", va="top", size="small", color="#666666", **place)


def name_ticks(axis: Any, names: Sequence[Any], most: int = 12) -> None:
    """Label the positions 0, 1, 2 and so on with these names, skipping some if there are over `most`."""
    places = range(0, len(names), math.ceil(len(names) / most) or 1)
    words = [f"{names[at]:.4g}" if isinstance(names[at], float) else literal(names[at], 24) for at in places]
    axis.set_ticks(places, words)
    if axis.axis_name == "x" and len(words) * max(map(len, words), default=0) > 50:
        axis.set_ticks(places, words, rotation=40, ha="right", rotation_mode="anchor")


def colour_bar(axes: Axes, shaded: Any, label: str) -> None:
    """Add a colour bar beside the axes, as tall as they are."""
    axes.figure.colorbar(shaded, cax=axes.inset_axes((1.03, 0, 0.035, 1)), label=label)


def inks(image: AxesImage, values: Any) -> Array:
    """For each value, black or white, whichever is readable on its shade. A blank cell gets black."""
    shades = np.ma.filled(image.norm(np.ma.masked_invalid(values)), 1)
    return np.where(shades > 0.5, "black", "white")


def write_in_cells(axes: Axes, image: AxesImage, values: Any, form: str, **style: Any) -> None:
    for ((row, column), value), ink in zip(np.ndenumerate(values), inks(image, values).flat, strict=True):
        if not np.isnan(value):
            text = format(value, form)
            axes.text(column, row, text, color=ink, ha="center", va="center", in_layout=False, **style)


def grid(axes: Axes, values: Any, title: str, form: str = ".1f") -> None:
    """Draw a table of values as shaded cells, each with its number. NaN leaves a cell blank."""
    write_in_cells(axes, axes.imshow(values, cmap=SHADES), values, form)
    rows, columns = np.shape(values)
    axes.set(title=title, xlabel="column", ylabel="row", xticks=range(columns), yticks=range(rows))
