"""Policy evaluation: the Bellman equation v = r + γ P v, with r and P averaged over the policy's actions.

A policy is an action for each state, or states × actions probabilities. A result of None means that an
exact answer needs more work than `effort`, or that the total reward has no limit, not even ±inf.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.dp import finite_horizon
from tdlab.dp.chains import Classes, OutOfEffortError, total_reward
from tdlab.dp.graph import Graph
from tdlab.dp.process import Flags, Floats, Process, chain_of, discounted, restarting, table
from tdlab.dp.work_limit import SLICE, WorkLimit
from tdlab.jit.part import shared
from tdlab.mdp.model import Model

Policy = NDArray[Any]


def policy_values(model: Model, policy: Policy, gamma: float) -> Floats:
    """The value of every state. At γ=1 it may be ±inf, or NaN where the total has no limit."""
    chain = chain_of(model, policy, np.arange(model.states))
    return total_reward(discounted(chain, gamma), gamma, WorkLimit())


def start_value(model: Model, policy: Policy, gamma: float, effort: float | None = None) -> float | None:
    """The discounted value from the start, with no time limit."""
    chain, start = _from_start(model, policy)
    try:
        values = total_reward(discounted(chain, gamma), gamma, WorkLimit(effort))
    except OutOfEffortError:
        return None
    with np.errstate(invalid="ignore"):
        value = float(start @ values[: len(start)])
    return None if math.isnan(value) else value


def mean_return(model: Model, policy: Policy, effort: float | None = None) -> float | None:
    """The expected undiscounted return of an episode, within the model's time limit if it has one."""
    if model.max_steps is None:
        return start_value(model, policy, 1.0, effort)
    chain, start = _from_start(model, policy)
    distribution = np.pad(start, (0, chain.states - len(start)))
    total, steps, budget = 0.0, int(model.max_steps), WorkLimit(effort)
    while steps:
        reward, steps, work = finite_horizon.advance(
            chain, distribution, steps, min(float(SLICE), budget.left + 1)
        )
        total += reward
        if not budget.spend(work):
            return None
    return total


def policy_gain(model: Model, policy: Policy, effort: float | None = None) -> float | None:
    """The reward per step in the long run. After a terminated outcome the task starts again."""
    chain, start = _from_start(model, policy)
    chain = restarting(chain, np.arange(len(start)), start)
    try:
        return float(Classes(chain, WorkLimit(effort)).average(chain.reward)[-1])
    except OutOfEffortError:
        return None


def loops(model: Model, policy: Policy) -> bool:
    """Whether from the start the policy can reach states from which it never terminates."""
    chain = _from_start(model, policy)[0]
    return bool((Graph(chain).distance(np.ones(chain.states, np.bool_), chain.ends) < 0).any())


def greedy_returns(model: Model, policies: Policy, effort: float | None = None) -> tuple[Floats, Flags]:
    """`mean_return` (NaN for None) and `loops` for each row of actions. `effort` is per policy."""
    count, origins = len(policies), np.flatnonzero(model.start)
    batch = finite_horizon.PolicyScores(
        shared(np.asarray(policies, np.int64)), np.empty(count), np.empty(count, np.bool_),
        origins, model.start[origins], int(model.max_steps or 0),
        min(float(SLICE), WorkLimit(effort).left), np.full(model.states, -1),
    )  # fmt: skip
    score = finite_horizon.score_limited if model.max_steps else finite_horizon.score_unlimited
    done = 0
    while done < count:
        done = score(table(model), batch, done)
    for index in np.flatnonzero(np.isnan(batch.returns)):
        value = mean_return(model, batch.policies[index], effort)
        batch.returns[index] = np.nan if value is None else value
    return batch.returns, batch.loops


def _from_start(model: Model, policy: Policy) -> tuple[Process, Floats]:
    """The chain that the policy reaches from the start, and the start probabilities of its first states."""
    origins = np.flatnonzero(model.start)
    return chain_of(model, policy, origins), model.start[origins]
