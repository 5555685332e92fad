"""One learner at one setting, over many seeds: what each of its runs did."""

import functools
import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.agents.budget import Budget
from tdlab.agents.settings import Settings
from tdlab.envs.model import Model
from tdlab.envs.task import Task
from tdlab.exact.effort import QUICK
from tdlab.exact.policies import greedy_returns
from tdlab.kernel.logs import ENDLESS, Blocks, Episodes, Log
from tdlab.kernel.part import Array, per_run_arrays

MOST_COLUMNS = {"episodes": 2000, "steps": 200}
_keeping = threading.Lock()


def block_ends(budget: Budget) -> Array:
    """Where each column of the results ends. Blocks are equal where a divisor allows, else within one."""
    most = min(MOST_COLUMNS[budget.unit], budget.amount)
    count = next((count for count in range(most, most // 5, -1) if budget.amount % count == 0), most)
    return np.arange(1, count + 1) * budget.amount // count


def new_log(runs: int, budget: Budget) -> Log:
    if budget.unit == "episodes" and budget.amount <= MOST_COLUMNS["episodes"]:
        return Episodes.of(runs, budget.amount)
    return Blocks.of(runs, block_ends(budget), by_steps=budget.unit == "steps")


def _columns(log: Log) -> dict[str, Array]:
    if isinstance(log, Blocks):
        return {name: log.sums[name] for name in log.sums.dtype.names or ()}
    return per_run_arrays(log)


def log_bytes(budget: Budget) -> int:
    """At most, for one run."""
    return sum(column.nbytes for column in _columns(new_log(1, budget)).values())


class Arm:
    """Its arrays are seeds × episodes, or seeds × blocks holding the mean of the episodes that end there."""

    def __init__(
        self, task: Task, settings: Settings, seeds: Sequence[int], budget: Budget, label: str
    ) -> None:
        self.task, self.settings, self.seeds, self.budget, self.label = task, settings, seeds, budget, label
        self.is_baseline = False
        self.ends = block_ends(budget)
        """The count of episodes or steps at the end of each column."""
        self._sums = {
            name: np.zeros(
                (len(seeds), len(self.ends)), np.int16 if column.dtype.kind == "i" else column.dtype
            )
            for name, column in _columns(new_log(1, budget)).items()
        }
        self.policies = np.zeros((len(seeds), task.states.count), np.min_scalar_type(task.actions.count))
        """Seeds × states: each run's greedy policy at its end."""
        self.cut = np.zeros(len(seeds), np.int64)
        """For each run, the episodes that had no time limit and were stopped so that nothing hangs."""
        self.steps = np.zeros(len(seeds), np.int64)
        self.stopped = np.zeros(len(seeds), bool)
        """For each run, how many steps it took, and whether it stopped early. Its later columns are NaN."""
        self.episodes = np.zeros(len(seeds), np.int64)
        self.played = np.full((2, len(seeds)), np.nan)
        """Without a model: each greedy policy's return in rollouts, and whether none of them terminated."""

    def keep(self, runs: slice, log: Log) -> None:
        """Take over what some finished runs wrote down. Counts stay in 16 bits for as long as they fit."""
        with _keeping:
            for name, column in _columns(log).items():
                if self._sums[name].dtype == np.int16 and column.max() > np.iinfo(np.int16).max:
                    self._sums[name] = self._sums[name].astype(column.dtype)
                self._sums[name][runs] = column[:, : len(self.ends)]

    def sums(self, name: str) -> Array:
        """Seeds × columns: a quantity summed over each column's episodes."""
        if name in self._sums:
            return self._sums[name]
        finished: Array = self.ends <= self.episodes[:, None]  # a column for each episode
        return finished

    def _means(self, name: str) -> Array:
        sums = self._sums[name]
        if "episodes" in self._sums or self.stopped.any():
            return ratio(sums, self.sums("episodes"))
        return sums.astype(np.int32) if sums.dtype == np.int16 else sums

    @property
    def returns(self) -> Array:
        return self._means("returns")

    @property
    def lengths(self) -> Array:
        return self._means("lengths")

    @property
    def terminated(self) -> Array:
        return self._means("terminated")

    @property
    def goals(self) -> Array:
        return self._means("goals")

    @property
    def hazards(self) -> Array:
        """Traps and falls."""
        return self._means("hazards")

    @property
    def stays(self) -> Array:
        """Steps that left the state as it was."""
        return self._means("stays")

    @property
    def rewards(self) -> Array:
        """The reward per step in each block of steps."""
        if self.budget.unit != "steps":
            raise AttributeError("rewards per step are kept by compare(..., steps=...); see returns")
        earned = self.sums("returns") + np.diff(self.sums("carried"), prepend=0)
        return np.where(self.ends <= self.steps[:, None], earned / np.diff(self.ends, prepend=0), np.nan)

    @property
    def name(self) -> str:
        """Its algorithm, or a baseline's name."""
        return self.label if self.is_baseline else self.settings.algo

    @property
    def final_model(self) -> Model | None:
        return self.task.model_at(self.budget.amount if self.budget.unit == "steps" else ENDLESS)

    @functools.cached_property
    def greedy(self) -> tuple[Array, Array]:
        """For each run, its greedy policy's return within the time limit, and whether that policy loops."""
        model = self.final_model
        if model is None:
            return self.played[0], self.played[1] > 0
        return greedy_returns(model, self.policies, QUICK / math.sqrt(len(self.seeds)))

    def __repr__(self) -> str:
        return f"<Arm {self.label}: {len(self.seeds):,} seeds × {self.budget}>"


def ratio(amount: Any, count: Any) -> Array:
    """NaN where there is nothing to divide by."""
    quotient: Array = np.divide(amount, count, out=np.full(np.shape(amount), np.nan), where=count > 0)
    return quotient
