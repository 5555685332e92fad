"""Algorithmic collusion (Calvano, Calzolari, Denicolò & Pastorello 2020, Table 1 and Figure 4).

Two firms set prices by Q-learning, with α=0.15 and ε=exp(−4e-6 t), until neither's greedy policy has changed
for 100,000 periods. The profit gain is 0 at the competitive profit, and 1 at the monopoly profit. When one
firm is made to cut its price, the other punishes it, and both then return slowly to their old prices.
"""

import math
from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, book, computed, panels, reproduce

RUNS, GAMMA, DECAY, LONGEST = 1000, 0.95, 4e-6, 10**7


def run(figure: Figure) -> Iterator[Row]:
    game: Any = tdlab.make_game("pricing")
    against_random_prices = game.payoffs[..., 0].mean(axis=1) / (1 - GAMMA)
    result = tdlab.compare(
        game,
        "q-learning",
        seeds=RUNS,
        steps=LONGEST,
        alpha=0.15,
        gamma=GAMMA,
        epsilon=tdlab.Exponential(1, math.exp(-DECAY * LONGEST)),
        initial_q=[against_random_prices],
        until_stable=100_000,
    )
    gains = game.profit_gain(result.runs().groupby("seed")["greedy_reward_per_step"].mean())
    left, right = panels(figure, 2)
    left.hist(gains, bins=25)
    left.set(title="where learning ends", xlabel="profit gain", ylabel="runs")
    result.plot("deviation", ax=right)
    right.set(title="punishment after a price cut", ylabel="price")
    yield Row("profit gain", gains, book("0.849", runs=1000))
    yield Row("profit gain", gains, computed("0.8525", error=0.0034))


if __name__ == "__main__":
    print(reproduce(run, plot="collusion.png"))
