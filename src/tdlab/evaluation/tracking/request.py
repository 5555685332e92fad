"""What to track and when, checked before any learning."""

import dataclasses
import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tdlab.base import checks, from_text
from tdlab.base.user_code import python_object
from tdlab.config.settings import Settings
from tdlab.engine.budget import Budget
from tdlab.envs.task import Task
from tdlab.evaluation.tracking.measures import MEASURES

CHECKPOINTS, MOST_CHECKPOINTS = 20, 10**6
COUNTS = ("steps", "episodes")
"""The columns that every checkpoint has."""


@dataclass(frozen=True, eq=False)
class Tracking:
    measures: Mapping[str, Any]
    """For each column: a key of `MEASURES`, a function of the agent, or None to leave it at NaN."""
    checkpoints: int | tuple[int, ...] = CHECKPOINTS
    """How many to spread evenly over the budget, or after how many of its steps or episodes each comes."""
    callback: Callable[[Any], Any] | None = None
    against: Task | None = None
    """For a baseline, whose own task allows only its actions: the task that the learners have."""

    @classmethod
    def of(cls, track: Any = None, checkpoints: Any = None, callback: Any = None) -> Self | None:
        """From the arguments of `learn` or `compare`. None if they ask for nothing."""
        measures = {} if track is None else _columns(track)
        callback = python_object(callback) if isinstance(callback, str) else callback
        if not (callback is None or callable(callback)):
            raise TypeError(f"callback must be a function of the agent, not {callback!r}")
        if measures or callback is not None:
            return cls(measures, CHECKPOINTS if checkpoints is None else _checkpoints(checkpoints), callback)
        if checkpoints is not None:
            raise ValueError("checkpoints would be ignored: it needs track or callback")
        return None

    @property
    def columns(self) -> list[str]:
        return [*COUNTS, *self.measures]

    @property
    def needs_agent(self) -> bool:
        return self.callback is not None or any(map(callable, self.measures.values()))

    def places(self, budget: Budget) -> list[int]:
        """After how many of the budget's steps or episodes each checkpoint comes."""
        if isinstance(self.checkpoints, int):
            count = min(self.checkpoints, budget.amount)
            return [number * budget.amount // count for number in range(1, count + 1)]
        return list(self.checkpoints)

    def bytes_per_run(self, budget: Budget) -> int:
        count = self.checkpoints if isinstance(self.checkpoints, int) else len(self.checkpoints)
        return 8 * len(self.columns) * min(count, budget.amount)

    def check(self, task: Task, settings: Settings, budget: Budget) -> None:
        """Refuse what cannot be tracked for this learner."""
        if isinstance(self.checkpoints, tuple) and self.checkpoints[-1] > budget.amount:
            raise ValueError(f"the checkpoint at {self.checkpoints[-1]:,} lies beyond the budget of {budget}")
        for name in self.measures.values():
            if isinstance(name, str) and (obstacle := MEASURES[name].obstacle(task, settings)):
                raise ValueError(f"{name} cannot be tracked for {settings.algo} on {task.name}: {obstacle}")

    def for_baseline(self, task: Task, learners: Task) -> Self:
        """The same columns for a policy that learns nothing. Only those that judge a policy are filled."""
        usable = (
            ("greedy_return", "regret") if task.model_at() is None else ("greedy_return", "regret", "gap")
        )
        measures = {column: name if name in usable else None for column, name in self.measures.items()}
        return dataclasses.replace(self, measures=measures, callback=None, against=learners)


def _columns(track: Any) -> dict[str, Any]:
    """The measures by the names of their columns. A function whose name is taken gets a number."""
    if isinstance(track, Mapping):
        for name in track:
            if not isinstance(name, str) or name in COUNTS:
                raise ValueError(f"a tracked column cannot be named {name!r}; choose another name")
        return {name: _measure(given) for name, given in track.items()}
    if isinstance(track, str):
        track = from_text.words(track)
    columns: dict[str, Any] = {}
    for measure in map(_measure, track if isinstance(track, Collection) else [track]):
        if measure in columns.values():
            continue
        name = measure if isinstance(measure, str) else getattr(measure, "__name__", "function")
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        columns[next(free for free in names if free not in (*COUNTS, *columns))] = measure
    return columns


def _measure(given: Any) -> Any:
    if isinstance(given, str) and ".py:" in given:
        given = python_object(given)
    return given if callable(given) else checks.one_of("measure to track", given, MEASURES)


def _checkpoints(given: Any) -> int | tuple[int, ...]:
    if not np.ndim(given):
        return checks.whole("checkpoints", given, 1, MOST_CHECKPOINTS)
    if not 1 <= len(given) <= MOST_CHECKPOINTS:
        raise ValueError(f"checkpoints must list from 1 to {MOST_CHECKPOINTS:,} counts of steps or episodes")
    return tuple(sorted({checks.whole("a checkpoint", count, 1) for count in given}))
