"""Calls of anything but plain Python functions: made at once if that is safe, or else written out."""

import collections
import enum
import inspect
import operator
import types
from typing import Any

import numpy as np

from tdlab.jit.rewrite import arithmetic, arrays, containers, objects
from tdlab.jit.rewrite.folding import IN_PLACE, OPERATORS, SPECIAL_METHODS, at_once, evaluated
from tdlab.jit.rewrite.library import classes, iteration, numeric
from tdlab.jit.rewrite.machine import HANDLERS, REPLACEMENTS, Machine, name_of
from tdlab.jit.rewrite.ownership import package_of
from tdlab.jit.rewrite.values import (
    Box,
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


def dispatch(machine: Machine, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if (
        machine.reads(cls := class_of(function))
        and inspect.isfunction(cls.__call__)
        and not is_a(function, type)
    ):
        return machine.call(cls.__call__, function, *arguments, **keywords)
    if not is_constant(function) or not callable(function):
        raise Raises(TypeError(f"a {cls.__name__} cannot be called"))
    for way in (_by_special_method, _in_place, at_once, _by_handler, _by_replacement, _by_class, _by_numpy):
        if (result := way(machine, function, arguments, keywords)) is not NotImplemented:
            return result
    split_choices(arguments)
    if function in OPERATORS or function in (len, int, float, round) or package_of(function) == "math":
        evaluated(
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
    name = getattr(function, "__name__", "")
    if not any(vars(owner).get(name) is function for owner in (np, np.linalg, np.ndarray)):
        return NotImplemented
    split_choices([*arguments, *keywords.values()])
    if any(isinstance(argument, Growing) for argument in arguments):
        return machine.call(numeric.with_arrays, function, *arguments, **keywords)
    return arrays.call_numpy(machine, function, *arguments, **keywords)
