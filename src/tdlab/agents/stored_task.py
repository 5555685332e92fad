"""An agent's env in a saved file. Mazes and models are data; nothing that the file names is imported."""

import dataclasses
import json
from typing import Any

import gymnasium
import numpy as np

from tdlab import checks
from tdlab.agents.archive import Arrays, refusing, require
from tdlab.envs.control import TASKS, ControlTask
from tdlab.envs.grid import MOVES, Cell, Grid
from tdlab.envs.labels import Labels, from_description
from tdlab.envs.maze import Maze
from tdlab.envs.model import OUTCOME, Model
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
        grid = task.model.grid
        return header | {"model": {"moves": grid and grid.moves, "wind": grid and grid.wind}}, _arrays(
            task.model
        )
    if isinstance(task, LiveTask) and task.registered and _is_json(task.registered[1]):
        return header | {
            "gymnasium": {"id": task.registered[0].rpartition(":")[2], "args": task.registered[1]}
        }, {}
    return header, {}


def restore(header: dict[str, Any], arrays: Arrays, env: Any) -> Task:
    """The saved task or, if `env` is given, that one after checking that the agent fits it."""
    saved = (LoopTask if header.get("loop") else Task)(
        name=str(header["name"]),
        how=str(header["how"]),
        states=from_description(header["states"]),
        actions=from_description(header["actions"]),
        gamma=checks.number("gamma", header["gamma"], 0, 1),
        max_steps=header["max_steps"] and checks.whole("max_steps", header["max_steps"], 1, checks.LONGEST),
    )
    with refusing():
        task = _registered(header) if env is None else resolve(env)
        if task is not None:
            saved.require_same_spaces(task)
    if task is not None:
        return dataclasses.replace(task, states=saved.states) if task.grows else task
    if "control" in header:
        return TASKS[header["control"]]
    if "change" in header:
        before, after = Maze(**header["maze"]), Maze(**header["maze"] | {"text": header["change"]["text"]})
        require(before.grid.cells.shape == after.grid.cells.shape, "the changed maze")
        return ChangingTask.of(before, after=after, at=checks.whole("at", header["change"]["at"]))
    if "maze" in header:
        return ModelTask.of(Maze(**header["maze"]))
    if "model" in header:
        task = ModelTask.of(_model(saved, header["model"], arrays), how=saved.how)
        return dataclasses.replace(task, states=saved.states)
    return saved


def _registered(header: dict[str, Any]) -> Task | None:
    """The saved Gymnasium env, if this process already knows its id."""
    from tdlab.envs.gym_task import from_id

    named = header.get("gymnasium")
    return from_id(named["id"], named["args"]) if named and named["id"] in gymnasium.registry else None


def _is_json(args: dict[str, Any]) -> bool:
    try:
        return bool(json.loads(json.dumps(args, allow_nan=False)) == args)
    except (TypeError, ValueError):
        return False


def _arrays(model: Model) -> Arrays:
    arrays = {
        **{name: getattr(model, name) for name in ("first", "probability", "start", "mask")},
        **{name: model.outcomes[name] for name in OUTCOME.names or ()},
        "cells": model.grid and model.grid.cells,
    }
    return {f"model.{name}": array for name, array in arrays.items() if array is not None}


def _model(saved: Task, header: dict[str, Any], arrays: Arrays) -> Model:
    """Compiled code trusts a model's indices, so each is checked here."""
    states, actions = saved.states.count, saved.actions.count
    first, mask = arrays["model.first"].astype(np.int64), arrays.get("model.mask")
    probability, start = (arrays[f"model.{name}"].astype(float) for name in ("probability", "start"))
    outcomes = np.zeros(len(probability), OUTCOME)
    for name in OUTCOME.names or ():
        outcomes[name] = arrays[f"model.{name}"]
    require(first.shape == (states * actions + 1,) and start.shape == (states,), "the model's size")
    require(
        first[0] == 0 and (np.diff(first) >= 0).all() and probability.shape == (first[-1],),
        "the model's index",
    )
    require(outcomes["next_state"].max() < states and np.isfinite(outcomes["reward"]).all(), "an outcome")
    require(mask is None or (mask.shape == (states, actions) and mask.dtype.kind == "b"), "the model's mask")
    model = Model(
        actions, first, probability, outcomes, start, mask, saved.gamma, saved.max_steps, saved.name
    )
    for name, numbering in [("state_labels", saved.states), ("action_labels", saved.actions)]:
        model = model.replace(**{name: tuple(numbering.labels)}) if isinstance(numbering, Labels) else model
    sums = np.add.reduceat(probability, first[:-1][model.present.ravel()])
    require(
        probability.min() > 0 and start.min() >= 0 and np.allclose([*sums, start.sum()], 1), "a probability"
    )
    entered = np.concatenate([np.flatnonzero(start), outcomes["next_state"][~outcomes["terminated"]]])
    require(not model.terminal[entered].any() and model.legal.any(axis=1).all(), "a terminal state")
    if "model.cells" not in arrays:
        return model
    grid = Grid(
        arrays["model.cells"].astype(np.uint8), tuple(header["moves"]), tuple(map(int, header["wind"]))
    )
    require(grid.cells.ndim == 2 and grid.cells.size == states and grid.cells.max() < len(Cell), "the grid")
    require(len(grid.moves) == actions and set(grid.moves) <= set(MOVES), "the grid")
    return dataclasses.replace(model, grid=grid)
