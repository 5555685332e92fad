"""Where eligibility traces are kept: one for each weight, or only the live ones in a list."""

import dataclasses
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import rarely, select, signed, unsigned
from tdlab.jit.part import Part, records, widened
from tdlab.kernel.run import Run
from tdlab.kernel.schedules import Schedule
from tdlab.kernel.values.table import Table

FAINT = 1e-8
"""A listed trace that has decayed to this is dropped."""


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

    def size(self, weight: int) -> float:
        size: float = self.sizes[unsigned(weight)]
        return size

    def overlap(self, values: Any, state: int, action: int) -> float:
        return float(values.along(self.sizes, state, action))

    def change(self, weight: int, keep: float, amount: float) -> None:
        self.sizes[unsigned(weight)] = keep * self.size(weight) + amount

    def spread(self, values: Table, run: Run, alpha: Schedule, error: float, decay: float) -> None:
        step = alpha.at(run, 0, 0) * error
        for weight in range(len(self.sizes)):
            size = self.size(weight)
            values.add_to_weight(weight, step * size)
            # Arithmetic on subnormal numbers is a hundred times slower.
            self.sizes[unsigned(weight)] = decay * size if abs(size) > 1e-100 else 0.0

    def scale(self, factor: float) -> None:
        for weight in range(len(self.sizes)):
            self.sizes[unsigned(weight)] *= factor

    def clear(self) -> None:
        self.sizes[:] = 0


class Trace:
    weight: int
    size: float


class Live:
    count: int


class SparseTraces(TraceStorage):
    """A step costs nothing for the weights whose traces are not live. `margin` is what one step can add."""

    margin: int
    listed: Array
    places: Array  # a weight's place in the list, valid only if the entry there names that weight
    live: Any

    @classmethod
    def of(cls, runs: int, weights: int, margin: int) -> Self:
        listed = records(Trace, (runs, 256 << (margin - 1).bit_length()))
        return cls(margin, listed, np.zeros((runs, weights), np.uint32), records(Live, runs))

    def find(self, weight: int) -> tuple[bool, int]:
        place = signed(self.places[unsigned(weight)])
        return (place < self.live.count) & (self.listed[unsigned(place)].weight == weight), place

    def size(self, weight: int) -> float:
        known, place = self.find(weight)
        size: float = select(known, self.listed[unsigned(place)].size, 0.0)
        return size

    def overlap(self, values: Any, state: int, action: int) -> float:
        total = 0.0
        for k in range(values.gradient(state, action)):
            weight, x = values.partial(state, action, k)
            total += self.size(weight) * x
        return total

    def change(self, weight: int, keep: float, amount: float) -> None:
        (known, place), size = self.find(weight), self.size(weight)
        self.places[unsigned(weight)] = place = select(known, place, self.live.count)
        self.live.count += not known
        trace = self.listed[unsigned(place)]
        trace.weight, trace.size = weight, keep * size + amount

    def spread(self, values: Table, run: Run, alpha: Schedule, error: float, decay: float) -> None:
        faintest = 1.0
        for place in range(self.live.count):
            trace = self.listed[unsigned(place)]
            weight, size = trace.weight, trace.size
            state, action = values.pair_of(weight)
            values.add_to_weight(weight, alpha.at(run, state, action) * error * size)
            trace.size = size = decay * size
            faintest = min(faintest, size)
        if rarely(faintest <= FAINT):
            self.prune()

    def prune(self) -> None:
        for place in range(self.live.count - 1, -1, -1):
            if abs(self.listed[unsigned(place)].size) <= FAINT:
                self.live.count -= 1
                last = self.listed[unsigned(self.live.count)]
                self.places[unsigned(last.weight)] = place
                self.listed[unsigned(place)] = last

    def scale(self, factor: float) -> None:
        for place in range(self.live.count):
            self.listed[unsigned(place)].size *= factor

    def clear(self) -> None:
        self.live.count = 0

    def has_room(self) -> bool:
        return bool(self.live.count + self.margin <= len(self.listed))

    def grown(self) -> Self:
        room = self.listed.shape[1]
        is_full = self.live["count"].max() + self.margin > room
        return dataclasses.replace(self, listed=widened(self.listed, 2 * room)) if is_full else self

    def is_valid(self) -> bool:
        room, weights = self.listed.shape[1], self.listed["weight"]
        in_range = 0 <= weights.min() <= weights.max() < self.places.shape[1] and self.places.max() < room
        return bool(in_range and 0 <= self.live["count"][0] <= room)
