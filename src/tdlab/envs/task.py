"""A task: any kind of env, in the one form that the layers above work with."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from tdlab.base.checks import LONGEST
from tdlab.envs.gym.table_watch import TableWatch
from tdlab.envs.maze.maze import Maze
from tdlab.envs.model_dynamics import tabular
from tdlab.jit.part import shared
from tdlab.kernel.dynamics.tabular import Env, Switching
from tdlab.mdp.model import Model
from tdlab.spaces.box import Box, holds_dicts
from tdlab.spaces.discrete import Discrete, Space
from tdlab.spaces.labels import GrowingLabels, Labels, action_labels

DEFAULT_GAMMA = 0.99


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """By itself, the states and actions of an env that is not at hand."""

    name: str
    states: Space
    actions: Space
    how: str = "not at hand"
    """How it is stepped, for the user to read."""
    gamma: float = DEFAULT_GAMMA
    max_steps: int | None = None
    episodes: int = 500
    """How long a comparison runs by default."""
    looks_endless: bool = False
    """For a simulator: that its trial did not terminate."""

    @property
    def cutoff(self) -> int:
        """The step at which an episode stops: the time limit or, so that nothing hangs, a far one."""
        return self.max_steps or min(max(10**6, 0 if self.grows else 100 * self.states.count), LONGEST)

    def model_at(self, steps: int = 0) -> Model | None:
        """The exact model in force after so many steps, if it is known."""
        return None

    @property
    def grows(self) -> bool:
        """Whether its states are numbered as they are met."""
        return isinstance(self.states, GrowingLabels)

    def changed_source(self) -> Any:
        """The env that it was compiled from, if that has changed since. Otherwise None."""
        return None

    def fresh(self) -> Self:
        """The task for one more run, which meets states in its own order."""
        return (
            dataclasses.replace(self, states=self.states.copy())
            if isinstance(self.states, GrowingLabels)
            else self
        )

    def env_for(self, seeds: Sequence[int]) -> Env:
        """The env as a part of the loop."""
        return Env()

    def require_same_spaces(self, other: "Task") -> None:
        if self.grows and not other.grows:
            raise ValueError(
                f"the agent numbered its states as it met them, so it cannot move to {other.name}; "
                "tdlab.evaluate(env, agent) judges it there"
            )
        to_be_seen = isinstance(self.states, Box) and not isinstance(other.states, Box)
        same_states = to_be_seen or (self.grows and other.grows) or other.states == self.states
        if other.actions != self.actions or not same_states:
            sizes = [
                f"{task.name} ({task.states.count:,} × {task.actions.count:,})" for task in (self, other)
            ]
            raise ValueError("the agent learned on {}; {} has other states or actions".format(*sizes))

    def carried_to(self, other: "Task") -> "Task":
        """The other task, with its observations read as an agent that learned on this one reads them."""
        self.require_same_spaces(other)
        if other.grows or (isinstance(self.states, Box) and holds_dicts(other.states)):
            return dataclasses.replace(other, states=self.states)
        return other

    def require_env(self) -> None:
        if type(self) is Task:
            raise ValueError(
                f"{self.name} is not in the saved file; pass it again: tdlab.load(path, env=...), or --env"
            )

    def configured(self, max_steps: int | None, mask: bool) -> Self:
        """The task under a learner's settings."""
        return self if max_steps in (None, self.max_steps) else dataclasses.replace(self, max_steps=max_steps)


@dataclass(frozen=True, eq=False, kw_only=True)
class NoEnvTask(Task):
    """No env at all: the steps come from the user's own loop, or from a log."""

    @property
    def cutoff(self) -> int:
        return self.max_steps or LONGEST

    def require_env(self) -> None:
        raise ValueError(
            "this agent has no env to run: use act and observe, and judge it by tdlab.evaluate(env, agent)"
        )


def own_loop(actions: Any) -> NoEnvTask:
    return NoEnvTask(
        name="your loop", states=GrowingLabels(), actions=action_labels(actions), how="stepped by you"
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelTask(Task):
    model: Model
    maze: Maze | None = None
    watch: TableWatch | None = None
    """Set if the model is the table of an env that the user can still edit."""
    assumed: str | None = None
    """What was taken on trust, if the model is an env's own table that was only tried."""

    @classmethod
    def of(cls, source: Model | Maze, how: str = "compiled", **more: Any) -> Self:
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

    def model_at(self, steps: int = 0) -> Model:
        return self.model

    def changed_source(self) -> Any:
        return self.watch.env if self.watch is not None and self.watch.has_changed() else None

    def env_for(self, seeds: Sequence[int]) -> Env:
        return self.dynamics

    @functools.cached_property
    def dynamics(self) -> Env:
        return tabular(self.model)

    def configured(self, max_steps: int | None, mask: bool) -> Self:
        max_steps = self.max_steps if max_steps in (None, self.max_steps) else max_steps
        model = self.model.replace(max_steps=max_steps, mask=self.model.mask if mask else None)
        return self if model is self.model else dataclasses.replace(self, model=model, max_steps=max_steps)


@dataclass(frozen=True, eq=False, kw_only=True)
class ChangingTask(ModelTask):
    """A maze that turns into `after` at step `at` of each run."""

    after: Maze
    at: int

    def model_at(self, steps: int = 0) -> Model:
        return self.model if steps < self.at else self.after.model.replace(max_steps=self.max_steps)

    @functools.cached_property
    def dynamics(self) -> Env:
        after = self.after.model
        return Switching(tabular(self.model), tabular(after), self.at, shared(after.terminal))


@dataclass(frozen=True, eq=False, kw_only=True)
class GymTask(Task):
    """A Gymnasium env that Python steps. It has a function that makes it, or else one instance."""

    make: Callable[..., Any] | None = None
    instance: Any = None
    registered: tuple[str, dict[str, Any]] | None = None
    """Its id and arguments, if it was named."""

    def configured(self, max_steps: int | None, mask: bool) -> Self:
        if max_steps and self.max_steps and max_steps > self.max_steps:
            if self.make is None or self.registered is None:
                raise ValueError(
                    f"max_steps={max_steps} cannot lift the env's own limit of {self.max_steps}; "
                    f"make the env with max_episode_steps={max_steps}"
                )
            make = functools.partial(self.make, max_episode_steps=max_steps)
            return dataclasses.replace(self, make=make, max_steps=max_steps)
        return super().configured(max_steps, mask)
