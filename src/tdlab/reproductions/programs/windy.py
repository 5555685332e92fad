"""SARSA in the windy gridworld (Sutton & Barto, Example 6.5).

α=0.5, ε=0.1, γ=1. The book's "about 17" steps is what the best ε-greedy policy takes.
At a constant α=0.5 SARSA's values keep moving, and it does not settle on that policy.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, book, computed, curve, panels, reproduce


def run(figure: Figure) -> Iterator[Row]:
    kings = tdlab.solve("windy", env_args={"kings_moves": True})
    yield Row("shortest path", -tdlab.solve("windy").start_value, book("15"))
    yield Row("with king's moves", -kings.start_value, computed("7"))
    best = -tdlab.solve("windy", epsilon=0.1).start_value
    yield Row("steps of the best ε-greedy policy", best, computed("17.048"))

    arm = tdlab.compare("windy", "sarsa", alpha=0.5, epsilon=0.1, episodes=1000, seeds=1000)["sarsa"]
    steps = np.arange(0, 8001, 100)
    finished = np.array([np.searchsorted(ends, steps, "right") for ends in arm.lengths.cumsum(axis=1)])
    late = arm.lengths[:, 500:].mean(axis=1)
    yield Row("episodes by step 8,000", finished[:, -1], computed("161"))
    yield Row("their standard deviation", finished[:, -1].reshape(10, -1).std(axis=1, ddof=1), computed("10"))
    yield Row("steps in episodes 501–1,000", late, computed("19.63"))
    yield Row("steps in episodes 501–1,000", late, book("17"))

    left, right = panels(figure, 2)
    curve(left, steps, finished, "sarsa")
    left.set(xlabel="step", ylabel="episodes finished")
    right.axhline(best, color="grey", linestyle=":", label="best ε-greedy policy")
    curve(right, arm.ends, arm.lengths, "sarsa")
    right.set(xlabel="episode", ylabel="steps per episode", ylim=(15, 40))


if __name__ == "__main__":
    print(reproduce(run, plot="windy.png"))
