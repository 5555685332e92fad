"""Values that are a function of weights, for observations that never repeat.

To the policies and targets this is a small table. A state is a slot in a ring, which holds one
observation's features and its row of values, until the ring comes round again.
"""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import unsigned
from tdlab.jit.part import Part
from tdlab.kernel.run import FAULT, Run, halt
from tdlab.kernel.values.table import Table


class Function(Part):
    """Q(s, a; w). An observation has `coordinate(d)`, and `legal`: a byte per group of actions."""

    weights: Array

    def featurize(self, slot: int, observation: Any) -> None:
        """Work out and keep what does not depend on the weights."""
        raise NotImplementedError

    def evaluate(self, slot: int, row: Array) -> None:
        """Add each action's value to `row`."""
        raise NotImplementedError

    def gradient(self, slot: int, action: int) -> int:
        """Get ready for `partial`, and say how many weights this value rests on."""
        raise NotImplementedError

    def partial(self, slot: int, action: int, k: int) -> tuple[int, float]:
        """The k-th of those weights, and the derivative by it."""
        raise NotImplementedError

    def share(self, slot: int, action: int) -> float:
        """Each weight's share of the step size."""
        raise NotImplementedError

    def is_binary(self) -> bool:
        return False

    def has_failed(self) -> bool:
        """Whether the user's code raised in the last `featurize`."""
        return False


class Ring:
    last: int


class Approximation(Table):
    """With `stale`, the value of the pair just taken is the one stored when it was chosen, as in MCQ-L."""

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
        self.renew(slot)
        return slot

    def renew(self, state: int) -> None:
        start = self.start(state, 0)
        row = self.q[start : start + self.actions]
        for action in range(self.actions):
            row[action] = 0.0
        self.function.evaluate(state, row)

    def recall(self, state: int, action: int) -> float:
        if not self.stale:
            self.renew(state)
        return self.get(state, action)

    def set(self, state: int, action: int, value: float) -> None:
        """One semi-gradient step, of the size that would bring a table to this value."""
        self.descend(state, action, self.gradient(state, action), value - self.get(state, action))

    def gradient(self, state: int, action: int) -> int:
        return self.function.gradient(state, action)

    def partial(self, state: int, action: int, k: int) -> tuple[int, float]:
        return self.function.partial(state, action, k)

    def share(self, state: int, action: int) -> float:
        return self.function.share(state, action)

    def add_to_weight(self, weight: int, amount: float) -> None:
        self.function.weights[unsigned(weight)] += amount

    def is_exact(self) -> bool:
        return False

    def is_binary(self) -> bool:
        return self.function.is_binary()

    def is_valid(self) -> bool:
        return bool(0 <= self.ring["last"][0] < self.slots)
