"""`solve`: the best policy of any env whose model is known."""

from collections.abc import Mapping
from typing import Any

from tdlab import checks
from tdlab.envs.reals import Reals
from tdlab.envs.resolve import resolve
from tdlab.exact.solver import Solution, solve_gain, solve_model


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
    """
    task = resolve(env, env_args).configured(None, checks.flag("mask", mask))
    model = task.model_at()
    if model is None:
        why = "its states are continuous" if isinstance(task.states, Reals) else f"it is {task.how}"
        raise ValueError(f"{task.name} has no exact model to solve: {why}. Train on it instead")
    if not checks.flag("average_reward", average_reward):
        return solve_model(model, task.gamma if gamma is None else gamma, horizon=horizon, epsilon=epsilon)
    if gamma is not None or horizon is not None:
        raise ValueError("the average reward has no discount and no horizon; leave out gamma and horizon")
    return solve_gain(model, epsilon=epsilon)
