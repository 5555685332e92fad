"""The commands about an env: solve and list."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Any

from tdlab.cli import options as o
from tdlab.cli.output import draw, emit, with_picture
from tdlab.config.algorithms import ALGORITHMS
from tdlab.envs.builtin.registry import BUILTINS, CONTINUOUS, GAMES

if TYPE_CHECKING:
    from tdlab.evaluation.solution import Solution

MOST_STATES = 20


def solve(
    env: o.Env,
    gamma: Annotated[
        float | None, o.option("Discount. By default the env's own, else 0.99.", "VALUE")
    ] = None,
    horizon: Annotated[
        str | None, o.option("Plan for this many steps. By default there is no limit.", "N")
    ] = None,
    epsilon: Annotated[float | None, o.option("Find the best ε-greedy policy.", "VALUE")] = None,
    method: Annotated[
        str | None, o.option("value-iteration or policy-iteration. By default a faster solver.", "NAME")
    ] = None,
    tolerance: Annotated[
        float | None, o.option("Stop value iteration once its largest change is below this.", "VALUE")
    ] = None,
    max_iterations: Annotated[str | None, o.option("Stop the method after so many iterations.", "N")] = None,
    average_reward: Annotated[
        bool, o.option("Find the best reward per step.", None, "--average-reward")
    ] = False,
    mask: Annotated[bool, o.option("Honour the env's action masks.")] = True,
    env_arg: o.EnvArg = None,
    legend: o.Legend = None,
    plot: o.Plot = None,
    json: o.Json = False,
) -> None:
    """Compute the optimal values and policy exactly."""
    from tdlab.envs.make import resolve
    from tdlab.evaluation.solve import solve

    o.check_plot(plot)
    task = resolve(env, o.env_args(env_arg, legend))
    best = solve(
        task,
        gamma,
        o.number("horizon", horizon),
        epsilon,
        method=method,
        tolerance=tolerance,
        max_iterations=o.number("max_iterations", max_iterations),
        average_reward=average_reward,
        mask=mask,
    )

    def text() -> str:
        model = best.model
        lines = [f"{task.name}: {best.facts()}", *(_policy_lines(best) if model.grid is None else [])]
        if best.assumed:
            lines.append(best.assumed)
        notes = best.notes if best.exact else ["It stopped before the values converged."]
        return with_picture("\n".join([*lines, *notes]), model, lambda: best.policy)

    emit(json, lambda: _as_data(best), text)
    draw(best, plot)


def _policy_lines(best: "Solution") -> list[str]:
    from tdlab.spaces.by_label import named

    rows, more = best.rows(MOST_STATES)
    cells = [
        ("state", "action", "value"),
        *((state, action, f"{value:.6g}") for state, action, value in rows),
    ]
    lines = ["  ".join(f"{cell!s:>12}" for cell in row) for row in cells]
    if more:
        lines.append(f"... and {more:,} more states; --json prints them all")
    if terminal := best.terminal:
        lines.append(f"Terminal states: {named(terminal, MOST_STATES)}")
    return lines


def _as_data(best: "Solution") -> dict[str, Any]:
    from tdlab.views.export.policy_table import plain

    left_out = ("model", "task", "record")
    names = [field.name for field in dataclasses.fields(best) if field.name not in left_out]
    labels = {name: plain(getattr(best, name)) for name in ("states", "actions", "best_actions", "terminal")}
    iterations = None if best.iterations is None else best.iterations.to_dict("records")
    return {name: getattr(best, name) for name in names} | labels | {"iterations": iterations}


def list_(json: o.Json = False) -> None:
    """List the built-in envs and the algorithms."""
    known = {
        "envs": {name: builtin.summary for name, builtin in BUILTINS.items()} | CONTINUOUS,
        "games": GAMES,
        "algorithms": {name: algorithm.summary for name, algorithm in ALGORITHMS.items()},
    }

    def text() -> str:
        lines = []
        for kind, entries in known.items():
            lines += [kind.title(), *(f"  {name:<20}{summary}" for name, summary in entries.items()), ""]
        return "\n".join([*lines, "Gymnasium ids work too, such as FrozenLake-v1, Taxi-v4 and Blackjack-v1."])

    emit(json, lambda: known, text)
