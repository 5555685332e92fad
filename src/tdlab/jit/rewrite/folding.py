"""Calls of constants that have no effect, which the pass makes at once."""

import builtins
import collections
import dataclasses
import enum
import inspect
import itertools
import operator
import types
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.jit.rewrite import arithmetic, arrays, containers, lookups, objects
from tdlab.jit.rewrite.library import iteration
from tdlab.jit.rewrite.machine import Machine
from tdlab.jit.rewrite.ownership import package_of
from tdlab.jit.rewrite.values import (
    Array,
    Box,
    Choice,
    Raises,
    Unsupported,
    is_constant,
    options_of,
)

IN_PLACE = {
    getattr(operator, f"i{function.__name__.rstrip('_')}"): function for function in arithmetic.SYMBOLS
}
OPERATORS = {
    *arrays.OPERATORS,
    operator.getitem,
    operator.contains,
    operator.not_,
    operator.is_,
    operator.index,
}
PURE_BUILTINS = """abs all any bin bool callable chr complex dict divmod float format frozenset hasattr int
isinstance issubclass len list max min ord pow range repr round set slice sorted str sum tuple type"""
PURE = {*OPERATORS, dataclasses.fields, *(getattr(builtins, name) for name in PURE_BUILTINS.split())}
PURE_PACKAGES = ("math", "itertools", "statistics")
READING_METHODS = {
    "get",
    "keys",
    "values",
    "items",
    "index",
    "count",
    "copy",
    "union",
    "intersection",
    "difference",
}
NUMPY_WITH_EFFECTS = {
    *arrays.CHANGING,
    "at",
    "load",
    "loadtxt",
    "fromfile",
    "genfromtxt",
    "save",
    "savetxt",
    "seterr",
}
SPECIAL_METHODS = {
    function: f"__{function.__name__.rstrip('_')}__"
    for function in (*OPERATORS, *IN_PLACE, operator.setitem, len, bool, int, float)
}
LONGEST_ITERATOR = 100_000


def _is_pure(machine: Machine, function: Any) -> bool:
    """Whether a call only reads its arguments, and always gives the same result."""
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(function, type) and issubclass(function, enum.Enum | BaseException):
        return True
    if owner is not None and not isinstance(owner, types.ModuleType):
        if isinstance(owner, np.ndarray | np.ufunc):
            return name not in NUMPY_WITH_EFFECTS
        is_container = isinstance(owner, list | dict | set | collections.deque)
        return (
            name in READING_METHODS
            if is_container
            else isinstance(owner, str | tuple | int | float | np.generic | range | frozenset)
        )
    if _is_numpy(function):
        return name == "sort" or name not in NUMPY_WITH_EFFECTS
    return function in PURE or isinstance(function, np.ufunc) or package_of(function) in PURE_PACKAGES


def _is_numpy(function: Any) -> bool:
    return package_of(function) == "numpy" and "random" not in function.__module__


def evaluated(function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return (np.zeros if function is np.empty else function)(*arguments, **keywords)
    except Exception as error:
        raise Raises(error) from None


def at_once(machine: Machine, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A pure call of constants. If one argument is a choice among constants, a table of the results."""
    choices = [value for value in arguments if isinstance(value, Choice)]
    values = [option for value in (*arguments, *keywords.values()) for option in options_of(value)]
    if not is_constant(*values) or len(choices) > 1 or any(isinstance(v, Choice) for v in keywords.values()):
        return NotImplemented
    if function is getattr and choices:
        return _for_each_option(
            machine, lambda *given: objects.read_attribute(machine, *given), arguments, {}, choices[0]
        )
    if not _is_pure(machine, function) or "out" in keywords or callable(keywords.get("key")):
        return NotImplemented
    if function is not operator.is_ and not all(objects.is_plain(machine, v) for v in (function, *values)):
        return NotImplemented
    if choices:
        return _for_each_option(machine, function, arguments, keywords, choices[0])
    result = evaluated(function, arguments, keywords)
    if _only_finds(function, arguments) or any(result is value for value in values):
        return result
    if isinstance(result, Iterator):
        if len(items := tuple(itertools.islice(result, LONGEST_ITERATOR))) == LONGEST_ITERATOR:
            raise Unsupported("this iterator is too long, or has no end; use range or while")
        return machine.call(iteration.cursor, items)
    if isinstance(result, np.ndarray) and result.ndim and not _is_view(result, function, values):
        return Array(machine.let(f"{machine.program.table(result)}.copy()"), result.dtype.name, result.shape)
    if type(result) is list:
        return containers.new_list(machine, result)
    return Box(dict, result) if type(result) is dict else result


def _is_view(result: Any, function: Any, values: list[Any]) -> bool:
    sources = [getattr(function, "__self__", None), *values]
    return any(isinstance(source, np.ndarray) and np.may_share_memory(result, source) for source in sources)


def _only_finds(function: Any, arguments: tuple[Any, ...]) -> bool:
    """Whether the result is an object that was there before, and so is not the code's to change."""
    if function is operator.getitem:
        return not (isinstance(arguments[0], list) and isinstance(arguments[1], slice))
    return function in (min, max) or getattr(function, "__name__", "") == "get"


def _for_each_option(machine: Machine, function: Any, arguments: Any, keywords: Any, choice: Choice) -> Any:
    if any(
        inspect.isfunction(getattr(type(o), SPECIAL_METHODS.get(function, ""), None))
        and machine.reads(type(o))
        for o in choice.options
    ):
        return NotImplemented
    results, errors = {}, {}
    for place, option in enumerate(choice.options):
        try:
            results[place] = evaluated(
                function, [option if value is choice else value for value in arguments], keywords
            )
        except Raises as raises:
            errors[place] = raises.error
    is_new = function.__name__ != "<lambda>" and not _only_finds(function, arguments)
    if not results or any(
        r is NotImplemented or (is_new and isinstance(r, list | dict | np.ndarray | Iterator))
        for r in results.values()
    ):
        return NotImplemented
    if any(isinstance(error, Unsupported | Raises) for error in errors.values()):
        return NotImplemented
    for place, error in errors.items():
        machine.require(f"{choice.tag} != {place}", error)  # type: ignore[arg-type]
    filler = next(iter(results.values()))
    return lookups.gather(
        machine, choice.tag, [results.get(place, filler) for place in range(len(choice.options))]
    )
