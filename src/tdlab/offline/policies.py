"""A user's policy as probabilities over a log's states and actions.

Unlike an env, a log may lack some of the policy's states and actions, so those are no error.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tdlab.base.labels import frozen
from tdlab.dp.process import Flags, Floats
from tdlab.offline.dataset import Dataset
from tdlab.spaces import by_label
from tdlab.spaces.action_numbers import ActionNumbers
from tdlab.spaces.labels import Labels

SAMPLES = 1000
"""How often a function that gives varying answers is asked about each state."""

Choices = dict[int, Mapping[Any, float]]
"""For the number of each state, the probability of each action's label."""


def as_table(log: Dataset, supported: Flags, policy: Any) -> tuple[Floats, list[str]]:
    """States × actions, and notes. A row lacks the probability of the actions that the log never takes."""
    wanted = np.flatnonzero(supported.any(axis=1)).tolist()
    if callable(function := getattr(policy, "predict", policy)):
        choices = _of_function(log, wanted, function, hasattr(policy, "summary"))
    else:
        states = Labels(log.states)
        given = ((states.match(state), shares) for state, shares in _entries(log, policy))
        choices = {state: shares for state, shares in given if state is not None}
    table, actions, unknown = np.zeros(log.shape), Labels(log.actions), {}
    for state in wanted:
        for label, share in choices.get(state, {}).items():
            if (action := actions.match(label)) is not None:
                table[state, action] += share
            elif share:
                unknown[label] = state
    lacking = [log.states[state] for state in wanted if state not in choices]
    if len(lacking) == len(wanted):
        raise ValueError(f"the policy has an action for none of the log's states: {by_label.named(lacking)}")
    notes = [f"The policy has no action for these states: {by_label.named(lacking)}."] if lacking else []
    if unknown:
        notes.append(
            f"The policy takes {by_label.named(list(unknown))}, and the log has only the actions "
            f"{by_label.named(log.actions)}."
        )
    return table, notes


def _of_function(log: Dataset, wanted: list[int], function: Callable[[Any], Any], is_fitted: bool) -> Choices:
    """A fitted agent has no action for a state that its own log did not support."""

    def ask(state: int, times: int) -> Counter[Any]:
        try:
            return Counter(frozen(function(log.states[state])) for _ in range(times))
        except ValueError:
            if not is_fitted:
                raise
            return Counter()

    answers = {state: ask(state, 2 + SAMPLES // len(wanted)) for state in wanted}
    if any(len(counted) > 1 for counted in answers.values()):
        answers = {state: ask(state, SAMPLES) for state in wanted}
    return {
        state: {action: count / counted.total() for action, count in counted.items()}
        for state, counted in answers.items()
        if counted
    }


def _entries(log: Dataset, policy: Any) -> list[tuple[Any, Mapping[Any, float]]]:
    """Each state's label with its probabilities, from a dict, a pandas object or an array."""
    if by_label.is_pandas(policy):
        if policy.ndim == 1 and policy.index.nlevels > 1 and policy.index.names[-1] == "action":
            policy = policy.unstack(fill_value=0)
        if policy.ndim == 2 and "state" in policy:
            policy = policy.set_index("state")
        if policy.ndim == 2 and ("action" in policy or policy.shape[1] == 1):
            policy = policy["action"] if "action" in policy else policy.iloc[:, 0]
        if policy.ndim == 2:
            return _rows(policy.index.tolist(), policy.columns.tolist(), policy.fillna(0).to_numpy(float))
        policy = policy.dropna().to_dict()
    if isinstance(policy, Mapping):
        return [(state, {frozen(action): 1.0}) for state, action in policy.items()]
    if isinstance(policy, str) or not hasattr(policy, "__len__"):
        raise TypeError(f"a policy is an agent, a function, a dict, a Series or an array, not {policy!r}")
    states = _positions("states", log.states, len(policy))
    if np.ndim(policy[0]) and not isinstance(policy[0], tuple):
        return _rows(states, _positions("actions", log.actions, len(policy[0])), np.asarray(policy, float))
    labels = policy.tolist() if isinstance(policy, np.ndarray) else policy
    if isinstance(policy, ActionNumbers) and log.actions != list(range(len(log.actions))):
        if _are_numbers(log.actions) or max(labels) >= len(log.actions):
            raise ValueError(
                "the policy holds columns of q, which the log may number differently; pass its agent"
            )
        labels = [log.actions[column] for column in labels]
    return [(state, {frozen(action): 1.0}) for state, action in zip(states, labels, strict=True)]


def _are_numbers(labels: list[Any]) -> bool:
    return all(isinstance(label, int) and label >= 0 for label in labels)


def _positions(kind: str, labels: list[Any], length: int) -> list[Any]:
    """What an array's positions stand for: the env's own numbers if the log has those, or else its labels."""
    if _are_numbers(labels) and max(labels) < length:
        return list(range(length))
    if length != len(labels):
        raise ValueError(
            f"the policy has {length:,} {kind}, and the log {len(labels):,}; give a dict by label"
        )
    return labels


def _rows(states: list[Any], actions: list[Any], table: Floats) -> list[tuple[Any, Mapping[Any, float]]]:
    if (wrong := ~((abs(table.sum(axis=1) - 1) < 1e-6) & (table >= 0).all(axis=1))).any():
        raise ValueError(
            f"row {states[wrong.argmax()]!r} of the policy is not probabilities; for action values pass "
            "q.argmax(axis=1), or q.idxmax(axis=1) of a DataFrame"
        )
    rows = (table / table.sum(axis=1, keepdims=True)).tolist()
    return [(state, dict(zip(actions, row, strict=True))) for state, row in zip(states, rows, strict=True)]
