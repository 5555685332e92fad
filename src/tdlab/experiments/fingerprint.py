"""Digests of the user's code and of all the data that it reads, which another process can compare.

Comments, line numbers, file names and addresses are no part of them.
"""

import argparse
import collections
import datetime
import dis
import enum
import functools
import hashlib
import inspect
import os
import sys
import types
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

from tdlab.agents.agent import Agent
from tdlab.envs.model import Model
from tdlab.envs.simulator import Simulator
from tdlab.kernel import foreign

Traits = dict[str, str]
"""From a place, such as "step → PRICE", to a digest of the code or data there."""

PLAIN = (int, float, complex, str, bytes, range, type(None))
NAMESPACES = (types.SimpleNamespace, argparse.Namespace)


def digest(value: Any) -> str:
    return _hashed(_Walk().text(value))


def traits_of(roots: Mapping[str, Any]) -> Traits:
    return _Walk().traits(roots)


def is_users_module(name: str) -> bool:
    module = sys.modules.get(name)
    if module is None or name == "__main__":
        return True
    return foreign.is_users(module) and "-packages" not in str(module.__file__)


def _hashed(text: str | bytes) -> str:
    data = text if isinstance(text, bytes) else text.encode(errors="backslashreplace")
    return hashlib.sha256(data).hexdigest()[:16]


class _Walk:
    """Follows the user's code to all that it reads, and stops at libraries."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, int], Any] = {}
        self._attributes: set[str] = set()

    def traits(self, roots: Mapping[str, Any], prefix: str = "") -> Traits:
        found: Traits = {}
        for name, value in roots.items():
            own, members = self._split(value)
            found |= {prefix + name: _hashed(own), **self.traits(members, f"{prefix}{name} → ")}
            self._leave(value, own)
        return found

    def text(self, value: Any) -> str:
        own, members = self._split(value)
        text = own + repr(self.traits(members)) if members else own
        self._leave(value, own)
        return text

    def _leave(self, value: Any, own: str) -> None:
        """Equal mappings count alike, shared or not."""
        if isinstance(value, Mapping) and own != "again":
            self._seen.pop((id(value), 0), None)

    def _split(self, value: Any) -> tuple[str, Mapping[str, Any]]:
        """The value's own text, and its members by name."""
        value = getattr(value, "py_func", value) if callable(value) else value
        if isinstance(value, np.generic):
            return repr(value.item()), {}
        if isinstance(value, (*PLAIN, enum.Enum, os.PathLike)):
            return repr(value), {}
        key = id(value), len(self._attributes) * inspect.ismodule(value)  # more of it may be read by now
        if key in self._seen:
            return "again", {}
        self._seen[key] = value
        if inspect.isfunction(value) or inspect.isclass(value):
            return self._split_code(value)
        if isinstance(value, Mapping):
            return self._split_mapping(value)
        if (text := self._data(value)) is None:
            return self._split_object(value)
        del self._seen[key]  # equal data counts alike, shared or not
        return text, {}

    def _split_mapping(self, value: Mapping[Any, Any]) -> tuple[str, Mapping[str, Any]]:
        """Each named item is a trait. The rest are one, as a trial may miss part of a tally by state."""
        members = {repr(key): item for key, item in value.items() if isinstance(key, str)}
        rest = [key if isinstance(key, str) else (key, item) for key, item in value.items()]
        if is_users_module(type(value).__module__):
            members["its class"] = type(value)
        return self.text(rest), members

    def _data(self, value: Any) -> str | None:
        if isinstance(value, Set):
            return repr(sorted(map(self.text, value)))
        if isinstance(value, list | tuple):
            return repr([self.text(item) for item in value])
        if isinstance(value, types.CodeType):
            return self.text([value.co_code, value.co_consts, value.co_names])
        if isinstance(value, Model):
            return self.text([value.first, value.probability, value.outcomes, value.start, value.legal])
        if isinstance(value, Agent):
            return self.text(value.batch.q)
        if not hasattr(type(value), "__array__"):
            return self._reduced(value) if _is_library_value(value) else None
        if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.Series | pandas.DataFrame):
            return self.text([np.asarray(value), *value.axes])
        array = np.asarray(value)
        if array.dtype.names:  # the padding between a record's fields holds anything
            return self.text([array[name] for name in array.dtype.names])
        content = self.text(array.tolist()) if array.dtype.hasobject else array.tobytes()
        return f"{array.dtype}{array.shape}{_hashed(content)}"

    def _reduced(self, value: Any) -> str | None:
        """What pickle would store of it."""
        try:
            parts = value.__reduce_ex__(4)
        except Exception:  # a lock or a connection, say, which may refuse in any way
            return None
        return self.text([list(part) if isinstance(part, Iterator) else part for part in parts])

    def _split_code(self, value: Any) -> tuple[str, Mapping[str, Any]]:
        if inspect.isclass(value):
            own = [cls for cls in reversed(value.__mro__) if is_users_module(cls.__module__)]
            members = {
                name: member
                for cls in own
                for name, member in vars(cls).items()
                if _is_behaviour(name, member)
            }
            return value.__name__ + repr(sorted(members)), members
        code = value.__code__
        if not foreign.is_users(value):
            is_ours = str(value.__module__).startswith("tdlab.")  # which may hold one of the user's
            return value.__qualname__, inspect.getclosurevars(value).nonlocals if is_ours else {}
        self._attributes |= {*foreign.names_in(code)}
        read = {*_globals_in(code), *code.co_freevars}
        members = {name: item for name, item in foreign.surroundings(value).items() if name in read}
        constants = [None if constant is value.__doc__ else constant for constant in code.co_consts]
        text = self.text([code.co_code, constants, code.co_names, value.__defaults__, value.__kwdefaults__])
        return text, members

    def _split_object(self, value: Any) -> tuple[str, Mapping[str, Any]]:
        kind, held = type(value), getattr(value, "__dict__", {})
        if inspect.ismodule(value):
            names = sorted(self._attributes & held.keys()) if foreign.is_users(value) else []
            return value.__name__, {name: held[name] for name in names}
        for wrapper, names in _WRAPPERS:
            if isinstance(value, wrapper):
                return kind.__name__, {name: getattr(value, name) for name in names}
        if is_users_module(kind.__module__):
            slots = {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ())}
            return kind.__name__, {"its class": kind, **held, **slots}
        if hasattr(value, "__wrapped__"):
            return kind.__name__, {"its function": value.__wrapped__}
        if isinstance(value, NAMESPACES):
            return kind.__name__, held
        public = {name: item for name, item in held.items() if name[0] != "_" and _is_data(item)}
        own_name = getattr(value, "__name__", "") if callable(value) else ""
        return kind.__name__ + own_name, public


_WRAPPERS: list[tuple[Any, list[str]]] = [
    (functools.partial, ["func", "args", "keywords"]),
    (types.MethodType, ["__func__", "__self__"]),
    (property, ["fget"]),
    (functools.cached_property, ["func"]),
    (Simulator, ["functions", "actions"]),
]


def _is_behaviour(name: str, member: Any) -> bool:
    """Whether a member of a class is the user's work, and not Python's bookkeeping."""
    if not name.startswith(("__", "_abc")) or name in ("__init__", "__call__"):
        return True
    return callable(member) and not name.startswith("__annotate") and foreign.is_users(inspect.unwrap(member))


def _is_library_value(value: Any) -> bool:
    """Such as a `Decimal`. Not a generator of random numbers, or an object with room for caches."""
    module = str(type(value).__module__)
    if callable(value) or isinstance(value, Iterator) or module.startswith("numpy.random"):
        return False
    is_known = isinstance(value, datetime.date | datetime.timedelta | collections.deque)
    return (is_known or not hasattr(value, "__dict__")) and not is_users_module(module)


def _is_data(value: Any) -> bool:
    """The other attributes of a library's object lead to its machinery, which differs between processes."""
    is_simple = isinstance(value, (*PLAIN, *NAMESPACES, tuple, list, dict))
    return is_simple or hasattr(type(value), "__array__") or _is_library_value(value)


def _globals_in(code: types.CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _globals_in(constant)
