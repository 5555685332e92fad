"""Estimating the value of a dead end: a state that is not terminal, but has no supported action.

A state is *known* if the log goes on from it to a termination or round a cycle. From any other state the
rows only run into a dead end, whose value comes from the row that left the known states:

- If at least half of that pair's rows reach known states, the log merely stopped, and the dead end gets
  the mean value of those states.
- Otherwise it gets the value of the state that was left, and at most 0, so that it attracts no policy.
"""

from collections.abc import Callable

import numpy as np

from tdlab.dp.process import Flags, Floats, Ints
from tdlab.dp.solver import Unbounded
from tdlab.offline.counts import TransitionCounts
from tdlab.offline.dataset import Dataset
from tdlab.offline.empirical_model import Empirical


def estimate(
    log: Dataset,
    tally: TransitionCounts,
    supported: Flags,
    gamma: float,
    solve: Callable[[Empirical], Floats],
) -> Floats:
    """For each state, its value if it is a dead end. NaN if γ=1 and the log gives no finite estimate."""
    states, actions = log.shape
    tally = tally.only(supported.ravel()[tally.pair])
    source, target = tally.pair // actions, tally.target
    known = _known_states(source, target, states)
    inner = known[source]
    reward = (tally.seen * tally.reward)[~inner].sum() / max(tally.seen[~inner].sum(), 1)
    fallback = min(0.0, reward) / (1 - gamma) if gamma < 1 else np.nan
    if not inner.any():
        return np.full(states, fallback)
    share = tally.mean(known[target].astype(float))
    usual = share >= 0.5 - 1e-9
    kept = np.where(usual.any(axis=1, keepdims=True), usual, share > 0)
    data = Empirical(log, tally.only(known[target]), kept, 0.0)
    try:
        values = solve(data)
    except Unbounded:
        return np.full(states, np.nan)
    if gamma == 1:
        fallback = values.min() if reward < 0 else 0.0
    after = np.where(usual, data.next_values(values), np.minimum(values[:-1, None], 0)).ravel()
    leaving = inner & ~known[target]
    rows = np.bincount(target[leaving], tally.seen[leaving], states)
    sums = np.bincount(target[leaving], (tally.seen * after[tally.pair])[leaving], states)
    entry = _nearest(source[~inner], target[~inner], rows > 0)
    estimates = np.where(entry >= 0, (sums / np.maximum(rows, 1))[entry], fallback)
    return np.where(np.isfinite(estimates), estimates, np.nan)


def _known_states(source: Ints, target: Ints, states: int) -> Flags:
    """The states that lead to a termination or a cycle. An extra last entry stands for termination."""
    from scipy.sparse import csgraph, csr_matrix

    graph = csr_matrix((np.ones(len(source)), (source, target)), (states + 1, states + 1))
    component = csgraph.connected_components(graph, connection="strong")[1]
    anchors = np.arange(states + 1) == states
    anchors[source[component[source] == component[target]]] = True
    return _nearest(target, source, anchors) >= 0


def _nearest(source: Ints, target: Ints, origins: Flags) -> Ints:
    """For each state, the origin from which the fewest of these edges lead to it, or −1."""
    from scipy.sparse import csgraph, csr_matrix

    if not origins.any():
        return np.full(len(origins), -1)
    graph = csr_matrix((np.ones(len(source)), (source, target)), (len(origins), len(origins)))
    found = csgraph.dijkstra(
        graph, indices=np.flatnonzero(origins), return_predecessors=True, unweighted=True, min_only=True
    )
    return np.asarray(np.maximum(found[2], -1), np.int64)
