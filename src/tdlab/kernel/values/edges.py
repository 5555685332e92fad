"""Bins whose edges the user gives."""

from typing import Any

from tdlab.base.arrays import Array
from tdlab.kernel.values.linear import Binned


class BinnedByEdges(Binned):
    """Row d of `edges` starts with the rising edges of dimension d. A cell includes its lower edge."""

    edges: Array

    def peek(self, observation: Any) -> int:
        state = 0
        for d in range(self.dimensions):
            coordinate, low, high = observation.coordinate(d), 0, self.bins[d] - 1
            while low < high:  # binary search
                middle = (low + high) // 2
                if coordinate >= self.edges[d, middle]:
                    low = middle + 1
                else:
                    high = middle
            state = state * self.bins[d] + low
        return state
