"""Value iteration and policy iteration, beside the same two methods of QuantEcon."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tdlab
from benchmarks import shapes
from benchmarks.scores import Section
from benchmarks.timing import baseline, seconds

TOLERANCE = 1e-6 * (1 - 0.99) / (2 * 0.99)
"""The change at which QuantEcon's value iteration stops."""
METHODS = {"value-iteration": ("vi", {"tolerance": TOLERANCE}), "policy-iteration": ("pi", {})}


def _grid(side):
    """A slippery grid. Its rewards vary a little, since QuantEcon's policy iteration cycles among ties."""
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    model = tdlab.Maze(rows, slip=0.1, goal_reward=-1).model
    outcomes = model.outcomes.reshape(-1, 4, 3)
    outcomes = np.concatenate([outcomes, outcomes[-1:]])  # for the goal, which no episode goes on from
    return {
        "probability": np.broadcast_to([0.8, 0.1, 0.1], outcomes.shape),
        "reward": outcomes["reward"] + np.random.default_rng(0).normal(0, 0.01, outcomes.shape),
        **{name: outcomes[name] for name in ("next_state", "terminated")},
        **{"starts": [0], "limit": 1000},
    }


MODELS = {
    "a grid of 4,900 states": partial(_grid, 70),
    "1,000 random states": partial(shapes.random_model, 1000, 10, 5),
    "300 outcomes an action": partial(shapes.random_model, 300, 10, 300),
}


def _compare(section, name, model, source, method):
    theirs = baseline("quantecon_mpi", source, METHODS[method][0])
    solve = partial(tdlab.solve, model, method=method, **METHODS[method][1])
    if abs((value := solve().start_value) - theirs["start_value"]) > 1e-4:
        raise AssertionError(f"{name}: the start is worth {value}, and {theirs['start_value']} to QuantEcon")
    section.times(f"{method}, {name}", theirs["wall_s"], seconds(solve, 2))


def textbook_dp():
    section = Section("QuantEcon, beside the same method of solve", at_least=2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        for name, make in MODELS.items():
            np.savez(path, **(arrays := make()))
            for method in METHODS:
                _compare(section, name, shapes.as_model(arrays), path, method)
    section.overall()
