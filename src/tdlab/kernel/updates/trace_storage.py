"""Where eligibility traces are kept: one for each weight, or only the live ones in a list."""

import dataclasses
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array, aligned_zeros
from tdlab.jit import simd
from tdlab.jit.intrinsics import rarely, select, signed, unsigned
from tdlab.jit.part import Part, records, widened
from tdlab.kernel.run import Run
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.values.table import Table

FAINT = 1e-8
"""A listed trace that has decayed to this is dropped."""

PRUNING_STEPS = 16


class TraceStorage(Part):
    """A trace z for each of the value store's weights. In a table, each pair's value is a weight."""

    def overlap(self, values: Any, state: int, action: int) -> float:
        """z · ∇Q(s, a)."""
        raise NotImplementedError

    def change(self, weight: int, keep: float, amount: float) -> None:
        """z ← keep × z + amount."""
        raise NotImplementedError

    def spread(self, values: Table, run: Run, alpha: Schedule, error: float, decay: float) -> None:
        """w ← w + α × error × z, then z ← decay × z."""
        raise NotImplementedError

    def scale(self, factor: float) -> None:
        """z ← factor × z."""
        raise NotImplementedError

    def clear(self) -> None:
        raise NotImplementedError

    def has_room(self) -> bool:
        return True

    def grown(self) -> Self:
        return self


class DenseTraces(TraceStorage):
    """For features that are all active at once, where a list would hold every weight anyway."""

    sizes: Array

    def overlap(self, values: Any, state: int, action: int) -> float:
        return float(values.along(self.sizes, state, action))

    def change(self, weight: int, keep: float, amount: float) -> None:
        self.sizes[unsigned(weight)] = keep * self.sizes[unsigned(weight)] + amount

    def spread(self, values: Table, run: Run, alpha: Schedule, error: float, decay: float) -> None:
        step = alpha.at(run, 0, 0) * error
        for weight in range(len(self.sizes)):
            size = self.sizes[unsigned(weight)]
            values.add_to_weight(weight, step * size)
            # Arithmetic on subnormal numbers is a hundred times slower.
            self.sizes[unsigned(weight)] = decay * size if abs(size) > 1e-100 else 0.0

    def scale(self, factor: float) -> None:
        for weight in range(len(self.sizes)):
            self.sizes[unsigned(weight)] *= factor

    def clear(self) -> None:
        self.sizes[:] = 0


class TraceList(Part):
    """The weights that have traces, and the size of each trace."""

    weight: Array
    size: Array


class Live:
    count: int


class SparseTraces(TraceStorage):
    """A step costs nothing for the weights whose traces are not live. `margin` is what one step can add.

    A faint trace becomes 0 at once, and leaves the list at the next pruning.
    """

    margin: int
    listed: TraceList
    places: Array  # a weight's place in the list, valid only if the entry there names that weight
    live: Any

    @classmethod
    def of(cls, runs: int, weights: int, margin: int) -> Self:
        room = 256 << (margin - 1).bit_length()
        listed = TraceList(np.zeros((runs, room), np.int64), aligned_zeros(runs, room))
        return cls(margin, listed, np.zeros((runs, weights), np.uint32), records(Live, runs))

    def find(self, weight: int) -> int:
        """A weight's place or, if it has none, the first free place. No branch could be predicted here."""
        place, free = signed(self.places[unsigned(weight)]), self.live.count
        found: int = select((place < free) & (self.listed.weight[unsigned(place)] == weight), place, free)
        return found

    def overlap(self, values: Any, state: int, action: int) -> float:
        total = self.listed.size[unsigned(self.live.count)] = 0.0
        for k in range(values.gradient(state, action)):
            weight, x = values.partial(state, action, k)
            total += self.listed.size[unsigned(self.find(weight))] * x
        return total

    def change(self, weight: int, keep: float, amount: float) -> None:
        place, free, sizes = self.find(weight), self.live.count, self.listed.size
        sizes[unsigned(free)] = 0.0
        self.put(place, weight, keep * sizes[unsigned(place)] + amount)
        self.live.count = free + (place == free)

    def put(self, place: int, weight: int, size: float) -> None:
        self.places[unsigned(weight)] = place
        self.listed.weight[unsigned(place)], self.listed.size[unsigned(place)] = weight, size

    def spread(self, values: Table, run: Run, alpha: Schedule, error: float, decay: float) -> None:
        """Writes are what limits the speed, so one write decays four traces."""
        count = self.live.count
        for first in range(0, count - 3, 4):
            for k in range(4):
                self.credit(values, run, alpha, error, first + k)
            self.store(first, simd.multiply(simd.load(self.listed.size, first, 4), decay))
        for place in range(count & -4, count):
            self.credit(values, run, alpha, error, place)
            self.store(place, simd.multiply(simd.load(self.listed.size, place, 1), decay))
        if rarely((run.length + 1) % PRUNING_STEPS == 0 or decay == 0):
            self.prune()

    def credit(self, values: Table, run: Run, alpha: Schedule, error: float, place: int) -> None:
        weight, size = self.listed.weight[unsigned(place)], self.listed.size[unsigned(place)]
        state, action = values.pair_of(weight)
        values.add_to_weight(weight, alpha.at(run, state, action) * error * size)

    def store(self, first: int, sizes: simd.Vector) -> None:
        """Write neighbouring traces, with 0 for the faint ones."""
        live = simd.above(simd.maximum(sizes, simd.multiply(sizes, -1.0)), FAINT)
        simd.store(self.listed.size, first, simd.only(sizes, live, 0.0))

    def prune(self) -> None:
        """Take the traces that are 0 out of the list."""
        kept = 0
        for place in range(self.live.count):
            size = self.listed.size[unsigned(place)]
            self.put(kept, self.listed.weight[unsigned(place)], size)
            kept += size != 0
        self.live.count = kept

    def scale(self, factor: float) -> None:
        for place in range(self.live.count):
            self.listed.size[unsigned(place)] *= factor

    def clear(self) -> None:
        self.live.count = 0

    def has_room(self) -> bool:
        return bool(self.live.count + self.margin < len(self.listed.size))

    def grown(self) -> Self:
        room = self.listed.size.shape[1]
        if self.live["count"].max() + self.margin < room:
            return self
        listed = TraceList(widened(self.listed.weight, 2 * room), widened(self.listed.size, 2 * room))
        return dataclasses.replace(self, listed=listed)

    def is_valid(self) -> bool:
        room, weights = self.listed.size.shape[1], self.listed.weight
        in_range = 0 <= weights.min() <= weights.max() < self.places.shape[1] and self.places.max() < room
        return bool(in_range and 0 <= self.live["count"][0] <= room == weights.shape[1])
