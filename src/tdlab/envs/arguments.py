"""Reading words such as `no` as booleans in an env's arguments, where any text would count as true."""

import inspect
from typing import Any

from gymnasium.envs.registration import EnvSpec, load_env_creator

from tdlab.base import from_text
from tdlab.envs.maze.maze import Maze


def read(args: dict[str, Any], maker: Any, unless_named_by: Any = None) -> dict[str, Any]:
    """`args`, with text as a bool wherever `maker`, a function, class or Gymnasium spec, takes one.

    Parameters that the function `unless_named_by` has are left as they are.
    """
    texts = {name for name, value in args.items() if isinstance(value, str)}
    if not texts:
        return args
    flags = _flags(maker) & (texts - _parameters(unless_named_by).keys())
    return {name: from_text.truth(name, value) if name in flags else value for name, value in args.items()}


def _flags(maker: Any) -> set[str]:
    """The names of the arguments whose default, or declared type, is a bool."""
    if isinstance(maker, EnvSpec):
        registered = {name for name, value in maker.kwargs.items() if isinstance(value, bool)}
        return registered | _flags(_creator(maker)) | {"disable_env_checker"}
    return {
        name
        for name, parameter in _parameters(maker).items()
        if isinstance(parameter.default, bool) or parameter.annotation in (bool, bool | None, "bool")
    }


def _creator(spec: EnvSpec) -> Any:
    if spec.namespace == "tdlab":
        return Maze
    try:
        return load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    except Exception:  # making the env fails in the same way, and says so
        return None


def _parameters(maker: Any) -> dict[str, inspect.Parameter]:
    """The parameters by name. A class that takes `**kwargs` also has those of its bases."""
    makers = [vars(kind).get("__init__") for kind in maker.__mro__] if isinstance(maker, type) else [maker]
    found: dict[str, inspect.Parameter] = {}
    for function in filter(None, makers):
        try:
            parameters = inspect.signature(function).parameters
        except (TypeError, ValueError):  # written in C
            break
        found = {**parameters, **found}
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            break
    return found
