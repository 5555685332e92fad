"""Optimal values at γ=1: the stochastic shortest path problem.

    v(s) = max over a of  r(s, a) + Σ p(s' | s, a) v(s')

A policy that never terminates ends up in an end component, a set of states that it never leaves. If its
average reward there is positive, the optimum is unbounded. If every reward there is 0, the component is
*free*, and staying in it has the value 0. If the average is negative, the total is −inf. So a state has a
finite value if some policy surely terminates or reaches a free component from it.
"""

from typing import NamedTuple

import numpy as np

from tdlab.dp import gauss_seidel
from tdlab.dp.graph import Graph
from tdlab.dp.policy_iteration import ACCURACY, Iteration, Optimum, PayingCycleError
from tdlab.dp.process import Flags, Ints, Process
from tdlab.dp.work_limit import WorkLimit


class Unbounded(ValueError):
    """The total reward has no limit, so there is no optimum at γ=1."""

    def __init__(self, message: str, state: int = 0) -> None:
        super().__init__(message)
        self.state = state


class ProperStart(NamedTuple):
    """Where policy iteration starts: the rows that keep a value finite, and a policy that surely ends."""

    process: Process
    stops: Flags
    policy: Ints
    free_rows: Flags
    infinite_cost: Flags
    checked: bool
    """False if the budget ran out before the cycles were checked."""


def proper_start(graph: Graph, budget: WorkLimit) -> ProperStart:
    """Raises Unbounded if there is no optimum."""
    process = graph.process
    legal = process.reward > -np.inf
    endless = legal & ~process.ends
    checked = _refuse_cycles(graph, endless, -ACCURACY, budget, "can collect reward for ever")
    free_rows = graph.closed_rows(endless & (process.reward == 0))
    free = process.any_row(free_rows)
    rows, distance = graph.surely_terminating(legal, free)
    infinite_cost = distance < 0
    if infinite_cost.any():
        trapped = endless & np.repeat(infinite_cost, process.width)
        checked &= _refuse_cycles(graph, trapped, ACCURACY, budget, "gains and loses in turn for ever")
        process = process.only(rows)
    policy = np.where(free, -1, gauss_seidel.approach(process, rows, distance))
    return ProperStart(process, free | infinite_cost, policy, free_rows, infinite_cost, checked)


def best_total(graph: Graph, budget: WorkLimit) -> Optimum:
    """The optimum. Its policy has −1 only where the value is −inf."""
    process, stops, policy, free_rows, infinite_cost, checked = proper_start(graph, budget)
    values, policy, exact = Iteration(graph, process, stops, 1.0, budget).optimise(policy)
    idle = process.any_row(free_rows) & ((policy < 0) | (values <= 0))
    policy[idle] = free_rows.reshape(-1, process.width)[idle].argmax(axis=1)
    values[infinite_cost] = -np.inf
    return Optimum(values, policy, exact and checked)


def _refuse_cycles(graph: Graph, rows: Flags, margin: float, budget: WorkLimit, problem: str) -> bool:
    """Raise Unbounded if some cycle of `rows` has a positive average reward.

    Each reward is first shifted by `margin` times its size. Every state is allowed to stop, so policy
    iteration switches to a policy that never ends only if such a cycle exists. Returns False if the budget
    ran out before that was decided.
    """
    paying = graph.process.reward > 0
    if not (rows & paying).any() or not ((rows := graph.closed_rows(rows)) & paying).any():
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
