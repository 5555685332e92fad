"""Keeping values as rows of 64-bit words: states, observations, and the items of lists that vary in length.

Each kind of row has a key, under which `Lessons` holds its form. A value that does not have that form
widens it, and the pass starts again.
"""

import dataclasses
import enum
import types
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from tdlab.jit.rewrite.forms import join, substituted
from tdlab.jit.rewrite.machine import Machine
from tdlab.jit.rewrite.ownership import Ownership, attributes_of
from tdlab.jit.rewrite.paths import Restart
from tdlab.jit.rewrite.values import (
    Array,
    Box,
    Choice,
    Growing,
    Number,
    Raises,
    Unsupported,
    is_a,
    is_immutable,
    tuple_of,
)

WIDEST = 256
"""The most numbers in a state. Each is a variable of its own, so more would take long to compile."""
TOO_WIDE = f"a state has more than {WIDEST} numbers; keep in it an index into what does not change"


def to_words(machine: Machine, key: Hashable, value: Any, by_value: bool = False) -> list[str]:
    """Code for each word. With `by_value`, equal values give equal words, and NaN fails a check."""
    known = machine.lessons.forms.get(key)
    form = join(machine.program, [known.value, value] if known else [value], stored=True, by_value=by_value)
    if known is None or form.outline() != known.outline():
        if len(form.variables) > 2 * WIDEST:
            raise Unsupported(TOO_WIDE)
        machine.lessons.forms[key] = form
        raise Restart
    words = []
    for name, code in known.moves(value, machine.select, exact=True).items():
        if known.variables[name] != "0.0":
            words.append(machine.let(f"np.int64({code})"))
            continue
        if by_value:
            code = machine.let(f"{code} + 0.0")  # −0 becomes 0
            machine.require(f"{code} == {code}")
        words.append(machine.let(f"to_bits({code})"))
    if by_value:
        for whole in _wholes_among_floats(known.value, value):
            machine.require(f"is_exact({whole})")
    return words


def _wholes_among_floats(pattern: Any, value: Any) -> list[str]:
    if isinstance(value, Choice) or isinstance(pattern, Choice):
        pairs = [
            (p, v) for p in getattr(pattern, "options", [pattern]) for v in getattr(value, "options", [value])
        ]
    elif isinstance(value, Box) and isinstance(pattern, Box):
        pairs = [(pattern.items.get(key), item) for key, item in value.items.items()]
    else:
        kinds = [number.storage for number in (pattern, value) if isinstance(number, Number)]
        return [value.code] if kinds == ["float64", "int64"] else []
    return [code for pair in pairs for code in _wholes_among_floats(*pair)]


def from_words(machine: Machine, key: Hashable, word: Callable[[int], str]) -> Any:
    """The value whose words have this code."""
    if (form := machine.lessons.forms.get(key)) is None:
        raise Raises  # nothing is ever stored
    readers = {"0": "{}", "0.0": "from_bits({})", "False": "{} != 0"}
    codes = {
        name: machine.let(readers[zero].format(word(place)))
        for place, (name, zero) in enumerate(form.variables.items())
    }
    return substituted(form.value, codes)


class Opener:
    """Turns every container in a value into a box, and an array into nested boxes of its numbers.

    With `by_value`, lists and arrays become tuples, as they do in the keys of a table.
    """

    def __init__(self, ownership: Ownership, by_value: bool, machine: Machine | None = None) -> None:
        self.ownership, self.by_value, self.machine = ownership, by_value, machine
        self.seen: set[Hashable] = set()

    def open(self, value: Any) -> Any:
        if isinstance(value, Choice):
            before, options = self.seen, []
            for option in value.options:
                self.seen = set(before)
                options.append(self.open(option))
            return Choice(value.tag, tuple(options))
        if self.by_value and isinstance(value, enum.IntEnum):
            return value.value
        if self.by_value and isinstance(value, np.str_):
            return str(value)
        if isinstance(value, Number):
            return value
        if isinstance(value, Growing):
            raise Unsupported("a state holds a list whose length varies; give it a fixed length")
        if isinstance(value, Array | np.ndarray):
            return self.open_array(value)
        if (box := value if isinstance(value, Box) else self.box_of(value)) is None:
            return value
        if len(box.items) > WIDEST:
            raise Unsupported(TOO_WIDE)
        if not is_immutable(Box(box.cls, {})):
            self.require_unshared(id(value))
        items = {key: self.open(item) for key, item in box.items.items()}
        if is_a(box, tuple) or (self.by_value and box.cls is list):
            return tuple_of(items.values(), tuple if box.cls is list else box.cls)
        if self.by_value and box.cls is dict:  # in the order in which features take them
            items = {name: items[name] for name in sorted(items, key=lambda name: (str(type(name)), name))}
        elif self.by_value:
            items = {name: items[name] for name in _compared_fields(box.cls)}
        return Box(box.cls, items)

    def require_unshared(self, identity: Hashable) -> None:
        if identity in self.seen and not self.by_value:
            raise Unsupported(
                "a state holds the same list, array or object twice; give each place its own copy"
            )
        self.seen.add(identity)

    def box_of(self, constant: Any) -> Box | None:
        cls = type(constant)
        if isinstance(constant, tuple) or cls is list:
            return Box(cls, dict(enumerate(constant)))
        if cls is dict or (self.by_value and isinstance(constant, dict)):
            return Box(dict, dict(constant))
        if cls is types.SimpleNamespace or (self.ownership.owns(cls) and not isinstance(constant, enum.Enum)):
            return Box(cls, attributes_of(constant))
        if constant is None or isinstance(
            constant, str | bytes | int | float | np.generic | enum.Enum | frozenset
        ):
            return None
        raise Unsupported(
            f"a state holds a {cls.__name__}; use numbers, strings, tuples, dicts or dataclasses"
        )

    def open_array(self, array: Any) -> Any:
        if not 0 < np.prod(array.shape) <= WIDEST or not array.shape:
            raise Unsupported(TOO_WIDE)
        self.require_unshared(array.code if isinstance(array, Array) else id(array))
        if isinstance(array, Array) and self.machine is not None:
            self.machine.require(f"{array.code}.shape == {array.shape}")
        return self.open_axis(array, ())

    def open_axis(self, array: Any, index: tuple[int, ...]) -> Any:
        if len(index) < len(array.shape):
            items = [self.open_axis(array, (*index, place)) for place in range(array.shape[len(index)])]
            return tuple_of(items) if self.by_value else Box(np.ndarray, dict(enumerate(items)))
        if isinstance(array, np.ndarray) or self.machine is None:
            return array[index]
        storage = Number("", array.kind).storage
        return Number(self.machine.let(f"np.{storage}({array.code}[{index}])"), array.kind, "True")


def _compared_fields(cls: Any) -> list[str]:
    """Of a class whose objects are equal just when their fields are."""
    compares = getattr(cls.__eq__, "__code__", None)
    if dataclasses.is_dataclass(cls) and compares and compares.co_filename == "<string>":
        fields = dataclasses.fields(cls)
        if all(field.compare for field in fields):
            return [field.name for field in fields]
    raise Unsupported(
        f"a {cls.__name__} is not compared by its fields; make it a plain dataclass, or give observe"
    )


def with_arrays(machine: Machine, value: Any) -> Any:
    """A value that was read from words, with its arrays made again."""
    if isinstance(value, Choice):
        return Choice(value.tag, tuple(with_arrays(machine, option) for option in value.options))
    if not isinstance(value, Box):
        return value
    if value.cls is not np.ndarray:
        return Box(value.cls, {key: with_arrays(machine, item) for key, item in value.items.items()})
    shape, items = [], [value]
    while isinstance(items[0], Box):
        shape.append(len(items[0].items))
        items = [item for box in items for item in box.items.values()]
    kind = items[0].kind
    array = Array(machine.let(f"np.empty({tuple(shape)}, np.{kind})"), kind, tuple(shape))
    for index, item in zip(np.ndindex(*shape), items, strict=True):
        machine.emit(f"{array.code}[{index}] = {item.code}")
    return array
