"""Choosing among the actions in argmax q(s, ·).

An action can preserve the optimal value and yet never collect it: at γ=1, walking into a wall is as good
as any other action. So prefer an action after which termination is certain, or else one after which it is
possible. Among those, prefer the one that terminates soonest.
"""

import numpy as np

from tdlab.dp import gauss_seidel
from tdlab.dp.graph import Graph
from tdlab.dp.policy_iteration import Iteration
from tdlab.dp.process import Flags, Floats, Ints
from tdlab.dp.work_limit import QUICK, WorkLimit
from tdlab.jit.compiler import compiled

LARGE = 1_000_000
"""Beyond this size, "soonest" goes by distance, not by the expected number of steps."""


def break_ties(graph: Graph, q: Floats, tolerance: float, policy: Ints, gamma: float) -> Ints:
    """A best action by `q` for each state.

    The actions in `policy` count as best, and are kept where no best action can lead to termination.
    """
    process = graph.process
    rows = process.reward > -np.inf
    policy = policy[: len(q)].copy()
    if not _keep_best(q, tolerance, policy, rows):
        return policy
    sure, distance = graph.surely_terminating(rows, np.zeros(process.states, np.bool_))
    choice = gauss_seidel.approach(process, sure, distance)
    unsure = distance < 0
    if gamma == 1 and process.size <= LARGE and (np.diff(process.first)[sure] + process.ends[sure] > 1).any():
        timed = process._replace(reward=np.where(sure, -process.steps.astype(float), -np.inf))
        choice = Iteration(graph, timed, unsure, 1.0, WorkLimit(QUICK / 20)).optimise(choice).policy
    if unsure.any():
        distance = graph.distance(rows, process.any_row(rows & process.ends))
        choice[unsure] = gauss_seidel.approach(process, rows, distance)[unsure]
    return np.where(choice[: len(q)] >= 0, choice[: len(q)], policy)


@compiled
def _keep_best(q: Floats, tolerance: float, policy: Ints, rows: Flags) -> bool:
    """Unmark the suboptimal `rows`, and fill in `policy` where it is −1. Returns whether there are ties."""
    states: int = len(q)
    actions = q.shape[1]
    kept = 0
    for state in range(states):
        best = -np.inf
        for action in range(actions):
            best = max(best, q[state, action])
        for action in range(actions):
            row = state * actions + action
            rows[row] &= action == policy[state] or q[state, action] >= best - tolerance * abs(best)
            kept += rows[row]
            if rows[row] and policy[state] < 0:
                policy[state] = action
    return kept > states
