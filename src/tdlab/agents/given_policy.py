"""A policy that a user brings: a function, a dict or an array."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tdlab.envs.model import Model
from tdlab.envs.task import Task
from tdlab.kernel.part import Array


def as_function(task: Task, policy: Any) -> Callable[[Any], Any]:
    """From an observation to an action, both as the env has them."""
    if isinstance(policy, Mapping):
        policy = functools.partial(_look_up, policy)
    if callable(function := getattr(policy, "predict", policy)):
        return lambda observation: task.actions.label(_ask(task, function, observation))
    table, generator = _as_array(task, policy), np.random.default_rng(0)

    def follow(observation: Any) -> Any:
        row = table[task.states.index(observation)]
        return task.actions.label(int(generator.choice(len(row), p=row) if row.ndim else row))

    return follow


def as_table(task: Task, model: Model, policy: Any) -> Array | None:
    """An action, or a row of probabilities, for each state. None for a function that is random."""
    if isinstance(policy, Mapping) or callable(getattr(policy, "predict", policy)):
        return _tabulate(task, model, as_function(task, policy))
    table = _as_array(task, policy)
    taken = table > 0 if table.ndim == 2 else table[:, None] == np.arange(model.actions)
    for state, action in np.argwhere(taken & ~model.legal)[:1]:
        raise _missing(task, state, action)
    return table


def _ask(task: Task, function: Callable[[Any], Any], observation: Any) -> int:
    action = function(observation)
    try:
        return task.actions.index(action)
    except ValueError as error:
        for index in range(task.actions.count):
            if str(task.actions.label(index)) == action:  # as a text file has it
                return index
        raise ValueError(f"the policy's action in state {observation!r}: {error}") from None


def _look_up(policy: Mapping[Any, Any], observation: Any) -> Any:
    try:
        return policy[observation]
    except KeyError:
        raise ValueError(f"the policy reaches state {observation!r}, and has no action for it") from None


def _as_array(task: Task, policy: Any) -> Array:
    states, actions = task.states.count, task.actions.count
    table = np.asarray(policy)
    if table.dtype.kind not in "iuf" or table.shape not in [(states,), (states, actions)]:
        raise ValueError(
            f"a policy for {task.name} is a function, a dict, {states:,} actions or "
            f"{states:,} × {actions} probabilities; this is {type(policy).__name__} of shape {table.shape}"
        )
    if table.ndim == 1:
        for state in np.flatnonzero(~np.isin(table, np.arange(actions)))[:1]:
            raise ValueError(
                f"the policy takes action {table[state]} in state {state}; there are 0 to {actions - 1}"
            )
        return table.astype(np.int64)
    sums = table.sum(axis=1, dtype=float)
    for state in np.flatnonzero(~((abs(sums - 1) < 1e-6) & (table >= 0).all(axis=1)))[:1]:
        raise ValueError(
            f"row {state} of the policy is not probabilities; for action values pass q.argmax(axis=1)"
        )
    chances: Array = table / sums[:, None]
    return chances


def _tabulate(task: Task, model: Model, function: Callable[[Any], Any]) -> Array | None:
    """Asks only about the states that the policy reaches, and asks again to see whether it is random."""

    def ask(state: int) -> int:
        return _ask(task, function, task.states.label(state))

    table: Array = model.legal.argmax(axis=1)
    reached = np.flatnonzero(model.start).tolist()
    seen = set(reached)
    for state in reached:
        table[state] = action = ask(state)
        if not model.legal[state, action]:
            raise _missing(task, state, action)
        pair = state * model.actions + action
        outcomes = model.outcomes[model.first[pair] : model.first[pair + 1]]
        new = set(outcomes["next_state"][~outcomes["terminated"]].tolist()) - seen
        seen |= new
        reached += sorted(new)
    again = reached * (1 + 1000 // len(reached))
    return table if all(ask(state) == table[state] for state in again) else None


def _missing(task: Task, state: int, action: int) -> ValueError:
    state_label, action_label = task.states.label(int(state)), task.actions.label(int(action))
    return ValueError(
        f"the policy takes action {action_label!r} in state {state_label!r}, which has no such action"
    )
