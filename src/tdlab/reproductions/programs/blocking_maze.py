"""The blocking maze (Sutton & Barto, Figure 8.4).

α=1, ε=0.1, γ=0.95, 10 planning steps, κ=0.0001, and the book's model, which remembers the last outcome.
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
    # label, further settings; the reward by step 3,000, as computed and as the book plots it
    ("Dyna-Q+", {"kappa": 0.0001}, "134.3", 150),
    ("Dyna-Q", {}, "72.5", 97),
]


def run(figure: Figure) -> Iterator[Row]:
    (axes,) = panels(figure, 1)
    axes.set(xlabel="step", ylabel="cumulative reward")
    axes.axvline(1000, color="grey", linestyle=":", label="the wall moves")
    dyna: dict[str, Any] = {"alpha": 1, "planning": 10, "remember": "last"}
    for label, bonus, independent, published in LEARNERS:
        (arm,) = tdlab.compare("blocking-maze", "q-learning", steps=3000, seeds=500, **dyna | bonus)
        earned = (arm.rewards * np.diff(arm.ends, prepend=0)).cumsum(axis=1)
        curve(axes, arm.ends, earned, label)
        yield Row(f"{label}, total reward", earned[:, -1], computed(independent, runs=1000))
        yield Row(f"{label}, total reward", earned[:, -1], plotted(published))


if __name__ == "__main__":
    print(reproduce(run, plot="blocking-maze.png"))
