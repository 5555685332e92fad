"""An agent's env in a saved file. Mazes and models are data; nothing that the file names is imported."""

import dataclasses
import json
from typing import Any

import gymnasium

from tdlab import checks
from tdlab.agents import stored_model
from tdlab.agents.archive import Arrays, refusing, require
from tdlab.envs.control import TASKS, ControlTask
from tdlab.envs.gym_task import from_id
from tdlab.envs.labels import from_description
from tdlab.envs.maze import Maze
from tdlab.envs.resolve import resolve
from tdlab.envs.task import ChangingTask, LiveTask, LoopTask, ModelTask, Task


def describe(task: Task) -> tuple[dict[str, Any], Arrays]:
    header: dict[str, Any] = {name: getattr(task, name) for name in ("name", "how", "gamma", "max_steps")}
    header |= {"states": task.states.describe(), "actions": task.actions.describe()}
    if isinstance(task, ControlTask):
        return header | {"control": task.name}, {}
    if isinstance(task, LoopTask):
        header["loop"] = True
    if isinstance(task, ChangingTask):
        header["change"] = {"at": task.at, "text": task.after.text}
    if isinstance(task, ModelTask) and task.maze is not None:
        return header | {"maze": {"text": task.maze.text, **task.maze.settings}}, {}
    if isinstance(task, ModelTask):
        header["model"], arrays = stored_model.describe(task.model)
        return header, arrays
    if isinstance(task, LiveTask) and task.registered and _is_json(task.registered[1]):
        header["gymnasium"] = {"id": task.registered[0].rpartition(":")[2], "args": task.registered[1]}
    return header, {}


def restore(header: dict[str, Any], arrays: Arrays, env: Any) -> Task:
    """The saved task or, if `env` is given, that one after checking that the agent fits it."""
    limit = header["max_steps"]
    saved = (LoopTask if header.get("loop") else Task)(
        name=str(header["name"]),
        how=str(header["how"]),
        states=from_description(header["states"]),
        actions=from_description(header["actions"]),
        gamma=checks.number("gamma", header["gamma"], 0, 1),
        max_steps=None if limit is None else checks.whole("max_steps", limit, 1, checks.LONGEST),
    )
    registered = _registered(header)
    if env is None and registered is None:
        return _from_data(saved, header, arrays)
    with refusing():
        task = from_id(*registered) if env is None and registered else resolve(env)
        saved.require_same_spaces(task)
    return dataclasses.replace(task, states=saved.states) if task.grows else task


def _from_data(saved: Task, header: dict[str, Any], arrays: Arrays) -> Task:
    if "control" in header:
        return TASKS[header["control"]]
    if "change" in header:
        before, after = Maze(**header["maze"]), Maze(**header["maze"] | {"text": header["change"]["text"]})
        require(before.grid.cells.shape == after.grid.cells.shape, "the changed maze")
        return ChangingTask.of(before, after=after, at=checks.whole("at", header["change"]["at"]))
    if "maze" in header:
        return ModelTask.of(Maze(**header["maze"]))
    if "model" in header:
        task = ModelTask.of(stored_model.restore(saved, header["model"], arrays), how=saved.how)
        return dataclasses.replace(task, states=saved.states)
    return saved


def _registered(header: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """The id and arguments of the saved Gymnasium env, if this process already knows that id."""
    named = header.get("gymnasium")
    return (named["id"], dict(named["args"])) if named and named["id"] in gymnasium.registry else None


def _is_json(args: dict[str, Any]) -> bool:
    try:
        return bool(json.loads(json.dumps(args, allow_nan=False)) == args)
    except (TypeError, ValueError):
        return False
