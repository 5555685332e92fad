"""Which states of a model can be reached, and in how few steps, by breadth-first search.

The search follows every outcome with a positive probability. It is compiled rather than SciPy's because
learning asks it before its first step, and importing SciPy would slow every start.
"""

import numpy as np

from tdlab.base.arrays import Array
from tdlab.dp.process import span
from tdlab.jit.compiler import compiled
from tdlab.jit.part import shared
from tdlab.mdp.grid import Cell
from tdlab.mdp.model import Model

NOTHING, GOAL, END = range(3)
"""The kind of outcome at which a search stops."""


def has_goal(model: Model) -> bool:
    """Whether the model has a goal, reachable or not."""
    return bool(model.outcomes["goal"].any() or (model.grid is not None and Cell.GOAL in model.grid.cells))


def steps_to_goal(model: Model) -> int | None:
    """The fewest steps in which an episode can reach a goal. None if no episode can."""
    return _search(model, np.flatnonzero(model.start), model.legal, GOAL)[1] or None


def steps_to_end(model: Model) -> int | None:
    """The fewest steps in which an episode can terminate. None if no episode can."""
    return _search(model, np.flatnonzero(model.start), model.legal, END)[1] or None


def reachable(model: Model, origins: Array, allowed: Array) -> Array:
    """The states that `allowed` pairs (states × actions) can reach from distinct `origins`, nearest first."""
    return _search(model, origins, allowed, NOTHING)[0]


def _search(model: Model, origins: Array, allowed: Array, until: int) -> tuple[Array, int]:
    return _breadth_first(until, *map(shared, (model.first, model.outcomes, allowed, origins)))


@compiled
def _breadth_first(
    until: int, first: Array, outcomes: Array, legal: Array, origins: Array
) -> tuple[Array, int]:
    """The states found, and the steps to the first outcome that `until` names, or 0 if there is none."""
    states, actions = legal.shape
    queued, queue = np.zeros(states, np.bool_), np.empty(states, np.int64)
    for place in range(len(origins)):
        queued[origins[place]], queue[place] = True, origins[place]
    steps, done, found = 0, 0, len(origins)
    while done < found:
        steps, layer, done = steps + 1, range(done, found), found
        for place in layer:
            for action in range(actions):
                if not legal[queue[place], action]:
                    continue
                for k in span(first, queue[place] * actions + action):
                    outcome = outcomes[k]
                    if (until == GOAL and outcome.goal) or (until == END and outcome.terminated):
                        return queue[:found], steps
                    if not outcome.terminated and not queued[outcome.next_state]:
                        queued[outcome.next_state], queue[found] = True, outcome.next_state
                        found += 1
    return queue[:found], 0
