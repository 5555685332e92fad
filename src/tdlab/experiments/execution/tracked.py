"""Tracking the runs of a comparison."""

import numbers
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.engine.batch import Batch
from tdlab.engine.budget import Budget
from tdlab.engine.hooks import Hook
from tdlab.engine.learners import Learners
from tdlab.evaluation.tracking.request import Tracking
from tdlab.experiments.results.arm import RunData, block_ends, columns_of, new_log
from tdlab.kernel.recorders import ENDLESS, Episodes


class Table:
    """What a batch's tracker measures, as runs × columns × checkpoints."""

    def __init__(self, tracking: Tracking, runs: int, budget: Budget) -> None:
        self._columns = tracking.columns
        self.values = np.full((runs, len(self._columns), len(tracking.places(budget))), np.nan)

    def keep(self, runs: Array, checkpoint: int, columns: dict[str, Any]) -> None:
        for name, values in columns.items():
            if not isinstance(values[0], numbers.Real | np.bool_ | None):
                raise TypeError(
                    f"in compare a tracked function must return a number, and {name} returned "
                    f"a {type(values[0]).__name__}. Use learn to track other things"
                )
            self.values[runs, self._columns.index(name), checkpoint] = np.array(values, float)


class AgentRecord(Hook):
    """Sums one run's episodes in an arm's blocks.

    A run that the user's functions see is a whole agent, and so records each episode instead of those sums.
    """

    def __init__(self, budget: Budget) -> None:
        self._budget, self._ends = budget, block_ends(budget)
        self.unit = "steps" if budget.unit == "steps" else None
        self._carried = np.zeros(len(self._ends))

    def next_checkpoint(self, count: int) -> int:
        return int(np.append(self._ends, ENDLESS)[np.searchsorted(self._ends, count, "right")])

    def at_checkpoint(self, batch: Batch, runs: Array) -> None:
        self._carried[self._ends == batch.runs["steps"][0]] = batch.runs["total"][0]

    def columns(self, batch: Learners) -> RunData:
        history, columns = batch.history(), columns_of(new_log(1, self._budget))
        log = batch.job.learner.log
        assert isinstance(log, Episodes)
        if log.first:
            raise ValueError("compare needs the history of each run; do not call forget_history in it")
        by_steps = self._budget.unit == "steps"
        ended_at = np.cumsum(history.lengths) if by_steps else np.arange(1, len(history) + 1)
        blocks = np.searchsorted(self._ends, ended_at)
        for name in columns.keys() - {"carried"}:
            weights = None if name == "episodes" else getattr(history, name)
            columns[name][0] = np.bincount(blocks, weights, len(self._ends))
        if by_steps:
            self.at_checkpoint(batch, np.array([0]))  # it may have stopped at the end of a block
            columns["carried"][0] = self._carried
        return columns
