"""The last stage of reading any user's model: its start distribution, terminal states and settings."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.mdp import terminal_rewards
from tdlab.mdp.rows import TOLERANCE, Fields, check, model_arrays
from tdlab.readers.categories import are_flags, find, several
from tdlab.spaces import by_label
from tdlab.spaces.labels import Labels


def complete(
    rows: NDArray[Any],
    states: Sequence[Any],
    actions: Sequence[Any],
    where: Callable[[int], str],
    *,
    start: Any,
    terminal: Any,
    gamma: float | None,
    max_steps: int | None,
    name: str = "model",
    own_rewards: Callable[[NDArray[np.bool_]], NDArray[np.float64]] | None = None,
) -> Fields:
    """All the fields of a model. `rows` is an array of `ROW`, whose numbers index `states` and `actions`.

    `own_rewards(terminal)` gives the rewards of the terminal states, where the rows do not hold them.
    """
    check(rows, len(states), where)
    ended = terminal_states(rows, states, terminal)
    own = own_rewards(ended) if own_rewards else terminal_rewards.of_rows(rows, ended, len(actions))
    paying = terminal_rewards.paying(rows, ended, own)
    if paying.any():
        kept = np.flatnonzero(~paying[rows["state"]])
        last_steps = terminal_rewards.last_steps(np.flatnonzero(paying), own[paying], len(actions))
        rows, where = np.concatenate([rows[kept], last_steps]), _among(kept, where)
    fields = model_arrays(rows, len(states), len(actions), where, ended & ~paying)
    fields.update(
        gamma=None if gamma is None else checks.number("gamma", gamma, 0, 1),
        max_steps=None if max_steps is None else checks.whole("max_steps", max_steps, 1, checks.LONGEST),
        name=name,
        state_labels=_unless_plain(states),
        action_labels=_unless_plain(actions),
    )
    if ended.all():
        raise ValueError(f"{name}: every state is terminal, so there is nothing to decide")
    probabilities = np.asarray(~ended, float) if start is None else _start_distribution(start, states)
    if (wrong := np.flatnonzero(ended & (probabilities > 0))).size:
        raise ValueError(f"start includes state {states[wrong[0]]!r}, which is terminal; start elsewhere")
    return fields | {"start": probabilities / probabilities.sum()}


def terminal_states(rows: NDArray[Any], states: Sequence[Any], terminal: Any) -> NDArray[np.bool_]:
    """For each state, whether it is absorbing or the user's `terminal` names it."""
    return _absorbing(rows, len(states)) | _named_terminal(terminal, states)


def _among(kept: NDArray[np.int64], where: Callable[[int], str]) -> Callable[[int], str]:
    return lambda row: where(int(kept[row]))


def _unless_plain(labels: Sequence[Any]) -> tuple[Any, ...] | None:
    """The labels, or None if they are just 0, 1, 2, ..."""
    return None if all(type(label) is int and label == n for n, label in enumerate(labels)) else tuple(labels)


def _absorbing(rows: NDArray[Any], states: int) -> NDArray[np.bool_]:
    """The states that have no actions, or whose actions all stay in place with no reward."""
    matters = (rows["probability"] > 0) & ((rows["next_state"] != rows["state"]) | (rows["reward"] != 0))
    return np.asarray(np.bincount(rows["state"][matters], minlength=states) == 0)


def _named_terminal(terminal: Any, states: Sequence[Any]) -> NDArray[np.bool_]:
    if by_label.is_pandas(terminal) and terminal.ndim == 1 and are_flags(terminal.tolist()):
        return np.asarray(by_label.per_label("terminal", "state", terminal, Labels(states)) > 0)
    listed = several(terminal)
    if are_flags(listed):
        if len(listed) != len(states):
            raise ValueError(f"terminal has {len(listed)} flags for {len(states)} states")
        return np.array(listed)
    numbers = find("terminal", listed, states)
    if len(set(numbers)) < len(numbers):
        raise ValueError("terminal names a state twice; list states, or give True or False for each state")
    return np.isin(np.arange(len(states)), numbers)


def _start_distribution(start: Any, states: Sequence[Any]) -> NDArray[np.float64]:
    if by_label.is_pandas(start) and start.ndim == 1:
        numbers = by_label.numbers_of("start", "state", start.index.tolist(), Labels(states)).tolist()
        start = dict(zip([states[number] for number in numbers], start.tolist(), strict=True))
    is_label = isinstance(start, tuple) and any(isinstance(state, tuple) for state in states)
    if isinstance(start, Set):
        start = {state: 1 / len(start) for state in start}
    elif not isinstance(start, Mapping) and (is_label or np.ndim(start) == 0):
        start = {start.item() if isinstance(start, np.ndarray) else start: 1}
    if isinstance(start, Mapping):
        numbers, given = find("start", start, states), list(start.values())
    else:
        numbers, given = list(range(len(states))), list(start)
    probabilities = [checks.number("a probability in start", entry) for entry in given]
    if (
        len(probabilities) != len(numbers)
        or min(probabilities, default=0) < 0
        or abs(sum(probabilities) - 1) > TOLERANCE
    ):
        raise ValueError(
            "start must be a state, a set of states, a dict from states to probabilities, or a probability "
            f"for each of the {len(states):,} states; probabilities must sum to 1. It is {start!r:.60}"
        )
    return np.asarray(np.bincount(numbers, probabilities, len(states)), float)
