"""Choosing a representation from the observations seen: a table, or tiles with their bounds and sizes."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.config.features import Tiles
from tdlab.spaces.box import Box

LARGEST_TABLE = 10**7
"""In states. Whole-number observations that span more get features, unless they often repeat."""
COARSE_CELLS, FINE_CELLS = 700, 20_000
"""About how many tiles a tiling has over the dimensions that are real numbers."""
FEW_VALUES = 8
"""A dimension with no more values than this has a tile for each."""


def suit_a_table(vectors: Array) -> bool:
    """Whether states like these, a row each, will be met again often enough to learn each by itself."""
    if len(np.unique(vectors, axis=0)) <= len(vectors) / 4 + 1:
        return True
    size = 1.0
    for column in vectors.T:
        values = np.unique(column)
        if len(values) <= len(column) / 5:
            size *= len(values)
        else:
            size *= np.ptp(values) + 1 if (values == np.rint(values)).all() else math.inf
    return size <= LARGEST_TABLE


@dataclass(frozen=True)
class Observations:
    """Samples of a task's observations as vectors, a row each."""

    space: Box
    """With the bounds that the env declares, which may be infinite or far too wide."""
    random: Array
    """Under random actions."""
    learned: Array
    """Under the best policy so far."""

    @classmethod
    def of(cls, space: Box, observations: Sequence[Any]) -> Self:
        return cls(space, vectors := vectors_of(space, observations), vectors)

    def after(self, observations: Sequence[Any]) -> Self:
        return dataclasses.replace(self, learned=vectors_of(self.space, observations))

    def tiles(self, is_fine: bool) -> Tiles:
        """At least four tilings for each real dimension, up to 32, as Sutton & Barto advise (§9.5.4)."""
        counts = self._value_counts()
        real = max(int((counts > FEW_VALUES).sum()), 1)
        cells, most = (FINE_CELLS, 24) if is_fine else (COARSE_CELLS, 8)
        across = int(np.clip(round(cells ** (1 / real)) - 1, 1 + is_fine, most))
        tiles = np.where(counts > FEW_VALUES, across, np.maximum(counts - 1, 1))
        return Tiles(8 if real <= 2 else 16 if real <= 4 else 32, tiles.tolist(), size=2**22)

    def bounds(self, is_narrow: bool) -> tuple[list[float], list[float]]:
        """Around the usual observations if `is_narrow`, and otherwise around all that were seen."""
        low, high = self._wide_bounds()
        if is_narrow:
            usual = np.mean(
                [np.quantile(seen, [0.02, 0.98], axis=0) for seen in (self.random, self.learned)], 0
            )
            low, high = np.where(
                (self._value_counts() > FEW_VALUES) & (usual[0] < usual[1]), usual, (low, high)
            )
        digits = (3 - np.floor(np.log10(np.where(high > low, high - low, 1)))).astype(int).tolist()
        return list(map(round, low.tolist(), digits)), list(map(round, high.tolist(), digits))

    def _wide_bounds(self) -> tuple[Array, Array]:
        """The env's own where they are not far too wide, and otherwise a little beyond all that was seen."""
        seen, own_low, own_high = np.concatenate([self.random, self.learned]), self.space.low, self.space.high
        low, high = seen.min(axis=0), seen.max(axis=0)
        span = high - low
        margin = np.where(span > 0, 0.1 * span * (self._value_counts() > FEW_VALUES), 1)
        is_own = (own_high - own_low <= 4 * span) | ((span == 0) & np.isfinite(own_high - own_low))
        low, high = np.clip(low - margin, own_low, high), np.clip(high + margin, low, own_high)
        return np.where(is_own, own_low, low), np.where(is_own, own_high, high)

    def _value_counts(self) -> Array:
        return np.array([len(np.unique(column)) for column in np.concatenate([self.random, self.learned]).T])


def vectors_of(space: Box, observations: Sequence[Any]) -> Array:
    vectors = np.empty((len(observations), len(space.low)))
    for observation, vector in zip(observations, vectors, strict=True):
        space.write(observation, vector)
    if not np.isfinite(vectors).all():
        wrong = observations[int(np.isfinite(vectors).all(axis=1).argmin())]
        raise ValueError(f"the env gave the observation {wrong!r}, which is not finite")
    return vectors
