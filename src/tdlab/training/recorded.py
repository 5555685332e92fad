"""The recorded steps of a slow env, as arrays that candidates replay."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.engine.replay import Transitions
from tdlab.envs.gym.steps import Step
from tdlab.envs.task import Task
from tdlab.kernel.run import NOWHERE
from tdlab.spaces.box import Box
from tdlab.spaces.labels import GrowingLabels


class Recorded:
    """Converts each step once, for all the agents that read observations alike: as vectors or as labels."""

    def __init__(self, record: Sequence[Step], task: Task) -> None:
        self._record, self._task = record, task
        self._states: list[Any] = []
        self._labels = GrowingLabels()
        self._state, self._action, self._next_state = array("i"), array("i"), array("i")
        self._last: Transitions | None = None

    def first(self, count: int) -> Transitions:
        """The first so many steps, with the last episode cut short if it was not over."""
        if self._last is None or len(self._last.state) != count:
            for step in self._record[len(self._state) : count]:
                self._add(step)
            self._last = self._arrays(self._record[:count])
        return self._last

    def _add(self, step: Step) -> None:
        before = self._record[len(self._state) - 1] if self._state else None
        continues = before is not None and not (before.terminated or before.truncated)
        self._state.append(self._next_state[-1] if continues else self._number(step.observation))
        self._action.append(self._task.actions.index(step.action))
        self._next_state.append(NOWHERE if step.terminated else self._number(step.next_observation))

    def _number(self, observation: Any) -> int:
        if isinstance(box := self._task.states, Box):
            box.write(observation, vector := np.empty(len(box.low)))
            self._states.append(vector)
            return len(self._states) - 1
        if (state := self._labels.meet(observation)) == len(self._states):
            self._states.append(observation)
        return state

    def _arrays(self, steps: Sequence[Step]) -> Transitions:
        columns = self._state, self._action, self._next_state
        state, action, next_state = (np.array(column[: len(steps)]) for column in columns)
        terminated = np.array([step.terminated for step in steps])
        truncated = np.array([step.truncated for step in steps])
        truncated[-1] = not terminated[-1]
        legal = next_legal = None
        if any(step.mask is not None or step.next_mask is not None for step in steps):
            legal = self._masks([step.mask for step in steps])
            next_legal = self._masks([step.next_mask for step in steps])
        states = np.array(self._states) if isinstance(self._task.states, Box) else self._states
        reward = np.array([step.reward for step in steps], float)
        return Transitions(
            states, state, action, reward, next_state, terminated, truncated, legal, next_legal
        )

    def _masks(self, masks: list[Any]) -> Any:
        everything = np.ones(self._task.actions.count, bool)
        return np.array([everything if mask is None else mask for mask in masks], bool)
