"""The robot study in which SARSA first appeared, as MCQ-L (Rummery & Niranjan 1994).

One run for each step size η and each λ; a setting is good if its mean payoff over the last fifth of the
trials exceeds 0.95. The report gives no sizes for the room, so the counts cannot be expected to match:
see whether their order holds.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, book, panels, reproduce

ETAS, LAMS, TRIALS = [0.1, 0.5, 1, 2, 3, 4], [0, 0.25, 0.5, 0.75, 0.85, 1], 50_000
LEVELS = [0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 1]
RULES = [
    ("MCQ-L", "sarsa", "accumulating", "24"),
    ("Peng's Q(λ)", "q-learning", "peng", "22"),
    ("Watkins's Q(λ)", "q-learning", "watkins", "18"),
]


def run(figure: Figure) -> Iterator[Row]:
    cooling, found = tdlab.Linear(0.05, 0.01, episodes=TRIALS * 2 // 5), []
    for axes, (name, algo, trace, reported) in zip(panels(figure, 3), RULES, strict=True):
        result = tdlab.compare(
            "robot", algo, trace=trace, alpha=ETAS, lam=LAMS, temperature=cooling, seeds=1, episodes=TRIALS
        )
        runs = result.last(TRIALS // 5).runs()
        payoffs = runs.pivot(index="lam", columns="alpha", values="mean_return").to_numpy()
        yield Row(f"{name}: good settings of {payoffs.size}", float(np.sum(payoffs > 0.95)), book(reported))
        found += [(row.mean_return, algo, trace, row.alpha, row.lam) for row in runs.itertuples()]
        levels = axes.contourf(ETAS, LAMS, payoffs, LEVELS, cmap="cividis", norm=BoundaryNorm(LEVELS, 256))
        axes.contour(ETAS, LAMS, payoffs, [0.95], colors="black")
        axes.set(title=name, xlabel="step size η", ylabel="λ")
    figure.colorbar(levels, label="mean payoff at the end")

    _, algo, trace, eta, lam = max(found)
    best = tdlab.Agent("robot", algo, trace=trace, alpha=eta, lam=lam, temperature=cooling, seed=0)
    best.learn(episodes=TRIALS)
    best.configure(alpha=0, temperature=0)
    rooms = best.learn(episodes=1000)
    label = f"the best ({algo}, {trace}, η={eta:g}, λ={lam:g}) in new rooms: goals"
    yield Row(label, rooms.goals.astype(float), book("0.989", runs=1000))


if __name__ == "__main__":
    print(reproduce(run, plot="robot.png"))
