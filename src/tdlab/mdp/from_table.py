"""Reading a model from Gymnasium's table `P[state][action]`."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.mdp.rows import ROW, Fields
from tdlab.mdp.start_and_end import complete
from tdlab.readers.categories import Labelled, in_order, plain_value

FORM = "(probability, next_state, reward, terminated)"


def from_table(table: Any, **settings: Any) -> Fields:
    choices = {state: _entries(f"P[{state!r}]", own) for state, own in _entries("P", table).items()}
    listed = [
        (state, action, *_outcome(place, outcome))
        for state, own in choices.items()
        for action, outcomes in own.items()
        for place in [f"P[{state!r}][{action!r}]"]
        for outcome in _entries(place, outcomes).values()
    ]
    states = _numbered([*choices, *(row[3] for row in listed if row[5])])
    actions = _numbered([action for own in choices.values() for action in own])

    def where(row: int) -> str:
        return f"P[{listed[row][0]!r}][{listed[row][1]!r}]"

    if not listed:
        raise ValueError(f"P has no outcomes; P[state][action] must list {FORM}")
    for row, (_, _, _, next_state, _, _) in enumerate(listed):
        if next_state not in states:
            raise ValueError(
                f"{where(row)}: the next state {next_state!r} is not in P; if it is terminal, add it with "
                "no actions"
            )
    rows = np.array([(states[s], actions[a], p, states[s2], r, end) for s, a, p, s2, r, end in listed], ROW)
    return complete(rows, list(states), list(actions), where, **settings)


def _entries(place: str, given: Any) -> dict[Any, Any]:
    if isinstance(given, Mapping):
        return {plain_value(key): value for key, value in given.items()}
    if isinstance(given, list | tuple | np.ndarray):
        return dict(enumerate(given))
    raise TypeError(f"{place} must be a dict or a list, not {given!r:.60}; P[state][action] lists {FORM}")


def _outcome(place: str, outcome: Any) -> tuple[Any, Any, Any, bool]:
    if not isinstance(outcome, Sequence | np.ndarray) or len(outcome) not in (3, 4):
        raise ValueError(f"{place} must be a list of {FORM}, but holds {outcome!r:.60}")
    probability, next_state, reward, terminated = [*list(outcome), False][:4]
    if not (isinstance(probability, numbers.Real) and isinstance(reward, numbers.Real)):
        raise TypeError(f"{place}: the probability and the reward must be numbers in {outcome!r:.60}")
    return probability, plain_value(next_state), reward, checks.flag(f"{place}: terminated", terminated)


def _numbered(labels: list[Any]) -> dict[Any, int]:
    (ordered,) = in_order(Labelled(np.empty(0, np.int64), labels))
    return {label: number for number, label in enumerate(ordered.labels + [None] * (None in labels))}
