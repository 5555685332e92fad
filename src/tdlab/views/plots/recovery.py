"""The recovery plot: settings found by a fit, against those that the choices were simulated with."""

import functools
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tdlab.views.plots import figures, style


def panels(recovery: Any) -> list[figures.Panel]:
    if recovery.simulated.empty:
        raise ValueError("no setting is free, so there is none to recover")
    return [
        figures.Panel(functools.partial(_draw, recovery, name), (4.2, 4.2)) for name in recovery.simulated
    ]


def plot(recovery: Any, ax: Any) -> Any:
    return figures.on_axes(panels(recovery), ax)


def _draw(recovery: Any, name: str, axes: Axes) -> None:
    both = np.array([recovery.simulated[name], recovery.recovered[name]])
    low, high = both.min(), both.max()
    axes.plot([low, high], [low, high], color=style.FAINT, zorder=0)
    axes.scatter(both[0], both[1], s=16, alpha=0.7, linewidths=0)
    if low > 0 and high > 30 * low and high > 1:
        axes.set(xscale="log", yscale="log")
    correlation = recovery.correlations[name]
    title = style.literal(name) + (
        f": rank correlation {correlation:.2f}" if np.isfinite(correlation) else ""
    )
    axes.set(title=title, xlabel="Simulated", ylabel="Recovered")
