"""Reading a model's arrays from pandas objects, whose labels decide the order of states and actions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.base import memory
from tdlab.readers.categories import Labelled, in_order, plain_value
from tdlab.spaces import by_label
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import Labels


class PairRows(NamedTuple):
    """Rows of numbers, each for one state and action, with a column for each next state."""

    states: list[Any]
    actions: list[Any]
    frame: Any


def pair_rows(given: Any) -> list[PairRows] | None:
    """The rows of a frame indexed by (state, action), or of a states × states frame per action. Else None."""
    if by_label.is_pandas(given):
        if given.ndim == 1:
            return None
        if given.index.nlevels > 1 and given.index.nlevels > given.columns.nlevels:
            level = "action" if "action" in given.index.names else -1
            actions = given.index.get_level_values(level).tolist()
            return [PairRows(given.index.droplevel(level).tolist(), actions, given)]
        given = [given] if len(given) == len(given.columns) else []
    frames = dict(enumerate(given)) if isinstance(given, list | tuple) else given
    if not isinstance(frames, Mapping) or not frames:
        return None
    if not all(by_label.is_pandas(frame) and frame.ndim == 2 for frame in frames.values()):
        return None
    return [PairRows(frame.index.tolist(), [action] * len(frame), frame) for action, frame in frames.items()]


def labels_of(parts: list[PairRows]) -> tuple[Labels, Labels]:
    """The states and the actions. A state that is only a column has no actions."""
    states = _sorted([state for part in parts for state in part.states])
    headers = [header for part in parts for header in part.frame.columns.tolist()]
    only_columns = [headers[at] for at in np.flatnonzero(by_label.find(headers, states) < 0)]
    return _sorted(states.labels + only_columns), _sorted([a for part in parts for a in part.actions])


def is_in_order(parts: list[PairRows], states: Labels, actions: Labels) -> bool:
    """Whether the labels come in the model's order, so that an array without labels can go with them."""
    rows = [state for part in parts for state in part.states]
    taken = [action for part in parts for action in part.actions]
    return (list(dict.fromkeys(rows)), list(dict.fromkeys(taken))) == (states.labels, actions.labels)


def _sorted(labels: list[Any]) -> Labels:
    (ordered,) = in_order(Labelled(np.empty(0, np.int64), list(map(plain_value, labels))))
    return Labels(ordered.labels)


def per_transition(what: str, parts: list[PairRows], states: Space, actions: Space) -> NDArray[Any]:
    """States × actions × states; NaN where there is no entry."""
    memory.require(what, 24 * states.count**2 * actions.count, "give Model.read a row for each transition")
    table = np.full((states.count, actions.count, states.count), np.nan)
    for part in parts:
        rows, taken = (
            _repeating(what, "state", part.states, states),
            _repeating(what, "action", part.actions, actions),
        )
        if twice := part.frame.index[part.frame.index.duplicated()].tolist():
            raise ValueError(f"{what} has these rows more than once: {by_label.named(twice)}")
        columns = by_label.numbers_of(what, "state", part.frame.columns.tolist(), states)
        table[rows[:, None], taken[:, None], columns] = by_label.floats(what, part.frame)
    return table


def _repeating(what: str, kind: str, labels: list[Any], known: Space) -> NDArray[np.int64]:
    by_label.numbers_of(what, kind, list(dict.fromkeys(labels)), known)
    return by_label.find(labels, known)


def _is_flat(given: Any, pairs: int) -> bool:
    """Whether it has a row for each state-action pair, under pandas' default index."""
    return len(given) == pairs and given.index.tolist() == list(range(pairs))


def aligned_rewards(rewards: Any, states: Space, actions: Space) -> NDArray[np.float64] | None:
    """Per state, per state and action, or per transition, with NaN for no entry. None if it has no labels."""
    if not by_label.is_pandas(rewards):
        parts = pair_rows(rewards)
        return None if parts is None else per_transition("rewards", parts, states, actions)
    if _is_flat(rewards, states.count * actions.count) and actions.count > 1:
        return None
    first = states.label(0)
    has_pairs = rewards.index.nlevels > (len(first) if isinstance(first, tuple) else 1)
    if rewards.ndim == 2 and rewards.shape[1] == 1 and (has_pairs or actions.count > 1):
        rewards = rewards.iloc[:, 0]
    if rewards.ndim == 1:
        if not has_pairs:
            return by_label.per_label("rewards", "state", rewards, states)
        rewards = rewards.unstack("action" if "action" in rewards.index.names else -1)
    elif has_pairs:
        return per_transition("rewards", pair_rows(rewards) or [], states, actions)
    return by_label.per_pair("rewards", rewards, states, actions)
