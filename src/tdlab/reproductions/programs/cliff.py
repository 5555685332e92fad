"""Cliff walking (Sutton & Barto, Example 6.6 and Figure 6.3).

Returns per episode, with ε=0.1 and γ=1. Interim: the first 100 episodes of 1,000 runs, at 19 step sizes.
Asymptotic: 100,000 episodes of 10 runs, at 5 step sizes. The policy around Q* shares ties equally.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, curve, panels, reproduce

INTERIM = {"sarsa": "-71.3", "q-learning": "-80.8", "expected-sarsa": "-56.1"}
ASYMPTOTIC = {"sarsa": "-26.8", "q-learning": "-50.8", "expected-sarsa": "-20.8"}


def run(figure: Figure) -> Iterator[Row]:
    q = tdlab.solve("cliff").q
    best = q == q.max(axis=1, keepdims=True)
    around = 0.1 / 4 + 0.9 * best / best.sum(axis=1, keepdims=True)
    yield Row("best ε-greedy policy", tdlab.solve("cliff", epsilon=0.1).start_value, computed("-20.7077"))
    yield Row("ε-greedy around Q*", tdlab.evaluate("cliff", around).value, computed("-50.800"))

    sweeps = [  # name, episodes, runs, step sizes; the references at α=0.5 and their standard error
        ("interim", 100, 1000, [n / 20 for n in range(2, 21)], INTERIM, 0.2),
        ("asymptotic", 100_000, 10, [0.1, 0.3, 0.5, 0.7, 0.9], ASYMPTOTIC, 0.0),
    ]
    for axes, sweep in zip(panels(figure, 2), sweeps, strict=True):
        name, episodes, seeds, alphas, references, error = sweep
        axes.set(title=name, xlabel="step size α", ylabel="return per episode", ylim=(-160, 0))
        for algo, reference in references.items():
            result = tdlab.compare("cliff", algo, alpha=alphas, epsilon=0.1, episodes=episodes, seeds=seeds)
            returns = np.transpose([arm.returns.mean(axis=1) for arm in result])
            curve(axes, alphas, returns, algo, marker=".")
            yield Row(
                f"{algo}, {name}, α=0.5", returns[:, alphas.index(0.5)], computed(reference, error=error)
            )


if __name__ == "__main__":
    print(reproduce(run, plot="cliff.png"))
