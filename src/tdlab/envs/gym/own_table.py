"""The model in an env's or a wrapper's own table `P`. `table_check` tests whether the env follows it."""

import itertools
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tdlab.base import memory
from tdlab.envs.gym import toy_text
from tdlab.envs.task import Task, layers
from tdlab.mdp.from_table import FORM
from tdlab.mdp.model import Model, from_rows
from tdlab.mdp.rows import ROW
from tdlab.spaces.discrete import Discrete, Space
from tdlab.spaces.labels import frozen


def holder(env: Any) -> Any:
    """The outermost layer that has a table, or None."""
    return next((layer for layer in layers(env) if hasattr(layer, "P")), None)


def wrapper_over_table(env: Any) -> str | None:
    """The name of a wrapper outside the table's holder that may change the transitions, or None."""
    outer = itertools.takewhile(lambda layer: not hasattr(layer, "P"), layers(env))
    return next((type(layer).__name__ for layer in outer if type(layer) not in toy_text.TRANSPARENT), None)


def model_of(table: Any, task: Task) -> Model:
    """The model, numbered as the task is and with no start yet. A state missing from P is terminal."""
    states, actions = task.states, task.actions
    memory.require("this model", 16 * states.count * actions.count, "use fewer states")
    rows = np.array(list(_rows(table, states, actions)), ROW)
    if not len(rows):
        raise ValueError(f"P has no outcomes; P[state][action] must list {FORM}")

    def where(row: int) -> str:
        return f"P[{states.label(int(rows['state'][row]))!r}][{actions.label(int(rows['action'][row]))!r}]"

    labels: dict[str, Any] = {"state_labels": _labels(states), "action_labels": _labels(actions)}
    return from_rows(
        rows, np.zeros(states.count), actions.count, where, max_steps=task.max_steps, name=task.name, **labels
    )


def declared_start(env: Any, states: int) -> tuple[str, Any] | None:
    """The name and value of the start distribution that the env holds, under either of its usual names."""
    for layer in layers(env):
        for name in ("initial_state_distrib", "isd"):
            probabilities = np.asarray(getattr(layer, name, ()))
            fits = probabilities.shape == (states,) and probabilities.dtype.kind in "biuf"
            if fits and probabilities.min() >= 0 and abs(probabilities.sum() - 1) < 1e-6:
                return name, probabilities.astype(float) / probabilities.sum(dtype=float)
    return None


def _labels(space: Space) -> tuple[Any, ...] | None:
    return None if space == Discrete(space.count) else tuple(map(frozen, space.listed()))


def _rows(table: Any, states: Space, actions: Space) -> Iterator[tuple[Any, ...]]:
    for state, choices in _entries("P", table):
        for action, outcomes in _entries(f"P[{state!r}]", choices):
            place = f"P[{state!r}][{action!r}]"
            for _, outcome in _entries(place, outcomes):
                try:
                    probability, next_state, reward, terminated = _parts(outcome)
                    pair = states.index(state), actions.index(action)
                    yield *pair, probability, states.index(next_state), reward, terminated
                except ValueError as error:
                    raise ValueError(f"{place}: {error}") from None


def _entries(place: str, given: Any) -> Any:
    if not isinstance(given, Mapping | list | tuple | np.ndarray):
        raise ValueError(f"{place} is {given!r:.60}; P[state][action] must list {FORM}")
    return given.items() if isinstance(given, Mapping) else enumerate(given)


def _parts(outcome: Any) -> tuple[Any, Any, Any, bool]:
    parts = [*outcome, False][:4] if isinstance(outcome, tuple | list | np.ndarray) else []
    if len(parts) < 4 or not all(isinstance(number, numbers.Real) for number in (parts[0], parts[2])):
        raise ValueError(f"{outcome!r:.60} is not {FORM}")
    return parts[0], parts[1], parts[2], bool(parts[3])
