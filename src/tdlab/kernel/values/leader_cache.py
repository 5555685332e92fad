"""A table for many actions, in which most updates and choices need no search."""

import math

from tdlab.base.arrays import Array
from tdlab.jit import simd
from tdlab.jit.intrinsics import below, rarely, select, unsigned
from tdlab.jit.simd import Vector
from tdlab.kernel.run import NOWHERE
from tdlab.kernel.values.greedy_cache import GreedyCachedTable


class Lead:
    action: int  # the state's only greedy action, or NOWHERE if several tie
    rival: float  # no other legal action has a higher value than this


class LeaderCachedTable(GreedyCachedTable):
    """It also notes each state's one best action, and a bound on the others' values.

    While that action stays above the bound, the greedy actions are known to be unchanged.
    """

    leads: Array

    set_and_search = GreedyCachedTable.set
    note_greedy = GreedyCachedTable.note_best
    pick_by_search = GreedyCachedTable.pick

    def set(self, state: int, action: int, value: float) -> None:
        lead = self.leads[unsigned(self.row(state))]
        is_leader = action == lead.action
        best = select(is_leader, value, self.best(state))
        rival = select(is_leader, lead.rival, max(lead.rival, value))
        if rarely(not best > rival):
            self.set_and_search(state, action, value)
        else:
            self.q[unsigned(self.start(state, 0) + self.column(action))] = value
            self.top[unsigned(state)], lead.rival = best, rival

    def note_best(self, state: int, best: Vector) -> None:
        self.note_greedy(state, best)
        lead = self.leads[unsigned(state)]
        lead.action, lead.rival = NOWHERE, math.inf
        if self.count_greedy(state) == 1:
            others = self.others_in(state, 0)
            for group in range(1, self.groups):
                others = simd.maximum(self.others_in(state, group), others)
            lead.action, lead.rival = self.first_greedy(state), simd.item(simd.highest(others), 0)

    def others_in(self, state: int, group: int) -> Vector:
        """A group's values, with greedy and illegal actions at −inf."""
        others = self.legal_in(state, group) & ~self.greedy_in(state, group, 0.0)
        return simd.only(self.vector(state, group), others, -math.inf)

    def pick(self, state: int, bits: int, explore: bool) -> int:
        leader = self.leads[unsigned(self.row(state))].action
        if rarely(leader == NOWHERE) or (explore and not self.legal.is_all()):
            return self.pick_by_search(state, bits, explore)
        action: int = select(explore, below(bits, self.actions), leader)
        return action
