"""The treasure maze: SARSA is timid and Q-learning bold.

α=0.1, γ=0.9, ε=0.1; episodes 151–200. A row names the learner, how it breaks ties, and the step limit.
The share of steps that stay in place is pooled over runs, as the reference's is.
The best path crosses the second trap, so 100 × 0.9⁵ = 59.049 is the optimum only without traps.
"""

from collections.abc import Iterator

from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, curve, panels, reproduce, theory

TABLE = [  # learner, ties, step limit; finds the treasure, traps per episode, stays in place
    ("q-learning", "first", 30, "0.934", "0.275", "0.14"),
    ("q-learning", "first", 50, "1.000", "0.222", None),
    ("sarsa", "first", 50, "0.248", "0.019", "0.79"),
    ("q-learning", "random", 50, "1.000", "0.082", "0.02"),
    ("sarsa", "random", 50, "0.772", "0.046", "0.52"),
]


def run(figure: Figure) -> Iterator[Row]:
    left, right = panels(figure, 2)
    left.set(xlabel="episode", ylabel="share of runs that find the treasure")
    right.set(xlabel="episode", ylabel="traps per episode")
    for algo, ties, limit, finds, traps, stays in TABLE:
        arm = tdlab.compare("treasure", algo, seeds=4000, episodes=200, ties=ties, max_steps=limit)[algo]
        label = f"{algo}, {ties}, {limit}"
        curve(left, arm.ends, arm.goals, label)
        curve(right, arm.ends, arm.hazards, label)
        yield Row(f"{label}: finds it", arm.goals[:, 150:].mean(axis=1), computed(finds, runs=2000))
        yield Row(f"{label}: traps", arm.hazards[:, 150:].mean(axis=1), computed(traps, runs=2000))
        if stays:  # pooled in 40 groups of 100 runs; the reference's 2,000 runs make 20 such groups
            still, steps = (count[:, 150:].reshape(40, -1).sum(axis=1) for count in (arm.stays, arm.lengths))
            yield Row(f"{label}: stays", still / steps, computed(stays, runs=20))
    yield Row("optimal value", tdlab.solve("treasure").start_value, theory(100 * 0.9**5 - 5 * 0.9**3))
    yield Row("optimal value without traps", tdlab.solve("treasure-open").start_value, theory(100 * 0.9**5))


if __name__ == "__main__":
    print(reproduce(run, plot="treasure.png"))
