"""Tasks whose exact model is known, and the compiled env that samples a model."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tdlab.base.arrays import Array
from tdlab.envs.maze.maze import Maze
from tdlab.envs.model_env import LabelledModelEnv
from tdlab.envs.task import DEFAULT_GAMMA, Attributes, Definition, Header, Task
from tdlab.jit.part import fixed_if_small, shared
from tdlab.kernel.dynamics.tabular import (
    Alias,
    AliasSampler,
    Env,
    Sampler,
    Switching,
    Tabular,
    UniformSampler,
)
from tdlab.mdp.model import OUTCOME, Model
from tdlab.spaces.box import Box
from tdlab.spaces.discrete import Discrete
from tdlab.spaces.labels import Labels

MOST_ROWS_PER_PAIR, MOST_ROWS = 20, 5 * 10**6
"""The limits on a `UniformSampler`: its rows for each pair, and its rows in all."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelTask(Task):
    """An env whose exact model is known: a maze, a table of transitions, or a Gymnasium env's `P`."""

    model: Model
    maze: Maze | None = None
    watch: Any = None
    """A `TableWatch`, if the model is the table of an env that the user can still edit."""
    assumed: str | None = None
    """What was taken on trust, if the model is an env's own table that was checked only by trial steps."""

    saves_env_arrays = False

    @classmethod
    def of(cls, source: Model | Maze, how: str = "compiled", **more: Any) -> Self:
        """The task of a model or a maze. `more` are further fields."""
        model, maze = (source.model, source) if isinstance(source, Maze) else (source, None)
        return cls(
            name=model.name,
            states=Labels(model.state_labels) if model.state_labels else Discrete(model.states),
            actions=Labels(model.action_labels) if model.action_labels else Discrete(model.actions),
            how=how,
            gamma=DEFAULT_GAMMA if model.gamma is None else model.gamma,
            max_steps=model.max_steps,
            model=model,
            maze=maze,
            **more,
        )

    @property
    def fixed_maze(self) -> Maze | None:
        return self.maze if self.changes_at is None else None

    @property
    def may_forbid(self) -> bool:
        return True

    def model_at(self, steps: int = 0) -> Model:
        return self.model

    def changed_source(self) -> Any:
        return self.watch.env if self.watch is not None and self.watch.has_changed() else None

    def env_for(self, seeds: Sequence[int]) -> Env:
        return self.dynamics

    @functools.cached_property
    def dynamics(self) -> Env:
        """The compiled part, which all runs share."""
        return tabular(self.model)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "dynamics"}

    def configured(self, max_steps: int | None, mask: bool) -> Self:
        max_steps = self.max_steps if max_steps is None else max_steps
        model = self.model.replace(max_steps=max_steps, mask=self.model.mask if mask else None)
        return self if model is self.model else dataclasses.replace(self, model=model, max_steps=max_steps)

    def for_features(self, states: Box) -> Task:
        return self.as_gym().for_features(states)

    def for_many_runs(self) -> Self:
        return self if self.watch is None else dataclasses.replace(self, watch=None)

    def gym_env(self, steps: int = 0) -> Any:
        return LabelledModelEnv(self.model_at(steps), self.states, self.actions)

    def restricted_to(
        self, policy: Callable[[Any], Any], tabulate: Callable[[Model], Array | None]
    ) -> Task | None:
        table = tabulate(model := self.model.replace(mask=None))
        if self.changes_at is not None:
            raise ValueError(f"{self.name} changes during a run, which a baseline cannot follow")
        if table is None or table.ndim != 1:
            return None
        mask = table[:, None] == np.arange(model.actions)
        return dataclasses.replace(self, model=model.replace(mask=mask), maze=None)  # a maze has no mask

    def describe(self) -> tuple[Header, dict[str, Array]]:
        if self.maze is not None:
            return {"maze": {"text": self.maze.text, **self.maze.settings}}, {}
        model, grid = self.model, self.model.grid
        arrays = {
            **{name: getattr(model, name) for name in ("first", "probability", "start", "mask")},
            **{name: model.outcomes[name] for name in OUTCOME.names or ()},
            "cells": grid and grid.cells,
        }
        header = {"model": {"moves": grid and grid.moves, "wind": grid and grid.wind}}
        return header, {f"model.{name}": array for name, array in arrays.items() if array is not None}

    def definition(self, attributes: Attributes) -> Definition:
        models = self.model, self.model_at(self.changes_at or 0), self.changes_at
        return Definition({"kind": (True, False), "model": models}, {})


@dataclass(frozen=True, eq=False, kw_only=True)
class ChangingTask(ModelTask):
    """A maze that turns into `after` at step `at` of each run."""

    after: Maze
    at: int

    @property
    def changes_at(self) -> int:
        return self.at

    def model_at(self, steps: int = 0) -> Model:
        return self.model if steps < self.at else self.after.model.replace(max_steps=self.max_steps)

    @functools.cached_property
    def dynamics(self) -> Env:
        after = self.after.model
        return Switching(tabular(self.model), tabular(after), self.at, shared(after.terminal))

    def describe(self) -> tuple[Header, dict[str, Array]]:
        return {"change": {"at": self.at, "text": self.after.text}} | super().describe()[0], {}


def tabular(model: Model) -> Tabular:
    """The model as a part of the loop."""
    sampler, outcomes = _sampler(model)
    starts = np.flatnonzero(model.start)
    start_alias = Alias.of(model.start[starts], np.array([0, len(starts)]))
    return Tabular(fixed_if_small(model.actions), sampler, shared(outcomes), shared(starts), start_alias)


def _sampler(model: Model) -> tuple[Sampler, Array]:
    """The sampler, and the outcomes that it draws from.

    If all probabilities are simple fractions, such as thirds or tenths, each outcome is repeated in
    proportion and one is drawn uniformly. Otherwise the alias method is used.
    """
    present = model.present.ravel()
    for rows in range(1, min(MOST_ROWS_PER_PAIR, MOST_ROWS // len(present)) + 1):
        if _whole(model.probability[:100] * rows) and _whole(model.probability * rows):
            outcomes = np.zeros((len(present), rows), OUTCOME)
            copies = np.rint(model.probability * rows).astype(np.int64)
            outcomes[present] = np.repeat(model.outcomes, copies).reshape(-1, rows)
            return UniformSampler(fixed_if_small(rows)), outcomes.ravel()
    counts = np.diff(model.first)
    each = int(counts[0]) if counts.min() == counts.max() else 0
    return AliasSampler(Alias.of(model.probability, model.first), shared(model.first), each), model.outcomes


def _whole(numbers: Array) -> bool:
    return bool((abs(numbers - np.rint(numbers)) < 1e-12).all())
