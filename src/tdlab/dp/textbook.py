"""Value iteration and policy iteration as the textbook has them, with a record of each iteration.

    value iteration:   v′(s) = max over a of  r + γ Σ p v,  for all states at once, starting from v = 0
    policy iteration:  solve v = r_π + γ P_π v,  then  π(s) = argmax over a of  r + γ Σ p v

See Sutton & Barto, §4.3 and §4.4. A state keeps its action unless another is better by more than rounding.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tdlab.base import checks
from tdlab.dp import linear_solve, tie_breaking, undiscounted
from tdlab.dp.graph import Graph
from tdlab.dp.policy_iteration import Iteration, improved, tolerance_for
from tdlab.dp.process import Floats, Ints, Process, backup, decisions, discounted, restrict
from tdlab.dp.solver import TIE, ModelSolution, bellman_backup, solve_model
from tdlab.dp.work_limit import Budget
from tdlab.jit.compiler import compiled
from tdlab.mdp.model import Model

MOST_ITERATIONS = 1_000_000

RECORD = np.dtype([("change", "f8"), ("policy_changes", "i8"), ("start_value", "f8")])


class Iterate(NamedTuple):
    """The result of one iteration. Its arrays may be overwritten by the next."""

    values: Floats
    backed_up: Floats
    """The values from which its greedy actions were found."""
    change: float
    policy_changes: int
    has_converged: bool


def value_iteration(model: Model, graph: Graph, gamma: float, values: Floats) -> Iterator[Iterate]:
    """One synchronous sweep after another. It does not use `graph`, whose self-loops are eliminated."""
    process = decisions(model)
    process.weight[:] *= gamma
    policy, safe_until = model.legal.argmax(axis=1), np.zeros(model.states)
    before, drift, can_end = np.empty_like(values), 0.0, bool(process.ends.any())
    while True:
        before, values = values, before
        low, high, size, changes = _sweep(process, before, values, policy, safe_until, drift)
        change = max(high, -low, 0.0)
        drift += max(high, 0.0) - min(low, 0.0) if can_end else high - low
        yield Iterate(values, before, change, changes, change <= max(TIE, tolerance_for(gamma)) * size)


@compiled
def _sweep(
    process: Process, before: Floats, values: Floats, policy: Ints, safe_until: Floats, drift: float
) -> tuple[float, float, float, int]:
    """Returns the lowest and highest change, the largest finite |value|, and how many actions changed.

    An action gains on another by at most the spread of a sweep's changes, which `drift` adds up. Until that
    has used up the best action's lead, the others need no backup (Hastings & van Nunen 1977).
    """
    low, high, size, changes = np.inf, -np.inf, 0.0, 0
    for state in range(len(values)):
        first, action = state * process.width, policy[state]
        if drift < safe_until[state]:
            best = backup(process, first + action, before)
        else:
            best = second = held = -np.inf
            greedy = action
            for other in range(process.width):
                value = backup(process, first + other, before)
                held = value if other == action else held
                greedy = other if value > best else greedy
                lower, best = (best, value) if value > best else (value, best)
                second = lower if lower > second else second
            if best - held > TIE * abs(best):
                policy[state], held, changes = greedy, best, changes + 1
            safe_until[state] = drift + (held - second)
        values[state] = best
        if best > -np.inf:
            change = best - before[state]
            low, high, size = min(low, change), max(high, change), max(size, abs(best))
    return low, high, size, changes


def policy_iteration(model: Model, graph: Graph, gamma: float, values: Floats) -> Iterator[Iterate]:
    """An exact evaluation and a greedy improvement, in turns. The last improvement changes no action.

    The first policy takes the best immediate reward. At γ=1 that might never end, so it heads for the
    nearest end.
    """
    if gamma == 1:
        process, stops, policy = undiscounted.proper_start(graph, Budget())[:3]
    else:
        process, stops = graph.process, np.zeros(model.states, np.bool_)
        policy = bellman_backup(model, gamma, None, values)[0].argmax(axis=1)
    iteration, is_finite = Iteration(graph, process, stops, gamma, Budget()), np.isfinite(values)
    for count in itertools.count():
        before = iteration.values
        iteration.values = _evaluated(iteration, restrict(process, policy))
        greedy, _ = iteration.improve(policy, tolerance=max(10 * TIE, tolerance_for(gamma)))
        if count and not improved(before, iteration.values):  # only rounding tells the actions apart
            greedy = policy
        changes, policy = int(np.count_nonzero(greedy != policy)), greedy
        values = np.where(is_finite, iteration.values, -np.inf)
        yield Iterate(values, values, float(np.abs(iteration.values - before).max()), changes, changes == 0)


def _evaluated(iteration: Iteration, chain: Process) -> Floats:
    plan = linear_solve.envelope(chain, iteration.order[::-1].copy())
    values = linear_solve.solve_chain(chain, plan, iteration.values, Budget())
    assert values is not None  # the work has no limit
    return values


METHODS: dict[str, Callable[[Model, Graph, float, Floats], Iterator[Iterate]]] = {
    "value-iteration": value_iteration,
    "policy-iteration": policy_iteration,
}


def solve_by(
    method: str, model: Model, gamma: float, tolerance: float | None, max_iterations: int | None
) -> ModelSolution:
    """Iterate until the values converge, the largest change is below `tolerance`, or the limit is reached."""
    iterate = METHODS[checks.one_of("method", method, METHODS)]
    gamma = checks.number("gamma", gamma, 0, 1)
    tolerance = None if tolerance is None else checks.number("tolerance", tolerance, 0)
    most = MOST_ITERATIONS if max_iterations is None else checks.whole("max_iterations", max_iterations, 1)
    # Without a discount the iterations could go on for ever. The solver finds out where, and refuses.
    optimum = solve_model(model, gamma) if gamma == 1 else None
    zeros = np.zeros(model.states) if optimum is None else np.where(np.isfinite(optimum.values), 0, -np.inf)
    graph, origins, rows = Graph(discounted(decisions(model), gamma)), np.flatnonzero(model.start), []
    start = model.start[origins]
    for last in iterate(model, graph, gamma, zeros):
        rows.append((last.change, last.policy_changes, float(start @ last.values[origins])))
        is_done = last.has_converged if tolerance is None else last.change < tolerance or last.change == 0
        if is_done or len(rows) == most:
            break
    q, record = bellman_backup(model, gamma, None, last.backed_up)[0], np.array(rows, RECORD)
    if optimum is not None and last.has_converged:
        _require_agreement(method, last.values, optimum.values)
        policy = optimum.policy
    else:
        tie = max(TIE, tolerance_for(gamma) / 10)
        policy = tie_breaking.break_ties(graph, q, tie, np.full(model.states, -1), gamma)
    exact = bool(last.has_converged)
    return ModelSolution(last.values, q, policy, rows[-1][2], gamma, exact=exact, model=model, record=record)


def _require_agreement(method: str, values: Floats, optimal: Floats) -> None:
    """At γ=1, Bellman's equation has other solutions if a policy can wait for ever at no cost."""
    if not np.allclose(values, optimal, rtol=0, atol=1e-6 * np.abs(values[np.isfinite(values)]).max()):
        raise ValueError(
            f"at gamma=1, {method} settles on values that are not the optimal ones of this model; "
            "use gamma below 1, or leave out the method"
        )
