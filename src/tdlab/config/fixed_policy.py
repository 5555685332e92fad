"""Converting a user's policy (a function, dict, Series, DataFrame or array) to a table or a function."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.config import policy_tables
from tdlab.config.settings import Settings
from tdlab.envs.task import Task
from tdlab.mdp.model import Model
from tdlab.spaces import by_label
from tdlab.spaces.labels import Labels, frozen


def standard(task: Task, policy: Any) -> Any:
    """The policy as a function, a dict, `ActionNumbers` or rows of probabilities, usable without a model."""
    if isinstance(settings := getattr(policy, "settings", None), Settings) and settings.predicts:
        policy = _target_of(policy)
    if by_label.is_pandas(policy):
        policy = policy_tables.of_pandas(task, policy)
    elif type(policy) is dict and type(task.states) is Labels:
        policy = _by_own_labels(task.states, policy) | policy
    if not isinstance(policy, Mapping) and not callable(getattr(policy, "predict", policy)):
        return policy_tables.of_array(task, policy)
    model = task.model_at()
    if model is None or not (paying := np.flatnonzero(model.final & ~model.terminal).tolist()):
        return policy
    skipped = frozenset(frozen(task.states.label(state)) for state in paying)
    return functools.partial(_except_in, skipped, task.actions.label(0), _callable(policy))


def _target_of(agent: Any) -> Any:
    """The policy whose values an agent learns. Its `predict` gives only that policy's likeliest action."""
    target = agent.settings.target_policy
    if not isinstance(target, str):
        return target if isinstance(target, np.ndarray) and (target.max(axis=1) < 1).any() else agent
    if (model := agent.task.model_at()) is not None:
        return model.legal / model.legal.sum(axis=1, keepdims=True)
    actions, generator = agent.actions, np.random.default_rng(0)

    def at_random(observation: Any) -> Any:
        return actions[generator.choice(np.flatnonzero(agent.action_values(observation) > -np.inf))]

    return at_random


def _by_own_labels(states: Labels, policy: dict[Any, Any]) -> dict[Any, Any]:
    """The entries under the labels that the states have: the key "3" may stand for the state 3."""
    entries = zip(by_label.find(policy, states).tolist(), policy.values(), strict=True)
    return {frozen(states.label(state)): action for state, action in entries if state >= 0}


def _except_in(skipped: frozenset[Any], action: Any, function: Callable[[Any], Any], observation: Any) -> Any:
    """Any action collects a terminal state's reward, so the policy is not asked there."""
    return action if frozen(observation) in skipped else function(observation)


def _callable(policy: Any) -> Any:
    return (
        functools.partial(_look_up, policy)
        if isinstance(policy, Mapping)
        else getattr(policy, "predict", policy)
    )


def as_function(task: Task, policy: Any) -> Callable[[Any], Any]:
    """From an observation to an action, both as the env has them."""
    policy = standard(task, policy)
    if not isinstance(policy, np.ndarray):
        function = _callable(policy)
        return lambda observation: task.actions.label(_ask(task, function, observation))
    table, generator = np.asarray(policy), np.random.default_rng(0)

    def follow(observation: Any) -> Any:
        row = table[task.states.index(observation)]
        return task.actions.label(int(generator.choice(len(row), p=row) if row.ndim else row))

    return follow


def as_table(task: Task, model: Model, policy: Any) -> Array | None:
    """An action, or a row of probabilities, for each state. None for a stochastic function."""
    policy = standard(task, policy)
    if not isinstance(policy, np.ndarray):
        return _tabulate(task, model, as_function(task, policy))
    table = np.array(policy)
    taken = table > 0 if table.ndim == 2 else table[:, None] == np.arange(model.actions)
    if len(illegal := np.argwhere(taken & ~model.legal)):
        raise _missing(task, *illegal[0])
    return table


def _ask(task: Task, function: Callable[[Any], Any], observation: Any) -> int:
    action = function(observation)
    try:
        return task.actions.index(action)
    except ValueError as error:
        if (number := int(by_label.find([action], task.actions)[0])) >= 0:
            return number
        raise ValueError(f"the policy's action in state {observation!r}: {error}") from None


def _look_up(policy: Mapping[Any, Any], observation: Any) -> Any:
    """A key may be the state as text, as JSON has it."""
    try:
        return policy[observation]
    except (KeyError, TypeError):  # an array or a dict cannot be a key as it is
        for key in (frozen(observation), str(observation)):
            if key in policy:
                return policy[key]
    raise ValueError(f"the policy reaches state {observation!r}, and has no action for it")


def _tabulate(task: Task, model: Model, function: Callable[[Any], Any]) -> Array | None:
    """A function's action in each state that it reaches. None if its answers change when asked again.

    The search is written out because each state's edges are known only after the function has been called.
    """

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
