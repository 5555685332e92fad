"""A batch together with its task and settings, so that it can be rebuilt or enlarged."""

import bisect
import dataclasses
import operator
import warnings
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from tdlab.base import memory
from tdlab.base.arrays import Array
from tdlab.config.schedules import Ramp
from tdlab.config.settings import Settings
from tdlab.engine import build, preflight
from tdlab.engine.batch import Batch, SliceLength
from tdlab.engine.history import History
from tdlab.envs.task import Task
from tdlab.jit.part import per_run_arrays, with_arrays
from tdlab.kernel import loop
from tdlab.kernel.observers import Observer, VisitCounter, Wrapping
from tdlab.kernel.recorders import ENDLESS, Episodes, Recorder
from tdlab.kernel.run import CROWDED, FULL, NEAR_OPTIMAL, STABLE
from tdlab.kernel.values.state_index import StateIndex
from tdlab.spaces.labels import GrowingLabels

MAX_MEMORY = 4000
"""In MB, for the tables of states that are found as they are met."""


class TableFull(ValueError):
    """The table of states has reached its memory limit."""


STOPS = {STABLE: "until_stable", NEAR_OPTIMAL: "until_gap", CROWDED: "max_memory"}
STEPS = operator.itemgetter("steps")


class Counts(NamedTuple):
    """Where a run stands. `total` is the return so far of the episode under way."""

    steps: int = 0
    episodes: int = 0
    cut: int = 0
    total: float = 0.0


class Learners(Batch):
    """A batch with its task, settings and seeds. Its counts and history are those of its first run."""

    def __init__(
        self,
        task: Task,
        settings: Settings,
        seeds: Sequence[int],
        log: Recorder,
        tally: bool,
        pace: SliceLength | None = None,
    ) -> None:
        self.settings, self.seeds, self._tally = settings, seeds, tally
        self.rows = preflight.first_rows(task, settings)
        self.tracked: list[dict[str, Any]] = []
        """For an agent: a row of counts and measures for each checkpoint so far."""
        super().__init__(task.fresh(), self._assemble(task, settings, self.rows, log), pace)
        if task.state_layout is not None and len(seeds) == 1:
            self.task = dataclasses.replace(task, states=_CompiledLabels(self, task))
        self.refresh()

    def use(self, job: loop.Job) -> None:
        super().use(job)
        runs = self.runs  # its fields are looked up once, since that is slow beside a short episode
        self._steps, self._episodes, self._status = runs["steps"], runs["episodes"], runs["status"]
        self._counts = runs[list(Counts._fields)]
        self.known_rows: dict[Any, int] = {}
        """The rows of states that `predict` has been asked about, since numbering one takes longer."""

    def _assemble(self, task: Task, settings: Settings, rows: int, log: Recorder) -> loop.Job:
        observer = (
            VisitCounter(np.zeros((len(self.seeds), rows), np.int64))
            if self._tally and not settings.approximates
            else Observer()
        )
        return build.assemble(task, settings, self.seeds, rows, log, observer)

    def rebuild(
        self,
        task: Task | None = None,
        settings: Settings | None = None,
        rows: int = 0,
        cleared: Collection[str] = (),
    ) -> None:
        """Rebuild the parts, keeping what was learned. Arrays under the names in `cleared` start afresh."""
        task, settings, rows, old = task or self.task, settings or self.settings, rows or self.rows, self.job
        new = self._assemble(task, settings, rows, old.learner.log)
        if isinstance(watching := old.learner.observer, Wrapping):
            observer = dataclasses.replace(watching, inner=new.learner.observer)
            new = dataclasses.replace(new, learner=dataclasses.replace(new.learner, observer=observer))
        kept = {
            path: array for path, array in per_run_arrays(old).items() if not {*path.split(".")} & {*cleared}
        }
        arrays = {
            path: _carried(kept[path], fresh) for path, fresh in per_run_arrays(new).items() if path in kept
        }
        self.use(with_arrays(new, arrays))
        self.task, self.settings, self.rows = task, settings, rows
        self.refresh()

    @property
    def known(self) -> slice:
        """The rows that are in use."""
        return slice(self.rows if self.settings.approximates else self.task.states.count)

    @property
    def steps(self) -> int:
        steps: int = self._steps.item(0)
        return steps

    @property
    def episodes(self) -> int:
        episodes: int = self._episodes.item(0)
        return episodes

    @property
    def status(self) -> int:
        status: int = self._status.item(0)
        return status

    def counts(self) -> Counts:
        return Counts._make(self._counts.item(0))

    def history(self, since: Counts = Counts()) -> History:  # noqa: B008
        log, now = self.job.learner.log, self.counts()
        assert isinstance(log, Episodes)
        span = slice(max(since.episodes - log.first, 0), now.episodes - log.first)
        earlier = bisect.bisect_right(self.tracked, since.steps, key=STEPS)
        return History(
            **{name: column[span] for name, column in log.first_run.items()},
            steps=now.steps - since.steps,
            cut=0 if self.task.max_steps else now.cut - since.cut,
            unfinished_reward=now.total - since.total,
            stopped=STOPS.get(self.status),
            checkpoints=self.tracked[earlier:],
        )

    def current(self, name: str) -> float | None:
        """The value that a scheduled setting has now, or None if it differs from state to state."""
        value = getattr(self.settings, name)
        if isinstance(value, Ramp):
            return value.at(getattr(self, value.unit))
        return value if isinstance(value, float) else None

    def alpha_is_spent(self, for_longer: int = 0) -> bool:
        """Whether α's schedule has reached 0, and did so at least this many steps or episodes ago."""
        alpha = self.settings.alpha
        return isinstance(alpha, Ramp) and alpha.end == 0 and self.has_ended(alpha, for_longer)

    def has_ended(self, ramp: Ramp, for_longer: int = 0) -> bool:
        """Whether a schedule has reached its end, and did so at least this many steps or episodes ago."""
        return bool(ramp.span and getattr(self, ramp.unit) >= ramp.origin + ramp.span + for_longer)

    def adopt(self, settings: Settings, cleared: Collection[str] = ()) -> None:
        """Change to these settings, keeping what was learned."""
        if settings is not self.settings:
            self.rebuild(settings=settings, cleared=cleared)

    def hold(self, states: int) -> None:
        """Make room for so many states, or raise TableFull."""
        if states <= self.rows:
            return
        each = preflight.bytes_per_row(self.task, self.settings)
        most = int((self.settings.max_memory or MAX_MEMORY) * 1e6 / each)
        rows = min(max(2 * self.rows, states), most)
        if states > most or not memory.is_free(each * rows * len(self.runs)):
            raise TableFull(
                f"{self.task.name} has about {self.rows:,} states so far, and the table may not grow further "
                f"(max_memory is {self.settings.max_memory or MAX_MEMORY:g} MB). What was learned is kept. "
                "Real-valued states never repeat: round them, or give features"
            )
        self.rebuild(rows=rows)

    def make_room(self) -> None:
        super().make_room()
        if isinstance(finder := self.job.learner.values.encoder, StateIndex):
            self._hold_or_stop(finder.met["count"] + 4)

    def spare_steps(self) -> int:
        """How many steps the table has room for, if Python numbers the states and a step adds two."""
        if not self.task.grows:
            return ENDLESS
        self._hold_or_stop(np.array([self.task.states.count + 128]))
        return (self.rows - self.task.states.count) // 2

    def _hold_or_stop(self, states: Array) -> None:
        try:
            self.hold(int(states.max()))
        except TableFull as error:
            self.runs["status"][(states > self.rows) & (self.runs["status"] <= FULL)] = CROWDED
            warnings.warn(str(error), stacklevel=2)

    def number(self, states: GrowingLabels, observation: Any) -> int:
        """For states that Python numbers: add a new one, and return its row."""
        self.hold(states.count + 1)
        return states.add(observation)


class _CompiledLabels(GrowingLabels):
    """The states that compiled code has met, turned into labels only when they are asked for."""

    def __init__(self, batch: Learners, task: Task) -> None:
        super().__init__()
        self._batch, self._layout = batch, task.state_layout
        known = self._layout.to_words(task.states.listed())
        self._state_index.states[0, : len(known)], self._state_index.met["count"] = known, len(known)

    @property
    def _state_index(self) -> Any:
        return self._batch.job.learner.values.encoder

    @property
    def count(self) -> int:
        return int(self._state_index.met["count"][0])

    def _catch_up(self) -> None:
        if (first := len(self.labels)) < self.count:
            self.labels += self._layout.from_words(self._state_index.states[0, first : self.count])
            self.known.update(zip(self.labels[first:], range(first, self.count), strict=True))

    def find(self, label: Any) -> int | None:
        self._catch_up()
        return super().find(label)

    def label(self, index: int) -> Any:
        self._catch_up()
        return super().label(index)


def _carried(old: Array, fresh: Array) -> Array:
    """The old array, or a longer fresh one that starts with it."""
    if old.ndim == 1 or old.shape[1] >= fresh.shape[1]:
        return old
    fresh[:, : old.shape[1]] = old
    return fresh
