"""The gambler's problem, by value iteration (Sutton & Barto, Example 4.3 and Figure 4.3).

The coin shows heads with probability 0.4, and the gambler wins on reaching 100. Staking all that is needed
is optimal, which gives the references (Dubins & Savage 1965). Many stakes tie; the figure shows the
smallest of them, as the book's does.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, book, panels, reproduce, theory

HEADS, GOAL = 0.4, 100


def gambler() -> tdlab.Model:
    def outcomes(capital: int, stake: int) -> list[tuple[float, int, float, bool]]:
        ends = ((HEADS, capital + stake), (1 - HEADS, capital - stake))
        return [(probability, left, float(left == GOAL), left in (0, GOAL)) for probability, left in ends]

    table = {
        capital: {stake: outcomes(capital, stake) for stake in range(1, min(capital, GOAL - capital) + 1)}
        for capital in range(GOAL + 1)
    }
    return tdlab.Model.from_table(table, gamma=1)


def bold_play(capital: int, bets: int = 60) -> float:
    """The probability of winning within so many bets, each of all that is held or all that is needed."""
    if capital in (0, GOAL) or bets == 0:
        return float(capital == GOAL)
    if 2 * capital <= GOAL:
        return HEADS * bold_play(2 * capital, bets - 1)
    return HEADS + (1 - HEADS) * bold_play(2 * capital - GOAL, bets - 1)


def run(figure: Figure) -> Iterator[Row]:
    model, capitals = gambler(), np.arange(1, GOAL)
    solution = tdlab.solve(model, method="value-iteration")
    is_best = solution.q >= solution.values[:, None] - 1e-9
    stakes = np.array(solution.actions)[is_best.argmax(axis=1)]
    left, right = panels(figure, 2)
    for sweeps in (1, 2, 3):
        early = tdlab.solve(model, method="value-iteration", max_iterations=sweeps)
        left.plot(capitals, early.values[capitals], label=f"sweep {sweeps}")
    left.plot(capitals, solution.values[capitals], color="black", label="final values")
    left.set(title="value estimates", xlabel="capital", ylabel="probability of winning")
    left.legend(frameon=False)
    right.bar(capitals, stakes[capitals], width=1)
    right.set(title="final policy", xlabel="capital", ylabel="smallest best stake")
    for capital in (1, 25, 50, 51, 75, 99):
        yield Row(f"value of a capital of {capital}", solution.values[capital], theory(bold_play(capital)))
    for capital, stake in ((25, "25"), (50, "50"), (51, "1"), (75, "25")):
        yield Row(f"stake with a capital of {capital}", stakes[capital], book(stake))


if __name__ == "__main__":
    print(reproduce(run, plot="gambler.png"))
