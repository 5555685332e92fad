"""The commands about an env: solve and list."""

from typing import Annotated

import numpy as np

from tdlab.agents.algorithms import ALGORITHMS
from tdlab.cli import options as o
from tdlab.cli.output import emit, with_picture
from tdlab.envs.builtins import BUILTINS, CONTINUOUS


def solve(
    env: o.Env,
    gamma: Annotated[
        float | None, o.option("Discount. By default the env's own, else 0.99.", "VALUE")
    ] = None,
    horizon: Annotated[
        str | None, o.option("Plan for so many steps. By default there is no limit.", "N")
    ] = None,
    epsilon: Annotated[float | None, o.option("Find the best ε-greedy policy.", "VALUE")] = None,
    average_reward: Annotated[
        bool, o.option("Find the best reward per step.", None, "--average-reward")
    ] = False,
    mask: Annotated[bool, o.option("Honour the env's action masks.")] = True,
    env_arg: o.EnvArg = None,
    legend: o.Legend = None,
    json: o.Json = False,
) -> None:
    """Compute the optimal values and policy exactly."""
    from tdlab.agents.diagnosis import of_model
    from tdlab.envs.resolve import resolve
    from tdlab.exact.solve import solve

    task = resolve(env, o.env_args(env_arg, legend))
    best = solve(task, gamma, o.number("horizon", horizon), epsilon, average_reward=average_reward, mask=mask)

    def text() -> str:
        model = task.model_at()
        assert model is not None
        lines = [f"{task.name}: {str(best).strip('<>').partition(': ')[2]}"]
        if model.grid is None:
            shown = np.flatnonzero(~model.terminal)
            rows = [("state", "action", "value")] + [
                (task.states.label(s), task.actions.label(int(best.policy[s])), f"{best.values[s]:.6g}")
                for s in shown[:20].tolist()
            ]
            lines += ["  ".join(f"{cell!s:>12}" for cell in row) for row in rows]
            lines += [f"... and {len(shown) - 20:,} more states; --json prints them all"] * (len(shown) > 20)
        notes = of_model(model.replace(max_steps=best.horizon), best.gamma, best.start_value)
        return with_picture("\n".join([*lines, *notes]), model, lambda: best.policy)

    emit(json, lambda: best, text)


def list_(json: o.Json = False) -> None:
    """List the built-in envs and the algorithms."""
    known = {
        "envs": {name: builtin.summary for name, builtin in BUILTINS.items()} | CONTINUOUS,
        "algorithms": {name: algorithm.summary for name, algorithm in ALGORITHMS.items()},
    }

    def text() -> str:
        lines = []
        for kind, entries in known.items():
            lines += [kind.title(), *(f"  {name:<20}{summary}" for name, summary in entries.items()), ""]
        return "\n".join([*lines, "Gymnasium ids work too, such as FrozenLake-v1, Taxi-v4 and Blackjack-v1."])

    emit(json, lambda: known, text)
