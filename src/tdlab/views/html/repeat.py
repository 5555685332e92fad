"""The command that makes an agent or a solution again."""

import shlex
from typing import Any

import gymnasium
import numpy as np

from tdlab.agents.agent import Agent
from tdlab.config.command_line import written
from tdlab.config.settings import SETTINGS, worded
from tdlab.envs.builtin.registry import BUILTINS
from tdlab.envs.make import resolve
from tdlab.envs.task import Task
from tdlab.evaluation.solution import Solution
from tdlab.offline.agent import FittedAgent


def command(agent: Agent) -> str:
    """A command line, or a Python call if the env or a setting cannot be written on a command line."""
    search = agent.driver.search or {}
    if "command" in search and search["steps"] == agent.steps:
        return str(search["command"])
    env = (
        _env_name(agent.task, agent.settings.max_steps, agent.settings.mask, agent.steps)
        or agent.task.fixed_maze
        or agent.task
    )
    options = {"steps": agent.steps, "seed": agent.seed, **_settings(agent)}
    return written("train", env, agent.settings.rule or agent.algo, options)


def solve_command(solution: Solution) -> str:
    """As `command`. A method that stopped early is repeated with the same number of iterations."""
    task, options = solution.task, {"gamma": solution.gamma, "horizon": solution.horizon}
    name = _env_name(task, None, True, 0)
    if solution.gain is not None:
        options = {"average_reward": True}
    if name and solution.model.mask is None and getattr(resolve(name).model_at(), "mask", None) is not None:
        options["mask"] = False
    given = {**options, "epsilon": solution.epsilon, "method": solution.method}
    if solution.record is not None and not solution.exact:
        given["max_iterations"] = len(solution.record)
    given = {key: value for key, value in given.items() if value is not None}
    if name is None:
        return _call("solve", ["env" if solution.model.sample is None else "model"], given)
    return shlex.join(["tdlab", "solve", name, *(word for pair in given.items() for word in _flag(*pair))])


def _call(verb: str, arguments: list[str], options: dict[str, Any]) -> str:
    return (
        f"tdlab.{verb}({', '.join([*arguments, *(f'{name}={value!r}' for name, value in options.items())])})"
    )


def _flag(name: str, value: Any) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    return [f"--{flag}={value}"] if str(value).startswith("-") else [f"--{flag}", str(value)]


def fit_command(agent: FittedAgent) -> str:
    """As `command`, with the options that say how to read the log."""
    fit = agent.summary
    options = {"gamma": fit.gamma, "min_count": fit.min_count, **fit.options}
    if fit.name == "the DataFrame":
        return _call("fit", ["log", repr(fit.algo)], options)
    words = [f"./{fit.name}" if fit.name.startswith("-") else fit.name, "--algo", fit.algo]
    for name, value in options.items():
        if (texts := _typed(name, value)) is None:
            return _call("fit", [repr(fit.name), repr(fit.algo)], options)
        words += [word for text in texts for word in _flag(name, text)]
    return shlex.join(["tdlab", "fit", *words])


def _typed(name: str, value: Any) -> list[Any] | None:
    """What to type for an option of `fit`, at each use of its flag. None if the command cannot say it."""
    if name in SETTINGS and name not in ("gamma", "features"):
        return None
    if name == "decimal" or not isinstance(value, list | str):
        return [value]
    items = value if isinstance(value, list) else [value]
    groups = items if items and all(isinstance(item, list) for item in items) else [items]
    if any(isinstance(item, list) or "," in str(item) for group in groups for item in group):
        return None
    return [",".join(map(str, group)) for group in groups]


def _settings(agent: Agent) -> dict[str, Any]:
    """With α and the exploration given, `train` changes no default, but adds traces unless λ is 0."""
    chosen = agent.settings
    untraced = chosen.approximates and not (chosen.delays_updates or chosen.predicts)
    return ({"lam": 0} if untraced else {}) | {
        name: value
        for name, value in chosen.in_force().items()
        if name in ("alpha", "epsilon", "temperature", "ucb_c")
        or name not in SETTINGS
        or worded(value) != worded(SETTINGS[name].default)
    }


def _env_name(task: Task, max_steps: int | None, mask: bool, steps: int) -> str | None:
    """The env's name, if the name alone is enough to make the same env again."""
    if task.model_at() is None:
        return task.env_id
    if not (task.name in BUILTINS or task.name in gymnasium.registry):
        return None
    plain = resolve(task.name).configured(max_steps, mask)
    return task.name if _are_alike(task, plain, steps) else None


def _are_alike(task: Task, other: Task, steps: int) -> bool:
    if (task.max_steps, task.changes_at) != (other.max_steps, other.changes_at):
        return False
    return all(
        np.array_equal(getattr(task.model_at(time), name), getattr(other.model_at(time), name, ()))
        for time in (0, steps)
        for name in ("first", "probability", "outcomes", "start")
    )
