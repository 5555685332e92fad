"""An experiment written as TOML. Its keys are the arguments of `compare`."""

import os
from pathlib import Path
from typing import Any

from tdlab.base import checks, files
from tdlab.config.command_line import as_list
from tdlab.config.settings import SETTINGS, explorer, own_settings
from tdlab.envs.builtin.registry import BUILTINS, GAMES
from tdlab.envs.make import FILE_SUFFIXES
from tdlab.envs.maze import maze, maze_file
from tdlab.experiments.spec.learners import learners_of
from tdlab.experiments.spec.request import OPTIONS

KEYS = ["env", "algo", "seeds", *OPTIONS, "out", "workers", "scheduler", "shared", "settings", *SETTINGS]
SPELLINGS = {"envs": "env", "algos": "algo", "learners": "algo"}
ALTERNATIVES = [{"episodes", "steps"}, {"workers", "scheduler", "client"}]
"""Groups of keys that exclude each other. An argument overrides the whole of its group in the file."""


def merged(env: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `compare`, with those of the file if `env` names an experiment."""
    if (table := _table(env)) is None:
        return {"env": env, **given}
    with files.naming(env):
        saved = _arguments(table, Path(env).parent)
    overridden = {name for names in ALTERNATIVES if names & given.keys() for name in names}
    env_args = {**saved.get("env_args", {}), **given.get("env_args", {})}
    return {name: saved[name] for name in saved if name not in overridden} | given | {"env_args": env_args}


def _table(env: Any) -> dict[str, Any] | None:
    """The content of the experiment file that `env` names, if any. A TOML file with a `map` is a maze."""
    if not (isinstance(env, str | os.PathLike) and Path(env).suffix.lower() == ".toml"):
        return None
    table = files.parse_toml(env, files.read_text(env, maze_file.MAX_BYTES))
    return None if "map" in table else table


def _check_kind(table: dict[str, Any]) -> None:
    """Explain a file that is neither clearly a maze nor clearly an experiment."""
    if table.keys() & {*KEYS, *SPELLINGS} - maze.SETTINGS.keys():
        return
    for key, value in table.items():
        if not isinstance(value, dict):
            checks.one_of("key", key, ["map", "legend", *KEYS, *maze.SETTINGS])
    raise ValueError('it names no env and has no map; write env = "cliff" or map = "S.G", above any [table]')


def _arguments(table: dict[str, Any], home: Path) -> dict[str, Any]:
    _check_kind(table)
    found = _flattened(table)
    found = _with_paths(home, found)
    parts = [learner.algo for learner in learners_of(found.get("algo", []))]
    parts += [explorer("explore", explore) for explore in as_list(found.get("explore", []))]
    for name in found:
        checks.one_of("key", name, [*KEYS, *(own for part in parts for own in own_settings([part], {}))])
    if "env" not in found:
        raise ValueError('it names no env; write env = "cliff", above any [table]')
    if "out" in found:
        if not (isinstance(found["out"], str) and found["out"]):
            raise TypeError(f"out must be a folder's name in quotes, not {found['out']!r}")
        found["out"] = home / os.path.expanduser(found["out"])
    return {"algos" if name == "algo" else name: value for name, value in found.items()}


def _flattened(table: dict[str, Any]) -> dict[str, Any]:
    """The top-level keys and those under [settings] in one dict, under their standard spellings."""
    found: dict[str, Any] = {}
    entries = list(table.items())
    for key, value in entries:
        if (name := SPELLINGS.get(key, key.replace("-", "_"))) in found:
            advice = (
                "; list every learner under [learners], or only algorithms in algo" if name == "algo" else ""
            )
            raise ValueError(f"{name} is given twice{advice}")
        if name in ("settings", "env_args", "baselines") and not isinstance(value, dict):
            raise TypeError(f"{name} must be a table, under [{name}]")
        if name == "settings":
            entries += value.items()
        found[name] = value
    found.pop("settings", None)
    return found


def _with_paths(home: Path, table: dict[str, Any]) -> dict[str, Any]:
    """The table of an experiment or of one learner, with its file names relative to `home`."""
    found = dict(table)
    for name in found.keys() & {"env", "algo", "explore", "baselines", "track", "callback"}:
        found[name] = _beside(home, found[name])
    return found


def _beside(home: Path, named: Any) -> Any:
    """Make file names relative to the folder of the experiment's file."""
    if isinstance(named, list):
        return [_beside(home, item) for item in named]
    if isinstance(named, dict):  # baselines, or learners, which may have tables of their own
        return {
            key: _with_paths(home, _flattened(item)) if isinstance(item, dict) else _beside(home, item)
            for key, item in named.items()
        }
    if not isinstance(named, str) or named in BUILTINS or named in GAMES:
        return named
    is_file = ".py:" in named or Path(named).suffix.lower() in FILE_SUFFIXES or os.path.isfile(home / named)
    return str(home / named) if is_file else named
