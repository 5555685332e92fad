"""The optimal average reward, by Howard's policy iteration for multichain models (Puterman 1994, §9.2).

    g = max W g,    h = max (r − g × steps + W h)  over the actions that attain the first maximum

g is the gain and h the bias. Each iteration first tries to raise the gain, and raises the bias only if no
state can. Periodic chains need no special care, because each policy is evaluated by linear solves.
"""

from typing import NamedTuple

import numpy as np

from tdlab.dp.chains import Classes, OutOfEffortError
from tdlab.dp.graph import Graph, matrix
from tdlab.dp.policy_iteration import best_discounted
from tdlab.dp.process import Flags, Floats, Ints, Process, discounted, gather, restrict
from tdlab.dp.work_limit import WorkLimit

NOISE = 1e-11
"""A relative improvement this small may be rounding error in the linear solves."""

NEAR_ONE = 0.9999
"""A discount whose optimal policy is usually close to the best one for the average reward."""


class GainOptimum(NamedTuple):
    gain: Floats
    bias: Floats
    policy: Ints
    exact: bool


def best_average(process: Process, budget: WorkLimit) -> GainOptimum:
    """The optimum of a process with no discount and no termination."""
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
            best = GainOptimum(gain, classes.bias(gain), policy, False)
        except OutOfEffortError:
            return best
        budget.left -= 4 * process.size
        magnitude = np.abs(classes.chain.reward).max()
        keeps = _near_best(np.where(legal, (weights @ gain).reshape(shape), -np.inf), NOISE * magnitude)
        q = np.where(keeps, reward - gain[:, None] * steps + (weights @ best.bias).reshape(shape), -np.inf)
        states = np.arange(process.states)
        keeps_action = keeps[states, policy]
        if keeps_action.all():
            keeps_action = _near_best(q, NOISE * (magnitude + np.abs(best.bias).max() / 100))[states, policy]
        policy = np.where(keeps_action, policy, q.argmax(axis=1))
    return best._replace(exact=True)


def _estimate(process: Process, budget: WorkLimit) -> GainOptimum:
    """A first policy, gain and bias from the discounted optimum, since v ≈ g / (1 − γ) + h."""
    copy = discounted(gather(process, np.arange(len(process.reward)), process.width), NEAR_ONE)
    values, policy, _ = best_discounted(Graph(copy), NEAR_ONE, budget)
    return GainOptimum((1 - NEAR_ONE) * values, values - values[-1], policy, False)


def _near_best(scores: Floats, slack: float) -> Flags:
    return np.asarray(scores >= scores.max(axis=1, keepdims=True) - slack)
