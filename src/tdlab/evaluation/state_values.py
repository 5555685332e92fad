"""A given policy's exact value in every state, also in those that it does not reach from the start."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base.arrays import Array
from tdlab.config import given_policy
from tdlab.config.policy_settings import RANDOM
from tdlab.dp.policy_evaluation import policy_values
from tdlab.envs.task import Task
from tdlab.mdp.model import Model

MOST_STATES_ASKED = 100_000
"""In a larger model, a function is asked about states that it does not reach only if they are wanted."""


def deferred(task: Task, model: Model, policy: Any, table: Array, gamma: float) -> Callable[[], Array]:
    """What computes the values. `table` is the policy as `fixed_policy.as_table` gives it."""
    if table.ndim == 1 and model.states > MOST_STATES_ASKED:
        return functools.partial(_after_asking, task, model, policy, table, gamma)
    if table.ndim == 1:  # at once, since an agent or a dict may change later
        table = given_policy.everywhere(task, model, policy, table)
    return functools.partial(_values, model, table, gamma)


def _after_asking(task: Task, model: Model, policy: Any, table: Array, gamma: float) -> Array:
    return _values(model, given_policy.everywhere(task, model, policy, table), gamma)


def _values(model: Model, probabilities: Array, gamma: float) -> Array:
    is_missing = np.isnan(probabilities[:, 0])
    if not is_missing.any():
        return policy_values(model, probabilities, gamma)
    filled = np.where(is_missing[:, None], given_policy.table_of(model, RANDOM), probabilities)
    is_unknown = given_policy.leading_to(model, filled, is_missing)
    return np.where(is_unknown, np.nan, policy_values(model, filled, gamma))
