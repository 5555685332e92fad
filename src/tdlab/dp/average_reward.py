"""The best average reward, by Howard's policy iteration for models with several closed classes.

Each state first seeks a higher gain, max W g. Only when none can do they seek, among the actions that
keep their gain, a higher bias, max r − g × steps + W h. Periods do not matter, as nothing is iterated
to a limit.
"""

from typing import NamedTuple

import numpy as np

from tdlab.dp.chains import Classes, OutOfEffortError
from tdlab.dp.graph import Graph, matrix
from tdlab.dp.policy_iteration import best_discounted
from tdlab.dp.process import Flags, Floats, Ints, Process, discounted, gather, restrict
from tdlab.dp.work_limit import Budget

NOISE = 1e-11
"""A relative improvement that the linear solves could have made up."""

FAR_SIGHTED = 0.9999
"""A discount whose optimum leaves few improvements to make."""


class Average(NamedTuple):
    gain: Floats
    bias: Floats
    policy: Ints
    exact: bool


def best_average(process: Process, budget: Budget) -> Average:
    """The optimum of a process that never leaks."""
    weights, shape = matrix(process), (process.states, process.width)
    reward, steps = process.reward.reshape(shape), process.steps.reshape(shape)
    legal = reward > -np.inf
    best = _estimate(process, budget)
    policy = best.policy
    tried = set()  # only rounding can lead back to a policy
    while (key := hash(policy.tobytes())) not in tried:
        tried.add(key)
        try:
            classes = Classes(restrict(process, policy), budget)
            gain = classes.average(classes.chain.reward)
            best = Average(gain, classes.bias(gain), policy, False)
        except OutOfEffortError:
            return best
        budget.left -= 4 * process.size
        stake = np.abs(classes.chain.reward).max()
        keeps = _near_best(np.where(legal, (weights @ gain).reshape(shape), -np.inf), NOISE * stake)
        q = np.where(keeps, reward - gain[:, None] * steps + (weights @ best.bias).reshape(shape), -np.inf)
        states = np.arange(process.states)
        content = keeps[states, policy]
        if content.all():
            content = _near_best(q, NOISE * (stake + np.abs(best.bias).max() / 100))[states, policy]
        policy = np.where(content, policy, q.argmax(axis=1))
    return best._replace(exact=True)


def _estimate(process: Process, budget: Budget) -> Average:
    """From the discounted optimum, as v ≈ g / (1 − γ) + h."""
    copy = discounted(gather(process, np.arange(len(process.reward)), process.width), FAR_SIGHTED)
    values, policy, _ = best_discounted(Graph(copy), FAR_SIGHTED, budget)
    return Average((1 - FAR_SIGHTED) * values, values - values[-1], policy, False)


def _near_best(scores: Floats, slack: float) -> Flags:
    return np.asarray(scores >= scores.max(axis=1, keepdims=True) - slack)
