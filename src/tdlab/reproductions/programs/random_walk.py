"""The random walk: TD(0) against Monte Carlo (Sutton & Barto, Example 6.2).

Five states, whose values start at 0.5. A walk starts in the middle, and earns 1 if it leaves on the right.
The rows are the RMS error of the values after 100 episodes, over 2,000 runs.
"""

from collections.abc import Iterator

from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, curve, panels, reproduce

LEARNERS = [
    ("td", 0.05, "0.0353"),
    ("td", 0.1, "0.0555"),
    ("monte-carlo", 0.01, "0.0969"),
    ("monte-carlo", 0.03, "0.0936"),
]


def run(figure: Figure) -> Iterator[Row]:
    table = {s: [[(0.5, to, float(to == 6), to in (0, 6)) for to in (s - 1, s + 1)]] for s in range(1, 6)}
    walk = tdlab.Model.from_table(table, start=3, terminal=[0, 6], gamma=1)
    (axes,) = panels(figure, 1)
    for algo, alpha, reference in LEARNERS:
        result = tdlab.compare(
            walk,
            algo,
            target_policy="random",
            alpha=alpha,
            initial_q=0.5,
            episodes=100,
            seeds=2000,
            track="value_error",
            checkpoints=50,
        )
        errors = result[algo].tracked["value_error"]
        curve(axes, range(2, 101, 2), errors, f"{algo}, α={alpha}")
        yield Row(f"{algo}, α={alpha}", errors[:, -1], computed(reference, error=0.0003))
    axes.set(xlabel="episode", ylabel="RMS error", ylim=(0, 0.25))


if __name__ == "__main__":
    print(reproduce(run, plot="random-walk.png"))
