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

    While that action stays above the bound, the greedy actions are known to be unchanged. `top` holds two
    numbers for each state: its best value, and the bound.
    """

    leaders: Array  # each state's only greedy action, or NOWHERE if several tie

    set_and_search = GreedyCachedTable.set
    pick_by_search = GreedyCachedTable.pick
    first_by_search = GreedyCachedTable.first_greedy

    def best(self, state: int) -> float:
        value: float = self.top[unsigned(2 * self.row(state))]
        return value

    def leader(self, state: int) -> int:
        return signed(self.leaders[unsigned(self.row(state))])

    def set(self, state: int, action: int, value: float) -> None:
        """The value takes the place of the best one or of the bound, with no branch on which."""
        leader, old = self.leader(state), simd.load(self.top, 2 * state, 2)
        new = simd.replaced(old, signed(action != leader), value)
        bound = simd.item(simd.maximum(new, old), 1)
        keeps_lead = simd.item(new, 0) > bound
        if rarely(not keeps_lead):
            self.set_and_rank(state, action, value)
        else:
            self.q[unsigned(self.start(state, 0) + self.column(action))] = value
            simd.store(self.top, 2 * state, simd.replaced(new, 1, bound))

    def set_and_rank(self, state: int, action: int, value: float) -> None:
        """An action that overtakes a sole leader needs no search: the old best value bounds the others."""
        leader, best = self.leader(state), self.best(state)
        if leader != NOWHERE and value > best and self.allows(state, action):
            self.q[unsigned(self.start(state, 0) + action)] = value
            self.greedy[unsigned(state * self.groups + (leader >> 3))] = 0
            self.greedy[unsigned(state * self.groups + (action >> 3))] = 1 << (action & 7)
            self.note_leader(state, action, value, best)
        else:
            self.set_and_search(state, action, value)

    def note_best(self, state: int, best: Vector) -> None:
        count, leader, others = 0, 0, simd.only(best, 0, -math.inf)
        for group in range(self.groups):
            greedy = self.actions_valued(state, group, best)
            self.greedy[unsigned(state * self.groups + group)] = greedy
            count += simd.size(greedy)
            leader = select(greedy != 0, 8 * group + simd.first(greedy), leader)
            rivals = simd.only(self.vector(state, group), self.legal_in(state, group) & ~greedy, -math.inf)
            others = simd.maximum(rivals, others)
        bound = simd.item(simd.highest(others), 0) if count == 1 else math.inf
        self.note_leader(state, leader if count == 1 else NOWHERE, simd.item(best, 0), bound)

    def note_leader(self, state: int, leader: int, best: float, bound: float) -> None:
        self.leaders[unsigned(state)] = leader
        self.top[unsigned(2 * state)], self.top[unsigned(2 * state + 1)] = best, bound
        self.stability.notice(self, state)

    def first_greedy(self, state: int) -> int:
        return self.first_by_search(state) if rarely(self.leader(state) == NOWHERE) else self.leader(state)

    def pick(self, state: int, bits: int, explore: bool) -> int:
        if rarely(self.leader(state) == NOWHERE) or (explore and not self.legal.is_all()):
            return self.pick_by_search(state, bits, explore)
        action: int = select(explore, below(bits, self.actions), self.leader(state))
        return action
