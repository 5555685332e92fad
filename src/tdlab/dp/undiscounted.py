"""Optimal values at γ=1, where the graph decides which totals are finite.

A policy that never ends settles in a closed class of states. If the class gains on average, the
optimum is unbounded. If it pays nothing at all, the policy rests there, which is worth 0. If it loses,
the total is −inf. So the finite states are those that can make certain of ending or resting.
"""

import numpy as np

from tdlab.dp import gauss_seidel
from tdlab.dp.graph import Graph
from tdlab.dp.policy_iteration import ACCURACY, Iteration, Optimum, PayingCycleError
from tdlab.dp.process import Flags
from tdlab.dp.work_limit import Budget


class Unbounded(ValueError):
    """The total reward has no limit, so there is no optimum at γ=1."""

    def __init__(self, message: str, state: int = 0) -> None:
        super().__init__(message)
        self.state = state


def best_total(graph: Graph, budget: Budget) -> Optimum:
    """The optimum. Its policy has −1 only where the value is −inf."""
    process = graph.process
    legal = process.reward > -np.inf
    endless = legal & ~process.ends
    checked = _refuse_cycles(graph, endless, -ACCURACY, budget, "can collect reward for ever")
    resting = graph.lasting(endless & (process.reward == 0))
    rests = process.any_row(resting)
    rows, distance = graph.surely_ending(legal, rests)
    doomed = distance < 0
    if doomed.any():
        trapped = endless & np.repeat(doomed, process.width)
        checked &= _refuse_cycles(graph, trapped, ACCURACY, budget, "gains and loses in turn for ever")
        process = process.only(rows)
    policy = np.where(rests, -1, gauss_seidel.approach(process, rows, distance))
    values, policy, exact = Iteration(graph, process, rests | doomed, 1.0, budget).optimise(policy)
    idle = rests & ((policy < 0) | (values <= 0))
    policy[idle] = resting.reshape(-1, process.width)[idle].argmax(axis=1)
    values[doomed] = -np.inf
    return Optimum(values, policy, exact and checked)


def _refuse_cycles(graph: Graph, rows: Flags, margin: float, budget: Budget, problem: str) -> bool:
    """Raise if a cycle of `rows` gains, once each reward is moved by a share `margin` of its size.

    Let every state stop for nothing: policy iteration then leaves the policies that end only for such a
    cycle. False means that the budget ran out first.
    """
    paying = graph.process.reward > 0
    if not (rows & paying).any() or not ((rows := graph.lasting(rows)) & paying).any():
        return True
    process = graph.process.only(rows)
    process.reward[rows] += margin * np.abs(process.reward[rows])
    iteration = Iteration(graph, process, np.ones(process.states, np.bool_), 1.0, budget)
    try:
        return iteration.optimise(np.full(process.states, -1), bounded=False).exact
    except PayingCycleError as cycle:
        raise Unbounded(
            f"at gamma=1 the total reward has no limit: from state {cycle.state} a policy {problem}; "
            "use gamma below 1, a horizon or the average reward",
            cycle.state,
        ) from None
