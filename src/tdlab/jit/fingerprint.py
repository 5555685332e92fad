"""A summary of all the code and data that some functions can read, which changes when any of it does."""

import argparse
import collections
import enum
import functools
import hashlib
import types
from collections.abc import Hashable, MappingView
from typing import Any

import numpy as np

from tdlab.jit.rewrite.ownership import Ownership, attributes_of, unwrapped
from tdlab.jit.user_functions import names_in, surroundings

ATOMS = {int, float, bool, str, bytes, complex, range, type(None)}
COLLECTIONS: Any = (
    *(tuple, list, set, frozenset, bytearray, np.ndarray),
    *(collections.deque, collections.UserList, MappingView),
)


class Fingerprint:
    """`summary` is equal for equal code and data. `classes` has the user's classes that were met, by name."""

    def __init__(self, roots: Any, ownership: Ownership) -> None:
        self._ownership = ownership
        self.classes: dict[str, type] = {}
        self.met: dict[int, Any] = {}
        """Holding them keeps their ids from being used again."""
        self._order: dict[int, int] = {}
        self._names: dict[str, None] = {}
        self._modules: list[Any] = []
        self._waiting: collections.deque[Any] = collections.deque()
        parts, read = [self._reference(roots)], set()  # type: ignore[var-annotated]
        while self._waiting:
            while self._waiting:
                parts.append(self._content(self._waiting.popleft()))
            for module in self._modules:  # any name in any of the code might be read from a module
                names = [name for name in self._names if name in vars(module) and (module, name) not in read]
                read.update((module, name) for name in names)
                parts.append(tuple(self._reference(vars(module)[name]) for name in names))
        self.summary: Hashable = tuple(parts)

    def _reference(self, value: Any) -> Hashable:
        if type(value) in ATOMS or isinstance(value, np.generic):
            return repr(value) if type(value) is not int else value
        if id(value) not in self.met:
            self.met[id(value)], self._order[id(value)] = value, len(self._order)
            self._waiting.append(value)
        return (self._order[id(value)],)

    def _references(self, values: Any) -> Hashable:
        return tuple(map(self._reference, values))

    def _content(self, value: Any) -> Hashable:
        value, owns = unwrapped(value), self._ownership.owns
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return (
                value.dtype,
                value.shape,
                hashlib.sha256(np.ascontiguousarray(value).view(np.uint8).data).digest(),
            )
        if isinstance(value, types.FunctionType) and owns(value):
            self._names.update(dict.fromkeys(names_in(value.__code__)))
            return value.__code__, self._references(
                [*surroundings(value).values(), value.__defaults__, value.__kwdefaults__, vars(value)]
            )
        if isinstance(value, types.ModuleType) and owns(value):
            self._modules.append(value)
        elif isinstance(value, type) and owns(value):
            self.classes[value.__name__] = value
            members = [member for name, member in vars(value).items() if name[:2] != "__" or callable(member)]
            return id(value), self._references([*members, *value.__bases__])
        elif (parts := self._parts(value)) is not None:
            cls: Any = type(value)
            return cls, id(value) if isinstance(value, enum.Enum) else None, self._references(parts)
        return id(value)

    def _parts(self, value: Any) -> list[Any] | None:
        """What a container or an object holds, or None if it is a library's own."""
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, types.BuiltinMethodType) and isinstance(
            value.__self__, dict | list | np.ndarray
        ):
            return [value.__name__, value.__self__]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, property | staticmethod | classmethod | functools.cached_property):
            return [getattr(value, name, None) for name in ("fget", "fset", "__func__", "func")]
        is_own = self._ownership.owns(type(value)) or isinstance(
            value, types.SimpleNamespace | argparse.Namespace
        )
        parts = [type(value), *(x for pair in attributes_of(value).items() for x in pair)] if is_own else None
        if isinstance(value, dict | types.MappingProxyType | collections.ChainMap | collections.UserDict):
            return [*(parts or ()), *value.keys(), *value.values()]
        if isinstance(value, COLLECTIONS):
            return [*(parts or ()), *(value.flat if isinstance(value, np.ndarray) else value)]
        return parts
