"""Compiled code for undiscounted returns: within a time limit, and for many policies at once.

The return within T steps is Σ d_t · r over t < T. d_0 is the start distribution, and d_{t+1} = d_t W.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tdlab.dp import linear_solve
from tdlab.dp.graph import search, sources_of
from tdlab.dp.process import Flags, Floats, Ints, ModelArrays, Process, follow, span
from tdlab.dp.work_limit import SLICE
from tdlab.jit.compiler import allocating, compiled

NEGLIGIBLE = 1e-300
"""Smaller probabilities are dropped, because arithmetic slows down a hundredfold near underflow."""


class PolicyScores(NamedTuple):
    """Policies and their results. A return is NaN if computing it here would take too much work."""

    policies: Ints
    returns: Floats
    loops: Flags
    origins: Ints
    start: Floats
    """The probability of each of the `origins`."""
    limit: int
    """The time limit, if there is one."""
    allowance: float
    """The most work for one policy."""
    scratch: Ints
    """−1 for each state, as `follow` needs."""


@compiled
def advance(chain: Process, distribution: Floats, steps: int, allowance: float) -> tuple[float, int, float]:
    """Advance the state distribution in place. Returns the reward, the steps left and the work done."""
    states = len(distribution)
    active, reached = np.empty(states, np.int64), np.empty(states, np.int64)
    arriving = np.zeros(states, np.float64)
    count, total, work = 0, 0.0, 0.0
    for state in range(states):
        active[count] = state
        count += distribution[state] > 0
    while steps and count and work < allowance:
        found, same = 0, True
        for index in range(count):
            state = active[index]
            total += distribution[state] * chain.reward[state]
            work += 1 + chain.first[state + 1] - chain.first[state]
            for k in span(chain.first, state):
                probability, target = distribution[state] * chain.weight[k], chain.target[k]
                if probability > NEGLIGIBLE:
                    if not arriving[target]:
                        reached[found] = target
                        found += 1
                    arriving[target] += probability
        for index in range(count):
            same &= arriving[active[index]] == distribution[active[index]]
            distribution[active[index]] = 0.0
        rate = 0.0
        for index in range(found):
            state = active[index] = reached[index]
            distribution[state], arriving[state] = arriving[state], 0.0
            rate += distribution[state] * chain.reward[state]
        if same and found == count:  # the distribution is stationary
            return total + rate * (steps - 1), 0, work
        steps, count = steps - 1, found
    return total, steps if count else 0, work


@allocating
def _never_ends(chain: Process) -> bool:
    """Whether from some state the chain cannot terminate."""
    everything, seeds, count = np.empty(len(chain.ends), np.bool_), np.empty(len(chain.ends), np.int64), 0
    for state in range(len(chain.ends)):
        everything[state], seeds[count] = True, state
        count += chain.ends[state]
    return len(search(sources_of(chain), everything, seeds[:count], count)[0]) < len(chain.ends)


@allocating
def _limited(chain: Process, batch: PolicyScores, loops: bool) -> tuple[float, float]:
    """The return within the time limit, or NaN, and the work."""
    distribution = np.zeros(len(chain.reward), np.float64)
    for state in range(len(batch.start)):
        distribution[state] = batch.start[state]
    total, left, work = advance(chain, distribution, batch.limit, batch.allowance)
    return np.nan if left else total, work


@allocating
def _unlimited(chain: Process, batch: PolicyScores, loops: bool) -> tuple[float, float]:
    """The return with no time limit, or NaN, and the work."""
    order = np.empty(len(chain.reward), np.int64)
    gains = loses = False
    for state in range(len(order)):
        order[state] = state
        if not chain.ends[state]:
            gains, loses = gains or chain.reward[state] > 0, loses or chain.reward[state] < 0
    plan = linear_solve.envelope(chain, order)
    if plan.work[-1] > batch.allowance or (loops and gains and loses):  # rounding may hide a balanced cycle
        return np.nan, 0.0
    factor = linear_solve.blank_factor(plan)
    linear_solve.eliminate(chain, plan, factor, 0, len(order))
    values, total = linear_solve.substitute(plan, factor), 0.0
    for state in range(len(batch.start)):
        total += batch.start[state] * values[state]
    return total, plan.work[-1]


@allocating
def _score(model: ModelArrays, batch: PolicyScores, index: int, return_of: Callable[..., Any]) -> int:
    """Score policies from `index` on for a slice of work, and return the next."""
    spent, no_shares = 0.0, np.empty(0, np.float64)
    while index < len(batch.policies) and spent < SLICE:
        chain = follow(model, batch.policies[index], no_shares, batch.origins, batch.scratch)
        batch.loops[index] = _never_ends(chain)
        batch.returns[index], work = return_of(chain, batch, batch.loops[index])
        spent += work + 8 * len(chain.target) + 500
        index += 1
    return index


@compiled
def score_limited(model: ModelArrays, batch: PolicyScores, index: int) -> int:
    return _score(model, batch, index, _limited)


@compiled
def score_unlimited(model: ModelArrays, batch: PolicyScores, index: int) -> int:
    return _score(model, batch, index, _unlimited)
