"""Keeping a comparison going when some of its runs diverge."""

import functools

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine.learners import Learners
from tdlab.kernel.run import DIVERGED, STABLE


class DivergenceTolerant(Learners):
    """A batch in which a run that diverges is marked and stopped, while the others go on."""

    @functools.cached_property
    def diverged(self) -> Array:
        return np.zeros(len(self.seeds), bool)

    def recover(self) -> bool:
        if (diverged := self.runs["status"] == DIVERGED).any():
            self.diverged |= diverged
            self.runs["status"][diverged] = STABLE
            self.q[diverged] = 0  # so that policies and rollouts meet no NaN
            self.refresh()
        return super().recover()
