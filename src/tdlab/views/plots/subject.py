"""An agent or a solution, in the one form that pictures of states are drawn from."""

import functools
from typing import Any

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.base.arrays import Array
from tdlab.engine.gym_loop import GymLoop
from tdlab.engine.prediction import target_table
from tdlab.envs.gym.steps import Chooser
from tdlab.envs.task import Task
from tdlab.evaluation import predictions, rollouts
from tdlab.evaluation.solution import Solution
from tdlab.mdp.grid import Grid
from tdlab.mdp.model import Model
from tdlab.offline.agent import FittedAgent
from tdlab.spaces.box import Box
from tdlab.views.plots import names
from tdlab.views.plots.style import literal

TITLES = {"values": "value of the best action", "policy": "greedy action", "visits": "visits"}
PREDICTION_TITLES = {
    "values": "value of the target policy",
    "policy": "its likeliest action",
    "visits": "visits",
}

UNLEARNED = -1
"""Stands for the action at an observation about which an agent has learned nothing."""


class Subject:
    """Values and a policy. The arrays have an entry per state, and exist only if it `has_table`."""

    task: Task
    """What numbers the rows of the arrays."""
    env: Task
    """What the policy acts in."""
    model: Model | None
    has_table = True
    predicts = False
    """Whether the values and the policy are those of a given target policy."""
    visits: Array
    values: Array
    policy: Array
    is_decided: Array
    """Whether the state's actions differ in value."""
    seed, steps, masked = 0, 0, True
    live: GymLoop | None = None

    def __init__(self, source: Any) -> None:
        self.source, self.task = source, source.task
        self.heading = f"{literal(source.algo, 30)} on {literal(self.task.name, 40)}"
        self.names = names.of(self.task)

    @property
    def grid(self) -> Grid | None:
        return None if self.model is None else self.model.grid

    @property
    def box(self) -> Box | None:
        """The bounds and the bins, if the observations are continuous."""
        return self.env.states if isinstance(self.env.states, Box) else None

    @property
    def actions(self) -> list[Any]:
        """The name of each action."""
        return list(self.names.actions or self.task.actions.listed())

    @functools.cached_property
    def has_visits(self) -> bool:
        return self.has_table and bool(self.visits.any())

    @functools.cached_property
    def known(self) -> Array:
        """The states in which it has acted or, if it has never acted, all that have a value and a choice."""
        is_known = np.isfinite(self.values) & ((self.visits > 0) | (not self.has_visits))
        if self.model is not None:
            is_known &= ~self.model.terminal
        return np.flatnonzero(is_known)

    def title(self, shown: str) -> str:
        """What to call "values", "policy" or "visits"."""
        return (PREDICTION_TITLES if self.predicts else TITLES)[shown]

    def look_up(self, observation: Any) -> tuple[float, int]:
        """The value of an observation, and the number of the action that is taken there."""
        if self.predicts:
            return self.source.state_value(observation), self.task.actions.index(
                self.source.predict(observation)
            )
        values = self.source.action_values(observation)
        return values.max(), values.argmax() if self._has_learned(observation, values) else UNLEARNED

    def _has_learned(self, observation: Any, values: Array) -> bool:
        return True

    def chooser(self, env: Any) -> Chooser:
        """Its policy, for playing on a Gymnasium env."""
        return lambda observation, mask: self.source.predict(
            observation, None if mask is None else np.asarray(mask, bool)
        )


class _Learned(Subject):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.env, self.model = agent.task, agent.task.model_at(agent.steps)
        self.seed, self.steps, self.masked, self.live = (
            agent.seed,
            agent.steps,
            agent.settings.mask,
            agent.live,
        )
        self.predicts = agent.settings.predicts
        self.has_table = not agent.settings.approximates or self.model is not None
        if self.has_table and self.predicts:
            self.values, self.policy = agent.v, np.asarray(agent.policy)
            self.visits = np.zeros(len(self.values), int) if agent.settings.approximates else agent.visits
            target = target_table(agent.task, agent.settings)
            is_function = np.full(len(self.values), agent.settings.asks_policy)
            self.is_decided = is_function if target is None else np.ptp(target, axis=1) > 0
        elif self.has_table:
            q, self.visits, self.policy = agent.q, agent.visits, np.asarray(agent.policy)
            self.values = q[np.arange(len(q)), self.policy]
            self.is_decided = self.values > q.min(axis=1)
        if isinstance(agent, FittedAgent) and isinstance(columns := agent.summary.options.get("state"), list):
            self.names = names.Names(tuple(map(str, columns)))

    def _has_learned(self, observation: Any, values: Array) -> bool:
        """Features count no visits, but where no weight has been updated, all actions have one value."""
        if self.has_visits and (box := self.box) is not None:
            return bool(self.visits[np.ravel_multi_index(box.cell(observation), box.bins)])
        return len(values) == 1 or bool((values != values[0]).any())

    def chooser(self, env: Any) -> Chooser:
        if self.predicts:
            return predictions.target_chooser(self.source.batch)
        if isinstance(self.source, FittedAgent):
            return super().chooser(env)
        return rollouts.greedy_policy(self.source.batch, env)


class _Solved(Subject):
    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self.env, self.model, sample = solution.env, solution.model, solution.model.sample
        self.values, self.policy = solution.values, np.asarray(solution.policy)
        self.visits = np.zeros(len(self.values), int) if sample is None else sample.counts.sum(axis=1)
        self.is_decided = np.isfinite(self.values) & (
            solution.exact | (np.ptp(solution.q.clip(-1e300), axis=1) > 0)
        )


def subject_of(source: Agent | Solution) -> Subject:
    return _Solved(source) if isinstance(source, Solution) else _Learned(source)
