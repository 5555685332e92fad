"""How far away the goal is."""

import numpy as np

from tdlab.envs.grid import Cell
from tdlab.envs.model import Model
from tdlab.kernel.compiler import compiled
from tdlab.kernel.part import Array, shared


def has_goal(model: Model) -> bool:
    """Whether there is one, within reach or not."""
    return bool(model.outcomes["goal"].any() or (model.grid is not None and Cell.GOAL in model.grid.cells))


def steps_to_goal(model: Model) -> int | None:
    """The fewest steps in which an episode can reach a goal, with luck. None if none can."""
    arrays = map(shared, (model.first, model.outcomes, model.legal, model.start))
    return _breadth_first(*arrays) or None


@compiled
def _breadth_first(first: Array, outcomes: Array, legal: Array, start: Array) -> int:
    states, actions = legal.shape
    steps, queue, waiting = np.zeros(states, np.int64), np.empty(states, np.int64), 0
    for state in np.flatnonzero(start):
        steps[state], queue[waiting], waiting = 1, state, waiting + 1
    for place in range(states):
        if place == waiting:
            break
        state = queue[place]
        for action in range(actions):
            pair = state * actions + action
            for row in outcomes[first[pair] : first[pair + 1] if legal[state, action] else 0]:
                if row.goal:
                    return int(steps[state])
                if not row.terminated and not steps[row.next_state]:
                    steps[row.next_state], queue[waiting], waiting = (
                        steps[state] + 1,
                        row.next_state,
                        waiting + 1,
                    )
    return 0
