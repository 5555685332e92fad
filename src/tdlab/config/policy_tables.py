"""Reading a policy from an array or a pandas object, whose entries may be labels or column numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.envs.task import Task
from tdlab.readers.categories import plain_value
from tdlab.spaces import by_label
from tdlab.spaces.action_numbers import ActionNumbers
from tdlab.spaces.discrete import Discrete
from tdlab.spaces.labels import frozen


def of_pandas(task: Task, policy: Any) -> dict[Any, Any] | Array:
    """A dict from states to actions or, from a column for each action, rows of probabilities."""
    if policy.ndim == 1:
        if policy.index.nlevels > 1 and policy.index.names[-1] == "action":
            return _probabilities(task, policy)
        return _choices(task, policy, policy)
    columns = [column for column in policy.columns.tolist() if column != "state"]
    if "action" in columns:
        return _choices(task, policy, policy["action"])
    if len(columns) == 1:
        return _choices(task, policy, policy[columns[0]])
    return _probabilities(task, policy)


def _choices(task: Task, policy: Any, actions: Any) -> dict[Any, Any]:
    states = by_label.row_labels(policy, task.states)
    if not task.grows:
        numbers = by_label.numbers_of("the policy", "state", states, task.states)
        states = list(map(task.states.label, numbers.tolist()))
        if len(numbers) == task.states.count and _may_be_columns(task, actions):
            entries = np.array(actions)[np.argsort(numbers)]
            columns = _columns(task, entries, entries)[numbers].tolist()
            return dict(zip(map(frozen, states), map(task.actions.label, columns), strict=True))
    keys = list(map(frozen, states))
    if len(set(keys)) < len(keys):
        last = {key: row for row, key in enumerate(keys)}
        repeated = [key for row, key in enumerate(keys) if last[key] != row]
        raise ValueError(f"the policy has these states more than once: {by_label.named(repeated)}")
    rows = zip(keys, actions.tolist(), actions.notna(), strict=True)
    return {state: action for state, action, is_given in rows if is_given}


def _may_be_columns(task: Task, actions: Any) -> bool:
    """Whether a Series may hold columns of q: it wraps a `policy` array, or some entry is not an action."""
    entries = actions.values
    if not isinstance(entries, np.ndarray) or entries.dtype.kind not in "iu":
        return False
    if isinstance(entries, ActionNumbers):
        return True
    has_default_index = actions.index.tolist() == list(range(len(entries)))
    return has_default_index and bool((by_label.find(np.unique(entries).tolist(), task.actions) < 0).any())


def _probabilities(task: Task, policy: Any) -> Array:
    if task.grows:
        raise ValueError(
            f"the states of {task.name} are not known in advance; give an action per state, or a function"
        )
    table = task.states.fill_aliases(by_label.per_pair("the policy", policy, task.states, task.actions))
    empty = np.isnan(table).all(axis=1)
    by_label.require("the policy", "state", empty & _has_choice(task), task.states)
    table[empty, 0] = 1
    probabilities: Array = np.where(np.isnan(table), 0, table)
    return probabilities


def _has_choice(task: Task) -> Array:
    model = task.model_at()
    return np.ones(task.states.count, bool) if model is None else ~model.final


def of_array(task: Task, policy: Any) -> Array:
    """The policy as `ActionNumbers`, or as rows of probabilities."""
    states, actions = task.states.count, task.actions.count
    table = _numeric(policy)
    if table is not None and table.ndim > 1 and not _lists_labels(task, policy):
        if table.shape == (states, actions):
            return _checked_probabilities(task, table)
        has_entry_per_state = False
    else:
        is_list = isinstance(policy, Sequence) and not isinstance(policy, str)
        has_entry_per_state = (is_list or np.ndim(policy) == 1) and len(policy) == states
    if not has_entry_per_state:
        shape = "" if table is None else f" of shape {table.shape}"
        raise ValueError(
            f"a policy for {task.name} is a function, a dict, a Series, {states:,} actions or "
            f"{states:,} × {actions} probabilities; this is {type(policy).__name__}{shape}"
        )
    return _columns(task, policy, table).view(ActionNumbers)


def _numeric(policy: Any) -> Array | None:
    try:
        table = np.asarray(policy)
    except ValueError:  # its entries differ in length
        return None
    return table if table.dtype.kind in "iuf" else None


def _lists_labels(task: Task, policy: Any) -> bool:
    """Whether its rows are actions, such as (0, 1), and not probabilities."""
    if isinstance(policy, np.ndarray) or not all(isinstance(row, tuple) for row in policy):
        return False
    return bool((by_label.find(policy, task.actions) >= 0).all())


def _columns(task: Task, policy: Any, table: Array | None) -> Array:
    """Each state's column of q. The entries are read both as labels and as columns, and must be
    unambiguous.

    The entries of terminal states are ignored.
    """
    count, matters = task.actions.count, _has_choice(task)
    as_columns = np.full(len(policy), -1)
    if table is not None and table.ndim == 1:
        as_columns = np.where(np.isin(table, np.arange(count)), table, -1).astype(np.int64)
    is_plain = isinstance(task.actions, Discrete) and task.actions.start == 0 and table is not None
    if isinstance(policy, ActionNumbers) or is_plain:
        as_labels = as_columns
    else:
        as_labels = by_label.find(policy.tolist() if isinstance(policy, np.ndarray) else policy, task.actions)
    readings = [reading for reading in (as_labels, as_columns) if (reading[matters] >= 0).all()]
    if not readings:
        state = int(np.flatnonzero(matters & (as_labels < 0))[0])
        raise ValueError(
            f"the policy takes action {plain_value(policy[state])!r} in state {task.states.label(state)!r}; "
            f"there are {f'0 to {count - 1}' if is_plain else by_label.named(task.actions.listed())}"
        )
    if len(readings) == 2 and (as_labels != as_columns)[matters].any():
        raise ValueError(
            f"the policy's numbers could be the actions {by_label.named(task.actions.listed())}, or the "
            f"columns 0 to {count - 1} of q. For actions, give a dict from states to actions; "
            f"for columns, give the policy array itself, or np.eye({count})[policy]"
        )
    columns: Array = np.maximum(readings[0], 0)
    return columns


def _checked_probabilities(task: Task, table: Array) -> Array:
    sums = table.sum(axis=1, dtype=float)
    if (wrong := np.flatnonzero(~((abs(sums - 1) < 1e-6) & (table >= 0).all(axis=1)))).size:
        raise ValueError(
            f"row {task.states.label(int(wrong[0]))!r} of the policy is not probabilities; for action values "
            "pass q.argmax(axis=1), or q.idxmax(axis=1) of a DataFrame"
        )
    probabilities: Array = table / sums[:, None]
    return probabilities
