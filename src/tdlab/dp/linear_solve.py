"""The values of a discounted or terminating Markov chain, from the linear system v = r + W v.

Elimination removes one state at a time, and takes each pivot 1 − w(s, s) as the sum of the ways to
leave s (Grassmann, Taksar and Heyman). Nothing is subtracted, so it stays accurate where an episode
lasts 10³⁰ steps. It suits small, dense and narrow chains. Wide ones go to BiCGSTAB if they mix fast
and to SuperLU if not, and both are refined until the correction is lost in rounding.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tdlab.base import memory
from tdlab.dp.graph import matrix
from tdlab.dp.process import Floats, Ints, Process, span
from tdlab.dp.work_limit import SLICE, WorkLimit
from tdlab.jit.compiler import allocating, compiled

FLOPS_PER_VISIT = 8
"""Elimination runs along dense rows, so it does this many operations in the time of visiting one outcome."""

ROOM = 25_000_000
"""The most entries that a factorisation may have, unless no other method works."""

FEWEST_PASSES = 120
"""BiCGSTAB is not worth setting up for less work than this many passes over the chain."""


class Envelope(NamedTuple):
    """Bounds on elimination in some order: row i of the factor fits in `first[i] : first[i + 1]`."""

    order: Ints
    position: Ints
    first: Ints
    work: Floats
    """The work up to each row."""


class Factor(NamedTuple):
    """The states eliminated so far, each in terms of later ones."""

    weight: Floats
    length: Ints
    reward: Floats
    leak: Floats
    scratch: Floats


def is_cheap(chain: Process, plan: Envelope) -> bool:
    """Whether elimination costs no more than a few dozen sweeps."""
    return bool(plan.work[-1] <= 40 * chain.size + 100_000 and plan.first[-1] <= ROOM)


def solve_chain(chain: Process, plan: Envelope, guess: Floats, budget: WorkLimit) -> Floats | None:
    """The values by the cheapest method that works, or None if the budget allows none."""
    work, fits = plan.work[-1], plan.first[-1] <= ROOM
    if not is_cheap(chain, plan):
        widest = int(np.diff(plan.first).max())
        # Dissection of a plane graph: separators as long as the envelope is wide, and n log n fill.
        fill = 2 * widest**2 + 5 * chain.states * np.log2(widest + 2)
        direct = min(work if fits else np.inf, 25 * fill + widest**3 / 4 if fill <= ROOM else np.inf)
        allowance = min(direct / 2, budget.left / 2, 3000 * chain.size)
        values = None
        if allowance >= FEWEST_PASSES * chain.size:
            values = _refined(chain, guess, _krylov(chain, WorkLimit(allowance), budget))
        if values is None and (direct < work or not fits):
            if budget.spend(direct) and fill <= (ROOM if budget.left < np.inf else 4 * ROOM):
                values = _refined(chain, guess, _superlu(chain))
            elif budget.left == np.inf:
                values = _refined(chain, guess, _krylov(chain, WorkLimit(work), budget))
        if values is not None or not (fits or budget.left == np.inf):
            return values
    if not budget.spend(work):
        return None
    memory.require("an exact solution", 8.0 * plan.first[-1], "try a smaller gamma")
    factor = blank_factor(plan)
    cuts = [0, *np.searchsorted(plan.work, np.arange(SLICE, work, SLICE)).tolist(), chain.states]
    for begin, end in pairwise(cuts):
        eliminate(chain, plan, factor, begin, end)
    return substitute(plan, factor)


def estimate(chain: Process, guess: Floats, budget: WorkLimit) -> Floats | None:
    """Values with a far smaller residual than the guess, or None unless the chain mixes fast."""
    allowance = WorkLimit(min(FEWEST_PASSES * 4 * chain.size, budget.left / 2))
    correction = _krylov(chain, allowance, budget, 1e-2)(_residual(chain, guess))
    return None if correction is None else guess + correction


Inverse = Callable[[Floats], Floats | None]
"""A function that applies (I − W)⁻¹ approximately. It may fail to converge."""


def _refined(chain: Process, values: Floats, inverse: Inverse) -> Floats | None:
    """Iterative refinement. It stops by the size of the correction, which estimates the error."""
    for _ in range(8):
        correction = inverse(_residual(chain, values))
        if correction is None or not np.isfinite(correction).all():
            return None
        values = values + correction
        if np.abs(correction).max() <= 1e-11 * np.abs(values).max():
            return values
    return None


def _krylov(chain: Process, allowance: WorkLimit, budget: WorkLimit, rtol: float = 1e-7) -> Inverse:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import bicgstab

    system = eye_array(chain.states, format="csr") - matrix(chain)
    step = 2 * chain.size + 8 * chain.states

    def pay(_: Floats) -> None:
        allowance.spend(step)
        budget.spend(step)

    def inverse(residual: Floats) -> Floats | None:
        scale, steps = np.abs(residual).max(), int(allowance.left // step)
        if scale == 0 or steps == 0:
            return None if scale else residual
        wanted = residual / scale
        # A dense first residual keeps BiCGSTAB from breaking down on a reward in one state.
        ripple = 1e-3 * np.sin(np.arange(chain.states))
        with np.errstate(all="ignore"):
            found, _ = bicgstab(system, wanted, ripple, rtol=rtol, maxiter=steps, callback=pay)
            return scale * found if np.abs(wanted - system @ found).max() < min(1e3 * rtol, 0.5) else None

    return inverse


def _superlu(chain: Process) -> Inverse:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    system = (eye_array(chain.states) - matrix(chain)).tocsc()
    try:
        return splu(system).solve  # type: ignore[no-any-return]
    except RuntimeError:  # singular after rounding
        return lambda _: None


@compiled
def _residual(chain: Process, values: Floats) -> Floats:
    """r + W v − v, summed as differences so that large values do not drown it."""
    residual = np.empty(len(values), np.float64)
    for state in range(len(values)):
        residual[state] = chain.reward[state] - chain.leak[state] * values[state]
        for k in span(chain.first, state):
            residual[state] += chain.weight[k] * (values[chain.target[k]] - values[state])
    return residual


@compiled
def envelope(chain: Process, order: Ints) -> Envelope:
    """The envelope for `order`. It is narrow if no state leads far ahead, as in a breadth-first order."""
    position, first = np.empty(len(order), np.int64), np.zeros(len(order) + 1, np.int64)
    work = np.zeros(len(order) + 1, np.float64)
    for i in range(len(order)):
        position[order[i]] = i
    last = np.empty(len(order), np.int64)  # the furthest that any row so far reaches
    for i in range(len(order)):
        low = high = i
        for k in span(chain.first, order[i]):
            low, high = min(low, position[chain.target[k]]), max(high, position[chain.target[k]])
        last[i] = max(high, last[i - 1]) if i else high
        high = max(high, last[i - 1]) if low < i else high
        first[i + 1] = first[i] + high - i
        work[i + 1] = work[i] + (first[i + 1] - first[low]) / FLOPS_PER_VISIT + (high - low) / 2 + 1
    return Envelope(order, position, first, work)


@allocating
def blank_factor(plan: Envelope) -> Factor:
    states = len(plan.order)
    return Factor(
        np.empty(plan.first[-1], np.float64), np.zeros(states, np.int64),
        np.zeros(states, np.float64), np.zeros(states, np.float64), np.zeros(states, np.float64),
    )  # fmt: skip


@compiled
def eliminate(chain: Process, plan: Envelope, factor: Factor, begin: int, end: int) -> None:
    """Gaussian elimination of the states at positions `begin` to `end` of the plan's order."""
    row = factor.scratch
    for i in range(begin, end):
        state, low, high = plan.order[i], i, i
        reward, leak = chain.reward[state], chain.leak[state]
        for k in span(chain.first, state):
            j = plan.position[chain.target[k]]
            row[j] += chain.weight[k]
            low, high = min(low, j), max(high, j)
        for j in range(low, i):
            weight, row[j] = row[j], 0.0
            if weight:
                reward, leak = reward + weight * factor.reward[j], leak + weight * factor.leak[j]
                high = max(high, j + factor.length[j])
                here, there = np.uint64(j + 1), np.uint64(plan.first[j])
                for k in range(np.uint64(factor.length[j])):
                    row[here + k] += weight * factor.weight[there + k]
        leaving, row[i] = leak, 0.0
        for j in range(i + 1, high + 1):
            leaving += row[j]
        for j in range(i + 1, high + 1):
            factor.weight[plan.first[i] + j - i - 1], row[j] = row[j] / leaving, 0.0
        factor.length[i] = high - i
        # With no way to leave, this is the last state of a closed class: ±inf, or 0 if it pays nothing.
        factor.reward[i] = reward / leaving if reward else 0.0
        factor.leak[i] = leak / leaving if leaving else 1.0


@compiled
def substitute(plan: Envelope, factor: Factor) -> Floats:
    """Back substitution: the values from a complete factor, which it overwrites."""
    values = np.empty(len(plan.order), np.float64)
    for i in range(len(values) - 1, -1, -1):
        for k in range(factor.length[i]):
            if factor.weight[plan.first[i] + k]:
                factor.reward[i] += factor.weight[plan.first[i] + k] * factor.reward[i + 1 + k]
        values[plan.order[i]] = factor.reward[i]
    return values
