"""`fit`: an agent from logged transitions."""

import functools
from typing import Any

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.base.arrays import Array
from tdlab.envs.task import NoEnvTask
from tdlab.offline.fit import fit_log
from tdlab.offline.summary import FitSummary
from tdlab.spaces.labels import GrowingLabels, Labels


class FittedAgent(Agent):
    """An agent fitted to a log. It knows only the states and actions in that log."""

    _summary: FitSummary

    @property
    def summary(self) -> FitSummary:
        """The log's coverage, and the policy's value on held-out rows beside the fitted one."""
        return self._summary

    def evaluate(self, episodes: int | None = None) -> Any:
        """Returns `summary`: without an env, the policy can be evaluated only on the log."""
        return self._summary

    def _row_of(self, observation: Any) -> int:
        try:
            return self.task.states.index(observation)
        except ValueError:
            raise ValueError(f"the state {observation!r} is unknown: it is not in {self.task.name}") from None

    def action_values(self, observation: Any, legal: Any = None) -> Array:
        values = super().action_values(observation)
        return values if legal is None else np.minimum(values, super().action_values(observation, legal))

    def act(self, observation: Any, legal: Any = None) -> Any:
        raise ValueError("a fitted agent does not explore; ask predict for its action")

    def prepare(self, budget: Any) -> None:
        raise ValueError("a fitted agent learns only from its log; fit it again to a longer one")

    def configure(self, **changes: Any) -> None:
        if changes:
            raise ValueError(f"{', '.join(changes)} cannot change: the values were fitted with it. Fit again")

    def __repr__(self) -> str:
        return repr(self._summary)


@functools.wraps(fit_log, assigned=("__doc__",))
def fit(log: Any, algo: str = "q-learning", **options: Any) -> FittedAgent:
    found = fit_log(log, algo, **options)
    task = NoEnvTask(
        name=found.name, states=GrowingLabels(found.states), actions=Labels(found.actions), how="from a log"
    )
    agent = FittedAgent(task, found.algo, gamma=found.gamma, seed=0)
    supported = np.isfinite(found.q)
    agent.batch.write(np.where(supported, found.q, 0), supported)
    agent._summary = found.summary
    return agent
