"""Function approximation: action values that are a function of weights, Q(s, a; w).

Policies and targets still see a small table. Each new observation is written to the next slot of a ring
buffer, with its features and its row of action values. The number of that slot serves as its state.
"""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import unsigned
from tdlab.jit.part import Part
from tdlab.kernel.run import FAULT, Run, halt
from tdlab.kernel.values.table import Table


class Bounds(Part):
    dimensions: int
    low: Array
    span: Array

    def unit(self, observation: Any, d: int) -> float:
        """A coordinate from 0 to 1. It is clipped to the bounds, and NaN gives 0."""
        share: float = (observation.coordinate(d) - self.low[d]) / self.span[d]
        return min(share, 1.0) if share > 0 else 0.0

    def cell(self, observation: Any, d: int, cells: int) -> int:
        return min(int(self.unit(observation, d) * cells), cells - 1)


class Function(Part):
    """Q(s, a; w) = offset + a function of the weights.

    An observation has `coordinate(d)`, and `legal`: a bit mask of the legal actions, in bytes.
    """

    weights: Array
    offset: float
    actions: int

    def featurize(self, slot: int, observation: Any) -> None:
        """Compute the features of an observation, and store them in a slot."""
        raise NotImplementedError

    def evaluate(self, slot: int, row: Array) -> None:
        """Add each action's value to `row`."""
        for action in range(self.actions):
            row[action] += self.value(slot, action)

    def value(self, slot: int, action: int) -> float:
        """Without the offset. A linear function is w · ∇Q."""
        return self.along(self.weights, slot, action)

    def along(self, vector: Array, slot: int, action: int) -> float:
        """vector · ∇Q, for a vector with a number for each weight."""
        total = 0.0
        for k in range(self.gradient(slot, action)):
            weight, x = self.partial(slot, action, k)
            total += vector[unsigned(weight)] * x
        return total

    def gradient(self, slot: int, action: int) -> int:
        """Compute ∇Q for `partial`, and return the number of weights that this value depends on."""
        raise NotImplementedError

    def partial(self, slot: int, action: int, k: int) -> tuple[int, float]:
        """The index of the k-th of those weights, and the partial derivative by it."""
        raise NotImplementedError

    def share(self, slot: int, action: int) -> float:
        """The factor that scales the step size for each weight, so that α = 1 about removes the error."""
        raise NotImplementedError

    def is_binary(self) -> bool:
        """Whether every feature is 0 or 1."""
        return False

    def is_shared(self) -> bool:
        """Whether several actions' values may depend on one weight."""
        return False

    def has_failed(self) -> bool:
        """Whether the user's code raised in the last `featurize`."""
        return False


class Ring:
    last: int


class Approximation(Table):
    """The ring buffer of recent observations, as a table.

    With `stale`, an update starts from the value that was stored when the action was chosen, as in Rummery
    and Niranjan's MCQ-L. Otherwise that value is computed again.
    """

    function: Function
    slots: int
    stale: int
    ring: Any

    def encode(self, run: Run, observation: Any) -> int:
        slot = self.ring.last = self.ring.last + 1 if self.ring.last + 1 < self.slots else 0
        self.encoder.check(run, observation)
        self.fill(slot, observation)
        if self.function.has_failed():
            halt(run, FAULT)
        return slot

    def peek(self, observation: Any) -> int:
        return self.fill(self.slots, observation)  # a spare slot beyond the ring

    def fill(self, slot: int, observation: Any) -> int:
        self.function.featurize(slot, observation)
        self.allow(slot, observation.legal)
        self.recompute(slot)
        return slot

    def recompute(self, state: int) -> None:
        start = self.start(state, 0)
        row = self.q[start : start + self.actions]
        for action in range(self.actions):
            row[action] = self.function.offset
        self.function.evaluate(state, row)
        if self.is_of_states():
            for action in range(1, self.actions):
                row[action] = row[0]

    def recompute_after(self, state: int, action: int) -> None:
        if self.is_of_states() or self.function.is_shared():
            self.recompute(state)
        else:
            self.recompute_one(state, action)

    def recompute_one(self, state: int, action: int) -> None:
        value = self.function.offset + self.function.value(state, self.output(action))
        self.q[unsigned(self.start(state, 0) + self.column(action))] = value

    def output(self, action: int) -> int:
        """Which of the function's values is this action's."""
        return action

    def value_before_update(self, state: int, action: int) -> float:
        if not self.stale:
            self.recompute_one(state, action)
        return self.get(state, action)

    def set(self, state: int, action: int, value: float) -> None:
        """Take one semi-gradient step toward this value."""
        self.descend(state, action, self.gradient(state, action), value - self.get(state, action))

    def gradient(self, state: int, action: int) -> int:
        return self.function.gradient(state, self.output(action))

    def partial(self, state: int, action: int, k: int) -> tuple[int, float]:
        return self.function.partial(state, self.output(action), k)

    def along(self, vector: Array, state: int, action: int) -> float:
        return self.function.along(vector, state, self.output(action))

    def share(self, state: int, action: int) -> float:
        return self.function.share(state, self.output(action))

    def add_to_weight(self, weight: int, amount: float) -> None:
        self.function.weights[unsigned(weight)] += amount

    def is_exact(self) -> bool:
        return False

    def is_binary(self) -> bool:
        return self.function.is_binary()

    def is_valid(self) -> bool:
        return bool(0 <= self.ring["last"][0] < self.slots)
