"""`solve`: the best policy of any env whose model is known."""

from collections.abc import Mapping
from typing import Any

from tdlab.base import checks
from tdlab.dp import textbook
from tdlab.dp.solver import solve_gain, solve_model
from tdlab.envs.make import resolve
from tdlab.envs.solvable import solvable
from tdlab.evaluation.solution import Solution


def solve(
    env: Any,
    gamma: float | None = None,
    horizon: int | None = None,
    epsilon: float | None = None,
    *,
    method: str | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    average_reward: bool = False,
    mask: bool = True,
    env_args: Mapping[str, Any] | None = None,
) -> Solution:
    """The optimal values and policy. `gamma` is by default the env's own, else 0.99.

    `method` is "value-iteration" or "policy-iteration", whose `iterations` are recorded; by default a faster
    solver is used. Both stop at `max_iterations`, and value iteration at a change below `tolerance`.
    There is no time limit unless `horizon` is given; the policy is then that of the first step.
    With `epsilon`: the best ε-greedy policy, which SARSA approaches as α decays.
    With `average_reward`: the best reward per step in the long run, as `gain`.
    An env's own table `P` is used if trial steps agree with it; the solution's `assumed` then says so.
    """
    is_average = checks.flag("average_reward", average_reward)
    if is_average and (gamma is not None or horizon is not None):
        raise ValueError("the average reward has no discount and no horizon; leave out gamma and horizon")
    if method is not None and (is_average or horizon is not None or epsilon is not None):
        raise ValueError("horizon, epsilon and average_reward need the default solver; leave out the method")
    if method is None and max_iterations is not None:
        raise ValueError("max_iterations needs a method: value-iteration or policy-iteration")
    if method in (None, "policy-iteration") and tolerance is not None:
        raise ValueError("tolerance is for the method value-iteration; the others solve exactly")
    task = solvable(resolve(env, env_args), checks.flag("mask", mask)).configured(None, mask)
    gamma = task.gamma if gamma is None else gamma
    if is_average:
        best = solve_gain(task.model, epsilon=epsilon)
    elif method is None:
        best = solve_model(task.model, gamma, horizon=horizon, epsilon=epsilon)
    else:
        best = textbook.solve_by(method, task.model, gamma, tolerance, max_iterations)
    assumed = task.assumed
    if task.model.sample is not None:
        assumed = f"{task.model.sample} The values are the model's; evaluate the policy on the env itself."
    return Solution(**vars(best), assumed=assumed, method=method, task=task.for_many_runs())
