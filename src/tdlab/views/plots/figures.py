"""Putting panels on new or given axes, and writing them to files. Only `on_axes` uses pyplot."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tdlab.base import files
from tdlab.views.plots.style import styled

FORMATS = ("png", "svg", "pdf")
PAGE = 13.0
"""The width in inches beyond which panels wrap to another row."""


class Panel(NamedTuple):
    """A function that draws on one pair of axes, and its preferred size in inches."""

    draw: Callable[[Axes], None]
    size: tuple[float, float] = (7.0, 4.4)


def blank() -> Figure:
    """A figure made without pyplot, so that it opens no window and does not show in a notebook."""
    return Figure(layout="compressed", dpi=120)


def drawn(panels: Sequence[Panel], figure: Figure | None = None) -> Figure:
    """The panels in rows, on a figure that is sized to hold them."""
    figure = figure or blank()
    width, height = np.max([panel.size for panel in panels], axis=0)
    rows = math.ceil(len(panels) / max(1, round(PAGE / width)))
    columns = math.ceil(len(panels) / rows)
    figure.set_size_inches(columns * width, rows * height)
    for place, panel in enumerate(panels):
        panel.draw(styled(figure.add_subplot(rows, columns, place + 1)))
    return figure


def on_axes(panels: Sequence[Panel], ax: Any) -> Any:
    """Draw on the user's axes, or on new ones that a notebook or `pyplot.show` displays."""
    if ax is None:
        from matplotlib import pyplot

        made = drawn(panels, pyplot.figure(layout="compressed")).axes
        return made[0] if len(made) == 1 else np.array(made)
    given = np.ravel(ax)
    if not all(isinstance(axes, Axes) for axes in given):
        raise TypeError(f"ax must be Matplotlib axes, or a list of them, not {type(ax).__name__}")
    if len(given) != len(panels):
        raise ValueError(f"this picture takes {len(panels)} axes, not {len(given)}; pass that many, or none")
    for panel, axes in zip(panels, given, strict=True):
        panel.draw(axes)
    return ax


def format_of(path: files.FilePath) -> str:
    return Path(path).suffix[1:].lower()


def check_path(path: files.FilePath, formats: Sequence[str] = FORMATS) -> None:
    files.check_writable(path)
    if format_of(path) not in formats:
        choice = "one of " if len(formats) > 1 else ""
        raise ValueError(f"cannot write {path}: end its name in {choice}.{', .'.join(formats)}")


def write(figure: Figure, path: files.FilePath) -> None:
    with files.replacing(path) as file:
        figure.savefig(file, format=format_of(path))
