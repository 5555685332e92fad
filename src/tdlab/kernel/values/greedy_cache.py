"""Two variants of the table: one for Double Q-learning, and one that caches its greedy actions."""

import math

from tdlab.base.arrays import Array
from tdlab.jit import simd
from tdlab.jit.intrinsics import rarely, select, signed, unsigned
from tdlab.jit.simd import Vector
from tdlab.kernel.values.stability import NoStabilityCheck
from tdlab.kernel.values.table import Table

FEW_STATES = 4


class DoubleTable(Table):
    """Two tables in one: state s has rows 2s and 2s + 1, with the same legal actions."""

    def legal_in(self, state: int, group: int) -> int:
        return self.legal.group(state >> 1, group, self.groups)


class GreedyCachedTable(Table):
    """A table that notes a state's best value and greedy actions whenever one of its values changes.

    Choosing is then one lookup instead of a search, which doubles the speed of one-step learning.
    Rules that write many values per step are faster on the plain `Table`.
    """

    greedy: Array
    top: Array
    has_few_states: int
    stability: NoStabilityCheck

    def set(self, state: int, action: int, value: float) -> None:
        """The best of the other actions is found while the processor still works out the new value."""
        others = simd.replaced(self.values_in(state, 0), self.column(action), -math.inf)
        for group in range(1, self.groups):
            in_group = simd.replaced(self.values_in(state, group), action - 8 * group, -math.inf)
            others = simd.maximum(in_group, others)
        own = 0 if self.groups == 1 else action >> 3
        changed = simd.replaced(self.vector(state, own), action - 8 * own, value)
        simd.store(self.q, self.start(state, own), changed)
        rival = select(self.allows(state, action), value, -math.inf)
        self.note_best(state, simd.maximum(simd.highest(others), rival))

    def refresh(self, state: int) -> None:
        self.note_best(state, self.search(state))

    def note_best(self, state: int, best: Vector) -> None:
        """With few states, each choice would wait for the update before it.

        So there only a change is written, and the processor runs ahead on the guess that there is none.
        """
        for group in range(self.groups):
            place, greedy = unsigned(state * self.groups + group), self.actions_valued(state, group, best)
            if not self.has_few_states or rarely(self.greedy[place] != greedy):
                self.greedy[place] = greedy
        self.top[unsigned(state)] = simd.item(best, 0)
        self.stability.notice(self, state)

    def has_settled(self) -> bool:
        return self.stability.has_settled()

    def best(self, state: int) -> float:
        value: float = self.top[unsigned(self.row(state))]
        return value

    def greedy_in(self, state: int, group: int, best: float) -> int:
        return signed(self.greedy[unsigned(self.row(state) * self.groups + group)])
