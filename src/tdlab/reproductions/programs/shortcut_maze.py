"""The shortcut maze (Sutton & Barto, Figure 8.5).

α=1, ε=0.1, γ=0.95, 50 planning steps, κ=0.001, and the book's model, which remembers the last outcome.
The book prints no settings: these are from a public replication, so its totals need not be ours.
The computed references are 1,000 runs of an independent program at these settings.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, curve, panels, plotted, reproduce

LEARNERS: list[tuple[str, dict[str, Any], str, int]] = [
    # label, further settings; the reward by step 6,000, as computed and as the book plots it
    ("Dyna-Q+", {"kappa": 0.001}, "364.5", 400),
    ("Dyna-Q", {}, "287.6", 310),
]


def run(figure: Figure) -> Iterator[Row]:
    (axes,) = panels(figure, 1)
    axes.set(xlabel="step", ylabel="cumulative reward")
    axes.axvline(3000, color="grey", linestyle=":", label="the shortcut opens")
    dyna: dict[str, Any] = {"alpha": 1, "planning": 50, "remember": "last"}
    for label, bonus, independent, published in LEARNERS:
        (arm,) = tdlab.compare("shortcut-maze", "q-learning", steps=6000, seeds=500, **dyna | bonus)
        earned = (arm.rewards * np.diff(arm.ends, prepend=0)).cumsum(axis=1)
        curve(axes, arm.ends, earned, label)
        yield Row(f"{label}, total reward", earned[:, -1], computed(independent, runs=1000))
        yield Row(f"{label}, total reward", earned[:, -1], plotted(published))


if __name__ == "__main__":
    print(reproduce(run, plot="shortcut-maze.png"))
