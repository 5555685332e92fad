"""Stores of action values.

A state's actions come in groups of up to eight. With few actions the compiler knows how many groups there
are, and every loop over them disappears.
"""

import functools
import math
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit import simd
from tdlab.jit.intrinsics import below, select, signed, unsigned
from tdlab.jit.part import Fixed, Part, fixed_if_small, shared
from tdlab.jit.simd import Vector
from tdlab.kernel.run import Run
from tdlab.kernel.values.masks import AllLegal, Legal, groups_of
from tdlab.kernel.values.state_index import Encoder

FEW_GROUPS = 4


@functools.cache
def _members(actions: int) -> Array:
    """A row for each set of actions, which repeats the set's members. Every set's size divides its length.

    A random column thus gives a uniformly random member without counting the set. Column k is member k.
    A small table is stored column by column, so that the set needs no multiplying to become an index.
    """
    length = math.lcm(*range(1, actions + 1))
    sets = [[action for action in range(actions) if bits >> action & 1] for bits in range(2**actions)]
    rows = [np.resize(np.array(members or [0], np.uint8), length) for members in sets]
    return np.array(rows, order="F" if actions <= 6 else "C")


def row_length(actions: int) -> int:
    """The actions, padded to whole vectors."""
    return 2 if actions <= 2 else 4 if actions <= 4 else 8 * groups_of(actions)


class Table(Part):
    """Q(s, a) for every pair."""

    actions: int
    groups: int
    width: int
    turns: int
    set_stride: int
    turn_stride: int
    members: Array
    legal: Legal
    encoder: Encoder
    checked: int  # for users' parts: a bad index raises IndexError instead of reading stray memory
    q: Array

    @classmethod
    def of(
        cls,
        q: Array,
        actions: int,
        legal: Legal | None,
        encoder: Encoder | None = None,
        checked: bool = False,
        **more: Any,
    ) -> Self:
        """From values as runs × states × `row_length(actions)`."""
        groups, grouped = groups_of(actions), min(actions, 8)
        members, last = _members(grouped), 2 ** (actions - 8 * (groups - 1)) - 1
        return cls(
            actions=fixed_if_small(actions),
            groups=Fixed(groups) if groups <= FEW_GROUPS else groups,
            width=Fixed(row_length(grouped)),
            turns=Fixed(members.shape[1]),
            set_stride=Fixed(members.strides[0]),
            turn_stride=Fixed(members.strides[1]),
            members=shared(members.ravel("K")),
            legal=legal or AllLegal(Fixed(last) if groups == 1 else last),
            encoder=encoder or Encoder(),
            checked=Fixed(checked),
            q=q.reshape(len(q), -1),
            **more,
        )

    def encode(self, run: Run, observation: Any) -> int:
        """The number of an observation's state in this store."""
        self.encoder.check(run, observation)
        return self.encoder.encode(self, observation)

    def peek(self, observation: Any) -> int:
        """For a continuous observation: `encode` that changes nothing."""
        return self.encoder.peek(observation)

    def allow(self, state: int, sets: Array) -> None:
        """Set a state's legal actions, unless none is given, as on termination."""
        given = changed = 0
        for group in range(self.groups):
            given, changed = given | sets[group], changed | sets[group] ^ self.legal_in(state, group)
        if given and changed:
            self.legal.set(state, sets, self.groups)
            self.refresh(state)

    def row(self, state: int) -> int:
        """Every state that is used passes through here, and every action through `column`."""
        if self.checked and unsigned(state) >= unsigned(len(self.q)) // unsigned(self.groups * self.width):
            raise IndexError("there is no such state")
        return state

    def column(self, action: int) -> int:
        if self.checked and unsigned(action) >= unsigned(self.actions):
            raise IndexError("there is no such action")
        return action

    def start(self, state: int, group: int) -> int:
        return (self.row(state) * self.groups + group) * self.width

    def get(self, state: int, action: int) -> float:
        value: float = self.q[unsigned(self.start(state, 0) + self.column(action))]
        return value

    def set(self, state: int, action: int, value: float) -> None:
        self.q[unsigned(self.start(state, 0) + self.column(action))] = value

    # A table is the simplest function of weights: each pair's value is one of them.

    def is_exact(self) -> bool:
        """Whether `get` shows a change at once. Otherwise it does after `recompute`."""
        return True

    def is_of_states(self) -> bool:
        """Whether it holds V(s), which is the same for every action."""
        return False

    def is_binary(self) -> bool:
        """Whether every derivative is 0 or 1."""
        return True

    def recompute(self, state: int) -> None:
        """Bring a state's values up to date with the weights."""

    def recompute_after(self, state: int, action: int) -> None:
        """`recompute`, where all that has been `set` since the last one is this action, in any state."""

    def value_before_update(self, state: int, action: int) -> float:
        """The value of the pair just taken, which an update starts from."""
        return self.get(state, action)

    def gradient(self, state: int, action: int) -> int:
        """Get ready for `partial`, and say how many weights this value depends on."""
        return 1

    def partial(self, state: int, action: int, k: int) -> tuple[int, float]:
        """The k-th of those weights, and the derivative by it."""
        return self.start(state, 0) + action, 1.0

    def share(self, state: int, action: int) -> float:
        """The factor by which each weight's step size is scaled."""
        return 1.0

    def pair_of(self, weight: int) -> tuple[int, int]:
        length = unsigned(self.groups * self.width)
        return signed(unsigned(weight) // length), signed(unsigned(weight) % length)

    def add_to_weight(self, weight: int, amount: float) -> None:
        self.q[unsigned(weight)] += amount
        self.refresh(self.pair_of(weight)[0])

    def descend(self, state: int, action: int, weights: int, amount: float) -> None:
        """After `gradient`: w ← w + amount × share × ∇Q."""
        amount *= self.share(state, action)
        for k in range(weights):
            weight, x = self.partial(state, action, k)
            self.add_to_weight(weight, amount * x)

    def refresh(self, state: int) -> None:
        """Update any cache after a state's values or legal actions were written directly."""

    def has_settled(self) -> bool:
        """Asked at the end of each step: whether the greedy policy has been unchanged long enough to stop."""
        return False

    def legal_in(self, state: int, group: int) -> int:
        return self.legal.group(self.row(state), group, self.groups)

    def allows(self, state: int, action: int) -> bool:
        legal = self.legal_in(state, self.column(action) >> 3)
        return self.legal.is_all() or legal >> (action & 7) & 1 == 1

    def count_legal(self, state: int) -> int:
        count = 0
        for group in range(self.groups):
            count += simd.size(self.legal_in(state, group))
        return count

    def vector(self, state: int, group: int) -> Vector:
        return simd.load(self.q, self.start(state, group), self.width)

    def values_in(self, state: int, group: int) -> Vector:
        """A group's values, with illegal actions at −inf."""
        return simd.only(self.vector(state, group), self.legal_in(state, group), -math.inf)

    def best(self, state: int) -> float:
        """max Q(s, ·) over the legal actions."""
        best: float = simd.item(self.search(state), 0)
        return best

    def search(self, state: int) -> Vector:
        """The best value, in every lane."""
        best = self.values_in(state, 0)
        for group in range(1, self.groups):
            best = simd.maximum(self.values_in(state, group), best)
        return simd.highest(best)

    def mean(self, state: int) -> float:
        """Over the legal actions."""
        total = 0.0
        for action in range(self.actions):
            total += self.get(state, action) if self.allows(state, action) else 0.0
        return total / self.count_legal(state)

    def actions_valued(self, state: int, group: int, value: float | Vector) -> int:
        """The legal actions of a group that have this value."""
        equal: int = simd.equal_to(self.vector(state, group), value)
        return equal & self.legal_in(state, group)

    def greedy_in(self, state: int, group: int, best: float) -> int:
        return self.actions_valued(state, group, best)

    def count_greedy(self, state: int) -> int:
        best, count = self.best(state), 0
        for group in range(self.groups):
            count += simd.size(self.greedy_in(state, group, best))
        return count

    def greedy_share(self, state: int, action: int) -> float:
        """π(a | s) for the greedy policy, in which tied actions share alike."""
        return 1 / self.count_greedy(state) if self.get(state, action) == self.best(state) else 0.0

    def member(self, among: int, turn: int) -> int:
        return signed(self.members[unsigned(among * self.set_stride + turn * self.turn_stride)])

    def first_greedy(self, state: int) -> int:
        return self.candidate(state, self.best(state), False, 0)

    def candidates(self, state: int, group: int, best: float, explore: bool) -> int:
        """The greedy actions, or all legal ones: with no branch, since no predictor can guess ε."""
        among: int = select(explore, self.legal_in(state, group), self.greedy_in(state, group, best))
        return among

    def pick(self, state: int, bits: int, explore: bool) -> int:
        """A uniform choice among the greedy actions or, to explore, among all legal ones."""
        best = self.best(state)
        if self.groups == 1:
            return self.member(self.candidates(state, 0, best, explore), below(bits, self.turns))
        count = 0
        for group in range(self.groups):
            count += simd.size(self.candidates(state, group, best, explore))
        return self.candidate(state, best, explore, below(bits, count))

    def candidate(self, state: int, best: float, explore: bool, turn: int) -> int:
        """The candidate action with this index. Its group is found by arithmetic, to avoid a branch."""
        among = self.candidates(state, 0, best, explore)
        found, left = 0, turn
        for group in range(1, self.groups):
            is_later = left >= simd.size(among)
            if self.groups > FEW_GROUPS and not is_later:
                break
            found, left = found + is_later, select(is_later, left - simd.size(among), left)
            among = select(is_later, self.candidates(state, group, best, explore), among)
        return 8 * found + self.member(among, left)
