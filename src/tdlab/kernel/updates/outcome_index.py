"""Shortcuts through a pair's list of outcomes, so that hundreds of them cost little more than a few.

They follow from the lists, and so are not saved. Each outcome has two kinds:

- two branches of a search tree, which tells outcomes apart by one bit of the next state at each level;
- a jump to an older outcome, over 1, 3, 7, … of them, as in a skew-binary list (Myers 1983).
"""

import dataclasses
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import signed, unsigned
from tdlab.jit.part import Part, records, widened


class Node:
    even: np.uint32
    odd: np.uint32
    jump: np.uint32
    length: np.uint32  # how many outcomes the jump leaves behind, this one included
    count: int  # how often they were seen


class Covered:
    outcomes: int


class OutcomeIndex(Part):
    roots: Array
    nodes: Array  # one for each place in the pool
    covered: Any

    @classmethod
    def of(cls, runs: int, states: int, actions: int, room: int) -> Self:
        roots, nodes = np.zeros((runs, states, actions), np.uint32), records(Node, (runs, room))
        return cls(roots, nodes, records(Covered, runs))

    def with_room(self, room: int) -> Self:
        return (
            self
            if room <= self.nodes.shape[1]
            else dataclasses.replace(self, nodes=widened(self.nodes, room))
        )

    def node(self, index: int) -> Any:
        return self.nodes[unsigned(index)]

    def branch(self, index: int, bits: int) -> int:
        return signed(self.node(index).odd if bits & 1 else self.node(index).even)

    def cover(self, pool: Array, used: int) -> None:
        """Index the outcomes that are new. That is one, or all of them after loading."""
        for index in range(self.covered.outcomes + 1, used + 1):
            self.plant(index, pool[index])
            node, older = self.node(index), self.node(pool[index].sibling)
            node.jump, node.length, node.count = pool[index].sibling, 1, pool[index].count
            oldest = self.node(older.jump)
            if older.length and older.length == oldest.length:
                node.jump, node.length = oldest.jump, 1 + 2 * older.length
                node.count += older.count + oldest.count
        self.covered.outcomes = used

    def plant(self, index: int, seen: Any) -> None:
        parent, bits = signed(self.roots[seen.state, seen.action]), signed(seen.next_state)
        if not parent:
            self.roots[seen.state, seen.action] = index
            return
        while self.branch(parent, bits):
            parent, bits = self.branch(parent, bits), bits >> 1
        if bits & 1:
            self.node(parent).odd = index
        else:
            self.node(parent).even = index

    def find(self, pool: Array, t: Any) -> int:
        """A transition's outcome, or 0 if it is new."""
        index, bits = signed(self.roots[unsigned(t.state), unsigned(t.action)]), t.next_state
        while index:
            seen = pool[unsigned(index)]
            if seen.next_state == t.next_state and seen.terminated == t.terminated:
                break
            index, bits = self.branch(index, bits), bits >> 1
        return index

    def recount(self, pool: Array, newest: int, changed: int, amount: int) -> None:
        """Update the total of each jump that passes over an outcome whose count has changed."""
        index = newest
        while index >= changed:
            node = self.node(index)
            if node.jump < changed:
                node.count += amount
            index = signed(pool[unsigned(index)].sibling if node.jump < changed else node.jump)

    def at_turn(self, pool: Array, newest: int, turn: int) -> int:
        """The outcome at a position in the list, newest first, if each were repeated as often as it was
        seen."""
        index, seen = newest, pool[unsigned(newest)]
        while turn >= seen.count and seen.sibling:
            node = self.node(index)
            if turn >= node.count and node.jump:
                index, turn = signed(node.jump), turn - node.count
            else:
                index, turn = signed(seen.sibling), turn - seen.count
            seen = pool[unsigned(index)]
        return index
