"""A researcher's own rule or policy: finding it, checking it, and making it into a part."""

import copy
import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.user_code import python_object
from tdlab.config.custom_program import program_of
from tdlab.jit import programs
from tdlab.jit.fingerprint import Fingerprint
from tdlab.jit.rewrite.ownership import Ownership
from tdlab.jit.rewrite.values import Uncompilable
from tdlab.kernel import custom
from tdlab.kernel.custom import Explorer, Extra, Rule
from tdlab.kernel.policies import Policy

DUTIES: dict[type, tuple[str, ...]] = {Rule: ("next_value", "new_value"), Explorer: ("weight",)}
"""Each kind defines exactly one of its methods."""


def find(given: Any, kind: type) -> Any:
    """A private instance, from a class, an instance or "file.py:Name". Its globals are read now."""
    found = python_object(given) if isinstance(given, str) else given
    cls = found if isinstance(found, type) else type(found)
    if not issubclass(cls, kind):
        raise TypeError(f"{given!r} is neither a known name nor a subclass of tdlab.{kind.__name__}")
    if sum(defines(cls, method) for method in DUTIES[kind]) != 1:
        raise TypeError(
            f"{cls.__name__} must define {' or '.join(DUTIES[kind])}{', not both' if kind is Rule else ''}"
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
    if "_program" in vars(found):
        return found
    own = cls() if found is cls else copy.copy(found)
    [method] = [method for method in DUTIES[kind] if defines(cls, method)]
    vars(own)["_program"] = _compilable(cls, kind, method)
    return own


def _compilable(cls: type, kind: type, method: str) -> Any:
    """The programs of the methods, by name or, if the pass cannot read them, a class for Numba alone."""
    names = [method, "note"] if kind is Explorer and defines(cls, "note") else [method]
    try:
        found = {
            name: program_of(cls, name, tuple(inspect.signature(getattr(kind, name)).parameters))
            for name in names
        }
    except Uncompilable as error:
        return _unchecked(cls, method, str(error), Fingerprint(cls, Ownership([cls])).summary)
    program = found[method]
    if not any(statement.code.startswith("return") for block in program.blocks for statement in block):
        failure, message = program.failures[-1]
        raise Uncompilable(f"{cls.__name__}.{method} never returns a number: {failure.__name__}: {message}")
    return found


@functools.cache
def _unchecked(cls: type, method: str, refusal: str, fingerprint: Hashable) -> type:
    """It is made anew when a global that it reads has changed."""
    from tdlab.jit import unchecked  # it adds to what Numba compiles, so only where it is needed

    return unchecked.subclass(cls, method, refusal)


def defines(cls: type, method: str) -> bool:
    return getattr(cls, method) is not getattr(Rule if issubclass(cls, Rule) else Policy, method)


def settings_of(own: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Its numeric settings, with the given values in place of the defaults."""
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
    cls = own._program if isinstance(own._program, type) else _part_class(own)
    return cls(**values)


def _part_class(own: Any) -> Any:
    """A class with the rule's fields and its rewritten methods.

    It is named by a hash of those, in the kernel, so that the loop around it is cached like any other.
    """
    methods = {method: programs.function_for(program) for method, program in own._program.items()}
    names = [field.name for field in dataclasses.fields(own)]
    identity = [(method, function.__name__) for method, function in methods.items()], names
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    name = f"{type(own).__name__}_{digest}"
    members = {
        **methods,
        "__annotations__": dict.fromkeys(names, Any),
        "__module__": custom.__name__,
        "__qualname__": name,
    }
    if name not in vars(custom):
        vars(custom).setdefault(
            name, type(type(own).__name__, (Rule if isinstance(own, Rule) else Explorer,), members)
        )
    return vars(custom)[name]
