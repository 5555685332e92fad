"""`solve`: the best policy of any env whose model is known."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tdlab.base import checks
from tdlab.dp.solver import Solution, solve_gain, solve_model
from tdlab.envs.make import resolve
from tdlab.envs.solvable import solvable


def solve(
    env: Any,
    gamma: float | None = None,
    horizon: int | None = None,
    epsilon: float | None = None,
    *,
    average_reward: bool = False,
    mask: bool = True,
    env_args: Mapping[str, Any] | None = None,
) -> Solution:
    """The optimal values and policy. `gamma` is by default the env's own, else 0.99.

    There is no time limit unless `horizon` is given; the policy is then that of the first step.
    With `epsilon`: the best ε-greedy policy, which SARSA approaches as α decays.
    With `average_reward`: the best reward per step in the long run, as `gain`.
    An env's own table `P` is used if trial steps agree with it; the solution's `assumed` then says so.
    """
    is_average = checks.flag("average_reward", average_reward)
    if is_average and (gamma is not None or horizon is not None):
        raise ValueError("the average reward has no discount and no horizon; leave out gamma and horizon")
    task = solvable(resolve(env, env_args), checks.flag("mask", mask)).configured(None, mask)
    if is_average:
        best = solve_gain(task.model, epsilon=epsilon)
    else:
        best = solve_model(
            task.model, task.gamma if gamma is None else gamma, horizon=horizon, epsilon=epsilon
        )
    return dataclasses.replace(best, numberings=(task.states, task.actions), assumed=task.assumed)
