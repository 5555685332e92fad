"""Initial action values that a user brings as a DataFrame, or as a dict by action."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.envs.task import Task
from tdlab.spaces import by_label


def initial_q(task: Task, given: Any) -> Any:
    """Convert a DataFrame to a states × actions array, and a dict to one row. Other values are unchanged.

    The frame may leave out what is never used: terminal states, and actions that cannot be taken.
    """
    if isinstance(given, Mapping):
        return _by_action(task, given)
    if not by_label.is_pandas(given):
        return given
    if task.grows:
        raise ValueError(
            f"initial_q must be one number, or one for each action: the states of {task.name} are not known "
            "in advance"
        )
    table = task.states.fill_aliases(by_label.per_pair("initial_q", given, task.states, task.actions))
    empty, model = np.isnan(table), task.model_at()
    missing = empty if model is None else empty & model.legal & ~model.final[:, None]
    by_label.require("initial_q", "state", missing.any(axis=1) & empty.all(axis=1), task.states)
    by_label.require("initial_q", "action", missing.any(axis=0) & empty.all(axis=0), task.actions)
    if missing.any():
        state, action = np.argwhere(missing)[0].tolist()
        raise ValueError(
            f"initial_q has no value for action {task.actions.label(action)!r} "
            f"in state {task.states.label(state)!r}"
        )
    return np.where(empty, 0.0, table)


def _by_action(task: Task, given: Mapping[Any, Any]) -> Any:
    row = np.full(task.actions.count, np.nan)
    numbers = by_label.numbers_of("initial_q", "action", list(given), task.actions)
    row[numbers] = [checks.number(f"initial_q for {action!r}", value) for action, value in given.items()]
    by_label.require("initial_q", "action", np.isnan(row), task.actions)
    return row[None]
