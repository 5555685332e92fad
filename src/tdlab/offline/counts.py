"""The sufficient statistics of a log: each distinct transition's count, mean reward and spread."""

from typing import NamedTuple

import numpy as np

from tdlab.base import memory
from tdlab.dp.process import Flags, Floats, Ints
from tdlab.offline.dataset import Dataset

LARGEST_REWARD = 1e140
"""The limit that keeps the squares of returns finite."""


class TransitionCounts(NamedTuple):
    """`pair` and `target` list the distinct transitions in order, numbered as in a `Dataset`."""

    shape: tuple[int, int]
    pair: Ints
    target: Ints
    seen: Ints
    reward: Floats
    """The mean reward of each transition."""
    squares: Floats
    """The sum of the squared deviations of its rewards from that mean."""

    def per_pair(self, amounts: Floats | Ints) -> Floats:
        """States × actions: the sum of an amount over each pair's transitions."""
        sums = np.bincount(self.pair, amounts, self.shape[0] * self.shape[1])
        return np.asarray(sums, float).reshape(self.shape)

    @property
    def counts(self) -> Floats:
        return self.per_pair(self.seen)

    def mean(self, amounts: Floats) -> Floats:
        """States × actions: the mean of an amount over each pair's rows, or 0 if it has none."""
        return self.per_pair(self.seen / self.counts.ravel()[self.pair] * amounts)

    def only(self, kept: Flags) -> "TransitionCounts":
        """Leave out what follows the other transitions. Their rewards still count in each pair's mean."""
        if kept.all():
            return self
        pair, reward = self.pair[kept], self.reward[kept]
        part = TransitionCounts(
            self.shape, pair, self.target[kept], self.seen[kept], reward, self.squares[kept]
        )
        return part._replace(reward=reward + (self.mean(self.reward) - part.mean(reward)).ravel()[pair])


def tally_of(log: Dataset) -> TransitionCounts:
    """Count the log's transitions. A row whose next state is unknown adds only its reward."""
    import pandas as pd

    states, actions = log.shape
    advice = "round states and actions that are measurements, or give features="
    memory.require(f"{states:,} states × {actions:,} actions", 200 * states * actions, advice)
    if abs(largest := max(log.reward.max(), log.reward.min(), key=abs)) > LARGEST_REWARD:
        raise ValueError(f"the log's rewards are too large to add up, such as {largest:g}; scale them down")
    keys = log.pair * (states + 2)
    keys += log.target
    codes, distinct = pd.factorize(keys, size_hint=min(len(keys), 4 * states * actions))
    # Deviations from one of a transition's own rewards are exactly 0 if its rewards are all equal.
    example = np.empty(len(distinct))
    example[codes] = log.reward
    deviation = np.take(example, codes, out=keys.view(float), mode="clip")  # fresh memory would cost more
    np.subtract(log.reward, deviation, out=deviation)
    seen, sums = np.bincount(codes), np.bincount(codes, deviation)
    squares = np.maximum(np.bincount(codes, np.square(deviation, out=deviation)) - sums**2 / seen, 0)
    order = np.argsort(distinct)
    pair, target = np.divmod(distinct[order] + 1, states + 2)
    reward = example + sums / seen
    counted = TransitionCounts(log.shape, pair, target - 1, seen[order], reward[order], squares[order])
    if not target.any():
        raise ValueError(f"{log.name}: no row shows what follows it; check the column of episodes, or ends=")
    return counted.only(target > 0)
