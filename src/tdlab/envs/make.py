"""Turning whatever a user passes as `env` into a task."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from tdlab.base.user_code import python_object
from tdlab.envs import arguments, env_file
from tdlab.envs.builtin import control
from tdlab.envs.builtin.registry import BUILTINS, CONTINUOUS, GAMES
from tdlab.envs.games.builtin import make_game
from tdlab.envs.games.game import Game
from tdlab.envs.games.pettingzoo import Zoo, is_pettingzoo
from tdlab.envs.gym import contract, task
from tdlab.envs.maze.maze import Changing, Maze
from tdlab.envs.model_task import ChangingTask, ModelTask
from tdlab.envs.simulator.simulator import Simulator
from tdlab.envs.task import Task
from tdlab.mdp.model import Model

MAZE_SUFFIXES = {".txt", ".toml", ".maze", ".map"}
FILE_SUFFIXES = MAZE_SUFFIXES | {".csv", ".tsv", ".parquet", ".pq", ".gz", ".jsonl", ".ndjson", ".xlsx"}


def resolve(env: Any, env_args: Mapping[str, Any] | None = None) -> Task:
    """The task for an env. `env_args` are a maze's settings, or the arguments of `gymnasium.make`."""
    if isinstance(found := task_or_game(env, env_args), Task):
        return found
    raise ValueError(
        f"{found.name} is a game, with several players; use train, compare or, in Python, tdlab.Players"
    )


def task_or_game(env: Any, env_args: Mapping[str, Any] | None = None) -> Any:
    """As `resolve`, but an env with several players gives a `Game`, or a `Zoo` if it is PettingZoo's."""
    args = dict(env_args or {})
    if isinstance(env, str) and env in GAMES:
        return make_game(env, **args)
    if isinstance(env, str) and env in BUILTINS:
        made = BUILTINS[env].make(**arguments.read(args, Maze))
        if isinstance(made, Changing):
            return ChangingTask.of(made.before, after=made.after, at=made.at)
        return ModelTask.of(made, episodes=BUILTINS[env].episodes)
    if isinstance(env, str) and env in CONTINUOUS:
        env = control.TASKS[env]
    if isinstance(env, str) and "\n" in env:
        raise ValueError("a map given as text needs tdlab.Maze(text)")
    if isinstance(env, str) and ".py:" in env:
        return task_or_game(_named(python_object(env), env), args)
    if isinstance(env, str) and env.endswith(".py"):
        raise ValueError(f"say which of its names is the env: {env}:env")
    if _names_a_file(env):
        return ModelTask.of(env_file.read(env, arguments.read(args, Maze)))
    if isinstance(env, str):
        return task.from_id(env, arguments.read(args, task.find_spec(env)))
    if isinstance(env, Maze):
        return ModelTask.of(env.replace(**arguments.read(args, Maze)) if args else env)
    if callable(env):
        return _from_function(env, arguments.read(args, env))
    if args:
        raise ValueError(f"env_args cannot change an env that is already made: {', '.join(args)}")
    return _from_object(env)


def _from_object(env: Any) -> Any:
    if isinstance(env, Game | Zoo):
        return env
    if is_pettingzoo(env):
        return Zoo.of(env)
    if isinstance(env, Task):
        return env if (edited := env.changed_source()) is None else _from_object(edited)
    if isinstance(env, Model):
        return ModelTask.of(env)
    if isinstance(env, Simulator):
        from tdlab.envs.simulator.task import from_simulator  # slow to import

        return from_simulator(env)
    if isinstance(env, Mapping):
        return ModelTask.of(Model.from_table(env))
    if isinstance(env, gymnasium.Env):
        return task.from_instance(env)
    contract.refuse_lookalike(env)
    raise TypeError(
        "env must be a built-in name, a Gymnasium id, a Gymnasium env or a function that makes one, "
        f"a file, a Maze, a Model, a Simulator, a Game or a PettingZoo env, not {type(env).__name__}"
    )


def _named(env: Any, spec: str) -> Any:
    is_unnamed = isinstance(env, Simulator | Game) and env.name == type(env).name
    return dataclasses.replace(env, name=Path(spec).name) if is_unnamed else env


def _names_a_file(env: Any) -> bool:
    if not isinstance(env, str):
        return isinstance(env, os.PathLike)
    if env in BUILTINS or env in CONTINUOUS or env in gymnasium.registry:
        return False
    return os.path.exists(env) or Path(env).suffix.lower() in FILE_SUFFIXES


def _from_function(function: Any, args: dict[str, Any]) -> Any:
    made = function(**args)
    if is_pettingzoo(made):
        with contextlib.closing(made):
            return Zoo.of(made, functools.partial(function, **args))
    if isinstance(made, gymnasium.Env):
        with contextlib.ExitStack() as unused:
            unused.callback(made.close)
            passed_on = arguments.read(args, type(made.unwrapped), unless_named_by=function)
            if all(passed_on[name] is args[name] for name in args):
                unused.pop_all()
                return task.from_function(lambda: function(**args), made)
        return _from_function(function, passed_on)
    if isinstance(made, gymnasium.vector.VectorEnv):
        made.close()
    if callable(made):
        raise TypeError(f"the function given as env must return an env, not {type(made).__name__}")
    return task_or_game(made)
