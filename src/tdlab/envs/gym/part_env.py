"""A compiled env as a Gymnasium env, so that Python can step it."""

from typing import Any

import gymnasium
import numpy as np

from tdlab.jit.packing import Packed
from tdlab.kernel import entry_points
from tdlab.kernel.run import new_runs
from tdlab.spaces.box import Box
from tdlab.spaces.discrete import Space


class PartEnv(gymnasium.Env[Any, Any]):
    """Steps one run of a compiled part. Observations and actions are the labels of the two spaces."""

    takes_any_seed = is_quick = True

    def __init__(self, part: Any, states: Space, actions: Space) -> None:
        self.part, self._states, self._actions = part, states, actions
        self._packed = Packed(entry_points.Alone(part, new_runs([0])))
        self._run = self._packed.part.run

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._run["env_stream"] = np.uint64(seed).view(np.int64)
        self._packed.entry(entry_points.reset_alone)(self._packed.address)
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._packed.entry(entry_points.step_alone)
        reward, terminated = step(self._packed.address, self._actions.index(action))
        return self._observation(), reward, terminated, False, {}

    def _observation(self) -> Any:
        if isinstance(self._states, Box):
            return self.part.vector[0].copy()
        return self._states.label(int(self._run["position"][0]))
