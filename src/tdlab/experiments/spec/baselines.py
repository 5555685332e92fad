"""Baselines: fixed policies that run as arms of a comparison.

A baseline is run as a learner with α = 0, on a task whose only legal action is the baseline's. So it uses the
same loop and the same seeds as the real learners.
"""

import dataclasses
import functools
from typing import Any

import gymnasium
import numpy as np

from tdlab.config import fixed_policy
from tdlab.envs.simulator.simulator import only
from tdlab.envs.task import GymTask, Task


def restricted(task: Task, policy: Any) -> Task:
    """The task in which the only legal action in each state is the one that `policy` takes."""
    policy = fixed_policy.standard(task, policy)
    function = policy if callable(policy) else fixed_policy.as_function(task, policy)
    compiled = task.restricted_to(function, lambda model: fixed_policy.as_table(task, model, policy))
    if compiled is not None:
        return compiled
    task = task.configured(None, mask=False).as_gym()
    if task.make is None:
        return task  # compare refuses a single instance
    fixed_policy.as_function(task, policy)  # refuses a bad policy before any work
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
