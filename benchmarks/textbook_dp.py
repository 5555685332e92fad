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
RANDOM = {"1,000 random states": (1000, 10, 5), "300 outcomes an action": (300, 10, 300)}


def _compare(section, name, model, source, method):
    theirs = baseline("quantecon_mpi", source, METHODS[method][0])
    solve = partial(tdlab.solve, model, method=method, **METHODS[method][1])
    if abs((value := solve().start_value) - theirs["start_value"]) > 1e-4:
        raise AssertionError(f"{name}: the start is worth {value}, and {theirs['start_value']} to QuantEcon")
    section.times(f"{method}, {name}", theirs["wall_s"], seconds(solve, 2))


def textbook_dp(sides=(150, 50)):
    section = Section("QuantEcon, beside the same method of solve", at_least=2)
    for method, side in zip(METHODS, sides, strict=True):
        rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
        model = tdlab.Maze(rows, slip=0.1, goal_reward=-1, gamma=0.99).model
        _compare(section, f"a grid of {side**2:,} states", model, side, method)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        for name, shape in RANDOM.items():
            np.savez(path, **(arrays := shapes.random_model(*shape)))
            for method in METHODS:
                _compare(section, name, shapes.as_model(arrays), path, method)
