"""How good a policy is: exactly where there is a model, by rollouts where there is none."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.config.settings import Settings
from tdlab.dp import policy_evaluation
from tdlab.dp.distance import has_goal
from tdlab.dp.graph import can_end
from tdlab.dp.solver import QUICK, Unbounded, solve_gain, solve_model
from tdlab.engine.budget import is_endless
from tdlab.engine.history import History
from tdlab.envs.as_live import as_live
from tdlab.envs.gym.steps import Chooser
from tdlab.envs.make import resolve
from tdlab.envs.task import GymTask, ModelTask, Task
from tdlab.evaluation import diagnostics, fixed_policy, rollouts
from tdlab.evaluation.result import Evaluation
from tdlab.mdp.model import Model
from tdlab.stats.intervals import Mean, agree

if TYPE_CHECKING:
    from tdlab.agents.agent import Agent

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
    task = task.configured(settings.max_steps, mask=False)
    sheet, model = _Evaluator(task, settings.gamma, checks.whole("seed", seed), episodes), task.model_at()
    if model is not None and (table := fixed_policy.as_table(task, model, policy)) is not None:
        sheet.compute(model, table)
    else:
        function = fixed_policy.as_function(task, policy)
        sheet.play(sheet.live(lambda env: lambda observation, _: function(observation)))
    if model is not None:
        sheet.add_optimum(model)
    return diagnostics.with_remarks(sheet.evaluation(), task)


def evaluate_agent(agent: "Agent", episodes: int | None) -> Evaluation:
    task, model = agent.task, agent.task.model_at(agent.steps)
    task.require_env()
    sheet = _Evaluator(task, agent.gamma, agent.seed, episodes, agent.average_reward, agent.history)
    if model is not None:
        policy = agent.policy
        sheet.compute(model, policy)
        sheet.add_optimum(model)
        if agent.settings.on_policy and (epsilon := agent.current("epsilon")):
            sheet.add_exploring(model, policy, epsilon)
    elif not isinstance(task, GymTask):
        sheet.play(lambda limited: rollouts.greedy_rollouts(limited, agent.batch, sheet.plan)[0])
    else:
        sheet.play(
            sheet.live(
                functools.partial(rollouts.greedy_policy, agent.batch), agent.live, agent.settings.mask
            )
        )
    return diagnostics.with_remarks(sheet.evaluation(), task, agent)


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
        if self.average:  # the reward per step is all there is to judge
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
        def player(task: Task) -> rollouts.Rollouts:
            with rollouts.spare_env(as_live(task), learning) as env:
                return rollouts.live_rollouts(task, env, chooser(env), self.plan, self.seed, masked)

        return player

    def play(self, player: Player) -> None:
        """A task that seems to have no end is played as far as the discount sees, and judged per step."""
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
            self.notes += diagnostics.of_lasting(self.figures["mean_return"], self.history)

    def compute(self, model: Model, policy: Array) -> None:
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
        if "optimal_value" in self.figures:
            best = solve_model(model, self.gamma, epsilon=epsilon, effort=QUICK)
            self._solved("optimal_epsilon_value", best.start_value, best.exact)
            self._value("epsilon_value", model, _chances(model, policy, epsilon))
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
        played = rollouts.model_rollouts(task, _chances(model, policy), self.plan, self.seed)
        self.figures["cut"] += played.cut
        return played


def _chances(model: Model, policy: Array, epsilon: float = 0.0) -> Array:
    """A policy as states × actions probabilities, with a share ε spread over the legal actions."""
    chances = policy if policy.ndim == 2 else policy[:, None] == np.arange(model.actions)
    mixed: Array = (1 - epsilon) * chances + epsilon * model.legal / model.legal.sum(axis=1, keepdims=True)
    return mixed
