"""The hook that measures runs at their checkpoints, and calls the user's callback."""

import bisect
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.dp.solver import Unbounded
from tdlab.engine.batch import Batch
from tdlab.engine.budget import Budget
from tdlab.engine.driver import Driver
from tdlab.engine.hooks import Hook
from tdlab.engine.learners import Learners
from tdlab.evaluation.tracking.measures import MEASURES
from tdlab.evaluation.tracking.request import COUNTS, Tracking
from tdlab.kernel.recorders import ENDLESS

Keep = Callable[[Array, int, dict[str, Any]], None]
"""Takes some runs, the number of their checkpoint, and for each column a value per run."""


class StoppedByCallback(Exception):
    """The callback has returned True."""


class Tracker(Hook):
    """`agent` is the agent around a batch of one run, which only the user's functions need."""

    def __init__(
        self, tracking: Tracking, batch: Learners, budget: Budget, keep: Keep, agent: Any = None
    ) -> None:
        self.unit = budget.unit
        self._tracking, self._batch, self._keep, self._agent = tracking, batch, keep, agent
        done = getattr(batch, budget.unit)
        self._places = [done + place for place in tracking.places(budget)]
        self._measures = {
            column: MEASURES[name](batch, tracking.against)
            for column, name in tracking.measures.items()
            if isinstance(name, str)
        }

    def next_checkpoint(self, count: int) -> int:
        number = bisect.bisect_right(self._places, count)
        return self._places[number] if number < len(self._places) else ENDLESS

    def at_checkpoint(self, batch: Batch, runs: Array) -> None:
        has_changed = batch.runs["steps"][runs] >= (batch.task.changes_at or 0)
        for group in (runs[has_changed], runs[~has_changed]):  # a measure takes runs that share a model
            if len(group):
                self.measure(group)
        if self._tracking.callback is not None:
            answer = self._tracking.callback(self._agent)
            if isinstance(answer, bool | np.bool_) and answer:
                raise StoppedByCallback

    def measure(self, runs: Array) -> None:
        counts = self._batch.runs[runs]
        columns: dict[str, Any] = {name: counts[name].tolist() for name in COUNTS}
        for column, given in self._tracking.measures.items():
            if callable(given):
                columns[column] = [given(self._agent)]
            elif given is not None:
                columns[column] = self._built_in(column, runs)
        self._keep(runs, bisect.bisect_left(self._places, counts[self.unit][0]), columns)

    @np.errstate(over="ignore", invalid="ignore")  # runs on their way to diverging
    def _built_in(self, column: str, runs: Array) -> Any:
        try:
            return self._measures[column].of(runs).tolist()
        except Unbounded as error:
            raise ValueError(f"{column} cannot be tracked, since there is no optimum: {error}") from None


def advance_tracked(driver: Driver, agent: Any, tracking: Tracking, budget: Budget, progress: Hook) -> bool:
    """Spend an agent's budget, and add to its `tracked`. Returns whether the callback stopped it."""
    batch = driver.batch

    def keep(runs: Array, checkpoint: int, columns: dict[str, Any]) -> None:
        batch.tracked.append({name: values[0] for name, values in columns.items()})

    tracker = Tracker(tracking, batch, budget, keep, agent)
    try:
        driver.advance(*budget.goal(getattr(batch, budget.unit)), [progress, tracker])
    except StoppedByCallback:
        return True
    is_measured = batch.tracked and batch.tracked[-1]["steps"] == batch.steps
    if batch.history().stopped and not is_measured:
        tracker.measure(np.array([0]))
    return False
