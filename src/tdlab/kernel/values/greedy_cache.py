"""Two variants of the table: one for Double Q-learning, and one that caches its greedy actions."""

from tdlab.base.arrays import Array
from tdlab.jit import simd
from tdlab.jit.intrinsics import signed, unsigned
from tdlab.kernel.values.stability import NoStabilityCheck
from tdlab.kernel.values.table import Table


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
    stability: NoStabilityCheck

    def set(self, state: int, action: int, value: float) -> None:
        group = 0 if self.groups == 1 else action >> 3
        simd.store(self.q, self.start(state, group), self.width, self.column(action) - 8 * group, value)
        self.refresh(state)

    def refresh(self, state: int) -> None:
        best = self.search(state)
        for group in range(self.groups):
            self.greedy[unsigned(state * self.groups + group)] = self.actions_valued(state, group, best)
        self.top[unsigned(state)] = best
        self.stability.notice(self, state)

    def has_settled(self) -> bool:
        return self.stability.has_settled()

    def best(self, state: int) -> float:
        value: float = self.top[unsigned(self.row(state))]
        return value

    def greedy_in(self, state: int, group: int, best: float) -> int:
        return signed(self.greedy[unsigned(self.row(state) * self.groups + group)])
