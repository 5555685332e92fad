"""Calls of anything but plain Python functions: made at once if that is safe, or else written out."""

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
from tdlab.jit.rewrite.library import classes, iteration, numeric
from tdlab.jit.rewrite.machine import HANDLERS, REPLACEMENTS, Machine, name_of
from tdlab.jit.rewrite.ownership import package_of
from tdlab.jit.rewrite.values import (
    Array,
    Box,
    Choice,
    Growing,
    Raises,
    Unsupported,
    class_of,
    is_a,
    is_constant,
    options_of,
    sample_of,
    split_choices,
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


def dispatch(machine: Machine, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if (
        machine.reads(cls := class_of(function))
        and inspect.isfunction(cls.__call__)
        and not is_a(function, type)
    ):
        return machine.call(cls.__call__, function, *arguments, **keywords)
    if not is_constant(function) or not callable(function):
        raise Raises(TypeError(f"a {cls.__name__} cannot be called"))
    for way in (_by_special_method, _in_place, _at_once, _by_handler, _by_replacement, _by_class, _by_numpy):
        if (result := way(machine, function, arguments, keywords)) is not NotImplemented:
            return result
    split_choices(arguments)
    if function in OPERATORS or function in (len, int, float, round) or package_of(function) == "math":
        _evaluated(
            function, [sample_of(argument) for argument in arguments], {}
        )  # which may show Python's error
        given = " and ".join(class_of(argument).__name__ for argument in arguments)
        raise Unsupported(f"{name_of(function)} of {given} cannot be compiled")
    raise Unsupported(
        f"{name_of(function)} cannot be compiled; call it beforehand, or write it with numbers and loops"
    )


def _by_special_method(machine: Machine, function: Any, arguments: tuple[Any, ...], keywords: Any) -> Any:
    """An operator that a class of the user's defines."""
    name = SPECIAL_METHODS.get(function)
    is_binary = function in arithmetic.SYMBOLS or function in arithmetic.COMPARISONS
    for owner in arguments[: 2 if is_binary else 1] if name else ():
        names = [name, *classes.RELATED.get(name, ())]
        if any(
            inspect.isfunction(m := getattr(class_of(owner), n, None)) and machine.reads(m)
            for n in names
            if n
        ):
            split_choices(arguments[: 2 if is_binary else 1])
            if is_binary:
                return machine.call(classes.binary, name, *arguments)
            if function is bool and not hasattr(class_of(owner), "__bool__"):
                return machine.call(classes.has_length, owner)
            return machine.call(getattr(class_of(owner), name), *arguments)  # type: ignore[arg-type]
    return NotImplemented


def _in_place(machine: Machine, function: Any, arguments: tuple[Any, ...], keywords: Any) -> Any:
    if function not in IN_PLACE:
        return NotImplemented
    target, other = arguments
    if any(isinstance(option, Box) or is_a(option, np.ndarray | list) for option in options_of(target)):
        split_choices([target])
    if is_a(target, np.ndarray):
        split_choices([other])
        return arrays.update_in_place(machine, function, IN_PLACE[function], target, other)
    if is_a(target, list) and function is operator.iadd:
        return machine.call(iteration.extended, target, other)
    if any(is_a(option, list | dict | set | collections.deque) for option in options_of(target)):
        raise Unsupported("this changes a container in place; assign a new one")
    return machine.call(IN_PLACE[function], target, other)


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


def _evaluated(function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return (np.zeros if function is np.empty else function)(*arguments, **keywords)
    except Exception as error:
        raise Raises(error) from None


def _at_once(machine: Machine, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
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
    if function is not operator.is_ and not all(objects.is_plain(machine, value) for value in values):
        return NotImplemented
    if choices:
        return _for_each_option(machine, function, arguments, keywords, choices[0])
    result = _evaluated(function, arguments, keywords)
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
            results[place] = _evaluated(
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


def _by_handler(machine: Machine, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if function not in HANDLERS:
        return NotImplemented
    if (
        function is operator.getitem
        and (item := containers.item_of_choice(machine, *arguments)) is not NotImplemented
    ):
        return item
    arguments = arithmetic.without_choice(machine, function, arguments)
    if function in (operator.getitem, operator.setitem):
        split_choices(arguments[: 1 if is_a(arguments[0], np.ndarray) else 2])
    elif function not in (min, max):
        split_choices(arguments[:2])
    for handler in HANDLERS[function]:
        if (result := handler(machine, function, *arguments, **keywords)) is not NotImplemented:
            return result
    return NotImplemented


def _by_replacement(
    machine: Machine, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    if function in REPLACEMENTS:
        return machine.call(REPLACEMENTS[function], *arguments, **keywords)
    if function in OPERATORS and (replacement := classes.operator_for(function, arguments)):
        return machine.call(replacement, *arguments)
    if (owner := getattr(function, "__self__", None)) is None or isinstance(owner, types.ModuleType):
        return NotImplemented
    for base in type(owner).__mro__:
        if (base, function.__name__) in REPLACEMENTS:
            return machine.call(REPLACEMENTS[base, function.__name__], owner, *arguments, **keywords)
    if isinstance(owner, np.ndarray):
        return machine.call(getattr(np.ndarray, function.__name__), owner, *arguments, **keywords)
    if function.__name__ == "_make":
        return machine.call(iteration.to_tuple, *arguments, owner)
    return NotImplemented


def _by_class(machine: Machine, cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if cls is slice:
        return Box(
            slice,
            dict(enumerate((None, *arguments, None) if len(arguments) == 1 else (*arguments, None)[:3])),
        )
    if cls is types.SimpleNamespace and not arguments:
        return Box(cls, keywords)
    if not isinstance(cls, type):
        return NotImplemented
    if issubclass(cls, tuple) and hasattr(cls, "_fields") and "_tuple_new" in cls.__new__.__globals__:
        return objects.named_tuple(cls, arguments, keywords)
    if issubclass(cls, enum.Enum) and not issubclass(cls, enum.Flag):
        return machine.call(operator.getitem, {member.value: member for member in cls}, *arguments)
    if objects.is_simple_class(machine, cls):
        return machine.call(classes.construct, cls, *arguments, **keywords)
    return NotImplemented


def _by_numpy(machine: Machine, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    is_ufunc = isinstance(function, np.ufunc) and getattr(np, function.__name__, None) is function
    if not (is_ufunc or _is_numpy(function) or getattr(function, "__objclass__", None) is np.ndarray):
        return NotImplemented
    split_choices([*arguments, *keywords.values()])
    if any(isinstance(argument, Growing) for argument in arguments):
        return machine.call(numeric.with_arrays, function, *arguments, **keywords)
    return arrays.call_numpy(machine, function, *arguments, **keywords)
