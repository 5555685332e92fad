"""Any model as a Gymnasium env."""

import bisect
import functools
import itertools
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks, memory
from tdlab.envs.builtin.registry import BUILTINS
from tdlab.envs.maze import parse
from tdlab.envs.maze.maze import Changing, Maze
from tdlab.mdp.model import Model
from tdlab.spaces.discrete import Space

Transition = tuple[float, int, float, bool]
"""Probability, next state, reward, terminated: an entry of Gymnasium's `P`."""


MOST_CACHED = 2**18
"""The most state-action pairs whose transitions a `ModelEnv` keeps as Python lists."""


class _Sampler:
    """A model's cumulative probabilities as Python lists, which are the quickest to draw one outcome from."""

    def __init__(self, model: Model) -> None:
        self.model, self.pairs = model, dict[int, tuple[list[float], list[Transition]]]()
        self.starts = np.flatnonzero(model.start).tolist()
        self.start_thresholds = _thresholds(model.start[self.starts].tolist())

    def add(self, state: int, action: int) -> tuple[list[float], list[Transition]]:
        if len(self.pairs) >= MOST_CACHED:
            self.pairs.clear()
        transitions = _transitions(self.model, state, action)
        added = _thresholds([entry[0] for entry in transitions]), transitions
        self.pairs[state * self.model.actions + action] = added
        return added


def _thresholds(probabilities: list[float]) -> list[float]:
    """The cumulative sums but the last, so that the last outcome takes up any rounding error."""
    return list(itertools.accumulate(probabilities[:-1]))


def _transitions(model: Model, state: int, action: int) -> list[Transition]:
    pair = state * model.actions + action
    rows = slice(*model.first[pair : pair + 2])
    outcomes = model.outcomes[rows]
    columns = (model.probability[rows], outcomes["next_state"], outcomes["reward"], outcomes["terminated"])
    listed = list(zip(*(column.tolist() for column in columns), strict=True))
    return listed or [(1.0, state, 0.0, bool(model.terminal[state]))]


class ModelEnv(gymnasium.Env[int, int]):
    """Steps a model, and truncates at its `max_steps`.

    Gymnasium lets an agent take any action, so a missing one leaves the state as it is and pays nothing.
    """

    is_quick = True
    _sampler: _Sampler | None = None

    def __init__(self, model: Model, render_mode: str | None = None) -> None:
        if render_mode is not None and model.grid is None:
            raise ValueError(f"{model.name} is not a grid and cannot be rendered; leave out render_mode")
        self.model = model
        self.metadata = {"render_modes": ["ansi"] if model.grid else [], "render_fps": 4}
        self.render_mode = (
            None if render_mode is None else checks.one_of("render mode", render_mode, ["ansi"])
        )
        self.observation_space = gymnasium.spaces.Discrete(model.states)  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(model.actions)  # type: ignore[assignment]
        self._masked = not model.legal.all()
        self._starts = np.flatnonzero(model.start)  # stored folders hash this attribute
        self._state: int | None = None
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        sampler = self._current_sampler()
        drawn = bisect.bisect(sampler.start_thresholds, self.np_random.random())
        self._state, self._steps = int(sampler.starts[drawn]), 0
        return self._state, self._info()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        sampler, actions = self._current_sampler(), self.model.actions
        if not (0 <= action < actions if type(action) is int else self.action_space.contains(action)):
            raise ValueError(f"action must be a whole number from 0 to {actions - 1}, not {action!r}")
        state, action = self._state, int(action)
        thresholds, transitions = sampler.pairs.get(state * actions + action) or sampler.add(state, action)
        _, self._state, reward, terminated = transitions[bisect.bisect(thresholds, self.np_random.random())]
        self._steps += 1
        truncated = self.model.max_steps is not None and self._steps >= self.model.max_steps
        return self._state, reward, terminated, truncated, self._info()

    def render(self) -> Any:
        """The map, with `@` for the agent."""
        if self.render_mode is None or self.model.grid is None:
            return None
        text = parse.to_text(self.model.grid.cells) + "\n"
        if self._state is None:
            return text
        place = self._state + self._state // self.model.grid.cells.shape[1]  # A newline ends each row.
        return f"{text[:place]}@{text[place + 1 :]}"

    @functools.cached_property
    def P(self) -> Mapping[int, Mapping[int, tuple[Transition, ...]]]:
        """The transitions, as Gymnasium's own tabular envs list them. Read-only: `step` follows the model."""
        memory.require("the table P", 300 * len(self.model.outcomes), "use the env's model instead")
        actions = range(self.model.actions)
        return MappingProxyType(
            {
                state: MappingProxyType(
                    {action: tuple(_transitions(self.model, state, action)) for action in actions}
                )
                for state in range(self.model.states)
            }
        )

    @property
    def initial_state_distrib(self) -> NDArray[np.float64]:
        return self.model.start

    def _current_sampler(self) -> _Sampler:
        """It is made again if the user has replaced `model`."""
        if self._sampler is None or self._sampler.model is not self.model:
            self._sampler = _Sampler(self.model)
        return self._sampler

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self.model.legal[self._state].astype(np.int8)} if self._masked else {}


class LabelledModelEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A `ModelEnv` whose observations and actions are the labels of these spaces."""

    takes_any_seed = True

    def __init__(self, model: Model, states: Space, actions: Space) -> None:
        super().__init__(ModelEnv(model))
        self._label, self._index = states.label, actions.index

    def reset(self, **options: Any) -> Any:
        state, info = self.env.reset(**options)
        return self._label(state), info

    def step(self, action: Any) -> Any:
        state, reward, terminated, truncated, info = self.env.step(self._index(action))
        return self._label(state), reward, terminated, truncated, info


def make(name: str, render_mode: str | None = None, **args: Any) -> ModelEnv:
    """The entry point of the registered built-ins. It leaves their time limit to `gymnasium.make`."""
    env = BUILTINS[checks.one_of("built-in env", name, BUILTINS)].make(**{"max_steps": None, **args})
    if isinstance(env, Changing):
        raise ValueError(f"{name} changes during a run, so it is not a Gymnasium env; pass tdlab its name")
    return ModelEnv(env.model if isinstance(env, Maze) else env, render_mode)
