"""The model that a planner learns: how often each outcome has followed each pair.

Outcomes sit in one pool, linked into a list per pair and a list per next state. Index 0 ends a list.
"""

import dataclasses
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import below, unsigned
from tdlab.jit.part import Part, records, widened
from tdlab.kernel.run import Transition
from tdlab.kernel.updates.outcome_index import OutcomeIndex

FIRST_ROOM = 256


class ObservedOutcome:
    state: np.uint32
    action: np.uint32
    next_state: np.uint32
    terminated: np.uint32
    count: int
    reward: float  # the mean
    sibling: np.uint32  # the next outcome of the same pair
    neighbour: np.uint32  # the next outcome with the same next state


class Pair:
    newest: int
    count: int
    last_tried: int


class Used:
    outcomes: int


class LearnedModel(Part):
    """With `last_only` it is the book's deterministic model, which keeps only a pair's last outcome."""

    last_only: bool
    pairs: Array
    arrivals: Array  # per state, the newest outcome that leads to it
    pool: Array
    used: Any
    shortcuts: OutcomeIndex

    @classmethod
    def of(cls, last_only: bool, runs: int, states: int, actions: int) -> Self:
        pairs, arrivals = records(Pair, (runs, states, actions)), np.zeros((runs, states), np.uint32)
        pool, used = records(ObservedOutcome, (runs, FIRST_ROOM)), records(Used, runs)
        return cls(last_only, pairs, arrivals, pool, used, OutcomeIndex.of(runs, states, actions, FIRST_ROOM))

    def pair(self, state: int, action: int) -> Any:
        return self.pairs[unsigned(state), unsigned(action)]

    def learn(self, t: Transition, step: int) -> None:
        self.shortcuts.cover(self.pool, self.used.outcomes)
        pair = self.pair(t.state, t.action)
        if self.last_only and pair.count and pair.newest:
            last = self.shortcuts.at_turn(self.pool, pair.newest, 0)
            self.count(pair, last, -1)
            self.pool[unsigned(last)].reward = 0.0
        index = self.shortcuts.find(self.pool, t) or self.add(t)
        self.count(pair, index, 1)
        seen = self.pool[unsigned(index)]
        seen.reward += (t.reward - seen.reward) / seen.count
        pair.last_tried = step

    def count(self, pair: Any, index: int, amount: int) -> None:
        self.pool[unsigned(index)].count += amount
        pair.count += amount
        self.shortcuts.recount(self.pool, pair.newest, index, amount)

    def add(self, t: Transition) -> int:
        self.used.outcomes += 1
        index: int = self.used.outcomes
        seen, pair = self.pool[index], self.pair(t.state, t.action)
        seen.state, seen.action, seen.next_state, seen.terminated = (
            t.state,
            t.action,
            t.next_state,
            t.terminated,
        )
        seen.sibling, pair.newest = pair.newest, index
        seen.neighbour, self.arrivals[t.next_state] = self.arrivals[t.next_state], index
        self.shortcuts.cover(self.pool, index)
        return index

    def sample(self, pair: Any, bits: int) -> Any:
        """Draw an outcome of a tried pair, in proportion to how often it was seen."""
        return self.pool[unsigned(self.shortcuts.at_turn(self.pool, pair.newest, below(bits, pair.count)))]

    def has_room(self) -> bool:
        return bool(self.used.outcomes + 1 < len(self.pool))

    def grown(self) -> Self:
        room = self.pool.shape[1]
        pool = self.pool if self.used["outcomes"].max() + 1 < room else widened(self.pool, 2 * room)
        return dataclasses.replace(self, pool=pool, shortcuts=self.shortcuts.with_room(pool.shape[1]))

    def is_valid(self) -> bool:
        """Every link leads to an older outcome, so no list runs in a circle."""
        used, older = self.used["outcomes"][0], np.maximum(np.arange(self.pool.shape[1]), 1)
        heads = np.concatenate([self.pairs["newest"].ravel(), self.arrivals.ravel()])
        linked = (self.pool["sibling"] < older).all() and (self.pool["neighbour"] < older).all()
        return bool(linked and 0 <= heads.min() <= heads.max() <= used < len(older))
