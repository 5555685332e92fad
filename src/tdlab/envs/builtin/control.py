"""Compiled tasks with continuous states: twins of Gymnasium's, the book's mountain car, the robot."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from tdlab.envs.task import Task
from tdlab.jit.packing import Packed
from tdlab.jit.part import shared
from tdlab.kernel import entry_points
from tdlab.kernel.dynamics import robot
from tdlab.kernel.dynamics.classic_control import Acrobot, CartPole, MountainCar
from tdlab.kernel.dynamics.tabular import Env
from tdlab.kernel.run import new_runs
from tdlab.spaces import box
from tdlab.spaces.discrete import Discrete


@dataclass(frozen=True, eq=False, kw_only=True)
class ControlTask(Task):
    part: Callable[..., Env]
    arrays: dict[str, tuple[int, ...]]
    """The shape of each array that a run needs beside its observation."""

    def env_for(self, seeds: Sequence[int]) -> Env:
        assert isinstance(self.states, box.Box)
        shapes = {"vector": self.states.low.shape, **self.arrays}
        arrays = {name: np.zeros((len(seeds), *shape)) for name, shape in shapes.items()}
        return self.part(legal=shared(np.zeros(1, np.uint8)), **arrays)


def _task(
    name: str, part: Any, bounds: list[tuple[float, float]], actions: int, state: int, **more: Any
) -> ControlTask:
    how = "compiled" if name.islower() else "its compiled twin"
    arrays = {"state": (state,), **more.pop("arrays", {})}
    states = box.between(*zip(*bounds, strict=True))
    return ControlTask(
        name=name, states=states, actions=Discrete(actions), how=how, part=part, arrays=arrays, **more
    )


def _car(name: str, right: float, **more: Any) -> ControlTask:
    def part(**arrays: Any) -> MountainCar:
        return MountainCar(**arrays, right=right)

    return _task(name, part, [(-1.2, right), (-0.07, 0.07)], 3, 2, **more)


def _around_zero(*sizes: float) -> list[tuple[float, float]]:
    return [(-size, size) for size in sizes]


_ROOM = {"circles": (robot.OBSTACLES, 3), "edges": (4, robot.EDGES), "hits": (robot.EDGES,)}
_SENSES = [*[(0.0, robot.SIGHT)] * 5, (0.0, robot.SIDE), (-math.pi, math.pi)]
_ALL = (
    _car("mountain-car", 0.5, gamma=1.0),
    _task("robot", robot.Robot, _SENSES, 6, 6, arrays=_ROOM),
    _car("MountainCar-v0", 0.6, max_steps=200),
    # Its own speeds have no bounds, and its other bounds are twice those at which it terminates.
    _task("CartPole-v1", CartPole, _around_zero(2.4, 3, math.radians(12), 3.5), 2, 4, max_steps=500),
    _task("Acrobot-v1", Acrobot, _around_zero(1, 1, 1, 1, 4 * math.pi, 9 * math.pi), 3, 4, max_steps=500),
)
TASKS = {task.name: task for task in _ALL}


class ControlEnv(gymnasium.Env[Any, int]):
    """Steps such a task from Python."""

    takes_any_seed = True

    def __init__(self, task: ControlTask) -> None:
        self.part: Any = task.env_for([0])
        self._pinned = Packed(entry_points.Alone(self.part, new_runs([0])))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._pinned.part.run["env_stream"] = np.uint64(seed).view(np.int64)
        self._pinned.entry(entry_points.reset_alone)(self._pinned.address)
        return self.part.vector[0].copy(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, terminated = self._pinned.entry(entry_points.step_alone)(self._pinned.address, action)
        return self.part.vector[0].copy(), reward, terminated, False, {}
