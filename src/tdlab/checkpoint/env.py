"""Saving and restoring an agent's task. Mazes and models are data; loading never imports anything."""

import dataclasses
import json
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from tdlab.base import checks
from tdlab.checkpoint import model
from tdlab.checkpoint.archive import Arrays, entry, parsing, refusing, require
from tdlab.envs.builtin.control import TASKS
from tdlab.envs.gym.task import from_id
from tdlab.envs.make import resolve
from tdlab.envs.maze.maze import Maze
from tdlab.envs.model_task import ChangingTask, ModelTask
from tdlab.envs.task import Header, MissingEnvTask, NoEnvTask, Task
from tdlab.spaces.box import Box
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import from_description


def describe(task: Task) -> tuple[dict[str, Any], Arrays]:
    """The entries and arrays from which `restore` makes the task again."""
    header: dict[str, Any] = {name: getattr(task, name) for name in ("name", "how", "gamma", "max_steps")}
    header |= {"states": task.states.describe(), "actions": task.actions.describe()}
    own, arrays = task.describe()
    return header | own, arrays


def restore(header: Header, arrays: Arrays, env: Any) -> Task:
    """The saved task or, if `env` is given, that one after checking that the agent fits it."""
    saved = _without_env(header)
    if env is not None:
        with refusing():
            return saved.carried_to(resolve(env))
    kind = next((key for key in KINDS if key in header), None)
    return saved if kind is None else KINDS[kind](saved, header, arrays)


def _without_env(header: dict[str, Any]) -> Task:
    limit = header["max_steps"]
    with parsing("its env"):
        gamma = checks.number("gamma", header["gamma"], 0, 1)
        max_steps = None if limit is None else checks.whole("max_steps", limit, 1, checks.LONGEST)
    states, actions = _space(header, "states"), _space(header, "actions")
    require(actions.count > 0 and not isinstance(actions, Box), "its list of actions")
    return (NoEnvTask if header.get("loop") else MissingEnvTask)(
        name=entry(header, "name", str),
        how=entry(header, "how", str),
        states=states,
        actions=actions,
        gamma=gamma,
        max_steps=max_steps,
    )


def _space(header: dict[str, Any], key: str) -> Space:
    with parsing(f"its {key}"):
        space = from_description(entry(header, key, dict))
        count = checks.whole("their number", space.count)
        if count:
            space.label(count - 1)
    if isinstance(space, Box):
        require(len(space.low) == len(space.high) > 0, f"the bounds of its {key}")
        require(not np.isnan([space.low, space.high]).any(), f"the bounds of its {key}")
    return space


def _gymnasium(saved: Task, header: Header, arrays: Arrays) -> Task:
    """The env is made only if this process already knows its id."""
    named = entry(header, "gymnasium", dict)
    name, args = entry(named, "id", str), entry(named, "args", dict)
    if name not in gymnasium.registry:
        return saved
    with refusing():
        return saved.carried_to(from_id(name, json.loads(json.dumps(args))))  # as plain dicts


def _control(saved: Task, header: Header, arrays: Arrays) -> Task:
    require(entry(header, "control", str) in TASKS, "the name of its env")
    return TASKS[header["control"]]


def _changing_maze(saved: Task, header: Header, arrays: Arrays) -> Task:
    change = entry(header, "change", dict)
    with parsing("its maze"):
        before, after = Maze(**header["maze"]), Maze(**header["maze"] | {"text": change["text"]})
        at = checks.whole("at", change["at"])
    require(before.grid.cells.shape == after.grid.cells.shape, "the changed maze")
    return ChangingTask.of(before, after=after, at=at)


def _maze(saved: Task, header: Header, arrays: Arrays) -> Task:
    with parsing("its maze"):
        maze = Maze(**header["maze"])
    return ModelTask.of(maze)


def _model(saved: Task, header: Header, arrays: Arrays) -> Task:
    task = ModelTask.of(model.restore(saved, entry(header, "model", dict), arrays), how=saved.how)
    return dataclasses.replace(task, states=saved.states)


KINDS: dict[str, Callable[[Task, Header, Arrays], Task]] = {
    "gymnasium": _gymnasium,
    "control": _control,
    "change": _changing_maze,
    "maze": _maze,
    "model": _model,
}
"""How each kind of task is restored, by the key that its `describe` writes. The first key found decides.

Each function gets the saved name, spaces, gamma and time limit as a task, then the header and the arrays.
"""
