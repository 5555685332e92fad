"""How far from the start the goal is, or any end."""

import numpy as np

from tdlab.base.arrays import Array
from tdlab.dp.process import span
from tdlab.jit.compiler import compiled
from tdlab.jit.part import shared
from tdlab.mdp.grid import Cell
from tdlab.mdp.model import Model


def has_goal(model: Model) -> bool:
    """Whether there is one, within reach or not."""
    return bool(model.outcomes["goal"].any() or (model.grid is not None and Cell.GOAL in model.grid.cells))


def steps_to_goal(model: Model) -> int | None:
    """The fewest steps in which an episode can reach a goal, with luck. None if none can."""
    return _fewest_steps(model, to_goal=True)


def steps_to_end(model: Model) -> int | None:
    """The same for terminating in any way."""
    return _fewest_steps(model, to_goal=False)


def _fewest_steps(model: Model, to_goal: bool) -> int | None:
    arrays = map(shared, (model.first, model.outcomes, model.legal, np.flatnonzero(model.start)))
    return _breadth_first(to_goal, *arrays) or None


@compiled
def _breadth_first(to_goal: bool, first: Array, outcomes: Array, legal: Array, origins: Array) -> int:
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
                    if outcome.goal if to_goal else outcome.terminated:
                        return steps
                    if not outcome.terminated and not queued[outcome.next_state]:
                        queued[outcome.next_state], queue[found] = True, outcome.next_state
                        found += 1
    return 0
