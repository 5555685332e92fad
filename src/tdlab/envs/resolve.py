"""From whatever a user passes as `env` to a task."""

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from tdlab.envs import gym_task
from tdlab.envs.builtins import BUILTINS
from tdlab.envs.maze import Changing, Maze
from tdlab.envs.model import Model
from tdlab.envs.task import ChangingTask, ModelTask, Task

FILE_SUFFIXES = {".txt", ".csv", ".tsv", ".toml", ".maze", ".map"}


def resolve(env: Any, env_args: Mapping[str, Any] | None = None) -> Task:
    """`env_args` are a maze's settings, or the arguments of `gymnasium.make`."""
    args = dict(env_args or {})
    if isinstance(env, str) and env in BUILTINS:
        made = BUILTINS[env].make(**args)
        if isinstance(made, Changing):
            return ChangingTask.of(made.before, after=made.after, at=made.at)
        return ModelTask.of(made, episodes=BUILTINS[env].episodes)
    if isinstance(env, str) and "\n" in env:
        raise ValueError("a map given as text needs tdlab.Maze(text)")
    if names_a_file(env):
        if zipfile.is_zipfile(env):
            raise ValueError(
                f"{env} is a saved agent or a spreadsheet, and no env; a grid can be saved as CSV"
            )
        return ModelTask.of(Maze.read(env, **args))
    if isinstance(env, str):
        return gym_task.from_id(env, args)
    if isinstance(env, Maze):
        return ModelTask.of(env.replace(**args) if args else env)
    if callable(env):
        return _from_function(env, args)
    if args:
        raise ValueError(f"env_args cannot change an env that is already made: {', '.join(args)}")
    if isinstance(env, Task):
        return env
    if isinstance(env, Model):
        return ModelTask.of(env)
    if isinstance(env, gymnasium.Env):
        return gym_task.from_instance(env)
    raise TypeError(
        "env must be a built-in name, a Gymnasium id, a Gymnasium env or a function that makes one, "
        f"a file, a Maze or a Model, not {type(env).__name__}"
    )


def names_a_file(env: Any) -> bool:
    if not isinstance(env, str):
        return isinstance(env, os.PathLike)
    if env in BUILTINS or env in gymnasium.registry:
        return False
    return os.path.exists(env) or Path(env).suffix.lower() in FILE_SUFFIXES


def _from_function(function: Any, args: dict[str, Any]) -> Task:
    made = function(**args)
    if isinstance(made, gymnasium.Env):
        return gym_task.from_function(lambda: function(**args), made)
    if callable(made):
        raise TypeError(f"the function given as env must return an env, not {type(made).__name__}")
    return resolve(made)
