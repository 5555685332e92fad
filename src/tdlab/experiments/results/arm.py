"""An arm: one learner with one choice of settings, and the results of its runs over many seeds."""

import functools
import itertools
import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.config.settings import Settings
from tdlab.dp.policy_evaluation import greedy_returns
from tdlab.dp.work_limit import QUICK
from tdlab.engine.budget import Budget
from tdlab.envs.task import Task
from tdlab.evaluation.tracking.request import Tracking
from tdlab.jit.part import per_run_arrays
from tdlab.kernel.measures import MEASURES
from tdlab.kernel.recorders import ENDLESS, Blocks, Episodes, Recorder
from tdlab.mdp.model import Model
from tdlab.spaces.action_numbers import ActionNumbers
from tdlab.stats.intervals import Band, band_rank

MOST_COLUMNS = {"episodes": 2000, "steps": 200}
COUNTED = tuple(measure.name for measure in MEASURES)
CURVES = ("returns", "lengths", "terminated", "goals", *COUNTED, "rewards")
FACTS = ("policies", "cut", "steps", "episodes", "stopped", "diverged", "played")
ROLLOUTS = 10
"""The greedy rollouts per run where there is no model. A few suffice, since seeds are averaged."""
_keeping = threading.Lock()

RunData = dict[str, Array]
"""Arrays with a row per run: the columns of the runs' log, and each of FACTS as "run.name"."""


def block_ends(budget: Budget) -> Array:
    """The episode or step at which each column ends. Blocks are equal, or differ by at most one."""
    most = min(MOST_COLUMNS[budget.unit], budget.amount)
    count = next((count for count in range(most, most // 5, -1) if budget.amount % count == 0), most)
    return np.arange(1, count + 1) * budget.amount // count


def new_log(runs: int, budget: Budget) -> Recorder:
    if budget.unit == "episodes" and budget.amount <= MOST_COLUMNS["episodes"]:
        return Episodes.of(runs, budget.amount)
    return Blocks.of(runs, block_ends(budget), by_steps=budget.unit == "steps")


def columns_of(log: Recorder) -> RunData:
    if isinstance(log, Blocks):
        return {name: log.sums[name] for name in log.sums.dtype.names or ()}
    return per_run_arrays(log)


def log_bytes(budget: Budget) -> int:
    """The most memory that the log of one run takes."""
    return sum(column.nbytes for column in columns_of(new_log(1, budget)).values())


class Named(NamedTuple):
    """The name that a learner was given, and which of its settings are its own."""

    name: str
    settings: list[str]


class Arm:
    """One learner's runs. Curves are seeds × episodes, or seeds × blocks with the means of each block."""

    def __init__(
        self,
        task: Task,
        settings: Settings,
        seeds: Sequence[int],
        budget: Budget,
        label: str,
        env: str,
        is_baseline: bool = False,
        source: Task | None = None,
        named: Named | None = None,
        tracking: Tracking | None = None,
    ) -> None:
        self.task, self.settings, self.seeds, self.budget, self.label = task, settings, seeds, budget, label
        self.env, self.is_baseline, self.named = env, is_baseline, named
        self.source = source or task
        """Its task before the settings changed the time limit or the masks."""
        self.done = np.zeros(len(seeds), bool)
        self.ends = block_ends(budget)
        """The count of episodes or steps at the end of each column."""
        self._sums = {
            name: np.zeros(
                (len(seeds), len(self.ends)), np.int16 if column.dtype.kind == "i" else column.dtype
            )
            for name, column in columns_of(new_log(1, budget)).items()
        }
        self.policies = np.zeros(
            (len(seeds), task.states.count), np.min_scalar_type(task.actions.count)
        ).view(ActionNumbers)
        """Seeds × states: each run's greedy policy at its end."""
        self.cut = np.zeros(len(seeds), np.int64)
        """For each run, the episodes that had no time limit and were stopped so that nothing hangs."""
        self.steps = np.zeros(len(seeds), np.int64)
        self.stopped = np.zeros(len(seeds), bool)
        """For each run, how many steps it took, and whether it stopped early. Its later columns are NaN."""
        self.diverged = np.zeros(len(seeds), bool)
        """For each run, whether its values stopped being finite. Its later columns are NaN too."""
        self.episodes = np.zeros(len(seeds), np.int64)
        self.played = np.full((len(seeds), 2), np.nan)
        """Without a model: each greedy policy's return in rollouts, and whether none of them terminated."""
        self.tracking = tracking
        self.checkpoints = np.array(tracking.places(budget) if tracking else [], np.int64)
        """The count of episodes or steps at each checkpoint."""
        columns = tracking.columns if tracking else []
        self._tracked = np.full((len(seeds), len(columns), len(self.checkpoints)), np.nan)

    @property
    def tracked(self) -> dict[str, Array]:
        """`steps`, `episodes` and each tracked measure, as seeds × checkpoints. NaN after a run stops."""
        columns = self.tracking.columns if self.tracking else []
        return {name: self._tracked[:, index] for index, name in enumerate(columns)}

    def keep(self, rows: slice | Array, results: RunData) -> None:
        """Store the results of finished runs in these rows. Counts use 16 bits for as long as they fit."""
        with _keeping:
            for name in self._sums:
                # Runs that were stored before a measure existed have no column for it.
                column = results[name] if name in results else np.full(results["returns"].shape, np.nan)
                if name not in results or (self._sums[name].dtype == np.int16 and column.max() >= 2**15):
                    self._sums[name] = self._sums[name].astype(column.dtype, copy=False)
                self._sums[name][rows] = column[:, : len(self.ends)]
        for name in FACTS:
            getattr(self, name)[rows] = results[f"run.{name}"]
        if self.tracking is not None:
            self._tracked[rows] = results["run.tracked"]
        self.done[rows] = True

    def results(self, rows: slice | Array) -> RunData:
        """These rows' results, in the form that `keep` takes."""
        held = self._sums | {f"run.{name}": getattr(self, name) for name in FACTS}
        if self.tracking is not None:
            held["run.tracked"] = self._tracked
        return {name: array[rows] for name, array in held.items()}

    def on_seeds(self, seeds: Sequence[int]) -> "Arm":
        """The same arm, with other runs still to do."""
        alike = self.budget, self.label, self.env, self.is_baseline, self.source, self.named, self.tracking
        return Arm(self.task, self.settings, seeds, *alike)

    @property
    def bytes_per_run(self) -> int:
        return int(log_bytes(self.budget) + self.policies.shape[1])

    def sums(self, name: str) -> Array:
        """Seeds × columns: a quantity summed over each column's episodes."""
        if name in self._sums:
            return self._sums[name]
        finished: Array = self.ends <= self.episodes[:, None]  # a column for each episode
        return finished

    def _means(self, name: str) -> Array:
        sums = self._sums[name]
        if "episodes" in self._sums or self.stopped.any() or self.diverged.any():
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

    def __getattr__(self, name: str) -> Array:
        """The curve of an event that is counted while learning, such as `hazards` or `stays`."""
        if name not in COUNTED:
            return object.__getattribute__(self, name)  # type: ignore[no-any-return]  # raises the real error
        return self._means(name)

    @property
    def rewards(self) -> Array:
        """The reward per step in each block of steps."""
        if self.budget.unit != "steps":
            raise AttributeError("rewards per step are kept by compare(..., steps=...); see returns")
        with np.errstate(over="ignore", invalid="ignore"):
            earned = self.sums("returns") + np.diff(self.sums("carried"), prepend=0)
        return np.where(self.ends <= self.steps[:, None], earned / np.diff(self.ends, prepend=0), np.nan)

    def band(self, curve: str | None = None, share: float = 0.9, confidence: float = 0.95) -> Band:
        """For each column, `low` and `high` that hold this share of single runs, with this confidence.

        `curve` names one of its arrays: by default `returns`, or `rewards` with a budget of steps.
        """
        curve = curve or ("rewards" if self.budget.unit == "steps" else "returns")
        runs = getattr(self, checks.one_of("curve", curve, CURVES))
        wanted = (
            checks.number("share", share, 0.01, 0.999),
            checks.number("confidence", confidence, 0.5, 0.999),
        )
        if not band_rank(len(self.seeds), *wanted):
            needed = next(count for count in itertools.count(2) if band_rank(count, *wanted))
            raise ValueError(
                f"too few seeds: a band that holds {100 * share:g}% of runs needs {needed:,}, "
                f"and there are {len(self.seeds):,}"
            )
        reached = self.steps if self.budget.unit == "steps" else self.episodes
        lost = np.isnan(runs[self.diverged]) & (self.ends > reached[self.diverged, None])
        return Band.of(runs, *wanted, lost.sum(axis=0))

    @property
    def name(self) -> str:
        """The name of the learner or baseline, or else its algorithm."""
        if self.named is not None:
            return self.named.name
        return self.label if self.is_baseline else self.settings.algo

    @property
    def may_stop(self) -> bool:
        """Whether its runs have a rule by which they can stop early."""
        has_callback = self.tracking is not None and self.tracking.callback is not None
        return bool(self.settings.until_stable) or self.settings.until_gap is not None or has_callback

    @property
    def final_model(self) -> Model | None:
        return self.task.model_at(self.budget.amount if self.budget.unit == "steps" else ENDLESS)

    @functools.cached_property
    def greedy(self) -> tuple[Array, Array]:
        """For each run, its greedy policy's return within the time limit, and whether that policy loops.

        A run that diverged has no policy: its return is NaN.
        """
        model = self.final_model
        if model is None:
            return self.played[:, 0], self.played[:, 1] > 0
        returns, loops = greedy_returns(model, self.policies, QUICK / math.sqrt(len(self.seeds)))
        return np.where(self.diverged, np.nan, returns), loops & ~self.diverged

    @property
    def median_run(self) -> int:
        """Of the runs that did not diverge, the one whose greedy return is the median."""
        order = np.argsort(self.greedy[0], kind="stable")
        return int(order[~self.diverged[order]][(~self.diverged).sum() // 2])

    def __repr__(self) -> str:
        return f"<Arm {self.label}: {len(self.seeds):,} seeds × {self.budget}>"


def known_mean(values: Array, axis: int = 0) -> Array:
    """The mean that ignores NaN, which marks where a run had stopped or diverged."""
    return ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis))


def ratio(amount: Any, count: Any) -> Array:
    """`amount / count`, or NaN where the count is 0."""
    quotient: Array = np.divide(amount, count, out=np.full(np.shape(amount), np.nan), where=count > 0)
    return quotient
