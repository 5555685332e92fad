"""A table for many actions, in which most updates and choices need no search."""

import math

from tdlab.base.arrays import Array
from tdlab.jit import simd
from tdlab.jit.intrinsics import below, rarely, select, signed, unsigned
from tdlab.jit.simd import Vector
from tdlab.kernel.run import NOWHERE
from tdlab.kernel.values.greedy_cache import GreedyCachedTable


class LeaderCachedTable(GreedyCachedTable):
    """It also notes each state's one best action, and a bound on the others' values.

    While that action stays above the bound, the greedy actions are known to be unchanged.
    """

    leaders: Array  # each state's only greedy action, or NOWHERE if several tie
    tops: Array  # for each state, its best value and the bound

    set_and_search = GreedyCachedTable.set
    note_greedy = GreedyCachedTable.note_best
    pick_by_search = GreedyCachedTable.pick

    def best(self, state: int) -> float:
        value: float = self.tops[unsigned(2 * self.row(state))]
        return value

    def set(self, state: int, action: int, value: float) -> None:
        """The value takes the place of one of the two tops, with no branch on which."""
        old = simd.load(self.tops, 2 * self.row(state), 2)
        new = simd.replaced(old, signed(action != self.leaders[unsigned(state)]), value)
        bound = simd.item(simd.maximum(new, old), 1)
        if rarely(not simd.item(new, 0) > bound):
            self.set_and_search(state, action, value)
        else:
            self.q[unsigned(self.start(state, 0) + self.column(action))] = value
            simd.store(self.tops, 2 * state, simd.replaced(new, 1, bound))

    def note_best(self, state: int, best: Vector) -> None:
        self.tops[unsigned(2 * state)] = simd.item(best, 0)
        self.note_greedy(state, best)
        leader, bound = NOWHERE, math.inf
        if self.count_greedy(state) == 1:
            others = self.others_in(state, 0)
            for group in range(1, self.groups):
                others = simd.maximum(self.others_in(state, group), others)
            leader, bound = self.first_greedy(state), simd.item(simd.highest(others), 0)
        self.leaders[unsigned(state)], self.tops[unsigned(2 * state + 1)] = leader, bound

    def others_in(self, state: int, group: int) -> Vector:
        """A group's values, with greedy and illegal actions at −inf."""
        others = self.legal_in(state, group) & ~self.greedy_in(state, group, 0.0)
        return simd.only(self.vector(state, group), others, -math.inf)

    def pick(self, state: int, bits: int, explore: bool) -> int:
        leader = signed(self.leaders[unsigned(self.row(state))])
        if rarely(leader == NOWHERE) or (explore and not self.legal.is_all()):
            return self.pick_by_search(state, bits, explore)
        action: int = select(explore, below(bits, self.actions), leader)
        return action
