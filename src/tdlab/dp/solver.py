"""The optimal values of a model, from Bellman's equation.

    q(s, a) = Σ p(s', r | s, a) (r + γ v(s')),    v(s) = (1 − ε) max q(s, ·) + ε mean q(s, ·)

The maximum and the mean are over legal actions, and v(s') counts as 0 after a terminated outcome.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.dp import gauss_seidel, tie_breaking
from tdlab.dp.average_reward import best_average
from tdlab.dp.graph import Graph
from tdlab.dp.policy_iteration import best_discounted, tolerance_for
from tdlab.dp.process import Floats, Ints, decisions, discounted, restarting, table
from tdlab.dp.undiscounted import Unbounded, best_total
from tdlab.dp.work_limit import QUICK, WorkLimit
from tdlab.mdp.model import Model
from tdlab.spaces.action_numbers import ActionNumbers

__all__ = ["QUICK", "ModelSolution", "Unbounded", "solve_gain", "solve_model"]

TIE = 1e-13
"""Action values whose relative difference is below this count as equal."""


@dataclass(frozen=True, eq=False, repr=False)
class ModelSolution:
    """An optimal policy and its values. With `gain`, the values are differential."""

    values: Floats
    q: Floats
    """States × actions: −inf for illegal actions, and 0 in terminal states."""
    policy: Ints
    """For each state, the column of `q` to take. `actions` has the label of each column."""
    start_value: float
    gamma: float
    horizon: int | None = None
    epsilon: float | None = None
    gain: float | None = None
    exact: bool = True
    """False if the limit on work was reached, so that this is only the best solution found."""
    model: Model = dataclasses.field(kw_only=True)
    record: NDArray[Any] | None = dataclasses.field(default=None, kw_only=True)
    """From a textbook method: a row for each iteration."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "policy", self.policy.view(ActionNumbers))


def solve_model(
    model: Model,
    gamma: float,
    *,
    horizon: int | None = None,
    epsilon: float | None = None,
    effort: float | None = None,
) -> ModelSolution:
    """The optimal policy, or the best ε-greedy one. With a `horizon`, it is the policy of the first step."""
    gamma = checks.number("gamma", gamma, 0, 1)
    horizon = None if horizon is None else checks.whole("horizon", horizon, 1)
    epsilon = None if epsilon is None else checks.number("epsilon", epsilon, 0, 1)
    budget = WorkLimit(effort)
    graph = Graph(discounted(decisions(model, epsilon), gamma))
    if horizon is None:
        later, policy, exact = (
            best_discounted(graph, gamma, budget) if gamma < 1 else best_total(graph, budget)
        )
        q, values, _ = bellman_backup(model, gamma, epsilon, later[: model.states])
    else:
        q, values, exact = _backward_induction(model, gamma, epsilon, horizon, budget)
    if horizon is not None or gamma < 1 or epsilon:
        policy = np.full(model.states, -1)  # any best action attains the value
    policy = tie_breaking.break_ties(graph, q, max(TIE, tolerance_for(gamma) / 10), policy, gamma)
    return ModelSolution(
        values, q, policy, _from_start(model, values), gamma, horizon, epsilon, None, exact, model=model
    )


def solve_gain(model: Model, *, epsilon: float | None = None, effort: float | None = None) -> ModelSolution:
    """The best reward per step in the long run. After a terminated outcome the task starts again."""
    epsilon = None if epsilon is None else checks.number("epsilon", epsilon, 0, 1)
    budget, origins = WorkLimit(effort), np.flatnonzero(model.start)
    process = restarting(decisions(model, epsilon), origins, model.start[origins])
    gain, bias, policy, exact = best_average(process, budget)
    values, restart = np.where(model.terminal, 0.0, bias[: model.states]), bias[-1]
    # bellman_backup counts nothing after a terminated outcome, so measure from the restart's bias.
    q = bellman_backup(model, 1.0, epsilon, values - restart)[0] + (restart - gain[: model.states, None])
    q[model.terminal] = 0
    policy = q.argmax(axis=1) if epsilon == 1 else policy[: model.states]
    return ModelSolution(
        values, q, policy, _from_start(model, values), 1.0, None, epsilon, float(gain[-1]), exact, model=model
    )


def bellman_backup(
    model: Model, gamma: float, epsilon: float | None, later: Floats
) -> tuple[Floats, Floats, bool]:
    """q and v one step before the values `later`, and whether v differs from them."""
    q, values = np.empty(model.legal.shape), np.empty(model.states)
    changed = gauss_seidel.bellman_backup(
        table(model), model.legal.ravel(), gamma, epsilon or 0.0, later, q.ravel(), values
    )
    return q, values, changed


def _backward_induction(
    model: Model, gamma: float, epsilon: float | None, horizon: int, budget: WorkLimit
) -> tuple[Floats, Floats, bool]:
    """Backward induction. Once a step changes nothing, no later one will."""
    q, values, changed = bellman_backup(model, gamma, epsilon, np.zeros(model.states))
    for _ in range(horizon - 1):
        if not changed:
            break
        if not budget.spend(len(model.probability) + q.size + 2_000):  # the call itself counts
            return q, values, False
        q, values, changed = bellman_backup(model, gamma, epsilon, values)
    return q, values, True


def _from_start(model: Model, values: Floats) -> float:
    origins = np.flatnonzero(model.start)
    return float(model.start[origins] @ values[origins])
