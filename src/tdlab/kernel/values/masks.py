"""Which actions each state allows. They come in groups of eight, and a set of them is a byte per group."""

import numpy as np

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import signed, unsigned
from tdlab.jit.part import Part


class Legal(Part):
    def group(self, state: int, group: int, groups: int) -> int:
        raise NotImplementedError

    def is_all(self) -> bool:
        return False

    def set(self, state: int, sets: Array, groups: int) -> None:
        """Where they can change: a state's legal actions, a byte per group."""


class AllLegal(Legal):
    last_group: int

    def group(self, state: int, group: int, groups: int) -> int:
        return self.last_group if group == groups - 1 else 0xFF

    def is_all(self) -> bool:
        return True


class SomeLegal(Legal):
    sets: Array

    def group(self, state: int, group: int, groups: int) -> int:
        return signed(self.sets[unsigned(state * groups + group)])

    def set(self, state: int, sets: Array, groups: int) -> None:
        for group in range(groups):
            self.sets[state * groups + group] = sets[group]


def packed(mask: Array) -> Array:
    """Booleans per action, as a byte per group."""
    return np.packbits(mask, axis=-1, bitorder="little")


def groups_of(actions: int) -> int:
    return -(-actions // 8)
