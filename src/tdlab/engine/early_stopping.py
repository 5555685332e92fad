"""Stopping once the greedy policy is near enough to the optimal one."""

import functools

import numpy as np

from tdlab.config.settings import Settings
from tdlab.dp import policy_evaluation
from tdlab.dp.solver import QUICK, solve_gain, solve_model
from tdlab.engine.batch import Batch, Tick
from tdlab.envs.task import Task
from tdlab.kernel.run import NEAR_OPTIMAL, RUNNING
from tdlab.mdp.model import Model


class GapWatch:
    """Evaluates the policy exactly at fixed steps, so that where a run stops depends on nothing else."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self._task, self._settings = task, settings
        self._enough = functools.lru_cache(2)(self._lowest_good_value)

    def advance(self, batch: Batch, steps: int, episodes: int, tick: Tick) -> None:
        """As `Batch.advance`."""
        runs = batch.runs
        while (going := batch.going(steps, episodes)).any():
            check = self._next_check(int(runs["steps"][going].min()))
            batch.advance(min(check, steps), episodes, tick)
            tick()
            model = self._task.model_at(check)
            assert model is not None
            due = np.flatnonzero(going & (runs["status"] == RUNNING) & (runs["steps"] == check))
            for run, policy in zip(due, batch.policies()[due] if len(due) else [], strict=True):
                if (value := self._value(model, policy)) is not None and value >= self._enough(model):
                    runs["status"][run] = NEAR_OPTIMAL

    def _next_check(self, steps: int) -> int:
        """About every 6% of the steps so far, and never so often that checking outweighs learning by much."""
        stride = 1 << max(steps // 16, self._task.states.count, 64).bit_length() - 1
        return (steps // stride + 1) * stride

    def _value(self, model: Model, policy: np.ndarray) -> float | None:
        if self._settings.average_reward:
            return policy_evaluation.policy_gain(model, policy, QUICK)
        return policy_evaluation.start_value(model, policy, self._settings.gamma, QUICK)

    def _lowest_good_value(self, model: Model) -> float:
        s = self._settings
        best = solve_gain(model).gain or 0.0 if s.average_reward else solve_model(model, s.gamma).start_value
        gap = abs(best) * float(s.until_gap[:-1]) / 100 if isinstance(s.until_gap, str) else s.until_gap
        return best - gap - 1e-9 * abs(best)
