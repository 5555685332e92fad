"""`fit`: an agent from logged transitions."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tdlab.agents.agent import AGENTS, Agent, exclusive
from tdlab.base import checks
from tdlab.base.arrays import Array
from tdlab.engine.act_observe import ActObserve
from tdlab.engine.budget import Budget
from tdlab.envs.make import resolve
from tdlab.envs.task import NoEnvTask
from tdlab.evaluation.evaluate import evaluate
from tdlab.jit.part import shared
from tdlab.offline import approximate, carrying, tabular
from tdlab.offline.fixed_points import LIMITS
from tdlab.offline.summary import FitSummary
from tdlab.offline.support import Support
from tdlab.readers.columns import Columns
from tdlab.readers.log import read_steps
from tdlab.spaces.action_numbers import ActionNumbers
from tdlab.spaces.batches import SINGLE


class FittedAgent(Agent):
    """An agent fitted to a log. Once it learns from anything else, it becomes an ordinary agent."""

    _summary: FitSummary

    @property
    def summary(self) -> FitSummary:
        """The log's coverage, and the policy's value with an interval."""
        return self._summary

    @property
    def policy(self) -> Array:
        """For each state, the column of `q` of the recommended action: a read-only copy."""
        policy = np.array(super().policy)
        for state, ranking in self._rankings.items():
            policy[state] = ranking[0]
        return shared(policy).view(ActionNumbers)

    @property
    def v(self) -> Array:
        """Each state's highest action value, or else its value as a terminal state or a dead end."""
        v = super().v
        if self._has_logged_table and self._summary.endless_cost is not None:
            v = np.where(np.isneginf(v), self._batch.q[0, self._batch.known, 0], v)
            v[self._summary.endless_cost] = -np.inf
        return shared(v)

    def state_value(self, observation: Any = None) -> float:
        """The entry of `v` for an observation. A bandit needs none."""
        value = super().state_value(observation)
        if value == -np.inf and self._has_logged_table:
            return float(self.v[self._row_of(observation)])
        return value

    @functools.cached_property
    def _rankings(self) -> dict[int, list[int]]:
        return {state: ranking for state, *ranking in self._summary.rankings if ranking}

    @functools.cached_property
    def _has_logged_table(self) -> bool:
        """Whether its table has only the log's states and supported actions."""
        return isinstance(self.task, NoEnvTask) and self.task.grows

    def evaluate(self, episodes: int | None = None) -> Any:
        """How good the policy is in the env that `move_to` gave. Without an env, it returns `summary`."""
        if not self.task.has_env:
            return self._summary
        if not self._rankings:
            return super().evaluate(episodes)
        return evaluate(self.task, self, gamma=self.gamma, episodes=episodes)

    def _row_of(self, observation: Any) -> int | None:
        if not self._has_logged_table:
            return super()._row_of(observation)
        states = self._batch.task.states
        if observation is None and states.count == 1:  # a bandit
            return 0
        try:
            return states.index(observation)
        except ValueError:
            raise ValueError(f"the state {observation!r} is unknown: it is not in {self.task.name}") from None

    def action_values(self, observation: Any = None, legal: Any = None) -> Array:
        values = super().action_values(observation)
        return values if legal is None else np.minimum(values, super().action_values(observation, legal))

    def predict(self, observation: Any = None, legal: Any = None) -> Any:
        """The recommended action for an observation, or for each of a batch. A bandit needs none."""
        if type(observation) in SINGLE:
            return self._predict_one(observation, legal)
        return super().predict(observation, legal)

    def _predict_one(self, observation: Any, legal: Any) -> Any:
        if self._rankings and (state := self._row_of(observation)) in self._rankings:
            values = self.action_values(observation, legal)
            for action in self._rankings[state]:
                if values[action] > -np.inf:
                    return self.task.actions.label(action)
        return super()._predict_one(observation, legal)

    @exclusive
    def move_to(self, env: Any, env_args: Mapping[str, Any] | None = None) -> None:
        """Take the fitted values to an env that has the log's states and actions, to learn on there."""
        task = resolve(env, env_args)
        if self.settings.features is not None:
            self._start_over_in(task)
            return
        self._driver, rankings = carrying.to_env(self._driver, task, self._summary.rankings)
        self._batch, self._summary = self._driver.batch, dataclasses.replace(self._summary, rankings=rankings)
        vars(self).pop("_rankings", None)
        vars(self).pop("_has_logged_table", None)

    def prepare(self, budget: Budget) -> None:
        if not self.task.has_env:
            raise ValueError(
                "a fitted agent has no env to learn in: give it one with agent.move_to(env), or --env; "
                "or use act and observe, update or replay"
            )
        self._become_ordinary()
        self.prepare(budget)

    def _take_turns(self) -> ActObserve:
        self._become_ordinary()
        return self._take_turns()

    def _become_ordinary(self) -> None:
        """Make every action legal, and drop the summary and its cautious choices, which learning outdates."""
        if self._has_logged_table:
            q = carrying.filled(self._batch)
            self._batch.write(q, np.ones(q.shape, bool))
        del self._summary
        self.__class__ = AGENTS[self.algo]  # type: ignore[assignment]

    def configure(self, **changes: Any) -> None:
        if changes.get("gamma", self.gamma) != self.gamma:
            raise ValueError("gamma cannot change: the values were fitted with it. Fit again")
        super().configure(**changes)

    def __repr__(self) -> str:
        return repr(self._summary)


def fit(
    log: Any,
    algo: str = "q-learning",
    *,
    gamma: float = 0.99,
    cautious: bool = True,
    features: Any = None,
    passes: int | None = None,
    ends: str | None = None,
    terminal: Any = None,
    state: Columns = None,
    action: Columns = None,
    reward: str | None = None,
    next_state: Columns = None,
    terminated: str | None = None,
    truncated: str | None = None,
    episode: Columns = None,
    min_count: int = 1,
    dead_end_value: float | None = None,
    decimal: str | None = None,
    **settings: Any,
) -> FittedAgent:
    """An agent from a DataFrame or a file (CSV, JSON Lines, .xlsx, Parquet) with a row for each step.

    If `cautious`, it recommends a rarely tried action only when its lead exceeds the log's noise.
    `features` are for states of real numbers, and are fitted in at most `passes` replays. `state` to
    `episode` name columns whose headers are not the usual ones. `ends` ("terminated" or "truncated") and
    `terminal` (states) say how episodes end where the log does not. An action with fewer than `min_count`
    rows in a state is not supported there. A state that is not terminal and has no supported action has
    the value `dead_end_value`, by default an estimate. `settings`, such as `alpha`, are for later learning.
    """
    algo, gamma = checks.one_of("algorithm for a log", algo, LIMITS), checks.number("gamma", gamma, 0, 1)
    columns: dict[str, Any] = {"state": state, "action": action, "reward": reward, "next_state": next_state}
    columns |= {"terminated": terminated, "truncated": truncated, "episode": episode}
    columns |= {"ends": ends, "terminal": terminal, "decimal": decimal}
    if features is None:
        if passes is not None:
            raise ValueError("passes goes with features; a table is fitted exactly")
        support = Support(read_steps(log, **columns), gamma, min_count, dead_end_value)
        agent, summary = tabular.fit_table(support, algo, gamma, bool(cautious), settings)
    else:
        if min_count != 1 or dead_end_value is not None:
            raise ValueError("min_count and dead_end_value are for a table, and do not go with features")
        steps = read_steps(log, real=True, **columns)
        agent, summary = approximate.fit_features(steps, algo, gamma, features, passes, settings)
    options = columns | {"dead_end_value": dead_end_value, "features": features, "passes": passes}
    options |= {"cautious": None if cautious else False, **settings}
    return FittedAgent.around(agent.driver, summary.with_options(options))
