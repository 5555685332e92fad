"""Baselines: fixed policies that run as arms of a comparison.

A baseline is run as a learner with α = 0, on a task whose only legal action is the baseline's. So it uses the
same loop and the same seeds as the real learners.
"""

import dataclasses
import functools
from typing import Any

import gymnasium
import numpy as np

from tdlab.envs.as_live import as_live
from tdlab.envs.simulator.simulator import only
from tdlab.envs.simulator.task import CompiledSimulatorTask, PythonSimulatorTask, from_simulator
from tdlab.envs.task import ChangingTask, GymTask, ModelTask, Task
from tdlab.evaluation import fixed_policy


def restricted(task: Task, policy: Any) -> Task:
    """The task in which the only legal action in each state is the one that `policy` takes."""
    policy = fixed_policy.standard(task, policy)
    if isinstance(task, CompiledSimulatorTask | PythonSimulatorTask):
        function = policy if callable(policy) else fixed_policy.as_function(task, policy)
        return from_simulator(dataclasses.replace(task.simulator, policy=function)).configured(
            task.max_steps, True
        )
    if isinstance(task, ModelTask):
        model = task.model.replace(mask=None)
        table = fixed_policy.as_table(task, model, policy)
        if isinstance(task, ChangingTask):
            raise ValueError(f"{task.name} changes during a run, which a baseline cannot follow")
        if table is not None and table.ndim == 1:
            return dataclasses.replace(
                task, model=model.replace(mask=table[:, None] == np.arange(model.actions))
            )
        task = as_live(dataclasses.replace(task, model=model))
    task = as_live(task)
    if task.make is None:
        return task  # compare refuses a single instance
    fixed_policy.as_function(task, policy)  # which refuses a bad one before any work
    return dataclasses.replace(task, make=functools.partial(_Following, task, policy), registered=None)


class _Following(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A wrapper whose action mask allows only the baseline's action."""

    def __init__(self, task: GymTask, policy: Any) -> None:
        assert task.make is not None
        super().__init__(task.make())
        self._task, self._policy = task, fixed_policy.as_function(task, policy)
        self._probabilities = np.asarray(policy, float) if np.ndim(policy) == 2 else None
        self._generator = np.random.default_rng(0)
        self._observation: Any = None

    def reset(self, **options: Any) -> Any:
        if options.get("seed") is not None:  # each run draws its own actions, whichever ran before it
            self._generator = np.random.default_rng([options["seed"], 1])
        self._observation, info = self.env.reset(**options)
        return self._observation, info

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._observation = result[0]
        return result

    def action_masks(self) -> Any:
        """Allow only the baseline's action, even if the env's own mask forbids it."""
        return only(self._choose(), self._observation, self._task.actions, None)

    def _choose(self) -> Any:
        if self._probabilities is None:
            return self._policy(self._observation)
        row = self._probabilities[self._task.states.index(self._observation)]
        return self._task.actions.label(int(self._generator.choice(len(row), p=row / row.sum())))
