"""Making and copying objects, and finding the code for an operator from the classes of its operands."""

import copy
import dataclasses
import enum
import functools
import operator
from typing import Any

import numpy as np

from tdlab.jit.rewrite.arithmetic import COMPARISONS, SYMBOLS, operand
from tdlab.jit.rewrite.library import iteration, numeric, sequences
from tdlab.jit.rewrite.machine import Machine, Primitive, replaces
from tdlab.jit.rewrite.objects import attributes, blank
from tdlab.jit.rewrite.values import Box, Number, Raises, Unsupported, Value, class_of, is_a, split_choices

REFLECTED = {f"__{name}__": f"__r{name}__" for name in (f.__name__.rstrip("_") for f in SYMBOLS)}
REFLECTED |= {
    f"__{a}__": f"__{b}__"
    for a, b in zip(["lt", "gt", "le", "ge", "eq", "ne"], ["gt", "lt", "ge", "le", "eq", "ne"], strict=True)
}
RELATED: dict[Any, tuple[str, ...]] = {name: (other,) for name, other in REFLECTED.items()}
RELATED |= {"__ne__": ("__eq__",), "__bool__": ("__len__",)}
"""The other special methods by which a class can define an operator."""


@Primitive
def construct(machine: Machine, cls: Any, /, *arguments: Any, **keywords: Any) -> Any:
    machine.path.stack.append(made := Box(cls, {}))
    machine.call(cls.__init__, made, *arguments, **keywords)
    return machine.path.stack.pop()


def negation(value: Any) -> Any:
    return operator.not_(bool(value))


def has_length(value: Any) -> Any:
    return len(value) > 0


@Primitive
def _special(machine: Machine, owner: Any, name: str, other: Any) -> Any:
    method = getattr(class_of(owner), name, None)
    if machine.reads(method):
        return machine.call(method, owner, other)
    if is_a(owner, tuple | list | dict | np.ndarray) and is_a(other, tuple | list | dict | np.ndarray):
        raise Unsupported(f"{name} of these two classes cannot be compiled; use their numbers")
    return Unanswered


class Unanswered:
    """Stands for NotImplemented, to which the pass gives a meaning of its own."""


def binary(name: str, one: Any, other: Any) -> Any:
    if name == "__ne__" and type(one).__ne__ is object.__ne__:  # type: ignore[comparison-overlap]
        return not binary("__eq__", one, other)
    if (result := _special(one, name, other)) is not Unanswered:
        return iteration.without(result, Unanswered)
    if (result := _special(other, REFLECTED[name], one)) is not Unanswered:
        return iteration.without(result, Unanswered)
    if name not in ("__eq__", "__ne__"):
        raise TypeError(f"{name} is not defined for these operands")
    return (one is other) == (name == "__eq__")


def operator_for(function: Any, operands: tuple[Any, ...]) -> Any:
    """The library's code for an operator that no handler has taken, or None."""
    split_choices(operands)
    one, other = operands[0], operands[-1]
    are_sequences = [is_a(value, tuple | list) for value in operands]
    if function is operator.pow and operand(one) and operand(other):
        return numeric.power
    if function is operator.contains:
        return sequences.contains if not is_a(one, str) else None
    if function is operator.getitem and is_a(one, range):
        return sequences.item_of_range
    if function is operator.getitem:
        return sequences.sliced if is_a(other, slice) and is_a(one, tuple | list | str) else None
    if function is operator.add and all(are_sequences):
        return sequences.joined
    if function is operator.mul and any(are_sequences):
        return sequences.repeated
    if function is operator.or_ and is_a(one, dict):
        return sequences.merged
    return _comparison(function, one, other) if function in COMPARISONS else None


def _comparison(function: Any, one: Any, other: Any) -> Any:
    if any(is_a(one, cls) and is_a(other, cls) for cls in (tuple, list)):
        return functools.partial(sequences.compared, function)
    if function not in (operator.eq, operator.ne):
        return None
    if is_a(one, dict) and is_a(other, dict):
        return functools.partial(sequences.dicts_equal, function)
    for a, b in ((one, other), (other, one)):
        if isinstance(a, Number) and a.numpy != "False" and is_a(b, tuple | list):
            return None  # NumPy would compare each item
        if (
            isinstance(a, Value)
            and not is_a(a, iteration.Range)
            and (b is None or is_a(b, str | enum.Enum | tuple | list | dict))
        ):
            return lambda one, other: function is operator.ne
    return None


@replaces(bool)
def truth(value: Any) -> Any:
    return len(value) > 0 if isinstance(value, (tuple, list, dict)) else _is_object(value)


@Primitive
def _is_object(machine: Machine, value: Any) -> bool:
    if not isinstance(value, Box):
        raise Unsupported(f"the truth of a {class_of(value).__name__} cannot be compiled")
    return True


@replaces(dataclasses.replace)
def replace(record: Any, /, **changes: Any) -> Any:
    fields = {name: getattr(record, name) for name in _field_names(type(record))}
    return type(record)(**sequences.merged(fields, changes))


@Primitive
def _field_names(machine: Machine, cls: Any) -> Any:
    split_choices([cls])
    if not dataclasses.is_dataclass(cls):
        raise Raises(TypeError("this is not a dataclass"))
    return tuple(field.name for field in dataclasses.fields(cls) if field.init)


@replaces(dataclasses.astuple)
def astuple(record: Any) -> Any:
    values = [getattr(record, field.name) for field in dataclasses.fields(type(record))]
    return tuple(
        astuple(value) if hasattr(type(value), "__dataclass_fields__") else deep_copy(value)
        for value in values
    )


@replaces(copy.copy)
def shallow_copy(value: Any) -> Any:
    if isinstance(value, (list, dict, np.ndarray)):
        return value.copy()
    return value if isinstance(value, IMMUTABLE) else blank(type(value), attributes(value))


@replaces(copy.deepcopy)
def deep_copy(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        items = [deep_copy(item) for item in value]
        return items if isinstance(value, list) else iteration.to_tuple(items, type(value))
    if isinstance(value, dict):
        return {key: deep_copy(value[key]) for key in value}
    if isinstance(value, np.ndarray):
        return value.copy()
    return value if isinstance(value, IMMUTABLE) else blank(type(value), deep_copy(attributes(value)))


IMMUTABLE = (int, float, str, tuple, np.generic, enum.Enum, type(None))


@replaces(functools.partial)
def partial(function: Any, /, *first: Any, **named: Any) -> Any:
    return lambda *more, **others: function(*first, *more, **sequences.merged(named, others))


@replaces(print)
@Primitive
def _print(machine: Machine, *values: Any, **keywords: Any) -> None:
    """Python makes a call that prints. Where it cannot, Numba prints."""
    if machine.hands_over:
        machine.require("0 == 1")  # the path is still followed, since it may go on to change an object
        return
    codes = [
        repr(value) if isinstance(value, str) else getattr(operand(value) or value, "code", None)
        for value in values
    ]
    if keywords or None in codes:
        raise Unsupported("only strings, numbers and arrays can be printed here")
    machine.emit(f"print({', '.join(map(str, codes))})")
