"""The optimal values of a model, from Bellman's equation.

    q(s, a) = Σ p(s', r | s, a) (r + γ v(s')),    v(s) = (1 − ε) max q(s, ·) + ε mean q(s, ·)

The maximum and the mean are over legal actions, and v(s') counts as 0 after a terminated outcome.
"""

from dataclasses import dataclass

import numpy as np

from tdlab import checks
from tdlab.envs.model import Model
from tdlab.exact import sweeps, ties
from tdlab.exact.average import best_average
from tdlab.exact.effort import QUICK, Budget
from tdlab.exact.graph import Graph
from tdlab.exact.iteration import best_discounted, tolerance_for
from tdlab.exact.process import Floats, Ints, decisions, discounted, restarting, table
from tdlab.exact.undiscounted import Unbounded, best_total
from tdlab.shown import Shown

__all__ = ["QUICK", "Solution", "Unbounded", "solve_gain", "solve_model"]

TIE = 1e-13
"""Action values this close, for their size, differ only by rounding."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Shown):
    """An optimal policy and its values. With `gain`, the values are differential."""

    values: Floats
    q: Floats
    """States × actions: −inf for illegal actions, and 0 in terminal states."""
    policy: Ints
    start_value: float
    gamma: float
    horizon: int | None = None
    epsilon: float | None = None
    gain: float | None = None
    exact: bool = True
    """False if the effort ran out, so that this is only the best found."""

    def __repr__(self) -> str:
        facts = [f"start value {self.start_value:.6g}", f"γ={self.gamma:.12g}"]
        if self.gain is not None:
            facts = [f"{self.gain:.6g} reward per step"]
        if self.horizon is not None:
            facts.append(f"horizon {self.horizon:,}")
        if self.epsilon is not None:
            facts.append(f"ε={self.epsilon:g}")
        facts.append(f"{len(self.values):,} states")
        return f"<Solution{'' if self.exact else ' (estimate)'}: {', '.join(facts)}>"


def solve_model(
    model: Model,
    gamma: float,
    *,
    horizon: int | None = None,
    epsilon: float | None = None,
    effort: float | None = None,
) -> Solution:
    """The best policy, or the best ε-greedy one; within a `horizon`, that of the first step."""
    gamma = checks.number("gamma", gamma, 0, 1)
    horizon = None if horizon is None else checks.whole("horizon", horizon, 1)
    epsilon = None if epsilon is None else checks.number("epsilon", epsilon, 0, 1)
    budget = Budget(effort)
    graph = Graph(discounted(decisions(model, epsilon), gamma))
    if horizon is None:
        later, policy, exact = (
            best_discounted(graph, gamma, budget) if gamma < 1 else best_total(graph, budget)
        )
        q, values, _ = _look_ahead(model, gamma, epsilon, later[: model.states])
    else:
        q, values, exact = _count_down(model, gamma, epsilon, horizon, budget)
    if horizon is not None or gamma < 1 or epsilon:
        policy = np.full(model.states, -1)  # any best action attains the value
    policy = ties.decisive(graph, q, max(TIE, tolerance_for(gamma) / 10), policy, gamma)
    return Solution(values, q, policy, _from_start(model, values), gamma, horizon, epsilon, None, exact)


def solve_gain(model: Model, *, epsilon: float | None = None, effort: float | None = None) -> Solution:
    """The best reward per step in the long run. After a terminated outcome the task starts again."""
    epsilon = None if epsilon is None else checks.number("epsilon", epsilon, 0, 1)
    budget, origins = Budget(effort), np.flatnonzero(model.start)
    process = restarting(decisions(model, epsilon), origins, model.start[origins])
    gain, bias, policy, exact = best_average(process, budget)
    values, restart = np.where(model.terminal, 0.0, bias[: model.states]), bias[-1]
    # look_ahead counts nothing after a terminated outcome, so measure from the restart's bias.
    q = _look_ahead(model, 1.0, epsilon, values - restart)[0] + (restart - gain[: model.states, None])
    q[model.terminal] = 0
    policy = q.argmax(axis=1) if epsilon == 1 else policy[: model.states]
    return Solution(values, q, policy, _from_start(model, values), 1.0, None, epsilon, float(gain[-1]), exact)


def _look_ahead(
    model: Model, gamma: float, epsilon: float | None, later: Floats
) -> tuple[Floats, Floats, bool]:
    """q and v one step before the values `later`, and whether v differs from them."""
    q, values = np.empty(model.legal.shape), np.empty(model.states)
    changed = sweeps.look_ahead(
        table(model), model.legal.ravel(), gamma, epsilon or 0.0, later, q.ravel(), values
    )
    return q, values, changed


def _count_down(
    model: Model, gamma: float, epsilon: float | None, horizon: int, budget: Budget
) -> tuple[Floats, Floats, bool]:
    """Backward induction. Once a step changes nothing, no later one will."""
    q, values, changed = _look_ahead(model, gamma, epsilon, np.zeros(model.states))
    for _ in range(horizon - 1):
        if not changed:
            break
        if not budget.spend(len(model.probability) + q.size + 2_000):  # the call itself counts
            return q, values, False
        q, values, changed = _look_ahead(model, gamma, epsilon, values)
    return q, values, True


def _from_start(model: Model, values: Floats) -> float:
    origins = np.flatnonzero(model.start)
    return float(model.start[origins] @ values[origins])
