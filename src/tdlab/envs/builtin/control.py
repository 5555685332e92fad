"""Compiled tasks with continuous states: copies of Gymnasium's, the book's mountain car, the robot."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.envs.task import Attributes, Definition, Header, Task
from tdlab.jit.part import shared
from tdlab.kernel.dynamics import robot
from tdlab.kernel.dynamics.classic_control import Acrobot, CartPole, MountainCar
from tdlab.kernel.dynamics.tabular import Env
from tdlab.spaces import box
from tdlab.spaces.discrete import Discrete


@dataclass(frozen=True, eq=False, kw_only=True)
class ControlTask(Task):
    """A built-in task whose observations are vectors. `part` makes its compiled env."""

    part: Callable[..., Env]
    arrays: dict[str, tuple[int, ...]]
    """The shape of each array that a run needs beside its observation."""

    def env_for(self, seeds: Sequence[int]) -> Env:
        assert isinstance(self.states, box.Box)
        shapes = {"vector": self.states.low.shape, **self.arrays}
        arrays = {name: np.zeros((len(seeds), *shape)) for name, shape in shapes.items()}
        return self.part(legal=shared(np.zeros(1, np.uint8)), **arrays)

    @property
    def env_id(self) -> str:
        return self.name

    def describe(self) -> tuple[Header, dict[str, Array]]:
        return {"control": self.name}, {}

    def definition(self, attributes: Attributes) -> Definition:
        return Definition({"kind": (False, False), "name": self.name}, {})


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
_NETWORK = {
    "features": "network",
    "hidden": 3,
    "activation": "sigmoid",
    "output": "sigmoid",
    "coding": (3, 3, 3, 3, 3, 5, 6),
}
"""The 26–3–1 networks of Rummery & Niranjan."""
_ALL = (
    _car("mountain-car", 0.5, gamma=1.0),
    _task("robot", robot.Robot, _SENSES, 6, 6, arrays=_ROOM, default_features=_NETWORK),
    _car("MountainCar-v0", 0.6, max_steps=200),
    # Gymnasium leaves the speeds unbounded, and sets the other bounds at twice CartPole's limits.
    _task("CartPole-v1", CartPole, _around_zero(2.4, 3, math.radians(12), 3.5), 2, 4, max_steps=500),
    _task("Acrobot-v1", Acrobot, _around_zero(1, 1, 1, 1, 4 * math.pi, 9 * math.pi), 3, 4, max_steps=500),
)
TASKS = {task.name: task for task in _ALL}
