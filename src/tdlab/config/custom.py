"""A researcher's own rule or policy: finding it, checking it, and making it into a part."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.user_code import python_object
from tdlab.jit import user_functions
from tdlab.kernel.custom import Explorer, Extra, Rule
from tdlab.kernel.policies import Policy

DUTIES: dict[type, tuple[str, ...]] = {Rule: ("next_value", "new_value"), Explorer: ("weight",)}
"""Each kind defines exactly one of its methods."""


def find(given: Any, kind: type) -> Any:
    """An instance of our own, with its globals as they are now, from a class, instance or "file.py:Name"."""
    found = python_object(given) if isinstance(given, str) else given
    cls = found if isinstance(found, type) else type(found)
    if not issubclass(cls, kind):
        raise TypeError(f"{given!r} is neither a known name nor a subclass of tdlab.{kind.__name__}")
    if sum(defines(cls, method) for method in DUTIES[kind]) != 1:
        raise TypeError(
            f"{cls.__name__} must define {' or '.join(DUTIES[kind])}{', not both' * (kind is Rule)}"
        )
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        if not isinstance(field.default, int | float | Extra):
            raise TypeError(f"{cls.__name__}.{field.name} needs a default: a number, or tdlab.table()")
    for method in DUTIES[kind]:
        wanted = list(inspect.signature(getattr(kind, method)).parameters)
        try:
            inspect.signature(getattr(cls, method)).bind(*wanted)
        except TypeError:
            raise TypeError(f"{cls.__name__}.{method} must take ({', '.join(wanted)})") from None
    if "_compilable" in vars(found):
        return found
    own = cls() if found is cls else copy.copy(found)
    vars(own)["_compilable"] = _compilable(cls, user_functions.fingerprint(list(_methods(cls).values())))  # type: ignore
    return own


def defines(cls: type, method: str) -> bool:
    return getattr(cls, method) is not getattr(Rule if issubclass(cls, Rule) else Policy, method)


def settings_of(own: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Its numbers, with the given ones in their place."""
    found = {}
    for field in dataclasses.fields(own):
        if not isinstance(field.default, Extra):
            kind = str(getattr(field.type, "__name__", field.type))
            check: Any = {"bool": checks.flag, "int": functools.partial(checks.whole, low=-(2**62))}.get(
                kind, checks.number
            )
            found[field.name] = check(field.name, given.get(field.name, getattr(own, field.name)))
    return found


def as_part(own: Any, settings: Mapping[str, Any], runs: int, states: int, actions: int) -> Any:
    values = settings_of(own, settings)
    for field in dataclasses.fields(own):
        if isinstance(extra := field.default, Extra):
            values[field.name] = np.full((runs, states, *[actions] * extra.per_action), extra.initial)
    return own._compilable(**values)


def _methods(cls: type) -> dict[str, Any]:
    members = inspect.getmembers(cls, user_functions.is_users)
    return {name: method for name, method in members if not name.startswith("__")}


@functools.cache
def _compilable(cls: type, fingerprint: Hashable) -> Any:
    """The class with its helpers compiled. It is made anew when a global that it reads has changed."""
    methods = {name: user_functions.with_compiled_helpers(method) for name, method in _methods(cls).items()}
    return type(cls.__name__, (cls,), methods | {"__module__": cls.__module__})
