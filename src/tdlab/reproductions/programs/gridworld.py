"""The gridworld's values (Sutton & Barto, Examples 3.5 and 3.8).

γ=0.9. The rows are the top row of the grid, which the book prints to one decimal.
"""

from collections.abc import Iterator

from matplotlib.figure import Figure

import tdlab
from tdlab.reproductions import Row, computed, grid, panels, reproduce

RANDOM = ["3.3090", "8.7893", "4.4276", "5.3224", "1.4922"]
OPTIMAL = ["21.9775", "24.4194", "21.9775", "19.4194", "17.4775"]


def run(figure: Figure) -> Iterator[Row]:
    policies = [
        # With ε=1 every policy is the random one.
        ("random policy", tdlab.solve("gridworld", epsilon=1), RANDOM),
        ("optimal policy", tdlab.solve("gridworld"), OPTIMAL),
    ]
    for axes, (label, solution, top_row) in zip(panels(figure, 2), policies, strict=True):
        grid(axes, solution.values.reshape(5, 5), f"values of the {label}")
        for column, reference in enumerate(top_row):
            yield Row(f"{label}, column {column}", solution.values[column], computed(reference))


if __name__ == "__main__":
    print(reproduce(run, plot="gridworld.png"))
