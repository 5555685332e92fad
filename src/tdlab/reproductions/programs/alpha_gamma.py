"""A lesson: what α and γ do, from 0 to 1.

α is how far a value moves toward each new sample. Here a coin pays 0 or 2, so its value is 1. After n
tosses the squared error is m + α (1 − m) / (2 − α), where m = (1 − α)²ⁿ is the initial error that remains.
At α=0 nothing is learned; at α=1 only the last toss is kept.

γ discounts a reward for each step of delay. A treasure of 100 on the sixth step has the value 100 γ⁵.
That is 0 at γ=0, and the full 100 at γ=1, where there is no reason to hurry.

A loop that pays 1 a step has the value 1 / (1 − γ). At γ=1 its value grows by α a step, for ever.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, curve, panels, reproduce, theory

COIN = tdlab.Model.from_arrays(
    [[[0, 0.5, 0.5]], [[0, 1, 0]], [[0, 0, 1]]], [[[0, 0, 2]], [[0] * 3], [[0] * 3]]
)
LOOP = tdlab.Model.from_arrays([[[1]]], [[1]], axes="sas")
TENTHS = [n / 10 for n in range(11)]


def run(figure: Figure) -> Iterator[Row]:
    toss, delay, loop = panels(figure, 3)
    toss.set(title="a coin", xlabel="step size α", ylabel="squared error after 10 tosses")
    delay.set(title="a treasure six steps away", xlabel="discount γ", ylabel="learned value of the start")
    loop.set(title="a loop that pays 1, α=0.5", xlabel="step", ylabel="learned value")

    errors = []
    for alpha in TENTHS:
        agents = [tdlab.QLearning(COIN, alpha=alpha, seed=seed) for seed in range(100)]
        errors.append([(learned(agent, steps=10) - 1) ** 2 for agent in agents])
        if alpha in (0, 0.2, 0.5, 1):
            left = (1 - alpha) ** 20
            yield Row(
                f"coin's error, α={alpha:g}", errors[-1], theory(left + alpha * (1 - left) / (2 - alpha))
            )
    curve(toss, TENTHS, np.transpose(errors), "100 runs", marker=".")

    explorers = [tdlab.QLearning("treasure-open", alpha=1, epsilon=1, gamma=g, seed=0) for g in TENTHS]
    values = {agent.gamma: learned(agent, steps=50_000, state=10) for agent in explorers}  # 10 is the start
    delay.plot(TENTHS, list(values.values()), marker=".")
    for gamma in (0, 0.5, 0.9, 1):
        yield Row(f"treasure's value, γ={gamma}", values[gamma], theory(100 * gamma**5))

    for gamma in (1, 0.99, 0.9, 0):
        agent = tdlab.QLearning(LOOP, alpha=0.5, gamma=gamma, seed=0)
        growth = [0, *(learned(agent, steps=10) for _ in range(60))]
        loop.plot(range(0, 601, 10), growth, label=f"γ={gamma}")
        expected = 0.5 * sum((1 - 0.5 * (1 - gamma)) ** step for step in range(600))
        yield Row(f"loop's value at step 600, γ={gamma}", growth[-1], theory(expected))
    loop.legend(frameon=False)


def learned(agent: tdlab.Agent, steps: int, state: int = 0) -> float:
    """A state's value after so many further steps."""
    agent.learn(steps=steps)
    return float(agent.q[state].max())


if __name__ == "__main__":
    print(reproduce(run, plot="alpha-gamma.png"))
