"""Checking a list of transitions, and sorting it into the sparse arrays of a model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import memory

OUTCOME = np.dtype(
    [("reward", "f8"), ("next_state", "u4"), ("terminated", "?"), ("goal", "?"), ("hazard", "?")], align=True
)
"""One possible result of an action. `goal` marks a successful end; `hazard` marks a trap or a fall."""

ROW = np.dtype(
    [
        ("state", "i8"),
        ("action", "i8"),
        ("probability", "f8"),
        ("next_state", "i8"),
        ("reward", "f8"),
        ("terminated", "?"),
    ]
)

Fields = dict[str, Any]
"""Arguments for `Model`, by name."""

TOLERANCE = 1e-6
"""How far probabilities may sum from 1: enough for single precision. They are then scaled to 1."""


def model_arrays(
    rows: NDArray[Any],
    states: int,
    actions: int,
    where: Callable[[int], str],
    ended: NDArray[np.bool_] | None = None,
) -> Fields:
    """The arrays of a model, from an array of `ROW`. `where(i)` names row i in an error message.

    The states marked in `ended` are terminal: their rows are checked, but not kept.
    """
    memory.require("this model", 16 * states * actions + 100 * len(rows), "use fewer states")
    check(rows, states, where)
    pairs = rows["state"] * actions + rows["action"]
    sums = np.bincount(pairs, rows["probability"], states * actions)[pairs]
    if (wrong := np.flatnonzero(abs(sums - 1) > TOLERANCE)).size:
        raise ValueError(f"{where(wrong[0])}: the probabilities sum to {sums[wrong[0]]:.9g}, not 1")
    kept = np.flatnonzero(rows["probability"] > 0)
    kept = kept if ended is None else kept[~ended[rows["state"][kept]]]
    kept = kept[np.argsort(pairs[kept], kind="stable")]
    counts = np.bincount(pairs[kept], minlength=states * actions)
    terminal = counts.reshape(states, actions).sum(axis=1) == 0
    outcomes = np.zeros(len(kept), OUTCOME)
    outcomes["reward"], outcomes["next_state"] = rows["reward"][kept], rows["next_state"][kept]
    outcomes["terminated"] = rows["terminated"][kept] | terminal[outcomes["next_state"]]
    outcomes["goal"] = _goals(outcomes)
    first = np.concatenate([[0], np.cumsum(counts)])
    probability = rows["probability"][kept] / sums[kept]
    return {"actions": actions, "first": first, "probability": probability, "outcomes": outcomes}


def _goals(outcomes: NDArray[Any]) -> NDArray[np.bool_]:
    """Which outcomes count as reaching a goal, judged by the rewards. None do if the rewards are unclear.

    If a step that does not terminate can earn a positive reward, the aim may be to keep going, so there is
    no goal. Otherwise the goals are the terminating outcomes with a positive reward. If there are none and
    every step has a cost, the goal is the cheapest way to terminate, unless that costs more than a step.
    """
    ends, reward, next_state = outcomes["terminated"], outcomes["reward"], outcomes["next_state"]
    steps, none = reward[~ends], np.zeros(len(outcomes), bool)
    if not ends.any() or not steps.size or steps.max() > 0:
        return none
    best = reward[ends].max()
    if best > 0:
        return np.asarray(ends & (reward > 0))
    if steps.max() == 0 or best < steps.max():
        return none
    return np.asarray(
        ends & np.isin(next_state, next_state[ends & (reward == best)]) & (reward >= steps.min())
    )


def check(rows: NDArray[Any], states: int, where: Callable[[int], str]) -> None:
    """Raise ValueError for the first invalid probability, reward or next state."""
    probability, next_state = rows["probability"], rows["next_state"]
    for column, valid, wanted in [
        ("probability", (probability >= 0) & (probability <= 1 + TOLERANCE), "from 0 to 1"),
        ("reward", np.isfinite(rows["reward"]), "finite"),
        ("next_state", (next_state >= 0) & (next_state < states), f"from 0 to {states - 1}"),
    ]:
        if not valid.all():
            row = int(valid.argmin())
            raise ValueError(f"{where(row)}: the {column} must be {wanted}, not {rows[column][row]}")
