"""The exact solver beside QuantEcon."""

from functools import partial

import tdlab
from benchmarks import shapes
from benchmarks.scores import Section
from benchmarks.timing import baseline, seconds


def _beside_quantecon(section, name, model, source):
    theirs, value = baseline("quantecon_mpi", source), tdlab.solve(model).start_value
    if abs(value - theirs["start_value"]) > 1e-4:
        raise AssertionError(f"{name}: the start is worth {value}, and {theirs['start_value']} to QuantEcon")
    section.times(name, theirs["wall_s"], seconds(partial(tdlab.solve, model), 2))


def solve(side=316):
    section = Section("QuantEcon, beside solve", at_least=2)
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    model = tdlab.Maze(rows, slip=0.1, goal_reward=-1, gamma=0.99).model
    _beside_quantecon(section, f"a slippery grid of {side**2:,} states", model, side)
    for name, model, path in shapes.each():
        _beside_quantecon(section, name, model, path)
