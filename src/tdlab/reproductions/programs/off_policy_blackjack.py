"""Off-policy Blackjack (Sutton & Barto, Figure 5.3).

The player has 13 with a usable ace, and the dealer shows 2. The target policy sticks only on 20 or 21, and
the behaviour policy is random. The book's value is the mean of 100 million episodes. The estimates are of
100 runs of 10,000 episodes. They are of Q(state, hit), so the first action needs no ratio.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, book, panels, reproduce

STICK, HIT = 0, 1
VALUE = dataclasses.replace(book("-0.27726"), error=1e-4)
EPISODES = np.unique(np.geomspace(1, 10_000, 30).round().astype(int)).tolist()


def run(figure: Figure) -> Iterator[Row]:
    solution = tdlab.solve("Blackjack-v1", gamma=1)
    policy = [STICK if total >= 20 else HIT for total, _, _ in solution.states]
    state = solution.states.index((13, 2, 1))
    exact = tdlab.evaluate("Blackjack-v1", policy, gamma=1).values
    assert exact is not None
    yield Row("the exact value", exact[state], VALUE)

    game = solution.model.replace(start=np.eye(len(policy))[state], gamma=1)
    policies: dict[str, Any] = {"target_policy": policy, "behaviour_policy": "random"}
    (axes,) = panels(figure, 1)
    for importance in ("ordinary", "weighted"):
        estimates = np.empty((100, len(EPISODES)))
        for seed, row in enumerate(estimates):
            agent = tdlab.Agent(game, "monte-carlo", importance=importance, seed=seed, **policies)
            for place, episodes in enumerate(EPISODES):
                agent.learn(episodes - agent.episodes, progress=False)
                row[place] = agent.state_value(state)
        axes.plot(EPISODES, ((estimates - exact[state]) ** 2).mean(axis=0), label=importance)
        yield Row(f"{importance} importance sampling", estimates[:, -1], VALUE)
    axes.set(xlabel="episodes", ylabel="mean squared error", xscale="log")
    axes.legend(frameon=False)


if __name__ == "__main__":
    print(reproduce(run, plot="off-policy-blackjack.png"))
