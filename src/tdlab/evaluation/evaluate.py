"""Evaluating a policy: exactly if the env has a model, and by rollouts otherwise."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.config import fixed_policy, given_policy
from tdlab.config.policy_settings import OPTIMAL, RANDOM
from tdlab.config.settings import Settings
from tdlab.dp import policy_evaluation
from tdlab.dp.distance import has_goal
from tdlab.dp.graph import can_end
from tdlab.dp.solver import QUICK, Unbounded, solve_gain, solve_model
from tdlab.engine import prediction
from tdlab.engine.budget import is_endless
from tdlab.engine.driver import Driver
from tdlab.engine.history import History
from tdlab.envs.gym.steps import Chooser
from tdlab.envs.make import resolve
from tdlab.envs.model_task import ModelTask
from tdlab.envs.task import Task
from tdlab.evaluation import diagnostics, predictions, rollouts, state_values
from tdlab.evaluation.result import Evaluation
from tdlab.mdp.model import Model
from tdlab.stats.intervals import Mean, agree

Player = Callable[[Task], rollouts.Rollouts]


def evaluate(
    env: Any,
    policy: Any,
    *,
    gamma: float | None = None,
    max_steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    env_args: Mapping[str, Any] | None = None,
) -> Evaluation:
    """How good a policy is: a function, a dict, an agent, an action per state, or rows of probabilities.

    `episodes` and `seed` govern the rollouts, where they are needed.
    """
    task = resolve(env, env_args)
    settings = Settings.of("q-learning", {"gamma": gamma, "max_steps": max_steps}, task.gamma)
    if isinstance(policy, str) and policy in (RANDOM, OPTIMAL):
        policy = given_policy.named(task, policy, settings.gamma)
    task = task.configured(settings.max_steps, mask=False)
    evaluator, model = _Evaluator(task, settings.gamma, checks.whole("seed", seed), episodes), task.model_at()
    values = None
    if model is not None and (table := fixed_policy.as_table(task, model, policy)) is not None:
        evaluator.compute(model, table)
        values = state_values.deferred(task, model, policy, table, settings.gamma)
    else:
        function = fixed_policy.as_function(task, policy)
        evaluator.play(evaluator.live(lambda env: lambda observation, _: function(observation)))
    if model is not None:
        evaluator.add_optimum(model)
    return diagnostics.with_remarks(evaluator.evaluation(), task).with_values(values)


def evaluate_agent(driver: Driver, episodes: int | None) -> Evaluation:
    """How good the greedy policy of a single run is, or how well it predicts its target policy's values."""
    batch, task, settings = driver.batch, driver.task, driver.batch.settings
    task.require_env()
    evaluator = _Evaluator(
        task, settings.gamma, batch.seeds[0], episodes, settings.average_reward, batch.history()
    )
    if settings.predicts:
        return _evaluate_prediction(driver, evaluator)
    values = None
    if (model := task.model_at(batch.steps)) is not None:
        policy = batch.masked_q(batch.known)[0].argmax(axis=1)
        values = functools.partial(policy_evaluation.policy_values, model, policy, settings.gamma)
        evaluator.compute(model, policy)
        evaluator.add_optimum(model)
        if settings.on_policy and (epsilon := batch.current("epsilon")):
            evaluator.add_exploring(model, policy, epsilon)
    elif task.is_live:
        greedy = functools.partial(rollouts.greedy_policy, batch)
        evaluator.play(evaluator.live(greedy, driver.live, settings.mask))
    else:
        evaluator.play(lambda limited: rollouts.greedy_rollouts(limited, batch, evaluator.plan)[0])
    return diagnostics.with_remarks(evaluator.evaluation(), task, batch).with_values(values)


def _evaluate_prediction(driver: Driver, evaluator: "_Evaluator") -> Evaluation:
    batch, task, values = driver.batch, driver.task, None
    model, target = task.model_at(batch.steps), prediction.target_table(task, batch.settings)
    if model is not None and target is not None:
        evaluator.compute(model, target)
        values = prediction.exact_values(task, batch.settings, batch.steps).v.copy
        starts = np.flatnonzero(model.start)
        predicted = model.start[starts] @ prediction.state_values(batch)[0, starts]
        evaluator.figures["value_error"] = float(prediction.value_errors(batch)[0])
    else:
        player = evaluator.live(lambda _: predictions.target_chooser(batch), driver.live, batch.settings.mask)
        evaluator.play(player)
        predicted = predictions.mean_start_value(driver)
    evaluator.figures["predicted_value"] = float(predicted)
    evaluator.notes = list(predictions.remarks(batch, evaluator.figures["cut"]))
    return evaluator.evaluation().with_values(values)


class _Evaluator:
    """Collects the figures, and notes which of them are estimates."""

    def __init__(
        self,
        task: Task,
        gamma: float,
        seed: int,
        episodes: int | None,
        average: bool = False,
        history: History | None = None,
    ) -> None:
        self.average, self.history = average, history
        self.task, self.gamma, self.seed = task, gamma, seed
        self.plan = rollouts.Plan(
            gamma, None if episodes is None else checks.whole("episodes", episodes, 1, 10**7)
        )
        self.figures: dict[str, Any] = {"cut": 0, "unanimous": ()}
        self.estimates: dict[str, Mean | None] = {}
        self.notes: list[str] = []

    def evaluation(self) -> Evaluation:
        if self.average:  # the reward per step takes the place of the value
            self.figures |= {"value": self.figures["gain"], "optimal_value": self.figures.get("optimal_gain")}
            self.figures.setdefault("mean_return", math.nan)
        return Evaluation(
            **self.figures,
            gamma=self.gamma,
            max_steps=self.task.max_steps,
            exact=not self.estimates,
            estimates=self.estimates,
            notes=tuple(self.notes),
        )

    def estimate(self, name: str, samples: Array) -> None:
        seen = self.history.returns if self.history and name != "gain" else ()
        self.estimates[name] = mean = Mean.of_rollouts(samples, seen)
        self.figures[name] = mean.value
        if agree(samples):
            self.figures["unanimous"] += (name,)

    def live(self, chooser: Callable[[Any], Chooser], learning: Any = None, masked: bool = False) -> Player:
        """A player on a spare Gymnasium env. `chooser` makes the policy for that env."""

        def player(task: Task) -> rollouts.Rollouts:
            with rollouts.spare_env(task.as_gym(), learning) as env:
                return rollouts.live_rollouts(task, env, chooser(env), self.plan, self.seed, masked)

        return player

    def play(self, player: Player) -> None:
        """Estimate the figures by rollouts.

        A task that seems never to end is played until discounting makes the rest negligible, and its
        reward per step is reported.
        """
        endless = self.task.looks_endless and not self.task.max_steps
        if endless:
            far = rollouts.without_limit(self.task, self.gamma).max_steps or 0
            played = player(dataclasses.replace(self.task, max_steps=max(far, 1000)))
            endless = not played.terminated.any()
        if not endless:
            played = player(self.task)
        self.estimate("value", played.discounted)
        self.estimate("mean_return", played.returns)
        if self.average or endless:
            self.estimate("gain", played.returns / played.lengths)
            return
        self.figures["cut"] = played.cut
        if not (played.terminated.any() or self.task.looks_endless):
            self.notes += diagnostics.of_no_termination(self.figures["mean_return"], self.history)

    def compute(self, model: Model, policy: Array) -> None:
        """Compute the policy's figures from the model, or estimate those that would take too long."""
        if self.average or (is_endless(self.task) and not has_goal(model)):
            self.figures["gain"] = policy_evaluation.policy_gain(model, policy, QUICK)
            if self.figures["gain"] is None:
                played = self._roll_out(ModelTask.of(model), model, policy)
                self.estimate("gain", played.returns / played.lengths)
        if self.average:
            return
        self._value("value", model, policy)
        self._return("mean_return", model, policy)
        self.figures["loops"] = can_end(model) and policy_evaluation.loops(model, policy)

    def add_optimum(self, model: Model) -> None:
        """Add the optimal figures, and remarks on the model and the discount."""
        if self.figures.get("gain") is not None:
            best = solve_gain(model, effort=QUICK)
            self._solved("optimal_gain", best.gain, best.exact)
        if self.average:
            return
        try:
            best = solve_model(model, self.gamma, effort=QUICK)
        except Unbounded as error:
            self.notes.append(f"There is no optimum to compare with: {error}.")
            return
        self._solved("optimal_value", best.start_value, best.exact)
        self._return("optimal_return", model, best.policy)
        self.figures["optimal_loops"] = can_end(model) and policy_evaluation.loops(model, best.policy)
        self.notes += diagnostics.of_model(model, self.gamma, best.start_value)
        if self.figures.get("gain") is not None:
            gain = policy_evaluation.policy_gain(model, best.policy, QUICK)
            self.notes += diagnostics.of_discounted_gain(self.gamma, gain, self.figures["optimal_gain"])
        elif best.exact:
            self.notes += diagnostics.of_discount(model, self.gamma, self.figures["optimal_return"])

    def add_exploring(self, model: Model, policy: Array, epsilon: float) -> None:
        """Add the value of the ε-greedy policy, and that of the best ε-greedy policy."""
        if "optimal_value" in self.figures:
            best = solve_model(model, self.gamma, epsilon=epsilon, effort=QUICK)
            self._solved("optimal_epsilon_value", best.start_value, best.exact)
            self._value("epsilon_value", model, _probabilities(model, policy, epsilon))
            self.figures["epsilon"] = epsilon

    def _solved(self, name: str, figure: float | None, exact: bool) -> None:
        self.figures[name] = figure
        if not exact:
            self.estimates[name] = None

    def _value(self, name: str, model: Model, policy: Array) -> None:
        self.figures[name] = policy_evaluation.start_value(model, policy, self.gamma, QUICK)
        if self.figures[name] is None:
            task = rollouts.without_limit(ModelTask.of(model), self.gamma)
            self.estimate(name, self._roll_out(task, model, policy).discounted)

    def _return(self, name: str, model: Model, policy: Array) -> None:
        self.figures[name] = policy_evaluation.mean_return(model, policy, QUICK)
        if self.figures[name] is None:
            self.estimate(name, self._roll_out(ModelTask.of(model), model, policy).returns)

    def _roll_out(self, task: Task, model: Model, policy: Array) -> rollouts.Rollouts:
        played = rollouts.model_rollouts(task, _probabilities(model, policy), self.plan, self.seed)
        self.figures["cut"] += played.cut
        return played


def _probabilities(model: Model, policy: Array, epsilon: float = 0.0) -> Array:
    """A policy as states × actions probabilities, which takes a random legal action with probability ε."""
    probabilities = policy if policy.ndim == 2 else policy[:, None] == np.arange(model.actions)
    mixed: Array = (1 - epsilon) * probabilities + epsilon * model.legal / model.legal.sum(
        axis=1, keepdims=True
    )
    return mixed
