"""A learning curve that takes a fixed amount of memory, however long the run."""

import numpy as np

from tdlab.base.arrays import Array

POINTS = 512
CURVES = ("returns", "lengths")
"""What is plotted for each episode, by its name in a `History` and an `Arm`."""


class Curve:
    """Means over equal blocks of episodes. When all points are in use, the blocks double in width."""

    def __init__(self) -> None:
        self.episodes, self._width = 0, 1
        self._sums = np.zeros(POINTS)

    def add(self, values: Array) -> None:
        if not len(values):
            return
        while self.episodes + len(values) > POINTS * self._width:
            self._sums = np.pad(self._sums.reshape(-1, 2).sum(axis=1), (0, POINTS // 2))
            self._width *= 2
        block, filled = divmod(self.episodes, self._width)
        sums = np.add.reduceat(values, np.arange(-filled, len(values), self._width).clip(0))
        self._sums[block : block + len(sums)] += sums
        self.episodes += len(values)

    def points(self) -> tuple[Array, Array]:
        """Each block's last episode, and its mean."""
        firsts = np.arange(0, self.episodes, self._width)
        ends = np.minimum(firsts + self._width, self.episodes)
        return ends, self._sums[: len(ends)] / (ends - firsts)
