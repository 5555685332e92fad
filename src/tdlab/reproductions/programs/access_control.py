"""Access control by differential SARSA (Sutton & Barto, Figure 10.5).

Ten servers, each freed with probability 0.06; customers pay 1, 2, 4 or 8. α=β=0.01, ε=0.1, 2 million steps.
The book's 2.31 is one run's last estimate R̄ of the reward per step. That estimate is noisy,
as its tolerance shows, and is not what the learner earns.
States with 9 or 10 free servers are rarely seen, so their values stay near the initial value of 0.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, book, computed, curve, panels, reproduce


def run(figure: Figure) -> Iterator[Row]:
    yield Row("optimal gain", tdlab.solve("access-control", average_reward=True).gain, computed("2.747642"))

    agents = [
        tdlab.Sarsa("access-control", average_reward=True, alpha=0.01, beta=0.01, epsilon=0.1, seed=seed)
        for seed in range(20)
    ]
    for agent in agents:
        agent.learn(steps=1_000_000)
    earned = [agent.learn(steps=1_000_000).reward_per_step for agent in agents]
    yield Row("reward per step, second million", earned, computed("2.639"))
    yield Row("reward per step, second million", earned, book("2.31", runs=1))
    yield Row("last estimate of it", [agent.estimated_gain for agent in agents], book("2.31", runs=1))

    q = np.reshape([agent.q for agent in agents], (-1, 11, 4, 2))  # run, free servers, priority, action
    left, right = panels(figure, 2)
    for priority, pay in enumerate([1, 2, 4, 8]):
        curve(left, range(1, 11), q[:, 1:, priority].argmax(axis=2), f"pays {pay}", marker=".")
        curve(right, range(11), q[:, :, priority].max(axis=2), f"pays {pay}")
    left.set(xlabel="free servers", ylabel="share of runs that accept", ylim=(-0.03, 1.03))
    right.set(xlabel="free servers", ylabel="differential value of the best action")


if __name__ == "__main__":
    print(reproduce(run, plot="access-control.png"))
