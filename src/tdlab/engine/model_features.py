"""Features for prediction on a model. Its states keep their numbers, so the loop stays compiled."""

import inspect
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.envs.task import Task
from tdlab.jit.part import shared
from tdlab.kernel.values.prediction import StateVectors
from tdlab.spaces.box import Box


def takes(function: Any, arguments: int) -> bool:
    """Whether a function can be called with so many arguments."""
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # it has no signature
        return True
    return True


def points(task: Task, box: Box | None, runs: int) -> StateVectors:
    """Each state's coordinates in the box. A function of the user's has no box, and needs none."""
    vectors = np.zeros((task.states.count, 1 if box is None else len(box.low)))
    if box is not None:
        for label, vector in zip(task.states.listed(), vectors, strict=True):
            box.write(label, vector)
    return StateVectors(shared(vectors), np.zeros((runs, 1), np.int64))


def tabulated(task: Task, function: Any, of_states: bool) -> Array:
    """States × actions × features, with one action if `of_states`. Terminal states have zeros."""
    states = _live_states(task)
    table = np.zeros((task.states.count, *_of_state(task, function, of_states, states[0]).shape))
    for state in states:
        x = _of_state(task, function, of_states, state)
        if x.shape != table.shape[1:]:
            raise _not_a_vector(task, state)
        table[state] = x
    return shared(table)


def count(task: Task, function: Any, of_states: bool) -> int:
    """The number of weights."""
    return int(_of_state(task, function, of_states, _live_states(task)[0]).shape[1])


def _live_states(task: Task) -> list[int]:
    model = task.model_at()
    assert model is not None
    return list(np.flatnonzero(~model.terminal).tolist())


def _of_state(task: Task, function: Any, of_states: bool, state: int) -> Array:
    """Actions × features. With a function of the state alone, each action has weights of its own."""
    label, is_of_pairs = task.states.label(state), not of_states and takes(function, 2)
    rows = [function(label, action) for action in task.actions.listed()] if is_of_pairs else [function(label)]
    try:
        x = np.array(rows, float)
    except (TypeError, ValueError):
        raise _not_a_vector(task, state) from None
    if x.ndim != 2 or not x.size or not np.isfinite(x).all():
        raise _not_a_vector(task, state)
    return x if is_of_pairs or of_states else np.kron(np.eye(task.actions.count), x)


def _not_a_vector(task: Task, state: int) -> ValueError:
    return ValueError(
        "features must give a list of finite numbers, equally long each time; "
        f"in state {task.states.label(state)!r} they do not"
    )
