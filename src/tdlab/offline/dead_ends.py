"""Estimating the value of a dead end: a state that is not terminal, but has no supported action.

A state-action pair is *known* if few of its rows lead to unknown states, and a state is known if it has a
known pair. Those few rows are censored observations: the log merely stopped there. They get the mean value
of what follows the pair's other rows. Every other row into an unknown state gets the lowest known action
value, and at most 0, so that no policy is attracted to what the log does not show.
"""

from collections.abc import Callable, Iterator

import numpy as np

from tdlab.dp.process import Flags, Floats, Ints
from tdlab.dp.solver import Unbounded
from tdlab.offline.counts import TransitionCounts
from tdlab.offline.dataset import Log
from tdlab.offline.empirical_model import Empirical


def estimate(
    log: Log, tally: TransitionCounts, supported: Flags, gamma: float, solve: Callable[[Empirical], Floats]
) -> Floats | None:
    """For each state, its value if it is a dead end. None if γ=1 and the log gives no finite estimate."""
    states = len(log.states)
    known, unknown_states = _known_pairs(tally, supported)
    if not known.any():
        return None if gamma == 1 else np.full(states, min(0.0, log.reward.mean()) / (1 - gamma))
    data = Empirical(log, _without(tally, np.isin(tally.target, unknown_states)), known, 0.0)
    try:
        values = solve(data)
    except Unbounded:
        return None
    q = data.action_values(values, gamma)
    if not np.isfinite(q).any():
        return None
    lowest = min(0.0, q[np.isfinite(q)].min())
    after = data.next_values(values).ravel()
    after = np.where(known.ravel() & np.isfinite(after), after, lowest)
    return _propagate(tally, supported, unknown_states, after, lowest)


def _propagate(
    tally: TransitionCounts, supported: Flags, unknown_states: list[int], after: Floats, lowest: float
) -> Floats:
    """Give each unknown state the mean value of the rows that enter it, and pass that to its next states.

    A row from a known state has the value that `after` gives for its pair.
    """
    states, actions = supported.shape
    unknown = np.isin(np.arange(states + 1), unknown_states)
    entering = supported.ravel()[tally.pair] & unknown[tally.target]
    pair, target, seen = tally.pair[entering], tally.target[entering], tally.seen[entering]
    inside = unknown[pair // actions]
    rows = np.bincount(target[~inside], seen[~inside], states).tolist()
    sums = np.bincount(target[~inside], (seen * after[pair])[~inside], states).tolist()
    onward = _grouped(pair[inside] // actions, target[inside], seen[inside], states)
    estimates = np.full(states, lowest)
    for state in reversed(unknown_states):
        estimates[state] = value = sums[state] / rows[state] if rows[state] else lowest
        for next_state, count in onward(state):
            rows[next_state] += count
            sums[next_state] += count * value
    return estimates


def _known_pairs(tally: TransitionCounts, supported: Flags) -> tuple[Flags, list[int]]:
    """The known pairs, and the unknown states: first the dead ends, then those that lead to them.

    "Few" is one row and a tenth of the pair's rows, but at most half of them.
    """
    states, actions = supported.shape
    known = supported.flatten()
    allowance = np.minimum(1 + tally.counts // 10, tally.counts // 2).ravel()
    pairs_left = supported.sum(axis=1).tolist()
    entering = _grouped(tally.target, tally.pair, tally.seen, states)
    unknown = np.flatnonzero(~supported.any(axis=1)).tolist()
    for state in unknown:  # the list grows
        for pair, count in entering(state):
            allowance[pair] -= count
            if known[pair] and allowance[pair] < 0:
                known[pair] = False
                pairs_left[pair // actions] -= 1
                if not pairs_left[pair // actions]:
                    unknown.append(pair // actions)
    return known.reshape(supported.shape), unknown


def _grouped(state: Ints, item: Ints, count: Ints, states: int) -> Callable[[int], Iterator[tuple[int, int]]]:
    """A function from a state to its items, each with its count."""
    order = np.argsort(state)
    first = np.searchsorted(state[order], np.arange(states + 1)).tolist()
    item, count = item[order], count[order]

    def of(state: int) -> Iterator[tuple[int, int]]:
        own = slice(first[state], first[state + 1])
        return zip(item[own].tolist(), count[own].tolist(), strict=True)

    return of


def _without(tally: TransitionCounts, dropped: Flags) -> TransitionCounts:
    """The tally without some transitions. Their rewards still count in each pair's mean."""
    seen = np.where(dropped, 0, tally.seen)
    counts = np.bincount(tally.pair, seen, tally.counts.size).astype(np.int64).reshape(tally.counts.shape)
    return TransitionCounts(
        tally.pair, tally.target, seen, counts, tally.rewards * (counts / np.maximum(tally.counts, 1))
    )
