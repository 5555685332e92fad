"""A request written out as the user would type it: a command line or, where none can say it, Python."""

import ast
import contextlib
import importlib
import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tdlab import checks
from tdlab.agents.features import Features, bounds
from tdlab.agents.schedules import Ramp, Visits
from tdlab.agents.settings import SETTINGS
from tdlab.envs.maze import Maze
from tdlab.experiments.request import OPTIONS, Request
from tdlab.kernel.own import Own

PUBLIC = importlib.import_module("tdlab").__all__  # by name, since the package stands above every layer


class Untypable(Exception):
    """Only Python can say this."""


def command(request: Request) -> str:
    """Where the work was done and kept is left out, since no result depends on it."""
    try:
        return shlex.join(["tdlab", "compare", *_words(request)])
    except Untypable:
        return _call(request)


def _words(request: Request) -> Iterator[str]:
    for env in map(as_word, request.envs):
        yield f"./{env}" if env.startswith("-") else env
    yield from ("--algo", _listed(request.algos).rstrip(","))
    seeds = request.seeds
    yield from ("--seeds", str(len(seeds)) if isinstance(seeds, range) else _listed(seeds))
    for name in ("episodes", "steps", "last", "metric"):
        if (value := getattr(request, name)) is not None:
            yield from (f"--{name}", as_word(value))
    for name, policy in (request.baselines or {}).items():
        if not isinstance(policy, str) or "=" in f"{name}{policy}":
            raise Untypable
        yield from ("--baseline", policy if policy.endswith(f":{name}") else f"{name}={policy}")
    for name, value in (request.env_args or {}).items():
        yield from ("--env-arg", f"{name}={_literal(value)}")
    for name, value in request.settings.items():
        yield from setting_words(name, value, request.swept.get(name))


def setting_words(name: str, value: Any, swept: list[Any] | None) -> list[str]:
    flag = name.replace("_", "-")
    if name in SETTINGS and SETTINGS[name].metadata["kind"] is bool:
        if swept:
            raise Untypable
        return [f"--{flag}" if value else f"--no-{flag}"]
    if name in ("low", "high"):
        return [f"--{name}={','.join(map(str, bounds(name, value)))}"]
    text = _listed(swept) if swept else as_word(value)
    if not swept and "," in text:
        raise Untypable
    return [f"--{flag}", text] if name in SETTINGS else ["--set", f"{name}={text}"]


def _listed(values: Any) -> str:
    words = [as_word(value) for value in values]
    if any("," in word for word in words):
        raise Untypable
    text = ",".join(words)
    return f"{text}," if len(words) == 1 or checks.has_thousands(text) else text


def as_word(value: Any) -> str:
    if isinstance(value, Features):
        return str(value)
    if isinstance(value, Visits):
        return f"visits:{value.omega}:{value.start}"
    if isinstance(value, Ramp):
        return f"{value.name}:{value.start}:{value.end}" + f":{value.span}{value.unit}" * bool(value.span)
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | os.PathLike):
        raise Untypable
    return str(value)


def _literal(value: Any) -> str:
    with contextlib.suppress(ValueError, SyntaxError):
        ast.literal_eval(repr(value))
        return repr(value)
    raise Untypable


def _call(request: Request) -> str:
    seeds = len(request.seeds) if isinstance(request.seeds, range) else request.seeds
    named = {"seeds": seeds, **{name: getattr(request, name) for name in OPTIONS}, **request.settings}
    arguments = [as_source(request.envs if len(request.envs) > 1 else request.envs[0], "env")]
    arguments += [as_source(request.algos, "algo")]
    arguments += [f"{name}={as_source(value, name)}" for name, value in named.items() if _is_given(value)]
    return f"tdlab.compare({', '.join(arguments)})"


def _is_given(value: Any) -> bool:
    return bool(value) if isinstance(value, Mapping) else value is not None


def as_source(value: Any, otherwise: str) -> str:
    """An object of the user's stands there by its name, or else by the name of its argument."""
    if isinstance(value, np.generic | np.ndarray) and value.size <= 10_000:
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(as_source(item, otherwise) for item in value)}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {as_source(item, otherwise)}" for key, item in value.items()) + "}"
    if isinstance(value, str | int | float | range | os.PathLike | None):
        return repr(os.fspath(value) if isinstance(value, os.PathLike) else value)
    if isinstance(value, Maze) and len(value.text) <= 10_000:
        usual = Maze("SG").settings
        unusual = "".join(
            f", {name}={item!r}" for name, item in value.settings.items() if item != usual[name]
        )
        return f"tdlab.Maze({value.text!r}{unusual})"
    if isinstance(value, Own):
        numbers = (f"{name}={item!r}" for name, item in vars(value).items() if isinstance(item, int | float))
        return f"{type(value).__name__}({', '.join(numbers)})"
    if otherwise in SETTINGS and type(value).__name__ in PUBLIC:
        return f"tdlab.{value!r}"
    name = getattr(value, "__name__", "")
    return otherwise if not name.isidentifier() else f"tdlab.{name}" if name in PUBLIC else name
