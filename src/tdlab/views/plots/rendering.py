"""An env's own pictures, also where tdlab runs a compiled copy of the env."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np

from tdlab.envs.gym.task import TWINNED
from tdlab.envs.task import GymTask, Task
from tdlab.mdp.grid import Cell
from tdlab.spaces.labels import Labels

Camera = Callable[[Any, Any], Any]
"""From the observation just reached, and the action that led to it, to an image or None."""

MODE = "rgb_array"


def able_to_render(task: Task, live: GymTask) -> GymTask:
    """`live`, the task as Python steps it, made so that it renders. A twin gives way to its original."""
    is_estimate = isinstance(task.states, Labels)  # it has the name of the env that was sampled
    if task.name in TWINNED and not (task.is_live or is_estimate):
        make = functools.partial(gymnasium.make, task.name, max_episode_steps=task.max_steps)
    elif live.registered and live.make:
        make = functools.partial(live.make)
    else:
        return live
    with contextlib.closing(make()) as env:
        if not _has_mode(env):
            return live
    return dataclasses.replace(live, make=functools.partial(make, render_mode=MODE))


@contextlib.contextmanager
def camera(task: Task, env: Any, wanted: bool) -> Iterator[Camera]:
    """A way to take pictures while `env`, a spare env of the task, is played."""
    if wanted and (stage := _toy_text_like(task)) is not None:
        with contextlib.closing(stage):
            yield functools.partial(_posed, stage.unwrapped)
    elif wanted and _has_mode(env) and (mode := env.render_mode) in (None, MODE):
        if mode is None:
            env.unwrapped.render_mode = MODE
        try:
            yield lambda observation, action: _picture(env, is_expected=mode == MODE)
        finally:
            if mode is None:
                env.unwrapped.render_mode = None
    else:
        yield lambda observation, action: None


def _has_mode(env: Any) -> bool:
    return MODE in env.metadata.get("render_modes", ()) or env.render_mode == MODE


def _picture(env: Any, is_expected: bool = True) -> Any:
    """None if a library is missing, or if the env fails because it was not made for rendering."""
    try:
        picture = env.render()
    except (ImportError, gymnasium.error.DependencyNotInstalled):
        return None
    except Exception:
        if is_expected:
            raise
        return None
    return None if picture is None else np.array(picture)


def _toy_text_like(task: Task) -> Any:
    """For a model from FrozenLake, CliffWalking or Taxi: a new env that looks like it. Otherwise None."""
    model, spec = task.model_at(), gymnasium.registry.get(task.name)
    if model is None or spec is None or not str(spec.entry_point).startswith("gymnasium.envs.toy_text."):
        return None
    if task.name in TWINNED:
        return None
    arguments: dict[str, Any] = {}
    if model.grid is not None and str(spec.entry_point).endswith("FrozenLakeEnv"):
        letters = {Cell.START: "S", Cell.GOAL: "G", Cell.HOLE: "H"}
        arguments["desc"] = ["".join(letters.get(cell, "F") for cell in row) for row in model.grid.cells]
    env = gymnasium.make(spec.id, render_mode=MODE, **arguments)
    if getattr(env.observation_space, "n", None) == model.states:
        return env
    env.close()
    return None


def _posed(core: Any, observation: Any, action: Any) -> Any:
    """These envs draw themselves from their state and last action alone."""
    core.s, core.lastaction = observation, action
    return _picture(core)
