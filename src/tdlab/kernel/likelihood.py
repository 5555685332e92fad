"""The likelihood of logged choices under many settings in turn, each by a replay from the start."""

import math

from tdlab.base.arrays import Array
from tdlab.jit.intrinsics import rarely
from tdlab.jit.packing import Packed, for_run, local_copy, set_number
from tdlab.jit.part import Part
from tdlab.kernel.learner import Learner
from tdlab.kernel.replay import Replay
from tdlab.kernel.run import FULL, NOWHERE, RUNNING, Run

LEAST = 1e-150
"""A less likely choice counts as this likely, so that a search can still tell one bad fit from another."""


class Follower(Learner):
    """A learner that draws no action, since all are given. Where one is missing, it takes a greedy one."""

    def choose(self, run: Run, state: int) -> int:
        return self.values.first_greedy(state)


class Likelihoods(Part):
    """Request i asks about `subjects[i]` under the settings `points[i]`.

    All the job's own arrays lie in `memory`, so copying `fresh` over it starts a new run.
    """

    log: Replay
    memory: Array
    fresh: Array
    numbers: Array  # pairs: a free setting, and a place among the packed numbers that holds it
    cells: Array  # the same for places in `memory`, such as those of the initial values
    first_block: Array  # of each subject
    first_row: Array  # of each block
    subjects: Array
    points: Array
    results: Array

    def start_afresh(self, request: int) -> None:
        for place in range(len(self.fresh)):
            self.memory[place] = self.fresh[place]
        for k in range(len(self.cells)):
            self.memory[self.cells[k, 1]] = self.points[request, self.cells[k, 0]]

    def of_block(self, block: int, take_notes: bool) -> float:
        """Σ log π(A | S). Probabilities are multiplied until they grow small, since logarithms are slow."""
        run, total, product = local_copy(self.log.job.run), 0.0, 1.0
        for row in range(self.first_row[block], self.first_row[block + 1]):
            found = self.log.step(run, row, True)
            if take_notes:
                self.log.note(row, found)
            if self.log.action[row] != NOWHERE:
                product *= max(found[1], LEAST) if 0 <= found[1] <= 1 else math.nan
            if rarely(product < LEAST):
                total, product = total + math.log(product), 1.0
            if rarely(run.status != RUNNING):
                self.log.job.store(run)
                return math.nan
        return total + math.log(product)


def log_likelihoods(pinned: Packed[Likelihoods], first: int, end: int, take_notes: bool) -> int:
    """Answer requests `first` to `end`, unless a part fills up. Returns the first request that is left.

    The answer is NaN if the values diverge or the policy is invalid.
    """
    asked = for_run(pinned, 0)
    for request in range(first, end):
        for k in range(len(asked.numbers)):
            set_number(pinned, asked.numbers[k, 1], asked.points[request, asked.numbers[k, 0]])
        tuned, subject, total = for_run(pinned, 0), asked.subjects[request], 0.0
        for block in range(asked.first_block[subject], asked.first_block[subject + 1]):
            tuned.start_afresh(request)
            total += tuned.of_block(block, take_notes)
            if tuned.log.job.run.status == FULL:
                return request
        asked.results[request] = total
    return end
