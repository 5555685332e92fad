"""Reading and writing the items and slices of arrays."""

import operator
from typing import Any

import numpy as np

from tdlab.jit.rewrite.arithmetic import operand
from tdlab.jit.rewrite.arrays import (
    argument_code,
    as_array,
    changeable_code,
    item_code,
    result_of,
    sample_result,
)
from tdlab.jit.rewrite.containers import checked_index
from tdlab.jit.rewrite.functions import index_code
from tdlab.jit.rewrite.machine import Machine, handles
from tdlab.jit.rewrite.values import (
    Array,
    Box,
    Choice,
    Number,
    Unsupported,
    is_a,
    is_constant,
    items_of,
    sample_of,
)


def _subscript(machine: Machine, array: Array, key: Any) -> tuple[str, Any]:
    """Code for `array[key]`, and a constant of the same form."""
    given = (items_of(key) or []) if is_a(key, tuple) else [key]
    parts: list[Any] = [_one_index(machine, part) if isinstance(part, Choice) else part for part in given]
    samples: list[Any] = []
    codes, axis = [], 0
    for part in parts:
        if is_a(part, slice):
            bounds = (
                list(part.items.values()) if isinstance(part, Box) else [part.start, part.stop, part.step]
            )
            codes.append(
                f"slice({', '.join('None' if b is None else index_code(machine, b) for b in bounds)})"
            )
            samples.append(part if is_constant(part) else slice(None))
        elif part is None or is_a(part, np.ndarray | list | tuple):
            codes.append(argument_code(machine, part))
            sample = None if part is None else np.asarray(sample_of(part))
            samples.append(sample if sample is None or sample.dtype == bool else np.zeros_like(sample))
        elif axis < len(array.shape) and (number := operand(part)) and number.kind != "bool":
            codes.append(checked_index(machine, part, f"{array.code}.shape[{axis}]"))
            samples.append(0)
        else:
            raise Unsupported("an array's index must be whole numbers, slices or arrays, one for each axis")
        axis += part is not None
    has_arrays = any(isinstance(sample, np.ndarray) for sample in samples)
    shape = array.shape if has_arrays else [max(length, 1) for length in array.shape]
    sample = sample_result(lambda: np.broadcast_to(np.ones((), array.kind), shape)[tuple(samples)])
    return f"{array.code}[{', '.join(codes)}]", sample


def _one_index(machine: Machine, choice: Choice) -> Number:
    """A choice among whole numbers and members of an `IntEnum`, as one number."""
    numbers = [operand(option) for option in choice.options]
    for place, number in enumerate(numbers):
        if number is None or number.storage != "int64":
            machine.require(f"{choice.tag} != {place}", IndexError("an array's index must be a whole number"))
    options = tuple(number if number and number.storage == "int64" else 0 for number in numbers)
    return Number(item_code(machine, Choice(choice.tag, options), "int64"), "int64")


@handles(operator.getitem)
def _item(machine: Machine, function: Any, array: Any, key: Any) -> Any:
    if not isinstance(array := as_array(machine, array), Array):
        return NotImplemented
    code, sample = _subscript(machine, array, key)
    is_copy = any(is_a(part, np.ndarray | list) for part in [key, *(items_of(key) or ())])
    return result_of(machine, code, sample, array.shared and not is_copy)


@handles(operator.setitem)
def _set_item(machine: Machine, function: Any, array: Any, key: Any, value: Any) -> Any:
    if not isinstance(array := as_array(machine, array), Array):
        return NotImplemented
    changeable_code(array)
    item = (
        f"{value.code}.copy()" if isinstance(value, Array) else item_code(machine, value, array.kind)
    )  # it may overlap
    return machine.emit(f"{_subscript(machine, array, key)[0]} = {item}")
