"""The exact figures that tracked runs are measured against. Each is computed once for a model."""

import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from tdlab.base.arrays import Array
from tdlab.config.schedules import Ramp, Visits
from tdlab.config.settings import Settings
from tdlab.dp import policy_evaluation
from tdlab.dp.distance import reachable
from tdlab.dp.solver import solve_gain, solve_model
from tdlab.mdp.model import Model

Function = TypeVar("Function", bound=Callable[..., Any])


def _per_model(function: Function) -> Function:
    """Keep the function's results for as long as the model, its first argument, exists."""
    results: weakref.WeakKeyDictionary[Model, dict[Any, Any]] = weakref.WeakKeyDictionary()

    @functools.wraps(function)
    def cached(model: Model, *arguments: Any) -> Any:
        known = results.setdefault(model, {})
        if arguments not in known:
            known[arguments] = function(model, *arguments)
        return known[arguments]

    return cast(Function, cached)


def discount(settings: Settings) -> float | None:
    """γ, or None for a learner of the average reward. The functions below take this as `gamma`."""
    return None if settings.average_reward else settings.gamma


def lasting_epsilon(settings: Settings) -> float | None:
    """The ε of the best ε-greedy policy whose values a learner approaches, or None if there is no such ε.

    It is 0 off-policy, and where exploration dies out. A schedule counts with the value at which it ends.
    """
    if not settings.on_policy or settings.explore == "ucb":
        return 0.0
    if settings.explore == "epsilon-greedy":
        return _limit(settings.epsilon)
    return 0.0 if settings.explore == "boltzmann" and _limit(settings.temperature) == 0 else None


def _limit(rate: Any) -> float:
    if isinstance(rate, Visits):
        return 0.0 if rate.omega else rate.start
    if isinstance(rate, Ramp):
        return 0.0 if rate.by_visits else rate.end
    return float(rate)


@_per_model
def best_q(model: Model, gamma: float | None, epsilon: float) -> Array:
    """The action values of the best ε-greedy policy."""
    if gamma is None:
        return solve_gain(model, epsilon=epsilon or None).q
    return solve_model(model, gamma, epsilon=epsilon or None).q


@_per_model
def best_value(model: Model, gamma: float | None) -> float:
    """The optimal value from the start or, without a discount, the best reward per step."""
    return solve_gain(model).gain or 0.0 if gamma is None else solve_model(model, gamma).start_value


@_per_model
def best_return(model: Model) -> float:
    """The most that an episode can be expected to earn within the time limit, undiscounted."""
    return solve_model(model, 1.0, horizon=model.max_steps).start_value


@_per_model
def learnable_pairs(model: Model) -> Array:
    """States × actions: the legal pairs of the states that can be reached and are not terminal."""
    states = np.zeros(model.states, bool)
    states[reachable(model, np.flatnonzero(model.start), model.legal)] = True
    pairs: Array = model.legal & (states & ~model.final)[:, None]
    return pairs


def policy_values(model: Model, policies: Array, gamma: float | None) -> Array:
    """For each row of actions, its value from the start or, without a discount, its reward per step."""
    if gamma is None:
        return np.array([policy_evaluation.policy_gain(model, policy) for policy in policies], float)
    return policy_evaluation.greedy_returns(_ending_by_discount(model, gamma), policies)[0]


@_per_model
def _ending_by_discount(model: Model, gamma: float) -> Model:
    """The model with no time limit, in which each step also terminates with probability 1 − γ.

    Its undiscounted returns are the model's discounted values, which can so be computed in batches.
    """
    outcomes = np.repeat(model.outcomes, 2)
    outcomes["terminated"][1::2] = True
    goes_on = np.where(model.outcomes["terminated"], 0.0, gamma)
    probability = (model.probability[:, None] * np.column_stack([goes_on, 1 - goes_on])).ravel()
    kept = probability > 0
    first = np.append(0, np.cumsum(kept))[2 * model.first]
    return model.replace(first=first, probability=probability[kept], outcomes=outcomes[kept], max_steps=None)
