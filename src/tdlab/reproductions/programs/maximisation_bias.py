"""Maximisation bias (Sutton & Barto, Figure 6.5).

α=0.1, ε=0.1, γ=1. Going left leads to ten actions that each pay N(−0.1, 1), so it is a mistake,
which the best ε-greedy policy makes in 5% of episodes. The rows are shares of 10,000 runs.
"""

from collections.abc import Iterator

from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, curve, panels, reproduce


def run(figure: Figure) -> Iterator[Row]:
    algos = ["q-learning", "double-q-learning"]
    result = tdlab.compare("maximisation-bias", algos, alpha=0.1, epsilon=0.1, episodes=300, seeds=10_000)
    single, double = (1.0 - arm.goals for arm in result)  # the env marks going right as its goal
    yield Row("q-learning goes left, episode 21", single[:, 20], computed("0.94"))
    yield Row("q-learning goes left, episode 300", single[:, -1], computed("0.118"))
    yield Row("double-q-learning goes left, episode 300", double[:, -1], computed("0.070"))

    (axes,) = panels(figure, 1)
    axes.axhline(0.05, color="grey", linestyle=":", label="best ε-greedy policy")
    for algo, left in zip(algos, (single, double), strict=True):
        curve(axes, range(1, 301), left, algo)
    axes.set(xlabel="episode", ylabel="share of runs that go left", ylim=(0, 1))


if __name__ == "__main__":
    print(reproduce(run, plot="maximisation-bias.png"))
