"""Stores of action values.

A state's actions come in groups of up to eight, and a set of them is a byte per group. With few
actions there is one group, known to the compiler, and every loop over groups disappears.
"""

import functools
import math
from typing import Any, Self

import numpy as np

from tdlab.kernel import lanes
from tdlab.kernel.bits import below, signed, unsigned
from tdlab.kernel.finder import Encoder
from tdlab.kernel.part import Array, Fixed, Part, fixed_if_small, shared
from tdlab.kernel.run import Run
from tdlab.kernel.stability import Unwatched


class Legal(Part):
    """Which actions each state allows."""

    def group(self, state: int, group: int, groups: int) -> int:
        raise NotImplementedError

    def set(self, state: int, sets: Array) -> None:
        """Where they can change: a state's legal actions, a byte per group."""


class AllLegal(Legal):
    last_group: int

    def group(self, state: int, group: int, groups: int) -> int:
        return self.last_group if group == groups - 1 else 0xFF


class SomeLegal(Legal):
    sets: Array

    def group(self, state: int, group: int, groups: int) -> int:
        return signed(self.sets[unsigned(state * groups + group)])

    def set(self, state: int, sets: Array) -> None:
        for group in range(len(sets)):
            self.sets[state * len(sets) + group] = sets[group]


def packed(mask: Array) -> Array:
    """Booleans per action, as a byte per group."""
    return np.packbits(mask, axis=-1, bitorder="little")


@functools.cache
def _members(actions: int) -> Array:
    """A row per set, in which its members take turns. Every set's size divides the row's length.

    A uniform column is thus a uniform member, with no wait for the set's size, and column k is member k.
    """
    length = math.lcm(*range(1, actions + 1))
    sets = [[action for action in range(actions) if bits >> action & 1] for bits in range(2**actions)]
    return shared(np.concatenate([np.resize(np.array(members or [0], np.uint8), length) for members in sets]))


def row_length(actions: int) -> int:
    """The actions, padded to whole vectors."""
    return 2 if actions <= 2 else 4 if actions <= 4 else 8 * math.ceil(actions / 8)


class Table(Part):
    """Q(s, a) for every pair."""

    actions: int
    groups: int
    width: int
    turns: int
    members: Array
    legal: Legal
    encoder: Encoder
    q: Array

    @classmethod
    def of(
        cls, q: Array, actions: int, legal: Legal | None, encoder: Encoder | None = None, **more: Any
    ) -> Self:
        """From values as runs × states × `row_length(actions)`."""
        groups, grouped = math.ceil(actions / 8), min(actions, 8)
        return cls(
            actions=fixed_if_small(actions),
            groups=Fixed(1) if groups == 1 else groups,
            width=Fixed(row_length(grouped)),
            turns=Fixed(len(_members(grouped)) >> grouped),
            members=_members(grouped),
            legal=legal or AllLegal(Fixed(2 ** (actions - 8 * (groups - 1)) - 1)),
            encoder=encoder or Encoder(),
            q=q.reshape(len(q), -1),
            **more,
        )

    def encode(self, run: Run, observation: Any) -> int:
        """The state by which this store knows an observation."""
        return self.encoder.encode(self, observation)

    def allow(self, state: int, sets: Array) -> None:
        """Set a state's legal actions, unless none is given, as on termination."""
        given = changed = 0
        for group in range(self.groups):
            given, changed = given | sets[group], changed | sets[group] ^ self.legal_in(state, group)
        if given and changed:
            self.legal.set(state, sets)
            self.refresh(state)

    def row(self, state: int) -> int:
        """Every state that is used passes through here, and every action through `column`."""
        return state

    def column(self, action: int) -> int:
        return action

    def start(self, state: int, group: int) -> int:
        return (self.row(state) * self.groups + group) * self.width

    def get(self, state: int, action: int) -> float:
        value: float = self.q[unsigned(self.start(state, 0) + self.column(action))]
        return value

    def set(self, state: int, action: int, value: float) -> None:
        self.q[unsigned(self.start(state, 0) + self.column(action))] = value

    def add(self, state: int, action: int, amount: float) -> None:
        self.set(state, action, self.get(state, action) + amount)

    def refresh(self, state: int) -> None:
        """Take note that a state's values or legal actions were changed from outside."""

    def has_settled(self) -> bool:
        """Asked at the end of each step: whether the greedy policy has kept for long enough to stop."""
        return False

    def legal_in(self, state: int, group: int) -> int:
        return self.legal.group(self.row(state), group, self.groups)

    def allows(self, state: int, action: int) -> bool:
        return self.legal_in(state, self.column(action) >> 3) >> (action & 7) & 1 == 1

    def count_legal(self, state: int) -> int:
        count = 0
        for group in range(self.groups):
            count += lanes.size(self.legal_in(state, group))
        return count

    def highest_in(self, state: int, group: int) -> float:
        value: float = lanes.highest(
            self.q, self.start(state, group), self.width, self.legal_in(state, group)
        )
        return value

    def best(self, state: int) -> float:
        """max Q(s, ·) over the legal actions."""
        return self.search(state)

    def search(self, state: int) -> float:
        best = self.highest_in(state, 0)
        for group in range(1, self.groups):
            best = max(best, self.highest_in(state, group))
        return best

    def mean(self, state: int) -> float:
        """Over the legal actions."""
        total = 0.0
        for action in range(self.actions):
            total += self.get(state, action) if self.allows(state, action) else 0.0
        return total / self.count_legal(state)

    def worth(self, state: int, group: int, value: float) -> int:
        """The legal actions of a group that have this value."""
        equal: int = lanes.equal_to(self.q, self.start(state, group), self.width, value)
        return equal & self.legal_in(state, group)

    def greedy_in(self, state: int, group: int, best: float) -> int:
        return self.worth(state, group, best)

    def count_greedy(self, state: int) -> int:
        best, count = self.best(state), 0
        for group in range(self.groups):
            count += lanes.size(self.greedy_in(state, group, best))
        return count

    def greedy_share(self, state: int, action: int) -> float:
        """π(a | s) for the greedy policy, in which tied actions share alike."""
        return 1 / self.count_greedy(state) if self.get(state, action) == self.best(state) else 0.0

    def member(self, among: int, turn: int) -> int:
        return signed(self.members[unsigned(among * self.turns + turn)])

    def first_greedy(self, state: int) -> int:
        return self.candidate(state, self.best(state), False, 0)

    def candidates(self, state: int, group: int, best: float, explore: bool) -> int:
        """The greedy actions, or all legal ones: by arithmetic, since no branch predictor can guess ε."""
        return self.greedy_in(state, group, best) | (self.legal_in(state, group) & -signed(explore))

    def pick(self, state: int, bits: int, explore: bool) -> int:
        """A uniform choice among the greedy actions or, to explore, among all legal ones."""
        best = self.best(state)
        if self.groups == 1:
            return self.member(self.candidates(state, 0, best, explore), below(bits, self.turns))
        count = 0
        for group in range(self.groups):
            count += lanes.size(self.candidates(state, group, best, explore))
        return self.candidate(state, best, explore, below(bits, count))

    def candidate(self, state: int, best: float, explore: bool, turn: int) -> int:
        """The candidate with this number."""
        for group in range(self.groups):
            among = self.candidates(state, group, best, explore)
            if turn < lanes.size(among):
                return 8 * group + self.member(among, turn)
            turn -= lanes.size(among)
        return 0


class Halves(Table):
    """Two tables in one: state s has rows 2s and 2s + 1, with the same legal actions."""

    def legal_in(self, state: int, group: int) -> int:
        return self.legal.group(state >> 1, group, self.groups)


class RankedTable(Table):
    """A table that notes a state's best value and greedy actions whenever one of its values changes.

    Choosing then waits for one byte instead of a search, which doubles the speed of one-step learning.
    Rules that write many values per step are faster on the plain `Table`.
    """

    greedy: Array
    top: Array
    stability: Unwatched

    def set(self, state: int, action: int, value: float) -> None:
        group = 0 if self.groups == 1 else action >> 3
        lanes.store(self.q, self.start(state, group), self.width, self.column(action) - 8 * group, value)
        self.refresh(state)

    def refresh(self, state: int) -> None:
        best = self.search(state)
        for group in range(self.groups):
            self.greedy[unsigned(state * self.groups + group)] = self.worth(state, group, best)
        self.top[unsigned(state)] = best
        self.stability.notice(self, state)

    def has_settled(self) -> bool:
        return self.stability.has_settled()

    def best(self, state: int) -> float:
        value: float = self.top[unsigned(self.row(state))]
        return value

    def greedy_in(self, state: int, group: int, best: float) -> int:
        return signed(self.greedy[unsigned(self.row(state) * self.groups + group)])
