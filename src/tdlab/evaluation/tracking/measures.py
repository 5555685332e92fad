"""The measures that `track=` names. Each is computed for many runs of a batch at once."""

from typing import ClassVar

import numpy as np

from tdlab.base.arrays import Array
from tdlab.config.settings import Settings
from tdlab.dp import policy_evaluation
from tdlab.dp.graph import can_end
from tdlab.engine import prediction
from tdlab.engine.budget import is_endless
from tdlab.engine.learners import Learners
from tdlab.envs.gym.spare import spare_env
from tdlab.envs.task import Task
from tdlab.evaluation import rollouts
from tdlab.evaluation.tracking import exact
from tdlab.kernel.recorders import Blocks, Episodes
from tdlab.mdp.model import Model

COMPILED_ROLLOUTS, LIVE_ROLLOUTS = 100, 10
"""The rollouts per run and checkpoint that estimate `greedy_return` where there is no model."""

ROUNDING = 1e-12
"""A gap below this share of the optimum is only the difference between two ways of computing it."""


class Measure:
    """A measure of one batch. `against` is the task whose optimum counts, if that is not the batch's own."""

    title: ClassVar[str]
    needs_model: ClassVar[bool] = True
    is_for_control: ClassVar[bool] = True

    def __init__(self, batch: Learners, against: Task | None = None) -> None:
        self._batch, self._against = batch, against

    @classmethod
    def obstacle(cls, task: Task, settings: Settings) -> str | None:
        """Why this learner cannot be measured so, or None if it can."""
        if cls.is_for_control and settings.predicts:
            return "it judges a learned policy, and this learner evaluates a given one. Track value_error"
        if cls.needs_model and task.model_at() is None:
            why = (
                "a learner with features does not use one"
                if settings.features and not settings.predicts
                else "this env has none"
            )
            others = (
                "a function of the agent"
                if settings.predicts
                else "greedy_return, or a function of the agent"
            )
            return f"it needs an exact model, and {why}. Track {others}"
        return None

    def of(self, runs: Array) -> Array:
        """Its value now for each of these runs."""
        raise NotImplementedError

    def _policies(self, runs: Array) -> Array:
        policies: Array = self._batch.masked_q()[runs].argmax(axis=2)
        return policies

    def _model(self, runs: Array) -> Model:
        """The model that these runs are in. Where the env changes, they are all on one side of the change."""
        model = (self._against or self._batch.task).model_at(int(self._batch.runs["steps"][runs[0]]))
        assert model is not None
        return model


class GreedyReturn(Measure):
    title = "greedy policy's return"
    needs_model = False

    @classmethod
    def obstacle(cls, task: Task, settings: Settings) -> str | None:
        if settings.average_reward or is_endless(task):
            return "no episode ends here. Track gap or regret, or set max_steps"
        if task.is_live and task.as_gym().make is None:
            with spare_env(task.as_gym()) as env:
                if env is task.as_gym().instance:
                    return "its rollouts need a second env. Pass a function that makes the env"
        return super().obstacle(task, settings)

    def of(self, runs: Array) -> Array:
        batch, task, gamma = self._batch, self._batch.task, self._batch.settings.gamma
        if task.model_at() is not None:
            return policy_evaluation.greedy_returns(self._model(runs), self._policies(runs))[0]
        if task.is_live:
            plan = rollouts.Plan(gamma, LIVE_ROLLOUTS, until_cut=True)
            with spare_env(task.as_gym()) as env:
                choose = rollouts.greedy_policy(batch, env)
                played = [
                    rollouts.live_rollouts(task, env, choose, plan, batch.seeds[0], batch.settings.mask)
                ]
        else:
            played = rollouts.greedy_rollouts(task, batch, rollouts.Plan(gamma, COMPILED_ROLLOUTS, True))
        return np.array([played[run].returns.mean() for run in runs])


class Gap(Measure):
    title = "gap to the optimal value"

    def of(self, runs: Array) -> Array:
        model, gamma = self._model(runs), exact.discount(self._batch.settings)
        best = exact.best_value(model, gamma)
        own = exact.policy_values(model, self._policies(runs), gamma)
        return np.where(own >= best - ROUNDING * abs(best), 0.0, best - own)


class ValueDistance(Measure):
    title = "value error (RMS)"
    is_for_control = False

    @classmethod
    def obstacle(cls, task: Task, settings: Settings) -> str | None:
        if not settings.predicts and exact.lasting_epsilon(settings) is None:
            return (
                "the values that an on-policy learner approaches are known only for ε-greedy exploration, "
                "or for exploration that dies out. Track gap or q_change"
            )
        return super().obstacle(task, settings)

    def of(self, runs: Array) -> Array:
        settings, model = self._batch.settings, self._model(runs)
        if settings.predicts:
            return prediction.value_errors(self._batch)[runs]
        pairs = exact.learnable_pairs(model)
        best = exact.best_q(model, exact.discount(settings), exact.lasting_epsilon(settings) or 0.0)
        errors = np.ascontiguousarray(self._batch.q[runs][:, pairs]) - best[pairs]
        if settings.average_reward:  # differential values are defined only up to a constant
            errors -= errors.mean(axis=1, keepdims=True)
        distance: Array = np.sqrt(np.mean(errors**2, axis=1))
        return distance


class QChange(Measure):
    title = "largest change of a value"
    needs_model = is_for_control = False

    def __init__(self, batch: Learners, against: Task | None = None) -> None:
        super().__init__(batch, against)
        self._before = self._values().copy()

    @classmethod
    def obstacle(cls, task: Task, settings: Settings) -> str | None:
        if settings.approximates and task.model_at() is None:
            return "it needs a table of values. With features, track a function of agent.weights"
        return None

    def _values(self) -> Array:
        return prediction.current_q(self._batch) if self._batch.settings.approximates else self._batch.q

    def of(self, runs: Array) -> Array:
        now = self._values()[runs]
        if new := now.shape[1] - self._before.shape[1]:  # the table has grown
            initial = np.broadcast_to(self._batch.settings.initial_q, (len(self._before), new, now.shape[2]))
            self._before = np.concatenate([self._before, initial], axis=1)
        change: Array = np.abs(now - self._before[runs]).max(axis=(1, 2))
        self._before[runs] = now
        return change


class Regret(Measure):
    title = "regret"

    @classmethod
    def obstacle(cls, task: Task, settings: Settings) -> str | None:
        if task.changes_at is not None:
            return "the env changes during a run, and so does its best reward. Track gap"
        return super().obstacle(task, settings)

    def __init__(self, batch: Learners, against: Task | None = None) -> None:
        super().__init__(batch, against)
        self._earlier = 0.0
        """What an agent's regret so far differs by from its record, after `move_to` or `forget_history`."""
        if batch.tracked and batch.tracked[-1]["steps"] == batch.steps and "regret" in batch.tracked[-1]:
            self._earlier = batch.tracked[-1]["regret"] - self.of(np.array([0]))[0]

    def of(self, runs: Array) -> Array:
        model, counts, log = self._model(runs), self._batch.runs[runs], self._batch.job.learner.log
        if isinstance(log, Blocks):
            episodes, returns, lengths = counts["episodes"], log.sums["returns"], log.sums["lengths"]
        else:
            assert isinstance(log, Episodes)
            episodes, returns, lengths = counts["episodes"] - log.first, log.returns, log.lengths
        earned = returns.sum(axis=1)[runs]
        if not self._batch.settings.average_reward and (can_end(model) or model.max_steps):
            best = episodes * exact.best_return(model)
        else:
            best = (lengths.sum(axis=1)[runs] + counts["length"]) * exact.best_value(model, None)
            earned += counts["total"]
        regret: Array = self._earlier + best - earned
        return regret


MEASURES: dict[str, type[Measure]] = {
    "greedy_return": GreedyReturn,
    "gap": Gap,
    "value_error": ValueDistance,
    "q_change": QChange,
    "regret": Regret,
}
