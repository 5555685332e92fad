"""Tasks and settings as bytes for another process, which may have none of the user's files."""

import contextlib
import dataclasses
import functools
import io
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import NamespaceLoader
from typing import Any

import cloudpickle
import gymnasium
from gymnasium.envs.registration import load_env_creator

from tdlab.base.user_code import is_users_file
from tdlab.envs.task import Task
from tdlab.jit import user_functions

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
"""The user's code travels as bytecode, which could crash another minor version of Python."""

_CACHED_FUNCTION = type(functools.cache(len))


def is_users_module(name: str) -> bool:
    """Whether a module is the user's own code, as opposed to Python's or an installed package's."""
    module = sys.modules.get(name)
    if module is None or name == "__main__":
        return True
    return user_functions.is_users(module) and "-packages" not in str(module.__file__)


def pack(things: Iterable[Any]) -> dict[Any, bytes]:
    """Pickle each object, with the user's code if possible. Otherwise the receiver must import that code."""
    things = list(dict.fromkeys(things))
    with contextlib.suppress(Exception), _users_modules_by_value():  # pickling may raise anything
        return {thing: _payload(thing) for thing in things}
    try:
        return {thing: _payload(thing) for thing in things}
    except Exception as error:
        raise ValueError(
            f"the env or rule cannot be sent to another process: {error}. "
            "Open files and connections inside the function that makes the env"
        ) from None


@functools.lru_cache(32)
def unpack(payload: bytes) -> Any:
    stream = io.BytesIO(payload)
    if (python := pickle.load(stream)) != PYTHON:
        raise ValueError(f"a worker has Python {PYTHON}, and this is {python}; install the same")
    thing, specs = pickle.load(stream)
    for name, spec in specs.items():
        with contextlib.suppress(ImportError):  # an env that this job may never ask for
            gymnasium.registry[name] = pickle.loads(spec)
    return thing


def _payload(thing: Any) -> bytes:
    specs = dict(_registered()) if isinstance(thing, Task) and thing.is_live else {}
    return _dumps(PYTHON, (thing, specs))


def _registered() -> Iterator[tuple[str, bytes]]:
    """Gymnasium's registry, since a function that makes an env may ask for any id."""
    for name, spec in gymnasium.registry.items():
        with contextlib.suppress(Exception):
            home = spec.entry_point.partition(":")[0] if isinstance(spec.entry_point, str) else None
            if home in sys.modules and is_users_module(home):
                creator: Any = load_env_creator(str(spec.entry_point))
                spec = dataclasses.replace(spec, entry_point=creator)
            yield name, _dumps(spec)


def _dumps(*things: Any) -> bytes:
    buffer = io.BytesIO()
    for thing in things:
        _Pickler(buffer).dump(thing)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        if thing is dataclasses.MISSING:  # in a rule's fields, where a copy would count as a default
            return getattr, (dataclasses, "MISSING")
        if isinstance(thing, _CACHED_FUNCTION) and is_users_module(thing.__module__):  # else it goes by name
            return _with_cache, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _with_cache(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@contextlib.contextmanager
def _users_modules_by_value() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for name, module in sys.modules.copy().items():
            if name not in already and _can_be_copied(name, getattr(module, "__dict__", {})):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _can_be_copied(name: str, members: dict[str, Any]) -> bool:
    """Whether a module is a Python file of the user's, or a folder of theirs with no `__init__.py`."""
    if members.get("__name__") != name:
        return False
    if isinstance(members.get("__loader__"), NamespaceLoader):
        return all(is_users_file(folder) and "-packages" not in folder for folder in members["__path__"])
    return str(members.get("__file__")).endswith(".py") and is_users_module(name)
