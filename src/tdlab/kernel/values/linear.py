"""Linear functions, Q(s, a) = w · x(s, a): tiles and given vectors; and bins (Sutton & Barto §9.5)."""

import math
from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.jit.dot import dot
from tdlab.jit.intrinsics import below, call, folded_product, rarely, unsigned, where_is
from tdlab.kernel.run import NAN_OBSERVATION, Run, halt
from tdlab.kernel.values.approximation import Bounds, Function
from tdlab.kernel.values.state_index import Encoder


class Continuous(Encoder):
    dimensions: int

    def check(self, run: Run, observation: Any) -> None:
        for d in range(self.dimensions):
            if rarely(math.isnan(observation.coordinate(d))):
                halt(run, NAN_OBSERVATION)


class Binned(Continuous):
    """Discretises an observation: its state is its grid cell, numbered in row-major order."""

    box: Bounds
    bins: Array

    def encode(self, values: Any, observation: Any) -> int:
        state = self.peek(observation)
        values.allow(state, observation.legal)
        return state

    def peek(self, observation: Any) -> int:
        state = 0
        for d in range(self.dimensions):
            state = state * self.bins[d] + self.box.cell(observation, d, self.bins[d])
        return state


class TileCoding(Function):
    """Each of several shifted grids has one active tile. Tiling t is shifted by t × a displacement vector.

    With `hashed`, a tiling's tiles share its `rows` by a hash.
    """

    box: Bounds
    tilings: int
    fine: Array  # for each dimension, how many steps it has: tiles × tilings
    codes: Array  # dimension × step × tiling: what that tile adds to the row's number
    rows: int
    hashed: int
    active: Array

    def featurize(self, slot: int, observation: Any) -> None:
        active = self.active[unsigned(slot)]
        for tiling in range(self.tilings):
            active[tiling] = 0
        for d in range(self.box.dimensions):
            codes = self.codes[d, unsigned(self.box.cell(observation, d, self.fine[d]))]
            for tiling in range(self.tilings):
                active[tiling] += codes[tiling]
        for tiling in range(self.tilings):
            row = _scatter(active[tiling], self.rows) if self.hashed else active[tiling]
            active[tiling] = (tiling * self.rows + row) * self.actions

    def gradient(self, slot: int, action: int) -> int:
        return self.tilings

    def partial(self, slot: int, action: int, k: int) -> tuple[int, float]:
        return self.active[unsigned(slot), unsigned(k)] + action, 1.0

    def share(self, slot: int, action: int) -> float:
        return 1 / self.tilings

    def is_binary(self) -> bool:
        return True

    def is_valid(self) -> bool:
        return bool(0 <= self.active.min() <= self.active.max() <= self.weights.shape[1] - self.actions)


@inlined
def _scatter(code: int, rows: int) -> int:
    return below(folded_product(unsigned(code), unsigned(0x9E3779B97F4A7C15)), rows)


class FeatureVectors(Function):
    """A vector x(s, a) for each slot and action. In the base class, they are all given in advance."""

    x: Array

    def featurize(self, slot: int, observation: Any) -> None:
        pass

    def along(self, vector: Array, slot: int, action: int) -> float:
        total: float = dot(vector, 0, self.x[slot, action])
        return total

    def gradient(self, slot: int, action: int) -> int:
        return len(self.weights)

    def partial(self, slot: int, action: int, k: int) -> tuple[int, float]:
        return k, self.x[unsigned(slot), unsigned(action), unsigned(k)]

    def share(self, slot: int, action: int) -> float:
        """1 / ‖x‖², which for features of 0 and 1 is an equal share among the active ones."""
        x = self.x[slot, action]
        return 1 / max(float(dot(x, 0, x)), 1.0)

    def is_shared(self) -> bool:
        return True


class CustomFeatures(FeatureVectors):
    """The user's own x(s, a), called by its address. If it raised, it returns 1 and writes zeros."""

    address: int
    vector: Array
    failures: Array

    def featurize(self, slot: int, observation: Any) -> None:
        for d in range(len(self.vector)):
            self.vector[d] = observation.coordinate(d)
        self.failures[0] = 0
        for action in range(self.actions):
            self.failures[0] += call(
                self.address, (where_is(self.vector), action, where_is(self.x[slot, action]))
            )

    def has_failed(self) -> bool:
        return bool(self.failures[0])
