"""The transition graph of a process, which has an edge wherever a transition has a positive probability.

At γ=1 the graph alone decides which values are finite. An *end component* is a set of states and actions
in which a policy can stay for ever (de Alfaro 1997). The searches are compiled, because they filter rows
as they go and `finite_horizon` calls them from compiled code.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.dp.distance import steps_to_end
from tdlab.dp.process import Flags, Ints, Process, span
from tdlab.jit.compiler import compiled
from tdlab.mdp.model import Model


def can_end(model: Model) -> bool:
    """Whether some episode terminates."""
    return steps_to_end(model) is not None


class Sources(NamedTuple):
    """The rows that lead to state s are `row[first[s] : first[s + 1]]`."""

    width: int
    first: Ints
    row: NDArray[np.uint32]


class Graph:
    """Backward searches through a process. In each method, `rows` marks the rows that may be used."""

    def __init__(self, process: Process) -> None:
        self.process = process

    @functools.cached_property
    def sources(self) -> Sources:
        return sources_of(self.process)

    def distance(self, rows: Flags, goals: Flags) -> Ints:
        """The fewest transitions from each state to one of `goals`, or −1 if there is no path."""
        seeds = np.flatnonzero(goals)
        return search(self.sources, rows, seeds, len(seeds))[1]

    def layers(self, rows: Flags, goals: Flags) -> tuple[Ints, Ints]:
        """All states, nearest to `goals` first, and where in that order each distance begins."""
        seeds = np.concatenate([np.flatnonzero(goals), np.arange(len(goals))])
        order, distance = search(self.sources, rows, seeds, int(goals.sum()))
        return order, np.concatenate([[0], np.cumsum(np.bincount(distance))])

    def closed_rows(self, rows: Flags, absorbing: Flags | None = None) -> Flags:
        """The largest subset of `rows` whose every next state has a row in the subset, or is `absorbing`.

        Without absorbing states, these are the rows that lie in an end component or surely lead to one.
        """
        rows = rows.copy()
        if rows.any():
            _prune(
                self.sources,
                rows,
                np.zeros(self.process.states, np.bool_) if absorbing is None else absorbing,
            )
        return rows

    def surely_terminating(self, rows: Flags, absorbing: Flags) -> tuple[Flags, Ints]:
        """The rows after which some policy terminates or is absorbed with probability 1, and the
        distances.
        """
        while True:
            distance = self.distance(rows, absorbing | self.process.any_row(rows & self.process.ends))
            lost = rows & np.repeat(distance < 0, self.process.width)
            kept = self.closed_rows(rows & ~lost, absorbing) if (distance < 0).any() else rows
            if np.array_equal(kept, rows & ~lost):
                return kept, distance
            rows = kept


def matrix(process: Process) -> Any:
    """The weights as a SciPy matrix of rows × states."""
    from scipy.sparse import csr_array

    arrays = (process.weight, process.target, process.first)
    result = csr_array(arrays, shape=(len(process.reward), process.states), copy=True)
    result.sum_duplicates()
    return result


def closed_classes(chain: Process) -> Ints:
    """For each state, the number of its closed (recurrent) class, or −1 if it is transient."""
    from scipy.sparse.csgraph import connected_components

    count, label = connected_components(matrix(chain), connection="strong")
    origin = np.repeat(label, np.diff(chain.first))
    closed = np.ones(count, np.bool_)
    closed[origin[origin != label[chain.target]]] = closed[label[chain.leak > 0]] = False
    return np.where(closed, np.cumsum(closed) - 1, -1)[label]  # type: ignore[no-any-return]


@compiled
def sources_of(process: Process) -> Sources:
    """The graph with its edges reversed."""
    first = np.zeros(len(process.reward) // process.width + 1, np.int64)
    for state in process.target:
        first[state] += 1
    for state in range(1, len(first)):
        first[state] += first[state - 1]
    rows = np.empty(len(process.target), np.uint32)
    for row in range(len(process.reward)):
        for k in span(process.first, row):
            first[process.target[k]] -= 1
            rows[first[process.target[k]]] = row
    return Sources(process.width, first, rows)


@compiled
def search(sources: Sources, rows: Flags, seeds: Ints, together: int) -> tuple[Ints, Ints]:
    """Breadth-first search backwards: the states in the order found, and their distances.

    It starts from the first `together` seeds at once, and then from each later seed that is still unseen.
    """
    order, distance = np.empty(len(sources.first) - 1, np.int64), np.empty(len(sources.first) - 1, np.int64)
    for place in range(len(distance)):
        distance[place] = -1
    done = found = 0
    for index, seed in enumerate(seeds):
        if distance[seed] < 0:
            distance[seed] = distance[order[done - 1]] + 1 if done else 0
            order[found] = seed
            found += 1
        while index + 1 >= together and done < found:
            for k in span(sources.first, order[done]):
                state = np.uint32(sources.row[k] // np.uint32(sources.width))
                if distance[state] < 0 and rows[sources.row[k]]:
                    distance[state], order[found] = distance[order[done]] + 1, state
                    found += 1
            done += 1
    return order[:found], distance


@compiled
def _prune(sources: Sources, rows: Flags, absorbing: Flags) -> None:
    """Unmark each row that can lead to a state that has no rows left and is not absorbing, repeatedly."""
    left, stack, size = np.zeros(len(absorbing), np.int64), np.empty(len(absorbing), np.int64), 0
    for state in range(len(absorbing)):
        left[state] = absorbing[state]
        for row in range(state * sources.width, (state + 1) * sources.width):
            left[state] += rows[row]
        if not left[state]:
            stack[size] = state
            size += 1
    while size:
        size -= 1
        for k in span(sources.first, stack[size]):
            if rows[sources.row[k]]:
                rows[sources.row[k]], state = False, sources.row[k] // sources.width
                left[state] -= 1
                if not left[state]:
                    stack[size] = state
                    size += 1
