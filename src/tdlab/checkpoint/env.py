"""An agent's env in a saved file. Mazes and models are data; nothing that the file names is imported."""

import dataclasses
import json
from typing import Any

import gymnasium
import numpy as np

from tdlab.base import checks
from tdlab.checkpoint import model
from tdlab.checkpoint.archive import Arrays, entry, parsing, refusing, require
from tdlab.envs.builtin.control import TASKS, ControlTask
from tdlab.envs.gym.task import from_id
from tdlab.envs.make import resolve
from tdlab.envs.maze.maze import Maze
from tdlab.envs.task import ChangingTask, GymTask, ModelTask, NoEnvTask, Task
from tdlab.spaces.box import Box
from tdlab.spaces.discrete import Space
from tdlab.spaces.labels import from_description


def describe(task: Task) -> tuple[dict[str, Any], Arrays]:
    header: dict[str, Any] = {name: getattr(task, name) for name in ("name", "how", "gamma", "max_steps")}
    header |= {"states": task.states.describe(), "actions": task.actions.describe()}
    if isinstance(task, ControlTask):
        return header | {"control": task.name}, {}
    if isinstance(task, NoEnvTask):
        header["loop"] = True
    if isinstance(task, ChangingTask):
        header["change"] = {"at": task.at, "text": task.after.text}
    if isinstance(task, ModelTask) and task.maze is not None:
        return header | {"maze": {"text": task.maze.text, **task.maze.settings}}, {}
    if isinstance(task, ModelTask):
        header["model"], arrays = model.describe(task.model)
        return header, arrays
    if isinstance(task, GymTask) and task.registered and _is_json(task.registered[1]):
        header["gymnasium"] = {"id": task.registered[0].rpartition(":")[2], "args": task.registered[1]}
    return header, {}


def restore(header: dict[str, Any], arrays: Arrays, env: Any) -> Task:
    """The saved task or, if `env` is given, that one after checking that the agent fits it."""
    saved, registered = _without_env(header), _registered(header)
    if env is None and registered is None:
        return _from_data(saved, header, arrays)
    with refusing():
        return saved.carried_to(from_id(*registered) if env is None and registered else resolve(env))


def _without_env(header: dict[str, Any]) -> Task:
    limit = header["max_steps"]
    with parsing("its env"):
        gamma = checks.number("gamma", header["gamma"], 0, 1)
        max_steps = None if limit is None else checks.whole("max_steps", limit, 1, checks.LONGEST)
    states, actions = _space(header, "states"), _space(header, "actions")
    require(actions.count > 0 and not isinstance(actions, Box), "its list of actions")
    return (NoEnvTask if header.get("loop") else Task)(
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


def _from_data(saved: Task, header: dict[str, Any], arrays: Arrays) -> Task:
    if "control" in header:
        require(entry(header, "control", str) in TASKS, "the name of its env")
        return TASKS[header["control"]]
    if "change" in header:
        change = entry(header, "change", dict)
        with parsing("its maze"):
            before, after = Maze(**header["maze"]), Maze(**header["maze"] | {"text": change["text"]})
            at = checks.whole("at", change["at"])
        require(before.grid.cells.shape == after.grid.cells.shape, "the changed maze")
        return ChangingTask.of(before, after=after, at=at)
    if "maze" in header:
        with parsing("its maze"):
            maze = Maze(**header["maze"])
        return ModelTask.of(maze)
    if "model" in header:
        task = ModelTask.of(model.restore(saved, entry(header, "model", dict), arrays), how=saved.how)
        return dataclasses.replace(task, states=saved.states)
    return saved


def _registered(header: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """The id and arguments of the saved Gymnasium env, if this process already knows that id."""
    if "gymnasium" not in header:
        return None
    named = entry(header, "gymnasium", dict)
    name, args = entry(named, "id", str), entry(named, "args", dict)
    return (name, json.loads(json.dumps(args))) if name in gymnasium.registry else None  # as plain dicts


def _is_json(args: dict[str, Any]) -> bool:
    try:
        return bool(json.loads(json.dumps(args, allow_nan=False)) == args)
    except (TypeError, ValueError):
        return False
