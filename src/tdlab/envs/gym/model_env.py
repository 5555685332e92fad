"""Any model as a Gymnasium env."""

import functools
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


class ModelEnv(gymnasium.Env[int, int]):
    """Steps a model, and truncates at its `max_steps`.

    Gymnasium lets an agent take any action, so a missing one leaves the state as it is and pays nothing.
    """

    is_quick = True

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
        self._starts = np.flatnonzero(model.start)
        self._state: int | None = None
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._steps = int(self._starts[self._draw(self.model.start[self._starts])]), 0
        return self._state, self._info()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if not self.action_space.contains(action):
            raise ValueError(
                f"action must be a whole number from 0 to {self.model.actions - 1}, not {action!r}"
            )
        transitions = self._transitions(self._state, int(action))
        _, self._state, reward, terminated = transitions[self._draw([entry[0] for entry in transitions])]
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
                    {action: tuple(self._transitions(state, action)) for action in actions}
                )
                for state in range(self.model.states)
            }
        )

    @property
    def initial_state_distrib(self) -> NDArray[np.float64]:
        return self.model.start

    def _transitions(self, state: int, action: int) -> list[Transition]:
        pair = state * self.model.actions + action
        rows = slice(*self.model.first[pair : pair + 2])
        outcomes = self.model.outcomes[rows]
        columns = (
            self.model.probability[rows],
            outcomes["next_state"],
            outcomes["reward"],
            outcomes["terminated"],
        )
        listed = list(zip(*(column.tolist() for column in columns), strict=True))
        return listed or [(1.0, state, 0.0, bool(self.model.terminal[state]))]

    def _draw(self, chances: list[float] | NDArray[np.float64]) -> int:
        """The index of one of these chances. The last takes up any rounding error."""
        return int(np.cumsum(chances)[:-1].searchsorted(self.np_random.random(), side="right"))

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
