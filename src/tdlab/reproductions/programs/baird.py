"""Baird's counterexample (Sutton & Barto, Figures 11.2 and 11.5).

γ=0.99. Every reward is 0, yet off-policy semi-gradient TD drives the weights to infinity. TDC does not.
tdlab divides a step size by ‖x‖², which is 5 here, so its alpha=0.05 is the book's α=0.01.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, panels, reproduce, theory

DASHED, SOLID = 0, 1
X = np.column_stack([np.diag([2, 2, 2, 2, 2, 2, 1]), [1, 1, 1, 1, 1, 1, 2]])
WEIGHTS = [1, 1, 1, 1, 1, 1, 10, 1]
ACTIONS = [[(1 / 6, state, 0, False) for state in range(6)], [(1, 6, 0, False)]]


def learner(algo: str, **settings: Any) -> tdlab.Agent:
    model = tdlab.Model.from_table([ACTIONS] * 7, gamma=0.99)
    return tdlab.Agent(model, algo, features=lambda state: X[state], target_policy=[SOLID] * 7, **settings)


def expected_sweep() -> Any:
    """The matrix of TD's mean update. It is linear in the weights, so each column is that of one weight."""

    def updated(weights: Any, state: int) -> Any:
        agent = learner("td", alpha=0.05, initial_weights=weights)
        agent.update(state, SOLID, 0, 6)
        return agent.weights

    return np.mean([[updated(weights, state) for weights in np.eye(8)] for state in range(7)], axis=0).T


def course(agent: tdlab.Agent) -> list[Any]:
    """The weights after every 5 steps, up to 1,000."""
    weights = [agent.weights]
    agent.learn(steps=1000, checkpoints=200, callback=lambda now: weights.append(now.weights))
    return weights


def run(figure: Figure) -> Iterator[Row]:
    last = (np.linalg.matrix_power(expected_sweep(), 1000) @ WEIGHTS)[-1]
    yield Row("td: the last weight after 1,000 expected sweeps", last, computed("335.0012"))

    sampled = {"behaviour_policy": [[6 / 7, 1 / 7]] * 7, "initial_weights": WEIGHTS}
    sizes = {"td": {"alpha": 0.05}, "tdc": {"alpha": 0.025, "beta": 0.25}}
    for axes, (algo, size) in zip(panels(figure, 2), sizes.items(), strict=True):
        axes.plot(range(0, 1001, 5), course(learner(algo, seed=0, **sampled, **size)))
        axes.set(title=f"{algo}, one run", xlabel="step", ylabel="weights")

    bounded = []
    for seed in range(20):
        agent = learner("tdc", seed=seed, **sampled, **sizes["tdc"])
        agent.learn(steps=100_000, progress=False)
        bounded.append(np.abs(agent.weights).max() < 20)
    yield Row("tdc: share of runs within ±20 after 100,000 steps", bounded, theory(1))


if __name__ == "__main__":
    print(reproduce(run, plot="baird.png"))
