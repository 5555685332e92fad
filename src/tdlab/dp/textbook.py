"""Value iteration and policy iteration as the textbook has them, with a record of each iteration.

    value iteration:   v′(s) = max over a of  r + γ Σ p v,  for all states at once, starting from v = 0
    policy iteration:  solve v = r_π + γ P_π v,  then  π(s) = argmax over a of  r + γ Σ p v

See Sutton & Barto, §4.3 and §4.4. A state keeps its action unless another is better by more than rounding.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.dp import linear_solve, tie_breaking, undiscounted
from tdlab.dp.graph import Graph
from tdlab.dp.policy_iteration import Iteration, improved, tolerance_for
from tdlab.dp.process import Floats, Ints, Process, backup, decisions, discounted, restrict
from tdlab.dp.solver import TIE, ModelSolution, bellman_backup, solve_model
from tdlab.dp.work_limit import SLICE, WorkLimit
from tdlab.jit.compiler import compiled, inlined
from tdlab.mdp.model import Model

MOST_ITERATIONS = 1_000_000

RECORD = np.dtype([("change", "f8"), ("policy_changes", "i8"), ("start_value", "f8")])


class Problem(NamedTuple):
    """What both methods are given."""

    model: Model
    gamma: float
    process: Process
    """Discounted, but with its self-loops, since eliminating them would change the iterations."""
    zeros: Floats
    """The initial values: 0, or −inf where a state cannot avoid endless cost."""
    tolerance: float | None
    max_iterations: int


class Result(NamedTuple):
    values: Floats
    backed_up: Floats
    """The values from which the last greedy actions were found."""
    record: NDArray[Any]
    has_converged: bool


class Sweeps(NamedTuple):
    """Value iteration between two calls of compiled code."""

    values: Floats
    """2 × states. Sweep i reads row i % 2, and writes the other."""
    policy: Ints
    safe_until: Floats
    """For each state, the `drift` up to which its action is certain to stay the best."""
    drift: Floats
    """One number: the sum of the spreads of all sweeps' changes."""
    origins: Ints
    start: Floats
    can_end: bool


def value_iteration(problem: Problem) -> Result:
    """Synchronous sweeps, until no value changes by more than the tolerance."""
    model, process, origins = problem.model, problem.process, np.flatnonzero(problem.model.start)
    sweeps = Sweeps(
        np.tile(problem.zeros, (2, 1)), model.legal.argmax(axis=1), np.zeros(model.states), np.zeros(1),
        origins, model.start[origins], bool(process.ends.any()),
    )  # fmt: skip
    accuracy = max(TIE, tolerance_for(problem.gamma))
    tolerances = (0.0, accuracy) if problem.tolerance is None else (float(problem.tolerance), 0.0)
    parts, done, has_stopped = list[Any](), 0, False
    while done < problem.max_iterations and not has_stopped:
        record = np.empty(min(SLICE // (process.size + 1000) + 1, problem.max_iterations - done), RECORD)
        count, has_stopped = _sweeps(process, sweeps, done, record, *tolerances)
        parts.append(record[:count])
        done += count
    values = sweeps.values[done % 2]
    size = np.abs(values).max(where=np.isfinite(values), initial=0)
    has_converged = bool(parts[-1]["change"][-1] <= accuracy * size)
    return Result(values, sweeps.values[1 - done % 2], np.concatenate(parts), has_converged)


@compiled
def _sweeps(
    process: Process, sweeps: Sweeps, done: int, record: NDArray[Any], absolute: float, relative: float
) -> tuple[int, bool]:
    """A sweep for each row of `record`. Returns how many were made, and whether a tolerance was met."""
    for count in range(len(record)):
        before, values = sweeps.values[(done + count) % 2], sweeps.values[(done + count + 1) % 2]
        low, high, size, changes = _sweep(
            process, before, values, sweeps.policy, sweeps.safe_until, sweeps.drift[0]
        )
        sweeps.drift[0] += max(high, 0.0) - min(low, 0.0) if sweeps.can_end else high - low
        row = record[count]
        row.change, row.policy_changes, row.start_value = max(0.0, high, -low), changes, 0.0
        for place in range(len(sweeps.origins)):
            row.start_value += sweeps.start[place] * values[sweeps.origins[place]]
        if row.change < absolute or row.change <= relative * size:
            return count + 1, True
    return len(record), False


@inlined
def _sweep(
    process: Process, before: Floats, values: Floats, policy: Ints, safe_until: Floats, drift: float
) -> tuple[float, float, float, int]:
    """Returns the lowest and highest change, the largest finite |value|, and how many actions changed.

    An action gains on another by at most the spread of a sweep's changes, which `drift` adds up. Until that
    has used up the best action's lead, the others need no backup (Hastings & van Nunen 1977).
    Comparisons are written out, since `min` and `max` take longer to allow for NaN.
    """
    low, high, size, changes = np.inf, -np.inf, 0.0, 0
    for state in range(len(values)):
        first, action = state * process.width, policy[state]
        if drift < safe_until[state]:
            best = backup(process, first + action, before)
        else:
            best = second = held = -np.inf
            for other in range(process.width):
                value = backup(process, first + other, before)
                held = value if other == action else held
                lower, best = (best, value) if value > best else (value, best)
                second = lower if lower > second else second
            if best - held > TIE * abs(best):
                greedy = 0
                while backup(process, first + greedy, before) < best:
                    greedy += 1
                policy[state], held, changes = greedy, best, changes + 1
            safe_until[state] = drift + (held - second)
        values[state] = best
        if best > -np.inf:
            change = best - before[state]
            low, high = change if change < low else low, change if change > high else high
            size = abs(best) if abs(best) > size else size
    return low, high, size, changes


def policy_iteration(problem: Problem) -> Result:
    """An exact evaluation and a greedy improvement, in turns, until an improvement changes no action.

    The first policy takes the best immediate reward. At γ=1 that might never end, so it heads for the
    nearest end.
    """
    model, gamma, process, zeros = problem[:4]
    graph = Graph(process)
    if gamma == 1:
        process, stops, policy = undiscounted.proper_start(graph, WorkLimit())[:3]
    else:
        stops = np.zeros(model.states, np.bool_)
        policy = process.reward.reshape(model.legal.shape).argmax(axis=1)
    iteration, origins = Iteration(graph, process, stops, gamma, WorkLimit()), np.flatnonzero(model.start)
    rows: list[tuple[Any, int, Any]] = []
    changes = 1
    while changes and len(rows) < problem.max_iterations:
        before = iteration.values
        iteration.values = _evaluated(iteration, restrict(process, policy))
        greedy, _ = iteration.improve(policy, tolerance=max(10 * TIE, tolerance_for(gamma)))
        if rows and not improved(before, iteration.values):  # only rounding tells the actions apart
            greedy = policy
        changes, policy, values = int(np.count_nonzero(greedy != policy)), greedy, zeros + iteration.values
        rows.append(
            (np.abs(iteration.values - before).max(), changes, model.start[origins] @ values[origins])
        )
    return Result(values, values, np.array(rows, RECORD), changes == 0)


def _evaluated(iteration: Iteration, chain: Process) -> Floats:
    is_dense = 2 * len(chain.target) > chain.states**2  # then no order of elimination saves work
    order = np.arange(chain.states) if is_dense else iteration.order[::-1].copy()
    plan = linear_solve.envelope(chain, order)
    values = linear_solve.solve_chain(chain, plan, iteration.values, WorkLimit())
    assert values is not None  # the work has no limit
    return values


METHODS = {"value-iteration": value_iteration, "policy-iteration": policy_iteration}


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
    process = decisions(model)
    process.weight[:] *= gamma
    process.leak[:] = 1 - gamma + gamma * process.leak
    values, backed_up, record, exact = iterate(Problem(model, gamma, process, zeros, tolerance, most))
    q = bellman_backup(model, gamma, None, backed_up)[0]
    if optimum is not None and exact:
        _require_agreement(method, values, optimum.values)
        policy = optimum.policy
    else:
        policy = _greedy(process, q, gamma)
    start_value = float(record["start_value"][-1])
    return ModelSolution(values, q, policy, start_value, gamma, exact=exact, model=model, record=record)


def _greedy(process: Process, q: Floats, gamma: float) -> Ints:
    """The best actions, with ties broken as the fast solver breaks them. This overwrites `process`."""
    tie, best = max(TIE, tolerance_for(gamma) / 10), q.max(axis=1, keepdims=True)
    if np.count_nonzero(q >= best - tie * np.abs(best)) == len(q):
        return np.asarray(q.argmax(axis=1))
    graph = Graph(discounted(process, 1))  # it has its discount, and loses only its self-loops
    return tie_breaking.break_ties(graph, q, tie, np.full(len(q), -1), gamma)


def _require_agreement(method: str, values: Floats, optimal: Floats) -> None:
    """At γ=1, Bellman's equation has other solutions if a policy can wait for ever at no cost."""
    if not np.allclose(
        values, optimal, rtol=0, atol=1e-6 * np.abs(values[np.isfinite(values)]).max(initial=0)
    ):
        raise ValueError(
            f"at gamma=1, {method} settles on values that are not the optimal ones of this model; "
            "use gamma below 1, or leave out the method"
        )
