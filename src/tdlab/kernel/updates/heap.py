"""A priority queue of the numbers below some bound, each at most once."""

from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import unsigned
from tdlab.jit.part import Part, records


class Entry:
    item: int
    priority: float


class Size:
    count: int


class Heap(Part):
    """A binary heap from index 1. `places` finds an item in it, or holds 0."""

    entries: Array
    places: Array
    size: Any

    @classmethod
    def of(cls, runs: int, items: int) -> Self:
        entries, places = records(Entry, (runs, items + 1)), np.zeros((runs, items), np.int64)
        return cls(entries, places, records(Size, runs))

    def priority(self, place: int) -> float:
        priority: float = self.entries[unsigned(place)].priority
        return priority

    def put(self, place: int, item: int, priority: float) -> None:
        entry = self.entries[unsigned(place)]
        entry.item, entry.priority = item, priority
        self.places[unsigned(item)] = place

    def shift(self, source: int, place: int) -> int:
        self.put(place, self.entries[unsigned(source)].item, self.priority(source))
        return source

    def raise_to(self, item: int, priority: float) -> None:
        """Queue an item, or raise its priority if it is queued with a lower one."""
        place = self.places[unsigned(item)]
        if place == 0:
            place = self.size.count = self.size.count + 1
        elif self.priority(place) >= priority:
            return
        while place > 1 and self.priority(place >> 1) < priority:
            place = self.shift(place >> 1, place)
        self.put(place, item, priority)

    def pop(self) -> int:
        """Remove the item with the highest priority, and return it."""
        top: int = self.entries[1].item
        item, priority, place = self.entries[self.size.count].item, self.priority(self.size.count), 1
        count = self.size.count = self.size.count - 1
        while 2 * place <= count:
            child = 2 * place + (
                2 * place < count and self.priority(2 * place + 1) > self.priority(2 * place)
            )
            if self.priority(child) <= priority:
                break
            place = self.shift(child, place)
        self.put(place, item, priority)
        self.places[top] = 0
        return top

    def is_valid(self) -> bool:
        count, queued = self.size["count"][0], np.flatnonzero(self.places[0])
        places = self.places[0, queued]
        in_range = len(queued) == count and ((places > 0) & (places <= count)).all()
        return bool(in_range and (self.entries["item"][0, places] == queued).all())
