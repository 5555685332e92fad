"""Telling the user's functions and classes, which the pass reads, from those of libraries."""

import dataclasses
import functools
import sys
import types
from collections.abc import Iterable
from typing import Any

from tdlab.base.user_code import is_users_file

HEAP_TYPE = 1 << 9
"""The flag of a class that was not compiled into Python itself."""


def unwrapped(function: Any) -> Any:
    """The plain function inside one that Numba has compiled, or that `functools` caches."""
    if type(function).__module__.startswith("numba.") and hasattr(function, "py_func"):
        return function.py_func
    return function.__wrapped__ if isinstance(function, functools._lru_cache_wrapper) else function


def package_of(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, types.ModuleType) else getattr(thing, "__module__", None)
    return name.partition(".")[0] if isinstance(name, str) else ""


class Ownership:
    """The user owns all that is outside libraries, and the packages that the given functions come from."""

    def __init__(self, functions: Iterable[Any] = ()) -> None:
        packages = {package_of(getattr(function, "func", function)) for function in functions}
        self.packages = packages - sys.stdlib_module_names - {"tdlab", "numpy", ""}

    def owns(self, thing: Any) -> bool:
        """Whether a function, class or module is the user's."""
        if (package := package_of(thing)) == "tdlab":
            return False
        if isinstance(thing, types.FunctionType):
            file = thing.__code__.co_filename
            return package in self.packages or (is_users_file(file) and not file.startswith("<frozen"))
        if isinstance(thing, types.ModuleType):
            file = getattr(thing, "__file__", None) or ""
            return package in self.packages or (
                is_users_file(file) if file else package not in sys.stdlib_module_names
            )
        if not isinstance(thing, type) or not thing.__flags__ & HEAP_TYPE:
            return False
        module = sys.modules.get(thing.__module__)
        is_made_by_code = package == "builtins" or (package == "types" and dataclasses.is_dataclass(thing))
        return module is None or is_made_by_code or self.owns(module)


def attributes_of(thing: Any) -> dict[str, Any]:
    """An object's own attributes, with those in slots."""
    slots = [
        name
        for cls in type(thing).__mro__
        for name, member in vars(cls).items()
        if isinstance(member, types.MemberDescriptorType) and not name.startswith("__")
    ]
    return {name: getattr(thing, name) for name in slots if hasattr(thing, name)} | getattr(
        thing, "__dict__", {}
    )
