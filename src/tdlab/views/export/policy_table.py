"""An agent's policy and values as plain data, from which every export format is written."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.agents.view import idle_states
from tdlab.evaluation.solution import Solution


class PolicyTable(NamedTuple):
    name: str
    algo: str
    gamma: float
    states: list[Any]
    actions: list[Any]
    q: NDArray[np.float64]
    policy: NDArray[np.int64]
    """The greedy action in each state, or −1 where there is no action to take."""

    @classmethod
    def of(cls, agent: Any) -> "PolicyTable":
        task, q = agent.task, np.asarray(agent.q, float)
        if not q.size:
            raise ValueError("the agent has met no state yet, so there is nothing to export")
        if not (q < np.inf).all():
            raise ValueError("the agent's values are no longer finite, so it has no policy to export")
        states, actions = plain(task.states.distinct_labels()), plain(task.actions.listed())
        policy = np.where(idle_states(q, task, agent.steps), -1, np.asarray(agent.policy))
        return cls(task.name, agent.algo, float(agent.gamma), states, actions, q, policy)

    @classmethod
    def of_solution(cls, solution: Solution) -> "PolicyTable":
        policy = np.where(idle_states(solution.q, solution.task, 0), -1, solution.policy)
        states, actions = plain(solution.states), plain(solution.actions)
        return cls(solution.task.name, solution.algo, solution.gamma, states, actions, solution.q, policy)

    def rows(self) -> Iterator[tuple[Any, Any, float, list[float | None]]]:
        """For each state with an action: the state, the action, its value, and Q (None if illegal)."""
        for state, action, q in zip(self.states, self.policy.tolist(), self.q.tolist(), strict=True):
            if action >= 0:
                yield state, self.actions[action], q[action], [None if v == -math.inf else v for v in q]


def plain(label: Any) -> Any:
    """Convert a label to types that JSON can hold."""
    if isinstance(label, np.ndarray | np.generic):
        label = label.tolist()
    if isinstance(label, Mapping):
        return {str(key): plain(item) for key, item in label.items()}
    if isinstance(label, list | tuple):
        return [plain(item) for item in label]
    is_finite = isinstance(label, float) and math.isfinite(label)
    return label if is_finite or isinstance(label, int | str | None) else str(label)


def as_text(label: Any) -> str:
    return label if isinstance(label, str) else json.dumps(label, ensure_ascii=False)
