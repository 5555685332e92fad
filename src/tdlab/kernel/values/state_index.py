"""Encoders, which turn an observation into the number of its row in a table."""

from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import folded_product, signed, unsigned
from tdlab.jit.part import Part, records
from tdlab.kernel.run import Run


class Encoder(Part):
    """The default encoder, for observations that are already state numbers."""

    def encode(self, values: Any, observation: Any) -> int:
        state: int = observation
        return state

    def peek(self, observation: Any) -> int:
        """`encode` that changes nothing."""
        raise NotImplementedError

    def check(self, run: Run, observation: Any) -> None:
        """Halt the run if the observation is invalid."""

    def has_room(self) -> bool:
        return True

    def rehash(self) -> None:
        """Rebuild the index after Python has changed the list of states."""


class StateCount:
    count: int


class StateIndex(Encoder):
    """Numbers states as they are met, in a hash table with linear probing that is at most half full.

    An observation has `words`, which are its state, and `legal`, a byte per group of actions.
    """

    states: Array
    slots: Array  # a state's number + 1, or 0
    met: Any

    @classmethod
    def of(cls, runs: int, rows: int, words: int) -> Self:
        slots = np.zeros((runs, 1 << (2 * rows - 1).bit_length()), np.uint32)
        return cls(np.zeros((runs, rows, words), np.int64), slots, records(StateCount, runs))

    def slot(self, words: Array) -> int:
        """Where the state is listed, or else where it would be."""
        mixed, last = unsigned(0x9E3779B97F4A7C15), len(self.slots) - 1
        for word in words:
            mixed = folded_product(mixed ^ unsigned(word), unsigned(0xD1342543DE82EF95))
        slot = signed(mixed ^ mixed >> unsigned(32)) & last
        while self.slots[unsigned(slot)] and not self.is_state(self.slots[unsigned(slot)] - 1, words):
            slot = (slot + 1) & last
        return slot

    def is_state(self, state: int, words: Array) -> bool:
        differ = 0
        for place in range(len(words)):
            differ |= self.states[unsigned(state), place] ^ words[place]
        return differ == 0

    def encode(self, values: Any, observation: Any) -> int:
        slot = self.slot(observation.words)
        state = signed(self.slots[unsigned(slot)]) - 1
        if state < 0:
            state = self.met.count
            self.keep(slot, observation.words)
        values.allow(state, observation.legal)
        return state

    def keep(self, slot: int, words: Array) -> None:
        for place in range(len(words)):
            self.states[self.met.count, place] = words[place]
        self.met.count += 1
        self.slots[slot] = self.met.count

    def has_room(self) -> bool:
        """Whether rows are free for a next state, a start state and the spare row of `Lookup`."""
        return bool(self.met.count + 4 <= len(self.states))

    def rehash(self) -> None:
        self.slots[:] = 0
        for state in range(self.met.count):
            self.slots[self.slot(self.states[state])] = state + 1


class Lookup(StateIndex):
    """A read-only index. Every state that was not met while learning maps to the first unused row."""

    def keep(self, slot: int, words: Array) -> None:
        pass

    def has_room(self) -> bool:
        return True
