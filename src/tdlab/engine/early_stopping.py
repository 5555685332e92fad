"""Stopping once the greedy policy is near enough to the optimal one."""

import functools

from tdlab.base.arrays import Array
from tdlab.config.settings import Settings
from tdlab.dp import policy_evaluation
from tdlab.dp.solver import QUICK, solve_gain, solve_model
from tdlab.engine.batch import Batch
from tdlab.engine.hooks import Hook
from tdlab.envs.task import Task
from tdlab.kernel.run import NEAR_OPTIMAL
from tdlab.mdp.model import Model


class GapWatch(Hook):
    """Evaluates the policy exactly at fixed steps, so that where a run stops depends on nothing else."""

    unit = "steps"

    def __init__(self, task: Task, settings: Settings) -> None:
        self._task, self._settings = task, settings
        self._enough = functools.lru_cache(2)(self._lowest_good_value)

    def is_for(self, task: Task, settings: Settings) -> bool:
        return task is self._task and settings is self._settings

    def next_checkpoint(self, count: int) -> int:
        """Checks are about 6% of the steps so far apart, and further if the env has many states."""
        stride = 1 << max(count // 16, self._task.states.count, 64).bit_length() - 1
        return (count // stride + 1) * stride

    def at_checkpoint(self, batch: Batch, runs: Array) -> None:
        model = self._task.model_at(int(batch.runs["steps"][runs[0]]))
        assert model is not None
        for run, policy in zip(runs, batch.policies()[runs], strict=True):
            if (value := self._value(model, policy)) is not None and value >= self._enough(model):
                batch.runs["status"][run] = NEAR_OPTIMAL

    def _value(self, model: Model, policy: Array) -> float | None:
        if self._settings.average_reward:
            return policy_evaluation.policy_gain(model, policy, QUICK)
        return policy_evaluation.start_value(model, policy, self._settings.gamma, QUICK)

    def _lowest_good_value(self, model: Model) -> float:
        s = self._settings
        best = solve_gain(model).gain or 0.0 if s.average_reward else solve_model(model, s.gamma).start_value
        gap = abs(best) * float(s.until_gap[:-1]) / 100 if isinstance(s.until_gap, str) else s.until_gap
        return best - gap - 1e-9 * abs(best)
