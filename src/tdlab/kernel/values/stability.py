"""Noticing that the greedy policy has stopped changing."""

from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.part import Part, records


class UnchangedFor:
    steps: int


class NoStabilityCheck(Part):
    def notice(self, values: Any, state: int) -> None:
        """Called when a state's values have changed."""

    def has_settled(self) -> bool:
        """Asked once at the end of each step."""
        return False


class Stability(NoStabilityCheck):
    """Counts the steps since any state's first greedy action (its entry in `leaders`) last changed."""

    patience: int
    leaders: Array
    calm: Any

    @classmethod
    def of(cls, patience: int, runs: int, states: int) -> Self:
        return cls(patience, np.zeros((runs, states), np.int32), records(UnchangedFor, runs))

    def notice(self, values: Any, state: int) -> None:
        leader = values.first_greedy(state)
        if leader != self.leaders[state]:
            self.leaders[state], self.calm.steps = leader, -1  # this step does not count

    def has_settled(self) -> bool:
        self.calm.steps += 1
        return bool(self.calm.steps >= self.patience)
