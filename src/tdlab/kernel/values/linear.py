"""Linear functions, Q(s, a) = w · x(s, a), and bins (Sutton & Barto §9.5)."""

import math
from typing import Any

from tdlab.base.arrays import Array
from tdlab.jit.compiler import inlined
from tdlab.jit.intrinsics import below, call, folded_product, rarely, unsigned, where_is
from tdlab.jit.part import Part
from tdlab.kernel.run import NAN_OBSERVATION, Run, halt
from tdlab.kernel.values.approximation import Function
from tdlab.kernel.values.state_index import Encoder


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

    actions: int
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

    def evaluate(self, slot: int, row: Array) -> None:
        for action in range(self.actions):
            total = 0.0
            for tiling in range(self.tilings):
                total += self.weights[unsigned(self.active[unsigned(slot), tiling] + action)]
            row[action] += total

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


class Basis(Function):
    """The same features for every action, each with its own weights. `points` has a row per feature."""

    actions: int
    box: Bounds
    points: Array
    step_share: float
    units: Array
    x: Array

    def feature(self, k: int) -> float:
        raise NotImplementedError

    def featurize(self, slot: int, observation: Any) -> None:
        for d in range(self.box.dimensions):
            self.units[d] = self.box.unit(observation, d)
        for k in range(len(self.points)):
            self.x[unsigned(slot), k] = self.feature(k)

    def evaluate(self, slot: int, row: Array) -> None:
        for action in range(self.actions):
            row[action] += _dot(self.weights, action * len(self.points), self.x[unsigned(slot)])

    def gradient(self, slot: int, action: int) -> int:
        return len(self.points)

    def partial(self, slot: int, action: int, k: int) -> tuple[int, float]:
        return action * len(self.points) + k, self.x[unsigned(slot), unsigned(k)]

    def share(self, slot: int, action: int) -> float:
        return self.step_share


@inlined
def _dot(weights: Array, first: int, x: Array) -> float:
    """In four running sums, so that each addition need not wait for the one before."""
    a = b = c = d = 0.0
    whole = len(x) - len(x) % 4
    for k in range(0, whole, 4):
        at, of = unsigned(first + k), unsigned(k)
        a, b = a + weights[at] * x[of], b + weights[at + unsigned(1)] * x[of + unsigned(1)]
        c, d = (
            c + weights[at + unsigned(2)] * x[of + unsigned(2)],
            d + weights[at + unsigned(3)] * x[of + unsigned(3)],
        )
    for k in range(whole, len(x)):
        a += weights[unsigned(first + k)] * x[unsigned(k)]
    return (a + b) + (c + d)


class FourierBasis(Basis):
    """cos(π c · s) for whole-number vectors c (Konidaris et al. 2011).

    Dividing a feature by √‖c‖ divides its step size by ‖c‖, as they advise.
    """

    heights: Array

    def feature(self, k: int) -> float:
        angle = 0.0
        for d in range(self.box.dimensions):
            angle += self.points[k, d] * self.units[d]
        return float(self.heights[k] * math.cos(math.pi * angle))


class RbfBasis(Basis):
    """Gaussians, exp(−‖s − c‖² / 2σ²), with σ for each dimension."""

    widths: Array

    def feature(self, k: int) -> float:
        distance = 0.0
        for d in range(self.box.dimensions):
            distance += ((self.units[d] - self.points[k, d]) / self.widths[d]) ** 2
        return math.exp(-distance / 2) if distance < 400 else 0.0


class FeatureVectors(Function):
    """A vector x(s, a) for each slot and action. In the base class, they are all given in advance."""

    actions: int
    x: Array

    def featurize(self, slot: int, observation: Any) -> None:
        pass

    def evaluate(self, slot: int, row: Array) -> None:
        for action in range(self.actions):
            row[action] += _dot(self.weights, 0, self.x[slot, action])

    def gradient(self, slot: int, action: int) -> int:
        return len(self.weights)

    def partial(self, slot: int, action: int, k: int) -> tuple[int, float]:
        return k, self.x[unsigned(slot), unsigned(action), unsigned(k)]

    def share(self, slot: int, action: int) -> float:
        """1 / ‖x‖², which for features of 0 and 1 is an equal share among the active ones."""
        x = self.x[slot, action]
        return 1 / max(_dot(x, 0, x), 1.0)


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
