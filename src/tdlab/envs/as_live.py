"""Any task as one that Python steps, for a policy that only Python can ask."""

from typing import Any

import gymnasium

from tdlab.envs.builtin.control import ControlEnv, ControlTask
from tdlab.envs.gym.model_env import ModelEnv
from tdlab.envs.simulator.simulator import SimulatorEnv
from tdlab.envs.simulator.task import CompiledSimulatorTask
from tdlab.envs.task import GymTask, ModelTask, Task


def as_live(task: Task) -> GymTask:
    if isinstance(task, GymTask):
        return task
    task.require_env()

    def make() -> Any:
        if isinstance(task, ControlTask):
            return ControlEnv(task)
        return SimulatorEnv(task.simulator) if isinstance(task, CompiledSimulatorTask) else _Labelled(task)

    shared = ("name", "states", "actions", "gamma", "max_steps", "looks_endless")
    return GymTask(**{name: getattr(task, name) for name in shared}, how="stepped live", make=make)


class _Labelled(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A model that speaks in its task's labels."""

    takes_any_seed = True

    def __init__(self, task: Task) -> None:
        assert isinstance(task, ModelTask)
        super().__init__(ModelEnv(task.model))
        self._task = task

    def reset(self, **options: Any) -> Any:
        state, info = self.env.reset(**options)
        return self._task.states.label(state), info

    def step(self, action: Any) -> Any:
        state, *rest = self.env.step(self._task.actions.index(action))
        return self._task.states.label(state), *rest
