"""Stores for prediction: state values V(s), and features of a model's numbered states.

To the other parts, a store of state values is one in which every action of a state has the value V(s).
"""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import unsigned
from tdlab.jit.part import Part
from tdlab.kernel.run import Run
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.values.approximation import Approximation
from tdlab.kernel.values.table import Table


class StateTable(Table):
    """V(s) for every state. The first column holds the weights, and the others repeat it."""

    def is_of_states(self) -> bool:
        return True

    def set(self, state: int, action: int, value: float) -> None:
        for column in range(self.actions):
            self.q[unsigned(self.start(state, 0) + column)] = value

    def refresh(self, state: int) -> None:
        self.set(state, 0, self.get(state, 0))

    def partial(self, state: int, action: int, k: int) -> tuple[int, float]:
        return self.start(state, 0), 1.0

    def along(self, vector: Array, state: int, action: int) -> float:
        """vector · ∇V, for a vector with a number for each weight."""
        return float(vector[unsigned(self.start(state, 0))])


class PerState(Schedule):
    """A step size that counts the visits to a state, whichever action is taken."""

    inner: Schedule

    def at(self, run: Run, state: int, action: int) -> float:
        return self.inner.at(run, state, 0)

    def visit(self, state: int, action: int) -> None:
        self.inner.visit(state, 0)


class StateApproximation(Approximation):
    """V(s; w), from a function that has a single action."""

    def is_of_states(self) -> bool:
        return True

    def output(self, action: int) -> int:
        return 0


class StateVectors(Part):
    """The coordinates of each numbered state. It serves as the observation of the state in `current`."""

    vectors: Array
    current: Array

    def coordinate(self, d: int) -> float:
        coordinate: float = self.vectors[self.current[0], d]
        return coordinate


class NumberedApproximation(Approximation):
    """Each state of a model has a slot of its own, so its features need not be computed at every visit."""

    points: StateVectors

    def encode(self, run: Run, observation: Any) -> int:
        state: int = observation
        self.recompute(state)
        return state

    def refresh(self, state: int) -> None:
        self.points.current[0] = state
        self.function.featurize(state, self.points)
        self.recompute(state)


class NumberedStateApproximation(StateApproximation, NumberedApproximation):
    """V(s; w) on a model."""
