"""Writing the command line that repeats a result, or the Python call if no command line can."""

import ast
import contextlib
import importlib
import os
import shlex
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from tdlab.base import from_text
from tdlab.config.features import Features, bounds
from tdlab.config.per_player import PerPlayer
from tdlab.config.schedules import Schedule
from tdlab.config.settings import SETTINGS, split_sweeps
from tdlab.envs.maze.maze import Maze
from tdlab.kernel.custom import CustomPart

PUBLIC = importlib.import_module("tdlab").__all__  # by name, since the package stands above every layer
_OPTIONS = ("seed", "seeds", "steps", "episodes", "last", "metric", "track", "checkpoints", "min_count")
"""The flags that are no settings of a learner."""


class _NeedsPython(Exception):
    """This value cannot be written on a command line."""


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def written(verb: str, env: Any, algo: Any, options: Mapping[str, Any], swept: Collection[str] = ()) -> str:
    """`tdlab VERB ...`, or `tdlab.VERB(...)`. `options` has Python's names, and includes the settings."""
    given = {name: value for name, value in options.items() if _is_given(value)}
    try:
        words = [f"./{word}" if word.startswith("-") else word for word in map(_as_word, as_list(env))]
        if isinstance(algo, Mapping):
            words += [word for name, own in algo.items() for word in ("--learner", _learner(name, own))]
        else:
            words += ["--algo", _listed(as_list(algo)).rstrip(",")]
        for name, value in given.items():
            words += _option_words(name, value, name in swept)
        return shlex.join(["tdlab", verb, *words])
    except _NeedsPython:
        return python_call(verb, env, algo, options)


def python_call(
    verb: str, env: Any, algo: Any, options: Mapping[str, Any], swept: Collection[str] = ()
) -> str:
    """`tdlab.VERB(...)`. The user's own objects are written as names."""
    arguments = [_as_source(env, "env"), _as_source(algo, "algo")]
    arguments += [f"{name}={_as_source(value, name)}" for name, value in options.items() if _is_given(value)]
    return f"tdlab.{verb}({', '.join(arguments)})"


def _option_words(name: str, value: Any, is_swept: bool) -> list[str]:
    if name == "baselines":
        return [word for label, policy in value.items() for word in ("--baseline", _baseline(label, policy))]
    if name == "env_args":
        return [word for key, item in value.items() for word in ("--env-arg", f"{key}={_literal(item)}")]
    if name == "shared" and isinstance(value, bool):
        return ["--shared"] if value else []
    if name == "callback":
        raise _NeedsPython
    if name == "track" and isinstance(value, list | tuple):
        return ["--track", _listed(value).rstrip(",")]
    if name in _OPTIONS:
        return [f"--{name.replace('_', '-')}", _listed(value) if isinstance(value, list) else _as_word(value)]
    return _setting_words(name, value, list(value) if is_swept else None)


def _learner(name: str, given: Any) -> str:
    """NAME=ALGO and then KEY=VALUE for each setting, quoted as the words of a shell are."""
    settings = dict(given) if isinstance(given, Mapping) else {"algo": given}
    algo, swept = _as_word(settings.pop("algo", name)), split_sweeps(settings)[1]
    if "=" in algo or name.startswith("-"):
        raise _NeedsPython
    words = [algo if algo == name else f"{name}={algo}"]
    words += [f"{key}={_setting_text(key, value, swept.get(key))}" for key, value in settings.items()]
    return shlex.join(words)


def _baseline(label: str, policy: Any) -> str:
    if not isinstance(policy, str) or "=" in f"{label}{policy}":
        raise _NeedsPython
    return policy if policy.endswith(f":{label}") else f"{label}={policy}"


def _setting_words(name: str, value: Any, swept: list[Any] | None) -> list[str]:
    flag = name.replace("_", "-")
    if name in SETTINGS and SETTINGS[name].kind is bool:
        if swept:
            raise _NeedsPython
        return [f"--{flag}" if value else f"--no-{flag}"]
    text = _setting_text(name, value, swept)
    if name in ("low", "high"):
        return [f"--{name}={text}"]
    return [f"--{flag}", text] if name in SETTINGS else ["--set", f"{name}={text}"]


def _setting_text(name: str, value: Any, swept: list[Any] | None) -> str:
    if name in ("low", "high") and value is not None:
        return ",".join(map(str, bounds(name, value)))
    text = _listed(swept) if swept else _as_word(value)
    if not swept and "," in text:
        raise _NeedsPython
    return text


def _listed(values: Any) -> str:
    words = [_as_word(value) for value in values]
    if any("," in word for word in words):
        raise _NeedsPython
    text = ",".join(words)
    return f"{text}," if len(words) == 1 or from_text.has_thousands(text) else text


def _as_word(value: Any) -> str:
    if isinstance(value, Features):
        return str(value)
    if isinstance(value, Schedule):
        return value.text()
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | os.PathLike):
        raise _NeedsPython
    return str(value)


def _literal(value: Any) -> str:
    with contextlib.suppress(ValueError, SyntaxError):
        ast.literal_eval(repr(value))
        return repr(value)
    raise _NeedsPython


def _is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, Mapping) else value is not None


def _as_source(value: Any, otherwise: str) -> str:
    """A value as Python source. A user's object is written as its own name, or else as `otherwise`."""
    if isinstance(value, np.generic | np.ndarray) and value.size <= 10_000:
        value = value.tolist()
    if isinstance(value, PerPlayer):
        return f"tdlab.PerPlayer({', '.join(_as_source(item, otherwise) for item in value)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_as_source(item, otherwise) for item in value)}]"
    if isinstance(value, Mapping):
        items = (f"{key!r}: {_as_source(value[key], key if key in SETTINGS else otherwise)}" for key in value)
        return "{" + ", ".join(items) + "}"
    if isinstance(value, str | int | float | range | os.PathLike | None):
        return repr(os.fspath(value) if isinstance(value, os.PathLike) else value)
    if isinstance(value, Maze) and len(value.text) <= 10_000:
        usual = Maze("SG").settings
        unusual = "".join(
            f", {name}={item!r}" for name, item in value.settings.items() if item != usual[name]
        )
        return f"tdlab.Maze({value.text!r}{unusual})"
    if isinstance(value, CustomPart):
        numbers = (f"{name}={item!r}" for name, item in vars(value).items() if isinstance(item, int | float))
        return f"{type(value).__name__}({', '.join(numbers)})"
    if otherwise in SETTINGS and type(value).__name__ in PUBLIC:
        return f"tdlab.{value!r}"
    name = getattr(value, "__name__", "")
    if not name.isidentifier():
        return otherwise
    return f"tdlab.{name}" if name in PUBLIC else name
