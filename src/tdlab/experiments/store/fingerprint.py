"""Hashes of the user's code and constants, so that a folder can tell when they have changed.

Comments, line numbers and file names do not count. What a hash cannot see, such as an environment variable
or a data file, is left to `redo`.
"""

import dis
import enum
import functools
import hashlib
import inspect
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tdlab.envs.games.task import GameTask
from tdlab.envs.task import Task
from tdlab.experiments.execution.pickling import is_users_module
from tdlab.jit import user_functions
from tdlab.mdp.model import Model

Fingerprint = dict[str, str | None]
"""From a place, such as "step() → PRICE", to its hash, or to None for a variable that runs write to."""


class _NotPlainData(TypeError):
    pass


def digest(value: Any) -> str:
    """A hash of plain data that is the same in every process. A folder's files and arms are named by it."""
    return _hashed(_text(value))


def of_task(task: Task) -> Fingerprint:
    return _of_env(task, task.gamma, task.max_steps)


def of_game(game: GameTask) -> Fingerprint:
    return _of_env(game, game.players[0].gamma, game.source.max_steps)


def _of_env(env: Task | GameTask, gamma: float, max_steps: int | None) -> Fingerprint:
    facts, code = env.definition(_attributes)
    facts = {"gamma": gamma, "time limit": max_steps} | facts
    return of_code({f"its {name}": fact for name, fact in facts.items()} | code)


def of_code(roots: Mapping[str, Any]) -> Fingerprint:
    """Hash these values, and the helpers and constants that any user functions among them refer to."""
    found: Fingerprint = {}
    waiting = list(roots.items())
    seen: dict[int, Any] = {}
    for place, value in waiting:
        value = _unwrapped(value)
        if not (inspect.isfunction(value) or inspect.isclass(value)):
            try:
                found[place] = digest(value)
            except (_NotPlainData, RecursionError):
                waiting += _inside(value, place).items()
        elif id(value) not in seen:
            seen[id(value)] = value
            code, members = _split_class(value) if inspect.isclass(value) else _split_function(value)
            if code:
                found[f"{place}()"] = digest(code)
            waiting += [(f"{place}() → {name}", member) for name, member in members.items()]
    return found


def is_variable(place: str) -> bool:
    """Whether this place holds a variable, which a run could change, and not code or a model."""
    return not (place.endswith("()") or place.startswith("its "))


def without_written(before: Fingerprint, after: Fingerprint) -> Fingerprint:
    """Drop the hashes of variables that changed during the runs, such as an env's counter or cache."""
    return {
        place: None if is_variable(place) and after.get(place) != hashed else hashed
        for place, hashed in before.items()
    }


def changed(old: Fingerprint, new: Fingerprint) -> list[str]:
    """The places whose hash differs. An added or removed place shows in its parent's hash."""
    return [place for place, hashed in new.items() if hashed and old.get(place) not in (None, hashed)]


def _inside(value: Any, place: str) -> dict[str, Any]:
    """The parts of an object to hash: its class and, unless it is itself an attribute, its attributes."""
    if isinstance(value, functools.partial):
        arguments = [*enumerate(value.args), *value.keywords.items()]
        return {place: value.func} | {f"{place}: {key}": item for key, item in arguments}
    owner = value.__self__ if inspect.ismethod(value) else value
    if ": " in place or not is_users_module(type(owner).__module__):
        return {place: type(owner)}
    return _attributes(owner, place)


def _attributes(instance: Any, name: str) -> dict[str, Any]:
    held = getattr(instance, "__dict__", {})
    return {name: type(instance)} | {f"{name}: {key}": value for key, value in held.items() if key != "env"}


def _unwrapped(value: Any) -> Any:
    """The function under a decorator such as `njit`, `cache`, `staticmethod` or `property`."""
    if isinstance(value, property):
        return value.fget
    if isinstance(value, classmethod):
        return value.__func__
    if callable(value) and not (
        inspect.isclass(value) or inspect.ismethod(value) or user_functions.is_users(value)
    ):
        value = inspect.unwrap(value)
    return getattr(value, "py_func", value) if callable(value) else value


def _split_class(cls: type) -> tuple[Any, dict[str, Any]]:
    """The names and the values of the members that the user wrote."""
    members = {
        name: member
        for base in reversed(cls.__mro__)
        if is_users_module(base.__module__)
        for name, member in vars(base).items()
        if not name.startswith(("__", "_abc")) or user_functions.is_users(member)
    }
    return sorted(members), members


def _split_function(function: Any) -> tuple[Any, dict[str, Any]]:
    """Its bytecode, and the globals, enclosing variables and defaults that it reads."""
    if not user_functions.is_users(function):
        is_ours = str(function.__module__).startswith("tdlab.")  # which may wrap one of the user's
        return None, dict(inspect.getclosurevars(function).nonlocals) if is_ours else {}
    code = function.__code__
    read = {*_globals_in(code), *code.co_freevars}
    members = {name: value for name, value in user_functions.surroundings(function).items() if name in read}
    for name, value in list(members.items()):
        if inspect.ismodule(value) and user_functions.is_users(value):
            members |= {
                f"{name}.{key}": vars(value)[key]
                for key in user_functions.names_in(code)
                if key in vars(value)
            }
    defaults = {**dict(enumerate(function.__defaults__ or (), 1)), **(function.__kwdefaults__ or {})}
    members |= {f"default {name}": value for name, value in defaults.items()}
    constants = [None if constant is function.__doc__ else constant for constant in code.co_consts]
    return [code.co_code, constants, code.co_names], members


def _globals_in(code: types.CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _globals_in(constant)


def _text(value: Any) -> str:
    if isinstance(value, np.generic):
        return repr(value.item())
    if isinstance(value, int | float | complex | str | bytes | range | enum.Enum | types.EllipsisType | None):
        return repr(value)
    if isinstance(value, list | tuple):
        return repr([_text(item) for item in value])
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_text, value)))
    if isinstance(value, dict):
        return _text(list(value.items()))
    if isinstance(value, types.CodeType):
        return _text([value.co_code, value.co_consts, value.co_names])
    if isinstance(value, Model):
        return _text([value.first, value.probability, value.outcomes, value.start, value.legal])
    if hasattr(type(value), "to_numpy") and hasattr(value, "axes"):  # a Series or a DataFrame
        return _text([value.to_numpy(), *map(list, value.axes)])
    if not isinstance(value, np.ndarray):
        raise _NotPlainData(type(value).__name__)
    if value.dtype.names:  # the padding between a record's fields holds anything
        return _text([value[name] for name in value.dtype.names])
    content = _text(value.tolist()) if value.dtype.hasobject else value.tobytes()
    return f"{value.dtype}{value.shape}{_hashed(content)}"


def _hashed(text: str | bytes) -> str:
    data = text if isinstance(text, bytes) else text.encode(errors="backslashreplace")
    return hashlib.sha256(data).hexdigest()[:16]
