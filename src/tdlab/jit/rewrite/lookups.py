"""Looking things up by a number that is known only when the code runs, without a branch where possible."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.jit.rewrite.forms import family, join, substituted
from tdlab.jit.rewrite.paths import Writer
from tdlab.jit.rewrite.values import (
    Choice,
    Number,
    Unsupported,
    as_number,
    class_of,
    is_constant,
    is_immutable,
    items_of,
    literal,
    tuple_of,
)

LONGEST_RECORD = 8
"""Longer tuples are rows of a table, and are not taken apart."""
DENSEST = 1 << 16


def from_table(writer: Writer, index: str, numbers: Sequence[Any], storage: str = "int64") -> str:
    """Code for `numbers[index]`."""
    table = np.array(numbers, storage)
    if table.tobytes() == table[:1].tobytes() * len(table):
        return literal(table[0].item())
    if storage == "int64" and table.tolist() == list(range(first := int(table[0]), first + len(table))):
        return writer.let(f"{index} + {literal(first)}")
    return writer.let(f"{writer.program.table(table)}[np.uint64({index})]")


def gather(writer: Writer, index: str, constants: Sequence[Any]) -> Any:
    """The constant at an index, which is in range."""
    first, classes = constants[0], set(map(type, constants))
    if all(constant is first for constant in constants):
        return first
    if (
        len(classes) == 1
        and (number := as_number(first))
        and (type(first) is not int or all(map(as_number, constants)))
    ):
        return Number(from_table(writer, index, constants, number.storage), number.kind, number.numpy)
    families = list(map(_lookup_family, constants))
    if len(set(families)) == 1:
        if isinstance(first, tuple) and len(first) <= LONGEST_RECORD:
            return tuple_of(
                [gather(writer, index, column) for column in zip(*constants, strict=True)], type(first)
            )
        return first
    examples = dict(zip(families, constants, strict=True))
    places = {key: place for place, key in enumerate(examples)}
    options = [
        gather(
            writer,
            index,
            [constant if its == key else example for constant, its in zip(constants, families, strict=True)],
        )
        if isinstance(key, tuple) and key[0] == "parts"
        else example
        for key, example in examples.items()
    ]
    return Choice(from_table(writer, index, [places[key] for key in families]), tuple(options))


def _lookup_family(constant: Any) -> Any:
    if as_number(constant):
        return "parts", type(constant)
    if isinstance(constant, tuple):
        return ("parts", type(constant), len(constant)) if len(constant) <= LONGEST_RECORD else id(constant)
    return family(constant)


def pick(writer: Writer, index: str, values: Sequence[Any]) -> Any:
    """The value at an index, which is in range. NotImplemented if the code could then change that value."""
    if is_constant(*values):
        return gather(writer, index, values)
    if not all(map(is_immutable, values)):
        return NotImplemented
    form = join(writer.program, list(values), stored=True)
    codes = form.moves(values[-1], writer.select)
    for place, value in enumerate(values[:-1]):
        is_it = writer.let(f"{index} == {place}")
        for name, code in form.moves(value, writer.select).items():
            codes[name] = code if code == codes[name] else writer.select(is_it, code, codes[name])
    return substituted(form.value, codes)


def position(writer: Writer, keys: Sequence[Any], key: Any) -> str:
    """Code for the index of the first of some constants that equals `key`, or −1."""
    if is_constant(key):
        return literal(next((place for place, other in enumerate(keys) if _equal(other, key)), -1))
    if isinstance(key, Choice):
        places = [position(writer, keys, option) for option in key.options]
        if is_constant(*key.options):
            return from_table(writer, key.tag, [int(place.strip("()")) for place in places])
        return str(pick(writer, key.tag, [Number(place, "int64") for place in places]).code)
    if isinstance(key, Number):
        numbers = [
            (other, place)
            for place, other in enumerate(keys)
            if isinstance(other, int | float | np.number | np.bool_)
        ]
        return _position_of_number(writer, dict(reversed(numbers)), key)
    if (parts := items_of(key)) is None or class_of(key) is list:
        raise Unsupported(
            f"a {class_of(key).__name__} cannot be looked up; use a tuple of its numbers as the key"
        )
    candidates = {
        place: other
        for place, other in enumerate(keys)
        if isinstance(other, tuple) and len(other) == len(parts)
    }
    code, codes = "0", dict.fromkeys(candidates, 0)
    for column, part in enumerate(
        parts
    ):  # a tuple is numbered as a number is by its digits; digit 0 is no match
        digits = {
            value: digit
            for digit, value in enumerate(dict.fromkeys(k[column] for k in candidates.values()), 1)
        }
        code = writer.let(f"{code} * {len(digits) + 1} + {position(writer, list(digits), part)} + 1")
        codes = {
            place: codes[place] * (len(digits) + 1) + digits[candidates[place][column]] for place in codes
        }
        if max(codes.values(), default=0) > 2**52:
            raise Unsupported("these keys have too many parts to be looked up; use an array")
    return _position_of_number(
        writer, {number: place for place, number in reversed(codes.items())}, Number(code, "int64")
    )


def _equal(one: Any, other: Any) -> bool:
    return one is other or (one == other) is True or (one == other) is np.True_


def _position_of_number(writer: Writer, places: dict[Any, int], key: Number) -> str:
    keys = sorted(number for number in places if number == number)
    if not keys:
        return literal(-1)
    if key.storage != "float64" and all(abs(number) < 2**62 and number == int(number) for number in keys):
        low, span = int(keys[0]), int(keys[-1] - keys[0]) + 1
        if span <= max(DENSEST, 4 * len(keys)):
            inside = writer.let(f"({key.code} >= {literal(low)}) & ({key.code} < {literal(low + span)})")
            index = writer.select(inside, f"{key.code} - {literal(low)}", "0")
            return writer.select(
                inside, from_table(writer, index, [places.get(low + i, -1) for i in range(span)]), "-1"
            )
        table = np.array(keys, np.int64)
    elif all(float(number) == number for number in keys) and key.kind != "float32":
        table = np.array(keys, float)
        if key.storage == "int64":
            writer.require(f"is_exact({key.code})")
    else:
        raise Unsupported("these numbers cannot be looked up exactly; use whole numbers as keys")
    name = writer.program.table(table)
    index = writer.let(f"min(np.searchsorted({name}, np.{table.dtype.name}({key.code})), {len(keys) - 1})")
    return writer.select(
        f"{name}[{index}] == {key.code}", from_table(writer, index, [places[k] for k in keys]), "-1"
    )
