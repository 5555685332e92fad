"""A copy of the objects that a simulator's functions use, so that what one run writes no other can see."""

import collections
import copy
import enum
import functools
import types
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from tdlab.jit.fingerprint import Fingerprint
from tdlab.jit.rewrite.ownership import Ownership, attributes_of
from tdlab.jit.user_functions import surroundings

CONTAINERS = (list, dict, set, collections.deque, np.ndarray)


class _Globals(dict[str, Any]):
    """Copies of some globals, in front of the module's own."""

    def __init__(self, module: dict[str, Any]) -> None:
        super().__init__(__builtins__=module.get("__builtins__"), __name__=module.get("__name__"))
        self.module = module

    def __missing__(self, name: str) -> Any:
        return self.module[name]


class PrivateCopy:
    """`functions` work on copies of the user's objects. Other globals are shared."""

    def __init__(self, functions: dict[str, Callable[..., Any]], ownership: Ownership) -> None:
        self._ownership = ownership
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._objects: list[tuple[Any, dict[str, Hashable]]] = []
        """Each copy, with a summary of each attribute as it was copied."""
        self._followers: list[Callable[[], None]] = []
        """Each brings one copy up to date."""
        self.functions = {name: self._copy(function) for name, function in functions.items()}

    def _is_object(self, value: Any) -> bool:
        cls: Any = type(value)
        is_own = (
            self._ownership.owns(cls) and cls.__new__ is object.__new__ and not isinstance(value, enum.Enum)
        )
        return (
            is_own and bool(attributes_of(value) or callable(value) or hasattr(value, "__dict__"))
        ) or cls is types.SimpleNamespace

    def _copy(self, value: Any) -> Any:
        if id(value) in self._copies:
            return self._copies[id(value)][1]
        if self._is_object(value):
            return self._copy_object(value)
        if isinstance(value, types.FunctionType) and self._ownership.owns(value):
            return self._copy_function(value)
        if isinstance(value, types.MethodType) and self._ownership.owns(value.__func__):
            return types.MethodType(value.__func__, self._copy(value.__self__))
        if isinstance(value, functools.partial):
            return self._copy_partial(value)
        if type(value) is tuple:
            return tuple(map(self._copy, value))
        if not isinstance(value, CONTAINERS):
            return value
        self._copies[id(value)] = value, (made := copy.copy(value))
        if isinstance(made, list | dict):
            for key in list(made) if isinstance(made, dict) else range(len(made)):
                made[key] = self._copy(made[key])
        return made

    def _copy_object(self, original: Any) -> Any:
        cls: Any = type(original)
        self._copies[id(original)] = original, (made := cls.__new__(cls))
        self._objects.append((made, summaries := {}))  # type: ignore[var-annotated]
        self._keep_up(lambda: attributes_of(original), functools.partial(object.__setattr__, made), summaries)
        return made

    def _copy_partial(self, original: Any) -> Any:
        made: Any = functools.partial(self._copy(original.func))
        self._copies[id(original)] = original, made
        arguments = list(original.args)

        def write(key: Any, value: Any) -> None:
            (made.keywords if isinstance(key, str) else arguments)[key] = value
            made.__setstate__((made.func, tuple(arguments), made.keywords, None))

        self._keep_up(lambda: dict(enumerate(original.args)) | original.keywords, write, {})
        return made

    def _reaches_object(self, value: Any, seen: set[int]) -> bool:
        if isinstance(value, types.FunctionType) and self._ownership.owns(value) and id(value) not in seen:
            seen.add(id(value))
            read = (*surroundings(value).values(), *(value.__defaults__ or ()))
            return any(self._reaches_object(item, seen) for item in read)
        owner = value.__self__ if isinstance(value, types.MethodType) else value
        parameters = getattr(type(owner), "__dataclass_params__", None)
        return self._is_object(owner) and not (parameters and parameters.frozen)

    def _copy_function(self, function: Any) -> Any:
        """With copies of the objects among its globals, enclosing variables and defaults."""
        if not self._reaches_object(function, set()):
            return function
        read = {name for name, value in surroundings(function).items() if self._reaches_object(value, set())}
        names, scope = function.__code__.co_freevars, _Globals(function.__globals__)
        cells = {
            n: types.CellType() if n in read else cell
            for n, cell in zip(names, function.__closure__ or (), strict=True)
        }
        made = types.FunctionType(function.__code__, scope, function.__name__, None, tuple(cells.values()))
        self._copies[id(function)] = function, made
        made.__kwdefaults__ = function.__kwdefaults__

        def write(name: str, value: Any) -> None:
            if name in cells:
                cells[name].cell_contents = value
            else:
                scope[name] = value

        self._keep_up(lambda: {n: v for n, v in surroundings(function).items() if n in read}, write, {})
        self._keep_up(lambda: {"__defaults__": function.__defaults__}, functools.partial(setattr, made), {})
        return made

    def _summary(self, value: Any) -> object:
        """An object counts by its class, since its attributes are followed one by one."""
        is_followed = self._is_object(value) or callable(value)
        return type(value) if is_followed else Fingerprint(value, self._ownership).summary

    def _keep_up(
        self, read: Callable[[], dict[Any, Any]], write: Callable[[Any, Any], None], summaries: dict[Any, Any]
    ) -> None:
        """Write a copy of each value that `read` gives, now and whenever `follow` finds it changed."""

        def follow() -> None:
            for name, value in read().items():
                is_followed = self._is_object(value) or callable(value)
                summary = self._summary(value), id(value) if is_followed else None
                if summaries.get(name) != summary:
                    summaries[name] = summary
                    write(name, self._copy(value))

        self._followers.append(follow)
        follow()

    def follow(self) -> None:
        """Take over whatever the user has changed in the originals, or put in their place."""
        self._copies = {
            key: pair for key, pair in self._copies.items() if not isinstance(pair[0], CONTAINERS)
        }
        for follow in list(self._followers):
            follow()

    def written(self) -> list[dict[str, Any]]:
        """For each object, the attributes that the functions have changed."""
        return [
            {
                name: value
                for name, value in attributes_of(made).items()
                if name not in summaries or self._summary(value) != summaries[name][0]  # type: ignore[index]
            }
            for made, summaries in self._objects
        ]

    def write(self, written: list[dict[str, Any]]) -> None:
        for (made, _), attributes in zip(self._objects, written, strict=False):
            for name, value in attributes.items():
                object.__setattr__(made, name, value)
