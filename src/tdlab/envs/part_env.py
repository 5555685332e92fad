"""A compiled env as a Gymnasium env, so that Python can step it."""

from typing import Any

import gymnasium
import numpy as np

from tdlab.jit.packing import Packed, for_run
from tdlab.kernel import entry_points
from tdlab.kernel.run import new_runs
from tdlab.spaces.box import Box
from tdlab.spaces.discrete import Space


class PartEnv(gymnasium.Env[Any, Any]):
    """Steps one run of a compiled part. Observations and actions are the labels of the two spaces."""

    takes_any_seed = is_quick = True

    def __init__(self, part: Any, states: Space, actions: Space) -> None:
        self.part, self._states, self._actions = part, states, actions
        self._has_vectors = isinstance(states, Box)
        self._packed = Packed(entry_points.Alone(part, new_runs([0])))
        self._run = self._packed.part.run

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._run["env_stream"] = np.uint64(seed).view(np.int64)
        if self._has_vectors:
            self._call(entry_points.reset_alone)
            return self.part.vector[0].copy(), {}
        return self._states.label(self._call(_reset_to_state)), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._has_vectors:
            reward, terminated = self._call(entry_points.step_alone, self._actions.index(action))
            return self.part.vector[0].copy(), reward, terminated, False, {}
        state, reward, terminated = self._call(_step_to_state, self._actions.index(action))
        return self._states.label(state), reward, terminated, False, {}

    def _call(self, function: Any, *arguments: int) -> Any:
        return self._packed.entry(function)(self._packed.address, *arguments)


def _reset_to_state(packed: Packed[entry_points.Alone]) -> Any:
    alone = for_run(packed, 0)
    return alone.env.reset(alone.run)


def _step_to_state(packed: Packed[entry_points.Alone], action: int) -> tuple[int, float, bool]:
    alone = for_run(packed, 0)
    outcome = alone.env.step(alone.run, action)
    return outcome.observation, outcome.reward, outcome.terminated
