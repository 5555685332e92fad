"""A value that luck in the log does not inflate: choose on half of the rows, and score on the others."""

from collections.abc import Callable

import numpy as np

from tdlab.exact.policies import Policy, policy_values
from tdlab.exact.process import Flags
from tdlab.exact.solver import Unbounded
from tdlab.logs.empirical import Empirical
from tdlab.logs.log import Log


def held_out_value(
    whole: Empirical, choose: Callable[[Empirical], Policy], gamma: float, dead_end_value: float
) -> tuple[float | None, list[str]]:
    """The value from the start, and notes. Only a pair with two rows can be in both halves."""
    log, supported = whole.log, whole.counts > 1
    if 2 * whole.counts[supported].sum() <= whole.counts.sum():
        return None, ["No held-out value: most rows are the only one for their state and action."]
    half = _halve(log)
    try:
        policy = choose(Empirical(log, np.flatnonzero(half), supported, dead_end_value))
    except Unbounded:
        return None, ["No held-out value: on half of the rows the total reward has no limit."]
    others = Empirical(log, np.flatnonzero(~half), supported, dead_end_value)
    value = others.start_value(policy_values(others.model, policy, gamma))
    if value is None:
        return None, ["No held-out value: on the held-out rows the policy may never end."]
    lost = np.count_nonzero(whole.supported.any(axis=1) & ~supported.any(axis=1))
    note = f"The held-out value counts states with no repeated action as {dead_end_value:.6g}: {lost:,}."
    return value, [note] if lost else []


def _halve(log: Log) -> Flags:
    """A coin for each row, but the first and last rows of a pair fall on opposite sides."""
    rows = np.arange(len(log.pair))
    half = np.random.default_rng(0).integers(2, size=len(rows), dtype=np.bool_)
    first, last = np.full(np.prod(log.shape), len(rows)), np.full(np.prod(log.shape), -1)
    np.minimum.at(first, log.pair, rows)
    np.maximum.at(last, log.pair, rows)
    half[last[first < last]] = ~half[first[first < last]]
    return half
