"""The sufficient statistics of a log: the count of each transition, and each pair's total reward."""

from typing import NamedTuple

import numpy as np

from tdlab.base import memory
from tdlab.dp.process import Flags, Floats, Ints
from tdlab.offline.dataset import Log

LARGEST_SUM = 1e290
"""The limit on the sum of one pair's rewards, which keeps returns over long episodes finite."""


class TransitionCounts(NamedTuple):
    """Counts and sums over some rows of a log. `seen` counts each distinct transition."""

    pair: Ints
    """With `target`, the distinct transitions, as in a `Log`."""
    target: Ints
    seen: Ints
    counts: Ints
    """States × actions: the number of rows. `rewards` holds the sum of their rewards."""
    rewards: Floats

    def plus(self, other: "TransitionCounts") -> "TransitionCounts":
        """The two halves of a log together."""
        seen, counts = self.seen + other.seen, self.counts + other.counts
        return TransitionCounts(self.pair, self.target, seen, counts, self.rewards + other.rewards)


def tally_halves(log: Log) -> tuple[TransitionCounts, TransitionCounts]:
    """Two random halves of the rows, counted in one pass, over the same list of transitions."""
    states, actions = log.shape
    advice = "round states and actions that are measurements"
    memory.require(f"{states:,} states × {actions:,} actions", 200 * states * actions, advice)
    side = _halve(log)
    keys = log.pair * 2
    keys += side
    size = 2 * states * actions
    counts = np.bincount(keys, minlength=size).reshape(states, actions, 2)
    rewards = np.asarray(np.bincount(keys, log.reward, size), float).reshape(counts.shape)
    if not np.abs(rewards).max() < LARGEST_SUM:
        largest = log.reward[np.abs(log.reward).argmax()]
        raise ValueError(f"the log's rewards are too large to add up, such as {largest:g}; scale them down")
    keys = log.pair.astype(np.uint32 if size * (states + 1) < 2**32 else np.int64)  # small ones sort faster
    keys *= states + 1  # in place, since fresh memory costs more than the sums
    np.add(keys, log.target, out=keys, casting="unsafe")
    keys *= 2
    keys += side
    keys.sort()
    firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    transitions, place = np.unique(keys[firsts].astype(np.int64) // 2, return_inverse=True)
    seen = np.zeros((2, len(transitions)), np.int64)
    seen[keys[firsts] % 2, place] = np.diff(firsts, append=len(keys))
    pair, target = np.divmod(transitions, states + 1)
    one, other = (
        TransitionCounts(pair, target, seen[half], counts[..., half], rewards[..., half]) for half in (0, 1)
    )
    return one, other


def _halve(log: Log) -> Flags:
    """Assign each row to a random half, but put the first and last rows of a pair in different halves."""
    rows = np.arange(len(log.pair))
    side = np.random.default_rng(0).integers(2, size=len(rows), dtype=np.bool_)
    first, last = np.full(np.prod(log.shape), len(rows)), np.full(np.prod(log.shape), -1)
    np.minimum.at(first, log.pair, rows)
    np.maximum.at(last, log.pair, rows)
    side[last[first < last]] = ~side[first[first < last]]
    return side
