"""Semi-gradient SARSA on the mountain car (Sutton & Barto, Figures 10.2, 10.4, 12.10 and 12.11).

No time limit, γ=1, ε=0, zero weights, and 8 tilings of 8×8 tiles. α is shared among the tilings, so 0.5
here is the book's 0.5/8. The references come from an independent program.
"""

from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, curve, panels, reproduce

EARLY: list[tuple[str, int, dict[str, Any], str, float]] = [
    ("n=1, α=1.3", 50, {"alpha": 1.3}, "228.9", 0.5),
    ("n=4, α=0.87", 50, {"alpha": 0.87, "n_step": 4}, "223.8", 0.8),
    ("replacing, λ=0.92, α=1.2", 50, {"alpha": 1.2, "lam": 0.92}, "180.5", 1.1),
    ("true online, λ=0.9, α=1.2", 20, {"alpha": 1.2, "lam": 0.9, "trace": "true-online"}, "258.8", 2.3),
    ("replacing, λ=0.9, α=1.2", 20, {"alpha": 1.2, "lam": 0.9}, "266.9", 1.8),
]


def steps(episodes: int, **settings: Any) -> Any:
    """Runs × episodes."""
    tiles = tdlab.Tiles(tilings=8, tiles=8)
    result = tdlab.compare("mountain-car", "sarsa", features=tiles, epsilon=0, episodes=episodes, **settings)
    return result["sarsa"].lengths


def run(figure: Figure) -> Iterator[Row]:
    left, right = panels(figure, 2)
    for alpha, reference in [(0.1, "136.3"), (0.2, "123.0"), (0.5, "117.6")]:
        lengths = steps(500, alpha=alpha)
        yield Row(f"episodes 451–500, α={alpha}", lengths[:, 450:].mean(axis=1), computed(reference, error=1))
        curve(left, range(1, 501), lengths, f"α={alpha}")
    for label, episodes, settings, reference, error in EARLY:
        lengths = steps(episodes, **settings)
        yield Row(f"first {episodes}, {label}", lengths.mean(axis=1), computed(reference, error=error))
        curve(right, range(1, episodes + 1), lengths, label)
    for axes in (left, right):
        axes.set(xlabel="episode", ylabel="steps per episode", yscale="log")


if __name__ == "__main__":
    print(reproduce(run, plot="mountain-car.png"))
