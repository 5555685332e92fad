"""A task is any kind of env, in the one form that the layers above work with.

Those layers never test which kind of task they hold. They call the methods of `Task`, and each kind
overrides those whose default does not suit it.
"""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

from tdlab.base.arrays import Array
from tdlab.base.checks import LONGEST
from tdlab.envs.maze.maze import Maze
from tdlab.envs.part_env import PartEnv
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.values.state_index import Encoder
from tdlab.mdp.model import Model
from tdlab.spaces.box import Box, holds_dicts, text_in
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import GrowingLabels, action_labels

DEFAULT_GAMMA = 0.99

Header = dict[str, Any]
"""Plain data in a saved file."""

Attributes = Callable[[Any, str], dict[str, Any]]
"""Given an object and a name for it, lists its class and its attributes by name."""


class Definition(NamedTuple):
    """What decides how a task behaves. An experiment's folder hashes it to notice a change."""

    facts: dict[str, Any]
    code: dict[str, Any]
    """The user's functions, classes and objects, by name."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """The base of all kinds. Its defaults suit an env that compiled code steps, which needs `env_for`."""

    name: str
    states: Space
    actions: Space
    how: str = "compiled"
    """How it is stepped, for the user to read."""
    gamma: float = DEFAULT_GAMMA
    max_steps: int | None = None
    episodes: int = 500
    """How long a comparison runs by default."""
    looks_endless: bool = False
    """True for a simulator that never terminated in its trial steps."""
    default_features: Any = "tiles"
    """The setting `features` that is used if the states are continuous and the user gives none."""

    is_live: ClassVar[bool] = False
    """Whether Python steps it, as a Gymnasium env."""
    has_env: ClassVar[bool] = True
    """Whether there is an env that tdlab can step."""
    is_stepped_by_user: ClassVar[bool] = False
    """Whether its steps come from the user's own loop or from a log."""
    has_user_code: ClassVar[bool] = False
    """Whether it runs code that might change without a change in its `definition`."""
    saves_env_arrays: ClassVar[bool] = True
    """Whether the arrays of its `env_for` are saved, so that a loaded agent continues its episode."""

    # What it is

    @property
    def cutoff(self) -> int:
        """The step at which an episode stops: the time limit, or else a distant one, so nothing hangs."""
        return self.max_steps or min(max(10**6, 0 if self.grows else 100 * self.states.count), LONGEST)

    @property
    def grows(self) -> bool:
        """Whether its states are numbered as they are met."""
        return isinstance(self.states, GrowingLabels)

    @property
    def env_id(self) -> str | None:
        """For a task without a model: the name that makes the same env with no arguments, if any."""
        return None

    @property
    def fixed_maze(self) -> Maze | None:
        """Its maze, if it is one that never changes."""
        return None

    @property
    def changes_at(self) -> int | None:
        """The step of each run at which its model changes, if it does."""
        return None

    @property
    def may_forbid(self) -> bool:
        """For a task without a model: whether some action may turn out to be illegal."""
        return False

    @property
    def enforces_mask(self) -> bool:
        """Whether an illegal action cannot be taken at all, so that `mask=False` must be refused."""
        return False

    @property
    def vectors(self) -> Box | None:
        """Its observations as vectors for features, if it declares their bounds."""
        return self.states if isinstance(self.states, Box) else None

    @property
    def has_text(self) -> bool:
        """Whether its observations hold text, which features leave out."""
        return self.vectors is not None and self.vectors.has_text

    def text_in(self, observation: Any) -> tuple[str, ...]:
        """The parts of an observation that features leave out."""
        return text_in(observation)

    def model_at(self, steps: int = 0) -> Model | None:
        """The exact model in force after so many steps, if it is known."""
        return None

    def legal_in(self, observation: Any) -> Array | None:
        """A boolean for each action, if the task can tell without visiting the state. Otherwise None."""
        return None

    def example_states(self) -> list[Any]:
        """Examples of its states, if `states` does not describe them."""
        return []

    def changed_source(self) -> Any:
        """The env that it was compiled from, if that has changed since. Otherwise None."""
        return None

    def require_env(self) -> None:
        """Raise ValueError if there is no env to step."""

    def require_form(self, state: Any) -> None:
        """Raise ValueError if a state that has not been met could never be one of this task's."""

    # In the compiled loop

    def env_for(self, seeds: Sequence[int]) -> Env:
        """The env as a part of the loop, with a run for each seed."""
        return Env()

    def encoder(self, runs: int, rows: int) -> Encoder | None:
        """The part that finds a state's row, if the compiled env gives states that are not row numbers."""
        return None

    @property
    def state_layout(self) -> Any:
        """If its `encoder` numbers states as they are met: an object with `to_words` and `from_words`."""
        return None

    @property
    def bytes_per_state(self) -> int:
        """Roughly the memory that it takes to remember the row of each state."""
        return 250 if self.grows else 0

    def repeat_failure(self, env: Any, run: int) -> NoReturn:
        """Raise the exception behind a failure of `env`, the part that `env_for` made."""
        raise ValueError(f"a step of {self.name} failed")

    # Other forms of it

    def configured(self, max_steps: int | None, mask: bool) -> Self:
        """The task under a learner's settings."""
        return self if max_steps in (None, self.max_steps) else dataclasses.replace(self, max_steps=max_steps)

    def fresh(self) -> Self:
        """A copy of the task for a new run, which numbers states in the order that it meets them."""
        if isinstance(self.states, GrowingLabels):
            return dataclasses.replace(self, states=self.states.copy())
        return self

    def as_table(self) -> "Task | None":
        """The task with states that a table can hold, or None if its observations are real numbers."""
        return None if isinstance(self.states, Box) else self

    def for_table(self) -> "Task":
        """The task for a learner without features."""
        return self

    def for_features(self, states: Box) -> "Task":
        """The task with observations that are vectors within these bounds."""
        return dataclasses.replace(self, states=states)

    def for_many_runs(self) -> Self:
        """The task for a comparison's workers. Raises ValueError if there is none."""
        self.require_env()
        return self

    def for_own_loop(self) -> Any:
        """The env that an agent must move to before `act` and `observe` can be used, or None."""
        return None

    def as_gym(self, steps: int = 0) -> "GymTask":
        """The task as one that Python steps, as it is after so many steps of a run."""
        self.require_env()
        kept = ("name", "states", "actions", "gamma", "max_steps", "looks_endless")
        make = functools.partial(self.gym_env, steps)
        return GymTask(**{name: getattr(self, name) for name in kept}, how="stepped live", make=make)

    def gym_env(self, steps: int = 0) -> Any:
        """A new Gymnasium env for `as_gym`."""
        return PartEnv(self.env_for([0]), self.states, self.actions)

    def restricted_to(
        self, policy: Callable[[Any], Any], tabulate: Callable[[Model], Array | None]
    ) -> "Task | None":
        """For a baseline: the task in which only the policy's action is legal, or None if that needs Python.

        `tabulate` gives the same policy as a table for a model, or None if it is a random function.
        """
        return None

    def carried_to(self, other: "Task") -> "Task":
        """The other task, with its observations read as an agent that learned on this one reads them."""
        is_table = not isinstance(self.states, Box)
        if is_table and (self.grows or isinstance(other.states, Box)):
            other = other.as_table() or other
        self.require_same_spaces(other)
        if other.grows or (isinstance(self.states, Box) and holds_dicts(other.states)):
            return dataclasses.replace(other, states=self.states)
        return other

    def require_same_spaces(self, other: "Task") -> None:
        """Raise ValueError unless an agent that learned on this task can continue on the other."""
        if self.grows and not other.grows:
            raise ValueError(
                f"the agent numbered its states as it met them, so it cannot move to {other.name}; "
                "tdlab.evaluate(env, agent) judges it there"
            )
        gets_features = isinstance(self.states, Box) and not isinstance(other.states, Box)
        same_states = gets_features or (self.grows and other.grows) or other.states == self.states
        if other.actions != self.actions or not same_states:
            sizes = [
                f"{task.name} ({task.states.count:,} × {task.actions.count:,})" for task in (self, other)
            ]
            raise ValueError("the agent learned on {}; {} has other states or actions".format(*sizes))

    # Saving

    def describe(self) -> tuple[Header, dict[str, Array]]:
        """What a saved file needs to make the env again, under a key of `checkpoint.env.KINDS`.

        With nothing here, the user passes the env again on loading.
        """
        return {}, {}

    def env_for_copy(self) -> Any:
        """The env to pass again when an agent is copied or pickled, or None if `describe` is enough."""
        return None if self.describe()[0] else self

    def describe_episode(self, env: Any, under_way: bool) -> Header:
        """The state of `env`, its compiled part or its live env, if the task saves that in its own way."""
        return {}

    def resume_episode(self, env: Any, header: Header) -> bool | None:
        """Put back what `describe_episode` wrote, and return whether an episode is under way.

        Returns None if the header holds nothing of that kind.
        """
        return None

    def definition(self, attributes: Attributes) -> Definition:
        """What a folder hashes: by default its class and fields. "kind" is (is a model, is a simulator)."""
        return Definition({"kind": (False, False)}, attributes(self, type(self).__name__))


@dataclass(frozen=True, eq=False, kw_only=True)
class MissingEnvTask(Task):
    """The states and actions of a saved agent whose env was not in the file."""

    has_env = False
    saves_env_arrays = False

    @property
    def may_forbid(self) -> bool:
        return True

    def require_env(self) -> None:
        raise ValueError(
            f"{self.name} is not in the saved file; pass it again: tdlab.load(path, env=...), or --env"
        )

    def env_for_copy(self) -> None:
        return None

    def definition(self, attributes: Attributes) -> Definition:
        return Definition({"kind": (False, False)}, {})


@dataclass(frozen=True, eq=False, kw_only=True)
class NoEnvTask(MissingEnvTask):
    """No env at all: the steps come from the user's own loop, or from a log."""

    is_stepped_by_user = True

    @property
    def cutoff(self) -> int:
        return self.max_steps or LONGEST

    def require_env(self) -> None:
        raise ValueError(
            "this agent has no env to run: use act and observe, and judge it by tdlab.evaluate(env, agent)"
        )

    def describe(self) -> tuple[Header, dict[str, Array]]:
        return {"loop": True}, {}


def own_loop(actions: Any) -> NoEnvTask:
    """The task of an agent that is given only a list or a count of actions."""
    return NoEnvTask(
        name="your loop", states=GrowingLabels(), actions=action_labels(actions), how="stepped by you"
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class GymTask(Task):
    """A Gymnasium env that Python steps. It has a function that makes the env, or else one instance."""

    make: Callable[..., Any] | None = None
    instance: Any = None
    registered: tuple[str, dict[str, Any]] | None = None
    """Its id and arguments, if it was given by id."""
    table_states: Space | None = None
    """The states of `as_table`, if they differ from those that it has by default."""
    vector_states: Box | None = None
    """Its observations as vectors, whichever form `states` has."""

    is_live = True
    has_user_code = True
    saves_env_arrays = False

    @property
    def env_id(self) -> str | None:
        return self.registered[0] if self.registered and not self.registered[1] else None

    @property
    def may_forbid(self) -> bool:
        return True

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

    @property
    def vectors(self) -> Box | None:
        return super().vectors or self.vector_states

    @property
    def bytes_per_state(self) -> int:
        numbers = 0 if self.vector_states is None else len(self.vector_states.low)
        return 250 + 30 * numbers if self.grows else 0

    def as_table(self) -> Task | None:
        if self.table_states is None:
            return super().as_table()
        return dataclasses.replace(self, states=self.table_states, table_states=None).fresh()

    def for_many_runs(self) -> Self:
        if self.make is None:
            raise ValueError(
                f"each run needs its own {self.name}, and a copy would lose any edits; "
                "pass a function that makes the env: compare(lambda: gymnasium.make(...), ...)"
            )
        return self

    def as_gym(self, steps: int = 0) -> Self:
        return self

    def describe(self) -> tuple[Header, dict[str, Array]]:
        if self.registered is None or not _is_json(self.registered[1]):
            return {}, {}
        return {"gymnasium": {"id": self.registered[0].rpartition(":")[2], "args": self.registered[1]}}, {}

    def env_for_copy(self) -> Any:
        return self

    def definition(self, attributes: Attributes) -> Definition:
        if self.make is None:
            return Definition({"kind": (False, False)}, {})
        code: dict[str, Any] = {}
        with contextlib.closing(self.make()) as env:
            wrapped = list(layers(env))
            names = [type(layer).__name__ for layer in wrapped]
            for depth, (layer, name) in enumerate(zip(wrapped, names, strict=True)):
                code |= attributes(layer, f"{name}{depth}" if name in names[:depth] else name)
        return Definition({"kind": (False, False), "wrappers": names}, code)


def layers(env: Any) -> Iterator[Any]:
    """A Gymnasium env's wrappers from the outside in, then the env itself."""
    while env is not env.unwrapped:
        yield env
        env = env.env
    yield env


def _is_json(args: dict[str, Any]) -> bool:
    try:
        return bool(json.loads(json.dumps(args, allow_nan=False)) == args)
    except (TypeError, ValueError):
        return False
